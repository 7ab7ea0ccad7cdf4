//! A plain page from classic reads, which cost a server far less than the script does.
//!
//! One `ZRANGE` from the cursor's score also returns the part of the cursor's tie that was already seen, so it
//! reads a few rows to spare and drops those. In a longer tie the page is found by rank instead. Ranks shift
//! under writes, so a listing is used only if it shows by itself that it covers the page.

use redis::{Cmd, FromRedisValue, ToRedisArgs, Value};
use zpage_core::limits::{Limits, Setting};
use zpage_core::order::Direction::{self, Ascending, Descending};
use zpage_core::order::{Entry, Score};
use zpage_core::request::{Command, DEFAULT_COUNT, Keyword, Request};

use crate::call::Call;
use crate::error::{Fault, Result};
use crate::options::{Options, bound};
use crate::page::{self, RawPage, Row, Way};
use crate::position::{self, OwnedEntry};
use crate::range::Range;

const SPARE_ROWS: usize = 10;
const MOST_SEARCHES: usize = 12;

/// Sends a read to the node of the call's key.
pub(crate) trait Reads: Sync {
    fn read(&self, command: Cmd) -> impl Future<Output = Result<Value, Fault>> + Send;
}

/// What keeps a call from being plain.
pub(crate) fn obstacle(call: &Call) -> Option<&'static str> {
    use Keyword::{Before, Count, Cursor, Max, Min, Pin, Rev, Until};
    let (single, repeated) = (call.options.single.iter(), call.options.repeated.iter());
    let mut options = single.map(|(option, _)| option).chain(repeated.map(|(option, _)| option));
    let other = options.find(|option| ![Cursor, Before, Until, Count, Rev, Min, Max, Pin].contains(option));
    other.map(|option| option.name()).or((call.keys.len() > 1).then_some("several keys"))
}

/// It gives `None` if the cursor is deep in a tie, and it may not search that.
pub(crate) async fn page(node: &impl Reads, call: &Call, may_search: bool) -> Result<Option<RawPage>, Fault> {
    let (limits, options, key) = (Limits::default(), &call.options, call.first_key()?);
    check(call, &limits)?;
    let (start, until) = (
        position::decode(call.start())?,
        position::decode(options.value(Keyword::Until).unwrap_or_default())?,
    );
    let (size, mut pin) = (page_size(options), start.as_ref().and_then(|cursor| cursor.pin));
    let (start, until) = (start.map(|cursor| cursor.position), until.map(|cursor| cursor.position));
    let mut window = Window {
        node,
        key,
        range: Range::of(options),
        start,
        until,
        travel: call.travel(),
        wanted: size + 1,
    };
    if call.has(Keyword::Pin) && pin.is_none() {
        let highest = window.by_score(window.range, Descending, 1).await?;
        pin = highest.first().and_then(|row| Score::new(row.score));
        window.range = if pin.is_some() { window.range } else { Range::NOTHING };
    }
    window.range = pin.map_or(window.range, |pin| window.range.starting_at(pin.get(), Descending));

    let mut items = match window.near_start().await? {
        Some(rows) => rows,
        None if may_search => window.search().await?,
        None => return Ok(None),
    };
    let has_more = items.len() > size;
    items.truncate(size);
    let bytes = items.iter().map(|row| row.member.len()).sum();
    limits.check(Setting::MaxPageBytes, "the memory for this page", bytes).map_err(Fault::refusal)?;
    let last = items.last().filter(|_| has_more);
    let cursor =
        last.map(|row| position::cursor_of(row.entry()?, call.has(Keyword::Rev), pin)).transpose()?;
    call.reorder(&mut items);
    Ok(Some(RawPage { items, cursor, info: None, way: Way::Native, gap: false }))
}

pub(crate) fn page_size(options: &Options) -> usize {
    options
        .value(Keyword::Count)
        .and_then(|count| str::from_utf8(count).ok()?.parse().ok())
        .unwrap_or(DEFAULT_COUNT)
}

/// No server sees these options, so the module's own parser checks them.
fn check(call: &Call, limits: &Limits) -> Result<(), Fault> {
    let command = call.for_module();
    let words = command
        .args_iter()
        .filter_map(|arg| if let redis::Arg::Simple(word) = arg { Some(word) } else { None });
    Request::parse(Command::Zpage, &Vec::from_iter(words), limits).map(drop).map_err(Fault::refusal)
}

/// The part of the range that lies between a call's cursors.
struct Window<'a, N> {
    node: &'a N,
    key: &'a [u8],
    range: Range,
    start: Option<OwnedEntry>,
    until: Option<OwnedEntry>,
    travel: Direction,
    /// The page takes this many of its first entries, one of which only shows that the walk goes on.
    wanted: usize,
}

impl<N: Reads> Window<'_, N> {
    async fn near_start(&self) -> Result<Option<Vec<Row>>, Fault> {
        let (range, length) = match &self.start {
            Some(start) => {
                (self.range.starting_at(start.entry().score.get(), self.travel), self.wanted + SPARE_ROWS)
            }
            None => (self.range, self.wanted),
        };
        let last_score = self.until.as_ref().map(|until| until.entry().score.get());
        let range = last_score.map_or(range, |score| range.starting_at(score, self.travel.reversed()));
        Ok(self.first_entries(self.by_score(range, self.travel, length).await?, length))
    }

    /// Bisects the cursor's tie by rank. Where writes move the tie meanwhile, it reads more widely.
    async fn search(&self) -> Result<Vec<Row>, Fault> {
        let Some(Entry { score, member }) = self.start.as_ref().map(OwnedEntry::entry) else {
            return Ok(Vec::new());
        };
        let tie_end = |is_exclusive| {
            let end = bound(score.get(), is_exclusive);
            self.travel.pick(["-inf".into(), end.clone()], [end, "inf".into()])
        };
        for margin in (0..MOST_SEARCHES).map(|attempt| SPARE_ROWS << attempt) {
            let mut low: usize = self.ask("ZCOUNT", &tie_end(true)).await?;
            let mut high: usize = self.ask("ZCOUNT", &tie_end(false)).await?;
            let rank: Option<usize> = self.ask(self.travel.pick("ZRANK", "ZREVRANK"), member).await?;
            let mut guess = rank.filter(|rank| (low..=high).contains(rank)).unwrap_or(low.midpoint(high));
            while low <= high {
                let (first, length) = (guess.saturating_sub(margin), self.wanted + 2 * margin);
                let listing = self.list((first, first + length - 1), self.travel).await?;
                let behind = listing.iter().filter(|row| self.is_behind(row)).count();
                if first > 0 && behind == 0 {
                    high = first;
                } else if let Some(rows) = self.first_entries(listing, length) {
                    return Ok(rows);
                } else {
                    low = (guess + 1).max(first + behind);
                }
                guess = low.midpoint(high);
            }
        }
        Err(Fault::refusal(
            "the cursor's tie changes too fast to be searched with classic reads, so try again",
        ))
    }

    /// Takes them from a listing that starts no later than the window. It gives `None` if that ends too soon.
    fn first_entries(&self, mut listing: Vec<Row>, asked: usize) -> Option<Vec<Row>> {
        let reaches_the_end = listing.len() < asked || listing.last().is_some_and(|row| self.is_beyond(row));
        listing.retain(|row| !self.is_behind(row) && !self.is_beyond(row));
        (reaches_the_end || listing.len() >= self.wanted).then_some(listing)
    }

    fn is_behind(&self, row: &Row) -> bool {
        self.is_outside(row, self.start.as_ref(), self.travel)
    }

    fn is_beyond(&self, row: &Row) -> bool {
        self.is_outside(row, self.until.as_ref(), self.travel.reversed())
    }

    /// Whether a walk in `direction` that stands at `edge` has passed the row, or has yet to reach the range there.
    fn is_outside(&self, row: &Row, edge: Option<&OwnedEntry>, direction: Direction) -> bool {
        let entry = Score::new(row.score).map(|score| Entry { score, member: &row.member });
        entry.zip(edge).is_some_and(|(entry, edge)| direction.compare(entry, edge.entry()).is_le())
            || self.range.starts_after(row.score, direction)
    }

    async fn by_score(&self, range: Range, direction: Direction, length: usize) -> Result<Vec<Row>, Fault> {
        let [low, high] = range.bounds();
        let ends = if direction == Ascending { (low, high) } else { (high, low) };
        self.list((ends, "BYSCORE", "LIMIT", 0, length), direction).await
    }

    async fn list(&self, which: impl ToRedisArgs, direction: Direction) -> Result<Vec<Row>, Fault> {
        page::rows(
            self.ask("ZRANGE", (which, direction.pick(None, Some("REV")), "WITHSCORES")).await?,
            &Options::new(),
        )
    }

    async fn ask<R: FromRedisValue>(&self, name: &str, args: impl ToRedisArgs) -> Result<R, Fault> {
        let mut command = redis::cmd(name);
        command.arg(self.key).arg(args);
        Ok(R::from_redis_value(self.node.read(command).await?)?)
    }
}
