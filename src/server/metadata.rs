//! Tells the server about the commands: their keys, and what `COMMAND DOCS` and `COMMAND INFO` show.

use std::ffi::{CStr, c_int};
use std::{mem, ptr};

use redis_module::raw::{self, RedisModuleCommand, RedisModuleCommandArg, RedisModuleCommandKeySpec};

use super::context::{Context, c_string};
use super::syntax::Arena;
use super::{OK, commands};
use crate::request::Command;

/// How the commands use their keys. Without it, a user with read access alone is refused.
pub const KEY_FLAGS: u32 = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;

pub fn register(ctx: Context, command: Command) -> Result<(), String> {
    let (handler, flags): (raw::RedisModuleCmdFunc, &CStr) = match command {
        Command::Zpage => (Some(commands::zpage), c"readonly"),
        Command::Zmpage => (Some(commands::zmpage), c"readonly getkeys-api"),
    };
    let name = c_string(command.name());
    let check = |status: c_int, what: &str| match status {
        OK => Ok(()),
        _ => Err(format!("the server refused the {what} of {}", command.name())),
    };
    // `ZMPAGE` needs a first key too: Redis 6.2 skips the ACL's key check for a command that has none.
    let key = command.first_key() as c_int;
    // SAFETY: the context is live, and the server copies the strings.
    let status = unsafe {
        api!(RedisModule_CreateCommand(ctx.as_ptr(), name.as_ptr(), handler, flags.as_ptr(), key, key, 1))
    };
    check(status, "name")?;

    // Redis 6.2 has no more to be told, and 7.0 has no categories for modules.
    if !has_api!(RedisModule_SetCommandInfo) {
        return Ok(());
    }
    // SAFETY: the context is live, and this function came with `SetCommandInfo`.
    let handle = unsafe { api!(RedisModule_GetCommand(ctx.as_ptr(), name.as_ptr())) };
    // SAFETY: the command was just created, and the function is there.
    check(unsafe { describe(handle, command) }, "description")?;
    if has_api!(RedisModule_SetCommandACLCategories) {
        // SAFETY: the command was just created, and the function is there.
        let status =
            unsafe { api!(RedisModule_SetCommandACLCategories(handle, c"read sortedset slow".as_ptr())) };
        check(status, "ACL categories")?;
    }
    Ok(())
}

/// # Safety
/// `handle` is a command of this module, and the server has `SetCommandInfo`.
unsafe fn describe(handle: *mut RedisModuleCommand, command: Command) -> c_int {
    let (summary, complexity) = match command {
        Command::Zpage => (
            c"Returns a page of a sorted set, and a cursor that continues exactly after it.",
            c"O(log(N)+M) with N being the number of elements in the sorted set and M the number of elements returned.",
        ),
        Command::Zmpage => (
            c"Returns a page of several sorted sets merged in order, and a cursor that continues exactly after it.",
            c"O(K*log(N)+M*log(K)) with K being the number of keys, N the number of elements in the largest sorted set and M the number of elements returned, counted once for each key that holds them.",
        ),
    };
    let mut arena = Arena::default();
    let mut key_specs = [key_spec(command), zeroed_key_spec()];
    let info = raw::RedisModuleCommandInfo {
        version: &raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<RedisModuleCommandArg>(),
        },
        summary: summary.as_ptr(),
        complexity: complexity.as_ptr(),
        since: c"0.1.0".as_ptr(),
        history: ptr::null_mut(),
        tips: ptr::null(),
        arity: -(command.first_key() as c_int + 1),
        key_specs: key_specs.as_mut_ptr(),
        args: arena.arguments(command),
    };
    // SAFETY: all that `info` points to lives until this returns, and the server copies it.
    unsafe { api!(RedisModule_SetCommandInfo(handle, &info)) }
}

fn key_spec(command: Command) -> RedisModuleCommandKeySpec {
    let mut spec = zeroed_key_spec();
    spec.flags = KEY_FLAGS.into();
    spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    spec.bs.index.pos = 1;
    // With no way to find keys given, the argument at that index is the one key.
    if command == Command::Zmpage {
        spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
        spec.fk.keynum.firstkey = 1;
        spec.fk.keynum.keystep = 1;
    }
    spec
}

/// Also what ends a list of them.
fn zeroed_key_spec() -> RedisModuleCommandKeySpec {
    // SAFETY: it is integers and pointers, for which zero is valid.
    unsafe { mem::zeroed() }
}
