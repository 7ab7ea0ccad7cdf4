//! Keeps each history true to its key.
//!
//! [`Recorder::sync`] is the one place where a key is compared with what its history says of it. It runs before a
//! forecast is made, after a write, when the key goes away, and before any reader looks at the history.

use std::cmp::Ordering;

use hashbrown::HashTable;

use super::allowance::{Allowance, ENTRY_NANOS, LOOK_UP_NANOS, Meter, entry_nanos};
use super::command::Event;
use super::fill::scan_from_end;
use super::forecast::Forecast;
use crate::error::Loss;
use crate::history::key::{Change, Contents, Edit, KeyHistory, Log};
use crate::history::server::{Gauges, Observed};
use crate::history::store::{Id, Store};
use crate::host::SortedSet;
use crate::moment::Tick;
use crate::order::Direction;

/// Why a key is going away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    /// The server is short of memory, so this is no time to take more.
    Eviction,
    /// Its time has passed, whatever now deletes it.
    Expiry,
    /// It is deleted, is renamed or is overwritten.
    Other,
}

pub struct Recorder {
    pub store: Store,
    pub allowance: Allowance,
    pub gauges: &'static dyn Gauges,
    forecasts: HashTable<(Id, Box<Forecast>)>,
    /// This saves most writes an allocation.
    spare: Option<Box<Forecast>>,
}

impl Recorder {
    pub fn new(store: Store, gauges: &'static dyn Gauges) -> Self {
        Self { store, allowance: Allowance::default(), gauges, forecasts: HashTable::new(), spare: None }
    }

    #[inline]
    pub fn forecast(&self, id: Id) -> Option<&Forecast> {
        self.forecasts.find(id.table_hash(), |&(other, _)| other == id).map(|(_, forecast)| &**forecast)
    }

    /// Lets `body` have the key's forecast, which is closed and empty if there was none. It is kept unless it is spent.
    #[inline]
    pub fn with_forecast<T>(&mut self, id: Id, body: impl FnOnce(&mut Self, &mut Forecast) -> T) -> T {
        let (mut forecast, counted) =
            match self.forecasts.find_entry(id.table_hash(), |&(other, _)| other == id) {
                Ok(found) => {
                    let ((_, forecast), _) = found.remove();
                    let counted = forecast.bytes();
                    (forecast, counted)
                }
                Err(_) => (self.spare.take().unwrap_or_else(|| Box::new(Forecast::new())), 0),
            };
        let outcome = body(self, &mut forecast);
        self.store.forecast_bytes -= counted;
        if forecast.is_spent() {
            forecast.reset();
            self.spare = Some(forecast);
        } else {
            self.store.forecast_bytes += forecast.bytes();
            self.forecasts.insert_unique(id.table_hash(), (id, forecast), |(id, _)| id.table_hash());
        }
        outcome
    }

    /// Compares the forecasts that are closed with their keys.
    pub fn compare_closed(&mut self, server: &mut impl Observed) {
        let closed = self.forecasts.iter().filter(|(_, forecast)| forecast.is_due());
        for id in Vec::from_iter(closed.map(|&(id, _)| id)) {
            self.with_forecast(id, |recorder, forecast| recorder.look_up(id, forecast, server));
        }
    }

    /// Drops the forecasts of histories that have gone.
    pub fn tidy(&mut self) {
        self.forecasts.retain(|&mut (id, _)| self.store.get(id).is_some());
        self.store.forecast_bytes = self.forecasts.iter().map(|(_, forecast)| forecast.bytes()).sum();
        self.forecasts.shrink_to_fit(|(id, _)| id.table_hash());
    }

    pub fn meter(&self) -> Meter {
        self.allowance.meter(&self.store.policy, self.gauges)
    }

    /// Gives up all of a key's moments.
    pub fn lose(&mut self, id: Id, cause: Loss) {
        self.store.change(id, |history, timeline| history.lose(cause, timeline));
    }

    /// The same for each key that `is_affected`.
    pub fn lose_all(&mut self, cause: Loss, is_affected: impl Fn(&KeyHistory) -> bool) {
        for id in
            Vec::from_iter(self.store.all().filter(|(_, history)| is_affected(history)).map(|(id, _)| id))
        {
            self.lose(id, cause);
        }
    }

    /// Notes an event of a key, for which no forecast may be used if it is `distrusted`.
    #[inline]
    pub fn on_event(&mut self, id: Id, forecast: &mut Forecast, event: Event, distrusted: Option<Loss>) {
        let outcome = match (event, self.store.get(id).map(KeyHistory::contents), distrusted) {
            (_, Some(Contents::Hidden(..)), _) => Err(Loss::Hidden),
            (Event::Store, Some(Contents::Counted(0)), _) => return forecast.expect_replacement(),
            (Event::Addition, _, Some(cause)) => Err(cause),
            (Event::Removal | Event::Pop, _, Some(cause)) => {
                forecast.miss_removals(cause);
                forecast.explain(event)
            }
            _ => forecast.explain(event),
        };
        if let Err(cause) = outcome {
            self.lose(id, cause);
        }
    }

    /// Like [`Self::sync`], for a key that is not open.
    #[inline]
    pub fn look_up(&mut self, id: Id, forecast: &mut Forecast, server: &mut impl Observed) {
        let Some((database, name)) =
            self.store.get(id).map(|history| (history.database, history.name.clone()))
        else {
            return forecast.clear();
        };
        server.peek(database, &name, |set| self.sync(id, forecast, set.as_deref()));
    }

    /// Records what has changed in the key, which is `live` now.
    #[inline]
    pub fn sync(&mut self, id: Id, forecast: &mut Forecast, live: Option<&impl SortedSet>) {
        let Some(contents) = self.store.get(id).map(KeyHistory::contents) else { return forecast.clear() };
        match (contents, live) {
            (Contents::Counted(1..) | Contents::Hidden(..), None) => {
                self.store.change(id, |history, timeline| history.hide(timeline));
            }
            (Contents::Hidden(..), Some(_)) => self.start_over(id, forecast, live, Loss::Hidden),
            (Contents::Unknown, _) => self.adopt(id, forecast, live),
            // Whatever has been written to it meanwhile has gone or has expired.
            (Contents::Counted(0), None) => forecast.pass_over_writes(),
            (Contents::Counted(0), Some(set)) if forecast.may_replace() => {
                self.take_as_new(id, forecast, set)
            }
            (Contents::Counted(counted), Some(set)) if counted == set.size() && !forecast.is_written() => {}
            (Contents::Counted(counted), Some(set)) => match self.record_forecast(id, forecast, set) {
                Ok(()) => self.check_size(id, forecast, set, counted == 0),
                Err(cause) => self.start_over(id, forecast, live, cause),
            },
        }
        forecast.mark_seen();
    }

    /// Like [`Self::sync`], for a reader.
    #[inline]
    pub fn sync_for_reader(&mut self, id: Id, live: Option<&impl SortedSet>) {
        self.with_forecast(id, |recorder, forecast| {
            if forecast.take_overrun() {
                recorder.lose(id, Loss::Unforeseen);
            }
            recorder.sync(id, forecast, live);
            forecast.mark_read(recorder.store.timeline.now());
        });
    }

    /// For a reader that starts from the key as its call sees it. To that call a hidden key is empty.
    pub fn take_hidden_as_empty(&mut self, id: Id) {
        if let Some(Contents::Hidden(..)) = self.store.get(id).map(KeyHistory::contents) {
            self.store.change(id, |history, timeline| {
                history.lose(Loss::Hidden, timeline);
                history.replace(0, timeline);
            });
            self.with_forecast(id, |_, forecast| forecast.rebase(|_| None));
        }
    }

    /// Gives up all moments, and goes on from the key as it is `live`.
    fn start_over(&mut self, id: Id, forecast: &mut Forecast, live: Option<&impl SortedSet>, cause: Loss) {
        self.lose(id, cause);
        self.adopt(id, forecast, live);
    }

    /// Records the entries of a set that is going away.
    pub fn on_departure(&mut self, id: Id, old: &mut impl SortedSet, departure: Departure) {
        self.with_forecast(id, |recorder, forecast| {
            let Some(history) = recorder.store.get(id).filter(|history| history.is_recording()) else {
                return;
            };
            match (history.contents(), departure) {
                // No reader has seen any of its entries, but a merge may take them for new in another key.
                (Contents::Counted(0), _) if forecast.may_replace() => {
                    recorder.store.change(id, KeyHistory::lose_followers);
                    return forecast.pass_over_writes();
                }
                (Contents::Counted(0), _) => return forecast.pass_over_writes(),
                (Contents::Unknown, _) => {}
                (_, Departure::Eviction) => recorder.lose(id, Loss::Evicted),
                // It has been away, so this is not the set that history knew.
                (Contents::Hidden(..), Departure::Other) => recorder.lose(id, Loss::Hidden),
                (_, Departure::Expiry | Departure::Other) => {
                    let hidden_since = recorder.store.change(id, |history, _| history.reveal()).flatten();
                    // A command that removes the last member raises its event after this.
                    if old.size() == 0 {
                        _ = forecast.explain(Event::Removal);
                    }
                    recorder.sync(id, forecast, Some(&*old));
                    if let Err(cause) = recorder.record_entries(id, old, hidden_since) {
                        recorder
                            .store
                            .change(id, |history, timeline| history.lose_removals(0, cause, timeline));
                    }
                }
            }
            recorder.store.change(id, |history, timeline| history.replace(0, timeline));
            forecast.rebase(|_| None);
        });
    }

    /// For a set that has been renamed, copied or stored into place, with no event that names its members.
    fn take_as_new(&mut self, id: Id, forecast: &mut Forecast, set: &impl SortedSet) {
        self.store.change(id, KeyHistory::lose_followers);
        self.adopt(id, forecast, Some(set));
    }

    /// Takes the key's entries as new, so that no snapshot so far holds any of them.
    fn adopt(&mut self, id: Id, forecast: &mut Forecast, live: Option<&impl SortedSet>) {
        self.store.change(id, |history, timeline| history.replace(live.map_or(0, SortedSet::size), timeline));
        if forecast.scope().is_none() {
            forecast.clear();
        } else if let Err(cause) = self.pay(forecast.len()) {
            forecast.cut_short(cause);
            forecast.clear();
        } else {
            forecast.rebase(|member| live?.score(member));
        }
    }

    #[inline]
    fn record_forecast(&mut self, id: Id, forecast: &mut Forecast, set: &impl SortedSet) -> Result<(), Loss> {
        if !forecast.is_written() {
            return Ok(());
        } else if forecast.needs_payment() {
            self.pay(forecast.len())?;
        }
        forecast.compare(|member| set.score(member), |edit| self.store.record(id, edit))
    }

    /// Accounts for a key whose size is not what its changes add up to.
    #[inline]
    fn check_size(&mut self, id: Id, forecast: &mut Forecast, set: &impl SortedSet, was_empty: bool) {
        let Some(Contents::Counted(counted)) = self.store.get(id).map(KeyHistory::contents) else { return };
        let len = set.size();
        match len.cmp(&counted) {
            Ordering::Equal => {}
            Ordering::Greater if was_empty => self.take_as_new(id, forecast, set),
            Ordering::Greater => self.start_over(id, forecast, Some(set), Loss::Unforeseen),
            Ordering::Less => {
                if let Err(cause) = forecast.shortfall().map_or_else(|| self.find_removals(id, set), Err) {
                    self.store.change(id, |history, timeline| history.lose_removals(len, cause, timeline));
                }
            }
        }
    }

    /// Records removals that no forecast has. A pop that was blocked passes no filter when it is served. But its key
    /// has just been empty, so the log has every entry that it can have taken.
    fn find_removals(&mut self, id: Id, set: &impl SortedSet) -> Result<(), Loss> {
        let history =
            self.store.get(id).filter(|history| history.needs_removals()).ok_or(Loss::Unforeseen)?;
        let (log, first) = (history.log(), history.first_change_since_empty().ok_or(Loss::Unforeseen)?);
        self.allowance.take((log.len() - first) as u64 * ENTRY_NANOS, &self.store.policy)?;
        let is_gone = |change: &&Change| {
            log.last_changed(&change.member) == Some(change.tick) && set.score(&change.member).is_none()
        };
        let entry = |change: &Change| Some((change.member.clone(), change.new_entry()?.score));
        let gone = Vec::from_iter(log.runs_from(first).flatten().filter(is_gone).filter_map(entry));
        for (member, score) in &gone {
            self.store.record(id, Edit { member, old: Some(*score), new: None, backdated_to: None });
        }
        let is_whole = self.store.get(id).map(KeyHistory::contents) == Some(Contents::Counted(set.size()));
        if is_whole { Ok(()) } else { Err(Loss::Unforeseen) }
    }

    /// Records that all of a set's entries go. Work that will not fit is not begun.
    fn record_entries(
        &mut self,
        id: Id,
        old: &mut impl SortedSet,
        backdated_to: Option<Tick>,
    ) -> Result<(), Loss> {
        let needs_removals = |store: &Store| store.get(id).is_some_and(KeyHistory::needs_removals);
        if old.size() == 0 {
            return Ok(());
        } else if old.size() > self.store.policy.max_removed || !needs_removals(&self.store) {
            return Err(Loss::TooLarge);
        } else if old.size() * Log::CHANGE_BYTES > self.store.limit {
            return Err(Loss::Memory);
        }
        let (mut meter, mut outcome) = (self.meter(), Ok(()));
        meter.check(old.size() as u64 * ENTRY_NANOS)?;
        scan_from_end(old, Direction::Ascending);
        old.take_while(|entry| {
            self.store
                .record(id, Edit { member: entry.member, old: Some(entry.score), new: None, backdated_to });
            outcome = if needs_removals(&self.store) {
                meter.take(entry_nanos(entry.member))
            } else {
                Err(Loss::Memory)
            };
            outcome.is_ok()
        });
        self.allowance.charge(meter);
        outcome
    }

    /// Charges for looking up this many members.
    fn pay(&mut self, members: usize) -> Result<(), Loss> {
        self.allowance.take(members as u64 * LOOK_UP_NANOS, &self.store.policy)
    }
}
