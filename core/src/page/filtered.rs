//! A page with filters. It gathers as many passing entries as its options need, and cuts the page
//! out of those.

use std::sync::Arc;

use super::info::{self, Info};
use super::range::Range;
use super::{Items, Next, Page, PageContext, skip_to_centre, window};
use crate::budget::Shortage;
use crate::cursor::Encoder;
use crate::entries::Entries;
use crate::error::Result;
use crate::filter::{FilterChain, Finder, Matches};
use crate::host::{Keyspace, SortedSet};
use crate::order::{Cut, Entry, Position, Span};
use crate::paged_keys::PagedKeys;
use crate::request::{Request, Start};
use crate::walk::{self, Stop, Window};

pub fn page<'c, 'r, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    request: &'r Request,
    range: &Range<'r>,
    chain: FilterChain<'r>,
    context: PageContext,
) -> Result<Page<'c, K::Listing>> {
    let (window, budget) = (window(request, range.span), paged.budget);
    let mut finder = Finder::new(paged, chain, range.span, request);
    let jump = jump_of(request);
    // Only a jump and the info need to know whether the budget covers the range, and finding out takes a count.
    let is_complete = (jump.is_some() || context.with_info) && finder.is_complete(paged)?;
    if let Some(option) = jump.filter(|_| !is_complete) {
        budget.run_out_of(Shortage::Entries);
        return Err(budget.refusal(option));
    }
    let is_counting = is_complete && context.with_info;
    let exact_option = jump.or(is_counting.then_some("WITHINFO"));

    let Matches { mut entries, stop, reached } =
        gather(paged, &mut finder, request, window, is_counting.then_some(range.span))?;
    match exact_option {
        Some(option) if stop == Stop::Budget => return Err(budget.refusal(option)),
        Some(_) => {}
        None => budget.extend(),
    }
    let (from, to, has_more) = cut_out(&entries, request, window);
    let info = if is_counting {
        let [total, behind, covered] = [0..entries.len(), 0..from, from..to].map(|part| entries.copies(part));
        Some(Info::exact(request, total, behind, covered))
    } else if context.with_info {
        let mut sets = paged.open()?;
        let mut has_any = |span| walk::count(&mut sets, span, budget).map(|count| count > 0);
        let is_any_behind = has_any(range.span.until(window.start(), window.travel))?;
        let is_any_ahead = stop != Stop::End || has_any(range.span.past(window.end(), window.travel))?;
        Some(Info::rough(request, is_any_behind, is_any_ahead))
    } else {
        None
    };
    entries.keep(from..to);

    let moved_to = match stop {
        Stop::Budget => reached,
        // A follower goes on from the end of its window, so that what has failed is not examined again.
        Stop::End if request.is_following() && !has_more => {
            let last =
                if is_counting || finder.has_taken_shortcut() { last_of(paged, window)? } else { reached };
            let needs_no_cursor = context.will_wait && entries.len() == 0;
            last.filter(|last| {
                needs_no_cursor || Encoder::new(request.display, None, budget.limits).fits(last.entry())
            })
        }
        Stop::End | Stop::Full => None,
    };
    let next = match moved_to {
        Some(position) => Next::At(Arc::new(position)),
        None => Next::after_page(request, entries.len(), has_more),
    };
    let (items, may_be_short) = (Items::Copied(entries), exact_option.is_none());
    let mut page = Page { items, next, pin: range.pin, ranks: Vec::new(), info, may_be_short };
    if request.extras.ranks {
        let (mut sets, mut ranks) = (paged.open()?, Vec::new());
        page.for_rows(request, |entries, rows| {
            let entries: Vec<Entry> = entries.slice(rows).collect();
            info::ranks(&mut sets, &entries, request.display, true, budget).map(|more| ranks.extend(more))
        })?;
        page.ranks = ranks;
    }
    Ok(page)
}

/// The option by which the page starts a number of entries away, which only a complete call can count.
fn jump_of(request: &Request) -> Option<&'static str> {
    match request.start {
        Start::Walk { offset: 1.., .. } => Some("OFFSET"),
        Start::Around { .. } => Some("AROUND"),
        _ => None,
    }
}

/// Passing entries in the order of travel: all of `whole`, or else the page and the one after it.
fn gather<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    finder: &mut Finder<'c, '_>,
    request: &Request,
    Window { span, travel, skip }: Window,
    whole: Option<Span>,
) -> Result<Matches<'c>> {
    let wanted = if whole.is_some() { usize::MAX } else { skip.saturating_add(request.count + 1) };
    // A follower is most likely near the end, where a walk is short.
    if whole.is_some() || !matches!(request.start, Start::Follow(Some(_))) {
        finder.plan(paged, wanted)?;
    }
    let (None, Start::Around { member, .. }) = (whole, &request.start) else {
        return finder.find(paged, whole.unwrap_or(span), travel, wanted);
    };

    let score = paged.open()?.first().and_then(|seeker| seeker.set.score(member));
    let Some(centre) = score.map(|score| Cut::before(Entry { score, member }, travel)) else {
        return Ok(Matches { entries: Entries::new(paged.budget, 0), stop: Stop::End, reached: None });
    };
    let mut found = finder.find(paged, span.until(centre, travel), travel.reversed(), request.count)?;
    if found.stop != Stop::Budget {
        let after = finder.find(paged, span.past(centre, travel), travel, wanted)?;
        found.entries.reverse();
        found.entries.extend(&after.entries, 0..after.entries.len())?;
        found.stop = after.stop;
    }
    Ok(found)
}

/// Where the page starts and ends among `entries`, and whether the window has more of them.
fn cut_out(entries: &Entries, request: &Request, window: Window) -> (usize, usize, bool) {
    let within = entries.indexes(window.span, window.travel);
    let skip = match &request.start {
        Start::Around { member, .. } => match entries.members().position(|other| other == member) {
            Some(index) => skip_to_centre(index, request.count, entries.len()),
            None => return (0, 0, false),
        },
        _ => window.skip,
    };
    let from = within.start.saturating_add(skip).min(entries.len());
    let to = (from + request.count).min(within.end).max(from);
    (from, to, to < within.end)
}

fn last_of(paged: &mut PagedKeys<impl Keyspace>, window: Window) -> Result<Option<Position>> {
    let budget = paged.budget;
    walk::first(&mut paged.open()?, Window::new(window.span, window.travel.reversed()), budget)
}
