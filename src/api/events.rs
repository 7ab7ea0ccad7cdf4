//! What the server tells the module of: writes to sorted sets, and data that is replaced as a whole.

use std::ffi::{c_char, c_int, c_void};

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleString};

use super::OK;
use super::context::Context;
use super::guard::guarded;
use super::string::Str;

pub trait WriteWatcher {
    /// A sorted set has changed. Returns whether to offer the key to the clients that are blocked on it.
    fn on_write(database: c_int, key: &[u8]) -> bool;
}

/// Watching adds to every write of a sorted set, and each call of this adds again.
///
/// It must not watch `NEW` or `GENERIC` events. With a subscription to either, Valkey 9.0 and 9.1 leave a client
/// that runs `MOVE` or `COPY ... DB` in the other database. The server offers a key that it creates by itself.
pub fn watch_writes<W: WriteWatcher>(ctx: Context) {
    let writes = raw::REDISMODULE_NOTIFY_ZSET as c_int;
    // SAFETY: the context is live.
    unsafe { api!(RedisModule_SubscribeToKeyspaceEvents(ctx.as_ptr(), writes, Some(on_write::<W>))) };
}

pub trait NewData {
    /// A data set has been loaded, or two databases have been swapped.
    fn on_new_data(ctx: Context);
}

/// These events are rare, so they cost other commands nothing.
pub(super) fn watch_new_data<N: NewData>(ctx: Context) {
    for id in [raw::REDISMODULE_EVENT_LOADING, raw::REDISMODULE_EVENT_SWAPDB] {
        let event = RedisModuleEvent { id, dataver: 1 };
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_SubscribeToServerEvent(ctx.as_ptr(), event, Some(on_new_data::<N>))) };
    }
}

unsafe extern "C" fn on_write<W: WriteWatcher>(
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

unsafe extern "C" fn on_new_data<N: NewData>(
    ctx: *mut RedisModuleCtx,
    event: RedisModuleEvent,
    stage: u64,
    _: *mut c_void,
) {
    if event.id == raw::REDISMODULE_EVENT_SWAPDB || stage == raw::REDISMODULE_SUBEVENT_LOADING_ENDED {
        // SAFETY: the context is live, and has a client of the server's own.
        guarded(|| N::on_new_data(unsafe { Context::new(ctx) }));
    }
}
