//! Entries as lines of JSON or CSV.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use crate::text::{self, printable};

pub type Item = zpage_client::Item<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Kind {
    /// A JSON object on each line, which keeps every byte and bit
    Jsonl,
    /// A header, and then a row for each entry
    Csv,
}

#[derive(clap::Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct Format {
    /// How to write the entries
    #[arg(long = "format", value_name = "FORMAT", value_enum, ignore_case = true, default_value_t = Kind::Jsonl)]
    kind: Kind,
    /// In CSV, put no ' before a cell that a spreadsheet would run as a formula
    #[arg(long)]
    raw: bool,
}

/// A format, and whether its lines go to a terminal.
#[derive(Clone, Copy)]
pub struct Formatter {
    pub format: Format,
    pub is_for_terminal: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    member: Member<'a>,
    score: Score,
    #[serde(flatten)]
    values: Option<Values<'a>>,
}

#[derive(Serialize)]
enum Member<'a> {
    #[serde(rename = "member")]
    Text(&'a str),
    #[serde(rename = "member_b64")]
    Base64(String),
}

/// JSON has no number for an infinity.
#[derive(Serialize)]
#[serde(untagged)]
enum Score {
    Finite(f64),
    Infinite(String),
}

#[derive(Serialize)]
enum Values<'a> {
    #[serde(rename = "values")]
    Text(Vec<Option<&'a str>>),
    #[serde(rename = "values_b64")]
    Base64(Vec<Option<String>>),
}

impl<'a> From<&'a Item> for Line<'a> {
    fn from(item: &'a Item) -> Self {
        let values = || item.values.iter().map(Option::as_deref);
        let texts: Result<_, _> = values().map(|value| value.map(str::from_utf8).transpose()).collect();
        let encoded =
            |_| Values::Base64(values().map(|value| value.map(|bytes| STANDARD.encode(bytes))).collect());
        Self {
            member: str::from_utf8(&item.member)
                .map_or_else(|_| Member::Base64(STANDARD.encode(&item.member)), Member::Text),
            score: if item.score.is_finite() {
                Score::Finite(item.score)
            } else {
                Score::Infinite(text::score(item.score))
            },
            values: (!item.values.is_empty()).then(|| texts.map_or_else(encoded, Values::Text)),
        }
    }
}

impl Formatter {
    pub fn header(self, patterns: &[&[u8]]) -> Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        if self.format.kind == Kind::Csv {
            csv.write_record([&b"member"[..], b"score"].iter().chain(patterns).map(|name| self.cell(name)))?;
        }
        Ok(csv.into_inner()?)
    }

    pub fn lines(self, items: &[Item]) -> Result<Vec<u8>> {
        if self.format.kind == Kind::Csv { self.csv(items) } else { self.json(items) }
    }

    fn json(self, items: &[Item]) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for item in items {
            serde_json::to_writer(&mut lines, &Line::from(item))?;
            lines.push(b'\n');
        }
        if !self.is_for_terminal {
            return Ok(lines);
        }
        // JSON lets through some characters that a terminal acts on.
        let mut safe = Vec::new();
        for character in str::from_utf8(&lines)?.chars() {
            if character >= '\x7f' && character.escape_debug().len() > 1 {
                character
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(safe, "\\u{unit:04x}"))?;
            } else {
                write!(safe, "{character}")?;
            }
        }
        Ok(safe)
    }

    fn csv(self, items: &[Item]) -> Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        for item in items {
            let score = text::score(item.score);
            csv.write_field(self.cell(&item.member))?;
            // A spreadsheet reads a negative number as a number, but -inf as a formula.
            csv.write_field(if item.score.is_finite() {
                score.as_bytes().into()
            } else {
                self.cell(score.as_bytes())
            })?;
            csv.write_record(
                item.values.iter().map(|value| self.cell(value.as_deref().unwrap_or_default())),
            )?;
        }
        Ok(csv.into_inner()?)
    }

    fn cell(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let is_formula = matches!(bytes, [b'\t' | b'\r', ..])
            || matches!(bytes.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]);
        let shown =
            if self.is_for_terminal { Cow::Owned(printable(bytes).into()) } else { Cow::Borrowed(bytes) };
        if is_formula && !self.format.raw { [b"'", &*shown].concat().into() } else { shown }
    }
}
