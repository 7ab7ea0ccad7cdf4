//! Connects the core's waiters to the server's blocked clients, events and timer.

use std::ffi::c_int;
use std::sync::Once;

use zpage_core::error::Error;
use zpage_core::history::Histories;
use zpage_core::request::Command;
use zpage_core::wait::{Ticket, TimerChange, TimerLook};

use crate::api::{
    self, Alarm, BlockPermit, Blocked, Context, Failure, Invocation, Scheduler, Str, Timer, WriteWatcher,
};
use crate::attempt::{attempt, refuse, reply_failure, run};
use crate::host::{Client, unix_time};
use crate::registry::WAITERS;
use crate::{history, settings, stats};

static TIMER: Timer = Timer::new(on_timer);
/// A server on which nobody waits is spared the cost of watching writes.
static WATCH: Once = Once::new();

/// Runs a command that waits, and blocks its client if there is no page yet.
pub fn start(invocation: Invocation, permit: BlockPermit, command: Command) {
    let ctx = invocation.ctx;
    attempt(invocation, |call| {
        let Some(parked) = WAITERS.start(call, command, ctx.database())? else { return Ok(()) };
        if permit.is_unsafe() {
            WAITERS.forget(parked.ticket);
            return Err(Error::TrackedWait);
        } else if !permit.block::<Callbacks>(&parked.keys, parked.timeout, parked.ticket) {
            return WAITERS.finish(parked.ticket, call);
        }
        WATCH.call_once(|| api::watch_writes::<Callbacks>(ctx));
        stats::WAITS.add(1);
        update(ctx.into());
        Ok(())
    });
}

pub fn on_new_data(ctx: Context) {
    WAITERS.on_new_data();
    update(ctx.into());
}

pub fn on_alerts(histories: &Histories) {
    histories.take_alerts(|database, key| WAITERS.on_alert(database, key));
    update(api::own_context().into());
}

/// Brings the timer and the count in `INFO` into line with the waiters.
fn update(scheduler: Scheduler) {
    stats::WAITERS.set(WAITERS.count());
    match WAITERS.timer_change(unix_time) {
        TimerChange::Keep => {}
        TimerChange::Set(delay) => TIMER.set(scheduler, delay),
        TimerChange::Stop => TIMER.stop(scheduler),
    }
}

fn on_timer(alarm: &mut Alarm) {
    WAITERS.on_timer(unix_time());
    while let Some(TimerLook { ticket, database, keys, user }) = WAITERS.next_timer_look() {
        stats::WAKES.add(1);
        let look = |invocation: Invocation| run(invocation, |call| WAITERS.look_on_timer(ticket, call));
        if alarm.invoke(database, user.as_deref(), &keys, look) != Some(Ok(true)) {
            WAITERS.on_serve(ticket);
            api::unblock(alarm, ticket);
        }
    }
    update(alarm.scheduler());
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
        match WAITERS.give_up(
            ticket,
            &mut Client::new(ctx),
            &settings::current(),
            history::histories(),
            unix_time(),
            || ctx.is_denied(argv),
        ) {
            Ok(()) => stats::PAGES.add(1),
            Err(error) => refuse(ctx, &error),
        }
    }

    fn reply_failure(ctx: Context, failure: Failure) {
        reply_failure(ctx, failure);
    }

    fn forget(scheduler: Scheduler, ticket: Ticket) {
        WAITERS.forget(ticket);
        update(scheduler);
    }
}

impl WriteWatcher for Callbacks {
    fn on_write(database: c_int, key: &[u8]) -> bool {
        WAITERS.on_write(database, key)
    }
}
