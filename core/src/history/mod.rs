//! What was written to a key, so that it can be read as it was, and so that a follower misses nothing.
//!
//! A position alone cannot page data that moves. Copying the key costs its whole size for each reader, and asking
//! applications to write through the module would leave out the sets that they have. So history keeps only
//! what changes, and finds that out by watching ordinary commands. All readers of a key share its one history.
//!
//! A moment is held whole, or it is known to be gone. The parts, from the bottom up:
//!
//! | Part | Job |
//! |---|---|
//! | `policy`, `server` | The limits, and what history asks of its server |
//! | `key` | One key's changes, and which of them its snapshots and its followers need |
//! | `sketch`, `store` | Which keys may have a history, and the histories of all, within the memory limit |
//! | `writes` | Turns the server's commands and events into changes, or into a loss with its cause |
//! | `lock`, `histories` | The one lock on all of that, and what the server calls |
//! | `reads` | What a call does with the histories of its keys |

mod policy;
mod server;

mod key;
mod sketch;

mod store;

mod writes;

mod lock;

mod histories;

mod reads;

pub use histories::Histories;
pub(crate) use key::{Change, Log};
pub use policy::{MaxMemory, Policy};
pub(crate) use reads::{Follower, KeyNames, LateSearch, PastSet, Standing, Unavailable, Viewpoint};
pub use server::{Arguments, ClientId, Gauges, Nesting, Observed, Tally};
pub use writes::Departure;
