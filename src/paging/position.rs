//! Where a page or an entry stands among the rest. All of it comes from counting up to cuts.

use super::entries::Entries;
use super::seek::Seeker;
use super::set::SortedSet;
use super::window::Window;
use crate::error::Result;
use crate::order::{Cut, Direction, Entry, Span};

/// A page's place in its range.
pub struct Info {
    pub total: usize,
    pub offset: usize,
    pub has_next: bool,
}

impl Info {
    /// For the page of `window`, which took `covered` entries from the sets.
    pub fn new<'a, S: SortedSet>(
        sets: &mut [Seeker<'a, S>],
        range: Span<'a>,
        window: &Window<'a>,
        covered: usize,
    ) -> Result<Self> {
        let travel = window.travel;
        let before_window = range.until(window.span.start(travel), travel);
        let (mut total, mut behind) = (0, window.skip);
        for set in sets {
            total += set.count(range)?;
            behind = behind.saturating_add(set.count(before_window)?);
        }
        let behind = behind.min(total);
        let offset = if window.is_backward() { total - behind - covered } else { behind };
        Ok(Self { total, offset, has_next: offset + covered < total })
    }

    pub fn has_prev(&self) -> bool {
        self.offset > 0
    }
}

/// What `window` must skip to be full and have `member` in its middle, or as near it as can be.
/// `None` if the member is not in its span.
pub fn skip_to_centre<'a, S: SortedSet>(
    sets: &mut [Seeker<'a, S>],
    member: &'a [u8],
    window: &Window<'a>,
) -> Result<Option<usize>> {
    let Window { span, travel, count, .. } = *window;
    let [seeker] = sets else { return Ok(None) };
    let entry = seeker.set.score(member).map(|score| Entry { score, member });
    let Some(entry) = entry.filter(|&entry| span.contains(entry)) else { return Ok(None) };

    let index = seeker.count(span.until(Cut::before(entry, travel), travel))?;
    let last_full_page = seeker.count(span)?.saturating_sub(count);
    Ok(Some(index.saturating_sub((count - 1) / 2).min(last_full_page)))
}

/// For each of `entries`, how many entries of the whole set have an earlier score.
pub fn ranks<S: SortedSet>(
    seeker: &mut Seeker<S>,
    entries: &Entries,
    display: Direction,
) -> Result<Vec<usize>> {
    let entries: Vec<Entry> = entries.iter().collect();
    let mut ranks = Vec::with_capacity(entries.len());
    let mut next_rank = 0;
    for (number, tie) in entries.chunk_by(|a, b| a.score == b.score).enumerate() {
        // The page may start inside its first tie. From the second on, ties follow each other whole.
        if number < 2 {
            next_rank = seeker.index(Cut::before_tie(tie[0].score, display), display)?;
        }
        ranks.resize(ranks.len() + tie.len(), next_rank);
        next_rank += tie.len();
    }
    Ok(ranks)
}
