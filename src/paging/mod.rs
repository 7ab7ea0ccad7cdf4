//! From a request to its page, over anything that is a [`SortedSet`].

mod entries;
mod search;
mod seek;
mod set;
#[cfg(test)]
mod tests;
mod window;

pub use set::{Listing, SortedSet};
pub use window::{Form, Run};

use crate::error::Result;
use crate::order::Cut;
use crate::request::Request;
use seek::Seeker;
use window::Window;

/// `set` is `None` for a missing key.
pub fn page<S: SortedSet>(set: Option<S>, request: &Request, form: Form) -> Result<Run<S::Listing>> {
    let travel = request.display;
    let mut span = request.bounds;
    if let Some(cursor) = &request.cursor {
        span = span.past(Cut::after(cursor.entry(), travel), travel);
    }
    let window = Window { span, travel, count: request.count };
    set.map_or(Ok(Run::default()), |set| window.read(&mut Seeker::new(set), form))
}
