//! A follower's page: first the entries that have landed behind it, and then those ahead.
//!
//! A follower's cursor is a position and a moment. It stands for having had every entry up to that position that was
//! written up to that moment. A late entry moves the moment on, to the tick of its writing. Once none is left the
//! moment is the present, and the entries ahead move the position on.

use std::sync::Arc;

use super::range::Range;
use super::{Following, Items, Next, Page, PageContext, find_in_order, info, window};
use crate::budget::Shortage;
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::filter::FilterChain;
use crate::history::{Follower, Histories, LateSearch, Standing, Unavailable};
use crate::host::Keyspace;
use crate::moment::{Moment, Tick};
use crate::order::{Entry, Position};
use crate::paged_keys::PagedKeys;
use crate::request::Request;

const LARGEST_BATCH: usize = 256;

/// The late entries of a page.
struct Late<'c> {
    entries: Entries<'c>,
    ticks: Vec<Tick>,
    search: LateSearch,
}

#[inline(never)]
pub fn page<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    histories: &Histories,
    request: &Request,
    context: PageContext,
) -> Result<Page<'c, K::Listing>> {
    let position = request.follower_position();
    let (keys, now, budget, travel) = (paged.names(), paged.keyspace.now(), paged.budget, request.travel);
    let sets = paged.open()?;
    let follower = Follower {
        moment: request.moment,
        position: position.map(Arc::as_ref),
        travel,
        waits: request.timeout.is_some(),
    };
    let standing = histories.follow(keys, |key| sets.of_key(key), follower, now);
    drop(sets);
    // Nothing can have landed behind a follower that has no position.
    let can_lose = request.moment.is_some() && position.is_some();
    let Standing { now: present, late_after, is_lost } = match standing {
        Ok(standing) => standing,
        Err(cause) => {
            paged.stats.is_history_refused |= cause == Unavailable::Full;
            paged.stats.has_lost_moment |= can_lose;
            return Ok(Page { has_gap: can_lose, ..find_in_order(paged, request, context)? });
        }
    };
    let mut is_lost = is_lost && can_lose;
    paged.stats.has_used_history = true;

    let (mut moment, mut ticks) = (present, Vec::new());
    let mut page = match late_after.filter(|_| position.is_some()) {
        None => find_in_order(paged, request, context)?,
        Some(tick) => {
            let late = gather(paged, histories, request, context, tick)?;
            let (is_done, shortage) = (late.search.is_done, budget.shortage());
            is_lost |= late.search.has_gap;
            moment.tick = if is_done { present.tick } else { late.search.tick };
            budget.restart_filters();
            let count = if is_done { context.count - late.entries.len() } else { 0 };
            let may_relay = context.may_relay && late.entries.len() == 0;
            let mut page = find_in_order(paged, request, PageContext { count, may_relay, ..context })?;
            shortage.into_iter().for_each(|shortage| budget.run_out_of(shortage));
            page.info.iter_mut().filter(|_| !is_done).for_each(|info| info.note_more_ahead(request));
            ticks = late.ticks;
            prepend(paged, request, late.entries, &mut page)?;
            page
        }
    };

    let edge = page.items.ends(request).map(|ends| ends[usize::from(!request.is_backward())]);
    let edge = edge.filter(|_| page.items.len() > ticks.len()).map(Position::from);
    let moved_to = if let Next::At(next) = &page.next {
        Some(next).filter(|&next| Some(next) != position)
    } else {
        None
    };
    let furthest = [edge.as_ref(), moved_to.map(Arc::as_ref), page.reached.as_ref()].into_iter().flatten();
    if let Some(furthest) = furthest.max_by(|a, b| travel.compare(a, b)) {
        histories.hand_out(keys, furthest, travel);
    }
    // A reader that goes from node to node would never see its cursor stand still if each put in its own moment.
    let foreign = request.moment.filter(|given| given.process != present.process);
    let kept = foreign.filter(|_| page.items.len() == 0 && paged.keyspace.is_replica());
    page.moment = Some(kept.map_or(moment, |kept| Moment { signature: None, ..kept }));
    page.following = Some(Box::new(Following { late: ticks, position: position.cloned(), moment }));
    page.has_gap = is_lost && kept.is_none();
    paged.stats.has_lost_moment |= is_lost;
    Ok(page)
}

/// Finds the late entries after `tick` that pass, as far as the page and the budget go.
fn gather<'c>(
    paged: &mut PagedKeys<'c, impl Keyspace>,
    histories: &Histories,
    request: &Request,
    context: PageContext,
    tick: Tick,
) -> Result<Late<'c>> {
    let (budget, keys) = (paged.budget, paged.names());
    let new_entries = || Entries::new(budget, 0).with_holders(request.extras.keys);
    let mut late = Late {
        entries: new_entries(),
        ticks: Vec::new(),
        search: LateSearch { tick, is_done: false, has_gap: false },
    };
    let mut chain = FilterChain::bind(paged, &request.filters)?;
    let range = Range::new(&mut paged.open()?, request, context.due, budget)?;
    let behind = range.span.until(window(request, range.span).start(), request.travel);

    // The first batch has one entry, so that a call whose filters are slow still moves on.
    let mut size = if chain.passes_all() { context.count } else { 1 };
    while !late.search.is_done && late.entries.len() < context.count && budget.shortage().is_none() {
        let (mut batch, mut ticks, before) = (new_entries(), Vec::new(), late.search.tick);
        let (sets, most) = (paged.open()?, size.min(context.count - late.entries.len()));
        let read = histories.read_late(
            keys,
            |key| sets.of_key(key),
            &mut late.search,
            (behind, most),
            (&mut batch, &mut ticks),
        );
        drop(sets);
        match read {
            Err(Error::OutOfTime(_)) if late.search.tick > tick => {
                budget.run_out_of(Shortage::Time);
                budget.time.extend();
            }
            read => read?,
        }
        let mut passing = new_entries();
        passing.extend(&batch, 0..batch.len())?;
        if !chain.passes_all() && batch.len() > 0 {
            match chain.apply(paged, &mut passing, range.span, request.display, false) {
                Ok(true) => budget.examine(batch.len()),
                Ok(false) | Err(Error::OutOfTime(_)) if before > tick => {
                    late.search = LateSearch { tick: before, is_done: false, ..late.search };
                    budget.run_out_of(if budget.is_out_of_filtered_bytes() {
                        Shortage::FilteredBytes
                    } else {
                        Shortage::Time
                    });
                    break;
                }
                outcome => outcome.and(Err(budget.time.refusal()))?,
            }
        }
        // The filters keep the order of a batch.
        let mut passed = passing.iter().peekable();
        late.ticks.extend(
            batch
                .iter()
                .zip(ticks)
                .filter(|(entry, _)| passed.next_if_eq(entry).is_some())
                .map(|(_, tick)| tick),
        );
        late.entries.extend(&passing, 0..passing.len())?;
        if !chain.passes_all() {
            size = (2 * size).min(LARGEST_BATCH).min(budget.max_scan().saturating_sub(budget.examined()));
            if size == 0 && !late.search.is_done && late.entries.len() < context.count {
                budget.run_out_of(Shortage::Entries);
            }
        }
    }
    if budget.shortage().is_some() {
        budget.time.extend();
    }
    Ok(late)
}

/// Puts the `late` entries before those of the page.
fn prepend<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    request: &Request,
    mut late: Entries<'c>,
    page: &mut Page<'c, K::Listing>,
) -> Result<()> {
    let (Items::Copied(ahead), 1..) = (&page.items, late.len()) else { return Ok(()) };
    if request.extras.ranks {
        let (budget, entries) = (paged.budget, Vec::<Entry>::from_iter(late.iter()));
        page.ranks.splice(..0, info::ranks(&mut paged.open()?, &entries, request.display, true, budget)?);
    }
    late.extend(ahead, 0..ahead.len())?;
    page.items = Items::Copied(late);
    Ok(())
}
