//! Entries that have been copied out of their sets.

use std::ops::Range;

use crate::budget::{Budget, Reservation};
use crate::error::Result;
use crate::order::{Direction, Entry, Score, Span};

/// All members share one buffer, so a page costs two allocations and not one for each entry.
pub struct Entries<'m> {
    bytes: Vec<u8>,
    records: Vec<Record>,
    /// If it is noted which keys hold the entries: for each, their number and then their indexes.
    holders: Option<Vec<u32>>,
    reservation: Reservation<'m>,
}

struct Record {
    score: Score,
    member: Range<usize>,
    /// How many of the paged keys hold the entry.
    copies: u32,
    /// Where its part of the holders starts.
    holders_at: u32,
}

impl Record {
    #[inline]
    fn entry<'a>(&self, bytes: &'a [u8]) -> Entry<'a> {
        Entry { score: self.score, member: &bytes[self.member.clone()] }
    }
}

impl<'m> Entries<'m> {
    /// Room for a UUID, so that the buffer seldom has to grow.
    const USUAL_MEMBER_BYTES: usize = 40;
    /// More than this is not set aside before the entries turn out to exist.
    const MOST_EXPECTED: usize = 1024;

    pub fn new(budget: &'m Budget, expected: usize) -> Self {
        let expected = expected.min(Self::MOST_EXPECTED);
        Self {
            bytes: Vec::with_capacity(expected * Self::USUAL_MEMBER_BYTES),
            records: Vec::with_capacity(expected),
            holders: None,
            reservation: budget.reserve(),
        }
    }

    /// Makes it note which keys hold each entry, if that is wanted.
    pub fn with_holders(self, is_wanted: bool) -> Self {
        Self { holders: is_wanted.then(Vec::new), ..self }
    }

    /// Notes the indexes of the keys that hold every entry from `first` on.
    #[inline]
    pub fn note_holders(&mut self, first: usize, keys: impl ExactSizeIterator<Item = usize>) -> Result<()> {
        let Some(holders) = &mut self.holders else { return Ok(()) };
        // This bounds the holders, so their positions fit in 32 bits.
        self.reservation.add((1 + keys.len()) * size_of::<u32>())?;
        let start = holders.len();
        holders.push(keys.len() as u32);
        holders.extend(keys.map(|key| key as u32));
        holders[start + 1..].sort_unstable();
        self.records[first..].iter_mut().for_each(|record| record.holders_at = start as u32);
        Ok(())
    }

    /// The indexes of the keys that hold an entry, in order. There are none unless they were noted.
    pub fn holders(&self, index: usize) -> impl ExactSizeIterator<Item = usize> {
        let noted = self.holders.as_ref().map(|holders| &holders[self.records[index].holders_at as usize..]);
        noted.map_or(&[][..], |noted| &noted[1..=noted[0] as usize]).iter().map(|&key| key as usize)
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// The memory that is held, which shrinks only by [`Self::clear`].
    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
    }

    pub fn budget(&self) -> &'m Budget<'m> {
        self.reservation.budget()
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry, copies: usize) -> Result<()> {
        self.reservation.add(entry.member.len() + size_of::<Record>())?;
        let start = self.bytes.len();
        self.reservation.append(&mut self.bytes, entry.member);
        self.records.push(Record {
            score: entry.score,
            member: start..self.bytes.len(),
            copies: copies as u32,
            holders_at: 0,
        });
        Ok(())
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Entry<'_>> {
        self.records.get(index).map(|record| record.entry(&self.bytes))
    }

    pub fn first(&self) -> Option<Entry<'_>> {
        self.get(0)
    }

    pub fn last(&self) -> Option<Entry<'_>> {
        self.get(self.len().checked_sub(1)?)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator + Clone {
        self.slice(0..self.len())
    }

    pub fn slice(
        &self,
        indexes: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator + Clone {
        self.records[indexes].iter().map(|record| record.entry(&self.bytes))
    }

    /// Like [`Self::slice`], with each member also as text if it is UTF-8. Neighbours share a stretch of the
    /// buffer, and checking that once is much cheaper than checking each of them.
    pub fn slice_as_text(
        &self,
        indexes: Range<usize>,
    ) -> impl ExactSizeIterator<Item = (Entry<'_>, Option<&str>)> {
        let records = &self.records[indexes];
        let start = records.first().map_or(0, |first| first.member.start);
        let end = records.last().map_or(0, |last| last.member.end).max(start);
        let stretch = str::from_utf8(&self.bytes[start..end]).unwrap_or_default();
        records.iter().map(move |record| {
            let (entry, member) = (record.entry(&self.bytes), &record.member);
            let known = stretch.get(member.start.wrapping_sub(start)..member.end.wrapping_sub(start));
            (entry, known.or_else(|| str::from_utf8(entry.member).ok()))
        })
    }

    pub fn members(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.iter().map(|entry| entry.member)
    }

    /// The entries at `indexes`, each counted once for every key that holds it.
    pub fn copies(&self, indexes: Range<usize>) -> usize {
        self.records[indexes].iter().map(|record| record.copies as usize).sum()
    }

    /// Where the entries of `span` are, if all are sorted in `direction`.
    pub fn indexes(&self, span: Span, direction: Direction) -> Range<usize> {
        let [start, end] = [span.start(direction), span.end(direction)].map(|cut| {
            self.records.partition_point(|record| !cut.precedes(record.entry(&self.bytes), direction))
        });
        start..end.max(start)
    }

    pub fn extend(&mut self, from: &Entries, indexes: impl Iterator<Item = usize>) -> Result<()> {
        for index in indexes {
            let record = &from.records[index];
            self.push(record.entry(&from.bytes), record.copies as usize)?;
            self.note_holders(self.len() - 1, from.holders(index))?;
        }
        Ok(())
    }

    pub fn keep(&mut self, indexes: Range<usize>) {
        self.records.truncate(indexes.end);
        self.records.drain(..indexes.start);
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Entry) -> bool) {
        self.records.retain(|record| keeps(record.entry(&self.bytes)));
    }

    /// From now on, each entry counts once.
    pub fn forget_copies(&mut self) {
        self.records.iter_mut().for_each(|record| record.copies = 1);
    }

    pub fn reverse(&mut self) {
        self.records.reverse();
    }

    /// Sorts in ascending order, and drops repeats.
    pub fn sort(&mut self) {
        let bytes = self.bytes.as_slice();
        self.records
            .sort_unstable_by(|a, b| a.score.cmp(&b.score).then_with(|| a.entry(bytes).cmp(&b.entry(bytes))));
        self.records.dedup_by(|a, b| a.entry(bytes) == b.entry(bytes));
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        // What one long member took would otherwise stay, and no longer be counted.
        self.bytes.shrink_to(2 * self.records.len() * Self::USUAL_MEMBER_BYTES);
        self.records.clear();
        self.holders.iter_mut().for_each(Vec::clear);
        self.reservation.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::Limits;

    fn with_one_entry<'m>(budget: &'m Budget, member: &[u8]) -> Entries<'m> {
        let mut entries = Entries::new(budget, 1).with_holders(true);
        entries.push(Entry { score: Score::parse(b"1").unwrap(), member }, 1).unwrap();
        entries
    }

    #[test]
    fn holders_are_charged_for_what_they_take() {
        let limits = Limits::default();
        let budget = Budget::new(&limits, 0, Default::default);
        let mut entries = with_one_entry(&budget, b"a");
        let before = entries.bytes();
        entries.note_holders(0, 0..100).unwrap();
        assert_eq!(entries.bytes() - before, size_of_val(&entries.holders.as_ref().unwrap()[..]));
    }

    #[test]
    fn clearing_frees_what_a_long_member_took() {
        let limits = Limits::default();
        let budget = Budget::new(&limits, 0, Default::default);
        let mut entries = with_one_entry(&budget, &[0; 10_000]);
        entries.clear();
        assert!(entries.bytes() == 0 && entries.bytes.capacity() < 100);
    }
}
