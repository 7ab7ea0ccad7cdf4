//! Reads a window of the order out of several sets, taking from each only what the page needs.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::entries::Entries;
use super::seek::{Found, Seeker};
use super::set::SortedSet;
use super::window::{Run, Window};
use crate::error::Result;
use crate::order::{Cut, Direction, Entry};

/// Batches start small and double up to this. So a set that gives little to the page costs little,
/// and memory stays O(sets) even if all of them hold the whole page.
const LARGEST_BATCH: usize = 64;

/// `window` must not skip: an entry that sets share cannot be counted without reading it.
pub fn read<'a, S: SortedSet>(sets: &mut [Seeker<'a, S>], window: &Window<'a>) -> Result<Run<S::Listing>> {
    let (travel, end) = (window.travel, window.span.end(window.travel));
    let open = |seeker| Stream::open(seeker, window.span.start(travel), travel);
    let mut streams = sets.iter_mut().map(open).collect::<Result<Vec<_>>>()?;
    let mut heap: BinaryHeap<&mut Stream<S>> = streams.iter_mut().collect();

    let mut run = Run::default();
    while let Some(mut first) = heap.peek_mut()
        && let Some(entry) = first.head().filter(|&entry| !end.precedes(entry, travel))
    {
        if run.entries.last() != Some(entry) {
            if run.entries.len() == window.count {
                run.more = true;
                break;
            }
            run.entries.push(entry);
        }
        run.covered += 1;
        first.advance()?;
    }
    if window.is_backward() {
        run.entries.reverse();
    }
    Ok(run)
}

/// One set's entries from a cut on.
struct Stream<'s, 'a, S> {
    seeker: &'s mut Seeker<'a, S>,
    travel: Direction,
    /// `None` if the set's scan reached the cut.
    batch: Option<Batch>,
}

#[derive(Default)]
struct Batch {
    entries: Entries,
    /// The index in the set of the first entry.
    start: usize,
    taken: usize,
}

impl<'s, 'a, S: SortedSet> Stream<'s, 'a, S> {
    fn open(seeker: &'s mut Seeker<'a, S>, from: Cut<'a>, travel: Direction) -> Result<Self> {
        let batch = match seeker.seek(from, travel)? {
            Found::ByScan => None,
            Found::AtIndex(start) => Some(Batch { start, ..Batch::default() }.next(seeker, travel)?),
        };
        Ok(Self { seeker, travel, batch })
    }

    fn head(&self) -> Option<Entry<'_>> {
        match &self.batch {
            None => self.seeker.set.current(),
            Some(batch) => batch.entries.get(batch.taken),
        }
    }

    fn advance(&mut self) -> Result<()> {
        match &mut self.batch {
            None => self.seeker.set.advance(),
            Some(batch) if batch.taken + 1 < batch.entries.len() => batch.taken += 1,
            Some(batch) => *batch = batch.next(self.seeker, self.travel)?,
        }
        Ok(())
    }
}

impl Batch {
    fn next<S: SortedSet>(&self, seeker: &mut Seeker<S>, travel: Direction) -> Result<Self> {
        let start = self.start + self.entries.len();
        let len = (self.entries.len() * 2).clamp(2, LARGEST_BATCH).min(seeker.set.len() - start);
        if len == 0 {
            return Ok(Self { start, ..Self::default() });
        }
        let listing = seeker.list(start..start + len, travel, true)?;
        Ok(Self { entries: seeker.copy(&listing, 0..len)?, start, taken: 0 })
    }
}

/// The greatest stream, which a heap gives first, is the one whose head the walk meets first.
impl<S: SortedSet> Ord for Stream<'_, '_, S> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.head(), other.head()) {
            (Some(ours), Some(theirs)) if self.travel == Direction::Ascending => theirs.cmp(&ours),
            (ours, theirs) => ours.cmp(&theirs),
        }
    }
}

impl<S: SortedSet> PartialOrd for Stream<'_, '_, S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S: SortedSet> PartialEq for Stream<'_, '_, S> {
    fn eq(&self, other: &Self) -> bool {
        self.head() == other.head()
    }
}

impl<S: SortedSet> Eq for Stream<'_, '_, S> {}
