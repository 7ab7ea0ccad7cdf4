//! `DUE`: scores read as Unix times.

use std::time::Duration;

use super::number::integer;
use crate::error::{Result, Syntax};
use crate::order::Score;
use crate::quoted::Quoted;

/// The units of `DUE`, and the microseconds in each.
pub const UNITS: [(&str, f64); 3] = [("S", 1e6), ("MS", 1e3), ("US", 1.0)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    unit_micros: f64,
    lag_micros: f64,
}

impl Due {
    pub fn parse(unit: &[u8], lag: Option<&[u8]>) -> Result<Self> {
        let (_, unit_micros) = UNITS
            .into_iter()
            .find(|(name, _)| unit.eq_ignore_ascii_case(name.as_bytes()))
            .ok_or_else(|| Syntax::NotOneOf("DUE", "S, MS or US", Quoted::new(unit)))?;
        let lag_ms: u64 = lag.map_or(Ok(0), |text| integer("LAG", text))?;
        Ok(Self { unit_micros, lag_micros: lag_ms as f64 * 1e3 })
    }

    /// The highest score that is due.
    pub fn latest(self, now: Duration) -> Score {
        Score::new((now.as_micros() as f64 - self.lag_micros) / self.unit_micros).unwrap_or(Score::MIN)
    }

    /// The first microsecond at which `score` is due. `None` for never.
    pub fn deadline(self, score: Score) -> Option<Duration> {
        let micros =
            Some(score.get() * self.unit_micros + self.lag_micros).filter(|micros| micros.is_finite())?;
        // Rounding can make this differ from `latest` by a microsecond, and the two must agree.
        let near = micros.ceil() as u64;
        let mut times = (near.saturating_sub(2)..=near.saturating_add(2)).map(Duration::from_micros);
        Some(times.find(|&time| self.latest(time) >= score).unwrap_or(Duration::from_micros(near)))
    }
}
