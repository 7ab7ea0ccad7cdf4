//! One waiting call, and how it looks for its page.
//!
//! Between two looks, no key holds an entry for the page. So a look needs only the keys that have been
//! written since, or in which an entry has fallen due. All the keys are opened only for a reply.

use std::slice;
use std::sync::Arc;
use std::time::Duration;

use crate::budget::{Budget, Shortage};
use crate::call::Call;
use crate::cursor::Encoder;
use crate::details::Details;
use crate::error::{Error, Result};
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::lookup::{confirm_absent, may_be_migrating};
use crate::order::Direction::Ascending;
use crate::order::{Cut, Position, Score};
use crate::page::{self, Next, Page, PageContext};
use crate::paged_keys::{PagedKeys, distinct};
use crate::reply;
use crate::request::{Command, Request, Start};
use crate::walk::{self, Window};

/// A call that has found no page yet. A key's *index* is its place in `key_args`.
pub struct Waiter {
    /// The request's start moves on as the waiter passes entries that fail its filters.
    request: Request,
    /// Where its keys are among its arguments, each key once.
    key_args: Vec<usize>,
    /// The last place at which it stood whose member fits in a cursor.
    resumable: Option<Arc<Position>>,
    /// What the entries that it has moved past have used of its `MAXSCAN`.
    passed: usize,
    has_moved: bool,
}

/// Why a waiter looks.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// The call has just come.
    Arrival,
    /// The keys with these indexes may have changed.
    Change(&'a [usize]),
    /// It replies whatever it finds.
    End,
}

/// For each key that was looked at, its index and when its next entry falls due. Empty without `DUE`.
pub type Deadlines = Vec<(usize, Option<Duration>)>;

/// Where an empty page leaves a waiter, and what getting there costs of its `MAXSCAN`.
struct Step {
    position: Option<Arc<Position>>,
    cost: usize,
}

impl Waiter {
    pub fn new<K: Keyspace, R: Reply<Listing = K::Listing>>(
        call: &Call<K, R>,
        command: Command,
    ) -> Result<Self> {
        let (keys, request) = Request::parse(command, call.argv, call.limits)?;
        call.check_server(command)?;
        let key_args =
            distinct(&call.argv[keys.clone()]).into_iter().map(|index| keys.start + index).collect();
        Ok(Self { request, key_args, resumable: None, passed: 0, has_moved: false })
    }

    pub fn keys<N: Copy>(&self, argv: &[N]) -> Vec<N> {
        self.key_args.iter().map(|&at| argv[at]).collect()
    }

    /// Zero means for ever.
    pub fn timeout(&self) -> Duration {
        self.request.timeout.unwrap_or_default()
    }

    pub fn has_filters(&self) -> bool {
        self.request.filters.len() > 0
    }

    pub fn wants_info(&self) -> bool {
        self.request.extras.info
    }

    /// The positions that it holds, so that they can be shared with other waiters.
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Arc<Position>> {
        let current =
            if let Start::Follow(position) = &mut self.request.start { position.as_mut() } else { None };
        current.into_iter().chain(&mut self.resumable)
    }

    /// Replies and returns `None`, or else waits on. Nothing has been sent if it fails.
    pub fn look<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &mut self,
        call: &mut Call<K, R>,
        occasion: Occasion,
        now: Duration,
    ) -> Result<Option<Deadlines>> {
        let budget = Budget::new(call.limits, self.request.max_scan, K::instant);
        let context = PageContext {
            due: self.request.due.map(|due| due.latest(now)),
            may_relay: reply::may_relay(&self.request.extras, call.reply),
            with_info: false,
            will_wait: true,
        };
        let mut outcome = Ok(None);
        if let Occasion::Change(indexes) = occasion
            && indexes.len() < self.key_args.len()
        {
            outcome = self.look_at_some(call, indexes, context, &budget);
        }
        if matches!(outcome, Ok(None)) {
            outcome = self.look_at_all(call, occasion, context, &budget);
        }
        call.stats.settle(&budget, outcome.as_ref().err());
        // Any other error would tell something of the keys.
        outcome.map_err(|error| check_access(call.keyspace, call.argv, occasion).err().unwrap_or(error))
    }

    /// Ends the wait with an empty page, without looking at any key.
    pub fn give_up(
        &self,
        reply: &mut impl Reply,
        limits: &Limits,
        is_denied: impl FnOnce() -> bool,
    ) -> Result<()> {
        // A cursor that has moved shows an entry that the caller has not seen.
        if self.has_moved && is_denied() {
            return Err(Error::AccessLost);
        }
        reply::send_empty(reply, &self.request, self.resumable.as_deref(), limits)
    }

    /// Returns `None` if it takes all the keys to go on: for a reply, or because one may have left the node.
    fn look_at_some<K: Keyspace, R>(
        &mut self,
        call: &mut Call<K, R>,
        indexes: &[usize],
        context: PageContext,
        budget: &Budget,
    ) -> Result<Option<Deadlines>> {
        let keys: Vec<K::Name> = indexes.iter().map(|&index| call.argv[self.key_args[index]]).collect();
        let mut paged = PagedKeys { keyspace: call.keyspace, keys: &keys, budget, stats: call.stats };
        let page = page::find(&mut paged, &self.request, context)?;
        if let Some(step) = self.step(&mut paged, &page)? {
            return self.wait_on(&mut paged, step, indexes.iter().copied(), context.due).map(Some);
        }
        budget.restart_filters();
        Ok(None)
    }

    fn look_at_all<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &mut self,
        call: &mut Call<K, R>,
        occasion: Occasion,
        context: PageContext,
        budget: &Budget,
    ) -> Result<Option<Deadlines>> {
        let keys = self.keys(call.argv);
        let mut paged = PagedKeys { keyspace: call.keyspace, keys: &keys, budget, stats: call.stats };
        if matches!(occasion, Occasion::Arrival) {
            page::fix_start(&mut paged, &mut self.request, context.due)?;
            self.resumable = self.position().cloned();
        } else if let slot_key @ Some(_) = paged.slot_key() {
            // The server checked the slot when the call came. A key that has left since must not look empty.
            confirm_absent(paged.keyspace, keys.iter().map(AsRef::as_ref), slot_key)?;
        }

        let mut found = None;
        if !matches!(occasion, Occasion::End) {
            let page = page::find(&mut paged, &self.request, context)?;
            if let Some(step) = self.step(&mut paged, &page)? {
                if matches!(occasion, Occasion::Arrival) {
                    self.check_can_reply(&mut paged)?;
                }
                return self.wait_on(&mut paged, step, 0..keys.len(), context.due).map(Some);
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
                page::find(&mut paged, request, PageContext { with_info: self.wants_info(), ..context })?
            }
        };
        if page.items.len() == 0 && budget.shortage().is_none() {
            if !matches!(occasion, Occasion::End) {
                budget.run_out_of(Shortage::Entries);
            }
            if matches!(&page.next, Next::At(position) if !self.fits(position, budget)) {
                page.next = self.resumable.clone().map_or(Next::Nowhere, Next::At);
            }
        }
        reply::send(&mut paged, request, page, &mut details, call.reply).map(|()| None)
    }

    /// `None` if the waiter cannot just wait on, as when the page has entries or its budget has run out.
    fn step<L>(&self, paged: &mut PagedKeys<impl Keyspace>, page: &Page<L>) -> Result<Option<Step>> {
        let (request, budget) = (&self.request, paged.budget);
        if page.items.len() > 0 || budget.shortage().is_some() {
            return Ok(None);
        }
        let position = if let Next::At(position) = &page.next { Some(position.clone()) } else { None };
        let mut cost = 0;
        if let Some(position) = position.as_ref().filter(|&position| Some(position) != self.position()) {
            let window = page::window(request, request.bounds);
            let span = window.span.until(Cut::after(position.entry(), window.travel), window.travel);
            // A shortcut examines other entries than those that are passed, so the lesser count applies.
            let keys = paged.keys.len();
            let passed = walk::count(&mut paged.open()?, span, budget)?;
            cost = match request.filters.is_distinct {
                true => passed.min(budget.examined() / keys) * self.key_args.len(),
                false => passed.min(budget.examined()),
            };
            // A key that was not looked at may have left the node, and gained an earlier entry there.
            if keys < self.key_args.len()
                && paged.slot_key().is_some_and(|key| may_be_migrating(paged.keyspace, key))
            {
                return Ok(None);
            }
        }
        Ok((self.passed + cost <= budget.max_scan()).then_some(Step { position, cost }))
    }

    /// Takes the step, and finds when the keys, which have these indexes, need another look.
    fn wait_on(
        &mut self,
        paged: &mut PagedKeys<impl Keyspace>,
        Step { position, cost }: Step,
        indexes: impl Iterator<Item = usize>,
        latest_due: Option<Score>,
    ) -> Result<Deadlines> {
        let budget = paged.budget;
        if let Some(position) = position.filter(|position| Some(position) != self.position()) {
            if self.fits(&position, budget) {
                (self.resumable, self.has_moved) = (Some(position.clone()), true);
            }
            self.request.start = Start::Follow(Some(position));
            self.passed += cost;
        }
        let Some((due, latest_due)) = self.request.due.zip(latest_due) else { return Ok(Vec::new()) };
        let ahead = page::window(&self.request, self.request.bounds).span;
        let later = Window::new(ahead.past(Cut::after_tie(latest_due, Ascending), Ascending), Ascending);
        let deadline = |(index, key)| {
            let mut one = PagedKeys {
                keyspace: paged.keyspace,
                keys: slice::from_ref(key),
                budget,
                stats: paged.stats,
            };
            let next = walk::first(&mut one.open()?, later, budget)?;
            Ok((index, next.and_then(|next| due.deadline(next.score))))
        };
        indexes.zip(paged.keys).map(deadline).collect()
    }

    /// Refuses at once a call whose reply would be refused after the wait.
    fn check_can_reply(&self, paged: &mut PagedKeys<impl Keyspace>) -> Result<()> {
        Details::bind(paged, &self.request.extras.patterns)?;
        match self.position().filter(|position| !self.fits(position, paged.budget)) {
            Some(position) => self.encoder(paged.budget).encode(position.entry(), &mut Vec::new()),
            None => Ok(()),
        }
    }

    fn position(&self) -> Option<&Arc<Position>> {
        if let Start::Follow(position) = &self.request.start { position.as_ref() } else { None }
    }

    fn fits(&self, position: &Position, budget: &Budget) -> bool {
        self.encoder(budget).fits(position.entry())
    }

    fn encoder<'b>(&self, budget: &Budget<'b>) -> Encoder<'b> {
        Encoder::new(self.request.display, None, budget.limits)
    }
}

/// The server checks the ACL only when a call comes.
fn check_access<K: Keyspace>(keyspace: &K, argv: &[K::Name], occasion: Occasion) -> Result<()> {
    match !matches!(occasion, Occasion::Arrival) && keyspace.is_denied(argv) {
        true => Err(Error::AccessLost),
        false => Ok(()),
    }
}
