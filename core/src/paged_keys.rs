//! The keys that a call pages. They are open only while they are read.

use std::ops::{Deref, DerefMut};

use crate::budget::{Budget, ENTRY_WORK, Shortage};
use crate::error::{Error, Result};
use crate::history::KeyNames;
use crate::host::Keyspace;
use crate::walk::Seeker;

/// What a call did, for the server's statistics.
#[derive(Debug, Default)]
pub struct CallStats {
    /// The entries of its reply, if it replied with a page.
    pub page: Option<usize>,
    /// For each [`crate::SeekKind`], how often it was the costliest that an open key needed.
    pub seeks: [usize; 4],
    /// The entries that filters examined, counted as for `MAXSCAN`.
    pub examined: usize,
    /// What it ran out of, if that stopped it.
    pub shortage: Option<Shortage>,
    /// Whether it may have started a history.
    pub has_used_history: bool,
    /// Whether its cursor had a moment that was not there.
    pub has_lost_moment: bool,
    /// Whether there was no room for a history that it would have started.
    pub is_history_refused: bool,
}

impl CallStats {
    /// Copies from a call's budget what it has spent.
    #[inline]
    pub(crate) fn settle(&mut self, budget: &Budget, error: Option<&Error>) {
        self.examined = budget.examined_in_all();
        self.shortage =
            if let Some(Error::OutOfTime(_)) = error { Some(Shortage::Time) } else { budget.shortage() };
    }
}

/// A call's keys, and what it needs in order to read them.
pub struct PagedKeys<'c, K: Keyspace> {
    pub keyspace: &'c mut K,
    /// There is at least one, and none comes twice.
    pub keys: &'c [K::Name],
    pub budget: &'c Budget<'c>,
    pub stats: &'c mut CallStats,
}

impl<'c, K: Keyspace> PagedKeys<'c, K> {
    pub fn open<'a>(&mut self) -> Result<Sets<'_, 'a, K::Set<'_>>> {
        self.budget.work(self.keys.len() * ENTRY_WORK);
        let mut seekers = Vec::with_capacity(self.keys.len());
        self.keyspace.open(self.keys, |key, set| seekers.push(Seeker::new(key, set)))?;
        Ok(Sets { seekers, stats: self.stats })
    }

    pub fn names(&self) -> KeyNames<'c, K::Name> {
        KeyNames { database: self.keyspace.database(), names: self.keys }
    }

    /// In a cluster, a key that the command declared, and so one that has the call's slot.
    pub fn slot_key(&self) -> Option<&'c [u8]> {
        self.keyspace.is_cluster().then(|| self.keys[0].as_ref())
    }
}

/// The paged keys that exist, open.
pub struct Sets<'k, 'a, S> {
    seekers: Vec<Seeker<'a, S>>,
    stats: &'k mut CallStats,
}

impl<S> Sets<'_, '_, S> {
    /// The set of the paged key with this index, if that exists.
    pub fn of_key(&self, key: usize) -> Option<&S> {
        let at = self.seekers.binary_search_by_key(&key, |seeker| seeker.key).ok()?;
        Some(&self.seekers[at].set)
    }
}

impl<'a, S> Deref for Sets<'_, 'a, S> {
    type Target = [Seeker<'a, S>];

    fn deref(&self) -> &Self::Target {
        &self.seekers
    }
}

impl<S> DerefMut for Sets<'_, '_, S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.seekers
    }
}

impl<S> Drop for Sets<'_, '_, S> {
    fn drop(&mut self) {
        for kind in self.seekers.iter().filter_map(|seeker| seeker.costliest) {
            self.stats.seeks[kind as usize] += 1;
        }
    }
}

/// The indexes of `keys` without those that repeat an earlier name, in order.
pub fn distinct(keys: &[impl AsRef<[u8]>]) -> Vec<usize> {
    // Keys are sorted by a checksum first, which is far cheaper to compare than names that start alike.
    let checksum = |key: &[u8]| key.iter().fold(0_u32, |sum, &byte| sum.rotate_left(5) ^ u32::from(byte));
    let mut sorted: Vec<(u32, usize)> = keys.iter().map(|key| checksum(key.as_ref())).zip(0..).collect();
    sorted.sort_unstable_by_key(|&(sum, _)| sum);
    let mut is_first = vec![true; keys.len()];
    for alike in sorted.chunk_by_mut(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
        // Different names can share a checksum, so this puts each repeat right after its first.
        alike.sort_unstable_by_key(|&(_, at)| (keys[at].as_ref(), at));
        for pair in alike.windows(2) {
            is_first[pair[1].1] = keys[pair[0].1].as_ref() != keys[pair[1].1].as_ref();
        }
    }
    let mut firsts: Vec<usize> = (0..keys.len()).collect();
    firsts.retain(|&at| is_first[at]);
    firsts
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_equal_names_repeat_though_others_share_their_checksum() {
        // The first three have the same checksum.
        let keys = ["a@", "b ", "\0a@", "b ", "other", "a@", "a@"];
        assert_eq!(super::distinct(&keys), [0, 1, 2, 4]);
    }
}
