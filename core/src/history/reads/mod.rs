//! What a call does with the histories of its keys. The keys are open, so that each history can be brought up to date.
//!
//! | Part | Job |
//! |---|---|
//! | `keys` | Finds or starts the histories of a call's keys, and signs a moment for them |
//! | `past`, `snapshot` | A set as it was, and opening and finding a snapshot |
//! | `late`, `follow` | The late entries, and where a follower stands |
//! | `changes` | The hold of a reader with `CHANGES` on the log, and its cursors |

mod keys;

mod late;
mod past;

mod follow;
mod snapshot;

mod changes;

pub use follow::{Follower, Standing};
pub use keys::{KeyNames, Unavailable};
pub use late::LateSearch;
pub use past::{PastSet, Viewpoint};
