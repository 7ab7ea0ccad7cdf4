//! The one lock on all of history.
//!
//! Reading a key can run the server's callbacks, and so come back here. A call therefore takes the lock only once
//! its keys are open. If a callback finds it taken all the same, or a panic has left it poisoned, something may have
//! gone unrecorded, and all moments are given up.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use super::key::Timeline;
use super::observer::Observer;
use super::store::{Id, Store};
use crate::error::Loss;

/// This keeps up with what a command adds, and takes a few milliseconds. After the limit is lowered, the
/// sweep frees the rest.
const MOST_FREED_AT_ONCE: usize = 16_384;

#[derive(Default)]
pub struct State {
    pub store: Store,
    pub observer: Observer,
    /// The sweep goes on with this history.
    pub next_to_tidy: Id,
    /// When the followers that wait were last counted as using their moments.
    pub renewed_at: Duration,
}

impl State {
    /// Gives up the moments of the histories whose databases `is_affected`.
    pub fn lose(&mut self, cause: Loss, is_affected: impl Fn(i32) -> bool) {
        for id in 0..self.store.id_limit() {
            self.store.change(id, |key, timeline| {
                if is_affected(key.history.database) {
                    key.history.lose(cause, timeline);
                    // Whatever the key holds from now on has come into an empty one.
                    key.history.replace(0, timeline);
                    key.forecast.clear();
                    key.is_hidden = false;
                }
            });
        }
    }
}

#[derive(Default)]
pub struct Vault {
    state: Mutex<State>,
    has_missed: AtomicBool,
    /// This mirrors the observer, so that most commands need no lock.
    is_unsettled: AtomicBool,
}

impl Vault {
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.is_unsettled.load(Relaxed)
    }

    /// For a caller that has nothing to record, and so misses nothing if the lock is taken.
    pub fn inspect<T>(&self, body: impl FnOnce(&State) -> T) -> Option<T> {
        self.state.try_lock().ok().map(|state| body(&state))
    }

    /// `None` if the lock is taken further up the stack.
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_>> {
        let mut state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => {
                self.state.clear_poison();
                let mut state = poisoned.into_inner();
                let Timeline { now, policy } = state.store.timeline;
                *state = State::default();
                state.store.timeline = Timeline { now, policy };
                state
            }
            Err(TryLockError::WouldBlock) => {
                self.has_missed.store(true, Relaxed);
                return None;
            }
        };
        if self.has_missed.load(Relaxed) {
            self.has_missed.store(false, Relaxed);
            state.lose(Loss::Event("a key changed while history was being read"), |_| true);
        }
        Some(Guard { vault: self, state })
    }
}

pub struct Guard<'v> {
    vault: &'v Vault,
    state: MutexGuard<'v, State>,
}

impl Deref for Guard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Guard<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.state.store.keep_to_limit(MOST_FREED_AT_ONCE);
        }
        self.vault.is_unsettled.store(self.state.observer.is_unsettled(), Relaxed);
    }
}
