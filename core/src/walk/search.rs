//! Finds where an absent member would be in a tie, with few probes: each is a command in the server.
//!
//! Members are mostly IDs, spread evenly enough that their bytes tell roughly where they lie. So a
//! probe goes where the last two suggest, for as long as such guesses close in, and else to the middle.
//! It is never so far from the middle that the search could take more than [`SPARE_PROBES`] beyond a
//! bisection. A bad guess costs time, never exactness.

use std::ops::Range;

use super::guess::fraction;
use crate::error::{Error, Result};
use crate::host::{Listing, ScanStart, SortedSet};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Direction, Score, Side};

/// The last few candidates are listed at once: one call in place of several.
const LAST_CANDIDATES: usize = 16;
/// A guess this close to an earlier probe is seldom far out, so its neighbours are listed with it.
const CLOSE: f64 = 20.0;
const CLOSE_WIDTH: usize = 12;
const HINTED_WIDTH: usize = 4;

const SPARE_PROBES: u32 = 5;

/// The part of its tie that lay below an absent member, from 0 to 1. Keys that are merged tend to
/// hold members of one kind, so this is a hint for the search in the next key.
#[derive(Clone, Copy)]
pub struct TiePositionHint(f64);

/// How many entries of `set` lie below `absent` at `score`. It takes a hint, and leaves one.
pub fn rank_of_absent<S: SortedSet>(
    set: &mut S,
    score: Score,
    absent: &[u8],
    hint: &mut Option<TiePositionHint>,
) -> Result<usize> {
    let tie = set.count_below(score, Side::Below)?..set.count_below(score, Side::Above)?;
    let mut search = Search { set, absent, ranks: tie.clone() };
    let mut hinted = None;
    if let Some(TiePositionHint(share)) = hint.filter(|_| tie.len() > LAST_CANDIDATES) {
        hinted = Some(search.probe(tie.start + (share * tie.len() as f64) as usize, HINTED_WIDTH)?);
    }
    if search.ranks.len() > LAST_CANDIDATES {
        let mut known =
            [search.edge(score, Ascending, tie.start), search.edge(score, Descending, tie.end - 1)];
        hinted.into_iter().for_each(|probe| remember(&mut known, probe));
        search.narrow(known)?;
    }
    if !search.ranks.is_empty() {
        search.probe(search.ranks.start, LAST_CANDIDATES)?;
    }
    if tie.len() > LAST_CANDIDATES {
        *hint = Some(TiePositionHint((search.ranks.start - tie.start) as f64 / tie.len() as f64));
    }
    Ok(search.ranks.start)
}

struct Search<'s, S> {
    set: &'s mut S,
    absent: &'s [u8],
    /// All entries before these are below `absent`, and all after them are above.
    ranks: Range<usize>,
}

/// An entry that the search has seen.
struct Probe {
    rank: usize,
    member: Vec<u8>,
}

impl<S: SortedSet> Search<'_, S> {
    /// The entry of the tie that a scan `inward` meets first. It has `rank`, and takes no command.
    fn edge(&mut self, score: Score, inward: Direction, rank: usize) -> Probe {
        self.set.scan(ScanStart::Tie(score, inward.reversed().far_side()), inward);
        let member = self.set.entry().map(|entry| entry.member.to_vec()).unwrap_or_default();
        if inward.compare(self.absent, &member).is_lt() {
            self.ranks = inward.pick(rank..rank, rank + 1..rank + 1);
        }
        Probe { rank, member }
    }

    fn narrow(&mut self, mut known: [Probe; 2]) -> Result<()> {
        let (mut most_left, mut last_step) = (self.ranks.len() << SPARE_PROBES, f64::INFINITY);
        while self.ranks.len() > LAST_CANDIDATES {
            let Range { start, end } = self.ranks;
            let [from, to] = known.each_ref().map(|probe| probe.rank as f64);
            let guess = from + (to - from) * fraction(&known[0].member, self.absent, &known[1].member);
            let step = (guess - from).abs().min((guess - to).abs());
            let is_trusted = step <= last_step && (start as f64 - 1.0..=end as f64).contains(&guess);
            let aim = if is_trusted { (guess + 0.5) as usize } else { start.midpoint(end) };
            last_step = if is_trusted { step } else { f64::INFINITY };

            most_left /= 2;
            let aim = aim.min(start + most_left).max((end - 1).saturating_sub(most_left));
            let probe = self.probe(aim, if last_step <= CLOSE { CLOSE_WIDTH } else { 1 })?;
            remember(&mut known, probe);
        }
        Ok(())
    }

    /// Lists up to `width` candidates round `aim`, and returns one that is nearest to `absent`.
    fn probe(&mut self, aim: usize, width: usize) -> Result<Probe> {
        let width = width.min(self.ranks.len());
        let first = aim.saturating_sub(width / 2).clamp(self.ranks.start, self.ranks.end - width);
        let listing = self.set.list(first..first + width, Ascending, false)?;
        let mut nearest = None;
        for (rank, (member, _)) in (first..first + width).zip(listing.items()) {
            nearest = Some((rank, member));
            if member > self.absent {
                self.ranks.end = rank;
                break;
            }
            self.ranks.start = rank + 1;
        }
        let (rank, member) = nearest.ok_or(Error::FailedCommand("ZRANGE"))?;
        Ok(Probe { rank, member: member.to_vec() })
    }
}

/// Keeps `new`, and whichever of the others is nearer to it.
fn remember(known: &mut [Probe; 2], new: Probe) {
    if known[1].rank.abs_diff(new.rank) <= known[0].rank.abs_diff(new.rank) {
        known.swap(0, 1);
    }
    known[1] = new;
}
