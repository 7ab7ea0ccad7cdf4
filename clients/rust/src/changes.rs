//! Lists a range and then gives each change to it. Where the server has lost those, it lists again.

use std::collections::{HashMap, VecDeque};

use redis::{Cmd, FromRedisValue, ParsingError, Value};
use zpage_core::request::Keyword;

use crate::call::Call;
use crate::endless::{FollowOptions, Hint, Source, refuse_backlog};
use crate::error::{Fault, Kind, Result};
use crate::page::{Fields, Way};
use crate::reader::Reader;
use crate::transport::Transport;

const NEEDS_MODULE: &str = "CHANGES needs the module";

/// Rows to apply to a copy of a range, in order.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ChangesPage<M = String> {
    /// The rows.
    pub items: Vec<Change<M>>,
    /// Goes on after these rows.
    pub cursor: String,
    /// A listing starts here, so the copy must be emptied first.
    pub reset: bool,
    /// After these rows the copy equals the range.
    pub caught_up: bool,
}

/// A row of a [`ChangesPage`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Change<M = String> {
    /// The member.
    pub member: M,
    /// It is `None` if the member is no longer in the range.
    #[cfg_attr(feature = "serde", serde(with = "crate::score::optional"))]
    pub score: Option<f64>,
    /// One for each [`Options::get`](crate::Options::get).
    pub values: Vec<Option<Vec<u8>>>,
}

type RawChanges = ChangesPage<Vec<u8>>;

impl RawChanges {
    pub(crate) fn with_members<M: FromRedisValue>(self) -> Result<ChangesPage<M>> {
        let change = |Change { member, score, values }| {
            Ok(Change { member: M::from_redis_value(Value::BulkString(member))?, score, values })
        };
        let items = self.items.into_iter().map(change).collect::<Result<_, Fault>>()?;
        Ok(ChangesPage { items, cursor: self.cursor, reset: self.reset, caught_up: self.caught_up })
    }
}

pub(crate) struct ReadingChanges {
    call: Call,
    has_caught_up: bool,
}

impl<T: Transport> Source<T> for ReadingChanges {
    type Page = RawChanges;

    fn new(reader: &Reader<T>, given: Call, settings: &FollowOptions) -> Result<Self, Fault> {
        refuse_backlog(settings)?;
        if reader.ways.pinned.is_some_and(|way| way != Way::Module) {
            return Err(Fault::refusal(NEEDS_MODULE));
        }
        let mut call = reader.open_changes(given)?;
        call.options = call.options.with_info();
        Ok(Self { call, has_caught_up: false })
    }

    fn call(&self) -> &Call {
        &self.call
    }

    async fn turn(
        &mut self,
        reader: &Reader<T>,
        _: Hint,
        pages: &mut VecDeque<RawChanges>,
    ) -> Result<bool, Fault> {
        let mut parts = match reader.ways.ask(&self.call.keys[0], &of_changes(self.call.for_module())).await {
            Err(fault) if fault.is(Kind::Unavailable) => return Err(Fault::refusal(NEEDS_MODULE)),
            Err(fault) if fault.is(Kind::HistoryLost) => {
                self.call.advance(Some("0"));
                return Err(fault);
            }
            reply => Fields::of(reply?)?,
        };
        let (cursor, rows, info): (String, Value, HashMap<String, bool>) =
            (parts.take()?, parts.take()?, parts.take()?);
        let items: Vec<_> = Fields::of(rows)?.0.map(change).collect::<Result<_, _>>()?;
        let (reset, caught_up) =
            (matches!(self.call.start().trim_ascii(), b"" | b"0"), info.get("has_next") == Some(&false));
        self.call.advance(Some(&cursor));
        if !items.is_empty() || reset || caught_up && !self.has_caught_up {
            self.has_caught_up = caught_up;
            pages.push_back(ChangesPage { items, cursor, reset, caught_up });
        }
        Ok(!caught_up)
    }

    fn present(&self, reader: &Reader<T>, page: RawChanges) -> Result<RawChanges, Fault> {
        Ok(ChangesPage { cursor: reader.present_changes(page.cursor, &self.call)?, ..page })
    }

    fn waiting(&self) -> Option<Cmd> {
        Some(of_changes(self.call.for_waiting()))
    }
}

fn change(row: Value) -> Result<Change<Vec<u8>>, ParsingError> {
    let mut fields = Fields::of(row)?;
    Ok(Change { member: fields.take()?, score: fields.take()?, values: fields.rest()? })
}

fn of_changes(mut command: Cmd) -> Cmd {
    command.arg(Keyword::Changes.name());
    command
}
