//! The old entries of a log, in the order of the set.
//!
//! A B-tree would hold each member again, in nodes that are a third empty. This holds a score and the number of a
//! change, in sorted blocks. It knows no member, so within a tie it has the log say what comes first.

use crate::history::policy::allocated;

const LARGEST_BLOCK: usize = 256;

/// The old entry of a change.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Version {
    pub score: f64,
    /// The low bits of the change's number.
    pub number: u32,
}

struct Block {
    /// This copy spares a search the look into each block.
    first: Version,
    /// There is at least one.
    versions: Vec<Version>,
}

/// A gap between two versions: a block, and how many of its versions lie below.
#[derive(Clone, Copy)]
pub struct Spot(usize, usize);

pub struct Versions {
    blocks: Vec<Block>,
    block_bytes: usize,
}

impl Versions {
    pub const fn new() -> Self {
        Self { blocks: Vec::new(), block_bytes: 0 }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.block_bytes + allocated(self.blocks.capacity() * size_of::<Block>())
    }

    /// The gap above the lower scores, and above those versions with this `score` whose change `is_below`.
    #[inline]
    pub fn seek(&self, score: f64, is_below: impl Fn(u32) -> bool) -> Spot {
        let is_below = |version: Version| match version.score == score {
            true => is_below(version.number),
            false => version.score < score,
        };
        match self.blocks.partition_point(|block| is_below(block.first)).checked_sub(1) {
            Some(at) => Spot(at, self.blocks[at].versions.partition_point(|&version| is_below(version))),
            None => Spot(0, 0),
        }
    }

    /// The numbers of the changes above a spot, from the nearest.
    pub fn above(&self, Spot(at, offset): Spot) -> impl Iterator<Item = u32> {
        let rest = self.blocks.get(at).map_or(&[][..], |block| &block.versions[offset..]);
        let later = self.blocks.iter().skip(at + 1).flat_map(|block| &block.versions);
        rest.iter().chain(later).map(|version| version.number)
    }

    /// The same below it.
    pub fn below(&self, Spot(at, offset): Spot) -> impl Iterator<Item = u32> {
        let start = self.blocks.get(at).map_or(&[][..], |block| &block.versions[..offset]);
        let earlier = self.blocks[..at].iter().flat_map(|block| &block.versions);
        earlier.chain(start).rev().map(|version| version.number)
    }

    pub fn insert(&mut self, Spot(at, offset): Spot, version: Version) {
        if self.blocks.is_empty() {
            return self.add_block(0, vec![version]);
        }
        let upper_half = self.edit(at, |versions| {
            // Doubling would leave a quarter of all the room unused.
            if versions.len() == versions.capacity() {
                versions.reserve_exact(versions.len() / 4 + 1);
            }
            versions.insert(offset, version);
            (versions.len() >= LARGEST_BLOCK).then(|| {
                let upper_half = versions.split_off(LARGEST_BLOCK / 2);
                versions.shrink_to_fit();
                upper_half
            })
        });
        if let Some(versions) = upper_half {
            self.add_block(at + 1, versions);
        }
    }

    /// Removes the version just below a spot, if that is the one of this change.
    pub fn remove(&mut self, Spot(at, offset): Spot, number: u32) {
        if offset == 0 || { self.blocks[at].versions[offset - 1].number } != number {
            return;
        }
        self.edit(at, |versions| {
            versions.remove(offset - 1);
            if versions.len() * 2 < versions.capacity() {
                versions.shrink_to_fit();
            }
        });
        if self.blocks[at].versions.is_empty() {
            self.blocks.remove(at);
            if self.blocks.len() * 4 < self.blocks.capacity() {
                self.blocks.shrink_to_fit();
            }
        }
    }

    fn add_block(&mut self, at: usize, versions: Vec<Version>) {
        self.block_bytes += held(&versions);
        self.blocks.insert(at, Block { first: versions[0], versions });
    }

    fn edit<T>(&mut self, at: usize, edit: impl FnOnce(&mut Vec<Version>) -> T) -> T {
        let block = &mut self.blocks[at];
        self.block_bytes -= held(&block.versions);
        let outcome = edit(&mut block.versions);
        self.block_bytes += held(&block.versions);
        block.first = block.versions.first().copied().unwrap_or(block.first);
        outcome
    }
}

fn held(versions: &Vec<Version>) -> usize {
    allocated(versions.capacity() * size_of::<Version>())
}

#[test]
fn it_stays_in_order_and_compact_as_it_grows_and_shrinks() {
    let (mut random, mut versions, mut model) = (fastrand::Rng::with_seed(1), Versions::new(), Vec::new());
    let up_to =
        |versions: &Versions, (score, number): (u8, u32)| versions.seek(score.into(), |n| n <= number);
    for step in 0..12_000 {
        if step < 6000 {
            let new = (random.u8(..20), step);
            versions.insert(up_to(&versions, new), Version { score: new.0.into(), number: step });
            model.insert(model.partition_point(|&old| old < new), new);
        } else {
            versions.remove(up_to(&versions, (random.u8(..20), step)), step);
            let old = model.remove(random.usize(..model.len()));
            versions.remove(up_to(&versions, old), old.1);
        }
        if step % 100 == 99 {
            let cut = (random.u8(..21), random.u32(..6000));
            let (below, above) = model.split_at(model.partition_point(|&old| old <= cut));
            assert!(versions.above(up_to(&versions, cut)).eq(above.iter().map(|old| old.1)));
            assert!(versions.below(up_to(&versions, cut)).eq(below.iter().rev().map(|old| old.1)));
            let most = if step < 6000 { 18 * model.len() + 200 } else { 80 * model.len() };
            assert!((12 * model.len()..=most).contains(&versions.bytes()), "{step}: {}", versions.bytes());
        }
    }
}
