//! The calls that wait, at a cost that follows what has changed.
//!
//! When a key is *signalled*, the server *offers* it to every client that is blocked on it, one at a
//! time. Running each call again at each offer would cost its whole length: all its keys, its cursor and
//! its info. So a waiter keeps its parsed request, and *looks* only at the keys that have changed.
//!
//! Time needs more care. The server's timers are slow when many share an instant, so one timer serves
//! a schedule of all deadlines. And a signal reaches all of a key's waiters, so a waiter whose page is
//! sure to have fallen due is unblocked by itself. Only one with filters, which may have to wait on,
//! needs a signal, and the others pass on that offer without a look.

mod positions;
mod state;
mod waiter;
mod watched;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use state::State;
use waiter::{Occasion, Waiter};

use crate::call::Call;
use crate::error::{Error, Result};
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::request::Command;

/// A deadline that is further off is checked again after this, in case the clock has been set.
const LONGEST_TIMER: Duration = Duration::from_secs(60);

/// A waiter's ID, which is never used again.
pub type Ticket = NonZeroUsize;
/// The number of a database.
pub type Database = i32;
/// A key in its database.
pub type KeyName = (Database, Arc<[u8]>);

/// A call that is now a waiter, and that the host must block.
pub struct Parked<N> {
    /// The waiter's ID.
    pub ticket: Ticket,
    /// Its keys, each once.
    pub keys: Vec<N>,
    /// Zero means for ever.
    pub timeout: Duration,
}

/// What the host must do when the timer goes off.
#[derive(Debug, Default)]
pub struct Alarms {
    /// Waiters to unblock, each only if this key of it still exists.
    pub unblock: Vec<(Ticket, KeyName)>,
    /// Keys to signal.
    pub signal: Vec<KeyName>,
}

/// What the host must do with its one timer.
#[derive(Debug, PartialEq, Eq)]
pub enum TimerChange {
    /// Leave it as it is.
    Keep,
    /// Have it go off after this long, in place of any earlier setting.
    Set(Duration),
    /// Stop it.
    Stop,
}

/// All the waiters of a server.
///
/// Its lock is never held while a key is read, since that can run another module, which can write a key.
#[derive(Default)]
pub struct WaiterRegistry(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    /// `None` while nobody waits, so that an unload of the module leaves nothing allocated.
    state: Option<Box<State>>,
    tickets: usize,
    /// When the host's timer goes off.
    timer: Option<Duration>,
}

impl WaiterRegistry {
    /// A registry without waiters.
    pub const fn new() -> Self {
        Self(Mutex::new(Inner { state: None, tickets: 0, timer: None }))
    }

    /// How many calls wait.
    pub fn count(&self) -> usize {
        self.with_state(|state| state.records.len()).unwrap_or(0)
    }

    /// The bytes of the members at which they wait.
    pub fn member_bytes(&self) -> usize {
        self.with_state(|state| state.positions.bytes()).unwrap_or(0)
    }

    /// Runs a command that waits. It replies and returns `None`, or else has become a waiter.
    pub fn start<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &self,
        call: &mut Call<K, R>,
        command: Command,
        database: Database,
    ) -> Result<Option<Parked<K::Name>>> {
        let (mut waiter, now) = (Waiter::new(call, command)?, call.keyspace.now());
        let Some(deadlines) = waiter.look(call, Occasion::Arrival, now)? else { return Ok(None) };
        let (keys, timeout) = (waiter.keys(call.argv), waiter.timeout());

        let mut inner = self.lock();
        let ticket = Ticket::MIN.saturating_add(inner.tickets);
        inner.tickets += 1;
        let state = inner.state.get_or_insert_default();
        state.add(ticket, database, keys.iter().map(AsRef::as_ref), waiter.has_filters());
        state.park(ticket, Box::new(waiter), deadlines);
        Ok(Some(Parked { ticket, keys, timeout }))
    }

    /// Notes that a key has been written or created. Returns whether it must be signalled.
    pub fn on_write(&self, database: Database, key: &[u8]) -> bool {
        self.with_state(|state| state.note_write(database, key)) == Some(true)
    }

    /// Notes that any key may have changed, as after a load. Returns the keys that must be signalled.
    pub fn on_new_data(&self) -> Vec<KeyName> {
        let mut names = self.with_state(|state| state.key_names()).unwrap_or_default();
        names.retain(|(database, name)| self.on_write(*database, name));
        names
    }

    /// Notes that the server offers a key to a waiter. Returns whether it must [`Self::wake`].
    pub fn on_offer(&self, ticket: Ticket, database: Database, key: &[u8]) -> bool {
        self.with_state(|state| state.note_offer(ticket, database, key)) == Some(true)
    }

    /// Has a waiter look at what has changed. Returns whether it has replied. If so, or if it fails, it
    /// is a waiter no more.
    pub fn wake<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &self,
        ticket: Ticket,
        call: &mut Call<K, R>,
    ) -> Result<bool> {
        let now = call.keyspace.now();
        let (mut waiter, changed) = self.take(ticket, now)?;
        match waiter.look(call, Occasion::Change(&changed), now) {
            Ok(Some(deadlines)) => {
                self.with_state(|state| state.park(ticket, waiter, deadlines));
                Ok(false)
            }
            outcome => {
                drop(waiter);
                self.forget(ticket);
                outcome.map(|_| true)
            }
        }
    }

    /// Whether a waiter that is unblocked needs [`Self::finish`]. For any other, [`Self::give_up`] will do.
    pub fn needs_last_look(&self, ticket: Ticket) -> bool {
        let needs = |state: &mut State| {
            let record = state.records.get(&ticket)?;
            Some(record.is_due || record.waiter.as_ref()?.wants_info())
        };
        self.with_state(needs).flatten() == Some(true)
    }

    /// Ends a wait with the page and the info as they are now.
    pub fn finish<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &self,
        ticket: Ticket,
        call: &mut Call<K, R>,
    ) -> Result<()> {
        let now = call.keyspace.now();
        let outcome =
            self.take(ticket, now).and_then(|(mut waiter, _)| waiter.look(call, Occasion::End, now));
        self.forget(ticket);
        outcome.map(drop)
    }

    /// Ends a wait with an empty page, without looking at any key.
    pub fn give_up(
        &self,
        ticket: Ticket,
        reply: &mut impl Reply,
        limits: &Limits,
        is_denied: impl FnOnce() -> bool,
    ) -> Result<()> {
        let waiter = self.with_state(|state| state.records.get_mut(&ticket)?.waiter.take()).flatten();
        let outcome =
            waiter.ok_or(Error::Panicked).and_then(|waiter| waiter.give_up(reply, limits, is_denied));
        self.forget(ticket);
        outcome
    }

    /// Drops a waiter, if it still is one.
    pub fn forget(&self, ticket: Ticket) {
        self.lock().state.take_if(|state| {
            state.remove(ticket);
            state.records.is_empty()
        });
    }

    /// The host calls this when the timer goes off.
    pub fn on_timer(&self, now: Duration) -> Alarms {
        self.lock().timer = None;
        self.with_state(|state| state.take_alarms(now)).unwrap_or_default()
    }

    /// The host asks this after any other call. A timer that goes off early does no harm, so it is set again
    /// only for an earlier time.
    pub fn timer_change(&self, now: impl FnOnce() -> Duration) -> TimerChange {
        let mut inner = self.lock();
        match (inner.state.as_ref().and_then(|state| state.next_alarm()), inner.timer) {
            (None, None) => TimerChange::Keep,
            (None, Some(_)) => {
                inner.timer = None;
                TimerChange::Stop
            }
            (Some(alarm), Some(timer)) if timer <= alarm => TimerChange::Keep,
            (Some(alarm), _) => {
                let now = now();
                let delay = alarm.saturating_sub(now).min(LONGEST_TIMER);
                inner.timer = Some(alarm.min(now + delay));
                TimerChange::Set(delay)
            }
        }
    }

    /// Only a panic in an earlier look can have left a blocked client without its waiter.
    fn take(&self, ticket: Ticket, now: Duration) -> Result<(Box<Waiter>, Vec<usize>)> {
        self.with_state(|state| state.take(ticket, now)).flatten().ok_or(Error::Panicked)
    }

    fn with_state<T>(&self, body: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.lock().state.as_deref_mut().map(body)
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
