//! The pager for Tokio.

mod connection;

use std::error::Error;
use std::io;
use std::marker::PhantomData;
use std::time::Duration;

use futures_util::future::{FutureExt, join_all};
use futures_util::stream::{self, BoxStream, StreamExt};
use redis::aio::ConnectionLike;
use redis::{Client, Cmd, FromRedisValue, ToRedisArgs, ToSingleRedisArg};

pub use self::connection::AsyncTarget;
use self::connection::{Connection, SharedConnection};
use crate::call::Call;
use crate::changes::{ChangesPage, ReadingChanges};
use crate::endless::{FollowOptions, Pacer, Source};
use crate::error::Result;
use crate::follow::Following;
use crate::frozen::{Frozen, SnapshotOptions};
use crate::options::Options;
use crate::page::{Item, Page, Way};
use crate::reader::Reader;
use crate::walk::Walk;
use crate::watch::Watching;

/// A [`Pager`](crate::Pager) for Tokio. Its clones share its connection, and its streams can be spawned.
///
/// ```
/// # let server = harness::Launch::default().tcp().start();
/// # let url = format!("redis://127.0.0.1:{}", server.port());
/// # server.client().run("ZADD feed 1 a 2 b 2 c");
/// use futures_util::TryStreamExt;
/// use zpage_client::{AsyncPager, Options};
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let pager = AsyncPager::new(redis::Client::open(url)?);
/// let mut items = pager.items("feed", Options::new().rev());
/// assert_eq!(items.try_next().await?.unwrap().member, "c");
/// # Ok::<(), zpage_client::Error>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AsyncPager<M = String> {
    reader: Reader<SharedConnection>,
    members: PhantomData<fn() -> M>,
}

impl AsyncPager {
    /// Takes a `ConnectionManager`, a `MultiplexedConnection` or a cluster's connection. Given a `Client`, a
    /// `ClusterClient` or a `SentinelClient`, it connects at the first call.
    pub fn new(connection: impl Into<AsyncTarget>) -> Self {
        Self { reader: connection.into().0, members: PhantomData }
    }

    /// Takes a connection from a pool for each request, as with `move || { let pool = pool.clone(); async move {
    /// pool.get().await } }`.
    pub fn with_pool<F, C, E>(get: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<C, E>> + Send + 'static,
        C: ConnectionLike + Send,
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        let send = move |command: Cmd| {
            let taken = get();
            async move {
                let mut connection = taken.await.map_err(io::Error::other)?;
                connection.req_packed_command(&command).await
            }
            .boxed()
        };
        Self::new(Connection::Pool(Box::new(send)).into_target())
    }
}

impl<M: FromRedisValue + Send + 'static> AsyncPager<M> {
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

    /// As [`Pager::notices_from`](crate::Pager::notices_from).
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
    pub fn members<N: FromRedisValue>(self) -> AsyncPager<N> {
        AsyncPager { reader: self.reader, members: PhantomData }
    }

    /// As [`Pager::page`](crate::Pager::page).
    pub async fn page(&self, keys: impl ToRedisArgs, options: Options) -> Result<Page<M>> {
        self.walk(keys, options).page().await
    }

    /// As [`Pager::pages`](crate::Pager::pages).
    pub fn pages(&self, keys: impl ToRedisArgs, options: Options) -> BoxStream<'static, Result<Page<M>>> {
        pages(Walk::detached(&self.reader, Call::new(keys, options)))
    }

    /// As [`Pager::items`](crate::Pager::items).
    pub fn items(&self, keys: impl ToRedisArgs, options: Options) -> BoxStream<'static, Result<Item<M>>> {
        items(Walk::detached(&self.reader, Call::new(keys, options)))
    }

    /// As [`Pager::batch`](crate::Pager::batch). The calls share their round trips in a cluster too.
    pub async fn batch<K: ToRedisArgs>(
        &self,
        calls: impl IntoIterator<Item = (K, Options)>,
    ) -> Vec<Result<Page<M>>> {
        let walks = Vec::from_iter(calls.into_iter().map(|(keys, options)| self.walk(keys, options)));
        join_all(walks.iter().map(Walk::page)).await
    }

    /// As [`Pager::follow`](crate::Pager::follow). Drop the stream to stop.
    pub fn follow(
        &self,
        keys: impl ToRedisArgs,
        options: impl Into<FollowOptions>,
    ) -> Result<BoxStream<'static, Result<Page<M>>>> {
        Ok(endless::<Following<_>, _>(Pacer::new(&self.reader, keys, options.into())?, Page::with_members))
    }

    /// As [`Pager::watch`](crate::Pager::watch). Drop the stream to stop.
    pub fn watch(
        &self,
        keys: impl ToRedisArgs,
        options: impl Into<FollowOptions>,
    ) -> Result<BoxStream<'static, Result<Page<M>>>> {
        Ok(endless::<Watching, _>(Pacer::new(&self.reader, keys, options.into())?, Page::with_members))
    }

    /// As [`Pager::changes`](crate::Pager::changes). Drop the stream to stop.
    pub fn changes(
        &self,
        key: impl ToSingleRedisArg,
        options: impl Into<FollowOptions>,
    ) -> Result<BoxStream<'static, Result<ChangesPage<M>>>> {
        Ok(endless::<ReadingChanges, _>(
            Pacer::new(&self.reader, key, options.into())?,
            ChangesPage::with_members,
        ))
    }

    /// As [`Pager::snapshot`](crate::Pager::snapshot).
    pub async fn snapshot(
        &self,
        key: impl ToSingleRedisArg,
        options: SnapshotOptions,
    ) -> Result<AsyncSnapshot<M>> {
        let frozen = Frozen::open(&self.reader, key, options).await?;
        Ok(AsyncSnapshot { reader: self.reader.clone(), frozen, members: PhantomData })
    }

    fn walk(&self, keys: impl ToRedisArgs, options: Options) -> Walk<'_, SharedConnection> {
        Walk::new(&self.reader, None, Call::new(keys, options))
    }
}

/// A [`Snapshot`](crate::Snapshot) for Tokio. If it is dropped, a new task removes any copy.
#[derive(Debug)]
pub struct AsyncSnapshot<M = String> {
    reader: Reader<SharedConnection>,
    frozen: Frozen,
    members: PhantomData<fn() -> M>,
}

impl<M: FromRedisValue + Send + 'static> AsyncSnapshot<M> {
    /// The number of entries in the snapshot.
    pub fn size(&self) -> u64 {
        self.frozen.size
    }

    /// The key of its copy, if it has one, for [`SnapshotOptions::resume`].
    pub fn copy_key(&self) -> Option<&[u8]> {
        self.frozen.copy.as_deref()
    }

    /// As [`Pager::page`](crate::Pager::page).
    pub async fn page(&self, options: Options) -> Result<Page<M>> {
        self.walk(options).page().await
    }

    /// As [`Pager::pages`](crate::Pager::pages).
    pub fn pages(&self, options: Options) -> BoxStream<'_, Result<Page<M>>> {
        pages(self.walk(options))
    }

    /// As [`Pager::items`](crate::Pager::items).
    pub fn items(&self, options: Options) -> BoxStream<'_, Result<Item<M>>> {
        items(self.walk(options))
    }

    /// Removes any copy, and waits for that. Call it if the program is about to end.
    pub async fn close(mut self) {
        self.frozen.remove_copy(&self.reader).await;
    }

    fn walk(&self, options: Options) -> Walk<'_, SharedConnection> {
        Walk::new(&self.reader, Some(&self.frozen), Call::new(&self.frozen.key, options))
    }
}

impl<M> Drop for AsyncSnapshot<M> {
    fn drop(&mut self) {
        if self.frozen.copy.is_some()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (mut frozen, reader) = (self.frozen.clone(), self.reader.clone());
            runtime.spawn(async move { frozen.remove_copy(&reader).await });
        }
    }
}

fn endless<S: Source<SharedConnection> + 'static, P: Send + 'static>(
    pacer: Pacer<SharedConnection, S>,
    convert: fn(S::Page) -> Result<P>,
) -> BoxStream<'static, Result<P>> {
    stream::unfold(pacer, move |mut pacer| async move { Some((pacer.next(convert).await?, pacer)) })
        .fuse()
        .boxed()
}

fn pages<M: FromRedisValue + Send + 'static>(walk: Walk<SharedConnection>) -> BoxStream<Result<Page<M>>> {
    stream::unfold(walk, |mut walk| async move { Some((walk.next_page().await?, walk)) }).fuse().boxed()
}

fn items<M: FromRedisValue + Send + 'static>(walk: Walk<SharedConnection>) -> BoxStream<Result<Item<M>>> {
    stream::unfold(walk, |mut walk| async move { Some((stream::iter(walk.next_items().await?), walk)) })
        .flatten()
        .boxed()
}
