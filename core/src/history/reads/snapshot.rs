//! Opens snapshots, and finds them again.

use std::hash::Hasher;
use std::iter;
use std::rc::Rc;
use std::time::Duration;

use super::keys::{KeyNames, Signed, Unavailable};
use super::past::{PastSet, Viewpoint};
use crate::error::{Error, Loss, Result};
use crate::history::histories::Histories;
use crate::history::key::{Contents, KeyHistory};
use crate::host::SortedSet;
use crate::moment::{Moment, Tick};

const IN_USE: Error = Error::SnapshotLost(Loss::Reentered);

impl Histories {
    /// Opens a snapshot of the keys, of which `live` gives those that exist by their index.
    pub(crate) fn open_snapshot<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        now: Duration,
    ) -> Result<Moment, Unavailable> {
        let (mut guard, ids) = self.track(keys, live, now)?;
        for &id in &ids {
            guard.recorder.take_hidden_as_empty(id);
        }
        let store = guard.store_mut();
        let (tick, retention) = (store.timeline.now(), store.policy.retention);
        for id in ids {
            store.read(id, |history, timeline| {
                history.open_snapshot(timeline);
                history.renew_snapshot(tick, now, retention);
            });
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
        let guard = self.lock.take().ok_or(IN_USE)?;
        let is_needed = |&at: &usize| {
            let id = guard.store().find(keys.database, keys.names[at].as_ref());
            id.and_then(|id| guard.store().get(id)).is_some_and(|history| shares_entries(history, tick))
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
        let (mut guard, mut live) = (self.lock.take().ok_or(IN_USE)?, live.into_iter().peekable());
        guard.store_mut().set_time(now);
        let mut found = Vec::with_capacity(keys.names.len());
        for (at, name) in keys.iter().enumerate() {
            let id = guard.store().find(keys.database, name).ok_or(Error::SnapshotLost(Loss::Forgotten))?;
            let set = live.next_if(|(index, _)| *index == at).map(|(_, set)| set);
            if guard.store().get(id).is_some_and(|history| shares_entries(history, view.tick)) {
                guard.clear_suspicion(iter::once(id));
                guard.recorder.sync_for_reader(id, set.as_ref());
            }
            found.push((id, set, 0));
        }
        // Bringing one key up to date can shed another's changes. So the moment is checked only now, and the lock
        // is then held for as long as the sets are read.
        let retention = guard.store().policy.retention;
        for (id, set, size) in &mut found {
            let held = guard.store_mut().read(*id, |history, _| {
                let size = history.size_at(view.tick)?;
                history.renew_snapshot(view.tick, now, retention);
                match (shares_entries(history, view.tick), history.contents()) {
                    (true, Contents::Hidden(..)) => return Err(Loss::Hidden),
                    (true, _) => {}
                    (false, _) => *set = None,
                }
                Ok(size)
            });
            *size = held.unwrap_or(Err(Loss::Forgotten)).map_err(Error::SnapshotLost)?;
        }
        let guard = Rc::new(guard);
        for (at, (id, set, size)) in found.into_iter().enumerate().filter(|&(_, (.., size))| size > 0) {
            each(at, PastSet::new(view, Rc::clone(&guard), id, size, set));
        }
        Ok(())
    }

    /// Counts the memory of the anchors that a call has left.
    pub(crate) fn count_anchors(&self, keys: KeyNames<impl AsRef<[u8]>>) {
        self.use_each(keys, |_, _| {});
    }

    fn sign(&self, keys: KeyNames<impl AsRef<[u8]>>, tick: Tick) -> u64 {
        self.signer(Signed::Snapshot, keys, tick).finish()
    }
}

/// Whether the live key may still hold entries of a snapshot.
fn shares_entries(history: &KeyHistory, tick: Tick) -> bool {
    history.replaced_at() <= tick && history.size_at(tick).is_ok_and(|size| size > 0)
}
