//! Connects the core's history to the server's commands, events and timer.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::time::Duration;

use zpage_core::error::Loss;
use zpage_core::history::{Departure, Histories, Policy};
use zpage_core::slot;

use crate::api::{self, Alarm, Context, Incoming, Inspector, Invocation, Observer, Replacement, Timer, Zset};
use crate::host::{Inspected, ServerGauges, Set, max_memory, unix_time};
use crate::registry::WAITERS;
use crate::{settings, stats};

/// These stay empty on a server that cannot keep history.
static HISTORIES: OnceLock<Histories> = OnceLock::new();
static ON_ALERTS: OnceLock<fn(&Histories)> = OnceLock::new();
static SWEEP: Timer = Timer::new(sweep);

/// `on_alerts` must take history's alerts to the calls that wait.
pub fn load(on_alerts: fn(&Histories)) {
    if api::can_observe() {
        HISTORIES.get_or_init(|| Histories::new(api::random_bytes(), &ServerGauges));
        ON_ALERTS.get_or_init(|| on_alerts);
    }
}

#[inline]
pub fn histories() -> Option<&'static Histories> {
    HISTORIES.get()
}

/// Puts the settings in force.
pub fn configure(ctx: Context) {
    if let Some(histories) = histories() {
        histories.set_policy(Policy::new(&settings::current(), max_memory()));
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

/// Runs one of the module's commands, which may be part of a transaction that history follows.
#[inline]
pub fn around_call(invocation: Invocation, call: impl FnOnce(Invocation)) {
    let Some(histories) = histories().filter(|histories| histories.needs_calls()) else {
        return call(invocation);
    };
    histories.enter_call(invocation.ctx.client_id(), &invocation.argv);
    invocation.then_inspect(call, |inspector| histories.leave_call(&mut Inspected(inspector)));
    serve_needs();
}

/// Does what history has asked for since it was last told of anything.
#[inline]
pub fn serve_needs() {
    let Some(histories) = histories() else { return };
    if histories.needs_turns() {
        api::watch_turns::<Callbacks>();
    }
    if histories.has_alerts()
        && let Some(on_alerts) = ON_ALERTS.get()
    {
        on_alerts(histories);
    }
}

pub fn on_new_data(replacement: &Replacement) {
    let Some(histories) = histories().filter(|_| api::is_observing()) else { return };
    match replacement {
        Replacement::Flush(only) => {
            histories.on_new_data(Loss::Flushed, |database, _| only.is_none_or(|only| only == database))
        }
        Replacement::Swap(pair) => {
            histories.on_new_data(Loss::Swapped, |database, _| pair.contains(&database))
        }
        Replacement::Loading | Replacement::Loaded => histories.on_new_data(Loss::Loaded, |_, _| true),
        Replacement::Slots(ranges) => histories.on_new_data(Loss::SlotMoved, |_, key| {
            let slot = slot::of_key(key);
            ranges.iter().any(|range| range.contains(&slot))
        }),
    }
    serve_needs();
}

pub fn on_module_change() {
    if let Some(histories) = histories() {
        histories.on_module_change();
    }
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
    let pause = histories.sweep(now, &mut Inspected(alarm.inspector()));
    api::stop_watching_turns(alarm);
    serve_needs();
    match pause {
        Some(pause) => SWEEP.set(alarm.scheduler(), pause),
        None => {
            SWEEP.stop(alarm.scheduler());
            api::stop_observing::<Callbacks>(alarm);
        }
    }
}

pub struct Callbacks;

impl Observer for Callbacks {
    #[inline]
    fn on_command(command: &Incoming, inspector: Inspector) {
        if let Some(histories) = histories() {
            histories.on_command(command, || command.client(), &mut Inspected(inspector));
            serve_needs();
        }
    }

    #[inline]
    fn on_event(ctx: Context, key: &[u8], event: &[u8], inspector: Inspector) {
        if let Some(histories) = histories() {
            histories.on_event(|| ctx.database(), key, event, &mut Inspected(inspector));
            serve_needs();
        }
    }

    fn on_departure(database: c_int, key: &[u8], set: Zset, is_eviction: bool) {
        if let Some(histories) = histories() {
            let departure = match is_eviction {
                true => Departure::Eviction,
                false if set.has_expired() => Departure::Expiry,
                false => Departure::Other,
            };
            histories.on_departure(database, key, &mut Set(set), departure);
            serve_needs();
        }
    }

    fn on_turn() {
        if let Some(histories) = histories() {
            histories.on_turn();
            serve_needs();
        }
    }
}
