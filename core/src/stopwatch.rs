//! The time of a call, which is the time that its thread has run.
//!
//! Reading that clock is a system call, so an ordinary page must not do it. Work is therefore counted in
//! rough units, one for each byte that is gone through. The clock starts when a call has done more than an
//! ordinary page does, and is read again after each [`WORK_PER_READING`].

use std::cell::Cell;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::limits::{Limits, Setting};

/// Gives the time for which the server's thread has run.
pub type Clock = fn() -> Duration;

/// This is about 1,500 entries or 250 commands, which take well under a millisecond.
pub const ORDINARY_WORK: usize = 256 << 10;
const WORK_PER_READING: usize = 64 << 10;

pub struct Stopwatch {
    /// Zero means no limit.
    limit_ms: usize,
    clock: Clock,
    /// How much more work may be done before the clock is read.
    unclocked_work: Cell<usize>,
    /// The work that had been done when that allowance was last raised.
    work_set_aside: Cell<usize>,
    started: Cell<Option<Duration>>,
    /// Earlier calls have used this much of a time that they share with this one.
    spent_before: Cell<Duration>,
    is_extended: Cell<bool>,
}

impl Stopwatch {
    pub fn new(limits: &Limits, clock: Clock) -> Self {
        let limit_ms = limits[Setting::MaxCallMs];
        Self {
            limit_ms,
            clock,
            unclocked_work: Cell::new(if limit_ms > 0 { ORDINARY_WORK } else { usize::MAX }),
            work_set_aside: Cell::new(0),
            started: Cell::new(None),
            spent_before: Cell::new(Duration::ZERO),
            is_extended: Cell::new(false),
        }
    }

    /// Leaves the call only what others have not `spent`.
    pub fn share(&self, spent: Duration) {
        self.spent_before.set(spent);
    }

    /// Charges for work that will be finished whatever the time is.
    #[inline]
    pub fn work(&self, units: usize) {
        match self.unclocked_work.get().checked_sub(units) {
            Some(left) => self.unclocked_work.set(left),
            None => self.start(),
        }
    }

    /// Fails if the time has run out, and else charges for the next piece of work.
    #[inline]
    pub fn begin(&self, units: usize) -> Result<()> {
        match self.unclocked_work.get().checked_sub(units) {
            Some(left) => self.unclocked_work.set(left),
            None => self.check(units)?,
        }
        Ok(())
    }

    pub fn has_limit(&self) -> bool {
        self.limit_ms > 0
    }

    /// When the clock was first read, if the call has done so much that its time is being watched.
    pub fn started(&self) -> Option<Duration> {
        self.started.get()
    }

    /// Grants what a call needs to hand over a short page: an ordinary page's work, and more until it is
    /// a quarter over its time.
    pub fn extend(&self) {
        self.is_extended.set(true);
        self.work_set_aside.set(self.work_done());
        self.unclocked_work.update(|left| left.max(ORDINARY_WORK));
    }

    /// A reply that has begun is finished, however long that takes.
    pub fn stop(&self) {
        self.work_set_aside.set(self.work_done());
        self.unclocked_work.set(usize::MAX);
    }

    /// The work so far, up to [`ORDINARY_WORK`].
    pub fn work_done(&self) -> usize {
        match self.started() {
            Some(_) => ORDINARY_WORK,
            None => ORDINARY_WORK
                .min(self.work_set_aside.get() + ORDINARY_WORK.saturating_sub(self.unclocked_work.get())),
        }
    }

    pub fn refusal(&self) -> Error {
        Error::OutOfTime(self.limit_ms)
    }

    #[cold]
    fn start(&self) {
        self.unclocked_work.set(0);
        if self.started().is_none() {
            self.started.set(Some((self.clock)()));
        }
    }

    #[cold]
    fn check(&self, units: usize) -> Result<()> {
        let now = (self.clock)();
        let started = self.started().unwrap_or(now);
        self.started.set(Some(started));
        let limit = Duration::from_millis(self.limit_ms as u64);
        let spent = self.spent_before.get() + now.saturating_sub(started);
        if spent >= if self.is_extended.get() { limit + limit / 4 } else { limit } {
            self.unclocked_work.set(0);
            return Err(self.refusal());
        }
        self.unclocked_work.set(WORK_PER_READING.saturating_sub(units));
        Ok(())
    }
}
