//! The commands by brute force: sort everything, filter, count and slice.

use std::cmp::Ordering;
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
        }
    }

    /// The entries of the range that pass.
    pub fn passing(&self) -> Vec<Entry> {
        self.range.iter().filter(|row| row.passes).map(|row| row.entry.clone()).collect()
    }

    /// Panics unless the reply is right. `None` for a call that was rightly refused.
    pub fn check(mut self, reply: Result<Reply, String>) -> Option<Answer> {
        let reply = match (reply, self.refusal()) {
            (Err(error), Refusal::Allowed | Refusal::Due)
                if error.starts_with("ERR ") && error.contains("MAXSCAN") =>
            {
                return None;
            }
            (Ok(reply), Refusal::Allowed | Refusal::Wrong) => reply,
            (reply, _) => panic!("{reply:?} for {:?}", self.query),
        };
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

    /// `$` stands for the range's last entry. With filters it is any position after which nothing passes, so
    /// the reply's own cursor is held to that.
    fn fix_start(&mut self, claimed: Option<Entry>) {
        let all = self.in_travel_order(&self.range);
        let start = match all.last() {
            Some(last) if self.is_filtered && !last.passes => {
                let past = &all[self.passed(&all, claimed.as_ref())..];
                assert!(
                    past.iter().all(|row| !row.passes && row.entry.score == last.entry.score),
                    "{:?}",
                    self.query
                );
                let tie = all.iter().filter(|row| row.entry.score == last.entry.score);
                self.assert_hides(
                    claimed.as_ref(),
                    self.cost(&tie.copied().collect::<Vec<_>>()) > self.budget(),
                );
                claimed
            }
            last => last.map(|row| row.entry.clone()),
        };
        self.query.go_on_from(start.map(|entry| Position { entry, pin: None }));
    }

    fn refusal(&self) -> Refusal {
        let query = &self.query;
        if !self.is_filtered {
            let is_far = query.merged.is_some() && query.offset.unwrap_or(0) > self.budget() as i64;
            // With nothing in the range, whether its scores are all one is moot.
            let is_moot = self.range.is_empty() && !query.filters.is_empty();
            return if !is_far {
                Refusal::Wrong
            } else if is_moot {
                Refusal::Allowed
            } else {
                Refusal::Due
            };
        } else if self.is_complete() {
            return Refusal::Wrong;
        }
        match self.needed_for_jump() {
            Some(rows) if rows.len() > 1 && self.cost(&rows) > self.budget() => Refusal::Due,
            _ => Refusal::Wrong,
        }
    }

    /// The entries that must be examined before the page of `OFFSET` or `AROUND` is known.
    fn needed_for_jump(&self) -> Option<Vec<&Row>> {
        let (query, passing) = (&self.query, self.passing());
        let (from, to, _) = self.slice(&passing, query.count);
        let is_full = to - from == query.count;
        if let Start::Around(member) = &query.start {
            let index = |entry: &Entry| self.range.iter().position(|row| row.entry == *entry).unwrap();
            let Some(centre) = passing.iter().position(|entry| entry.member == *member) else {
                return Some(Vec::new());
            };
            // A side is searched to its end if it has fewer entries than it should give.
            let half = (query.count - 1) / 2;
            let first = if is_full && centre >= half { index(&passing[from]) } else { 0 };
            let has_enough_after = centre.saturating_sub(half) + query.count <= passing.len();
            let last = if has_enough_after { index(&passing[to - 1]) } else { self.range.len() - 1 };
            return Some(self.range[first..=last].iter().collect());
        }
        query.offset.filter(|&offset| offset > 0)?;
        let mut rows = Self { query: Query { offset: None, ..query.clone() }, range: Vec::new(), ..*self }
            .window_of(&self.range);
        if is_full {
            let edge = &passing[if query.is_backward() { from } else { to - 1 }];
            rows.truncate(1 + rows.iter().position(|row| row.entry == *edge).unwrap());
        }
        Some(rows)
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
            || self.cost(&self.range.iter().collect::<Vec<_>>()) <= self.budget()
            || !overlap()
    }

    /// A filtered call may stop in several places. Holds the reply's cursor to the rules, and gives what must go
    /// with it.
    fn filtered(&self, reply: &Reply, next: Option<Entry>) -> Outline {
        let (query, exact) = (&self.query, self.exact());
        let is_jump = self.needed_for_jump().is_some();
        let page = if is_jump {
            // Without budget to look further, a full page cannot know that it is the last.
            let is_unsure = !self.is_complete() && exact.page.len() == query.count;
            let edge = if query.is_backward() { exact.page.first() } else { exact.page.last() };
            assert!(next == exact.next || is_unsure && next.as_ref() == edge, "{next:?} for {query:?}");
            exact.page
        } else {
            let page = self.page_up_to(next.as_ref());
            assert!(!self.is_complete() || page == exact.page, "{query:?}");
            assert!(!self.is_complete() || query.has("FOLLOW") || next == exact.next, "{query:?}");
            page
        };
        if self.is_complete() {
            return Outline { page, next, ..exact };
        }
        let passing = self.passing();
        let (from, to, _) = self.slice(&passing, if is_jump { query.count } else { page.len() });
        let is_claimed =
            |at: usize| reply.parts().get(2).is_some_and(|info| info.parts()[at] == Reply::Integer(1));
        let has_prev_and_next = [from > 0 || is_claimed(9), to < passing.len() || is_claimed(11)];
        Outline { page, next, total_and_offset: None, has_prev_and_next }
    }

    /// The page of a filtered call whose cursor is at `next`, if that may be so.
    fn page_up_to(&self, next: Option<&Entry>) -> Vec<Entry> {
        let (query, ahead) = (&self.query, self.window_of(&self.range));
        let (given, follows) = (query.position().map(|at| &at.entry), query.has("FOLLOW"));
        let passed = if next.is_none() && !follows { ahead.len() } else { self.passed(&ahead, next) };
        let mut page: Vec<Entry> =
            ahead[..passed].iter().filter(|row| row.passes).map(|row| row.entry.clone()).collect();
        assert!(page.len() <= query.count, "entries that pass were skipped: {query:?}");
        assert!(
            next.zip(given).is_none_or(|(next, given)| self.travel_order(next, given).is_ge()),
            "{query:?}"
        );
        assert!(next.is_some() || given.is_none() || !follows, "the position was dropped: {query:?}");

        let affordable =
            (1..=ahead.len()).take_while(|&len| len == 1 || self.cost(&ahead[..len]) <= self.budget());
        let examined = &ahead[..if self.is_complete() { ahead.len() } else { affordable.count() }];
        assert!(passed <= examined.len(), "the budget was overrun: {query:?}");
        let is_cut_short = examined.len() < ahead.len();
        assert!(passed > 0 || !is_cut_short, "the walk does not move on: {query:?}");
        if page.len() < query.count {
            let is_in_last_tie = |row: &&Row| row.entry.score == examined[examined.len() - 1].entry.score;
            let again = &examined[passed..];
            assert!(again.iter().all(|row| !row.passes && is_in_last_tie(row)), "budget was left: {query:?}");
        }
        let is_stuck_in_tie = is_cut_short
            && page.is_empty()
            && examined[0].entry.score == examined[examined.len() - 1].entry.score
            && (ahead[examined.len()].entry.score == examined[0].entry.score
                || ahead[examined.len()].entry.member.is_empty());
        assert!(!is_stuck_in_tie || passed >= examined.len() / 2, "it moves on too little: {query:?}");
        self.assert_hides(next, is_stuck_in_tie);
        if query.is_backward() {
            page.reverse();
        }
        page
    }

    /// Asserts that a cursor holds no member that failed. Only in a tie that outlasts the budget may it hold a prefix.
    fn assert_hides(&self, cursor: Option<&Entry>, may_be_prefix: bool) {
        let Some(cursor) = cursor.filter(|cursor| !cursor.member.is_empty()) else { return };
        let is_shown_by = |row: &Row| match may_be_prefix {
            true => row.entry.score == cursor.score && row.entry.member.starts_with(&cursor.member),
            false => row.passes && row.entry == *cursor,
        };
        let is_own = self.query.position().is_some_and(|at| at.entry == *cursor);
        assert!(is_own || self.range.iter().any(is_shown_by), "{cursor:?} is hidden: {:?}", self.query);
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
