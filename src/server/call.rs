//! Calls to the server's own commands.

use std::ffi::{CStr, c_int};
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use redis_module::raw::{self, RedisModuleCallReply};

use super::context::Context;
use super::string::Str;
use crate::error::{Error, Result};
use crate::order::Score;

/// The reply of a command.
pub struct CallReply<'a> {
    ctx: Context<'a>,
    command: &'static CStr,
    raw: NonNull<RedisModuleCallReply>,
}

impl<'a> Context<'a> {
    /// Runs a read-only command with no ACL check.
    pub fn call(self, command: &'static CStr, args: &[Str]) -> Result<CallReply<'a>> {
        // `0` asks for the client's protocol, so that the reply can be passed on.
        self.call_with(if can_call_as_client() { c"0v" } else { c"v" }, command, args)
    }

    /// Runs a read-only command under the client's ACL. Fails unless [`can_call_as_client`].
    pub fn call_as_client(self, command: &'static CStr, args: &[Str]) -> Result<CallReply<'a>> {
        self.call_with(c"Cv", command, args)
    }

    fn call_with(self, format: &CStr, command: &'static CStr, args: &[Str]) -> Result<CallReply<'a>> {
        // SAFETY: the context is live. Each format is flags and one `v`, which takes an array of
        // strings and its length.
        let raw = unsafe {
            api!(RedisModule_Call(
                self.as_ptr(),
                command.as_ptr(),
                format.as_ptr(),
                args.as_ptr(),
                args.len()
            ))
        };
        match NonNull::new(raw) {
            Some(raw) => Ok(CallReply { ctx: self, command, raw }),
            None => Err(match io::Error::last_os_error().raw_os_error() {
                Some(libc::ENOENT) => Error::MissingCommand(name(command)),
                Some(libc::EACCES) => Error::Denied(name(command)),
                Some(libc::ENOTSUP) => Error::UnknownUser,
                Some(libc::EPERM) => Error::SlotMigrating,
                _ => Error::FailedCommand(name(command)),
            }),
        }
    }
}

/// Whether a call can be made with the client's protocol and ACL. Redis 6.2 fails it if asked to.
pub fn can_call_as_client() -> bool {
    // The flags came in one release with this function, and cannot be detected themselves.
    has_api!(RedisModule_ACLCheckKeyPermissions)
}

impl CallReply<'_> {
    pub fn value(&self) -> Value<'_> {
        Value(self.raw, PhantomData)
    }

    pub fn to_count(&self) -> Result<usize> {
        // SAFETY: the reply is live. For one that is no integer this gives a negative number.
        let count = unsafe { api!(RedisModule_CallReplyInteger(self.raw.as_ptr())) };
        usize::try_from(count).map_err(|_| self.unexpected())
    }

    /// The error for a reply that its command should never give.
    pub fn unexpected(&self) -> Error {
        Error::FailedCommand(name(self.command))
    }

    /// Sends the reply on to the client.
    pub fn forward(&self) {
        // SAFETY: the context and the reply are live.
        unsafe { api!(RedisModule_ReplyWithCallReply(self.ctx.as_ptr(), self.raw.as_ptr())) };
    }
}

impl Drop for CallReply<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the reply's one owner.
        unsafe { api!(RedisModule_FreeCallReply(self.raw.as_ptr())) }
    }
}

/// A reply or a part of one. Each reader gives `None` for a value of another type.
#[derive(Clone, Copy)]
pub struct Value<'r>(NonNull<RedisModuleCallReply>, PhantomData<&'r [u8]>);

impl<'r> Value<'r> {
    pub fn element(self, index: usize) -> Option<Self> {
        // SAFETY: the value is live, and the server checks its type and the index.
        let element = unsafe { api!(RedisModule_CallReplyArrayElement(self.0.as_ptr(), index)) };
        NonNull::new(element).map(|element| Self(element, PhantomData))
    }

    pub fn bytes(self) -> Option<&'r [u8]> {
        self.text(raw::REDISMODULE_REPLY_STRING)
    }

    pub fn error(self) -> Option<&'r [u8]> {
        self.text(raw::REDISMODULE_REPLY_ERROR)
    }

    /// Reads RESP3's double or RESP2's text. Both keep every bit.
    pub fn score(self) -> Option<Score> {
        if self.is(raw::REDISMODULE_REPLY_DOUBLE) {
            // SAFETY: the value is live, and a server that makes doubles has this function.
            Score::new(unsafe { api!(RedisModule_CallReplyDouble(self.0.as_ptr())) })
        } else {
            Score::parse(self.bytes()?)
        }
    }

    fn text(self, kind: isize) -> Option<&'r [u8]> {
        let mut len = 0;
        // SAFETY: the value is a string or an error, whose bytes belong to a reply that lives for `'r`.
        self.is(kind).then(|| unsafe {
            let start = api!(RedisModule_CallReplyStringPtr(self.0.as_ptr(), &mut len));
            slice::from_raw_parts(start.cast(), len)
        })
    }

    fn is(self, kind: isize) -> bool {
        // SAFETY: the value is live.
        unsafe { api!(RedisModule_CallReplyType(self.0.as_ptr())) == kind as c_int }
    }
}

fn name(command: &'static CStr) -> &'static str {
    command.to_str().unwrap_or_default()
}
