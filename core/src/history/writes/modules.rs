//! The commands of other modules.
//!
//! A module can rescore a member without any event, which nothing would show afterwards. So a key's moments are
//! given up when such a command runs on the key. The filter cannot tell whether it will run, since it does not even
//! know whether its client has authenticated. The server's statistics tell afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::allowance::Waste;
use super::recorder::Recorder;
use crate::error::Loss;
use crate::history::server::{Gauges, Observed, Tally};
use crate::history::store::Id;

/// Tells other modules' commands by their names. Most have a dot in them, and this knows the rest.
#[derive(Default)]
pub struct ModuleCommands {
    is_known: AtomicBool,
    /// Each name sets one bit of this, which turns most other commands away without the lock.
    sketch: AtomicU64,
    /// These are in lower case.
    names: Mutex<BTreeSet<Vec<u8>>>,
}

impl ModuleCommands {
    pub fn forget(&self) {
        self.is_known.store(false, Relaxed);
    }

    #[inline]
    pub fn contains(&self, name: &[u8], server: &mut impl Observed) -> bool {
        if !self.is_known.load(Relaxed) {
            self.learn(server);
        }
        let is_listed = || {
            self.names.lock().is_ok_and(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
        };
        name.iter().take(64).any(|&byte| byte == b'.')
            || self.sketch.load(Relaxed) & bit(name) != 0 && is_listed()
    }

    #[cold]
    fn learn(&self, server: &mut impl Observed) {
        self.is_known.store(true, Relaxed);
        // A subcommand is listed after its command and a bar.
        let command = |name: Vec<u8>| name.split(|&byte| byte == b'|').next().map(<[u8]>::to_ascii_lowercase);
        let names =
            server.module_commands().into_iter().filter_map(command).filter(|name| !name.contains(&b'.'));
        let names = BTreeSet::from_iter(names);
        self.sketch.store(names.iter().fold(0, |sketch, name| sketch | bit(name)), Relaxed);
        if let Ok(mut known) = self.names.lock() {
            *known = names;
        }
    }
}

#[inline]
fn bit(name: &[u8]) -> u64 {
    1 << ((usize::from(name.first().map_or(0, u8::to_ascii_lowercase)) * 5 + name.len()) % 64)
}

/// The commands that have named keys with a history, by their names in lower case.
#[derive(Default)]
pub struct Suspects(BTreeMap<Vec<u8>, Suspect>);

struct Suspect {
    /// It was counted before any of the commands came. An older count is as safe, but clears fewer of them.
    before: Tally,
    /// It may have written these since.
    keys: BTreeSet<Id>,
}

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.0.values().all(|suspect| suspect.keys.is_empty())
    }

    pub fn may_have_written(&self, id: Id) -> bool {
        self.0.values().any(|suspect| suspect.keys.contains(&id))
    }

    /// Notes a command that is about to run on these `keys`, unless the server refuses it.
    pub fn add(&mut self, command: &[u8], keys: &[Id], waste: &mut Waste, gauges: &dyn Gauges) {
        let name = command.to_ascii_lowercase();
        if self.0.get(&name).is_none_or(|suspect| suspect.keys.is_empty() && waste.allows(None, gauges)) {
            let before = tally(&name, waste, gauges);
            self.0.insert(name.clone(), Suspect { before, keys: BTreeSet::new() });
        }
        self.0.entry(name).and_modify(|suspect| suspect.keys.extend(keys));
    }

    /// Loses the moments of each key, unless its commands were refused. If they `may_run_later`, it stays suspect.
    pub fn judge(&mut self, recorder: &mut Recorder, waste: &mut Waste, may_run_later: bool) {
        for (name, suspect) in self.0.iter_mut().filter(|(_, suspect)| !suspect.keys.is_empty()) {
            let now = tally(name, waste, recorder.gauges);
            // That it has not run is not enough, as `CONFIG RESETSTAT` can make it look so.
            if now.runs != suspect.before.runs || now.refusals <= suspect.before.refusals {
                suspect.keys.iter().for_each(|&id| recorder.lose(id, Loss::OtherModule));
            }
            if !may_run_later {
                *suspect = Suspect { before: now, keys: BTreeSet::new() };
            }
        }
    }
}

fn tally(command: &[u8], waste: &mut Waste, gauges: &dyn Gauges) -> Tally {
    let started = gauges.thread_time();
    let tally = gauges.tally(command);
    waste.add(gauges.thread_time().saturating_sub(started), None, gauges);
    tally
}
