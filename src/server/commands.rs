//! The commands: arguments to request, request to page, page to reply.

use std::borrow::Cow;
use std::ffi::c_int;

use redis_module::raw::{RedisModuleCtx, RedisModuleString};

use super::context::Context;
use super::details::Reader;
use super::guard::guarded;
use super::reply::{self, Reply};
use super::string::Str;
use super::zset::Zset;
use super::{OK, settings, stats};
use crate::error::{Error, Result};
use crate::paging::{self, Seeker};
use crate::request::{Command, Request};

/// # Safety
/// Only the server calls this, as a command.
pub unsafe extern "C" fn zpage(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps the context and the arguments alive until this returns.
    let (ctx, argv) = unsafe { (Context::new(ctx), Str::from_argv(argv, argc)) };
    answer(ctx, Command::Zpage, argv);
    OK
}

/// # Safety
/// Only the server calls this, as a command or to learn a call's keys.
pub unsafe extern "C" fn zmpage(
    ctx: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server keeps the context and the arguments alive until this returns.
    let (ctx, argv) = unsafe { (Context::new(ctx), Str::from_argv(argv, argc)) };
    if ctx.is_asking_for_keys() {
        // A call whose keys cannot be told fails in the same parser, before it reads any.
        let positions = guarded(|| Command::Zmpage.key_positions(argv).ok()).flatten();
        positions.unwrap_or_default().for_each(|position| ctx.declare_key(position));
    } else {
        answer(ctx, Command::Zmpage, argv);
    }
    OK
}

fn answer(ctx: Context, command: Command, argv: &[Str]) {
    if let Err(error) = guarded(|| run(ctx, command, argv)).unwrap_or(Err(Error::Panicked)) {
        stats::REFUSED_CURSORS.add(matches!(error, Error::InvalidCursor(_)).into());
        ctx.reply_error(&error);
    }
}

fn run(ctx: Context, command: Command, argv: &[Str]) -> Result<()> {
    let limits = settings::current();
    let (keys, request) = Request::parse(command, argv, &limits)?;
    let details = Reader::new(ctx, &request.with.patterns, keys[0])?;

    let mut sets = open(ctx, keys)?;
    #[cfg(feature = "panic-probe")]
    assert!(keys[0].bytes() != b"zpage:panic", "the probe went off");
    let page = paging::page(&mut sets, &request, reply::form(&request.with))?;
    sets.iter().for_each(|set| stats::seeks(set.dearest).add(1));
    // No handle stays open during `GET`, whose reads can expire keys and wake other modules.
    drop(sets);

    let columns = details.read(&page.run.entries)?;
    Reply::prepare(&request, &page, &columns, &limits)?.send(ctx);
    stats::PAGES.add(1);
    stats::ENTRIES.add(page.run.len());
    Ok(())
}

/// The sets that exist, each once.
fn open<'a, 'c>(ctx: Context<'a>, keys: &[Str<'a>]) -> Result<Vec<Seeker<'c, Zset<'a>>>> {
    let mut keys = Cow::from(keys);
    if keys.len() > 1 {
        keys.to_mut().sort_by_cached_key(|key| key.bytes());
        keys.to_mut().dedup_by_key(|key| key.bytes());
    }
    let mut sets = Vec::with_capacity(keys.len());
    for &key in keys.iter() {
        sets.extend(Zset::open(ctx, key)?.map(Seeker::new));
    }
    Ok(sets)
}
