//! The commands by brute force: sort everything, filter, count and slice.

use std::collections::BTreeSet;

use crate::filter::{Filter, Test};
use crate::query::{Position, Query, Start};
use crate::{Data, Entry, Reply, cursor_entry, cursor_json};

const DEFAULT_BUDGET: usize = 10_000;

/// What a reply that was found right holds.
pub struct Answer {
    pub page: Vec<Entry>,
    /// Where its cursor stands.
    pub next: Option<Position>,
}

/// An entry of the range.
struct Row {
    entry: Entry,
    /// How many of the keys hold it.
    copies: usize,
    passes: bool,
}

/// One call on some data.
pub struct Case<'a> {
    query: Query,
    data: &'a Data,
    is_resp3: bool,
    pin: Option<f64>,
    /// In display order.
    range: Vec<Row>,
    is_filtered: bool,
}

/// What a reply is made of.
struct Outline {
    page: Vec<Entry>,
    next: Option<Entry>,
    total_and_offset: Option<[usize; 2]>,
    has_prev_and_next: [bool; 2],
}

impl<'a> Case<'a> {
    pub fn new(query: &Query, data: &'a Data, is_resp3: bool) -> Self {
        let mut all: Vec<&Entry> = query.keys().iter().flat_map(|key| data.entries(key)).collect();
        all.retain(|entry| query.admits(entry.score));
        let pin = match query.position().and_then(|at| at.pin) {
            _ if query.has("FOLLOW") => None,
            None if query.has("PIN") => all.iter().map(|entry| entry.score).reduce(f64::max),
            pin => pin,
        };
        all.retain(|entry| pin.is_none_or(|pin| entry.score <= pin));
        all.sort_by(|a, b| a.order(b, query.has("REV")));

        let mut filters = query.filters.clone();
        if all.iter().all(|entry| entry.score == all[0].score) {
            for prefix in filters.extract_if(.., |filter| matches!(filter, Filter::Prefix(_))) {
                all.retain(|entry| prefix.holds(data, &entry.member));
            }
        }
        let is_distinct = query.has("DISTINCT");
        let row = |copies: &[&Entry]| {
            let entry = copies[0];
            let is_first = || all.iter().find(|other| other.member == entry.member) == Some(&entry);
            let passes = filters.iter().all(|filter| filter.holds(data, &entry.member))
                && (!is_distinct || is_first());
            Row { entry: entry.clone(), copies: copies.len(), passes }
        };
        let range: Vec<Row> = all.chunk_by(|a, b| a == b).map(row).collect();

        let mut query = query.clone();
        if query.is_from_now {
            let end = if query.is_backward() { range.first() } else { range.last() };
            query.go_on_from(end.map(|row| Position { entry: row.entry.clone(), pin: None }));
        }
        Self { query, data, is_resp3, pin, range, is_filtered: is_distinct || !filters.is_empty() }
    }

    /// The entries of the range that pass.
    pub fn passing(&self) -> Vec<Entry> {
        self.range.iter().filter(|row| row.passes).map(|row| row.entry.clone()).collect()
    }

    /// Panics unless the reply is right. `None` for a call that was rightly refused.
    pub fn check(&self, reply: Result<Reply, String>) -> Option<Answer> {
        let (query, offset) = (&self.query, self.query.offset.unwrap_or(0));
        let is_refused = if self.is_filtered {
            !self.is_complete() && (offset > 0 || matches!(query.start, Start::Around(_)))
        } else {
            query.merged.is_some() && offset > self.budget() as i64
        };
        // With nothing in the range, whether its scores are all one is moot.
        let is_moot = self.range.is_empty() && !query.filters.is_empty();
        let reply = match reply {
            Err(error) if is_refused && error.starts_with("ERR ") && error.contains("MAXSCAN") => {
                return None;
            }
            Ok(reply) if !is_refused || is_moot => reply,
            reply => panic!("{reply:?} for {query:?}"),
        };
        let outline = if self.is_complete() { self.exact() } else { self.within_budget(&reply) };
        let expected = self.reply(&outline);
        assert_eq!(expected.read_alike(reply), expected, "{query:?}");
        Some(Answer { page: outline.page, next: outline.next.map(|entry| Position { entry, pin: self.pin }) })
    }

    fn budget(&self) -> usize {
        self.query.budget.unwrap_or(DEFAULT_BUDGET)
    }

    fn cost(&self, rows: &[&Row]) -> usize {
        rows.iter()
            .map(|row| if self.query.has("DISTINCT") { self.query.keys().len() } else { row.copies })
            .sum()
    }

    fn is_complete(&self) -> bool {
        let is_small = |filter: &Filter| {
            let members = match filter {
                Filter::Member(Test::In(key)) => self.data.size(key),
                Filter::Member(Test::Among(list)) => BTreeSet::from_iter(list).len(),
                _ => return false,
            };
            members * self.query.keys().len() <= self.budget()
        };
        !self.is_filtered
            || self.cost(&self.range.iter().collect::<Vec<_>>()) <= self.budget()
            || self.query.filters.iter().any(is_small)
    }

    /// The page's indexes in `range`, and whether the walk goes on. Wide integers cannot overflow.
    fn slice(&self, range: &[Entry], count: usize) -> (usize, usize, bool) {
        let query = &self.query;
        let order = |entry: &Entry, at: &Position| entry.order(&at.entry, query.has("REV"));
        let upto = |at: &Position| range.iter().filter(|entry| order(entry, at).is_le()).count() as i128;
        let below = |at: &Position| range.iter().filter(|entry| order(entry, at).is_lt()).count() as i128;
        let (len, count, offset) =
            (range.len() as i128, count as i128, i128::from(query.offset.unwrap_or(0)));
        let forward = |from: i128| {
            let stop = query.until.as_ref().map_or(len, below);
            (from, (from + count).min(stop).max(from), from + count < stop)
        };
        let (from, to, more) = match &query.start {
            Start::Cursor(at) => forward(at.as_ref().map_or(0, upto) + offset),
            Start::Before(at) => {
                let (to, stop) =
                    (at.as_ref().map_or(len, below) - offset, query.until.as_ref().map_or(0, upto));
                ((to - count).max(stop).min(to), to, to - count > stop)
            }
            Start::Around(member) => match range.iter().position(|entry| entry.member == *member) {
                Some(index) => forward((index as i128 - (count - 1) / 2).min(len - count).max(0)),
                None => (0, 0, false),
            },
        };
        (from.clamp(0, len) as usize, to.clamp(0, len) as usize, more)
    }

    /// The entries between the cursors, passing or not, in the order of travel.
    fn ahead(&self) -> Vec<&Row> {
        let all: Vec<Entry> = self.range.iter().map(|row| row.entry.clone()).collect();
        let (from, to, _) = self.slice(&all, usize::MAX);
        let mut ahead: Vec<&Row> = self.range[from..to].iter().collect();
        if self.query.is_backward() {
            ahead.reverse();
        }
        ahead
    }

    /// As if the keys held only the entries that pass.
    fn exact(&self) -> Outline {
        let (query, passing) = (&self.query, self.passing());
        let (from, to, more) = self.slice(&passing, query.count);
        let page = passing[from..to].to_vec();
        let edge = if query.is_backward() { page.first() } else { page.last() };
        let next = match query.has("FOLLOW") {
            true if more => edge,
            true => self.ahead().last().map(|row| &row.entry).or(query.position().map(|at| &at.entry)),
            false => edge.filter(|_| more),
        };
        let copies = |upto: usize| {
            let rows = self.range.iter().filter(|row| row.passes).take(upto);
            rows.map(|row| if query.has("DISTINCT") { 1 } else { row.copies }).sum()
        };
        let total_and_offset = Some([copies(usize::MAX), copies(from)]);
        Outline {
            next: next.cloned(),
            total_and_offset,
            has_prev_and_next: [from > 0, to < passing.len()],
            page,
        }
    }

    /// A call that is not complete may stop in several places. Holds the reply's cursor to the rules,
    /// and gives what must go with it.
    fn within_budget(&self, reply: &Reply) -> Outline {
        let query = &self.query;
        let ahead = self.ahead();
        let next = Some(reply.parts()[0].text())
            .filter(|&text| text != "0")
            .map(|text| cursor_entry(&cursor_json(text)));
        let reached = match &next {
            _ if ahead.is_empty() => {
                assert_eq!(
                    next.as_ref(),
                    query.position().filter(|_| query.has("FOLLOW")).map(|at| &at.entry)
                );
                0
            }
            None if !query.has("FOLLOW") => ahead.len(),
            next => {
                1 + ahead
                    .iter()
                    .position(|row| Some(&row.entry) == next.as_ref())
                    .expect("the cursor moves on")
            }
        };
        let mut page: Vec<Entry> =
            ahead[..reached].iter().filter(|row| row.passes).map(|row| row.entry.clone()).collect();
        assert!(page.len() <= query.count, "entries that pass were skipped: {query:?}");
        assert!(
            reached <= 1 || self.cost(&ahead[..reached]) <= self.budget(),
            "the budget was overrun: {query:?}"
        );
        if page.len() < query.count && reached < ahead.len() {
            assert!(self.cost(&ahead[..=reached]) > self.budget(), "budget was left: {query:?}");
        }
        if query.is_backward() {
            page.reverse();
        }

        let passing = self.passing();
        let (from, to, _) = self.slice(&passing, page.len());
        let is_claimed =
            |at: usize| reply.parts().get(2).is_some_and(|info| info.parts()[at] == Reply::Integer(1));
        let has_prev_and_next = [from > 0 || is_claimed(9), to < passing.len() || is_claimed(11)];
        Outline { page, next, total_and_offset: None, has_prev_and_next }
    }

    fn cursor(&self, entry: &Entry) -> Reply {
        Reply::Cursor(Position { entry: entry.clone(), pin: self.pin }.fields(self.query.has("REV")))
    }

    fn item(&self, entry: &Entry) -> Vec<Reply> {
        let query = &self.query;
        let is_earlier = |other: &&Entry| {
            if query.has("REV") { other.score > entry.score } else { other.score < entry.score }
        };
        let mut parts = vec![Reply::Bytes(entry.member.clone())];
        parts.extend(query.has("WITHSCORES").then_some(Reply::Score(entry.score)));
        let flat_len = if self.is_resp3 { 1 } else { parts.len() };
        let rank = || Reply::Integer(self.data.entries("k0").iter().filter(is_earlier).count() as i64);
        parts.extend(query.has("WITHRANKS").then(rank));
        parts.extend(query.has("WITHCURSORS").then(|| self.cursor(entry)));
        let holders = query.keys().into_iter().filter(|key| self.data.entries(key).contains(entry));
        parts.extend(
            query.has("WITHKEYS").then(|| Reply::List(holders.map(|key| Reply::Bytes(key.into())).collect())),
        );
        let values = query.patterns.iter().map(|pattern| self.data.value(pattern, &entry.member));
        parts.extend(values.map(|value| value.map_or(Reply::Nil, Reply::Bytes)));
        if parts.len() == flat_len { parts } else { vec![Reply::List(parts)] }
    }

    fn reply(&self, Outline { page, next, total_and_offset, has_prev_and_next }: &Outline) -> Reply {
        let cursor = |entry: &Entry| self.cursor(entry);
        let items = Reply::List(page.iter().flat_map(|entry| self.item(entry)).collect());
        let mut reply = vec![next.as_ref().map_or(Reply::Bytes("0".into()), cursor), items];
        if self.query.has("WITHINFO") {
            let count =
                |at: usize| total_and_offset.map_or(Reply::Nil, |counts| Reply::Integer(counts[at] as i64));
            let info = [
                ("total", count(0)),
                ("offset", count(1)),
                ("first", page.first().map_or(Reply::Nil, cursor)),
                ("last", page.last().map_or(Reply::Nil, cursor)),
                ("has_prev", Reply::Integer(has_prev_and_next[0].into())),
                ("has_next", Reply::Integer(has_prev_and_next[1].into())),
            ];
            let flat =
                info.into_iter().flat_map(|(name, value)| [Reply::Bytes(name.into()), value]).collect();
            reply.push(if self.is_resp3 { Reply::Map(flat) } else { Reply::List(flat) });
        }
        Reply::List(reply)
    }
}
