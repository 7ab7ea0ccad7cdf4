//! The entries of a page, copied out of their set.

use std::ops::Range;

use crate::order::{Entry, Score};

/// All members share one buffer, so a page costs two allocations and not one for each entry.
#[derive(Default)]
pub struct Entries {
    bytes: Vec<u8>,
    index: Vec<(Score, Range<usize>)>,
}

impl Entries {
    /// Room for a UUID, so that the buffer seldom has to grow.
    const USUAL_MEMBER_BYTES: usize = 40;

    pub fn with_capacity(entries: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(entries * Self::USUAL_MEMBER_BYTES),
            index: Vec::with_capacity(entries),
        }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn push(&mut self, entry: Entry) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(entry.member);
        self.index.push((entry.score, start..self.bytes.len()));
    }

    pub fn get(&self, index: usize) -> Option<Entry<'_>> {
        self.index.get(index).map(|place| self.entry(place))
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        self.index.iter().map(|place| self.entry(place))
    }

    pub fn reverse(&mut self) {
        self.index.reverse();
    }

    pub fn first(&self) -> Option<Entry<'_>> {
        self.get(0)
    }

    pub fn last(&self) -> Option<Entry<'_>> {
        self.index.last().map(|place| self.entry(place))
    }

    fn entry(&self, (score, member): &(Score, Range<usize>)) -> Entry<'_> {
        Entry { score: *score, member: &self.bytes[member.clone()] }
    }
}
