//! The option words: which there are, and which of them a call gives.

use crate::error::{Quoted, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Cursor,
    Count,
    Rev,
    WithScores,
    Min,
    Max,
    Before,
    Around,
    Until,
    Offset,
    Pin,
    WithRanks,
    WithCursors,
    WithInfo,
}

/// In the order of declaration, so that `word as usize` indexes it.
const WORDS: [(Word, &str); 14] = [
    (Word::Cursor, "CURSOR"),
    (Word::Count, "COUNT"),
    (Word::Rev, "REV"),
    (Word::WithScores, "WITHSCORES"),
    (Word::Min, "MIN"),
    (Word::Max, "MAX"),
    (Word::Before, "BEFORE"),
    (Word::Around, "AROUND"),
    (Word::Until, "UNTIL"),
    (Word::Offset, "OFFSET"),
    (Word::Pin, "PIN"),
    (Word::WithRanks, "WITHRANKS"),
    (Word::WithCursors, "WITHCURSORS"),
    (Word::WithInfo, "WITHINFO"),
];

const CONFLICTS: [(Word, Word); 5] = [
    (Word::Cursor, Word::Before),
    (Word::Cursor, Word::Around),
    (Word::Before, Word::Around),
    (Word::Around, Word::Until),
    (Word::Around, Word::Offset),
];

/// Words that people bring from other commands, and what to write instead.
const HABITS: [(&str, &str); 7] = [
    ("BYSCORE", "use MIN and MAX to bound the scores"),
    ("BYLEX", "entries with equal scores already come in byte order"),
    ("LIMIT", "use COUNT for the page size, and CURSOR or OFFSET for its start"),
    ("AFTER", "use CURSOR"),
    ("DESC", "use REV"),
    ("WITHSCORE", "use WITHSCORES"),
    ("0", "write CURSOR before a cursor, and use MIN and MAX for scores"),
];

impl Word {
    pub fn name(self) -> &'static str {
        WORDS[self as usize].1
    }

    fn takes_value(self) -> bool {
        !matches!(
            self,
            Self::Rev | Self::Pin | Self::WithScores | Self::WithRanks | Self::WithCursors | Self::WithInfo
        )
    }

    fn parse(arg: &[u8]) -> Result<Self, Syntax> {
        let is = |name: &str| arg.eq_ignore_ascii_case(name.as_bytes());
        if let Some(&(word, _)) = WORDS.iter().find(|(_, name)| is(name)) {
            return Ok(word);
        }
        Err(match HABITS.iter().find(|(word, _)| is(word)) {
            Some(&(word, advice)) => Syntax::Habit { word, advice },
            None => Syntax::Unknown(Quoted::new(arg)),
        })
    }
}

/// The options of one call, with their values still unread.
#[derive(Default)]
pub struct Options<'a> {
    values: [Option<&'a [u8]>; WORDS.len()],
}

impl<'a> Options<'a> {
    pub fn parse(args: &'a [impl AsRef<[u8]>]) -> Result<Self, Syntax> {
        let mut options = Self::default();
        let mut args = args.iter().map(AsRef::as_ref);
        while let Some(arg) = args.next() {
            let word = Word::parse(arg)?;
            let value =
                if word.takes_value() { args.next().ok_or(Syntax::MissingValue(word.name()))? } else { arg };
            if options.values[word as usize].replace(value).is_some() {
                return Err(Syntax::Repeated(word.name()));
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
    assert!(WORDS.iter().enumerate().all(|(index, &(word, _))| word as usize == index));
}
