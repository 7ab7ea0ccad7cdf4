//! A position in the order, to and from Base64URL of a JSON object.
//!
//! Cursors outlive releases: whatever `decode` has accepted once, it must accept for good.

mod changes;
mod encoder;
#[cfg(test)]
mod tests;

use std::fmt::{self, Formatter};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::NO_PAD_INDIFFERENT;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

pub use changes::{ChangesCursor, Listing};
pub use encoder::Encoder;

use crate::error::{CursorFault, Result};
use crate::limits::{Limits, Setting};
use crate::moment::Moment;
use crate::order::{Direction, Position, Score};

/// The cursor that stands for no position: the start of a walk, or its end.
pub(crate) const NONE: &str = "0";

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BASE64: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::url_safe(NO_PAD_INDIFFERENT));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static BASE64: LazyLock<base64::engine::GeneralPurpose> =
    LazyLock::new(|| base64::engine::GeneralPurpose::new(&base64::alphabet::URL_SAFE, NO_PAD_INDIFFERENT));

/// A snapshot's cursors have this format, so that a reader that knows no snapshots refuses them.
const SNAPSHOT_FORMAT: f64 = 2.0;
/// Those of a walk with `CHANGES` have this one.
const CHANGES_FORMAT: f64 = 3.0;

/// A cursor that a client sent.
#[derive(Debug, PartialEq)]
pub struct Cursor {
    /// Where its walk stands.
    pub position: Position,
    /// The highest score that its walk may return.
    pub pin: Option<Score>,
    /// The moment of its snapshot, or the one up to which a follower has had the late entries.
    pub moment: Option<Moment>,
    /// The server that wrote it did not hold the follower's earlier moment.
    pub has_gap: bool,
    /// A client's follower puts this in its cursors. A server has no use for it, and hands out none.
    pub digest: Option<Digest>,
}

/// It stands for the last entries that a follower has delivered before a position.
pub type Digest = [u8; 6];

/// The JSON object. All is optional here so that an error can say what is missing. The aliases are
/// for the cursors that applications made by hand.
#[derive(Deserialize)]
struct Fields<'j> {
    #[serde(alias = "last_score")]
    score: Option<Score>,
    #[serde(alias = "last_member")]
    member: Option<String>,
    member_b64: Option<String>,
    rev: Option<bool>,
    snapshot_at: Option<Score>,
    /// Some JSON libraries cannot tell 1 from 1.0, so no reader does.
    v: Option<f64>,
    /// A cursor that was made by hand may have a field of this name, with any value.
    #[serde(borrow)]
    moment: Option<&'j RawValue>,
    gap: Option<de::IgnoredAny>,
    /// The same goes for this one.
    #[serde(borrow, rename = "d")]
    digest: Option<&'j RawValue>,
}

/// The one field that every format, however new, must keep.
#[derive(Deserialize)]
struct Version {
    v: Option<f64>,
}

impl Cursor {
    /// One that holds nothing but its position.
    pub fn at(position: Position) -> Self {
        Self { position, pin: None, moment: None, has_gap: false, digest: None }
    }

    /// Reads a cursor for a page that is shown in `display` order.
    pub fn decode(text: &[u8], display: Direction, limits: &Limits) -> Result<Option<Self>, CursorFault> {
        match (Self::decode_any(text, limits)?, display) {
            (Some((_, Some(true))), Direction::Ascending) => Err(CursorFault::NeedsRev),
            (Some((_, Some(false))), Direction::Descending) => Err(CursorFault::NeedsNoRev),
            (read, _) => Ok(read.map(|(cursor, _)| cursor)),
        }
    }

    /// Reads a cursor of either direction. Also says whether it was made with `REV`, if it tells.
    #[inline]
    pub fn decode_any(text: &[u8], limits: &Limits) -> Result<Option<(Self, Option<bool>)>, CursorFault> {
        let Some(json) = unwrap(text, limits)? else { return Ok(None) };
        let fields = Fields::parse(&json)?;

        let score = fields.score.ok_or(CursorFault::Malformed("it has no score"))?;
        let member = match (fields.member, fields.member_b64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(text)) => {
                BASE64.decode(text).map_err(|_| CursorFault::Malformed("its member_b64 is not Base64URL"))?
            }
            _ => return Err(CursorFault::Malformed("it needs exactly one of member and member_b64")),
        };
        let is_snapshot = fields.v == Some(SNAPSHOT_FORMAT);
        let moment = fields.moment.and_then(|json| Moment::parse(json.get().trim_matches('"')));
        let moment = moment.filter(|moment| moment.is_snapshot() == is_snapshot);
        if is_snapshot && moment.is_none() {
            return Err(CursorFault::Malformed("it has format 2, and names no snapshot"));
        }
        let (position, has_gap) = (Position { score, member }, fields.gap.is_some());
        let digest = fields.digest.and_then(|json| {
            BASE64.decode(json.get().strip_prefix('"')?.strip_suffix('"')?).ok()?.try_into().ok()
        });
        Ok(Some((Self { position, pin: fields.snapshot_at, moment, has_gap, digest }, fields.rev)))
    }

    /// The text that [`Self::decode_any`] reads back. A reply's cursors come from an [`Encoder`], which is faster.
    pub fn encode(&self, rev: Option<bool>, limits: &Limits) -> Result<String> {
        let (mut encoder, mut text) = (Encoder::new(Direction::Ascending, self.pin, limits), Vec::new());
        (encoder.display, encoder.moment, encoder.has_gap) =
            (rev.map(Direction::from_rev), self.moment, self.has_gap);
        encoder.digest = self.digest;
        encoder.encode(self.position.entry(), &mut text)?;
        Ok(text.into_iter().map(char::from).collect())
    }
}

/// The JSON inside a cursor. `None` for one that stands for no position.
#[inline(always)]
fn unwrap(text: &[u8], limits: &Limits) -> Result<Option<Vec<u8>>, CursorFault> {
    let limit = limits[Setting::MaxCursorBytes];
    if text.len() > limit {
        return Err(CursorFault::TooLong(limit));
    }
    let text = text.trim_ascii();
    if text.is_empty() || text == NONE.as_bytes() {
        return Ok(None);
    }
    BASE64.decode(text).map(Some).map_err(|_| CursorFault::NotBase64)
}

impl<'j> Fields<'j> {
    fn parse(json: &'j [u8]) -> Result<Self, CursorFault> {
        // Serde would also fill a struct from an array.
        let json = str::from_utf8(json)
            .ok()
            .filter(|json| json.trim_ascii_start().starts_with('{'))
            .ok_or(CursorFault::NotJson)?;
        let fields = serde_json::from_str::<Self>(json);
        // A newer format need not fit these fields, and must still be told apart from garbage.
        let version = match &fields {
            Ok(fields) => fields.v,
            Err(_) => serde_json::from_str(json).ok().and_then(|Version { v }| v),
        };
        let wrong_kind = CursorFault::Malformed("a field is repeated or has a value of the wrong kind");
        match version.unwrap_or(1.0) {
            1.0 | SNAPSHOT_FORMAT => {
                fields.map_err(|error| if error.is_data() { wrong_kind } else { CursorFault::NotJson })
            }
            CHANGES_FORMAT => Err(CursorFault::NeedsChanges),
            0.0 => Err(CursorFault::Malformed("there is no format 0")),
            newer if newer > 0.0 && newer.fract() == 0.0 => Err(CursorFault::NewerFormat(newer as u64)),
            _ => Err(wrong_kind),
        }
    }
}

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // JSON has no number for an infinity.
        match *self {
            Self::MIN => serializer.serialize_str("-inf"),
            Self::MAX => serializer.serialize_str("inf"),
            finite => serializer.serialize_f64(finite.get()),
        }
    }
}

impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScoreVisitor)
    }
}

/// An untagged enum would be shorter, but it would first build whatever tree the client put in this field.
struct ScoreVisitor;

impl de::Visitor<'_> for ScoreVisitor {
    type Value = Score;

    fn expecting(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("a number or a numeric string")
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Score, E> {
        Score::new(value).ok_or_else(|| E::custom("NaN"))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Score, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Score, E> {
        self.visit_f64(value as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Score, E> {
        Score::parse(text.as_bytes()).ok_or_else(|| E::custom("not a score"))
    }
}
