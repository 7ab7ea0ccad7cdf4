//! The context of one call from the server: who is asking, and in what circumstances.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString, RedisModuleUser};

use super::OK;
use super::string::{OwnedStr, Str, c_string};

/// It takes a user, a command's arguments and their number, a database, and a place for the reason.
type CheckPermissions = unsafe extern "C" fn(
    *mut RedisModuleUser,
    *mut *mut RedisModuleString,
    c_int,
    c_int,
    *mut c_int,
) -> c_int;

/// Valid for `'a`, which ends when the module returns to the server. It gives no way to any key.
#[derive(Clone, Copy)]
pub struct Context<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

impl Context<'_> {
    /// # Safety
    /// `raw` is the context of the call in progress, it has a client, and the result does not outlive
    /// that call.
    pub(super) unsafe fn new(raw: *mut RedisModuleCtx) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn as_ptr(self) -> *mut RedisModuleCtx {
        self.0
    }

    /// Always false before Redis 7.0, which does not tell a module.
    pub fn is_resp3(self) -> bool {
        self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_RESP3)
    }

    pub fn is_cluster(self) -> bool {
        self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER)
    }

    /// The number of the selected database.
    pub fn database(self) -> c_int {
        // SAFETY: the context is live and has a client.
        unsafe { api!(RedisModule_GetSelectedDb(self.0)) }
    }

    /// Whether the client's ACL now forbids this command or one of its keys. False where it has no
    /// user that can be looked up: it is another module, or has a user that a module made.
    pub fn is_denied(self, argv: &[Str]) -> bool {
        // SAFETY: the context is live, and with no place for the answer this only finds the client.
        let is_connected = unsafe {
            api!(RedisModule_GetClientInfoById(ptr::null_mut(), api!(RedisModule_GetClientId(self.0)))) == OK
        };
        if argv.is_empty() || !is_connected || self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED) {
            return false;
        }
        // SAFETY: a connected client that is not the primary has a user, without which Redis 7.0
        // crashes here. The name and the user are new, and each is freed once.
        unsafe {
            let Some(name) = OwnedStr::from_raw(api!(RedisModule_GetCurrentUserName(self.0))) else {
                return false;
            };
            let user = api!(RedisModule_GetModuleUserFromUserName(name.as_ptr()));
            if user.is_null() {
                return false;
            }
            let (argv, argc) = (argv.as_ptr().cast_mut().cast(), argv.len() as c_int);
            // The function that Redis has knows no database, so on Valkey it fails any user with a `db=` rule.
            let status = match valkey_function::<CheckPermissions>(c"ValkeyModule_ACLCheckPermissions") {
                Some(check) => check(user, argv, argc, self.database(), &mut 0),
                None => api!(RedisModule_ACLCheckCommandPermissions(user, argv, argc)),
            };
            api!(RedisModule_FreeModuleUser(user));
            status != OK
        }
    }

    pub fn log(self, level: &CStr, line: &str) {
        log(Some(self), level, line);
    }

    pub(super) fn has_any_flag(self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags(self.0)) }.cast_unsigned() & flags != 0
    }
}

/// A function of Valkey's own API, if this server has it.
///
/// # Safety
/// `F` is the type of a pointer to the function of that name.
pub(super) unsafe fn valkey_function<F>(name: &CStr) -> Option<F> {
    let mut function: Option<F> = None;
    // SAFETY: the server writes a pointer of that type, or nothing.
    unsafe { api!(RedisModule_GetApi(name.as_ptr(), (&raw mut function).cast())) };
    function
}

pub(super) fn log(ctx: Option<Context>, level: &CStr, line: &str) {
    let (ctx, line) = (ctx.map_or(ptr::null_mut(), Context::as_ptr), c_string(line));
    // SAFETY: the context is live or null, and the format takes one C string.
    unsafe { api!(RedisModule_Log(ctx, level.as_ptr(), c"%s".as_ptr(), line.as_ptr())) }
}
