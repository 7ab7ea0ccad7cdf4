//! The released formats are pinned in the model's `cursors`, which every way to run must pass.

use super::*;
use crate::error::Error;
use crate::order::Direction::Ascending;
use crate::order::Entry;
use crate::order::tests::entry;

fn encode(entry: Entry, display: Direction, limits: &Limits) -> Result<String> {
    let mut text = Vec::new();
    Encoder::new(display, None, limits).encode(entry, &mut text)?;
    Ok(String::from_utf8(text).unwrap())
}

fn decode(text: &str, display: Direction) -> Result<Option<Cursor>, CursorFault> {
    Cursor::decode(text.as_bytes(), display, &Limits::default())
}

fn decode_json(json: &str) -> Result<Cursor, CursorFault> {
    decode(&BASE64.encode(json), Ascending).map(Option::unwrap)
}

#[test]
fn any_score_and_member_read_back_to_the_same_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let Some(score) = Score::new(f64::from_bits(random.u64(..))) else { continue };
        let member: Vec<u8> = (0..random.usize(..4)).map(|_| random.u8(..)).collect();
        let text = encode(Entry { score, member: &member }, Ascending, &Limits::default()).unwrap();
        let cursor = decode(&text, Ascending).unwrap().unwrap();
        assert_eq!(
            (cursor.position.score.get().to_bits(), cursor.position.member),
            (score.get().to_bits(), member)
        );
    }
}

#[test]
fn the_encoders_short_cuts_write_what_serde_would() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let score = (random.i64(..) >> random.u8(..64)) as f64;
        let member: String = (0..random.usize(..4)).map(|_| random.char('\0'..'\u{100}')).collect();
        let [score_json, member_json] = [serde_json::json!(score), serde_json::json!(member)];
        assert_eq!(
            encode(entry(score, member.as_bytes()), Ascending, &Limits::default()).unwrap(),
            BASE64.encode(format!(r#"{{"score":{score_json},"member":{member_json},"rev":false}}"#))
        );
    }
}

#[test]
fn a_repeated_or_deeply_nested_field_is_refused() {
    let nested = format!(r#"{{"member":"a","score":{}}}"#, "[".repeat(100_000));
    for json in [r#"{"score":1,"score":2,"member":"a"}"#, &nested] {
        assert!(matches!(decode_json(json), Err(CursorFault::Malformed(_))));
    }
}

#[test]
fn one_limit_holds_for_reading_and_writing() {
    let entry = entry(1.0, b"member");
    let text = encode(entry, Ascending, &Limits::default()).unwrap();
    let limits = |bytes: usize| Limits::from_module_args(&["max-cursor-bytes", &bytes.to_string()]).unwrap();

    let (enough, short) = (limits(text.len()), limits(text.len() - 1));
    assert_eq!(encode(entry, Ascending, &enough).unwrap(), text);
    assert!(Cursor::decode(text.as_bytes(), Ascending, &enough).is_ok());
    assert!(matches!(encode(entry, Ascending, &short), Err(Error::OverLimit(_))));
    assert_eq!(Cursor::decode(text.as_bytes(), Ascending, &short), Err(CursorFault::TooLong(text.len() - 1)));
}
