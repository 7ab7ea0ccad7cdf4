//! A server in memory that takes writes, and tells history of them as a real one does.

use std::ops::Range;
use std::time::Duration;

use model::{Bytes, Data, Entry, Reply, Stored};
use zpage_core::history::{Arguments, ClientId, Departure, Histories, Observed, Policy};
use zpage_core::host::Database;
use zpage_core::limits::Limits;

use super::{Host, Set, Work, words};

pub struct Primary {
    pub data: Data,
    pub histories: Histories,
    pub limits: Limits,
    pub now: Duration,
    pub is_replica: bool,
    /// The entries that the latest call read from the live keys.
    pub entries_read: usize,
    pub module_commands: Vec<Bytes>,
    is_in_exec: bool,
}

impl Primary {
    /// `settings` are module arguments.
    pub fn new(data: Data, settings: &str) -> Self {
        let (limits, histories) = (
            Limits::from_module_args(&words(settings)).unwrap(),
            Histories::new(std::array::from_fn(|_| fastrand::u8(..))),
        );
        histories.set_policy(Policy::new(&limits, 0));
        let now = Host::new(&data).now;
        let module_commands = words("bump|up");
        Self {
            data,
            histories,
            limits,
            now,
            is_replica: false,
            entries_read: 0,
            module_commands,
            is_in_exec: false,
        }
    }

    pub fn host(&self) -> Host<'_> {
        let Self { limits, now, is_replica, .. } = *self;
        Host { limits, now, is_replica, histories: Some(&self.histories), ..Host::new(&self.data) }
    }

    pub fn call(&mut self, argv: &[Bytes]) -> Result<Reply, String> {
        self.announce(argv);
        let mut host = self.host();
        let reply = host.call(argv);
        self.entries_read = host.work.entries.get();
        reply
    }

    /// Runs a line of words.
    pub fn write(&mut self, line: &str) {
        self.run(&words(line));
    }

    pub fn run(&mut self, argv: &[Bytes]) {
        self.announce(argv);
        self.apply(argv);
    }

    pub fn transact(&mut self, commands: &[Vec<Bytes>]) {
        [&[words("MULTI")], commands, &[words("EXEC")]].concat().iter().for_each(|argv| self.announce(argv));
        self.is_in_exec = true;
        commands.iter().for_each(|argv| self.apply(argv));
        self.is_in_exec = false;
    }

    /// Shows a command to history, as the server does before it checks it.
    pub fn announce(&self, argv: &[Bytes]) {
        self.histories.on_command(&argv.to_vec(), || 1, &mut &*self);
    }

    /// Lets time pass, with the sweeps that go with it.
    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        while self.histories.sweep(self.now, &mut &*self) == Some(Duration::ZERO) {}
    }

    /// Runs a command with its events, and without showing it first.
    pub fn apply(&mut self, argv: &[Bytes]) {
        let word = |at: usize| String::from_utf8_lossy(&argv[at]).to_uppercase();
        let (name, key) = (word(0), &argv[1]);
        let (from, to, len) = match &*name {
            "DEL" | "PEXPIREAT" => return self.remove(key),
            "RENAME" | "COPY" if !self.data.0.contains_key(key) || *key == argv[2] => return,
            "RENAME" | "COPY" => (key, &argv[2], usize::MAX),
            "ZRANGESTORE" => (&argv[2], key, 21),
            "ZUNIONSTORE" => (&argv[3], key, usize::MAX),
            "ZMPOP" => {
                return self.edit(&[format!("ZPOP{}", word(4)).into(), argv[3].clone(), argv[6].clone()]);
            }
            _ => return self.edit(argv),
        };
        let entries = Vec::from_iter(self.data.entries(from).iter().take(len).cloned());
        self.remove(to);
        self.data.put(&**to, Stored::SortedSet(entries));
        match &*name {
            "RENAME" => self.remove(from),
            "COPY" => {}
            _ => self.histories.on_event(|| 0, to, name.to_lowercase().as_bytes()),
        }
    }

    fn edit(&mut self, argv: &[Bytes]) {
        let (name, key) = (String::from_utf8_lossy(&argv[0]).to_lowercase(), &argv[1]);
        let number = |text: &[u8]| str::from_utf8(text).unwrap().parse::<f64>().unwrap();
        let (before, mut event) = (self.data.entries(key).to_vec(), name.as_str());
        let (mut set, len) = (before.clone(), before.len() as f64);
        let mut remove_ranks = |start: f64, stop: f64| {
            let [start, stop] = [start, stop].map(|rank| if rank < 0.0 { rank + len } else { rank });
            let mut ranks = 0..;
            set.retain(|_| !(start..=stop).contains(&f64::from(ranks.next().unwrap())));
        };
        match &*name {
            "zremrangebyrank" => remove_ranks(number(&argv[2]), number(&argv[3])),
            "zpopmin" => remove_ranks(0.0, number(&argv[2]) - 1.0),
            "zpopmax" => remove_ranks(-number(&argv[2]), -1.0),
            "zrem" => set.retain(|entry| !argv[2..].contains(&entry.member)),
            "zremrangebyscore" => {
                let [(min, above), (max, below)] = [2, 3].map(|at| {
                    (number(argv[at].strip_prefix(b"(").unwrap_or(&argv[at])), argv[at][0] == b'(')
                });
                set.retain(|&Entry { score, .. }| {
                    score < min || score > max || above && score == min || below && score == max
                });
            }
            "zremrangebylex" => set.retain(|Entry { member, .. }| {
                let is_at = |at: usize| argv[at][0] == b'(' && *member == argv[at][1..];
                member[..] < argv[2][1..] || member[..] > argv[3][1..] || is_at(2) || is_at(3)
            }),
            _ => {
                let flags = Vec::from_iter(
                    argv[2..]
                        .iter()
                        .map(|word| word.to_ascii_uppercase())
                        .take_while(|word| word[0].is_ascii_uppercase() && word != b"INF"),
                );
                let has = |flag: &str| flags.contains(&flag.into());
                event = if name == "zincrby" || has("INCR") { "zincr" } else { "zadd" };
                for pair in argv[2 + flags.len()..].chunks(2) {
                    let old = set.iter().find(|entry| entry.member == pair[1]).map(|entry| entry.score);
                    let new = number(&pair[0]) + old.filter(|_| event == "zincr").unwrap_or(-0.0);
                    let is_refused = |old: f64| {
                        has("NX") || old == new || has("GT") && new < old || has("LT") && new > old
                    };
                    if !old.map_or(has("XX"), is_refused) {
                        set.retain(|entry| entry.member != pair[1]);
                        set.push(Entry::new(new, pair[1].clone()));
                    }
                }
            }
        }
        if set != before {
            self.data.put(&**key, Stored::SortedSet(set));
            if self.data.entries(key).is_empty() {
                self.histories.on_departure(0, key, &mut Set::new(&[], &Work::default()), Departure::Other);
            }
            self.histories.on_event(|| 0, key, event.as_bytes());
        }
    }

    fn remove(&mut self, key: &[u8]) {
        if let Some(Stored::SortedSet(entries)) = self.data.0.remove(key) {
            self.histories.on_departure(0, key, &mut Set::new(&entries, &Work::default()), Departure::Other);
        }
    }
}

impl Observed for &Primary {
    type Set<'k> = Set<'k>;

    fn can_read(&mut self) -> bool {
        true
    }

    fn peek<T>(&mut self, _: Database, key: &[u8], body: impl FnOnce(Option<&mut Set>) -> T) -> T {
        let (entries, work) = (self.data.entries(key), Work::default());
        body((!entries.is_empty()).then(|| Set::new(entries, &work)).as_mut())
    }

    fn list(&mut self, _: Database, key: &[u8], ranks: Range<usize>) -> Option<Vec<Bytes>> {
        Some(self.data.entries(key)[ranks].iter().map(|entry| entry.member.clone()).collect())
    }

    fn module_commands(&mut self) -> Vec<Bytes> {
        self.module_commands.clone()
    }

    fn is_in_exec(&self) -> bool {
        self.is_in_exec
    }

    fn is_paused(&self) -> bool {
        false
    }

    fn is_queueing(&self, _: ClientId) -> bool {
        true
    }

    fn written_keys(&self, _: &impl Arguments) -> Vec<usize> {
        vec![1]
    }
}
