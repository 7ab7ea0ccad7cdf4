//! Takes out of a batch the entries that fail a filter. The cheap filters go first.

use super::roster::Roster;
use crate::budget::{Budget, COMMAND_WORK, ENTRY_WORK};
use crate::entries::Entries;
use crate::error::Result;
use crate::glob::Glob;
use crate::host::{Keyspace, SortedSet};
use crate::lookup::Lookup;
use crate::order::{Cut, Direction, Entry, Score, Span};
use crate::paged::Paged;
use crate::request::{Filters, Test};
use crate::values::Values;

pub struct Sieve<'r> {
    /// `None` also where the prefix has become a bound.
    pub prefix: Option<&'r [u8]>,
    glob: Option<&'r Glob>,
    pub rosters: Vec<Roster<'r>>,
    pub is_distinct: bool,
    conditions: Vec<Condition<'r>>,
}

struct Condition<'r> {
    lookup: Lookup<'r>,
    test: &'r Test,
    /// Of a test that names a key.
    roster: Option<Roster<'r>>,
}

impl<'r> Sieve<'r> {
    /// Refuses filters that the caller may not use, whatever the range holds.
    pub fn bind<'c: 'r>(paged: &mut Paged<'c, impl Keyspace>, filters: &'r Filters) -> Result<Self> {
        let (mut rosters, mut conditions) = (Vec::new(), Vec::new());
        for membership in &filters.memberships {
            let (option, anchor) = (if membership.is_in { "IN" } else { "NOTIN" }, paged.anchor());
            rosters.push(Roster::bind(paged.keyspace, option, membership, anchor)?);
        }
        for condition in &filters.conditions {
            let anchor = paged.anchor();
            let lookup = Lookup::bind(paged.keyspace, "WHERE", &condition.pattern, anchor)?;
            let roster = match &condition.test {
                Test::Member(membership) => Some(Roster::bind(paged.keyspace, "WHERE", membership, anchor)?),
                _ => None,
            };
            conditions.push(Condition { lookup, test: &condition.test, roster });
        }
        let prefix = filters.prefix.as_ref().map(|prefix| &prefix.bytes[..]);
        Ok(Self {
            prefix,
            glob: filters.glob.as_ref(),
            rosters,
            is_distinct: filters.is_distinct,
            conditions,
        })
    }

    pub fn passes_all(&self) -> bool {
        let has_single = self.prefix.is_some() || self.glob.is_some() || self.is_distinct;
        !has_single && self.rosters.is_empty() && self.conditions.is_empty()
    }

    /// Returns false if it gave up midway, which leaves the batch of no use. It does that if the filters
    /// have gone through too many bytes, and if a call's first batch proves slow, since a timed call must
    /// finish a batch to move on. It never gives up on a single entry.
    pub fn sift(
        &mut self,
        paged: &mut Paged<impl Keyspace>,
        batch: &mut Entries,
        range: Span,
        display: Direction,
        is_first_batch: bool,
    ) -> Result<bool> {
        let (budget, may_give_up) = (paged.budget, batch.len() > 1);
        let passes = 1 + self.glob.map_or(0, Glob::weight) + self.rosters.len() + self.conditions.len();
        budget.filter(batch.bytes() * (passes + usize::from(self.is_distinct) * paged.keys.len()));

        let mut verdicts = Vec::with_capacity(batch.len());
        if let Some(prefix) = self.prefix {
            batch.retain(|entry| entry.member.starts_with(prefix));
        }
        if let Some(glob) = self.glob {
            for member in batch.members() {
                verdicts.push(glob.matches_within(member, budget)?);
            }
            apply(&mut verdicts, batch);
        }
        for roster in &self.rosters {
            budget.work(COMMAND_WORK + batch.len() * ENTRY_WORK);
            roster.test(paged.keyspace, batch.members().map(Some), &mut verdicts)?;
            apply(&mut verdicts, batch);
        }
        if self.is_distinct {
            find_first_entries(paged, batch, range, display, &mut verdicts)?;
            apply(&mut verdicts, batch);
            batch.forget_copies();
        }
        for condition in &mut self.conditions {
            let (mut members, mut values) = (batch.members(), Values::default());
            while verdicts.len() < batch.len() {
                let is_slow = is_first_batch && budget.is_clock_running();
                if may_give_up && (is_slow || budget.is_out_of_filtered_bytes()) {
                    return Ok(false);
                }
                values.clear();
                condition.lookup.read_chunk(paged.keyspace, &mut members, &mut values, budget)?;
                condition.judge(paged.keyspace, &values, &mut verdicts, budget)?;
            }
            drop(members);
            apply(&mut verdicts, batch);
        }
        Ok(true)
    }
}

impl Condition<'_> {
    fn judge(
        &self,
        keyspace: &mut impl Keyspace,
        values: &Values,
        verdicts: &mut Vec<bool>,
        budget: &Budget,
    ) -> Result<()> {
        budget.filter(values.bytes() * if let Test::Match(glob) = self.test { 1 + glob.weight() } else { 1 });
        let mut each = (0..values.len()).map(|index| values.get(index));
        match &self.roster {
            Some(roster) => roster.test(keyspace, each, verdicts),
            None => {
                each.try_for_each(|value| holds(self.test, value, budget).map(|holds| verdicts.push(holds)))
            }
        }
    }
}

/// For the tests that name no key.
fn holds(test: &Test, value: Option<&[u8]>, budget: &Budget) -> Result<bool> {
    Ok(match (test, value) {
        (Test::NotEqual(other), value) => value != Some(other),
        (Test::Equal(other), Some(value)) => value == *other,
        (Test::Within(span), Some(value)) => {
            Score::parse(value).is_some_and(|score| span.contains(Entry { score, member: b"" }))
        }
        (Test::Match(glob), Some(value)) => glob.matches_within(value, budget)?,
        (Test::Member(_), _) | (_, None) => false,
    })
}

fn apply(verdicts: &mut Vec<bool>, batch: &mut Entries) {
    let mut verdicts = verdicts.drain(..);
    batch.retain(|_| verdicts.next() == Some(true));
}

/// `DISTINCT`. It looks at the whole range and not at the walk so far, so it needs no memory of pages.
fn find_first_entries(
    paged: &mut Paged<impl Keyspace>,
    batch: &Entries,
    range: Span,
    display: Direction,
    verdicts: &mut Vec<bool>,
) -> Result<()> {
    let sets = paged.open()?;
    for entry in batch.iter() {
        batch.budget().begin(sets.len() * ENTRY_WORK)?;
        let earlier = range.until(Cut::before(entry, display), display);
        let mut scores = sets.iter().filter_map(|seeker| seeker.set.score(entry.member));
        verdicts.push(!scores.any(|score| earlier.contains(Entry { score, ..entry })));
    }
    Ok(())
}
