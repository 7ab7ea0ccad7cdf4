//! Connects the core's history to the server's commands, events and timer.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::time::Duration;

use zpage_core::history::{Departure, Histories, Policy};

use crate::api::{self, Alarm, Context, Incoming, Inspector, Observer, Replacement, Timer, Zset};
use crate::host::{Inspected, Set, unix_time};
use crate::registry::WAITERS;
use crate::{settings, stats};

/// It stays empty on a server that cannot keep history.
static HISTORIES: OnceLock<Histories> = OnceLock::new();
static SWEEP: Timer = Timer::new(sweep);

pub fn load() {
    if api::can_observe() {
        HISTORIES.get_or_init(|| Histories::new(api::random_bytes()));
    }
}

#[inline]
pub fn histories() -> Option<&'static Histories> {
    HISTORIES.get()
}

/// Puts the settings in force.
pub fn configure(ctx: Context) {
    if let Some(histories) = histories() {
        histories.set_policy(Policy::new(&settings::current(), ctx.max_memory()));
    }
    if api::is_observing() {
        SWEEP.set(ctx.into(), Duration::ZERO);
    }
}

/// For the end of a call that may have started a history. The very next command must be seen.
pub fn observe(ctx: Context) {
    if !api::is_observing() {
        api::start_observing::<Callbacks>(ctx);
        SWEEP.set(ctx.into(), Duration::ZERO);
    }
}

pub fn on_new_data(replacement: Replacement) {
    let Some(histories) = histories() else { return };
    match replacement {
        Replacement::Flush(only) => histories
            .on_new_data("its database was flushed", |database| only.is_none_or(|only| only == database)),
        Replacement::Swap(pair) => {
            histories.on_new_data("its database was swapped", |database| pair.contains(&database))
        }
        Replacement::Loading | Replacement::Loaded => {
            histories.on_new_data("the server has loaded its data anew", |_| true)
        }
    }
}

pub fn on_module_change() {
    histories().into_iter().for_each(Histories::on_module_change);
}

pub fn update_counters() {
    if let Some((keys, bytes)) = histories().and_then(Histories::size) {
        stats::HISTORY_KEYS.set(keys);
        stats::HISTORY_BYTES.set(bytes);
    }
}

fn sweep(alarm: &mut Alarm) {
    let (Some(histories), now) = (histories(), unix_time()) else { return };
    // This comes first so that the sweeps go on after a panic.
    SWEEP.set(alarm.scheduler(), Duration::from_secs(1));
    if histories.is_renewal_due(now) {
        WAITERS.renew_moments(histories, now);
    }
    match histories.sweep(now, &mut Inspected(alarm.inspector())) {
        Some(pause) => SWEEP.set(alarm.scheduler(), pause),
        None => {
            SWEEP.stop(alarm.scheduler());
            api::stop_observing::<Callbacks>(alarm);
        }
    }
}

struct Callbacks;

impl Observer for Callbacks {
    #[inline]
    fn on_command(command: &Incoming, inspector: Inspector) {
        if let Some(histories) = histories() {
            histories.on_command(command, || command.client(), &mut Inspected(inspector));
        }
    }

    fn on_event(ctx: Context, key: &[u8], event: &[u8]) {
        if let Some(histories) = histories() {
            histories.on_event(|| ctx.database(), key, event);
        }
    }

    fn on_departure(database: c_int, key: &[u8], set: Zset, is_eviction: bool) {
        if let Some(histories) = histories() {
            let departure = if is_eviction { Departure::Eviction } else { Departure::Other };
            histories.on_departure(database, key, &mut Set(set), departure);
        }
    }
}
