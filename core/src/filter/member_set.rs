//! The members that a filter tests for: those of a set, of a sorted set, or of a list in the call.

use std::iter;

use crate::error::{Error, Result};
use crate::host::{Keyspace, Kind, Read, Reader};
use crate::lookup::confirm_absent;
use crate::request::{MemberList, Membership, Source};
use crate::slot;

pub struct MemberSet<'r> {
    pub store: Store<'r>,
    pub is_in: bool,
    pub len: usize,
}

/// Where the members are.
#[derive(Clone, Copy)]
pub enum Store<'r> {
    Set(&'r [u8]),
    SortedSet(&'r [u8]),
    List(&'r MemberList),
    MissingKey,
}

impl<'r> MemberSet<'r> {
    /// Refuses a key that the caller may not read, before anything of it can show.
    pub fn bind(
        keyspace: &mut impl Keyspace,
        option: &'static str,
        &Membership { ref source, is_in }: &'r Membership,
        slot_key: Option<&[u8]>,
    ) -> Result<Self> {
        let key = match source {
            Source::Key(key) => key,
            Source::List(list) => return Ok(Self { store: Store::List(list), is_in, len: list.len() }),
        };
        if !keyspace.can_read_as_caller() {
            return Err(Error::NeedsRedis7(option));
        } else if slot_key.is_some_and(|slot_key| slot::of_key(slot_key) != slot::of_key(key)) {
            return Err(Error::CrossSlot(option));
        }
        let (kind, len) = keyspace.peek(key).unzip();
        check_access(keyspace, option, key, kind)?;
        let store = match kind {
            Some(Kind::Set) => Store::Set(key),
            Some(Kind::SortedSet) => Store::SortedSet(key),
            Some(_) => return Err(Error::WrongType),
            None => confirm_absent(keyspace, iter::once(&key[..]), slot_key).map(|()| Store::MissingKey)?,
        };
        Ok(Self { store, is_in, len: len.unwrap_or(0) })
    }

    /// For each candidate, whether the filter holds. Nil is never a member.
    pub fn test<'a>(
        &self,
        keyspace: &mut impl Keyspace,
        candidates: impl Iterator<Item = Option<&'a [u8]>> + Clone,
        verdicts: &mut Vec<bool>,
    ) -> Result<()>
    where
        'r: 'a,
    {
        let (mut hits, present) =
            (Vec::with_capacity(candidates.size_hint().0), candidates.clone().flatten());
        let mut ask = |command: Read, key: &'a [u8]| {
            keyspace.read(Reader::Module, command, iter::once(key).chain(present.clone()), |hit| {
                hits.push(hit.is_some())
            })
        };
        match self.store {
            _ if present.clone().next().is_none() => {}
            Store::Set(key) => ask(Read::Smismember, key)?,
            Store::SortedSet(key) => ask(Read::Zmscore, key)?,
            Store::List(list) => hits.extend(present.map(|candidate| list.contains(candidate))),
            Store::MissingKey => {}
        }
        let mut hits = hits.into_iter();
        verdicts.extend(
            candidates.map(|candidate| (candidate.is_some() && hits.next() == Some(true)) == self.is_in),
        );
        Ok(())
    }
}

/// Fails if the caller may not read the key. It does not try `SISMEMBER`, which the server also allows
/// to a user who may only write the key.
fn check_access(
    keyspace: &mut impl Keyspace,
    option: &'static str,
    key: &[u8],
    kind: Option<Kind>,
) -> Result<()> {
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
    // The error is the same for every type of key, so that it does not give the type away.
    Err(Error::Denied(option, "SMISMEMBER or ZMSCORE"))
}
