//! The counters of `INFO zpage`.

use zpage_core::error::Error;
use zpage_core::{CallStats, Shortage};

use crate::api::{Counter, PANICS};

pub static PAGES: Counter = Counter::new(c"pages");
static ENTRIES: Counter = Counter::new(c"entries");
static REFUSED_CURSORS: Counter = Counter::new(c"refused_cursors");
/// In the order of [`zpage_core::SeekKind`].
static SEEKS: [Counter; 4] = [
    Counter::new(c"seeks_scan"),
    Counter::new(c"seeks_lex"),
    Counter::new(c"seeks_rank"),
    Counter::new(c"seeks_search"),
];
static EXAMINED: Counter = Counter::new(c"examined");
static OUT_OF_BUDGET: Counter = Counter::new(c"out_of_budget");
static OUT_OF_TIME: Counter = Counter::new(c"out_of_time");
pub static WAITERS: Counter = Counter::new(c"waiters");
pub static WAITS: Counter = Counter::new(c"waits");
pub static WAKES: Counter = Counter::new(c"wakes");
pub static HISTORY_KEYS: Counter = Counter::new(c"history_keys");
pub static HISTORY_BYTES: Counter = Counter::new(c"history_bytes");
static HISTORY_LOST: Counter = Counter::new(c"history_lost");
static HISTORY_REFUSED: Counter = Counter::new(c"history_refused");

pub static ALL: [&Counter; 18] = [
    &PAGES,
    &ENTRIES,
    &REFUSED_CURSORS,
    &SEEKS[0],
    &SEEKS[1],
    &SEEKS[2],
    &SEEKS[3],
    &PANICS,
    &EXAMINED,
    &OUT_OF_BUDGET,
    &WAITERS,
    &WAITS,
    &WAKES,
    &OUT_OF_TIME,
    &HISTORY_KEYS,
    &HISTORY_BYTES,
    &HISTORY_LOST,
    &HISTORY_REFUSED,
];

pub fn record(stats: &CallStats, error: Option<&Error>) {
    PAGES.add(stats.page.is_some().into());
    ENTRIES.add(stats.page.unwrap_or(0));
    REFUSED_CURSORS.add(matches!(error, Some(Error::InvalidCursor(..))).into());
    SEEKS.iter().zip(stats.seeks).for_each(|(counter, seeks)| counter.add(seeks));
    EXAMINED.add(stats.examined);
    HISTORY_LOST.add(stats.has_lost_moment.into());
    HISTORY_REFUSED.add(stats.is_history_refused.into());
    match stats.shortage {
        Some(Shortage::Entries | Shortage::FilteredBytes) => OUT_OF_BUDGET.add(1),
        Some(Shortage::Time) => OUT_OF_TIME.add(1),
        None => {}
    }
}
