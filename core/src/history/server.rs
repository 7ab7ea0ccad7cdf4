//! What history asks of a server outside any call.

use std::ops::Range;

use super::write::Arguments;
use crate::host::{Database, SortedSet};

/// The ID of a connection.
pub type ClientId = u64;

/// A server whose commands are being watched. Nothing here may leave a trace in it.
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

    /// The members at these ranks of a key, if the server will list them. It takes a command.
    fn list(&mut self, database: Database, key: &[u8], ranks: Range<usize>) -> Option<Vec<Vec<u8>>>;

    /// The names of the commands of other modules, as far as the server will tell.
    fn module_commands(&mut self) -> Vec<Vec<u8>>;

    /// Whether a transaction is running.
    fn is_in_exec(&self) -> bool;

    /// Whether the server holds writes back, as for `CLIENT PAUSE`. It runs them later without notice.
    fn is_paused(&self) -> bool;

    /// Whether the client is queueing a transaction.
    fn is_queueing(&self, client: ClientId) -> bool;

    /// The places of the arguments that are keys which the command may write.
    fn written_keys(&self, command: &impl Arguments) -> Vec<usize>;
}
