//! The counts of a merge whose keys may hold the same entries.
//!
//! Each key gives its own counts in O(log N), but their sum has a shared entry more than once. Keys that do
//! not overlap in score share nothing. For any others only a walk can tell, and `MAXSCAN` bounds that.

use super::info::Info;
use crate::budget::Budget;
use crate::entries::Entries;
use crate::error::Result;
use crate::host::SortedSet;
use crate::order::Span;
use crate::request::Request;
use crate::walk::{self, Quota, Seeker, Stop, Walk, Window};

const BATCH: Quota = Quota { entries: 1024, copies: usize::MAX, bytes: 256 << 10 };

/// Corrects `summed`, the info from the keys' own counts, for a page of `len` entries from `window`.
pub fn count_once<'a>(
    sets: &mut [Seeker<'a, impl SortedSet>],
    request: &Request,
    range: Span<'a>,
    window: Window<'a>,
    len: usize,
    summed: Info,
    budget: &Budget,
) -> Result<Info> {
    if !do_scores_overlap(sets, range, budget)? {
        return Ok(summed);
    }
    let Some(copies) = summed.total.filter(|&copies| copies <= budget.max_scan()) else {
        return Ok(Info { total: None, offset: None, ..summed });
    };
    let (behind_window, travel) = (range.until(window.start(), window.travel), window.travel);
    let mut walk = Walk::start(sets, Window::new(range, travel), copies, budget)?;
    let (mut batch, mut total, mut behind) = (Entries::new(budget, copies), 0, window.skip);
    loop {
        let stop =
            walk.read(Quota { bytes: BATCH.bytes.min(budget.free_bytes() / 4), ..BATCH }, &mut batch)?;
        total += batch.len();
        behind += batch.indexes(behind_window, travel).len();
        if stop == Stop::End {
            return Ok(Info::exact(request, total, behind, len));
        }
        batch.clear();
    }
}

fn do_scores_overlap<'a>(
    sets: &mut [Seeker<'a, impl SortedSet>],
    range: Span<'a>,
    budget: &Budget,
) -> Result<bool> {
    let whole_ties = Span { low: Span::tie(range.low.score).low, high: Span::tie(range.high.score).high };
    // Only a prefix puts the range's ends inside a tie, and then the range has that one score.
    let bounds = if range.low.score == range.high.score { whole_ties } else { range };
    let mut extents = Vec::with_capacity(sets.len());
    for set in sets {
        budget.begin(walk::seek_work(range))?;
        if set.count(range)? > 0 {
            extents.extend(set.score_range(bounds));
        }
    }
    extents.sort_unstable();
    Ok(extents.windows(2).any(|pair| pair[0].1 >= pair[1].0))
}
