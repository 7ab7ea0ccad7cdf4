//! What paging needs from a sorted set. Each method costs O(log N), plus what it returns.

use std::ops::Range;

use super::entries::Entries;
use crate::error::Result;
use crate::order::{Direction, Entry, Score, Side};

/// A sorted set that does not change while it is paged.
///
/// It can be read in two ways. Its one *scan* is cheap, but cannot start just anywhere. Counts, ranks
/// and listings reach any entry, but each is a whole command inside the server.
pub trait SortedSet {
    type Listing: Listing;

    fn len(&self) -> usize;

    fn score(&self, member: &[u8]) -> Option<Score>;

    /// Starts the scan on one side of the tie at `score`.
    fn scan_from_tie(&mut self, score: Score, side: Side, direction: Direction);

    /// Starts the scan at a cut beside a member. Only defined if all scores in the set are equal.
    fn scan_from_member(&mut self, member: &[u8], side: Side, direction: Direction);

    /// The entry that the scan stands on, until it has run off the set.
    fn current(&self) -> Option<Entry<'_>>;

    fn advance(&mut self);

    /// Moves up to `count` entries of the scan `into` an empty page, and says whether more follow. The scan
    /// is of no use afterwards.
    fn drain(&mut self, count: usize, into: &mut Entries) -> bool {
        for _ in 0..count {
            let Some(entry) = self.current() else { break };
            into.push(entry);
            self.advance();
        }
        self.current().is_some()
    }

    /// How many entries lie below one side of the tie at `score`.
    fn count_below(&self, score: Score, side: Side) -> Result<usize>;

    /// How many entries lie below `member`, which is in the set.
    fn rank(&self, member: &[u8]) -> Result<usize>;

    /// The entries at `indexes`, which count in `direction`, are not empty and lie within the set.
    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<Self::Listing>;
}

/// Consecutive entries, in the form in which the set handed them over.
pub trait Listing {
    fn member(&self, index: usize) -> Result<&[u8]>;

    /// `None` if it was listed without scores.
    fn score(&self, index: usize) -> Option<Score>;
}
