//! Finds a cut in one sorted set, in O(log N) whatever the size of its tie.
//!
//! No module API seeks to a (score, member), so the cheapest method that applies is taken:
//!
//! 1. Scan: step from the edge of the tie, for a few steps at most.
//! 2. Lex: if the whole set is one tie, scan from the member. With mixed scores the server leaves
//!    the result of that undefined.
//! 3. Rank: if the member still has the cut's score, ask for its rank.
//! 4. Search: probe the tie by rank.
//!
//! A set in the small encoding has no index, so there each of these is linear, as `ZRANGE` is.
//!
//! Rejected: stepping on through the tie, which stalls the server for tens of milliseconds in a tie
//! of a million; adding a probe member to rank it, which is a write; and reading the server's
//! skiplist, which is private and is being replaced.

use std::ops::Range;

use super::search::{TiePositionHint, rank_of_absent};
use crate::error::Result;
use crate::gap::shared_prefix;
use crate::host::{ExactStart, ScanStart, SortedSet};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Direction, Entry, Place, Score, Side, Span};

/// Steps into a tie before the scan gives up. They cost about what asking for a rank costs.
const MAX_STEPS: usize = 12;

/// The methods of finding a position in a set, from the cheapest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SeekKind {
    /// A few steps from the edge of a tie.
    Scan,
    /// By member, in a set that is one tie.
    Lex,
    /// By asking for a rank or a count.
    Rank,
    /// By probing a tie for a member that is not in it.
    Search,
}

/// How the first entry past a cut can be read.
pub enum SeekOutcome {
    /// The set's scan stands on it.
    ByScan,
    /// It has this index in the direction of the seek.
    AtIndex(usize),
}

/// An open set, and what has been learnt about it. Any method but `list` may move the set's scan.
pub struct Seeker<'a, S> {
    pub set: S,
    /// Its index among the paged keys.
    pub key: usize,
    /// The costliest kind of seek that it has needed so far, for the statistics.
    pub costliest: Option<SeekKind>,
    /// A search in this set starts from this hint, and replaces it with one for the next set.
    pub hint: Option<TiePositionHint>,
    /// The score of all entries, if they are known to have the same.
    sole_score: Option<Score>,
    /// The few cuts that were counted already, and the entries below each.
    counted: Vec<(Cut<'a>, usize)>,
    /// The scan has failed to reach this cut, so it is not tried there again.
    out_of_reach: Option<Cut<'a>>,
}

impl<'a, S: SortedSet> Seeker<'a, S> {
    pub fn new(key: usize, set: S) -> Self {
        Self {
            set,
            key,
            costliest: None,
            hint: None,
            sole_score: None,
            counted: Vec::new(),
            out_of_reach: None,
        }
    }

    pub fn seek(&mut self, cut: Cut<'a>, direction: Direction) -> Result<SeekOutcome> {
        if self.scan_from(cut, direction) {
            return Ok(SeekOutcome::ByScan);
        }
        self.out_of_reach = Some(cut);
        self.index(cut, direction).map(SeekOutcome::AtIndex)
    }

    /// Puts the scan past the first `passed` entries of a tie.
    pub fn scan_into_tie(&mut self, score: Score, passed: usize, direction: Direction) {
        self.scan_from(Cut::before_tie(score, direction), direction);
        (0..passed).for_each(|_| _ = self.set.step());
    }

    /// The first score that a walk meets in `bounds`, whose cuts are edges of ties.
    pub fn first_score(&mut self, bounds: Span, direction: Direction) -> Option<Score> {
        self.scan_from(bounds.start(direction), direction);
        self.set.entry().filter(|&entry| bounds.contains(entry)).map(|entry| entry.score)
    }

    /// The lowest and the highest score in `bounds`.
    pub fn score_range(&mut self, bounds: Span) -> Option<(Score, Score)> {
        let (low, high) = (self.first_score(bounds, Ascending)?, self.first_score(bounds, Descending)?);
        if bounds == Span::ALL && low == high {
            self.sole_score = Some(low);
        }
        Some((low, high))
    }

    /// How many entries a walk in `direction` passes before it reaches `cut`.
    pub fn index(&mut self, cut: Cut<'a>, direction: Direction) -> Result<usize> {
        let below = self.count_below(cut)?;
        Ok(direction.pick(below, self.set.size() - below))
    }

    /// Like [`Self::index`], for the start of a tie. The count is not remembered, as a page can have many ties.
    pub fn index_of_tie(&mut self, score: Score, direction: Direction) -> Result<usize> {
        self.note(SeekKind::Rank);
        let below = self.set.count_below(score, direction.reversed().far_side())?;
        Ok(direction.pick(below, self.set.size() - below))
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

    fn note(&mut self, kind: SeekKind) {
        self.costliest = self.costliest.max(Some(kind));
    }

    /// Tries to put the set's scan on the first entry past `cut`.
    fn scan_from(&mut self, cut: Cut, direction: Direction) -> bool {
        self.note(SeekKind::Scan);
        let Place::Beside(member, side) = cut.place else {
            let edge = if cut.place == Place::BelowTie { Side::Below } else { Side::Above };
            self.set.scan(ScanStart::Tie(cut.score, edge), direction);
            return true;
        };
        if self.set.scan_exactly(ExactStart::Beside(Entry { score: cut.score, member }, side), direction) {
            return true;
        } else if self.sole_score != Some(cut.score) {
            if self.step_to(cut, member, direction) {
                return true;
            }
            let is_edge = |inward: Direction| self.first_score(Span::ALL, inward) == Some(cut.score);
            if ![Ascending, Descending].into_iter().all(is_edge) {
                return false;
            }
            self.sole_score = Some(cut.score);
        }
        self.note(SeekKind::Lex);
        self.set.scan(ScanStart::Member(member, side), direction);
        true
    }

    /// Tries to reach `cut`, which is beside `member`, from the edge of its tie.
    fn step_to(&mut self, cut: Cut, member: &[u8], direction: Direction) -> bool {
        self.set.scan(ScanStart::Tie(cut.score, direction.reversed().far_side()), direction);
        let mut first_fork = None;
        for step in 0..MAX_STEPS {
            let Some(entry) = self.set.entry().filter(|&entry| !cut.precedes(entry, direction)) else {
                return true;
            };
            // If three steps have brought its leading bytes no nearer, the member is most likely far off.
            match step {
                0 if entry.member != member => first_fork = fork(entry.member, member),
                3 if first_fork.is_some() && first_fork == fork(entry.member, member) => break,
                _ => {}
            }
            self.set.step();
        }
        false
    }

    fn count_below(&mut self, cut: Cut<'a>) -> Result<usize> {
        if let Some(&(_, below)) = self.counted.iter().find(|(counted, _)| *counted == cut) {
            return Ok(below);
        }
        let below = match cut.place {
            _ if cut == Span::ALL.low => return Ok(0),
            _ if cut == Span::ALL.high => return Ok(self.set.size()),
            Place::BelowTie => self.set.count_below(cut.score, Side::Below)?,
            Place::AboveTie => self.set.count_below(cut.score, Side::Above)?,
            Place::Beside(member, side) => {
                if self.set.score(member) == Some(cut.score) {
                    self.set.rank(member)? + usize::from(side == Side::Above)
                } else if self.out_of_reach != Some(cut) && self.scan_from(cut, Ascending) {
                    let next = self.set.entry().map(|next| next.member.to_vec());
                    next.map_or(Ok(self.set.size()), |next| self.set.rank(&next))?
                } else {
                    self.note(SeekKind::Search);
                    rank_of_absent(&mut self.set, cut.score, member, &mut self.hint)?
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
