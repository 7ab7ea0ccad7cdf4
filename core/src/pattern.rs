//! A pattern of `GET` or `WHERE`: which key, and which field of it, holds a member's value.
//!
//! It is split once, before any member is known, so a member's bytes never act as its syntax.

use crate::error::Syntax;
use crate::limits::MAX_PATTERN_BYTES;
use crate::quoted::Quoted;
use crate::slot;

/// A pattern, split at its syntax.
#[derive(Debug, PartialEq)]
pub struct Pattern {
    pub(crate) text: Vec<u8>,
    /// Where the `*` for the member is.
    star: usize,
    /// Where the `->` before a hash's field is. Without one, the pattern names a string.
    arrow: Option<usize>,
}

impl Pattern {
    /// `option` is named in the error.
    pub fn parse(option: &'static str, text: &[u8]) -> Result<Self, Syntax> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(Syntax::LongPattern(option));
        }
        let star = text.iter().position(|&byte| byte == b'*');
        let star = star.ok_or_else(|| Syntax::NoStar(option, Quoted::new(text)))?;
        // As in `SORT`, an arrow with nothing after it is part of the key.
        let arrow = (star..text.len().saturating_sub(2)).find(|&at| text[at..].starts_with(b"->"));
        Ok(Self { text: text.to_vec(), star, arrow })
    }

    /// The parts that make up the key of `member`.
    pub fn key<'k>(&'k self, member: &'k [u8]) -> [&'k [u8]; 3] {
        [&self.text[..self.star], member, &self.text[self.star + 1..self.arrow.unwrap_or(self.text.len())]]
    }

    /// Puts the key of `member` together in `buffer`, in place of what that held.
    #[inline]
    pub fn write_key<'b>(&self, member: &[u8], buffer: &'b mut Vec<u8>) -> &'b [u8] {
        buffer.clear();
        self.key(member).into_iter().for_each(|part| buffer.extend_from_slice(part));
        buffer
    }

    /// The field of a hash, or `None` to read a string.
    pub fn field(&self) -> Option<&[u8]> {
        self.arrow.map(|arrow| &self.text[arrow + 2..])
    }

    /// The `key` of a pattern `key->*`, which may be one hash or sorted set that has every member.
    pub fn shared_key(&self) -> Option<&[u8]> {
        self.text.strip_suffix(b"->*").filter(|_| self.star + 1 == self.text.len())
    }

    /// The cluster slot of its keys, if that is the same whatever the member.
    pub fn slot(&self) -> Option<u16> {
        slot::of_prefix(&self.text[..self.star])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_star_and_the_first_arrow_after_it_are_the_syntax() {
        for (text, key, field, shared) in [
            ("*", "*->m", None, None),
            ("a:*:b", "a:*->m:b", None, None),
            ("a:*->title", "a:*->m", Some("title"), None),
            ("a->*:*->x->*", "a->*->m:*", Some("x->*"), None),
            ("a:*->", "a:*->m->", None, None),
            ("a->*->f", "a->*->m", Some("f"), None),
            ("a->b->*", "a->b->*->m", None, Some("a->b")),
        ] {
            let pattern = Pattern::parse("GET", text.as_bytes()).unwrap();
            assert_eq!(
                (pattern.key(b"*->m").concat(), pattern.field(), pattern.shared_key()),
                (key.into(), field.map(str::as_bytes), shared.map(str::as_bytes)),
                "{text}"
            );
        }
    }
}
