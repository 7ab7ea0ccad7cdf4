//! What a call must answer, worked out by brute force, and seeded random calls to check against that.
//!
//! It shares no code with zpage, and does not know how a call is sent. A [`Subject`] does that: the
//! core on keys in memory, the module, the script, or a client package.

mod answer;
mod awkward;
pub mod changes;
mod cursors;
mod data;
mod entry;
mod filter;
pub mod moving;
mod query;
mod reply;
pub mod suites;
mod traits;
mod world;

pub use awkward::{MEMBERS, SCORES};
pub use cursors::RELEASED_OF_CHANGES;
pub use data::{Data, Stored};
pub use entry::{Entry, cursor_entry, cursor_json, deep_tie, json_cursor};
pub use filter::glob_matches;
pub use reply::Reply;
pub use traits::Traits;
pub use world::Subject;

pub type Bytes = Vec<u8>;
