//! Fixed examples of cursors.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};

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

/// As applications made them, at `a` with score 1700000000, and with these pins.
const MADE_BY_HAND: [(&str, Option<f64>); 6] = [
    (r#"{"last_score":1700000000,"last_member":"a","moment":{"of":["an application"]}}"#, None),
    (r#"{"last_score": 1700000000, "last_member": "a"}"#, None),
    (r#"{"last_score":"1700000000","last_member":"a","snapshot_at":null}"#, None),
    (r#"{"member":"\u0061","score":1.7e9,"snapshot_at":"-2.5"}"#, Some(-2.5)),
    (r#" {"page":{"n":[2]},"score":1700000000.0,"member":"a","snapshot_at":-3}"#, Some(-3.0)),
    (r#"{"v":1,"score":17e8,"member":"a","rev":null}"#, None),
];

const MALFORMED: [(&[u8], &str); 21] = [
    (b"hello", "JSON object"),
    (br#"[1,"a",null,false,1]"#, "JSON object"),
    (br#"{"score":1,"member":"a""#, "JSON object"),
    (br#"{"score":1,"member":"a"}x"#, "JSON object"),
    (b"{\"score\":1,\"member\":\"a\"}\0", "JSON object"),
    (b"{\"score\":1,\"member\":\"\xff\"}", "JSON object"),
    (br#"{"member":"a"}"#, "no score"),
    (br#"{"score":1}"#, "exactly one of"),
    (br#"{"score":1,"member":"a","member_b64":"YQ"}"#, "exactly one of"),
    (br#"{"score":1,"member_b64":"!"}"#, "member_b64 is not"),
    (br#"{"score":"nan","member":"a"}"#, "wrong kind"),
    (br#"{"score":"0x10","member":"a"}"#, "wrong kind"),
    (br#"{"score":1,"member":7}"#, "wrong kind"),
    (br#"{"score":1,"member":"a","rev":"true"}"#, "wrong kind"),
    (br#"{"score":1,"last_score":2,"member":"a"}"#, "repeated"),
    (br#"{"score":1,"member":"a","v":0}"#, "no format 0"),
    (br#"{"v":3,"score":1,"member":"a"}"#, "format 3 comes"),
    (br#"{"v":3}"#, "format 3 comes"),
    (br#"{"score":[1,2],"v":3}"#, "format 3 comes"),
    (br#"{"v":2,"score":1,"member":"a","moment":"1-2"}"#, "names no snapshot"),
    (br#"{"v":2,"score":1,"member":"a","moment":"1-2-3"}"#, "add SNAPSHOT"),
];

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
    // With `FOLLOW`, an empty page gives back the position that was given.
    for (text, score, member, rev) in RELEASED {
        assert_eq!(cursor_json(text), Entry::new(score, member).cursor_fields(rev == "REV"));
        let padded = URL_SAFE.encode(URL_SAFE_NO_PAD.decode(text).unwrap());
        for given in [text, &padded, &format!(" {text}\r\n")] {
            assert_eq!(next(subject, &[], &format!("FOLLOW INORDER {rev}"), given).unwrap(), text);
        }
    }
    for (text, pin) in RELEASED_PINNED {
        let set =
            [(1.0, "a"), (1.0, "b"), (pin, "c"), (INF, "d")].map(|(score, member)| Entry::new(score, member));
        assert_eq!(next(subject, &set[..3], "PIN", "0").unwrap(), text);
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
    for (json, pin) in MADE_BY_HAND {
        let (text, entry) = (URL_SAFE.encode(json), Entry::new(1.7e9, "a"));
        for rev in ["", "REV"] {
            let fields = cursor_json(&next(subject, &[], &format!("FOLLOW INORDER {rev}"), &text).unwrap());
            assert_eq!(fields, entry.cursor_fields(rev == "REV"), "{json}");
        }
        let fields = cursor_json(
            &next(subject, &[Entry::new(-9.0, "x"), Entry::new(-8.0, "y")], "REV", &text).unwrap(),
        );
        assert_eq!(fields["snapshot_at"].as_f64(), pin, "{json}");
    }

    for nothing in ["0", "", " 0\n"] {
        assert_eq!(next(subject, &[], "FOLLOW", nothing).unwrap(), "0");
    }
    let not_base64 = ["a+b/", "e30==", "e31", "e", "=", "e3 0"].map(|text| (text.into(), "not Base64URL"));
    for (text, cause) in
        MALFORMED.map(|(json, cause)| (URL_SAFE.encode(json), cause)).into_iter().chain(not_base64)
    {
        let error = next(subject, &[], "", &text).unwrap_err();
        assert!(error.starts_with("ERR invalid cursor, got '") && error.contains(cause), "{text}: {error}");
    }
}
