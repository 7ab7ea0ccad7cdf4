//! Exact cursor paging of sorted sets: all of zpage that needs no server.
//!
//! A call passes through the modules in order. Its arguments become a [`request`]. `page` finds the entries, by one `walk`
//! through the [`order`] that a `filter` may wrap. `reply` writes them, with the values of `GET`.
//! [`Call`] ties these together, over the traits in [`host`], and [`wait`] keeps the calls that wait.
//! [`history`] remembers what was written, for snapshots, late entries and `changes`. All of a call's work is charged to its `budget`.
//!
//! Each module imports only from those that are declared above it.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod quoted;

pub mod limits;
pub mod moment;
pub mod order;

mod gap;

pub mod error;

mod stopwatch;

mod budget;

pub mod cursor;
pub mod glob;
pub mod host;
pub mod pattern;
pub mod slot;
mod values;

mod entries;
pub mod request;

mod walk;

pub mod history;

mod lookup;
mod paged_keys;

mod filter;

mod page;

mod details;

mod reply;

mod changes;
mod snapshot;

mod call;

pub mod wait;

pub use budget::Shortage;
pub use call::Call;
pub use paged_keys::CallStats;
pub use quoted::Quoted;
pub use walk::SeekKind;
