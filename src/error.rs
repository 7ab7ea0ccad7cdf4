//! Every error that a client can get, with its text.
//!
//! The words before the first comma are a promise to programs. What follows is for people.

use std::fmt::{self, Display, Formatter};

use crate::limits::Setting;
use crate::pattern::{MAX_PATTERN_BYTES, MAX_PATTERNS};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    WrongArity {
        command: &'static str,
    },
    Syntax(Syntax),
    NotAnInteger {
        option: &'static str,
        got: Quoted,
    },
    NotPositive {
        option: &'static str,
    },
    NotABound {
        option: &'static str,
        got: Quoted,
    },
    InvalidCursor(CursorFault),
    OverLimit {
        what: &'static str,
        setting: Setting,
        limit: usize,
    },
    WrongType,
    GetUnsupported,
    PatternLeavesSlot(Quoted),
    /// The caller's ACL does not allow this command on a key of `GET`.
    Denied(&'static str),
    UnknownUser,
    SlotMigrating,
    /// A command that the module calls has been renamed away.
    MissingCommand(&'static str),
    /// A command that the module calls failed, or answered what it never should.
    FailedCommand(&'static str),
    Panicked,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Syntax {
    Unknown(Quoted),
    /// A word that other commands take, and what to write instead.
    Habit {
        word: &'static str,
        advice: &'static str,
    },
    /// A score or a cursor where an option should be.
    BareValue(Quoted),
    Repeated(&'static str),
    Conflict(&'static str, &'static str),
    MissingValue(&'static str),
    NotForZmpage(&'static str),
    TooFewKeys,
    NoStar(Quoted),
    LongPattern,
    TooManyPatterns,
}

#[derive(Debug, PartialEq, Eq)]
pub enum CursorFault {
    TooLong { limit: usize },
    NotBase64,
    NotJson,
    Malformed(&'static str),
    NewerFormat(u64),
    OtherDirection { made_with_rev: bool },
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::WrongArity { command } => {
                write!(f, "ERR wrong number of arguments for '{command}' command")
            }
            Self::Syntax(cause) => write!(f, "ERR syntax error, {cause}"),
            Self::NotAnInteger { option, got } => {
                write!(f, "ERR value is not an integer or out of range, got {got} for {option}")
            }
            Self::NotPositive { option } => {
                write!(f, "ERR {} should be greater than 0", option.to_lowercase())
            }
            Self::NotABound { option, got } => {
                write!(f, "ERR min or max is not a float, got {got} for {option}")
            }
            Self::InvalidCursor(cause) => write!(f, "ERR invalid cursor, {cause}"),
            Self::OverLimit { what, setting, limit } => write!(f, "ERR {what} exceeds {setting} ({limit})"),
            Self::WrongType => {
                f.write_str("WRONGTYPE Operation against a key holding the wrong kind of value")
            }
            Self::GetUnsupported => f.write_str(
                "ERR GET needs Redis 7.0 or later, as this server cannot check the caller's ACL for it",
            ),
            Self::PatternLeavesSlot(pattern) => write!(
                f,
                "ERR GET pattern may leave the key's slot, {pattern} needs the key's hash tag before its *"
            ),
            Self::Denied(name) => {
                write!(f, "NOPERM GET is denied, this user may not run {name} on a key that it names")
            }
            Self::UnknownUser => {
                f.write_str("NOPERM GET is denied, the call came with no user whose ACL to check")
            }
            Self::SlotMigrating => {
                f.write_str("TRYAGAIN the slot is migrating, and a key may be on the other node")
            }
            Self::MissingCommand(name) => {
                write!(f, "ERR zpage needs the {name} command, which is renamed or disabled on this server")
            }
            Self::FailedCommand(name) => write!(f, "ERR zpage called {name} and got no usable reply"),
            Self::Panicked => f.write_str("ERR internal error in zpage, see the server log"),
        }
    }
}

impl Display for Syntax {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unknown(word) => write!(f, "unknown option {word}"),
            Self::Habit { word, advice } => write!(f, "{word} is not an option: {advice}"),
            Self::BareValue(value) => {
                write!(f, "{value} is not an option: a score goes after MIN or MAX, a cursor after CURSOR")
            }
            Self::Repeated(option) => write!(f, "{option} is given twice"),
            Self::Conflict(a, b) => write!(f, "{a} cannot be used with {b}"),
            Self::MissingValue(option) => write!(f, "{option} needs a value"),
            Self::NotForZmpage(option) => write!(f, "{option} cannot be used with ZMPAGE"),
            Self::TooFewKeys => f.write_str("numkeys is more than the arguments that follow it"),
            Self::NoStar(pattern) => write!(f, "the GET pattern {pattern} has no * to stand for the member"),
            Self::LongPattern => write!(f, "a GET pattern can have at most {MAX_PATTERN_BYTES} bytes"),
            Self::TooManyPatterns => write!(f, "GET can be given at most {MAX_PATTERNS} times"),
        }
    }
}

impl Display for CursorFault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::TooLong { limit } => write!(f, "it is longer than {} ({limit})", Setting::MaxCursorBytes),
            Self::NotBase64 => {
                f.write_str("it is not Base64URL: pass a reply's cursor as it is, or 0 to start")
            }
            Self::NotJson => {
                f.write_str("it does not hold a JSON object: pass a reply's cursor as it is, or 0 to start")
            }
            Self::Malformed(cause) => f.write_str(cause),
            Self::NewerFormat(version) => write!(f, "format {version} comes from a newer release of zpage"),
            Self::OtherDirection { made_with_rev: true } => {
                f.write_str("it was made in the other direction: add REV")
            }
            Self::OtherDirection { made_with_rev: false } => {
                f.write_str("it was made in the other direction: drop REV")
            }
        }
    }
}

impl From<Syntax> for Error {
    fn from(cause: Syntax) -> Self {
        Self::Syntax(cause)
    }
}

impl From<CursorFault> for Error {
    fn from(cause: CursorFault) -> Self {
        Self::InvalidCursor(cause)
    }
}

/// A user's bytes, fit for an error or a log line: short, and printable ASCII only.
#[derive(Debug, PartialEq, Eq)]
pub struct Quoted(String);

impl Quoted {
    const MAX_BYTES: usize = 32;

    pub fn new(bytes: &[u8]) -> Self {
        let (shown, rest) = bytes.split_at(bytes.len().min(Self::MAX_BYTES));
        let ellipsis = if rest.is_empty() { "" } else { "..." };
        Self(format!("'{}{ellipsis}'", shown.escape_ascii()))
    }
}

impl Display for Quoted {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_bytes_cannot_end_or_forge_a_reply() {
        assert_eq!(Quoted::new("\r\n+OK\0'一".as_bytes()).to_string(), r"'\r\n+OK\x00\'\xe4\xb8\x80'");
    }

    #[test]
    fn quoted_bytes_are_cut_short() {
        assert_eq!(Quoted::new(&[b'x'; 1000]).to_string(), format!("'{}...'", "x".repeat(32)));
    }
}
