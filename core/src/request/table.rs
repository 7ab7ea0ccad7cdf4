//! The one table of options. The parser and the commands' metadata are made from it, and a test holds
//! the script, the clients, their shared cases and the manual to it.

use super::command::Command;
use crate::error::Syntax;
use crate::order::Score;
use crate::quoted::Quoted;

macro_rules! options {
    ($($word:ident $name:literal, $operand:expr, $times:ident, $scope:ident, [$($conflict:ident),*];)*) => {
        /// An option.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $(#[doc = $name] $word,)*
        }

        /// Most clients send upper case, and comparing with constants is much quicker than searching the table.
        fn from_upper_case(arg: &[u8]) -> Option<Keyword> {
            $(if arg == $name.as_bytes() {
                return Some(Keyword::$word);
            })*
            None
        }

        const TABLE: &[Row] = {
            use Operand::*;
            &[$(Row {
                word: Keyword::$word,
                name: $name,
                operand: $operand,
                times: Times::$times,
                scope: Scope::$scope,
                conflicts: 0 $(| Keyword::$conflict.bit())*,
            },)*]
        };
    };
}

// A row has the name, what follows it, how often it may come, the commands that take it, and the
// options that it does not go with. `HELP` shows the options in this order.
options! {
    Cursor      "CURSOR",      Text("cursor"),          Once,     Any,    [Before, Around];
    Before      "BEFORE",      Text("cursor"),          Once,     Any,    [Around];
    Around      "AROUND",      Text("member"),          Once,     OneKey, [Until, Offset, Follow];
    Until       "UNTIL",       Text("cursor"),          Once,     Any,    [Follow];
    Offset      "OFFSET",      Integer("offset"),       Once,     Any,    [Follow];
    Count       "COUNT",       Integer("count"),        Once,     Any,    [];
    Rev         "REV",         Nothing,                 Once,     Any,    [];
    Min         "MIN",         Text("score"),           Once,     Any,    [];
    Max         "MAX",         Text("score"),           Once,     Any,    [];
    Pin         "PIN",         Nothing,                 Once,     Any,    [Follow];
    Snapshot    "SNAPSHOT",    Nothing,                 Once,     Any,    [Follow];
    AsOf        "ASOF",        Text("cursor"),          Once,     Any,    [Follow];
    WithScores  "WITHSCORES",  Nothing,                 Once,     Any,    [];
    WithRanks   "WITHRANKS",   Nothing,                 Once,     OneKey, [];
    WithCursors "WITHCURSORS", Nothing,                 Once,     Any,    [];
    WithKeys    "WITHKEYS",    Nothing,                 Once,     Any,    [];
    Get         "GET",         Pattern,                 Repeated, Any,    [];
    WithInfo    "WITHINFO",    Nothing,                 Once,     Any,    [];
    Match       "MATCH",       Text("glob"),            Once,     Any,    [];
    Prefix      "PREFIX",      Text("bytes"),           Once,     Any,    [];
    In          "IN",          Text("key"),             Repeated, Any,    [];
    NotIn       "NOTIN",       Text("key"),             Repeated, Any,    [];
    Among       "AMONG",       List("member"),          Repeated, Any,    [];
    Except      "EXCEPT",      List("member"),          Repeated, Any,    [];
    Where       "WHERE",       Condition,               Repeated, Any,    [];
    Distinct    "DISTINCT",    Nothing,                 Once,     Merge,  [];
    Disjoint    "DISJOINT",    Nothing,                 Once,     Merge,  [];
    MaxScan     "MAXSCAN",     Integer("entries"),      Once,     Any,    [];
    Follow      "FOLLOW",      Nothing,                 Once,     Any,    [Changes];
    InOrder     "INORDER",     Nothing,                 Once,     Any,    [];
    Due         "DUE",         Unit,                    Once,     Any,    [];
    Lag         "LAG",         Integer("milliseconds"), Once,     Any,    [];
    Changes     "CHANGES",     Nothing,                 Once,     OneKey, [
        Before, Around, Until, Offset, Pin, Snapshot, AsOf, WithRanks, WithCursors, WithKeys, In, NotIn, Where, InOrder, Due, Lag
    ];
}

/// The tests of `WHERE`, and what follows each.
pub const TESTS: [(&str, Operand); 9] = [
    ("EQ", Operand::Text("value")),
    ("NE", Operand::Text("value")),
    ("MIN", Operand::Text("number")),
    ("MAX", Operand::Text("number")),
    ("MATCH", Operand::Text("glob")),
    ("IN", Operand::Text("key")),
    ("NOTIN", Operand::Text("key")),
    ("AMONG", Operand::List("value")),
    ("EXCEPT", Operand::List("value")),
];

/// Words that people bring from other commands, and what to write instead.
const HABITS: [(&str, &str); 10] = [
    ("BYSCORE", "use MIN and MAX to bound the scores"),
    ("BYLEX", "equal scores already come in byte order, and PREFIX narrows them"),
    ("LIMIT", "use COUNT for the page size, and CURSOR or OFFSET for its start"),
    ("AFTER", "use CURSOR"),
    ("DESC", "use REV"),
    ("WITHSCORE", "use WITHSCORES"),
    ("FILTER", "use MATCH, PREFIX, IN, NOTIN, AMONG, EXCEPT or WHERE"),
    ("NOT", "use NOTIN, as one word"),
    ("AND", "all filters must hold, so just give the next one"),
    ("BLOCK", "use BZPAGE or BZMPAGE to wait"),
];

struct Row {
    word: Keyword,
    name: &'static str,
    operand: Operand,
    times: Times,
    scope: Scope,
    /// The [`Keyword::bit`] of each.
    conflicts: u64,
}

/// What follows an option. A string is its name in the syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The option is a flag.
    Nothing,
    /// Any bytes.
    Text(&'static str),
    /// An integer.
    Integer(&'static str),
    /// A number, and that many arguments.
    List(&'static str),
    /// A pattern with a `*`.
    Pattern,
    /// A pattern, one of [`TESTS`], and its operand.
    Condition,
    /// One of [`super::UNITS`].
    Unit,
}

#[derive(PartialEq)]
enum Times {
    Once,
    Repeated,
}

enum Scope {
    Any,
    /// A merge has no ranks, since the entries that its keys share cannot be counted without reading them.
    OneKey,
    Merge,
}

impl Keyword {
    /// How many options there are.
    pub(super) const COUNT: usize = TABLE.len();

    /// Every option, in the order of the table.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.word)
    }

    /// The options that `command` takes.
    pub fn of(command: Command) -> impl Iterator<Item = Self> {
        Self::all().filter(move |word| word.is_for(command))
    }

    /// Its name, in upper case.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// What follows it.
    pub fn operand(self) -> Operand {
        TABLE[self as usize].operand
    }

    /// Whether it is one of the options that say where a page starts, of which a call gives one at most.
    pub fn is_start(self) -> bool {
        self == Self::Cursor || TABLE[Self::Cursor as usize].conflicts & self.bit() != 0
    }

    /// Whether a call may give it more than once.
    pub fn is_repeatable(self) -> bool {
        TABLE[self as usize].times == Times::Repeated
    }

    /// The options that its row says it does not go with.
    pub fn conflicting(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |other| self.conflicts() & other.bit() != 0)
    }

    /// Its bit in a set of options.
    pub(super) const fn bit(self) -> u64 {
        1 << self as u32
    }

    /// The set of options that its row says it does not go with.
    pub(super) fn conflicts(self) -> u64 {
        TABLE[self as usize].conflicts
    }

    /// Why it does not go with `CHANGES`, if it does not.
    pub(super) fn why_not_with_changes(self) -> Option<&'static str> {
        use Keyword::*;
        (self == Follow || Changes.conflicts() & self.bit() != 0).then_some(match self {
            In | NotIn | Where => "history does not see the keys that it reads",
            Due | Lag => "history does not see the clock",
            WithRanks => "ranks move with no change to their members",
            WithCursors | WithKeys => "a row has a member, a score and the values of GET",
            _ => "it lists its whole range, and then goes on for ever from CURSOR",
        })
    }

    pub(super) fn is_for(self, command: Command) -> bool {
        let is_merge = command.numkeys_at().is_some();
        match TABLE[self as usize].scope {
            // The commands that wait always follow.
            _ if command.waits() && self.conflicts() & Self::Follow.bit() != 0 => false,
            Scope::Any => true,
            Scope::OneKey => !is_merge,
            Scope::Merge => is_merge,
        }
    }

    #[inline]
    pub(super) fn parse(arg: &[u8]) -> Result<Self, Syntax> {
        from_upper_case(arg).map_or_else(|| Self::parse_any_case(arg), Ok)
    }

    #[cold]
    fn parse_any_case(arg: &[u8]) -> Result<Self, Syntax> {
        let is = |name: &str| arg.eq_ignore_ascii_case(name.as_bytes());
        if let Some(row) = TABLE.iter().find(|row| is(row.name)) {
            return Ok(row.word);
        }
        // `eyJ` is `{"` in Base64.
        let is_value =
            || arg.starts_with(b"eyJ") || Score::parse(arg.strip_prefix(b"(").unwrap_or(arg)).is_some();
        Err(match HABITS.iter().find(|(word, _)| is(word)) {
            Some(&(word, advice)) => Syntax::Habit(word, advice),
            None if is_value() => Syntax::BareValue(Quoted::new(arg)),
            None => Syntax::Unknown(Quoted::new(arg)),
        })
    }
}
