//! The clients of redis-rs from which a pager can open connections of its own.

#[cfg(feature = "sentinel")]
mod sentinel;

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use redis::Client;
#[cfg(feature = "cluster")]
use redis::cluster::ClusterClient;
#[cfg(feature = "sentinel")]
use redis::sentinel::SentinelClient;

#[cfg(feature = "sentinel")]
pub(crate) use self::sentinel::Sentinel;

/// Where a pager connects. Each of the three clients of redis-rs converts into it.
#[derive(Clone)]
pub struct Target(pub(crate) Topology);

#[derive(Clone)]
pub(crate) enum Topology {
    Server(Arc<Client>),
    #[cfg(feature = "cluster")]
    Cluster(Arc<ClusterClient>),
    #[cfg(feature = "sentinel")]
    Sentinel(Sentinel),
}

impl From<Client> for Target {
    fn from(client: Client) -> Self {
        Self(Topology::Server(Arc::new(client)))
    }
}

#[cfg(feature = "cluster")]
impl From<ClusterClient> for Target {
    fn from(client: ClusterClient) -> Self {
        Self(Topology::Cluster(Arc::new(client)))
    }
}

#[cfg(feature = "sentinel")]
impl From<SentinelClient> for Target {
    fn from(client: SentinelClient) -> Self {
        Self(Topology::Sentinel(Sentinel::new(client)))
    }
}

impl Target {
    pub(crate) fn is_cluster(&self) -> bool {
        #[cfg(feature = "cluster")]
        if let Topology::Cluster(_) = self.0 {
            return true;
        }
        false
    }
}

impl Debug for Target {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("Target").finish_non_exhaustive()
    }
}
