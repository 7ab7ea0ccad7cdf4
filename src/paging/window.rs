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
    /// The set's own listing, to pass on as it is, and the entry at the end where the walk goes on.
    Verbatim { with_scores: bool, with_both_ends: bool },
}

/// What a window holds.
pub struct Run<L> {
    /// In display order. Beside a `verbatim` listing, only the ends that were asked for.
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
        if end == Span::ALL.end(self.travel) {
            run.more = set.drain(self.count, &mut run.entries);
        } else {
            while let Some(entry) = set.current().filter(|&entry| !end.precedes(entry, self.travel)) {
                if run.entries.len() == self.count {
                    run.more = true;
                    break;
                }
                run.entries.push(entry);
                set.advance();
            }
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
        let (entries, verbatim) = match form {
            Form::Entries => {
                let listing = seeker.list(shown, self.display, true)?;
                (seeker.copy(&listing, 0..covered)?, None)
            }
            Form::Verbatim { with_scores, with_both_ends } => {
                let listing = seeker.list(shown, self.display, with_scores)?;
                let ends: &[usize] = match (with_both_ends, self.is_backward()) {
                    (true, _) => &[0, covered - 1],
                    (false, true) => &[0],
                    (false, false) => &[covered - 1],
                };
                (seeker.copy(&listing, ends.iter().copied())?, Some(listing))
            }
        };
        Ok(Run { entries, verbatim, covered, more: to < stop })
    }
}
