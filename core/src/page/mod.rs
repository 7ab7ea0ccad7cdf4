//! From a request to its page.
//!
//! Bounds, `DUE`, the pin and perhaps `PREFIX` make the *range*. The cursors narrow that to a
//! *window*, `BEFORE` turns it round, and `OFFSET` and `AROUND` set how many entries it skips.

mod around;
mod filtered;
mod info;
mod late;
mod plain;
mod range;
mod resume;
mod shared;

use std::ops;
use std::sync::Arc;

pub use info::Info;
use range::Range;

use crate::budget::Shortage;
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::filter::{FilterChain, Finder};
use crate::history::Histories;
use crate::host::Keyspace;
use crate::moment::{Moment, Tick};
use crate::order::{Entry, Position, Score, Span};
use crate::paged_keys::PagedKeys;
use crate::request::{HistoryUse, Request, Start};
use crate::walk::{self, Relayed, Window};

pub struct Page<'c, L> {
    pub items: Items<'c, L>,
    pub next: Next,
    /// The last entry that filters examined, if the walk goes on from near it. The caller must not be told of it.
    pub reached: Option<Position>,
    /// Every cursor of the reply carries this pin.
    pub pin: Option<Score>,
    /// Every cursor of the reply carries this moment, except those of late entries.
    pub moment: Option<Moment>,
    pub following: Option<Box<Following>>,
    /// The follower may have missed a late entry, or be given one again.
    pub has_gap: bool,
    /// There is a rank for each entry if they were asked for.
    pub ranks: Vec<usize>,
    pub info: Option<Info>,
    /// Whether it may end early, rather than fail, if the time runs out.
    pub may_be_short: bool,
}

/// What a follower's page has of history.
pub struct Following {
    /// The page's first entries are late, and were written at these ticks.
    pub late: Vec<Tick>,
    /// The follower was at this position, where the cursors of those entries stay.
    pub position: Option<Arc<Position>>,
    /// The follower's moment of this server. The page's may be that of another.
    pub moment: Moment,
}

impl<'c, L> Page<'c, L> {
    pub fn new(items: Items<'c, L>, next: Next, pin: Option<Score>) -> Self {
        Self {
            items,
            next,
            reached: None,
            pin,
            moment: None,
            following: None,
            has_gap: false,
            ranks: Vec::new(),
            info: None,
            may_be_short: false,
        }
    }

    /// What the cursor of a late entry holds, by the entry's index in the order of travel.
    pub fn late_cursor(&self, index: usize) -> Option<(Entry<'_>, Moment)> {
        let following = self.following.as_ref()?;
        Some((
            following.position.as_ref()?.entry(),
            Moment { tick: *following.late.get(index)?, ..following.moment },
        ))
    }

    /// Does some work for each of the page's entries, if they are copied. `work` gets them in blocks of
    /// indexes, in order. If the time runs out, a page that may be short ends with the last whole block.
    pub fn for_rows(
        &mut self,
        request: &Request,
        mut work: impl FnMut(&Entries, ops::Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let Items::Copied(entries) = &mut self.items else { return Ok(()) };
        let (budget, len) = (entries.budget(), entries.len());
        if !self.may_be_short || !budget.time.has_limit() {
            return work(entries, 0..len);
        }
        budget.time.extend();
        let mut done = 0;
        while done < len {
            let end = len.min(4 * done + 1);
            match work(entries, done..end) {
                Err(Error::OutOfTime(_)) if done > 0 => break,
                outcome => outcome?,
            }
            done = end;
        }
        if done < len {
            budget.run_out_of(Shortage::Time);
            entries.keep(0..done);
            self.next = Next::Edge;
            self.info.iter_mut().for_each(|info| info.note_more_ahead(request));
        }
        Ok(())
    }
}

/// A page's entries.
pub enum Items<'c, L> {
    /// They have been copied out of their sets, in the order of travel.
    Copied(Entries<'c>),
    /// They stay in the reply of a `ZRANGE`, in display order.
    Relayed(Relayed<'c, L>),
}

impl<L> Items<'_, L> {
    pub fn len(&self) -> usize {
        match self {
            Self::Copied(entries) => entries.len(),
            Self::Relayed(relayed) => relayed.len,
        }
    }

    /// The first and the last in display order.
    #[inline(always)]
    pub fn ends(&self, request: &Request) -> Option<[Entry<'_>; 2]> {
        Some(match self {
            Self::Copied(entries) if request.is_backward() => [entries.last()?, entries.first()?],
            Self::Copied(entries) | Self::Relayed(Relayed { ends: entries, .. }) => {
                [entries.first()?, entries.last()?]
            }
        })
    }
}

/// Where the walk goes on.
pub enum Next {
    Nowhere,
    /// After the page's last entry, in the order of travel.
    Edge,
    At(Arc<Position>),
}

impl Next {
    /// Where the walk goes on after a page of `len` entries, past which nothing was examined.
    fn after_page(request: &Request, len: usize, has_more: bool) -> Self {
        match &request.start {
            Start::Follow(given) if len == 0 => given.clone().map_or(Self::Nowhere, Self::At),
            Start::Follow(_) => Self::Edge,
            _ if has_more => Self::Edge,
            _ => Self::Nowhere,
        }
    }
}

/// What a page depends on besides its request.
#[derive(Clone, Copy)]
pub struct PageContext {
    /// The highest score that is due.
    pub due: Option<Score>,
    /// Whether the entries may stay as a set lists them.
    pub may_relay: bool,
    /// Whether to work out the info. A waiter asks for it only once it is sure to reply.
    pub with_info: bool,
    /// The most entries that the page may have. With 0, the window counts as empty.
    pub count: usize,
}

/// `request` does not start from `$`: see [`fix_start`].
#[inline]
pub fn find<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    histories: Option<&Histories>,
    request: &Request,
    context: PageContext,
) -> Result<Page<'c, K::Listing>> {
    match histories.filter(|_| request.history == HistoryUse::LateEntries) {
        Some(histories) => late::page(paged, histories, request, context),
        None => find_in_order(paged, request, context),
    }
}

/// The page from the request's position on.
fn find_in_order<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    request: &Request,
    context: PageContext,
) -> Result<Page<'c, K::Listing>> {
    let budget = paged.budget;
    let mut chain = None;
    if request.filters.len() > 0 {
        chain = Some(FilterChain::bind(paged, &request.filters)?);
    }
    let mut sets = paged.open()?;
    let range = Range::new(&mut sets, request, context.due, budget)?;
    if let Some(mut chain) = chain {
        chain.prefix = chain.prefix.filter(|_| !range.is_within_prefix);
        if !chain.passes_all() {
            drop(sets);
            return filtered::page(paged, request, &range, chain, context);
        }
    }
    plain::page(&mut sets, request, &range, context, budget)
}

/// Replaces `$` by what it stands for: the last entry of the range in the order of travel. If filters
/// hide that entry, it is an earlier position after which nothing passes.
#[inline]
pub fn fix_start(
    paged: &mut PagedKeys<impl Keyspace>,
    request: &mut Request,
    due: Option<Score>,
) -> Result<()> {
    if matches!(request.start, Start::FollowFromNow) {
        request.start = Start::Follow(end_of_range(paged, request, due)?.map(Arc::new));
    }
    Ok(())
}

fn end_of_range(
    paged: &mut PagedKeys<impl Keyspace>,
    request: &Request,
    due: Option<Score>,
) -> Result<Option<Position>> {
    let (budget, mut chain) = (paged.budget, FilterChain::bind(paged, &request.filters)?);
    let mut sets = paged.open()?;
    let range = Range::new(&mut sets, request, due, budget)?;
    let last = walk::first(&mut sets, Window::new(range.span, request.travel.reversed()), budget)?;
    drop(sets);
    chain.prefix = chain.prefix.filter(|_| !range.is_within_prefix);
    let Some(last) = last.as_ref().filter(|_| !chain.passes_all()) else { return Ok(last) };
    let mut finder = Finder::new(paged, chain, range.span, request);
    let position = resume::after_all_that_pass(paged, &mut finder, range.span, request.travel, last)?;
    budget.restart_filters();
    Ok(position)
}

/// The part of `range` that the request's cursors leave.
pub fn window<'a>(request: &'a Request, range: Span<'a>) -> Window<'a> {
    let travel = request.travel;
    match &request.start {
        Start::Walk { from, until, offset, .. } => {
            let span = range.after(from.as_ref().map(|from| &from.position), travel);
            Window { span: span.after(until.as_ref(), travel.reversed()), travel, skip: *offset }
        }
        Start::Follow(position) => Window::new(range.after(position.as_deref(), travel), travel),
        Start::Around { .. } | Start::FollowFromNow | Start::Changes(_) => Window::new(range, travel),
    }
}

/// The request's window, unless the page has no room for any entry.
#[inline]
fn window_for<'a>(request: &'a Request, range: Span<'a>, context: PageContext) -> Window<'a> {
    let window = window(request, range);
    if context.count > 0 {
        window
    } else {
        Window { span: window.span.until(window.start(), window.travel), ..window }
    }
}

/// What a full page of `count` must skip of `total` entries, to have the one at `index` in its middle
/// or as near it as can be.
fn skip_to_centre(index: usize, count: usize, total: usize) -> usize {
    index.saturating_sub((count - 1) / 2).min(total.saturating_sub(count))
}
