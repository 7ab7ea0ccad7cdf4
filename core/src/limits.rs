//! What bounds a call: fixed limits, and the settings with how module arguments set them.

use std::fmt::{self, Display, Formatter};
use std::ops::{Index, RangeInclusive};

use crate::quoted::Quoted;

/// The most `GET`s in a call.
pub const MAX_PATTERNS: usize = 64;

/// The most filters in a call, of all kinds.
pub const MAX_FILTERS: usize = 16;

/// The longest pattern or glob. Each is applied to every entry, so its length multiplies the work.
pub const MAX_PATTERN_BYTES: usize = 1024;

/// The bytes of members and values after which a call's filters stop, whatever is left of `MAXSCAN`.
pub const MAX_FILTERED_BYTES: usize = 1 << 29;

/// A limit that the operator can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// For how long a moment is kept after its last use.
    HistorySeconds,
    /// The milliseconds for which a call may hold the server, or 0 for no limit.
    MaxCallMs,
    /// The largest `COUNT`.
    MaxCount,
    /// The longest cursor that is read or written.
    MaxCursorBytes,
    /// The most that all histories hold together, or 0 for no history.
    MaxHistoryBytes,
    /// The most keys in a merge.
    MaxKeys,
    /// The most that a call may hold before it replies.
    MaxPageBytes,
    /// The largest `MAXSCAN`.
    MaxScan,
}

impl Setting {
    /// In the order of declaration, so that `setting as usize` indexes it.
    pub const ALL: [Self; 8] = [
        Self::HistorySeconds,
        Self::MaxCallMs,
        Self::MaxCount,
        Self::MaxCursorBytes,
        Self::MaxHistoryBytes,
        Self::MaxKeys,
        Self::MaxPageBytes,
        Self::MaxScan,
    ];

    /// The values that it may take.
    pub fn values(self) -> RangeInclusive<usize> {
        usize::from(!matches!(self, Self::MaxCallMs | Self::MaxHistoryBytes))..=i32::MAX as usize
    }

    /// The name without the `zpage.` that the server puts before it.
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxCallMs => "max-call-ms",
            Self::MaxCount => "max-count",
            Self::MaxCursorBytes => "max-cursor-bytes",
            Self::HistorySeconds => "history-seconds",
            Self::MaxHistoryBytes => "max-history-bytes",
            Self::MaxKeys => "max-keys",
            Self::MaxPageBytes => "max-page-bytes",
            Self::MaxScan => "max-scan",
        }
    }

    fn default(self) -> usize {
        match self {
            Self::MaxCallMs => 250,
            Self::MaxCount => 10_000,
            Self::MaxCursorBytes => 1 << 20,
            Self::HistorySeconds => 600,
            Self::MaxHistoryBytes => 1 << 26,
            Self::MaxKeys => 1024,
            Self::MaxPageBytes => 1 << 29,
            Self::MaxScan => 100_000,
        }
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "zpage.{}", self.name())
    }
}

/// A value for each of [`Setting::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits(pub [usize; Setting::ALL.len()]);

impl Limits {
    /// Reads `name value` pairs. The error is a line for the log.
    pub fn from_module_args(args: &[impl AsRef<[u8]>]) -> Result<Self, String> {
        let mut limits = Self::default();
        let mut args = args.iter().map(AsRef::as_ref);
        while let Some(name) = args.next() {
            let setting = Setting::ALL
                .into_iter()
                .find(|setting| name.eq_ignore_ascii_case(setting.name().as_bytes()))
                .ok_or_else(|| {
                    let known = Setting::ALL.map(Setting::name).join(", ");
                    format!("unknown module argument {}, expected one of {known}", Quoted::new(name))
                })?;
            let value = args.next().unwrap_or_default();
            limits.0[setting as usize] = str::from_utf8(value)
                .ok()
                .and_then(|text| text.parse().ok())
                .filter(|number| setting.values().contains(number))
                .ok_or_else(|| {
                    let (name, (min, max)) = (setting.name(), setting.values().into_inner());
                    format!("{name} takes an integer from {min} to {max}, got {}", Quoted::new(value))
                })?;
        }
        Ok(limits)
    }

    /// Passes `amount` if `setting` allows it. `what` names it in the error.
    pub fn check(&self, setting: Setting, what: &'static str, amount: usize) -> Result<usize, OverLimit> {
        if amount <= self[setting] { Ok(amount) } else { Err(self.refusal(setting, what)) }
    }

    #[cold]
    pub(crate) fn refusal(&self, setting: Setting, what: &'static str) -> OverLimit {
        OverLimit { what, setting, limit: self[setting] }
    }
}

/// An amount that a setting does not allow.
#[derive(Debug, PartialEq, Eq)]
pub struct OverLimit {
    what: &'static str,
    setting: Setting,
    limit: usize,
}

impl Display for OverLimit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} exceeds {} ({})", self.what, self.setting, self.limit)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self(Setting::ALL.map(Setting::default))
    }
}

impl Index<Setting> for Limits {
    type Output = usize;

    fn index(&self, setting: Setting) -> &usize {
        &self.0[setting as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_argument_sets_its_own_limit_in_any_case() {
        for set in Setting::ALL {
            let limits = Limits::from_module_args(&[&set.name().to_uppercase(), "7"]).unwrap();
            for read in Setting::ALL {
                assert_eq!(limits[read], if read == set { 7 } else { read.default() });
            }
        }
    }

    #[test]
    fn a_bad_argument_is_named() {
        for (args, start) in [
            (
                &["count", "5"][..],
                "unknown module argument 'count', expected one of history-seconds, max-call-ms, max-count, ",
            ),
            (&["max-count"], "max-count takes an integer from 1 to 2147483647, got ''"),
            (&["max-count", "0"], "max-count takes an integer from 1 to 2147483647, got '0'"),
            (&["max-call-ms", "-1"], "max-call-ms takes an integer from 0 to 2147483647, got '-1'"),
            (&["max-cursor-bytes", "1mb"], "max-cursor-bytes takes an integer"),
        ] {
            let error = Limits::from_module_args(args).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
