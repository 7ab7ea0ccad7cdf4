//! What a key's history keeps for its snapshots, besides the log.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use super::anchors::Anchors;
use super::leases::Leases;
use crate::error::Loss;
use crate::history::policy::allocated;
use crate::moment::Tick;

/// It outlives the snapshots for as long as one may be asked for, in order to say why that was lost.
pub struct Snapshots {
    held: Option<Held>,
    leases: Leases,
    pub latest_loss: Loss,
}

/// Every snapshot from `oldest` to `newest` is whole.
struct Held {
    oldest: Tick,
    newest: Tick,
    /// A reader may have seen the changes up to this tick, so no later one may be merged into them.
    sealed: Tick,
    /// The key's size at the snapshots from each tick on.
    sizes: VecDeque<(Tick, usize)>,
    anchors: RefCell<Anchors>,
}

impl Snapshots {
    pub fn new() -> Self {
        Self { held: None, leases: Leases::default(), latest_loss: Loss::Forgotten }
    }

    /// The memory that it takes in a box, with its anchors.
    #[inline]
    pub fn bytes(&self) -> usize {
        let sizes = self.held.as_ref().map_or(0, |held| held.sizes.capacity() * size_of::<(Tick, usize)>());
        allocated(size_of::<Self>()) + self.leases.bytes() + allocated(sizes) + self.anchor_bytes()
    }

    pub fn anchor_bytes(&self) -> usize {
        self.anchors().map_or(0, |anchors| anchors.borrow().bytes())
    }

    pub fn anchors(&self) -> Option<&RefCell<Anchors>> {
        self.held.as_ref().map(|held| &held.anchors)
    }

    pub fn oldest(&self) -> Option<Tick> {
        self.held.as_ref().map(|held| held.oldest)
    }

    pub fn newest(&self) -> Option<Tick> {
        self.held.as_ref().map(|held| held.newest)
    }

    /// `None` once nobody will ask for any snapshot again.
    pub fn oldest_use(&self) -> Option<Duration> {
        self.leases.oldest_use()
    }

    /// The key's size at a snapshot, or why that is gone.
    pub fn size_at(&self, tick: Tick) -> Result<usize, Loss> {
        let held = self.held.as_ref().filter(|held| (held.oldest..=held.newest).contains(&tick));
        let sizes = &held.ok_or(self.latest_loss)?.sizes;
        Ok(sizes[sizes.partition_point(|&(from, _)| from <= tick) - 1].1)
    }

    pub fn open(&mut self, tick: Tick, size: usize) {
        let held = self.held.get_or_insert_with(|| Held {
            oldest: tick,
            newest: tick,
            sealed: tick,
            sizes: VecDeque::new(),
            anchors: RefCell::default(),
        });
        debug_assert!(held.sealed <= tick);
        (held.newest, held.sealed) = (tick, tick);
        if held.sizes.back().is_none_or(|&(_, last)| last != size) {
            held.sizes.push_back((tick, size));
        }
    }

    pub fn renew(&mut self, tick: Tick, now: Duration, retention: Duration) {
        self.leases.renew(tick, now, retention);
    }

    /// Keeps the changes up to `tick` as they are.
    pub fn seal(&mut self, tick: Tick) {
        if let Some(held) = &mut self.held {
            held.sealed = tick;
        }
    }

    /// Whether no reader can tell the change of this tick from the member's next.
    pub fn may_merge_into(&self, tick: Tick) -> bool {
        self.held.as_ref().is_some_and(|held| tick > held.sealed)
    }

    /// Gives up the snapshots that were last used before this time.
    pub fn expire(&mut self, before: Duration) {
        self.leases.expire(before);
        self.lose_before(self.leases.oldest().unwrap_or(Tick::MAX), Loss::Unused);
    }

    pub fn lose_before(&mut self, tick: Tick, cause: Loss) {
        let Some(held) = self.held.as_mut().filter(|held| held.oldest < tick) else { return };
        (held.oldest, self.latest_loss) = (tick, cause);
        while held.sizes.get(1).is_some_and(|&(from, _)| from <= tick) {
            held.sizes.pop_front();
        }
        if held.newest < tick {
            self.held = None;
        }
    }
}

#[test]
fn each_snapshot_has_its_own_size_until_it_is_lost() {
    let mut snapshots = Snapshots::new();
    [(3, 10), (5, 10), (7, 20)].into_iter().for_each(|(tick, size)| snapshots.open(tick, size));
    assert_eq!([3, 5, 7].map(|tick| snapshots.size_at(tick).ok()), [Some(10), Some(10), Some(20)]);
    snapshots.lose_before(5, Loss::Unused);
    assert_eq!([3, 5, 7].map(|tick| snapshots.size_at(tick).ok()), [None, Some(10), Some(20)]);
    assert_eq!(snapshots.oldest(), Some(5));
}

#[test]
fn a_change_that_a_reader_may_have_seen_is_never_merged_into() {
    let mut snapshots = Snapshots::new();
    snapshots.open(3, 10);
    assert_eq!([3, 4].map(|tick| snapshots.may_merge_into(tick)), [false, true]);
    snapshots.seal(6);
    assert_eq!([6, 7].map(|tick| snapshots.may_merge_into(tick)), [false, true]);
}

#[test]
fn its_sizes_and_its_anchors_are_counted() {
    use crate::order::{Cut, Place, Score};

    let mut snapshots = Snapshots::new();
    (0..1000).for_each(|n| snapshots.open(n as Tick, n));
    let without_anchors = snapshots.bytes();
    assert!((16_000..20_000).contains(&without_anchors), "{without_anchors}");
    let cut = Cut { score: Score::new(1.0).unwrap(), place: Place::BelowTie };
    snapshots.anchors().unwrap().borrow_mut().add(0, cut.into(), 0);
    assert!(snapshots.bytes() > without_anchors);
}
