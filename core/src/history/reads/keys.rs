//! Finds or starts the histories of a call's keys, and signs a moment for them.

use std::collections::BTreeSet;
use std::hash::Hasher;
use std::time::Duration;

use siphasher::sip::SipHasher24;

use crate::history::histories::Histories;
use crate::history::key::{KeyHistory, Timeline};
use crate::history::lock::Guard;
use crate::history::store::Id;
use crate::host::{Database, SortedSet};
use crate::moment::Tick;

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

impl<'a, N: AsRef<[u8]>> KeyNames<'a, N> {
    pub(super) fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        self.names.iter().map(AsRef::as_ref)
    }
}

/// What a moment is signed for. One kind must not pass for the other.
pub(super) enum Signed {
    Snapshot,
    Changes,
}

/// Why a call gets no history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unavailable {
    Off,
    /// There is no room for another.
    Full,
    /// A callback of the server has led to this call, in the middle of another.
    InUse,
}

impl Unavailable {
    /// What an option that cannot do without history needs.
    pub fn need(self) -> &'static str {
        match self {
            Self::Off => "history, which zpage.max-history-bytes 0 turns off",
            Self::Full => {
                "history, which has no room for another key within zpage.max-history-bytes and maxmemory"
            }
            Self::InUse => "history, which another call is using",
        }
    }
}

impl Histories {
    /// The histories of the keys, which are recording and up to date. `live` gives the keys that exist by their index.
    pub(super) fn track<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        now: Duration,
    ) -> Result<(Guard<'_>, Vec<Id>), Unavailable> {
        let mut guard = self.lock.take().ok_or(Unavailable::InUse)?;
        if guard.store().policy.max_bytes == 0 {
            return Err(Unavailable::Off);
        }
        guard.store_mut().set_time(now);
        let found = Vec::from_iter(keys.iter().map(|name| guard.store().find(keys.database, name)));
        guard.clear_suspicion(found.iter().flatten().copied());
        for (at, id) in found.iter().enumerate() {
            if let Some(id) = *id {
                guard.recorder.sync_for_reader(id, live(at));
            }
        }
        // Bringing one up to date can have made another give way.
        let is_recording = |&id: &Id| guard.store().get(id).is_some_and(KeyHistory::is_recording);
        let ids = match found.into_iter().map(|id| id.filter(is_recording)).collect() {
            Some(ids) => ids,
            None => start(&mut guard, keys, live)?,
        };
        Ok((guard, ids))
    }

    /// Lets `change` have those of the keys' histories that are there, which counts as a use of them.
    pub(super) fn use_each(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        change: impl Fn(&mut KeyHistory, &mut Timeline),
    ) {
        let Some(mut guard) = self.lock.take() else { return };
        for name in keys.iter() {
            if let Some(id) = guard.store().find(keys.database, name) {
                guard.store_mut().read(id, &change);
            }
        }
    }

    /// Starts the signature of a moment. The keys may come in any order.
    pub(super) fn signer(&self, what: Signed, keys: KeyNames<impl AsRef<[u8]>>, tick: Tick) -> impl Hasher {
        let mut hasher = SipHasher24::new_with_key(&self.secret);
        hasher.write_u8(what as u8);
        hasher.write_u64(tick);
        hasher.write_i32(keys.database);
        let mut add = |name: &[u8]| {
            hasher.write_usize(name.len());
            hasher.write(name);
        };
        if let [name] = keys.names {
            add(name.as_ref());
        } else {
            let mut sorted = Vec::from_iter(keys.iter());
            sorted.sort_unstable();
            sorted.into_iter().for_each(add);
        }
        hasher
    }
}

/// Starts the histories that the keys lack, all or none.
fn start<'s, S: SortedSet + 's>(
    guard: &mut Guard,
    keys: KeyNames<impl AsRef<[u8]>>,
    live: impl Fn(usize) -> Option<&'s S>,
) -> Result<Vec<Id>, Unavailable> {
    let found = Vec::from_iter(keys.iter().map(|name| guard.store().find(keys.database, name)));
    let new = keys.iter().zip(&found).filter(|(_, id)| id.is_none()).map(|(name, _)| name);
    if found.contains(&None)
        && !guard.store_mut().make_room(new, &BTreeSet::from_iter(found.iter().flatten().copied()))
    {
        return Err(Unavailable::Full);
    }
    let start_one = |(at, name): (usize, &[u8])| {
        let id = found[at].unwrap_or_else(|| guard.store_mut().add(keys.database, name));
        if !guard.store().get(id).is_some_and(KeyHistory::is_recording) {
            guard.start(id, name, live(at));
        }
        id
    };
    Ok(keys.iter().enumerate().map(start_one).collect())
}
