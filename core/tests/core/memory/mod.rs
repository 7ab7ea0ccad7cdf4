//! A host whose keys are in memory. It counts the work that is asked of it, and holds the core to the
//! rules of the traits.

mod client;
pub mod clock;
pub mod gauges;
mod primary;
mod set;
mod writing;

use std::cell::Cell;
use std::time::{Duration, SystemTime};

pub use client::Client;
use model::{Bytes, Data, Reply, Stored};
pub use primary::{NO_TOUCH, Primary, SCRIPT, TRACKING};
use set::List;
pub use set::Set;
use zpage_core::error::{Error, Result};
use zpage_core::history::Histories;
use zpage_core::host::{Database, Keyspace, Kind, Read, Reader};
use zpage_core::limits::Limits;
use zpage_core::request::Command;
use zpage_core::{Call, CallStats};

#[derive(Debug, Default)]
pub struct Work {
    /// Paged keys that were opened.
    pub opened: Cell<usize>,
    /// Commands on the paged keys.
    pub calls: Cell<usize>,
    /// Entries that were read from them.
    pub entries: Cell<usize>,
    /// Scores that were looked up in them.
    pub scores: Cell<usize>,
    /// Commands on other keys.
    pub reads: Cell<usize>,
    /// Listings that went to the client as they were.
    pub relayed: Cell<usize>,
    /// The bytes of the largest reply to any command.
    pub largest: Cell<usize>,
}

pub struct Host<'d> {
    pub data: &'d Data,
    pub limits: Limits,
    pub now: Duration,
    pub is_resp3: bool,
    /// Like Redis 6.2.
    pub is_old: bool,
    pub is_cluster: bool,
    /// Like a node that is importing the slot.
    pub is_importing: bool,
    /// Whether the caller may run a command on a key.
    pub allows: fn(Read, &[u8]) -> bool,
    /// A command that fails for another reason than access.
    pub broken: Option<Read>,
    /// A command that has been renamed away.
    pub missing: Option<Read>,
    /// Whether the caller has lost access since the call came.
    pub is_denied: bool,
    /// How many members a step of `SSCAN` gives. A set that has shrunk gives few.
    pub scan_step: usize,
    pub histories: Option<&'d Histories>,
    pub is_replica: bool,
    pub work: Work,
    pub stats: CallStats,
}

impl<'d> Host<'d> {
    pub fn new(data: &'d Data) -> Self {
        Self {
            data,
            limits: Limits::default(),
            now: SystemTime::UNIX_EPOCH.elapsed().unwrap(),
            is_resp3: false,
            is_old: false,
            is_cluster: false,
            is_importing: false,
            allows: |_, _| true,
            broken: None,
            missing: None,
            is_denied: false,
            scan_step: 128,
            histories: None,
            is_replica: false,
            work: Work::default(),
            stats: CallStats::default(),
        }
    }

    /// What `body` returns, and the reply if it sent one.
    pub fn attempt<T>(
        &mut self,
        argv: &[Bytes],
        body: impl FnOnce(&mut Call<Keys, Client>, Command) -> Result<T>,
    ) -> Result<(T, Option<Reply>), String> {
        let command = Command::ALL.into_iter().find(|command| command.name().as_bytes() == argv[0]).unwrap();
        self.run(argv, |call| body(call, command))
    }

    /// The same for arguments that need not be a command.
    pub fn run<T>(
        &mut self,
        argv: &[Bytes],
        body: impl FnOnce(&mut Call<Keys, Client>) -> Result<T>,
    ) -> Result<(T, Option<Reply>), String> {
        let (argv, limits): (Vec<&[u8]>, _) = (argv.iter().map(Vec::as_slice).collect(), self.limits);
        let (mut client, mut stats) = (Client::new(self.is_resp3, self.is_old), CallStats::default());
        let histories = self.histories;
        let (keyspace, reply) = (&mut Keys(self), &mut client);
        let outcome =
            body(&mut Call { argv: &argv, keyspace, reply, limits: &limits, histories, stats: &mut stats });
        self.stats = stats;
        self.work.relayed.set(client.relayed);
        assert!(outcome.is_ok() || !client.is_started(), "a call that fails must send nothing");
        Ok((outcome.map_err(|error| error.to_string())?, client.is_started().then(|| client.finish())))
    }

    pub fn call(&mut self, argv: &[Bytes]) -> Result<Reply, String> {
        self.attempt(argv, |call, command| call.run(command)).map(|((), reply)| reply.unwrap())
    }

    /// The reply to a line of words as text, or its error.
    pub fn ask(&mut self, line: &str) -> String {
        self.work = Work::default();
        self.call(&words(line)).map_or_else(|error| error, |reply| format!("{reply:?}"))
    }
}

pub fn words(line: &str) -> Vec<Bytes> {
    line.split_whitespace().map(Bytes::from).collect()
}

/// From lines such as `ZADD k 1 a`, one for each key.
pub fn data(lines: &[&str]) -> Data {
    let mut data = Data::default();
    for line in lines {
        let argv = words(line);
        let pairs = argv[2..].chunks(2);
        let entry =
            |pair: &[Bytes]| model::Entry::new(str::from_utf8(&pair[0]).unwrap().parse().unwrap(), &*pair[1]);
        let value = match &*argv[0] {
            b"ZADD" => Stored::SortedSet(pairs.map(entry).collect()),
            b"SADD" => Stored::Set(argv[2..].iter().cloned().collect()),
            b"HSET" => Stored::Hash(pairs.map(|pair| (pair[0].clone(), pair[1].clone())).collect()),
            _ => Stored::String(argv[2].clone()),
        };
        data.put(&*argv[1], value);
    }
    data
}

pub struct Keys<'h>(&'h Host<'h>);

impl<'h> Keyspace for Keys<'h> {
    type Name = &'h [u8];
    type Key = Bytes;
    type Listing = List;
    type Set<'k>
        = Set<'k>
    where
        Self: 'k;

    fn open<'k>(&'k mut self, keys: &[&[u8]], mut each: impl FnMut(usize, Set<'k>)) -> Result<()> {
        self.0.work.opened.update(|opened| opened + keys.len());
        for (index, stored) in
            (0..).zip(keys).filter_map(|(index, &key)| Some((index, self.0.data.0.get(key)?)))
        {
            let Stored::SortedSet(entries) = stored else { return Err(Error::WrongType) };
            each(index, Set::new(entries, &self.0.work));
        }
        Ok(())
    }

    fn peek(&mut self, key: &[u8]) -> Option<(Kind, usize)> {
        let stored = self.0.data.0.get(key)?;
        let kind = match stored {
            Stored::String(_) => Kind::String,
            Stored::Hash(_) => Kind::Hash,
            Stored::Set(_) => Kind::Set,
            Stored::SortedSet(_) => Kind::SortedSet,
        };
        Some((kind, stored.size()))
    }

    fn read<'a>(
        &mut self,
        reader: Reader,
        command: Read,
        args: impl Iterator<Item = &'a [u8]>,
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        let (Host { data, work, .. }, args): (_, Vec<&[u8]>) = (self.0, args.collect());
        let keys = if matches!(command, Read::Mget | Read::Exists) { &args } else { &args[..1] };
        match reader {
            _ if self.0.missing == Some(command) => return Err(Error::MissingCommand("it")),
            _ if self.0.broken == Some(command) => return Err(Error::FailedCommand("it")),
            Reader::Caller(option) if !keys.iter().all(|key| (self.0.allows)(command, key)) => {
                return Err(Error::Denied(option, "it"));
            }
            _ if self.0.is_importing
                && keys.len() > 1
                && keys.iter().any(|&key| !data.0.contains_key(key)) =>
            {
                return Err(Error::SlotMigrating);
            }
            _ => work.reads.update(|reads| reads + 1),
        }
        let string = |key: &&[u8]| {
            if let Some(Stored::String(value)) = data.0.get(*key) { Some(&value[..]) } else { None }
        };
        let (next_cursor, scores): (String, Vec<Option<Bytes>>);
        let values: Vec<Option<&[u8]>> = match (command, data.0.get(args[0])) {
            (Read::Get | Read::Mget, _) => keys.iter().map(string).collect(),
            (Read::Hget, Some(Stored::Hash(fields))) => vec![fields.get(args[1]).map(Vec::as_slice)],
            (Read::Zmscore | Read::Zscore, Some(Stored::SortedSet(_))) => {
                assert!(args.len() > 1);
                let pattern = format!("{}->*", args[0].escape_ascii());
                scores = args[1..].iter().map(|member| data.value(&pattern, member)).collect();
                scores.iter().map(Option::as_deref).collect()
            }
            (Read::Smismember, Some(Stored::Set(_))) => {
                assert!(args.len() > 1);
                args[1..].iter().map(|member| data.has_member(args[0], member).then_some(&b"1"[..])).collect()
            }
            (Read::Smembers, Some(Stored::Set(members))) => {
                members.iter().rev().map(|member| Some(&member[..])).collect()
            }
            (Read::Sscan, Some(Stored::Set(members))) => {
                let from: usize = str::from_utf8(args[1]).unwrap().parse().unwrap();
                let to = from + self.0.scan_step;
                next_cursor = if to < members.len() { to } else { 0 }.to_string();
                // The server's scan can give a member twice.
                let step = members.iter().rev().take(to).skip(from.saturating_sub(1));
                [next_cursor.as_bytes()].into_iter().chain(step.map(Vec::as_slice)).map(Some).collect()
            }
            _ => vec![None],
        };
        let bytes = values.iter().flatten().map(|value| value.len()).sum();
        work.largest.update(|largest| largest.max(bytes));
        clock::pass(keys.len() * clock::COMMAND_NANOS + bytes);
        values.into_iter().for_each(each);
        Ok(())
    }

    fn measure(&mut self, key: &[u8]) -> (Bytes, usize) {
        (key.to_vec(), self.peek(key).map_or(0, |(_, len)| len))
    }

    fn read_strings(
        &mut self,
        reader: Reader,
        keys: &[Bytes],
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        self.read(reader, Read::Mget, keys.iter().map(Vec::as_slice), each)
    }

    fn sorted_set_members(&mut self, key: &[u8], each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.0.data.entries(key).iter().rev().map(|entry| &entry.member[..]).try_for_each(each)
    }

    fn is_denied(&self, _: &[&[u8]]) -> bool {
        self.0.is_denied
    }

    fn user_name(&self) -> Option<Box<[u8]>> {
        None
    }

    fn thread_time() -> Duration {
        clock::read()
    }

    fn can_read_as_caller(&self) -> bool {
        !self.0.is_old
    }

    fn database(&self) -> Database {
        0
    }

    fn is_replica(&self) -> bool {
        self.0.is_replica
    }

    fn is_cluster(&self) -> bool {
        self.0.is_cluster
    }

    fn now(&self) -> Duration {
        self.0.now
    }
}
