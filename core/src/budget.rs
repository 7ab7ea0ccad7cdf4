//! The one budget of a call: entries examined, bytes filtered, bytes held, and time.
//!
//! The server runs one command at a time, and its own limits know nothing of what a command holds or
//! how long it takes. So all of a call's work is charged here, and what runs out is a [`Shortage`].

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::limits::{Limits, MAX_FILTERED_BYTES, Setting};
use crate::stopwatch::{Clock, Stopwatch};

/// The work of handling one entry, apart from its bytes.
pub const ENTRY_WORK: usize = 128;
/// The work of one command inside the server, apart from its bytes.
pub const COMMAND_WORK: usize = 1024;

/// What a call has run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// Its filters have examined `MAXSCAN` entries.
    Entries,
    /// Its filters have gone through [`MAX_FILTERED_BYTES`].
    FilteredBytes,
    /// It has taken `zpage.max-call-ms`.
    Time,
}

pub struct Budget<'a> {
    pub limits: &'a Limits,
    max_scan: usize,
    examined: Cell<usize>,
    examined_in_earlier_searches: Cell<usize>,
    filtered_bytes: Cell<usize>,
    /// How many more bytes may be held.
    free_bytes: Cell<usize>,
    pub time: Stopwatch,
    shortage: Cell<Option<Shortage>>,
}

impl<'a> Budget<'a> {
    pub fn new(limits: &'a Limits, max_scan: usize, clock: Clock) -> Self {
        Self {
            limits,
            max_scan,
            examined: Cell::new(0),
            examined_in_earlier_searches: Cell::new(0),
            filtered_bytes: Cell::new(0),
            free_bytes: Cell::new(limits[Setting::MaxPageBytes]),
            time: Stopwatch::new(limits, clock),
            shortage: Cell::new(None),
        }
    }

    /// What has stopped the call, if anything has.
    pub fn shortage(&self) -> Option<Shortage> {
        self.shortage.get()
    }

    /// Records what has stopped the call.
    pub fn run_out_of(&self, shortage: Shortage) {
        self.shortage.set(Some(shortage));
    }

    /// The error for an `option` that cannot do with a short page.
    pub fn refusal(&self, option: &'static str) -> Error {
        match self.shortage() {
            Some(Shortage::Time) => self.time.refusal(),
            Some(Shortage::FilteredBytes) => Error::OverFilteredBytes(option),
            Some(Shortage::Entries) | None => Error::OverMaxScan(option, self.max_scan),
        }
    }

    /// The most entries that filters may examine, or a merge may skip.
    pub fn max_scan(&self) -> usize {
        self.max_scan
    }

    /// The entries that filters have examined, counted as for `MAXSCAN`.
    pub fn examined(&self) -> usize {
        self.examined.get()
    }

    pub fn examine(&self, entries: usize) {
        self.examined.update(|examined| examined + entries);
    }

    /// Takes back the charge for entries that were examined only because they shared a batch with others.
    pub fn refund(&self, entries: usize) {
        self.examined.update(|examined| examined.saturating_sub(entries));
    }

    /// Charges for bytes that filters are about to go through.
    pub fn filter(&self, bytes: usize) {
        self.filtered_bytes.update(|filtered| filtered.saturating_add(bytes));
        self.work(bytes);
    }

    /// Whether filters have gone through all the bytes that they may.
    pub fn is_out_of_filtered_bytes(&self) -> bool {
        self.filtered_bytes.get() > MAX_FILTERED_BYTES
    }

    /// The entries that filters have examined in all of the call's searches.
    pub fn examined_in_all(&self) -> usize {
        self.examined_in_earlier_searches.get() + self.examined.get()
    }

    /// Lets the filters make another search, with all of their budget. The time that it took stays spent.
    pub fn restart_filters(&self) {
        self.examined_in_earlier_searches.update(|earlier| earlier + self.examined.take());
        self.filtered_bytes.set(0);
        self.shortage.set(None);
    }

    pub fn reserve(&self) -> Reservation<'_> {
        Reservation { budget: self, bytes: 0 }
    }

    /// How many more bytes may be held.
    pub fn free_bytes(&self) -> usize {
        self.free_bytes.get()
    }

    /// Charges for work that will be finished whatever the time is.
    #[inline]
    pub fn work(&self, units: usize) {
        self.time.work(units);
    }

    /// Fails if the time has run out, and else charges for the next piece of work.
    #[inline]
    pub fn begin(&self, units: usize) -> Result<()> {
        self.time.begin(units)
    }
}

/// A part of the memory that a call holds, which is given back when this is dropped.
pub struct Reservation<'b> {
    budget: &'b Budget<'b>,
    bytes: usize,
}

impl<'b> Reservation<'b> {
    /// Fails if the call may hold no more. Callers ask before they allocate, wherever they know the size by then.
    #[inline]
    pub fn add(&mut self, bytes: usize) -> Result<()> {
        let Budget { limits, free_bytes, .. } = self.budget;
        let refusal = || limits.refusal(Setting::MaxPageBytes, "the memory for this page");
        free_bytes.set(free_bytes.get().checked_sub(bytes).ok_or_else(refusal)?);
        self.bytes += bytes;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn budget(&self) -> &'b Budget<'b> {
        self.budget
    }

    pub fn release(&mut self) {
        self.budget.free_bytes.update(|free_bytes| free_bytes + self.bytes);
        self.bytes = 0;
    }

    /// Appends to a buffer whose bytes have been added. It doubles, but not past what may be held.
    #[inline]
    pub fn append(&self, buffer: &mut Vec<u8>, bytes: &[u8]) {
        // The compiler drops the vector's own test of its capacity only if each case has its own copy.
        if buffer.capacity() - buffer.len() < bytes.len() {
            self.grow_and_append(buffer, bytes);
        } else {
            buffer.extend_from_slice(bytes);
        }
    }

    #[cold]
    fn grow_and_append(&self, buffer: &mut Vec<u8>, bytes: &[u8]) {
        buffer.reserve_exact(bytes.len() + buffer.len().min(self.budget.free_bytes()));
        buffer.extend_from_slice(bytes);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_doubles_but_not_past_what_may_be_held() {
        let limits = Limits::from_module_args(&["max-page-bytes", "100000"]).unwrap();
        let budget = Budget::new(&limits, 0, Default::default);
        let (mut reservation, mut buffer, mut capacities) = (budget.reserve(), Vec::new(), Vec::new());
        while reservation.add(1000).is_ok() {
            reservation.append(&mut buffer, &[0; 1000]);
            capacities.push(buffer.capacity() / 1000);
        }
        capacities.dedup();
        assert_eq!(capacities, [1, 3, 7, 15, 31, 63, 100]);
    }

    #[test]
    fn filters_may_go_through_exactly_their_bytes() {
        let limits = Limits::default();
        let budget = Budget::new(&limits, 0, Default::default);
        budget.filter(MAX_FILTERED_BYTES);
        assert!(!budget.is_out_of_filtered_bytes());
        budget.filter(1);
        assert!(budget.is_out_of_filtered_bytes());
    }
}
