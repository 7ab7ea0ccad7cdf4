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
use super::monitor::{make_own_context, own_context};
use super::string::Str;
use super::timer::Alarm;
use super::zset::{Key, Zset};
use super::{OK, no_touch};

const ZSET_EVENTS: c_int = raw::REDISMODULE_NOTIFY_ZSET as c_int;
static DEPARTURES: Subscription = Subscription::new(raw::REDISMODULE_EVENT_KEY);
static TURNS: Subscription = Subscription::new(raw::REDISMODULE_EVENT_EVENTLOOP);

/// Null while nothing is observed.
static FILTER: AtomicPtr<RedisModuleCommandFilter> = AtomicPtr::new(ptr::null_mut());
static IS_SUBSCRIBED: AtomicBool = AtomicBool::new(false);

pub trait Observer {
    /// A command is about to be checked, and then run or queued. The module's own calls do not come here.
    fn on_command(command: &Incoming, inspector: Inspector);

    /// A sorted set has changed, or is in the middle of that.
    fn on_event(ctx: Context, key: &[u8], event: &[u8], inspector: Inspector);

    /// A sorted set is about to be deleted or overwritten.
    fn on_departure(database: c_int, key: &[u8], set: Zset, is_eviction: bool);

    /// The server is about to sleep. This comes only after [`watch_turns`].
    fn on_turn();
}

/// A subscription to a server event. Ending one that is not there would make the server call a null pointer.
struct Subscription {
    id: u64,
    is_on: AtomicBool,
}

impl Subscription {
    const fn new(id: u64) -> Self {
        Self { id, is_on: AtomicBool::new(false) }
    }

    /// # Safety
    /// The callback is for this event. To end it, the server is not in the middle of it or about to come to it in
    /// its list of subscriptions.
    unsafe fn set(&self, ctx: Context, callback: raw::RedisModuleEventCallback) {
        if self.is_on.load(Relaxed) != callback.is_some() {
            self.is_on.store(callback.is_some(), Relaxed);
            let event = RedisModuleEvent { id: self.id, dataver: 1 };
            // SAFETY: the context is live, and the caller's promise.
            unsafe { api!(RedisModule_SubscribeToServerEvent(ctx.as_ptr(), event, callback)) };
        }
    }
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
    make_own_context(ctx);
    watch_departures::<O>(ctx);
    let (ctx, not_own) = (ctx.as_ptr(), raw::REDISMODULE_CMDFILTER_NOSELF as c_int);
    // SAFETY: the context is live, and the filter's context is there before the filter is.
    unsafe {
        FILTER.store(api!(RedisModule_RegisterCommandFilter(ctx, Some(on_command::<O>), not_own)), Relaxed);
        if !IS_SUBSCRIBED.swap(true, Relaxed) {
            api!(RedisModule_SubscribeToKeyspaceEvents(ctx, ZSET_EVENTS, Some(on_event::<O>)));
        }
    }
}

/// The server's event of a key that goes away retains the key's name. A load that replaces a key has that name on
/// the stack, and the server would abort. So the event is off while data is loaded in place.
///
/// # Safety
/// The server is in the module's callback for loading, after which comes another of its lasting subscriptions.
pub(super) unsafe fn on_loading<O: Observer>(ctx: Context, has_started: bool) {
    if has_started && !ctx.has_any_flag(raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING) {
        // SAFETY: the caller's promise.
        unsafe { DEPARTURES.set(ctx, None) };
    } else if is_observing() {
        watch_departures::<O>(ctx);
    }
}

fn watch_departures<O: Observer>(ctx: Context) {
    // SAFETY: the callback is for this event.
    unsafe { DEPARTURES.set(ctx, Some(on_departure::<O>)) };
}

/// This costs each turn of the event loop a little.
#[inline]
pub fn watch_turns<O: Observer>() {
    // SAFETY: the callback is for this event.
    unsafe { TURNS.set(own_context(), Some(on_turn::<O>)) };
}

pub fn stop_watching_turns(alarm: &mut Alarm) {
    // SAFETY: during an alarm no server event is in progress.
    unsafe { TURNS.set(alarm.context(), None) };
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
        DEPARTURES.set(alarm.context(), None);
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
    // SAFETY: that context has a client of its own.
    let inspector = unsafe { Inspector::new(own_context(), client) };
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
        // SAFETY: that client is the server's own.
        let inspector = unsafe { Inspector::new(ctx, None) };
        guarded(|| key.map(|key| O::on_event(ctx, key.bytes(), event.to_bytes(), inspector)));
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

unsafe extern "C" fn on_turn<O: Observer>(
    _: *mut RedisModuleCtx,
    _: RedisModuleEvent,
    stage: u64,
    _: *mut c_void,
) {
    if stage == raw::REDISMODULE_SUBEVENT_EVENTLOOP_BEFORE_SLEEP {
        guarded(O::on_turn);
    }
}
