//! The history of one key: its log, and the readers for whom that is kept.
//!
//! Snapshots and followers need different changes, so each has its own oldest moment. Whatever leaves a change out
//! of the log, or drops one from it, moves the oldest moment of those who needed it. So a reader has only to
//! compare its moment with that one.

mod name;
mod versions;

mod anchors;
mod leases;
mod log;

mod followers;
mod snapshots;

use std::cell::RefCell;
use std::time::Duration;

pub use anchors::{Anchors, OwnedCut};
pub use followers::{Followers, Interest};
pub use log::{Change, Edit, Log};
pub use name::{Name, hash, spread};
use snapshots::Snapshots;

use crate::error::Loss;
use crate::host::Database;
use crate::moment::Tick;

/// What all histories share.
#[derive(Default)]
pub struct Timeline {
    now: Tick,
    /// The calls that wait on these keys must look at them again.
    pub alerts: Vec<(Database, Name)>,
}

impl Timeline {
    /// The latest tick.
    pub fn now(&self) -> Tick {
        self.now
    }

    fn next(&mut self) -> Tick {
        self.now += 1;
        self.now
    }
}

/// What a history knows of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// The changes so far leave the key with this many entries.
    Counted(usize),
    /// The key has this many, but has looked missing since this tick, and the server has not said that it has gone.
    /// One that has expired looks so until it is deleted, which on a replica is up to the primary.
    Hidden(u32, Tick),
    /// No moment is held. The next look at the key takes it as it is.
    Unknown,
}

pub struct KeyHistory {
    pub database: Database,
    pub name: Name,
    contents: Contents,
    /// It has been recording since this tick, so it knows of every command that was queued later.
    started: Tick,
    /// The key was last emptied or replaced at this tick. An earlier moment shares no entry with the live key.
    replaced_at: Tick,
    /// Whether the key was empty then, and the log has had every change since.
    is_all_logged: bool,
    log: Option<Box<Log>>,
    snapshots: Option<Box<Snapshots>>,
    pub followers: Followers,
}

impl KeyHistory {
    /// The least of [`Self::bytes`] once it has a reader, which is for one lease.
    pub const LEAST_BYTES: usize = size_of::<(Tick, u64)>();

    pub fn new(database: Database, name: &[u8]) -> Self {
        Self {
            database,
            name: name.into(),
            contents: Contents::Unknown,
            started: 0,
            replaced_at: 0,
            is_all_logged: false,
            log: None,
            snapshots: None,
            followers: Followers::default(),
        }
    }

    /// The memory that it holds outside its own fields and its name.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.log.as_ref().map_or(0, |log| log.bytes())
            + self.snapshots.as_ref().map_or(0, |snapshots| snapshots.bytes())
            + self.followers.bytes()
    }

    #[inline]
    pub fn log(&self) -> &Log {
        static EMPTY: Log = Log::new();
        self.log.as_deref().unwrap_or(&EMPTY)
    }

    pub fn anchors(&self) -> Option<&RefCell<Anchors>> {
        self.snapshots.as_ref()?.anchors()
    }

    pub fn contents(&self) -> Contents {
        self.contents
    }

    pub fn started(&self) -> Tick {
        self.started
    }

    pub fn replaced_at(&self) -> Tick {
        self.replaced_at
    }

    /// Whether any reader holds a moment.
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.newest_snapshot().is_some() || self.followers.oldest().is_some()
    }

    pub fn needs_removals(&self) -> bool {
        self.newest_snapshot().is_some() || self.followers.interest() >= Interest::Removals
    }

    /// The moment of a follower that has had all of the key's changes.
    pub fn last_tick(&self) -> Tick {
        self.log().newest().map_or(0, |newest| newest.tick).max(self.followers.floor())
    }

    /// The key's size at a snapshot, or why that is gone.
    pub fn size_at(&self, tick: Tick) -> Result<usize, Loss> {
        self.snapshots.as_ref().ok_or(Loss::Forgotten)?.size_at(tick)
    }

    /// Fails unless the log has every change after `tick`, at or before which a snapshot was opened.
    pub fn check_changes_after(&self, tick: Tick) -> Result<(), Loss> {
        self.size_at(tick)?;
        // A snapshot outlasts what happens to a set that has taken the place of its own.
        match &self.snapshots {
            _ if tick < self.followers.floor() => Err(Loss::Replaced),
            Some(snapshots) if tick < self.followers.removals_floor() => Err(snapshots.latest_loss),
            _ => Ok(()),
        }
    }

    /// The index of the first change since the key was empty, if every entry of the key has a change from there on.
    pub fn first_change_since_empty(&self) -> Option<usize> {
        self.is_all_logged.then(|| self.log().index_after(self.replaced_at))
    }

    /// Starts to record. The key must be looked at next.
    pub fn start(&mut self, timeline: &mut Timeline) {
        debug_assert!(!self.is_recording());
        self.started = timeline.next();
        self.followers = Followers::default();
        self.followers.lose_before(self.started);
        self.contents = Contents::Unknown;
    }

    /// Opens a snapshot at the latest tick.
    pub fn open_snapshot(&mut self, timeline: &Timeline) {
        let Contents::Counted(len) = self.contents else { unreachable!("the key has just been looked at") };
        self.snapshots.get_or_insert_with(|| Box::new(Snapshots::new())).open(timeline.now, len);
    }

    pub fn renew_snapshot(&mut self, tick: Tick, now: Duration, retention: Duration) {
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.renew(tick, now, retention);
        }
    }

    /// Keeps the changes so far as they are, since a follower may have read them.
    pub fn seal(&mut self, timeline: &Timeline) {
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.seal(timeline.now);
        }
    }

    /// Accounts for an edit, and logs it if any reader can need it.
    #[inline]
    pub fn record(&mut self, edit: Edit, timeline: &mut Timeline) {
        if let Contents::Counted(len) = &mut self.contents {
            *len = (*len + usize::from(edit.new.is_some())).saturating_sub(edit.old.is_some().into());
        }
        let (newest_snapshot, has_followers) = (self.newest_snapshot(), self.followers.oldest().is_some());
        if newest_snapshot.is_none() && !(has_followers && self.followers.need(edit)) {
            self.is_all_logged = false;
            if edit.old.is_some() && !self.needs_removals() {
                self.followers.lose_removals_before(timeline.next());
            }
            return;
        }
        let mut changes = self.log.get_or_insert_with(|| Box::new(Log::new())).member(edit.member);
        let may_merge_into = |tick| self.snapshots.as_ref().is_some_and(|held| held.may_merge_into(tick));
        let since = match changes.latest() {
            // A member that keeps changing takes no more room, unless followers need the order of writing.
            Some(latest) if !has_followers && may_merge_into(latest.tick) => return latest.set_new(edit.new),
            latest => latest.map_or(0, |latest| latest.tick).max(self.replaced_at),
        };
        changes.push(edit, timeline.next(), since, Some(since) <= newest_snapshot);
    }

    /// Notes that the key has `len` entries, of which no snapshot so far holds any.
    pub fn replace(&mut self, len: usize, timeline: &mut Timeline) {
        (self.contents, self.replaced_at) = (Contents::Counted(len), timeline.next());
        self.is_all_logged = len == 0;
        self.seal(timeline);
        // A key that goes away raises no event for the readers of its changes.
        if self.snapshots.is_some() {
            self.alert(timeline);
        }
    }

    /// Notes that the key looks missing.
    pub fn hide(&mut self, timeline: &Timeline) {
        if let Contents::Counted(len @ 1..) = self.contents {
            self.contents = Contents::Hidden(len as u32, timeline.now);
        }
    }

    /// Notes that the server hands over the key. Returns since when it was hidden, if it was.
    pub fn reveal(&mut self) -> Option<Tick> {
        let Contents::Hidden(len, since) = self.contents else { return None };
        self.contents = Contents::Counted(len as usize);
        Some(since)
    }

    /// Gives up every moment. The log is freed later, a little at a time.
    pub fn lose(&mut self, cause: Loss, timeline: &mut Timeline) {
        self.lose_followers(timeline);
        self.lose_snapshots_before(Tick::MAX, cause);
        self.contents = Contents::Unknown;
    }

    /// Notes that entries have come which are not in the log.
    pub fn lose_followers(&mut self, timeline: &mut Timeline) {
        self.followers.lose_before(timeline.next());
        self.alert(timeline);
    }

    /// Notes that entries have gone which are not in the log, and that `len` are left.
    pub fn lose_removals(&mut self, len: usize, cause: Loss, timeline: &mut Timeline) {
        if self.newest_snapshot() >= Some(self.replaced_at) {
            self.lose_snapshots_before(Tick::MAX, cause);
        } else if let Some(snapshots) = &mut self.snapshots {
            snapshots.latest_loss = cause;
        }
        self.followers.lose_removals_before(timeline.next());
        (self.contents, self.is_all_logged) = (Contents::Counted(len), false);
    }

    /// Has the calls that wait on the key look at it.
    pub fn alert(&mut self, timeline: &mut Timeline) {
        if self.followers.take_waiter() {
            timeline.alerts.push((self.database, self.name.clone()));
        }
    }

    /// Whether [`Self::shed`] can free anything.
    #[inline]
    pub fn can_shed(&self) -> bool {
        self.log.is_some() || self.snapshots.as_ref().is_some_and(|snapshots| snapshots.anchor_bytes() > 0)
    }

    /// Frees a little for the memory limit, at the cost of the oldest moments.
    pub fn shed(&mut self) {
        if self.has_spare_change() || !self.anchors().is_some_and(|anchors| anchors.borrow_mut().pop()) {
            self.drop_oldest_change();
        }
    }

    /// Whether no reader needs the oldest change.
    #[inline]
    pub fn has_spare_change(&self) -> bool {
        let Some(oldest) = self.log().get(0) else { return false };
        let of_snapshots = self.snapshots.as_ref().and_then(|snapshots| snapshots.oldest());
        let of_followers = self.followers.oldest().map(|tick| tick.max(self.followers.floor()));
        [of_snapshots, of_followers].into_iter().flatten().all(|moment| oldest.tick <= moment)
    }

    /// When the moment that will next expire was last used. `None` if nobody will ask for any again.
    pub fn oldest_use(&self) -> Option<Duration> {
        let of_snapshots = self.snapshots.as_ref().and_then(|snapshots| snapshots.oldest_use());
        of_snapshots.into_iter().chain(self.followers.oldest_use()).min()
    }

    /// Gives up the moments that were last used before this time.
    pub fn expire(&mut self, before: Duration) {
        self.followers.expire(before);
        self.snapshots.take_if(|snapshots| {
            snapshots.expire(before);
            snapshots.oldest_use().is_none() && self.followers.oldest().is_none()
        });
    }

    fn drop_oldest_change(&mut self) {
        let Some(tick) = self.log.as_mut().and_then(|log| log.pop()) else { return };
        self.log.take_if(|log| log.len() == 0);
        self.is_all_logged &= tick < self.replaced_at;
        self.followers.lose_before(tick);
        self.lose_snapshots_before(tick, Loss::Memory);
    }

    fn lose_snapshots_before(&mut self, tick: Tick, cause: Loss) {
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.lose_before(tick, cause);
        }
    }

    #[inline]
    fn newest_snapshot(&self) -> Option<Tick> {
        self.snapshots.as_ref()?.newest()
    }
}
