//! What the blocking and the Tokio pager each supply: how a command is sent, and how a task waits.

use std::io::{self, ErrorKind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use flume::Receiver;
#[cfg(feature = "cluster")]
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::{Cmd, RedisError, RedisResult, Value};

use crate::error::{Fault, Kind};
use crate::target::Target;

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// A follower waits in the server for this long at a time.
pub(crate) const WAIT: Duration = Duration::from_secs(1);
/// A reader without an end takes a node for dead that has not answered by then.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// The host and the port of a cluster's node.
pub(crate) type Address = (String, u16);

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub(crate) struct Request<'a> {
    pub command: &'a Cmd,
    /// The command goes to this key's node, unless it has an address.
    pub key: &'a [u8],
    pub may_use_replica: bool,
    pub address: Option<&'a Address>,
    pub timeout: Duration,
    /// The request is quick, and its sender can turn to another node.
    pub must_fail_soon: bool,
}

#[cfg(feature = "cluster")]
impl Request<'_> {
    /// redis-rs would route a command that it does not know by its first argument, which need not be a key.
    pub fn routing(&self) -> RoutingInfo {
        let node = if self.may_use_replica { SlotAddr::ReplicaOptional } else { SlotAddr::Master };
        RoutingInfo::SingleNode(match self.address.cloned() {
            Some((host, port)) => SingleNodeRoutingInfo::ByAddress { host, port },
            None => SingleNodeRoutingInfo::SpecificNode(Route::with_key(self.key, node)),
        })
    }
}

/// Its clones share their connections, which are opened when they are needed.
pub(crate) trait Transport: Clone + Send + Sync + 'static {
    fn new(target: Target) -> Self;

    fn send(&self, request: Request) -> impl Future<Output = RedisResult<Value>> + Send;

    /// The next message, if one comes in time.
    fn receive<M: Send>(from: &Receiver<M>, timeout: Duration) -> impl Future<Output = Option<M>> + Send;
}

/// A server's error counts as a failure.
pub(crate) fn checked(reply: Value) -> RedisResult<Value> {
    if let Value::ServerError(error) = reply { Err(error.into()) } else { Ok(reply) }
}

pub(crate) fn timed_out() -> RedisError {
    io::Error::from(ErrorKind::TimedOut).into()
}

/// Whether a connection to one server is of no use after this error. A new one asks Sentinel for the primary again.
pub(crate) fn spoils_connection(error: &RedisError) -> bool {
    error.code().is_none() || Fault(error.clone()).is(Kind::OtherNode)
}

/// For an error of a connection that the application has given, and that nothing opens again.
pub(crate) fn for_good(error: RedisError) -> RedisError {
    if !error.is_connection_dropped() {
        return error;
    }
    let remedy =
        "the connection has closed, and does not reconnect: give the pager a client, a manager or a pool";
    (redis::ErrorKind::InvalidClientConfig, remedy).into()
}

/// No lock here guards a state that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
