//! `GET`: reads of keys that the command did not declare, and so that the server has not vetted.
//!
//! Each read is the command that the caller would have sent, run as the caller. So the server itself
//! applies the ACL, the cluster's rules and expiry, and no value is re-encoded as by `StringDMA`.

use std::iter;

use super::call::{CallReply, can_call_as_client};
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
        if !patterns.is_empty() && !can_call_as_client() {
            return Err(Error::GetUnsupported);
        }
        let anchor = (!patterns.is_empty() && ctx.is_cluster()).then_some(paged);
        match patterns.iter().find(|pattern| anchor.is_some_and(|key| !pattern.keeps_to_slot_of(key.bytes())))
        {
            Some(pattern) => Err(Error::PatternLeavesSlot(Quoted::new(pattern.text))),
            None => Ok(Self { ctx, patterns, anchor }),
        }
    }

    pub fn read(&self, entries: &Entries) -> Result<Vec<Column>> {
        self.patterns.iter().map(|pattern| self.column(pattern, entries)).collect()
    }

    fn column(&self, pattern: &Pattern, entries: &Entries) -> Result<Column> {
        let names: Vec<OwnedStr> =
            entries.iter().map(|entry| OwnedStr::new(&pattern.key(entry.member))).collect();
        let keys: Vec<Str> = names.iter().map(OwnedStr::as_str).collect();
        let column = match pattern.field.map(OwnedStr::new) {
            _ if keys.is_empty() => Column::new(),
            Some(field) => keys
                .iter()
                .map(|&key| value(self.ctx.call_as_client(c"HGET", &[key, field.as_str()])?))
                .collect::<Result<_>>()?,
            None => self.strings(&keys)?,
        };
        self.confirm_absence(
            iter::zip(keys, &column).filter(|(_, value)| value.is_none()).map(|(key, _)| key),
        )?;
        Ok(column)
    }

    fn strings(&self, keys: &[Str]) -> Result<Column> {
        match self.ctx.call_as_client(c"MGET", keys) {
            Ok(reply) => (0..keys.len())
                .map(|index| {
                    Ok(reply.value().element(index).ok_or_else(|| reply.unexpected())?.bytes().map(Vec::from))
                })
                .collect(),
            // `MGET` is often withheld where `GET` is not, and needs one ACL selector to cover all keys.
            Err(Error::Denied(_) | Error::MissingCommand(_)) => {
                keys.iter().map(|&key| value(self.ctx.call_as_client(c"GET", &[key])?)).collect()
            }
            Err(error) => Err(error),
        }
    }

    /// On a node that is importing the slot, a lone key that has yet to arrive reads as nil. A command
    /// on several keys is refused there if any is missing, so one is run on these and the anchor.
    fn confirm_absence<'k>(&self, keys: impl Iterator<Item = Str<'k>>) -> Result<()>
    where
        'a: 'k,
    {
        let Some(anchor) = self.anchor else { return Ok(()) };
        let keys: Vec<Str> = iter::once(anchor).chain(keys).collect();
        if keys.len() > 1 {
            self.ctx.call(c"EXISTS", &keys)?.to_count()?;
        }
        Ok(())
    }
}

fn value(reply: CallReply) -> Result<Option<Vec<u8>>> {
    match reply.value().error() {
        Some(text) if !text.starts_with(b"WRONGTYPE") => Err(reply.unexpected()),
        _ => Ok(reply.value().bytes().map(Vec::from)),
    }
}
