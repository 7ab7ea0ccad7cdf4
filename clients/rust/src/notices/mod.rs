//! Tells a pager's readers when their keys are written, by the servers' client tracking.
//!
//! A notice is only a hint to read, so one that is lost costs time and never an entry. The listeners are threads, for
//! the blocking and the Tokio pager alike, and they run only while there are readers.

mod listener;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use flume::{Receiver, Sender};
use zpage_core::slot;

use self::listener::Listener;
use crate::link::Link;
use crate::target::Target;
use crate::transport::{Address, PATIENCE, Transport, lock};

/// The outcome of asking for a notice. Of several, the last of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hearing {
    Told,
    /// No notice will come from this node, so the reader may wait on a connection of its own.
    Denied,
    /// This may pass, so the reader polls meanwhile.
    Failed,
}

#[derive(Clone)]
pub(crate) struct Notices {
    /// A cluster's client does not show how to reach one of its nodes, so it is of no use here.
    origin: Option<Target>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each key has the bells of its subscriptions, by their numbers.
    bells: HashMap<Vec<u8>, HashMap<u64, Sender<()>>>,
    listeners: HashMap<Option<Address>, Listener>,
    subscriptions: u64,
    has_heard: bool,
}

impl State {
    /// `None` stands for all keys.
    fn ring(&self, keys: Option<&[Vec<u8>]>) {
        let ring = |bells: &HashMap<_, Sender<()>>| bells.values().for_each(|bell| _ = bell.try_send(()));
        match keys {
            Some(keys) => keys.iter().filter_map(|key| self.bells.get(key)).for_each(ring),
            None => self.bells.values().for_each(ring),
        }
    }
}

impl Notices {
    pub fn new(origin: Option<Target>) -> Self {
        Self { origin: origin.filter(|origin| !origin.is_cluster()), state: Arc::default() }
    }

    pub fn subscribe(&self, keys: Vec<Vec<u8>>, is_cluster: bool) -> Subscription {
        let ((ringer, bell), mut slots, mut state) = (flume::bounded(1), BTreeMap::new(), lock(&self.state));
        state.subscriptions += 1;
        let number = state.subscriptions;
        for key in keys {
            state.bells.entry(key.clone()).or_default().insert(number, ringer.clone());
            slots.entry(is_cluster.then(|| slot::of_key(&key))).or_insert_with(Vec::new).push(key);
        }
        Subscription { notices: self.clone(), number, ringer, bell, slots: slots.into_values().collect() }
    }
}

pub(crate) struct Subscription {
    pub bell: Receiver<()>,
    pub ringer: Sender<()>,
    notices: Notices,
    number: u64,
    slots: Vec<Vec<Vec<u8>>>,
}

impl Subscription {
    /// Asks for the next notice of each key.
    pub async fn ask<T: Transport>(&self, link: &Link<T>) -> Hearing {
        let (Some(origin), mut outcome) = (&self.notices.origin, Hearing::Told) else {
            return Hearing::Denied;
        };
        _ = self.bell.try_recv();
        for keys in &self.slots {
            let (node, (sender, answer)) = (link.primary_of(&keys[0]), flume::bounded(1));
            if node.is_none() && link.is_cluster() {
                return Hearing::Denied;
            }
            {
                let (state, mut locked) = (&self.notices.state, lock(&self.notices.state));
                let last = locked.listeners.remove(&node);
                let listener = Listener::keep_or_start(last, state, origin, node.as_ref());
                listener.ask(keys.clone(), sender);
                locked.listeners.insert(node, listener);
            }
            outcome = outcome.max(T::receive(&answer, PATIENCE).await.unwrap_or(Hearing::Failed));
            if outcome == Hearing::Failed {
                link.doubt_routes(&keys[0]).await;
                break;
            }
        }
        outcome
    }

    /// A write has come with no notice. Behind some proxies none ever comes, and elsewhere a line is dead.
    pub fn doubt<T: Transport>(&self, link: &Link<T>, since: Instant) {
        let state = lock(&self.notices.state);
        for listener in self.slots.iter().filter_map(|keys| state.listeners.get(&link.primary_of(&keys[0]))) {
            listener.doubt(since, !state.has_heard);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut state = lock(&self.notices.state);
        for key in self.slots.iter().flatten() {
            if state
                .bells
                .get_mut(key)
                .is_some_and(|bells| bells.remove(&self.number).is_some() && bells.is_empty())
            {
                state.bells.remove(key);
            }
        }
        if state.bells.is_empty() {
            state.listeners.clear();
        }
    }
}
