//! A `GET` pattern: which key, and which field of it, holds a member's details.
//!
//! It is split once, before any member is known, so a member's bytes never act as its syntax.

use crc::{CRC_16_XMODEM, Crc};

use crate::error::{Quoted, Syntax};

pub const MAX_PATTERNS: usize = 64;

/// A pattern is copied for every entry of the page, so its length is bounded too.
pub const MAX_PATTERN_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub struct Pattern<'a> {
    pub text: &'a [u8],
    prefix: &'a [u8],
    suffix: &'a [u8],
    /// The field of a hash, or `None` to read a string.
    pub field: Option<&'a [u8]>,
}

impl<'a> Pattern<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, Syntax> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(Syntax::LongPattern);
        }
        let (prefix, rest) = split_once(text, b"*").ok_or_else(|| Syntax::NoStar(Quoted::new(text)))?;
        // As in `SORT`, an arrow with nothing after it is part of the key.
        Ok(match split_once(rest, b"->").filter(|(_, field)| !field.is_empty()) {
            Some((suffix, field)) => Self { text, prefix, suffix, field: Some(field) },
            None => Self { text, prefix, suffix: rest, field: None },
        })
    }

    pub fn key(&self, member: &[u8]) -> Vec<u8> {
        [self.prefix, member, self.suffix].concat()
    }

    /// Whether its key is in the cluster slot of `key`, whatever the member.
    pub fn keeps_to_slot_of(&self, key: &[u8]) -> bool {
        hash_tag(self.prefix).is_some_and(|tag| slot(tag) == slot(hash_tag(key).unwrap_or(key)))
    }
}

/// Only the first pair of braces counts, so nothing that is appended can change a key's tag.
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let (tag, _) = split_once(split_once(key, b"{")?.1, b"}")?;
    (!tag.is_empty()).then_some(tag)
}

/// Computed here because the module API has it only from Redis 7.4.
fn slot(tag: &[u8]) -> u16 {
    static CRC16: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    CRC16.checksum(tag) % 16384
}

fn split_once<'a>(bytes: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(separator.len()).position(|window| window == separator)?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_star_and_the_first_arrow_after_it_are_the_syntax() {
        for (text, key, field) in [
            ("*", "*->m", None),
            ("a:*:b", "a:*->m:b", None),
            ("a:*->title", "a:*->m", Some("title")),
            ("a->*:*->x->*", "a->*->m:*", Some("x->*")),
            ("a:*->", "a:*->m->", None),
        ] {
            let pattern = Pattern::parse(text.as_bytes()).unwrap();
            assert_eq!(
                (pattern.key(b"*->m"), pattern.field),
                (key.into(), field.map(str::as_bytes)),
                "{text}"
            );
        }
    }

    #[test]
    fn only_a_whole_tag_before_the_star_keeps_to_a_slot() {
        for (text, key, keeps) in [
            ("{u}:*", "{u}:feed", true),
            ("post:{u}{v}*", "feed:{u}", true),
            ("{feed}:*", "feed", true),
            ("{v}:*", "{u}:feed", false),
            ("u*", "{u}", false),
            ("*{u}", "{u}", false),
            ("{u*}", "{u}", false),
            ("{}{u}*", "{u}", false),
            ("{u}*", "{}{u}", false),
        ] {
            assert_eq!(
                Pattern::parse(text.as_bytes()).unwrap().keeps_to_slot_of(key.as_bytes()),
                keeps,
                "{text} {key}"
            );
        }
    }
}
