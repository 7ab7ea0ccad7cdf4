//! What happens when the server loads the library.

use std::ffi::c_int;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};

use super::context::Context;
use super::guard::{guarded, log_panics};
use super::string::Str;
use super::{ERR, OK, metadata, settings, stats};
use crate::limits::Limits;
use crate::request::Command;

/// The release as `MODULE LIST` shows it: 1.2.3 is 10203.
const VERSION: c_int = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
    + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
    + number(env!("CARGO_PKG_VERSION_PATCH"));

/// 6.2.0, as `GetServerVersion` writes it.
const OLDEST_SERVER: c_int = 0x06_02_00;

const fn number(text: &str) -> c_int {
    match c_int::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("a part of the version is not a number"),
    }
}

/// # Safety
/// Only the server calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn RedisModule_OnLoad(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the context is live. This comes first because it also sets up the allocator.
    if unsafe {
        raw::Export_RedisModule_Init(ctx, c"zpage".as_ptr(), VERSION, raw::REDISMODULE_APIVER_1 as c_int)
    } != OK
    {
        return ERR;
    }
    // SAFETY: the server keeps the context and the arguments alive until this returns.
    let (ctx, args) = unsafe { (Context::new(ctx), Str::from_argv(argv, argc)) };
    log_panics();
    match guarded(|| load(ctx, args)) {
        Some(Ok(())) => return OK,
        Some(Err(cause)) => ctx.log(c"warning", &format!("Cannot load: {cause}")),
        None => {}
    }
    ERR
}

fn load(ctx: Context, args: &[Str]) -> Result<(), String> {
    let version = has_api!(RedisModule_GetServerVersion).then(|| {
        // SAFETY: the function is there, and takes nothing.
        unsafe { api!(RedisModule_GetServerVersion()) }
    });
    // By version, since what is needed is a command's option and no function of the API.
    if version.is_none_or(|version| version < OLDEST_SERVER) {
        return Err("this server is too old, zpage needs ZRANGE REV from Redis 6.2 or later".to_owned());
    }
    let limits = Limits::from_module_args(args)?;
    metadata::register(ctx, Command::Zpage)?;
    metadata::register(ctx, Command::Zmpage)?;
    settings::register(ctx, &limits)?;
    stats::register(ctx);
    ctx.log(c"notice", concat!("zpage ", env!("CARGO_PKG_VERSION"), " is ready"));
    Ok(())
}
