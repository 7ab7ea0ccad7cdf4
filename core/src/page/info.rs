//! Where a page or an entry stands among the rest.

use crate::budget::{Budget, COMMAND_WORK};
use crate::error::Result;
use crate::host::SortedSet;
use crate::order::{Direction, Entry};
use crate::request::Request;
use crate::walk::Seeker;

/// A page's place in its range.
#[derive(Clone, Copy, Debug)]
pub struct Info {
    /// This and `offset` are unknown if the filters could not examine the whole range.
    pub total: Option<usize>,
    pub offset: Option<usize>,
    pub has_prev: bool,
    pub has_next: bool,
}

impl Info {
    /// The info of a page that has `covered` of `total` entries, and came after `behind` in the order of travel.
    pub fn exact(request: &Request, total: usize, behind: usize, covered: usize) -> Self {
        let behind = behind.min(total);
        let offset = if request.is_backward() { total - behind - covered } else { behind };
        Self {
            total: Some(total),
            offset: Some(offset),
            has_prev: offset > 0,
            has_next: offset + covered < total,
        }
    }

    /// The info from only whether anything lies behind and ahead of the page, in the order of travel.
    pub fn rough(request: &Request, is_any_behind: bool, is_any_ahead: bool) -> Self {
        let (has_prev, has_next) =
            if request.is_backward() { (is_any_ahead, is_any_behind) } else { (is_any_behind, is_any_ahead) };
        Self { total: None, offset: None, has_prev, has_next }
    }

    /// Corrects the info of a page that has been shortened.
    pub fn note_more_ahead(&mut self, request: &Request) {
        *if request.is_backward() { &mut self.has_prev } else { &mut self.has_next } = true;
    }
}

/// For each of `entries`, how many entries of the whole set have an earlier score. Unless they
/// have gaps between them, they are in display order.
pub fn ranks(
    sets: &mut [Seeker<impl SortedSet>],
    entries: &[Entry],
    display: Direction,
    has_gaps: bool,
    budget: &Budget,
) -> Result<Vec<usize>> {
    let [seeker] = sets else { return Ok(vec![0; entries.len()]) };
    let (mut ranks, mut next_rank) = (Vec::with_capacity(entries.len()), 0);
    for (number, tie) in entries.chunk_by(|a, b| a.score == b.score).enumerate() {
        // The page may start inside its first tie. From the second on, ties follow each other whole.
        if has_gaps || number < 2 {
            budget.begin(COMMAND_WORK)?;
            next_rank = seeker.index_of_tie(tie[0].score, display)?;
        }
        ranks.resize(ranks.len() + tie.len(), next_rank);
        next_rank += tie.len();
    }
    Ok(ranks)
}
