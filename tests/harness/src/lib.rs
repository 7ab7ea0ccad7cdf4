//! Throwaway servers with the module loaded, and the means to talk to them.
//!
//! `REDIS_SERVER` picks the server and `ZPAGE_MODULE` the library. A failure here panics, so a missing
//! server fails a test and never skips it.

mod artifacts;
mod churn;
mod client;
mod cluster;
mod feed;
mod other_hosts;
mod proxy;
mod script;
mod sentinel;
mod server;
mod valgrind;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use artifacts::{build, module, repository};
pub use churn::{Audit, Walk, Writer, stable_entries, with_writers};
pub use client::{Client, Protocol, command, entries, model_reply, parse};
pub use cluster::{Cluster, Migration};
pub use feed::{follow_writers, with_lag};
pub use model::{Entry, cursor_json, deep_tie, json_cursor};
pub use other_hosts::OtherHost;
pub use proxy::hanging_up_on;
pub use redis::{Cmd, FromRedisValue, Value};
pub use script::{Way, script, script_call};
pub use sentinel::Sentinel;
pub use server::{Launch, Server, free_port, is_at_least, is_valkey};

/// Polls until `is_done`, and panics after a minute.
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(5));
    }
}
