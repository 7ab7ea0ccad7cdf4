//! What a server holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Bytes, Entry};

#[derive(Clone, Debug)]
pub enum Stored {
    String(Bytes),
    Hash(BTreeMap<Bytes, Bytes>),
    Set(BTreeSet<Bytes>),
    /// In ascending order.
    SortedSet(Vec<Entry>),
}

/// No collection in it is empty.
#[derive(Clone, Debug, Default)]
pub struct Data(pub BTreeMap<Bytes, Stored>);

impl Data {
    pub fn put(&mut self, key: impl Into<Bytes>, mut value: Stored) {
        if let Stored::SortedSet(entries) = &mut value {
            entries.sort_by(|a, b| a.order(b, false));
        }
        match value {
            Stored::String(_) => self.0.insert(key.into(), value),
            _ if value.size() == 0 => self.0.remove(&key.into()),
            _ => self.0.insert(key.into(), value),
        };
    }

    pub fn entries(&self, key: impl AsRef<[u8]>) -> &[Entry] {
        match self.0.get(key.as_ref()) {
            Some(Stored::SortedSet(entries)) => entries,
            _ => &[],
        }
    }

    pub fn size(&self, key: impl AsRef<[u8]>) -> usize {
        self.0.get(key.as_ref()).map_or(0, Stored::size)
    }

    pub fn has_member(&self, key: impl AsRef<[u8]>, member: &[u8]) -> bool {
        match self.0.get(key.as_ref()) {
            Some(Stored::Set(members)) => members.contains(member),
            _ => self.entries(key).iter().any(|entry| entry.member == member),
        }
    }

    /// What `GET pattern` gives for a member.
    pub fn value(&self, pattern: &str, member: &[u8]) -> Option<Bytes> {
        match pattern.strip_suffix("->*").and_then(|key| self.0.get(key.as_bytes())) {
            Some(Stored::Hash(fields)) => return fields.get(member).cloned(),
            // The servers agree on how to write the scores that the worlds read in this way.
            Some(Stored::SortedSet(entries)) => {
                return entries
                    .iter()
                    .find(|entry| entry.member == member)
                    .map(|entry| entry.score.to_string().into());
            }
            _ => {}
        }
        let (prefix, rest) = pattern.split_once('*').unwrap();
        let (suffix, field) =
            rest.split_once("->").map_or((rest, None), |(suffix, field)| (suffix, Some(field)));
        match (self.0.get(&[prefix.as_bytes(), member, suffix.as_bytes()].concat())?, field) {
            (Stored::String(value), None) => Some(value.clone()),
            (Stored::Hash(fields), Some(field)) => fields.get(field.as_bytes()).cloned(),
            _ => None,
        }
    }
}

impl Stored {
    pub fn size(&self) -> usize {
        match self {
            Self::String(bytes) => bytes.len(),
            Self::Hash(fields) => fields.len(),
            Self::Set(members) => members.len(),
            Self::SortedSet(entries) => entries.len(),
        }
    }

    /// The command that makes it.
    pub fn command(&self, key: &[u8]) -> Vec<Bytes> {
        let (name, args): (&str, Vec<Bytes>) = match self.clone() {
            Self::String(bytes) => ("SET", vec![bytes]),
            Self::Hash(fields) => ("HSET", fields.into_iter().flat_map(<[Bytes; 2]>::from).collect()),
            Self::Set(members) => ("SADD", members.into_iter().collect()),
            Self::SortedSet(entries) => (
                "ZADD",
                entries
                    .into_iter()
                    .flat_map(|entry| [format!("{:?}", entry.score).into(), entry.member])
                    .collect(),
            ),
        };
        [vec![name.into(), key.into()], args].concat()
    }
}
