//! One call that does not wait, from its arguments to its reply.

use std::borrow::Cow;
use std::cell::RefCell;

use crate::budget::Budget;
use crate::changes;
use crate::details::Details;
use crate::error::{Error, Result};
use crate::history::{Histories, Viewpoint};
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::moment::Moment;
use crate::page::{self, PageContext};
use crate::paged_keys::{CallStats, PagedKeys, distinct};
use crate::reply;
use crate::request::{Command, HistoryUse, Request};
use crate::snapshot::{self, PastKeys};

/// A client's call, and the server as that client sees it.
pub struct Call<'c, K: Keyspace, R> {
    /// Its arguments, which start with the command's name.
    pub argv: &'c [K::Name],
    /// The keys of the client's database.
    pub keyspace: &'c mut K,
    /// Where its reply goes.
    pub reply: &'c mut R,
    /// The settings in force.
    pub limits: &'c Limits,
    /// The server's histories, if it can keep any.
    pub histories: Option<&'c Histories>,
    /// What it has done, for the server's statistics.
    pub stats: &'c mut CallStats,
}

impl<K: Keyspace, R: Reply<Listing = K::Listing>> Call<'_, K, R> {
    /// Sends the page, even if that is empty and the command is one that waits. Nothing has been sent
    /// if it fails.
    pub fn run(&mut self, command: Command) -> Result<()> {
        let (keys, mut request) = Request::parse(command, self.argv, self.limits)?;
        self.check_server(command)?;
        let keys = match &self.argv[keys] {
            keys @ [_] => Cow::Borrowed(keys),
            keys => distinct(keys).into_iter().map(|index| keys[index]).collect(),
        };
        let due = request.due.map(|due| due.latest(self.keyspace.now()));
        let may_relay = reply::may_relay(&request.extras, self.reply);
        let context = PageContext { due, may_relay, with_info: request.extras.info, count: request.count };

        let budget = Budget::new(self.limits, request.max_scan, K::thread_time);
        let mut paged =
            PagedKeys { keyspace: self.keyspace, keys: &keys, budget: &budget, stats: self.stats };
        let outcome = match request.history {
            HistoryUse::Snapshot => {
                answer_from_snapshot(&mut paged, self.histories, &request, context, self.reply)
            }
            HistoryUse::Changes => answer_with_changes(&mut paged, self.histories, &mut request, self.reply),
            _ => page::fix_start(&mut paged, &mut request, due)
                .and_then(|()| answer(&mut paged, self.histories, None, &request, context, self.reply)),
        };
        self.stats.settle(&budget, outcome.as_ref().err());
        outcome
    }

    /// A waiter's access is checked again when it wakes, so a command that waits needs a server that can.
    pub(crate) fn check_server(&self, command: Command) -> Result<()> {
        match command.waits() && !self.keyspace.can_read_as_caller() {
            true => Err(Error::NeedsRedis7(command.name())),
            false => Ok(()),
        }
    }
}

#[inline(always)]
fn answer<K: Keyspace>(
    paged: &mut PagedKeys<K>,
    histories: Option<&Histories>,
    snapshot: Option<Moment>,
    request: &Request,
    context: PageContext,
    reply: &mut impl Reply<Listing = K::Listing>,
) -> Result<()> {
    let mut details = Details::bind(paged, &request.extras.patterns)?;
    let mut page = page::find(paged, histories, request, context)?;
    if snapshot.is_some() {
        page.moment = snapshot;
    }
    paged.keyspace.check_scans()?;
    reply::send(paged, request, page, &mut details, reply)
}

#[inline(never)]
fn answer_with_changes(
    paged: &mut PagedKeys<impl Keyspace>,
    histories: Option<&Histories>,
    request: &mut Request,
    reply: &mut impl Reply,
) -> Result<()> {
    let rows = changes::find(paged, histories, request, request.count)?;
    changes::send(paged, histories, request, rows, reply)
}

#[inline(never)]
fn answer_from_snapshot<K: Keyspace>(
    paged: &mut PagedKeys<K>,
    histories: Option<&Histories>,
    request: &Request,
    context: PageContext,
    reply: &mut impl Reply<Listing = K::Listing>,
) -> Result<()> {
    let histories = histories.ok_or(Error::SnapshotNeeds("Redis 7.2 or later, or Valkey"))?;
    let (keys, budget, names) = (paged.keys, paged.budget, paged.names());
    paged.stats.has_used_history = true;
    let outcome = snapshot::resolve(paged, histories, request.moment).and_then(|moment| {
        // Some live entries will have been written since, and the entry after the page is read too.
        let expected = (request.count + request.count / 4) / keys.len() + 2;
        let view = Viewpoint {
            tick: moment.tick,
            budget,
            travel: request.travel,
            expected,
            fault: RefCell::default(),
        };
        let keyspace = &mut PastKeys { live: paged.keyspace, histories, view: &view };
        let mut past = PagedKeys { keyspace, keys, budget, stats: paged.stats };
        let outcome = answer(&mut past, None, Some(moment), request, context, reply);
        // A scan that has failed may be what led to any other error.
        past.keyspace.check_scans().and(outcome)
    });
    histories.count_anchors(names);
    paged.stats.has_lost_moment = matches!(outcome, Err(Error::SnapshotLost(_)));
    outcome
}
