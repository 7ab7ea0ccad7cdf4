//! Finds a cut in one sorted set, in O(log N) whatever the size of its tie.
//!
//! No module API seeks to a (score, member), so the cheapest way that applies is taken:
//!
//! 1. Scan: step from the edge of the tie, for a few steps at most.
//! 2. Lex: if the whole set is one tie, scan from the member. With mixed scores the server leaves
//!    the result of that undefined.
//! 3. Rank: if the member still has the cut's score, ask for its rank.
//! 4. Search: probe the tie by rank.
//!
//! Rejected: stepping on through the tie, which stalls the server for tens of milliseconds in a tie
//! of a million; adding a probe member to rank it, which is a write; and reading the server's
//! skiplist, which is private and is being replaced.

use std::ops::Range;

use super::entries::Entries;
use super::search::{rank_of_absent, shared_prefix};
use super::set::{Listing, SortedSet};
use crate::error::{Error, Result};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Direction, Entry, Place, Score, Side, Span};

/// Steps into a tie before the scan gives up. They cost about what asking for a rank costs.
pub const MAX_STEPS: usize = 12;

/// The four ways, from the cheapest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SeekKind {
    Scan,
    Lex,
    Rank,
    Search,
}

/// How the first entry past a cut can be read.
pub enum Found {
    /// The set's scan stands on it.
    ByScan,
    /// It has this index in the direction of the seek.
    AtIndex(usize),
}

pub struct Seeker<'a, S> {
    pub set: S,
    /// The dearest way that has been needed so far.
    pub dearest: SeekKind,
    /// The few cuts that were counted already, and the entries below each.
    counted: Vec<(Cut<'a>, usize)>,
    /// A cut on which the scan has given up.
    out_of_reach: Option<Cut<'a>>,
}

impl<'a, S: SortedSet> Seeker<'a, S> {
    pub fn new(set: S) -> Self {
        Self { set, dearest: SeekKind::Scan, counted: Vec::new(), out_of_reach: None }
    }

    pub fn seek(&mut self, cut: Cut<'a>, direction: Direction) -> Result<Found> {
        if self.scan_from(cut, direction) {
            return Ok(Found::ByScan);
        }
        self.out_of_reach = Some(cut);
        self.index(cut, direction).map(Found::AtIndex)
    }

    /// Tries to put the set's scan on the first entry past `cut`.
    pub fn scan_from(&mut self, cut: Cut, direction: Direction) -> bool {
        let edge = match cut.place {
            Place::BelowTie => Side::Below,
            Place::Beside(..) => direction.reversed().far_side(),
            Place::AboveTie => Side::Above,
        };
        self.set.scan_from_tie(cut.score, edge, direction);
        let Place::Beside(member, side) = cut.place else {
            return true;
        };
        let mut first_fork = None;
        for step in 0..MAX_STEPS {
            let Some(entry) = self.set.current().filter(|&entry| !cut.precedes(entry, direction)) else {
                return true;
            };
            // If two steps have brought its leading bytes no nearer, the member is most likely far off.
            match step {
                0 => first_fork = fork(entry.member, member),
                2 if first_fork.is_some() && first_fork == fork(entry.member, member) => break,
                _ => {}
            }
            self.set.advance();
        }
        let is_one_tie = self.has_only(cut.score);
        if is_one_tie {
            self.note(SeekKind::Lex);
            self.set.scan_from_member(member, side, direction);
        }
        is_one_tie
    }

    /// How many entries a walk in `direction` passes before it reaches `cut`. May move the scan.
    pub fn index(&mut self, cut: Cut<'a>, direction: Direction) -> Result<usize> {
        let below = self.count_below(cut)?;
        Ok(direction.pick(below, self.set.len() - below))
    }

    pub fn count(&mut self, span: Span<'a>) -> Result<usize> {
        Ok(self.count_below(span.high)?.saturating_sub(self.count_below(span.low)?))
    }

    pub fn list(
        &mut self,
        indexes: Range<usize>,
        direction: Direction,
        with_scores: bool,
    ) -> Result<S::Listing> {
        self.note(SeekKind::Rank);
        self.set.list(indexes, direction, with_scores)
    }

    /// The entries at `indexes` of a listing of this set.
    pub fn copy(
        &self,
        listing: &S::Listing,
        indexes: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Entries> {
        let mut entries = Entries::with_capacity(indexes.len());
        for index in indexes {
            let member = listing.member(index)?;
            let score = listing.score(index).or_else(|| self.set.score(member));
            entries.push(Entry { score: score.ok_or(Error::FailedCommand("ZRANGE"))?, member });
        }
        Ok(entries)
    }

    fn note(&mut self, kind: SeekKind) {
        self.dearest = self.dearest.max(kind);
    }

    fn has_only(&mut self, score: Score) -> bool {
        [Ascending, Descending].into_iter().all(|direction| {
            self.scan_from(Span::ALL.start(direction), direction);
            self.set.current().is_some_and(|entry| entry.score == score)
        })
    }

    fn count_below(&mut self, cut: Cut<'a>) -> Result<usize> {
        if let Some(&(_, below)) = self.counted.iter().find(|(counted, _)| *counted == cut) {
            return Ok(below);
        }
        let below = match cut.place {
            _ if cut == Span::ALL.low => return Ok(0),
            _ if cut == Span::ALL.high => return Ok(self.set.len()),
            Place::BelowTie => self.set.count_below(cut.score, Side::Below)?,
            Place::AboveTie => self.set.count_below(cut.score, Side::Above)?,
            Place::Beside(member, side) => {
                if self.set.score(member) == Some(cut.score) {
                    self.set.rank(member)? + usize::from(side == Side::Above)
                } else if self.out_of_reach != Some(cut) && self.scan_from(cut, Ascending) {
                    self.set.current().map_or(Ok(self.set.len()), |next| self.set.rank(next.member))?
                } else {
                    self.note(SeekKind::Search);
                    rank_of_absent(&mut self.set, cut.score, member)?
                }
            }
        };
        self.note(SeekKind::Rank);
        self.counted.push((cut, below));
        Ok(below)
    }
}

/// Where `member` parts from `target`, and its two bytes from there.
fn fork(member: &[u8], target: &[u8]) -> Option<(usize, [u8; 2])> {
    let at = shared_prefix(member, target);
    Some((at, *member[at..].first_chunk()?))
}
