//! Exact cursor paging of sorted sets, as a Redis and Valkey module.
//!
//! The paging itself is in `zpage_core`. This crate is its host: `api` makes the server's module API
//! safe, `host` gives the core its keys and its reply on that, and the rest registers the commands,
//! parks waiting calls, feeds history, and keeps settings and counters.
//!
//! Each module imports only from those that are declared above it.

#![deny(missing_docs)]

#[allow(unsafe_code)]
mod api;

mod host;
mod registry;
mod settings;
mod stats;

mod history;

mod attempt;

mod metadata;
mod waiting;

mod commands;

mod load;

api::export_module!(load::Zpage);
