//! Keeps a panic from reaching the server, which it would abort.

use std::ffi::CStr;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub static PANICS: Counter = Counter::new(c"panics");

/// `None` if `body` panicked.
pub fn guarded<T>(body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).inspect_err(|_| PANICS.add(1)).ok()
}

/// A static that stays usable after a panic.
pub(super) struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A field of `INFO`.
pub struct Counter {
    pub name: &'static CStr,
    value: AtomicUsize,
}

impl Counter {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, value: AtomicUsize::new(0) }
    }

    pub fn get(&self) -> usize {
        self.value.load(Relaxed)
    }

    pub fn set(&self, value: usize) {
        self.value.store(value, Relaxed);
    }

    /// Commands run on one thread, so this is spared the cost of an atomic addition.
    pub fn add(&self, amount: usize) {
        self.set(self.get().wrapping_add(amount));
    }
}
