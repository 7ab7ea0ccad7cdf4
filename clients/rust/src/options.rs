//! The options of a call, as an application gives them.

use std::time::Duration;

use redis::{ToRedisArgs, ToSingleRedisArg};
use zpage_core::request::Keyword;

/// The options of `ZPAGE` and `ZMPAGE`. `WITHSCORES` is always sent, so it has no method.
///
/// ```
/// # let server = harness::Launch::default().tcp().start();
/// # let url = format!("redis://127.0.0.1:{}", server.port());
/// # server.client().run("ZADD feed 1 a 2 b 2 c");
/// # use zpage_client::*;
/// # let pager = Pager::new(redis::Client::open(url)?);
/// let options = Options::new().above(1.0).except(["c"]).with_ranks();
/// let page = pager.page("feed", options)?;
/// assert_eq!((page.items.len(), page.items[0].rank), (1, Some(1)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// Each of these options comes once. A flag has an empty operand.
    pub(crate) single: Vec<(Keyword, Vec<u8>)>,
    /// These options can be repeated. Each has the words that follow its name.
    pub(crate) repeated: Vec<(Keyword, Vec<Vec<u8>>)>,
    #[cfg(feature = "sealed")]
    pub(crate) scope: Vec<u8>,
}

/// A cursor as text, or as an `Option` of it. `None` and the empty string leave the option out.
pub trait IntoCursor {
    /// The cursor's text, which is empty if there is none.
    fn into_cursor(self) -> String;
}

impl IntoCursor for String {
    fn into_cursor(self) -> String {
        self
    }
}

impl<T: AsRef<str> + ?Sized> IntoCursor for &T {
    fn into_cursor(self) -> String {
        self.as_ref().into()
    }
}

impl<T: IntoCursor> IntoCursor for Option<T> {
    fn into_cursor(self) -> String {
        self.map(T::into_cursor).unwrap_or_default()
    }
}

/// How [`Options::due`] reads scores as Unix times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// Seconds, which may have a fraction.
    Seconds,
    /// Milliseconds.
    Milliseconds,
    /// Microseconds.
    Microseconds,
}

/// What [`Options::where_`] asks of a value.
#[derive(Clone, Debug)]
pub struct Where(Vec<Vec<u8>>);

impl Where {
    /// It is this value.
    pub fn eq(value: impl ToSingleRedisArg) -> Self {
        Self::of("EQ", value)
    }

    /// It is not this value, or is missing.
    pub fn ne(value: impl ToSingleRedisArg) -> Self {
        Self::of("NE", value)
    }

    /// It is one of these values.
    pub fn among(values: impl IntoIterator<Item: ToSingleRedisArg>) -> Self {
        Self::of(Keyword::Among.name(), list(values))
    }

    /// It is none of these values, or is missing.
    pub fn except(values: impl IntoIterator<Item: ToSingleRedisArg>) -> Self {
        Self::of(Keyword::Except.name(), list(values))
    }

    /// It is this number or more.
    pub fn min(number: f64) -> Self {
        Self::of(Keyword::Min.name(), bound(number, false))
    }

    /// It is more than this number.
    pub fn above(number: f64) -> Self {
        Self::of(Keyword::Min.name(), bound(number, true))
    }

    /// It is this number or less.
    pub fn max(number: f64) -> Self {
        Self::of(Keyword::Max.name(), bound(number, false))
    }

    /// It is less than this number.
    pub fn below(number: f64) -> Self {
        Self::of(Keyword::Max.name(), bound(number, true))
    }

    /// It matches this glob.
    pub fn match_(glob: impl ToSingleRedisArg) -> Self {
        Self::of(Keyword::Match.name(), glob)
    }

    /// It is a member of this set or sorted set.
    pub fn in_(key: impl ToSingleRedisArg) -> Self {
        Self::of(Keyword::In.name(), key)
    }

    /// It is no member of this set or sorted set.
    pub fn not_in(key: impl ToSingleRedisArg) -> Self {
        Self::of(Keyword::NotIn.name(), key)
    }

    fn of(test: &str, operands: impl ToRedisArgs) -> Self {
        Self((test, operands).to_redis_args())
    }
}

impl Options {
    /// The first 20 entries, from the lowest score up.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts after this cursor. A follower can give `"$"` to leave out what is there.
    pub fn cursor(self, cursor: impl IntoCursor) -> Self {
        self.with_cursor(Keyword::Cursor, cursor.into_cursor())
    }

    /// Pages backwards from this cursor, or from the end if it is `"0"`.
    pub fn before(self, cursor: impl IntoCursor) -> Self {
        self.with_cursor(Keyword::Before, cursor.into_cursor())
    }

    /// Puts this member in the middle of the page.
    pub fn around(self, member: impl ToSingleRedisArg) -> Self {
        self.with(Keyword::Around, member)
    }

    /// Stops short of this cursor.
    pub fn until(self, cursor: impl IntoCursor) -> Self {
        self.with_cursor(Keyword::Until, cursor.into_cursor())
    }

    /// First skips this many entries.
    pub fn offset(self, entries: u64) -> Self {
        self.with(Keyword::Offset, entries)
    }

    /// The page size, 20 by default.
    pub fn count(self, entries: usize) -> Self {
        self.with(Keyword::Count, entries)
    }

    /// Highest score first.
    pub fn rev(self) -> Self {
        self.with(Keyword::Rev, "")
    }

    /// The lowest score, inclusive.
    pub fn min(self, score: f64) -> Self {
        self.with(Keyword::Min, bound(score, false))
    }

    /// The lowest score, exclusive.
    pub fn above(self, score: f64) -> Self {
        self.with(Keyword::Min, bound(score, true))
    }

    /// The highest score, inclusive.
    pub fn max(self, score: f64) -> Self {
        self.with(Keyword::Max, bound(score, false))
    }

    /// The highest score, exclusive.
    pub fn below(self, score: f64) -> Self {
        self.with(Keyword::Max, bound(score, true))
    }

    /// Leaves out entries that arrive above what was the highest score at the walk's start.
    pub fn pin(self) -> Self {
        self.with(Keyword::Pin, "")
    }

    /// The walk sees its keys as they were at its first page, from any process. It needs a server with history.
    pub fn snapshot(self) -> Self {
        self.with(Keyword::Snapshot, "")
    }

    /// Any cursor of the snapshot to read, for a page that does not go on from a cursor.
    pub fn as_of(self, cursor: impl IntoCursor) -> Self {
        self.with_cursor(Keyword::AsOf, cursor.into_cursor())
    }

    /// Fills in [`Item::rank`](crate::Item::rank).
    pub fn with_ranks(self) -> Self {
        self.with(Keyword::WithRanks, "")
    }

    /// Fills in [`Item::cursor`](crate::Item::cursor).
    pub fn with_cursors(self) -> Self {
        self.with(Keyword::WithCursors, "")
    }

    /// Fills in [`Item::keys`](crate::Item::keys).
    pub fn with_keys(self) -> Self {
        self.with(Keyword::WithKeys, "")
    }

    /// Fills in [`Page::info`](crate::Page::info).
    pub fn with_info(self) -> Self {
        self.with(Keyword::WithInfo, "")
    }

    /// Adds what this pattern names to [`Item::values`](crate::Item::values). It can be repeated.
    pub fn get(self, pattern: impl ToSingleRedisArg) -> Self {
        self.and(Keyword::Get, pattern)
    }

    /// Keeps members that match this glob.
    pub fn match_(self, glob: impl ToSingleRedisArg) -> Self {
        self.with(Keyword::Match, glob)
    }

    /// Keeps members that start with this.
    pub fn prefix(self, start: impl ToSingleRedisArg) -> Self {
        self.with(Keyword::Prefix, start)
    }

    /// Keeps the members of this set or sorted set. It can be repeated.
    pub fn in_(self, key: impl ToSingleRedisArg) -> Self {
        self.and(Keyword::In, key)
    }

    /// Drops the members of this set or sorted set. It can be repeated.
    pub fn not_in(self, key: impl ToSingleRedisArg) -> Self {
        self.and(Keyword::NotIn, key)
    }

    /// Keeps these members, and so with an empty list none. It can be repeated.
    pub fn among(self, members: impl IntoIterator<Item: ToSingleRedisArg>) -> Self {
        self.and(Keyword::Among, list(members))
    }

    /// Drops these members. It can be repeated.
    pub fn except(self, members: impl IntoIterator<Item: ToSingleRedisArg>) -> Self {
        self.and(Keyword::Except, list(members))
    }

    /// Keeps members for which the value that this pattern names meets a test. It can be repeated.
    pub fn where_(self, pattern: impl ToSingleRedisArg, test: Where) -> Self {
        self.and(Keyword::Where, (pattern, test.0))
    }

    /// Gives a member of several keys only once.
    pub fn distinct(self) -> Self {
        self.with(Keyword::Distinct, "")
    }

    /// Says that no two keys hold the same entry, so the info adds up their counts at any size.
    pub fn disjoint(self) -> Self {
        self.with(Keyword::Disjoint, "")
    }

    /// The most entries that filters may examine in one call.
    pub fn max_scan(self, entries: usize) -> Self {
        self.with(Keyword::MaxScan, entries)
    }

    /// Makes the page's cursor one to go on from, even at the end.
    pub fn follow(self) -> Self {
        self.with(Keyword::Follow, "")
    }

    /// Makes a follower leave out late entries, so that its scores never fall.
    pub fn in_order(self) -> Self {
        self.with(Keyword::InOrder, "")
    }

    /// Ends the range at the server's clock.
    pub fn due(self, unit: Due) -> Self {
        self.with(
            Keyword::Due,
            match unit {
                Due::Seconds => "S",
                Due::Milliseconds => "MS",
                Due::Microseconds => "US",
            },
        )
    }

    /// Sets the clock of [`Self::due`] back by this, rounded up to milliseconds.
    pub fn lag(self, lag: Duration) -> Self {
        self.with(Keyword::Lag, lag.as_nanos().div_ceil(1_000_000).to_string())
    }

    /// The call takes and gives only sealed cursors of this scope.
    #[cfg(feature = "sealed")]
    pub fn scope(self, scope: impl Into<Vec<u8>>) -> Self {
        Self { scope: scope.into(), ..self }
    }

    pub(crate) fn value(&self, option: Keyword) -> Option<&[u8]> {
        self.single.iter().find(|(given, _)| *given == option).map(|(_, operand)| &operand[..])
    }

    pub(crate) fn has(&self, option: Keyword) -> bool {
        self.value(option).is_some()
    }

    pub(crate) fn remove(&mut self, options: &[Keyword]) {
        self.single.retain(|(given, _)| !options.contains(given));
    }

    pub(crate) fn set(&mut self, option: Keyword, operand: impl ToSingleRedisArg) {
        self.remove(&[option]);
        self.single.push((option, operand.to_redis_args().pop().unwrap_or_default()));
    }

    fn with(mut self, option: Keyword, operand: impl ToSingleRedisArg) -> Self {
        self.set(option, operand);
        self
    }

    fn with_cursor(mut self, option: Keyword, cursor: String) -> Self {
        self.remove(&[option]);
        self.single.extend((!cursor.is_empty()).then(|| (option, cursor.into())));
        self
    }

    fn and(mut self, option: Keyword, words: impl ToRedisArgs) -> Self {
        self.repeated.push((option, words.to_redis_args()));
        self
    }
}

pub(crate) fn bound(score: f64, is_exclusive: bool) -> String {
    format!("{}{score:?}", if is_exclusive { "(" } else { "" })
}

fn list(items: impl IntoIterator<Item: ToSingleRedisArg>) -> impl ToRedisArgs {
    let items = Vec::from_iter(items);
    (items.len(), items)
}
