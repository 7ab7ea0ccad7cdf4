//! Seeded random walks against the brute-force model, with writes between the pages.

use fastrand::Rng;
use harness::{Client, Entry, Protocol, Server, Value, command};

use crate::exactness::{MEMBERS, SCORES, use_small_encoding};
use crate::model::{Answer, Bound, Position, Query, Start};

const FLAGS: [&str; 6] = ["REV", "PIN", "WITHSCORES", "WITHRANKS", "WITHCURSORS", "WITHINFO"];

/// Some keys, and what they should hold.
struct World {
    client: Client,
    protocol: Protocol,
    random: Rng,
    /// The scores in use. With few of them, ties are deep.
    scores: Vec<f64>,
    /// With more than one, they are paged by `ZMPAGE`.
    sets: Vec<Vec<Entry>>,
}

impl World {
    fn new(server: &Server, protocol: Protocol, seed: u64, keys: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let distinct = random.choice([1, 2, 3, 14]).unwrap();
        let scores = random.choose_multiple(SCORES, distinct);
        let mut world =
            Self { client: server.client_in(protocol), protocol, random, scores, sets: Vec::new() };
        world.client.run("FLUSHALL");
        use_small_encoding(&mut world.client, world.random.bool());
        for key in 0..keys {
            let mut set: Vec<Entry> = Vec::new();
            for _ in 0..world.random.choice([0, 3, 30, 200, 200]).unwrap() {
                let entry = world.any_entry();
                set.retain(|other| other.member != entry.member);
                set.push(entry);
            }
            world.client.add(&format!("k{key}"), &set);
            world.sets.push(set);
        }
        world
    }

    fn any_score(&mut self) -> f64 {
        *self.random.choice(&self.scores).unwrap()
    }

    fn any_entry(&mut self) -> Entry {
        let member = [self.random.choice(MEMBERS).unwrap(), self.random.choice(MEMBERS).unwrap()].concat();
        Entry::new(self.any_score(), member)
    }

    fn any_bound(&mut self) -> Bound {
        Bound { score: self.any_score(), is_exclusive: self.random.u8(..4) == 0 }
    }

    /// On an entry of the set, or where one could be.
    fn any_position(&mut self) -> Position {
        let set = self.random.choice(&self.sets).unwrap();
        let present = self.random.choice(set).filter(|_| self.random.bool()).cloned();
        Position {
            entry: present.unwrap_or_else(|| self.any_entry()),
            pin: (self.random.u8(..4) == 0).then(|| self.any_score()),
        }
    }

    /// A walk from one end, with no option that would leave a gap in it.
    fn any_walk(&mut self) -> Query {
        let keys = self.sets.len();
        let merged =
            (keys > 1).then(|| (0..self.random.usize(1..6)).map(|_| self.random.usize(..keys)).collect());
        Query {
            merged,
            start: if self.random.bool() { Start::Cursor(None) } else { Start::Before(None) },
            until: None,
            offset: None,
            count: self.random.choice([1, 2, 7, 20, 70]).unwrap(),
            min: (self.random.u8(..4) == 0).then(|| self.any_bound()),
            max: (self.random.u8(..4) == 0).then(|| self.any_bound()),
            flags: FLAGS
                .into_iter()
                .filter(|&flag| self.random.bool() && (keys == 1 || flag != "WITHRANKS"))
                .collect(),
        }
    }

    /// The options of which `combination` has the bits, with random values. `None` if they conflict.
    fn query(&mut self, start: usize, combination: usize) -> Option<Query> {
        let has = |bit: usize| combination >> bit & 1 == 1;
        let at = Some(self.any_position());
        let start = match start {
            0 => Start::Cursor(None),
            1 => Start::Cursor(at),
            2 => Start::Before(None),
            3 => Start::Before(at),
            _ if has(0) || has(1) => return None,
            _ => Start::Around(at?.entry.member),
        };
        let query = Query {
            start,
            until: has(0).then(|| self.any_position()),
            offset: has(1).then(|| self.random.choice([0, 1, 1, 5, 5, 40, i64::MAX]).unwrap()),
            min: has(2).then(|| self.any_bound()),
            max: has(3).then(|| self.any_bound()),
            flags: (4..).zip(FLAGS).filter(|&(bit, _)| has(bit)).map(|(_, flag)| flag).collect(),
            ..self.any_walk()
        };
        let needs_ranks =
            matches!(query.start, Start::Around(_)) || query.offset.is_some() || query.has("WITHRANKS");
        (query.merged.is_none() || !needs_ranks).then_some(query)
    }

    /// Removes `member` from a key, or else adds or rescores it.
    fn disturb(&mut self, member: Vec<u8>) {
        let key = self.random.usize(..self.sets.len());
        self.sets[key].retain(|entry| entry.member != member);
        if self.random.bool() {
            self.client.send::<Value>(command(&format!("ZREM k{key}")).arg(member));
        } else {
            let entry = Entry::new(self.any_score(), member);
            self.client.add(&format!("k{key}"), [&entry]);
            self.sets[key].push(entry);
        }
    }

    fn check(&mut self, query: &Query) -> Answer {
        let answer = query.answer(&self.sets, self.protocol);
        let reply = self.client.send(&query.command(&mut self.random));
        assert_eq!(answer.reply.read_alike(reply), answer.reply, "{query:?}");
        answer
    }
}

fn for_each_world(seeds: std::ops::Range<u64>, test: impl Fn(&mut World, u64)) {
    let server = Server::start();
    for &protocol in server.protocols() {
        for (seed, keys) in seeds.clone().flat_map(|seed| [(seed, 1), (seed, 4)]) {
            println!("seed {seed}, {keys} keys, {protocol:?}");
            test(&mut World::new(&server, protocol, seed, keys), seed);
        }
    }
}

#[test]
fn every_combination_of_options_gives_the_models_reply() {
    // A world takes one set of flags, and goes through all the other options.
    for_each_world(0..2 << FLAGS.len(), |world, seed| {
        for (start, valued) in (0..5).flat_map(|start| (0..16).map(move |valued| (start, valued))) {
            if let Some(query) = world.query(start, (seed as usize) << 4 | valued) {
                world.check(&query);
                let member = world.any_position().entry.member;
                world.disturb(member);
            }
        }
    });
}

#[test]
fn a_walk_under_writes_returns_what_stayed_put_once_and_in_order() {
    for_each_world(0..100, |world, _| {
        let mut query = world.any_walk();
        let is_backward = matches!(query.start, Start::Before(_));
        let mut stayed: Vec<Entry> =
            query.entries(&world.sets).into_iter().filter(|entry| query.admits(entry.score)).collect();
        let mut pages = Vec::new();
        loop {
            let answer = world.check(&query);
            pages.push(answer.page);
            let Some(next) = answer.next else { break };
            let at_cursor = world.random.bool().then(|| next.entry.member.clone());
            for member in at_cursor.into_iter().chain([world.any_entry().member]) {
                stayed.retain(|entry| entry.member != member);
                world.disturb(member);
            }
            query.start = if is_backward { Start::Before(Some(next)) } else { Start::Cursor(Some(next)) };
        }
        if is_backward {
            pages.reverse();
        }
        let seen = pages.concat();
        assert!(seen.is_sorted_by(|a, b| a.order(b, query.has("REV")).is_lt()));
        assert!(stayed.iter().all(|entry| seen.contains(entry)));
    });
}

#[test]
fn paging_forward_and_then_back_gives_the_same_pages() {
    for_each_world(0..40, |world, _| {
        let mut query = Query { start: Start::Cursor(None), ..world.any_walk() };
        let mut pages = Vec::new();
        loop {
            let answer = world.check(&query);
            pages.push(answer.page);
            let Some(next) = answer.next else { break };
            query.start = Start::Cursor(Some(next));
        }
        let last_page = pages.pop().unwrap();
        let mut at = last_page.into_iter().next().map(|entry| Position { entry, pin: None });
        while let Some(page) = pages.pop() {
            let answer = world.check(&Query { start: Start::Before(at), ..query.clone() });
            assert_eq!((answer.page, answer.next.is_some()), (page, !pages.is_empty()));
            at = answer.next;
        }
    });
}
