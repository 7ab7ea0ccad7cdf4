//! Which node of a cluster has a slot.
//!
//! redis-rs does not show that. It also reads the slots again only when it is redirected, which a primary that hangs
//! never does, nor for its blocking connection a dead one. So a pager keeps a table of its own, reads it anew from the
//! other nodes when one fails, and sends by address to the slots that have changed hands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};
use zpage_core::slot;

use crate::transport::Address;

/// A table that overrules the driver's is read again at this age, as the driver hides redirections.
const LIFETIME: Duration = Duration::from_secs(10);

/// The primary of each run of slots, by the first of them.
type Primaries = BTreeMap<u16, Address>;

#[derive(Default)]
pub(crate) struct Routes {
    /// These are the slots as the driver has found them too.
    first: Primaries,
    latest: Primaries,
    nodes: BTreeSet<Address>,
    read_at: Option<Instant>,
}

impl Routes {
    pub fn primary_of(&self, key: &[u8]) -> Option<&Address> {
        owner(&self.latest, key)
    }

    /// The key's primary, if the driver may not know it.
    pub fn detour(&self, key: &[u8]) -> Option<&Address> {
        self.primary_of(key).filter(|&primary| owner(&self.first, key) != Some(primary))
    }

    /// Whether the table should be read before a request for `key`.
    pub fn is_due(&self, key: &[u8]) -> bool {
        self.read_at.is_none_or(|then| self.detour(key).is_some() && then.elapsed() >= LIFETIME)
    }

    /// It is true at most once a second, however many readers ask.
    pub fn may_doubt(&mut self) -> bool {
        let is_old = self.read_at.is_some_and(|then| then.elapsed() >= Duration::from_secs(1));
        if is_old {
            self.read_at = Some(Instant::now());
        }
        is_old
    }

    /// The nodes to ask once the primary of `key` has failed, in a random order.
    pub fn others(&self, key: &[u8]) -> Vec<Address> {
        let mut others =
            Vec::from_iter(self.nodes.iter().filter(|&node| Some(node) != self.primary_of(key)).cloned());
        fastrand::shuffle(&mut others);
        others
    }

    /// Takes in the reply to `CLUSTER SLOTS`. Nodes that announce no address are left to the driver.
    pub fn learn(&mut self, reply: Value) {
        let address = |node: &Value| {
            let [host, port, ..] = node.as_sequence()? else { return None };
            let host = String::from_redis_value_ref(host).ok().filter(|host| !matches!(&**host, "" | "?"))?;
            Some((host, u16::from_redis_value_ref(port).ok()?))
        };
        (self.latest, self.nodes, self.read_at) = (Primaries::new(), BTreeSet::new(), Some(Instant::now()));
        for run in reply.as_sequence().unwrap_or_default().iter().filter_map(Value::as_sequence) {
            let [start, _, nodes @ ..] = run else { continue };
            self.latest.extend(u16::from_redis_value_ref(start).ok().zip(nodes.first().and_then(address)));
            self.nodes.extend(nodes.iter().filter_map(address));
        }
        if self.first.is_empty() {
            self.first = self.latest.clone();
        }
    }
}

fn owner<'a>(primaries: &'a Primaries, key: &[u8]) -> Option<&'a Address> {
    primaries.range(..=slot::of_key(key)).next_back().map(|(_, address)| address)
}
