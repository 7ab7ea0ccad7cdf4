//! The readers of the simulation.

mod judge;
mod mirror;

use std::collections::BTreeSet;
use std::time::Duration;

use model::{Bytes, Data, Entry, Reply, cursor_entry, cursor_json};

use super::{Chaos, KEYS, RETENTION, show};
use crate::memory::words;
use mirror::Mirror;

/// A whole score and a member, which sort as entries do.
type Item = (i64, Bytes);

/// What has happened to a key, after which some readers may lose their moments.
#[derive(Clone, Copy, PartialEq)]
pub enum Excuse {
    Any,
    /// It has expired on a replica.
    Hidden,
    /// It has been replaced as a whole.
    Replaced,
    /// A pop has run unannounced, which a follower of a merge need not outlast.
    UnseenRemoval,
    /// A reader has started in a transaction that has scripts, after its ranges were read ahead or were not.
    LateStart,
}

pub struct Reader {
    keys: Vec<&'static str>,
    is_rev: bool,
    /// `None` before its first call.
    cursor: Option<String>,
    used: Duration,
    is_excused: bool,
    /// Whether it has a call in a transaction that is being queued, or has a caller that waits.
    is_planned: bool,
    waiting: Option<usize>,
    kind: Kind,
}

enum Kind {
    Snapshot(Vec<Item>),
    Follower(Follower),
    Changes(Mirror),
}

#[derive(Default)]
struct Follower {
    /// What the keys held after the last write.
    held: BTreeSet<Item>,
    /// It must get these.
    owed: BTreeSet<Item>,
    /// It may get these, once.
    allowed: BTreeSet<Item>,
    /// It has had these or a gap in their place, and no call of its own has come since they went.
    had: BTreeSet<Item>,
}

fn item(entry: &Entry) -> Item {
    (entry.score as i64, entry.member.clone())
}

fn merged(data: &Data, keys: &[&str]) -> BTreeSet<Item> {
    keys.iter().flat_map(|key| data.entries(key)).map(item).collect()
}

fn items(reply: &Reply) -> Vec<Item> {
    let read = |pair: &[Reply]| match pair {
        [Reply::Bytes(member), Reply::Score(score)] => (*score as i64, member.clone()),
        _ => panic!("{pair:?}"),
    };
    reply.parts()[1].parts().chunks(2).map(read).collect()
}

impl Reader {
    fn call(&self, waits: bool, count: usize) -> String {
        let (rev, cursor) = (if self.is_rev { "REV" } else { "" }, self.cursor.as_deref().unwrap_or("0"));
        if let Kind::Changes(mirror) = &self.kind {
            let (command, timeout) = if waits { ("BZPAGE", "0") } else { ("ZPAGE", "") };
            return format!(
                "{command} {} {timeout} {} {rev} COUNT {count} CURSOR {cursor}",
                self.keys[0],
                mirror.options()
            );
        }
        let command = if waits { "BZMPAGE 0" } else { "ZMPAGE" };
        let start = match (&self.kind, &self.cursor) {
            (Kind::Snapshot(_), None) => "SNAPSHOT COUNT 1".into(),
            (Kind::Snapshot(_), Some(cursor)) => format!("SNAPSHOT COUNT 100 ASOF {cursor}"),
            _ => format!("FOLLOW COUNT {count} CURSOR {cursor}"),
        };
        format!("{command} {} {} WITHSCORES {rev} {start}", self.keys.len(), self.keys.join(" "))
    }

    fn is_behind(&self, other: &Item) -> bool {
        let position = self.cursor.as_ref().filter(|&cursor| cursor != "0");
        position.map(|cursor| item(&cursor_entry(&cursor_json(cursor)))).is_some_and(|position| {
            match self.is_rev {
                true => *other >= position,
                false => *other <= position,
            }
        })
    }

    fn minds(&self, excuse: Excuse) -> bool {
        match self.kind {
            Kind::Snapshot(_) => matches!(excuse, Excuse::Any | Excuse::Hidden | Excuse::LateStart),
            Kind::Changes(_) => excuse != Excuse::UnseenRemoval,
            Kind::Follower(_) => {
                !matches!(excuse, Excuse::UnseenRemoval | Excuse::LateStart) || self.keys.len() > 1
            }
        }
    }

    /// There was no room for its history, which says as much as a gap does.
    fn has_no_moment(&self) -> bool {
        self.cursor.as_ref().is_some_and(|cursor| cursor != "0" && cursor_json(cursor)["moment"].is_null())
    }

    /// Whether the limits or the writes give it cause to have lost its moment.
    fn may_lose(&self, chaos: &Chaos) -> bool {
        let needs_removals = !matches!(self.kind, Kind::Follower(_)) || self.keys.len() > 1;
        self.is_excused
            || chaos.server.now > self.used + Duration::from_secs(RETENTION)
            || chaos.tightness.memory
            || chaos.tightness.removals && needs_removals
    }
}

impl Chaos {
    pub(super) fn add_reader(&mut self) {
        let reader = self.new_reader();
        self.poll(reader, false);
    }

    pub(super) fn read(&mut self) {
        let Some(at) = self.random.choice(0..self.readers.len()) else { return };
        let waiting = self.readers[at].waiting;
        match waiting {
            Some(caller) if self.one_in(3) => _ = self.server.time_out(caller),
            Some(_) => {}
            None => {
                let waits = !matches!(self.readers[at].kind, Kind::Snapshot(_)) && self.one_in(3);
                self.poll(at, waits);
            }
        }
    }

    /// A reader and its next call, for a transaction or a script.
    pub(super) fn plan_read(&mut self) -> Option<(usize, Vec<Bytes>)> {
        let at =
            if self.one_in(3) { self.new_reader() } else { self.random.choice(0..self.readers.len())? };
        let reader = &mut self.readers[at];
        let is_free = reader.waiting.is_none() && !std::mem::replace(&mut reader.is_planned, true);
        is_free.then(|| (at, words(&reader.call(false, 3))))
    }

    /// Runs a call that history has been shown.
    pub(super) fn answer(&mut self, at: usize, argv: &[Bytes]) {
        if self.server.nesting.in_exec
            && !self.server.histories.needs_calls()
            && self.readers[at].cursor.is_none()
        {
            self.readers[at].keys.clone().into_iter().for_each(|key| self.excuse(key, Excuse::LateStart));
        }
        let reply = self.server.answer(argv);
        println!("reader {at}: {}", show(argv));
        self.judge(at, reply);
        // A transaction's later writes are not foreseen for a key whose history has started since they were queued.
        if self.server.nesting.in_exec {
            let reader = &mut self.readers[at];
            reader.is_excused |= reader.keys.iter().any(|key| !self.known_when_queued.contains(key));
        }
    }

    /// Notes which keys are sure to have a history that sees the commands which are being queued.
    pub(super) fn note_queue(&mut self) {
        let is_sure = |reader: &&Reader| reader.cursor.is_some() && !reader.may_lose(self);
        self.known_when_queued =
            self.readers.iter().filter(is_sure).flat_map(|reader| reader.keys.clone()).collect();
    }

    pub(super) fn excuse(&mut self, key: &str, excuse: Excuse) {
        for reader in self.readers.iter_mut().filter(|reader| reader.keys.contains(&key)) {
            reader.is_excused |= reader.minds(excuse);
        }
        if matches!(excuse, Excuse::Any | Excuse::Hidden) {
            self.known_when_queued.retain(|&other| other != key);
        }
        self.spoilt.push((key.into(), excuse));
    }

    /// Notes what the keys hold after any write, also inside a transaction.
    pub(super) fn note_write(&mut self) {
        for reader in &mut self.readers {
            let Kind::Follower(follower) = &mut reader.kind else { continue };
            let held = merged(&self.server.data, &reader.keys);
            for new in held.difference(&follower.held) {
                // If it has never seen the entry missing, it need not be told that it is there again.
                if follower.had.contains(new) { &mut follower.allowed } else { &mut follower.owed }
                    .insert(new.clone());
            }
            follower.owed.retain(|item| held.contains(item));
            follower.held = held;
        }
    }

    pub(super) fn note_step(&mut self) {
        self.note_write();
        self.spoilt.clear();
        self.readers.iter_mut().for_each(|reader| reader.is_planned = false);
    }

    /// Takes the replies of the waiters. One that waits on must be owed nothing.
    pub(super) fn check_waiters(&mut self) {
        for at in 0..self.readers.len() {
            let Some(caller) = self.readers[at].waiting else { continue };
            if let Some(reply) = self.server.outcome(caller) {
                println!("waiter {at} is answered");
                let gaps = self.seen.get("gap").copied();
                self.judge(at, reply);
                self.count(if self.seen.get("gap").copied() == gaps {
                    "served waiter"
                } else {
                    "waiter with a gap"
                });
            } else if let Kind::Follower(follower) = &self.readers[at].kind {
                assert!(
                    follower.owed.is_empty() || self.readers[at].has_no_moment(),
                    "waiter {at} is owed {:?}",
                    follower.owed
                );
                self.readers[at].used = self.server.now;
            } else if let Kind::Changes(mirror) = &self.readers[at].kind {
                // The server has yet to notice a key that has expired.
                let key = [&self.server.data, &self.server.expired]
                    .map(|data| data.entries(self.readers[at].keys[0]));
                assert!(
                    mirror.is_copy_of(key[0]) || mirror.is_copy_of(key[1]) && key[0].is_empty(),
                    "waiter {at} is behind"
                );
                self.readers[at].used = self.server.now;
            }
        }
    }

    /// Has every follower catch up.
    pub(super) fn finish_readers(&mut self) {
        for at in 0..self.readers.len() {
            self.readers[at].waiting.map(|caller| self.server.time_out(caller));
            self.check_waiters();
            let has_stood_still = |_| {
                let before = self.readers[at].cursor.clone();
                self.poll(at, false);
                self.readers[at].cursor == before
            };
            assert!((0..100).any(has_stood_still) || self.tightness.memory);
            if let Kind::Follower(follower) = &self.readers[at].kind {
                assert!(follower.owed.is_empty(), "follower {at} is owed {:?}", follower.owed);
            }
        }
    }

    fn new_reader(&mut self) -> usize {
        let len = self.random.choice([1, 1, 2, 3]).unwrap();
        let (kind, len) = match self.random.u8(..5) {
            0 | 1 => (Kind::Snapshot(Vec::new()), len),
            2 | 3 => (Kind::Follower(Follower::default()), len),
            _ => (Kind::Changes(Mirror::new(self.random.choice([-999..=999, 2..=6]).unwrap())), 1),
        };
        self.readers.push(Reader {
            keys: self.random.choose_multiple(KEYS, len),
            is_rev: self.random.bool(),
            cursor: None,
            used: self.server.now,
            is_excused: false,
            is_planned: false,
            waiting: None,
            kind,
        });
        self.note_write();
        self.readers.len() - 1
    }

    fn poll(&mut self, at: usize, waits: bool) {
        let call = self.readers[at].call(waits, self.random.choice([1, 2, 30]).unwrap());
        if waits {
            println!("reader {at}: {call}");
            self.readers[at].waiting = Some(self.server.call(&call));
        } else {
            self.server.announce(&words(&call));
            self.answer(at, &words(&call));
        }
    }
}
