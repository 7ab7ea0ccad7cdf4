//! Cluster slots, computed here because the module API has them only from Redis 7.4.

use crc::{CRC_16_XMODEM, Crc};

/// The slot of a key.
pub fn of_key(key: &[u8]) -> u16 {
    of_tag(hash_tag(key).unwrap_or(key))
}

/// The slot of every key that starts with `prefix`, if they all have the same.
pub fn of_prefix(prefix: &[u8]) -> Option<u16> {
    hash_tag(prefix).map(of_tag)
}

/// Another name in the slot of `key`, unless its braces rule that out.
pub(crate) fn sibling(key: &[u8], suffix: &[u8]) -> Option<Vec<u8>> {
    let name = [b"{", hash_tag(key).unwrap_or(key), b"}", suffix].concat();
    (of_key(&name) == of_key(key)).then_some(name)
}

/// Only the first pair of braces counts, so nothing that is appended can change a key's tag.
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
    let tag = &rest[..rest.iter().position(|&byte| byte == b'}')?];
    (!tag.is_empty()).then_some(tag)
}

fn of_tag(tag: &[u8]) -> u16 {
    static CRC16: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    CRC16.checksum(tag) % 16384
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_the_servers() {
        for (key, slot) in [("foo", 12182), ("x{foo}{y}", 12182), ("", 0), ("123456789", 12739)] {
            assert_eq!(of_key(key.as_bytes()), slot);
        }
    }

    #[test]
    fn a_sibling_shares_the_slot_unless_braces_rule_that_out() {
        assert_eq!(sibling(b"foo", b":x").unwrap(), b"{foo}:x");
        assert_eq!(sibling(b"a{foo}b", b":x").unwrap(), b"{foo}:x");
        assert_eq!(sibling(b"a}b", b":x"), None);
    }

    #[test]
    fn only_a_whole_first_tag_fixes_the_slot_of_a_prefix() {
        assert_eq!(of_prefix(b"post:{foo}{v}"), Some(12182));
        for prefix in ["", "foo", "{foo", "}foo{", "{}{foo}"] {
            assert_eq!(of_prefix(prefix.as_bytes()), None, "{prefix}");
        }
    }
}
