//! A snapshot's block.

use std::marker::PhantomData;

use redis::FromRedisValue;

use super::connections::Connections;
use super::{items, pages, run};
use crate::call::Call;
use crate::error::Result;
use crate::frozen::Frozen;
use crate::options::Options;
use crate::page::{Item, Page};
use crate::reader::Reader;
use crate::walk::Walk;

/// A key as it was at one moment. If the server loses it, a page fails with [`Error::SnapshotLost`](crate::Error).
#[derive(Debug)]
pub struct Snapshot<M = String> {
    pub(super) reader: Reader<Connections>,
    pub(super) frozen: Frozen,
    pub(super) members: PhantomData<fn() -> M>,
}

impl<M: FromRedisValue> Snapshot<M> {
    /// The number of entries in the snapshot.
    pub fn size(&self) -> u64 {
        self.frozen.size
    }

    /// The key of its copy, if it has one, for [`SnapshotOptions::resume`](crate::SnapshotOptions::resume).
    pub fn copy_key(&self) -> Option<&[u8]> {
        self.frozen.copy.as_deref()
    }

    /// As [`Pager::page`](super::Pager::page).
    pub fn page(&self, options: Options) -> Result<Page<M>> {
        run(self.walk(options).page())
    }

    /// As [`Pager::pages`](super::Pager::pages).
    pub fn pages(&self, options: Options) -> impl Iterator<Item = Result<Page<M>>> {
        pages(self.walk(options))
    }

    /// As [`Pager::items`](super::Pager::items).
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
