//! The limits of history.

use std::time::Duration;

use crate::limits::{Limits, Setting};

/// The server's `maxmemory`.
#[derive(Clone, Copy, Debug)]
pub struct MaxMemory {
    /// It is not zero.
    pub bytes: usize,
    /// Whether the server may evict any key, as under an `allkeys` policy.
    pub is_cache: bool,
}

/// The settings that history goes by.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Zero turns history off.
    pub(super) max_bytes: usize,
    pub(super) max_memory: Option<MaxMemory>,
    /// The most entries that one command may remove.
    pub(super) max_removed: usize,
    /// The most time that history may add to one command.
    pub(super) max_nanos: u64,
    pub(super) retention: Duration,
}

impl Policy {
    /// Reads the module's settings.
    pub fn new(limits: &Limits, max_memory: Option<MaxMemory>) -> Self {
        Self {
            max_bytes: limits[Setting::MaxHistoryBytes],
            max_memory,
            max_removed: limits[Setting::MaxScan],
            max_nanos: match limits[Setting::MaxCallMs] {
                0 => u64::MAX,
                millis => millis as u64 * 1_000_000,
            },
            retention: Duration::from_secs(limits[Setting::HistorySeconds] as u64),
        }
    }

    /// The memory limit, while history holds `held` bytes and the server uses this `share` of its `maxmemory`.
    pub(super) fn limit(&self, held: usize, share: impl FnOnce() -> f32) -> usize {
        let Some(max) = self.max_memory else { return self.max_bytes };
        let used = (f64::from(share()) * max.bytes as f64) as usize;
        let left = max.bytes.saturating_sub(used.saturating_sub(held));
        (left / 2).max(max.assured()).min(max.bytes / 20).min(self.max_bytes)
    }

    /// The share of `maxmemory` above which the limit falls below `held`, if there is one.
    pub(super) fn crowded_above(&self, held: usize) -> Option<f32> {
        let max = self.max_memory.filter(|max| held > max.assured())?;
        Some(1.0 - held as f32 / max.bytes as f32)
    }
}

impl MaxMemory {
    /// A cache is always full, so it would otherwise never have room for history.
    fn assured(self) -> usize {
        if self.is_cache { self.bytes / 100 } else { 0 }
    }
}

/// What the server's allocator takes for a block. It has four sizes between one power of two and the next.
#[inline]
pub fn allocated(bytes: usize) -> usize {
    // Each write counts its history's blocks again, so this rounds up by setting the low bits.
    let last = bytes.wrapping_sub(1);
    (last | usize::MAX >> (last | 127).leading_zeros() >> 3).wrapping_add(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_half_of_what_the_data_leaves_within_the_other_bounds() {
        let policy = |is_cache| Policy::new(&Limits::default(), Some(MaxMemory { bytes: 6400, is_cache }));
        for (held, used, limit, in_a_cache) in [
            (0, 0, 320, 320),
            (0, 6000, 200, 200),
            (100, 6100, 200, 200),
            (0, 6300, 50, 64),
            (0, 9600, 0, 64),
        ] {
            let limits = [false, true].map(|is_cache| policy(is_cache).limit(held, || used as f32 / 6400.0));
            assert_eq!(limits, [limit, in_a_cache], "{held} of {used}");
        }
        assert_eq!([64, 100].map(|held| policy(true).crowded_above(held)), [None, Some(6300.0 / 6400.0)]);
    }

    #[test]
    fn blocks_are_rounded_as_jemalloc_does() {
        assert_eq!(
            [0, 1, 17, 128, 129, 224, 225, 4097].map(allocated),
            [0, 16, 32, 128, 160, 224, 256, 5120]
        );
    }
}
