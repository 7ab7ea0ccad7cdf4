//! What a callback gets in order to read keys for a client.

use std::ffi::c_int;

use redis_module::raw::{RedisModuleCtx, RedisModuleString};

use super::context::Context;
use super::inspector::Inspector;
use super::keys::Keys;
use super::monitor::own_context;
use super::string::Str;

/// One call from a client.
pub struct Invocation<'a> {
    pub ctx: Context<'a>,
    pub keys: Keys<'a>,
    pub argv: &'a [Str<'a>],
}

impl Invocation<'_> {
    /// Lets `body` have it, and then lets `inspect` read keys without a trace. It needs observing to have started.
    pub fn then_inspect(self, body: impl FnOnce(Invocation), inspect: impl FnOnce(Inspector)) {
        body(self);
        // SAFETY: that context has a client of its own, and the call's keys are closed with the invocation.
        inspect(unsafe { Inspector::new(own_context(), None) });
    }

    /// # Safety
    /// They are what the server passed to the callback in progress, which makes only this one of them
    /// and does not let it outlive the call.
    pub(super) unsafe fn new(
        ctx: *mut RedisModuleCtx,
        argv: *mut *mut RedisModuleString,
        argc: c_int,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let ctx = Context::new(ctx);
            Self { ctx, keys: Keys::new(ctx), argv: Str::from_argv(argv, argc) }
        }
    }
}
