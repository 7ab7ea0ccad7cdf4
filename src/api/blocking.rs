//! Blocking a client on keys, and the callbacks by which the server ends that.
//!
//! The server is given only a ticket for each client, and never a pointer, so that no order of its
//! callbacks can leave one dangling. What a callback may do is in the types that it gets: only a command
//! has a [`BlockPermit`], and only a callback in which keys are safe to read has an [`Invocation`].

use std::collections::BTreeMap;
use std::ffi::{c_int, c_longlong, c_void};
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::Duration;

use redis_module::raw::{self, RedisModuleBlockedClient, RedisModuleCtx, RedisModuleString};

use super::call::Failure;
use super::context::Context;
use super::guard::{Shared, guarded};
use super::invocation::Invocation;
use super::string::Str;
use super::timer::{Alarm, Scheduler};
use super::{ERR, OK, redis70};

/// The server adds a timeout to its clock, in 64 bits.
const LONGEST_TIMEOUT_MS: u128 = 9_200_000_000_000_000_000;

/// The server's handles of the clients that are blocked and have had no reply.
static HANDLES: Shared<BTreeMap<NonZeroUsize, AtomicPtr<RedisModuleBlockedClient>>> =
    Shared::new(BTreeMap::new());

/// What is done for blocked clients. Each is known by its ticket.
pub trait Blocked {
    /// The server offers it one of its keys. Returns whether it wants to [`Self::wake`].
    fn on_offer(ticket: NonZeroUsize, database: c_int, key: &[u8]) -> bool;

    /// Returns whether it has replied. If not, it stays blocked.
    fn wake(invocation: Invocation, ticket: NonZeroUsize) -> bool;

    /// It has timed out or been unblocked, and must reply. Returns whether that takes its keys.
    fn needs_keys_to_end(ticket: NonZeroUsize) -> bool;

    /// Replies for one that does need them.
    fn end_with_keys(invocation: Invocation, ticket: NonZeroUsize);

    /// Replies for one that does not.
    fn end(ctx: Context, argv: &[Str], ticket: NonZeroUsize);

    /// Replies in place of any of these, if it panicked or could not be called.
    fn reply_failure(ctx: Context, failure: Failure);

    /// The one callback that always comes, last.
    fn forget(scheduler: Scheduler, ticket: NonZeroUsize);
}

/// Leave to block the client of the command in progress, once.
pub struct BlockPermit<'a>(Context<'a>);

impl<'a> BlockPermit<'a> {
    /// `None` in a transaction, a script, or a call from another module that cannot wait.
    ///
    /// # Safety
    /// `ctx` is that of a command, and gets no other permit.
    pub(super) unsafe fn new(ctx: Context<'a>) -> Option<Self> {
        let forbidding = raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
            | raw::REDISMODULE_CTX_FLAGS_MULTI
            | raw::REDISMODULE_CTX_FLAGS_LUA;
        (!ctx.has_any_flag(forbidding)).then_some(Self(ctx))
    }

    /// Whether blocking this client could crash the server.
    pub fn is_unsafe(&self) -> bool {
        redis70::is_unsafe_to_block(self.0)
    }

    /// A zero timeout is for ever. Returns false if the server will not block the client, as Valkey 9 will not
    /// one that has subscribed to a channel. It then gets no callback.
    pub fn block<B: Blocked>(self, keys: &[Str], timeout: Duration, ticket: NonZeroUsize) -> bool {
        assert!(!keys.is_empty() && !HANDLES.lock().contains_key(&ticket));
        // SAFETY: the context is a command's that may block, the server copies the names, and it does
        // not follow the ticket. That is not null, or `forget` would not be called.
        let handle = unsafe {
            api!(RedisModule_BlockClientOnKeys(
                self.0.as_ptr(),
                Some(offer::<B>),
                Some(end::<B>),
                Some(forget::<B>),
                timeout.as_millis().min(LONGEST_TIMEOUT_MS) as c_longlong,
                keys.as_ptr().cast_mut().cast(),
                c_int::try_from(keys.len()).expect("they are arguments of a command"),
                ptr::without_provenance_mut(ticket.get()),
            ))
        };
        HANDLES.lock().extend((!handle.is_null()).then_some((ticket, handle.into())));
        !handle.is_null()
    }
}

/// Ends a client's wait as its timeout would, if it is still blocked.
pub fn unblock(_: &mut Alarm, ticket: NonZeroUsize) {
    let handle = HANDLES.lock().get(&ticket).map(|handle| handle.load(Relaxed));
    if let Some(handle) = handle {
        // SAFETY: the server frees a handle only after `forget`, which takes it out of the map. During an
        // alarm no key is open, and no callback of the client is in progress.
        unsafe { api!(RedisModule_UnblockClient(handle, ptr::null_mut())) };
    }
}

fn drop_handle(ticket: NonZeroUsize) {
    HANDLES.lock().remove(&ticket);
}

/// # Safety
/// The context is live, and is that of a callback for a blocked client.
unsafe fn ticket_of(ctx: *mut RedisModuleCtx) -> NonZeroUsize {
    // SAFETY: the caller's promise.
    let ticket = unsafe { api!(RedisModule_GetBlockedClientPrivateData(ctx)) };
    NonZeroUsize::new(ticket.addr()).unwrap_or(NonZeroUsize::MAX)
}

unsafe extern "C" fn offer<B: Blocked>(
    raw_ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps them alive until this returns, and the context has the blocked client.
    let (invocation, ticket, key) = unsafe {
        let key = Str::from_raw(api!(RedisModule_GetBlockedClientReadyKey(raw_ctx)));
        (Invocation::new(raw_ctx, argv, argc), ticket_of(raw_ctx), key)
    };
    let ctx = invocation.ctx;
    let has_replied = guarded(|| {
        if !B::on_offer(ticket, ctx.database(), key.map_or(b"", Str::bytes)) {
            return Ok(false);
        } else if B::wake(invocation, ticket) {
            return Ok(true);
        }
        // SAFETY: the invocation is gone, and its open keys with it.
        unsafe { redis70::flush_side_effects(ctx) }.map(|()| false)
    });
    match has_replied.unwrap_or(Err(Failure::Panic)) {
        Ok(false) => return ERR,
        Ok(true) => {}
        Err(failure) => _ = guarded(|| B::reply_failure(ctx, failure)),
    }
    drop_handle(ticket);
    OK
}

unsafe extern "C" fn end<B: Blocked>(
    raw_ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps them alive until this returns, and the context has the blocked client.
    let (invocation, ticket) = unsafe { (Invocation::new(raw_ctx, argv, argc), ticket_of(raw_ctx)) };
    let Invocation { ctx, argv, .. } = invocation;
    drop_handle(ticket);
    let outcome = guarded(|| match B::needs_keys_to_end(ticket) {
        // SAFETY: the arguments are those of a command of this module that blocks.
        true => unsafe { redis70::with_frozen_clock(ctx, argv, || B::end_with_keys(invocation, ticket)) },
        false => {
            B::end(ctx, argv, ticket);
            Ok(())
        }
    });
    if let Err(failure) = outcome.unwrap_or(Err(Failure::Panic)) {
        guarded(|| B::reply_failure(ctx, failure));
    }
    OK
}

unsafe extern "C" fn forget<B: Blocked>(ctx: *mut RedisModuleCtx, ticket: *mut c_void) {
    if let Some(ticket) = NonZeroUsize::new(ticket.addr()) {
        drop_handle(ticket);
        // SAFETY: the context is live until this returns.
        guarded(|| B::forget(unsafe { Scheduler::new(ctx) }, ticket));
    }
}
