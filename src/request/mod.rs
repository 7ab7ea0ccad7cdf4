//! Arguments to a typed request. All of them are checked here, before any key is looked at.

mod command;
mod options;
#[cfg(test)]
mod tests;

pub use command::Command;
pub use options::{Operand, Word};

use crate::cursor::Cursor;
use crate::error::{Error, Quoted, Result};
use crate::limits::{Limits, Setting};
use crate::order::{Cut, Direction, Score, Span};
use crate::pattern::Pattern;
use options::Options;

const DEFAULT_COUNT: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Request<'a> {
    pub start: Start<'a>,
    pub count: usize,
    /// The order in which the page is shown.
    pub display: Direction,
    /// `MIN` and `MAX`.
    pub bounds: Span<'static>,
    pub pin: bool,
    pub with: With<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Start<'a> {
    /// `CURSOR`, or `BEFORE` if it `is_backward`.
    Walk {
        is_backward: bool,
        from: Option<Cursor>,
        until: Option<Cursor>,
        offset: usize,
    },
    Around(&'a [u8]),
}

/// What the reply holds besides the members.
#[derive(Debug, PartialEq)]
pub struct With<'a> {
    pub scores: bool,
    pub ranks: bool,
    pub cursors: bool,
    pub patterns: Vec<Pattern<'a>>,
    pub info: bool,
}

impl With<'_> {
    /// Whether an item holds what `ZRANGE` cannot give.
    pub fn is_more_than_zrange(&self) -> bool {
        self.ranks || self.cursors || !self.patterns.is_empty()
    }
}

impl<'a> Request<'a> {
    /// Reads a whole call, its name included, into its keys and its request.
    pub fn parse<A: AsRef<[u8]>>(
        command: Command,
        argv: &'a [A],
        limits: &Limits,
    ) -> Result<(&'a [A], Self)> {
        let keys = command.key_positions(argv)?;
        limits.check(Setting::MaxKeys, "numkeys", keys.len())?;
        let options = Options::parse(command, &argv[keys.end..])?;
        let display = Direction::from_rev(options.has(Word::Rev));
        let request = Self {
            start: start(&options, display, limits)?,
            count: count(&options, limits)?,
            display,
            bounds: Span {
                low: bound(&options, Word::Min, Direction::Ascending)?,
                high: bound(&options, Word::Max, Direction::Descending)?,
            },
            pin: options.has(Word::Pin),
            with: With {
                scores: options.has(Word::WithScores),
                ranks: options.has(Word::WithRanks),
                cursors: options.has(Word::WithCursors),
                info: options.has(Word::WithInfo),
                patterns: options.patterns,
            },
        };
        Ok((&argv[keys], request))
    }

    /// The pin of the walk that this request continues.
    pub fn carried_pin(&self) -> Option<Score> {
        match &self.start {
            Start::Walk { from: Some(cursor), .. } => cursor.pin,
            _ => None,
        }
    }
}

fn start<'a>(options: &Options<'a>, display: Direction, limits: &Limits) -> Result<Start<'a>> {
    if let Some(member) = options.value(Word::Around) {
        return Ok(Start::Around(member));
    }
    let cursor =
        |word: Word| options.value(word).map_or(Ok(None), |text| Cursor::decode(text, display, limits));
    let is_backward = options.has(Word::Before);
    Ok(Start::Walk {
        is_backward,
        from: cursor(if is_backward { Word::Before } else { Word::Cursor })?,
        until: cursor(Word::Until)?,
        offset: options.value(Word::Offset).map_or(Ok(0), |text| integer("OFFSET", text))?,
    })
}

fn count(options: &Options, limits: &Limits) -> Result<usize> {
    match options.value(Word::Count) {
        Some(text) => limits.check(Setting::MaxCount, "COUNT", positive("COUNT", text)?),
        None => Ok(DEFAULT_COUNT.min(limits[Setting::MaxCount])),
    }
}

fn positive(option: &'static str, text: &[u8]) -> Result<usize> {
    let number = usize::try_from(integer::<i64>(option, text)?);
    number.ok().filter(|&number| number > 0).ok_or(Error::NotPositive { option })
}

/// As strict as the server: 64 bits, no `+`, no leading zero. It must find the same `numkeys`.
fn integer<T: TryFrom<i64>>(option: &'static str, text: &[u8]) -> Result<T> {
    let is_canonical = matches!(text, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    str::from_utf8(text)
        .ok()
        .filter(|_| is_canonical)
        .and_then(|text| text.parse::<i64>().ok()?.try_into().ok())
        .ok_or_else(|| Error::NotAnInteger { option, got: Quoted::new(text) })
}

/// The cut for `MIN` or `MAX`, from which `inward` leads into the range.
fn bound(options: &Options, word: Word, inward: Direction) -> Result<Cut<'static>> {
    let Some(text) = options.value(word) else {
        return Ok(Span::ALL.start(inward));
    };
    match text {
        [b'(', score @ ..] => Score::parse(score).map(|score| Cut::after_tie(score, inward)),
        score => Score::parse(score).map(|score| Cut::before_tie(score, inward)),
    }
    .ok_or_else(|| Error::NotABound { option: word.name(), got: Quoted::new(text) })
}
