//! How a subject may differ from one server with default settings.

use crate::filter::{Filter, Test};
use crate::query::{Query, Start};

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It may put a page together from several reads, each with a budget of its own. So it can get further than
    /// one server would, and know more counts, but it must never know less.
    pub assembles: bool,
    /// It adds a filter that passes everything to each call.
    pub always_filters: bool,
    /// It can test no glob on a value, apart from `*`.
    pub lacks_globs_on_values: bool,
    /// It sends only classic reads, and so lacks the options that need more.
    pub is_native: bool,
    /// The servers' `max-count` and `max-scan`, if those are lowered.
    pub limits: Option<(usize, usize)>,
}

impl Traits {
    /// Whether a small `IN` or `AMONG` is sure to make this call complete.
    pub(crate) fn has_shortcut(&self, query: &Query) -> bool {
        !self.assembles || !(self.is_native || self.limits.is_some() || query.has("DISTINCT"))
    }

    /// Changes a call into one that the subject takes.
    pub(crate) fn fit(&self, query: &mut Query) {
        if let Some((max_count, max_scan)) = self.limits {
            query.count = query.count.min(max_count);
            query.budget = query.budget.map(|budget| budget.min(max_scan));
        }
        for filter in query.filters.iter_mut().filter(|_| self.lacks_globs_on_values) {
            if let Filter::Where(_, Test::Match(glob)) = filter {
                *glob = "*".into();
            }
        }
        if self.is_native {
            const SCORES: &str = "ranked->*";
            query.flags.retain(|flag| !["WITHINFO", "WITHRANKS"].contains(flag));
            query.patterns.retain(|&pattern| pattern != SCORES);
            query.filters.retain(|filter| {
                !matches!(
                    filter,
                    Filter::Prefix(_) | Filter::Member(Test::Match(_)) | Filter::Where(SCORES, _)
                )
            });
            if let Start::Around(_) = query.start {
                query.start = Start::Cursor(None);
            }
        }
    }
}
