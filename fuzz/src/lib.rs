//! What must hold for any bytes that a client sends.

mod history;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
pub use history::check_history;
use zpage_core::cursor::{ChangesCursor, Cursor, Encoder};
use zpage_core::error::Error;
use zpage_core::glob::Glob;
use zpage_core::limits::{Limits, Setting};
use zpage_core::order::Direction;
use zpage_core::pattern::Pattern;
use zpage_core::request::{Command, Request};
use zpage_core::slot;

fn words(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == b' ')
}

/// Takes the arguments of any command, parted by spaces.
pub fn check_arguments(input: &[u8]) {
    let argv: Vec<&[u8]> = [b"name".as_slice()].into_iter().chain(words(input)).collect();
    let limits = Limits([600, 0, 50, 200, 1000, 4, 1000, 100]);
    for command in Command::ALL {
        match Request::parse(command, &argv, &limits) {
            Ok((keys, _)) => {
                // The keys that are read are the keys that the server was told of.
                assert_eq!(keys, command.key_positions(&argv).unwrap());
                assert!((1..=limits[Setting::MaxKeys]).contains(&argv[keys].len()));
            }
            Err(error) => check_error(&error),
        }
    }
}

/// Takes a cursor, or the JSON inside one.
pub fn check_cursor(input: &[u8]) {
    let (limits, display) = (Limits::default(), Direction::Ascending);
    for text in [input, URL_SAFE.encode(input).as_bytes()] {
        if let Ok(Some(cursor)) = ChangesCursor::decode(text, display, &limits) {
            let text = cursor.encode(&limits).unwrap();
            assert_eq!(ChangesCursor::decode(text.as_bytes(), display, &limits), Ok(Some(cursor)));
        }
        match Cursor::decode(text, display, &limits) {
            Ok(Some(cursor)) => {
                let (mut text, entry) = (Vec::new(), cursor.position.entry());
                let mut encoder = Encoder::new(display, cursor.pin, &limits);
                encoder.moment = cursor.moment;
                encoder.encode(entry, &mut text).unwrap();
                let read = Cursor::decode(&text, display, &limits).unwrap().unwrap();
                assert_eq!(read.position.entry().score.get().to_bits(), entry.score.get().to_bits());
                assert_eq!(read, Cursor { has_gap: false, digest: None, ..cursor });
            }
            Ok(None) => assert!(matches!(text.trim_ascii(), b"" | b"0")),
            Err(fault) => assert!(fault.to_string().is_ascii()),
        }
    }
}

/// Takes a glob or a pattern, a space, and a member.
pub fn check_pattern(input: &[u8]) {
    let mut words = words(input);
    let (text, member) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    if let Ok(glob) = Glob::parse(text) {
        let is_match = glob.matches(member);
        // The model tries every way for every star.
        if text.iter().filter(|&&byte| byte == b'*').count() <= 4 && member.len() <= 24 {
            assert_eq!(is_match, model::glob_matches(text, member));
        }
    }
    if let Ok(pattern) = Pattern::parse("GET", text) {
        let key = pattern.key(member).concat();
        assert_eq!(slot::of_key(&key), slot_by_the_book(&key));
        // No member moves a key out of the slot.
        assert!(pattern.slot().is_none_or(|slot| slot == slot_by_the_book(&key)));
    }
}

/// As the cluster specification has it, bit by bit.
fn slot_by_the_book(key: &[u8]) -> u16 {
    let open = (0..key.len()).find(|&at| key[at] == b'{');
    let close = open.and_then(|open| (open..key.len()).find(|&at| key[at] == b'}'));
    let hashed = match open.zip(close) {
        Some((open, close)) if close > open + 1 => &key[open + 1..close],
        _ => key,
    };
    let shift = |crc: u16, _: u8| if crc & 0x8000 == 0 { crc << 1 } else { crc << 1 ^ 0x1021 };
    hashed.iter().fold(0, |crc, &byte| (0..8).fold(crc ^ u16::from(byte) << 8, shift)) & 0x3fff
}

fn check_error(error: &Error) {
    let text = error.to_string();
    assert!(
        text.starts_with("ERR ") && text.len() < 300 && text.bytes().all(|byte| matches!(byte, b' '..=b'~')),
        "{text}"
    );
}
