//! Reads a window of the order out of one set.

use super::entries::Entries;
use super::seek::{Found, Seeker};
use super::set::SortedSet;
use crate::error::Result;
use crate::order::{Direction, Span};

/// Up to `count` entries of `span`, after `skip`, as a walk in the direction of `travel` meets them.
pub struct Window<'a> {
    pub span: Span<'a>,
    pub travel: Direction,
    pub skip: usize,
    pub count: usize,
    /// The order in which they are handed over.
    pub display: Direction,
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
    /// How many entries it took from the sets, counting one that they share for each.
    pub covered: usize,
    /// Whether the span goes on past the window.
    pub more: bool,
}

impl<L> Run<L> {
    /// The entries of the page.
    pub fn len(&self) -> usize {
        if self.verbatim.is_some() { self.covered } else { self.entries.len() }
    }
}

impl<L> Default for Run<L> {
    fn default() -> Self {
        Self { entries: Entries::default(), verbatim: None, covered: 0, more: false }
    }
}

impl<'a> Window<'a> {
    pub fn is_backward(&self) -> bool {
        self.travel != self.display
    }

    pub fn read<S: SortedSet>(&self, seeker: &mut Seeker<'a, S>, form: Form) -> Result<Run<S::Listing>> {
        let start = self.span.start(self.travel);
        let found = match self.skip {
            0 => seeker.seek(start, self.travel)?,
            skip => Found::AtIndex(seeker.index(start, self.travel)?.saturating_add(skip)),
        };
        match found {
            Found::ByScan => Ok(self.read_scan(&mut seeker.set)),
            Found::AtIndex(from) => self.read_by_rank(seeker, from, form),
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
        run.covered = run.entries.len();
        if self.is_backward() {
            run.entries.reverse();
        }
        run
    }

    fn read_by_rank<S: SortedSet>(
        &self,
        seeker: &mut Seeker<'a, S>,
        from: usize,
        form: Form,
    ) -> Result<Run<S::Listing>> {
        let stop = seeker.index(self.span.end(self.travel), self.travel)?;
        let to = from.saturating_add(self.count).min(stop);
        if from >= to {
            return Ok(Run::default());
        }

        let (len, covered) = (seeker.set.len(), to - from);
        let shown = if self.is_backward() { len - to..len - from } else { from..to };
        let with_scores = !matches!(form, Form::Verbatim { with_scores: false });
        let listing = seeker.set.list(shown, self.display, with_scores)?;

        let is_verbatim = matches!(form, Form::Verbatim { .. });
        let indexes = (0..covered).step_by(if is_verbatim { (covered - 1).max(1) } else { 1 });
        let entries = seeker.copy(&listing, indexes)?;
        Ok(Run { entries, verbatim: is_verbatim.then_some(listing), covered, more: to < stop })
    }
}
