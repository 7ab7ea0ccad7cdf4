//! What the server tells history: commands, events and the passing of time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::lock::Lock;
use super::policy::Policy;
use super::server::{Arguments, ClientId, Gauges, Observed};
use super::writes::{Departure, Event, ModuleCommands, Verb};
use crate::error::Loss;
use crate::host::{Database, SortedSet};

/// One sweep frees about this many things, which takes about a millisecond.
const SWEEP_WORK: usize = 2048;
const NANOS_TO_FREE: u64 = 500;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A history that has not been used for a minute can give way to a new one, and a waiter's must not.
const LONGEST_RENEWAL: Duration = Duration::from_secs(30);

/// All the histories of a server.
pub struct Histories {
    pub(super) lock: Lock,
    modules: ModuleCommands,
    pub(super) process: u64,
    /// Moments are signed with this.
    pub(super) secret: [u8; 16],
    /// The place of a listing is encrypted with this.
    pub(super) cipher_key: [u8; 32],
    /// The millisecond at which the followers that wait were last counted as using their moments.
    renewed_at: AtomicU64,
}

impl Histories {
    /// `random` must be secret, and new for each process.
    pub fn new(random: [u8; 54], gauges: &'static dyn Gauges) -> Self {
        let (process, keys) = random.split_at(6);
        let (secret, cipher_key) = keys.split_at(16);
        Self {
            lock: Lock::new(gauges),
            modules: ModuleCommands::default(),
            process: process.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)),
            secret: secret.try_into().expect("it has 16 bytes"),
            cipher_key: cipher_key.try_into().expect("32 bytes are left"),
            renewed_at: AtomicU64::new(0),
        }
    }

    /// Puts new limits in force.
    pub fn set_policy(&self, policy: Policy) {
        if let Some(mut guard) = self.lock.take() {
            guard.store_mut().policy = policy;
            guard.update_limit();
        }
    }

    /// How many keys have a history, and the memory that they hold. While there are any, the host must pass
    /// on all commands and events, and [`Self::sweep`].
    pub fn size(&self) -> Option<(usize, usize)> {
        self.lock.inspect(|observer| (observer.recorder.store.len(), observer.bytes()))
    }

    /// Notes a command before the server checks it, and then runs or queues it.
    #[inline]
    pub fn on_command(
        &self,
        args: &impl Arguments,
        client: impl FnOnce() -> ClientId,
        server: &mut impl Observed,
    ) {
        if self.lock.is_crowded() {
            self.give_way();
        }
        let name = args.get(0);
        let verb = Verb::of(name).or_else(|| self.modules.contains(name, server).then_some(Verb::OfModule));
        if self.lock.needs.every_command.load(Relaxed) || verb.is_some_and(|verb| self.may_matter(verb, args))
        {
            self.pass_on_command(verb, args, client(), server);
        }
    }

    /// Notes a keyspace event of a sorted set.
    #[inline]
    pub fn on_event(
        &self,
        database: impl Fn() -> Database,
        key: &[u8],
        event: &[u8],
        server: &mut impl Observed,
    ) {
        if (self.lock.sketch.may_have(key) || self.lock.needs.every_command.load(Relaxed))
            && let Some(mut guard) = self.lock.take()
        {
            guard.on_event(database, key, Event::of(event), server);
        }
    }

    /// Notes a sorted set that is going away.
    pub fn on_departure(
        &self,
        database: Database,
        key: &[u8],
        old: &mut impl SortedSet,
        departure: Departure,
    ) {
        if self.lock.sketch.may_have(key)
            && let Some(mut guard) = self.lock.take()
            && let Some(id) = guard.store().find(database, key)
        {
            guard.recorder.on_departure(id, old, departure);
        }
    }

    /// Notes that the keys which are `affected` may be replaced with no event of their own.
    pub fn on_new_data(&self, cause: Loss, is_affected: impl Fn(Database, &[u8]) -> bool) {
        if let Some(mut guard) = self.lock.take() {
            guard.recorder.lose_all(cause, |history| is_affected(history.database, &history.name));
        }
    }

    /// Notes that another module has been loaded or unloaded.
    pub fn on_module_change(&self) {
        self.modules.forget();
    }

    /// Whether the host must put each call of zpage between [`Self::enter_call`] and [`Self::leave_call`].
    #[inline]
    pub fn needs_calls(&self) -> bool {
        self.lock.needs.calls.load(Relaxed)
    }

    /// Notes that a call of zpage starts.
    pub fn enter_call(&self, client: ClientId, args: &impl Arguments) {
        if let Some(mut guard) = self.lock.take() {
            guard.enter_call(client, args);
        }
    }

    /// Notes that it has returned.
    pub fn leave_call(&self, server: &mut impl Observed) {
        if let Some(mut guard) = self.lock.take() {
            guard.leave_call(server);
        }
    }

    /// Whether the host must pass on [`Self::on_turn`]. It asks after any other call.
    #[inline]
    pub fn needs_turns(&self) -> bool {
        self.lock.needs.turns.load(Relaxed)
    }

    /// Notes that a turn of the event loop has ended.
    pub fn on_turn(&self) {
        if self.needs_turns()
            && let Some(mut guard) = self.lock.take()
        {
            guard.on_turn();
        }
    }

    /// Whether there are any for [`Self::take_alerts`]. The host asks after any other call.
    #[inline]
    pub fn has_alerts(&self) -> bool {
        self.lock.needs.alerts.load(Relaxed)
    }

    /// Passes on each key whose waiters must look again, though no event may tell them.
    pub fn take_alerts(&self, mut each: impl FnMut(Database, &[u8])) {
        let alerts = self.lock.take().map(|mut guard| std::mem::take(&mut guard.store_mut().timeline.alerts));
        for (database, name) in alerts.unwrap_or_default() {
            each(database, &name);
        }
    }

    /// Whether it is time to count the followers that wait as using their moments. If so, the host must do that now.
    pub fn is_renewal_due(&self, now: Duration) -> bool {
        let period = self.retention().map(|retention| retention / 4);
        let passed = Duration::from_millis(self.renewed_at.load(Relaxed)).abs_diff(now);
        let is_due = period.is_some_and(|period| passed >= period.min(LONGEST_RENEWAL));
        if is_due {
            self.renewed_at.store(now.as_millis() as u64, Relaxed);
        }
        is_due
    }

    /// Frees some of what nobody needs any more. Returns after how long to sweep again, or `None` if no history is left.
    pub fn sweep(&self, now: Duration, server: &mut impl Observed) -> Option<Duration> {
        let Some(mut guard) = self.lock.take() else { return Some(Duration::ZERO) };
        guard.tidy(server);
        let store = guard.store_mut();
        store.set_time(now);
        let is_done = store.tidy(now, SWEEP_WORK) && store.keep_to_limit(SWEEP_WORK);
        let pause = if is_done { LONGEST_PAUSE.min(store.policy.retention / 8) } else { Duration::ZERO };
        if store.len() > 0 {
            return Some(pause);
        }
        guard.reset();
        None
    }

    pub(super) fn retention(&self) -> Option<Duration> {
        self.lock.inspect(|observer| observer.recorder.store.policy.retention)
    }

    /// A write that a pause holds may run when its key has a history.
    #[inline]
    fn may_matter(&self, verb: Verb, args: &impl Arguments) -> bool {
        matches!(verb, Verb::Multi | Verb::Exec)
            || verb.keys(args).any(|at| self.lock.sketch.may_have(args.get(at)))
            || self.lock.gauges.is_paused()
    }

    /// This is apart so that the commands which are turned away need not make room for it on the stack.
    #[inline(never)]
    fn pass_on_command(
        &self,
        verb: Option<Verb>,
        args: &impl Arguments,
        client: ClientId,
        server: &mut impl Observed,
    ) {
        if let Some(mut guard) = self.lock.take() {
            guard.on_command(verb, args, client, server);
        }
    }

    /// Frees what it must at once, as the server is about to check its memory for a command.
    #[cold]
    fn give_way(&self) {
        if let Some(mut guard) = self.lock.take() {
            let store = guard.store_mut();
            store.keep_to_limit((store.policy.max_nanos / NANOS_TO_FREE) as usize);
        }
    }
}
