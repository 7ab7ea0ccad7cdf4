//! The rules for a call whose budget may run out: when it may be refused, and where it may stop.

use super::{Case, Outline, Refusal, Row};
use crate::filter::Filter;
use crate::query::{Position, Query, Start};
use crate::{Entry, Reply};

impl Case<'_> {
    /// `$` stands for the range's last entry. With filters it is any position after which nothing passes, so
    /// the reply's own cursor is held to that.
    pub(super) fn fix_start(&mut self, claimed: Option<Entry>) {
        let all = self.in_travel_order(&self.range);
        let start = match all.last() {
            Some(last) if self.is_filtered && !last.passes => {
                let past = &all[self.passed(&all, claimed.as_ref())..];
                assert!(
                    past.iter().all(|row| !row.passes && row.entry.score == last.entry.score),
                    "{:?}",
                    self.query
                );
                self.assert_hides(claimed.as_ref(), self.cost_of_tie(last.entry.score) > self.budget());
                claimed
            }
            last => last.map(|row| row.entry.clone()),
        };
        self.query.go_on_from(start.map(|entry| Position { entry, pin: None }));
    }

    pub(super) fn refusal(&self) -> Refusal {
        let query = &self.query;
        if !self.is_filtered {
            let is_far = (query.merged.is_some() || self.traits.assembles)
                && query.offset.unwrap_or(0) > self.budget() as i64;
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
            // A server that finds a prefix to narrow the range takes the call for an unfiltered merge.
            let is_far = self.traits.assembles && query.offset.unwrap_or(0) > self.budget() as i64;
            let has_prefix = query.filters.iter().any(|filter| matches!(filter, Filter::Prefix(_)));
            return if is_far && has_prefix { Refusal::Allowed } else { Refusal::Wrong };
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

    /// A filtered call may stop in several places. Holds the reply's cursor to the rules, and gives what must go
    /// with it.
    pub(super) fn filtered(&self, reply: &Reply, next: Option<Entry>) -> Outline {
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

        if self.traits.assembles {
            assert!(follows || next.is_none() || next != given, "the walk does not move on: {query:?}");
            let is_long = |at: &Entry| self.cost_of_tie(at.score) >= self.budget();
            self.assert_hides(next, page.is_empty() && next.is_some_and(is_long));
        } else {
            self.assert_spends_its_budget(&ahead, passed, page.len(), next);
        }
        if query.is_backward() {
            page.reverse();
        }
        page
    }

    /// For a page of `len` entries, whose cursor `next` has `passed` that many of the rows `ahead`.
    fn assert_spends_its_budget(&self, ahead: &[&Row], passed: usize, len: usize, next: Option<&Entry>) {
        let query = &self.query;
        let affordable =
            (1..=ahead.len()).take_while(|&len| len == 1 || self.cost(&ahead[..len]) <= self.budget());
        let examined = &ahead[..if self.is_complete() { ahead.len() } else { affordable.count() }];
        assert!(passed <= examined.len(), "the budget was overrun: {query:?}");
        let is_cut_short = examined.len() < ahead.len();
        assert!(passed > 0 || !is_cut_short, "the walk does not move on: {query:?}");
        if len < query.count {
            let is_in_last_tie = |row: &&Row| row.entry.score == examined[examined.len() - 1].entry.score;
            let again = &examined[passed..];
            assert!(again.iter().all(|row| !row.passes && is_in_last_tie(row)), "budget was left: {query:?}");
        }
        let is_stuck_in_tie = is_cut_short
            && len == 0
            && examined[0].entry.score == examined[examined.len() - 1].entry.score
            && (ahead[examined.len()].entry.score == examined[0].entry.score
                || ahead[examined.len()].entry.member.is_empty());
        assert!(!is_stuck_in_tie || passed >= examined.len() / 2, "it moves on too little: {query:?}");
        self.assert_hides(next, is_stuck_in_tie);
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
}
