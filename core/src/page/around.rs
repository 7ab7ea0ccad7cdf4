//! The entries around a member that pass the filters.
//!
//! Each side is searched only as far as the page needs, so the budget may be far smaller than the range.

use crate::entries::Entries;
use crate::error::Result;
use crate::filter::{Finder, Matches};
use crate::host::{Keyspace, SortedSet};
use crate::order::{Cut, Direction, Entry, Position, Span};
use crate::paged_keys::PagedKeys;
use crate::walk::{Stop, Window};

/// The page of `count`, and the entry after it if the budget reaches that. They are fewer than `count` only
/// if there are no more, or if they stop for the budget.
pub fn gather<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    finder: &mut Finder<'c, '_>,
    Window { span, travel, .. }: Window,
    member: &[u8],
    count: usize,
) -> Result<Matches<'c>> {
    let score = paged.open()?.first().and_then(|seeker| seeker.set.score(member));
    let Some(centre) = score.map(|score| Entry { score, member }) else {
        return Ok(Matches::none(Entries::new(paged.budget, 0)));
    };
    let (back, half) = (travel.reversed(), (count - 1) / 2);
    let behind = span.until(Cut::after(centre, travel), travel);

    // These go from the member backwards.
    let mut found = finder.find(paged, behind.past(Cut::before(centre, travel), travel), back, 1)?;
    if found.entries.len() == 0 {
        return Ok(found);
    }
    let mut back_stop = go_back(paged, finder, behind, back, &mut found.entries, 1 + half)?;
    if back_stop == Stop::Budget {
        return Ok(Matches { stop: Stop::Budget, ..found });
    }
    let after = finder.find(
        paged,
        span.past(Cut::after(centre, travel), travel),
        travel,
        count + 1 - found.entries.len(),
    )?;
    if after.stop == Stop::End && back_stop == Stop::Full {
        back_stop = go_back(paged, finder, behind, back, &mut found.entries, count - after.entries.len())?;
    }
    found.entries.reverse();
    found.entries.extend(&after.entries, 0..after.entries.len())?;
    Ok(Matches { stop: if back_stop == Stop::Budget { back_stop } else { after.stop }, ..found })
}

/// Searches `span` on from the last of `entries`, until they are `wanted`.
fn go_back<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    finder: &mut Finder<'c, '_>,
    span: Span,
    back: Direction,
    entries: &mut Entries,
    wanted: usize,
) -> Result<Stop> {
    if entries.len() >= wanted {
        return Ok(Stop::Full);
    }
    let earliest = entries.last().map(Position::from);
    let more =
        finder.find_thriftily(paged, span.after(earliest.as_ref(), back), back, wanted - entries.len())?;
    entries.extend(&more.entries, 0..more.entries.len()).map(|()| more.stop)
}
