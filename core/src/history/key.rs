//! The history of one key: what it must record, and for whom.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::anchors::Anchors;
use super::leases::Leases;
use super::log::Log;
use super::policy::Policy;
use crate::error::Loss;
use crate::host::Database;
use crate::moment::Tick;
use crate::order::{Direction, Entry, Position, Score};

/// What all histories share.
#[derive(Default)]
pub struct Timeline {
    /// The latest tick.
    pub now: Tick,
    pub policy: Policy,
}

impl Timeline {
    pub fn next(&mut self) -> Tick {
        self.now += 1;
        self.now
    }
}

#[derive(Default)]
pub struct KeyHistory {
    pub database: Database,
    pub name: Arc<[u8]>,
    pub log: Log,
    pub anchors: RefCell<Anchors>,
    /// The number of entries that the key has, as far as its changes are accounted for.
    pub len: usize,
    /// Every change after this tick that anyone needs is in the log.
    pub floor: Tick,
    /// It has been recording since this tick, so it knows of every command that was queued later.
    pub recording_since: Tick,
    /// The key was last emptied or replaced at this tick. An earlier moment shares no entry with the live key.
    pub replaced_at: Tick,
    /// Whether the key has been empty since the newest snapshot was opened.
    has_been_empty: bool,

    /// The oldest tick that a snapshot may have.
    snapshot_floor: Tick,
    /// The key's size at the snapshots from each tick on.
    sizes: VecDeque<(Tick, usize)>,
    newest_snapshot: Option<Tick>,
    snapshot_leases: Leases,
    /// Why snapshots were last lost.
    loss: Option<Loss>,

    follower_leases: Leases,
    /// The furthest positions that followers were given, going up and going down. Only an entry behind one can be late.
    reach: [Option<Position>; 2],
    /// A follower of a merge also needs to know which entries the key has held and lost.
    is_merged: bool,
}

impl KeyHistory {
    pub fn new(database: Database, name: &[u8]) -> Self {
        Self { database, name: name.into(), ..Self::default() }
    }

    /// The memory that it holds, apart from its own fields.
    pub fn bytes(&self) -> usize {
        let reach: usize = self.reach.iter().flatten().map(|position| position.member.capacity()).sum();
        let lists = self.sizes.capacity() * size_of::<(Tick, usize)>()
            + self.snapshot_leases.bytes()
            + self.follower_leases.bytes();
        self.name.len() + self.log.bytes() + self.anchors.borrow().bytes() + reach + lists
    }

    /// If not, it is kept only to say why its snapshots were lost.
    pub fn is_recording(&self) -> bool {
        self.has_snapshots() || self.has_followers()
    }

    pub fn has_snapshots(&self) -> bool {
        self.newest_snapshot.is_some()
    }

    fn has_followers(&self) -> bool {
        self.follower_leases.oldest().is_some()
    }

    pub fn needs_removals(&self) -> bool {
        self.has_snapshots() || self.is_merged
    }

    /// Whether it can go, as nobody has used it for too long and it holds nothing.
    pub fn is_spent(&self) -> bool {
        !self.is_recording()
            && self.snapshot_leases.oldest().is_none()
            && self.log.len() + self.anchors.borrow().bytes() == 0
    }

    /// The moment of a follower that has had all of the key's late entries.
    pub fn last_tick(&self) -> Tick {
        self.log.get(self.log.len().wrapping_sub(1)).map_or(0, |last| last.tick).max(self.floor)
    }

    /// Starts to record, for a key that has `len` entries.
    pub fn start(&mut self, len: usize, timeline: &mut Timeline) {
        self.floor = timeline.next();
        (self.len, self.recording_since) = (len, self.floor);
    }

    pub fn open_snapshot(&mut self, tick: Tick, now: Duration, policy: &Policy) {
        if self.sizes.back().is_none_or(|&(_, len)| len != self.len) {
            self.sizes.push_back((tick, self.len));
        }
        (self.newest_snapshot, self.has_been_empty) = (Some(tick), self.len == 0);
        self.snapshot_leases.renew(tick, now, policy.retention);
    }

    /// The key's size at a snapshot, which this counts as a use of it.
    pub fn use_snapshot(&mut self, tick: Tick, now: Duration, policy: &Policy) -> Result<usize, Loss> {
        let size = self.size_at(tick).ok_or(self.loss.unwrap_or(Loss::Forgotten))?;
        self.snapshot_leases.renew(tick, now, policy.retention);
        Ok(size)
    }

    /// `None` unless it holds a snapshot of this tick.
    pub fn size_at(&self, tick: Tick) -> Option<usize> {
        let after = self.sizes.partition_point(|&(from, _)| from <= tick);
        let is_held = tick >= self.floor.max(self.snapshot_floor);
        Some(self.sizes.get(after.checked_sub(1).filter(|_| is_held)?)?.1)
    }

    /// Keeps the changes after `tick` for a follower.
    pub fn use_moment(&mut self, tick: Tick, is_merge: bool, now: Duration, policy: &Policy) {
        self.is_merged |= is_merge;
        self.follower_leases.renew(tick, now, policy.retention);
    }

    /// Notes that a follower stands at `position`.
    pub fn extend_reach(&mut self, position: &Position, travel: Direction) {
        let reach = &mut self.reach[travel.pick(0, 1)];
        if reach.as_ref().is_none_or(|reach| travel.compare(reach, position).is_lt()) {
            *reach = Some(position.clone());
        }
    }

    /// Accounts for a member that has gone from one score to another, and logs that if anyone can need it.
    pub fn record(&mut self, member: &[u8], old: Option<Score>, new: Option<Score>, timeline: &mut Timeline) {
        self.len = (self.len + usize::from(new.is_some())).saturating_sub(old.is_some().into());
        let is_passed = |score: Option<Score>| {
            score.is_some_and(|score| self.is_behind_a_follower(Entry { score, member }))
        };
        if !self.has_snapshots()
            && !(self.has_followers() && (is_passed(new) || self.is_merged && is_passed(old)))
        {
            return;
        }
        let (has_followers, newest_snapshot) = (self.has_followers(), self.newest_snapshot);
        let mut changes = self.log.member(member);
        let since = match changes.latest() {
            // No snapshot has seen the member's last score, so a member that keeps changing takes no more room.
            Some(latest) if !has_followers && Some(latest.tick) > newest_snapshot => {
                return latest.set_new(new);
            }
            latest => latest.map_or(0, |latest| latest.tick).max(self.replaced_at),
        };
        changes.push(timeline.next(), since, old, new, old.is_some() && Some(since) <= newest_snapshot);
        // One command can make many changes before the limit is next applied to all histories.
        while self.log.bytes() > timeline.policy.max_bytes && self.shed(timeline) {}
    }

    /// Notes that the key has been emptied, or has `len` entries that no snapshot can hold.
    pub fn replace(&mut self, len: usize, timeline: &mut Timeline) {
        (self.len, self.replaced_at, self.has_been_empty) = (len, timeline.next(), true);
    }

    /// Settles a key that has `len` entries where its changes add up to another number.
    pub fn correct_len(&mut self, len: usize, was_empty: bool, timeline: &mut Timeline) {
        // A key that is renamed into place raises no event, and a pop that was blocked passes no filter. Both meet a
        // key that has been empty, whose entries no snapshot holds.
        if was_empty || len < self.len && self.has_been_empty {
            self.replace(len, timeline);
        } else if len < self.len {
            self.lose_snapshots(Loss::Removal, timeline);
            self.len = len;
        } else {
            self.lose(Loss::Unforeseen("new members"), timeline);
            self.len = len;
        }
    }

    /// Gives up every moment so far. The log is freed later, a little at a time.
    pub fn lose(&mut self, cause: Loss, timeline: &mut Timeline) {
        self.lose_snapshots(cause, timeline);
        self.floor = timeline.next();
    }

    /// Followers do not mind which entries have gone, so they may outlast what snapshots cannot.
    pub fn lose_snapshots(&mut self, cause: Loss, timeline: &mut Timeline) {
        if self.newest_snapshot.take().is_some() {
            (self.snapshot_floor, self.sizes, self.loss) = (timeline.next(), VecDeque::new(), Some(cause));
        }
    }

    /// Frees a little for the memory limit, at the cost of the oldest moments. False if it holds nothing to free.
    pub fn shed(&mut self, timeline: &mut Timeline) -> bool {
        if self.anchors.get_mut().pop() {
            return true;
        }
        let Some(tick) = self.log.pop() else { return false };
        self.floor = self.floor.max(tick);
        self.drop_snapshots_before(tick, Loss::Memory, timeline);
        true
    }

    /// Lets go of the moments that nobody has used for too long, and frees up to `most` of the changes that nobody
    /// needs. Returns how many it freed.
    pub fn tidy(&mut self, now: Duration, most: usize, timeline: &mut Timeline) -> usize {
        self.snapshot_leases.expire(now, timeline.policy.retention);
        self.follower_leases.expire(now, timeline.policy.retention);
        self.drop_snapshots_before(
            self.snapshot_leases.oldest().unwrap_or(Tick::MAX),
            Loss::Unused,
            timeline,
        );
        let oldest = [self.has_snapshots().then_some(self.snapshot_floor), self.follower_leases.oldest()];
        let needed_after = oldest.into_iter().flatten().min().unwrap_or(Tick::MAX).max(self.floor);
        let frees_one = |_: &usize| match self.log.get(0).filter(|oldest| oldest.tick <= needed_after) {
            Some(oldest) => {
                self.floor = self.floor.max(oldest.tick);
                self.log.pop().is_some()
            }
            None => self.newest_snapshot.is_none() && self.anchors.get_mut().pop(),
        };
        (0..most).take_while(frees_one).count()
    }

    fn drop_snapshots_before(&mut self, tick: Tick, cause: Loss, timeline: &mut Timeline) {
        if self.newest_snapshot.is_none_or(|newest| newest < tick) {
            return self.lose_snapshots(cause, timeline);
        } else if tick > self.snapshot_floor {
            let is_any_lost = self.sizes.front().is_some_and(|&(oldest, _)| oldest < tick);
            (self.snapshot_floor, self.loss) = (tick, Some(cause).filter(|_| is_any_lost).or(self.loss));
        }
        while self.sizes.get(1).is_some_and(|&(from, _)| from <= tick) {
            self.sizes.pop_front();
        }
    }

    fn is_behind_a_follower(&self, entry: Entry) -> bool {
        let [highest, lowest] = self.reach.each_ref().map(|reach| reach.as_ref().map(Position::entry));
        highest.is_some_and(|highest| entry <= highest) || lowest.is_some_and(|lowest| entry >= lowest)
    }
}
