//! The core against the brute-force model.

use fastrand::Rng;
use model::moving::{self, Moving};
use model::suites::Suite;
use model::{Bytes, Data, Entry, Reply, Subject};

use crate::memory::{Host, Primary};

/// Each world picks a kind of server. An old one relays no scores, so pages go the plain way.
#[derive(Default)]
struct Core {
    is_resp3: bool,
    is_old: bool,
}

impl Subject for Core {
    fn load(&mut self, _: &Data, random: &mut Rng) {
        (self.is_resp3, self.is_old) =
            random.choice([(false, false), (true, false), (true, false), (false, true)]).unwrap();
    }

    fn write(&mut self, _: &[Bytes]) {}

    fn call(&mut self, data: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        Host { is_resp3: self.is_resp3, is_old: self.is_old, ..Host::new(data) }.call(argv)
    }

    fn is_resp3(&self) -> bool {
        self.is_resp3
    }

    fn reads_other_keys(&self) -> bool {
        !self.is_old
    }
}

model::test_every_suite!(|suite: Suite, seeds: u64| suite(&mut Core::default(), 1000..1000 + 3 * seeds));

impl Subject for Primary {
    fn load(&mut self, data: &Data, _: &mut Rng) {
        *self = Self::new(data.clone(), "");
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.run(argv);
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        self.call(argv)
    }

    fn is_resp3(&self) -> bool {
        false
    }

    fn reads_other_keys(&self) -> bool {
        true
    }
}

impl Moving for Primary {
    fn run(&mut self, commands: &[Vec<Bytes>], random: &mut Rng) {
        if random.bool() {
            _ = self.transact(commands)
        } else {
            commands.iter().for_each(|argv| self.run(argv))
        }
        if random.u8(..10) == 0 {
            self.wait(1);
        }
    }

    fn entries(&mut self, key: &str) -> Vec<Entry> {
        self.data.entries(key).to_vec()
    }
}

/// `SEEDS` sets how many, for a longer search.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

#[test]
fn every_snapshot_answers_as_a_copy_would() {
    moving::every_snapshot_answers_as_a_copy_would(&mut Primary::new(Data::default(), ""), seeds(60));
}

#[test]
fn a_follower_gets_every_entry_that_is_written_and_stays_once() {
    let subject = &mut Primary::new(Data::default(), "");
    moving::a_follower_gets_every_entry_that_is_written_and_stays_once(subject, seeds(60));
}

#[test]
fn a_copy_equals_its_range_whenever_it_has_caught_up() {
    let subject = &mut Primary::new(Data::default(), "");
    model::changes::a_copy_equals_its_range_whenever_it_has_caught_up(subject, seeds(60));
}
