//! The context of one call from the server: who is asking, and in what circumstances.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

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

/// Valid for `'a`, which ends when the module returns to the server. It gives no access to any key.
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

    pub fn is_replica(self) -> bool {
        self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_SLAVE)
    }

    /// Whether any client's script is running.
    pub fn is_in_script(self) -> bool {
        self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_LUA)
    }

    /// The number of the selected database.
    pub fn database(self) -> c_int {
        // SAFETY: the context is live and has a client.
        unsafe { api!(RedisModule_GetSelectedDb(self.0)) }
    }

    pub fn client_id(self) -> u64 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId(self.0)) }
    }

    /// `None` for a client that is another module, or the primary.
    pub fn user_name(self) -> Option<OwnedStr> {
        if !is_connected(self.client_id()) || self.has_any_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED) {
            return None;
        }
        // SAFETY: a connected client that is not the primary has a user, without which Redis 7.0
        // crashes here. The name is a new string.
        unsafe { OwnedStr::from_raw(api!(RedisModule_GetCurrentUserName(self.0))) }
    }

    /// Whether the client's ACL now forbids this command or one of its keys. False where it has no
    /// user that can be looked up: it is another module, or has a user that a module made.
    pub fn is_denied(self, argv: &[Str]) -> bool {
        let user = self.user_name().and_then(|name| User::named(&name));
        user.is_some_and(|user| !argv.is_empty() && !user.may_run(argv, self.database()))
    }

    pub fn log(self, level: &CStr, line: &str) {
        log(Some(self), level, line);
    }

    pub(super) fn has_any_flag(self, flags: u32) -> bool {
        self.flags() & flags != 0
    }

    #[inline]
    pub(super) fn flags(self) -> u32 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags(self.0)) }.cast_unsigned()
    }
}

/// One of the server's users. It must be dropped before the module returns to the server.
pub(super) struct User(NonNull<RedisModuleUser>);

impl User {
    pub fn named(name: &OwnedStr) -> Option<Self> {
        // SAFETY: the name is live.
        NonNull::new(unsafe { api!(RedisModule_GetModuleUserFromUserName(name.as_ptr())) }).map(Self)
    }

    /// `argv` starts with the name of a command.
    pub fn may_run(&self, argv: &[Str], database: c_int) -> bool {
        let (argv, argc) = (argv.as_ptr().cast_mut().cast(), argv.len() as c_int);
        // SAFETY: the user and the arguments are live, and Valkey's function has this type.
        OK == unsafe {
            // The function that Redis has knows no database, so on Valkey it fails any user with a `db=` rule.
            match valkey_function::<CheckPermissions>(c"ValkeyModule_ACLCheckPermissions") {
                Some(check) => check(self.0.as_ptr(), argv, argc, database, &mut 0),
                None => api!(RedisModule_ACLCheckCommandPermissions(self.0.as_ptr(), argv, argc)),
            }
        }
    }
}

impl Drop for User {
    fn drop(&mut self) {
        // SAFETY: this is the handle's one owner.
        unsafe { api!(RedisModule_FreeModuleUser(self.0.as_ptr())) };
    }
}

/// False for the client of a script or of a module.
pub(super) fn is_connected(id: u64) -> bool {
    // SAFETY: with no place for the answer, this only finds the client.
    OK == unsafe { api!(RedisModule_GetClientInfoById(ptr::null_mut(), id)) }
}

/// Major, minor and patch, which on Valkey are its own. `None` for a server too old to tell.
pub fn server_version() -> Option<[u8; 3]> {
    has_api!(RedisModule_GetServerVersion).then(|| {
        // SAFETY: the function takes nothing.
        let [_, version @ ..] = unsafe { api!(RedisModule_GetServerVersion()) }.to_be_bytes();
        version
    })
}

/// The `CLIENTINFO` flags of a connected client. Asking takes a system call.
pub(super) fn client_flags(id: u64) -> Option<u64> {
    // SAFETY: the struct is integers, for which zero is valid, and the server fills in that version of it.
    unsafe {
        let mut info = raw::RedisModuleClientInfo { version: 1, ..std::mem::zeroed() };
        (api!(RedisModule_GetClientInfoById((&raw mut info).cast(), id)) == OK).then_some(info.flags)
    }
}

/// The server seeds these from the system, and they are fit for secrets.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // SAFETY: the buffer has that length.
    unsafe { api!(RedisModule_GetRandomBytes(bytes.as_mut_ptr(), N)) };
    bytes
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
