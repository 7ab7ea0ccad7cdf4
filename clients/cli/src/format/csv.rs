//! CSV, in which no member or value can act as a formula.

use std::borrow::Cow;

use anyhow::Result;
use csv::Writer;

use super::{Formatter, Row};
use crate::text::{self, printable};

pub fn header(formatter: &Formatter) -> Result<Vec<u8>> {
    let Formatter { is_of_changes, columns, patterns, .. } = formatter;
    let names = [
        ("change", *is_of_changes),
        ("member", true),
        ("score", true),
        ("rank", columns.ranks),
        ("keys", columns.keys),
    ];
    let names = names.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.as_bytes());
    let mut csv = Writer::from_writer(Vec::new());
    csv.write_record(names.chain(patterns.iter().map(Vec::as_slice)).map(|name| cell(name, formatter)))?;
    Ok(csv.into_inner()?)
}

pub fn lines<'a>(reset: bool, rows: impl Iterator<Item = Row<'a>>, formatter: &Formatter) -> Result<Vec<u8>> {
    let mut csv = Writer::from_writer(Vec::new());
    if reset {
        csv.write_record(["reset", "", ""].into_iter().chain(formatter.patterns.iter().map(|_| "")))?;
    }
    for row in rows {
        if formatter.is_of_changes {
            csv.write_field(if row.score.is_some() { "set" } else { "remove" })?;
        }
        csv.write_field(cell(row.member, formatter))?;
        csv.write_field(row.score.map(text::score).unwrap_or_default())?;
        if let Some(rank) = row.rank {
            csv.write_field(rank.to_string())?;
        }
        if formatter.columns.keys {
            csv.write_field(cell(&row.keys.join(&b' '), formatter))?;
        }
        csv.write_record(
            row.values.iter().map(|value| cell(value.as_deref().unwrap_or_default(), formatter)),
        )?;
    }
    Ok(csv.into_inner()?)
}

fn cell<'a>(bytes: &'a [u8], formatter: &Formatter) -> Cow<'a, [u8]> {
    let is_formula = matches!(bytes, [b'\t' | b'\r', ..])
        || matches!(bytes.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]);
    let shown =
        if formatter.is_for_terminal { Cow::Owned(printable(bytes).into()) } else { Cow::Borrowed(bytes) };
    if is_formula && !formatter.is_raw { [b"'", &*shown].concat().into() } else { shown }
}
