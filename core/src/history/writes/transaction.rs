//! A transaction that is running.
//!
//! A write that changes nothing raises no event, so events cannot be matched to a transaction's commands. Instead
//! each key has one forecast for them all, which is compared with the key when they have run. A call of zpage among
//! them needs that comparison first. So the transaction is cut into *runs* at those calls, and each run is foreseen
//! when the call before it returns. That keeps the cost linear, however many calls there are.

use std::collections::BTreeMap;

use super::command::{Verb, Write};
use super::fill::Planned;
use super::forecast::{Forecast, Scope};
use super::queue::{Queue, Queued};
use super::read_ahead::{Plan, ReadAhead, find_targets};
use super::recorder::Recorder;
use crate::error::Loss;
use crate::history::key::KeyHistory;
use crate::history::server::{ClientId, Observed};
use crate::history::store::Id;
use crate::values::Values;

pub struct Transaction {
    pub client: ClientId,
    /// Its commands start with those of the run.
    pub queue: Queue,
    run_len: usize,
    /// The keys that the run has a forecast of.
    keys: BTreeMap<Id, RunKey>,
    /// Whether the call that ends the run is in progress.
    is_in_call: bool,
}

#[derive(Default)]
struct RunKey {
    /// The indexes of the commands that name it.
    commands: Vec<usize>,
    /// Scripts have moved its entries by up to this many ranks.
    drift: usize,
    /// Its ranges of ranks are wide enough for this much of that.
    slack: usize,
}

impl Transaction {
    pub fn new(client: ClientId, queue: Queue) -> Self {
        Self { client, queue, run_len: 0, keys: BTreeMap::new(), is_in_call: false }
    }

    /// Whether all of its writes to the key are known.
    pub fn covers(&self, history: &KeyHistory) -> bool {
        self.queue.shortfall.is_none() && history.started() <= self.queue.since
    }

    pub fn has_forecast_of(&self, id: Id) -> bool {
        self.keys.contains_key(&id)
    }

    /// Whether calls of zpage end its runs.
    pub fn has_runs(&self) -> bool {
        self.run_len < self.queue.commands.len()
    }

    /// Foresees the next run.
    pub fn start_run(&mut self, ahead: &mut ReadAhead, recorder: &mut Recorder, server: &mut impl Observed) {
        let Queue { commands, has_plain_calls, .. } = &self.queue;
        let ends_run = |command: &Queued| *has_plain_calls && matches!(command, Queued::Call(_));
        self.run_len = commands.iter().position(ends_run).unwrap_or(commands.len());
        let (mut keys, mut ids) = (BTreeMap::<Id, RunKey>::new(), Vec::new());
        for (at, command) in commands.range(..self.run_len).enumerate() {
            let Queued::Write(verb, args) = command else { continue };
            find_targets(&recorder.store, *verb, args, server, &mut ids);
            ids.retain(|&id| {
                *verb != Verb::OfModule && recorder.store.get(id).is_some_and(|key| self.covers(key))
            });
            for &id in &ids {
                keys.entry(id).or_default().commands.push(at);
            }
        }
        let scope =
            Some(if self.has_runs() { Scope::UpToCall { has_events: false } } else { Scope::Transaction });
        for (id, key) in keys {
            if ahead.room(&recorder.store) < size_of::<Forecast>() {
                self.queue.shortfall = Some(Loss::Memory);
                break;
            }
            let writes = &writes(&self.queue, &key);
            ahead.foresee(&Plan { id, client: self.client, writes, scope, slack: 0 }, recorder, server);
            self.keys.insert(id, key);
        }
    }

    /// Notes that a script is about to move a key's entries by up to `ranks`. The run's ranges of ranks must then be
    /// wider. They are read again with twice the room, so that this happens only a few times.
    pub fn widen(
        &mut self,
        id: Id,
        ranks: usize,
        ahead: &mut ReadAhead,
        recorder: &mut Recorder,
        server: &mut impl Observed,
    ) {
        let Some(key) = self.keys.get_mut(&id) else { return };
        key.drift += ranks;
        if key.drift > key.slack {
            key.slack = 2 * key.drift;
            let writes = &writes(&self.queue, key);
            if writes.iter().any(|(write, _)| matches!(write, Write::Ranks(..))) {
                let plan = Plan { id, client: self.client, writes, scope: None, slack: key.slack };
                ahead.foresee(&plan, recorder, server);
            }
        }
    }

    /// Notes a call of zpage from its client. Returns false unless that is the one which ends the run.
    pub fn enter_call(&mut self, digest: u64, recorder: &mut Recorder) -> bool {
        self.is_in_call =
            matches!(self.queue.commands.get(self.run_len), Some(&Queued::Call(next)) if next == digest);
        for &id in self.keys.keys().filter(|_| self.is_in_call) {
            recorder.with_forecast(id, |_, forecast| forecast.reach_call());
        }
        self.is_in_call
    }

    /// Goes on to the next run, if the call that has returned was the end of one.
    pub fn leave_call(&mut self, ahead: &mut ReadAhead, recorder: &mut Recorder, server: &mut impl Observed) {
        if std::mem::take(&mut self.is_in_call) {
            self.end_run(recorder);
            self.queue.commands.drain(..=self.run_len);
            self.start_run(ahead, recorder, server);
        }
    }

    pub fn end_run(&mut self, recorder: &mut Recorder) {
        for id in std::mem::take(&mut self.keys).into_keys() {
            recorder.with_forecast(id, |recorder, forecast| {
                if forecast.take_overrun() {
                    recorder.lose(id, Loss::Unforeseen);
                }
                forecast.close();
            });
        }
    }
}

fn writes<'q>(queue: &'q Queue, key: &RunKey) -> Vec<Planned<'q, Values>> {
    let write = |&at: &usize| match &queue.commands[at] {
        Queued::Write(verb, args) => Some((verb.write(args), args)),
        Queued::Call(_) => None,
    };
    key.commands.iter().filter_map(write).collect()
}
