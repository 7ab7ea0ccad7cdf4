//! The entries that were written after a follower's moment, in the order of their writing.
//!
//! An entry counts from the change since which the paged keys have held it without a break. So one that was
//! written and has gone is left out, and one that several keys hold comes once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::key::KeyHistory;
use super::log::Change;
use crate::budget::{Budget, ENTRY_WORK};
use crate::entries::Entries;
use crate::error::{Error, Result};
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
        let change_at = |key: usize, index: usize| keys[key].history?.log.get(index);
        let first_of = |(key, source): (usize, &Source<S>)| {
            let index =
                source.history.map(|history| history.log.index_after(self.tick.max(history.floor)))?;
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
                if !holders.is_empty() && is_arrival(keys, key, change, entry, budget)? {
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
}

/// Whether the keys have held `entry` ever since `change` put it in one of them, and not just before.
fn is_arrival<S: SortedSet>(
    keys: &[Source<S>],
    key: usize,
    change: &Change,
    entry: Entry,
    budget: &Budget,
) -> Result<bool> {
    if let [only] = keys {
        return Ok(
            only.history.and_then(|history| history.log.last_changed(entry.member)) == Some(change.tick)
        );
    }
    let held_until = |tick: Tick, known: Option<usize>| -> Result<Option<Tick>> {
        budget.begin(keys.len() * ENTRY_WORK)?;
        Ok((0..keys.len()).filter_map(|at| keys[at].held_until(entry, tick, Some(at) == known, budget)).max())
    };
    if held_until(change.tick - 1, None)?.is_some() {
        return Ok(false);
    }
    let mut until = held_until(change.tick, Some(key))?;
    while let Some(tick) = until.filter(|&tick| tick != Tick::MAX) {
        until = held_until(tick, None)?;
    }
    Ok(until.is_some())
}

impl<S: SortedSet> Source<'_, S> {
    fn holds(&self, entry: Entry) -> bool {
        self.live.and_then(|set| set.score(entry.member)) == Some(entry.score)
    }

    /// If the key held `entry` at `tick`, the tick at which it lost it, or the highest there is if it holds it still.
    /// Where its history cannot tell, it did not hold it, unless that `is_known`.
    fn held_until(&self, entry: Entry, tick: Tick, is_known: bool, budget: &Budget) -> Option<Tick> {
        let history = self.history.filter(|history| history.floor <= tick)?;
        let (change, steps) = history.log.first_change_after(entry.member, tick);
        budget.work(steps * ENTRY_WORK);
        match change {
            Some(change) => {
                (change.old() == Some(entry) && (is_known || change.since <= tick)).then_some(change.tick)
            }
            None => (self.holds(entry) && (is_known || history.replaced_at <= tick)).then_some(Tick::MAX),
        }
    }
}
