//! What Redis 7.0 leaves undone around a blocked client's callbacks. Later servers do both themselves.
//!
//! **It does not clean up after an offer that is declined.** Looking up an expired key deletes it, which
//! queues a `DEL` for the AOF and the replicas, and an invalidation for a client with tracking. The server
//! sends both on after a command, and aborts if it finds either left over. Any command that is not nested
//! in another triggers that clean-up, so one is run.
//!
//! **It does not stop its clock in a timeout callback.** A key could expire, and be freed, while it is
//! open. Inside a command the clock stands still, so such a callback does its work inside one.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent};

use super::call::{CallError, CallFlags, CallReply, Failure, Query};
use super::context::Context;
use super::guard::guarded;
use super::string::{Str, c_string};

static HAS_OFFERED: AtomicBool = AtomicBool::new(false);
/// Null, or the `&mut dyn FnMut()` that [`with_frozen_clock`] wants run.
static NESTED_WORK: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

fn is_affected() -> bool {
    // This function came in 7.2, which mended both.
    !has_api!(RedisModule_AddPostNotificationJob)
}

/// # Safety
/// No key is open.
pub(super) unsafe fn flush_side_effects(ctx: Context) -> Result<(), Failure> {
    if is_affected() {
        // SAFETY: the caller's promise.
        let reply = unsafe { CallReply::of(ctx, CallFlags::Plain, Query::Ping, &[]) };
        reply.map_err(|error| Failure::Call(error, Query::Ping.name()))?;
    }
    Ok(())
}

/// After a declined offer the server takes that client for the current one. If it then expires the next
/// signalled key itself, an invalidation is left over with no callback to follow. So the clean-up is
/// triggered once more before the server checks.
pub(super) fn subscribe(ctx: Context) {
    if is_affected() {
        let event = RedisModuleEvent { id: raw::REDISMODULE_EVENT_EVENTLOOP, dataver: 1 };
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_SubscribeToServerEvent(ctx.as_ptr(), event, Some(on_event_loop))) };
    }
}

pub(super) fn note_offer() {
    HAS_OFFERED.store(true, Relaxed);
}

unsafe extern "C" fn on_event_loop(
    ctx: *mut RedisModuleCtx,
    _: RedisModuleEvent,
    stage: u64,
    _: *mut c_void,
) {
    if stage == raw::REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP && HAS_OFFERED.swap(false, Relaxed) {
        // SAFETY: the context is live and has a client of the server's own, and no command is in progress.
        guarded(|| unsafe { flush_side_effects(Context::new(ctx)) });
    }
}

/// Runs `work` while no key can expire. Where that takes a command, it sends `argv` to the module again.
///
/// # Safety
/// No key is open, and `argv` is a call of one of this module's commands that block.
pub(super) unsafe fn with_frozen_clock(
    ctx: Context,
    argv: &[Str],
    work: impl FnOnce(),
) -> Result<(), Failure> {
    const NAME: &str = "the waiting command";
    let Some((name, args)) = argv.split_first().filter(|_| is_affected()) else {
        work();
        return Ok(());
    };
    let (name, mut work, mut has_finished) =
        (c_string(&String::from_utf8_lossy(name.bytes())), Some(work), false);
    let mut run = || has_finished = work.take().and_then(guarded).is_some();
    let mut run: &mut dyn FnMut() = &mut run;
    NESTED_WORK.store((&raw mut run).cast(), Relaxed);
    // SAFETY: the caller's promise, and the pointer to `run` is taken back before that is gone.
    let error = unsafe { CallReply::of_named(ctx, CallFlags::Plain, &name, args) }.err();
    match (NESTED_WORK.swap(ptr::null_mut(), Relaxed).is_null(), has_finished) {
        (true, true) => Ok(()),
        (true, false) => Err(Failure::Panic),
        (false, _) => Err(Failure::Call(error.unwrap_or(CallError::Other), NAME)),
    }
}

/// For the start of a command that blocks. Returns whether the command only served to freeze the clock.
pub(super) fn run_nested_work(ctx: Context) -> bool {
    let work = NESTED_WORK.swap(ptr::null_mut(), Relaxed);
    // SAFETY: `with_frozen_clock` is in progress further up the stack, and does not touch its closure meanwhile.
    let Some(work) = (unsafe { work.cast::<&mut dyn FnMut()>().as_mut() }) else { return false };
    work();
    ctx.reply_nil();
    true
}
