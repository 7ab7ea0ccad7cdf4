//! The changes of one key, in the order of their writing.
//!
//! A walk through a snapshot has two questions for each place that it comes to. Has this live entry been written
//! since? For that a hash table has each member's latest change. And which entries stood here that have gone? For
//! that an ordered index has the *versions*: old entries, each with the ticks between which it held.
//!
//! Memory grows and shrinks a little at a time, so that it can be held to a limit and freed without a stall.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use hashbrown::HashTable;

use crate::moment::Tick;
use crate::order::{Cut, Direction, Entry, Place, Score, Side};

const CHUNK: usize = 256;
/// A member's share of the hash table, when that is at its emptiest.
const TABLE_BYTES: usize = 32;
/// A version's share of the index, whose nodes can be half empty.
const VERSION_BYTES: usize = 96;

/// A member has gone from one score to another. `None` is for a member that is not in the key.
pub struct Change {
    pub tick: Tick,
    /// The member had its old score from this tick on, or for as long as is known.
    pub since: Tick,
    pub member: Arc<[u8]>,
    /// NaN stands for no score in these two, which halves their size.
    old: f64,
    new: f64,
    /// The member's change before this one is this many changes back. It is 0 if there is none.
    previous: u32,
    is_indexed: bool,
}

impl Change {
    #[inline]
    pub fn old(&self) -> Option<Entry<'_>> {
        Score::new(self.old).map(|score| Entry { score, member: &self.member })
    }

    #[inline]
    pub fn new_entry(&self) -> Option<Entry<'_>> {
        Score::new(self.new).map(|score| Entry { score, member: &self.member })
    }

    pub fn set_new(&mut self, score: Option<Score>) {
        self.new = number(score);
    }

    fn version(&self) -> Option<Version> {
        Some((Score::new(self.old)?, Arc::clone(&self.member), self.tick))
    }
}

/// An entry, and the tick at which it went.
type Version = (Score, Arc<[u8]>, Tick);

/// A member's place in the hash table. Its hash is kept, so that growing the table reads no member.
#[derive(Clone, Copy)]
struct Latest {
    hash: u32,
    /// The low bits of the number of its latest change.
    number: u32,
}

#[derive(Default)]
pub struct Log {
    /// Changes are numbered from the log's start, and a chunk has those whose numbers share their high bits.
    chunks: VecDeque<VecDeque<Change>>,
    /// The number of the oldest change.
    first: usize,
    len: usize,
    latest: HashTable<Latest>,
    hasher: RandomState,
    /// Each has the tick from which it held.
    versions: BTreeMap<Version, Tick>,
    member_bytes: usize,
}

impl Log {
    pub fn len(&self) -> usize {
        self.len
    }

    /// At least the memory that it takes.
    pub fn bytes(&self) -> usize {
        let slots = match (self.chunks.len(), self.chunks.front(), self.chunks.back()) {
            (len @ 2.., Some(front), Some(back)) => front.capacity() + back.capacity() + (len - 2) * CHUNK,
            (_, front, _) => front.map_or(0, VecDeque::capacity),
        };
        let chunk_list = self.chunks.capacity() * size_of::<VecDeque<Change>>();
        // The index has room for a few more versions than it holds, however small it is.
        let versions = if self.versions.is_empty() { 0 } else { self.versions.len() + 5 };
        slots * size_of::<Change>() + chunk_list + self.member_bytes + versions * VERSION_BYTES
    }

    /// The change with this index, counting from the oldest.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Change> {
        let (chunk, offset) = self.locate(index);
        self.chunks.get(chunk)?.get(offset)
    }

    /// The index of the first change after `tick`.
    pub fn index_after(&self, tick: Tick) -> usize {
        let (mut low, mut high) = (0, self.len);
        // A follower that has caught up asks for the end.
        if self.get(high.wrapping_sub(1)).is_none_or(|last| last.tick <= tick) {
            return high;
        }
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle).is_some_and(|change| change.tick <= tick) {
                low = middle + 1
            } else {
                high = middle
            }
        }
        low
    }

    /// The changes from an index on, in runs.
    pub fn runs_from(&self, index: usize) -> impl Iterator<Item = impl ExactSizeIterator<Item = &Change>> {
        let (chunk, mut offset) = self.locate(index);
        self.chunks
            .iter()
            .skip(chunk)
            .map(move |chunk| chunk.range(std::mem::take(&mut offset).min(chunk.len())..))
    }

    /// The tick of the member's latest change.
    #[inline]
    pub fn last_changed(&self, member: &[u8]) -> Option<Tick> {
        Some(self.get(self.latest_index(member)?)?.tick)
    }

    /// The member's first change after `tick`, and how many of its changes were passed to find that.
    pub fn first_change_after(&self, member: &[u8], tick: Tick) -> (Option<&Change>, usize) {
        let (mut index, mut found, mut steps) = (self.latest_index(member), None, 0);
        while let Some(change) = index.and_then(|index| self.get(index)).filter(|change| change.tick > tick) {
            index = index
                .filter(|_| change.previous > 0)
                .and_then(|index| index.checked_sub(change.previous as usize));
            (found, steps) = (Some(change), steps + 1);
        }
        (found, steps)
    }

    /// The versions that a walk meets past `cut`, each with whether it held at `tick`.
    pub fn versions_past(
        &self,
        cut: Cut,
        direction: Direction,
        tick: Tick,
    ) -> impl Iterator<Item = (Entry<'_>, bool)> {
        let first_above = match cut.place {
            Place::BelowTie => Some((cut.score, Arc::default(), 0)),
            Place::Beside(member, side) => {
                Some((cut.score, member.into(), if side == Side::Below { 0 } else { Tick::MAX }))
            }
            Place::AboveTie => cut.score.next_up().map(|score| (score, Arc::default(), 0)),
        };
        let mut range = match (direction, first_above) {
            (Direction::Ascending, first) => {
                first.map(|first| self.versions.range((Included(first), Unbounded)))
            }
            (Direction::Descending, first) => {
                Some(self.versions.range((Unbounded, first.map_or(Unbounded, Excluded))))
            }
        };
        std::iter::from_fn(move || {
            let range = range.as_mut()?;
            let ((score, member, until), since) =
                if direction == Direction::Ascending { range.next() } else { range.next_back() }?;
            Some((Entry { score: *score, member }, (*since..*until).contains(&tick)))
        })
    }

    /// Finds the member's place, so that one look-up serves to inspect its latest change and to add the next.
    pub fn member<'l>(&'l mut self, member: &'l [u8]) -> MemberLog<'l> {
        let hash = self.hash(member);
        MemberLog { latest: self.find(hash, member), log: self, member, hash }
    }

    /// Drops the oldest change, and returns its tick.
    pub fn pop(&mut self) -> Option<Tick> {
        let change = self.chunks.front_mut()?.pop_front()?;
        let (number, hash) = (self.first as u32, self.hash(&change.member));
        if let Ok(latest) = self.latest.find_entry(spread(hash), |latest| latest.number == number) {
            latest.remove();
            self.member_bytes -= member_bytes(&change.member);
        }
        if let Some(version) = change.version().filter(|_| change.is_indexed) {
            self.versions.remove(&version);
        }
        (self.first, self.len) = (self.first + 1, self.len - 1);
        if self.len == 0 {
            *self = Self::default();
        } else if self.chunks[0].is_empty() {
            self.chunks.pop_front();
        }
        if self.latest.len() * 3 < self.latest.capacity() {
            self.latest.shrink_to_fit(|latest| spread(latest.hash));
        }
        Some(change.tick)
    }

    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        match (self.first % CHUNK).saturating_add(index) {
            0..CHUNK => (0, index),
            at => (at / CHUNK, at % CHUNK),
        }
    }

    #[inline]
    fn latest_index(&self, member: &[u8]) -> Option<usize> {
        if self.len == 0 { None } else { self.find(self.hash(member), member) }
    }

    #[inline]
    fn find(&self, hash: u32, member: &[u8]) -> Option<usize> {
        let index = |latest: &Latest| latest.number.wrapping_sub(self.first as u32) as usize;
        let is_it = |latest: &Latest| {
            latest.hash == hash && self.get(index(latest)).is_some_and(|change| *change.member == *member)
        };
        self.latest.find(spread(hash), is_it).map(index)
    }

    #[inline]
    fn hash(&self, member: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        std::hash::Hasher::write(&mut hasher, member);
        std::hash::Hasher::finish(&hasher) as u32
    }
}

/// One member's part of a log.
pub struct MemberLog<'l> {
    log: &'l mut Log,
    member: &'l [u8],
    hash: u32,
    /// The index of its latest change.
    latest: Option<usize>,
}

impl MemberLog<'_> {
    pub fn latest(&mut self) -> Option<&mut Change> {
        let (chunk, offset) = self.log.locate(self.latest?);
        self.log.chunks.get_mut(chunk)?.get_mut(offset)
    }

    /// Adds a change. Its old entry becomes a version only if `is_indexed`.
    pub fn push(mut self, tick: Tick, since: Tick, old: Option<Score>, new: Option<Score>, is_indexed: bool) {
        let shared = self.latest().map(|latest| Arc::clone(&latest.member));
        let Self { log, member, hash, latest } = self;
        let (number, previous) = (log.first + log.len, latest.map_or(0, |index| (log.len - index) as u32));
        let earlier = (number as u32).wrapping_sub(previous);
        match latest.and_then(|_| log.latest.find_mut(spread(hash), |latest| latest.number == earlier)) {
            Some(latest) => latest.number = number as u32,
            None => {
                log.latest.insert_unique(spread(hash), Latest { hash, number: number as u32 }, |latest| {
                    spread(latest.hash)
                });
                log.member_bytes += member_bytes(member);
            }
        }
        let member = shared.unwrap_or_else(|| member.into());
        let change = Change {
            tick,
            since,
            member,
            old: self::number(old),
            new: self::number(new),
            previous,
            is_indexed,
        };
        if is_indexed {
            log.versions.extend(change.version().map(|version| (version, since)));
        }
        if number % CHUNK == 0 || log.chunks.is_empty() {
            log.chunks.push_back(VecDeque::with_capacity(if log.len < CHUNK { 0 } else { CHUNK }));
        }
        log.chunks.back_mut().expect("there is a chunk with room").push_back(change);
        log.len += 1;
    }
}

fn number(score: Option<Score>) -> f64 {
    score.map_or(f64::NAN, Score::get)
}

/// The table takes its bits from both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A member is held once, behind two counts. An allocator rounds that up by as much as a quarter.
fn member_bytes(member: &[u8]) -> usize {
    (16 + member.len()) * 5 / 4 + 8 + TABLE_BYTES
}
