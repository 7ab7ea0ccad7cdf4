//! Sees every command before it runs, every change to a sorted set, and every sorted set that goes away.
//!
//! That costs all commands a little, so it can be turned on and off. Nothing here changes a command.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{
    self, RedisModuleCommandFilter, RedisModuleCommandFilterCtx, RedisModuleCtx, RedisModuleEvent,
    RedisModuleString,
};

use super::context::Context;
use super::guard::guarded;
use super::inspector::Inspector;
use super::string::Str;
use super::timer::Alarm;
use super::zset::{Key, Zset};
use super::{OK, no_touch};

const ZSET_EVENTS: c_int = raw::REDISMODULE_NOTIFY_ZSET as c_int;
const KEY_EVENT: RedisModuleEvent = RedisModuleEvent { id: raw::REDISMODULE_EVENT_KEY, dataver: 1 };

/// Null while nothing is observed.
static FILTER: AtomicPtr<RedisModuleCommandFilter> = AtomicPtr::new(ptr::null_mut());
/// A filter gets no context, so it has this one, which is never freed.
static FILTER_CONTEXT: AtomicPtr<RedisModuleCtx> = AtomicPtr::new(ptr::null_mut());
static IS_SUBSCRIBED: AtomicBool = AtomicBool::new(false);

pub trait Observer {
    /// A command is about to be checked, and then run or queued. The module's own calls do not come here.
    fn on_command(command: &Incoming, inspector: Inspector);

    /// A sorted set has changed, or is in the middle of that.
    fn on_event(ctx: Context, key: &[u8], event: &[u8]);

    /// A sorted set is about to be deleted or overwritten.
    fn on_departure(database: c_int, key: &[u8], set: Zset, is_eviction: bool);
}

/// Whether this server can tell a filter its client, and hand over a key that goes away. Both came in Redis 7.2.
pub fn can_observe() -> bool {
    has_api!(RedisModule_CommandFilterGetClientId)
}

pub fn is_observing() -> bool {
    !FILTER.load(Relaxed).is_null()
}

pub fn start_observing<O: Observer>(ctx: Context) {
    if is_observing() {
        return;
    }
    let (ctx, not_own) = (ctx.as_ptr(), raw::REDISMODULE_CMDFILTER_NOSELF as c_int);
    // SAFETY: the context is live, and the filter's context is there before the filter is.
    unsafe {
        if FILTER_CONTEXT.load(Relaxed).is_null() {
            FILTER_CONTEXT.store(api!(RedisModule_GetDetachedThreadSafeContext(ctx)), Relaxed);
        }
        FILTER.store(api!(RedisModule_RegisterCommandFilter(ctx, Some(on_command::<O>), not_own)), Relaxed);
        api!(RedisModule_SubscribeToServerEvent(ctx, KEY_EVENT, Some(on_departure::<O>)));
        if !IS_SUBSCRIBED.swap(true, Relaxed) {
            api!(RedisModule_SubscribeToKeyspaceEvents(ctx, ZSET_EVENTS, Some(on_event::<O>)));
        }
    }
}

/// Only Redis 8.2 and later can end a subscription to keyspace events. Elsewhere they are passed over.
pub fn stop_observing<O: Observer>(alarm: &mut Alarm) {
    let (ctx, filter) = (alarm.context().as_ptr(), FILTER.swap(ptr::null_mut(), Relaxed));
    if filter.is_null() {
        return;
    }
    no_touch::forget_all();
    // SAFETY: the context is live, the filter is registered, and during an alarm none of these callbacks is in progress.
    unsafe {
        api!(RedisModule_UnregisterCommandFilter(ctx, filter));
        api!(RedisModule_SubscribeToServerEvent(ctx, KEY_EVENT, None));
        if let Some(unsubscribe) = raw::RedisModule_UnsubscribeFromKeyspaceEvents {
            IS_SUBSCRIBED.store(unsubscribe(ctx, ZSET_EVENTS, Some(on_event::<O>)) != OK, Relaxed);
        }
    }
}

/// A command that nobody has checked yet.
pub struct Incoming<'a>(*mut RedisModuleCommandFilterCtx, PhantomData<&'a ()>);

impl Incoming<'_> {
    /// The number of its arguments, its name included.
    #[inline]
    pub fn count(&self) -> usize {
        // SAFETY: the filter's call is in progress.
        unsafe { api!(RedisModule_CommandFilterArgsCount(self.0)) }.try_into().unwrap_or(0)
    }

    #[inline]
    pub fn arg(&self, index: usize) -> Option<&[u8]> {
        let index = index.try_into().ok()?;
        // SAFETY: the filter's call is in progress. The server gives one of its arguments, or null.
        unsafe { Str::from_raw(api!(RedisModule_CommandFilterArgGet(self.0, index))) }.map(Str::bytes)
    }

    pub fn client(&self) -> u64 {
        // SAFETY: the filter's call is in progress.
        unsafe { api!(RedisModule_CommandFilterGetClientId(self.0)) }
    }
}

unsafe extern "C" fn on_command<O: Observer>(command: *mut RedisModuleCommandFilterCtx) {
    let command = Incoming(command, PhantomData);
    let client = no_touch::is_prone().then(|| command.client());
    // SAFETY: the context is never freed, and has a client of its own. A filter runs under the server's lock.
    let inspector = unsafe { Inspector::new(Context::new(FILTER_CONTEXT.load(Relaxed)), client) };
    guarded(|| O::on_command(&command, inspector));
    // This comes last, as the observer may have had the client cleared. `CLIENT` itself may have been renamed.
    if let Some(client) = client
        && command.arg(1).is_some_and(|word| word.eq_ignore_ascii_case(b"NO-TOUCH"))
    {
        no_touch::forget(client);
    }
}

unsafe extern "C" fn on_event<O: Observer>(
    ctx: *mut RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: *mut RedisModuleString,
) -> c_int {
    if is_observing() && !event.is_null() {
        // SAFETY: all three are live, and the context has a client in the key's database.
        let (ctx, event, key) = unsafe { (Context::new(ctx), CStr::from_ptr(event), Str::from_raw(key)) };
        guarded(|| key.map(|key| O::on_event(ctx, key.bytes(), event.to_bytes())));
    }
    OK
}

unsafe extern "C" fn on_departure<O: Observer>(
    ctx: *mut RedisModuleCtx,
    _: RedisModuleEvent,
    cause: u64,
    data: *mut c_void,
) {
    // SAFETY: the data of this event is a key that stays open until this returns, and the context has a client in
    // its database. The observer is given no way to look up another key.
    guarded(|| unsafe {
        let (ctx, handle) = (Context::new(ctx), (*data.cast::<raw::RedisModuleKeyInfo>()).key);
        let name = Str::from_raw(api!(RedisModule_GetKeyNameFromModuleKey(handle)).cast_mut())?;
        let set = Zset::new(ctx, name, Key::lent(handle)?)?;
        O::on_departure(ctx.database(), name.bytes(), set, cause == raw::REDISMODULE_SUBEVENT_KEY_EVICTED);
        Some(())
    });
}
