//! How the server calls a command.

use std::ffi::c_int;
use std::ops::Range;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};

use super::blocking::BlockPermit;
use super::call::Failure;
use super::context::Context;
use super::guard::guarded;
use super::invocation::Invocation;
use super::string::Str;
use super::{OK, redis70};

/// The commands read their keys. Without these flags, a user with read access alone is refused.
pub(super) const KEY_FLAGS: u32 = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;

pub trait Handler {
    const IS_BLOCKING: bool;

    /// It gets a permit if it is a command that blocks, and its client may be blocked.
    fn run(invocation: Invocation, permit: Option<BlockPermit>);

    /// Replies in place of a `run` that panicked.
    fn reply_failure(ctx: Context, failure: Failure);

    /// Asked only of a command with a number of keys.
    fn key_positions(argv: &[Str]) -> Range<usize>;
}

/// # Safety
/// Only the server calls this, as a command or to learn a call's keys.
pub(super) unsafe extern "C" fn dispatch<H: Handler>(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps them alive until this returns. A context that asks for keys has no
    // client, and is not passed on.
    let (invocation, is_asking_for_keys) =
        unsafe { (Invocation::new(ctx, argv, argc), api!(RedisModule_IsKeysPositionRequest(ctx)) != 0) };
    let Invocation { ctx: context, argv, .. } = invocation;
    if is_asking_for_keys {
        let has_flags = has_api!(RedisModule_KeyAtPosWithFlags);
        for position in
            guarded(|| H::key_positions(argv)).unwrap_or_default().take_while(|&at| at < argv.len())
        {
            // SAFETY: the context is live, and the position is within the arguments.
            unsafe {
                match has_flags {
                    true => api!(RedisModule_KeyAtPosWithFlags(ctx, position as c_int, KEY_FLAGS as c_int)),
                    false => api!(RedisModule_KeyAtPos(ctx, position as c_int)),
                }
            }
        }
    } else if !(H::IS_BLOCKING && redis70::run_nested_work(context)) {
        // SAFETY: this is a command's context, and its one permit.
        let permit = if H::IS_BLOCKING { unsafe { BlockPermit::new(context) } } else { None };
        if guarded(|| H::run(invocation, permit)).is_none() {
            guarded(|| H::reply_failure(context, Failure::Panic));
        }
    }
    OK
}
