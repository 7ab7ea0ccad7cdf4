//! Fills a key's forecast with the members that a write may change.
//!
//! A command that removes a range does not name its members, so they are read from the key. In a transaction
//! that happens before any of its commands has run. The earlier ones can move entries into a range of ranks,
//! so that range is widened by as many as they can add or remove.

use std::ops::Range;
use std::sync::Arc;

use super::forecast::Forecast;
use super::key::Timeline;
use super::server::Observed;
use super::tracked::TrackedKey;
use super::write::{Arguments, Write};
use crate::error::Loss;
use crate::host::{ScanStart, SortedSet};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Entry, Place, Score, Side};

/// A range that starts further than this from both ends is found by a command, and not by stepping there.
const NEAR: usize = 1024;
/// A transaction's ranges may together have this many times the entries that one command's may.
const RANGES_PER_TRANSACTION: usize = 4;

/// How far the earlier commands of a transaction may have moved a key's entries, and what they have cost.
#[derive(Clone, Copy, Default)]
pub struct Drift {
    pub added: usize,
    pub removed: usize,
    pub read: usize,
}

/// Brings the key's history up to date, and notes what `write` may change.
pub fn foresee(
    key: &mut TrackedKey,
    write: &Write,
    args: &impl Arguments,
    drift: &mut Drift,
    server: &mut impl Observed,
    timeline: &mut Timeline,
) {
    let (database, policy) = (key.history.database, timeline.policy);
    let name = Arc::clone(&key.history.name);
    let far = server.peek(database, &name, |mut set| {
        // In a transaction the forecast only grows, and is compared with the key once.
        if !key.forecast.is_for_transaction || key.forecast.len() == 0 {
            key.sync(set.as_deref(), timeline);
        }
        let most =
            (RANGES_PER_TRANSACTION * policy.max_removed).saturating_sub(drift.read).min(policy.max_removed);
        let mut notes = Notes { forecast: &mut key.forecast, max_bytes: policy.max_bytes / 2, most, drift };
        match (write, &mut set) {
            (&Write::Members { first, step, adds }, set) => {
                let members = (first..args.count()).step_by(step).map(|at| args.get(at));
                notes.named(members, set.as_deref(), adds);
            }
            (Write::Anything, _) => {
                key.history.lose(Loss::Event("another module's command has named a key"), timeline)
            }
            (_, None) | (Write::Nothing, _) => {}
            _ if !key.history.needs_removals() => {}
            (&Write::Ranks(start, stop), Some(set)) => return notes.ranks(&mut **set, start, stop),
            (Write::Scores(span), Some(set)) => {
                let side = if span.low.place == Place::BelowTie { Side::Below } else { Side::Above };
                set.scan(ScanStart::Tie(span.low.score, side), Ascending);
                notes.scanned(&mut **set, |entry| span.contains(entry));
            }
            (Write::Lex(min, max), Some(set)) => notes.lex(&mut **set, min, max),
        }
        None
    });
    if let Some(ranks) = far {
        let listed = server.list(database, &name, ranks.clone());
        server.peek(database, &name, |set| {
            let mut notes = Notes {
                forecast: &mut key.forecast,
                max_bytes: policy.max_bytes / 2,
                most: policy.max_removed,
                drift,
            };
            match (listed, set) {
                (Some(members), set) => notes.named(members.iter().map(Vec::as_slice), set.as_deref(), false),
                (None, Some(set)) => _ = notes.step_to(set, ranks, policy.max_removed),
                (None, None) => {}
            }
        });
    }
}

/// Adds to a forecast. What does not fit is left out, which the key's size or a write's event will show.
struct Notes<'f> {
    forecast: &'f mut Forecast,
    max_bytes: usize,
    /// The most entries that the command may remove.
    most: usize,
    drift: &'f mut Drift,
}

impl Notes<'_> {
    fn named<'m>(
        &mut self,
        members: impl Iterator<Item = &'m [u8]>,
        set: Option<&impl SortedSet>,
        adds: bool,
    ) {
        for member in members {
            if !self.has_room(member) {
                return;
            }
            self.forecast.add(member, || set.and_then(|set| set.score(member)));
            self.drift.added += usize::from(adds);
            self.drift.removed += 1;
        }
        self.forecast.additions += usize::from(adds);
    }

    /// Returns the ranks if they are too far to step to.
    fn ranks(&mut self, set: &mut impl SortedSet, start: i64, stop: i64) -> Option<Range<usize>> {
        let [len, added, removed] =
            [set.size(), self.drift.added, self.drift.removed].map(|count| count as i128);
        let (start, stop) = (i128::from(start), i128::from(stop));
        let first = if start < 0 { len + start - removed } else { start - added };
        let last = if stop < 0 { len + stop + added } else { stop + removed };
        let ranks = first.clamp(0, len) as usize..(last + 1).clamp(0, len) as usize;
        let unwidened = (if stop < 0 { len + stop } else { stop.min(len - 1) }) + 1
            - (if start < 0 { len + start } else { start }).max(0);
        let width = if (start < 0) == (stop < 0) { stop - start + 1 } else { len };
        self.drift.removed += width.clamp(0, ranks.len() as i128) as usize;
        if ranks.is_empty() || unwidened > self.most as i128 || self.most == 0 {
            return None;
        }
        self.drift.read += ranks.len();
        (!self.step_to(set, ranks.clone(), NEAR)).then_some(ranks)
    }

    /// Notes the entries at `ranks`, if they lie within `reach` of an end.
    fn step_to(&mut self, set: &mut impl SortedSet, ranks: Range<usize>, reach: usize) -> bool {
        let above = set.size().saturating_sub(ranks.end);
        let direction = if ranks.start <= above { Ascending } else { Descending };
        let (steps, mut left) = (direction.pick(ranks.start, above), ranks.len());
        if steps <= reach {
            set.scan(
                direction
                    .pick(ScanStart::Tie(Score::MIN, Side::Below), ScanStart::Tie(Score::MAX, Side::Above)),
                direction,
            );
            (0..steps).for_each(|_| _ = set.step());
            set.take_while(|entry| {
                left -= 1;
                self.note(entry) && left > 0
            });
        }
        steps <= reach
    }

    /// The server leaves a range of members undefined unless all scores are the same, so any entry may then go.
    fn lex(&mut self, set: &mut impl SortedSet, min: &[u8], max: &[u8]) {
        set.scan(ScanStart::Tie(Score::MAX, Side::Above), Descending);
        let highest = set.entry().map(|entry| entry.score);
        set.scan(ScanStart::Tie(Score::MIN, Side::Below), Ascending);
        if set.entry().map(|entry| entry.score) != highest {
            return self.scanned(set, |_| true);
        }
        match min {
            [b'[', member @ ..] => set.scan(ScanStart::Member(member, Side::Below), Ascending),
            [b'(', member @ ..] => set.scan(ScanStart::Member(member, Side::Above), Ascending),
            [b'-', ..] => {}
            _ => return,
        }
        self.scanned(set, |entry| match max {
            [b'[', member @ ..] => entry.member <= member,
            [b'(', member @ ..] => entry.member < member,
            _ => max.starts_with(b"+"),
        });
    }

    /// Notes the entries from the set's scan on, for as long as they are `within` the range.
    fn scanned(&mut self, set: &mut impl SortedSet, within: impl Fn(Entry) -> bool) {
        let mut read = 0;
        set.take_while(|entry| {
            let is_noted = read < self.most && within(entry) && self.note(entry);
            read += usize::from(is_noted);
            is_noted
        });
        self.drift.removed += read;
        self.drift.read += read;
    }

    fn note(&mut self, entry: Entry) -> bool {
        self.has_room(entry.member) && {
            self.forecast.add(entry.member, || Some(entry.score));
            true
        }
    }

    fn has_room(&self, member: &[u8]) -> bool {
        self.forecast.bytes() + 2 * member.len() <= self.max_bytes
    }
}
