//! How a waiter with `CHANGES` looks for its page. It has listed its range, so all that it keeps is a tick.

use std::slice;

use super::{Occasion, check_access};
use crate::budget::Budget;
use crate::call::Call;
use crate::changes;
use crate::details::Details;
use crate::error::Result;
use crate::host::{Keyspace, Reply};
use crate::lookup::confirm_absent;
use crate::paged_keys::PagedKeys;
use crate::request::{ChangesStart, Request, Start};

/// Returns whether the waiter waits on. If not, it has replied.
pub fn look<K: Keyspace, R: Reply>(
    call: &mut Call<K, R>,
    key: K::Name,
    request: &mut Request,
    occasion: Occasion,
    budget: &Budget,
) -> Result<bool> {
    let mut paged =
        PagedKeys { keyspace: call.keyspace, keys: slice::from_ref(&key), budget, stats: call.stats };
    if occasion == Occasion::Arrival {
        // This refuses at once a call whose reply would be refused after the wait.
        Details::bind(&mut paged, &request.extras.patterns)?;
    } else if let slot_key @ Some(_) = paged.slot_key() {
        // A key that has left the node must not look deleted.
        confirm_absent(paged.keyspace, [key.as_ref()].into_iter(), slot_key)?;
    }
    let rows = changes::find(&mut paged, call.histories, request, request.count)?;
    if rows.is_idle() && occasion != Occasion::End {
        request.start = Start::Changes(ChangesStart::After(rows.tick));
        return Ok(true);
    }
    check_access(paged.keyspace, call.argv, occasion)?;
    changes::send(&mut paged, call.histories, request, rows, call.reply).map(|()| false)
}

/// The same without its client. If it does not wait on, the look for its reply meets any error again.
pub fn look_on_timer<K: Keyspace, R>(call: &mut Call<K, R>, request: &mut Request, budget: &Budget) -> bool {
    let mut paged = PagedKeys { keyspace: call.keyspace, keys: call.argv, budget, stats: call.stats };
    let Some(rows) = changes::find(&mut paged, call.histories, request, 1).ok().filter(|rows| rows.is_idle())
    else {
        return false;
    };
    request.start = Start::Changes(ChangesStart::After(rows.tick));
    true
}
