//! The key of an `IN` or a `NOTIN`: a set or a sorted set.

use std::iter;

use crate::error::{Error, Result};
use crate::host::{Keyspace, Kind, Read, Reader};
use crate::lookup::confirm_absent;
use crate::request::Membership;
use crate::slot;

pub struct Roster<'r> {
    pub key: &'r [u8],
    pub is_in: bool,
    pub len: usize,
    /// The command that tests many members at once. `None` for a missing key.
    test: Option<Read>,
}

impl<'r> Roster<'r> {
    /// Refuses a key that the caller may not read, before anything of it can show.
    pub fn bind(
        keyspace: &mut impl Keyspace,
        option: &'static str,
        &Membership { ref key, is_in }: &'r Membership,
        anchor: Option<&[u8]>,
    ) -> Result<Self> {
        if !keyspace.can_read_as_caller() {
            return Err(Error::NeedsRedis7(option));
        } else if anchor.is_some_and(|anchor| slot::of_key(anchor) != slot::of_key(key)) {
            return Err(Error::CrossSlot(option));
        }
        let (kind, len) = keyspace.peek(key).unzip();
        vet(keyspace, option, key, kind)?;
        let test = match kind {
            Some(Kind::Set) => Some(Read::Smismember),
            Some(Kind::SortedSet) => Some(Read::Zmscore),
            Some(_) => return Err(Error::WrongType),
            None => confirm_absent(keyspace, iter::once(&key[..]), anchor).map(|()| None)?,
        };
        Ok(Self { key, is_in, len: len.unwrap_or(0), test })
    }

    pub fn is_sorted_set(&self) -> bool {
        self.test == Some(Read::Zmscore)
    }

    /// For each candidate, whether the filter holds. Nil is in no key.
    pub fn test<'a>(
        &self,
        keyspace: &mut impl Keyspace,
        candidates: impl Iterator<Item = Option<&'a [u8]>> + Clone,
        verdicts: &mut Vec<bool>,
    ) -> Result<()>
    where
        'r: 'a,
    {
        let mut hits = Vec::with_capacity(candidates.size_hint().0);
        if let Some(test) = self.test
            && candidates.clone().any(|candidate| candidate.is_some())
        {
            let args = iter::once(self.key).chain(candidates.clone().flatten());
            keyspace.read(Reader::Module, test, args, |hit| hits.push(hit.is_some()))?;
        }
        let mut hits = hits.into_iter();
        verdicts.extend(
            candidates.map(|candidate| (candidate.is_some() && hits.next() == Some(true)) == self.is_in),
        );
        Ok(())
    }
}

/// Not by `SISMEMBER`, which the server also allows to a user who may only write the key.
fn vet(keyspace: &mut impl Keyspace, option: &'static str, key: &[u8], kind: Option<Kind>) -> Result<()> {
    let reads: &[Read] = match kind {
        Some(Kind::Set) => &[Read::Smismember],
        Some(Kind::SortedSet) => &[Read::Zmscore],
        _ => &[Read::Smismember, Read::Zmscore],
    };
    for &read in reads {
        match keyspace.read(Reader::Caller(option), read, [key, b""].into_iter(), |_| {}) {
            Err(error) if error.is_withheld() => {}
            outcome => return outcome,
        }
    }
    // The same words whatever the key is, or they would tell its type.
    Err(Error::Denied(option, "SMISMEMBER or ZMSCORE"))
}
