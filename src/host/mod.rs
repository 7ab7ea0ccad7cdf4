//! The server as the core's host: its keys, its sorted sets, and the client's reply.

mod gauges;
mod keyspace;
mod observed;
mod reply;
mod resp;
mod set;

pub use gauges::{ServerGauges, max_memory, unix_time};
pub use keyspace::Server;
pub use observed::Inspected;
pub use reply::Client;
pub use set::Set;
use zpage_core::error::Error;

use crate::api::CallError;

/// What to tell the client when the server did not run `command`, which `option` needed.
pub fn call_error(error: CallError, command: &'static str, option: &'static str) -> Error {
    match error {
        CallError::Missing => Error::MissingCommand(command),
        CallError::Denied => Error::Denied(option, command),
        CallError::NoUser => Error::UnknownUser(option),
        CallError::NotLocal => Error::SlotMigrating,
        CallError::Other => Error::FailedCommand(command),
    }
}
