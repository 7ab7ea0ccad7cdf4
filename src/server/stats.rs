//! The counters of `INFO zpage`.

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use redis_module::raw::RedisModuleInfoCtx;

use super::context::Context;
use crate::paging::SeekKind;

pub struct Counter {
    name: &'static CStr,
    value: AtomicUsize,
}

pub static PAGES: Counter = Counter::new(c"pages");
pub static ENTRIES: Counter = Counter::new(c"entries");
pub static REFUSED_CURSORS: Counter = Counter::new(c"refused_cursors");
pub static PANICS: Counter = Counter::new(c"panics");
/// In the order of [`SeekKind`].
static SEEKS: [Counter; 4] = [
    Counter::new(c"seeks_scan"),
    Counter::new(c"seeks_lex"),
    Counter::new(c"seeks_rank"),
    Counter::new(c"seeks_search"),
];

impl Counter {
    const fn new(name: &'static CStr) -> Self {
        Self { name, value: AtomicUsize::new(0) }
    }

    pub fn add(&self, amount: usize) {
        // Commands run on one thread, so this is spared the cost of an atomic addition.
        self.value.store(self.value.load(Relaxed).wrapping_add(amount), Relaxed);
    }
}

pub fn seeks(kind: SeekKind) -> &'static Counter {
    &SEEKS[kind as usize]
}

fn all() -> impl Iterator<Item = &'static Counter> {
    [&PAGES, &ENTRIES, &REFUSED_CURSORS].into_iter().chain(&SEEKS).chain([&PANICS])
}

pub fn register(ctx: Context) {
    // A static can survive `MODULE UNLOAD`.
    all().for_each(|counter| counter.value.store(0, Relaxed));
    // SAFETY: the context is live.
    unsafe { api!(RedisModule_RegisterInfoFunc(ctx.as_ptr(), Some(report))) };
}

/// Allocates nothing, since the server also calls it for a crash report.
unsafe extern "C" fn report(info: *mut RedisModuleInfoCtx, _for_crash_report: c_int) {
    // SAFETY: `info` is live during this call. A section with no name takes the module's.
    unsafe { api!(RedisModule_InfoAddSection(info, c"".as_ptr())) };
    for Counter { name, value } in all() {
        // SAFETY: `info` is live, and the server copies the name.
        unsafe { api!(RedisModule_InfoAddFieldULongLong(info, name.as_ptr(), value.load(Relaxed) as u64)) };
    }
}
