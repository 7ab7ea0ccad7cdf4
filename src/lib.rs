//! Exact cursor paging of sorted sets, as a Redis and Valkey module.
//!
//! A call flows one way: arguments become a [`request`], [`paging`] finds its page in the
//! [`order`], and [`server`] writes the reply. Only `server` knows the module API; the rest is safe
//! code that runs without one.

#![deny(missing_docs)]

mod cursor;
mod error;
mod limits;
mod order;
mod paging;
mod pattern;
mod request;
#[allow(unsafe_code)]
mod server;
