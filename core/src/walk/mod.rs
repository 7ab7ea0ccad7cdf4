//! The one walk through the order: over one set or many, forward or back, by scan or by rank.
//!
//! It reads until its span ends or its [`Quota`] is used, and says which. It has no state beyond the
//! last entry that it gave, so a walk that starts after that entry goes on exactly.

mod guess;
mod merge;
mod search;
mod seek;
mod stream;

use std::iter;

use merge::Merge;
pub use seek::{SeekKind, Seeker};
pub use stream::Relayed;
use stream::Stream;

use crate::budget::{Budget, COMMAND_WORK};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::host::SortedSet;
use crate::order::{Cut, Direction, Place, Position, Span};

/// The entries of `span` as a walk in the direction of `travel` meets them, less the first `skip`.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub span: Span<'a>,
    pub travel: Direction,
    pub skip: usize,
}

impl<'a> Window<'a> {
    pub fn new(span: Span<'a>, travel: Direction) -> Self {
        Self { span, travel, skip: 0 }
    }

    pub fn start(&self) -> Cut<'a> {
        self.span.start(self.travel)
    }

    pub fn end(&self) -> Cut<'a> {
        self.span.end(self.travel)
    }
}

/// How much one read may take. It takes one entry whatever this says.
#[derive(Clone, Copy)]
pub struct Quota {
    pub entries: usize,
    /// The most entries if each counts once for every set that holds it.
    pub copies: usize,
    /// The read ends with the entry that reaches this.
    pub bytes: usize,
}

impl Quota {
    pub fn entries(entries: usize) -> Self {
        Self { entries, copies: usize::MAX, bytes: usize::MAX }
    }

    /// Why the read must stop before its next entry, which would bring `taken` to this many `copies`.
    #[inline]
    fn stop_reason(&self, taken: &Entries, copies: usize) -> Option<Stop> {
        match taken.len() {
            0 => None,
            _ if copies > self.copies => Some(Stop::Budget),
            len => (len >= self.entries || taken.bytes() >= self.bytes).then_some(Stop::Full),
        }
    }
}

/// Why a read stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Nothing remains.
    End,
    /// It has what was asked for, and more remains.
    Full,
    /// It may examine no more, and more remains.
    Budget,
}

pub struct Walk<'s, 'a, S> {
    source: Source<'s, 'a, S>,
    end: Cut<'a>,
    /// The entries that the window skipped, each counted once for every set that holds it.
    pub skipped: usize,
}

enum Source<'s, 'a, S> {
    One(Stream<'s, 'a, S>),
    Many(Merge<'s, 'a, S>),
}

impl<'s, 'a, S: SortedSet> Walk<'s, 'a, S> {
    /// `expected` is about how many entries will be read. One set skips in O(log N), and several
    /// entry by entry.
    pub fn start(
        sets: &'s mut [Seeker<'a, S>],
        window: Window<'a>,
        expected: usize,
        budget: &'s Budget,
    ) -> Result<Self> {
        let (source, skipped) = match sets {
            [set] => (Source::One(Stream::start(set, window)?), window.skip),
            _ => {
                let mut merge = Merge::start(sets, window, expected, budget)?;
                let skipped = merge.skip(window.skip)?;
                (Source::Many(merge), skipped)
            }
        };
        Ok(Self { source, end: window.end(), skipped })
    }

    /// Fills `into`, which is empty.
    pub fn read(&mut self, quota: Quota, into: &mut Entries) -> Result<Stop> {
        match &mut self.source {
            Source::One(stream) => {
                let stop = stream.read(self.end, quota, into)?;
                into.note_holders(0, iter::once(stream.seeker.key)).map(|()| stop)
            }
            Source::Many(merge) => merge.read(self.end, quota, into),
        }
    }

    /// The same entries as a read of `count`, but as their set lists them in `display` order.
    /// `None` where that is not cheaper.
    pub fn relay<'m>(
        &mut self,
        count: usize,
        display: Direction,
        with_scores: bool,
        budget: &'m Budget,
    ) -> Result<Option<(Relayed<'m, S::Listing>, Stop)>> {
        match &mut self.source {
            Source::One(stream) => stream.relay(self.end, count, display, with_scores, budget),
            Source::Many(_) => Ok(None),
        }
    }
}

/// The first entry of a window.
pub fn first<'a>(
    sets: &mut [Seeker<'a, impl SortedSet>],
    window: Window<'a>,
    budget: &Budget,
) -> Result<Option<Position>> {
    let mut entries = Entries::new(budget, 1);
    let outcome =
        Walk::start(sets, window, 1, budget).and_then(|mut walk| walk.read(Quota::entries(1), &mut entries));
    match trim_at_stall(sets, window, outcome, &mut entries)? {
        (_, Some(_)) if entries.len() == 0 => Err(budget.time.refusal()),
        _ => Ok(entries.first().map(Position::from)),
    }
}

/// Settles the `outcome` of a read of `window`, in case a set's scan has stalled. The read then keeps only
/// the entries that are sure to have no gap, and this gives the position from which the walk must go on.
#[inline]
pub fn trim_at_stall<S: SortedSet>(
    sets: &mut [Seeker<S>],
    window: Window,
    outcome: Result<Stop>,
    read: &mut Entries,
) -> Result<(Stop, Option<Position>)> {
    if !S::MAY_STALL {
        return outcome.map(|stop| (stop, None));
    }
    let (travel, time, len) = (window.travel, &read.budget().time, read.len());
    let stalls = sets.iter_mut().filter_map(|seeker| seeker.set.take_stall());
    let stall = stalls
        .min_by(|a, b| travel.compare(a, b))
        .filter(|stall| !window.end().precedes(stall.entry(), travel));
    if let Some(stall) = &stall {
        read.retain(|entry| travel.compare(entry, stall.entry()).is_le());
    }
    match outcome {
        Ok(stop) if stall.is_none() => Ok((stop, None)),
        // What was skipped may have had a gap.
        Ok(_) | Err(Error::OutOfTime(_)) if window.skip > 0 => Err(time.refusal()),
        Ok(stop @ (Stop::Full | Stop::Budget)) if read.len() == len => Ok((stop, None)),
        Ok(_) => Ok((Stop::Budget, stall)),
        Err(Error::OutOfTime(_)) if read.len() > 0 => {
            time.extend();
            Ok((Stop::Budget, read.last().map(Position::from)))
        }
        Err(error) => Err(error),
    }
}

/// The entries of a span, each counted once for every set that holds it.
pub fn count<'a>(sets: &mut [Seeker<'a, impl SortedSet>], span: Span<'a>, budget: &Budget) -> Result<usize> {
    sets.iter_mut().map(|set| budget.begin(seek_work(span)).and_then(|()| set.count(span))).sum()
}

/// The work of finding the ends of `span` in one set. A member at an end is copied and hashed.
pub fn seek_work(span: Span) -> usize {
    let bytes = |cut: Cut| if let Place::Beside(member, _) = cut.place { member.len() } else { 0 };
    COMMAND_WORK + bytes(span.low) + bytes(span.high)
}
