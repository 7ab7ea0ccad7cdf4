//! Several sets as one order, taking from each little more than the walk needs.
//!
//! Each set is an *input*, and a heap gives the input whose next entry comes first. Reading a page from every
//! input beforehand would cost the keys times the page, so an input reads only as it is used. Feeds often
//! hold the same entries, and such an entry must come out once. So all the inputs that stand on the next
//! entry are kept outside the heap, and move on together.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::mem;

use super::seek::Seeker;
use super::stream::Stream;
use super::{Quota, Stop, Window, seek_work};
use crate::budget::{Budget, ENTRY_WORK, Reservation};
use crate::entries::Entries;
use crate::error::Result;
use crate::host::SortedSet;
use crate::order::{Cut, Direction, Entry, Score, Span};

/// What all inputs together buffer, apart from the one entry that each must have.
const BUFFERED_BYTES: usize = 8 << 20;

pub struct Merge<'s, 'a, S> {
    travel: Direction,
    budget: &'s Budget<'s>,
    /// The inputs whose head is the next entry. Sets that hold the same entries stay here together,
    /// and never pay for the heap.
    front: Vec<Input<'s, 'a, S>>,
    behind: BinaryHeap<Input<'s, 'a, S>>,
    /// This stays empty between steps, and is kept only to reuse its allocation.
    spare: Vec<Input<'s, 'a, S>>,
}

impl<'s, 'a, S: SortedSet> Merge<'s, 'a, S> {
    pub fn start(
        sets: &'s mut [Seeker<'a, S>],
        window: Window<'a>,
        expected: usize,
        budget: &'s Budget,
    ) -> Result<Self> {
        let (travel, inputs) = (window.travel, sets.len().max(1));
        let quota = Quota {
            bytes: BUFFERED_BYTES.min(budget.free_bytes() / 4) / inputs,
            ..Quota::entries(expected.saturating_add(window.skip) / inputs + 1)
        };
        let mut merge = Self {
            travel,
            budget,
            front: Vec::new(),
            behind: BinaryHeap::with_capacity(inputs),
            spare: Vec::new(),
        };
        let mut hint = None;
        for seeker in sets {
            budget.begin(seek_work(window.span))?;
            seeker.hint = hint;
            let stream = Stream::start(seeker, Window::new(window.span, travel))?;
            hint = stream.seeker.hint;
            let buffer = (!stream.is_scanning()).then(|| {
                Box::new(Buffer {
                    entries: Entries::new(budget, quota.entries),
                    taken: 0,
                    next_read: Some(quota),
                })
            });
            let mut input = Input { stream, score: None, buffer, reservation: budget.reserve() };
            input.refill()?;
            budget.work(input.reservation.bytes());
            merge.admit(input);
        }
        Ok(merge)
    }

    /// Passes `entries`, and returns how many that is if each counts once for every set that holds it.
    pub fn skip(&mut self, entries: usize) -> Result<usize> {
        let mut copies = 0;
        for _ in 0..entries {
            if self.front.is_empty() {
                break;
            }
            copies += self.front.len();
            self.advance()?;
        }
        Ok(copies)
    }

    pub fn read(&mut self, end: Cut, quota: Quota, into: &mut Entries) -> Result<Stop> {
        let mut copies = 0;
        while let Some(entry) = self.front.first().and_then(|input| input.head())
            && !end.precedes(entry, self.travel)
        {
            copies += self.front.len();
            if let Some(stop) = quota.stop_reason(into, copies) {
                return Ok(stop);
            }
            into.push(entry, self.front.len())?;
            into.note_holders(into.len() - 1, self.front.iter().map(|input| input.stream.seeker.key))?;
            self.advance()?;
        }
        Ok(Stop::End)
    }

    fn advance(&mut self) -> Result<()> {
        let member = self.front.first().and_then(|input| input.head()).map_or(0, |entry| entry.member.len());
        self.budget.begin(self.front.len() * (ENTRY_WORK + member))?;
        let mut passed = mem::replace(&mut self.front, mem::take(&mut self.spare));
        for mut input in passed.drain(..) {
            input.advance()?;
            self.admit(input);
        }
        self.spare = passed;
        while self.behind.peek().is_some_and(|input| self.front.first().is_none_or(|front| input >= front))
            && let Some(input) = self.behind.pop()
        {
            self.admit(input);
        }
        Ok(())
    }

    #[inline(always)]
    fn admit(&mut self, input: Input<'s, 'a, S>) {
        if input.score.is_none() {
            return;
        }
        match self.front.first().map_or(Ordering::Equal, |front| input.cmp(front)) {
            Ordering::Less => self.behind.push(input),
            Ordering::Equal => self.front.push(input),
            Ordering::Greater => {
                self.behind.extend(self.front.drain(..));
                self.front.push(input);
            }
        }
    }
}

/// One set's next entries: its scan, or else a buffer. It moves at every step, so it is kept small.
struct Input<'s, 'a, S> {
    stream: Stream<'s, 'a, S>,
    /// The score of the input's next entry is kept here, because most comparisons need no more.
    score: Option<Score>,
    buffer: Option<Box<Buffer<'s>>>,
    /// This accounts for the member that the scan has copied out of the server.
    reservation: Reservation<'s>,
}

/// Entries that were read by rank. Reads start small and double, so a set that gives little to the
/// page costs little.
struct Buffer<'s> {
    entries: Entries<'s>,
    taken: usize,
    /// `None` once the set has no more.
    next_read: Option<Quota>,
}

impl<S: SortedSet> Input<'_, '_, S> {
    #[inline]
    fn head(&self) -> Option<Entry<'_>> {
        match &self.buffer {
            Some(buffer) => buffer.entries.get(buffer.taken),
            None => self.stream.seeker.set.entry_as_read(),
        }
    }

    // Only ties come here, and the heap is faster without this code in its loops.
    #[inline(never)]
    fn compare_heads(&self, other: &Self) -> Ordering {
        self.stream.travel.compare(other.head(), self.head())
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        let Some(buffer) = &mut self.buffer else {
            self.stream.seeker.set.step();
            return self.look();
        };
        buffer.taken += 1;
        self.score = buffer.entries.get(buffer.taken).map(|entry| entry.score);
        if self.score.is_some() { Ok(()) } else { self.refill() }
    }

    /// Takes the head from the scan.
    #[inline(always)]
    fn look(&mut self) -> Result<()> {
        let entry = self.stream.seeker.set.entry();
        self.score = entry.map(|entry| entry.score);
        self.reservation.release();
        self.reservation.add(entry.map_or(0, |entry| entry.member.len()))
    }

    #[inline]
    fn refill(&mut self) -> Result<()> {
        let Some(buffer) = self.buffer.as_mut().filter(|_| !self.stream.is_scanning()) else {
            self.buffer = None;
            return self.look();
        };
        buffer.entries.clear();
        buffer.taken = 0;
        if let Some(quota) = buffer.next_read {
            let stop = self.stream.read(Span::ALL.end(self.stream.travel), quota, &mut buffer.entries)?;
            buffer.next_read =
                (stop != Stop::End).then(|| Quota { entries: buffer.entries.len() * 2, ..quota });
        }
        self.score = buffer.entries.first().map(|entry| entry.score);
        Ok(())
    }
}

/// The greatest input, which a heap gives first, is the one whose head the walk meets first.
impl<S: SortedSet> Ord for Input<'_, '_, S> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.stream.travel.compare(other.score, self.score).then_with(|| self.compare_heads(other))
    }
}

impl<S: SortedSet> PartialOrd for Input<'_, '_, S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S: SortedSet> PartialEq for Input<'_, '_, S> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<S: SortedSet> Eq for Input<'_, '_, S> {}
