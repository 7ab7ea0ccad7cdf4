//! The options of a reader without an end.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;
use crate::options::Options;

type Listener = dyn Fn(&Error) + Send + Sync;

/// The [`Options`] of the pages of `follow`, `watch` or `changes`, and how those go about reading.
#[derive(Clone)]
#[must_use]
pub struct FollowOptions {
    pub(crate) options: Options,
    pub(crate) backlog: Option<usize>,
    pub(crate) look_back: Duration,
    pub(crate) poll: Duration,
    pub(crate) on_retry: Option<Arc<Listener>>,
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

    /// Where it is told of no writes, it reads at this interval. That is 100 ms by default.
    pub fn poll(self, poll: Duration) -> Self {
        Self { poll, ..self }
    }

    /// The listener is told of each failure that the reader will try to get past.
    pub fn on_retry(self, listener: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(listener)), ..self }
    }
}

impl Debug for FollowOptions {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("FollowOptions")
            .field("options", &self.options)
            .field("backlog", &self.backlog)
            .field("look_back", &self.look_back)
            .field("poll", &self.poll)
            .finish_non_exhaustive()
    }
}

impl From<Options> for FollowOptions {
    fn from(options: Options) -> Self {
        Self::new(options)
    }
}
