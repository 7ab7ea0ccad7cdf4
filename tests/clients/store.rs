//! The servers that a pager under test reads.

use harness::{Cluster, Cmd, Entry, Server, command};

pub trait Store {
    fn clear(&self);
    fn write(&self, command: &Cmd);
}

impl Store for Server {
    fn clear(&self) {
        self.client().run("FLUSHALL");
    }

    fn write(&self, command: &Cmd) {
        self.client().try_send(command).unwrap();
    }
}

impl Store for Cluster {
    fn clear(&self) {
        self.nodes.iter().for_each(Store::clear);
    }

    fn write(&self, command: &Cmd) {
        self.try_send(command).unwrap();
    }
}

/// Deals the entries out to the keys, and returns their members in order.
pub fn spread(store: &dyn Store, keys: &[&str], entries: &[Entry]) -> Vec<String> {
    for (index, key) in keys.iter().enumerate() {
        let mut zadd = command(&format!("ZADD {key}"));
        for entry in entries.iter().skip(index).step_by(keys.len()) {
            zadd.arg(entry.score).arg(&entry.member);
        }
        store.write(&zadd);
    }
    entries.iter().map(|entry| String::from_utf8(entry.member.clone()).unwrap()).collect()
}
