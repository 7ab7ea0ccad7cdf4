//! A cursor's contents.

use zpage_core::Quoted;
use zpage_core::cursor::{Cursor, Digest};
use zpage_core::error::Error as CoreError;
use zpage_core::limits::Limits;
use zpage_core::moment::Moment;
use zpage_core::order::{Entry, Score};

use crate::error::{Fault, Result};

/// A score and a member, which compare as the server orders entries.
pub(crate) type OwnedEntry = zpage_core::order::Position;

/// A place in the order of a sorted set. A page from its cursor starts just past it.
///
/// ```
/// # let server = harness::Launch::default().tcp().start();
/// # let url = format!("redis://127.0.0.1:{}", server.port());
/// # server.client().run("ZADD feed 1 a 2 b 2 c");
/// # use zpage_client::*;
/// # let pager = Pager::new(redis::Client::open(url)?);
/// let cursor = Position::new(2.0, "b").to_cursor()?;
/// assert_eq!(pager.page("feed", Options::new().cursor(cursor))?.items[0].member, "c");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Position {
    /// The score. It may not be NaN.
    pub score: f64,
    /// The member, which need not be in any set.
    pub member: Vec<u8>,
    /// Whether its walk has [`Options::rev`](crate::Options::rev), or `None` if it is good in either direction.
    pub rev: Option<bool>,
    /// The highest score that its walk may return.
    pub pin: Option<f64>,
    /// The moment of its snapshot, or the one up to which its follower has had the late entries.
    pub moment: Option<Moment>,
    pub(crate) digest: Option<Digest>,
}

impl Position {
    /// A position that is good in either direction.
    pub fn new(score: f64, member: impl Into<Vec<u8>>) -> Self {
        Self { score, member: member.into(), rev: None, pin: None, moment: None, digest: None }
    }

    /// Reads a plain cursor. It gives `None` for one that stands for no position.
    pub fn from_cursor(cursor: &str) -> Result<Option<Self>> {
        Ok(Self::decode(cursor.as_bytes())?)
    }

    /// The plain cursor.
    pub fn to_cursor(&self) -> Result<String> {
        Ok(self.encode()?)
    }

    pub(crate) fn decode(text: &[u8]) -> Result<Option<Self>, Fault> {
        Ok(read(text)?.map(|(Cursor { position, pin, moment, digest, .. }, rev)| {
            let Entry { score, member } = position.entry();
            Self { score: score.get(), member: member.into(), rev, pin: pin.map(Score::get), moment, digest }
        }))
    }

    pub(crate) fn encode(&self) -> Result<String, Fault> {
        let (position, pin) = (entry(self.score, &self.member)?, self.pin.map(score).transpose()?);
        let cursor = Cursor { position, pin, moment: self.moment, has_gap: false, digest: self.digest };
        cursor.encode(self.rev, &Limits::default()).map_err(Fault::refusal)
    }
}

/// Reads a plain cursor of either direction.
pub(crate) fn decode(text: &[u8]) -> Result<Option<Cursor>, Fault> {
    Ok(read(text)?.map(|(cursor, _)| cursor))
}

/// Whether a follower's page between these cursors was read without the moment that it came with.
pub(crate) fn has_gap(start: Option<&Cursor>, end: Option<&Cursor>) -> bool {
    start.is_some_and(|start| start.moment.is_some())
        && end.is_some_and(|end| end.has_gap || end.moment.is_none())
}

/// The cursor of an entry, for a call with this `rev`.
pub(crate) fn cursor_of(position: OwnedEntry, rev: bool, pin: Option<Score>) -> Result<String, Fault> {
    Cursor { pin, ..Cursor::at(position) }.encode(Some(rev), &Limits::default()).map_err(Fault::refusal)
}

pub(crate) fn entry(number: f64, member: &[u8]) -> Result<OwnedEntry, Fault> {
    Ok(Entry { score: score(number)?, member }.into())
}

pub(crate) fn score(number: f64) -> Result<Score, Fault> {
    Score::new(number).ok_or_else(|| Fault::refusal("syntax error, a score cannot be NaN"))
}

fn read(text: &[u8]) -> Result<Option<(Cursor, Option<bool>)>, Fault> {
    Cursor::decode_any(text, &Limits::default())
        .map_err(|fault| Fault::refusal(CoreError::InvalidCursor(Quoted::new(text), fault)))
}
