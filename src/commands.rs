//! The commands, as the server calls them.

use std::ops::Range;

use zpage_core::request::Command;

use crate::api::{BlockPermit, Context, Failure, Handler, Invocation, Loader, Str};
use crate::attempt::{attempt, reply_failure};
use crate::{history, metadata, waiting};

pub fn register(loader: &Loader) -> Result<(), String> {
    Nth::<0>::register(loader)?;
    Nth::<1>::register(loader)?;
    Nth::<2>::register(loader)?;
    Nth::<3>::register(loader)
}

/// One of [`Command::ALL`]. The server tells commands apart only by their function.
struct Nth<const INDEX: usize>;

impl<const INDEX: usize> Nth<INDEX> {
    const COMMAND: Command = Command::ALL[INDEX];

    fn register(loader: &Loader) -> Result<(), String> {
        loader.add_command::<Self>(&metadata::spec(Self::COMMAND))
    }
}

impl<const INDEX: usize> Handler for Nth<INDEX> {
    const IS_BLOCKING: bool = Self::COMMAND.waits();

    fn run(invocation: Invocation, permit: Option<BlockPermit>) {
        history::around_call(invocation, |invocation| answer(invocation, permit, Self::COMMAND));
    }

    fn reply_failure(ctx: Context, failure: Failure) {
        reply_failure(ctx, failure);
    }

    /// A call whose keys cannot be told fails in the same parser, before it reads any.
    fn key_positions(argv: &[Str]) -> Range<usize> {
        Self::COMMAND.key_positions(argv).unwrap_or_default()
    }
}

fn answer(invocation: Invocation, permit: Option<BlockPermit>, command: Command) {
    #[cfg(feature = "panic-probe")]
    assert!(!invocation.argv.iter().any(|arg| arg.bytes() == b"zpage:panic"), "the probe went off");
    match permit {
        Some(permit) => waiting::start(invocation, permit, command),
        None => _ = attempt(invocation, |call| call.run(command)),
    }
}
