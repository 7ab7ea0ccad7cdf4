//! The keys of a server with the paged ones as they were. All other keys are read as they are now.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::history::{Histories, KeyNames, PastSet, Unavailable, Viewpoint};
use crate::host::{Database, Keyspace, Kind, Read, Reader};
use crate::moment::Moment;
use crate::paged_keys::PagedKeys;

/// The snapshot that the call's cursor names, or else a new one.
pub fn resolve(
    paged: &mut PagedKeys<impl Keyspace>,
    histories: &Histories,
    given: Option<Moment>,
) -> Result<Moment> {
    let (keys, now) = (paged.names(), paged.keyspace.now());
    match given.filter(|given| given.is_snapshot()) {
        Some(given) => histories.check_snapshot(keys, given).map(|()| given),
        None => {
            let sets = paged.open()?;
            let opened = histories.open_snapshot(keys, |key| sets.of_key(key), now);
            drop(sets);
            opened.map_err(|cause| {
                paged.stats.is_history_refused = cause == Unavailable::Full;
                Error::SnapshotNeeds(cause.need())
            })
        }
    }
}

pub struct PastKeys<'c, K> {
    pub live: &'c mut K,
    pub histories: &'c Histories,
    pub view: &'c Viewpoint<'c>,
}

impl<K: Keyspace> Keyspace for PastKeys<'_, K> {
    type Name = K::Name;
    type Key = K::Key;
    type Listing = K::Listing;
    type Set<'k>
        = PastSet<'k, K::Set<'k>>
    where
        Self: 'k;

    fn open<'k>(&'k mut self, names: &[K::Name], each: impl FnMut(usize, Self::Set<'k>)) -> Result<()> {
        let (keys, now) = (KeyNames { database: self.database(), names }, self.now());
        let indexes = self.histories.keys_to_open(keys, self.view.tick)?;
        let (needed, mut live) =
            (Vec::from_iter(indexes.iter().map(|&at| names[at])), Vec::with_capacity(indexes.len()));
        self.live.open(&needed, |at, set| live.push((indexes[at], set)))?;
        self.histories.past_sets(keys, self.view, live, now, each)
    }

    fn check_scans(&mut self) -> Result<()> {
        self.view.fault.take().map_or(Ok(()), Err)
    }

    fn peek(&mut self, key: &[u8]) -> Option<(Kind, usize)> {
        self.live.peek(key)
    }

    fn read<'a>(
        &mut self,
        reader: Reader,
        command: Read,
        args: impl Iterator<Item = &'a [u8]>,
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        self.live.read(reader, command, args, each)
    }

    fn measure(&mut self, key: &[u8]) -> (K::Key, usize) {
        self.live.measure(key)
    }

    fn read_strings(
        &mut self,
        reader: Reader,
        keys: &[K::Key],
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        self.live.read_strings(reader, keys, each)
    }

    fn sorted_set_members(&mut self, key: &[u8], each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.live.sorted_set_members(key, each)
    }

    fn can_read_as_caller(&self) -> bool {
        self.live.can_read_as_caller()
    }

    fn is_denied(&self, argv: &[K::Name]) -> bool {
        self.live.is_denied(argv)
    }

    fn user_name(&self) -> Option<Box<[u8]>> {
        self.live.user_name()
    }

    fn database(&self) -> Database {
        self.live.database()
    }

    fn is_replica(&self) -> bool {
        self.live.is_replica()
    }

    fn is_cluster(&self) -> bool {
        self.live.is_cluster()
    }

    fn now(&self) -> Duration {
        self.live.now()
    }

    fn thread_time() -> Duration {
        K::thread_time()
    }
}
