//! A page of a walk with `CHANGES`: first the range, and then each change to it.
//!
//! The listing is a live walk, during which the reader's moment stays at the walk's start. That lists each member
//! that is not written meanwhile, and the log then has a change for each one that is.
//!
//! A change gives a row if it enters, leaves or moves within the range, and the row has the member as it is now.
//! So a row tells nothing of what a member does outside the range.

use std::mem;

use crate::budget::{Budget, ENTRY_WORK, Shortage};
use crate::cursor::Cursor;
use crate::details::Details;
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::history::{Change, Histories, Log, Unavailable};
use crate::host::{Keyspace, Reply};
use crate::moment::Tick;
use crate::order::{Entry, Position, Score};
use crate::page::{self, Items, Next, Page, PageContext};
use crate::paged_keys::PagedKeys;
use crate::request::{ChangesStart, Request, Source, Start};

/// The rows of a reply.
pub struct Rows<'c, L> {
    /// Its entries are those of the listing, and then one for each of `changed`.
    page: Page<'c, L>,
    /// The reader's moment as the call came.
    from: Tick,
    /// For each row of a change, the tick of that and whether the member is in the range.
    changed: Vec<(Tick, bool)>,
    /// The reader's moment after this page.
    pub tick: Tick,
    /// The listing goes on after this position, unless it has ended.
    listed: Option<Position>,
    is_caught_up: bool,
}

impl<L> Rows<'_, L> {
    /// Whether there is nothing to tell the reader.
    pub fn is_idle(&self) -> bool {
        self.is_caught_up && self.page.items.len() == 0
    }
}

/// Finds up to `count` rows.
#[inline(never)]
pub fn find<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    histories: Option<&Histories>,
    request: &mut Request,
    count: usize,
) -> Result<Rows<'c, K::Listing>> {
    let histories = histories.ok_or(Error::ChangesNeeds("Redis 7.2 or later, or Valkey"))?;
    paged.stats.has_used_history = true;
    let outcome = resolve(paged, histories, request).and_then(|(tick, listing)| {
        let mut rows = list(paged, request, tick, listing, count)?;
        add_changes(paged, histories, request, count, &mut rows).map(|()| rows)
    });
    paged.stats.has_lost_moment = matches!(outcome, Err(Error::HistoryLost(_)));
    outcome
}

/// The reader's tick, and the start of its listing unless that has ended.
fn resolve(
    paged: &mut PagedKeys<impl Keyspace>,
    histories: &Histories,
    request: &Request,
) -> Result<(Tick, Option<Start>)> {
    let (key, now) = (paged.names(), paged.keyspace.now());
    let walk = |from| Start::Walk { from, until: None, offset: 0, pin: false };
    let Start::Changes(start) = &request.start else { return Err(Error::Panicked) };
    match start {
        ChangesStart::After(tick) => Ok((*tick, None)),
        ChangesStart::Cursor(cursor) => {
            let (tick, position) = histories.open_changes_cursor(key, cursor)?;
            Ok((tick, position.map(|position| walk(Some(Cursor::at(position))))))
        }
        ChangesStart::Listing | ChangesStart::Now => {
            let started = histories.start_changes(key, paged.open()?.of_key(0), now);
            paged.stats.is_history_refused = started == Err(Unavailable::Full);
            let tick = started.map_err(|cause| Error::ChangesNeeds(cause.need()))?;
            Ok((tick, (*start == ChangesStart::Listing).then(|| walk(None))))
        }
    }
}

/// The next page of the listing, which is empty if that has ended.
fn list<'c, K: Keyspace>(
    paged: &mut PagedKeys<'c, K>,
    request: &mut Request,
    tick: Tick,
    listing: Option<Start>,
    count: usize,
) -> Result<Rows<'c, K::Listing>> {
    let page = match listing {
        Some(start) => {
            let start = mem::replace(&mut request.start, start);
            let context = PageContext { due: None, may_relay: false, with_info: false, count };
            let page = page::find(paged, None, request, context);
            request.start = start;
            page?
        }
        None => Page::new(Items::Copied(Entries::new(paged.budget, 0)), Next::Nowhere, None),
    };
    let listed = match &page.next {
        Next::Nowhere => None,
        Next::Edge => page.items.ends(request).map(|[_, last]| last.into()),
        Next::At(position) => Some(Position::clone(position)),
    };
    let page = Page { may_be_short: true, ..page };
    Ok(Rows { page, from: tick, changed: Vec::new(), tick, listed, is_caught_up: false })
}

/// Fails unless the reader's moment is held. If the listing has ended, it fills the page from the log.
fn add_changes<K: Keyspace>(
    paged: &mut PagedKeys<K>,
    histories: &Histories,
    request: &Request,
    count: usize,
    rows: &mut Rows<K::Listing>,
) -> Result<()> {
    let (key, budget, call) =
        (paged.names(), paged.budget, (request.timeout.is_some(), paged.keyspace.now()));
    let sets = paged.open()?;
    let changes =
        histories.changes_after(key, sets.of_key(0), rows.tick, call).map_err(Error::HistoryLost)?;
    let (log, None, Items::Copied(entries)) = (changes.log(), &rows.listed, &mut rows.page.items) else {
        return Ok(());
    };
    for change in log.runs_from(log.index_after(rows.tick)).flatten() {
        let shortage = match row(log, change, request, budget) {
            _ if budget.examined() >= budget.max_scan() => Shortage::Entries,
            Err(Error::OutOfTime(_)) if rows.tick > rows.from || entries.len() > 0 => Shortage::Time,
            Ok(Some(_)) if entries.len() == count => return Ok(()),
            row => {
                if let Some(Row { member, score }) = row? {
                    entries.push(Entry { score: score.unwrap_or(Score::MIN), member }, 1)?;
                    rows.changed.push((change.tick, score.is_some()));
                } else {
                    budget.examine(1);
                }
                rows.tick = change.tick;
                if !budget.is_out_of_filtered_bytes() {
                    continue;
                }
                Shortage::FilteredBytes
            }
        };
        budget.run_out_of(shortage);
        budget.time.extend();
        return Ok(());
    }
    rows.is_caught_up = true;
    Ok(())
}

struct Row<'l> {
    member: &'l [u8],
    /// It is `None` for a member that is not in the range.
    score: Option<Score>,
}

/// The row of a change, if it gives one.
fn row<'l>(log: &'l Log, change: &'l Change, request: &Request, budget: &Budget) -> Result<Option<Row<'l>>> {
    let in_range =
        |entry: Option<Entry>| entry.filter(|&entry| request.bounds.contains(entry)).map(|entry| entry.score);
    let touches_range = |change: &Change| in_range(change.old()).or(in_range(change.new_entry())).is_some();
    let member = &*change.member;
    budget.begin(ENTRY_WORK + member.len())?;
    if !touches_range(change) {
        return Ok(None);
    }
    let latest = log.latest(member).unwrap_or(change);
    let has_later_row = latest.tick > change.tick && touches_range(latest);
    let gives_row = !has_later_row && passes(member, request, budget)?;
    Ok(gives_row.then(|| Row { member, score: in_range(latest.new_entry()) }))
}

/// `CHANGES` takes only the filters that test a member's own bytes.
fn passes(member: &[u8], Request { filters, .. }: &Request, budget: &Budget) -> Result<bool> {
    budget.filter(member.len() * (filters.len() + filters.glob.as_ref().map_or(0, |glob| glob.weight())));
    Ok(filters.prefix.as_ref().is_none_or(|prefix| member.starts_with(&prefix.bytes))
        && filters.memberships.iter().all(|membership| {
            matches!(&membership.source, Source::List(list) if list.contains(member) == membership.is_in)
        })
        && filters.glob.as_ref().map_or(Ok(true), |glob| glob.matches_within(member, budget))?)
}

/// Sends the rows, with the values of `GET`. Nothing has been sent if it fails.
#[inline(never)]
pub fn send<K: Keyspace>(
    paged: &mut PagedKeys<K>,
    histories: Option<&Histories>,
    request: &Request,
    mut rows: Rows<K::Listing>,
    reply: &mut impl Reply,
) -> Result<()> {
    let (patterns, budget, found) = (&request.extras.patterns, paged.budget, rows.page.items.len());
    let mut details = Details::bind(paged, patterns)?;
    if !patterns.is_empty() {
        rows.page.for_rows(request, |entries, indexes| details.read(paged.keyspace, entries, indexes))?;
    }
    let (Items::Copied(entries), Some(histories)) = (&rows.page.items, histories) else {
        return Err(Error::Panicked);
    };
    let first_change = found - rows.changed.len();
    let change_at = |index: usize| index.checked_sub(first_change).map(|at| rows.changed[at]);
    let (tick, listed) = match entries.len() < found {
        // The time ran out on the values, so the walk goes on after the last row that has them.
        true => change_at(entries.len() - 1).map_or((rows.from, entries.last()), |(tick, _)| (tick, None)),
        false => (rows.tick, rows.listed.as_ref().map(Position::entry)),
    };
    let cursor = histories.changes_cursor(paged.names(), tick, listed.map(|entry| (entry, request.display)));
    let cursor = cursor.encode(budget.limits)?;

    budget.time.stop();
    reply.array(2 + usize::from(request.extras.info));
    reply.bytes(cursor.as_bytes());
    reply.array(entries.len());
    for (index, entry) in entries.iter().enumerate() {
        reply.array(2 + patterns.len());
        reply.bytes(entry.member);
        match change_at(index) {
            Some((_, false)) => reply.nil(),
            _ => reply.score(entry.score),
        }
        details.send(paged.keyspace, reply, index, entry.member, budget);
    }
    if request.extras.info {
        reply.map(1);
        reply.bytes(b"has_next");
        reply.integer((!rows.is_caught_up || entries.len() < found).into());
    }
    paged.stats.page = Some(entries.len());
    Ok(())
}
