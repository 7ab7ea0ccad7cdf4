//! The module's parsers, compiled from its sources: a `cdylib` cannot be a dependency.

#![allow(dead_code, unused_imports, reason = "the rest of the module is not here to use it all")]

#[path = "../../src/cursor/mod.rs"]
mod cursor;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/limits.rs"]
mod limits;
#[path = "../../src/order.rs"]
mod order;
#[path = "../../src/pattern.rs"]
mod pattern;
#[path = "../../src/request/mod.rs"]
mod request;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;

use cursor::{Cursor, Encoder};
use error::Error;
use limits::{Limits, Setting};
use order::Direction;
use request::{Command, Request};

/// Takes the arguments of either command, parted by spaces.
pub fn check_arguments(input: &[u8]) {
    let argv: Vec<&[u8]> =
        [b"name".as_slice()].into_iter().chain(input.split(|&byte| byte == b' ')).collect();
    let limits = Limits([50, 200, 4]);
    for command in [Command::Zpage, Command::Zmpage] {
        let (keys, request) = match Request::parse(command, &argv, &limits) {
            Ok(parsed) => parsed,
            Err(error) => {
                check_error(&error);
                continue;
            }
        };
        // The keys that are read are the keys that the server was told of.
        assert_eq!(keys, &argv[command.key_positions(&argv).unwrap()]);
        assert!((1..=limits[Setting::MaxKeys]).contains(&keys.len()));
        assert!((1..=limits[Setting::MaxCount]).contains(&request.count));
        for pattern in request.with.patterns.iter().filter(|pattern| pattern.keeps_to_slot_of(keys[0])) {
            // No member moves a key out of the slot.
            assert!(pattern.keeps_to_slot_of(&pattern.key(argv[argv.len() - 1])));
        }
    }
}

/// Takes a cursor, or the JSON inside one.
pub fn check_cursor(input: &[u8]) {
    let (limits, display) = (Limits::default(), Direction::Ascending);
    for text in [input, URL_SAFE.encode(input).as_bytes()] {
        match Cursor::decode(text, display, &limits) {
            Ok(Some(cursor)) => {
                let written =
                    Encoder { display, pin: cursor.pin, limits: &limits }.encode(cursor.entry()).unwrap();
                let read = Cursor::decode(written.as_bytes(), display, &limits).unwrap().unwrap();
                assert_eq!(read.entry().score.get().to_bits(), cursor.entry().score.get().to_bits());
                assert_eq!(read, cursor);
            }
            Ok(None) => assert!(matches!(text.trim_ascii(), b"" | b"0")),
            Err(fault) => check_error(&fault.into()),
        }
    }
}

fn check_error(error: &Error) {
    let text = error.to_string();
    assert!(
        text.starts_with("ERR ") && text.len() < 256 && text.bytes().all(|byte| matches!(byte, b' '..=b'~')),
        "{text}"
    );
}
