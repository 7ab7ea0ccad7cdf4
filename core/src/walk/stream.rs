//! One set's entries from a cut on: by its scan where that can reach the cut, and else by rank.

use super::seek::{SeekOutcome, Seeker};
use super::{Quota, Stop, Window};
use crate::budget::{Budget, COMMAND_WORK, ENTRY_WORK, Reservation};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::host::{ExactStart, Listing, SortedSet};
use crate::order::{Cut, Direction, Entry, Score, Span};

/// A listing's size is known only once it is held. So it is short until members have been seen, and
/// then takes about [`LISTING_BYTES`] if the next are no longer.
const FIRST_LISTING: usize = 32;
const LONGEST_LISTING: usize = 1024;
const LISTING_BYTES: usize = 1 << 20;
/// What an entry takes in a listing besides its member, roughly.
const LISTED_OVERHEAD: usize = 32;

const BAD_LISTING: Error = Error::FailedCommand("ZRANGE");

pub struct Stream<'s, 'a, S> {
    pub seeker: &'s mut Seeker<'a, S>,
    pub travel: Direction,
    /// `None` while the set's scan stands on the next entry. The box keeps a merge's inputs small.
    ranks: Option<Box<Ranks>>,
}

/// Where a stream that reads by rank stands.
struct Ranks {
    next: usize,
    /// The longest member so far.
    longest: Option<usize>,
    /// The score of the last entry.
    score: Option<Score>,
    /// How many entries of that score have been read, if the first was among them.
    into_tie: Option<usize>,
}

/// Entries that stay as their set listed them.
pub struct Relayed<'m, L> {
    pub listing: L,
    pub len: usize,
    /// The first and the last entry are copied, for the cursors.
    pub ends: Entries<'m>,
    _reservation: Reservation<'m>,
}

impl<'s, 'a, S: SortedSet> Stream<'s, 'a, S> {
    pub fn start(seeker: &'s mut Seeker<'a, S>, window: Window<'a>) -> Result<Self> {
        let travel = window.travel;
        let found = match window.skip {
            0 => seeker.seek(window.start(), travel)?,
            skip => SeekOutcome::AtIndex(seeker.index(window.start(), travel)?.saturating_add(skip)),
        };
        let ranks = match found {
            SeekOutcome::ByScan => None,
            SeekOutcome::AtIndex(next) if seeker.set.scan_exactly(ExactStart::Index(next), travel) => None,
            SeekOutcome::AtIndex(next) => {
                Some(Box::new(Ranks { next, longest: None, score: None, into_tie: None }))
            }
        };
        Ok(Self { seeker, travel, ranks })
    }

    /// Whether the set's scan stands on the next entry. Once it does, it always will.
    pub fn is_scanning(&self) -> bool {
        self.ranks.is_none()
    }

    pub fn read(&mut self, end: Cut, quota: Quota, into: &mut Entries) -> Result<Stop> {
        let end = Some(end).filter(|&end| end != Span::ALL.end(self.travel));
        while let Some(ranks) = &mut self.ranks {
            if let Some((score, passed)) = ranks.score.zip(ranks.into_tie) {
                // The scan is cheaper, and can start again now that the edge of a tie is near.
                self.seeker.scan_into_tie(score, passed, self.travel);
                self.ranks = None;
            } else if let Some(stop) = ranks.read(self.seeker, self.travel, end, quota, into)? {
                return Ok(stop);
            }
        }
        self.read_scan(end, quota, into)
    }

    // Most pages are read here, and this loop is faster when it has the registers to itself.
    #[inline(never)]
    fn read_scan(&mut self, end: Option<Cut>, quota: Quota, into: &mut Entries) -> Result<Stop> {
        let (set, budget) = (&mut self.seeker.set, into.budget());
        let most = quota.entries.min(quota.copies);
        let (travel, mut interruption) = (self.travel, None);
        // This is a plain page's inner loop. It owns what it can, so that the compiler keeps that in registers.
        let (entries, outcome) = (&mut *into, &mut interruption);
        let has_more = set.take_while(move |entry| {
            if end.is_some_and(|end| end.precedes(entry, travel)) {
                *outcome = Some(Ok(Stop::End));
                return false;
            }
            if let Err(error) =
                budget.begin(ENTRY_WORK + entry.member.len()).and_then(|()| entries.push(entry, 1))
            {
                *outcome = Some(Err(error));
                return false;
            }
            entries.len() < most && entries.bytes() < quota.bytes
        });
        interruption.unwrap_or_else(|| {
            // Without an end, the entry after the last need not be copied out of the server.
            let is_end =
                !has_more || end.is_some_and(|end| set.entry().is_none_or(|next| end.precedes(next, travel)));
            Ok(quota.stop_reason(into, into.len() + 1).filter(|_| !is_end).unwrap_or(Stop::End))
        })
    }

    pub fn relay<'m>(
        &mut self,
        end: Cut<'a>,
        count: usize,
        display: Direction,
        with_scores: bool,
        budget: &'m Budget,
    ) -> Result<Option<(Relayed<'m, S::Listing>, Stop)>> {
        let (Some(Ranks { next: from, .. }), seeker) = (self.ranks.as_deref(), &mut *self.seeker) else {
            return Ok(None);
        };
        let (from, limit) = (*from, seeker.index(end, self.travel)?);
        let len = limit.saturating_sub(from).min(count);
        if len == 0 || len > LONGEST_LISTING {
            return Ok(None);
        }
        let (to, size) = (from + len, seeker.set.size());
        let shown = if display == self.travel { from..to } else { size - to..size - from };
        // A long listing's last entry is listed first. That tells its size, and spares parsing it all.
        let sample =
            (len > FIRST_LISTING).then(|| seeker.list(shown.end - 1..shown.end, display, with_scores));
        let sample = sample.transpose()?;
        if sample.as_ref().is_some_and(|sample| len > listing_len(Some(sample.bytes()), budget.free_bytes()))
        {
            return Ok(None);
        }

        let listing = seeker.list(shown, display, with_scores)?;
        let (mut reservation, mut ends) = (budget.reserve(), Entries::new(budget, 2));
        reservation.add(listing.bytes())?;
        for end in [listing.items().next(), sample.as_ref().unwrap_or(&listing).last()] {
            let (member, score) = end.ok_or(BAD_LISTING)?;
            let score = score.map_or_else(|| seeker.set.score(member), Score::parse).ok_or(BAD_LISTING)?;
            ends.push(Entry { score, member }, 1)?;
        }
        let stop = if to < limit { Stop::Full } else { Stop::End };
        Ok(Some((Relayed { listing, len, ends, _reservation: reservation }, stop)))
    }
}

impl Ranks {
    /// Reads one listing. `None` if the read goes on.
    fn read<S: SortedSet>(
        &mut self,
        seeker: &mut Seeker<S>,
        travel: Direction,
        end: Option<Cut>,
        quota: Quota,
        into: &mut Entries,
    ) -> Result<Option<Stop>> {
        let left = seeker.set.size().saturating_sub(self.next);
        if left == 0 {
            return Ok(Some(Stop::End));
        }
        // With an end, only the entry after the last tells whether more remains.
        let wanted = quota.entries.min(quota.copies).max(1) - into.len();
        let bytes = quota.bytes.saturating_sub(into.bytes()).min(into.budget().free_bytes() / 2);
        let len = wanted.saturating_add(end.is_some().into()).min(listing_len(self.longest, bytes)).min(left);

        into.budget().begin(COMMAND_WORK + len * ENTRY_WORK)?;
        let listing = seeker.list(self.next..self.next + len, travel, true)?;
        into.budget().work(listing.bytes());
        let mut reservation = into.budget().reserve();
        reservation.add(listing.bytes())?;
        let (mut items, mut last_text) = (listing.items(), None);
        for _ in 0..len {
            let (member, text) = items.next().ok_or(BAD_LISTING)?;
            let known = self.score.filter(|_| text.is_some() && text == last_text);
            let entry = Entry { score: known.or_else(|| Score::parse(text?)).ok_or(BAD_LISTING)?, member };
            if end.is_some_and(|end| end.precedes(entry, travel)) {
                return Ok(Some(Stop::End));
            } else if let Some(stop) = quota.stop_reason(into, into.len() + 1) {
                return Ok(Some(stop));
            }
            into.push(entry, 1)?;
            self.pass(entry);
            last_text = text;
        }
        Ok(if len == left {
            Some(Stop::End)
        } else {
            quota.stop_reason(into, into.len() + 1).filter(|_| end.is_none())
        })
    }

    fn pass(&mut self, entry: Entry) {
        let is_new_tie = self.score.is_some_and(|score| score != entry.score);
        self.into_tie = if is_new_tie { Some(1) } else { self.into_tie.map(|passed| passed + 1) };
        self.score = Some(entry.score);
        self.longest = self.longest.max(Some(entry.member.len()));
        self.next += 1;
    }
}

/// How many entries to list at once, to take no more than about `bytes`.
fn listing_len(longest: Option<usize>, bytes: usize) -> usize {
    let fitting = bytes.min(LISTING_BYTES) / (longest.unwrap_or(0) + LISTED_OVERHEAD);
    fitting.clamp(1, if longest.is_some() { LONGEST_LISTING } else { FIRST_LISTING })
}
