//! Fixed examples of cursors.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};

use serde_json::Value;

use crate::{Bytes, Data, Entry, Stored, Subject, cursor_entry, cursor_json};

const INF: f64 = f64::INFINITY;

/// Format 1, with `REV` or not. Clients hold these: add to the tables, and never change a row.
const RELEASED: [(&str, f64, &[u8], &str); 5] = [
    ("eyJzY29yZSI6MTAuMCwibWVtYmVyIjoidGFzay1iIiwicmV2IjpmYWxzZX0", 10.0, b"task-b", ""),
    ("eyJzY29yZSI6ImluZiIsIm1lbWJlciI6IiIsInJldiI6dHJ1ZX0", INF, b"", "REV"),
    ("eyJzY29yZSI6Ii1pbmYiLCJtZW1iZXIiOiLDqVwiXG4iLCJyZXYiOmZhbHNlfQ", -INF, "é\"\n".as_bytes(), ""),
    ("eyJzY29yZSI6LTAuMCwibWVtYmVyX2I2NCI6Il92OCIsInJldiI6ZmFsc2V9", -0.0, b"\xfe\xff", ""),
    ("eyJzY29yZSI6MC4zMDAwMDAwMDAwMDAwMDAwNCwibWVtYmVyIjoiYSIsInJldiI6dHJ1ZX0", 0.1 + 0.2, b"a", "REV"),
];

/// Format 1, at `a` with score 1, and with these pins.
const RELEASED_PINNED: [(&str, f64); 2] = [
    ("eyJzY29yZSI6MS4wLCJtZW1iZXIiOiJhIiwicmV2IjpmYWxzZSwic25hcHNob3RfYXQiOjMuNX0", 3.5),
    ("eyJzY29yZSI6MS4wLCJtZW1iZXIiOiJhIiwicmV2IjpmYWxzZSwic25hcHNob3RfYXQiOiJpbmYifQ", INF),
];

/// Format 1 with a follower's moment, and format 2, which names a snapshot. Both are at `a` with score 1.
const RELEASED_WITH_MOMENTS: [&str; 2] = [
    "eyJzY29yZSI6MS4wLCJtZW1iZXIiOiJhIiwicmV2IjpmYWxzZSwibW9tZW50IjoiNWYzYTljMDFiMmU0LTJhIn0",
    "eyJzY29yZSI6MS4wLCJtZW1iZXIiOiJhIiwicmV2IjpmYWxzZSwibW9tZW50IjoiNWYzYTljMDFiMmU0LTJhLTllMTA3ZDlkMzcyYmI2ODIiLCJ2IjoyfQ",
];

/// Format 3, of a walk with `CHANGES`: one that has listed its range, and one that is listing it with `REV`.
pub const RELEASED_OF_CHANGES: [&str; 2] = [
    "eyJtb21lbnQiOiI1ZjNhOWMwMWIyZTQtMmEtOWUxMDdkOWQzNzJiYjY4MiIsInYiOjN9",
    "eyJtb21lbnQiOiI1ZjNhOWMwMWIyZTQtMmEtOWUxMDdkOWQzNzJiYjY4MiIsImxpc3RlZCI6InE3SngwZDNQWnk0QiIsInJldiI6dHJ1ZSwidiI6M30",
];

/// Cursors as applications make them by hand, and those that must be refused.
const SHARED: &str = include_str!("../../../clients/spec/cursors.json");

fn text_of(cursor: &Value) -> String {
    let bytes = |json: &str| Vec::from_iter(json.chars().map(|byte| byte as u8));
    cursor["text"]
        .as_str()
        .map_or_else(|| URL_SAFE.encode(bytes(cursor["json"].as_str().unwrap())), Into::into)
}

/// The cursor of the reply to a call on a key of these entries.
fn next(subject: &mut dyn Subject, entries: &[Entry], options: &str, cursor: &str) -> Result<String, String> {
    let mut data = Data::default();
    data.put("k", Stored::SortedSet(entries.into()));
    subject.load(&data, &mut fastrand::Rng::with_seed(0));
    let words = format!("ZPAGE k COUNT 1 {options} CURSOR");
    let argv: Vec<Bytes> = words.split_whitespace().chain([cursor]).map(Bytes::from).collect();
    subject.call(&data, &argv).map(|reply| reply.parts()[0].text().to_owned())
}

pub fn fixed_cursors_are_read_and_written(subject: &mut dyn Subject, _seeds: Range<u64>) {
    // A server must keep to the very bytes, as users compare its cursors. A package need only mean the same.
    let by_meaning = subject.traits().assembles;
    let is_same = |a: &str, b: &str| a == b || by_meaning && cursor_json(a) == cursor_json(b);
    // With `FOLLOW`, an empty page gives back the position that was given.
    for (text, score, member, rev) in RELEASED {
        assert_eq!(cursor_json(text), Entry::new(score, member).cursor_fields(rev == "REV"));
        let padded = URL_SAFE.encode(URL_SAFE_NO_PAD.decode(text).unwrap());
        for given in [text, &padded, &format!(" {text}\r\n")] {
            let written = next(subject, &[], &format!("FOLLOW INORDER {rev}"), given).unwrap();
            assert!(is_same(&written, text), "{written} for {text}");
        }
    }
    for (text, pin) in RELEASED_PINNED {
        let set =
            [(1.0, "a"), (1.0, "b"), (pin, "c"), (INF, "d")].map(|(score, member)| Entry::new(score, member));
        assert!(is_same(&next(subject, &set[..3], "PIN", "0").unwrap(), text));
        let fields = cursor_json(&next(subject, &set, "", text).unwrap());
        assert_eq!((&fields["member"], &fields["snapshot_at"]), (&"b".into(), &Entry::score_json(pin)));
    }
    for text in RELEASED_WITH_MOMENTS {
        let set = [Entry::new(1.0, "a"), Entry::new(1.0, "b")];
        for options in ["FOLLOW", "FOLLOW INORDER"] {
            assert_eq!(cursor_entry(&cursor_json(&next(subject, &set, options, text).unwrap())), set[1]);
        }
        assert_eq!(next(subject, &set, &format!("UNTIL {text}"), "0").unwrap(), "0");
    }
    for text in RELEASED_OF_CHANGES {
        assert!(next(subject, &[], "REV FOLLOW", text).unwrap_err().contains("it was made with CHANGES"));
    }
    let shared: Value = serde_json::from_str(SHARED).unwrap();
    for json in shared["good"].as_array().unwrap() {
        let (text, entry, pin) = (text_of(json), Entry::new(1.7e9, "a"), json["pin"].as_f64());
        for rev in ["", "REV"] {
            let fields = cursor_json(&next(subject, &[], &format!("FOLLOW INORDER {rev}"), &text).unwrap());
            assert_eq!(fields, entry.cursor_fields(rev == "REV"), "{json}");
        }
        let fields = cursor_json(
            &next(subject, &[Entry::new(-9.0, "x"), Entry::new(-8.0, "y")], "REV", &text).unwrap(),
        );
        assert_eq!(fields["snapshot_at"].as_f64(), pin, "{json}");
    }

    for nothing in shared["blank"].as_array().unwrap() {
        assert_eq!(next(subject, &[], "FOLLOW", nothing.as_str().unwrap()).unwrap(), "0");
    }
    for cursor in shared["bad"].as_array().unwrap() {
        let (text, cause) = (text_of(cursor), cursor["cause"].as_str().unwrap());
        let error = next(subject, &[], "", &text).unwrap_err();
        assert!(error.starts_with("ERR invalid cursor, got '") && error.contains(cause), "{text}: {error}");
    }
}
