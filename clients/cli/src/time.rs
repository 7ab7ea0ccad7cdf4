//! Scores that are Unix times.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use zpage_client::Due;

#[derive(Clone, Copy, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Seconds
    S,
    /// Milliseconds
    Ms,
    /// Microseconds
    Us,
}

impl Unit {
    pub fn score(self, time: Timestamp) -> f64 {
        time.as_microsecond() as f64 / self.microseconds()
    }

    /// It is empty for a score that no calendar reaches.
    pub fn date(self, score: f64) -> String {
        let time = Timestamp::from_microsecond((score * self.microseconds()).round() as i64);
        time.map(|time| time.to_string()).unwrap_or_default()
    }

    pub fn due(self) -> Due {
        match self {
            Self::S => Due::Seconds,
            Self::Ms => Due::Milliseconds,
            Self::Us => Due::Microseconds,
        }
    }

    fn microseconds(self) -> f64 {
        match self {
            Self::S => 1e6,
            Self::Ms => 1e3,
            Self::Us => 1.0,
        }
    }
}

/// Reads `now` or an ISO 8601 date, which is in UTC unless it has an offset.
pub fn parse(text: &str, now: Timestamp) -> Option<Timestamp> {
    // Without the database of time zones, the name of one could only be ignored.
    let in_utc =
        || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok().filter(|_| !text.contains('['))?).ok();
    if text.eq_ignore_ascii_case("now") { Some(now) } else { text.parse().ok().or_else(in_utc) }
}
