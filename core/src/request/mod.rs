//! Arguments to a typed request. All of them are checked here, before any key is looked at.

mod command;
mod due;
mod filter;
mod number;
mod options;
mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use command::Command;
pub use due::UNITS;
pub(crate) use filter::{Filters, MemberList, Membership, Prefix, Source, Test};
pub use table::{Operand, TESTS, Word};

use crate::cursor::Cursor;
use crate::error::{CursorFault, Error, Result, Syntax};
use crate::glob::Glob;
use crate::limits::{Limits, MAX_FILTERS, Setting};
use crate::order::{Cut, Direction, Position, Span};
use crate::pattern::Pattern;
use crate::quoted::Quoted;
use due::Due;
use options::Options;

const DEFAULT_COUNT: usize = 20;
const DEFAULT_MAX_SCAN: usize = 10_000;

/// What a call asks for, apart from its keys. It owns its bytes, so that a waiter can keep it.
#[derive(Debug, PartialEq)]
pub struct Request {
    pub(crate) start: Start,
    pub(crate) count: usize,
    /// The order in which the page is shown.
    pub(crate) display: Direction,
    /// The way that the walk goes, which with `BEFORE` is against the display.
    pub(crate) travel: Direction,
    /// `MIN` and `MAX`.
    pub(crate) bounds: Span<'static>,
    pub(crate) due: Option<Due>,
    pub(crate) filters: Filters,
    pub(crate) max_scan: usize,
    pub(crate) extras: Extras,
    pub(crate) is_merge: bool,
    /// Of a command that waits. Zero is for ever.
    pub(crate) timeout: Option<Duration>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Start {
    /// A walk that ends.
    Walk {
        from: Option<Cursor>,
        until: Option<Position>,
        offset: usize,
        pin: bool,
    },
    Around {
        member: Vec<u8>,
        pin: bool,
    },
    /// A walk that has no end. Waiters at the same position share it.
    Follow(Option<Arc<Position>>),
    /// The same, from `$`.
    FollowFromNow,
}

/// What the reply holds besides the members.
#[derive(Debug, PartialEq)]
pub(crate) struct Extras {
    pub scores: bool,
    pub ranks: bool,
    pub cursors: bool,
    pub keys: bool,
    pub patterns: Vec<Pattern>,
    pub info: bool,
}

impl Extras {
    /// Whether an item holds what `ZRANGE` cannot give.
    pub fn is_more_than_zrange(&self) -> bool {
        self.ranks || self.cursors || self.keys || !self.patterns.is_empty()
    }
}

impl Request {
    /// Reads a whole call, its name included, into the place of its keys and its request.
    pub fn parse(
        command: Command,
        argv: &[impl AsRef<[u8]>],
        limits: &Limits,
    ) -> Result<(Range<usize>, Self)> {
        let keys = command.key_positions(argv)?;
        limits.check(Setting::MaxKeys, "numkeys", keys.len())?;
        let timeout = command.timeout_at().map(|at| number::timeout(argv[at].as_ref())).transpose()?;
        let mut options = Options::default();
        options.read(command, &argv[keys.end.max(command.arity())..], limits)?;

        let display = Direction::from_rev(options.has(Word::Rev));
        let request = Self {
            start: start(&options, timeout.is_some(), display, limits)?,
            count: amount(&options, Word::Count, DEFAULT_COUNT, Setting::MaxCount, limits)?,
            display,
            travel: if options.has(Word::Before) { display.reversed() } else { display },
            bounds: Span {
                low: bound(&options, Word::Min, Direction::Ascending)?,
                high: bound(&options, Word::Max, Direction::Descending)?,
            },
            due: due(&options)?,
            filters: filters(&mut options, limits)?,
            max_scan: amount(&options, Word::MaxScan, DEFAULT_MAX_SCAN, Setting::MaxScan, limits)?,
            extras: Extras {
                scores: options.has(Word::WithScores),
                ranks: options.has(Word::WithRanks),
                cursors: options.has(Word::WithCursors),
                keys: options.has(Word::WithKeys),
                info: options.has(Word::WithInfo),
                patterns: options.patterns,
            },
            is_merge: command.numkeys_at().is_some(),
            timeout,
        };
        Ok((keys, request))
    }

    pub(crate) fn is_backward(&self) -> bool {
        self.travel != self.display
    }

    pub(crate) fn is_following(&self) -> bool {
        matches!(self.start, Start::Follow(_) | Start::FollowFromNow)
    }
}

fn start(options: &Options, waits: bool, display: Direction, limits: &Limits) -> Result<Start> {
    let pin = options.has(Word::Pin);
    if let Some(member) = options.value(Word::Around) {
        return Ok(Start::Around { member: member.to_vec(), pin });
    }
    let is_dollar = |text: &[u8]| text.trim_ascii() == b"$";
    let cursor = |text: Option<&[u8]>| {
        let Some(text) = text else { return Ok(None) };
        let cursor = if is_dollar(text) {
            Err(CursorFault::StrayDollar)
        } else {
            Cursor::decode(text, display, limits)
        };
        cursor.map_err(|fault| Error::InvalidCursor(Quoted::new(text), fault))
    };
    let from = options.value(Word::Before).or(options.value(Word::Cursor));
    Ok(if !waits && !options.has(Word::Follow) {
        Start::Walk {
            from: cursor(from)?,
            until: cursor(options.value(Word::Until))?.map(|cursor| cursor.position),
            offset: options.value(Word::Offset).map_or(Ok(0), |text| number::integer("OFFSET", text))?,
            pin,
        }
    } else if from.is_some_and(is_dollar) {
        Start::FollowFromNow
    } else {
        Start::Follow(cursor(from)?.map(|cursor| Arc::new(cursor.position)))
    })
}

/// A positive number within a setting, to which its default is held too.
fn amount(options: &Options, word: Word, default: usize, setting: Setting, limits: &Limits) -> Result<usize> {
    match options.value(word) {
        Some(text) => Ok(limits.check(setting, word.name(), number::positive(word.name(), text)?)?),
        None => Ok(default.min(limits[setting])),
    }
}

fn bound(options: &Options, word: Word, inward: Direction) -> Result<Cut<'static>> {
    options.value(word).map_or(Ok(Span::ALL.start(inward)), |text| number::bound(word.name(), text, inward))
}

fn due(options: &Options) -> Result<Option<Due>> {
    match (options.value(Word::Due), options.value(Word::Lag)) {
        (Some(unit), lag) => Due::parse(unit, lag).map(Some),
        (None, Some(_)) => Err(Syntax::Needs("LAG", "DUE").into()),
        (None, None) => Ok(None),
    }
}

fn filters(options: &mut Options, limits: &Limits) -> Result<Filters> {
    let mut filters = std::mem::take(&mut options.filters);
    if let Some(bytes) = options.value(Word::Prefix) {
        // It is sought in each key, as a cursor is.
        limits.check(Setting::MaxCursorBytes, "PREFIX", bytes.len())?;
        filters.prefix = Some(Prefix::new(bytes));
    }
    filters.glob = options.value(Word::Match).map(Glob::parse).transpose()?;
    filters.is_distinct = options.has(Word::Distinct);
    if filters.len() > MAX_FILTERS { Err(Syntax::TooManyFilters.into()) } else { Ok(filters) }
}
