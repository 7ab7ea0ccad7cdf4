//! The entries that a walk may return, wherever it stands.

use crate::budget::{Budget, COMMAND_WORK};
use crate::error::Result;
use crate::host::SortedSet;
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Entry, Score, Span};
use crate::request::{Prefix, Request, Start};
use crate::walk::Seeker;

pub struct Range<'a> {
    pub span: Span<'a>,
    pub pin: Option<Score>,
    /// Whether `PREFIX` has narrowed the span, and so has nothing left to filter.
    pub is_within_prefix: bool,
}

impl<'a> Range<'a> {
    pub fn new(
        sets: &mut [Seeker<impl SortedSet>],
        request: &'a Request,
        due: Option<Score>,
        budget: &Budget,
    ) -> Result<Self> {
        let (carried_pin, wants_pin) = match &request.start {
            Start::Walk { from, pin, .. } => (from.as_ref().and_then(|from| from.pin), *pin),
            Start::Around { pin, .. } => (None, *pin),
            Start::Follow(_) | Start::FollowFromNow | Start::Changes(_) => (None, false),
        };
        let mut bounds = request.bounds;
        for highest in [due, carried_pin].into_iter().flatten() {
            bounds = bounds.until(Cut::after_tie(highest, Ascending), Ascending);
        }
        // A new pin is at the top of the range, so it takes nothing away yet.
        let mut pin = carried_pin;
        if wants_pin && pin.is_none() {
            for set in &mut *sets {
                budget.begin(COMMAND_WORK)?;
                pin = pin.max(set.first_score(bounds, Descending));
            }
        }
        let narrowed = match &request.filters.prefix {
            Some(prefix) => sole_score(sets, bounds, budget)?.map(|score| with_prefix(score, prefix)),
            None => None,
        };
        Ok(Self { span: narrowed.unwrap_or(bounds), pin, is_within_prefix: narrowed.is_some() })
    }
}

/// The score of the entries in `bounds`, if all have the same. Those with a prefix then lie together.
fn sole_score(sets: &mut [Seeker<impl SortedSet>], bounds: Span, budget: &Budget) -> Result<Option<Score>> {
    let mut sole = None;
    for set in sets {
        budget.begin(COMMAND_WORK)?;
        if let Some((low, high)) = set.score_range(bounds)
            && (low != high || *sole.get_or_insert(low) != low)
        {
            return Ok(None);
        }
    }
    Ok(sole)
}

fn with_prefix(score: Score, prefix: &Prefix) -> Span<'_> {
    let below = |member| Cut::before(Entry { score, member }, Ascending);
    Span {
        low: below(&prefix.bytes),
        high: prefix.end.as_deref().map_or(Cut::after_tie(score, Ascending), below),
    }
}
