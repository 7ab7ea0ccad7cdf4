//! The pager that blocks.

#[cfg(feature = "cluster")]
mod cluster;
mod connections;
mod endless;
mod own;
mod snapshot;

use std::error::Error;
use std::io;
use std::iter::from_fn;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use redis::{Client, ConnectionLike, FromRedisValue, ToRedisArgs, ToSingleRedisArg};

use self::connections::Connections;
pub use self::endless::{Changes, Follower, Watcher};
pub use self::snapshot::Snapshot;
use crate::call::Call;
use crate::endless::{FollowOptions, Pacer};
use crate::error::Result;
use crate::frozen::{Frozen, SnapshotOptions};
use crate::options::Options;
use crate::page::{Item, Page, Way};
use crate::reader::Reader;
use crate::target::Target;
use crate::transport::{for_good, lock};
use crate::walk::Walk;

/// Pages sorted sets on one server, through Sentinel, or in a cluster. `M` is the type of a member.
///
/// Threads can share it and its clones. Make one and keep it, since it learns what each node has.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pager<M = String> {
    reader: Reader<Connections>,
    members: PhantomData<fn() -> M>,
}

impl Pager {
    /// Takes a `Client`, a `ClusterClient` or a `SentinelClient`. It opens a connection for each call that runs at the
    /// same time, and keeps them for later calls.
    pub fn new(client: impl Into<Target>) -> Self {
        Self { reader: Reader::new(client.into()), members: PhantomData }
    }

    /// Takes a connection that the application has, also a cluster's or a pool's. Calls take turns on it.
    pub fn with_connection(connection: impl ConnectionLike + Send + 'static) -> Self {
        let connection = Mutex::new(connection);
        Self::over(Connections::Lent(Arc::new(move |work| {
            let mut connection = lock(&connection);
            work(&mut *connection).map_err(|error| if connection.is_open() { error } else { for_good(error) })
        })))
    }

    /// Takes a connection from a pool for each request: `Pager::with_pool(move || pool.get())`.
    pub fn with_pool<C, E>(get: impl Fn() -> Result<C, E> + Send + Sync + 'static) -> Self
    where
        C: ConnectionLike,
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        Self::over(Connections::Lent(Arc::new(move |work| work(&mut get().map_err(io::Error::other)?))))
    }

    fn over(connections: Connections) -> Self {
        Self { reader: Reader::over(connections, false), members: PhantomData }
    }
}

impl<M: FromRedisValue> Pager<M> {
    /// Uses only this way.
    pub fn pinned(mut self, way: Way) -> Self {
        self.reader.ways.pinned = Some(way);
        self
    }

    /// Lets a cluster's replicas serve pages. The `ClusterClient` must be set to read from replicas too.
    pub fn read_from_replicas(mut self) -> Self {
        self.reader.ways.reads_replicas = true;
        self
    }

    /// Lets `follow`, `watch` and `changes` hear of writes, on connections like those of `client`. They need that on a
    /// cluster, where it is the client of any node, and on a connection or a pool of the application's.
    pub fn notices_from(mut self, client: Client) -> Self {
        self.reader.set_notices(client);
        self
    }

    /// How long it waits for a connection or a reply. That is 30 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.reader.ways.link.timeout = timeout;
        self
    }

    /// Hands out and takes only sealed cursors.
    #[cfg(feature = "sealed")]
    pub fn sealed(mut self, secrets: crate::Secrets) -> Self {
        self.reader.secrets = Some(secrets);
        self
    }

    /// Gives members as another type, such as `Vec<u8>` or `u64`. One that does not convert is an error.
    pub fn members<N: FromRedisValue>(self) -> Pager<N> {
        Pager { reader: self.reader, members: PhantomData }
    }

    /// One page of a key, or of several keys as one.
    pub fn page(&self, keys: impl ToRedisArgs, options: Options) -> Result<Page<M>> {
        run(Walk::new(&self.reader, None, Call::new(keys, options)).page())
    }

    /// The pages of a whole walk, less the empty ones. An error ends it.
    pub fn pages<K: ToRedisArgs>(
        &self,
        keys: K,
        options: Options,
    ) -> impl Iterator<Item = Result<Page<M>>> + use<M, K> {
        pages(Walk::detached(&self.reader, Call::new(keys, options)))
    }

    /// The items of a whole walk, in the order in which it passes them. An error ends it.
    ///
    /// ```
    /// # let server = harness::Launch::default().tcp().start();
    /// # let url = format!("redis://127.0.0.1:{}", server.port());
    /// # server.client().run("ZADD feed 1 a 2 b 2 c");
    /// # use zpage_client::*;
    /// # let pager = Pager::new(redis::Client::open(url)?);
    /// let mut members = Vec::new();
    /// for item in pager.items(&["feed", "ads"], Options::new().count(1000)) {
    ///     members.push(item?.member);
    /// }
    /// assert_eq!(members, ["a", "b", "c"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn items<K: ToRedisArgs>(
        &self,
        keys: K,
        options: Options,
    ) -> impl Iterator<Item = Result<Item<M>>> + use<M, K> {
        items(Walk::detached(&self.reader, Call::new(keys, options)))
    }

    /// Gives each of several calls its page or its error. They share their round trips, except in a cluster.
    pub fn batch<K: ToRedisArgs>(
        &self,
        calls: impl IntoIterator<Item = (K, Options)>,
    ) -> Vec<Result<Page<M>>> {
        let (mut reader, link, gathered) = (self.reader.clone(), &self.reader.ways.link, Arc::default());
        if !link.is_cluster() {
            reader.ways.link.transport = Connections::Gathering(Arc::clone(&gathered));
        }
        let walks = Vec::from_iter(
            calls.into_iter().map(|(keys, options)| Walk::new(&reader, None, Call::new(keys, options))),
        );
        let mut running = Vec::from_iter(walks.iter().map(|walk| (Box::pin(walk.page()), Poll::Pending)));
        loop {
            for (call, outcome) in running.iter_mut().filter(|(_, outcome)| outcome.is_pending()) {
                *outcome = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            }
            if lock(&gathered).is_empty() {
                return running.into_iter().map(|(_, outcome)| ready(outcome)).collect();
            }
            link.transport.flush(&gathered, link.timeout);
        }
    }

    /// The pages of a walk that has no end, as entries arrive. Late entries come too, each once.
    ///
    /// It gets past outages, and ends only at an error that would recur.
    ///
    /// ```
    /// # let server = harness::Launch::default().tcp().start();
    /// # let url = format!("redis://127.0.0.1:{}", server.port());
    /// # server.client().run("ZADD feed 1 a 2 b 2 c");
    /// # use zpage_client::*;
    /// # let pager = Pager::new(redis::Client::open(url)?);
    /// let mut pages = pager.follow("feed", FollowOptions::new(Options::new()).backlog(1))?;
    /// assert_eq!(pages.next().unwrap()?.items[0].member, "c");
    /// # server.client().run("ZADD feed 1.5 late");
    /// // Another client adds an entry with a lower score.
    /// assert_eq!(pages.next().unwrap()?.items[0].member, "late");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn follow(&self, keys: impl ToRedisArgs, options: impl Into<FollowOptions>) -> Result<Follower<M>> {
        Ok(Follower(Pacer::new(&self.reader, keys, options.into())?, PhantomData))
    }

    /// One page as it is now, and again whenever it differs. It lasts and ends as [`Self::follow`] does.
    ///
    /// ```
    /// # let server = harness::Launch::default().tcp().start();
    /// # let url = format!("redis://127.0.0.1:{}", server.port());
    /// # server.client().run("ZADD feed 1 a 2 b 2 c");
    /// # use zpage_client::*;
    /// # let pager = Pager::new(redis::Client::open(url)?);
    /// let mut top = pager.watch("feed", Options::new().rev().count(1))?;
    /// assert_eq!(top.next().unwrap()?.items[0].member, "c");
    /// # server.client().run("ZREM feed c");
    /// // Another client removes the leader.
    /// assert_eq!(top.next().unwrap()?.items[0].member, "b");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watch(&self, keys: impl ToRedisArgs, options: impl Into<FollowOptions>) -> Result<Watcher<M>> {
        Ok(Watcher(Pacer::new(&self.reader, keys, options.into())?, PhantomData))
    }

    /// A listing of a range and then each change to it, removals too. It needs a server with history, and lists again
    /// where that has lost the changes. It lasts and ends as [`Self::follow`] does.
    ///
    /// ```
    /// # let server = harness::Launch::default().tcp().start();
    /// # let url = format!("redis://127.0.0.1:{}", server.port());
    /// # server.client().run("ZADD feed 1 a 2 b 2 c");
    /// # use zpage_client::*;
    /// # let pager = Pager::new(redis::Client::open(url)?);
    /// let mut changes = pager.changes("feed", Options::new())?;
    /// let listing = changes.next().unwrap()?;
    /// assert!(listing.reset && listing.caught_up && listing.items.len() == 3);
    /// # server.client().run("ZREM feed b");
    /// // Another client removes an entry.
    /// assert_eq!(changes.next().unwrap()?.items[0].score, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn changes(
        &self,
        key: impl ToSingleRedisArg,
        options: impl Into<FollowOptions>,
    ) -> Result<Changes<M>> {
        Ok(Changes(Pacer::new(&self.reader, key, options.into())?, PhantomData))
    }

    /// Freezes a key until the snapshot is dropped.
    ///
    /// It writes nothing where the server has history. Elsewhere it makes a copy, if that fits in the server's memory.
    ///
    /// ```
    /// # let server = harness::Launch::default().tcp().start();
    /// # let url = format!("redis://127.0.0.1:{}", server.port());
    /// # server.client().run("ZADD feed 1 a 2 b 2 c");
    /// # use zpage_client::*;
    /// # let pager = Pager::new(redis::Client::open(url)?);
    /// let frozen = pager.snapshot("feed", SnapshotOptions::new())?;
    /// # server.client().run("ZADD feed 9 a");
    /// // Another client gives `a` a new score.
    /// assert_eq!(frozen.page(Options::new())?.items[0].score, 1.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn snapshot(&self, key: impl ToSingleRedisArg, options: SnapshotOptions) -> Result<Snapshot<M>> {
        let frozen = run(Frozen::open(&self.reader, key, options))?;
        Ok(Snapshot { reader: self.reader.clone(), frozen, members: PhantomData })
    }
}

fn pages<M: FromRedisValue>(mut walk: Walk<Connections>) -> impl Iterator<Item = Result<Page<M>>> {
    from_fn(move || run(walk.next_page()))
}

fn items<M: FromRedisValue>(mut walk: Walk<Connections>) -> impl Iterator<Item = Result<Item<M>>> {
    from_fn(move || run(walk.next_items())).flatten()
}

fn run<R>(work: impl Future<Output = R>) -> R {
    ready(pin!(work).poll(&mut Context::from_waker(Waker::noop())))
}

fn ready<R>(outcome: Poll<R>) -> R {
    match outcome {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the blocking transport has done its work by the time that it returns"),
    }
}
