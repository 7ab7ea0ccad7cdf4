//! What a follower remembers of the entries that it has delivered, in stretches that are read one by one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use zpage_core::order::{Direction, Score};

use crate::position::OwnedEntry;

pub const FEWEST_REMEMBERED: usize = 100;
const MOST_REMEMBERED: usize = 50_000;
const STRETCH_ENTRIES: usize = 100;

#[derive(Clone, Copy)]
struct Delivery {
    time: Instant,
    number: usize,
}

/// A run of whole ties. Only the oldest stretch can start inside one.
pub struct Stretch {
    /// A read of it starts after this position.
    pub after: Option<OwnedEntry>,
    /// The stretch starts at this score. It is `None` if it starts where the range does.
    pub first: Option<Score>,
    /// This is the first entry of the next stretch.
    pub until: Option<OwnedEntry>,
    /// The keys held this many entries in it just before it was read, if that is known.
    pub count: Option<i64>,
    /// Its last regular read was at this time. Other reads do not count, or they would put off forgetting.
    pub read_at: Instant,
    entries: BTreeMap<OwnedEntry, Delivery>,
}

pub struct Stretches {
    /// They are in the order of the walk, and there is always one.
    pub all: Vec<Stretch>,
    travel: Direction,
    deliveries: usize,
}

impl Stretch {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    fn in_order(&self, travel: Direction) -> Vec<(&OwnedEntry, &Delivery)> {
        if travel == Direction::Ascending {
            self.entries.iter().collect()
        } else {
            self.entries.iter().rev().collect()
        }
    }

    /// Takes off a first part of at least `STRETCH_ENTRIES`, which ends between two ties.
    fn split_off_front(&mut self, travel: Direction) -> Option<Self> {
        let ordered = self.in_order(travel);
        let score = |at: usize| ordered[at].0.entry().score;
        let end = (STRETCH_ENTRIES..ordered.len()).find(|&at| score(at) != score(at - 1))?;
        let (last, next) = (ordered[end - 1].0.clone(), ordered[end].0.clone());
        let entries =
            BTreeMap::from_iter(ordered[..end].iter().map(|&(entry, delivery)| (entry.clone(), *delivery)));
        // The count can be shared out only if the keys hold nothing else there, and nothing twice.
        let is_counted = self.count == Some(self.len() as i64);
        entries.keys().for_each(|entry| _ = self.entries.remove(entry));
        self.count = is_counted.then_some(self.len() as i64);
        Some(Self {
            after: self.after.replace(last),
            first: self.first.replace(next.entry().score),
            until: Some(next),
            count: is_counted.then_some(end as i64),
            read_at: entries.values().map(|delivery| delivery.time).max()?,
            entries,
        })
    }
}

impl Stretches {
    pub fn new(after: Option<OwnedEntry>, travel: Direction, now: Instant) -> Self {
        let first = after.as_ref().map(|after| after.entry().score);
        let only = Stretch { after, first, until: None, count: None, read_at: now, entries: BTreeMap::new() };
        Self { all: vec![only], travel, deliveries: 0 }
    }

    pub fn is_overfull(&self) -> bool {
        self.len() > MOST_REMEMBERED
    }

    /// The index of an entry's stretch. It is `None` for one that lies before all that is remembered.
    pub fn holder_of(&self, entry: &OwnedEntry) -> Option<usize> {
        if self.all[0].after.as_ref().is_some_and(|floor| self.travel.compare(entry, floor).is_le()) {
            return None;
        }
        let has_reached = |first: Score| self.travel.compare(first, entry.entry().score).is_le();
        self.all.iter().rposition(|stretch| stretch.first.is_none_or(has_reached))
    }

    /// Says whether the entry is new.
    pub fn add(&mut self, stretch: usize, entry: OwnedEntry, time: Instant) -> bool {
        let (entries, number) = (&mut self.all[stretch].entries, self.deliveries + 1);
        let is_new = entries.entry(entry).or_insert(Delivery { time, number }).number == number;
        self.deliveries += usize::from(is_new);
        is_new
    }

    /// Splits long stretches between ties, so that one late entry takes only a short read.
    pub fn split(&mut self) {
        for mut stretch in std::mem::take(&mut self.all) {
            while stretch.len() >= 2 * STRETCH_ENTRIES
                && let Some(front) = stretch.split_off_front(self.travel)
            {
                self.all.push(front);
            }
            self.all.push(stretch);
        }
    }

    /// How many of the oldest stretch's first entries may be forgotten, and the last of them.
    pub fn expired(&self, now: Instant, kept_for: Duration) -> (usize, Option<OwnedEntry>) {
        let ordered = self.all[0].in_order(self.travel);
        let is_old = |delivery: &Delivery| {
            now - delivery.time >= kept_for && delivery.number + FEWEST_REMEMBERED <= self.deliveries
        };
        let old = ordered.iter().take_while(|(_, delivery)| is_old(delivery)).count();
        // A tenth goes at the limit, so that the next delivery does not reach it again.
        let excess = if self.is_overfull() { self.len() - MOST_REMEMBERED * 9 / 10 } else { 0 };
        let expired = &ordered[..old.max(excess).min(ordered.len())];
        (expired.len(), expired.last().map(|&(entry, _)| entry.clone()))
    }

    pub fn forget_through(&mut self, last: OwnedEntry) {
        let oldest = &mut self.all[0];
        oldest.entries.retain(|entry, _| self.travel.compare(&last, entry).is_lt());
        (oldest.first, oldest.after) = (Some(last.entry().score), Some(last));
    }

    fn len(&self) -> usize {
        self.all.iter().map(Stretch::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::position::entry;

    #[test]
    fn memory_stays_within_its_limit_even_in_one_tie() {
        let now = Instant::now();
        let mut memory = Stretches::new(None, Direction::Ascending, now);
        for number in 0..3 * MOST_REMEMBERED {
            assert!(memory.add(0, entry(1.0, &number.to_be_bytes()).unwrap(), now));
            if memory.is_overfull() {
                memory.forget_through(memory.expired(now, Duration::MAX).1.unwrap());
            }
            assert!(memory.len() <= MOST_REMEMBERED);
        }
        assert_eq!(memory.holder_of(&entry(1.0, &7usize.to_be_bytes()).unwrap()), None);
    }
}
