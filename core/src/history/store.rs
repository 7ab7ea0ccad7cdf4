//! The histories of all keys, within one limit on their memory.
//!
//! Three ordered sets say which history is next to shed a change, to give way to a new one, and to have a moment
//! expire. So nothing ever visits all keys, and a key that nobody writes or reads costs no time. A use of a key
//! would move it in two of them. It is left where it is instead, and is moved if it comes up too early.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use hashbrown::HashTable;

use super::key::{Contents, Edit, KeyHistory, Name, Timeline, hash, spread};
use super::policy::{Policy, allocated};
use super::sketch::Sketch;
use crate::host::Database;

/// A history's share of the hash table, of `by_use` and of `by_expiry`, when those are at their emptiest.
const INDEX_BYTES: usize = 21 + 2 * 34;
/// Its share of `by_size`.
const SIZE_INDEX_BYTES: usize = 34;
/// A history of a key that exists does not give way for this many seconds after a use.
const PROTECTED_SECONDS: u32 = 60;

/// A history. Once that has gone, this finds nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    /// Of two histories, the older is the greater.
    serial: Reverse<u32>,
    /// The hash of the key's name. A command does not tell its database.
    hash: u32,
}

impl Id {
    pub fn table_hash(self) -> u64 {
        spread(self.hash)
    }
}

/// Histories give way in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    /// It holds no moment, or its key is missing and it has no changes.
    Nothing,
    OfMissingKey,
    OfExistingKey,
}

struct Slot {
    history: KeyHistory,
    id: Id,
    /// The memory that is counted for it.
    bytes: u32,
    /// The second of its last use.
    used: u32,
}

/// Where a history is in the ordered sets.
#[derive(Clone, Copy)]
struct Filing {
    /// See [`size_class`]. It is 0 for a history that is not in `by_size`.
    size: u8,
    worth: Worth,
    used: u32,
    expiry: u64,
}

#[derive(Default)]
pub struct Store {
    pub timeline: Timeline,
    pub policy: Policy,
    /// The limit as it is now, which depends on the server's free memory.
    pub limit: usize,
    /// Forecasts hold this much. They may use the tenth by which history can pass its limit.
    pub forecast_bytes: usize,
    /// The same for the commands of the transaction that is running.
    pub transaction_bytes: usize,
    pub sketch: Sketch,
    slots: HashTable<Box<(Slot, Filing)>>,
    by_size: BTreeSet<(u8, Id)>,
    by_use: BTreeSet<(Worth, u32, Id)>,
    /// Each has the millisecond of the last use of its oldest moment, or 0 if it has something to free.
    by_expiry: BTreeSet<(u64, Id)>,
    serial: u32,
    bytes: usize,
    /// The part of `bytes` that the histories take before they hold anything.
    fixed_bytes: usize,
    /// The latest second that it has been told of.
    now: u32,
}

impl Store {
    /// One that has no histories, and goes on from this one's tick.
    pub fn emptied(&mut self) -> Self {
        for slot in &mut self.slots {
            slot.0.history.alert(&mut self.timeline);
        }
        self.sketch.clear();
        Self {
            sketch: self.sketch.clone(),
            timeline: std::mem::take(&mut self.timeline),
            policy: self.policy,
            limit: self.limit,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The memory of the histories, and of the writes that are under way.
    pub fn bytes(&self) -> usize {
        self.bytes + self.forecast_bytes + self.transaction_bytes
    }

    /// The memory of the histories alone.
    pub fn settled_bytes(&self) -> usize {
        self.bytes
    }

    /// The most that history may hold while a command runs.
    pub fn ceiling(&self) -> usize {
        self.limit + self.limit / 10
    }

    pub fn all(&self) -> impl Iterator<Item = (Id, &KeyHistory)> {
        self.slots.iter().map(|slot| (slot.0.id, &slot.0.history))
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&KeyHistory> {
        self.slots.find(id.table_hash(), |slot| slot.0.id == id).map(|slot| &slot.0.history)
    }

    /// The histories of the keys with this name, in any database.
    #[inline]
    pub fn named(&self, name: &[u8]) -> impl Iterator<Item = (Id, &KeyHistory)> {
        let alike = self.slots.iter_hash(spread(hash(name))).map(|slot| (slot.0.id, &slot.0.history));
        alike.filter(move |(_, history)| *history.name == *name)
    }

    #[inline]
    pub fn find(&self, database: Database, name: &[u8]) -> Option<Id> {
        self.named(name).find(|(_, history)| history.database == database).map(|(id, _)| id)
    }

    pub fn set_time(&mut self, now: Duration) {
        self.now = now.as_secs() as u32;
    }

    /// Has others give way, until the fixed cost of histories for these `names` fits in half of the limit. Returns
    /// whether it does. Those in `kept` stay.
    pub fn make_room<'n>(&mut self, names: impl Iterator<Item = &'n [u8]>, kept: &BTreeSet<Id>) -> bool {
        let Some(room) = (self.limit / 2).checked_sub(names.map(fixed_bytes).sum()) else { return false };
        let mut passed = None;
        while self.fixed_bytes > room {
            match self.next_to_give_way(passed) {
                Some(place @ (.., id)) if kept.contains(&id) => passed = Some(place),
                Some((.., id)) => self.remove(id),
                None => return false,
            }
        }
        true
    }

    pub fn add(&mut self, database: Database, name: &[u8]) -> Id {
        self.serial = self.serial.wrapping_add(1);
        let id = Id { serial: Reverse(self.serial), hash: hash(name) };
        let slot = Slot { history: KeyHistory::new(database, name), id, bytes: 0, used: self.now };
        let filing = Filing { size: 0, worth: Worth::Nothing, used: self.now, expiry: u64::MAX };
        self.slots.insert_unique(id.table_hash(), Box::new((slot, filing)), |slot| slot.0.id.table_hash());
        self.by_use.insert((filing.worth, filing.used, id));
        self.fixed_bytes += fixed_bytes(name);
        self.sketch.add(name);
        id
    }

    /// Lets `change` have a history, if it is still there, and counts its memory again.
    pub fn change<T>(
        &mut self,
        id: Id,
        change: impl FnOnce(&mut KeyHistory, &mut Timeline) -> T,
    ) -> Option<T> {
        let (slot, _) = &mut **self.slots.find_mut(id.table_hash(), |slot| slot.0.id == id)?;
        let outcome = change(&mut slot.history, &mut self.timeline);
        self.file(id);
        Some(outcome)
    }

    /// The same for a reader, which counts as a use of the history.
    pub fn read<T>(&mut self, id: Id, read: impl FnOnce(&mut KeyHistory, &mut Timeline) -> T) -> Option<T> {
        self.slots.find_mut(id.table_hash(), |slot| slot.0.id == id)?.0.used = self.now;
        self.change(id, read)
    }

    /// Records an edit, and sheds what it takes to keep to the limit.
    #[inline]
    pub fn record(&mut self, id: Id, edit: Edit) {
        self.change(id, |history, timeline| history.record(edit, timeline));
        // An edit can double a table, for which many changes must go. After a lower limit, the sweep frees the rest.
        self.keep_to_limit(1 << 16);
    }

    /// Frees up to `most` things, while history holds more than it may. Returns whether it is within its limits.
    #[inline]
    pub fn keep_to_limit(&mut self, most: usize) -> bool {
        !self.is_over_limit() && self.fixed_bytes <= self.limit / 2 || (0..most).any(|_| !self.free_one())
    }

    /// Gives up the moments that nobody has used for too long, and frees up to `most` things that nobody needs.
    /// Returns whether that was all.
    pub fn tidy(&mut self, now: Duration, most: usize) -> bool {
        let before = now.saturating_sub(self.policy.retention);
        let mut work = 0;
        while let Some(&(millis, id)) = self.by_expiry.first()
            && Duration::from_millis(millis) <= before
        {
            if work >= most {
                return false;
            }
            self.by_expiry.pop_first();
            let (slot, filing) = &mut **self.slot_mut(id);
            filing.expiry = u64::MAX;
            slot.history.expire(before);
            while work < most && slot.history.has_spare_change() {
                slot.history.shed();
                work += 1;
            }
            work += 1;
            match slot.history.oldest_use().is_none() && !slot.history.can_shed() {
                true => self.remove(id),
                false => self.file(id),
            }
        }
        true
    }

    #[inline]
    fn is_over_limit(&self) -> bool {
        self.bytes > self.limit || self.bytes() > self.ceiling()
    }

    /// The largest history sheds first, so that a busy key does not end the walks of a quiet one. Returns false if
    /// nothing need go, or nothing may.
    #[cold]
    fn free_one(&mut self) -> bool {
        if self.fixed_bytes > self.limit / 2
            && let Some((.., id)) = self.next_to_give_way(None)
        {
            self.remove(id);
        } else if !self.is_over_limit() {
            return false;
        } else if let Some(&(_, id)) = self.by_size.last() {
            self.change(id, |history, _| history.shed());
        } else if let Some(&(.., id)) = self.by_use.first() {
            // The limit has fallen below what even the histories in use take, and the server comes first.
            self.remove(id);
        } else {
            return false;
        }
        true
    }

    /// The first history after a place in `by_use`, if that may give way.
    fn next_to_give_way(&mut self, after: Option<(Worth, u32, Id)>) -> Option<(Worth, u32, Id)> {
        loop {
            let place @ (worth, filed, id) =
                *self.by_use.range((after.map_or(Unbounded, Excluded), Unbounded)).next()?;
            if worth == Worth::OfExistingKey && self.now.saturating_sub(filed) <= PROTECTED_SECONDS {
                return None;
            }
            let (Slot { used, .. }, filing) = &mut **self.slot_mut(id);
            let used = *used;
            if used == filed {
                return Some(place);
            }
            filing.used = used;
            self.by_use.remove(&place);
            self.by_use.insert((worth, used, id));
        }
    }

    /// Counts a history's memory again, and moves it in those ordered sets where it must come earlier.
    fn file(&mut self, id: Id) {
        let Some(found) = self.slots.find_mut(id.table_hash(), |slot| slot.0.id == id) else { return };
        let (Slot { history, bytes: counted, used, .. }, filing) = &mut **found;
        let (can_shed, has_spare_change) = (history.can_shed(), history.has_spare_change());
        let bytes = slot_bytes(&history.name) + history.bytes() + usize::from(can_shed) * SIZE_INDEX_BYTES;
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        self.bytes = self.bytes + bytes as usize - std::mem::replace(counted, bytes) as usize;

        let size = if has_spare_change { u8::MAX } else { u8::from(can_shed) * size_class(bytes) };
        if size != filing.size {
            self.by_size.remove(&(std::mem::replace(&mut filing.size, size), id));
            self.by_size.extend(can_shed.then_some((size, id)));
        }
        let worth = match history.contents() {
            _ if !history.is_recording() => Worth::Nothing,
            Contents::Counted(0) if history.log().len() == 0 => Worth::Nothing,
            Contents::Counted(0) => Worth::OfMissingKey,
            _ => Worth::OfExistingKey,
        };
        if worth != filing.worth {
            self.by_use.remove(&(filing.worth, filing.used, id));
            (filing.worth, filing.used) = (worth, *used);
            self.by_use.insert((worth, *used, id));
        }
        let oldest_use = history.oldest_use().filter(|_| !has_spare_change);
        let expiry = oldest_use.map_or(0, |time| time.as_millis() as u64 + 1);
        if expiry < filing.expiry {
            self.by_expiry.remove(&(std::mem::replace(&mut filing.expiry, expiry), id));
            self.by_expiry.insert((expiry, id));
        }
    }

    fn remove(&mut self, id: Id) {
        let Ok(found) = self.slots.find_entry(id.table_hash(), |slot| slot.0.id == id) else { return };
        let (mut slot, filing) = *found.remove().0;
        slot.history.alert(&mut self.timeline);
        self.by_size.remove(&(filing.size, id));
        self.by_use.remove(&(filing.worth, filing.used, id));
        self.by_expiry.remove(&(filing.expiry, id));
        self.bytes -= slot.bytes as usize;
        self.fixed_bytes -= fixed_bytes(&slot.history.name);
        self.sketch.remove(&slot.history.name);
        if self.slots.len() * 3 < self.slots.capacity() {
            self.slots.shrink_to_fit(|slot| slot.0.id.table_hash());
        }
        if self.slots.is_empty() {
            debug_assert!(self.bytes + self.by_size.len() + self.by_use.len() + self.by_expiry.len() == 0);
            (self.by_size, self.by_use, self.by_expiry) = Default::default();
        }
    }

    fn slot_mut(&mut self, id: Id) -> &mut Box<(Slot, Filing)> {
        self.slots
            .find_mut(id.table_hash(), |slot| slot.0.id == id)
            .expect("the ordered sets hold no stale ID")
    }
}

/// What a history takes once it has a reader, before it has any change.
fn fixed_bytes(name: &[u8]) -> usize {
    slot_bytes(name) + KeyHistory::LEAST_BYTES
}

#[inline]
fn slot_bytes(name: &[u8]) -> usize {
    allocated(size_of::<(Slot, Filing)>()) + INDEX_BYTES + Name::heap_bytes(name.len())
}

/// There are four classes for each power of two, so that a history seldom moves.
#[inline]
fn size_class(bytes: u32) -> u8 {
    let power = bytes.ilog2();
    (4 * power + (bytes >> (power - 2) & 3)) as u8
}
