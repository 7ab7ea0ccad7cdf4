//! What the server tells the module of: writes to sorted sets, data that is replaced as a whole, and settings.

use std::ffi::{c_char, c_int, c_void};
use std::ops::RangeInclusive;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleString};

use super::context::Context;
use super::guard::guarded;
use super::observing::{self, Observer};
use super::string::Str;
use super::{OK, slots};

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

/// How the data of whole databases or slots is replaced.
pub enum Replacement {
    /// This database is emptied, or all are.
    Flush(Option<c_int>),
    Swap([c_int; 2]),
    /// A load has started or failed.
    Loading,
    Loaded,
    /// These slots come or go.
    Slots(Vec<RangeInclusive<u16>>),
}

pub trait ServerEvents {
    type Observer: Observer;

    fn on_new_data(ctx: Context, replacement: &Replacement);

    /// `CONFIG SET` has changed a setting of the server or of a module.
    fn on_config(ctx: Context);

    /// Another module has been loaded or unloaded.
    fn on_module_change();
}

/// These events are rare, so they cost other commands nothing. A server refuses those that it does not have.
pub(super) fn watch_server<E: ServerEvents>(ctx: Context) {
    // The subscription to loading must not be the last. See `observing::on_loading`.
    let ids = [
        raw::REDISMODULE_EVENT_CONFIG,
        raw::REDISMODULE_EVENT_FLUSHDB,
        raw::REDISMODULE_EVENT_LOADING,
        raw::REDISMODULE_EVENT_MODULE_CHANGE,
        raw::REDISMODULE_EVENT_SWAPDB,
    ];
    for &id in ids.iter().chain(slots::events()) {
        let event = RedisModuleEvent { id, dataver: 1 };
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_SubscribeToServerEvent(ctx.as_ptr(), event, Some(on_server_event::<E>))) };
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

unsafe extern "C" fn on_server_event<E: ServerEvents>(
    ctx: *mut RedisModuleCtx,
    event: RedisModuleEvent,
    stage: u64,
    data: *mut c_void,
) {
    // SAFETY: the context is live and has a client of the server's own, and each event has data of its own type.
    guarded(|| unsafe {
        let ctx = Context::new(ctx);
        let replacement = match event.id {
            raw::REDISMODULE_EVENT_CONFIG => return E::on_config(ctx),
            raw::REDISMODULE_EVENT_MODULE_CHANGE => return E::on_module_change(),
            raw::REDISMODULE_EVENT_FLUSHDB => {
                let database = (*data.cast::<raw::RedisModuleFlushInfo>()).dbnum;
                Replacement::Flush((database >= 0).then_some(database))
            }
            raw::REDISMODULE_EVENT_SWAPDB => {
                let swap = &*data.cast::<raw::RedisModuleSwapDbInfo>();
                Replacement::Swap([swap.dbnum_first, swap.dbnum_second])
            }
            raw::REDISMODULE_EVENT_LOADING => {
                let has_ended = stage == raw::REDISMODULE_SUBEVENT_LOADING_ENDED;
                let has_started = !has_ended && stage != raw::REDISMODULE_SUBEVENT_LOADING_FAILED;
                observing::on_loading::<E::Observer>(ctx, has_started);
                if has_ended { Replacement::Loaded } else { Replacement::Loading }
            }
            id => Replacement::Slots(slots::affected(id, stage, data)),
        };
        E::on_new_data(ctx, &replacement);
    });
}
