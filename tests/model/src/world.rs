//! Random keys, random calls on them, and the subject that has to answer.

use fastrand::Rng;

use crate::answer::{Answer, Case};
use crate::filter::{Filter, Test};
use crate::query::{Bound, Position, Query, Start};
use crate::{Bytes, Data, Entry, MEMBERS, Reply, SCORES, Stored, Traits};

pub const FLAGS: [&str; 6] = ["REV", "PIN", "WITHSCORES", "WITHRANKS", "WITHCURSORS", "WITHINFO"];
/// A string each, a hash each, one hash or sorted set for all, and two that only look like that.
const PATTERNS: [&str; 6] = ["s:*", "h:*:x->f", "all->*", "ranked->*", "many->*", "s:*->f"];
const MEMBER_SETS: [&str; 4] = ["few", "many", "ranked", "missing"];
const VALUES: [&[u8]; 10] = [b"", b"9", b"10", b"-7", b"-1.5", b"3e-1", b"-inf", b"nan", b" 9", b"\xff"];
const GLOBS: [&[u8]; 8] = [b"*", b"?*", b"*9*", b"[^+-9]*", b"??", b"*[\0\xff]", b"\\**", b"-*"];

/// Something that answers the commands.
pub trait Subject {
    /// Starts again, holding `data`. It may pick how with `random`.
    fn load(&mut self, data: &Data, random: &mut Rng);

    /// Runs a command that changes its data.
    fn write(&mut self, argv: &[Bytes]);

    /// Runs a `ZPAGE` or a `ZMPAGE`. `data` is what it holds by now.
    fn call(&mut self, data: &Data, argv: &[Bytes]) -> Result<Reply, String>;

    fn is_resp3(&self) -> bool;

    /// Whether it has `GET`, `IN`, `NOTIN` and `WHERE`.
    fn reads_other_keys(&self) -> bool;

    /// Whether a sorted set of its can have this score.
    fn takes_score(&self, _score: f64) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        Traits::default()
    }
}

pub struct World<'s, S: ?Sized = dyn Subject + 's> {
    pub subject: &'s mut S,
    pub random: Rng,
    pub data: Data,
    /// The scores in use. With few of them, ties are deep.
    scores: Vec<f64>,
    /// With more than one, they are paged by `ZMPAGE`.
    pub keys: usize,
}

impl<'s, S: Subject + ?Sized> World<'s, S> {
    pub fn new(subject: &'s mut S, seed: u64, keys: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let distinct = random.choice([1, 2, 3, 14]).unwrap();
        let mut scores = random.choose_multiple(SCORES, distinct);
        scores.iter_mut().filter(|score| !subject.takes_score(**score)).for_each(|score| *score = 1e-300);
        let mut world = Self { subject, random, data: Data::default(), scores, keys };
        for key in 0..keys {
            let size = world.random.choice([0, 3, 30, 200, 200]).unwrap();
            let set = world.any_set(size);
            world.data.put(format!("k{key}"), Stored::SortedSet(set));
        }
        world.add_other_keys();
        world.subject.load(&world.data, &mut world.random);
        world
    }

    fn add_other_keys(&mut self) {
        for (key, size) in [("few", 12), ("many", 150)] {
            let members = self.any_set(size).into_iter().map(|entry| entry.member).collect();
            self.data.put(key, Stored::Set(members));
        }
        let mut ranked = self.any_set(50);
        ranked
            .iter_mut()
            .for_each(|entry| entry.score = self.pick(&[f64::NEG_INFINITY, -1.5, 0.0, 9.0, 10.0]));
        self.data.put("ranked", Stored::SortedSet(ranked));
        let fields = (0..200).map(|_| (self.any_entry().member, self.any_value())).collect();
        self.data.put("all", Stored::Hash(fields));
        for _ in 0..80 {
            let (member, value) = (self.any_entry().member, self.any_value());
            self.data.put([b"s:", &*member].concat(), Stored::String(value.clone()));
            self.data.put([b"h:", &*member, b":x"].concat(), Stored::Hash([("f".into(), value)].into()));
        }
    }

    fn any_set(&mut self, size: usize) -> Vec<Entry> {
        let mut set: Vec<Entry> = Vec::new();
        for _ in 0..size {
            let entry = self.any_entry();
            set.retain(|other| other.member != entry.member);
            set.push(entry);
        }
        set
    }

    pub fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        self.random.choice(from).unwrap().clone()
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    pub fn any_score(&mut self) -> f64 {
        *self.random.choice(&self.scores).unwrap()
    }

    fn any_value(&mut self) -> Bytes {
        self.pick(&VALUES).into()
    }

    pub fn any_entry(&mut self) -> Entry {
        let member = [self.pick(&MEMBERS), self.pick(&MEMBERS)].concat();
        Entry::new(self.any_score(), member)
    }

    pub fn any_bound(&mut self) -> Bound {
        Bound { score: self.any_score(), is_exclusive: self.one_in(4) }
    }

    /// On an entry of a set, or where one could be.
    pub fn any_position(&mut self) -> Position {
        let set = self.data.entries(format!("k{}", self.random.usize(..self.keys)));
        let present = self.random.choice(set).filter(|_| self.random.bool()).cloned();
        Position {
            entry: present.unwrap_or_else(|| self.any_entry()),
            pin: self.one_in(4).then(|| self.any_score()),
        }
    }

    /// A walk from one end, with no filter and no option that would leave a gap in it.
    pub fn any_walk(&mut self) -> Query {
        let keys = self.keys;
        let patterns =
            if self.subject.reads_other_keys() && self.one_in(4) { self.random.usize(1..3) } else { 0 };
        let with_keys = self.one_in(3).then_some("WITHKEYS");
        Query {
            merged: (keys > 1)
                .then(|| (0..self.random.usize(1..6)).map(|_| self.random.usize(..keys)).collect()),
            start: if self.random.bool() { Start::Cursor(None) } else { Start::Before(None) },
            is_from_now: false,
            until: None,
            offset: None,
            count: self.pick(&[1, 2, 7, 20, 70]),
            min: self.one_in(4).then(|| self.any_bound()),
            max: self.one_in(4).then(|| self.any_bound()),
            due: self.one_in(8).then(|| self.pick(&[("S", 1.0), ("MS", 1e3), ("US", 1e6)])),
            filters: Vec::new(),
            budget: None,
            snapshot: None,
            patterns: (0..patterns).map(|_| self.pick(&PATTERNS)).collect(),
            flags: FLAGS
                .into_iter()
                .filter(|&flag| self.random.bool() && (keys == 1 || flag != "WITHRANKS"))
                .chain(with_keys)
                .collect(),
        }
    }

    /// Gives it filters, and as often as not a budget that is too small.
    pub fn add_filters(&mut self, query: &mut Query) {
        if self.one_in(4) {
            query.filters.push(Filter::Prefix(self.pick(&MEMBERS).into()));
        }
        if self.one_in(4) {
            query.filters.push(Filter::Member(Test::Match(self.pick(&GLOBS).into())));
        }
        if query.merged.is_some() && self.one_in(3) {
            query.flags.push("DISTINCT");
        }
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 3]) * usize::from(self.subject.reads_other_keys()) {
            let filter = self.any_filter_by_keys();
            query.filters.push(filter);
        }
        if self.one_in(4) {
            let list = (0..self.pick(&[0, 1, 12, 150])).map(|_| self.any_entry().member).collect();
            query.filters.push(Filter::Member(if self.one_in(3) {
                Test::Except(list)
            } else {
                Test::Among(list)
            }));
        }
        query.budget = self.random.bool().then(|| self.pick(&[1, 2, 3, 7, 12, 30, 48, 100, 250]));
    }

    fn any_filter_by_keys(&mut self) -> Filter {
        let bound = Bound {
            score: self.pick(&[f64::NEG_INFINITY, -1.5, 0.3, 9.0]),
            is_exclusive: self.random.bool(),
        };
        let (member_set, value, glob) = (self.pick(&MEMBER_SETS), self.any_value(), self.pick(&GLOBS).into());
        let tests = [
            Test::In(member_set),
            Test::NotIn(member_set),
            Test::Eq(value.clone()),
            Test::Ne(value),
            Test::Min(bound),
            Test::Max(bound),
            Test::Match(glob),
            Test::Among((0..self.random.usize(..5)).map(|_| self.any_value()).collect()),
            Test::Except((0..self.random.usize(..5)).map(|_| self.any_value()).collect()),
        ];
        if self.one_in(3) {
            Filter::Where(self.pick(&PATTERNS), self.pick(&tests))
        } else {
            Filter::Member(self.pick(&tests[..2]))
        }
    }

    /// Removes `member` from a key, or else adds or rescores it.
    pub fn disturb(&mut self, member: Bytes) {
        let key = format!("k{}", self.random.usize(..self.keys));
        let mut set = self.data.entries(&key).to_vec();
        set.retain(|entry| entry.member != member);
        if self.random.bool() {
            self.subject.write(&["ZREM".into(), key.clone().into(), member]);
        } else {
            let entry = Entry::new(self.any_score(), member);
            self.subject.write(&Stored::SortedSet(vec![entry.clone()]).command(key.as_bytes()));
            set.push(entry);
        }
        self.data.put(key, Stored::SortedSet(set));
    }

    pub fn fit(&self, query: &mut Query) {
        self.subject.traits().fit(query);
    }

    /// `None` if the call is rightly refused.
    pub fn check(&mut self, query: &Query) -> Option<Answer> {
        let reply = self.subject.call(&self.data, &query.argv(&mut self.random));
        Case::new(query, &self.data, self.subject.is_resp3()).of(self.subject.traits()).check(reply)
    }
}
