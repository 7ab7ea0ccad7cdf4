//! Which moments have been used of late. Only the oldest of them matters, as all changes after it are kept.

use std::time::Duration;

use crate::history::policy::allocated;
use crate::moment::Tick;

/// Uses are lumped together in this many parts of the retention, which bounds the list.
const PARTS: u32 = 16;

/// Ticks, each with the millisecond up to which it may have been used. Both rise from the front, since a later use
/// of an older moment covers the newer ones.
#[derive(Default)]
pub struct Leases(Vec<(Tick, u64)>);

impl Leases {
    #[inline]
    pub fn renew(&mut self, tick: Tick, now: Duration, retention: Duration) {
        let (mut until, now) = (millis(now + retention / PARTS), millis(now));
        while let Some(&(newest, covered)) = self.0.last() {
            if newest <= tick && covered >= now {
                return;
            } else if newest < tick {
                break;
            }
            until = if covered >= now { covered } else { until };
            self.0.pop();
        }
        self.0.reserve_exact(1);
        self.0.push((tick, until));
    }

    /// Forgets the moments that were last used before this time.
    pub fn expire(&mut self, before: Duration) {
        self.0.retain(|&(_, used)| used >= millis(before));
    }

    pub fn oldest(&self) -> Option<Tick> {
        self.0.first().map(|&(tick, _)| tick)
    }

    /// The time after which the oldest moment has not been used.
    pub fn oldest_use(&self) -> Option<Duration> {
        self.0.first().map(|&(_, used)| Duration::from_millis(used))
    }

    pub fn bytes(&self) -> usize {
        allocated(self.0.capacity() * size_of::<(Tick, u64)>())
    }
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

#[test]
fn the_oldest_moment_is_kept_for_the_retention_after_its_last_use_and_little_longer() {
    let (mut leases, at, retention) = (Leases::default(), Duration::from_secs, Duration::from_secs(160));
    leases.renew(1, at(0), retention);
    (0..1000).for_each(|n| leases.renew(10 + n, at(n / 10), retention));
    leases.renew(5, at(100), retention);
    assert!(leases.0.len() <= 2);
    for (now, oldest) in [(160, Some(1)), (171, Some(5)), (260, Some(5)), (271, None)] {
        leases.expire(at(now) - retention);
        assert_eq!(leases.oldest(), oldest, "{now}");
    }
}
