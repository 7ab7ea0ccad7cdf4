//! Counts that have been worked out for snapshots.
//!
//! Counting the entries below a cut, as they were at some moment, takes a pass over all changes since. But a walk
//! asks for cuts that lie close together. So each count is kept as an *anchor*, and the next is found by counting
//! the few entries in between. An anchor that has been dropped costs time, and never exactness.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::moment::Tick;
use crate::order::{Cut, Direction, Place, Score, Side};

/// A walk leaves about two for each page, so this is enough for some thousands of readers at once.
const MOST_ANCHORS: usize = 16_384;
const LONGEST_MEMBER: usize = 256;
/// An anchor's share of the map and of the queue, apart from its member.
const ANCHOR_BYTES: usize = 256;

/// A [`Cut`] that owns its member.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnedCut(Score, OwnedPlace);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum OwnedPlace {
    BelowTie,
    Beside(Arc<[u8]>, Side),
    AboveTie,
}

impl OwnedCut {
    pub fn get(&self) -> Cut<'_> {
        let place = match &self.1 {
            OwnedPlace::BelowTie => Place::BelowTie,
            OwnedPlace::Beside(member, side) => Place::Beside(member, *side),
            OwnedPlace::AboveTie => Place::AboveTie,
        };
        Cut { score: self.0, place }
    }

    fn member_len(&self) -> usize {
        if let OwnedPlace::Beside(member, _) = &self.1 { member.len() } else { 0 }
    }
}

impl From<Cut<'_>> for OwnedCut {
    fn from(Cut { score, place }: Cut) -> Self {
        match place {
            Place::BelowTie => Self(score, OwnedPlace::BelowTie),
            Place::Beside(member, side) => Self(score, OwnedPlace::Beside(member.into(), side)),
            Place::AboveTie => Self(score, OwnedPlace::AboveTie),
        }
    }
}

#[derive(Default)]
pub struct Anchors {
    counts: BTreeMap<(Tick, OwnedCut), usize>,
    /// The oldest comes first.
    queue: VecDeque<(Tick, OwnedCut)>,
    bytes: usize,
}

impl Anchors {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The anchor at `cut`, or else the nearest that a walk has passed when it comes there, with the entries below it.
    pub fn behind(&self, tick: Tick, cut: &OwnedCut, travel: Direction) -> Option<(OwnedCut, usize)> {
        let key = (tick, cut.clone());
        let nearest = match travel {
            Direction::Ascending => self.counts.range(..=key).next_back(),
            Direction::Descending => self.counts.range(key..).next(),
        };
        nearest.filter(|((at, _), _)| *at == tick).map(|((_, cut), &below)| (cut.clone(), below))
    }

    pub fn add(&mut self, tick: Tick, cut: OwnedCut, below: usize) {
        if cut.member_len() <= LONGEST_MEMBER && self.counts.insert((tick, cut.clone()), below).is_none() {
            self.bytes += ANCHOR_BYTES + cut.member_len();
            self.queue.push_back((tick, cut));
        }
        if self.queue.len() > MOST_ANCHORS {
            self.pop();
        }
    }

    /// Drops the oldest, and says whether there was one.
    pub fn pop(&mut self) -> bool {
        let Some(oldest) = self.queue.pop_front() else { return false };
        self.bytes -= ANCHOR_BYTES + oldest.1.member_len();
        self.counts.remove(&oldest);
        if self.queue.len() * 2 < self.queue.capacity() {
            self.queue.shrink_to(self.queue.len() * 3 / 2);
        }
        true
    }
}

#[test]
fn the_oldest_make_room_and_every_byte_is_counted_and_given_back() {
    let cut =
        |member: &[u8]| OwnedCut(Score::new(1.0).unwrap(), OwnedPlace::Beside(member.into(), Side::Above));
    let mut anchors = Anchors::default();
    anchors.add(0, cut(&[0; LONGEST_MEMBER + 1]), 0);
    (0..=MOST_ANCHORS).for_each(|n| anchors.add(n as Tick, cut(b"member"), n));
    let below = |tick| anchors.behind(tick, &cut(b"member"), Direction::Ascending).map(|(_, below)| below);
    assert_eq!((below(0), below(1)), (None, Some(1)));
    for left in (0..MOST_ANCHORS).rev() {
        assert!(anchors.pop());
        assert_eq!(anchors.bytes(), left * (ANCHOR_BYTES + 6));
        assert!(anchors.queue.capacity() <= 2 * left);
    }
    assert!(!anchors.pop());
}
