//! Calls to the server's own commands. They are a closed list, and are used only to read.

use std::ffi::CStr;
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use redis_module::raw::RedisModuleCallReply;

use super::context::Context;
use super::string::Str;

#[derive(Clone, Copy)]
pub enum Query {
    Client,
    Command,
    Exists,
    Get,
    Hget,
    Mget,
    Module,
    Ping,
    Smembers,
    Smismember,
    Sscan,
    Type,
    Zcount,
    Zmscore,
    Zrange,
    Zrank,
    Zscore,
}

impl Query {
    pub fn name(self) -> &'static str {
        self.c_name().to_str().unwrap_or_default()
    }

    fn c_name(self) -> &'static CStr {
        match self {
            Self::Client => c"CLIENT",
            Self::Command => c"COMMAND",
            Self::Module => c"MODULE",
            Self::Exists => c"EXISTS",
            Self::Get => c"GET",
            Self::Hget => c"HGET",
            Self::Mget => c"MGET",
            Self::Ping => c"PING",
            Self::Smembers => c"SMEMBERS",
            Self::Smismember => c"SMISMEMBER",
            Self::Sscan => c"SSCAN",
            Self::Type => c"TYPE",
            Self::Zcount => c"ZCOUNT",
            Self::Zmscore => c"ZMSCORE",
            Self::Zrange => c"ZRANGE",
            Self::Zrank => c"ZRANK",
            Self::Zscore => c"ZSCORE",
        }
    }
}

/// Why the server did not run a command.
#[derive(Clone, Copy)]
pub enum CallError {
    /// It has been renamed away.
    Missing,
    Denied,
    /// It was to run under the client's ACL, and the client has no user.
    NoUser,
    /// A key may be on another node of the cluster.
    NotLocal,
    Other,
}

/// Why a callback from the server did not finish.
pub enum Failure {
    Panic,
    /// The server did not run this command, which the callback needed.
    Call(CallError, &'static str),
}

#[derive(Clone, Copy)]
pub(super) enum CallFlags {
    /// In RESP2, with no ACL check.
    Plain,
    /// In RESP2, under the client's ACL. Fails unless [`can_call_as_client`].
    Checked,
    /// In the client's protocol where the server can, so that the reply can be passed on.
    Relayable,
}

/// Whether a call can be made with the client's protocol and ACL. Redis 6.2 fails it if asked to.
pub fn can_call_as_client() -> bool {
    // The flags came in one release with this function, and cannot be detected themselves.
    has_api!(RedisModule_ACLCheckKeyPermissions)
}

/// From Redis 7.2 the server parses a reply into a tree even to free it, so its elements cost nothing more.
pub fn parses_every_reply() -> bool {
    has_api!(RedisModule_CallReplyPromiseAbort)
}

/// The reply of a command.
pub struct CallReply<'a>(NonNull<RedisModuleCallReply>, PhantomData<Context<'a>>);

impl<'a> CallReply<'a> {
    /// # Safety
    /// No key is open, or `args` name only a key that is. Looking up any other can run the callbacks
    /// of other modules, which can delete an open one.
    pub(super) unsafe fn of(
        ctx: Context<'a>,
        flags: CallFlags,
        query: Query,
        args: &[Str],
    ) -> Result<Self, CallError> {
        // SAFETY: the caller's promise.
        unsafe { Self::of_named(ctx, flags, query.c_name(), args) }
    }

    /// # Safety
    /// As for [`Self::of`], and the command only reads.
    pub(super) unsafe fn of_named(
        ctx: Context<'a>,
        flags: CallFlags,
        name: &CStr,
        args: &[Str],
    ) -> Result<Self, CallError> {
        let format = match flags {
            CallFlags::Checked => c"Cv",
            CallFlags::Relayable if can_call_as_client() => c"0v",
            CallFlags::Plain | CallFlags::Relayable => c"v",
        };
        // SAFETY: the context is live. Each format is flags and one `v`, which takes an array of
        // strings and its length.
        let raw = unsafe {
            api!(RedisModule_Call(ctx.as_ptr(), name.as_ptr(), format.as_ptr(), args.as_ptr(), args.len()))
        };
        NonNull::new(raw).map(|raw| Self(raw, PhantomData)).ok_or_else(|| {
            match io::Error::last_os_error().raw_os_error() {
                Some(libc::ENOENT) => CallError::Missing,
                Some(libc::EACCES) => CallError::Denied,
                Some(libc::ENOTSUP) => CallError::NoUser,
                Some(libc::EPERM) => CallError::NotLocal,
                _ => CallError::Other,
            }
        })
    }

    /// As it would go over the wire. The server's own readers would first parse all of it into a tree.
    pub fn resp(&self) -> &[u8] {
        // SAFETY: this is the reply itself.
        unsafe { self.resp_of(self.as_ptr()) }
    }

    /// The same for one element of an array, counted from its last. This does parse the whole reply.
    pub fn element_from_end(&self, index: usize) -> Option<&[u8]> {
        // SAFETY: the reply is live. The server gives one of its elements, or null.
        unsafe {
            let index = api!(RedisModule_CallReplyLength(self.as_ptr())).checked_sub(index + 1)?;
            let element = api!(RedisModule_CallReplyArrayElement(self.as_ptr(), index));
            (!element.is_null()).then(|| self.resp_of(element))
        }
    }

    /// # Safety
    /// `part` is this reply or one of its elements.
    unsafe fn resp_of(&self, part: *mut RedisModuleCallReply) -> &[u8] {
        let mut len = 0;
        // SAFETY: the reply is live, and owns `part` and its bytes.
        unsafe {
            let start = api!(RedisModule_CallReplyProto(part, &mut len));
            if start.is_null() { &[] } else { slice::from_raw_parts(start.cast(), len) }
        }
    }

    pub(super) fn as_ptr(&self) -> *mut RedisModuleCallReply {
        self.0.as_ptr()
    }
}

impl Drop for CallReply<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the reply's one owner.
        unsafe { api!(RedisModule_FreeCallReply(self.as_ptr())) }
    }
}
