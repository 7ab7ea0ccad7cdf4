//! A reader of `CHANGES` that applies its rows holds the range, under writes of every kind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::answer::Case;
use crate::filter::{Filter, Test};
use crate::moving::{Moving, write_anything};
use crate::query::{Query, Start};
use crate::world::World;
use crate::{Bytes, Data, Reply, cursor_json};

struct Reader {
    query: Query,
    cursor: String,
    copy: BTreeMap<Bytes, f64>,
    /// The members that have been in the range since the walk began, or may have been in the middle of a step.
    known: BTreeSet<Bytes>,
    /// Whether a whole set may have been put in the key's place since then.
    may_lose: bool,
}

impl Reader {
    fn new(world: &mut World<impl Moving>) -> Self {
        let mut query = Query { start: Start::Cursor(None), due: None, ..world.any_walk() };
        if world.random.bool() {
            world.add_filters(&mut query);
        }
        query.filters.retain(|filter| {
            matches!(
                filter,
                Filter::Prefix(_) | Filter::Member(Test::Match(_) | Test::Among(_) | Test::Except(_))
            )
        });
        query.flags.retain(|flag| ["REV", "WITHSCORES"].contains(flag));
        query.flags.extend(["CHANGES", "WITHINFO"]);
        let mut reader = Self {
            query,
            cursor: "0".into(),
            copy: BTreeMap::new(),
            known: BTreeSet::new(),
            may_lose: false,
        };
        if world.one_in(4) {
            (reader.cursor, reader.copy) = ("$".into(), reader.range(&world.data));
        }
        reader
    }

    fn range(&self, data: &Data) -> BTreeMap<Bytes, f64> {
        Case::new(&self.query, data, false)
            .passing()
            .into_iter()
            .map(|entry| (entry.member, entry.score))
            .collect()
    }

    fn note_write(&mut self, data: &Data, commands: &[Vec<Bytes>]) {
        let passes = |member: &&Bytes| self.query.filters.iter().all(|filter| filter.holds(data, member));
        self.known.extend(commands.iter().flatten().filter(|_| commands.len() > 1).filter(passes).cloned());
        self.known.extend(self.range(data).into_keys());
        self.may_lose |= commands.iter().any(|argv| match &*argv[0] {
            b"RENAME" | b"COPY" => argv[2] == b"k0",
            name => name.ends_with(b"STORE"),
        });
    }

    /// Applies the next page, and says whether it has caught up.
    fn poll(&mut self, world: &mut World<impl Moving>) -> bool {
        let range = self.range(&world.data);
        if self.cursor.len() == 1 {
            (self.known, self.may_lose) = (range.keys().cloned().collect(), false);
        }
        let argv =
            [self.query.argv(&mut world.random), vec!["CURSOR".into(), self.cursor.clone().into()]].concat();
        let reply = match world.subject.call(&world.data, &argv) {
            Ok(reply) => reply,
            Err(error) => {
                assert!(self.may_lose && error.starts_with("ERR history lost, a whole set"), "{error}");
                (self.cursor, self.copy) = ("0".into(), BTreeMap::new());
                return false;
            }
        };
        let [cursor, rows, info] = reply.parts() else { panic!("{reply:?}") };
        assert!(rows.parts().len() <= self.query.count);
        let members = Vec::from_iter(rows.parts().iter().map(|row| self.apply(row, &range, &world.data)));
        if self.cursor == "0" {
            let mut listing = Case::new(&self.query, &world.data, false).passing();
            listing.sort_by(|a, b| a.order(b, self.query.has("REV")));
            assert!(members.iter().eq(listing.iter().map(|entry| &entry.member).take(members.len())));
        }
        let fields = cursor_json(cursor.text());
        assert!(
            fields
                .as_object()
                .unwrap()
                .keys()
                .all(|name| ["moment", "listed", "rev", "v"].contains(&&**name))
        );

        let is_caught_up = info.parts() == [Reply::Bytes("has_next".into()), Reply::Integer(0)];
        assert!(is_caught_up || cursor.text() != self.cursor, "it stands still: {:?}", self.query);
        assert!(!is_caught_up || self.copy == range, "{:?}:\n{:?}\n{range:?}", self.query, self.copy);
        self.cursor = cursor.text().into();
        is_caught_up
    }

    /// Returns the row's member.
    fn apply(&mut self, row: &Reply, range: &BTreeMap<Bytes, f64>, data: &Data) -> Bytes {
        let [Reply::Bytes(member), score, values @ ..] = row.parts() else { panic!("{row:?}") };
        assert!(self.known.contains(member), "{row:?} is from outside the range: {:?}", self.query);
        let expected = range.get(member).map_or(Reply::Nil, |&score| Reply::Score(score));
        assert_eq!(expected.read_alike(score.clone()), expected, "{row:?}: {:?}", self.query);
        let value = |pattern: &&str| data.value(pattern, member).map_or(Reply::Nil, Reply::Bytes);
        assert_eq!(values, Vec::from_iter(self.query.patterns.iter().map(value)));
        match range.get(member) {
            Some(&score) => self.copy.insert(member.clone(), score),
            None => self.copy.remove(member),
        };
        member.clone()
    }
}

pub fn a_copy_equals_its_range_whenever_it_has_caught_up(subject: &mut impl Moving, seeds: Range<u64>) {
    for seed in seeds {
        println!("seed {seed}");
        let (mut world, mut readers) = (World::new(subject, seed, 1), Vec::new());
        for step in 0..100 {
            if step % 25 == 0 {
                readers.push(Reader::new(&mut world));
                readers.last_mut().unwrap().poll(&mut world);
            }
            let commands = write_anything(&mut world);
            for reader in &mut readers {
                reader.note_write(&world.data, &commands);
                (0..world.pick(&[0, 0, 1, 1, 8])).any(|_| reader.poll(&mut world));
            }
        }
        for reader in &mut readers {
            assert!((0..5000).any(|_| reader.poll(&mut world)), "it never catches up");
            let caught_up = reader.cursor.clone();
            assert!(reader.poll(&mut world) && reader.cursor == caught_up);
        }
    }
}
