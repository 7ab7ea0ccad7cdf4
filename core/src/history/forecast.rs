//! The members that a coming write may change, with the scores that they have before it.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

use crate::order::Score;
use crate::values::Values;

/// Up to this many members are searched without a table.
const FEW: usize = 8;
/// A member's share of the lists and of the table, which all double as they grow.
const MEMBER_BYTES: usize = 64;

#[derive(Default)]
pub struct Forecast {
    members: Values,
    scores: Vec<Option<Score>>,
    /// This has the members' indexes, once they are more than a few.
    table: HashTable<usize>,
    hasher: RandomState,
    /// How many more commands may add or rescore members.
    pub additions: usize,
    /// Whether the key has been written since these scores were read.
    pub is_stale: bool,
    /// Whether a score must differ. If none does, the write was another than the one that was foreseen.
    pub must_differ: bool,
    pub is_for_transaction: bool,
    /// Whether a member was added twice, so that one change to it may undo another.
    pub has_repeats: bool,
}

impl Forecast {
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn bytes(&self) -> usize {
        2 * self.members.bytes() + self.len() * MEMBER_BYTES
    }

    /// Adds a member, unless it is there already.
    pub fn add(&mut self, member: &[u8], score: impl FnOnce() -> Option<Score>) {
        let Self { members, table, hasher, .. } = self;
        let hash_at = |&index: &usize| hasher.hash_one(members.get(index));
        if members.len() < FEW {
            if members.iter().any(|known| known == member) {
                return self.has_repeats = true;
            }
        } else {
            (table.len()..members.len())
                .for_each(|index| _ = table.insert_unique(hash_at(&index), index, hash_at));
            if table
                .find(hasher.hash_one(Some(member)), |&index| members.get(index) == Some(member))
                .is_some()
            {
                return self.has_repeats = true;
            }
        }
        self.members.push(Some(member));
        self.scores.push(score());
    }

    /// The members in the order in which they were added, each with its score, which the caller keeps true.
    pub fn members(&mut self) -> impl Iterator<Item = (&[u8], &mut Option<Score>)> {
        self.members.iter().zip(&mut self.scores)
    }

    /// Most writes name one member, so small buffers are kept for the next.
    pub fn clear(&mut self) {
        if self.len() >= FEW || self.members.bytes() > FEW * MEMBER_BYTES {
            *self = Self::default();
        }
        self.members.clear();
        self.scores.clear();
        self.additions = 0;
        [self.is_stale, self.must_differ, self.is_for_transaction, self.has_repeats] = [false; 4];
    }
}
