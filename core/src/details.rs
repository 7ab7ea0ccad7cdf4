//! The values of `GET` for a page.
//!
//! Once a byte of the reply is out, an error can no longer take its place. So all values are read
//! first. If they are too large to hold, that only shows that they can be read, and each is read again
//! as it is sent.

use std::iter;
use std::ops::Range;

use crate::budget::Budget;
use crate::entries::Entries;
use crate::error::Result;
use crate::host::{Keyspace, Reply};
use crate::lookup::Lookup;
use crate::paged_keys::PagedKeys;
use crate::pattern::Pattern;
use crate::values::Values;

const MOST_HELD_BYTES: usize = 8 << 20;

pub struct Details<'r> {
    lookups: Vec<Lookup<'r>>,
    /// For each pattern, its value for each entry. `None` once they are too large to hold.
    columns: Option<Vec<Values>>,
    held_bytes: usize,
}

impl<'r> Details<'r> {
    #[inline(always)]
    pub fn bind<'c: 'r>(paged: &mut PagedKeys<'c, impl Keyspace>, patterns: &'r [Pattern]) -> Result<Self> {
        let mut lookups = Vec::new();
        for pattern in patterns {
            let slot_key = paged.slot_key();
            lookups.push(Lookup::bind(paged.keyspace, "GET", pattern, slot_key)?);
        }
        Ok(Self { lookups, columns: Some(Vec::new()), held_bytes: 0 })
    }

    /// Reads the values of the next `rows` of `entries`, and fails if any cannot be read.
    pub fn read(
        &mut self,
        keyspace: &mut impl Keyspace,
        entries: &Entries,
        rows: Range<usize>,
    ) -> Result<()> {
        let (budget, mut scratch) = (entries.budget(), Values::default());
        if let Some(columns) = &mut self.columns {
            columns.resize_with(self.lookups.len(), || Values::with_capacity(entries.len(), 32));
        }
        for (index, lookup) in self.lookups.iter_mut().enumerate() {
            let mut members = entries.slice(rows.clone()).map(|entry| entry.member);
            while members.len() > 0 {
                scratch.clear();
                let column = self.columns.as_mut().map_or(&mut scratch, |columns| &mut columns[index]);
                let before = column.held();
                lookup.read_chunk(keyspace, &mut members, column, budget)?;
                self.held_bytes += column.held() - before;
                if self.held_bytes > MOST_HELD_BYTES.min(budget.free_bytes()) {
                    self.columns = None;
                }
            }
        }
        Ok(())
    }

    /// Sends the values of the entry at `index`.
    pub fn send(
        &mut self,
        keyspace: &mut impl Keyspace,
        reply: &mut impl Reply,
        index: usize,
        member: &[u8],
        budget: &Budget,
    ) {
        if let Some(columns) = &self.columns {
            return columns.iter().for_each(|column| reply.bytes_or_nil(column.get(index)));
        }
        for lookup in &mut self.lookups {
            let mut value = Values::default();
            match lookup.read_chunk(keyspace, &mut iter::once(member), &mut value, budget) {
                Ok(()) => reply.bytes_or_nil(value.get(0)),
                // This happens only if another module has changed something since the first reading.
                Err(error) => reply.error(&error.to_string()),
            }
        }
    }
}
