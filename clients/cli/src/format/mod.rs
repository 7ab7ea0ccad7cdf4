//! Rows as JSON Lines, CSV or commands.

mod csv;
mod json;
mod resp;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use zpage_client::{Change, Options};

use crate::mistake::mistake;
use crate::query::Query;
use crate::text::printable;

pub type Item = zpage_client::Item<Vec<u8>>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// A JSON object on each line, which keeps every byte and bit
    Jsonl,
    /// A header, and then a row for each entry
    Csv,
    /// Commands for redis-cli --pipe, which keep every byte and bit
    Resp,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Format {
    /// How to write the entries. By default that is as the name of a file says, or else jsonl
    #[arg(long = "format", value_name = "FORMAT", value_enum, ignore_case = true)]
    kind: Option<Kind>,
    /// In CSV, put no ' before a cell that a spreadsheet would run as a formula
    #[arg(long)]
    raw: bool,
    /// With the format resp, the commands write to this key and not to the one that is read
    #[arg(long, value_name = "KEY")]
    into: Option<OsString>,
}

#[derive(clap::Args, Clone, Copy, Default)]
#[command(about = None, long_about = None)]
pub struct Columns {
    /// Add the keys that hold each entry
    #[arg(long = "keys", id = "with_keys")]
    pub keys: bool,
    /// Add each entry's rank in its key, from 0
    #[arg(long)]
    pub ranks: bool,
}

impl Columns {
    pub fn add_to(self, options: Options) -> Options {
        let options = if self.keys { options.with_keys() } else { options };
        if self.ranks { options.with_ranks() } else { options }
    }
}

/// An entry, or without a score its removal.
struct Row<'a> {
    member: &'a [u8],
    score: Option<f64>,
    rank: Option<u64>,
    keys: &'a [Vec<u8>],
    values: &'a [Option<Vec<u8>>],
}

pub struct Formatter {
    kind: Kind,
    is_raw: bool,
    pub is_for_terminal: bool,
    is_of_changes: bool,
    columns: Columns,
    patterns: Vec<Vec<u8>>,
    into: Vec<u8>,
}

impl Format {
    pub fn is_given(&self) -> bool {
        self.kind.is_some() || self.into.is_some()
    }

    pub fn formatter(
        &self,
        query: &Query,
        columns: Columns,
        file: Option<&Path>,
        is_for_terminal: bool,
    ) -> Result<Formatter> {
        let by_name = file.and_then(|file| clap::ValueEnum::from_str(file.extension()?.to_str()?, true).ok());
        let (kind, keys, patterns) =
            (self.kind.or(by_name).unwrap_or(Kind::Jsonl), query.keys(), query.patterns());
        if kind != Kind::Resp && self.into.is_some() {
            return mistake("--into needs --format resp");
        } else if kind == Kind::Resp && (columns.keys || columns.ranks || !patterns.is_empty()) {
            return mistake("the format resp has only members and scores: drop --get, --keys and --ranks");
        } else if kind == Kind::Resp && keys.len() > 1 && self.into.is_none() {
            return mistake("the format resp needs --into for several keys");
        } else if kind == Kind::Resp && is_for_terminal {
            return mistake(
                "the format resp is not for a terminal: pipe it to redis-cli --pipe, or into a file",
            );
        }
        Ok(Formatter {
            kind,
            is_raw: self.raw,
            is_for_terminal,
            is_of_changes: false,
            columns,
            patterns: patterns.into_iter().map(Into::into).collect(),
            into: self.into.as_ref().map_or(keys[0], |key| key.as_encoded_bytes()).into(),
        })
    }
}

impl Formatter {
    pub fn of_changes(self) -> Self {
        Self { is_of_changes: true, ..self }
    }

    /// The flags that the lines depend on, by their names, for a file from which a job goes on.
    pub fn description(&self) -> Value {
        let Self { kind, is_raw, columns: Columns { keys, ranks }, .. } = self;
        json!({"format": kind, "raw": is_raw, "into": printable(&self.into), "keys": keys, "ranks": ranks})
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        if self.kind == Kind::Csv { csv::header(self) } else { Ok(Vec::new()) }
    }

    pub fn entries(&self, items: &[Item]) -> Result<Vec<u8>> {
        let rows = items.iter().map(|Item { member, score, rank, keys, values, .. }| Row {
            member,
            score: Some(*score),
            rank: *rank,
            keys,
            values,
        });
        self.lines(false, rows)
    }

    /// With `reset`, the lines first say that a listing starts.
    pub fn changes(&self, reset: bool, changes: &[Change<Vec<u8>>]) -> Result<Vec<u8>> {
        let rows = changes.iter().map(|Change { member, score, values, .. }| Row {
            member,
            score: *score,
            rank: None,
            keys: &[],
            values,
        });
        self.lines(reset, rows)
    }

    fn lines<'a>(&self, reset: bool, rows: impl Iterator<Item = Row<'a>>) -> Result<Vec<u8>> {
        match self.kind {
            Kind::Jsonl => json::lines(reset, rows, self.is_for_terminal),
            Kind::Csv => csv::lines(reset, rows, self),
            Kind::Resp => Ok(resp::commands(reset, rows, &self.into)),
        }
    }
}
