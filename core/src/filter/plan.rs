//! Chooses between walking the range and looking up the members of a small `IN` key or an `AMONG`.
//!
//! A walk tests entry after entry, so with 200 friends on a board of a million it passes thousands for
//! each that it keeps. The *shortcut* looks up each friend's score instead, and sorts those. That is the
//! worse plan when most entries pass. So a call estimates both costs, and if it chooses the walk it still
//! turns to the shortcut once the walk has cost as much. It thus pays at most twice the shortcut.

use super::listing::MemberListing;
use super::member_set::MemberSet;
use crate::budget::ENTRY_WORK;
use crate::entries::Entries;
use crate::error::Result;
use crate::host::{Keyspace, SortedSet};
use crate::order::{Entry, Span};
use crate::paged_keys::PagedKeys;

/// An `IN` or an `AMONG` whose members the budget covers.
#[derive(Clone, Copy)]
pub struct Shortcut {
    /// This is its index in [`super::FilterChain::member_sets`].
    pub member_set: usize,
    /// It takes this many look-ups of a score.
    pub cost: usize,
}

impl Shortcut {
    pub fn cheapest(member_sets: &[MemberSet], keys: usize, max_scan: usize) -> Option<Self> {
        let candidates = member_sets.iter().enumerate().filter(|(_, member_set)| member_set.is_in);
        let shortcuts =
            candidates.map(|(index, member_set)| Self { member_set: index, cost: member_set.len * keys });
        shortcuts.min_by_key(|shortcut| shortcut.cost).filter(|shortcut| shortcut.cost <= max_scan)
    }

    /// Whether a walk should find `wanted` entries sooner, if the members lie evenly among the `size`
    /// entries of the keys. If they do not, it is given up once it has cost as much as the shortcut.
    pub fn is_dearer_than_walking(self, wanted: usize, size: usize, keys: usize) -> bool {
        wanted.saturating_mul(size) / (self.cost / keys).max(1) < self.cost
    }
}

/// The entries of `range` whose members are in `member_set`, in ascending order.
pub fn look_up<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    member_set: &MemberSet,
    range: Span,
    with_holders: bool,
) -> Result<Entries<'c>> {
    let budget = paged.budget;
    let members = MemberListing::of(paged.keyspace, member_set, budget)?;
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
