//! The pager that blocks.

mod connections;

use std::iter::from_fn;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use redis::{FromRedisValue, ToRedisArgs, ToSingleRedisArg};

use self::connections::Connections;
use crate::call::Call;
use crate::error::Result;
use crate::follow::{FollowOptions, Following};
use crate::frozen::{Frozen, SnapshotOptions};
use crate::options::Options;
use crate::page::{Item, Page, Way};
use crate::reader::Reader;
use crate::transport::Target;
use crate::walk::Walk;

/// Pages sorted sets on one server, through Sentinel, or in a cluster. `M` is the type of a member.
///
/// Threads can share it, and so can its clones. It opens a connection for each call that runs at the same time,
/// and keeps them for later calls.
#[derive(Clone)]
#[must_use]
pub struct Pager<M = String> {
    reader: Reader<Connections>,
    members: PhantomData<fn() -> M>,
}

impl Pager {
    /// Takes a `Client`, a `ClusterClient` or a `SentinelClient`, and connects at the first call.
    pub fn new(client: impl Into<Target>) -> Self {
        Self { reader: Reader::new(client.into()), members: PhantomData }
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

    /// How long it waits for a connection or a reply. That is 30 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.reader.set_timeout(timeout);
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
        run(self.walk(keys, options).page())
    }

    /// The pages of a whole walk, less the empty ones. An error ends it.
    pub fn pages(&self, keys: impl ToRedisArgs, options: Options) -> impl Iterator<Item = Result<Page<M>>> {
        pages(self.walk(keys, options))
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
    pub fn items(&self, keys: impl ToRedisArgs, options: Options) -> impl Iterator<Item = Result<Item<M>>> {
        items(self.walk(keys, options))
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
        let following = Following::new(&self.reader, keys, options.into())?;
        Ok(Follower { following, stopper: Stopper::default(), members: PhantomData })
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

    fn walk(&self, keys: impl ToRedisArgs, options: Options) -> Walk<'_, Connections> {
        Walk::new(&self.reader, None, Call::new(keys, options))
    }
}

/// A key as it was at one moment. If the server loses it, a page fails with [`Error::SnapshotLost`](crate::Error).
pub struct Snapshot<M = String> {
    reader: Reader<Connections>,
    frozen: Frozen,
    members: PhantomData<fn() -> M>,
}

impl<M: FromRedisValue> Snapshot<M> {
    /// The number of entries in the snapshot.
    pub fn size(&self) -> u64 {
        self.frozen.size
    }

    /// The key of its copy, if it has one, for [`SnapshotOptions::resume`].
    pub fn copy_key(&self) -> Option<&[u8]> {
        self.frozen.copy.as_deref()
    }

    /// As [`Pager::page`].
    pub fn page(&self, options: Options) -> Result<Page<M>> {
        run(self.walk(options).page())
    }

    /// As [`Pager::pages`].
    pub fn pages(&self, options: Options) -> impl Iterator<Item = Result<Page<M>>> {
        pages(self.walk(options))
    }

    /// As [`Pager::items`].
    pub fn items(&self, options: Options) -> impl Iterator<Item = Result<Item<M>>> {
        items(self.walk(options))
    }

    fn walk(&self, options: Options) -> Walk<'_, Connections> {
        Walk::new(&self.reader, Some(&self.frozen), Call::new(&self.frozen.key, options))
    }
}

impl<M> Drop for Snapshot<M> {
    fn drop(&mut self) {
        run(self.frozen.remove_copy(&self.reader));
    }
}

/// The iterator of [`Pager::follow`]. Its `next` blocks until there is a page.
#[must_use]
pub struct Follower<M = String> {
    following: Following<Connections>,
    stopper: Stopper,
    members: PhantomData<fn() -> M>,
}

impl<M> Follower<M> {
    /// A handle by which another thread can end the iteration.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }
}

impl<M: FromRedisValue> Iterator for Follower<M> {
    type Item = Result<Page<M>>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.following.has_failed && !self.stopper.0.load(Relaxed) {
            if let Some(page) = run(self.following.step()) {
                return Some(page);
            }
        }
        None
    }
}

/// Ends a [`Follower`] from any thread.
#[derive(Clone, Debug, Default)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    /// The follower ends after its current wait, which is a second as a rule.
    pub fn stop(&self) {
        self.0.store(true, Relaxed);
    }
}

fn pages<M: FromRedisValue>(mut walk: Walk<Connections>) -> impl Iterator<Item = Result<Page<M>>> {
    from_fn(move || run(walk.next_page()))
}

fn items<M: FromRedisValue>(mut walk: Walk<Connections>) -> impl Iterator<Item = Result<Item<M>>> {
    from_fn(move || run(walk.next_items())).flatten()
}

fn run<R>(work: impl Future<Output = R>) -> R {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the blocking transport has done its work by the time that it returns"),
    }
}
