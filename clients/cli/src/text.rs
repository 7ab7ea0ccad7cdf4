//! A user's bytes, made safe for a terminal.

use std::io::{self, Write};

/// Escapes control characters, invisible ones, and bytes that are not UTF-8.
pub fn printable(bytes: &[u8]) -> String {
    let chunks = bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii()));
    chunks.collect::<String>().replace("\\\"", "\"").replace("\\'", "'")
}

/// Writes one line to stderr. What the message has escaped already stays as it is.
pub fn report(message: &str) {
    let line = Vec::from_iter(message.split('\\').map(|part| printable(part.as_bytes()))).join("\\");
    // There is nowhere left to tell of this failure.
    _ = writeln!(io::stderr(), "zpage: {line}");
}

/// The shortest text that reads back to the same bits.
pub fn score(score: f64) -> String {
    format!("{score:?}").trim_end_matches(".0").into()
}
