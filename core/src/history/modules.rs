//! The commands of other modules.
//!
//! A module can rescore a member without any event, which nothing would show afterwards. So a key's moments are
//! given up when such a command names the key. Most have a dot in their name, and this knows the rest.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::server::Observed;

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
        self.names.lock().into_iter().for_each(|mut known| known.clone_from(&names));
    }
}

#[inline]
fn bit(name: &[u8]) -> u64 {
    1 << ((usize::from(name.first().map_or(0, u8::to_ascii_lowercase)) * 5 + name.len()) % 64)
}
