//! Timers, and what can be done when one goes off.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::time::Duration;

use redis_module::raw::{RedisModuleCtx, RedisModuleTimerID};

use super::context::{Context, User};
use super::guard::{Shared, guarded};
use super::inspector::Inspector;
use super::invocation::Invocation;
use super::keys::Keys;
use super::string::OwnedStr;
use super::{OK, redis70};

/// A context that may have no client, and so serves only to set timers.
#[derive(Clone, Copy)]
pub struct Scheduler<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

impl Scheduler<'_> {
    /// # Safety
    /// The context outlives the result.
    pub(super) unsafe fn new(ctx: *mut RedisModuleCtx) -> Self {
        Self(ctx, PhantomData)
    }
}

impl<'a> From<Context<'a>> for Scheduler<'a> {
    fn from(ctx: Context<'a>) -> Self {
        Self(ctx.as_ptr(), PhantomData)
    }
}

/// Its ID never leaves this file, so it cannot be stopped once it has gone off.
pub struct Timer {
    id: Shared<Option<RedisModuleTimerID>>,
    callback: fn(&mut Alarm),
}

impl Timer {
    pub const fn new(callback: fn(&mut Alarm)) -> Self {
        Self { id: Shared::new(None), callback }
    }

    /// Replaces any earlier setting. It goes off in a later turn of the event loop, and no sooner than
    /// `delay` unless that is over a month.
    pub fn set(&'static self, scheduler: Scheduler, delay: Duration) {
        self.stop(scheduler);
        let millis = u32::try_from(delay.as_micros().div_ceil(1000)).unwrap_or(u32::MAX).max(1);
        let timer = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the context is live, and the callback gets the static that it expects.
        let id = unsafe { api!(RedisModule_CreateTimer(scheduler.0, millis.into(), Some(go_off), timer)) };
        *self.id.lock() = Some(id);
    }

    pub fn stop(&self, scheduler: Scheduler) {
        if let Some(id) = self.id.lock().take() {
            // SAFETY: the context is live, and the timer has not gone off.
            unsafe { api!(RedisModule_StopTimer(scheduler.0, id, ptr::null_mut())) };
        }
    }
}

/// A timer has gone off, outside every command and callback. It has a client of the server's own, and so no
/// way to reply.
pub struct Alarm<'a>(Context<'a>);

impl<'a> Alarm<'a> {
    pub fn scheduler(&self) -> Scheduler<'a> {
        self.0.into()
    }

    pub(super) fn context(&self) -> Context<'a> {
        self.0
    }

    pub fn inspector(&mut self) -> Inspector<'_> {
        // SAFETY: a timer has a client of the server's own.
        unsafe { Inspector::new(self.0, None) }
    }

    /// Lets `body` read the keys of a database, with `args` as its arguments, of which the first is a key.
    /// What it reads as the client is read as `user`, and is refused if there is no such user.
    /// `None` if `body` could not be run to its end.
    pub fn invoke<T>(
        &mut self,
        database: c_int,
        user: Option<&[u8]>,
        args: &[impl AsRef<[u8]>],
        body: impl FnOnce(Invocation) -> T,
    ) -> Option<T> {
        let (ctx, args) = (self.0, Vec::from_iter(args.iter().map(|arg| OwnedStr::new(arg.as_ref()))));
        // SAFETY: the context is live, and its client is not a user's.
        if unsafe { api!(RedisModule_SelectDb(ctx.as_ptr(), database)) } != OK {
            return None;
        }
        let user = user.and_then(|name| User::named(&OwnedStr::new(name)));
        let (mut outcome, argv) = (None, OwnedStr::as_strs(&args));
        // SAFETY: `self` is borrowed, so no key is open and these are the context's only keys.
        guarded(|| unsafe {
            let work = || {
                outcome = Some(body(Invocation { ctx, keys: Keys::new(ctx).for_user(user.as_ref()), argv }))
            };
            redis70::with_frozen_clock_for(ctx, argv[0], work)
        });
        outcome
    }
}

unsafe extern "C" fn go_off(ctx: *mut RedisModuleCtx, timer: *mut c_void) {
    // SAFETY: `set` gave the server a static of this type. The context is live, and has a client.
    let (timer, mut alarm) = unsafe { (&*timer.cast::<Timer>(), Alarm(Context::new(ctx))) };
    // The server frees its timer itself when this returns.
    *timer.id.lock() = None;
    guarded(|| (timer.callback)(&mut alarm));
}
