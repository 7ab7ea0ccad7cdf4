//! What was written to a key, so that it can be read as it was, and so that a follower misses nothing.
//!
//! A position alone cannot page data that moves. Copying the key costs its whole size for each reader, and asking
//! applications to write through the module would leave out the sets that they have. So history keeps only
//! what changes, and finds that out by watching ordinary commands. All readers of a key share its one history.
//!
//! A history is exact, or it is known to be lost. The parts, from the bottom up:
//!
//! | Part | Job |
//! |---|---|
//! | `log`, `leases`, `anchors`, `key` | One key's changes, and who needs them |
//! | `write`, `modules`, `forecast`, `foresee`, `tracked` | What a command may change, and the check of what it did |
//! | `store`, `observer`, `vault`, `histories` | All keys, the stream of commands, and what the server calls |
//! | `past`, `late`, `reading` | A set as it was, the late entries, and what a call reads through |

mod anchors;
mod leases;
mod log;
mod policy;

mod key;

mod forecast;
mod write;

mod server;

mod modules;
mod tracked;

mod foresee;
mod store;

mod observer;

mod vault;

mod histories;

mod late;
mod past;

mod reading;

pub use histories::Histories;
pub(crate) use late::LateSearch;
pub(crate) use past::{PastSet, Viewpoint};
pub use policy::Policy;
pub(crate) use reading::{KeyNames, Standing};
pub use server::{ClientId, Observed};
pub use tracked::Departure;
pub use write::Arguments;
