//! What happens outside any blocked client's callbacks: writes, new data, and the module's one timer.

use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleString, RedisModuleTimerID};

use super::context::Context;
use super::guard::{Shared, guarded};
use super::keys::Keys;
use super::string::{OwnedStr, Str};
use super::{OK, blocking, redis70};

static IS_SUBSCRIBED: AtomicBool = AtomicBool::new(false);
static TIMER: Shared<Option<RedisModuleTimerID>> = Shared::new(None);

/// What the module is told of, from the first time that it blocks a client.
pub trait Watcher {
    /// A sorted set has changed, or a key has been created. Returns whether to signal the key.
    fn on_write(database: c_int, key: &[u8]) -> bool;

    /// A data set has been loaded, or two databases have been swapped.
    fn on_new_data(signaller: Signaller);

    /// The timer has gone off, and is no longer set.
    fn on_timer(alarm: Alarm);
}

/// Signals keys of any database. It has a client of the server's own, and so no way to reply.
#[derive(Clone, Copy)]
pub struct Signaller<'a>(Context<'a>);

impl Signaller<'_> {
    /// Has the key offered to the clients that are blocked on it, if it exists by then.
    pub fn signal(self, database: c_int, key: &[u8]) {
        if self.select(database) {
            // SAFETY: the context and the name are live. This only notes the name.
            unsafe { api!(RedisModule_SignalKeyAsReady(self.0.as_ptr(), OwnedStr::new(key).as_ptr())) }
        }
    }

    fn select(self, database: c_int) -> bool {
        // SAFETY: the context is live, and its client is not a user's.
        OK == unsafe { api!(RedisModule_SelectDb(self.0.as_ptr(), database)) }
    }
}

/// What can be done when the timer goes off.
pub struct Alarm<'a> {
    pub signaller: Signaller<'a>,
    pub timer: Timer<'a>,
}

impl Alarm<'_> {
    pub fn exists(&self, database: c_int, key: &[u8]) -> bool {
        // SAFETY: no other `Keys` of this context is alive, and this one leaves no key open.
        self.signaller.select(database) && unsafe { Keys::new(self.signaller.0) }.peek(key).is_some()
    }

    /// Ends a client's wait as its timeout would, if it is still blocked.
    pub fn unblock(&self, ticket: NonZeroUsize) {
        // SAFETY: the timer runs outside every command and callback, and holds no key open.
        unsafe { blocking::unblock(ticket) }
    }
}

/// The module's one timer. Its ID never leaves this file, so it cannot be stopped once it has gone off.
#[derive(Clone, Copy)]
pub struct Timer<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

impl Timer<'_> {
    /// # Safety
    /// The context outlives the result. It need not have a client.
    pub(super) unsafe fn new(ctx: *mut RedisModuleCtx) -> Self {
        Self(ctx, PhantomData)
    }

    /// Replaces any earlier setting. It goes off no sooner than `delay`, unless that is over a month.
    pub fn set<W: Watcher>(self, delay: Duration) {
        self.stop();
        let millis = u32::try_from(delay.as_micros().div_ceil(1000)).unwrap_or(u32::MAX).max(1);
        // SAFETY: the context is live.
        let id = unsafe {
            api!(RedisModule_CreateTimer(self.0, millis.into(), Some(on_timer::<W>), ptr::null_mut()))
        };
        *TIMER.lock() = Some(id);
    }

    pub fn stop(self) {
        if let Some(id) = TIMER.lock().take() {
            // SAFETY: the context is live, and the timer has not gone off.
            unsafe { api!(RedisModule_StopTimer(self.0, id, ptr::null_mut())) };
        }
    }
}

impl<'a> From<Context<'a>> for Timer<'a> {
    fn from(ctx: Context<'a>) -> Self {
        Self(ctx.as_ptr(), PhantomData)
    }
}

/// A static can survive `MODULE UNLOAD`, and subscriptions do not.
pub(super) fn forget_subscriptions() {
    IS_SUBSCRIBED.store(false, Relaxed);
}

/// Watching adds to every write of a sorted set, so a server on which nobody waits is spared it.
pub(super) fn subscribe<W: Watcher>(ctx: Context) {
    // Subscriptions to keys add up, so they are made once.
    if IS_SUBSCRIBED.swap(true, Relaxed) {
        return;
    }
    let writes = raw::REDISMODULE_NOTIFY_ZSET as c_int | raw::REDISMODULE_NOTIFY_NEW;
    // SAFETY: the context is live.
    unsafe {
        api!(RedisModule_SubscribeToKeyspaceEvents(ctx.as_ptr(), writes, Some(on_write::<W>)));
        for id in [raw::REDISMODULE_EVENT_LOADING, raw::REDISMODULE_EVENT_SWAPDB] {
            let event = RedisModuleEvent { id, dataver: 1 };
            api!(RedisModule_SubscribeToServerEvent(ctx.as_ptr(), event, Some(on_new_data::<W>)));
        }
    }
    redis70::subscribe(ctx);
}

unsafe extern "C" fn on_timer<W: Watcher>(ctx: *mut RedisModuleCtx, _: *mut c_void) {
    // The server frees the timer itself when this returns.
    *TIMER.lock() = None;
    // SAFETY: the context is live, and has a client of the server's own.
    let ctx = unsafe { Context::new(ctx) };
    guarded(|| W::on_timer(Alarm { signaller: Signaller(ctx), timer: ctx.into() }));
}

unsafe extern "C" fn on_write<W: Watcher>(
    ctx: *mut RedisModuleCtx,
    _: c_int,
    _: *const c_char,
    key: *mut RedisModuleString,
) -> c_int {
    // SAFETY: the context and the name are live, and the context has a client in the key's database.
    unsafe {
        let (database, name) = (Context::new(ctx).database(), Str::from_raw(key));
        if name.is_some_and(|name| guarded(|| W::on_write(database, name.bytes())) != Some(false)) {
            api!(RedisModule_SignalKeyAsReady(ctx, key));
        }
    }
    OK
}

unsafe extern "C" fn on_new_data<W: Watcher>(
    ctx: *mut RedisModuleCtx,
    event: RedisModuleEvent,
    stage: u64,
    _: *mut c_void,
) {
    if event.id == raw::REDISMODULE_EVENT_SWAPDB || stage == raw::REDISMODULE_SUBEVENT_LOADING_ENDED {
        // SAFETY: the context is live, and has a client of the server's own.
        guarded(|| W::on_new_data(Signaller(unsafe { Context::new(ctx) })));
    }
}
