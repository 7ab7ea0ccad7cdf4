//! A sorted set in memory, which counts what is asked of it.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::ops::Range;

use model::Bytes;
use zpage_core::error::Result;
use zpage_core::host::{Listed, Listing, ScanStart, SortedSet};
use zpage_core::order::{Direction, Entry, Score, Side};

use super::{Work, clock};

pub struct Set<'k> {
    entries: &'k [model::Entry],
    work: &'k Work,
    /// What the scan has yet to pass.
    ahead: Range<usize>,
    is_read: bool,
    direction: Direction,
    /// A table is made once many scores have been looked up.
    look_ups: Cell<usize>,
    scores: OnceCell<HashMap<&'k [u8], f64>>,
}

impl<'k> Set<'k> {
    pub fn new(entries: &'k [model::Entry], work: &'k Work) -> Self {
        Self {
            entries,
            work,
            ahead: 0..0,
            is_read: false,
            direction: Direction::Ascending,
            look_ups: Cell::new(0),
            scores: OnceCell::new(),
        }
    }

    fn below<T: PartialOrd>(&self, side: Side, edge: T, key: impl Fn(&model::Entry) -> T) -> usize {
        self.entries.partition_point(|entry| key(entry) < edge || side == Side::Above && key(entry) == edge)
    }
}

impl SortedSet for Set<'_> {
    type Listing = List;

    fn size(&self) -> usize {
        self.entries.len()
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        self.work.scores.update(|scores| scores + 1);
        self.look_ups.update(|look_ups| look_ups + 1);
        if self.look_ups.get() < 20 {
            return Score::new(self.entries.iter().find(|entry| entry.member == member)?.score);
        }
        let scores = self
            .scores
            .get_or_init(|| self.entries.iter().map(|entry| (&entry.member[..], entry.score)).collect());
        Score::new(*scores.get(member)?)
    }

    fn scan(&mut self, from: ScanStart, direction: Direction) {
        let below = match from {
            ScanStart::Tie(score, side) => self.below(side, score.get(), |entry| entry.score),
            ScanStart::Member(member, side) => {
                assert_eq!(
                    self.entries[0].score,
                    self.entries[self.size() - 1].score,
                    "the server would be wrong"
                );
                self.below(side, member.to_vec(), |entry| entry.member.clone())
            }
        };
        self.is_read = false;
        (self.ahead, self.direction) = (direction.pick(below..self.size(), 0..below), direction);
    }

    fn entry(&mut self) -> Option<Entry<'_>> {
        self.is_read = true;
        clock::pass(self.entry_as_read().map_or(0, |entry| clock::ENTRY_NANOS + entry.member.len()));
        Self::entry_as_read(self).inspect(|_| self.work.entries.update(|entries| entries + 1))
    }

    fn entry_as_read(&self) -> Option<Entry<'_>> {
        assert!(self.is_read);
        let entry =
            &self.entries[self.direction.pick(self.ahead.clone().next(), self.ahead.clone().next_back())?];
        Some(Entry { score: Score::new(entry.score)?, member: &entry.member })
    }

    fn step(&mut self) -> bool {
        self.is_read = false;
        _ = if self.direction == Direction::Ascending { self.ahead.next() } else { self.ahead.next_back() };
        !self.ahead.is_empty()
    }

    fn take_while(&mut self, mut take: impl FnMut(Entry) -> bool) -> bool {
        while let Some(goes_on) = self.entry().map(&mut take) {
            let has_more = self.step();
            if !goes_on {
                return has_more;
            }
        }
        false
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        self.work.calls.update(|calls| calls + 1);
        Ok(self.below(side, score.get(), |entry| entry.score))
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        self.work.calls.update(|calls| calls + 1);
        Ok(self.entries.iter().position(|entry| entry.member == member).unwrap())
    }

    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<List> {
        assert!(!indexes.is_empty());
        self.work.calls.update(|calls| calls + 1);
        self.work.entries.update(|entries| entries + indexes.len());
        let entries = indexes.map(|index| &self.entries[direction.pick(index, self.size() - 1 - index)]);
        let list = List(
            entries
                .map(|entry| (entry.member.clone(), with_scores.then(|| format!("{:?}", entry.score))))
                .collect(),
        );
        self.work.largest.update(|largest| largest.max(list.bytes()));
        clock::pass(clock::COMMAND_NANOS + list.0.len() * clock::ENTRY_NANOS + list.bytes());
        Ok(list)
    }
}

pub struct List(pub Vec<(Bytes, Option<String>)>);

impl Listing for List {
    fn bytes(&self) -> usize {
        self.0.iter().map(|(member, _)| member.len() + 16).sum()
    }

    fn items(&self) -> impl Iterator<Item = Listed<'_>> {
        self.0.iter().map(|(member, score)| (member.as_slice(), score.as_ref().map(String::as_bytes)))
    }
}
