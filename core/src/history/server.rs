//! What history asks of a server.

use std::ops::Range;
use std::time::Duration;

use crate::host::{Database, SortedSet};

/// The ID of a connection, or of the client that a script or a module runs its commands through.
pub type ClientId = u64;

/// A command's arguments, which start with its name.
pub trait Arguments {
    /// How many there are.
    fn count(&self) -> usize;

    /// The argument at `index`, or nothing if there is none.
    fn get(&self, index: usize) -> &[u8];
}

impl<T: AsRef<[u8]>> Arguments for &[T] {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> &[u8] {
        self[..].get(index).map_or(b"", AsRef::as_ref)
    }
}

/// What is running in the server, for any client.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    /// A transaction is running.
    pub in_exec: bool,
    /// A script or a function is running.
    pub in_script: bool,
}

/// A server whose commands are being watched. Nothing here may change what it tells a client.
pub trait Observed {
    /// An open sorted set. Only its size, its scores and its scan are used.
    type Set<'k>: SortedSet;

    /// Whether keys can be read now. For some clients that would crash some servers.
    fn can_read(&mut self) -> bool;

    /// Lets `body` read a key. That gets `None` if the key is missing, has expired or is no sorted set.
    fn peek<T>(
        &mut self,
        database: Database,
        key: &[u8],
        body: impl FnOnce(Option<&mut Self::Set<'_>>) -> T,
    ) -> T;

    /// The members at these ranks of a key. It takes a command, so it gives `None` if `client` could notice that.
    fn list(
        &mut self,
        client: ClientId,
        database: Database,
        key: &[u8],
        ranks: Range<usize>,
    ) -> Option<Vec<Vec<u8>>>;

    /// The names of the commands of other modules, as far as the server will tell.
    fn module_commands(&mut self) -> Vec<Vec<u8>>;

    /// What is running.
    fn nesting(&self) -> Nesting;

    /// False for the client of a script or of a module.
    fn is_connected(&self, client: ClientId) -> bool;

    /// Whether the client is queueing a transaction.
    fn is_queueing(&self, client: ClientId) -> bool;

    /// The places of the arguments that are keys which the command may write.
    fn written_keys(&self, command: &impl Arguments) -> Vec<usize>;
}

/// What can be asked of a server at any time, also while a key is open.
pub trait Gauges: Sync {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;

    /// The time for which the server's thread has run. Asking takes a system call.
    fn thread_time(&self) -> Duration;

    /// The share of `maxmemory` that is in use.
    fn memory_share(&self) -> f32;

    /// Whether the server holds writes back, as for `CLIENT PAUSE`.
    fn is_paused(&self) -> bool;

    /// The statistics of a command, whose name is in lower case. Asking takes a section of `INFO`.
    fn tally(&self, command: &[u8]) -> Tally;
}

/// What the server has counted of a command.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How often it has run.
    pub runs: u64,
    /// How often the server has refused it, or any transaction.
    pub refusals: u64,
}
