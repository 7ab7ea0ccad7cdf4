//! The Tokio transport: over one connection of its own, or over the application's.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;
use std::time::Duration;

use flume::Receiver;
use futures_util::future::BoxFuture;
use redis::aio::{ConnectionManager, ConnectionManagerConfig, MultiplexedConnection};
use redis::cluster::ClusterConfig;
use redis::cluster_async::ClusterConnection;
use redis::{Client, Cmd, RedisResult, Value};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::reader::Reader;
use crate::target::{Target, Topology};
use crate::transport::{PATIENCE, Request, Transport, checked, for_good, spoils_connection, timed_out};

/// What an [`AsyncPager`](crate::AsyncPager) sends over. Each client of redis-rs converts into it, and so do a
/// `ConnectionManager`, a `MultiplexedConnection` and a cluster's connection.
#[derive(Clone)]
pub struct AsyncTarget(pub(super) Reader<SharedConnection>);

impl<C: Into<Target>> From<C> for AsyncTarget {
    fn from(client: C) -> Self {
        Self(Reader::new(client.into()))
    }
}

impl From<ConnectionManager> for AsyncTarget {
    fn from(manager: ConnectionManager) -> Self {
        Connection::Managed(manager).into_target()
    }
}

impl From<MultiplexedConnection> for AsyncTarget {
    fn from(connection: MultiplexedConnection) -> Self {
        Connection::Multiplexed(connection).into_target()
    }
}

impl From<ClusterConnection> for AsyncTarget {
    fn from(connection: ClusterConnection) -> Self {
        Connection::Cluster(connection).into_target()
    }
}

impl Debug for AsyncTarget {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("AsyncTarget").finish_non_exhaustive()
    }
}

pub(crate) enum Connection {
    Managed(ConnectionManager),
    Multiplexed(MultiplexedConnection),
    Cluster(ClusterConnection),
    /// It sends a command over a connection that it takes from a pool.
    Pool(Box<dyn Fn(Cmd) -> BoxFuture<'static, RedisResult<Value>> + Send + Sync>),
}

impl Connection {
    pub(super) fn into_target(self) -> AsyncTarget {
        let is_cluster = matches!(self, Self::Cluster(_));
        AsyncTarget(Reader::over(SharedConnection::Given(Arc::new(self)), is_cluster))
    }

    async fn open(target: &Target, time: Duration) -> RedisResult<Self> {
        let client: Client = match &target.0 {
            Topology::Cluster(client) => {
                let config = ClusterConfig::new().set_connection_timeout(time.min(PATIENCE) / 2);
                return client.get_async_connection_with_config(config).await.map(Self::Cluster);
            }
            Topology::Server(client) => Client::clone(client),
            #[cfg(feature = "sentinel")]
            Topology::Sentinel(sentinel) => {
                sentinel.look_up(time).recv_async().await.map_err(|_| timed_out())??
            }
        };
        // Each request has its own time limit, and a reader without an end tries again by itself.
        let config =
            ConnectionManagerConfig::new().set_connection_timeout(Some(time)).set_response_timeout(None);
        ConnectionManager::new_with_config(client, config.set_number_of_retries(0)).await.map(Self::Managed)
    }

    async fn send(&self, request: Request<'_>) -> RedisResult<Value> {
        let command = request.command;
        let reply = match self {
            Self::Managed(manager) => manager.clone().send_packed_command(command).await,
            Self::Multiplexed(connection) => {
                connection.clone().send_packed_command(command).await.map_err(for_good)
            }
            Self::Cluster(cluster) => cluster.clone().route_command(command.clone(), request.routing()).await,
            Self::Pool(send) => send(command.clone()).await,
        };
        reply.and_then(checked)
    }
}

#[derive(Clone)]
pub(crate) enum SharedConnection {
    Given(Arc<Connection>),
    Own(Target, Arc<Mutex<Option<Arc<Connection>>>>),
}

impl SharedConnection {
    async fn connection(&self, time: Duration) -> RedisResult<Arc<Connection>> {
        let (target, mut open) = match self {
            Self::Given(connection) => return Ok(connection.clone()),
            Self::Own(target, open) => (target, open.lock().await),
        };
        Ok(match &*open {
            Some(connection) => connection.clone(),
            None => open.insert(Arc::new(Connection::open(target, time).await?)).clone(),
        })
    }

    async fn send_once(&self, request: Request<'_>) -> RedisResult<Value> {
        let connection =
            timeout(request.timeout, self.connection(request.timeout)).await.map_err(|_| timed_out())??;
        let reply =
            timeout(request.timeout, connection.send(request)).await.unwrap_or_else(|_| Err(timed_out()));
        // A manager reconnects to the same address, and only if its connection has closed.
        if let (Self::Own(target, open), Connection::Managed(_), Err(error)) = (self, &*connection, &reply)
            && spoils_connection(error)
            && !(matches!(target.0, Topology::Server(_)) && error.is_connection_dropped())
        {
            open.lock().await.take_if(|open| Arc::ptr_eq(open, &connection));
        }
        reply
    }
}

impl Transport for SharedConnection {
    fn new(target: Target) -> Self {
        Self::Own(target, Arc::default())
    }

    async fn send(&self, request: Request<'_>) -> RedisResult<Value> {
        match self.send_once(request).await {
            // A server may have closed an idle connection. Every command here can be sent twice.
            Err(error) if error.is_connection_dropped() => self.send_once(request).await,
            reply => reply,
        }
    }

    async fn receive<M: Send>(from: &Receiver<M>, time: Duration) -> Option<M> {
        timeout(time, from.recv_async()).await.ok()?.ok()
    }
}
