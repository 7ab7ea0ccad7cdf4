//! Where a filtered walk goes on, when the last entry that it examined has failed.
//!
//! A cursor on that entry would show the caller what the filter hid. So the cursor goes back to the start
//! of that entry's tie, and the next call examines the tie again. That would never end if one tie outlasts
//! the budget, so the cursor then stands on a prefix, past half of what was examined.

use crate::error::{Error, Result};
use crate::filter::{Finder, Matches};
use crate::gap;
use crate::host::Keyspace;
use crate::order::{Direction, Position, Span};
use crate::paged_keys::PagedKeys;
use crate::walk::{self, Stop, Window};

/// The start of the tie of `reached`, if that is further on than both the window's start and what was found.
pub fn tie_start(window: Window, found: &Matches, reached: &Position) -> Option<Position> {
    let travel = window.travel;
    gap::before_tie(reached.score, travel).filter(|start| {
        let is_past = |entry| travel.compare(entry, start.entry()).is_lt();
        window.start().precedes(start.entry(), travel) && found.entries.last().is_none_or(is_past)
    })
}

/// For a search of `window` that ran out of budget at `reached`. `None` if the walk goes on after the last
/// entry that was found.
pub fn after_shortage(
    paged: &mut PagedKeys<impl Keyspace>,
    window: Window,
    found: &Matches,
    reached: &Position,
) -> Result<Option<Position>> {
    if found.examined == 0 {
        // A snapshot has stalled, at a position that names no entry.
        return Ok(Some(reached.clone()));
    } else if found.entries.len() > 0
        || found.first.as_ref().is_some_and(|first| first.score != reached.score)
    {
        return Ok(tie_start(window, found, reached));
    }
    let next =
        first_in_time(paged, Window::new(window.span.after(Some(reached), window.travel), window.travel))?;
    let next = next.filter(|next| next.score != reached.score);
    match next.and_then(|next| gap::after_tie(reached.score, next.entry(), window.travel)) {
        Some(between) => Ok(Some(between)),
        None => past_the_middle(paged, window, found, reached).map(Some),
    }
}

/// What `$` stands for, if `last` ends the range: a position after which no entry passes.
pub fn after_all_that_pass<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    finder: &mut Finder<'c, '_>,
    range: Span,
    travel: Direction,
    last: &Position,
) -> Result<Option<Position>> {
    let back = Window::new(range.within(Span::tie(last.score)), travel.reversed());
    let found = finder.find(paged, back.span, back.travel, 1)?;
    paged.budget.time.extend();
    match (found.entries.first(), found.stop, &found.reached) {
        (Some(passing), ..) => Ok(Some(passing.into())),
        (None, Stop::Budget, Some(reached)) => past_the_middle(paged, back, &found, reached).map(Some),
        _ => Ok(gap::before_tie(last.score, travel)),
    }
}

/// A prefix between the middle one of the entries that were examined, which are of one tie, and the last.
fn past_the_middle(
    paged: &mut PagedKeys<impl Keyspace>,
    window: Window,
    found: &Matches,
    reached: &Position,
) -> Result<Position> {
    let middle = first_in_time(paged, Window { skip: found.examined.saturating_sub(1) / 2, ..window })?;
    let middle = middle.as_ref().filter(|middle| middle.score == reached.score).or(found.first.as_ref());
    Ok(gap::within_tie(middle.unwrap_or(reached).entry(), reached.entry()))
}

/// A walk must move on even when its time is up, so this gives `None` rather than fail for that.
fn first_in_time(paged: &mut PagedKeys<impl Keyspace>, window: Window) -> Result<Option<Position>> {
    let budget = paged.budget;
    match walk::first(&mut paged.open()?, window, budget) {
        Err(Error::OutOfTime(_)) => Ok(None),
        first => first,
    }
}
