//! Calls to the server's own commands.

use std::ffi::{CStr, c_int};
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use redis_module::raw::{self, RedisModuleCallReply};

use super::context::{Context, knows_protocol};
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
    /// Runs a read-only command on a key that the server has already cleared for this client.
    pub fn call(self, command: &'static CStr, args: &[Str]) -> Result<CallReply<'a>> {
        // `0` asks for the client's protocol, so that the reply can be passed on. Redis 6.2 fails a
        // call with that flag.
        let format = if knows_protocol() { c"0v" } else { c"v" };
        // SAFETY: the context is live, and `v` takes an array of strings and its length.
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
                _ => Error::FailedCommand(name(command)),
            }),
        }
    }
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
        let mut len = 0;
        // SAFETY: the value is a string, whose bytes belong to a reply that lives for `'r`.
        self.is(raw::REDISMODULE_REPLY_STRING).then(|| unsafe {
            let start = api!(RedisModule_CallReplyStringPtr(self.0.as_ptr(), &mut len));
            slice::from_raw_parts(start.cast(), len)
        })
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

    fn is(self, kind: isize) -> bool {
        // SAFETY: the value is live.
        unsafe { api!(RedisModule_CallReplyType(self.0.as_ptr())) == kind as c_int }
    }
}

fn name(command: &'static CStr) -> &'static str {
    command.to_str().unwrap_or_default()
}
