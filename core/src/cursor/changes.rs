//! The cursor of a walk with `CHANGES`, which has a moment and no position that can be read.

use base64::Engine;
use serde::{Deserialize, Serialize};

use super::{BASE64, CHANGES_FORMAT, Cursor};
use crate::error::{CursorFault, Result};
use crate::limits::{Limits, Setting};
use crate::moment::Moment;
use crate::order::Direction;

/// Where a reader of changes stands.
#[derive(Debug, PartialEq)]
pub struct ChangesCursor {
    /// The reader has had the changes up to this moment. Its signature also covers the rest of the cursor.
    pub moment: Moment,
    /// How far the listing has got, unless it has ended.
    pub listing: Option<Listing>,
}

/// The place of a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// The order of the listing.
    pub display: Direction,
    /// It is encrypted, since under a filter it can lie at an entry that the reader must not see.
    pub position: Vec<u8>,
}

#[derive(Deserialize, Serialize)]
struct Fields<'j> {
    moment: &'j str,
    #[serde(skip_serializing_if = "Option::is_none")]
    listed: Option<&'j str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rev: Option<bool>,
    v: u8,
}

impl ChangesCursor {
    /// Reads a cursor for a walk that lists in `display` order. `None` is for the start of a walk.
    pub fn decode(text: &[u8], display: Direction, limits: &Limits) -> Result<Option<Self>, CursorFault> {
        let Some(json) = super::unwrap(text, limits)? else { return Ok(None) };
        let Some(cursor) = Self::parse(&json) else {
            return Err(match Cursor::decode_any(text, limits) {
                Ok(_) => CursorFault::NotOfChanges,
                Err(CursorFault::NeedsChanges) => {
                    CursorFault::Malformed("it has format 3, and names no moment")
                }
                Err(fault) => fault,
            });
        };
        match cursor.listing.as_ref().map(|listing| listing.display).filter(|&made| made != display) {
            Some(made) => Err(made.pick(CursorFault::NeedsNoRev, CursorFault::NeedsRev)),
            None => Ok(Some(cursor)),
        }
    }

    /// Fails rather than write a cursor that [`Self::decode`] would refuse as too long.
    pub fn encode(&self, limits: &Limits) -> Result<String> {
        let listed = self.listing.as_ref().map(|listing| BASE64.encode(&listing.position));
        let fields = Fields {
            moment: &self.moment.to_string(),
            listed: listed.as_deref(),
            rev: self.listing.as_ref().map(|listing| listing.display == Direction::Descending),
            v: CHANGES_FORMAT as u8,
        };
        let text = BASE64.encode(serde_json::to_vec(&fields).expect("strings and numbers serialize"));
        limits.check(Setting::MaxCursorBytes, "a cursor for this page", text.len())?;
        Ok(text)
    }

    fn parse(json: &[u8]) -> Option<Self> {
        let Fields { moment, listed, rev, v } = serde_json::from_slice(json).ok()?;
        let listing = match listed {
            Some(text) => {
                Some(Listing { display: Direction::from_rev(rev?), position: BASE64.decode(text).ok()? })
            }
            None => None,
        };
        let moment = Moment::parse(moment).filter(|moment| moment.signature.is_some())?;
        (f64::from(v) == CHANGES_FORMAT).then_some(Self { moment, listing })
    }
}
