//! The two commands, which differ in how they name their keys.

use std::ops::Range;

use super::positive;
use crate::error::{Error, Result, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Zpage,
    Zmpage,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Zpage => "zpage",
            Self::Zmpage => "zmpage",
        }
    }

    /// The place of the first key in a call, whose name is at 0.
    pub fn first_key(self) -> usize {
        match self {
            Self::Zpage => 1,
            Self::Zmpage => 2,
        }
    }

    /// Where a call's keys are. There is at least one, and the options follow them.
    pub fn key_positions(self, argv: &[impl AsRef<[u8]>]) -> Result<Range<usize>> {
        let first = self.first_key();
        if argv.len() <= first {
            return Err(Error::WrongArity { command: self.name() });
        }
        let count = match self {
            Self::Zpage => 1,
            Self::Zmpage => positive("numkeys", argv[1].as_ref())?,
        };
        if count > argv.len() - first {
            return Err(Syntax::TooFewKeys.into());
        }
        Ok(first..first + count)
    }
}
