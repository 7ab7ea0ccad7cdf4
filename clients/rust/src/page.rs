//! What a pager gives, and how it is read from a reply.

use redis::{FromRedisValue, ParsingError, Value};
use zpage_core::request::Keyword;

use crate::error::{Fault, Result};
use crate::options::Options;
use crate::position::{self, OwnedEntry};

/// What serves a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Way {
    /// The module's commands.
    Module,
    /// The Lua script.
    Script,
    /// Classic reads such as `ZRANGE`, from which the pager builds a plain page.
    Native,
}

/// The reply to one call.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Page<M = String> {
    /// The entries, in display order.
    pub items: Vec<Item<M>>,
    /// Goes on with the walk. Only `None` ends it, since a filtered page can be empty.
    pub cursor: Option<String>,
    /// It comes with [`Options::with_info`].
    pub info: Option<Info>,
    /// What served this page.
    pub way: Way,
    /// A follower may have missed a late entry before this page, or the page may repeat entries.
    pub gap: bool,
}

/// An entry of a page. What was not asked for is `None` or empty.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Item<M = String> {
    /// The member.
    pub member: M,
    /// Its score.
    #[cfg_attr(feature = "serde", serde(with = "crate::score"))]
    pub score: f64,
    /// Its place in the whole key, from 0, in display order.
    pub rank: Option<u64>,
    /// Goes on just after this item.
    pub cursor: Option<String>,
    /// The paged keys that hold the entry.
    pub keys: Vec<Vec<u8>>,
    /// One for each [`Options::get`].
    pub values: Vec<Option<Vec<u8>>>,
}

/// Where a page lies in its range.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Info {
    /// The entries of the range, unless counting them would take more than [`Options::max_scan`].
    pub total: Option<u64>,
    /// How many entries of the range come before the page.
    pub offset: Option<u64>,
    /// The cursor of the page's first entry.
    pub first: Option<String>,
    /// The cursor of its last.
    pub last: Option<String>,
    /// Whether entries may come before the page.
    pub has_prev: bool,
    /// Whether entries may come after it.
    pub has_next: bool,
}

pub(crate) type RawPage = Page<Vec<u8>>;
pub(crate) type Row = Item<Vec<u8>>;

impl<M> Page<M> {
    /// Whether the walk has ended. Its cursor, `None`, would start the walk again.
    pub fn is_done(&self) -> bool {
        self.cursor.is_none()
    }

    /// The cursors of the page, of its items and of its info.
    pub(crate) fn cursors_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let of_info = self.info.iter_mut().flat_map(|info| [&mut info.first, &mut info.last]);
        self.items.iter_mut().map(|item| &mut item.cursor).chain(of_info).chain([&mut self.cursor]).flatten()
    }
}

impl RawPage {
    /// Reads the reply of the module or the script, in either protocol.
    pub(crate) fn read(reply: Value, options: &Options, way: Way) -> Result<Self, Fault> {
        let mut parts = Fields::of(reply)?;
        let cursor = Some(parts.take::<String>()?).filter(|cursor| cursor != "0");
        let items = rows(parts.take()?, options)?;
        let info = if options.has(Keyword::WithInfo) { Some(info(parts.take()?)?) } else { None };
        Ok(Self { items, cursor, info, way, gap: false })
    }

    pub(crate) fn with_members<M: FromRedisValue>(self) -> Result<Page<M>> {
        let item = |Row { member, score, rank, cursor, keys, values }| {
            let member = M::from_redis_value(Value::BulkString(member))?;
            Ok(Item { member, score, rank, cursor, keys, values })
        };
        let items = self.items.into_iter().map(item).collect::<Result<_, Fault>>()?;
        Ok(Page { items, cursor: self.cursor, info: self.info, way: self.way, gap: self.gap })
    }
}

impl Row {
    pub(crate) fn entry(&self) -> Result<OwnedEntry, Fault> {
        position::entry(self.score, &self.member)
    }
}

/// Reads items with scores, whether the reply has them flat or in a list for each.
pub(crate) fn rows(reply: Value, options: &Options) -> Result<Vec<Row>, Fault> {
    let mut items = Fields::of(reply)?;
    let is_nested = matches!(items.0.as_slice(), [Value::Array(_), ..]);
    let mut rows = Vec::with_capacity(items.0.len() / if is_nested { 1 } else { 2 });
    while items.0.len() > 0 {
        rows.push(if is_nested { nested_row(Fields::of(items.take()?)?, options)? } else { items.row()? });
    }
    Ok(rows)
}

fn nested_row(mut fields: Fields, options: &Options) -> Result<Row, ParsingError> {
    let mut row = fields.row()?;
    if options.has(Keyword::WithRanks) {
        row.rank = fields.take()?;
    }
    if options.has(Keyword::WithCursors) {
        row.cursor = fields.take()?;
    }
    if options.has(Keyword::WithKeys) {
        row.keys = fields.take()?;
    }
    row.values = fields.rest()?;
    Ok(row)
}

/// The names and values come in a fixed order.
fn info(reply: Value) -> Result<Info, ParsingError> {
    let pairs = reply.into_map_iter().map_err(|_| "the info is no map")?;
    let mut values = Fields(Vec::from_iter(pairs.map(|(_, value)| value)).into_iter());
    Ok(Info {
        total: values.take()?,
        offset: values.take()?,
        first: values.take()?,
        last: values.take()?,
        has_prev: values.take()?,
        has_next: values.take()?,
    })
}

pub(crate) struct Fields(pub std::vec::IntoIter<Value>);

impl Fields {
    pub fn of(list: Value) -> Result<Self, ParsingError> {
        Ok(Self(list.into_sequence().map_err(|_| "a part of the reply is no list")?.into_iter()))
    }

    pub fn take<T: FromRedisValue>(&mut self) -> Result<T, ParsingError> {
        T::from_redis_value(self.0.next().ok_or("the reply ends too soon")?)
    }

    pub fn rest<T: FromRedisValue>(self) -> Result<Vec<T>, ParsingError> {
        self.0.map(redis::from_redis_value).collect()
    }

    fn row(&mut self) -> Result<Row, ParsingError> {
        let (member, score) = (self.take()?, self.take()?);
        Ok(Row { member, score, rank: None, cursor: None, keys: Vec::new(), values: Vec::new() })
    }
}
