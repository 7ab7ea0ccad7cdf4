//! Everything that touches the module API, and so all `unsafe` code.
//!
//! It uses the raw bindings of `redis-module`. The crate's wrappers abort the server on things that
//! clients can cause, such as a key of an unknown type or a NUL in a string, and its load macro needs
//! APIs that old servers lack. The server calls in on its main thread only.

/// Calls a function of the module API. One that some supported server lacks must be checked first.
macro_rules! api {
    ($name:ident($($arg:expr),* $(,)?)) => {
        redis_module::raw::$name.expect(stringify!($name))($($arg),*)
    };
}

/// Whether this server has a function of the module API.
macro_rules! has_api {
    ($name:ident) => {
        // SAFETY: the pointer is written once, when the module loads, and this copies it.
        unsafe { redis_module::raw::$name }.is_some()
    };
}

mod call;
mod commands;
mod context;
mod details;
mod guard;
mod load;
mod metadata;
mod reply;
mod settings;
mod stats;
mod string;
mod syntax;
mod zset;

use std::ffi::c_int;

use redis_module::raw;

const OK: c_int = raw::REDISMODULE_OK as c_int;
const ERR: c_int = raw::REDISMODULE_ERR as c_int;

// Puts the module's memory into the server's accounts. Unit tests have no server.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: redis_module::alloc::RedisAlloc = redis_module::alloc::RedisAlloc;
