//! Reads the first entries of a span out of one set.

use super::entries::Entries;
use super::seek::Seeker;
use super::set::SortedSet;
use crate::error::Result;
use crate::order::{Direction, Span};

/// Up to `count` entries from the start of `span`.
pub struct Window<'a> {
    pub span: Span<'a>,
    pub travel: Direction,
    pub count: usize,
}

/// What the reply needs of a page that was found by rank.
#[derive(Clone, Copy)]
pub enum Form {
    /// Every entry.
    Entries,
    /// The set's own listing, to pass on as it is.
    Verbatim { with_scores: bool },
}

/// What a window holds.
pub struct Run<L> {
    /// In display order. Beside a `verbatim` listing, only its first and last entries.
    pub entries: Entries,
    pub verbatim: Option<L>,
    /// Whether the span goes on past the window.
    pub more: bool,
}

impl<L> Default for Run<L> {
    fn default() -> Self {
        Self { entries: Entries::default(), verbatim: None, more: false }
    }
}

impl Window<'_> {
    pub fn read<S: SortedSet>(&self, seeker: &mut Seeker<S>, form: Form) -> Result<Run<S::Listing>> {
        if seeker.scan_from(self.span.start(self.travel), self.travel) {
            Ok(self.read_scan(&mut seeker.set))
        } else {
            self.read_by_rank(seeker, form)
        }
    }

    fn read_scan<S: SortedSet>(&self, set: &mut S) -> Run<S::Listing> {
        let end = self.span.end(self.travel);
        let mut run = Run { entries: Entries::with_capacity(self.count.min(set.len())), ..Run::default() };
        while let Some(entry) = set.current().filter(|&entry| !end.precedes(entry, self.travel)) {
            if run.entries.len() == self.count {
                run.more = true;
                break;
            }
            run.entries.push(entry);
            set.advance();
        }
        run
    }

    fn read_by_rank<S: SortedSet>(&self, seeker: &mut Seeker<S>, form: Form) -> Result<Run<S::Listing>> {
        let from = seeker.index(self.span.start(self.travel), self.travel)?;
        let stop = seeker.index(self.span.end(self.travel), self.travel)?;
        let to = from.saturating_add(self.count).min(stop);
        if from >= to {
            return Ok(Run::default());
        }

        let with_scores = !matches!(form, Form::Verbatim { with_scores: false });
        let listing = seeker.set.list(from..to, self.travel, with_scores)?;
        let is_verbatim = matches!(form, Form::Verbatim { .. });
        let step = if is_verbatim { (to - from - 1).max(1) } else { 1 };
        let indexes = (0..to - from).step_by(step);
        let mut entries = Entries::with_capacity(indexes.len());
        for index in indexes {
            entries.push(seeker.entry(&listing, index)?);
        }
        Ok(Run { entries, verbatim: is_verbatim.then_some(listing), more: to < stop })
    }
}
