//! The blocking transport: over connections of its own, or over the application's.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use flume::{Receiver, Sender};
use redis::{Cmd, ConnectionLike, RedisResult, Value};

use super::own::{Own, exchange};
use crate::target::Target;
use crate::transport::{Request, Transport, checked, lock};

/// Lends a connection of the application's to some work.
pub(super) type Lender = dyn Fn(&mut dyn FnMut(&mut dyn ConnectionLike) -> RedisResult<Vec<Value>>) -> RedisResult<Vec<Value>>
    + Send
    + Sync;

/// The commands that the calls of a batch are waiting for.
type Gathered = Mutex<Vec<(Cmd, Sender<RedisResult<Value>>)>>;

#[derive(Clone)]
pub(crate) enum Connections {
    Own(Arc<Own>),
    Lent(Arc<Lender>),
    /// It sends nothing, and its futures wait until a batch has sent their commands.
    Gathering(Arc<Gathered>),
}

impl Connections {
    /// Sends what has been gathered in one round trip.
    pub(super) fn flush(&self, gathered: &Gathered, timeout: Duration) {
        let (commands, askers): (Vec<_>, Vec<_>) = lock(gathered).drain(..).unzip();
        match self.exchange(&Vec::from_iter(&commands), timeout) {
            Ok(replies) => {
                askers.iter().zip(replies).for_each(|(asker, reply)| _ = asker.send(checked(reply)))
            }
            Err(error) => askers.iter().for_each(|asker| _ = asker.send(Err(error.clone()))),
        }
    }

    fn exchange(&self, commands: &[&Cmd], timeout: Duration) -> RedisResult<Vec<Value>> {
        match self {
            Self::Own(own) => own.exchange(commands, timeout),
            Self::Lent(lend) => lend(&mut |connection| exchange(connection, commands)),
            Self::Gathering(_) => unreachable!("a batch sends over the pager's own transport"),
        }
    }
}

impl Transport for Connections {
    fn new(target: Target) -> Self {
        Self::Own(Arc::new(Own::new(target)))
    }

    async fn send(&self, request: Request<'_>) -> RedisResult<Value> {
        match self {
            Self::Gathering(gathered) => {
                let (asker, reply) = flume::bounded(1);
                lock(gathered).push((request.command.clone(), asker));
                reply.recv_async().await.expect("a batch answers every command")
            }
            _ => {
                #[cfg(feature = "cluster")]
                if let Self::Own(own) = self
                    && let Some(reply) = own.route(request)
                {
                    return reply.and_then(checked);
                }
                checked(self.exchange(&[request.command], request.timeout)?.remove(0))
            }
        }
    }

    async fn receive<M: Send>(from: &Receiver<M>, timeout: Duration) -> Option<M> {
        // A time that is too long for the clock is as good as none.
        from.recv_timeout(timeout.min(Duration::from_secs(u32::MAX.into()))).ok()
    }
}
