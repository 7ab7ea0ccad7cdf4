//! Fills a forecast from its key.
//!
//! A command that removes a range does not name its members, so they are read from the key. For a transaction that
//! happens before any of its commands has run. The earlier ones can move entries into a range of ranks, so that
//! range is widened by as many as they can add or remove. Ranges that overlap are then read once, together, so
//! that a thousand pops read a thousand entries.

use std::ops::Range;

use super::allowance::{ENTRY_NANOS, Meter, STEP_NANOS, entry_nanos};
use super::command::Write;
use super::forecast::{Forecast, Noted};
use crate::error::Loss;
use crate::history::server::Arguments;
use crate::host::{ScanStart, SortedSet};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Direction, Entry, Place, Score, Side, Span};

/// A range of ranks that starts further than this from both ends is better found by a command than by stepping there.
const NEAR: usize = 1024;
/// What is read for a transaction may be this many times what it can remove, as each end is widened.
const WIDENING: usize = 4;

/// A write, with the arguments of its command.
pub type Planned<'a, A> = (Write<'a>, &'a A);

/// Adds to a forecast, within the time and the memory that are left.
pub struct Filler<'f> {
    pub forecast: &'f mut Forecast,
    pub meter: Meter,
    /// The most that the forecast may hold.
    pub max_bytes: usize,
}

/// The part of a forecast that takes time out of proportion to its commands' length.
pub struct Ranges<'r, 'f> {
    filler: &'r mut Filler<'f>,
    /// How many more entries may be read.
    left: usize,
}

/// The most entries that commands can add to a key, and the most that they can take from their places.
#[derive(Clone, Copy, Default)]
pub struct Drift {
    pub added: usize,
    pub removed: usize,
}

impl<'f> Filler<'f> {
    /// Notes the members that the writes name. Each has the `score` that it gives.
    #[inline]
    pub fn named(
        &mut self,
        writes: &[Planned<impl Arguments>],
        score: impl Fn(&[u8]) -> Noted,
    ) -> Result<Drift, Loss> {
        let mut drift = Drift::default();
        for &(write, args) in writes {
            if let Write::Replacement = write {
                self.forecast.expect_replacement();
            }
            let Write::Members { first, step, adds } = write else { continue };
            let places = (first..args.count()).step_by(step);
            self.meter.check(places.len() as u64 * ENTRY_NANOS)?;
            drift.added += if adds { places.len() } else { 0 };
            drift.removed += places.len();
            for member in places.map(|at| args.get(at)) {
                self.note(member, || score(member))?;
            }
            if adds {
                self.forecast.expect_addition();
            }
        }
        Ok(drift)
    }

    /// Goes on with the ranges of this many `commands`, which may remove `max_removed` entries.
    pub fn ranges(&mut self, commands: usize, drift: Drift, max_removed: usize) -> Ranges<'_, 'f> {
        let is_alone = commands == 1 && drift.removed == 0;
        Ranges {
            filler: self,
            left: if is_alone { max_removed } else { WIDENING * (max_removed + drift.removed) },
        }
    }

    #[inline]
    fn note(&mut self, member: &[u8], score: impl FnOnce() -> Noted) -> Result<(), Loss> {
        self.check_memory(1, member.len())?;
        self.meter.take(entry_nanos(member))?;
        self.forecast.note(member, score);
        Ok(())
    }

    #[inline]
    fn check_memory(&self, members: usize, bytes: usize) -> Result<(), Loss> {
        let fits = self.forecast.bytes() + Forecast::bytes_for(members, bytes) <= self.max_bytes;
        if fits { Ok(()) } else { Err(Loss::Memory) }
    }
}

impl Ranges<'_, '_> {
    /// Notes what the writes may remove, apart from the ranges of ranks that lie far from both ends. It returns those.
    pub fn near(
        &mut self,
        writes: &[Planned<impl Arguments>],
        mut drift: Drift,
        set: &mut impl SortedSet,
    ) -> Result<Vec<Range<usize>>, Loss> {
        let (mut scores, mut members, left) = (Vec::new(), Vec::new(), self.left);
        for (write, _) in writes {
            match *write {
                Write::Scores(span) => scores.push(span),
                Write::Lex(min, max) => members.push((min, max)),
                Write::UnknownScores => self.filler.forecast.miss_removals(Loss::UnknownBound),
                _ => {}
            }
        }
        for span in union(scores.into_iter().map(|span| span.low..span.high).collect()) {
            self.span(set, Span { low: span.start, high: span.end })?;
        }
        if !members.is_empty() {
            self.members(set, &members)?;
        }
        drift.removed += left - self.left;

        let ranks = ranks(writes, drift, set.size());
        self.check(ranks.iter().map(Range::len).sum())?;
        let mut far = Vec::new();
        for ranks in ranks {
            match ranks.start.min(set.size() - ranks.end) <= NEAR {
                true => self.step_to(set, ranks)?,
                false => far.push(ranks),
            }
        }
        Ok(far)
    }

    /// Notes the entries at `ranks`, by stepping there from the nearer end.
    pub fn step_to(&mut self, set: &mut impl SortedSet, ranks: Range<usize>) -> Result<(), Loss> {
        let above = set.size().saturating_sub(ranks.end);
        let (direction, steps) =
            if ranks.start <= above { (Ascending, ranks.start) } else { (Descending, above) };
        self.filler.meter.check(steps as u64 * STEP_NANOS)?;
        scan_from_end(set, direction);
        for _ in 0..steps {
            self.filler.meter.take(STEP_NANOS)?;
            set.step();
        }
        let mut ranks = ranks;
        self.scanned(set, |_| ranks.next().is_some())
    }

    /// Charges for a command that lists some members.
    pub fn pay_for_listing(&mut self) -> Result<(), Loss> {
        self.filler.meter.take(NEAR as u64 * STEP_NANOS)
    }

    pub fn listed(&mut self, set: &impl SortedSet, members: &[Vec<u8>]) -> Result<(), Loss> {
        members.iter().try_for_each(|member| self.filler.note(member, || set.score(member).into()))
    }

    fn span(&mut self, set: &mut impl SortedSet, span: Span) -> Result<(), Loss> {
        let start = match span.low.place {
            Place::BelowTie => ScanStart::Tie(span.low.score, Side::Below),
            Place::AboveTie => ScanStart::Tie(span.low.score, Side::Above),
            Place::Beside(member, side) => ScanStart::Member(member, side),
        };
        set.scan(start, Ascending);
        self.scanned(set, |entry| span.contains(entry))
    }

    /// The server leaves a range of members undefined unless all scores are the same, so any entry may then go.
    fn members(&mut self, set: &mut impl SortedSet, ranges: &[(&[u8], &[u8])]) -> Result<(), Loss> {
        let [lowest, highest] = [Ascending, Descending].map(|direction| {
            scan_from_end(set, direction);
            set.entry().map(|entry| entry.score)
        });
        let Some(score) = lowest.filter(|_| lowest == highest) else {
            if set.size() > self.left {
                return Err(Loss::UndefinedRange);
            }
            return self.span(set, Span::ALL);
        };
        let cuts = |&(min, max)| Some(lex_cut(min, score, Ascending)?..lex_cut(max, score, Descending)?);
        let spans = union(ranges.iter().filter_map(cuts).collect());
        spans.into_iter().try_for_each(|span| self.span(set, Span { low: span.start, high: span.end }))
    }

    /// Notes the entries from the set's scan on, for as long as they are `within` the range.
    fn scanned(
        &mut self,
        set: &mut impl SortedSet,
        mut within: impl FnMut(Entry) -> bool,
    ) -> Result<(), Loss> {
        let mut outcome = Ok(());
        set.take_while(|entry| {
            if !within(entry) {
                return false;
            }
            outcome = self.note(entry);
            outcome.is_ok()
        });
        outcome
    }

    fn note(&mut self, entry: Entry) -> Result<(), Loss> {
        self.left = self.left.checked_sub(1).ok_or(Loss::TooManyRemoved)?;
        self.filler.note(entry.member, || Noted::Score(entry.score))
    }

    /// Fails unless this many more entries can fit.
    fn check(&self, entries: usize) -> Result<(), Loss> {
        if entries > self.left {
            return Err(Loss::TooManyRemoved);
        }
        self.filler.meter.check(entries as u64 * ENTRY_NANOS)?;
        self.filler.check_memory(entries, 0)
    }
}

/// The ranks, in a key of `len` entries as it is now, that the writes may remove after any others have moved its
/// entries by `drift`. The ranges are in order, and apart.
fn ranks(writes: &[Planned<impl Arguments>], drift: Drift, len: usize) -> Vec<Range<usize>> {
    let [len, added, mut removed] = [len, drift.added, drift.removed].map(|count| count as i128);
    // A trim removes all but a number of entries at each end. So many of them take no more than the widest can.
    let (mut ranges, mut trimmed) = (Vec::new(), len..0);
    for (write, _) in writes {
        let Write::Ranks(start, stop) = *write else { continue };
        let (start, stop, gone) =
            (i128::from(start), i128::from(stop), removed + (trimmed.end - trimmed.start).max(0));
        let first = if start < 0 { len + start - gone } else { start - added }.max(0);
        let end = if stop < 0 { len + stop + added } else { stop + gone }.min(len - 1) + 1;
        if first >= end {
            continue;
        }
        if start >= 0 && stop < 0 {
            trimmed = trimmed.start.min(first)..trimmed.end.max(end);
        } else {
            removed += (stop - start + 1).clamp(0, end - first);
        }
        ranges.push(first as usize..end as usize);
    }
    union(ranges)
}

/// The same values, as ranges that are in order and apart.
fn union<T: Ord + Copy>(mut ranges: Vec<Range<T>>) -> Vec<Range<T>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, joined| {
        let overlaps = next.start <= joined.end;
        if overlaps {
            joined.end = joined.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// An end of a range of members that all have this score, written as for `ZRANGEBYLEX`.
fn lex_cut(text: &[u8], score: Score, inward: Direction) -> Option<Cut<'_>> {
    match text {
        [b'[', member @ ..] => Some(Cut::before(Entry { score, member }, inward)),
        [b'(', member @ ..] => Some(Cut::after(Entry { score, member }, inward)),
        [b'-', ..] => Some(Span::ALL.low),
        [b'+', ..] => Some(Span::ALL.high),
        _ => None,
    }
}

pub fn scan_from_end(set: &mut impl SortedSet, direction: Direction) {
    let end =
        direction.pick(ScanStart::Tie(Score::MIN, Side::Below), ScanStart::Tie(Score::MAX, Side::Above));
    set.scan(end, direction);
}
