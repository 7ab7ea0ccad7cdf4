//! A blocking pager's connections to a cluster.
//!
//! Each reconnects by itself, and none is ever given up: a new one can be made only through the client's first nodes,
//! which may be dead by then.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use flume::{Receiver, Sender};
use redis::cluster::{ClusterClient, ClusterConfig, ClusterConnection};
use redis::{RedisResult, Value};

use crate::transport::{Request, WAIT, lock, timed_out};

/// redis-rs tries a node that does not answer 17 times by default, and cannot be told to stop. So where a request must
/// fail soon, each try has only the time that a wait in the server needs.
const SHORT_TRY: Duration = WAIT.saturating_add(Duration::from_millis(400));
/// Calls share the connections that there are for this long after no other could be made.
const REST: Duration = Duration::from_secs(60);

pub struct Pool {
    give_back: Sender<ClusterConnection>,
    idle: Receiver<ClusterConnection>,
    /// It is `None` until there is a connection.
    may_grow_from: Mutex<Option<Instant>>,
}

impl Pool {
    pub fn new() -> Self {
        let (give_back, idle) = flume::unbounded();
        Self { give_back, idle, may_grow_from: Mutex::default() }
    }

    pub fn send(&self, client: &ClusterClient, request: Request) -> RedisResult<Value> {
        let timeout = if request.must_fail_soon { request.timeout.min(SHORT_TRY) } else { request.timeout };
        let mut connection = self.idle.try_recv().or_else(|_| self.grow_or_wait(client, request.timeout))?;
        // This reaches the connections that are open, and those that it opens later.
        _ = connection.set_read_timeout(Some(timeout));
        let reply = connection.route_command(request.command, request.routing());
        _ = self.give_back.send(connection);
        reply
    }

    fn grow_or_wait(&self, client: &ClusterClient, timeout: Duration) -> RedisResult<ClusterConnection> {
        if lock(&self.may_grow_from).is_none_or(|from| Instant::now() >= from) {
            let config = ClusterConfig::new()
                .set_connection_timeout(timeout.min(SHORT_TRY))
                .set_response_timeout(timeout);
            let (made, mut may_grow_from) =
                (client.get_connection_with_config(config), lock(&self.may_grow_from));
            if made.is_ok() || may_grow_from.is_none() {
                *may_grow_from = made.is_ok().then(Instant::now);
                return made;
            }
            *may_grow_from = Some(Instant::now() + REST);
        }
        self.idle.recv_timeout(timeout).map_err(|_| timed_out())
    }
}
