//! A key as it was at one moment: from the server's history where it has one, and else from a copy.

use std::time::Duration;

use redis::{FromRedisValue, ToSingleRedisArg};
use zpage_core::request::Keyword;
use zpage_core::slot;

use crate::call::Call;
use crate::error::{Fault, Kind, Result};
use crate::options::Options;
use crate::page::{RawPage, Way};
use crate::position::Position;
use crate::range::{Bound, Range};
use crate::reader::Reader;
use crate::transport::Transport;

const COPY_SCRIPT: &str = include_str!("../../spec/copy.lua");
const COPY_LOST: &str = "snapshot lost, its copy expired, was evicted, or was lost in a failover";

/// What [`Pager::snapshot`](crate::Pager::snapshot) freezes, and how.
#[derive(Clone, Debug)]
#[must_use]
pub struct SnapshotOptions {
    range: Range,
    ttl: Duration,
    must_copy: bool,
    earlier_copy: Option<Vec<u8>>,
}

impl Default for SnapshotOptions {
    fn default() -> Self {
        Self { range: Range::ALL, ttl: Duration::from_secs(300), must_copy: false, earlier_copy: None }
    }
}

impl SnapshotOptions {
    /// The whole key, from history if the server has it.
    pub fn new() -> Self {
        Self::default()
    }

    /// The lowest score, inclusive.
    pub fn min(self, score: f64) -> Self {
        Self { range: Range { low: Bound::inclusive(score), ..self.range }, ..self }
    }

    /// The lowest score, exclusive.
    pub fn above(self, score: f64) -> Self {
        Self { range: Range { low: Bound::exclusive(score), ..self.range }, ..self }
    }

    /// The highest score, inclusive.
    pub fn max(self, score: f64) -> Self {
        Self { range: Range { high: Bound::inclusive(score), ..self.range }, ..self }
    }

    /// The highest score, exclusive.
    pub fn below(self, score: f64) -> Self {
        Self { range: Range { high: Bound::exclusive(score), ..self.range }, ..self }
    }

    /// Makes a copy even where the server has history.
    pub fn copy(self) -> Self {
        Self { must_copy: true, ..self }
    }

    /// How long a copy outlives its latest page if this process dies. That is five minutes by default.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    /// Takes over the copy of a process that has died, by its [`Snapshot::copy_key`](crate::Snapshot::copy_key).
    pub fn resume(self, copy_key: impl Into<Vec<u8>>) -> Self {
        Self { earlier_copy: Some(copy_key.into()), ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Frozen {
    pub key: Vec<u8>,
    pub size: u64,
    /// This is the key of the copy, if there is one.
    pub copy: Option<Vec<u8>>,
    /// This cursor names the server's snapshot.
    name: Option<String>,
    range: Range,
    ttl_ms: u64,
}

impl Frozen {
    pub async fn open<T: Transport>(
        reader: &Reader<T>,
        key: impl ToSingleRedisArg,
        options: SnapshotOptions,
    ) -> Result<Self, Fault> {
        if reader.ways.pinned == Some(Way::Native) {
            return Err(Fault::refusal(
                "syntax error, the native way only reads, so it cannot make a snapshot",
            ));
        } else if !(0.001..=1e9).contains(&options.ttl.as_secs_f64()) {
            return Err(Fault::refusal(
                "syntax error, a snapshot's ttl must be from a millisecond to a billion seconds",
            ));
        }
        let (key, ttl_ms) = (key.to_redis_args().concat(), options.ttl.as_millis() as u64);
        let mut frozen =
            Self { key, size: 0, copy: options.earlier_copy, name: None, range: options.range, ttl_ms };
        if let Some(copy) = &frozen.copy {
            frozen.size = u64::from_redis_value(reader.ways.ask(copy, redis::cmd("ZCARD").arg(copy)).await?)?;
            return if frozen.size == 0 { Err(Fault::refusal(COPY_LOST)) } else { Ok(frozen) };
        }
        if options.must_copy || !frozen.open_in_history(reader).await? {
            let (copy, mut command) = (name_beside(&frozen.key), redis::cmd("EVAL"));
            command.arg((COPY_SCRIPT, 2, &copy, &frozen.key, &frozen.range.bounds(), ttl_ms));
            (frozen.size,) = FromRedisValue::from_redis_value(reader.ways.ask(&copy, &command).await?)?;
            frozen.copy = Some(copy);
        }
        Ok(frozen)
    }

    pub async fn page<T: Transport>(&self, reader: &Reader<T>, call: &Call) -> Result<RawPage, Fault> {
        let mut opened = Call { on_primary: true, ..reader.open(call)?.into_owned() };
        opened.options.remove(&[Keyword::Snapshot, Keyword::AsOf]);
        let page = if self.size == 0 {
            Range::NOTHING.narrow(&mut opened.options);
            reader.ways.serve(&opened).await?
        } else if let Some(copy) = &self.copy {
            self.page_of_copy(reader, Call { keys: vec![copy.clone()], ..opened }).await?
        } else {
            self.page_of_history(reader, opened.options).await?
        };
        reader.present(page, call)
    }

    /// A failure is ignored, since the copy also expires.
    pub async fn remove_copy<T: Transport>(&mut self, reader: &Reader<T>) {
        if let Some(copy) = self.copy.take() {
            _ = reader.ways.ask(&copy, redis::cmd("UNLINK").arg(&copy)).await;
        }
    }

    async fn open_in_history<T: Transport>(&mut self, reader: &Reader<T>) -> Result<bool, Fault> {
        match self.as_it_was(reader, Options::new().count(1).with_info()).await {
            Ok(page) => {
                (self.name, self.size) =
                    page.info.map_or((None, 0), |info| (info.first, info.total.unwrap_or(0)))
            }
            Err(fault) if fault.is(Kind::NoHistory) => return Ok(false),
            Err(fault) => return Err(fault),
        }
        Ok(true)
    }

    async fn as_it_was<T: Transport>(
        &self,
        reader: &Reader<T>,
        mut options: Options,
    ) -> Result<RawPage, Fault> {
        self.range.narrow(&mut options);
        reader.ways.serve(&Call::new(&self.key, options.snapshot().as_of(self.name.as_ref()))).await
    }

    /// It answers as a copy would: ranks start in the range, and cursors are mere positions.
    async fn page_of_history<T: Transport>(
        &self,
        reader: &Reader<T>,
        options: Options,
    ) -> Result<RawPage, Fault> {
        let (has_ranks, rev) = (options.has(Keyword::WithRanks), options.has(Keyword::Rev));
        let mut page = self.as_it_was(reader, options).await?;
        if has_ranks && self.range != Range::ALL {
            let first = Options::new().count(1).with_ranks();
            let first = self.as_it_was(reader, if rev { first.rev() } else { first }).await?;
            let first_rank = first.items.first().and_then(|item| item.rank).unwrap_or(0);
            page.items.iter_mut().flat_map(|item| &mut item.rank).for_each(|rank| *rank -= first_rank);
        }
        for cursor in page.cursors_mut() {
            if let Some(position) = Position::decode(cursor.as_bytes())? {
                *cursor = Position { moment: None, ..position }.encode()?;
            }
        }
        Ok(page)
    }

    async fn page_of_copy<T: Transport>(&self, reader: &Reader<T>, call: Call) -> Result<RawPage, Fault> {
        let (mut page, copy) = (reader.ways.serve(&call).await?, call.first_key()?);
        // Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
        if !bool::from_redis_value(
            reader.ways.ask(copy, redis::cmd("PEXPIRE").arg(copy).arg(self.ttl_ms)).await?,
        )? {
            return Err(Fault::refusal(COPY_LOST));
        }
        page.items.iter_mut().flat_map(|item| &mut item.keys).for_each(|key| key.clone_from(&self.key));
        Ok(page)
    }
}

/// A new name in the key's slot. It starts with the key, so that ACL patterns cover it.
fn name_beside(key: &[u8]) -> Vec<u8> {
    loop {
        let name = [key, format!(":snapshot:{:016x}", fastrand::u64(..)).as_bytes()].concat();
        if slot::of_key(&name) == slot::of_key(key) {
            return name;
        }
    }
}
