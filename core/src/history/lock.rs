//! The one lock on all of history.
//!
//! Reading a key can run the server's callbacks, and so come back here. A call therefore takes the lock only once
//! its keys are open. If a callback finds it taken all the same, or a panic has left it poisoned, something may have
//! gone unrecorded, and all moments are given up.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};

use super::server::Gauges;
use super::sketch::Sketch;
use super::store::Store;
use super::writes::Observer;
use crate::error::Loss;

/// This takes a few milliseconds. After the limit is lowered, the sweep frees the rest.
const MOST_FREED_AT_ONCE: usize = 16_384;

pub struct Lock {
    observer: Mutex<Observer>,
    has_missed: AtomicBool,
    pub needs: Needs,
    pub sketch: Sketch,
    pub gauges: &'static dyn Gauges,
}

/// What history needed of the server when the lock was last released. With these, most commands need no lock.
#[derive(Default)]
pub struct Needs {
    pub every_command: AtomicBool,
    pub calls: AtomicBool,
    pub turns: AtomicBool,
    pub alerts: AtomicBool,
    /// The bits of the share of `maxmemory` above which history must give way, or 0 if there is none.
    crowded_above: AtomicU32,
}

impl Lock {
    pub fn new(gauges: &'static dyn Gauges) -> Self {
        let store = Store::default();
        let (sketch, observer) = (store.sketch.clone(), Mutex::new(Observer::new(store, gauges)));
        Self { observer, has_missed: AtomicBool::new(false), needs: Needs::default(), sketch, gauges }
    }

    /// Whether the server's other data has left too little room for history.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        let bits = self.needs.crowded_above.load(Relaxed);
        bits != 0 && self.gauges.memory_share() > f32::from_bits(bits)
    }

    /// For a caller that has nothing to record, and so misses nothing if the lock is taken.
    pub fn inspect<T>(&self, body: impl FnOnce(&Observer) -> T) -> Option<T> {
        self.observer.try_lock().ok().map(|observer| body(&observer))
    }

    /// `None` if the lock is taken further up the stack.
    #[inline]
    pub fn take(&self) -> Option<Guard<'_>> {
        let observer = match self.observer.try_lock() {
            Ok(observer) => observer,
            Err(TryLockError::Poisoned(poisoned)) => self.recover(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => {
                self.has_missed.store(true, Relaxed);
                return None;
            }
        };
        let mut guard = Guard { needs: &self.needs, observer };
        if self.has_missed.load(Relaxed) {
            self.has_missed.store(false, Relaxed);
            guard.recorder.lose_all(Loss::Reentered, |_| true);
        }
        guard.update_limit();
        Some(guard)
    }

    #[cold]
    fn recover<'l>(&self, mut observer: MutexGuard<'l, Observer>) -> MutexGuard<'l, Observer> {
        self.observer.clear_poison();
        observer.reset();
        observer
    }
}

pub struct Guard<'l> {
    needs: &'l Needs,
    observer: MutexGuard<'l, Observer>,
}

impl Guard<'_> {
    #[inline]
    pub fn store(&self) -> &Store {
        &self.recorder.store
    }

    #[inline]
    pub fn store_mut(&mut self) -> &mut Store {
        &mut self.recorder.store
    }

    #[inline]
    pub fn update_limit(&mut self) {
        self.store_mut().limit =
            self.store().policy.limit(self.bytes(), || self.recorder.gauges.memory_share());
    }
}

impl Deref for Guard<'_> {
    type Target = Observer;

    #[inline]
    fn deref(&self) -> &Observer {
        &self.observer
    }
}

impl DerefMut for Guard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Observer {
        &mut self.observer
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The next command must find the poison, or the calls that wait would not be told.
            return self.needs.every_command.store(true, Relaxed);
        }
        self.store_mut().keep_to_limit(MOST_FREED_AT_ONCE);
        self.keep_queues_to_limit();
        self.needs.every_command.store(self.needs_every_command(), Relaxed);
        self.needs.calls.store(self.needs_calls(), Relaxed);
        self.needs.turns.store(self.needs_turns(), Relaxed);
        self.needs.alerts.store(!self.store().timeline.alerts.is_empty(), Relaxed);
        let crowded_above = self.store().policy.crowded_above(self.bytes());
        self.needs.crowded_above.store(crowded_above.map_or(0, f32::to_bits), Relaxed);
    }
}
