//! History under everything at once. A seeded simulation owns the clock, makes the limits tiny, and sends writes in
//! every way in which a server can run them. So the rare path is the common one.
//!
//! Its judge is in `readers`. A page is exact or lost. A follower has every entry once, or a gap. A copy
//! that has caught up equals its range. And a reader loses
//! its moment only after something that the manual gives as a cause, which the simulation notes as an *excuse*.

mod readers;
mod traffic;

use std::collections::BTreeMap;

use fastrand::Rng;
use model::{Bytes, Data};
use zpage_core::history::MaxMemory;

use crate::memory::Primary;
use crate::property::seeds;
use crate::simulation::Server;
use readers::{Excuse, Reader};

const KEYS: [&str; 3] = ["a", "b", "c"];
const RETENTION: u64 = 40;

/// Which limits are so low that ordinary writes reach them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tightness {
    memory: bool,
    removals: bool,
}

pub struct Chaos {
    random: Rng,
    server: Server,
    readers: Vec<Reader>,
    tightness: Tightness,
    /// Whether it also sends the writes that history does not outlast.
    is_hostile: bool,
    /// These keys were sure to have a history when the latest transaction was queued.
    known_when_queued: Vec<&'static str>,
    /// The excuses of this step, which also cover the readers that start in it.
    spoilt: Vec<(String, Excuse)>,
    /// How often each thing has happened, so that a test can tell that it has judged something.
    seen: BTreeMap<&'static str, usize>,
}

impl Chaos {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let tightness = Tightness { memory: random.u8(..4) == 0, removals: random.u8(..5) == 0 };
        let mut primary = Primary::new(Data::default(), "");
        let mut bytes = 1 << 26;
        match random.u8(..3) {
            _ if !tightness.memory => {}
            0 => primary.memory = Some((MaxMemory { bytes: 400_000, is_cache: random.bool() }, 380_000)),
            _ => bytes = random.usize(2000..12_000),
        }
        let scan = if tightness.removals { random.usize(1..5) } else { 100 };
        primary.configure(&format!("history-seconds {RETENTION} max-history-bytes {bytes} max-scan {scan}"));
        primary.is_replica = random.u8(..5) == 0;
        let (server, is_hostile) = (Server::with_history(primary), random.bool());
        println!("seed {seed}: {tightness:?}, hostile {is_hostile}, replica {}", server.is_replica);
        Self {
            random,
            server,
            readers: Vec::new(),
            tightness,
            is_hostile,
            known_when_queued: Vec::new(),
            spoilt: Vec::new(),
            seen: BTreeMap::new(),
        }
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    fn any_key(&mut self) -> &'static str {
        self.random.choice(KEYS).unwrap()
    }

    fn count(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    fn run(&mut self) {
        for _ in 0..150 {
            match self.random.u8(..20) {
                0 | 1 => self.add_reader(),
                2..9 => self.read(),
                9 => {
                    let seconds = self.random.choice([1, 1, 2, 15, 25, 70]).unwrap();
                    println!("{seconds} s pass");
                    self.server.pass(seconds);
                }
                10 | 11 if self.is_hostile => self.misbehave(),
                _ => self.behave(),
            }
            self.end_step();
        }
        self.finish_readers();
        self.server.pass(2 * RETENTION);
        assert_eq!(self.server.histories.size(), Some((0, 0)));
    }

    /// Ends a command or a transaction, after which the server serves its waiters.
    fn end_step(&mut self) {
        self.note_step();
        self.server.sleep();
        self.server.serve_waiters();
        self.check_waiters();
        let limit = self.server.limits[zpage_core::limits::Setting::MaxHistoryBytes];
        assert!(self.server.history_bytes() <= limit + limit / 10 + 200);
    }
}

fn show(argv: &[Bytes]) -> String {
    argv.join(&b' ').escape_ascii().to_string()
}

#[test]
fn every_reader_is_right_or_is_told_and_nothing_is_lost_without_cause() {
    let mut seen = BTreeMap::<_, usize>::new();
    for seed in seeds(600) {
        let mut chaos = Chaos::new(seed);
        chaos.run();
        for (what, times) in chaos.seen {
            *seen.entry(what).or_default() += times;
        }
    }
    println!("{seen:?}");
    for what in [
        "exact page",
        "lost snapshot",
        "late entry",
        "gap",
        "served waiter",
        "waiter with a gap",
        "removal",
        "lost copy",
    ] {
        assert!(seen.get(what) > Some(&20), "{what}: {seen:?}");
    }
}
