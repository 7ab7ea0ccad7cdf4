//! A page without filters: one read of the walk, and counts up to cuts.

use std::sync::Arc;

use super::info::{self, Info};
use super::range::Range;
use super::{Items, Next, Page, PageContext, shared, skip_to_centre, window_for};
use crate::budget::{Budget, Shortage};
use crate::entries::Entries;
use crate::error::Result;
use crate::host::SortedSet;
use crate::order::{Cut, Entry};
use crate::request::{Request, Start};
use crate::walk::{self, Quota, Seeker, Stop, Walk, Window};

pub fn page<'a, 'c, S: SortedSet>(
    sets: &mut [Seeker<'a, S>],
    request: &'a Request,
    range: &Range<'a>,
    context: PageContext,
    budget: &'c Budget,
) -> Result<Page<'c, S::Listing>> {
    let (Request { display, travel, extras, .. }, count) = (request, context.count);
    let (display, travel, mut window) = (*display, *travel, window_for(request, range.span, context));
    if let Start::Around { member, .. } = &request.start {
        centre(sets, &mut window, member, count, budget)?;
    } else if request.is_merge && window.skip > budget.max_scan() {
        return Err(budget.refusal("OFFSET"));
    }

    let mut walk = Walk::start(sets, window, count, budget)?;
    let relayed = if context.may_relay { walk.relay(count, display, extras.scores, budget)? } else { None };
    let skipped = walk.skipped;
    let (items, (stop, stall)) = match relayed {
        Some((relayed, stop)) => {
            drop(walk);
            (Items::Relayed(relayed), (stop, None))
        }
        None => {
            let mut entries = Entries::new(budget, count).with_holders(extras.keys);
            let outcome = walk.read(Quota::entries(count), &mut entries);
            drop(walk);
            let end = walk::trim_at_stall(sets, window, outcome, &mut entries)?;
            (Items::Copied(entries), end)
        }
    };
    let next = Next::after_page(request, items.len(), stop != Stop::End);
    let mut page = Page::new(items, next, range.pin);
    if let Some(stall) = stall {
        budget.run_out_of(Shortage::Time);
        if let Start::Around { .. } = request.start {
            return Err(budget.refusal("AROUND"));
        }
        (page.next, page.may_be_short) = (Next::At(Arc::new(stall)), !context.with_info);
    }
    if extras.ranks
        && let Items::Copied(entries) = &page.items
    {
        let mut shown: Vec<Entry> = entries.iter().collect();
        if request.is_backward() {
            shown.reverse();
        }
        page.ranks = info::ranks(sets, &shown, display, false, budget)?;
        if request.is_backward() {
            page.ranks.reverse();
        }
    }
    if context.with_info {
        let covered = match &page.items {
            Items::Copied(entries) => entries.copies(0..entries.len()),
            Items::Relayed(relayed) => relayed.len,
        };
        let behind =
            walk::count(sets, range.span.until(window.start(), travel), budget)?.saturating_add(skipped);
        let info = Info::exact(request, walk::count(sets, range.span, budget)?, behind, covered);
        page.info = Some(match sets.len() > 1 && !request.is_disjoint {
            true => shared::count_once(sets, request, range.span, window, page.items.len(), info, budget)?,
            false => info,
        });
    }
    Ok(page)
}

/// Puts `member` in the middle of the page, or empties the window if it is not there.
fn centre<'a>(
    sets: &mut [Seeker<'a, impl SortedSet>],
    window: &mut Window<'a>,
    member: &'a [u8],
    count: usize,
    budget: &Budget,
) -> Result<()> {
    let Window { span, travel, .. } = *window;
    let entry = sets.first().and_then(|seeker| seeker.set.score(member)).map(|score| Entry { score, member });
    match entry.filter(|&entry| span.contains(entry)) {
        Some(entry) => {
            let index = walk::count(sets, span.until(Cut::before(entry, travel), travel), budget)?;
            window.skip = skip_to_centre(index, count, walk::count(sets, span, budget)?);
        }
        None => window.span = span.until(window.start(), travel),
    }
    Ok(())
}
