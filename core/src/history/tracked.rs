//! Keeps a key's history true to the key.
//!
//! The server says that a key has changed, but not how. So the members that a command may change are noted as it
//! comes, and compared with the key afterwards. Nothing here trusts that forecast. An event that adds or rescores
//! must have been foreseen, and the key's size must be what the recorded changes make it. Otherwise the moments are lost.

use std::sync::Arc;

use super::forecast::Forecast;
use super::key::{KeyHistory, Timeline};
use super::server::Observed;
use crate::error::Loss;
use crate::host::{ScanStart, SortedSet};
use crate::moment::Tick;
use crate::order::{Direction, Score, Side};

/// Why a key is going away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    /// The server is short of memory, so this is no time to take more.
    Eviction,
    /// It is deleted, expires, is renamed or is overwritten.
    Other,
}

pub struct TrackedKey {
    pub history: KeyHistory,
    pub forecast: Forecast,
    /// The key has been found missing, and the server has not said that it has gone. One that has expired looks
    /// so until it is deleted, which on a replica is up to the primary.
    pub is_hidden: bool,
    /// The memory that is counted for it.
    pub charged: usize,
    /// It was made at this tick.
    pub born: Tick,
}

impl TrackedKey {
    /// Notes a keyspace event of the key.
    pub fn on_event(&mut self, event: &[u8], timeline: &mut Timeline) {
        let forecast = &mut self.forecast;
        forecast.is_stale = true;
        let unforeseen = match event {
            b"zadd" | b"zincr" if forecast.additions > 0 => {
                forecast.additions -= 1;
                return forecast.must_differ = !forecast.is_for_transaction && !forecast.has_repeats;
            }
            b"zadd" => "ZADD",
            b"zincr" => "ZINCRBY",
            // The key's size shows whether all that these remove is accounted for.
            b"zrem" | b"zpopmin" | b"zpopmax" | b"zremrangebyrank" | b"zremrangebyscore"
            | b"zremrangebylex" => {
                return forecast.must_differ = false;
            }
            // The old set has been handed over by now, if there was one.
            _ if event.ends_with(b"store") && self.history.len == 0 => return,
            _ => "an unknown event",
        };
        self.history.lose(Loss::Unforeseen(unforeseen), timeline);
    }

    /// Records what has changed in the key, which is `live` now.
    #[inline]
    pub fn sync(&mut self, live: Option<&impl SortedSet>, timeline: &mut Timeline) {
        let len = live.map_or(0, SortedSet::size);
        if self.forecast.is_stale || self.is_hidden || len != self.history.len {
            self.settle(live, timeline);
        }
    }

    /// The same, for a key that is not open.
    pub fn look_up(&mut self, server: &mut impl Observed, timeline: &mut Timeline) {
        let name = Arc::clone(&self.history.name);
        server.peek(self.history.database, &name, |set| self.sync(set.as_deref(), timeline));
    }

    /// Records the entries of a set that is going away.
    pub fn on_departure(&mut self, old: &mut impl SortedSet, departure: Departure, timeline: &mut Timeline) {
        // A command that removes the last member raises its event after this.
        (self.is_hidden, self.forecast.is_stale, self.forecast.must_differ) = (false, true, false);
        self.settle(Some(&*old), timeline);
        let history = &mut self.history;
        if departure == Departure::Eviction {
            history.lose(Loss::Event("a key was evicted"), timeline);
        } else if old.size() > timeline.policy.max_removed {
            history.lose_snapshots(Loss::TooLarge, timeline);
        } else if old.size() > 0 && history.needs_removals() {
            old.scan(ScanStart::Tie(Score::MIN, Side::Below), Direction::Ascending);
            old.take_while(|entry| {
                history.record(entry.member, Some(entry.score), None, timeline);
                history.needs_removals()
            });
        }
        history.replace(0, timeline);
        self.forecast.members().for_each(|(_, score)| *score = None);
    }

    fn settle(&mut self, live: Option<&impl SortedSet>, timeline: &mut Timeline) {
        let Self { history, forecast, is_hidden, .. } = self;
        let (len, was_empty) = (live.map_or(0, SortedSet::size), history.len == 0);
        if !history.is_recording() {
            return forecast.clear();
        } else if live.is_none() && !was_empty {
            return *is_hidden = true;
        } else if std::mem::take(is_hidden) {
            history.lose(Loss::Event("a key has gone and come back, as when its slot moves"), timeline);
        }
        let mut has_differed = false;
        if std::mem::take(&mut forecast.is_stale) {
            for (member, known) in forecast.members() {
                let score = live.and_then(|set| set.score(member));
                if score != *known {
                    history.record(member, std::mem::replace(known, score), score, timeline);
                    has_differed = true;
                }
            }
        }
        if std::mem::take(&mut forecast.must_differ) && !has_differed {
            history.lose(Loss::Unforeseen("another than was expected"), timeline);
        }
        if len != history.len {
            history.correct_len(len, was_empty, timeline);
            // What was noted of members may be out of date too.
            forecast.members().for_each(|(member, known)| *known = live.and_then(|set| set.score(member)));
        }
    }
}
