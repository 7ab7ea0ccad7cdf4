//! Reads the value that a pattern names for a member, for `GET` and `WHERE`.
//!
//! The command did not declare these keys, so the server has not checked access to them. Each read is the
//! command that the caller would have sent, run as the caller. So the server itself applies the ACL,
//! the cluster's rules and expiry.

use std::iter;

use crate::budget::{Budget, COMMAND_WORK, ENTRY_WORK};
use crate::error::{Error, Result};
use crate::host::{Keyspace, Kind, Read, Reader};
use crate::pattern::Pattern;
use crate::quoted::Quoted;
use crate::slot;
use crate::values::Values;

/// A chunk ends when it reaches either of these, because the server
/// takes more than linear time to hand over one large reply.
const CHUNK_KEYS: usize = 256;
const CHUNK_BYTES: usize = 256 << 10;
/// A value of this size takes so long to read that it is not begun once the time has run out.
const HUGE_BYTES: usize = 8 << 20;

pub struct Lookup<'r> {
    option: &'static str,
    pattern: &'r Pattern,
    method: Method<'r>,
    slot_key: Option<&'r [u8]>,
}

#[derive(Clone, Copy)]
enum Method<'r> {
    /// Each member has a string, which `MGET` reads for many at once.
    Mget,
    /// This sorted set has every member's score, which `ZMSCORE` reads for many at once.
    Scores(&'r [u8]),
    /// Each member takes a command of its own.
    Each(SingleRead<'r>),
}

#[derive(Clone, Copy)]
enum SingleRead<'r> {
    /// `MGET` is often withheld where `GET` is not, and needs one ACL selector to cover all keys.
    Get,
    /// This field, of a hash for each member.
    Field(&'r [u8]),
    /// This one key has every member's value, which `HGET` or `ZSCORE` reads.
    Shared(&'r [u8], Read),
}

impl<'r> Lookup<'r> {
    /// Refuses a pattern that could not be read safely, whatever the page turns out to hold.
    pub fn bind(
        keyspace: &mut impl Keyspace,
        option: &'static str,
        pattern: &'r Pattern,
        slot_key: Option<&'r [u8]>,
    ) -> Result<Self> {
        if !keyspace.can_read_as_caller() {
            return Err(Error::NeedsRedis7(option));
        }
        let slot = slot_key.map(slot::of_key);
        let shared = pattern.shared_key().filter(|key| slot.is_none_or(|slot| slot == slot::of_key(key)));
        let method = match shared
            .map(|key| method_for_shared_key(keyspace, option, key, slot_key))
            .transpose()?
            .flatten()
        {
            Some(method) => method,
            _ if slot.is_some() && slot != pattern.slot() => {
                return Err(Error::PatternLeavesSlot(option, Quoted::new(&pattern.text)));
            }
            _ => pattern.field().map_or(Method::Mget, |field| Method::Each(SingleRead::Field(field))),
        };
        Ok(Self { option, pattern, method, slot_key })
    }

    /// Appends the values of the next few members, of which there is at least one.
    pub fn read_chunk<'m>(
        &mut self,
        keyspace: &mut impl Keyspace,
        members: &mut impl Iterator<Item = &'m [u8]>,
        into: &mut Values,
        budget: &Budget,
    ) -> Result<()> {
        budget.begin(COMMAND_WORK)?;
        match self.method {
            Method::Mget => self.read_strings(keyspace, members, into, budget),
            Method::Scores(key) => read_scores(keyspace, self.option, key, members, into, budget),
            Method::Each(read) => self.read_each(keyspace, read, members, into, budget),
        }
    }

    /// One `MGET` copies all its values before any is seen, so their sizes are looked up first.
    fn read_strings<'m>(
        &mut self,
        keyspace: &mut impl Keyspace,
        members: &mut impl Iterator<Item = &'m [u8]>,
        into: &mut Values,
        budget: &Budget,
    ) -> Result<()> {
        let (mut keys, mut name) = (Vec::with_capacity(members.size_hint().0.min(CHUNK_KEYS)), Vec::new());
        let (mut key_bytes, mut value_bytes) = (0, 0);
        while keys.len() < CHUNK_KEYS
            && key_bytes + value_bytes < CHUNK_BYTES
            && let Some(member) = members.next()
        {
            let (key, len) = keyspace.measure(self.pattern.write_key(member, &mut name));
            keys.push(key);
            key_bytes += name.len();
            value_bytes += len;
        }
        if value_bytes > HUGE_BYTES {
            budget.begin(value_bytes)?;
        }
        budget.work(keys.len() * COMMAND_WORK + key_bytes + value_bytes);

        let (caller, first) = (Reader::Caller(self.option), into.len());
        into.reserve(value_bytes.min(CHUNK_BYTES));
        match keyspace.read_strings(caller, &keys, |value| into.push(value)) {
            Err(error) if error.is_withheld() => {
                self.method = Method::Each(SingleRead::Get);
                for key in &keys {
                    keyspace.read(caller, Read::Get, iter::once(key.as_ref()), |value| into.push(value))?;
                }
            }
            read => read?,
        }
        self.confirm_nils(keyspace, keys.iter().map(AsRef::as_ref), into, first)
    }

    fn read_each<'m>(
        &self,
        keyspace: &mut impl Keyspace,
        read: SingleRead,
        members: &mut impl Iterator<Item = &'m [u8]>,
        into: &mut Values,
        budget: &Budget,
    ) -> Result<()> {
        let (caller, first, held) = (Reader::Caller(self.option), into.len(), into.bytes());
        let expected = members.size_hint().0.min(CHUNK_KEYS);
        let mut keys = Values::with_capacity(expected, self.pattern.text.len() + 16);
        while keys.len() < CHUNK_KEYS
            && keys.bytes() + into.bytes() - held < CHUNK_BYTES
            && let Some(member) = members.next()
        {
            let key = keys.push_joined(&self.pattern.key(member));
            let push = |value: Option<&[u8]>| into.push(value);
            match read {
                SingleRead::Get => keyspace.read(caller, Read::Get, iter::once(key), push)?,
                SingleRead::Field(field) => {
                    keyspace.read(caller, Read::Hget, [key, field].into_iter(), push)?
                }
                SingleRead::Shared(shared, read) => {
                    keyspace.read(caller, read, [shared, member].into_iter(), push)?
                }
            }
        }
        budget.work(keys.len() * COMMAND_WORK + keys.bytes() + into.bytes() - held);
        match read {
            SingleRead::Shared(..) => Ok(()),
            SingleRead::Get | SingleRead::Field(_) => self.confirm_nils(keyspace, keys.iter(), into, first),
        }
    }

    /// Confirms that those `keys` are absent whose values, from index `first` on, are nil.
    fn confirm_nils<'k>(
        &'k self,
        keyspace: &mut impl Keyspace,
        keys: impl Iterator<Item = &'k [u8]>,
        values: &Values,
        first: usize,
    ) -> Result<()> {
        let nils = keys.zip(first..).filter(|&(_, index)| values.get(index).is_none());
        confirm_absent(keyspace, nils.map(|(key, _)| key), self.slot_key)
    }
}

/// Appends the scores of the next few members.
fn read_scores<'m>(
    keyspace: &mut impl Keyspace,
    option: &'static str,
    key: &[u8],
    members: &mut impl Iterator<Item = &'m [u8]>,
    into: &mut Values,
    budget: &Budget,
) -> Result<()> {
    let (mut args, mut bytes) = (vec![key], 0);
    while args.len() <= CHUNK_KEYS
        && bytes < CHUNK_BYTES
        && let Some(member) = members.next()
    {
        args.push(member);
        bytes += member.len();
    }
    budget.work(args.len() * ENTRY_WORK + bytes);
    let end = into.len() + args.len() - 1;
    keyspace.read(Reader::Caller(option), Read::Zmscore, args.into_iter(), |score| into.push(score))?;
    // Another module may have given the key another type, which reads as a single nil.
    (into.len()..end).for_each(|_| into.push(None));
    Ok(())
}

/// How to read the `key` of a pattern `key->*`, if it is a hash or a sorted set. To a caller who may not
/// learn its type, it is neither.
fn method_for_shared_key<'r>(
    keyspace: &mut impl Keyspace,
    option: &'static str,
    key: &'r [u8],
    slot_key: Option<&[u8]>,
) -> Result<Option<Method<'r>>> {
    let kind = keyspace.peek(key).map(|(kind, _)| kind);
    let mut try_to = |read: Read| {
        let args = [key, b""].into_iter().take(if read == Read::Type { 1 } else { 2 });
        keyspace.read(Reader::Caller(option), read, args, |_| {})
    };
    let one_by_one = |read| Method::Each(SingleRead::Shared(key, read));
    let (method, allowed) = match kind {
        Some(Kind::SortedSet) => match try_to(Read::Zmscore) {
            Err(error) if error.is_withheld() => {
                (Some(one_by_one(Read::Zscore)), try_to(Read::Zscore).or(Err(error)))
            }
            allowed => (Some(Method::Scores(key)), allowed),
        },
        _ => ((kind == Some(Kind::Hash)).then_some(one_by_one(Read::Hget)), try_to(Read::Hget)),
    };
    match allowed {
        Ok(()) if kind.is_none() => confirm_absent(keyspace, iter::once(key), slot_key).map(|()| None),
        Ok(()) => Ok(method),
        Err(error) if error.is_withheld() => {
            // A nil for every member would be a wrong page, so a caller who may read the key at all is told.
            let may_know =
                method.is_some() && [Read::Type, Read::Hget].into_iter().any(|read| try_to(read).is_ok());
            if may_know { Err(error) } else { Ok(None) }
        }
        Err(error) => Err(error),
    }
}

/// On a node that is importing the slot, a lone key that has yet to arrive reads as missing. A command
/// on several keys is refused there if any is missing, so one is run on those and `slot_key`.
pub fn confirm_absent<'a>(
    keyspace: &mut impl Keyspace,
    keys: impl Iterator<Item = &'a [u8]>,
    slot_key: Option<&'a [u8]>,
) -> Result<()> {
    let mut keys = keys.peekable();
    if slot_key.is_none() || keys.peek().is_none() {
        return Ok(());
    }
    keyspace.read(Reader::Module, Read::Exists, keys.chain(slot_key), |_| {})
}

/// Whether the slot of `key` may be moving to another node. The server refuses a
/// command on several keys then if one is absent, and that costs less than asking about all of a call's keys.
pub fn may_be_migrating(keyspace: &mut impl Keyspace, key: &[u8]) -> bool {
    let is_refused = |absent: Vec<u8>| confirm_absent(keyspace, iter::once(&*absent), Some(key)).is_err();
    slot::sibling(key, b"\0zpage:absent").is_none_or(is_refused)
}
