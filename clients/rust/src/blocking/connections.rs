//! The blocking transport, which keeps its idle connections for the next call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::cluster::ClusterConnection;
use redis::{Client, ConnectionLike, RedisResult, Value};

use crate::transport::{Request, Target, Topology, Transport, cluster_config, lock, spoils_connection};

#[derive(Clone)]
pub(crate) struct Connections {
    target: Target,
    timeout: Duration,
    idle: Arc<Mutex<Vec<Connection>>>,
}

enum Connection {
    Server(Box<redis::Connection>),
    Cluster(Box<ClusterConnection>),
}

impl Connections {
    fn connect(&self) -> RedisResult<Connection> {
        let to_server = |client: &Client| {
            let connection = client.get_connection_with_timeout(self.timeout)?;
            connection.set_read_timeout(Some(self.timeout))?;
            connection.set_write_timeout(Some(self.timeout))?;
            Ok(Connection::Server(connection.into()))
        };
        match &self.target.0 {
            Topology::Server(client) => to_server(client),
            Topology::Sentinel(sentinel) => to_server(&lock(sentinel).get_client()?),
            Topology::Cluster(client) => Ok(Connection::Cluster(
                client.get_connection_with_config(cluster_config(self.timeout))?.into(),
            )),
        }
    }

    fn send_on(&self, mut connection: Connection, request: &Request) -> RedisResult<Value> {
        let reply = match &mut connection {
            Connection::Server(server) => server.req_command(request.command),
            Connection::Cluster(cluster) => cluster.route_command(request.command, request.routing()),
        };
        let reply =
            reply.and_then(
                |value| if let Value::ServerError(error) = value { Err(error.into()) } else { Ok(value) },
            );
        if !reply.as_ref().is_err_and(spoils_connection) {
            lock(&self.idle).push(connection);
        }
        reply
    }
}

impl Transport for Connections {
    fn new(target: Target, timeout: Duration) -> Self {
        Self { target, timeout, idle: Arc::default() }
    }

    async fn send(&self, request: &Request<'_>) -> RedisResult<Value> {
        let idle = lock(&self.idle).pop();
        match idle.map(|connection| self.send_on(connection, request)) {
            // A server may have closed an idle connection. Every command here can be sent twice.
            Some(reply) if !reply.as_ref().is_err_and(|error| error.is_connection_dropped()) => reply,
            _ => self.send_on(self.connect()?, request),
        }
    }

    async fn sleep(duration: Duration) {
        std::thread::sleep(duration);
    }
}
