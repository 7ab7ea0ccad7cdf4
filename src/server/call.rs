//! Calls to the server's own commands.

use std::ffi::CStr;
use std::io;
use std::ptr::NonNull;
use std::slice;

use redis_module::raw::RedisModuleCallReply;

use super::context::{Context, knows_protocol};
use super::string::Str;
use crate::error::{Error, Result};

/// The reply of a command, not yet parsed.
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
    /// The reply as it would go over the wire.
    pub fn protocol(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: the bytes belong to the reply, which lives as long as `self`.
        unsafe {
            let start = api!(RedisModule_CallReplyProto(self.raw.as_ptr(), &mut len));
            slice::from_raw_parts(start.cast(), len)
        }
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

fn name(command: &'static CStr) -> &'static str {
    command.to_str().unwrap_or_default()
}
