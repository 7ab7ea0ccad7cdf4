//! Writes cursors.

use std::io::Write;

use base64::Engine;
use serde::Serialize;

use super::{BASE64, Digest};
use crate::error::Result;
use crate::limits::{Limits, Setting};
use crate::moment::Moment;
use crate::order::{Direction, Entry, Score};
use crate::values::Values;

const USUAL_OBJECT_BYTES: usize = 96;
/// The Base64 crate uses vector instructions from this length on.
const VECTOR_BYTES: usize = 128;

/// Writes the cursors of one reply. There may be one for each entry, so it keeps its buffer and
/// writes the object's fixed parts as they are.
pub struct Encoder<'a> {
    /// It is `None` for a cursor that is good in either direction.
    pub(super) display: Option<Direction>,
    pin: Option<Score>,
    /// The cursors that are written from now on have this moment.
    pub moment: Option<Moment>,
    /// The follower's own moment was not there, so it may have missed late entries.
    pub has_gap: bool,
    pub(super) digest: Option<Digest>,
    limits: &'a Limits,
    json: Vec<u8>,
}

impl<'a> Encoder<'a> {
    /// For a page that is shown in `display` order.
    pub fn new(display: Direction, pin: Option<Score>, limits: &'a Limits) -> Self {
        Self {
            display: Some(display),
            pin,
            moment: None,
            has_gap: false,
            digest: None,
            limits,
            json: Vec::with_capacity(VECTOR_BYTES),
        }
    }

    /// Appends a cursor to `text`. Fails rather than write one that `decode` would refuse as too long.
    pub fn encode(&mut self, entry: Entry, text: &mut Vec<u8>) -> Result<()> {
        self.json.clear();
        let end = text.len() + self.append_object(entry, str::from_utf8(entry.member).ok())?;
        // Zeros after the object do not change its own characters, and the longer input is the cheaper.
        self.json.resize(self.json.len().max(VECTOR_BYTES), 0);
        self.append_base64(text);
        text.truncate(end);
        Ok(())
    }

    /// Appends a cursor for each entry to `texts`. An entry comes with its member as text, if that is UTF-8.
    ///
    /// Base64 is far cheaper on one long input than on many short ones. So each object is filled up with
    /// zeros to a multiple of three bytes, which does not change its own characters, and all are encoded
    /// at once.
    pub(crate) fn encode_all<'e>(
        &mut self,
        entries: impl ExactSizeIterator<Item = (Entry<'e>, Option<&'e str>)>,
        texts: &mut Values,
    ) -> Result<()> {
        self.json.clear();
        self.json.reserve(entries.len() * USUAL_OBJECT_BYTES);
        let (mut places, mut groups) = (Vec::with_capacity(entries.len()), 0);
        for (entry, text) in entries {
            places.push((groups * 4, self.append_object(entry, text)?));
            groups = self.json.len().div_ceil(3);
            self.raw(&[0; 2]);
            self.json.truncate(groups * 3);
        }
        let mut text = Vec::new();
        self.append_base64(&mut text);
        places.into_iter().for_each(|(start, len)| texts.push(Some(&text[start..][..len])));
        Ok(())
    }

    /// `text` is the member if that is UTF-8. Returns the length that the cursor will have in Base64.
    #[inline(always)]
    fn append_object(&mut self, entry: Entry, text: Option<&str>) -> Result<usize> {
        let (limits, start) = (self.limits, self.json.len());
        let check = |bytes: usize| limits.check(Setting::MaxCursorBytes, "a cursor for this page", bytes);
        // This early check spares the work of encoding a huge member.
        check(entry.member.len())?;

        self.raw(br#"{"score":"#);
        self.score(entry.score);
        self.member(entry.member, text);
        match self.display {
            Some(Direction::Ascending) => self.raw(br#","rev":false"#),
            Some(Direction::Descending) => self.raw(br#","rev":true"#),
            None => {}
        }
        if let Some(pin) = self.pin {
            self.raw(br#","snapshot_at":"#);
            self.score(pin);
        }
        if self.moment.is_some() || self.has_gap || self.digest.is_some() {
            self.append_history();
        }
        self.raw(b"}");
        Ok(check(base64_len(self.json.len() - start))?)
    }

    #[inline(never)]
    fn append_history(&mut self) {
        if let Some(moment) = self.moment {
            write!(self.json, r#","moment":"{moment}""#).expect("a vector takes any write");
        }
        if self.moment.is_some_and(Moment::is_snapshot) {
            self.raw(br#","v":2"#);
        } else if self.has_gap {
            self.raw(br#","gap":true"#);
        }
        if let Some(digest) = self.digest {
            self.raw(br#","d":"#);
            self.value(BASE64.encode(digest));
        }
    }

    fn append_base64(&self, text: &mut Vec<u8>) {
        let start = text.len();
        text.resize(start + base64_len(self.json.len()), 0);
        BASE64.encode_slice(&self.json, &mut text[start..]).expect("the buffer has the exact length");
    }

    #[inline(always)]
    fn score(&mut self, score: Score) {
        match score.as_integer() {
            Some(integer) => {
                self.raw(itoa::Buffer::new().format(integer).as_bytes());
                self.raw(b".0");
            }
            None => self.value(score),
        }
    }

    #[inline(always)]
    fn member(&mut self, member: &[u8], text: Option<&str>) {
        match text {
            Some(text) => {
                self.raw(br#","member":"#);
                self.value(text);
            }
            None => {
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

fn base64_len(bytes: usize) -> usize {
    (bytes * 4).div_ceil(3)
}
