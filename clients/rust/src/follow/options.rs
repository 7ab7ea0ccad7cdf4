//! A follower's own options.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
use crate::options::Options;

type Listener = dyn Fn(&Error) + Send + Sync;

/// The [`Options`] of a follower's pages, and how it goes about following.
#[derive(Clone)]
#[must_use]
pub struct FollowOptions {
    pub(super) options: Options,
    pub(super) backlog: Option<usize>,
    pub(super) look_back: Duration,
    pub(super) poll: Duration,
    pub(super) on_retry: Option<Arc<Listener>>,
}

impl FollowOptions {
    /// Follows from the cursor of `options`, or from the start if it has none.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            backlog: None,
            look_back: Duration::from_secs(10),
            poll: Duration::from_millis(100),
            on_retry: None,
        }
    }

    /// Starts with this many of the newest entries.
    pub fn backlog(self, entries: usize) -> Self {
        Self { backlog: Some(entries), ..self }
    }

    /// Without history, it finds late entries among those of this time. That is 10 seconds by default.
    pub fn look_back(self, look_back: Duration) -> Self {
        Self { look_back, ..self }
    }

    /// Where it cannot wait in the server, it asks at this interval. That is 100 ms by default.
    pub fn poll(self, poll: Duration) -> Self {
        Self { poll, ..self }
    }

    /// The listener is told of each failure that the follower will try to get past.
    pub fn on_retry(self, listener: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(listener)), ..self }
    }
}

impl From<Options> for FollowOptions {
    fn from(options: Options) -> Self {
        Self::new(options)
    }
}
