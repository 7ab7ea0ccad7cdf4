//! A sorted set in a vector, which counts the work that it is asked for.

use std::cell::Cell;
use std::ops::Range;

use crate::error::Result;
use crate::order::{Direction, Entry, Score, Side};
use crate::paging::{Listing, SortedSet};

#[derive(Default)]
pub struct Work {
    /// Counts, ranks and listings: what would be commands in a server.
    pub calls: Cell<usize>,
    /// Entries scanned or listed.
    pub entries: Cell<usize>,
}

pub struct MemorySet<'a> {
    sorted: &'a [Entry<'a>],
    work: &'a Work,
    /// What the scan has yet to pass.
    ahead: &'a [Entry<'a>],
    direction: Direction,
}

impl<'a> MemorySet<'a> {
    pub fn new(sorted: &'a [Entry<'a>], work: &'a Work) -> Self {
        Self { sorted, work, ahead: &[], direction: Direction::Ascending }
    }

    fn split<T: Ord>(&self, at: T, side: Side, part: impl Fn(&Entry<'a>) -> T) -> usize {
        self.sorted
            .partition_point(|entry| if side == Side::Below { part(entry) < at } else { part(entry) <= at })
    }

    fn scan(&mut self, split: usize, direction: Direction) {
        self.ahead = direction.pick(&self.sorted[split..], &self.sorted[..split]);
        self.direction = direction;
    }

    fn find(&self, member: &[u8]) -> Option<usize> {
        self.sorted.iter().position(|entry| entry.member == member)
    }
}

impl<'a> SortedSet for MemorySet<'a> {
    type Listing = Vec<(&'a [u8], Option<Score>)>;

    fn len(&self) -> usize {
        self.sorted.len()
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        self.find(member).map(|index| self.sorted[index].score)
    }

    fn scan_from_tie(&mut self, score: Score, side: Side, direction: Direction) {
        self.scan(self.split(score, side, |entry| entry.score), direction);
    }

    fn scan_from_member(&mut self, member: &[u8], side: Side, direction: Direction) {
        assert_eq!(self.sorted[0].score, self.sorted[self.len() - 1].score, "undefined with mixed scores");
        self.scan(self.split(member, side, |entry| entry.member), direction);
    }

    fn current(&self) -> Option<Entry<'_>> {
        self.direction.pick(self.ahead.first(), self.ahead.last()).copied()
    }

    fn advance(&mut self) {
        self.work.entries.update(|entries| entries + 1);
        match self.direction {
            Direction::Ascending => self.ahead.split_off_first(),
            Direction::Descending => self.ahead.split_off_last(),
        };
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        self.work.calls.update(|calls| calls + 1);
        Ok(self.split(score, side, |entry| entry.score))
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        self.work.calls.update(|calls| calls + 1);
        Ok(self.find(member).unwrap())
    }

    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<Self::Listing> {
        assert!(!indexes.is_empty());
        self.work.calls.update(|calls| calls + 1);
        self.work.entries.update(|entries| entries + indexes.len());
        let entries = indexes.map(|index| self.sorted[direction.pick(index, self.len() - 1 - index)]);
        Ok(entries.map(|entry| (entry.member, with_scores.then_some(entry.score))).collect())
    }
}

impl Listing for Vec<(&[u8], Option<Score>)> {
    fn member(&self, index: usize) -> Result<&[u8]> {
        Ok(self[index].0)
    }

    fn score(&self, index: usize) -> Option<Score> {
        self[index].1
    }
}
