//! Exact cursor paging of Redis and Valkey sorted sets, on [`redis`]. It works with the zpage module and without.
//!
//! ```
//! # let server = harness::Launch::default().tcp().start();
//! # let url = format!("redis://127.0.0.1:{}", server.port());
//! # server.client().run("ZADD feed 1 a 2 b 2 c");
//! use zpage_client::{Options, Pager};
//!
//! let pager = Pager::new(redis::Client::open(url)?);
//! let newest = Options::new().rev().count(2);
//!
//! let page = pager.page("feed", newest.clone())?;
//! assert_eq!((page.items[0].member.as_str(), page.items[0].score), ("c", 2.0));
//! let page = pager.page("feed", newest.cursor(page.cursor))?;
//! assert!(page.is_done());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Walk | Sees | Start at |
//! |---|---|---|
//! | Live | Each entry that stays where it is, once | [`Pager::page`], [`Pager::items`] |
//! | Snapshot | The key as it was at the first page | [`Options::snapshot`], [`Pager::snapshot`] |
//! | Follow | Each entry as it arrives, late or not | [`Pager::follow`] |
//! | Watch | One page, again whenever it differs | [`Pager::watch`] |
//! | Changes | A range, and then each change to it | [`Pager::changes`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `tokio` | `AsyncPager`, whose walks are streams |
//! | `sealed` | `Secrets`, for cursors that go to a browser |
//! | `serde` | `Serialize` and `Deserialize` for pages. In JSON an infinite score is `"inf"` or `"-inf"` |
//! | `cluster`, `sentinel` | Those clients of redis-rs. Both are on by default |

// All decisions are in `async` functions over a `Transport`, so that they are written once. The blocking
// transport answers at once, and so its pager needs no runtime. Each module imports only from those above it.

#![forbid(unsafe_code)]
#![deny(missing_docs, missing_debug_implementations)]

mod error;
mod position;
#[cfg(feature = "serde")]
mod score;
mod target;

mod options;
mod page;
mod transport;

mod call;
mod range;
mod routes;

mod link;

mod native;
#[cfg(feature = "sealed")]
mod sealing;

mod notices;
mod ways;

mod reader;

mod endless;
mod frozen;

mod changes;
mod follow;
mod watch;

mod walk;

mod blocking;
#[cfg(feature = "tokio")]
mod nonblocking;

pub use blocking::{Changes, Follower, Pager, Snapshot, Watcher};
pub use changes::{Change, ChangesPage};
pub use endless::{FollowOptions, Stopper};
pub use error::{Error, Result};
pub use frozen::SnapshotOptions;
#[cfg(feature = "tokio")]
pub use nonblocking::{AsyncPager, AsyncSnapshot, AsyncTarget};
pub use options::{Due, IntoCursor, Options, Where};
pub use page::{Info, Item, Page, Way};
pub use position::Position;
pub use redis;
#[cfg(feature = "sealed")]
pub use sealing::Secrets;
pub use target::Target;
pub use zpage_core::moment::Moment;
