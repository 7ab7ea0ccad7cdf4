//! The calls that wait, at a cost that follows what has changed.
//!
//! When a key is *signalled*, the server *offers* it to every client that is blocked on it, one at a
//! time. Running each call again at each offer would cost its whole length: all its keys, its cursor and
//! its info. So a waiter keeps its parsed request, and *looks* only at the keys that have changed.
//!
//! Some looks have no offer to happen in: those for an entry that falls due, and those that did not fit in
//! the [`turn`] of their write. The timer could signal their keys, but that would reach all of a key's waiters,
//! and an offer outside a command is unsafe on Redis 7.0. So for such a waiter the timer looks
//! without the client, and has it unblocked if there is a page. One timer serves all, as the server's timers
//! are slow when many share an instant.

mod positions;
mod state;
mod turn;
mod waiter;
mod watched;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use state::State;
use waiter::{Occasion, Progress, Waiter};

use crate::budget::Budget;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::history::{Histories, KeyNames};
use crate::host::{Database, Keyspace, Reply};
use crate::limits::Limits;
use crate::request::Command;

/// A deadline that is further off is checked again after this, in case the clock has been set.
const LONGEST_TIMER: Duration = Duration::from_secs(60);

/// A waiter's ID, which is never used again.
pub type Ticket = NonZeroUsize;
/// A key in its database.
type KeyName = (Database, Arc<[u8]>);

/// A call that is now a waiter, and that the host must block.
pub struct Parked<N> {
    /// The waiter's ID.
    pub ticket: Ticket,
    /// Its keys, each once.
    pub keys: Vec<N>,
    /// Zero means for ever.
    pub timeout: Duration,
}

/// A look that the host must run through [`WaiterRegistry::look_on_timer`].
pub struct TimerLook {
    /// The waiter's ID.
    pub ticket: Ticket,
    /// The database to look in.
    pub database: Database,
    /// These must be the arguments of the call. There is at least one.
    pub keys: Vec<Arc<[u8]>>,
    /// The user under whose ACL other keys must be read.
    pub user: Option<Box<[u8]>>,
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
    /// `None` while nobody waits, so that nothing stays allocated.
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
        let mut waiter = Waiter::new(call, command)?;
        let budget = Budget::new(call.limits, waiter.max_scan(), K::thread_time);
        let outcome = waiter.look(call, Occasion::Arrival, &budget);
        call.stats.settle(&budget, outcome.as_ref().err());
        let Some(progress) = outcome? else { return Ok(None) };
        let (keys, timeout) = (waiter.keys(call.argv), waiter.timeout());

        let mut inner = self.lock();
        let ticket = Ticket::MIN.saturating_add(inner.tickets);
        inner.tickets += 1;
        let state = inner.state.get_or_insert_default();
        state.add(ticket, database, keys.iter().map(AsRef::as_ref));
        state.park(ticket, Box::new(waiter), progress);
        Ok(Some(Parked { ticket, keys, timeout }))
    }

    /// Notes that a key has been written. Returns whether it must be signalled.
    pub fn on_write(&self, database: Database, key: &[u8]) -> bool {
        self.with_state(|state| state.note_write(database, key)) == Some(true)
    }

    /// Notes that any key may have changed, as after a load.
    pub fn on_new_data(&self) {
        self.with_state(State::note_new_data);
    }

    /// Has the timer look at a key for each of its waiters, as history asks.
    pub fn on_alert(&self, database: Database, key: &[u8]) {
        self.with_state(|state| state.note_alert(database, key));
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
        let look = |waiter: &mut Waiter, call: &mut Call<K, R>, changed: &[usize], budget: &Budget| {
            waiter.look(call, Occasion::Change(changed), budget)
        };
        self.look(ticket, call, true, look).map(|waits_on| !waits_on)
    }

    /// The host calls this when the timer goes off, and then runs each [`Self::next_timer_look`].
    pub fn on_timer(&self, now: Duration) {
        self.lock().timer = None;
        self.with_state(|state| state.note_timer(now));
    }

    /// `None` if no look is owed, or if the rest must wait for the next turn.
    pub fn next_timer_look(&self) -> Option<TimerLook> {
        self.with_state(State::next_timer_look).flatten()
    }

    /// Has a waiter look without its client. Returns whether it waits on. If not, the host must unblock it.
    pub fn look_on_timer<K: Keyspace, R>(&self, ticket: Ticket, call: &mut Call<K, R>) -> Result<bool> {
        let mut waits_on = true;
        self.look(ticket, call, true, |waiter, call, changed, budget| {
            let progress = waiter.look_on_timer(call, changed, budget);
            waits_on = progress.is_some();
            Ok(progress.or_else(|| Some(Progress::default())))
        })?;
        // If it ran out of budget or found its moment gone, so will the look for the reply, which is the one that counts.
        (call.stats.shortage, call.stats.has_lost_moment) = (None, false);
        Ok(waits_on)
    }

    /// Notes that the host is about to unblock a waiter, so that it looks for its page.
    pub fn on_serve(&self, ticket: Ticket) {
        self.with_state(|state| state.records.get_mut(&ticket).map(|record| record.is_served = true));
    }

    /// Whether a waiter that is unblocked needs [`Self::finish`]. For any other, [`Self::give_up`] will do.
    pub fn needs_last_look(&self, ticket: Ticket) -> bool {
        let needs = |state: &mut State| {
            let record = state.records.get(&ticket)?;
            Some(record.is_served || record.waiter.as_ref()?.wants_info())
        };
        self.with_state(needs).flatten() == Some(true)
    }

    /// Ends a wait with the page and the info as they are now.
    pub fn finish<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &self,
        ticket: Ticket,
        call: &mut Call<K, R>,
    ) -> Result<()> {
        let is_served =
            self.with_state(|state| Some(state.records.get(&ticket)?.is_served)).flatten() == Some(true);
        self.look(ticket, call, is_served, |waiter, call, _, budget| waiter.look(call, Occasion::End, budget))
            .map(drop)
    }

    /// Ends a wait with an empty page, without looking at any key.
    pub fn give_up(
        &self,
        ticket: Ticket,
        reply: &mut impl Reply,
        limits: &Limits,
        histories: Option<&Histories>,
        now: Duration,
        is_denied: impl FnOnce() -> bool,
    ) -> Result<()> {
        let take = |state: &mut State| {
            Some((state.is_up_to_date(ticket, now), state.key_names(ticket)?, state.take(ticket)?.0))
        };
        let (is_up_to_date, (database, names), waiter) =
            self.with_state(take).flatten().ok_or(Error::Panicked)?;
        let history = histories.map(|histories| (histories, KeyNames { database, names: &names }));
        let outcome = waiter.give_up(reply, limits, is_up_to_date, history, is_denied);
        self.remove(ticket, Some(waiter));
        outcome
    }

    /// Counts every waiter as using its moment.
    pub fn renew_moments(&self, histories: &Histories, now: Duration) {
        self.with_state(|state| {
            for ticket in Vec::from_iter(state.records.keys().copied()) {
                let is_up_to_date = state.is_up_to_date(ticket, now);
                let keys = state.key_names(ticket);
                let waiter = state.records.get_mut(&ticket).and_then(|record| record.waiter.as_mut());
                if let Some((waiter, (database, names))) = waiter.zip(keys) {
                    waiter.renew_moment(histories, KeyNames { database, names: &names }, is_up_to_date, now);
                }
            }
        });
    }

    /// Drops a waiter, if it still is one.
    pub fn forget(&self, ticket: Ticket) {
        self.remove(ticket, None);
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

    /// Runs a look as a part of the current turn, and returns whether the waiter waits on.
    fn look<K: Keyspace, R>(
        &self,
        ticket: Ticket,
        call: &mut Call<K, R>,
        shares_time: bool,
        look: impl FnOnce(&mut Waiter, &mut Call<K, R>, &[usize], &Budget) -> Result<Option<Progress>>,
    ) -> Result<bool> {
        let take = |state: &mut State| Some((state.take(ticket)?, state.turn.spent));
        // Only a panic in an earlier look can have left a blocked client without its waiter.
        let ((mut waiter, changed), spent) = self.with_state(take).flatten().ok_or(Error::Panicked)?;
        let budget = Budget::new(call.limits, waiter.max_scan(), K::thread_time);
        if shares_time {
            budget.time.share(spent);
        }
        let outcome = look(&mut waiter, call, &changed, &budget);
        call.stats.settle(&budget, outcome.as_ref().err());
        self.with_state(|state| state.turn.add(&budget.time, budget.limits, K::thread_time));
        match outcome {
            Ok(Some(progress)) => {
                self.with_state(|state| state.park(ticket, waiter, progress));
                Ok(true)
            }
            outcome => {
                self.remove(ticket, Some(waiter));
                outcome.map(|_| false)
            }
        }
    }

    fn remove(&self, ticket: Ticket, taken: Option<Box<Waiter>>) {
        self.lock().state.take_if(|state| {
            state.remove(ticket, taken);
            state.records.is_empty()
        });
    }

    fn with_state<T>(&self, body: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.lock().state.as_deref_mut().map(body)
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
