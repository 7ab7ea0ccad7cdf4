//! Walks that are audited, and writers that try to upset them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use redis::{Cmd, Value};

use crate::{Client, Entry, Server, command, entries, parse};

/// Entries that no writer touches, in order: a quarter each with no ties and in ties of 10, and half in one tie.
pub fn stable_entries(len: usize) -> Vec<Entry> {
    (0..len).map(|n| Entry::new(score(n, len), format!("{n:06}"))).collect()
}

fn score(n: usize, len: usize) -> f64 {
    (if n < len / 4 { n } else { (n / 10 * 10).clamp(len / 4, len / 2) }) as f64
}

/// Adds, rescores, removes and trims members of its own in among [`stable_entries`].
pub struct Writer {
    random: fastrand::Rng,
    len: usize,
}

impl Writer {
    pub fn new(len: usize, seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), len }
    }

    pub fn next_write(&mut self, key: &str) -> Cmd {
        let member = format!("{:06}+", self.random.usize(..self.len));
        command(&match self.random.u8(..100) {
            0 => format!("ZREMRANGEBYSCORE {key} -inf (0"),
            1..10 => format!("ZADD {key} -{} {member}", self.random.u8(1..4)),
            10..55 => format!("ZADD {key} {} {member}", score(self.random.usize(..self.len), self.len)),
            _ => format!("ZREM {key} {member}"),
        })
    }
}

/// Runs `body` while a thread for each of `keys` writes to it, and returns the number of writes.
pub fn with_writers(server: &Server, keys: &[&str], len: usize, body: impl FnOnce()) -> usize {
    /// Stops the writers even if `body` panics.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    let write = |key: &str, seed: u64| {
        let (mut client, mut writer) = (server.client(), Writer::new(len, seed));
        let writes = (0..).take_while(|_| !is_over.load(Relaxed));
        writes.map(|_: usize| client.send::<Value>(&writer.next_write(key))).count()
    };
    thread::scope(|scope| {
        let stop = Stop(&is_over);
        let writers: Vec<_> =
            (0..).zip(keys).map(|(seed, key)| scope.spawn(move || write(key, seed))).collect();
        body();
        drop(stop);
        writers.into_iter().map(|writer| writer.join().unwrap()).sum()
    })
}

/// A walk from one end to the other, which may change its connection at any page.
pub struct Walk {
    /// The call up to its last word, `CURSOR` or `BEFORE`.
    call: String,
    cursor: Option<String>,
    pages: Vec<Vec<Entry>>,
}

/// What a walk got wrong. The default is nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audit {
    pub lost: usize,
    pub repeated: usize,
    pub out_of_order: usize,
}

impl Walk {
    /// One for each way through the order.
    pub fn every_way(call: &str) -> [Self; 4] {
        ["CURSOR", "REV CURSOR", "BEFORE", "REV BEFORE"].map(|way| Self {
            call: format!("{call} {way}"),
            cursor: Some("0".into()),
            pages: Vec::new(),
        })
    }

    pub fn is_done(&self) -> bool {
        self.cursor.is_none()
    }

    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    /// Reads one more page, if there is one.
    pub fn step(&mut self, send: impl FnOnce(&Cmd) -> Result<Value, String>) {
        if let Some(cursor) = &self.cursor {
            let (next, items): (String, Value) =
                parse(send(&command(&format!("{} {cursor} WITHSCORES", self.call))).unwrap());
            self.pages.push(entries(items));
            self.cursor = (next != "0").then_some(next);
        }
    }

    pub fn finish(&mut self, client: &mut Client) {
        while !self.is_done() {
            self.step(|command| client.try_send(command));
        }
    }

    pub fn audit(mut self, stable: &[Entry]) -> Audit {
        if self.call.ends_with("BEFORE") {
            self.pages.reverse();
        }
        let seen: Vec<&Entry> = self.pages.iter().flatten().collect();
        let mut times: HashMap<&[u8], usize> = HashMap::new();
        for entry in &seen {
            *times.entry(&entry.member).or_default() += 1;
        }
        let times = || stable.iter().map(|entry| times.get(entry.member.as_slice()).copied().unwrap_or(0));
        let rev = self.call.contains(" REV ");
        Audit {
            lost: times().filter(|&times| times == 0).count(),
            repeated: times().filter(|&times| times > 1).count(),
            out_of_order: seen.windows(2).filter(|pair| pair[0].order(pair[1], rev).is_ge()).count(),
        }
    }
}
