//! `GET`: reads of keys that the command did not declare, and so that the server has not vetted.
//!
//! Each read is the command that the caller would have sent, run as the caller. So the server itself
//! applies the ACL, the cluster's rules and expiry, and no value is re-encoded as by `StringDMA`.

use std::ffi::CStr;
use std::iter;

use super::call::can_call_as_client;
use super::context::Context;
use super::string::{OwnedStr, Str};
use crate::error::{Error, Quoted, Result};
use crate::paging::Entries;
use crate::pattern::Pattern;

/// What one pattern gives for each entry.
pub type Column = Vec<Option<Vec<u8>>>;

pub struct Reader<'a> {
    ctx: Context<'a>,
    patterns: &'a [Pattern<'a>],
    /// In a cluster, a key that the command declared.
    anchor: Option<Str<'a>>,
}

impl<'a> Reader<'a> {
    /// Refuses patterns that could not be read safely, whatever the page turns out to hold.
    pub fn new(ctx: Context<'a>, patterns: &'a [Pattern], paged: Str<'a>) -> Result<Self> {
        let mut reader = Self { ctx, patterns, anchor: None };
        if patterns.is_empty() {
            return Ok(reader);
        }
        if !can_call_as_client() {
            return Err(Error::GetUnsupported);
        }
        if ctx.is_cluster() {
            if let Some(stray) = patterns.iter().find(|pattern| !pattern.keeps_to_slot_of(paged.bytes())) {
                return Err(Error::PatternLeavesSlot(Quoted::new(stray.text)));
            }
            reader.anchor = Some(paged);
        }
        Ok(reader)
    }

    pub fn read(&self, entries: &Entries) -> Result<Vec<Column>> {
        self.patterns.iter().map(|pattern| self.column(pattern, entries)).collect()
    }

    fn column(&self, pattern: &Pattern, entries: &Entries) -> Result<Column> {
        let names: Vec<OwnedStr> =
            entries.iter().map(|entry| OwnedStr::new(&pattern.key(entry.member))).collect();
        let keys: Vec<Str> = names.iter().map(OwnedStr::as_str).collect();
        let column = match pattern.field {
            _ if keys.is_empty() => Column::new(),
            Some(field) => self.fields(&keys, OwnedStr::new(field).as_str())?,
            None => self.strings(&keys)?,
        };
        if let Some(anchor) = self.anchor {
            self.confirm_nils(anchor, &keys, &column)?;
        }
        Ok(column)
    }

    fn fields(&self, keys: &[Str], field: Str) -> Result<Column> {
        keys.iter().map(|&key| self.value(c"HGET", &[key, field])).collect()
    }

    fn strings(&self, keys: &[Str]) -> Result<Column> {
        let reply = match self.ctx.call_as_client(c"MGET", keys) {
            // `MGET` is often withheld where `GET` is not, and needs one ACL selector to cover all keys.
            Err(Error::Denied(_) | Error::MissingCommand(_)) => {
                return keys.iter().map(|&key| self.value(c"GET", &[key])).collect();
            }
            reply => reply?,
        };
        let element = |index: usize| reply.value().element(index).ok_or_else(|| reply.unexpected());
        (0..keys.len()).map(|index| Ok(element(index)?.bytes().map(Vec::from))).collect()
    }

    fn value(&self, command: &'static CStr, args: &[Str]) -> Result<Option<Vec<u8>>> {
        let reply = self.ctx.call_as_client(command, args)?;
        match reply.value().error() {
            Some(text) if !text.starts_with(b"WRONGTYPE") => Err(reply.unexpected()),
            _ => Ok(reply.value().bytes().map(Vec::from)),
        }
    }

    /// On a node that is importing the slot, a lone key that has yet to arrive reads as nil. A command
    /// on several keys is refused there if any is missing, so one is run on those and the anchor.
    fn confirm_nils(&self, anchor: Str, keys: &[Str], column: &Column) -> Result<()> {
        let nils = iter::zip(keys, column).filter(|(_, value)| value.is_none()).map(|(&key, _)| key);
        let keys: Vec<Str> = nils.chain([anchor]).collect();
        if keys.len() > 1 {
            self.ctx.call(c"EXISTS", &keys)?.to_count()?;
        }
        Ok(())
    }
}
