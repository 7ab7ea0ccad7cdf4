//! The context of one call from the server: who is asking, and the pieces of a reply.

use std::ffi::{CStr, CString, c_int, c_long, c_longlong};
use std::marker::PhantomData;
use std::ptr;

use redis_module::raw::{self, RedisModuleCtx};

use super::metadata::KEY_FLAGS;
use crate::error::Error;
use crate::order::Score;

/// Valid for `'a`, which ends when the module returns to the server.
#[derive(Clone, Copy)]
pub struct Context<'a>(*mut RedisModuleCtx, PhantomData<&'a ()>);

impl Context<'_> {
    /// # Safety
    /// `raw` is the context of the call in progress, and the result does not outlive that call.
    pub unsafe fn new(raw: *mut RedisModuleCtx) -> Self {
        Self(raw, PhantomData)
    }

    /// A context that is good for [`Self::log`] alone.
    fn none() -> Self {
        Self(ptr::null_mut(), PhantomData)
    }

    pub fn as_ptr(self) -> *mut RedisModuleCtx {
        self.0
    }

    /// Always false before Redis 7.0, which does not tell a module.
    pub fn is_resp3(self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_RESP3)
    }

    pub fn is_cluster(self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER)
    }

    /// Whether the server wants a call's keys, through [`Self::declare_key`], and no reply.
    pub fn is_asking_for_keys(self) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_IsKeysPositionRequest(self.0)) != 0 }
    }

    pub fn declare_key(self, position: usize) {
        if has_api!(RedisModule_KeyAtPosWithFlags) {
            // SAFETY: the context is live, and the function is there.
            unsafe { api!(RedisModule_KeyAtPosWithFlags(self.0, position as c_int, KEY_FLAGS as c_int)) }
        } else {
            // SAFETY: the context is live.
            unsafe { api!(RedisModule_KeyAtPos(self.0, position as c_int)) }
        }
    }

    fn has_flag(self, flag: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags(self.0)) }.cast_unsigned() & flag != 0
    }

    pub fn log(self, level: &CStr, line: &str) {
        let line = c_string(line);
        // SAFETY: the context is live or null, and the format takes one C string.
        unsafe { api!(RedisModule_Log(self.0, level.as_ptr(), c"%s".as_ptr(), line.as_ptr())) }
    }

    pub fn reply_error(self, error: &Error) {
        let text = c_string(&error.to_string());
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError(self.0, text.as_ptr())) };
    }

    pub fn reply_array(self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray(self.0, len as c_long)) };
    }

    pub fn reply_map(self, pairs: usize) {
        if has_api!(RedisModule_ReplyWithMap) {
            // SAFETY: the context is live, and the function is there.
            unsafe { api!(RedisModule_ReplyWithMap(self.0, pairs as c_long)) };
        } else {
            self.reply_array(pairs * 2);
        }
    }

    pub fn reply_bytes(self, bytes: &[u8]) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer(self.0, bytes.as_ptr().cast(), bytes.len())) };
    }

    pub fn reply_bytes_or_nil(self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.reply_bytes(bytes),
            // SAFETY: the context is live.
            None => _ = unsafe { api!(RedisModule_ReplyWithNull(self.0)) },
        }
    }

    pub fn reply_integer(self, integer: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong(self.0, integer as c_longlong)) };
    }

    /// Gives the text that `ZRANGE` gives on this server.
    pub fn reply_score(self, score: Score) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithDouble(self.0, score.get())) };
    }
}

/// Logs a warning from where there is no context.
pub fn warn(line: &str) {
    Context::none().log(c"warning", line);
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace(['\0', '\r', '\n'], " ")).unwrap_or_default()
}
