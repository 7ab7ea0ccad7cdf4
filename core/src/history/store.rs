//! All the histories of a server, within one limit on their memory.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::time::Duration;

use hashbrown::HashTable;
use slab::Slab;

use super::forecast::Forecast;
use super::key::{KeyHistory, Timeline};
use super::tracked::TrackedKey;
use crate::host::Database;
use crate::moment::Tick;

/// A history's own fields, its places in the tables here, and the small buffers that it keeps.
const KEY_BYTES: usize = size_of::<TrackedKey>() + 384;

/// The ID of a history. It can be used again once that has gone.
pub type Id = usize;

#[derive(Default)]
pub struct Store {
    pub timeline: Timeline,
    keys: Slab<Box<TrackedKey>>,
    /// A command does not tell its database, so this goes by the key's name alone.
    by_name: HashTable<(u64, Id)>,
    hasher: RandomState,
    /// Each history with its size, rounded so that it seldom moves. Of those with the same, the oldest comes last.
    by_size: BTreeSet<(usize, Reverse<Tick>, Id)>,
    bytes: usize,
    /// Queued transactions hold this much, which counts towards the limit.
    pub queued_bytes: usize,
}

impl Store {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.queued_bytes
    }

    /// Every ID in use is below this.
    pub fn id_limit(&self) -> Id {
        self.keys.capacity()
    }

    pub fn get(&self, id: Id) -> Option<&TrackedKey> {
        self.keys.get(id).map(Box::as_ref)
    }

    /// The histories of the keys with this name, in any database.
    #[inline]
    pub fn named(&self, name: &[u8]) -> impl Iterator<Item = Id> {
        let hash = self.hash(name);
        let alike = self.by_name.iter_hash(hash).filter(move |&&(other, _)| other == hash);
        alike.map(|&(_, id)| id).filter(move |&id| *self.keys[id].history.name == *name)
    }

    #[inline]
    pub fn find(&self, database: Database, name: &[u8]) -> Option<Id> {
        self.named(name).find(|&id| self.keys[id].history.database == database)
    }

    pub fn find_or_add(&mut self, database: Database, name: &[u8]) -> Id {
        self.find(database, name).unwrap_or_else(|| {
            let history = KeyHistory::new(database, name);
            let key = TrackedKey {
                history,
                forecast: Forecast::default(),
                is_hidden: false,
                charged: 0,
                born: self.timeline.now,
            };
            let (hash, id) = (self.hash(name), self.keys.insert(Box::new(key)));
            self.by_name.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            id
        })
    }

    /// Lets `change` have a history, if it is still there, and counts its memory again.
    #[inline]
    pub fn change<T>(
        &mut self,
        id: Id,
        change: impl FnOnce(&mut TrackedKey, &mut Timeline) -> T,
    ) -> Option<T> {
        let key = self.keys.get_mut(id)?;
        let outcome = change(key, &mut self.timeline);
        let bytes = KEY_BYTES + key.history.bytes() + key.forecast.bytes();
        let before = std::mem::replace(&mut key.charged, bytes);
        self.bytes = self.bytes + bytes - before;
        if rounded(bytes) != rounded(before) {
            self.by_size.remove(&(rounded(before), Reverse(key.born), id));
            self.by_size.insert((rounded(bytes), Reverse(key.born), id));
        }
        Some(outcome)
    }

    /// Frees up to `most` things, while the histories hold more than they may. The largest goes first, so that
    /// a busy key does not end the walks of a quiet one. Returns whether they are within the limit.
    #[inline]
    pub fn keep_to_limit(&mut self, most: usize) -> bool {
        for _ in 0..most {
            let is_over = self.bytes() > self.timeline.policy.max_bytes;
            let Some(&(.., id)) = is_over.then(|| self.by_size.last()).flatten() else { return true };
            if self.change(id, |key, timeline| key.history.shed(timeline)) == Some(false) {
                self.remove(id);
            }
        }
        false
    }

    /// Frees up to `most` things that a history no longer needs, and returns how many.
    pub fn tidy(&mut self, id: Id, now: Duration, most: usize) -> usize {
        let freed = self.change(id, |key, timeline| key.history.tidy(now, most, timeline));
        if self.get(id).is_some_and(|key| key.history.is_spent()) {
            self.remove(id);
        }
        freed.unwrap_or(0)
    }

    fn remove(&mut self, id: Id) {
        let key = self.keys.remove(id);
        if let Ok(entry) = self.by_name.find_entry(self.hash(&key.history.name), |&(_, other)| other == id) {
            entry.remove();
        }
        self.by_size.remove(&(rounded(key.charged), Reverse(key.born), id));
        self.bytes -= key.charged;
        if self.keys.is_empty() {
            (self.keys, self.by_name, self.by_size) = Default::default();
        }
    }

    #[inline]
    fn hash(&self, name: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        hasher.finish()
    }
}

/// Keeps the three highest bits, and treats all small sizes as one.
fn rounded(bytes: usize) -> usize {
    let dropped = bytes.checked_ilog2().unwrap_or(0).saturating_sub(2).max(10);
    (bytes >> dropped << dropped) + usize::from(bytes > 0)
}
