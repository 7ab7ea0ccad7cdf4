//! The connections that a blocking pager opens itself. redis-rs has no pool, so it keeps them for later calls.

use std::sync::Mutex;
use std::time::Duration;

use redis::{Cmd, Connection, ConnectionLike, RedisResult, ServerError, Value};

use crate::target::{Target, Topology};
use crate::transport::{lock, spoils_connection};

pub(crate) struct Own {
    target: Target,
    /// Each connection has the time limit that is set on it.
    idle: Mutex<Vec<(Connection, Duration)>>,
    #[cfg(feature = "cluster")]
    of_cluster: super::cluster::Pool,
}

impl Own {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            idle: Mutex::default(),
            #[cfg(feature = "cluster")]
            of_cluster: super::cluster::Pool::new(),
        }
    }

    pub fn exchange(&self, commands: &[&Cmd], timeout: Duration) -> RedisResult<Vec<Value>> {
        let idle = lock(&self.idle).pop();
        match idle.map(|(connection, set)| self.exchange_on(connection, Some(set), commands, timeout)) {
            // A server may have closed an idle connection. Every command here can be sent twice.
            Some(replies) if !replies.as_ref().is_err_and(|error| error.is_connection_dropped()) => replies,
            _ => self.exchange_on(self.connect(timeout)?, None, commands, timeout),
        }
    }

    #[cfg(feature = "cluster")]
    pub fn route(&self, request: crate::transport::Request) -> Option<RedisResult<Value>> {
        let Topology::Cluster(client) = &self.target.0 else { return None };
        Some(self.of_cluster.send(client, request))
    }

    fn connect(&self, timeout: Duration) -> RedisResult<Connection> {
        match &self.target.0 {
            Topology::Server(client) => client.get_connection_with_timeout(timeout),
            #[cfg(feature = "sentinel")]
            Topology::Sentinel(sentinel) => {
                let primary = sentinel.look_up(timeout).recv_timeout(timeout);
                primary.map_err(|_| crate::transport::timed_out())??.get_connection_with_timeout(timeout)
            }
            #[cfg(feature = "cluster")]
            Topology::Cluster(_) => unreachable!("a cluster's commands are routed one by one"),
        }
    }

    fn exchange_on(
        &self,
        mut connection: Connection,
        set: Option<Duration>,
        commands: &[&Cmd],
        timeout: Duration,
    ) -> RedisResult<Vec<Value>> {
        if set != Some(timeout) {
            connection.set_read_timeout(Some(timeout))?;
            connection.set_write_timeout(Some(timeout))?;
        }
        let replies = exchange(&mut connection, commands)?;
        let spoils = |reply: &Value| matches!(reply, Value::ServerError(error) if spoils_connection(&error.clone().into()));
        if !replies.iter().any(spoils) {
            lock(&self.idle).push((connection, timeout));
        }
        Ok(replies)
    }
}

/// A reply for each command, which may be a server's error. They share a round trip if the connection lets them.
pub fn exchange(connection: &mut dyn ConnectionLike, commands: &[&Cmd]) -> RedisResult<Vec<Value>> {
    if commands.len() == 1 || !connection.supports_pipelining() {
        // A cluster's connection fails where a server's gives the error as a reply.
        let as_reply = |error| ServerError::try_from(error).map(Value::ServerError);
        return commands.iter().map(|command| connection.req_command(command).or_else(as_reply)).collect();
    }
    let mut pipeline = redis::pipe();
    commands.iter().for_each(|&command| _ = pipeline.add_command(command.clone()));
    pipeline.ignore_errors().query(connection)
}
