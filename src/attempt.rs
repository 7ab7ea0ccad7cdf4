//! Runs the core for a client, whether its call has just come or has been waiting.

use zpage_core::error::{Error, Result};
use zpage_core::{Call, CallStats};

use crate::api::{self, Context, Failure, Invocation};
use crate::host::{Client, Server, call_error};
use crate::{history, settings, stats};

/// Like [`run`], but if `body` fails, this replies with the error and returns `None`.
#[inline]
pub fn attempt<'a, T>(
    invocation: Invocation<'a>,
    body: impl FnOnce(&mut Call<Server<'a>, Client<'a>>) -> Result<T>,
) -> Option<T> {
    let ctx = invocation.ctx;
    run(invocation, body).inspect_err(|error| refuse(ctx, error)).ok()
}

/// Runs `body` and counts what it did.
#[inline]
pub fn run<'a, T>(
    Invocation { ctx, keys, argv }: Invocation<'a>,
    body: impl FnOnce(&mut Call<Server<'a>, Client<'a>>) -> Result<T>,
) -> Result<T> {
    let (limits, mut stats) = (settings::current(), CallStats::default());
    let (keyspace, reply) = (&mut Server::new(ctx, keys), &mut Client::new(ctx));
    let outcome = body(&mut Call {
        argv,
        keyspace,
        reply,
        limits: &limits,
        histories: history::histories(),
        stats: &mut stats,
    });
    if stats.has_used_history {
        history::observe(ctx);
    }
    if api::is_observing() {
        history::serve_needs();
    }
    stats::record(&stats, outcome.as_ref().err());
    outcome
}

pub fn refuse(ctx: Context, error: &Error) {
    ctx.reply_error(&error.to_string());
}

pub fn reply_failure(ctx: Context, failure: Failure) {
    match failure {
        Failure::Panic => refuse(ctx, &Error::Panicked),
        Failure::Call(error, command) => refuse(ctx, &call_error(error, command, "")),
    }
}
