//! The commands that clients have queued since their `MULTI`.
//!
//! The filter sees them as they are queued, and not when they run. So those that concern a history are kept for `EXEC`.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, Hasher, RandomState};

use super::command::Verb;
use crate::error::Loss;
use crate::history::server::{Arguments, ClientId};
use crate::moment::Tick;
use crate::request::Command;
use crate::values::Values;

/// A queue's share of the table, and a command's share of its queue and of the allocator's rounding.
const QUEUE_BYTES: usize = 3 * size_of::<(ClientId, Queue)>();
const COMMAND_BYTES: usize = 2 * size_of::<Queued>() + 32;

/// After one of these, the server may call zpage from a script, or deny a call that it has allowed before.
const OPAQUE: [&str; 10] =
    ["EVAL", "EVALSHA", "EVAL_RO", "EVALSHA_RO", "FCALL", "FCALL_RO", "ACL", "AUTH", "HELLO", "SELECT"];

pub enum Queued {
    Write(Verb, Values),
    /// A call of zpage, as a digest of its arguments.
    Call(u64),
}

pub struct Queue {
    /// It has every write to a key whose history had started by this tick.
    pub since: Tick,
    pub commands: VecDeque<Queued>,
    /// This is why some of its commands are not foreseen.
    pub shortfall: Option<Loss>,
    /// The names of its commands of other modules. They stay if the commands are dropped.
    module_commands: BTreeSet<Vec<u8>>,
    /// Whether each call of zpage that runs can be found among its commands.
    pub has_plain_calls: bool,
    /// The server may have refused the `MULTI`. Asking takes a system call, so it waits until it matters.
    pub is_confirmed: bool,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Queues {
    by_client: HashMap<ClientId, Queue>,
    bytes: usize,
    hasher: RandomState,
}

impl Queues {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_client.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn get(&mut self, client: ClientId) -> Option<&mut Queue> {
        if self.is_empty() { None } else { self.by_client.get_mut(&client) }
    }

    pub fn open(&mut self, client: ClientId, now: Tick) {
        self.take(client);
        let queue = Queue {
            since: now,
            commands: VecDeque::new(),
            shortfall: None,
            module_commands: BTreeSet::new(),
            has_plain_calls: true,
            is_confirmed: false,
            bytes: QUEUE_BYTES,
        };
        self.by_client.insert(client, queue);
        self.bytes += QUEUE_BYTES;
    }

    pub fn take(&mut self, client: ClientId) -> Option<Queue> {
        self.by_client.remove(&client).inspect(|queue| self.bytes -= queue.bytes)
    }

    /// Notes a command that history has no verb for. Returns whether it may be a write under another name.
    pub fn add_other(&mut self, client: ClientId, args: &impl Arguments, room: usize) -> bool {
        let is = |name: &str| args.get(0).eq_ignore_ascii_case(name.as_bytes());
        if is("DISCARD") || is("RESET") {
            self.take(client);
        } else if Command::ALL.into_iter().any(|command| is(command.name())) {
            let digest = self.digest(args);
            self.push(client, COMMAND_BYTES, room, || Queued::Call(digest));
        } else if let Some(queue) = self.get(client).filter(|_| OPAQUE.into_iter().any(is)) {
            queue.has_plain_calls = false;
        } else {
            return true;
        }
        false
    }

    /// `room` is the most that all queues may hold.
    pub fn add_write(&mut self, client: ClientId, verb: Verb, args: &impl Arguments, room: usize) {
        if let Some(queue) = self.get(client).filter(|_| verb == Verb::OfModule) {
            queue.module_commands.insert(args.get(0).to_ascii_lowercase());
            queue.has_plain_calls = false;
        }
        let words = || (0..args.count()).map(|at| args.get(at));
        let len: usize = words().map(<[u8]>::len).sum();
        let copy = || {
            let mut values = Values::with_capacity(args.count(), 0);
            values.reserve(len);
            words().for_each(|word| values.push(Some(word)));
            Queued::Write(verb, values)
        };
        self.push(client, COMMAND_BYTES + (len + args.count() * Values::OVERHEAD) * 5 / 4, room, copy);
    }

    pub fn digest(&self, args: &impl Arguments) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for word in (0..args.count()).map(|at| args.get(at)) {
            hasher.write_usize(word.len());
            hasher.write(word);
        }
        hasher.finish()
    }

    /// Drops queues until they hold at most `room`. A transaction may never run, so it gives way before any moment does.
    pub fn shrink_to(&mut self, room: usize) {
        let mut queues = self.by_client.values_mut().filter(|queue| !queue.commands.is_empty());
        while self.bytes > room
            && let Some(queue) = queues.next()
        {
            self.bytes -= queue.drop_commands();
        }
    }

    pub fn retain(&mut self, is_queueing: impl Fn(ClientId) -> bool) {
        self.by_client.retain(|&client, _| is_queueing(client));
        self.by_client.shrink_to_fit();
        self.bytes = self.by_client.values().map(|queue| queue.bytes).sum();
    }

    fn push(&mut self, client: ClientId, bytes: usize, room: usize, command: impl FnOnce() -> Queued) {
        let Some(queue) = self.by_client.get_mut(&client).filter(|queue| queue.shortfall.is_none()) else {
            return;
        };
        if self.bytes + bytes <= room {
            queue.commands.push_back(command());
            (queue.bytes, self.bytes) = (queue.bytes + bytes, self.bytes + bytes);
        } else {
            queue.shortfall = Some(Loss::Memory);
        }
    }
}

impl Queue {
    /// The names of the other modules' commands that it has dropped, which may write any key.
    pub fn dropped_module_commands(&self) -> impl Iterator<Item = &[u8]> {
        self.module_commands.iter().filter(|_| self.shortfall.is_some()).map(Vec::as_slice)
    }

    /// The names of its commands of other modules that may write this key.
    pub fn module_commands_on(&self, key: &[u8]) -> impl Iterator<Item = &[u8]> {
        let kept = self.commands.iter().filter_map(move |command| match command {
            Queued::Write(Verb::OfModule, args) if args.iter().any(|word| word == key) => args.get(0),
            _ => None,
        });
        (!self.module_commands.is_empty())
            .then_some(kept)
            .into_iter()
            .flatten()
            .chain(self.dropped_module_commands())
    }

    /// Returns the memory that this frees.
    fn drop_commands(&mut self) -> usize {
        (self.commands, self.shortfall) = (VecDeque::new(), Some(Loss::Memory));
        std::mem::replace(&mut self.bytes, QUEUE_BYTES) - QUEUE_BYTES
    }
}

impl Arguments for Values {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> &[u8] {
        Values::get(self, index).unwrap_or_default()
    }
}
