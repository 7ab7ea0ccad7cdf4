//! The changes of one key, in the order of their writing.
//!
//! A walk through a snapshot has two questions for each place that it comes to. Has this live entry been written
//! since? For that a hash table has each member's latest change. And which entries stood here that have gone? For
//! that an ordered index has the *versions*: old entries, each with the ticks between which it held.
//!
//! Memory grows and shrinks a little at a time, so that it can be held to a limit and freed without a stall.

use std::collections::VecDeque;
use std::iter;

use hashbrown::HashTable;

use super::name::{Name, hash, spread};
use super::versions::{Spot, Version, Versions};
use crate::history::policy::allocated;
use crate::moment::Tick;
use crate::order::Direction::Descending;
use crate::order::{Cut, Direction, Entry, Score};

/// This many changes fill a page of memory.
const CHUNK: usize = 64;

/// A member has gone from one score to another. `None` is for a member that is not in the key.
#[derive(Clone, Copy)]
pub struct Edit<'m> {
    pub member: &'m [u8],
    pub old: Option<Score>,
    pub new: Option<Score>,
    /// It counts as done just after this tick, if that is earlier than its own. A new entry counts from the start of
    /// its command or transaction, whose ticks do not tell the order of its writes. An entry that expired counts as
    /// gone from when its key was hidden.
    pub backdated_to: Option<Tick>,
}

/// An [`Edit`] as the log holds it.
pub struct Change {
    pub tick: Tick,
    /// The member had its old score from this tick on, or for as long as is known.
    pub since: Tick,
    pub member: Name,
    /// NaN stands for no score in these two, which halves their size.
    old: f64,
    new: f64,
    /// The member's change before this one is this many changes back. It is 0 if there is none.
    previous: u32,
    ticks_backdated: u32,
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
        (self.new, self.ticks_backdated) = (number(score), 0);
    }

    /// The latest tick at which its new entry does not count yet.
    pub fn began(&self) -> Tick {
        self.tick - Tick::from(self.ticks_backdated) - 1
    }

    /// The first tick at which its old entry does not count any more.
    pub fn ended(&self) -> Tick {
        if self.new.is_nan() { self.began() + 1 } else { self.tick }
    }
}

/// A member's place in the hash table. Its hash is kept, so that growing the table reads no member.
#[derive(Clone, Copy)]
struct Latest {
    hash: u32,
    /// The low bits of the number of its latest change.
    number: u32,
}

pub struct Log {
    /// Changes are numbered from the log's start, and a chunk has those whose numbers share their high bits.
    chunks: VecDeque<VecDeque<Change>>,
    /// The number of the oldest change.
    first: usize,
    len: usize,
    latest: HashTable<Latest>,
    versions: Versions,
    /// The memory of the chunks and of the long members.
    heap_bytes: usize,
}

impl Log {
    /// The least that a change takes, with its version.
    pub const CHANGE_BYTES: usize = size_of::<Change>() + size_of::<Latest>() + size_of::<Version>();

    pub const fn new() -> Self {
        Self {
            chunks: VecDeque::new(),
            first: 0,
            len: 0,
            latest: HashTable::new(),
            versions: Versions::new(),
            heap_bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The memory that it takes in a box.
    #[inline]
    pub fn bytes(&self) -> usize {
        allocated(size_of::<Self>())
            + allocated(self.chunks.capacity() * size_of::<VecDeque<Change>>())
            + allocated(self.latest.allocation_size())
            + self.versions.bytes()
            + self.heap_bytes
    }

    /// The change with this index, counting from the oldest.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Change> {
        let (chunk, offset) = self.locate(index);
        self.chunks.get(chunk)?.get(offset)
    }

    #[inline]
    pub fn newest(&self) -> Option<&Change> {
        self.chunks.back()?.back()
    }

    /// The index of the first change after `tick`.
    pub fn index_after(&self, tick: Tick) -> usize {
        let (mut low, mut high) = (0, self.len);
        // A follower that has caught up asks for the end.
        if self.newest().is_none_or(|last| last.tick <= tick) {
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

    /// The member's latest change.
    #[inline]
    pub fn latest(&self, member: &[u8]) -> Option<&Change> {
        self.get(self.latest_index(member)?)
    }

    /// The tick of that.
    #[inline]
    pub fn last_changed(&self, member: &[u8]) -> Option<Tick> {
        Some(self.latest(member)?.tick)
    }

    /// The member's changes after `tick`, from the latest back.
    pub fn changes_after(&self, member: &[u8], tick: Tick) -> impl Iterator<Item = &Change> + use<'_> {
        let earlier = |&index: &usize| match self.get(index)?.previous {
            0 => None,
            back => index.checked_sub(back as usize),
        };
        iter::successors(self.latest_index(member), earlier)
            .map_while(move |index| self.get(index).filter(|change| change.tick > tick))
    }

    /// The versions that a walk meets past `cut`, each with whether it held at `tick`.
    pub fn versions_past(
        &self,
        cut: Cut,
        direction: Direction,
        tick: Tick,
    ) -> impl Iterator<Item = (Entry<'_>, bool)> + use<'_> {
        let old = |number| self.numbered(number).and_then(Change::old);
        let is_below = |number| old(number).is_some_and(|old| cut.precedes(old, Descending));
        let spot = self.versions.seek(cut.score.get(), is_below);
        let (mut above, mut below) = (self.versions.above(spot), self.versions.below(spot));
        iter::from_fn(move || {
            let change = self.numbered(if direction == Descending { below.next() } else { above.next() }?)?;
            Some((change.old()?, (change.since..change.tick).contains(&tick)))
        })
    }

    /// Finds the member's place, so that one look-up serves to inspect its latest change and to add the next.
    #[inline]
    pub fn member(&mut self, member: &[u8]) -> MemberLog<'_> {
        let hash = hash(member);
        MemberLog { latest: self.find(hash, member), log: self, hash }
    }

    /// Drops the oldest change, and returns its tick.
    pub fn pop(&mut self) -> Option<Tick> {
        let number = self.first as u32;
        if let Some(old) = self.get(0)?.old() {
            self.versions.remove(self.spot_above(old, 0), number);
        }
        let change = self.chunks.front_mut()?.pop_front()?;
        let hash = spread(hash(&change.member));
        if let Ok(latest) = self.latest.find_entry(hash, |latest| latest.number == number) {
            latest.remove();
            self.heap_bytes -= Name::heap_bytes(change.member.len());
        }
        (self.first, self.len) = (self.first + 1, self.len - 1);
        if self.chunks[0].is_empty() {
            self.heap_bytes -= self.chunks.pop_front().map_or(0, |chunk| chunk_bytes(&chunk));
            if self.chunks.len() * 4 < self.chunks.capacity() {
                self.chunks.shrink_to_fit();
            }
        }
        if self.latest.len() * 3 < self.latest.capacity() {
            self.latest.shrink_to_fit(|latest| spread(latest.hash));
        }
        Some(change.tick)
    }

    fn push(&mut self, change: Change) {
        if (self.first + self.len).is_multiple_of(CHUNK) || self.chunks.is_empty() {
            if self.chunks.is_empty() {
                self.chunks.reserve_exact(1);
            }
            self.chunks.push_back(VecDeque::new());
        }
        let chunk = self.chunks.back_mut().expect("there is a chunk with room");
        // Most followed keys have only a few changes, so a short log grows from one.
        if chunk.len() == chunk.capacity() {
            self.heap_bytes -= chunk_bytes(chunk);
            chunk.reserve_exact(self.len.clamp(1, CHUNK - chunk.len()));
            self.heap_bytes += chunk_bytes(chunk);
        }
        chunk.push_back(change);
        self.len += 1;
    }

    /// The gap in the index above `entry`, as the old entry of the change with this index.
    #[inline]
    fn spot_above(&self, entry: Entry, index: usize) -> Spot {
        self.versions.seek(entry.score.get(), |number| {
            let other = self.numbered(number).map(|change| (&*change.member, self.index_of(number)));
            other <= Some((entry.member, index))
        })
    }

    #[inline]
    fn index_of(&self, number: u32) -> usize {
        number.wrapping_sub(self.first as u32) as usize
    }

    #[inline]
    fn numbered(&self, number: u32) -> Option<&Change> {
        self.get(self.index_of(number))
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
        if self.len == 0 { None } else { self.find(hash(member), member) }
    }

    #[inline]
    fn find(&self, hash: u32, member: &[u8]) -> Option<usize> {
        let is_it = |latest: &Latest| {
            latest.hash == hash
                && self.numbered(latest.number).is_some_and(|change| *change.member == *member)
        };
        self.latest.find(spread(hash), is_it).map(|latest| self.index_of(latest.number))
    }
}

/// One member's part of a log.
pub struct MemberLog<'l> {
    log: &'l mut Log,
    hash: u32,
    /// The index of its latest change.
    latest: Option<usize>,
}

impl MemberLog<'_> {
    #[inline]
    pub fn latest(&mut self) -> Option<&mut Change> {
        let (chunk, offset) = self.log.locate(self.latest?);
        self.log.chunks.get_mut(chunk)?.get_mut(offset)
    }

    /// Adds a change. Its old entry becomes a version only if `is_indexed`.
    pub fn push(mut self, edit: Edit, tick: Tick, since: Tick, is_indexed: bool) {
        let member = self.latest().map_or_else(|| edit.member.into(), |latest| latest.member.clone());
        let Self { log, hash, latest } = self;
        debug_assert!(log.newest().is_none_or(|newest| newest.tick < tick));
        let number = (log.first + log.len) as u32;
        let previous = latest.map_or(0, |index| (log.len - index) as u32);
        let earlier = number.wrapping_sub(previous);
        match latest.and_then(|_| log.latest.find_mut(spread(hash), |latest| latest.number == earlier)) {
            Some(latest) => latest.number = number,
            None => {
                log.latest.insert_unique(spread(hash), Latest { hash, number }, |latest| spread(latest.hash));
                log.heap_bytes += Name::heap_bytes(edit.member.len());
            }
        }
        if let Some(score) = edit.old.filter(|_| is_indexed) {
            let spot = log.spot_above(Entry { score, member: edit.member }, log.len);
            log.versions.insert(spot, Version { score: score.get(), number });
        }
        let [old, new] = [edit.old, edit.new].map(self::number);
        let ticks_backdated =
            edit.backdated_to.map_or(0, |to| (tick - to - 1).try_into().unwrap_or(u32::MAX));
        log.push(Change { tick, since, member, old, new, previous, ticks_backdated });
    }
}

fn number(score: Option<Score>) -> f64 {
    score.map_or(f64::NAN, Score::get)
}

fn chunk_bytes(chunk: &VecDeque<Change>) -> usize {
    allocated(chunk.capacity() * size_of::<Change>())
}

#[test]
fn a_change_counts_from_the_tick_that_it_is_backdated_to() {
    let (mut log, score) = (Log::new(), Score::new(1.0));
    log.member(b"m").push(Edit { member: b"m", old: score, new: None, backdated_to: Some(4) }, 9, 0, true);
    assert_eq!(log.newest().map(|change| (change.began(), change.ended())), Some((4, 5)));
    assert_eq!([8, 9].map(|tick| log.changes_after(b"m", tick).count()), [1, 0]);
    log.member(b"m").latest().unwrap().set_new(score);
    assert_eq!(log.newest().map(|change| (change.began(), change.ended())), Some((8, 9)));
}

#[test]
fn an_emptied_log_has_given_back_all_of_its_memory() {
    let mut log = Log::new();
    for tick in 1..1000 {
        let member = &format!("{tick:0100}").into_bytes();
        log.member(member).push(
            Edit { member, old: None, new: Score::new(1.0), backdated_to: None },
            tick,
            0,
            true,
        );
    }
    assert_eq!(iter::from_fn(|| log.pop()).count(), 999);
    assert_eq!(log.bytes(), Log::new().bytes());
}
