//! The commands, which differ in how they name their keys and in whether they wait.

use std::ops::Range;

use super::number::positive;
use crate::error::{Error, Result, Syntax};

/// One of the module's commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// `ZPAGE key`
    Zpage,
    /// `ZMPAGE numkeys key [key ...]`
    Zmpage,
    /// `BZPAGE key timeout`
    Bzpage,
    /// `BZMPAGE timeout numkeys key [key ...]`
    Bzmpage,
}

impl Command {
    /// In the order of declaration, so that `command as usize` indexes it.
    pub const ALL: [Self; 4] = [Self::Zpage, Self::Zmpage, Self::Bzpage, Self::Bzmpage];

    /// In upper case.
    pub fn name(self) -> &'static str {
        ["ZPAGE", "ZMPAGE", "BZPAGE", "BZMPAGE"][self as usize]
    }

    /// The place of `numkeys` in a call, whose name is at 0. Only a merge has one.
    pub fn numkeys_at(self) -> Option<usize> {
        [None, Some(1), None, Some(2)][self as usize]
    }

    /// The place of the timeout. Only a command that waits has one.
    pub const fn timeout_at(self) -> Option<usize> {
        [None, None, Some(2), Some(1)][self as usize]
    }

    /// Whether it waits while its page would be empty.
    pub const fn waits(self) -> bool {
        self.timeout_at().is_some()
    }

    /// The place of the first key.
    pub fn first_key(self) -> usize {
        self.numkeys_at().map_or(1, |at| at + 1)
    }

    /// The fewest arguments of a call, its name included.
    pub fn arity(self) -> usize {
        self.first_key().max(self.timeout_at().unwrap_or(0)) + 1
    }

    /// Where a call's keys are. There is at least one.
    pub fn key_positions(self, argv: &[impl AsRef<[u8]>]) -> Result<Range<usize>> {
        if argv.len() < self.arity() {
            return Err(Error::WrongArity(self.name()));
        }
        let first = self.first_key();
        let count = self.numkeys_at().map_or(Ok(1), |at| positive("numkeys", argv[at].as_ref()))?;
        if count > argv.len() - first {
            return Err(Syntax::TooFewKeys.into());
        }
        Ok(first..first + count)
    }
}
