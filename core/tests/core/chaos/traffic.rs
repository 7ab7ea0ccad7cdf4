//! The writes of the simulation, and the ways in which they reach the server.

use model::Bytes;
use zpage_core::error::Loss;
use zpage_core::history::Departure;

use super::readers::Excuse;
use super::{Chaos, KEYS, show};
use crate::memory::{NO_TOUCH, SCRIPT, words};

/// One command of a transaction.
enum Step {
    Write(Vec<Bytes>),
    Script(Vec<Step>),
    /// A call for a reader, which may be a new one.
    Read(usize, Vec<Bytes>),
}

impl Chaos {
    /// Sends what history must outlast.
    pub(super) fn behave(&mut self) {
        let key = self.any_key();
        match self.random.u8(..24) {
            0..9 => {
                let argv = self.any_write(key);
                self.send(&argv);
            }
            9..14 => {
                let steps = self.any_steps(key, true);
                self.queue(&steps);
                self.exec(&steps);
            }
            14 | 15 => {
                let steps = vec![Step::Script(self.any_steps(key, false))];
                self.server.announce(&words("EVAL body 0"));
                self.run_steps(&steps);
            }
            16 => self.move_an_entry(key),
            17 | 18 => self.refuse(key),
            19 => {
                println!("{key} expires");
                self.server.expire(key.as_bytes());
                if self.server.is_replica {
                    self.excuse(key, Excuse::Hidden);
                }
            }
            20 => self.delete_expired(),
            21 => self.serve_a_blocked_pop(key),
            22 => {
                println!("a transaction is discarded");
                let steps = [Step::Write(self.any_write(key))];
                self.queue(&steps);
                self.server.announce(&words(self.random.choice(["DISCARD", "RESET", "EXEC"]).unwrap()));
                self.server.queueing.clear();
            }
            _ => {
                if let Some((_, other)) = &mut self.server.memory {
                    *other = self.random.usize(370_000..410_000);
                }
                self.server.sleep();
            }
        }
    }

    /// Sends what history cannot outlast, most often next to a command whose forecast goes unused.
    pub(super) fn misbehave(&mut self) {
        self.delete_expired();
        let key = self.any_key();
        let (write, decoy) = (self.any_addition(key), self.any_decoy(key));
        self.excuse(key, Excuse::Any);
        match self.random.u8(..9) {
            0 | 1 => self.hold(key, write, decoy),
            2 => {
                println!("a client queues, perhaps before the history");
                let steps = [Step::Script(vec![Step::Write(decoy)]), Step::Write(write)];
                self.server.client = 2;
                self.queue(&steps);
                self.server.client = 1;
                self.add_reader();
                self.excuse(key, Excuse::Any);
                self.server.client = 2;
                self.exec(&steps);
                self.server.client = 1;
            }
            3 => {
                let renamed = [&["PUT".into()], &write[1..]].concat();
                let steps = [Step::Write(decoy), Step::Write(renamed)];
                self.queue(&steps);
                self.exec(&steps);
            }
            4 => {
                self.send(&decoy);
                self.send(&[&["PUT".into()], &write[1..]].concat());
            }
            5 => {
                println!("a client with NO-TOUCH");
                self.server.client = NO_TOUCH;
                let steps = [Step::Write(decoy), Step::Write(self.any_write(key))];
                self.queue(&steps);
                self.exec(&steps);
                self.end_step();
                self.excuse(key, Excuse::Any);
                self.send(&write);
                self.server.client = 1;
            }
            6 => {
                let bump = Step::Write(words(&format!("BUMP {key} {}", self.any_member())));
                let steps = [self.any_read(), Some(bump), self.any_read()];
                let steps = Vec::from_iter(steps.into_iter().flatten());
                self.queue(&steps);
                self.exec(&steps);
                self.excuse(key, Excuse::Any);
            }
            7 => self.deny_a_call(key, write, decoy),
            _ => self.drop_data(key),
        }
    }

    fn any_member(&mut self) -> String {
        let number = self.random.u8(..10);
        format!(
            "m{number}{}",
            if number.is_multiple_of(5) { "-that-is-too-long-to-be-held-inline" } else { "" }
        )
    }

    fn any_addition(&mut self, key: &str) -> Vec<Bytes> {
        let pairs = (0..self.random.choice([1, 1, 2, 3, 12]).unwrap())
            .map(|_| format!(" {} {}", self.random.u8(..6), self.any_member()));
        words(&format!("ZADD {key}{}", String::from_iter(pairs)))
    }

    /// A write that changes nothing, if the key has any entry.
    fn any_decoy(&mut self, key: &str) -> Vec<Bytes> {
        let member = self.random.choice(self.server.data.entries(key)).map(|entry| entry.member.clone());
        [words(&format!("ZADD {key} NX 1")), vec![member.unwrap_or("m1".into())]].concat()
    }

    fn any_write(&mut self, key: &str) -> Vec<Bytes> {
        let (member, other, score) = (self.any_member(), self.any_key(), self.random.u8(..6));
        let (rank, few) = (self.random.i8(-6..6), self.random.u8(1..4));
        words(&match self.random.u8(..30) {
            0..11 => return self.any_addition(key),
            11 | 12 => return self.any_decoy(key),
            13..16 => format!("ZINCRBY {key} {} {member}", rank / 2),
            16 => format!("ZADD {key} {} {score} {member}", self.random.choice(["XX", "GT", "LT"]).unwrap()),
            17..20 => format!("ZREM {key} {member} {}", self.any_member()),
            20 | 21 => format!("ZREMRANGEBYRANK {key} {rank} {}", self.random.i8(-6..6)),
            22 => format!("ZREMRANGEBYSCORE {key} {score} ({}", score + few),
            23 => format!("ZPOPMIN {key} {few}"),
            24 => format!("ZPOPMAX {key} {few}"),
            25 => format!("ZREMRANGEBYLEX {key} [m{score} (m{}", score + few),
            26 => format!("DEL {key}"),
            27 => format!("RENAME {other} {key}"),
            28 => format!("COPY {other} {key} REPLACE"),
            _ => format!("ZUNIONSTORE {key} 1 {other}"),
        })
    }

    fn any_steps(&mut self, key: &'static str, may_have_scripts: bool) -> Vec<Step> {
        let any_step = |_| {
            let key = if self.one_in(3) { self.any_key() } else { key };
            match self.random.u8(..12) {
                0 if may_have_scripts => Some(Step::Script(self.any_steps(key, false))),
                1 | 2 => self.any_read(),
                _ => Some(Step::Write(self.any_write(key))),
            }
        };
        (0..5).filter_map(any_step).collect()
    }

    fn any_read(&mut self) -> Option<Step> {
        self.plan_read().map(|(reader, argv)| Step::Read(reader, argv))
    }

    fn send(&mut self, argv: &[Bytes]) {
        self.catch_up_with_primary(argv);
        self.server.announce(argv);
        self.apply(argv);
    }

    /// A primary sends its `DEL` of an expired key before any write to that.
    fn catch_up_with_primary(&mut self, argv: &[Bytes]) {
        if self.server.is_replica && argv.iter().any(|word| self.server.expired.0.contains_key(word)) {
            self.delete_expired();
        }
    }

    fn apply(&mut self, argv: &[Bytes]) {
        println!("{}", show(argv));
        self.excuse_replacement(argv);
        self.server.apply(argv);
        self.note_write();
    }

    fn excuse_replacement(&mut self, argv: &[Bytes]) {
        let replaced = match &*argv[0] {
            b"RENAME" | b"COPY" => Some(&argv[2]),
            b"ZUNIONSTORE" => Some(&argv[1]),
            _ => None,
        };
        if let Some(key) = replaced {
            self.excuse(str::from_utf8(key).unwrap(), Excuse::Replaced);
        }
    }

    fn queue(&mut self, steps: &[Step]) {
        if self.server.is_replica {
            self.delete_expired();
        }
        let argv = |step: &Step| match step {
            Step::Write(argv) | Step::Read(_, argv) => argv.clone(),
            Step::Script(_) => words("EVAL body 0"),
        };
        self.server.queue(&Vec::from_iter(steps.iter().map(argv)));
        self.note_queue();
    }

    fn exec(&mut self, steps: &[Step]) {
        self.server.announce(&words("EXEC"));
        self.run_held_exec(steps);
    }

    fn run_held_exec(&mut self, steps: &[Step]) {
        println!("MULTI");
        for step in steps {
            if let Step::Write(argv) = step {
                self.excuse_replacement(argv);
            }
        }
        self.server.nesting.in_exec = true;
        self.run_steps(steps);
        self.server.in_exec(|_| println!("EXEC"));
    }

    fn run_steps(&mut self, steps: &[Step]) {
        for step in steps {
            if let (Step::Write(argv) | Step::Read(_, argv), true) = (step, self.server.nesting.in_script) {
                self.catch_up_with_primary(argv);
                self.server.announce(argv);
            }
            match step {
                Step::Write(argv) => self.apply(argv),
                Step::Read(reader, argv) => self.answer(*reader, argv),
                Step::Script(steps) => {
                    println!("EVAL");
                    let caller = std::mem::replace(&mut self.server.client, SCRIPT);
                    self.server.nesting.in_script = true;
                    self.run_steps(steps);
                    (self.server.client, self.server.nesting.in_script) = (caller, false);
                    println!("end of EVAL");
                }
            }
        }
    }

    /// Moves an entry to another key, which a follower of both must not take for a new one.
    fn move_an_entry(&mut self, from: &str) {
        let Some(entry) = self.random.choice(self.server.data.entries(from)).cloned() else { return };
        let (to, member) = (self.any_key(), String::from_utf8(entry.member).unwrap());
        let leave =
            [format!("ZREM {from} {member}"), format!("ZINCRBY {from} 1 {member}"), format!("DEL {from}")];
        let lines = [format!("ZADD {to} {} {member}", entry.score), self.random.choice(leave).unwrap()];
        let steps = lines.map(|line| Step::Write(words(&line)));
        self.queue(&steps);
        self.exec(&steps);
    }

    fn refuse(&mut self, key: &str) {
        let argv = if self.one_in(4) { words(&format!("BUMP {key} m1")) } else { self.any_write(key) };
        println!("refused: {}", show(&argv));
        let client = self.random.choice([3, NO_TOUCH]).unwrap();
        self.server.as_client(client, |server| server.announce(&argv));
        self.server.tally.refusals += 1;
    }

    fn delete_expired(&mut self) {
        for key in Vec::from_iter(self.server.expired.0.keys().cloned()) {
            println!("{} is deleted", key.escape_ascii());
            self.server.delete_expired(&key);
        }
    }

    /// The pop comes when the key is empty, and runs after the write that fills it, with no second pass of the filter.
    fn serve_a_blocked_pop(&mut self, key: &str) {
        self.send(&words(&format!("DEL {key}")));
        self.end_step();
        self.server.as_client(4, |server| server.announce(&words(&format!("BZPOPMIN {key} 0"))));
        let write = self.any_addition(key);
        self.send(&write);
        if self.one_in(2) {
            self.end_step();
        }
        self.excuse(key, Excuse::UnseenRemoval);
        self.apply(&words(&format!("ZPOPMIN {key} 2")));
    }

    /// A pause holds a write back. It runs after the commands that come with the end of the pause.
    fn hold(&mut self, key: &str, write: Vec<Bytes>, decoy: Vec<Bytes>) {
        println!("a pause");
        let (held, is_queued) = ([Step::Write(write.clone())], self.one_in(2));
        self.server.client = 2;
        if is_queued {
            self.queue(&held);
        }
        self.server.is_paused = true;
        self.server.announce(&if is_queued { words("EXEC") } else { write });
        self.server.client = 1;
        for is_paused in [true, false] {
            self.server.is_paused = is_paused;
            if self.one_in(2) {
                self.add_reader();
            }
            // A pause can also run out just after the server has looked for commands to release.
            if self.one_in(2) {
                self.server.sleep();
            }
        }
        KEYS.iter().for_each(|other| self.excuse(other, Excuse::Any));
        if self.one_in(2) {
            let decoys = [Step::Write(decoy.clone()), Step::Write(decoy)];
            self.queue(&decoys);
            self.exec(&decoys);
        } else {
            let refused = self.any_addition(key);
            self.server.announce(&refused);
        }
        self.server.client = 2;
        if is_queued {
            self.run_held_exec(&held)
        } else {
            self.run_steps(&held)
        }
        self.server.client = 1;
        (0..2).for_each(|_| self.server.sleep());
    }

    /// The ACL has changed since a call was queued, so the transaction runs on past it.
    fn deny_a_call(&mut self, key: &str, write: Vec<Bytes>, decoy: Vec<Bytes>) {
        println!("a call is denied");
        let (decoy, call) = (Step::Write(decoy), Step::Read(0, words("ZPAGE secret")));
        let mut steps = vec![decoy, call, Step::Write(write)];
        steps.extend(self.any_read());
        self.queue(&steps);
        steps.remove(1);
        self.excuse(key, Excuse::Any);
        self.exec(&steps);
    }

    fn drop_data(&mut self, key: &str) {
        println!("{key} is evicted, flushed or moved");
        match self.random.u8(..3) {
            0 => self.server.remove(key.as_bytes(), Departure::Eviction),
            1 => {
                self.server.history().on_new_data(Loss::SlotMoved, |_, name| name == key.as_bytes());
                self.server.data.0.remove(key.as_bytes());
            }
            // It goes with no event at all, and comes back with other scores.
            _ => {
                let mut entries = self.server.data.entries(key).to_vec();
                entries.iter_mut().for_each(|entry| entry.score = 5.0 - entry.score);
                self.server.data.0.remove(key.as_bytes());
                self.server.announce(&words(&format!("RESTORE {key} 0 payload")));
                self.server.data.put(key, model::Stored::SortedSet(entries));
                self.server.written.insert(key.into());
                self.server.announce(&words("PING"));
            }
        }
        self.note_write();
    }
}
