//! Turns the server's commands and events into changes, or into a loss with its cause.
//!
//! A keyspace event says that a key has changed, but names no member and comes after the write. A command filter
//! sees the command first, but cannot know whether it will run. So the filter makes a *forecast*: the members that
//! the command may change, with their scores. After the event those are compared with the key.
//!
//! Nothing trusts a forecast. An event that adds or rescores needs a whole forecast of the command that is running,
//! and the key's size must be what the recorded changes make it, which catches any other removal. Whatever does not
//! add up loses the key's moments. A command that the server refuses raises no event, and so loses nothing.
//!
//! | Part | Job |
//! |---|---|
//! | `command` | What a command may change, by its arguments, and what an event says |
//! | `allowance` | The time that history may take |
//! | `forecast`, `fill` | A forecast, and which entries of a key belong in it |
//! | `recorder` | Compares forecasts with their keys, and records the outcome |
//! | `read_ahead` | Makes a forecast, within the time and the memory that are left |
//! | `queue`, `transaction` | The commands after `MULTI`, which the filter sees only as they are queued |
//! | `pause`, `modules` | The commands that run without notice, and those that write without an event |
//! | `observer` | Follows the stream of commands and events, and says which forecast is in force |

mod allowance;
mod command;

mod forecast;

mod fill;

mod recorder;

mod read_ahead;

mod modules;
mod pause;
mod queue;

mod transaction;

mod observer;

pub use command::{Event, Verb};
pub use modules::ModuleCommands;
pub use observer::Observer;
pub use recorder::Departure;
