//! The keys that calls wait on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Database, KeyName, Ticket};

#[derive(Default)]
pub struct WatchedKeys(BTreeMap<Database, BTreeMap<Arc<[u8]>, WatchedKey>>);

#[derive(Default)]
pub struct WatchedKey {
    /// Its waiters, each with the index that the key has for it.
    pub waiters: BTreeMap<Ticket, usize>,
    /// Whether it has been written, and the server has yet to offer it to anyone.
    pub is_unoffered: bool,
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

    pub fn remove_waiter(&mut self, (database, name): &KeyName, ticket: Ticket) {
        if let Some(keys) = self.0.get_mut(database)
            && let Some(key) = keys.get_mut(name)
            && key.waiters.remove(&ticket).is_some()
            && key.waiters.is_empty()
        {
            keys.remove(name);
        }
    }
}
