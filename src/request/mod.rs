//! Arguments to a typed request. All of them are checked here, before any key is looked at.

mod options;
#[cfg(test)]
mod tests;

use crate::cursor::Cursor;
use crate::error::{Error, Quoted, Result};
use crate::limits::{Limits, Setting};
use crate::order::{Cut, Direction, Score, Span};
use options::{Options, Word};

const DEFAULT_COUNT: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Request {
    pub cursor: Option<Cursor>,
    pub count: usize,
    /// The order in which the page is shown.
    pub display: Direction,
    /// `MIN` and `MAX`.
    pub bounds: Span<'static>,
    pub with_scores: bool,
}

impl Request {
    /// Reads the arguments that follow the command's name into its key and its request.
    pub fn parse<'a, A: AsRef<[u8]>>(args: &'a [A], limits: &Limits) -> Result<(&'a A, Self)> {
        let (key, options) = args.split_first().ok_or(Error::WrongArity { command: "zpage" })?;
        let options = Options::parse(options)?;
        let display = Direction::from_rev(options.has(Word::Rev));
        let request = Self {
            cursor: Cursor::decode(options.value(Word::Cursor).unwrap_or_default(), display, limits)?,
            count: count(&options, limits)?,
            display,
            bounds: Span {
                low: bound(&options, Word::Min, Direction::Ascending)?,
                high: bound(&options, Word::Max, Direction::Descending)?,
            },
            with_scores: options.has(Word::WithScores),
        };
        Ok((key, request))
    }
}

fn count(options: &Options, limits: &Limits) -> Result<usize> {
    let Some(text) = options.value(Word::Count) else {
        return Ok(DEFAULT_COUNT.min(limits[Setting::MaxCount]));
    };
    match usize::try_from(integer("COUNT", text)?) {
        Ok(count @ 1..) => limits.check(Setting::MaxCount, "COUNT", count),
        _ => Err(Error::NotPositive { name: "count" }),
    }
}

/// As strict as the server: 64 bits, no `+`, no leading zero.
fn integer(option: &'static str, text: &[u8]) -> Result<i64> {
    let is_canonical = matches!(text, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    str::from_utf8(text)
        .ok()
        .filter(|_| is_canonical)
        .and_then(|text| text.parse().ok())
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
