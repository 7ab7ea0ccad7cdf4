//! The limits of history.

use std::time::Duration;

use crate::limits::{Limits, Setting};

/// The settings that history goes by.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Zero turns history off.
    pub(super) max_bytes: usize,
    /// The most entries that one command may remove.
    pub(super) max_removed: usize,
    pub(super) retention: Duration,
}

impl Policy {
    /// `max_memory` is the server's `maxmemory`, or 0 if it has none.
    pub fn new(limits: &Limits, max_memory: usize) -> Self {
        let share = if max_memory == 0 { usize::MAX } else { (max_memory / 20).max(1) };
        Self {
            max_bytes: limits[Setting::MaxHistoryBytes].min(share),
            max_removed: limits[Setting::MaxScan],
            retention: Duration::from_secs(limits[Setting::HistorySeconds] as u64),
        }
    }
}
