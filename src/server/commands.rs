//! The commands: arguments to request, request to page, page to reply.

use std::ffi::c_int;

use redis_module::raw::{RedisModuleCtx, RedisModuleString};

use super::context::Context;
use super::guard::guarded;
use super::reply::{self, Reply};
use super::string::Str;
use super::zset::Zset;
use super::{OK, settings};
use crate::error::{Error, Result};
use crate::paging::{self, Seeker};
use crate::request::Request;

/// # Safety
/// Only the server calls this, as a command.
pub unsafe extern "C" fn zpage(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps the context and the arguments alive until this returns.
    let (ctx, argv) = unsafe { (Context::new(ctx), Str::from_argv(argv, argc)) };
    if let Err(error) = guarded(|| run(ctx, &argv[1..])).unwrap_or(Err(Error::Panicked)) {
        ctx.reply_error(&error);
    }
    OK
}

fn run(ctx: Context, args: &[Str]) -> Result<()> {
    let limits = settings::current();
    let (&key, request) = Request::parse(args, &limits)?;
    let mut set = Zset::open(ctx, key)?.map(Seeker::new);
    #[cfg(feature = "panic-probe")]
    assert!(key.bytes() != b"zpage:panic", "the probe went off");
    let page = paging::page(set.as_mut_slice(), &request, reply::form(&request.with))?;
    Reply::prepare(&request, &page, &limits)?.send(ctx);
    Ok(())
}
