//! Who waits on which keys, which of those each must look at, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::positions::SharedPositions;
use super::waiter::{Deadlines, Waiter};
use super::watched::{Signal, WatchedKeys};
use super::{Alarms, Database, KeyName, Ticket};
use crate::order::Position;

/// A time, a waiter, and the index of its key in which an entry falls due then.
type Schedule = BTreeSet<(Duration, Ticket, usize)>;

#[derive(Default)]
pub struct State {
    pub records: BTreeMap<Ticket, Record>,
    pub positions: SharedPositions,
    keys: WatchedKeys,
    /// This schedule has the waiters without filters, for whom an entry that falls due is sure to be a page.
    replies: Schedule,
    /// This one has the waiters with filters, which must look before they know.
    looks: Schedule,
    /// When to signal the keys at which some of those have to look.
    signals: BTreeSet<(Duration, KeyName)>,
}

pub struct Record {
    /// The waiter is taken out while it looks, so that no lock is held meanwhile.
    pub waiter: Option<Box<Waiter>>,
    /// Whether it is being unblocked because its page has fallen due.
    pub is_due: bool,
    has_filters: bool,
    /// These are its keys in the order of their indexes, each with its time in the schedule.
    keys: Vec<(KeyName, Option<Duration>)>,
    /// The indexes of the keys at which it has yet to look.
    changed: BTreeSet<usize>,
    /// It holds these of the shared positions, and must release them.
    positions: Vec<Arc<Position>>,
}

impl State {
    pub fn add<'a>(
        &mut self,
        ticket: Ticket,
        database: Database,
        names: impl ExactSizeIterator<Item = &'a [u8]>,
        has_filters: bool,
    ) {
        // Such a waiter moves past a failing entry in one key. It would lose an earlier entry that the
        // same transaction put in another, if it knew only of the key that the server offers it first.
        let is_listener = has_filters && names.len() > 1;
        let watch = |(index, name)| {
            let (name, key) = self.keys.get_or_add(database, name);
            key.waiters.insert(ticket, index);
            if is_listener {
                key.listeners.insert(ticket, index);
            }
            (name, None)
        };
        let (keys, changed, positions) =
            (names.enumerate().map(watch).collect(), BTreeSet::new(), Vec::new());
        self.records
            .insert(ticket, Record { waiter: None, is_due: false, has_filters, keys, changed, positions });
    }

    /// Keeps a waiter that has looked.
    pub fn park(&mut self, ticket: Ticket, mut waiter: Box<Waiter>, deadlines: Deadlines) {
        let Some(record) = self.records.get_mut(&ticket) else { return };
        if !waiter
            .positions()
            .map(|position| Arc::as_ptr(position))
            .eq(record.positions.iter().map(Arc::as_ptr))
        {
            let share = |position: &mut Arc<Position>| {
                self.positions.share(position);
                position.clone()
            };
            let old = mem::replace(&mut record.positions, waiter.positions().map(share).collect());
            old.into_iter().for_each(|position| self.positions.release(position));
        }
        record.waiter = Some(waiter);

        let schedule = if record.has_filters { &mut self.looks } else { &mut self.replies };
        for (index, new) in deadlines {
            let old = mem::replace(&mut record.keys[index].1, new);
            if old != new {
                old.map(|time| schedule.remove(&(time, ticket, index)));
                schedule.extend(new.map(|time| (time, ticket, index)));
            }
        }
    }

    /// The caller has dropped the waiter, if it had taken it.
    pub fn remove(&mut self, ticket: Ticket) {
        let Some(Record { waiter, has_filters, keys, positions, .. }) = self.records.remove(&ticket) else {
            return;
        };
        drop(waiter);
        positions.into_iter().for_each(|position| self.positions.release(position));
        let schedule = if has_filters { &mut self.looks } else { &mut self.replies };
        for (index, (name, deadline)) in keys.into_iter().enumerate() {
            deadline.map(|time| schedule.remove(&(time, ticket, index)));
            if let Some(alarm) = self.keys.remove_waiter(&name, ticket).and_then(|key| key.alarm) {
                self.signals.remove(&(alarm, name));
            }
        }
    }

    /// Returns whether anyone waits on the key.
    pub fn note_write(&mut self, database: Database, name: &[u8]) -> bool {
        let Some(key) = self.keys.get(database, name) else { return false };
        key.last_signal = Signal::FreshWrite;
        for (ticket, &index) in &key.listeners {
            self.records.get_mut(ticket).map(|record| record.changed.insert(index));
        }
        true
    }

    pub fn key_names(&self) -> Vec<KeyName> {
        self.keys.names()
    }

    /// Returns whether the waiter has any key to look at.
    pub fn note_offer(&mut self, ticket: Ticket, database: Database, name: &[u8]) -> bool {
        let Some(record) = self.records.get_mut(&ticket) else { return false };
        if let Some(key) = self.keys.get(database, name).filter(|key| key.last_signal != Signal::Timer) {
            key.last_signal = Signal::Write;
            record.changed.extend(key.waiters.get(&ticket));
        }
        !record.changed.is_empty()
    }

    /// Hands out a waiter for a look, with the indexes of the keys that may have changed by `now`.
    pub fn take(&mut self, ticket: Ticket, now: Duration) -> Option<(Box<Waiter>, Vec<usize>)> {
        // The timer may be late, and the waiter must not move past an entry that is due in another key.
        self.note_due_looks(now);
        let record = self.records.get_mut(&ticket)?;
        Some((record.waiter.take()?, mem::take(&mut record.changed).into_iter().collect()))
    }

    /// When there is next something for the timer to do.
    pub fn next_alarm(&self) -> Option<Duration> {
        let deadlines =
            [&self.replies, &self.looks].into_iter().filter_map(|schedule| Some(schedule.first()?.0));
        deadlines.chain(self.signals.first().map(|(time, _)| *time)).min()
    }

    pub fn take_alarms(&mut self, now: Duration) -> Alarms {
        let mut alarms = Alarms::default();
        while let Some((ticket, record, index)) = pop_due(&mut self.replies, &mut self.records, now) {
            record.is_due = true;
            alarms.unblock.push((ticket, record.keys[index].0.clone()));
        }
        self.note_due_looks(now);
        while self.signals.first().is_some_and(|(time, _)| *time <= now)
            && let Some((_, name)) = self.signals.pop_first()
        {
            self.keys.get(name.0, &name.1).into_iter().for_each(|key| key.note_timer_signal(now));
            alarms.signal.push(name);
        }
        alarms
    }

    fn note_due_looks(&mut self, now: Duration) {
        while let Some((_, record, index)) = pop_due(&mut self.looks, &mut self.records, now) {
            record.changed.insert(index);
            let name = &record.keys[index].0;
            if let Some(key) = self.keys.get(name.0, &name.1).filter(|key| key.alarm.is_none()) {
                self.signals.insert((*key.alarm.insert(key.quiet_until.max(now)), name.clone()));
            }
        }
    }
}

/// Takes the first item of a schedule if its time has come.
fn pop_due<'r>(
    schedule: &mut Schedule,
    records: &'r mut BTreeMap<Ticket, Record>,
    now: Duration,
) -> Option<(Ticket, &'r mut Record, usize)> {
    schedule.first().filter(|(time, ..)| *time <= now)?;
    let (_, ticket, index) = schedule.pop_first()?;
    let record = records.get_mut(&ticket)?;
    record.keys[index].1 = None;
    Some((ticket, record, index))
}
