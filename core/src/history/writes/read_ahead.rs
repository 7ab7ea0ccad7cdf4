//! Makes the forecast of one key, within the time and the memory that are left.
//!
//! This happens before the server has checked the command, so anyone who can connect can cause it. Named members
//! cost in proportion to the command's own length. A range does not, so the time that goes into the ranges of
//! commands that then raise no event is counted as waste.

use std::ops::Range;
use std::time::Duration;

use super::allowance::Waste;
use super::command::Verb;
use super::fill::{Drift, Filler, Planned, Ranges};
use super::forecast::{Forecast, Noted, Scope};
use super::recorder::Recorder;
use crate::error::Loss;
use crate::history::key::{Contents, KeyHistory, Name};
use crate::history::server::{Arguments, ClientId, Gauges, Observed};
use crate::history::store::{Id, Store};
use crate::host::{Database, SortedSet};

/// One command lists at most this many members, whose lengths are not known before.
const LISTED_AT_ONCE: usize = 256;

#[derive(Default)]
pub struct ReadAhead {
    pub waste: Waste,
    /// Queued commands hold this much memory.
    pub queued_bytes: usize,
    /// The time that has gone into ranges for a client since the last event.
    at_risk: Option<(ClientId, Duration)>,
}

/// What is to be foreseen.
pub struct Plan<'p, A> {
    pub id: Id,
    pub client: ClientId,
    pub writes: &'p [Planned<'p, A>],
    /// With a scope it opens a new forecast. Without, it adds to the one that is open.
    pub scope: Option<Scope>,
    /// Other commands may move the key's entries by this many ranks first.
    pub slack: usize,
}

impl ReadAhead {
    #[inline]
    pub fn note_event(&mut self) {
        self.at_risk = None;
    }

    /// Notes that a command or a transaction has ended.
    #[inline]
    pub fn note_end(&mut self, gauges: &dyn Gauges) {
        if let Some((client, time)) = self.at_risk.take() {
            self.waste.add(time, Some(client), gauges);
        }
    }

    /// Returns by how many ranks the writes can move the key's entries.
    #[inline]
    pub fn foresee<A: Arguments>(
        &mut self,
        plan: &Plan<A>,
        recorder: &mut Recorder,
        server: &mut impl Observed,
    ) -> usize {
        let Some(key) = recorder.store.get(plan.id).map(|key| (key.database, key.name.clone())) else {
            return 0;
        };
        recorder.with_forecast(plan.id, |recorder, forecast| {
            if !server.can_read() {
                open(plan, forecast, recorder);
                forecast.cut_short(Loss::NoTouch);
                return 0;
            }
            let before = forecast.len();
            let (drift, far) = server.peek(key.0, &key.1, |set| {
                if plan.scope.is_some() || set.is_none() {
                    recorder.sync(plan.id, forecast, set.as_deref());
                }
                open(plan, forecast, recorder);
                let Some(drift) = self.named(plan, forecast, recorder, set.as_deref()) else {
                    return (0, None);
                };
                let has_range = plan.writes.iter().any(|(write, _)| write.is_range());
                let set = set.filter(|_| {
                    has_range && recorder.store.get(plan.id).is_some_and(KeyHistory::needs_removals)
                });
                let far = set.and_then(|set| {
                    self.ranges(plan, forecast, recorder, drift, |ranges| {
                        ranges.near(plan.writes, drift, set)
                    })
                });
                (drift.removed, far.filter(|far| !far.is_empty()).map(|far| (far, drift)))
            });
            if let Some((far, drift)) = far {
                self.ranges(plan, forecast, recorder, drift, |ranges| {
                    far.into_iter().try_for_each(|ranks| list(ranges, ranks, plan.client, &key, server))
                });
            }
            drift + forecast.len().saturating_sub(before)
        })
    }

    #[inline]
    fn named<A: Arguments>(
        &self,
        plan: &Plan<A>,
        forecast: &mut Forecast,
        recorder: &mut Recorder,
        set: Option<&impl SortedSet>,
    ) -> Option<Drift> {
        let is_hidden = set.is_none()
            && matches!(recorder.store.get(plan.id).map(KeyHistory::contents), Some(Contents::Hidden(..)));
        let score = |member: &[u8]| {
            if is_hidden { Noted::Hidden } else { set.and_then(|set| set.score(member)).into() }
        };
        let mut filler = self.filler(forecast, recorder);
        let drift = filler.named(plan.writes, score);
        recorder.allowance.charge(filler.meter);
        let Drift { added, removed } = drift.map_err(|cause| forecast.cut_short(cause)).ok()?;
        Some(Drift { added: added + plan.slack, removed: removed + plan.slack })
    }

    fn ranges<A, T>(
        &mut self,
        plan: &Plan<A>,
        forecast: &mut Forecast,
        recorder: &mut Recorder,
        drift: Drift,
        read: impl FnOnce(&mut Ranges) -> Result<T, Loss>,
    ) -> Option<T> {
        let mut filler = self.filler(forecast, recorder);
        if !self.waste.allows(Some(plan.client), recorder.gauges) {
            filler.meter.throttle();
        }
        let outcome = read(&mut filler.ranges(plan.writes.len(), drift, recorder.store.policy.max_removed));
        let time = recorder.allowance.charge(filler.meter);
        if !time.is_zero() {
            self.at_risk.get_or_insert((plan.client, Duration::ZERO)).1 += time;
        }
        outcome.map_err(|cause| forecast.miss_removals(cause)).ok()
    }

    /// A forecast takes only room that is free, so that a command which never runs ends nobody's moments.
    #[inline]
    pub fn room(&self, store: &Store) -> usize {
        store.ceiling().saturating_sub(store.bytes() + self.queued_bytes)
    }

    #[inline]
    fn filler<'f>(&self, forecast: &'f mut Forecast, recorder: &Recorder) -> Filler<'f> {
        Filler { forecast, meter: recorder.meter(), max_bytes: self.room(&recorder.store) }
    }
}

#[inline]
fn open<A>(plan: &Plan<A>, forecast: &mut Forecast, recorder: &Recorder) {
    if let Some(scope) = plan.scope {
        forecast.open(scope, recorder.store.timeline.now());
    }
}

/// Notes the entries at `ranks` by a command, or by stepping there if the server will not list them.
fn list(
    ranges: &mut Ranges,
    ranks: Range<usize>,
    client: ClientId,
    (database, name): &(Database, Name),
    server: &mut impl Observed,
) -> Result<(), Loss> {
    for start in ranks.clone().step_by(LISTED_AT_ONCE) {
        ranges.pay_for_listing()?;
        let members = server.list(client, *database, name, start..ranks.end.min(start + LISTED_AT_ONCE));
        server.peek(*database, name, |set| match (set, &members) {
            (Some(set), Some(members)) => ranges.listed(set, members),
            (Some(set), None) => ranges.step_to(set, start..ranks.end),
            (None, _) => Ok(()),
        })?;
        if members.is_none() {
            break;
        }
    }
    Ok(())
}

/// Replaces `ids` by the histories that a command may write to, each once.
#[inline]
pub fn find_targets(
    store: &Store,
    verb: Verb,
    args: &impl Arguments,
    server: &impl Observed,
    ids: &mut Vec<Id>,
) {
    let histories = |at| store.named(args.get(at)).filter(|(_, key)| key.is_recording()).map(|(id, _)| id);
    ids.clear();
    for at in verb.keys(args) {
        ids.extend(histories(at));
    }
    if verb == Verb::OfModule && !ids.is_empty() {
        *ids = server.written_keys(args).into_iter().flat_map(histories).collect();
    }
    if ids.len() > 1 {
        ids.sort_unstable();
        ids.dedup();
    }
}
