//! What the server tells history: commands, events and the passing of time.

use std::time::Duration;

use super::modules::ModuleCommands;
use super::policy::Policy;
use super::server::{ClientId, Observed};
use super::tracked::Departure;
use super::vault::Vault;
use super::write::{Arguments, Verb};
use crate::error::Loss;
use crate::host::{Database, SortedSet};

/// One sweep frees about this many things, which takes about a millisecond.
const SWEEP_WORK: usize = 2048;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// All the histories of a server.
pub struct Histories {
    pub(super) vault: Vault,
    modules: ModuleCommands,
    pub(super) process: u64,
    /// Snapshots are signed with this.
    pub(super) secret: [u8; 16],
}

impl Histories {
    /// `random` must be secret, and new for each process.
    pub fn new(random: [u8; 22]) -> Self {
        let (process, secret) = random.split_at(6);
        let process = process.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        Self {
            vault: Vault::default(),
            modules: ModuleCommands::default(),
            process,
            secret: secret.try_into().expect("16 bytes are left"),
        }
    }

    /// Puts new limits in force.
    pub fn set_policy(&self, policy: Policy) {
        self.vault.lock().into_iter().for_each(|mut state| state.store.timeline.policy = policy);
    }

    /// How many keys have a history, and the memory that they hold. While there are any, the host must pass
    /// on all commands and events, and [`Self::sweep`].
    pub fn size(&self) -> Option<(usize, usize)> {
        self.vault.inspect(|state| (state.store.len(), state.store.bytes()))
    }

    /// Notes a command before the server runs or queues it.
    #[inline]
    pub fn on_command(
        &self,
        args: &impl Arguments,
        client: impl FnOnce() -> ClientId,
        server: &mut impl Observed,
    ) {
        let name = args.get(0);
        let verb = Verb::of(name).or_else(|| self.modules.contains(name, server).then_some(Verb::OfModule));
        if (verb.is_some() || self.vault.is_unsettled())
            && let Some(mut guard) = self.vault.lock()
        {
            let state = &mut *guard;
            state.observer.on_command(&mut state.store, verb, args, client(), server);
        }
    }

    /// Notes a keyspace event of a sorted set.
    pub fn on_event(&self, database: impl FnOnce() -> Database, key: &[u8], event: &[u8]) {
        let Some(mut state) = self.vault.lock() else { return };
        if state.store.named(key).next().is_some()
            && let Some(id) = state.store.find(database(), key)
        {
            state.store.change(id, |key, timeline| key.on_event(event, timeline));
            state.observer.note_unsettled(id);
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
        let Some(mut state) = self.vault.lock() else { return };
        if let Some(id) = state.store.find(database, key) {
            state.store.change(id, |key, timeline| key.on_departure(old, departure, timeline));
        }
    }

    /// Notes that the data of some databases has been replaced as a whole, by what `cause` names.
    pub fn on_new_data(&self, cause: &'static str, is_affected: impl Fn(Database) -> bool) {
        self.vault.lock().into_iter().for_each(|mut state| state.lose(Loss::Event(cause), &is_affected));
    }

    /// Notes that another module has been loaded or unloaded.
    pub fn on_module_change(&self) {
        self.modules.forget();
    }

    /// Whether it is time to count the followers that wait as using their moments. If so, the host must do that now.
    pub fn is_renewal_due(&self, now: Duration) -> bool {
        self.vault.lock().is_some_and(|mut state| {
            let is_due = state.renewed_at.abs_diff(now) >= state.store.timeline.policy.retention / 4;
            state.renewed_at = if is_due { now } else { state.renewed_at };
            is_due
        })
    }

    /// Frees some of what nobody needs any more. Returns after how long to sweep again, or `None` if no history is left.
    pub fn sweep(&self, now: Duration, server: &mut impl Observed) -> Option<Duration> {
        let Some(mut guard) = self.vault.lock() else { return Some(Duration::ZERO) };
        let state = &mut *guard;
        state.observer.settle(&mut state.store, server);
        let mut work = SWEEP_WORK;
        while work > 0 && state.next_to_tidy < state.store.id_limit() {
            let id = state.next_to_tidy;
            // A slot that moves away can take its keys without an event.
            state.store.change(id, |key, timeline| key.look_up(server, timeline));
            let freed = state.store.tidy(id, now, work);
            state.next_to_tidy += usize::from(freed < work);
            work = work.saturating_sub(1 + freed);
        }
        let is_done = state.next_to_tidy >= state.store.id_limit() && state.store.keep_to_limit(1);
        if is_done || state.store.len() == 0 {
            state.next_to_tidy = 0;
            state.observer.tidy(&mut state.store, server);
        }
        let pause = if is_done {
            LONGEST_PAUSE.min(state.store.timeline.policy.retention / 8)
        } else {
            Duration::ZERO
        };
        (state.store.len() > 0).then_some(pause)
    }
}
