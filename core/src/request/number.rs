//! The numbers in a call.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::order::{Cut, Direction, Score};
use crate::quoted::Quoted;

/// The server adds a timeout to its clock, in 64 bits.
const LONGEST_TIMEOUT_MS: f64 = 9.2e18;

#[inline]
pub fn positive(option: &'static str, text: &[u8]) -> Result<usize> {
    let number = usize::try_from(integer::<i64>(option, text)?);
    number.ok().filter(|&number| number > 0).ok_or(Error::NotPositive(option))
}

/// Reads an integer as strictly as the server does: 64 bits, no `+` and no leading zero. Both read
/// `numkeys`, and they must find the same keys.
pub fn integer<T: TryFrom<i64>>(option: &'static str, text: &[u8]) -> Result<T> {
    let is_canonical = matches!(text, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    str::from_utf8(text)
        .ok()
        .filter(|_| is_canonical)
        .and_then(|text| text.parse::<i64>().ok()?.try_into().ok())
        .ok_or_else(|| Error::NotAnInteger(option, Quoted::new(text)))
}

/// The cut for a bound, from which `inward` leads to the scores that it admits.
pub fn bound(option: &'static str, text: &[u8], inward: Direction) -> Result<Cut<'static>> {
    match text {
        [b'(', score @ ..] => Score::parse(score).map(|score| Cut::after_tie(score, inward)),
        score => Score::parse(score).map(|score| Cut::before_tie(score, inward)),
    }
    .ok_or_else(|| Error::NotABound(option, Quoted::new(text)))
}

/// Reads seconds, and rounds them up to a millisecond, so that only 0 means for ever.
pub fn timeout(text: &[u8]) -> Result<Duration> {
    let seconds = Score::parse(text).ok_or(Error::BadTimeout("not a float or out of range"))?.get();
    match (seconds * 1000.0).ceil() {
        _ if seconds < 0.0 => Err(Error::BadTimeout("negative")),
        LONGEST_TIMEOUT_MS.. => Err(Error::BadTimeout("out of range")),
        millis => Ok(Duration::from_millis(millis as u64)),
    }
}
