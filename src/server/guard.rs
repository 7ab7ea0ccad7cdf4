//! Keeps a panic from reaching the server, which it would abort.

use std::panic::{self, AssertUnwindSafe};

use super::context::warn;
use super::stats;

/// Sends panics to the server's log. The hook is this library's alone: other Rust modules have their
/// own copy of the standard library.
pub fn log_panics() {
    panic::set_hook(Box::new(|info| warn(&format!("zpage {info}"))));
}

/// `None` if `body` panicked. Calls keep no state, so nothing is left half changed.
pub fn guarded<T>(body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).inspect_err(|_| stats::PANICS.add(1)).ok()
}
