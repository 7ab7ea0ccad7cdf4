//! The sets that are paged, made by formula so that the right page is known without asking.

use harness::{Client, Entry, Value, command};

/// Cursors for each measurement, drawn from the middle half of the set.
const PLACES: usize = 100;

#[derive(Clone, Copy)]
pub enum Ties {
    /// Ties of this size. 1 is none.
    Of(usize),
    /// One tie, but for the first and last entries.
    AllButEnds,
}

impl Ties {
    /// The entry at `index` of `len`. Scores look like timestamps in milliseconds.
    pub fn entry(self, index: usize, len: usize) -> Entry {
        let tie = match self {
            Self::Of(size) => index / size,
            Self::AllButEnds => index.min(1) + usize::from(index == len - 1),
        };
        Entry::new(1.7e12 + tie as f64, format!("item:{index:010}"))
    }
}

/// Indexes in the middle half of `len` entries.
pub fn places(len: usize, seed: u64) -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..PLACES).map(|_| random.usize(len / 4..len * 3 / 4)).collect()
}

/// The key `k`. Entries keep their indexes when others are removed.
pub struct Set {
    pub len: usize,
    ties: Ties,
    /// Indexes of entries that are there.
    pub present: Vec<usize>,
    /// Indexes of entries that were removed.
    pub gone: Vec<usize>,
}

impl Set {
    pub fn load(client: &mut Client, len: usize, ties: Ties) -> Self {
        // A small set loses few entries, each of which is then used several times.
        let gone: Vec<usize> = places(len, 1).into_iter().take(len / 20).cycle().take(PLACES).collect();
        let present = places(len, 2).into_iter().filter(|index| !gone.contains(index)).collect();
        let set = Self { len, ties, present, gone };

        client.run("FLUSHALL SYNC");
        for start in (0..len).step_by(100_000) {
            client.add(
                "k",
                &(start..len.min(start + 100_000)).map(|index| set.entry(index)).collect::<Vec<_>>(),
            );
        }
        for &index in &set.gone {
            client.send::<Value>(command("ZREM k").arg(set.entry(index).member));
        }
        set
    }

    pub fn entry(&self, index: usize) -> Entry {
        self.ties.entry(index, self.len)
    }

    /// The first `count` entries that are there among `indexes`.
    pub fn take(&self, indexes: impl Iterator<Item = usize>, count: usize) -> Vec<Entry> {
        indexes
            .filter(|index| !self.gone.contains(index))
            .take(count)
            .map(|index| self.entry(index))
            .collect()
    }

    /// The page that follows the entry at `index`.
    pub fn after(&self, index: usize, count: usize, rev: bool) -> Vec<Entry> {
        if rev { self.take((0..index).rev(), count) } else { self.take(index + 1..self.len, count) }
    }

    /// The entry of the tie at `index` that a walk meets first.
    pub fn tie_start(&self, index: usize, rev: bool) -> usize {
        match self.ties {
            Ties::Of(size) => index / size * size + if rev { size - 1 } else { 0 },
            Ties::AllButEnds if rev => self.len - 2,
            Ties::AllButEnds => 1,
        }
    }

    /// How many entries are there below `index`.
    pub fn rank(&self, index: usize) -> usize {
        let gone: std::collections::HashSet<_> = self.gone.iter().filter(|&&gone| gone < index).collect();
        index - gone.len()
    }
}
