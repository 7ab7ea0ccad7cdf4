//! Takes a command to its node, also where the driver would stay with one that has failed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flume::{Receiver, Sender};
use redis::{Cmd, RedisResult, Value};

use crate::routes::Routes;
use crate::transport::{Address, DEFAULT_TIMEOUT, PATIENCE, Request, Transport, lock, timed_out};

/// A pager's readers without an end have at most this many requests on their way to a node.
const PLACES: usize = 8;
/// A reader that gets no place in this time fails, and tries again.
const LONGEST_LINE: Duration = Duration::from_secs(60);

/// Each node has a channel, which holds its free places.
type Places = HashMap<Option<Address>, (Sender<()>, Receiver<()>)>;

#[derive(Clone)]
pub(crate) struct Link<T> {
    pub transport: T,
    pub timeout: Duration,
    /// Only a cluster has routes.
    routes: Option<Arc<Mutex<Routes>>>,
    places: Arc<Mutex<Places>>,
    takes_places: bool,
    is_endless: bool,
}

struct Place(Sender<()>);

impl Drop for Place {
    fn drop(&mut self) {
        _ = self.0.try_send(());
    }
}

impl<T: Transport> Link<T> {
    pub fn new(transport: T, is_cluster: bool) -> Self {
        let routes = is_cluster.then(Arc::default);
        Self {
            transport,
            timeout: DEFAULT_TIMEOUT,
            routes,
            places: Arc::default(),
            takes_places: false,
            is_endless: false,
        }
    }

    /// The same link for a reader without an end.
    pub fn for_endless(&self) -> Self {
        Self { timeout: self.timeout.min(PATIENCE), takes_places: true, is_endless: true, ..self.clone() }
    }

    /// A link to the same nodes over other connections, on which a reader can wait.
    pub fn for_waiting(&self, transport: T) -> Self {
        Self { transport, timeout: PATIENCE, takes_places: false, ..self.clone() }
    }

    pub fn is_cluster(&self) -> bool {
        self.routes.is_some()
    }

    pub fn primary_of(&self, key: &[u8]) -> Option<Address> {
        lock(self.routes.as_ref()?).primary_of(key).cloned()
    }

    pub async fn send(&self, command: &Cmd, key: &[u8], may_use_replica: bool) -> RedisResult<Value> {
        let request = Request {
            command,
            key,
            may_use_replica,
            address: None,
            timeout: self.timeout,
            must_fail_soon: self.is_endless,
        };
        let _place = if self.takes_places { Some(self.place(key).await?) } else { None };
        let Some(routes) = &self.routes else { return self.transport.send(request).await };
        if lock(routes).is_due(key) {
            self.read_routes(key).await?;
        }
        let detour = lock(routes).detour(key).cloned();
        let reply = self.transport.send(Request { address: detour.as_ref(), ..request }).await;
        if reply.as_ref().is_err_and(|error| error.code().is_none()) {
            _ = self.read_routes(key).await;
            let address = lock(routes).detour(key).cloned();
            if address.is_some() && address != detour {
                return self.transport.send(Request { address: address.as_ref(), ..request }).await;
            }
        }
        reply
    }

    /// The driver can have found another node for `key` with no failure that the link has seen.
    pub async fn doubt_routes(&self, key: &[u8]) {
        if self.routes.as_ref().is_some_and(|routes| lock(routes).may_doubt()) {
            _ = self.read_routes(key).await;
        }
    }

    /// Reads a cluster's slots from a node other than the primary of `key`, if it knows one.
    async fn read_routes(&self, key: &[u8]) -> RedisResult<()> {
        let Some(routes) = &self.routes else { return Ok(()) };
        let (others, mut command) = (lock(routes).others(key), redis::cmd("CLUSTER"));
        let (command, timeout) = (&*command.arg("SLOTS"), self.timeout.min(PATIENCE));
        let request = Request {
            command,
            key,
            may_use_replica: false,
            address: others.first(),
            timeout,
            must_fail_soon: true,
        };
        self.transport.send(request).await.map(|reply| lock(routes).learn(reply))
    }

    async fn place(&self, key: &[u8]) -> RedisResult<Place> {
        let all_free = || {
            let (sender, receiver) = flume::bounded(PLACES);
            while sender.try_send(()).is_ok() {}
            (sender, receiver)
        };
        let (give_back, free) =
            lock(&self.places).entry(self.primary_of(key)).or_insert_with(all_free).clone();
        T::receive(&free, LONGEST_LINE).await.map(|()| Place(give_back)).ok_or_else(timed_out)
    }
}
