//! What the blocking and the Tokio pager each supply: how a command is sent, and how a pause is made.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redis::cluster::{ClusterClient, ClusterConfig};
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::sentinel::SentinelClient;
use redis::{Client, Cmd, RedisError, RedisResult, Value};

use crate::error::{Fault, Kind};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// A follower waits in the server for this long at a time.
pub(crate) const WAIT: Duration = Duration::from_secs(1);

/// Where a pager connects. Each of the three clients of redis-rs converts into it.
#[derive(Clone)]
pub struct Target(pub(crate) Topology);

#[derive(Clone)]
pub(crate) enum Topology {
    Server(Arc<Client>),
    Cluster(Arc<ClusterClient>),
    Sentinel(Arc<Mutex<SentinelClient>>),
}

impl From<Client> for Target {
    fn from(client: Client) -> Self {
        Self(Topology::Server(Arc::new(client)))
    }
}

impl From<ClusterClient> for Target {
    fn from(client: ClusterClient) -> Self {
        Self(Topology::Cluster(Arc::new(client)))
    }
}

impl From<SentinelClient> for Target {
    fn from(client: SentinelClient) -> Self {
        Self(Topology::Sentinel(Arc::new(Mutex::new(client))))
    }
}

impl Target {
    pub(crate) fn is_cluster(&self) -> bool {
        matches!(self.0, Topology::Cluster(_))
    }
}

pub(crate) struct Request<'a> {
    pub command: &'a Cmd,
    /// The command goes to this key's node.
    pub key: &'a [u8],
    pub may_use_replica: bool,
}

impl Request<'_> {
    /// redis-rs would route a command that it does not know by its first argument, which need not be a key.
    pub fn routing(&self) -> RoutingInfo {
        let node = if self.may_use_replica { SlotAddr::ReplicaOptional } else { SlotAddr::Master };
        RoutingInfo::SingleNode(SingleNodeRoutingInfo::SpecificNode(Route::with_key(self.key, node)))
    }
}

/// Its clones share their connections, which are opened when they are needed.
pub(crate) trait Transport: Clone + Send + Sync {
    fn new(target: Target, timeout: Duration) -> Self;

    fn send(&self, request: &Request) -> impl Future<Output = RedisResult<Value>> + Send;

    fn sleep(duration: Duration) -> impl Future<Output = ()> + Send;
}

pub(crate) fn cluster_config(timeout: Duration) -> ClusterConfig {
    ClusterConfig::new().set_connection_timeout(timeout).set_response_timeout(timeout)
}

/// Whether a connection is of no use after this error. A new one also asks Sentinel for the primary again.
pub(crate) fn spoils_connection(error: &RedisError) -> bool {
    error.code().is_none() || Fault(error.clone()).is(Kind::OtherNode)
}

/// No lock here guards a state that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
