//! One waiting call, and what it keeps between its looks.

mod changes;
mod following;

use std::sync::Arc;
use std::time::Duration;

use super::positions::SharedPositions;
use crate::budget::Budget;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::history::{Histories, KeyNames};
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::moment::{Moment, Tick};
use crate::order::Position;
use crate::paged_keys::distinct;
use crate::reply;
use crate::request::{ChangesStart, Command, HistoryUse, Request, Start};

/// A call that has found no page yet. A key's *index* is its place in `key_args`.
pub struct Waiter {
    /// A reply starts at the request's start. With one key, that moves on as `resume` does.
    request: Request,
    /// Where its keys are among its arguments, each key once.
    key_args: Vec<usize>,
    /// The cursor of an empty page stands here, once the waiter has passed entries that fail its filters.
    resume: Option<Arc<Position>>,
    /// For each key, the last entry that has failed there. It is empty until one has.
    failed: Vec<Option<Arc<Position>>>,
    /// For each key of a merge, the tick up to which it has been looked at. It is empty until a key is looked at alone.
    seen: Vec<Tick>,
    /// A replica gives back another server's moment with an empty page.
    foreign_moment: Option<Moment>,
    /// What the entries that it has passed have used of its `MAXSCAN`.
    passed: usize,
    /// Its filters may read other keys, which the timer must do as this user.
    pub user: Option<Box<[u8]>>,
}

/// Why a waiter looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion<'a> {
    /// The call has just come.
    Arrival,
    /// The keys with these indexes may have changed.
    Change(&'a [usize]),
    /// It replies whatever it finds.
    End,
}

/// What a look has learnt, when it has found nothing for the page.
#[derive(Default)]
pub struct Progress {
    /// For each key that was looked at, its index and when its next entry falls due. Empty without `DUE`.
    pub deadlines: Vec<(usize, Option<Duration>)>,
    /// The indexes of keys, each with the last entry that has now failed there.
    failed: Vec<(usize, Arc<Position>)>,
    resume: Option<Arc<Position>>,
    /// The indexes of keys that were looked at alone, each with its moment.
    seen: Vec<(usize, Moment)>,
    /// The moment of a look at all the keys.
    moment: Option<Moment>,
    /// What the entries that were passed cost of `MAXSCAN`.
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
        let user = (request.filters.len() > 0).then(|| call.keyspace.user_name()).flatten();
        Ok(Self {
            request,
            key_args,
            resume: None,
            failed: Vec::new(),
            seen: Vec::new(),
            foreign_moment: None,
            passed: 0,
            user,
        })
    }

    pub fn keys<N: Copy>(&self, argv: &[N]) -> Vec<N> {
        self.key_args.iter().map(|&at| argv[at]).collect()
    }

    /// Zero means for ever.
    pub fn timeout(&self) -> Duration {
        self.request.timeout.unwrap_or_default()
    }

    pub fn max_scan(&self) -> usize {
        self.request.max_scan
    }

    pub fn wants_info(&self) -> bool {
        self.request.extras.info
    }

    /// Replies and returns `None`, or else waits on. Nothing has been sent if it fails.
    pub fn look<K: Keyspace, R: Reply<Listing = K::Listing>>(
        &mut self,
        call: &mut Call<K, R>,
        occasion: Occasion,
        budget: &Budget,
    ) -> Result<Option<Progress>> {
        let outcome = match self.request.history {
            HistoryUse::Changes => {
                let key = call.argv[self.key_args[0]];
                changes::look(call, key, &mut self.request, occasion, budget)
                    .map(|waits| waits.then(Progress::default))
            }
            _ => self.look_as_follower(call, occasion, budget),
        };
        // Any other error would tell something of the keys.
        outcome.map_err(|error| check_access(call.keyspace, call.argv, occasion).err().unwrap_or(error))
    }

    /// Looks without its client at the keys with these `indexes`, whose names are the call's arguments.
    /// `None` if it must reply.
    pub fn look_on_timer<K: Keyspace, R>(
        &mut self,
        call: &mut Call<K, R>,
        indexes: &[usize],
        budget: &Budget,
    ) -> Option<Progress> {
        if self.request.history == HistoryUse::Changes {
            return changes::look_on_timer(call, &mut self.request, budget).then(Progress::default);
        }
        let (keys, due) = (
            indexes.iter().copied().zip(call.argv.iter().copied()).collect(),
            self.latest_due(call.keyspace),
        );
        // The look for the reply will meet any error again, and has a client to tell.
        self.look_at_some(call, keys, due, budget).ok().flatten()
    }

    /// Ends the wait with an empty page, without looking at any key.
    pub fn give_up(
        &self,
        reply: &mut impl Reply,
        limits: &Limits,
        is_up_to_date: bool,
        history: Option<(&Histories, KeyNames<impl AsRef<[u8]>>)>,
        is_denied: impl FnOnce() -> bool,
    ) -> Result<()> {
        if let (Start::Changes(ChangesStart::After(tick)), Some((histories, key))) =
            (&self.request.start, history)
        {
            let cursor = histories.changes_cursor(key, *tick, None).encode(limits)?;
            reply::send_no_items(reply, cursor.as_bytes());
            return Ok(());
        }
        // A cursor that has moved shows a score that the caller has not seen.
        if self.resume.is_some() && is_denied() {
            return Err(Error::AccessLost);
        }
        let position = self.resume.as_ref().filter(|_| is_up_to_date).or(self.request.follower_position());
        // A look at one key of a merge has told only that key's history how far it got.
        if let (Some((histories, keys)), Some(position), true) = (history, position, self.resume.is_some()) {
            histories.hand_out(keys, position, self.request.travel);
        }
        let moment = self.foreign_moment.or(self.moment(is_up_to_date));
        reply::send_empty(reply, &self.request, position.map(Arc::as_ref), moment, limits)
    }

    /// Counts it as using its moment, and forgets any older one.
    pub fn renew_moment(
        &mut self,
        histories: &Histories,
        keys: KeyNames<impl AsRef<[u8]>>,
        is_up_to_date: bool,
        now: Duration,
    ) {
        self.request.moment = self.moment(is_up_to_date);
        if let Start::Changes(ChangesStart::After(tick)) = self.request.start {
            histories.renew_changes(keys, tick, now);
        } else if let Some(moment) = self.request.moment {
            histories.renew(keys, moment, now);
        }
    }

    /// The looks at single keys add up to a later moment only if no key has a change that is still to be looked at.
    fn moment(&self, is_up_to_date: bool) -> Option<Moment> {
        let seen = self.seen.iter().filter(|_| is_up_to_date).max().copied().unwrap_or(0);
        self.request.moment.map(|moment| Moment { tick: moment.tick.max(seen), ..moment })
    }

    /// Moves on past what a look has examined. Its positions are then among those that are `shared`.
    pub fn advance(&mut self, progress: Progress, shared: &mut SharedPositions) {
        self.passed += progress.cost;
        self.request.moment = progress.moment.or(self.request.moment);
        for (index, moment) in progress.seen {
            self.seen.resize(self.key_args.len(), 0);
            self.seen[index] = moment.tick;
        }
        for (index, position) in progress.failed {
            self.failed.resize(self.key_args.len(), None);
            shared.replace(&mut self.failed[index], position);
        }
        let travel = self.request.travel;
        let is_further =
            |new: &Arc<Position>| self.resume.as_ref().is_none_or(|old| travel.compare(old, new).is_lt());
        let moved_to = progress.resume.filter(is_further);
        if let Some(position) = &moved_to {
            shared.replace(&mut self.resume, position.clone());
        }
        if let Start::Follow(start) = &mut self.request.start {
            match moved_to.filter(|_| self.key_args.len() == 1) {
                Some(position) => shared.replace(start, position),
                None => start.iter_mut().for_each(|position| shared.share(position)),
            }
        }
    }

    /// Gives back the positions that it shares.
    pub fn release(self, shared: &mut SharedPositions) {
        let start = if let Start::Follow(start) = self.request.start { start } else { None };
        self.failed
            .into_iter()
            .chain([self.resume, start])
            .flatten()
            .for_each(|position| shared.release(position));
    }
}

/// The server checks the ACL only when a call comes.
fn check_access<K: Keyspace>(keyspace: &K, argv: &[K::Name], occasion: Occasion) -> Result<()> {
    match occasion != Occasion::Arrival && keyspace.is_denied(argv) {
        true => Err(Error::AccessLost),
        false => Ok(()),
    }
}
