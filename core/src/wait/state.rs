//! Who waits on which keys, which of those each must look at, and when.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::positions::SharedPositions;
use super::turn::Turn;
use super::waiter::{Progress, Waiter};
use super::watched::WatchedKeys;
use super::{Database, KeyName, Ticket, TimerLook};

#[derive(Default)]
pub struct State {
    pub records: BTreeMap<Ticket, Record>,
    pub positions: SharedPositions,
    pub turn: Turn,
    keys: WatchedKeys,
    /// Each item is a time, a waiter, and the index of its key in which an entry falls due then.
    schedule: BTreeSet<(Duration, Ticket, usize)>,
    /// The timer is to look for these waiters, in this order. Some may have left since.
    queue: VecDeque<Ticket>,
}

pub struct Record {
    /// The waiter is taken out while it looks, so that no lock is held meanwhile.
    pub waiter: Option<Box<Waiter>>,
    /// Whether it is being unblocked because the timer has found something for it.
    pub is_served: bool,
    is_queued: bool,
    /// These are its keys in the order of their indexes, each with its time in the schedule.
    keys: Vec<(KeyName, Option<Duration>)>,
    /// The indexes of the keys at which it has yet to look.
    changed: BTreeSet<usize>,
}

impl State {
    pub fn add<'a>(&mut self, ticket: Ticket, database: Database, names: impl Iterator<Item = &'a [u8]>) {
        let watch = |(index, name)| {
            let (name, key) = self.keys.get_or_add(database, name);
            key.waiters.insert(ticket, index);
            (name, None)
        };
        let (keys, changed) = (names.enumerate().map(watch).collect(), BTreeSet::new());
        self.records
            .insert(ticket, Record { waiter: None, is_served: false, is_queued: false, keys, changed });
    }

    /// Keeps a waiter that has looked.
    pub fn park(&mut self, ticket: Ticket, mut waiter: Box<Waiter>, mut progress: Progress) {
        let Some(record) = self.records.get_mut(&ticket) else { return };
        for (index, new) in mem::take(&mut progress.deadlines) {
            let old = mem::replace(&mut record.keys[index].1, new);
            if old != new {
                old.map(|time| self.schedule.remove(&(time, ticket, index)));
                self.schedule.extend(new.map(|time| (time, ticket, index)));
            }
        }
        waiter.advance(progress, &mut self.positions);
        record.waiter = Some(waiter);
    }

    /// Drops a waiter. `taken` is the waiter if it was out for a look.
    pub fn remove(&mut self, ticket: Ticket, taken: Option<Box<Waiter>>) {
        let Some(Record { waiter, keys, .. }) = self.records.remove(&ticket) else { return };
        if let Some(waiter) = waiter.or(taken) {
            waiter.release(&mut self.positions);
        }
        for (index, (name, deadline)) in keys.into_iter().enumerate() {
            deadline.map(|time| self.schedule.remove(&(time, ticket, index)));
            self.keys.remove_waiter(&name, ticket);
        }
    }

    /// Returns whether anyone waits on the key.
    pub fn note_write(&mut self, database: Database, name: &[u8]) -> bool {
        self.keys.get(database, name).map(|key| key.is_unoffered = true).is_some()
    }

    /// Has every waiter look at all its keys.
    pub fn note_new_data(&mut self) {
        for (&ticket, record) in &mut self.records {
            record.changed.extend(0..record.keys.len());
            record.enqueue(ticket, &mut self.queue);
        }
    }

    /// Has the key's waiters look at it.
    pub fn note_alert(&mut self, database: Database, name: &[u8]) {
        for (&ticket, &index) in self.keys.get(database, name).iter().flat_map(|key| &key.waiters) {
            if let Some(record) = self.records.get_mut(&ticket) {
                record.changed.insert(index);
                record.enqueue(ticket, &mut self.queue);
            }
        }
    }

    /// Returns whether the waiter is to look now. If not, the timer will have it look.
    pub fn note_offer(&mut self, ticket: Ticket, database: Database, name: &[u8]) -> bool {
        let Some((record, key)) = self.records.get_mut(&ticket).zip(self.keys.get(database, name)) else {
            return false;
        };
        key.is_unoffered = false;
        record.changed.extend(key.waiters.get(&ticket));
        // It must not overtake those that are queued, or a stream of writes would keep them waiting for ever.
        let must_queue = self.turn.is_over || !self.queue.is_empty();
        if must_queue {
            record.enqueue(ticket, &mut self.queue);
        }
        !must_queue
    }

    /// Hands out a waiter for a look, with the indexes of the keys that may have changed.
    pub fn take(&mut self, ticket: Ticket) -> Option<(Box<Waiter>, Vec<usize>)> {
        let record = self.records.get_mut(&ticket)?;
        Some((record.waiter.take()?, mem::take(&mut record.changed).into_iter().collect()))
    }

    /// The waiter's database, and its keys there.
    pub fn key_names(&self, ticket: Ticket) -> Option<(Database, Vec<Arc<[u8]>>)> {
        let keys = &self.records.get(&ticket)?.keys;
        Some((keys.first()?.0.0, keys.iter().map(|((_, name), _)| Arc::clone(name)).collect()))
    }

    /// Whether the waiter has looked at everything that was written or has fallen due in its keys.
    pub fn is_up_to_date(&mut self, ticket: Ticket, now: Duration) -> bool {
        let mut is_seen = |((database, name), deadline): &(KeyName, Option<Duration>)| {
            deadline.is_none_or(|time| time > now)
                && self.keys.get(*database, name).is_some_and(|key| !key.is_unoffered)
        };
        self.records
            .get(&ticket)
            .is_some_and(|record| record.changed.is_empty() && record.keys.iter().all(&mut is_seen))
    }

    /// When there is next something for the timer to do.
    pub fn next_alarm(&self) -> Option<Duration> {
        match self.turn.has_started() || !self.queue.is_empty() {
            true => Some(Duration::ZERO),
            false => self.schedule.first().map(|(time, ..)| *time),
        }
    }

    /// Starts a turn, and queues the waiters for whom an entry has fallen due.
    pub fn note_timer(&mut self, now: Duration) {
        self.turn = Turn::default();
        while self.schedule.first().is_some_and(|(time, ..)| *time <= now)
            && let Some((_, ticket, index)) = self.schedule.pop_first()
            && let Some(record) = self.records.get_mut(&ticket)
        {
            record.keys[index].1 = None;
            record.changed.insert(index);
            record.enqueue(ticket, &mut self.queue);
        }
    }

    pub fn next_timer_look(&mut self) -> Option<TimerLook> {
        while !self.turn.is_over {
            let ticket = self.queue.pop_front()?;
            let Some(record) = self.records.get_mut(&ticket) else { continue };
            record.is_queued = false;
            if let Some((waiter, &first)) = record.waiter.as_ref().zip(record.changed.first()) {
                let keys = record.changed.iter().map(|&index| Arc::clone(&record.keys[index].0.1)).collect();
                return Some(TimerLook {
                    ticket,
                    database: record.keys[first].0.0,
                    keys,
                    user: waiter.user.clone(),
                });
            }
        }
        None
    }
}

impl Record {
    fn enqueue(&mut self, ticket: Ticket, queue: &mut VecDeque<Ticket>) {
        if !mem::replace(&mut self.is_queued, true) {
            queue.push_back(ticket);
        }
    }
}
