//! Writes cursors.

use base64::Engine;
use serde::Serialize;

use super::BASE64;
use crate::error::Result;
use crate::limits::{Limits, Setting};
use crate::order::{Direction, Entry, Score};

/// Writes the cursors of one reply. There may be one for each entry, so it keeps its buffer and
/// writes the object's fixed parts as they are.
pub struct Encoder<'a> {
    display: Direction,
    pin: Option<Score>,
    limits: &'a Limits,
    json: Vec<u8>,
}

impl<'a> Encoder<'a> {
    /// For a page that is shown in `display` order.
    pub fn new(display: Direction, pin: Option<Score>, limits: &'a Limits) -> Self {
        Self { display, pin, limits, json: Vec::with_capacity(128) }
    }

    /// Appends a cursor to `text`. Fails rather than write one that `decode` would refuse as too long.
    pub fn encode(&mut self, entry: Entry, text: &mut Vec<u8>) -> Result<()> {
        let limits = self.limits;
        let check = |bytes: usize| limits.check(Setting::MaxCursorBytes, "a cursor for this page", bytes);
        // This early check spares the work of encoding a huge member.
        check(entry.member.len())?;

        self.json.clear();
        self.raw(br#"{"score":"#);
        self.score(entry.score);
        self.member(entry.member);
        match self.display {
            Direction::Ascending => self.raw(br#","rev":false"#),
            Direction::Descending => self.raw(br#","rev":true"#),
        }
        if let Some(pin) = self.pin {
            self.raw(br#","snapshot_at":"#);
            self.score(pin);
        }
        self.raw(b"}");

        let start = text.len();
        text.resize(start + check((self.json.len() * 4).div_ceil(3))?, 0);
        BASE64.encode_slice(&self.json, &mut text[start..]).expect("the buffer has the exact length");
        Ok(())
    }

    /// Whether [`Self::encode`] would take the entry.
    pub fn fits(&mut self, entry: Entry) -> bool {
        // JSON takes at most 6 bytes for a byte, Base64 a third more, and the rest of a cursor under 200.
        entry.member.len() * 8 + 200 <= self.limits[Setting::MaxCursorBytes]
            || self.encode(entry, &mut Vec::new()).is_ok()
    }

    fn score(&mut self, score: Score) {
        match score.as_integer() {
            Some(integer) => {
                self.raw(itoa::Buffer::new().format(integer).as_bytes());
                self.raw(b".0");
            }
            None => self.value(score),
        }
    }

    fn member(&mut self, member: &[u8]) {
        match str::from_utf8(member) {
            Ok(text) => {
                self.raw(br#","member":"#);
                self.value(text);
            }
            Err(_) => {
                self.raw(br#","member_b64":"#);
                self.value(BASE64.encode(member));
            }
        }
    }

    fn value(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut self.json, &value).expect("strings and numbers serialize");
    }

    #[inline]
    fn raw(&mut self, json: &[u8]) {
        self.json.extend_from_slice(json);
    }
}
