//! The Tokio transport, whose calls share one connection.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, RedisResult, Value};
use tokio::sync::Mutex;

use crate::transport::{Request, Target, Topology, Transport, cluster_config, lock, spoils_connection};

#[derive(Clone)]
pub(crate) struct SharedConnection {
    target: Target,
    timeout: Duration,
    open: Arc<Mutex<Option<Arc<Connection>>>>,
}

enum Connection {
    Server(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl SharedConnection {
    async fn connect(&self) -> RedisResult<Connection> {
        let client = match self.target.0.clone() {
            Topology::Cluster(client) => {
                return client
                    .get_async_connection_with_config(cluster_config(self.timeout))
                    .await
                    .map(Connection::Cluster);
            }
            Topology::Server(client) => Arc::unwrap_or_clone(client),
            // Both pagers hold a Sentinel's client under a blocking lock, which a task must not wait for.
            Topology::Sentinel(sentinel) => tokio::task::spawn_blocking(move || lock(&sentinel).get_client())
                .await
                .map_err(std::io::Error::from)??,
        };
        let timeout = Some(self.timeout);
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(timeout).set_response_timeout(timeout);
        client.get_multiplexed_async_connection_with_config(&config).await.map(Connection::Server)
    }

    /// The connection, and whether it is new.
    async fn connection(&self) -> RedisResult<(Arc<Connection>, bool)> {
        let mut open = self.open.lock().await;
        Ok(match &*open {
            Some(connection) => (connection.clone(), false),
            None => (open.insert(Arc::new(self.connect().await?)).clone(), true),
        })
    }

    async fn send_on(&self, connection: Arc<Connection>, request: &Request<'_>) -> RedisResult<Value> {
        let reply = match &*connection {
            Connection::Server(server) => server.clone().send_packed_command(request.command).await,
            Connection::Cluster(cluster) => {
                cluster.clone().route_command(request.command.clone(), request.routing()).await
            }
        };
        let reply =
            reply.and_then(
                |value| if let Value::ServerError(error) = value { Err(error.into()) } else { Ok(value) },
            );
        if reply.as_ref().is_err_and(spoils_connection) {
            self.open.lock().await.take_if(|open| Arc::ptr_eq(open, &connection));
        }
        reply
    }
}

impl Transport for SharedConnection {
    fn new(target: Target, timeout: Duration) -> Self {
        Self { target, timeout, open: Arc::default() }
    }

    async fn send(&self, request: &Request<'_>) -> RedisResult<Value> {
        let (connection, is_new) = self.connection().await?;
        match self.send_on(connection, request).await {
            // A server may have closed an idle connection. Every command here can be sent twice.
            Err(error) if !is_new && error.is_connection_dropped() => {
                self.send_on(self.connection().await?.0, request).await
            }
            reply => reply,
        }
    }

    async fn sleep(duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}
