//! A user's bytes, fit for an error or a log line.

use std::fmt::{self, Display, Formatter};

/// Short, and printable ASCII only.
#[derive(Debug, PartialEq, Eq)]
pub struct Quoted(String);

impl Quoted {
    const MAX_BYTES: usize = 32;

    /// Escapes the start of `bytes`, and puts it in quotes.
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
