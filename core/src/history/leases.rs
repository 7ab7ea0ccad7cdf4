//! Which moments have been used of late. Only the oldest of them matters, as all changes after it are kept.

use std::collections::VecDeque;
use std::time::Duration;

use crate::moment::Tick;

/// Uses are lumped together in this many parts of the retention, which bounds the list.
const PARTS: u32 = 16;

/// Ticks, each with a time up to which it may have been used. Both rise from the front, since a later use of an
/// older moment covers the newer ones.
#[derive(Default)]
pub struct Leases(VecDeque<(Tick, Duration)>);

impl Leases {
    pub fn renew(&mut self, tick: Tick, now: Duration, retention: Duration) {
        let mut until = now + retention / PARTS;
        while let Some(&(newest, covered)) = self.0.back() {
            if newest <= tick && covered >= now {
                return;
            } else if newest < tick {
                break;
            }
            until = if covered >= now { covered } else { until };
            self.0.pop_back();
        }
        self.0.push_back((tick, until));
    }

    pub fn expire(&mut self, now: Duration, retention: Duration) {
        while self.0.front().is_some_and(|&(_, used)| used + retention < now) {
            self.0.pop_front();
        }
    }

    pub fn oldest(&self) -> Option<Tick> {
        self.0.front().map(|&(tick, _)| tick)
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<(Tick, Duration)>()
    }
}

#[test]
fn the_oldest_moment_is_kept_for_the_retention_after_its_last_use_and_little_longer() {
    let (mut leases, at, retention) = (Leases::default(), Duration::from_secs, Duration::from_secs(160));
    leases.renew(1, at(0), retention);
    (0..1000).for_each(|n| leases.renew(10 + n, at(n / 10), retention));
    leases.renew(5, at(100), retention);
    assert!(leases.0.len() <= 2);
    for (now, oldest) in [(160, Some(1)), (171, Some(5)), (260, Some(5)), (271, None)] {
        leases.expire(at(now), retention);
        assert_eq!(leases.oldest(), oldest, "{now}");
    }
}
