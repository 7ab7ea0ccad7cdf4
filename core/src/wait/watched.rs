//! The keys that calls wait on, and why the server is about to offer each to its waiters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Database, KeyName, Ticket};

/// Offering a key takes the server about half a microsecond for each of its waiters. A pause of this
/// much for each, between two signals by the timer, keeps that to a small part of its time.
const PAUSE_PER_WAITER: Duration = Duration::from_micros(10);

#[derive(Default)]
pub struct WatchedKeys(BTreeMap<Database, BTreeMap<Arc<[u8]>, WatchedKey>>);

#[derive(Default)]
pub struct WatchedKey {
    /// Its waiters, each with the index that the key has for it.
    pub waiters: BTreeMap<Ticket, usize>,
    /// Those of them that must know of a write before the server offers them the key.
    pub listeners: BTreeMap<Ticket, usize>,
    pub last_signal: Signal,
    /// When the timer is to signal it.
    pub alarm: Option<Duration>,
    /// The earliest time at which the timer may do that.
    pub quiet_until: Duration,
}

/// Why a key was last signalled.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Signal {
    /// It was written, and the server has yet to offer it to anyone.
    FreshWrite,
    /// It was written, or the cause is unknown.
    #[default]
    Write,
    /// Only time has passed, which concerns only the waiters for whom an entry has fallen due.
    Timer,
}

impl WatchedKey {
    pub fn note_timer_signal(&mut self, now: Duration) {
        self.quiet_until = now + PAUSE_PER_WAITER * u32::try_from(self.waiters.len()).unwrap_or(u32::MAX);
        self.alarm = None;
        if self.last_signal != Signal::FreshWrite {
            self.last_signal = Signal::Timer;
        }
    }
}

impl WatchedKeys {
    pub fn get(&mut self, database: Database, name: &[u8]) -> Option<&mut WatchedKey> {
        self.0.get_mut(&database)?.get_mut(name)
    }

    /// Also returns the key's name, which all its waiters share.
    pub fn get_or_add(&mut self, database: Database, name: &[u8]) -> (KeyName, &mut WatchedKey) {
        let keys = self.0.entry(database).or_default();
        let name = keys.get_key_value(name).map_or_else(|| name.into(), |(name, _)| name.clone());
        ((database, Arc::clone(&name)), keys.entry(name).or_default())
    }

    /// Returns the key if that was its last waiter.
    pub fn remove_waiter(&mut self, (database, name): &KeyName, ticket: Ticket) -> Option<WatchedKey> {
        let keys = self.0.get_mut(database)?;
        let key = keys.get_mut(name)?;
        key.waiters.remove(&ticket);
        key.listeners.remove(&ticket);
        if key.waiters.is_empty() { keys.remove(name) } else { None }
    }

    pub fn names(&self) -> Vec<KeyName> {
        let keys =
            self.0.iter().flat_map(|(&database, keys)| keys.keys().map(move |name| (database, name.clone())));
        keys.collect()
    }
}
