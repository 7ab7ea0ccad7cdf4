//! Follows each transaction, from its `MULTI` through its queue to the end of its `EXEC`.

use super::Observer;
use crate::history::server::{Arguments, ClientId, Observed};
use crate::history::writes::command::Verb;
use crate::history::writes::pause::Held;
use crate::history::writes::queue::{Queue, Queued};
use crate::history::writes::read_ahead::find_targets;
use crate::history::writes::transaction::Transaction;
use crate::moment::Tick;

impl Observer {
    /// Whether a transaction is running whose calls of zpage must be passed on.
    #[inline]
    pub fn needs_calls(&self) -> bool {
        self.transaction.as_ref().is_some_and(Transaction::has_runs)
    }

    /// Notes that a client's call of zpage starts.
    pub fn enter_call(&mut self, client: ClientId, args: &impl Arguments) {
        let Some(transaction) = self.transaction.as_mut().filter(|transaction| transaction.client == client)
        else {
            return;
        };
        if !transaction.enter_call(self.queues.digest(args), &mut self.recorder) {
            // The server has denied an earlier call, so there is no telling how far the transaction has got.
            self.drop_transaction();
        }
    }

    /// Notes that it has returned.
    pub fn leave_call(&mut self, server: &mut impl Observed) {
        self.end_command(server);
        if let Some(transaction) = &mut self.transaction {
            transaction.leave_call(&mut self.ahead, &mut self.recorder, server);
        }
    }

    /// Has queued commands give way as the logs grow, so that the writes which do run have room for their forecasts.
    /// They do not give way to a forecast, whose command may be refused.
    #[inline]
    pub fn keep_queues_to_limit(&mut self) {
        if !self.queues.is_empty() {
            let store = &self.recorder.store;
            let free = store.ceiling().saturating_sub(store.bytes());
            let beside_logs = store.ceiling().saturating_sub(store.settled_bytes());
            self.queues.shrink_to(free.min(share_of_queues(beside_logs)));
        }
    }

    pub(super) fn on_multi(&mut self, client: ClientId, server: &mut impl Observed) {
        // The server refuses a second `MULTI`, and goes on with the first.
        if self.queues.get(client).is_none() || !server.is_queueing(client) {
            self.queues.open(client, self.recorder.store.timeline.now());
            // Where this must be asked of the server, only an answer from outside a transaction can be kept.
            server.can_read();
        }
    }

    pub(super) fn on_exec(&mut self, client: ClientId, server: &mut impl Observed) {
        let queue = self.queues.take(client).filter(|_| self.transaction.is_none());
        let is_paused = self.recorder.gauges.is_paused();
        if is_paused {
            let whole = queue.as_ref().filter(|queue| queue.shortfall.is_none());
            Held::add(&mut self.held, &[], whole.map_or(0, |queue| queue.since));
        }
        let Some(queue) = queue else { return };
        self.note_unforeseeable(&queue, is_paused, server);
        if !is_paused {
            (self.ahead.queued_bytes, self.recorder.store.transaction_bytes) =
                (self.queues.bytes(), queue.bytes);
            let transaction = self.transaction.insert(Transaction::new(client, queue));
            transaction.start_run(&mut self.ahead, &mut self.recorder, server);
        }
    }

    #[inline]
    pub(super) fn is_queueing(&mut self, client: ClientId, server: &impl Observed) -> bool {
        let Some(queue) = self.queues.get(client) else { return false };
        queue.is_confirmed = queue.is_confirmed || server.is_queueing(client);
        queue.is_confirmed || self.queues.take(client).is_none()
    }

    #[inline]
    pub(super) fn end_transaction(&mut self, server: &impl Observed) {
        if self.transaction.is_some() && !server.nesting().in_exec {
            self.drop_transaction();
        }
    }

    pub(super) fn drop_transaction(&mut self) {
        if let Some(mut transaction) = self.transaction.take() {
            transaction.end_run(&mut self.recorder);
            (self.recorder.store.transaction_bytes, self.has_closed) = (0, true);
        }
    }

    pub(super) fn room_for_queues(&self) -> usize {
        let store = &self.recorder.store;
        share_of_queues(store.ceiling().saturating_sub(store.bytes()))
    }

    /// Notes the commands of a transaction that no forecast will explain.
    fn note_unforeseeable(&mut self, queue: &Queue, is_paused: bool, server: &impl Observed) {
        let mut ids = Vec::new();
        for command in &queue.commands {
            let Queued::Write(verb, args) = command else { continue };
            if is_paused || *verb == Verb::OfModule {
                find_targets(&self.recorder.store, *verb, args, server, &mut ids);
            }
            if is_paused {
                Held::add(&mut self.held, &ids, Tick::MAX);
            }
            if *verb == Verb::OfModule && !ids.is_empty() {
                self.suspects.add(Arguments::get(args, 0), &ids, &mut self.ahead.waste, self.recorder.gauges);
            }
        }
        for command in queue.dropped_module_commands() {
            let all = Vec::from_iter(self.recorder.store.all().map(|(id, _)| id));
            self.suspects.add(command, &all, &mut self.ahead.waste, self.recorder.gauges);
        }
    }
}

/// Queues take only room that is `free`, and leave some of that for forecasts.
fn share_of_queues(free: usize) -> usize {
    free * 2 / 3
}
