//! The server's module API, made safe. All `unsafe` code is here, and it knows nothing of paging.
//!
//! It uses the raw bindings of `redis-module`. The crate's wrappers abort the server on things that
//! clients can cause, such as a key of an unknown type or a NUL in a string, and its load macro needs
//! APIs that old servers lack. The server calls in on its main thread only, and no handle here can
//! leave that thread. No panic gets out to the server.

/// Calls a function of the module API. It panics if the server has no such function.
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

// Unit tests have no server to allocate from.
#[cfg(not(test))]
mod allocator;

mod guard;
mod string;

mod context;

mod call;
mod monitor;
mod reply;
mod slots;

mod zset;

mod keys;
mod no_touch;

mod inspector;

mod invocation;
mod redis70;

mod timer;

mod blocking;
mod observing;

mod events;

mod command;

mod syntax;

mod load;

use std::ffi::c_int;

use redis_module::raw;

pub use blocking::{BlockPermit, Blocked, unblock};
pub use call::{CallError, CallReply, Failure, Query, can_call_as_client, parses_every_reply};
pub use command::Handler;
pub use context::{Context, random_bytes, server_version};
pub use events::{Replacement, ServerEvents, WriteWatcher, watch_writes};
pub use guard::{Counter, PANICS};
pub use inspector::Inspector;
pub use invocation::Invocation;
pub use keys::{KeyType, Keys, NotAZset};
pub(crate) use load::export_module;
pub use load::{Loader, Module, on_load, on_unload};
pub use monitor::{InfoSection, is_paused, memory_share, own_context};
pub use observing::{
    Incoming, Observer, can_observe, is_observing, start_observing, stop_observing, stop_watching_turns,
    watch_turns,
};
pub use reply::formats_doubles_slowly;
pub use string::{OwnedStr, Str};
pub use syntax::{Arg, ArgKind, Spec};
pub use timer::{Alarm, Scheduler, Timer};
pub use zset::Zset;

const OK: c_int = raw::REDISMODULE_OK as c_int;
const ERR: c_int = raw::REDISMODULE_ERR as c_int;
