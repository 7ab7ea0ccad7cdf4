//! JSON Lines. Bytes that are not UTF-8 go in Base64, under another name.

use std::io::Write;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Row;
use crate::text;

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut line = to.serialize_map(None)?;
        match str::from_utf8(self.member) {
            Ok(member) => line.serialize_entry("member", member)?,
            Err(_) => line.serialize_entry("member_b64", &STANDARD.encode(self.member))?,
        }
        match self.score.filter(|score| score.is_infinite()) {
            // JSON has no number for it.
            Some(infinity) => line.serialize_entry("score", &text::score(infinity))?,
            None => line.serialize_entry("score", &self.score)?,
        }
        if let Some(rank) = self.rank {
            line.serialize_entry("rank", &rank)?;
        }
        add_list(&mut line, "keys", self.keys.iter().map(|key| Some(&key[..])))?;
        add_list(&mut line, "values", self.values.iter().map(Option::as_deref))?;
        line.end()
    }
}

fn add_list<'a, M: SerializeMap>(
    line: &mut M,
    name: &str,
    list: impl Iterator<Item = Option<&'a [u8]>> + Clone,
) -> Result<(), M::Error> {
    match list.clone().map(|bytes| bytes.map(str::from_utf8).transpose()).collect::<Result<Vec<_>, _>>() {
        Ok(texts) if texts.is_empty() => Ok(()),
        Ok(texts) => line.serialize_entry(name, &texts),
        Err(_) => {
            let encoded = Vec::from_iter(list.map(|bytes| bytes.map(|bytes| STANDARD.encode(bytes))));
            line.serialize_entry(&format!("{name}_b64"), &encoded)
        }
    }
}

pub fn lines<'a>(reset: bool, rows: impl Iterator<Item = Row<'a>>, is_for_terminal: bool) -> Result<Vec<u8>> {
    let mut lines = Vec::from(if reset { "{\"reset\":true}\n" } else { "" });
    for row in rows {
        serde_json::to_writer(&mut lines, &row)?;
        lines.push(b'\n');
    }
    if !is_for_terminal {
        return Ok(lines);
    }
    // JSON lets through some characters that a terminal acts on.
    let mut safe = Vec::new();
    for character in str::from_utf8(&lines)?.chars() {
        if character >= '\x7f' && character.escape_debug().len() > 1 {
            character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(safe, "\\u{unit:04x}"))?;
        } else {
            write!(safe, "{character}")?;
        }
    }
    Ok(safe)
}
