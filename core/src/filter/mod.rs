//! Filters and their budget, as a layer round the walk.
//!
//! Filters read other keys, which cannot be done while the paged keys are open. So the walk reads a
//! batch, the keys are closed, the batch is filtered, and the next walk starts after its last entry.

mod chain;
mod listing;
mod member_set;
mod plan;

pub use chain::FilterChain;
use plan::Shortcut;

use crate::budget::{ENTRY_WORK, Shortage};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::host::{Keyspace, SortedSet};
use crate::order::{Cut, Direction, Position, Span};
use crate::paged_keys::PagedKeys;
use crate::request::Request;
use crate::walk::{self, Quota, Stop, Walk, Window};

const FIRST_BATCH: usize = 48;
/// The batches of a merge may be larger, because each one costs a seek in every key.
const LARGEST_BATCH: usize = 256;
const BATCH_BYTES: usize = 256 << 10;

/// Finds the entries of a range that pass, within one budget.
pub struct Finder<'c, 'r> {
    chain: FilterChain<'r>,
    range: Span<'r>,
    display: Direction,
    with_holders: bool,
    /// The shortcut is taken once the walk has cost as much as it would.
    shortcut: Option<Shortcut>,
    /// The entries that the shortcut gave, once it has been taken.
    listed: Option<Entries<'c>>,
    /// With more time the shortcut would have served, so time is to blame if the walk does not.
    has_shortcut_timed_out: bool,
}

/// The entries that have passed the filters.
pub struct Matches<'c> {
    /// They are in the order of travel.
    pub entries: Entries<'c>,
    pub stop: Stop,
    /// The last entry that was examined, whether or not it passed.
    pub reached: Option<Position>,
    /// The first entry that was examined.
    pub first: Option<Position>,
    pub examined: usize,
}

impl<'c> Matches<'c> {
    /// No entries, and nothing more to examine.
    pub fn none(entries: Entries<'c>) -> Self {
        Self { entries, stop: Stop::End, reached: None, first: None, examined: 0 }
    }
}

impl<'c, 'r> Finder<'c, 'r> {
    pub fn new(
        paged: &PagedKeys<'c, impl Keyspace>,
        chain: FilterChain<'r>,
        range: Span<'r>,
        request: &Request,
    ) -> Self {
        let shortcut = Shortcut::cheapest(&chain.member_sets, paged.keys.len(), paged.budget.max_scan());
        Self {
            chain,
            range,
            display: request.display,
            with_holders: request.extras.keys,
            shortcut,
            listed: None,
            has_shortcut_timed_out: false,
        }
    }

    pub fn has_taken_shortcut(&self) -> bool {
        self.listed.is_some()
    }

    /// Takes the shortcut at once if that is likely to find `wanted` entries more cheaply.
    pub fn plan(&mut self, paged: &mut PagedKeys<'c, impl Keyspace>, wanted: usize) -> Result<()> {
        let (Some(shortcut), keys) = (self.shortcut, paged.keys.len()) else { return Ok(()) };
        let budget = paged.budget;
        let mut sets = paged.open()?;
        let size = sets.iter().map(|seeker| seeker.set.size()).sum();
        let is_walk_cheaper = shortcut.is_dearer_than_walking(wanted, size, keys)
            || match walk::count(&mut sets, self.range, budget) {
                Err(Error::OutOfTime(_)) => true,
                count => count? < shortcut.cost,
            };
        drop(sets);
        if !is_walk_cheaper {
            self.take_shortcut(paged)?;
        }
        Ok(())
    }

    /// Whether the budget is sure to be enough for anything that is asked of the range.
    pub fn is_complete(&self, paged: &mut PagedKeys<'c, impl Keyspace>) -> Result<bool> {
        if self.shortcut.is_some() || self.listed.is_some() {
            return Ok(true);
        }
        let (budget, keys, max_scan) = (paged.budget, paged.keys.len(), paged.budget.max_scan());
        let mut sets = paged.open()?;
        let copies = walk::count(&mut sets, self.range, budget)?;
        if !self.chain.is_distinct || copies > max_scan || copies * keys <= max_scan {
            return Ok(copies <= max_scan);
        }
        // Only reading them tells how many entries the keys share.
        let past_budget = Window { skip: max_scan / keys, ..Window::new(self.range, self.display) };
        Ok(walk::first(&mut sets, past_budget, budget)?.is_none())
    }

    /// The first entries of `span` that pass: `wanted` of them, or fewer and the reason. If it stops for
    /// the budget, that knows what ran out. A call's first search examines at least one entry.
    pub fn find(
        &mut self,
        paged: &mut PagedKeys<'c, impl Keyspace>,
        span: Span,
        travel: Direction,
        wanted: usize,
    ) -> Result<Matches<'c>> {
        let budget = paged.budget;
        let new_entries = |expected: usize| Entries::new(budget, expected).with_holders(self.with_holders);
        let mut found = Matches { stop: Stop::Budget, ..Matches::none(new_entries(wanted)) };
        let mut size = wanted.saturating_add(wanted / 4).min(FIRST_BATCH);
        let (mut batch, mut is_extended) = (new_entries(2 * size), false);
        let shortage = loop {
            let seen = found.examined;
            let rest = Window::new(span.after(found.reached.as_ref(), travel), travel);
            let outcome = match self.next_batch(paged, rest, size, &mut batch, seen == 0) {
                Ok(Some(outcome)) => outcome,
                Ok(None) if seen > 0 => break Shortage::FilteredBytes,
                Err(Error::OutOfTime(_)) if seen > 0 => break Shortage::Time,
                // Every call must move on, so it tries again with one entry.
                Ok(None) => {
                    size = 1;
                    continue;
                }
                Err(Error::OutOfTime(_)) if !is_extended => {
                    budget.time.extend();
                    (size, is_extended) = (1, true);
                    continue;
                }
                Err(error) => return Err(error),
            };
            found.examined += outcome.examined;
            found.first = found.first.or(outcome.first);
            found.entries.extend(&batch, 0..batch.len().min(wanted - found.entries.len()))?;
            found.reached = outcome.last.or(found.reached);
            match outcome.stop {
                _ if found.entries.len() == wanted => return Ok(Matches { stop: Stop::Full, ..found }),
                Stop::End => return Ok(Matches { stop: Stop::End, ..found }),
                _ if outcome.has_stalled => break Shortage::Time,
                _ if budget.is_out_of_filtered_bytes() => break Shortage::FilteredBytes,
                Stop::Budget if !self.take_shortcut(paged)? => {
                    break if self.has_shortcut_timed_out { Shortage::Time } else { Shortage::Entries };
                }
                _ => {}
            }
            // A batch that the clock interrupts is lost, so none is larger than all before it.
            let most = if budget.time.started().is_some() { found.examined.max(1) } else { usize::MAX };
            size = batch_size(wanted, found.entries.len(), found.examined)
                .min(LARGEST_BATCH.max(4 * paged.keys.len()))
                .min(most);
        };
        budget.run_out_of(shortage);
        Ok(found)
    }

    /// Like [`Self::find`] in one key, but leaves the budget for more: the entries that its last batch
    /// examined beyond those that are wanted are not charged.
    pub fn find_thriftily(
        &mut self,
        paged: &mut PagedKeys<'c, impl Keyspace>,
        span: Span,
        travel: Direction,
        wanted: usize,
    ) -> Result<Matches<'c>> {
        let (budget, found) = (paged.budget, self.find(paged, span, travel, wanted)?);
        if let (Stop::Full, None, Some(last), Some(reached)) =
            (found.stop, &self.listed, found.entries.last(), &found.reached)
            && last != reached.entry()
        {
            let beyond = span
                .past(Cut::after(last, travel), travel)
                .until(Cut::after(reached.entry(), travel), travel);
            budget.refund(walk::count(&mut paged.open()?, beyond, budget)?);
        }
        Ok(found)
    }

    /// Reads up to `size` entries, and leaves in `batch` those that pass. `None` if the filters gave up.
    fn next_batch(
        &mut self,
        paged: &mut PagedKeys<'c, impl Keyspace>,
        window: Window,
        size: usize,
        batch: &mut Entries,
        is_first: bool,
    ) -> Result<Option<BatchOutcome>> {
        batch.clear();
        let (stop, cost, stall) = match &self.listed {
            Some(listed) => (read_listed(listed, window, size, batch)?, 0, None),
            None => self.read_keys(paged, window, size, batch)?,
        };
        let first = batch.first().filter(|_| is_first).map(Position::from);
        let (has_stalled, last) = (stall.is_some(), stall.or_else(|| batch.last().map(Position::from)));
        let outcome = BatchOutcome { stop, examined: batch.len(), first, has_stalled, last };
        if batch.len() > 0 && !self.chain.apply(paged, batch, self.range, self.display, is_first)? {
            return Ok(None);
        }
        paged.budget.examine(cost);
        Ok(Some(outcome))
    }

    /// Reads as many of `size` entries as `MAXSCAN` still allows, and also returns what they cost of it,
    /// and where a set has stalled.
    fn read_keys(
        &mut self,
        paged: &mut PagedKeys<'c, impl Keyspace>,
        window: Window,
        size: usize,
        batch: &mut Entries,
    ) -> Result<(Stop, usize, Option<Position>)> {
        let (budget, keys) = (paged.budget, paged.keys.len());
        let most = self.shortcut.map_or(budget.max_scan(), |shortcut| shortcut.cost);
        let left = most.saturating_sub(budget.examined());
        let quota = if self.chain.is_distinct {
            Quota::entries(size.min(left / keys))
        } else {
            Quota { copies: left, ..Quota::entries(size) }
        };
        let (mut sets, quota) =
            (paged.open()?, Quota { bytes: BATCH_BYTES.min(budget.free_bytes() / 4), ..quota });
        let outcome = Walk::start(&mut sets, window, quota.entries, budget)
            .and_then(|mut walk| walk.read(quota, batch));
        let (stop, stall) = walk::trim_at_stall(&mut sets, window, outcome, batch)?;

        let cost = if self.chain.is_distinct { batch.len() * keys } else { batch.copies(0..batch.len()) };
        // Only a call's first entry may cost more than is left.
        if cost > left && (budget.examined() > 0 || self.shortcut.is_some()) {
            batch.clear();
            return Ok((Stop::Budget, 0, None));
        }
        Ok((stop, cost, stall))
    }

    /// Takes the shortcut, and says whether there was one. If the time runs out on it, the call is left to walk.
    fn take_shortcut(&mut self, paged: &mut PagedKeys<'c, impl Keyspace>) -> Result<bool> {
        let Some(shortcut) = self.shortcut.take() else { return Ok(false) };
        match plan::look_up(
            paged,
            &self.chain.member_sets[shortcut.member_set],
            self.range,
            self.with_holders,
        ) {
            Err(Error::OutOfTime(_)) => {
                self.has_shortcut_timed_out = true;
                return Ok(true);
            }
            listed => self.listed = Some(listed?),
        }
        self.chain.member_sets.remove(shortcut.member_set);
        paged.budget.examine(shortcut.cost);
        Ok(true)
    }
}

/// What became of one batch.
struct BatchOutcome {
    /// Why no more was read.
    stop: Stop,
    examined: usize,
    /// The first entry that was examined, if this is the first batch.
    first: Option<Position>,
    /// Whether a set has run out of time, and so `last` is only a position.
    has_stalled: bool,
    /// The last entry that was examined.
    last: Option<Position>,
}

fn read_listed(listed: &Entries, window: Window, size: usize, batch: &mut Entries) -> Result<Stop> {
    let mut indexes = listed.indexes(window.span, Direction::Ascending);
    while batch.len() < size && batch.bytes() < BATCH_BYTES {
        let index = if window.travel == Direction::Ascending { indexes.next() } else { indexes.next_back() };
        let Some(index) = index else { break };
        batch.extend(listed, index..index + 1)?;
    }
    batch.budget().begin(batch.len() * ENTRY_WORK + batch.bytes())?;
    Ok(if indexes.is_empty() { Stop::End } else { Stop::Full })
}

/// About as many as the missing entries will take if they pass at the rate so far, and a few more,
/// since a batch costs about what a few entries cost.
fn batch_size(wanted: usize, passed: usize, seen: usize) -> usize {
    ((wanted - passed).saturating_mul(seen) / (passed + 1)).saturating_add(8)
}
