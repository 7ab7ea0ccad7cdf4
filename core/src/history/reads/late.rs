//! The entries that were written after a follower's moment, in the order of their writing.
//!
//! An entry counts from the change since which the paged keys have held it without a break. So one that was
//! written and has gone is left out, and one that several keys hold comes once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::budget::{Budget, ENTRY_WORK};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::history::key::{Change, Contents, KeyHistory};
use crate::host::SortedSet;
use crate::moment::Tick;
use crate::order::{Entry, Span};

const BATCH_BYTES: usize = 256 << 10;

/// A paged key, at its index among them.
pub struct Source<'k, S> {
    pub history: Option<&'k KeyHistory>,
    pub live: Option<&'k S>,
}

/// Where a search for late entries has got to.
pub struct LateSearch {
    /// All changes up to this tick have been looked at.
    pub tick: Tick,
    pub is_done: bool,
    /// Whether history could not tell of some entry, which may then have been missed or be given again.
    pub has_gap: bool,
}

impl LateSearch {
    /// Appends up to `most` entries of `behind` to `entries`, and their ticks to `ticks`. If the time runs out it
    /// fails, but keeps what it has found and how far it has got.
    pub fn read<S: SortedSet>(
        &mut self,
        keys: &[Source<S>],
        behind: Span,
        most: usize,
        entries: &mut Entries,
        ticks: &mut Vec<Tick>,
    ) -> Result<()> {
        let budget = entries.budget();
        // Changes can have been shed since the call checked its moment, or read its last batch.
        self.has_gap |=
            keys.iter().any(|key| key.history.is_none_or(|key| key.followers.floor() > self.tick));
        let change_at = |key: usize, index: usize| keys[key].history?.log().get(index);
        let first_of = |(key, source): (usize, &Source<S>)| {
            let index = source
                .history
                .map(|history| history.log().index_after(self.tick.max(history.followers.floor())))?;
            Some(Reverse((change_at(key, index)?.tick, key, index)))
        };
        let mut heads: BinaryHeap<_> = keys.iter().enumerate().filter_map(first_of).collect();
        while let Some(Reverse((tick, key, index))) = heads.pop() {
            if entries.len() >= most || entries.bytes() >= BATCH_BYTES {
                return Ok(());
            }
            budget.begin(ENTRY_WORK / 2)?;
            let change = change_at(key, index).ok_or(Error::Panicked)?;
            if let Some(entry) = change.new_entry().filter(|&entry| behind.contains(entry)) {
                budget.begin(keys.len() * (ENTRY_WORK + entry.member.len()))?;
                let holders = Vec::from_iter((0..keys.len()).filter(|&key| keys[key].holds(entry)));
                // Once a hidden key is deleted, another key's change will seem to have come after this one was given.
                self.has_gap |= !holders.is_empty() && keys[key].hidden_since().is_some();
                if !holders.is_empty() && self.is_arrival(keys, change, entry, budget)? {
                    entries.push(entry, holders.len())?;
                    entries.note_holders(entries.len() - 1, holders.into_iter())?;
                    ticks.push(tick);
                }
            }
            self.tick = tick;
            heads.extend(change_at(key, index + 1).map(|next| Reverse((next.tick, key, index + 1))));
        }
        self.is_done = true;
        Ok(())
    }

    /// Whether the keys have held `entry` ever since `change` put it in one of them, and not just before.
    fn is_arrival<S: SortedSet>(
        &mut self,
        keys: &[Source<S>],
        change: &Change,
        entry: Entry,
        budget: &Budget,
    ) -> Result<bool> {
        if let [Source { history: Some(only), .. }] = keys {
            return Ok(only.log().last_changed(entry.member) == Some(change.tick));
        }
        let mut began = change.began();
        let mut stays = loop {
            budget.begin(keys.len() * ENTRY_WORK)?;
            let stays = Vec::from_iter(keys.iter().flat_map(|key| key.stays(entry, began, budget)));
            if stays.iter().any(|stay| stay.written < change.tick) {
                return Ok(false);
            }
            // A script's write can lie within a transaction that wrote the entry too, and that began earlier.
            match stays.iter().map(|stay| stay.from).min().filter(|&from| from < began) {
                Some(earlier) => began = earlier,
                None => break stays,
            }
        };
        stays.sort_unstable_by_key(|stay| stay.from);
        let extend = |until: Tick, stay: &Stay| if stay.from < until { until.max(stay.until) } else { until };
        let own = stays.iter().find(|stay| stay.written == change.tick);
        if own.map(|own| stays.iter().fold(own.until, extend)) != Some(Tick::MAX) {
            return Ok(false);
        }
        // Another key may have held it, if that cannot be read now, or has lost entries that are not in its log.
        let is_hidden = keys.iter().any(|key| key.hidden_since() >= Some(change.tick));
        let mut histories = keys.iter().filter_map(|key| key.history);
        self.has_gap |= is_hidden || histories.any(|key| key.followers.removals_floor() > began);
        Ok(!is_hidden)
    }
}

/// A time for which one key held an entry. It starts with the command or the transaction that wrote the entry, so
/// that one which a transaction moves between keys is never missing from both.
struct Stay {
    from: Tick,
    /// The tick of the change that started it, or 0 if that was before the time that was asked about.
    written: Tick,
    /// It is the highest tick there is if the key holds the entry still.
    until: Tick,
}

impl<S: SortedSet> Source<'_, S> {
    fn hidden_since(&self) -> Option<Tick> {
        if let Contents::Hidden(_, since) = self.history?.contents() { Some(since) } else { None }
    }

    fn holds(&self, entry: Entry) -> bool {
        self.live.and_then(|set| set.score(entry.member)) == Some(entry.score)
    }

    /// The stays of `entry` that lasted past `tick`.
    fn stays(&self, entry: Entry, tick: Tick, budget: &Budget) -> Vec<Stay> {
        let (mut stays, mut until) = (Vec::new(), self.holds(entry).then_some(Tick::MAX));
        for change in self.history.iter().flat_map(|history| history.log().changes_after(entry.member, tick))
        {
            budget.work(ENTRY_WORK);
            if change.new_entry() == Some(entry) {
                stays.extend(until.take().map(|until| Stay {
                    from: change.began(),
                    written: change.tick,
                    until,
                }));
            }
            if change.old() == Some(entry) {
                until = Some(change.ended());
            }
        }
        stays.extend(until.map(|until| Stay { from: 0, written: 0, until }));
        stays.retain(|stay| stay.until > tick);
        stays
    }
}
