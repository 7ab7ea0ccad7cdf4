//! How a follower that waits looks for its page.
//!
//! Between two looks, no key holds an entry for the page. So a look needs only the keys that have been written
//! since, or in which an entry has fallen due, and in each only what lies past the entries that have failed there.
//! The keys of a merge are told of one at a time, even if one transaction wrote them. So each has a position of
//! its own, and none can lead the waiter past an entry in another. A reply is an ordinary call on all the keys.

use std::sync::Arc;
use std::{mem, slice};

use super::{Occasion, Progress, Waiter, check_access};
use crate::budget::{Budget, Shortage};
use crate::call::Call;
use crate::cursor::Encoder;
use crate::details::Details;
use crate::error::Result;
use crate::host::{Keyspace, Reply};
use crate::lookup::{confirm_absent, may_be_migrating};
use crate::moment::Moment;
use crate::order::Direction::Ascending;
use crate::order::{Cut, Score};
use crate::page::{self, Next, Page, PageContext};
use crate::paged_keys::PagedKeys;
use crate::reply;
use crate::request::Start;
use crate::walk::{self, Window};

impl Waiter {
    pub(super) fn look_as_follower<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &mut self,
        call: &mut Call<K, R>,
        occasion: Occasion,
        budget: &Budget,
    ) -> Result<Option<Progress>> {
        let due = self.latest_due(call.keyspace);
        let mut outcome = Ok(None);
        if let Occasion::Change(indexes) = occasion
            && (self.key_args.len() > 1 || !self.failed.is_empty())
        {
            let keys = indexes.iter().map(|&index| (index, call.argv[self.key_args[index]])).collect();
            outcome = self.look_at_some(call, keys, due, budget);
        }
        if matches!(outcome, Ok(None)) {
            budget.restart_filters();
            outcome = self.look_at_all(call, occasion, due, budget);
        }
        outcome
    }

    /// Looks at each of `keys` by itself. `None` if it takes all the keys to go on: for a reply, or because
    /// one may have left the node.
    pub(super) fn look_at_some<K: Keyspace, R>(
        &mut self,
        call: &mut Call<K, R>,
        keys: Vec<(usize, K::Name)>,
        due: Option<Score>,
        budget: &Budget,
    ) -> Result<Option<Progress>> {
        // One entry is enough to tell that there is a page.
        let (mut progress, context) =
            (Progress::default(), PageContext { due, may_relay: false, with_info: false, count: 1 });
        for (index, key) in &keys {
            let mut paged =
                PagedKeys { keyspace: call.keyspace, keys: slice::from_ref(key), budget, stats: call.stats };
            let from = self
                .failed
                .get(*index)
                .and_then(Option::as_ref)
                .or(self.request.follower_position())
                .cloned();
            let (start, moment) =
                (mem::replace(&mut self.request.start, Start::Follow(from)), self.request.moment);
            if let Some((moment, &seen)) = self.request.moment.as_mut().zip(self.seen.get(*index)) {
                moment.tick = moment.tick.max(seen);
            }
            let page = page::find(&mut paged, call.histories, &self.request, context);
            let waits_on = page
                .and_then(|page| self.pass(&mut paged, &page, slice::from_ref(index), due, &mut progress));
            (self.request.start, self.request.moment) = (start, moment);
            if !waits_on? {
                return Ok(None);
            }
        }
        // A key that was not looked at may have left the node, and gained an earlier entry there.
        let may_skip = progress.resume.is_some()
            && keys.len() < self.key_args.len()
            && call.keyspace.is_cluster()
            && may_be_migrating(call.keyspace, keys[0].1.as_ref());
        Ok((!may_skip).then_some(progress))
    }

    pub(super) fn latest_due(&self, keyspace: &impl Keyspace) -> Option<Score> {
        self.request.due.map(|due| due.latest(keyspace.now()))
    }

    fn look_at_all<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &mut self,
        call: &mut Call<K, R>,
        occasion: Occasion,
        due: Option<Score>,
        budget: &Budget,
    ) -> Result<Option<Progress>> {
        let keys = self.keys(call.argv);
        let context = PageContext {
            due,
            may_relay: reply::may_relay(&self.request.extras, call.reply),
            with_info: false,
            count: self.request.count,
        };
        let mut paged = PagedKeys { keyspace: call.keyspace, keys: &keys, budget, stats: call.stats };
        if occasion == Occasion::Arrival {
            page::fix_start(&mut paged, &mut self.request, due)?;
        } else if let slot_key @ Some(_) = paged.slot_key() {
            // The server checked the slot when the call came. A key that has left since must not look empty.
            confirm_absent(paged.keyspace, keys.iter().map(AsRef::as_ref), slot_key)?;
        }

        let mut found = None;
        if occasion != Occasion::End {
            let (page, mut progress) =
                (page::find(&mut paged, call.histories, &self.request, context)?, Progress::default());
            if self.pass(&mut paged, &page, &Vec::from_iter(0..keys.len()), due, &mut progress)? {
                if occasion == Occasion::Arrival {
                    self.check_can_reply(&mut paged, page.moment)?;
                    self.foreign_moment = page.moment.filter(|&moment| Some(moment) != progress.moment);
                    // Without history, the cursor's moment must not come back.
                    self.request.moment = None;
                }
                return Ok(Some(progress));
            }
            found = Some(page).filter(|_| !self.wants_info());
        }

        check_access(paged.keyspace, call.argv, occasion)?;
        let request = &self.request;
        let mut details = Details::bind(&mut paged, &request.extras.patterns)?;
        let mut page = match found {
            Some(page) => page,
            None => {
                budget.restart_filters();
                page::find(
                    &mut paged,
                    call.histories,
                    request,
                    PageContext { with_info: self.wants_info(), ..context },
                )?
            }
        };
        if page.items.len() == 0 {
            page.moment = self.foreign_moment.or(page.moment);
        } else {
            // This server's moment takes the place of the one that the call came with.
            page.has_gap |= self.foreign_moment.is_some();
        }
        if page.items.len() == 0 && !page.has_gap && budget.shortage().is_none() && occasion != Occasion::End
        {
            budget.run_out_of(Shortage::Entries);
        }
        reply::send(&mut paged, request, page, &mut details, call.reply).map(|()| None)
    }

    /// Adds to `progress` what a page of the keys with these `indexes` has shown. Returns false if the waiter
    /// cannot just wait on, as when the page has entries or a gap, or the budget has run out.
    fn pass<L>(
        &self,
        paged: &mut PagedKeys<impl Keyspace>,
        page: &Page<L>,
        indexes: &[usize],
        due: Option<Score>,
        progress: &mut Progress,
    ) -> Result<bool> {
        let (request, budget) = (&self.request, paged.budget);
        if page.items.len() > 0 || page.has_gap || budget.shortage().is_some() {
            return Ok(false);
        }
        match (&page.following, indexes) {
            // There was no room for all of its histories, and a moment must be of them all.
            (Some(_), [_]) if self.key_args.len() > 1 && request.moment.is_none() => return Ok(false),
            (Some(following), &[index]) if self.key_args.len() > 1 => {
                progress.seen.push((index, following.moment))
            }
            (following, _) => progress.moment = following.as_ref().map(|following| following.moment),
        }
        if let Some(reached) = &page.reached {
            let window = page::window(request, request.bounds);
            let span = window.span.until(Cut::after(reached.entry(), window.travel), window.travel);
            // A shortcut examines other entries than those that are passed, so the lesser count applies.
            let passed = walk::count(&mut paged.open()?, span, budget)?;
            progress.cost += match request.filters.is_distinct {
                true => passed.min(budget.examined() / indexes.len()) * self.key_args.len(),
                false => passed.min(budget.examined()),
            };
            let reached = Arc::new(reached.clone());
            progress.failed.extend(indexes.iter().map(|&index| (index, reached.clone())));
        }
        if let Next::At(position) = &page.next
            && Some(position) != self.request.follower_position()
            && progress.resume.as_ref().is_none_or(|other| request.travel.compare(other, position).is_lt())
        {
            progress.resume = Some(position.clone());
        }
        if self.passed + progress.cost > budget.max_scan() {
            return Ok(false);
        }
        let Some((due, latest_due)) = request.due.zip(due) else { return Ok(true) };
        let ahead = page::window(request, request.bounds).span;
        let later = Window::new(ahead.past(Cut::after_tie(latest_due, Ascending), Ascending), Ascending);
        for (&index, key) in indexes.iter().zip(paged.keys) {
            let mut one = PagedKeys {
                keyspace: paged.keyspace,
                keys: slice::from_ref(key),
                budget,
                stats: paged.stats,
            };
            let next = walk::first(&mut one.open()?, later, budget)?;
            progress.deadlines.push((index, next.and_then(|next| due.deadline(next.score))));
        }
        Ok(true)
    }

    /// Refuses at once a call whose reply would be refused after the wait.
    fn check_can_reply(&self, paged: &mut PagedKeys<impl Keyspace>, moment: Option<Moment>) -> Result<()> {
        Details::bind(paged, &self.request.extras.patterns)?;
        let mut encoder = Encoder::new(self.request.display, None, paged.budget.limits);
        encoder.moment = moment;
        self.request
            .follower_position()
            .map_or(Ok(()), |position| encoder.encode(position.entry(), &mut Vec::new()))
    }
}
