//! What a callback gets in order to read keys for a client.

use std::ffi::c_int;

use redis_module::raw::{RedisModuleCtx, RedisModuleString};

use super::context::Context;
use super::keys::Keys;
use super::string::Str;

/// One call from a client.
pub struct Invocation<'a> {
    pub ctx: Context<'a>,
    pub keys: Keys<'a>,
    pub argv: &'a [Str<'a>],
}

impl Invocation<'_> {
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
