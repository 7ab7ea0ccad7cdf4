//! The commands by brute force: sort everything, filter, count and slice.

mod budgeted;

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::filter::{Filter, Test};
use crate::query::{Position, Query, Start};
use crate::{Data, Entry, Reply, Traits, cursor_entry, cursor_json};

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
    traits: Traits,
    /// The reply gives counts, and so must be that of a complete call.
    claims_counts: bool,
}

/// What it is if a call is refused for its budget.
enum Refusal {
    Wrong,
    Allowed,
    Due,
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

        Self {
            query: query.clone(),
            data,
            is_resp3,
            pin,
            range,
            is_filtered: is_distinct || !filters.is_empty(),
            traits: Traits::default(),
            claims_counts: false,
        }
    }

    /// The same call, for a subject with these traits.
    pub fn of(self, traits: Traits) -> Self {
        // Only a server knows that a prefix has narrowed the range, and is no filter any more.
        let has_filter = traits.always_filters || traits.assembles && !self.query.filters.is_empty();
        Self { traits, is_filtered: self.is_filtered || has_filter, ..self }
    }

    /// The entries of the range that pass.
    pub fn passing(&self) -> Vec<Entry> {
        self.range.iter().filter(|row| row.passes).map(|row| row.entry.clone()).collect()
    }

    /// Panics unless the reply is right. `None` for a call that was rightly refused.
    pub fn check(mut self, reply: Result<Reply, String>) -> Option<Answer> {
        let refusal = match self.refusal() {
            Refusal::Due if self.traits.assembles => Refusal::Allowed,
            refusal => refusal,
        };
        let reply = match (reply, refusal) {
            (Err(error), Refusal::Allowed | Refusal::Due)
                if error.starts_with("ERR ") && error.contains("MAXSCAN") =>
            {
                return None;
            }
            (Ok(reply), Refusal::Allowed | Refusal::Wrong) => reply,
            (reply, _) => panic!("{reply:?} for {:?}", self.query),
        };
        self.claims_counts =
            self.traits.assembles && reply.parts().get(2).is_some_and(|info| info.parts()[1] != Reply::Nil);
        let claimed = Some(reply.parts()[0].text())
            .filter(|&text| text != "0")
            .map(|text| cursor_entry(&cursor_json(text)));
        if self.query.is_from_now {
            self.fix_start(claimed.clone());
        }
        let outline = match self.is_filtered {
            true => self.filtered(&reply, claimed),
            false => self.exact(),
        };
        let expected = self.reply(&outline);
        assert_eq!(expected.read_alike(reply), expected, "{:?}", self.query);
        Some(Answer { page: outline.page, next: outline.next.map(|entry| Position { entry, pin: self.pin }) })
    }

    fn budget(&self) -> usize {
        self.query.budget.or(self.traits.limits.map(|(_, max_scan)| max_scan)).unwrap_or(DEFAULT_BUDGET)
    }

    fn cost(&self, rows: &[&Row]) -> usize {
        rows.iter()
            .map(|row| if self.query.has("DISTINCT") { self.query.keys().len() } else { row.copies })
            .sum()
    }

    fn cost_of_tie(&self, score: f64) -> usize {
        self.cost(&self.range.iter().filter(|row| row.entry.score == score).collect::<Vec<_>>())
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
            || self.traits.has_shortcut(&self.query) && self.query.filters.iter().any(is_small)
            || self.claims_counts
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

    /// Those of `rows` that lie between the cursors, in the order of travel.
    fn window_of<'r>(&self, rows: &'r [Row]) -> Vec<&'r Row> {
        let all: Vec<Entry> = rows.iter().map(|row| row.entry.clone()).collect();
        let (from, to, _) = self.slice(&all, usize::MAX);
        self.in_travel_order(&rows[from..to])
    }

    fn in_travel_order<'r>(&self, rows: &'r [Row]) -> Vec<&'r Row> {
        if self.query.is_backward() { rows.iter().rev().collect() } else { rows.iter().collect() }
    }

    fn travel_order(&self, a: &Entry, b: &Entry) -> Ordering {
        a.order(b, self.query.has("REV") != self.query.is_backward())
    }

    /// How many of `rows`, which are in the order of travel, a walk at `position` has passed.
    fn passed(&self, rows: &[&Row], position: Option<&Entry>) -> usize {
        position.map_or(0, |at| rows.iter().filter(|row| self.travel_order(&row.entry, at).is_le()).count())
    }

    /// As if the keys held only the entries that pass.
    fn exact(&self) -> Outline {
        let (query, passing) = (&self.query, self.passing());
        let (from, to, more) = self.slice(&passing, query.count);
        let page = passing[from..to].to_vec();
        let edge = if query.is_backward() { page.first() } else { page.last() };
        let next = match query.has("FOLLOW") {
            true => edge.or(query.position().map(|at| &at.entry)),
            false => edge.filter(|_| more),
        };
        let counts_copies = query.has("DISJOINT") && !query.has("DISTINCT");
        let count = |upto: usize| {
            let rows = self.range.iter().filter(|row| row.passes).take(upto);
            rows.map(|row| if counts_copies { row.copies } else { 1 }).sum()
        };
        Outline {
            next: next.cloned(),
            total_and_offset: self.has_counts().then(|| [count(usize::MAX), count(from)]),
            has_prev_and_next: [from > 0, to < passing.len()],
            page,
        }
    }

    fn has_counts(&self) -> bool {
        if self.is_filtered {
            return self.is_complete();
        }
        let extent = |key: &String| {
            let held = self
                .data
                .entries(key)
                .iter()
                .filter(|&entry| self.range.iter().any(|row| row.entry == *entry));
            Some((held.clone().next()?.score, held.clone().next_back()?.score))
        };
        let overlap = || {
            let extents: Vec<(f64, f64)> = self.query.keys().iter().filter_map(extent).collect();
            (0..extents.len()).any(|at| {
                extents[..at].iter().any(|other| other.0 <= extents[at].1 && extents[at].0 <= other.1)
            })
        };
        self.query.has("DISJOINT")
            || self.claims_counts
            || self.cost(&self.range.iter().collect::<Vec<_>>()) <= self.budget()
            || !overlap()
    }

    fn cursor(&self, entry: &Entry) -> Reply {
        Reply::Cursor(self.query.cursor_fields(&Position { entry: entry.clone(), pin: self.pin }))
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
