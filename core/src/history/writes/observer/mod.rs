//! Follows the stream of commands and events, and says which forecast is in force.
//!
//! The server does not say when a command ends. But every command passes the filter first, so a forecast is closed
//! by its event or else by the next command, whatever that is. A transaction's forecasts stay open while it runs.

mod multi;

use super::command::{Event, Verb};
use super::forecast::Scope;
use super::modules::Suspects;
use super::pause::Held;
use super::queue::Queues;
use super::read_ahead::{Plan, ReadAhead, find_targets};
use super::recorder::Recorder;
use super::transaction::Transaction;
use crate::error::Loss;
use crate::history::key::KeyHistory;
use crate::history::server::{Arguments, ClientId, Gauges, Observed};
use crate::history::store::{Id, Store};
use crate::host::{Database, SortedSet};

pub struct Observer {
    pub recorder: Recorder,
    ahead: ReadAhead,
    /// The keys that have an open forecast of the latest command.
    open: Vec<Id>,
    /// Whether a forecast may be closed and not compared yet.
    has_closed: bool,
    queues: Queues,
    transaction: Option<Transaction>,
    held: Option<Held>,
    suspects: Suspects,
}

impl Observer {
    pub fn new(store: Store, gauges: &'static dyn Gauges) -> Self {
        Self {
            recorder: Recorder::new(store, gauges),
            ahead: ReadAhead::default(),
            open: Vec::new(),
            has_closed: false,
            queues: Queues::default(),
            transaction: None,
            held: None,
            suspects: Suspects::default(),
        }
    }

    /// Drops all histories, and all that it knows of commands.
    pub fn reset(&mut self) {
        *self = Self::new(self.recorder.store.emptied(), self.recorder.gauges);
    }

    /// All the memory of history.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.recorder.store.bytes() + self.queues.bytes()
    }

    /// Whether the next command must be seen even if it is no write.
    #[inline]
    pub fn needs_every_command(&self) -> bool {
        !self.open.is_empty()
            || !self.queues.is_empty()
            || self.transaction.is_some()
            || self.held.is_some()
            || self.has_leftovers()
    }

    #[inline]
    pub fn needs_turns(&self) -> bool {
        self.held.is_some()
            || !self.suspects.is_empty()
            || self.recorder.allowance.is_low(&self.recorder.store.policy)
    }

    #[inline]
    pub fn on_command(
        &mut self,
        verb: Option<Verb>,
        args: &impl Arguments,
        client: ClientId,
        server: &mut impl Observed,
    ) {
        self.end_command(server);
        if self.has_leftovers()
            && self.transaction.is_none()
            && server.is_connected(client)
            && !server.nesting().in_script
        {
            self.catch_up(server);
        }
        if let Some(held) = self.held.as_mut().filter(|_| self.recorder.gauges.is_paused()) {
            held.hold_on();
        }
        match verb {
            Some(Verb::Multi) => self.on_multi(client, server),
            Some(Verb::Exec) => self.on_exec(client, server),
            Some(verb) => self.on_write(verb, args, client, server),
            None if self.queues.get(client).is_none() => {}
            None => {
                if self.queues.add_other(client, args, self.room_for_queues()) {
                    self.on_write(Verb::Unknown, args, client, server);
                }
            }
        }
    }

    #[inline]
    pub fn on_event(
        &mut self,
        database: impl Fn() -> Database,
        name: &[u8],
        event: Event,
        server: &mut impl Observed,
    ) {
        self.ahead.note_event();
        let store = &self.recorder.store;
        let is_it = |history: &KeyHistory| history.database == database() && history.is_recording();
        // The name need not be hashed again if the filter has just found it.
        let announced = self
            .open
            .last()
            .and_then(|&id| Some((id, store.get(id).filter(|key| *key.name == *name && is_it(key))?)));
        let Some((id, history)) = announced.or_else(|| store.named(name).find(|(_, history)| is_it(history)))
        else {
            return;
        };
        let is_held = self.held.as_ref().is_some_and(|held| held.may_write(id, history));
        if matches!(event, Event::Removal | Event::Pop)
            && !history.needs_removals()
            && self.recorder.forecast(id).is_none()
        {
            return;
        }
        self.end_transaction(server);
        let shortfall = self.transaction.as_ref().and_then(|transaction| transaction.queue.shortfall);
        self.open.pop_if(|last| *last == id);
        self.has_closed |= self.recorder.with_forecast(id, |recorder, forecast| {
            if forecast.scope() == Some(Scope::ScriptCommand) && !server.nesting().in_script {
                forecast.close();
            }
            let distrusted =
                if is_held { Some(Loss::Paused) } else { shortfall.filter(|_| forecast.scope().is_none()) };
            recorder.on_event(id, forecast, event, distrusted);
            if let Some(Scope::Command | Scope::ScriptCommand) = forecast.scope() {
                forecast.close();
                if forecast.is_written() && event != Event::Pop {
                    recorder.look_up(id, forecast, server);
                }
            }
            forecast.is_due()
        });
    }

    /// Makes sure that no other module has written keys that are about to be read.
    #[inline]
    pub fn clear_suspicion(&mut self, mut ids: impl Iterator<Item = Id>) {
        if !self.suspects.is_empty() && ids.any(|id| self.suspects.may_have_written(id)) {
            self.judge_suspects();
        }
    }

    /// Starts a key's history. Writes to the key may be held or queued already.
    pub fn start(&mut self, id: Id, name: &[u8], live: Option<&impl SortedSet>) {
        if self.recorder.gauges.is_paused() {
            Held::add(&mut self.held, &[], self.recorder.store.timeline.now());
        }
        self.recorder.store.change(id, KeyHistory::start);
        self.recorder.sync_for_reader(id, live);
        for command in
            self.transaction.iter().flat_map(|transaction| transaction.queue.module_commands_on(name))
        {
            self.suspects.add(command, &[id], &mut self.ahead.waste, self.recorder.gauges);
        }
    }

    /// Notes that the server is about to sleep.
    pub fn on_turn(&mut self) {
        self.recorder.allowance.renew();
        match &mut self.held {
            Some(held) if self.recorder.gauges.is_paused() => held.hold_on(),
            held => _ = held.take_if(Held::end_turn),
        }
        self.drop_transaction();
        self.judge_suspects_in_time();
    }

    /// Finishes what is left while no command runs, and forgets the queues of clients that have gone.
    pub fn tidy(&mut self, server: &mut impl Observed) {
        self.end_command(server);
        self.catch_up(server);
        self.recorder.tidy();
        self.open.shrink_to(16);
        self.queues.retain(|client| server.is_queueing(client));
    }

    #[inline]
    fn on_write(&mut self, verb: Verb, args: &impl Arguments, client: ClientId, server: &mut impl Observed) {
        let mut ids = std::mem::take(&mut self.open);
        find_targets(&self.recorder.store, verb, args, server, &mut ids);
        // Another module's write may raise no event, so it is kept also for the histories that are yet to start.
        let is_kept = !ids.is_empty()
            || verb == Verb::OfModule
                && self.queues.get(client).is_some()
                && !server.written_keys(args).is_empty();
        if is_kept && self.is_queueing(client, server) {
            self.queues.add_write(client, verb, args, self.room_for_queues());
            ids.clear();
        } else if verb != Verb::Unknown {
            let is_paused = self.recorder.gauges.is_paused();
            if is_paused {
                Held::add(&mut self.held, &ids, self.recorder.store.timeline.now());
            }
            if verb == Verb::OfModule && !ids.is_empty() {
                self.suspects.add(args.get(0), &ids, &mut self.ahead.waste, self.recorder.gauges);
            }
            ids.retain(|&id| {
                !is_paused && verb != Verb::OfModule && self.foresee(id, verb, args, client, server)
            });
        } else {
            ids.clear();
        }
        self.open = ids;
    }

    /// Returns whether it has opened a forecast.
    #[inline]
    fn foresee(
        &mut self,
        id: Id,
        verb: Verb,
        args: &impl Arguments,
        client: ClientId,
        server: &mut impl Observed,
    ) -> bool {
        let Some(history) = self.recorder.store.get(id) else { return false };
        if verb.only_removes() && !history.needs_removals() {
            return false;
        }
        let nesting = server.nesting();
        let scope = match &self.transaction {
            _ if !nesting.in_exec => Some(Scope::Command),
            // The server is busy with a script, and will refuse this.
            _ if server.is_connected(client) => return false,
            Some(transaction) if transaction.has_forecast_of(id) => None,
            Some(transaction) if transaction.covers(history) => Some(Scope::Command),
            _ if nesting.in_script => Some(Scope::ScriptCommand),
            _ => return false,
        };
        self.ahead.queued_bytes = self.queues.bytes();
        let plan = Plan { id, client, writes: &[(verb.write(args), args)], scope, slack: 0 };
        let drift = self.ahead.foresee(&plan, &mut self.recorder, server);
        if let Some(transaction) = &mut self.transaction {
            transaction.widen(id, drift, &mut self.ahead, &mut self.recorder, server);
        }
        scope.is_some()
    }

    /// Closes the forecasts of the latest command, and of a transaction that has ended.
    #[inline]
    fn end_command(&mut self, server: &impl Observed) {
        while let Some(id) = self.open.pop() {
            self.has_closed |= self.recorder.with_forecast(id, |_, forecast| {
                forecast.close();
                forecast.is_due()
            });
        }
        self.end_transaction(server);
        if self.transaction.is_none() {
            self.ahead.note_end(self.recorder.gauges);
        }
    }

    #[inline]
    fn has_leftovers(&self) -> bool {
        self.has_closed
            || !self.suspects.is_empty()
            || self.recorder.allowance.needs_renewal(&self.recorder.store.policy)
    }

    /// Finishes what earlier commands have left. It must not be called inside another command, where a pop may be
    /// half done, and where a cluster's node takes the keys of other slots for missing.
    fn catch_up(&mut self, server: &mut impl Observed) {
        if self.has_closed && server.can_read() {
            self.recorder.compare_closed(server);
            self.has_closed = false;
        }
        self.judge_suspects_in_time();
        self.recorder.allowance.renew();
    }

    /// If there is no time for it now, it is left to the keys' next reader.
    fn judge_suspects_in_time(&mut self) {
        if !self.suspects.is_empty() && self.ahead.waste.allows(None, self.recorder.gauges) {
            self.judge_suspects();
        }
    }

    fn judge_suspects(&mut self) {
        let may_run_later = self.transaction.is_some() || self.held.is_some();
        self.suspects.judge(&mut self.recorder, &mut self.ahead.waste, may_run_later);
    }
}
