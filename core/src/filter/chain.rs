//! Takes out of a batch the entries that fail a filter. The cheap filters go first.

use super::member_set::MemberSet;
use crate::budget::{Budget, COMMAND_WORK, ENTRY_WORK};
use crate::entries::Entries;
use crate::error::Result;
use crate::glob::Glob;
use crate::host::{Keyspace, SortedSet};
use crate::lookup::Lookup;
use crate::order::{Cut, Direction, Entry, Score, Span};
use crate::paged_keys::PagedKeys;
use crate::request::{Filters, Test};
use crate::values::Values;

/// A call's filters, once the caller has been found to have access to their keys.
pub struct FilterChain<'r> {
    /// This is also `None` where the prefix has narrowed the range, and so has nothing left to filter.
    pub prefix: Option<&'r [u8]>,
    glob: Option<&'r Glob>,
    pub member_sets: Vec<MemberSet<'r>>,
    pub is_distinct: bool,
    conditions: Vec<BoundCondition<'r>>,
}

struct BoundCondition<'r> {
    lookup: Lookup<'r>,
    test: &'r Test,
    /// A test such as `IN` or `AMONG` has these members.
    member_set: Option<MemberSet<'r>>,
}

impl<'r> FilterChain<'r> {
    /// Refuses filters that the caller may not use, whatever the range holds.
    pub fn bind<'c: 'r>(paged: &mut PagedKeys<'c, impl Keyspace>, filters: &'r Filters) -> Result<Self> {
        let (mut member_sets, mut conditions) = (Vec::new(), Vec::new());
        for membership in &filters.memberships {
            let (option, slot_key) = (if membership.is_in { "IN" } else { "NOTIN" }, paged.slot_key());
            member_sets.push(MemberSet::bind(paged.keyspace, option, membership, slot_key)?);
        }
        for condition in &filters.conditions {
            let slot_key = paged.slot_key();
            let lookup = Lookup::bind(paged.keyspace, "WHERE", &condition.pattern, slot_key)?;
            let member_set = match &condition.test {
                Test::Member(membership) => {
                    Some(MemberSet::bind(paged.keyspace, "WHERE", membership, slot_key)?)
                }
                _ => None,
            };
            conditions.push(BoundCondition { lookup, test: &condition.test, member_set });
        }
        let prefix = filters.prefix.as_ref().map(|prefix| &prefix.bytes[..]);
        Ok(Self {
            prefix,
            glob: filters.glob.as_ref(),
            member_sets,
            is_distinct: filters.is_distinct,
            conditions,
        })
    }

    pub fn passes_all(&self) -> bool {
        let has_single = self.prefix.is_some() || self.glob.is_some() || self.is_distinct;
        !has_single && self.member_sets.is_empty() && self.conditions.is_empty()
    }

    /// Returns false if it gave up midway, which leaves the batch of no use. It does that if the filters
    /// have gone through too many bytes, and if a call's first batch proves slow, since a timed call must
    /// finish a batch to move on. It never gives up on a single entry.
    pub fn apply(
        &mut self,
        paged: &mut PagedKeys<impl Keyspace>,
        batch: &mut Entries,
        range: Span,
        display: Direction,
        is_first_batch: bool,
    ) -> Result<bool> {
        let (budget, may_give_up) = (paged.budget, batch.len() > 1);
        let passes = 1 + self.glob.map_or(0, Glob::weight) + self.member_sets.len() + self.conditions.len();
        budget.filter(batch.bytes() * (passes + usize::from(self.is_distinct) * paged.keys.len()));

        let mut verdicts = Vec::with_capacity(batch.len());
        if let Some(prefix) = self.prefix {
            batch.retain(|entry| entry.member.starts_with(prefix));
        }
        if let Some(glob) = self.glob {
            for member in batch.members() {
                verdicts.push(glob.matches_within(member, budget)?);
            }
            retain_passing(&mut verdicts, batch);
        }
        for member_set in &self.member_sets {
            budget.work(COMMAND_WORK + batch.len() * ENTRY_WORK);
            member_set.test(paged.keyspace, batch.members().map(Some), &mut verdicts)?;
            retain_passing(&mut verdicts, batch);
        }
        if self.is_distinct {
            find_first_entries(paged, batch, range, display, &mut verdicts)?;
            retain_passing(&mut verdicts, batch);
            batch.forget_copies();
        }
        for condition in &mut self.conditions {
            let (mut members, mut values) = (batch.members(), Values::default());
            while verdicts.len() < batch.len() {
                let is_slow = is_first_batch && budget.time.started().is_some();
                if may_give_up && (is_slow || budget.is_out_of_filtered_bytes()) {
                    return Ok(false);
                }
                values.clear();
                condition.lookup.read_chunk(paged.keyspace, &mut members, &mut values, budget)?;
                condition.judge(paged.keyspace, &values, &mut verdicts, budget)?;
            }
            drop(members);
            retain_passing(&mut verdicts, batch);
        }
        Ok(true)
    }
}

impl BoundCondition<'_> {
    fn judge(
        &self,
        keyspace: &mut impl Keyspace,
        values: &Values,
        verdicts: &mut Vec<bool>,
        budget: &Budget,
    ) -> Result<()> {
        budget.filter(values.bytes() * if let Test::Match(glob) = self.test { 1 + glob.weight() } else { 1 });
        let mut each = (0..values.len()).map(|index| values.get(index));
        match &self.member_set {
            Some(member_set) => member_set.test(keyspace, each, verdicts),
            None => {
                each.try_for_each(|value| holds(self.test, value, budget).map(|holds| verdicts.push(holds)))
            }
        }
    }
}

/// Applies a test that needs no [`MemberSet`].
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

fn retain_passing(verdicts: &mut Vec<bool>, batch: &mut Entries) {
    let mut verdicts = verdicts.drain(..);
    batch.retain(|_| verdicts.next() == Some(true));
}

/// Applies `DISTINCT`. It looks at the whole range and not at the walk so far, so it needs no memory of pages.
fn find_first_entries(
    paged: &mut PagedKeys<impl Keyspace>,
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
