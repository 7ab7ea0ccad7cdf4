//! From a request to its page, over anything that is a [`SortedSet`].
//!
//! Every option shapes one [`Window`]. Bounds, the pin and the cursors narrow its span, `BEFORE`
//! turns it round, and `OFFSET` and `AROUND` set how many entries it skips.

mod entries;
mod merge;
mod position;
mod search;
mod seek;
mod set;
#[cfg(test)]
mod tests;
mod window;

pub use entries::Entries;
pub use position::Info;
pub use seek::{SeekKind, Seeker};
pub use set::{Listing, SortedSet};
pub use window::{Form, Run};

use crate::error::Result;
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Entry, Score, Span};
use crate::request::{Request, Start};
use window::Window;

pub struct Page<L> {
    pub run: Run<L>,
    is_backward: bool,
    /// What every cursor of the reply carries.
    pub pin: Option<Score>,
    /// One for each entry if they were asked for.
    pub ranks: Vec<usize>,
    pub info: Option<Info>,
}

impl<L> Page<L> {
    /// The entry from which the walk goes on, if anything remains.
    pub fn next(&self) -> Option<Entry<'_>> {
        let edge = if self.is_backward { self.run.entries.first() } else { self.run.entries.last() };
        edge.filter(|_| self.run.more)
    }
}

/// `sets` leaves out keys that are missing. If there are several, `request` needs no ranks.
pub fn page<'a, S: SortedSet>(
    sets: &mut [Seeker<'a, S>],
    request: &'a Request,
    form: Form,
) -> Result<Page<S::Listing>> {
    let (range, pin) = match request.carried_pin() {
        Some(pin) => (request.bounds.until(Cut::after_tie(pin, Ascending), Ascending), Some(pin)),
        // A new pin is at the top of the range, so it takes nothing away yet.
        None if request.pin => (request.bounds, highest_score(sets, request.bounds)),
        None => (request.bounds, None),
    };
    let window = window(sets, range, request)?;
    let run = match sets {
        [set] => window.read(set, form)?,
        _ => merge::read(sets, &window)?,
    };
    let ranks = match sets {
        [set] if request.with.ranks => position::ranks(set, &run.entries, request.display)?,
        _ => Vec::new(),
    };
    let info = request.with.info.then(|| Info::new(sets, range, &window, run.covered)).transpose()?;
    Ok(Page { run, is_backward: window.is_backward(), pin, ranks, info })
}

fn highest_score<S: SortedSet>(sets: &mut [Seeker<S>], range: Span) -> Option<Score> {
    let highest = sets.iter_mut().filter_map(|seeker| {
        // A bound is the edge of a tie, which the scan always reaches.
        seeker.scan_from(range.high, Descending);
        seeker.set.current().filter(|&entry| range.contains(entry)).map(|entry| entry.score)
    });
    highest.max()
}

fn window<'a, S: SortedSet>(
    sets: &mut [Seeker<'a, S>],
    range: Span<'a>,
    request: &'a Request,
) -> Result<Window<'a>> {
    let display = request.display;
    let mut window = Window { span: range, display, travel: display, skip: 0, count: request.count };
    match &request.start {
        Start::Walk { is_backward, from, until, offset } => {
            let travel = if *is_backward { display.reversed() } else { display };
            if let Some(from) = from {
                window.span = window.span.past(Cut::after(from.entry(), travel), travel);
            }
            if let Some(until) = until {
                window.span = window.span.until(Cut::before(until.entry(), travel), travel);
            }
            (window.travel, window.skip) = (travel, *offset);
        }
        Start::Around(member) => match position::skip_to_centre(sets, member, &window)? {
            Some(skip) => window.skip = skip,
            None => window.span = range.until(range.start(display), display),
        },
    }
    Ok(window)
}
