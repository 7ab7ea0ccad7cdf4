//! The keys, bounds and filters that every action takes.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use zpage_client::{Options, Where};

use crate::connect::Pager;
use crate::mistake::mistake;
use crate::text::printable;
use crate::time::{self, Unit};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Query {
    /// The sorted sets, which are read as one. In a cluster they must share a slot
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<OsString>,
    #[command(flatten)]
    selection: Selection,
    /// A job that goes on keeps the `now` of its first run, since its range must not change.
    #[arg(skip = Timestamp::now())]
    pub now: Timestamp,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Entries", about = None, long_about = None)]
struct Selection {
    /// The lowest score. A ( before it leaves that score out
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true)]
    min: Option<String>,
    /// The highest score. A ( before it leaves that score out
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true)]
    max: Option<String>,
    /// Scores are Unix times in this unit. Bounds then take now and dates such as 2027-01-31T08:00, in UTC unless they
    /// have an offset, and a table shows dates
    #[arg(long, value_name = "UNIT", value_enum, ignore_case = true)]
    time: Option<Unit>,
    /// Keep members that match
    #[arg(long = "match", value_name = "GLOB")]
    glob: Option<OsString>,
    /// Keep members that start with this
    #[arg(long)]
    prefix: Option<OsString>,
    /// Keep the members of this set or sorted set
    #[arg(long = "in", value_name = "KEY")]
    in_keys: Vec<OsString>,
    /// Drop the members of this set or sorted set
    #[arg(long, value_name = "KEY")]
    not_in: Vec<OsString>,
    /// Keep only this member, and those of any other --among
    #[arg(long, value_name = "MEMBER")]
    among: Vec<OsString>,
    /// Drop this member
    #[arg(long, value_name = "MEMBER")]
    except: Vec<OsString>,
    /// Keep members by a value, as in --where 'order:*->total' MIN 100. The tests are EQ, NE, MIN, MAX, MATCH, IN and NOTIN
    #[arg(long = "where", num_args = 3, value_names = ["PATTERN", "TEST", "OPERAND"], allow_hyphen_values = true)]
    conditions: Vec<OsString>,
    /// Give a member of several keys only once
    #[arg(long)]
    distinct: bool,
    /// The most entries that filters may examine in one call
    #[arg(long, value_name = "ENTRIES")]
    max_scan: Option<usize>,
    /// Add a value to each entry, as in --get 'order:*->total'. A snapshot does not freeze these
    #[arg(long, value_name = "PATTERN")]
    get: Vec<OsString>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Inclusive(f64),
    Exclusive(f64),
}

/// `score_of` reads what is no number.
fn bound(text: &str, score_of: impl FnOnce(&str) -> Option<f64>) -> Option<Bound> {
    let exclusive = text.trim().strip_prefix('(');
    let text = exclusive.unwrap_or(text).trim();
    let score = text.parse().ok().filter(|score: &f64| !score.is_nan()).or_else(|| score_of(text));
    score.map(if exclusive.is_some() { Bound::Exclusive } else { Bound::Inclusive })
}

fn bytes(words: &[OsString]) -> Vec<&[u8]> {
    words.iter().map(|word| word.as_encoded_bytes()).collect()
}

impl Query {
    pub fn keys(&self) -> Vec<&[u8]> {
        bytes(&self.keys)
    }

    pub fn patterns(&self) -> Vec<&[u8]> {
        bytes(&self.selection.get)
    }

    pub fn time(&self) -> Option<Unit> {
        self.selection.time
    }

    pub fn bounds(&self) -> Result<(Bound, Bound)> {
        let read = |flag: &str, text: &str| {
            let date = |text: &str| Some(self.time()?.score(time::parse(text, self.now)?));
            let remedy = match self.time() {
                Some(_) => "a score, now or a date such as 2027-01-31T08:00",
                None => "a score, or with --time s, ms or us a date",
            };
            bound(text, date).map_or_else(
                || mistake(format!("{flag} takes {remedy}, got '{}'", printable(text.as_bytes()))),
                Ok,
            )
        };
        let (min, max) = (self.selection.min.as_deref(), self.selection.max.as_deref());
        Ok((read("--min", min.unwrap_or("-inf"))?, read("--max", max.unwrap_or("inf"))?))
    }

    /// The flags that say which entries come, by their names, for a file from which a job goes on.
    pub fn description(&self) -> Value {
        let (given, text) =
            (&self.selection, |words: &[OsString]| Vec::from_iter(bytes(words).into_iter().map(printable)));
        json!({
            "keys": text(&self.keys), "min": given.min, "max": given.max, "time": given.time,
            "match": text(given.glob.as_slice()), "prefix": text(given.prefix.as_slice()),
            "in": text(&given.in_keys), "not-in": text(&given.not_in), "among": text(&given.among),
            "except": text(&given.except), "where": text(&given.conditions), "distinct": given.distinct,
            "get": text(&given.get),
        })
    }

    /// A mistyped key would read as empty.
    pub fn check_keys(&self, pager: &Pager, complaint: &str) -> Result<()> {
        for key in self.keys() {
            ensure!(exists(pager, key)?, "the key '{}' {complaint}", printable(key));
        }
        Ok(())
    }

    pub fn options(&self) -> Result<Options> {
        let (given, (min, max)) = (&self.selection, self.bounds()?);
        let mut options = match min {
            Bound::Inclusive(score) => Options::new().min(score),
            Bound::Exclusive(score) => Options::new().above(score),
        };
        options = match max {
            Bound::Inclusive(score) => options.max(score),
            Bound::Exclusive(score) => options.below(score),
        };
        options = bytes(given.glob.as_slice()).into_iter().fold(options, Options::match_);
        options = bytes(given.prefix.as_slice()).into_iter().fold(options, Options::prefix);
        options = bytes(&given.in_keys).into_iter().fold(options, Options::in_);
        options = bytes(&given.not_in).into_iter().fold(options, Options::not_in);
        options = self.patterns().into_iter().fold(options, Options::get);
        options = given.max_scan.into_iter().fold(options, Options::max_scan);
        if !given.among.is_empty() {
            options = options.among(bytes(&given.among));
        }
        if !given.except.is_empty() {
            options = options.except(bytes(&given.except));
        }
        for [pattern, name, operand] in bytes(&given.conditions).as_chunks().0 {
            options = options.where_(pattern, test(name, operand)?);
        }
        Ok(if given.distinct { options.distinct() } else { options })
    }
}

pub fn exists(pager: &Pager, key: &[u8]) -> Result<bool> {
    let first = pager.page(key, Options::new().count(1));
    Ok(!first.with_context(|| format!("cannot read the key '{}'", printable(key)))?.items.is_empty())
}

fn test(name: &[u8], operand: &[u8]) -> Result<Where> {
    Ok(match (&name.to_ascii_uppercase()[..], bound(&String::from_utf8_lossy(operand), |_| None)) {
        (b"EQ", _) => Where::eq(operand),
        (b"NE", _) => Where::ne(operand),
        (b"MATCH", _) => Where::match_(operand),
        (b"IN", _) => Where::in_(operand),
        (b"NOTIN", _) => Where::not_in(operand),
        (b"MIN", Some(Bound::Inclusive(number))) => Where::min(number),
        (b"MIN", Some(Bound::Exclusive(number))) => Where::above(number),
        (b"MAX", Some(Bound::Inclusive(number))) => Where::max(number),
        (b"MAX", Some(Bound::Exclusive(number))) => Where::below(number),
        (b"MIN" | b"MAX", _) => {
            return mistake(format!("--where needs a number after MIN or MAX, got '{}'", printable(operand)));
        }
        _ => {
            return mistake(format!(
                "--where takes EQ, NE, MIN, MAX, MATCH, IN or NOTIN after its pattern, got '{}'",
                printable(name)
            ));
        }
    })
}
