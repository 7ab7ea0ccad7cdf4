//! The writes that a pause holds back.
//!
//! The filter sees such a write when it comes, and not when it runs. By then another command's forecast may be open,
//! which must not be taken to explain it. So until all held commands have run, their keys trust no forecast. The
//! server runs them before it next sleeps after the pause, which is certain only once it has slept twice.

use std::collections::BTreeSet;

use crate::history::key::KeyHistory;
use crate::history::store::Id;
use crate::moment::Tick;

/// There may be commands that are held.
pub struct Held {
    /// The keys that they are known to name.
    keys: BTreeSet<Id>,
    /// They may also name any key whose history has started after this tick.
    since: Tick,
    /// Whether the pause was over at the end of the last turn of the event loop, and none has been seen since.
    is_released: bool,
}

impl Held {
    /// Notes a command that may be held. It has these `keys` among the histories that had started by `since`.
    pub fn add(held: &mut Option<Self>, keys: &[Id], since: Tick) {
        let held = held.get_or_insert(Self { keys: BTreeSet::new(), since, is_released: false });
        held.keys.extend(keys);
        (held.since, held.is_released) = (held.since.min(since), false);
    }

    pub fn may_write(&self, id: Id, history: &KeyHistory) -> bool {
        history.started() > self.since || self.keys.contains(&id)
    }

    /// Notes that the server is seen to be paused.
    pub fn hold_on(&mut self) {
        self.is_released = false;
    }

    /// Notes the end of a turn of the event loop without a pause. Returns whether all of them have run.
    pub fn end_turn(&mut self) -> bool {
        std::mem::replace(&mut self.is_released, true)
    }
}
