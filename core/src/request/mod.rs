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
pub use table::{Keyword, Operand, TESTS};

use crate::cursor::{ChangesCursor, Cursor};
use crate::error::{CursorFault, Error, Result, Syntax};
use crate::glob::Glob;
use crate::limits::{Limits, MAX_FILTERS, Setting};
use crate::moment::{Moment, Tick};
use crate::order::{Cut, Direction, Position, Span};
use crate::pattern::Pattern;
use crate::quoted::Quoted;
use due::Due;
use options::Options;

/// The page size of a call without `COUNT`.
pub const DEFAULT_COUNT: usize = 20;
/// The budget of a call without `MAXSCAN`.
pub const DEFAULT_MAX_SCAN: usize = 10_000;

/// What a call asks for, apart from its keys. It owns its bytes, so that a waiter can keep it.
#[derive(Debug, PartialEq)]
pub struct Request {
    pub(crate) start: Start,
    /// The moment of `ASOF`, or else that of the cursor that it starts from.
    pub(crate) moment: Option<Moment>,
    pub(crate) history: HistoryUse,
    pub(crate) count: usize,
    /// The order in which the page is shown.
    pub(crate) display: Direction,
    /// The direction of the walk, which with `BEFORE` is the reverse of display order.
    pub(crate) travel: Direction,
    /// These come from `MIN` and `MAX`.
    pub(crate) bounds: Span<'static>,
    pub(crate) due: Option<Due>,
    pub(crate) filters: Filters,
    pub(crate) max_scan: usize,
    pub(crate) extras: Extras,
    pub(crate) is_merge: bool,
    /// The caller says that no two of the keys hold the same entry.
    pub(crate) is_disjoint: bool,
    /// Only a command that waits has a timeout. Zero means for ever.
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
    /// A walk that has no end, and starts from `$`.
    FollowFromNow,
    Changes(ChangesStart),
}

/// Where a walk with `CHANGES` stands.
#[derive(Debug, PartialEq)]
pub(crate) enum ChangesStart {
    /// It is new, and lists its range first.
    Listing,
    /// It is new, and starts from `$`.
    Now,
    /// This has yet to be checked against the key.
    Cursor(Box<ChangesCursor>),
    /// It has listed its range, and has had the changes up to this tick.
    After(Tick),
}

/// What a call wants of its keys' history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HistoryUse {
    None,
    Snapshot,
    LateEntries,
    Changes,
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

        let display = Direction::from_rev(options.has(Keyword::Rev));
        let (follows, mut moment) = (timeout.is_some() || options.has(Keyword::Follow), None);
        let request = Self {
            start: start(&options, follows, display, limits, &mut moment)?,
            history: match follows {
                _ if options.has(Keyword::Changes) => HistoryUse::Changes,
                true if !options.has(Keyword::InOrder) => HistoryUse::LateEntries,
                false if options.has(Keyword::Snapshot) => HistoryUse::Snapshot,
                _ => HistoryUse::None,
            },
            count: amount(&options, Keyword::Count, DEFAULT_COUNT, Setting::MaxCount, limits)?,
            display,
            travel: if options.has(Keyword::Before) { display.reversed() } else { display },
            bounds: Span {
                low: bound(&options, Keyword::Min, Direction::Ascending)?,
                high: bound(&options, Keyword::Max, Direction::Descending)?,
            },
            due: due(&options)?,
            filters: filters(&mut options, limits)?,
            max_scan: amount(&options, Keyword::MaxScan, DEFAULT_MAX_SCAN, Setting::MaxScan, limits)?,
            moment: match options.value(Keyword::AsOf) {
                Some(text) => named_snapshot(text, &options, limits)?.or(moment),
                None => moment,
            },
            is_disjoint: options.has(Keyword::Disjoint),
            extras: Extras {
                scores: options.has(Keyword::WithScores),
                ranks: options.has(Keyword::WithRanks),
                cursors: options.has(Keyword::WithCursors),
                keys: options.has(Keyword::WithKeys),
                info: options.has(Keyword::WithInfo),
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

    /// Where a follower stands, once it has a position.
    pub(crate) fn follower_position(&self) -> Option<&Arc<Position>> {
        if let Start::Follow(position) = &self.start { position.as_ref() } else { None }
    }

    pub(crate) fn is_following(&self) -> bool {
        matches!(self.start, Start::Follow(_) | Start::FollowFromNow)
    }
}

/// Also gives the `moment` of the cursor that the call starts from.
fn start(
    options: &Options,
    follows: bool,
    display: Direction,
    limits: &Limits,
    moment: &mut Option<Moment>,
) -> Result<Start> {
    let pin = options.has(Keyword::Pin);
    if let Some(member) = options.value(Keyword::Around) {
        return Ok(Start::Around { member: member.to_vec(), pin });
    }
    let cursor = |text: Option<&[u8]>| {
        let Some(text) = text else { return Ok(None) };
        let cursor = if is_dollar(text) {
            Err(CursorFault::StrayDollar)
        } else {
            Cursor::decode(text, display, limits)
        };
        cursor.map_err(|fault| Error::InvalidCursor(Quoted::new(text), fault))
    };
    let from = options.value(Keyword::Before).or(options.value(Keyword::Cursor));
    if options.has(Keyword::Changes) {
        return changes_start(from.unwrap_or_default(), display, limits).map(Start::Changes);
    } else if follows && from.is_some_and(is_dollar) {
        return Ok(Start::FollowFromNow);
    }
    let given = cursor(from)?;
    *moment = given.as_ref().and_then(|cursor| cursor.moment);
    if follows {
        return Ok(Start::Follow(given.map(|cursor| Arc::new(cursor.position))));
    } else if moment.is_some_and(Moment::is_snapshot) && !options.has(Keyword::Snapshot) {
        return Err(Error::InvalidCursor(Quoted::new(from.unwrap_or_default()), CursorFault::NeedsSnapshot));
    }
    Ok(Start::Walk {
        from: given,
        until: cursor(options.value(Keyword::Until))?.map(|cursor| cursor.position),
        offset: options.value(Keyword::Offset).map_or(Ok(0), |text| number::integer("OFFSET", text))?,
        pin,
    })
}

#[inline(never)]
fn changes_start(text: &[u8], display: Direction, limits: &Limits) -> Result<ChangesStart> {
    if is_dollar(text) {
        return Ok(ChangesStart::Now);
    }
    let cursor = ChangesCursor::decode(text, display, limits);
    let cursor = cursor.map_err(|fault| Error::InvalidCursor(Quoted::new(text), fault))?;
    Ok(cursor.map_or(ChangesStart::Listing, |cursor| ChangesStart::Cursor(Box::new(cursor))))
}

fn is_dollar(text: &[u8]) -> bool {
    text.trim_ascii() == b"$"
}

/// The snapshot that the cursor of `ASOF` names. Its position and direction do not matter.
#[cold]
fn named_snapshot(text: &[u8], options: &Options, limits: &Limits) -> Result<Option<Moment>> {
    if !options.has(Keyword::Snapshot) {
        return Err(Syntax::Needs("ASOF", "SNAPSHOT").into());
    }
    let invalid = |fault| Error::InvalidCursor(Quoted::new(text), fault);
    let Some((cursor, _)) = Cursor::decode_any(text, limits).map_err(invalid)? else { return Ok(None) };
    let moment = cursor.moment.filter(|moment| moment.is_snapshot());
    moment.map(Some).ok_or_else(|| invalid(CursorFault::Malformed("it names no snapshot")))
}

/// Reads a positive number that a setting limits. The setting limits its default too.
fn amount(
    options: &Options,
    word: Keyword,
    default: usize,
    setting: Setting,
    limits: &Limits,
) -> Result<usize> {
    match options.value(word) {
        Some(text) => Ok(limits.check(setting, word.name(), number::positive(word.name(), text)?)?),
        None => Ok(default.min(limits[setting])),
    }
}

fn bound(options: &Options, word: Keyword, inward: Direction) -> Result<Cut<'static>> {
    options.value(word).map_or(Ok(Span::ALL.start(inward)), |text| number::bound(word.name(), text, inward))
}

fn due(options: &Options) -> Result<Option<Due>> {
    match (options.value(Keyword::Due), options.value(Keyword::Lag)) {
        (Some(unit), lag) => Due::parse(unit, lag).map(Some),
        (None, Some(_)) => Err(Syntax::Needs("LAG", "DUE").into()),
        (None, None) => Ok(None),
    }
}

#[inline(always)]
fn filters(options: &mut Options, limits: &Limits) -> Result<Filters> {
    let mut filters = std::mem::take(&mut options.filters);
    if let Some(bytes) = options.value(Keyword::Prefix) {
        // It is sought in each key, as a cursor is.
        limits.check(Setting::MaxCursorBytes, "PREFIX", bytes.len())?;
        filters.prefix = Some(Prefix::new(bytes));
    }
    filters.glob = options.value(Keyword::Match).map(Glob::parse).transpose()?;
    filters.is_distinct = options.has(Keyword::Distinct);
    if filters.len() > MAX_FILTERS { Err(Syntax::TooManyFilters.into()) } else { Ok(filters) }
}
