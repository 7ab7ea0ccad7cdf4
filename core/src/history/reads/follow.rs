//! Says where a follower stands, and keeps what it will need.

use std::time::Duration;

use super::keys::{KeyNames, Unavailable};
use super::late::{LateSearch, Source};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::history::histories::Histories;
use crate::history::key::Interest;
use crate::host::SortedSet;
use crate::moment::{Moment, Tick};
use crate::order::{Direction, Position, Span};

/// A follower as its call comes.
pub struct Follower<'a> {
    pub moment: Option<Moment>,
    pub position: Option<&'a Position>,
    pub travel: Direction,
    /// Whether the call may wait.
    pub waits: bool,
}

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
    /// Starts or keeps the keys' histories for a follower. `live` gives the keys that exist by their index.
    pub(crate) fn follow<'s, S: SortedSet + 's>(
        &self,
        keys: KeyNames<impl AsRef<[u8]>>,
        live: impl Fn(usize) -> Option<&'s S>,
        Follower { moment: given, position, travel, waits }: Follower,
        now: Duration,
    ) -> Result<Standing, Unavailable> {
        let (mut guard, ids) = self.track(keys, live, now)?;
        let store = guard.store_mut();
        let own = given.filter(|given| given.process == self.process && given.tick <= store.timeline.now());
        let (mut last, mut is_lost) = (own.map_or(0, |own| own.tick), given.is_some() && own.is_none());
        let retention = store.policy.retention;
        for id in ids {
            store.read(id, |history, timeline| {
                is_lost |= own.is_some_and(|own| {
                    own.tick < history.followers.floor()
                        || own.is_snapshot() && history.size_at(own.tick).is_err()
                });
                let key_last = history.last_tick();
                last = last.max(key_last);
                history.seal(timeline);
                let followers = &mut history.followers;
                followers.renew(own.map_or(key_last, |own| own.tick), interest(keys), now, retention);
                if let Some(position) = position {
                    followers.extend_reach(position.entry(), travel);
                    if waits {
                        followers.add_waiter();
                    }
                }
            });
        }
        Ok(Standing {
            now: Moment { process: self.process, tick: last, signature: None },
            late_after: own.map(|own| own.tick).filter(|&tick| tick < last),
            is_lost,
        })
    }

    /// Notes that a follower of the keys has been given `position`.
    pub(crate) fn hand_out(&self, keys: KeyNames<impl AsRef<[u8]>>, position: &Position, travel: Direction) {
        self.use_each(keys, |history, _| history.followers.extend_reach(position.entry(), travel));
    }

    /// Keeps a moment for a follower that waits.
    pub(crate) fn renew(&self, keys: KeyNames<impl AsRef<[u8]>>, moment: Moment, now: Duration) {
        let Some(retention) = self.retention() else { return };
        self.use_each(keys, |history, _| {
            if history.is_recording() {
                history.followers.renew(moment.tick, interest(keys), now, retention);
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
        let guard = self.lock.take().ok_or(Error::Panicked)?;
        let source = |(at, name)| {
            let history = guard.store().find(keys.database, name).and_then(|id| guard.store().get(id));
            Source { history, live: live(at) }
        };
        search.read(&Vec::from_iter(keys.iter().enumerate().map(source)), behind, most, entries, ticks)
    }
}

fn interest<N>(keys: KeyNames<N>) -> Interest {
    if keys.names.len() > 1 { Interest::Removals } else { Interest::Arrivals }
}
