//! The option words: which there are, and which of them a call gives.

use super::Command;
use crate::error::{Quoted, Syntax};
use crate::order::Score;
use crate::pattern::{MAX_PATTERNS, Pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// What follows a word.
#[derive(Clone, Copy)]
pub enum Operand {
    /// With its name in the syntax.
    Text(&'static str),
    Integer,
    Pattern,
}

/// In the order of declaration, so that `word as usize` indexes it. `HELP` shows them in this order.
const WORDS: [(Word, &str, Option<Operand>); 15] = [
    (Word::Cursor, "CURSOR", Some(Operand::Text("cursor"))),
    (Word::Before, "BEFORE", Some(Operand::Text("cursor"))),
    (Word::Around, "AROUND", Some(Operand::Text("member"))),
    (Word::Until, "UNTIL", Some(Operand::Text("cursor"))),
    (Word::Offset, "OFFSET", Some(Operand::Integer)),
    (Word::Count, "COUNT", Some(Operand::Integer)),
    (Word::Rev, "REV", None),
    (Word::Min, "MIN", Some(Operand::Text("score"))),
    (Word::Max, "MAX", Some(Operand::Text("score"))),
    (Word::Pin, "PIN", None),
    (Word::WithScores, "WITHSCORES", None),
    (Word::WithRanks, "WITHRANKS", None),
    (Word::WithCursors, "WITHCURSORS", None),
    (Word::Get, "GET", Some(Operand::Pattern)),
    (Word::WithInfo, "WITHINFO", None),
];

const CONFLICTS: [(Word, Word); 5] = [
    (Word::Cursor, Word::Before),
    (Word::Cursor, Word::Around),
    (Word::Before, Word::Around),
    (Word::Around, Word::Until),
    (Word::Around, Word::Offset),
];

/// Words that people bring from other commands, and what to write instead.
const HABITS: [(&str, &str); 6] = [
    ("BYSCORE", "use MIN and MAX to bound the scores"),
    ("BYLEX", "entries with equal scores already come in byte order"),
    ("LIMIT", "use COUNT for the page size, and CURSOR or OFFSET for its start"),
    ("AFTER", "use CURSOR"),
    ("DESC", "use REV"),
    ("WITHSCORE", "use WITHSCORES"),
];

impl Word {
    pub fn name(self) -> &'static str {
        WORDS[self as usize].1
    }

    pub fn operand(self) -> Option<Operand> {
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

    /// A merge has no ranks: entries that its keys share cannot be counted without reading them.
    fn is_for(self, command: Command) -> bool {
        command == Command::Zpage || !matches!(self, Self::Around | Self::Offset | Self::WithRanks)
    }

    fn parse(arg: &[u8]) -> Result<Self, Syntax> {
        let is = |name: &str| arg.eq_ignore_ascii_case(name.as_bytes());
        if let Some(&(word, ..)) = WORDS.iter().find(|(_, name, _)| is(name)) {
            return Ok(word);
        }
        // `eyJ` is `{"` in Base64.
        let is_value =
            || arg.starts_with(b"eyJ") || Score::parse(arg.strip_prefix(b"(").unwrap_or(arg)).is_some();
        Err(match HABITS.iter().find(|(word, _)| is(word)) {
            Some(&(word, advice)) => Syntax::Habit { word, advice },
            None if is_value() => Syntax::BareValue(Quoted::new(arg)),
            None => Syntax::Unknown(Quoted::new(arg)),
        })
    }
}

/// The options of one call.
#[derive(Default)]
pub struct Options<'a> {
    values: [Option<&'a [u8]>; WORDS.len()],
    pub patterns: Vec<Pattern<'a>>,
}

impl<'a> Options<'a> {
    pub fn parse(command: Command, args: &'a [impl AsRef<[u8]>]) -> Result<Self, Syntax> {
        let mut options = Self::default();
        let mut args = args.iter().map(AsRef::as_ref);
        while let Some(arg) = args.next() {
            let word = Word::parse(arg)?;
            let value = match word.operand() {
                _ if !word.is_for(command) => return Err(Syntax::NotForZmpage(word.name())),
                Some(_) => args.next().ok_or(Syntax::MissingValue(word.name()))?,
                None => arg,
            };
            match word {
                Word::Get if options.patterns.len() == MAX_PATTERNS => return Err(Syntax::TooManyPatterns),
                Word::Get => options.patterns.push(Pattern::parse(value)?),
                _ if options.has(word) => return Err(Syntax::Repeated(word.name())),
                _ => options.values[word as usize] = Some(value),
            }
        }
        match CONFLICTS.iter().find(|&&(a, b)| options.has(a) && options.has(b)) {
            Some((a, b)) => Err(Syntax::Conflict(a.name(), b.name())),
            None => Ok(options),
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
