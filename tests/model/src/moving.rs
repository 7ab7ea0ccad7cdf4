//! The properties of a subject that keeps history, under writes of every kind.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;

use crate::answer::Case;
use crate::query::{Query, Start};
use crate::suites::query;
use crate::world::World;
use crate::{Bytes, Data, Entry, Reply, Stored, Subject, cursor_entry, cursor_json};

/// A subject that runs writes by itself, so that the model need only compare with what it holds.
pub trait Moving: Subject {
    /// Runs commands, of which any may fail, in one atomic step. It may pick how with `random`.
    fn run(&mut self, commands: &[Vec<Bytes>], random: &mut Rng);

    /// What a key holds now. Nothing if it is no sorted set.
    fn entries(&mut self, key: &str) -> Vec<Entry>;
}

fn text(score: f64) -> Bytes {
    format!("{score:?}").into()
}

/// A command that changes a key in place.
fn any_edit(world: &mut World<impl Moving>, key: &str) -> Vec<Bytes> {
    let line = |line: String| Vec::from_iter(line.split_whitespace().map(Bytes::from));
    let mut member = || match world.random.bool() {
        true => world.any_position().entry.member,
        false => world.any_entry().member,
    };
    let members = [member(), member(), member()];
    let (rank, few) = (world.random.i32(-12..12), world.random.u8(1..4));
    let (head, rest) = match world.random.u8(..20) {
        0..8 => {
            let flags = world.pick(&["", "", "", "nx", "XX CH", "GT", "LT CH"]);
            let pairs =
                members.into_iter().take(few.into()).flat_map(|member| [text(world.any_score()), member]);
            (format!("zAdd {key} {flags}"), pairs.collect())
        }
        8..11 => (
            format!("{} {}", world.pick(&[format!("ZINCRBY {key}"), format!("ZADD {key} INCR")]), rank / 4),
            members[..1].into(),
        ),
        11..14 => (format!("ZREM {key}"), members.into()),
        14 => (format!("ZREMRANGEBYRANK {key} {rank} {}", rank + i32::from(few) - 1), Vec::new()),
        15 => (format!("ZREMRANGEBYRANK {key} {}", world.pick(&["0 -100", "0 -25", "90 -1"])), Vec::new()),
        16 => (format!("ZREMRANGEBYSCORE {key}"), vec![world.any_bound().text(), world.any_bound().text()]),
        17 => {
            let [from, to, _] =
                members.map(|member| [world.pick(&[b"[", b"("]).as_slice(), &member].concat());
            (format!("ZREMRANGEBYLEX {key}"), vec![from, to])
        }
        18 => (format!("{} {key} {few}", world.pick(&["ZPOPMIN", "ZPOPMAX"])), Vec::new()),
        _ => (format!("ZMPOP 2 missing {key} {} COUNT {few}", world.pick(&["MIN", "max"])), Vec::new()),
    };
    [line(head), rest].concat()
}

/// A command that deletes or replaces a key.
fn any_replacement(world: &mut World<impl Moving>, key: &str) -> Vec<Bytes> {
    let other = format!("k{}", world.random.usize(..world.keys));
    let line = world.pick(&[
        format!("DEL {key}"),
        format!("PEXPIREAT {key} 1"),
        format!("RENAME {key} spare"),
        format!("RENAME spare {key}"),
        format!("RENAME {other} {key}"),
        format!("COPY ranked {key} REPLACE"),
        format!("ZRANGESTORE {key} {other} 0 20"),
        format!("ZUNIONSTORE {key} 1 ranked"),
    ]);
    line.split(' ').map(Bytes::from).collect()
}

fn run(world: &mut World<impl Moving>, commands: &[Vec<Bytes>]) {
    println!(
        "{:?}",
        Vec::from_iter(commands.iter().map(|command| command.join(&b' ').escape_ascii().to_string()))
    );
    world.subject.run(commands, &mut world.random);
    for key in (0..world.keys).map(|key| format!("k{key}")) {
        let entries = world.subject.entries(&key);
        world.data.put(key, Stored::SortedSet(entries));
    }
}

/// Returns the commands that it has run.
pub(crate) fn write_anything(world: &mut World<impl Moving>) -> Vec<Vec<Bytes>> {
    let key = format!("k{}", world.random.usize(..world.keys));
    let mut commands: Vec<_> = (0..world.pick(&[1, 1, 1, 2, 6])).map(|_| any_edit(world, &key)).collect();
    if world.one_in(12) {
        let at = world.random.usize(..=commands.len());
        commands.insert(at, any_replacement(world, &key));
        commands.truncate(at + world.random.usize(1..3));
    }
    // A range of members is undefined among mixed scores, so a transaction cannot be sure what it removes.
    let is_alone = commands.len() == 1;
    commands.retain(|command| is_alone || command[0] != b"ZREMRANGEBYLEX");
    run(world, &commands);
    commands
}

fn any_query(world: &mut World<impl Moving>, starts: &[usize]) -> Query {
    let mut query = loop {
        let (start, combination) = (world.pick(starts), world.random.u64(..1024));
        if let Some(query) = query(world, start, combination) {
            break query;
        }
    };
    if world.one_in(3) {
        world.add_filters(&mut query);
    }
    query.flags.push("SNAPSHOT");
    world.fit(&mut query);
    query
}

/// The moment that a reply's cursors name, if it has any.
fn moment_in(reply: &Reply) -> Option<String> {
    match reply {
        Reply::Bytes(text) if text.starts_with(b"eyJ") => {
            Some(cursor_json(reply.text())["moment"].as_str()?.into())
        }
        Reply::List(parts) | Reply::Map(parts) => parts.iter().find_map(moment_in),
        _ => None,
    }
}

pub fn every_snapshot_answers_as_a_copy_would(subject: &mut impl Moving, seeds: Range<u64>) {
    for (seed, keys) in seeds.flat_map(|seed| [(seed, 1), (seed, 3)]) {
        println!("seed {seed}, {keys} keys");
        let mut world = World::new(subject, seed, keys);
        let mut snapshots: Vec<(Query, Data)> = Vec::new();
        let (is_resp3, traits) = (world.subject.is_resp3(), world.subject.traits());
        for _ in 0..60 {
            if snapshots.is_empty() || world.one_in(4) {
                let mut query = any_query(&mut world, &[0, 1, 2, 3, 4, 4]);
                let reply = world.subject.call(&world.data, &query.argv(&mut world.random));
                query.snapshot = reply.as_ref().ok().and_then(moment_in);
                Case::new(&query, &world.data, is_resp3).of(traits).check(reply);
                snapshots.extend(query.snapshot.is_some().then(|| (query, world.data.clone())));
            }
            (0..world.pick(&[1, 1, 3, 20])).for_each(|_| _ = write_anything(&mut world));
            for _ in 0..3 {
                let Some((first, copy)) = world.random.choice(&snapshots) else { break };
                let mut query = any_query(&mut world, &[0, 1, 1, 2, 3, 3, 4]);
                (query.merged, query.snapshot) = (first.merged.clone(), first.snapshot.clone());
                query.merged.iter_mut().for_each(|keys| world.random.shuffle(keys));
                let reply = world.subject.call(&world.data, &query.argv(&mut world.random));
                Case::new(&query, copy, is_resp3).of(traits).check(reply);
            }
        }
    }
}

/// What a follower has had, and what it is owed.
struct Follower {
    query: Query,
    cursor: String,
    /// The entries that the keys hold and that it has not had, each with the step that wrote it.
    owed: Vec<(Entry, usize)>,
    /// One step can take an entry out and put it back, which it may count as written or not.
    allowed: Vec<Entry>,
    held: Vec<Entry>,
}

impl Follower {
    /// The entries that the keys hold in the follower's range.
    fn range(&self, data: &Data) -> Vec<Entry> {
        Case::new(&self.query, data, false).passing()
    }

    fn note_write(&mut self, data: &Data, step: usize, named: &BTreeSet<&Bytes>) {
        let held = self.range(data);
        self.owed.retain(|(entry, _)| held.contains(entry));
        self.allowed.retain(|entry| held.contains(entry));
        self.owed.extend(
            held.iter().filter(|entry| !self.held.contains(entry)).map(|entry| (entry.clone(), step)),
        );
        self.allowed.extend(held.iter().filter(|entry| named.contains(&entry.member)).cloned());
        self.held = held;
    }

    /// Takes some of the next page, and says whether the cursor has moved.
    fn poll(&mut self, world: &mut World<impl Moving>) -> bool {
        let mut argv = Query { start: Start::Cursor(None), ..self.query.clone() }.argv(&mut world.random);
        argv.extend([
            if self.query.is_backward() { "BEFORE" } else { "CURSOR" }.into(),
            self.cursor.clone().into(),
        ]);
        let reply = world.subject.call(&world.data, &argv).unwrap();
        let (mut next, mut rows) = (reply.parts()[0].text().to_owned(), reply.parts()[1].parts().to_vec());
        assert!(rows.len() <= self.query.count);
        if self.query.is_backward() {
            rows.reverse();
        }
        if !rows.is_empty() && world.one_in(3) {
            rows.truncate(world.random.usize(1..=rows.len()));
            next = rows[rows.len() - 1].parts()[2].text().to_owned();
        }
        let position = (self.cursor != "0").then(|| cursor_entry(&cursor_json(&self.cursor)));
        let is_descending = self.query.has("REV") != self.query.is_backward();
        for row in rows {
            let Reply::Bytes(member) = &row.parts()[0] else { panic!("{row:?}") };
            let Reply::Score(score) = Reply::Score(0.0).read_alike(row.parts()[1].clone()) else {
                panic!("{row:?}")
            };
            let entry = Entry::new(score, member.clone());
            let is_late =
                |entry: &Entry| position.as_ref().is_some_and(|at| entry.order(at, is_descending).is_le());
            let was_allowed = self.allowed.extract_if(.., |allowed| *allowed == entry).count() > 0;
            let Some(at) = self.owed.iter().position(|(owed, _)| *owed == entry) else {
                assert!(was_allowed, "{entry:?} is repeated: {:?}", self.query);
                continue;
            };
            let (_, step) = self.owed.remove(at);
            let comes_before = |(other, written): &&(Entry, usize)| match (is_late(other), is_late(&entry)) {
                (true, true) => *written < step && !self.allowed.contains(other),
                (false, false) => other.order(&entry, is_descending).is_lt(),
                (is_other_late, _) => is_other_late,
            };
            assert_eq!(self.owed.iter().find(comes_before), None, "{entry:?} is early: {:?}", self.query);
        }
        std::mem::replace(&mut self.cursor, next) != self.cursor
    }
}

pub fn a_follower_gets_every_entry_that_is_written_and_stays_once(
    subject: &mut impl Moving,
    seeds: Range<u64>,
) {
    for (seed, keys) in seeds.flat_map(|seed| [(seed, 1), (seed, 3)]) {
        println!("seed {seed}, {keys} keys");
        let mut world = World::new(subject, seed, keys);
        let mut followers: Vec<Follower> = Vec::new();
        for step in 0..80 {
            if step % 30 == 0 {
                followers.push(any_follower(&mut world));
            }
            let key = format!("k{}", world.random.usize(..keys));
            let commands: Vec<_> = match world.random.u8(..40) {
                0 => vec![vec!["DEL".into(), key.into()]],
                // Another key gets an entry that one holds already.
                1..8 => vec![Stored::SortedSet(vec![world.any_position().entry]).command(key.as_bytes())],
                8..14 => (0..3)
                    .map(|_| any_edit(&mut world, &key))
                    .filter(|edit| edit[0] != b"ZREMRANGEBYLEX")
                    .collect(),
                _ => vec![any_edit(&mut world, &key)],
            };
            run(&mut world, &commands);
            let named = commands.iter().flatten().filter(|_| commands.len() > 1).collect();
            for follower in &mut followers {
                follower.note_write(&world.data, step, &named);
                if world.one_in(3) {
                    follower.poll(&mut world);
                }
            }
        }
        for follower in &mut followers {
            assert!((0..5000).any(|_| !follower.poll(&mut world)), "the cursor never stands still");
            assert_eq!(follower.owed, [], "{:?}", follower.query);
        }
    }
}

/// One that starts at the beginning, from now, or from the last entry of a snapshot.
fn any_follower(world: &mut World<impl Moving>) -> Follower {
    let mut query = Query { patterns: Vec::new(), count: world.pick(&[1, 2, 7, 70]), ..world.any_walk() };
    query.flags.retain(|flag| ["REV", "WITHKEYS", "WITHINFO"].contains(flag));
    if world.one_in(3) {
        world.add_filters(&mut query);
    }
    // Whether an entry is the first of its member changes with the writes, and a follower is not told of that.
    query.flags.retain(|&flag| flag != "DISTINCT");
    query.flags.extend(["WITHSCORES", "WITHCURSORS", "FOLLOW"]);
    let mut follower =
        Follower { query, cursor: "0".into(), owed: Vec::new(), allowed: Vec::new(), held: Vec::new() };
    follower.note_write(&world.data, 0, &BTreeSet::new());

    let mut first = Query { is_from_now: true, ..follower.query.clone() };
    match world.random.u8(..3) {
        0 => return follower,
        1 if first.filters.is_empty() => {
            // It reads the far end, and goes on from the entry there.
            first.flags.retain(|&flag| flag != "FOLLOW");
            first.flags.push("SNAPSHOT");
            first.start = if first.is_backward() { Start::Cursor(None) } else { Start::Before(None) };
            (first.is_from_now, first.count) = (false, 1);
        }
        _ => {}
    }
    let reply = world.subject.call(&world.data, &first.argv(&mut world.random)).unwrap();
    let cursor = reply.parts()[1].parts().first().map_or(&reply.parts()[0], |row| &row.parts()[2]);
    Follower { cursor: cursor.text().into(), owed: Vec::new(), ..follower }
}
