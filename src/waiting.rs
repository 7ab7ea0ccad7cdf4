//! Connects the core's waiters to the server's blocked clients, events and timer.

use std::ffi::c_int;

use zpage_core::request::Command;
use zpage_core::wait::{Ticket, TimerChange, WaiterRegistry};

use crate::api::{Alarm, BlockPermit, Blocked, Context, Failure, Invocation, Signaller, Str, Timer, Watcher};
use crate::attempt::{attempt, refuse, reply_failure};
use crate::host::{Client, unix_time};
use crate::{settings, stats};

static WAITERS: WaiterRegistry = WaiterRegistry::new();

/// Runs a command that waits, and blocks its client if there is no page yet.
pub fn start(invocation: Invocation, permit: BlockPermit, command: Command) {
    let ctx = invocation.ctx;
    if let Some(Some(parked)) = attempt(invocation, |call| WAITERS.start(call, command, ctx.database())) {
        permit.block::<Callbacks>(&parked.keys, parked.timeout, parked.ticket);
        stats::WAITS.add(1);
        update(ctx.into());
    }
}

/// Brings the timer and the count in `INFO` into line with the waiters.
fn update(timer: Timer) {
    stats::WAITERS.set(WAITERS.count());
    match WAITERS.timer_change(unix_time) {
        TimerChange::Keep => {}
        TimerChange::Set(delay) => timer.set::<Callbacks>(delay),
        TimerChange::Stop => timer.stop(),
    }
}

struct Callbacks;

impl Blocked for Callbacks {
    fn on_offer(ticket: Ticket, database: c_int, key: &[u8]) -> bool {
        WAITERS.on_offer(ticket, database, key)
    }

    fn wake(invocation: Invocation, ticket: Ticket) -> bool {
        let ctx = invocation.ctx;
        stats::WAKES.add(1);
        let has_replied = attempt(invocation, |call| WAITERS.wake(ticket, call)) != Some(false);
        update(ctx.into());
        has_replied
    }

    fn needs_keys_to_end(ticket: Ticket) -> bool {
        WAITERS.needs_last_look(ticket)
    }

    fn end_with_keys(invocation: Invocation, ticket: Ticket) {
        stats::WAKES.add(1);
        attempt(invocation, |call| WAITERS.finish(ticket, call));
    }

    fn end(ctx: Context, argv: &[Str], ticket: Ticket) {
        match WAITERS.give_up(ticket, &mut Client::new(ctx), &settings::current(), || ctx.is_denied(argv)) {
            Ok(()) => stats::PAGES.add(1),
            Err(error) => refuse(ctx, &error),
        }
    }

    fn reply_failure(ctx: Context, failure: Failure) {
        reply_failure(ctx, failure);
    }

    fn forget(timer: Timer, ticket: Ticket) {
        WAITERS.forget(ticket);
        update(timer);
    }
}

impl Watcher for Callbacks {
    fn on_write(database: c_int, key: &[u8]) -> bool {
        WAITERS.on_write(database, key)
    }

    fn on_new_data(signaller: Signaller) {
        WAITERS.on_new_data().iter().for_each(|(database, key)| signaller.signal(*database, key));
    }

    fn on_timer(alarm: Alarm) {
        let alarms = WAITERS.on_timer(unix_time());
        for (ticket, (database, key)) in alarms.unblock {
            if alarm.exists(database, &key) {
                alarm.unblock(ticket);
            }
        }
        alarms.signal.iter().for_each(|(database, key)| alarm.signaller.signal(*database, key));
        update(alarm.timer);
    }
}
