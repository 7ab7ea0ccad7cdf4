//! A page with filters. It gathers as many passing entries as its options need, and takes the page
//! out of those.

use std::ops;
use std::sync::Arc;

use super::info::{self, Info};
use super::range::Range;
use super::{Items, Next, Page, PageContext, around, resume, skip_to_centre, window_for};
use crate::entries::Entries;
use crate::error::Result;
use crate::filter::{FilterChain, Finder, Matches};
use crate::host::Keyspace;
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
    let (window, budget) = (window_for(request, range.span, context), paged.budget);
    let count = context.count;
    let mut finder = Finder::new(paged, chain, range.span, request);
    let jump = jump_of(request);
    // Finding out whether the budget covers the range takes a count, which only the info needs.
    let is_counting = context.with_info && finder.is_complete(paged)?;
    let exact_option = jump.or(is_counting.then_some("WITHINFO"));

    let mut found = gather(paged, &mut finder, request, window, count, is_counting.then_some(range.span))?;
    let (from, to, has_more) = page_range(&found.entries, request, window, count);
    let is_short = found.stop == Stop::Budget && (is_counting || to - from < count);
    match exact_option {
        Some(option) if is_short => return Err(budget.refusal(option)),
        _ => budget.time.extend(),
    }
    let info = if is_counting {
        let size = |part: ops::Range<usize>| {
            if request.is_disjoint { found.entries.copies(part) } else { part.len() }
        };
        let [total, behind, covered] = [0..found.entries.len(), 0..from, from..to].map(size);
        Some(Info::exact(request, total, behind, covered))
    } else if context.with_info {
        Some(rough_info(paged, request, range.span, window, &found, from..to)?)
    } else {
        None
    };

    let reached = match found.stop {
        Stop::Budget if jump.is_none() => found.reached.clone(),
        // A follower goes on near the end of its window, so that little of what has failed is examined again.
        Stop::End if request.is_following() && !has_more => {
            match is_counting || finder.has_taken_shortcut() {
                true => last_of(paged, window)?,
                false => found.reached.clone(),
            }
        }
        _ => None,
    };
    found.entries.keep(from..to);
    let moved_to = match &reached {
        Some(reached) if found.stop == Stop::Budget => {
            resume::after_shortage(paged, window, &found, reached)?
        }
        Some(reached) => resume::tie_start(window, &found, reached),
        None => None,
    };
    let next = match moved_to {
        Some(position) => Next::At(Arc::new(position)),
        None => Next::after_page(request, to - from, has_more || found.stop == Stop::Budget),
    };
    let page = Page::new(Items::Copied(found.entries), next, range.pin);
    let mut page = Page { reached, info, may_be_short: exact_option.is_none(), ..page };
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

/// The option by which the page starts a number of entries away, and which therefore cannot do with a short page.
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
    window: Window,
    count: usize,
    whole: Option<Span>,
) -> Result<Matches<'c>> {
    let wanted = if whole.is_some() { usize::MAX } else { window.skip.saturating_add(count + 1) };
    // A follower is most likely near the end, where a walk is short.
    if whole.is_some() || !matches!(request.start, Start::Follow(Some(_))) {
        finder.plan(paged, wanted)?;
    }
    match (whole, &request.start) {
        (None, Start::Around { member, .. }) => around::gather(paged, finder, window, member, count),
        _ => finder.find(paged, whole.unwrap_or(window.span), window.travel, wanted),
    }
}

/// The info of a call that has not examined its whole range. The page has these `indexes` among what was found.
fn rough_info(
    paged: &mut PagedKeys<impl Keyspace>,
    request: &Request,
    range: Span,
    window: Window,
    found: &Matches,
    indexes: ops::Range<usize>,
) -> Result<Info> {
    let (budget, travel) = (paged.budget, window.travel);
    let (start, end) = match (&request.start, found.entries.get(indexes.start)) {
        (Start::Around { .. }, Some(first)) if !indexes.is_empty() => {
            (Cut::before(first, travel), window.end())
        }
        (Start::Around { .. }, _) => (window.start(), window.start()),
        _ => (window.start(), window.end()),
    };
    let mut sets = paged.open()?;
    let mut has_any = |span| walk::count(&mut sets, span, budget).map(|count| count > 0);
    // An offset counts on past the end of the window.
    let is_any_behind = indexes.start > 0
        || has_any(range.until(start, travel))?
        || window.skip > 0 && has_any(range.past(end, travel))?;
    let is_any_ahead = found.stop != Stop::End || has_any(range.past(end, travel))?;
    Ok(Info::rough(request, is_any_behind, is_any_ahead))
}

/// Where the page starts and ends among `entries`, and whether the window has more of them.
fn page_range(entries: &Entries, request: &Request, window: Window, count: usize) -> (usize, usize, bool) {
    let within = entries.indexes(window.span, window.travel);
    let skip = match &request.start {
        Start::Around { member, .. } => match entries.members().position(|other| other == member) {
            Some(index) => skip_to_centre(index, count, entries.len()),
            None => return (0, 0, false),
        },
        _ => window.skip,
    };
    let from = within.start.saturating_add(skip).min(entries.len());
    let to = (from + count).min(within.end).max(from);
    (from, to, to < within.end)
}

fn last_of(paged: &mut PagedKeys<impl Keyspace>, window: Window) -> Result<Option<Position>> {
    let budget = paged.budget;
    walk::first(&mut paged.open()?, Window::new(window.span, window.travel.reversed()), budget)
}
