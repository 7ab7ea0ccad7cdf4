//! Chooses between walking the range and looking up the members of a small `IN` key or an `AMONG`.

use super::members::Members;
use super::roster::Roster;
use crate::budget::ENTRY_WORK;
use crate::entries::Entries;
use crate::error::Result;
use crate::host::{Keyspace, SortedSet};
use crate::order::{Entry, Span};
use crate::paged::Paged;

/// An `IN` or an `AMONG` whose members the budget covers.
#[derive(Clone, Copy)]
pub struct Shortcut {
    /// Its place among the rosters.
    pub roster: usize,
    /// The look-ups that it takes.
    pub cost: usize,
}

impl Shortcut {
    pub fn cheapest(rosters: &[Roster], keys: usize, max_scan: usize) -> Option<Self> {
        let candidates = rosters.iter().enumerate().filter(|(_, roster)| roster.is_in);
        let shortcuts = candidates.map(|(index, roster)| Self { roster: index, cost: roster.len * keys });
        shortcuts.min_by_key(|shortcut| shortcut.cost).filter(|shortcut| shortcut.cost <= max_scan)
    }

    /// Whether a walk should find `wanted` entries sooner, if the members lie evenly among the `size`
    /// entries of the keys. If they do not, it is given up once it has cost as much as the shortcut.
    pub fn is_dearer_than_walking(self, wanted: usize, size: usize, keys: usize) -> bool {
        wanted.saturating_mul(size) / (self.cost / keys).max(1) < self.cost
    }
}

/// The entries of `range` whose members are in `key`, in ascending order.
pub fn look_up<'c>(
    paged: &mut Paged<'c, impl Keyspace>,
    roster: &Roster,
    range: Span,
    with_holders: bool,
) -> Result<Entries<'c>> {
    let budget = paged.budget;
    let members = Members::of(paged.keyspace, roster, budget)?;
    let (mut entries, mut scores) =
        (Entries::new(budget, members.values.len()).with_holders(with_holders), Vec::new());
    let sets = paged.open()?;
    for member in members.values.iter() {
        budget.begin(sets.len() * (ENTRY_WORK + member.len()))?;
        scores.clear();
        scores.extend(sets.iter().filter_map(|seeker| Some((seeker.set.score(member)?, seeker.key))));
        scores.sort_unstable();
        for copies in scores.chunk_by(|a, b| a.0 == b.0) {
            let entry = Entry { score: copies[0].0, member };
            if range.contains(entry) {
                entries.push(entry, copies.len())?;
                entries.note_holders(entries.len() - 1, copies.iter().map(|&(_, key)| key))?;
            }
        }
    }
    entries.sort();
    Ok(entries)
}
