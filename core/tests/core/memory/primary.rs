//! A server in memory that keeps history, and tells it of commands as a real one does.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use model::{Bytes, Data, Reply};
use zpage_core::history::{Arguments, ClientId, Histories, MaxMemory, Nesting, Observed, Policy, Tally};
use zpage_core::host::Database;
use zpage_core::limits::Limits;

use super::gauges::{READINGS, Readings, SetGauges};
use super::{Host, Set, Work, words};

/// A script runs its commands through this client, which has no connection.
pub const SCRIPT: ClientId = 0;
/// Reading a key in the filter for this client would crash the server.
pub const NO_TOUCH: ClientId = 13;
/// An inner command would be tracked for this client.
pub const TRACKING: ClientId = 14;

pub struct Primary {
    pub data: Data,
    /// These keys have expired, and are not deleted yet.
    pub expired: Data,
    pub histories: Histories,
    pub limits: Limits,
    pub now: Duration,
    pub is_replica: bool,
    pub is_paused: bool,
    /// Its `maxmemory`, and how much of that holds other things than history.
    pub memory: Option<(MaxMemory, usize)>,
    /// This client sends the commands.
    pub client: ClientId,
    pub queueing: BTreeSet<ClientId>,
    pub nesting: Nesting,
    pub module_commands: Vec<Bytes>,
    pub tally: Tally,
    /// The keys that were written or created, for their waiters.
    pub written: BTreeSet<Bytes>,
    /// The entries that the latest call read from the live keys.
    pub entries_read: usize,
    /// What history has read outside any call.
    pub history_work: Work,
    is_in_filter: Cell<bool>,
}

impl Default for Primary {
    fn default() -> Self {
        let mut primary = Self::new(Data::default(), "");
        primary.now = Duration::ZERO;
        primary
    }
}

impl Primary {
    /// `settings` are module arguments.
    pub fn new(data: Data, settings: &str) -> Self {
        let mut primary = Self {
            data,
            expired: Data::default(),
            histories: Histories::new(std::array::from_fn(|_| fastrand::u8(..)), &SetGauges),
            limits: Limits::default(),
            now: Duration::from_secs(1_800_000_000),
            is_replica: false,
            is_paused: false,
            memory: None,
            client: 1,
            queueing: BTreeSet::new(),
            nesting: Nesting::default(),
            module_commands: words("bump|up"),
            tally: Tally::default(),
            written: BTreeSet::new(),
            entries_read: 0,
            history_work: Work::default(),
            is_in_filter: Cell::new(false),
        };
        primary.configure(settings);
        primary
    }

    pub fn configure(&mut self, settings: &str) {
        self.limits = Limits::from_module_args(&words(settings)).unwrap();
        self.history().set_policy(Policy::new(&self.limits, self.memory.map(|(max, _)| max)));
    }

    /// Its histories, with the gauges set.
    pub fn history(&self) -> &Histories {
        let Self { now, is_paused, tally, .. } = *self;
        let share =
            |(max, other): (MaxMemory, usize)| (other + self.history_bytes()) as f32 / max.bytes as f32;
        READINGS.set(Readings { now, memory_share: self.memory.map_or(0.0, share), is_paused, tally });
        &self.histories
    }

    pub fn history_bytes(&self) -> usize {
        self.histories.size().unwrap().1
    }

    pub fn host(&self) -> Host<'_> {
        let Self { limits, now, is_replica, .. } = *self;
        Host { limits, now, is_replica, histories: Some(self.history()), ..Host::new(&self.data) }
    }

    /// Sends a call of zpage.
    pub fn call(&mut self, argv: &[Bytes]) -> Result<Reply, String> {
        self.announce(argv);
        self.answer(argv)
    }

    /// Runs a call of zpage that history has been shown.
    pub fn answer(&mut self, argv: &[Bytes]) -> Result<Reply, String> {
        self.look_up(argv);
        let is_followed = self.histories.needs_calls();
        if is_followed {
            self.history().enter_call(self.client, &argv);
        }
        let mut host = self.host();
        let reply = host.call(argv);
        self.entries_read = host.work.entries.get();
        if is_followed {
            self.history().leave_call(&mut &*self);
        }
        reply
    }

    /// Sends a line of words.
    pub fn write(&mut self, line: &str) {
        self.run(&words(line));
    }

    pub fn run(&mut self, argv: &[Bytes]) {
        self.announce(argv);
        self.apply(argv);
    }

    /// Sends writes and calls as a transaction, and returns the replies of the calls.
    pub fn transact(&mut self, commands: &[Vec<Bytes>]) -> Vec<Result<Reply, String>> {
        self.queue(commands);
        self.exec(|server| {
            let run = |argv: &Vec<Bytes>| match argv[0].ends_with(b"PAGE") {
                true => Some(server.answer(argv)),
                false => {
                    server.apply(argv);
                    None
                }
            };
            commands.iter().filter_map(run).collect()
        })
    }

    /// Sends `MULTI`, and then the commands.
    pub fn queue(&mut self, commands: &[Vec<Bytes>]) {
        self.announce(&words("MULTI"));
        self.queueing.insert(self.client);
        commands.iter().for_each(|argv| self.announce(argv));
    }

    /// Sends `EXEC`, and lets `body` run the commands.
    pub fn exec<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.announce(&words("EXEC"));
        self.in_exec(body)
    }

    pub fn in_exec<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting.in_exec = true;
        let outcome = body(self);
        self.nesting.in_exec = false;
        self.queueing.remove(&self.client);
        outcome
    }

    /// Lets `body` send commands as a script does.
    pub fn in_script<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting.in_script = true;
        let outcome = self.as_client(SCRIPT, body);
        self.nesting.in_script = false;
        outcome
    }

    pub fn as_client<T>(&mut self, client: ClientId, body: impl FnOnce(&mut Self) -> T) -> T {
        let usual = std::mem::replace(&mut self.client, client);
        let outcome = body(self);
        self.client = usual;
        outcome
    }

    /// Shows a command to history, as the server does before it checks it.
    pub fn announce(&self, argv: &[Bytes]) {
        self.is_in_filter.set(true);
        self.history().on_command(&argv, || self.client, &mut &*self);
        self.is_in_filter.set(false);
    }

    /// Raises a keyspace event.
    pub fn raise(&mut self, key: &[u8], event: &str) {
        self.written.insert(key.into());
        self.history().on_event(|| 0, key, event.as_bytes(), &mut &*self);
    }

    /// Ends a turn of the event loop.
    pub fn sleep(&self) {
        self.history().on_turn();
    }

    /// Lets time pass, with the sweeps that go with it.
    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        while self.history().sweep(self.now, &mut &*self) == Some(Duration::ZERO) {}
    }
}

impl Observed for &Primary {
    type Set<'k> = Set<'k>;

    fn can_read(&mut self) -> bool {
        !self.is_in_filter.get() || self.client != NO_TOUCH
    }

    fn peek<T>(&mut self, _: Database, key: &[u8], body: impl FnOnce(Option<&mut Set>) -> T) -> T {
        assert!(self.can_read(), "the server has crashed");
        self.history_work.opened.update(|opened| opened + 1);
        let entries = self.data.entries(key);
        body((!entries.is_empty()).then(|| Set::new(entries, &self.history_work)).as_mut())
    }

    fn list(&mut self, client: ClientId, _: Database, key: &[u8], ranks: Range<usize>) -> Option<Vec<Bytes>> {
        let entries = self.data.entries(key)[ranks].iter().map(|entry| entry.member.clone());
        let is_listed = ![SCRIPT, TRACKING].contains(&client);
        self.history_work.calls.update(|calls| calls + usize::from(is_listed));
        is_listed.then(|| entries.collect())
    }

    fn module_commands(&mut self) -> Vec<Bytes> {
        self.module_commands.clone()
    }

    fn nesting(&self) -> Nesting {
        self.nesting
    }

    fn is_connected(&self, client: ClientId) -> bool {
        client != SCRIPT
    }

    fn is_queueing(&self, client: ClientId) -> bool {
        self.queueing.contains(&client)
    }

    fn written_keys(&self, command: &impl Arguments) -> Vec<usize> {
        vec![if command.get(0) == b"pour.into" { 2 } else { 1 }]
    }
}
