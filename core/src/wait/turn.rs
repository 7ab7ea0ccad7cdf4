//! The time that looks have taken since the server last served its other clients.
//!
//! One write can make thousands of waiters look, so their looks share one `zpage.max-call-ms`. A look that
//! started late in that time would be refused for the work of others. So looks start only in its first tenth,
//! and each has what is left. The timer ends a turn, as it goes off only from the event loop.

use std::time::Duration;

use crate::budget::COMMAND_WORK;
use crate::limits::{Limits, Setting};
use crate::stopwatch::{Clock, ORDINARY_WORK, Stopwatch};

#[derive(Default)]
pub struct Turn {
    /// Looks have done this much since the clock was last read.
    unclocked_work: usize,
    started: Option<Duration>,
    pub spent: Duration,
    /// Whether any further look must wait for the next turn.
    pub is_over: bool,
}

impl Turn {
    pub fn has_started(&self) -> bool {
        self.started.is_some()
    }

    /// Adds a look that has ended.
    pub fn add(&mut self, look: &Stopwatch, limits: &Limits, clock: Clock) {
        if !look.has_limit() {
            return;
        }
        self.unclocked_work += COMMAND_WORK + look.work_done();
        if self.unclocked_work >= ORDINARY_WORK {
            let now = clock();
            self.spent = now.saturating_sub(*self.started.get_or_insert(look.started().unwrap_or(now)));
            self.is_over = self.spent >= Duration::from_millis(limits[Setting::MaxCallMs] as u64) / 10;
            self.unclocked_work = 0;
        }
    }
}
