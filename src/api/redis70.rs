//! What Redis 7.0 leaves undone around a blocked client's callbacks. Later servers do all of it themselves.
//!
//! **After an offer that is declined, it takes that client for the current one.** If the client has tracking on,
//! its invalidations are then held back, and the server aborts or sends them to another client. So such a client is
//! not blocked. Outside a command the mistake would even outlast the client, so the module signals no key there.
//!
//! **It does not clean up after an offer that is declined.** Looking up an expired key deletes it, which queues a
//! `DEL` for the AOF and the replicas, and the server aborts if it finds that left over. Any command that is not
//! nested in another triggers the clean-up, so one is run.
//!
//! **It does not stop its clock in a timer or a timeout callback.** A key could expire, and be freed, while it is
//! open. Inside a command the clock stands still, so such a callback does its work inside one.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw;

use super::call::{CallError, CallFlags, CallReply, Failure, Query};
use super::context::{Context, client_flags};
use super::guard::guarded;
use super::string::{OwnedStr, Str, c_string};

/// Null, or the `&mut dyn FnMut()` that [`with_frozen_clock`] wants run.
static NESTED_WORK: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

fn is_affected() -> bool {
    // This function came in 7.2, which mended these faults.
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

pub(super) fn is_unsafe_to_block(ctx: Context) -> bool {
    let is_tracking = |flags: u64| flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_TRACKING) != 0;
    is_affected() && client_flags(ctx.client_id()).is_some_and(is_tracking)
}

/// Like [`with_frozen_clock`], where there is no call to send again. A cluster wants a `key` of this node.
///
/// # Safety
/// No key is open.
pub(super) unsafe fn with_frozen_clock_for(
    ctx: Context,
    key: Str,
    work: impl FnOnce(),
) -> Result<(), Failure> {
    let [name, timeout] = [&b"BZPAGE"[..], b"0"].map(OwnedStr::new);
    // SAFETY: the caller's promise, and this is a command of the module that blocks.
    unsafe { with_frozen_clock(ctx, &[name.as_str(), key, timeout.as_str()], work) }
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
