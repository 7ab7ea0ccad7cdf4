//! The keys, bounds and filters that every action takes.

use std::ffi::OsString;

use anyhow::{Result, bail};
use zpage_client::{Options, Where};

use crate::text::printable;

#[derive(clap::Args, Debug)]
#[command(about = None, long_about = None)]
pub struct Query {
    /// The sorted sets, which are read as one. In a cluster they must share a slot
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<OsString>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Entries", about = None, long_about = None)]
struct Selection {
    /// The lowest score. A ( before it leaves that score out
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true, value_parser = bound)]
    min: Option<Bound>,
    /// The highest score. A ( before it leaves that score out
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true, value_parser = bound)]
    max: Option<Bound>,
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

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    Inclusive(f64),
    Exclusive(f64),
}

fn bound(text: &str) -> Result<Bound, &'static str> {
    let number = text.trim().strip_prefix('(');
    let score = number.unwrap_or(text).trim().parse().ok().filter(|score: &f64| !score.is_nan());
    score.map(if number.is_some() { Bound::Exclusive } else { Bound::Inclusive }).ok_or("it is not a score")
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

    pub fn bounds(&self) -> (Bound, Bound) {
        let everything = [f64::NEG_INFINITY, f64::INFINITY].map(Bound::Inclusive);
        (self.selection.min.unwrap_or(everything[0]), self.selection.max.unwrap_or(everything[1]))
    }

    pub fn options(&self) -> Result<Options> {
        let (given, (min, max)) = (&self.selection, self.bounds());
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

fn test(name: &[u8], operand: &[u8]) -> Result<Where> {
    Ok(match (&name.to_ascii_uppercase()[..], bound(&String::from_utf8_lossy(operand))) {
        (b"EQ", _) => Where::eq(operand),
        (b"NE", _) => Where::ne(operand),
        (b"MATCH", _) => Where::match_(operand),
        (b"IN", _) => Where::in_(operand),
        (b"NOTIN", _) => Where::not_in(operand),
        (b"MIN", Ok(Bound::Inclusive(number))) => Where::min(number),
        (b"MIN", Ok(Bound::Exclusive(number))) => Where::above(number),
        (b"MAX", Ok(Bound::Inclusive(number))) => Where::max(number),
        (b"MAX", Ok(Bound::Exclusive(number))) => Where::below(number),
        (b"MIN" | b"MAX", _) => {
            bail!("--where needs a number after MIN or MAX, got '{}'", printable(operand))
        }
        _ => bail!(
            "--where takes EQ, NE, MIN, MAX, MATCH, IN or NOTIN after its pattern, got '{}'",
            printable(name)
        ),
    })
}
