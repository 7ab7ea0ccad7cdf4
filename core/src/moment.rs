//! A place in the order of a server's writes, as a cursor names it.

use std::fmt::{self, Display, Formatter};

/// A server numbers the changes that it records, over all its keys. A *tick* is one such number, and as a
/// moment it stands for the time just after that change.
pub type Tick = u64;

/// A tick of one server process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// This is random, so that a moment means nothing to a replica or after a restart.
    pub(crate) process: u64,
    pub(crate) tick: Tick,
    /// A snapshot shows deleted entries, so its moment is signed, together with its keys.
    pub(crate) signature: Option<u64>,
}

impl Moment {
    /// Reads the text that `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('-').map(|part| u64::from_str_radix(part, 16).ok());
        let (process, tick) = (parts.next()??, parts.next()??);
        let signature = match parts.next() {
            Some(part) => Some(part?),
            None => None,
        };
        parts.next().is_none().then_some(Self { process, tick, signature })
    }

    /// Whether it names a snapshot, and is not a follower's.
    pub fn is_snapshot(self) -> bool {
        self.signature.is_some()
    }
}

impl Display for Moment {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{:x}-{:x}", self.process, self.tick)?;
        self.signature.map_or(Ok(()), |signature| write!(f, "-{signature:x}"))
    }
}
