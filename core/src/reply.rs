//! The shape of a reply. [`send`] first does all that can fail, so that a reply that has begun is finished.

use std::ops::Range;

use crate::budget::{Budget, ENTRY_WORK, Reservation};
use crate::cursor::{self, Encoder};
use crate::details::Details;
use crate::entries::Entries;
use crate::error::Result;
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::moment::Moment;
use crate::order::{Entry, Position};
use crate::page::{Info, Items, Next, Page};
use crate::paged_keys::PagedKeys;
use crate::request::{Extras, Request};
use crate::values::Values;

/// Writing a byte of a cursor takes about this many times the work of copying it.
const ENCODING_WORK: usize = 4;
/// Cursors are encoded in blocks of about this much work, which bounds the buffers that no budget counts.
const WORK_PER_BLOCK: usize = 16 << 10;

/// Whether the items are just what a set lists, since passing that on is a mere copy.
pub fn may_relay(extras: &Extras, reply: &impl Reply) -> bool {
    !extras.is_more_than_zrange() && (!extras.scores || reply.can_relay_scores())
}

/// Sends a page with all that the request asks for. Nothing has been sent if it fails.
pub fn send<K: Keyspace>(
    paged: &mut PagedKeys<K>,
    request: &Request,
    mut page: Page<K::Listing>,
    details: &mut Details,
    reply: &mut impl Reply<Listing = K::Listing>,
) -> Result<()> {
    let (extras, budget) = (&request.extras, paged.budget);
    let mut cursors = Cursors::new(&page, request, budget);
    if extras.cursors {
        let late = cursors.add_late_rows(&page)?;
        page.for_rows(request, |entries, rows| cursors.add_rows(entries, rows.start.max(late)..rows.end))?;
    }
    if !extras.patterns.is_empty() {
        page.for_rows(request, |entries, rows| details.read(paged.keyspace, entries, rows))?;
    }
    let _names = extras.keys.then(|| reserve_key_names(paged, &page)).transpose()?;
    let (next, ends) = cursors.add_edges(&page, request)?;

    budget.time.stop();
    reply.array(2 + usize::from(page.info.is_some()));
    reply.bytes(cursors.get(next).unwrap_or(cursor::NONE.as_bytes()));
    match &page.items {
        Items::Relayed(relayed) => reply.relay(&relayed.listing),
        Items::Copied(entries) if extras.is_more_than_zrange() => {
            send_rows(paged, request, entries, &page.ranks, &cursors.texts, details, reply)
        }
        Items::Copied(entries) if request.is_backward() => {
            send_as_zrange(reply, entries.iter().rev(), extras.scores)
        }
        Items::Copied(entries) => send_as_zrange(reply, entries.iter(), extras.scores),
    }
    if let Some(info) = page.info {
        send_info(reply, info, ends.map(|end| cursors.get(end)));
    }
    paged.stats.page = Some(page.items.len());
    Ok(())
}

/// `WITHKEYS` sends a name again for each entry that its key holds, and the server's reply keeps them all.
fn reserve_key_names<'c, K: Keyspace>(
    paged: &PagedKeys<'c, K>,
    page: &Page<K::Listing>,
) -> Result<Reservation<'c>> {
    let (mut reservation, lens) =
        (paged.budget.reserve(), Vec::from_iter(paged.keys.iter().map(|key| key.as_ref().len())));
    if let Items::Copied(entries) = &page.items {
        for index in 0..entries.len() {
            reservation.add(entries.holders(index).map(|key| lens[key]).sum())?;
        }
    }
    Ok(reservation)
}

/// Sends a page without entries or info, whose walk goes on from `position`.
pub fn send_empty(
    reply: &mut impl Reply,
    request: &Request,
    position: Option<&Position>,
    moment: Option<Moment>,
    limits: &Limits,
) -> Result<()> {
    let (mut next, mut encoder) = (Vec::new(), Encoder::new(request.display, None, limits));
    encoder.moment = moment;
    match position {
        Some(position) => encoder.encode(position.entry(), &mut next)?,
        None => next.extend(cursor::NONE.as_bytes()),
    }
    send_no_items(reply, &next);
    Ok(())
}

pub fn send_no_items(reply: &mut impl Reply, cursor: &[u8]) {
    reply.array(2);
    reply.bytes(cursor);
    reply.array(0);
}

/// The cursors of a reply, each encoded once. They start with one for each entry, if those were asked for.
struct Cursors<'b> {
    encoder: Encoder<'b>,
    texts: Values,
    reservation: Reservation<'b>,
}

impl<'b> Cursors<'b> {
    fn new<L>(page: &Page<L>, request: &Request, budget: &'b Budget) -> Self {
        let expected = if request.extras.cursors { page.items.len().max(1) } else { 1 };
        let mut encoder = Encoder::new(request.display, page.pin, budget.limits);
        encoder.moment = page.moment;
        encoder.has_gap = page.has_gap;
        Self { encoder, texts: Values::with_capacity(expected, 176), reservation: budget.reserve() }
    }

    /// Returns how many of the page's entries are late.
    fn add_late_rows<L>(&mut self, page: &Page<L>) -> Result<usize> {
        let mut len = 0;
        while let Some((position, moment)) = page.late_cursor(len) {
            self.reservation.budget().begin(ENTRY_WORK + ENCODING_WORK * position.member.len())?;
            len = 1 + self.add_at(position, moment)?;
        }
        Ok(len)
    }

    fn add_rows(&mut self, entries: &Entries, mut rows: Range<usize>) -> Result<()> {
        while !rows.is_empty() {
            let (first, mut work) = (rows.start, 0);
            for entry in entries.slice(rows.clone()) {
                work += ENTRY_WORK + ENCODING_WORK * entry.member.len();
                rows.start += 1;
                if work >= WORK_PER_BLOCK {
                    break;
                }
            }
            entries.budget().begin(work)?;
            self.encoder.encode_all(entries.slice_as_text(first..rows.start), &mut self.texts)?;
            self.reserve_texts()?;
        }
        Ok(())
    }

    /// Returns the indexes of the reply's own cursor, and of those of the first and the last entry shown.
    #[inline(always)]
    fn add_edges<L>(
        &mut self,
        page: &Page<L>,
        request: &Request,
    ) -> Result<(Option<usize>, [Option<usize>; 2])> {
        let edge = matches!(page.next, Next::Edge).then(|| usize::from(!request.is_backward()));
        let mut ends = [None; 2];
        if request.extras.cursors && page.items.len() > 0 {
            ends = [Some(0), Some(page.items.len() - 1)];
            ends.rotate_left(request.is_backward().into());
        } else if let Some(entries) = page.items.ends(request) {
            for end in (0..2).filter(|&end| page.info.is_some() || edge == Some(end)) {
                let index = if (end == 0) == request.is_backward() { page.items.len() - 1 } else { 0 };
                ends[end] = Some(match page.late_cursor(index) {
                    Some((position, moment)) => self.add_at(position, moment)?,
                    None => self.add(entries[end])?,
                });
            }
        }
        let next = match &page.next {
            Next::At(position) => Some(self.add(position.entry())?),
            Next::Edge | Next::Nowhere => edge.and_then(|edge| ends[edge]),
        };
        Ok((next, ends))
    }

    fn get(&self, index: Option<usize>) -> Option<&[u8]> {
        self.texts.get(index?)
    }

    #[inline]
    fn add(&mut self, entry: Entry) -> Result<usize> {
        self.texts.push_with(|text| self.encoder.encode(entry, text))?;
        self.reserve_texts()?;
        Ok(self.texts.len() - 1)
    }

    /// Adds a cursor that has a moment of its own.
    #[cold]
    fn add_at(&mut self, position: Entry, moment: Moment) -> Result<usize> {
        let usual = self.encoder.moment.replace(moment);
        let index = self.add(position);
        self.encoder.moment = usual;
        index
    }

    fn reserve_texts(&mut self) -> Result<()> {
        self.reservation.add(self.texts.held() - self.reservation.bytes())
    }
}

/// Sends an array for each entry.
#[inline(never)]
fn send_rows(
    paged: &mut PagedKeys<impl Keyspace>,
    request: &Request,
    entries: &Entries,
    ranks: &[usize],
    cursors: &Values,
    details: &mut Details,
    reply: &mut impl Reply,
) {
    let (extras, is_backward) = (&request.extras, request.is_backward());
    let flags = [extras.scores, extras.ranks, extras.cursors, extras.keys];
    let width = 1 + flags.map(usize::from).iter().sum::<usize>() + extras.patterns.len();
    reply.array(entries.len());
    for shown in 0..entries.len() {
        let index = if is_backward { entries.len() - 1 - shown } else { shown };
        let entry = entries.get(index).expect("the index is within the page");
        reply.array(width);
        reply.bytes(entry.member);
        if extras.scores {
            reply.score(entry.score);
        }
        if extras.ranks {
            reply.integer(ranks[index]);
        }
        if extras.cursors {
            reply.bytes_or_nil(cursors.get(index));
        }
        if extras.keys {
            reply.array(entries.holders(index).len());
            entries.holders(index).for_each(|key| reply.bytes(paged.keys[key].as_ref()));
        }
        if !extras.patterns.is_empty() {
            details.send(paged.keyspace, reply, index, entry.member, paged.budget);
        }
    }
}

// Most pages are sent here, and these loops are faster when they have the registers to themselves.
#[inline(never)]
fn send_as_zrange<'a>(
    reply: &mut impl Reply,
    entries: impl ExactSizeIterator<Item = Entry<'a>>,
    with_scores: bool,
) {
    if !with_scores {
        reply.array(entries.len());
        entries.for_each(|entry| reply.bytes(entry.member));
    } else if reply.is_resp3() {
        reply.array(entries.len());
        for entry in entries {
            reply.array(2);
            reply.bytes(entry.member);
            reply.score(entry.score);
        }
    } else {
        reply.array(2 * entries.len());
        for entry in entries {
            reply.bytes(entry.member);
            reply.score(entry.score);
        }
    }
}

fn send_info(reply: &mut impl Reply, info: Info, [first, last]: [Option<&[u8]>; 2]) {
    reply.map(6);
    for (name, count) in [("total", info.total), ("offset", info.offset)] {
        reply.bytes(name.as_bytes());
        match count {
            Some(count) => reply.integer(count),
            None => reply.nil(),
        }
    }
    for (name, cursor) in [("first", first), ("last", last)] {
        reply.bytes(name.as_bytes());
        reply.bytes_or_nil(cursor);
    }
    for (name, flag) in [("has_prev", info.has_prev), ("has_next", info.has_next)] {
        reply.bytes(name.as_bytes());
        reply.integer(flag.into());
    }
}
