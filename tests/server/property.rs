//! Seeded random walks against the brute-force model, with writes between the pages.

use fastrand::Rng;
use harness::{Client, Entry, Protocol, Server, Value, command};

use crate::exactness::{MEMBERS, SCORES, use_small_encoding};
use crate::model::{Answer, Bound, Query};

/// A key, and what it should hold.
struct World {
    client: Client,
    protocol: Protocol,
    random: Rng,
    /// The scores in use. With few of them, ties are deep.
    scores: Vec<f64>,
    set: Vec<Entry>,
}

impl World {
    fn new(server: &Server, protocol: Protocol, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let distinct = random.choice([1, 2, 3, 14]).unwrap();
        let scores = random.choose_multiple(SCORES, distinct);
        let mut world =
            Self { client: server.client_in(protocol), protocol, random, scores, set: Vec::new() };
        world.client.run("FLUSHALL");
        use_small_encoding(&mut world.client, world.random.bool());
        for _ in 0..world.random.choice([0, 3, 30, 200, 200]).unwrap() {
            let entry = world.any_entry();
            world.set.retain(|other| other.member != entry.member);
            world.set.push(entry);
        }
        world.client.add("k", &world.set);
        world
    }

    fn any_score(&mut self) -> f64 {
        *self.random.choice(&self.scores).unwrap()
    }

    fn any_entry(&mut self) -> Entry {
        let member = [self.random.choice(MEMBERS).unwrap(), self.random.choice(MEMBERS).unwrap()].concat();
        Entry::new(self.any_score(), member)
    }

    fn any_bound(&mut self) -> Option<Bound> {
        (self.random.u8(..4) == 0)
            .then(|| Bound { score: self.any_score(), is_exclusive: self.random.bool() })
    }

    fn any_query(&mut self) -> Query {
        Query {
            cursor: None,
            count: self.random.choice([1, 2, 7, 20, 70]).unwrap(),
            rev: self.random.bool(),
            min: self.any_bound(),
            max: self.any_bound(),
            with_scores: self.random.bool(),
        }
    }

    /// Removes `member`, or else adds or rescores it.
    fn disturb(&mut self, member: Vec<u8>) {
        self.set.retain(|entry| entry.member != member);
        if self.random.bool() {
            self.client.send::<Value>(command("ZREM k").arg(member));
        } else {
            let entry = Entry::new(self.any_score(), member);
            self.client.add("k", [&entry]);
            self.set.push(entry);
        }
    }

    fn check(&mut self, query: &Query) -> Answer {
        let answer = query.answer(&self.set, self.protocol);
        let reply = self.client.send(&query.command(&mut self.random));
        assert_eq!(answer.reply.read_alike(reply), answer.reply, "{query:?}");
        answer
    }
}

fn for_each_world(seeds: std::ops::Range<u64>, test: impl Fn(&mut World)) {
    let server = Server::start();
    for &protocol in server.protocols() {
        for seed in seeds.clone() {
            println!("seed {seed}, {protocol:?}");
            test(&mut World::new(&server, protocol, seed));
        }
    }
}

#[test]
fn a_walk_under_writes_returns_what_stayed_put_once_and_in_order() {
    for_each_world(0..150, |world| {
        let mut query = world.any_query();
        let mut stayed: Vec<Entry> =
            world.set.iter().filter(|entry| query.admits(entry.score)).cloned().collect();
        let mut seen = Vec::new();
        loop {
            let answer = world.check(&query);
            seen.extend(answer.page);
            let Some(next) = answer.next else { break };
            let at_cursor = world.random.bool().then(|| next.member.clone());
            for member in at_cursor.into_iter().chain([world.any_entry().member]) {
                stayed.retain(|entry| entry.member != member);
                world.disturb(member);
            }
            query.cursor = Some(next);
        }
        assert!(seen.is_sorted_by(|a, b| a.order(b, query.rev).is_lt()));
        assert!(stayed.iter().all(|entry| seen.contains(entry)));
    });
}
