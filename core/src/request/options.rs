//! The option words: which there are, and which of them a call gives.

use super::command::Command;
use super::filter::{Condition, Filters, Membership, Test};
use crate::error::{Result, Syntax};
use crate::limits::{MAX_FILTERS, MAX_PATTERNS};
use crate::order::Score;
use crate::pattern::Pattern;
use crate::quoted::Quoted;

/// An option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the option of that name")]
pub enum Word {
    Cursor,
    Before,
    Around,
    Until,
    Offset,
    Count,
    Rev,
    Min,
    Max,
    Pin,
    WithScores,
    WithRanks,
    WithCursors,
    Get,
    WithInfo,
    Match,
    Prefix,
    In,
    NotIn,
    Where,
    Distinct,
    MaxScan,
    Follow,
    Due,
    Lag,
}

/// What follows a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Nothing.
    None,
    /// Any bytes, with their name in the syntax.
    Text(&'static str),
    /// An integer, with its name in the syntax.
    Integer(&'static str),
    /// A pattern with a `*`.
    Pattern,
    /// A pattern, one of [`super::TESTS`], and its operand.
    Condition,
    /// One of [`super::UNITS`].
    Unit,
}

/// In the order of declaration, so that `word as usize` indexes it. `HELP` shows them in this order.
const WORDS: [(Word, &str, Operand); 25] = [
    (Word::Cursor, "CURSOR", Operand::Text("cursor")),
    (Word::Before, "BEFORE", Operand::Text("cursor")),
    (Word::Around, "AROUND", Operand::Text("member")),
    (Word::Until, "UNTIL", Operand::Text("cursor")),
    (Word::Offset, "OFFSET", Operand::Integer("offset")),
    (Word::Count, "COUNT", Operand::Integer("count")),
    (Word::Rev, "REV", Operand::None),
    (Word::Min, "MIN", Operand::Text("score")),
    (Word::Max, "MAX", Operand::Text("score")),
    (Word::Pin, "PIN", Operand::None),
    (Word::WithScores, "WITHSCORES", Operand::None),
    (Word::WithRanks, "WITHRANKS", Operand::None),
    (Word::WithCursors, "WITHCURSORS", Operand::None),
    (Word::Get, "GET", Operand::Pattern),
    (Word::WithInfo, "WITHINFO", Operand::None),
    (Word::Match, "MATCH", Operand::Text("glob")),
    (Word::Prefix, "PREFIX", Operand::Text("bytes")),
    (Word::In, "IN", Operand::Text("key")),
    (Word::NotIn, "NOTIN", Operand::Text("key")),
    (Word::Where, "WHERE", Operand::Condition),
    (Word::Distinct, "DISTINCT", Operand::None),
    (Word::MaxScan, "MAXSCAN", Operand::Integer("entries")),
    (Word::Follow, "FOLLOW", Operand::None),
    (Word::Due, "DUE", Operand::Unit),
    (Word::Lag, "LAG", Operand::Integer("milliseconds")),
];

const CONFLICTS: [(Word, Word); 9] = [
    (Word::Cursor, Word::Before),
    (Word::Cursor, Word::Around),
    (Word::Before, Word::Around),
    (Word::Around, Word::Until),
    (Word::Around, Word::Offset),
    (Word::Pin, Word::Follow),
    (Word::Until, Word::Follow),
    (Word::Offset, Word::Follow),
    (Word::Around, Word::Follow),
];

/// Words that people bring from other commands, and what to write instead.
const HABITS: [(&str, &str); 10] = [
    ("BYSCORE", "use MIN and MAX to bound the scores"),
    ("BYLEX", "equal scores already come in byte order, and PREFIX narrows them"),
    ("LIMIT", "use COUNT for the page size, and CURSOR or OFFSET for its start"),
    ("AFTER", "use CURSOR"),
    ("DESC", "use REV"),
    ("WITHSCORE", "use WITHSCORES"),
    ("FILTER", "use MATCH, PREFIX, IN, NOTIN or WHERE"),
    ("NOT", "use NOTIN, as one word"),
    ("AND", "all filters must hold, so just give the next one"),
    ("BLOCK", "use BZPAGE or BZMPAGE to wait"),
];

impl Word {
    /// In upper case.
    pub fn name(self) -> &'static str {
        WORDS[self as usize].1
    }

    /// What follows it.
    pub fn operand(self) -> Operand {
        WORDS[self as usize].2
    }

    /// The words that `command` takes.
    pub fn of(command: Command) -> impl Iterator<Item = Self> {
        WORDS.into_iter().map(|(word, ..)| word).filter(move |word| word.is_for(command))
    }

    /// Whether it is one of the words that say where a page starts, of which a call gives one at most.
    pub fn is_start(self) -> bool {
        matches!(self, Self::Cursor | Self::Before | Self::Around)
    }

    /// Whether a call may give it more than once.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::Get | Self::In | Self::NotIn | Self::Where)
    }

    fn is_for(self, command: Command) -> bool {
        let is_merge = command.numkeys_at().is_some();
        match self {
            _ if command.timeout_at().is_some() && CONFLICTS.contains(&(self, Self::Follow)) => false,
            // A merge has no ranks: entries that its keys share cannot be counted without reading them.
            Self::Around | Self::WithRanks => !is_merge,
            Self::Distinct => is_merge,
            _ => true,
        }
    }

    fn parse(arg: &[u8]) -> Result<Self, Syntax> {
        // Most clients send upper case, which is quicker to compare as it is.
        let is = |name: &str| arg == name.as_bytes() || arg.eq_ignore_ascii_case(name.as_bytes());
        if let Some(&(word, ..)) = WORDS.iter().find(|(_, name, _)| is(name)) {
            return Ok(word);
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

/// The options of one call.
#[derive(Default)]
pub struct Options<'a> {
    /// Of the words that come only once.
    values: [Option<&'a [u8]>; WORDS.len()],
    pub patterns: Vec<Pattern>,
    /// Only those that can be repeated.
    pub filters: Filters,
}

impl<'a> Options<'a> {
    pub fn read(&mut self, command: Command, args: &'a [impl AsRef<[u8]>]) -> Result<()> {
        let mut args = args.iter().map(AsRef::as_ref);
        while let Some(arg) = args.next() {
            let word = Word::parse(arg)?;
            if !word.is_for(command) {
                return Err(Syntax::Conflict(word.name(), command.name()).into());
            }
            let needs = if word == Word::Where { "a pattern, a test and an operand" } else { "a value" };
            let mut next = || args.next().ok_or(Syntax::Needs(word.name(), needs));
            let value = if word.operand() == Operand::None { arg } else { next()? };
            let (test, operand) = if word == Word::Where { (next()?, next()?) } else { Default::default() };
            match word {
                Word::Get if self.patterns.len() == MAX_PATTERNS => {
                    return Err(Syntax::TooManyPatterns.into());
                }
                Word::Get => self.patterns.push(Pattern::parse(word.name(), value)?),
                Word::In | Word::NotIn | Word::Where if self.filters.len() == MAX_FILTERS => {
                    return Err(Syntax::TooManyFilters.into());
                }
                Word::In | Word::NotIn => {
                    self.filters
                        .memberships
                        .push(Membership { key: value.to_vec(), is_in: word == Word::In });
                }
                Word::Where => self.filters.conditions.push(Condition {
                    pattern: Pattern::parse(word.name(), value)?,
                    test: Test::parse(test, operand)?,
                }),
                _ if self.has(word) => return Err(Syntax::Repeated(word.name()).into()),
                _ => self.values[word as usize] = Some(value),
            }
        }
        match CONFLICTS.iter().find(|&&(a, b)| self.has(a) && self.has(b)) {
            Some((a, b)) => Err(Syntax::Conflict(a.name(), b.name()).into()),
            None => Ok(()),
        }
    }

    pub fn value(&self, word: Word) -> Option<&'a [u8]> {
        self.values[word as usize]
    }

    pub fn has(&self, word: Word) -> bool {
        self.value(word).is_some()
    }
}

#[test]
fn the_table_of_words_is_in_their_order() {
    assert!(WORDS.iter().enumerate().all(|(index, &(word, ..))| word as usize == index));
}
