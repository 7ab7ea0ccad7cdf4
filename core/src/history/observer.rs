//! Follows the stream of commands, so that each write is foreseen and then recorded.
//!
//! A forecast holds from its command to the next, and is settled then or when its key is read. The server
//! shows a transaction's commands when they are queued, and not when they run. So those that concern a history
//! are kept, and are foreseen together at `EXEC`.

use std::collections::{BTreeMap, HashMap};

use super::foresee::{Drift, foresee};
use super::server::{ClientId, Observed};
use super::store::{Id, Store};
use super::write::{Arguments, Verb};
use crate::moment::Tick;

/// A queued argument takes this much besides its bytes, and a queue this much when it is empty.
const ARGUMENT_BYTES: usize = 48;
const QUEUE_BYTES: usize = 192;
/// A script in a transaction is taken to move a key's entries by no more ranks than this.
const SCRIPT_DRIFT: usize = 1024;

#[derive(Default)]
pub struct Observer {
    /// These histories have a forecast, or have been written.
    unsettled: Vec<Id>,
    queues: HashMap<ClientId, Queue>,
    /// Whether the forecasts are for a transaction, which may be running still.
    is_in_transaction: bool,
}

/// The writes that a client has queued since its `MULTI`.
struct Queue {
    /// It has every write to a key whose history is older than this.
    since: Tick,
    commands: Vec<(Verb, Vec<Box<[u8]>>)>,
    bytes: usize,
    has_scripts: bool,
    /// The server may have refused the `MULTI`. Asking takes a system call, so it waits until it matters.
    is_confirmed: bool,
}

impl Observer {
    /// Whether the next command must be seen even if it is no write.
    pub fn is_unsettled(&self) -> bool {
        !self.unsettled.is_empty()
    }

    pub fn note_unsettled(&mut self, id: Id) {
        if self.unsettled.last() != Some(&id) {
            self.unsettled.push(id);
        }
    }

    pub fn on_command(
        &mut self,
        store: &mut Store,
        verb: Option<Verb>,
        args: &impl Arguments,
        client: ClientId,
        server: &mut impl Observed,
    ) {
        self.is_in_transaction = self.is_in_transaction && server.is_in_exec();
        if !self.is_in_transaction {
            self.settle(store, server);
        }
        match verb {
            None => {}
            Some(Verb::Multi) => self.open_queue(store, client),
            Some(Verb::Discard) => _ = self.take_queue(store, client),
            Some(Verb::Script) => {
                self.queues.get_mut(&client).into_iter().for_each(|queue| queue.has_scripts = true)
            }
            Some(Verb::Exec) => {
                if let Some(queue) = self.take_queue(store, client).filter(|queue| !queue.commands.is_empty())
                {
                    self.on_exec(store, queue, server);
                }
            }
            Some(verb) => self.on_write(store, verb, args, client, server),
        }
    }

    /// Records what the commands so far have changed.
    pub fn settle(&mut self, store: &mut Store, server: &mut impl Observed) {
        self.is_in_transaction = false;
        for id in self.unsettled.drain(..) {
            store.change(id, |key, timeline| {
                if key.forecast.is_stale && server.can_read() {
                    key.look_up(server, timeline);
                }
                // A key that has expired since is compared with its forecast when the server deletes it.
                match key.forecast.is_stale {
                    true => (key.forecast.additions, key.forecast.is_for_transaction) = (0, false),
                    false => key.forecast.clear(),
                }
            });
        }
        self.unsettled.shrink_to(64);
    }

    /// Forgets the queues of clients that have gone, or all of them if nothing has a history.
    pub fn tidy(&mut self, store: &mut Store, server: &impl Observed) {
        self.queues.retain(|&client, _| store.len() > 0 && server.is_queueing(client));
        self.queues.shrink_to_fit();
        store.queued_bytes = self.queues.values().map(|queue| queue.bytes).sum();
    }

    fn on_write(
        &mut self,
        store: &mut Store,
        verb: Verb,
        args: &impl Arguments,
        client: ClientId,
        server: &mut impl Observed,
    ) {
        let first = self.unsettled.len();
        targets(store, verb, args, server, &mut self.unsettled);
        if self.unsettled.len() == first {
            return;
        } else if self.enqueue(store, verb, args, client, server) || server.is_paused() || !server.can_read()
        {
            return self.unsettled.truncate(first);
        }
        let write = verb.write(args);
        for &id in &self.unsettled[first..] {
            store.change(id, |key, timeline| {
                key.forecast.is_for_transaction = self.is_in_transaction;
                foresee(key, &write, args, &mut Drift::default(), server, timeline);
            });
        }
    }

    fn on_exec(&mut self, store: &mut Store, queue: Queue, server: &mut impl Observed) {
        if server.is_paused() || !server.can_read() {
            return;
        }
        let slack = if queue.has_scripts { SCRIPT_DRIFT } else { 0 };
        let (mut drifts, mut ids) = (BTreeMap::new(), Vec::new());
        for (verb, args) in &queue.commands {
            targets(store, *verb, args, server, &mut ids);
            for id in ids.drain(..) {
                store.change(id, |key, timeline| {
                    if key.history.recording_since <= queue.since {
                        let drift =
                            drifts.entry(id).or_insert(Drift { added: slack, removed: slack, read: 0 });
                        key.forecast.is_for_transaction = true;
                        foresee(key, &verb.write(args), args, drift, server, timeline);
                    }
                });
            }
        }
        self.unsettled.extend(drifts.into_keys());
        self.is_in_transaction = true;
    }

    fn open_queue(&mut self, store: &mut Store, client: ClientId) {
        // The server refuses a second `MULTI`, and goes on with the first.
        self.queues.entry(client).or_insert_with(|| {
            store.queued_bytes += QUEUE_BYTES;
            Queue {
                since: store.timeline.now,
                commands: Vec::new(),
                bytes: QUEUE_BYTES,
                has_scripts: false,
                is_confirmed: false,
            }
        });
    }

    fn take_queue(&mut self, store: &mut Store, client: ClientId) -> Option<Queue> {
        self.queues.remove(&client).inspect(|queue| store.queued_bytes -= queue.bytes)
    }

    /// Returns whether the command is only being queued.
    fn enqueue(
        &mut self,
        store: &mut Store,
        verb: Verb,
        args: &impl Arguments,
        client: ClientId,
        server: &impl Observed,
    ) -> bool {
        let Some(queue) = self.queues.get_mut(&client) else { return false };
        queue.is_confirmed = queue.is_confirmed || server.is_queueing(client);
        if !queue.is_confirmed {
            self.take_queue(store, client);
            return false;
        }
        let bytes: usize = (0..args.count()).map(|at| ARGUMENT_BYTES + args.get(at).len()).sum();
        if store.queued_bytes + bytes <= store.timeline.policy.max_bytes / 2 {
            queue.commands.push((verb, (0..args.count()).map(|at| args.get(at).into()).collect()));
            queue.bytes += bytes;
            store.queued_bytes += bytes;
        } else {
            // With a command missing, none of the transaction may count as foreseen.
            queue.since = 0;
        }
        true
    }
}

/// Appends the histories that a command may write to, each once.
fn targets(store: &Store, verb: Verb, args: &impl Arguments, server: &impl Observed, ids: &mut Vec<Id>) {
    let first = ids.len();
    let is_recording = |&id: &Id| store.get(id).is_some_and(|key| key.history.is_recording());
    let histories = |at: usize| store.named(args.get(at)).filter(is_recording);
    verb.keys(args).for_each(|at| ids.extend(histories(at)));
    if verb == Verb::OfModule && ids.len() > first {
        ids.truncate(first);
        ids.extend(server.written_keys(args).into_iter().flat_map(histories));
    }
    if ids.len() > first + 1 {
        let mut own = ids.split_off(first);
        own.sort_unstable();
        own.dedup();
        ids.append(&mut own);
    }
}
