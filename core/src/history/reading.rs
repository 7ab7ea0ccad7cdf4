//! What a call does with the histories of its keys. The keys are open, so that each history can be brought up to date.

use std::hash::Hasher;
use std::rc::Rc;
use std::time::Duration;

use siphasher::sip::SipHasher24;

use super::histories::Histories;
use super::key::KeyHistory;
use super::late::{LateSearch, Source};
use super::past::{PastSet, Viewpoint};
use super::policy::Policy;
use super::store::{Id, Store};
use crate::entries::Entries;
use crate::error::{Error, Loss, Result};
use crate::host::{Database, SortedSet};
use crate::moment::{Moment, Tick};
use crate::order::{Direction, Position, Span};

const BUSY: Error = Error::SnapshotLost(Loss::Event("history is in use by another call"));

/// A call's keys, each once.
pub struct KeyNames<'a, N> {
    pub database: Database,
    pub names: &'a [N],
}

impl<N> Clone for KeyNames<'_, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for KeyNames<'_, N> {}

/// What history says to a follower.
pub struct Standing {
    /// This is its moment once it has had all late entries.
    pub now: Moment,
    /// The tick after which there may be late entries for it, if it has a moment of this server.
    pub late_after: Option<Tick>,
    /// Whether it came with a moment that is not here, or not for all its keys.
    pub is_lost: bool,
}

impl Histories {
    /// Opens a snapshot of the keys, of which `live` gives those that exist by their index.
    pub(crate) fn open_snapshot<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        now: Duration,
    ) -> Result<Moment> {
        let store = &mut self.vault.lock().ok_or(BUSY)?.store;
        if store.timeline.policy.max_bytes == 0 {
            return Err(Error::SnapshotNeeds("history, which zpage.max-history-bytes 0 turns off"));
        }
        let ids = Vec::from_iter(
            (0..keys.names.len()).map(|at| track(store, keys.database, keys.names[at].as_ref(), live(at))),
        );
        for &id in &ids {
            store.change(id, |key, timeline| {
                // To this call the key is missing, so its snapshot is of an empty key.
                if std::mem::take(&mut key.is_hidden) {
                    key.history.lose(Loss::Event("a key had expired, and was not deleted yet"), timeline);
                    key.history.replace(0, timeline);
                    key.forecast.members().for_each(|(_, score)| *score = None);
                }
            });
        }
        let tick = store.timeline.now;
        for id in ids {
            store.change(id, |key, timeline| key.history.open_snapshot(tick, now, &timeline.policy));
        }
        Ok(Moment { process: self.process, tick, signature: Some(self.sign(keys, tick)) })
    }

    /// Fails unless this server has opened the snapshot, on these keys.
    pub(crate) fn check_snapshot(&self, keys: KeyNames<impl AsRef<[u8]>>, moment: Moment) -> Result<()> {
        if moment.process != self.process {
            Err(Error::SnapshotLost(Loss::OtherProcess))
        } else if moment.signature != Some(self.sign(keys, moment.tick)) {
            Err(Error::SnapshotLost(Loss::OtherKeys))
        } else {
            Ok(())
        }
    }

    /// The indexes of the keys that may still hold entries of a snapshot. The others can have any type by now.
    pub(crate) fn keys_to_open(&self, keys: KeyNames<impl AsRef<[u8]>>, tick: Tick) -> Result<Vec<usize>> {
        let store = &self.vault.lock().ok_or(BUSY)?.store;
        let is_needed = |&at: &usize| {
            let key = store.find(keys.database, keys.names[at].as_ref()).and_then(|id| store.get(id));
            key.is_some_and(|key| key.history.replaced_at <= tick && key.history.size_at(tick) > Some(0))
        };
        Ok((0..keys.names.len()).filter(is_needed).collect())
    }

    /// Passes on each key that had entries at the viewpoint. `live` has those that were opened, with their indexes.
    pub(crate) fn past_sets<'k, S: SortedSet>(
        &'k self,
        keys: KeyNames<impl AsRef<[u8]>>,
        view: &'k Viewpoint<'k>,
        live: Vec<(usize, S)>,
        now: Duration,
        mut each: impl FnMut(usize, PastSet<'k, S>),
    ) -> Result<()> {
        let (mut guard, mut live, mut found) =
            (self.vault.lock().ok_or(BUSY)?, live.into_iter().peekable(), Vec::new());
        for (at, name) in keys.names.iter().enumerate() {
            let set = live.next_if(|(index, _)| *index == at).map(|(_, set)| set);
            let id = guard.store.find(keys.database, name.as_ref());
            let held = id.and_then(|id| {
                guard.store.change(id, |key, timeline| {
                    let is_live =
                        key.history.replaced_at <= view.tick && key.history.size_at(view.tick) > Some(0);
                    if is_live {
                        key.sync(set.as_ref(), timeline);
                    }
                    let size = key.history.use_snapshot(view.tick, now, &timeline.policy)?;
                    let is_live = is_live && key.history.replaced_at <= view.tick;
                    match is_live && key.is_hidden {
                        true => Err(Loss::Event(
                            "a key has gone without notice, or has expired and is not deleted yet",
                        )),
                        false => Ok((at, id, size, set.filter(|_| is_live))),
                    }
                })
            });
            found.push(held.unwrap_or(Err(Loss::Forgotten)).map_err(Error::SnapshotLost)?);
        }
        let guard = Rc::new(guard);
        for (at, id, size, set) in found.into_iter().filter(|&(_, _, size, _)| size > 0) {
            each(at, PastSet::new(view, Rc::clone(&guard), id, size, set));
        }
        Ok(())
    }

    /// Counts the memory of the anchors that a call has left.
    pub(crate) fn count_anchors(&self, keys: KeyNames<impl AsRef<[u8]>>) {
        self.change_each(keys, |_, _| {});
    }

    /// Starts or keeps the keys' histories for a follower, which has the `given` moment and is at `position`.
    /// `None` if history is off.
    pub(crate) fn follow<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        given: Option<Moment>,
        position: Option<(&Position, Direction)>,
        now: Duration,
    ) -> Option<Standing> {
        let store = &mut self.vault.lock()?.store;
        if store.timeline.policy.max_bytes == 0 {
            return None;
        }
        let own = given.filter(|given| given.process == self.process && given.tick <= store.timeline.now);
        let (mut last, mut is_lost) = (own.map_or(0, |own| own.tick), given.is_some() && own.is_none());
        let mut has_news = false;
        for (at, name) in keys.names.iter().enumerate() {
            let id = track(store, keys.database, name.as_ref(), live(at));
            store.change(id, |key, timeline| {
                let history = &mut key.history;
                let key_last = history.last_tick();
                if let Some(own) = own {
                    is_lost |=
                        own.tick < history.floor || own.is_snapshot() && history.size_at(own.tick).is_none();
                    has_news |= key_last > own.tick;
                }
                last = last.max(key_last);
                history.use_moment(
                    own.map_or(key_last, |own| own.tick),
                    keys.names.len() > 1,
                    now,
                    &timeline.policy,
                );
                position.into_iter().for_each(|(position, travel)| history.extend_reach(position, travel));
            });
        }
        let late_after = own.filter(|_| has_news).map(|own| own.tick);
        Some(Standing {
            now: Moment { process: self.process, tick: last, signature: None },
            late_after,
            is_lost,
        })
    }

    /// Notes that a follower of the keys has been given `position`.
    pub(crate) fn hand_out(&self, keys: KeyNames<impl AsRef<[u8]>>, position: &Position, travel: Direction) {
        self.change_each(keys, |history, _| history.extend_reach(position, travel));
    }

    /// Keeps a moment for a follower that waits.
    pub(crate) fn renew(&self, keys: KeyNames<impl AsRef<[u8]>>, moment: Moment, now: Duration) {
        self.change_each(keys, |history, policy| {
            if history.is_recording() {
                history.use_moment(moment.tick, keys.names.len() > 1, now, policy);
            }
        });
    }

    /// Goes on with a search for late entries. See [`LateSearch::read`].
    pub(crate) fn read_late<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        search: &mut LateSearch,
        (behind, most): (Span, usize),
        (entries, ticks): (&mut Entries, &mut Vec<Tick>),
    ) -> Result<()> {
        let guard = self.vault.lock().ok_or(Error::Panicked)?;
        let source = |(at, name): (usize, &_)| {
            let key = guard.store.find(keys.database, AsRef::as_ref(name)).and_then(|id| guard.store.get(id));
            Source { history: key.map(|key| &key.history), live: live(at) }
        };
        search.read(&Vec::from_iter(keys.names.iter().enumerate().map(source)), behind, most, entries, ticks)
    }

    fn change_each(&self, keys: KeyNames<impl AsRef<[u8]>>, change: impl Fn(&mut KeyHistory, &Policy)) {
        let Some(mut guard) = self.vault.lock() else { return };
        for name in keys.names {
            if let Some(id) = guard.store.find(keys.database, name.as_ref()) {
                guard.store.change(id, |key, timeline| change(&mut key.history, &timeline.policy));
            }
        }
    }

    /// The keys may come in any order.
    fn sign(&self, keys: KeyNames<impl AsRef<[u8]>>, tick: Tick) -> u64 {
        let mut hasher = SipHasher24::new_with_key(&self.secret);
        hasher.write_u64(tick);
        hasher.write_i32(keys.database);
        let mut add = |name: &[u8]| {
            hasher.write_usize(name.len());
            hasher.write(name);
        };
        if let [name] = keys.names {
            add(name.as_ref());
        } else {
            let mut sorted = Vec::from_iter(keys.names.iter().map(AsRef::as_ref));
            sorted.sort_unstable();
            sorted.into_iter().for_each(add);
        }
        hasher.finish()
    }
}

/// The key's history, which is recording and up to date.
fn track(store: &mut Store, database: Database, name: &[u8], live: Option<&impl SortedSet>) -> Id {
    let id = store.find_or_add(database, name);
    store.change(id, |key, timeline| {
        key.sync(live, timeline);
        if !key.history.is_recording() {
            key.forecast.clear();
            key.is_hidden = false;
            key.history.start(live.map_or(0, SortedSet::size), timeline);
        }
    });
    id
}
