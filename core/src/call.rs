//! One call that does not wait, from its arguments to its reply.

use std::borrow::Cow;

use crate::budget::Budget;
use crate::details::Details;
use crate::error::{Error, Result};
use crate::host::{Keyspace, Reply};
use crate::limits::Limits;
use crate::page::{self, PageContext};
use crate::paged_keys::{CallStats, PagedKeys, distinct};
use crate::reply;
use crate::request::{Command, Request};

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
        let context = PageContext { due, may_relay, with_info: request.extras.info };

        let budget = Budget::new(self.limits, request.max_scan, K::thread_time);
        let mut paged =
            PagedKeys { keyspace: self.keyspace, keys: &keys, budget: &budget, stats: self.stats };
        let outcome = page::fix_start(&mut paged, &mut request, due).and_then(|()| {
            let mut details = Details::bind(&mut paged, &request.extras.patterns)?;
            let page = page::find(&mut paged, &request, context)?;
            reply::send(&mut paged, &request, page, &mut details, self.reply)
        });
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
