//! What can be asked of the server at any time, with no call in progress and whatever key is open.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{RedisModuleCtx, RedisModuleServerInfoData};

use super::context::Context;
use super::string::c_string;

/// It is never freed.
static OWN_CONTEXT: AtomicPtr<RedisModuleCtx> = AtomicPtr::new(ptr::null_mut());

/// Makes the context of [`own_context`], unless it is there.
pub(super) fn make_own_context(ctx: Context) {
    if OWN_CONTEXT.load(Relaxed).is_null() {
        // SAFETY: the context is live.
        OWN_CONTEXT.store(unsafe { api!(RedisModule_GetDetachedThreadSafeContext(ctx.as_ptr())) }, Relaxed);
    }
}

/// A context for callbacks that get none. It has a client of the module's own, and is there once observing has started.
#[inline]
pub fn own_context<'a>() -> Context<'a> {
    let ctx = OWN_CONTEXT.load(Relaxed);
    assert!(!ctx.is_null());
    // SAFETY: it is never freed, and every callback runs under the server's lock.
    unsafe { Context::new(ctx) }
}

/// Whether writes are being held back.
#[inline]
pub fn is_paused() -> bool {
    // SAFETY: it takes no arguments.
    unsafe { api!(RedisModule_AvoidReplicaTraffic()) != 0 }
}

/// The share of `maxmemory` that is in use, as the server counts it before it refuses a write.
#[inline]
pub fn memory_share() -> f32 {
    // SAFETY: it takes no arguments.
    unsafe { api!(RedisModule_GetUsedMemoryRatio()) }
}

/// One section of `INFO`.
pub struct InfoSection(*mut RedisModuleServerInfoData);

impl InfoSection {
    pub fn new(name: &CStr) -> Self {
        // SAFETY: it needs no context.
        Self(unsafe { api!(RedisModule_GetServerInfo(ptr::null_mut(), name.as_ptr())) })
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        // SAFETY: the section is live, and the server gives null or a C string that the section owns.
        unsafe {
            let value = api!(RedisModule_ServerInfoGetFieldC(self.0, c_string(name).as_ptr()));
            (!value.is_null()).then(|| CStr::from_ptr(value))?.to_str().ok()
        }
    }
}

impl Drop for InfoSection {
    fn drop(&mut self) {
        // SAFETY: this is the section's one owner.
        unsafe { api!(RedisModule_FreeServerInfo(ptr::null_mut(), self.0)) }
    }
}
