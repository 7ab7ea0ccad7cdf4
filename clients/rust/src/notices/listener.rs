//! One attempt to hear a node, with two connections.
//!
//! One subscribes to the notices. The other has tracking on, and asks whether a key exists, after which the server
//! tells of the next write to it, once. A listener that has failed stays, to keep the next attempt back.

use std::iter::once;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use flume::{Receiver, RecvTimeoutError, Sender};
use redis::{Client, Connection, ConnectionAddr, ProtocolVersion, PubSub, RedisError, RedisResult, Value};

use super::{Hearing, State};
use crate::error::{Fault, Kind};
use crate::target::{Target, Topology};
use crate::transport::{Address, PATIENCE, checked, lock};

const FIRST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(30);
const DENIED_REST: Duration = Duration::from_secs(300);
/// Tracking ends with its connection, and only a command shows that. So an idle listener sends one at this interval.
const HEARTBEAT: Duration = Duration::from_secs(1);

type Question = (Vec<Vec<u8>>, Sender<Hearing>);

/// Its threads end when it is dropped.
pub(super) struct Listener {
    questions: Sender<Question>,
    status: Arc<Mutex<Status>>,
}

struct Status {
    /// It has the time until which the listener rests.
    failure: Option<(Hearing, Instant)>,
    rest: Duration,
    heard_at: Option<Instant>,
}

impl Status {
    fn fail(&mut self, is_denied: bool) {
        let (hearing, rest) =
            if is_denied { (Hearing::Denied, DENIED_REST) } else { (Hearing::Failed, self.rest) };
        self.failure.get_or_insert((hearing, Instant::now() + rest));
    }
}

impl Listener {
    /// Gives `last` back, unless that has failed and has had its rest.
    pub fn keep_or_start(
        last: Option<Self>,
        state: &Arc<Mutex<State>>,
        origin: &Target,
        node: Option<&Address>,
    ) -> Self {
        let rest = match last {
            Some(last) if lock(&last.status).failure.is_none_or(|(_, until)| Instant::now() < until) => {
                return last;
            }
            Some(last) => LONGEST_REST.min(2 * lock(&last.status).rest),
            None => FIRST_REST,
        };
        let status = Arc::new(Mutex::new(Status { failure: None, rest, heard_at: None }));
        let (questions, asked) = flume::unbounded();
        let worker = Worker { state: state.clone(), status: status.clone(), asked };
        let (origin, node) = (origin.clone(), node.cloned());
        thread::spawn(move || worker.run(&origin, node));
        Self { questions, status }
    }

    pub fn ask(&self, keys: Vec<Vec<u8>>, answer: Sender<Hearing>) {
        match lock(&self.status).failure {
            Some((hearing, _)) => _ = answer.send(hearing),
            None => _ = self.questions.send((keys, answer)),
        }
    }

    pub fn doubt(&self, since: Instant, is_denied: bool) {
        let mut status = lock(&self.status);
        if status.heard_at < Some(since) {
            status.fail(is_denied);
        }
    }
}

struct Worker {
    state: Arc<Mutex<State>>,
    status: Arc<Mutex<Status>>,
    asked: Receiver<Question>,
}

impl Worker {
    fn run(&self, origin: &Target, node: Option<Address>) {
        self.end(client_of(origin, node).and_then(|client| self.serve(&client)));
        let failure = lock(&self.status).failure.map_or(Hearing::Failed, |(hearing, _)| hearing);
        self.asked.drain().for_each(|(_, answer)| _ = answer.send(failure));
    }

    fn serve(&self, client: &Client) -> RedisResult<()> {
        let (mut subscriber, mut tracker) = (connect(client)?, connect(client)?);
        let id: u64 = redis::cmd("CLIENT").arg("ID").query(&mut subscriber)?;
        // `PubSub::subscribe` would not report a refusal.
        redis::cmd("SUBSCRIBE").arg("__redis__:invalidate").exec(&mut subscriber)?;
        let mut notices = subscriber.as_pubsub();
        notices.set_read_timeout(Some(HEARTBEAT))?;
        redis::cmd("CLIENT").arg(&["TRACKING", "ON", "REDIRECT"]).arg(id).exec(&mut tracker)?;
        lock(&self.status).rest = FIRST_REST;
        thread::scope(|scope| {
            scope.spawn(|| self.end_and_ring(self.hear(&mut notices)));
            self.end_and_ring(self.answer(&mut tracker));
        });
        Ok(())
    }

    fn hear(&self, notices: &mut PubSub) -> RedisResult<()> {
        while lock(&self.status).failure.is_none() {
            let keys: Option<Vec<Vec<u8>>> = match notices.get_message() {
                Err(error) if error.is_timeout() => continue,
                message => message?.get_payload()?,
            };
            lock(&self.status).heard_at = Some(Instant::now());
            let mut state = lock(&self.state);
            state.has_heard = true;
            state.ring(keys.as_deref());
        }
        Ok(())
    }

    /// Sends all the questions that are waiting in one round trip.
    fn answer(&self, tracker: &mut Connection) -> RedisResult<()> {
        while lock(&self.status).failure.is_none() {
            let questions = match self.asked.recv_timeout(HEARTBEAT) {
                Ok(first) => Vec::from_iter(once(first).chain(self.asked.drain())),
                Err(RecvTimeoutError::Timeout) => {
                    redis::cmd("PING").exec(tracker)?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let mut pipeline = redis::pipe();
            questions.iter().for_each(|(keys, _)| _ = pipeline.exists(keys));
            let replies: Vec<Value> = pipeline.ignore_errors().query(tracker)?;
            for ((_, answer), reply) in questions.into_iter().zip(replies) {
                _ = answer.send(match checked(reply) {
                    Ok(_) => Hearing::Told,
                    // A redirection says nothing against the node.
                    Err(error) if Fault(error.clone()).is(Kind::OtherNode) => Hearing::Failed,
                    Err(error) => return Err(error),
                });
            }
        }
        Ok(())
    }

    fn end(&self, outcome: RedisResult<()>) {
        lock(&self.status).fail(outcome.is_err_and(|error| Fault(error).will_recur()));
    }

    fn end_and_ring(&self, outcome: RedisResult<()>) {
        self.end(outcome);
        lock(&self.state).ring(None);
    }
}

/// In RESP2 a notice is a plain message. In a cluster, `origin` lends its settings to the node's address.
fn client_of(origin: &Target, node: Option<Address>) -> RedisResult<Client> {
    let info = match &origin.0 {
        Topology::Server(client) => client.get_connection_info().clone(),
        #[cfg(feature = "sentinel")]
        Topology::Sentinel(sentinel) => {
            let primary = sentinel.look_up(PATIENCE).recv_timeout(PATIENCE);
            primary.map_err(|_| crate::transport::timed_out())??.get_connection_info().clone()
        }
        #[cfg(feature = "cluster")]
        Topology::Cluster(_) => unreachable!("a cluster's client is no origin"),
    };
    let (mut address, settings) = (info.addr().clone(), info.redis_settings().clone());
    if let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }, Some(node)) =
        (&mut address, node)
    {
        (*host, *port) = node;
    }
    Client::open(info.set_addr(address).set_redis_settings(settings.set_protocol(ProtocolVersion::RESP2)))
}

fn connect(client: &Client) -> Result<Connection, RedisError> {
    let connection = client.get_connection_with_timeout(PATIENCE)?;
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE))?;
    Ok(connection)
}
