//! The server's keys as a [`Keyspace`].

use std::time::Duration;

use zpage_core::error::{Error, Result};
use zpage_core::host::{Database, Keyspace, Kind, Read, Reader};

use super::call_error;
use super::gauges::{thread_time, unix_time};
use super::resp::{RespReader, Value};
use super::set::{RangeReply, Set};
use crate::api::{self, Context, KeyType, Keys, NotAZset, OwnedStr, Query, Str};

pub struct Server<'a> {
    ctx: Context<'a>,
    keys: Keys<'a>,
    /// This stays empty between commands, and is kept only to reuse its allocation.
    args: Vec<OwnedStr>,
}

impl<'a> Server<'a> {
    pub fn new(ctx: Context<'a>, keys: Keys<'a>) -> Self {
        Self { ctx, keys, args: Vec::new() }
    }
}

impl<'a> Keyspace for Server<'a> {
    type Name = Str<'a>;
    type Key = OwnedStr;
    type Listing = RangeReply<'a>;
    type Set<'k>
        = Set<'k, 'a>
    where
        Self: 'k;

    fn open<'k>(&'k mut self, keys: &[Str<'a>], mut each: impl FnMut(usize, Set<'k, 'a>)) -> Result<()> {
        self.keys.open(keys, |index, zset| each(index, Set(zset))).map_err(|NotAZset| Error::WrongType)
    }

    fn peek(&mut self, key: &[u8]) -> Option<(Kind, usize)> {
        let (kind, len) = self.keys.peek(key)?;
        let kind = match kind {
            KeyType::String => Kind::String,
            KeyType::Hash => Kind::Hash,
            KeyType::Set => Kind::Set,
            KeyType::Zset => Kind::SortedSet,
            KeyType::Other => Kind::Other,
        };
        Some((kind, len))
    }

    fn read<'b>(
        &mut self,
        reader: Reader,
        command: Read,
        args: impl Iterator<Item = &'b [u8]>,
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        self.args.extend(args.map(OwnedStr::new));
        let outcome = run(&mut self.keys, reader, query(command), &self.args, each);
        self.args.clear();
        outcome
    }

    #[inline]
    fn measure(&mut self, key: &[u8]) -> (OwnedStr, usize) {
        let key = OwnedStr::new(key);
        let len = self.keys.length(&key);
        (key, len)
    }

    fn read_strings(
        &mut self,
        reader: Reader,
        keys: &[OwnedStr],
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        run(&mut self.keys, reader, Query::Mget, keys, each)
    }

    fn sorted_set_members(&mut self, key: &[u8], mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        // `ZSCAN` would format every score.
        let listed = self.keys.with_zset(key, |mut zset| {
            zset.iterate_from_score(f64::NEG_INFINITY, false, false);
            while let Some((_, member)) = zset.element() {
                each(member)?;
                zset.step();
            }
            Ok(())
        });
        listed.unwrap_or(Ok(()))
    }

    fn is_denied(&self, argv: &[Str<'a>]) -> bool {
        self.ctx.is_denied(argv)
    }

    fn user_name(&self) -> Option<Box<[u8]>> {
        self.ctx.user_name().map(|name| name.as_ref().into())
    }

    fn can_read_as_caller(&self) -> bool {
        api::can_call_as_client()
    }

    fn database(&self) -> Database {
        self.ctx.database()
    }

    fn is_replica(&self) -> bool {
        self.ctx.is_replica()
    }

    fn is_cluster(&self) -> bool {
        self.ctx.is_cluster()
    }

    fn now(&self) -> Duration {
        unix_time()
    }

    fn thread_time() -> Duration {
        thread_time()
    }
}

/// Runs a command, and passes on each value of its reply.
fn run(
    keys: &mut Keys,
    reader: Reader,
    query: Query,
    args: &[OwnedStr],
    mut each: impl FnMut(Option<&[u8]>),
) -> Result<()> {
    let option = if let Reader::Caller(option) = reader { option } else { "" };
    let reply = keys.call(query, reader != Reader::Module, args);
    for value in RespReader(reply.map_err(|error| call_error(error, query.name(), option))?.resp()) {
        match value {
            Value::Nil | Value::Integer(b"0") => each(None),
            Value::Text(text) | Value::Integer(text) => each(Some(text)),
            Value::Error(text) if text.starts_with(b"WRONGTYPE") => each(None),
            Value::Error(_) => return Err(Error::FailedCommand(query.name())),
        }
    }
    Ok(())
}

fn query(read: Read) -> Query {
    match read {
        Read::Exists => Query::Exists,
        Read::Get => Query::Get,
        Read::Hget => Query::Hget,
        Read::Mget => Query::Mget,
        Read::Smembers => Query::Smembers,
        Read::Sscan => Query::Sscan,
        Read::Smismember => Query::Smismember,
        Read::Type => Query::Type,
        Read::Zmscore => Query::Zmscore,
        Read::Zscore => Query::Zscore,
    }
}
