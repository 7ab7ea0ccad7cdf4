//! The option words: which there are, and which of them a call gives.

use crate::error::{Quoted, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Cursor,
    Count,
    Rev,
    Min,
    Max,
    WithScores,
}

const WORDS: [Word; 6] = [Word::Cursor, Word::Count, Word::Rev, Word::Min, Word::Max, Word::WithScores];

/// Words that people bring from other commands, and what to write instead.
const HABITS: [(&str, &str); 7] = [
    ("BYSCORE", "use MIN and MAX to bound the scores"),
    ("BYLEX", "entries with equal scores already come in byte order"),
    ("LIMIT", "use COUNT for the page size and CURSOR to go on"),
    ("AFTER", "use CURSOR"),
    ("DESC", "use REV"),
    ("WITHSCORE", "use WITHSCORES"),
    ("0", "write CURSOR before a cursor, and use MIN and MAX for scores"),
];

impl Word {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cursor => "CURSOR",
            Self::Count => "COUNT",
            Self::Rev => "REV",
            Self::Min => "MIN",
            Self::Max => "MAX",
            Self::WithScores => "WITHSCORES",
        }
    }

    fn takes_value(self) -> bool {
        !matches!(self, Self::Rev | Self::WithScores)
    }

    fn parse(arg: &[u8]) -> Result<Self, Syntax> {
        let is = |name: &str| arg.eq_ignore_ascii_case(name.as_bytes());
        WORDS.into_iter().find(|word| is(word.name())).ok_or_else(|| {
            match HABITS.into_iter().find(|(word, _)| is(word)) {
                Some((word, advice)) => Syntax::Habit { word, advice },
                None => Syntax::Unknown(Quoted::new(arg)),
            }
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
        Ok(options)
    }

    pub fn value(&self, word: Word) -> Option<&'a [u8]> {
        self.values[word as usize]
    }

    pub fn has(&self, word: Word) -> bool {
        self.value(word).is_some()
    }
}
