//! Reads members as numbers, to guess where one lies from two others.

use crate::gap::shared_prefix;

const SAMPLED_BYTES: usize = 16;
const DIGITS: usize = 8;

/// If a member has a byte of the first set, others most likely have any of the second.
const ALPHABETS: [(u128, u128); 5] = [
    (bits(b'0', b'9'), bits(b'0', b'9')),
    (bits(b'a', b'f'), bits(b'a', b'f')),
    (bits(b'A', b'F'), bits(b'A', b'F')),
    (bits(b'g', b'z'), bits(b'a', b'z')),
    (bits(b'G', b'Z'), bits(b'A', b'Z')),
];

/// How far `member` lies along the line from `from`, at 0, to `to`, at 1. It can lie beyond either, and is
/// not finite if the two cannot be told apart. The digits are the bytes that such members seem to
/// use, which suits decimal, hex and Base64 alike.
pub fn fraction(from: &[u8], member: &[u8], to: &[u8]) -> f64 {
    let shared = shared_prefix(from, to).min(shared_prefix(from, member));
    let tails = [from, member, to].map(|bytes| &bytes[shared..]);
    let sample = tails.iter().flat_map(|tail| tail.iter().take(SAMPLED_BYTES));
    let mut used =
        sample.fold(0_u128, |used, &byte| if byte.is_ascii() { used | 1 << byte } else { u128::MAX });
    let is_binary = used == u128::MAX;
    for (sign, alphabet) in ALPHABETS {
        used |= if used & sign == 0 { 0 } else { alphabet };
    }
    let radix = f64::from(if is_binary { 256 } else { used.count_ones() });
    let digit = |&byte: &u8| if is_binary { byte.into() } else { (used & ((1 << byte) - 1)).count_ones() };
    let [from, member, to] = tails.map(|tail| {
        (0..DIGITS).fold(0.0, |number, index| number * radix + f64::from(tail.get(index).map_or(0, digit)))
    });
    (member - from) / (to - from)
}

const fn bits(first: u8, last: u8) -> u128 {
    (1 << (last + 1)) - (1 << first)
}

#[test]
fn members_are_read_in_the_alphabet_that_they_seem_to_use() {
    for (from, member, to, expected) in [
        (&b"user:0100"[..], &b"user:0125"[..], &b"user:0200"[..], 0.25),
        (b"0", b"08", b"a", 0.05),
        (b"AA", b"AN", b"BA", 0.5),
        (b"aa", b"an", b"ba", 0.5),
        (b"\x00\x00", b"\x00\xc0", b"\x01\x00", 0.75),
        (b"13", b"25", b"17", 3.0),
        (b"17", b"16", b"13", 0.25),
    ] {
        assert_eq!(fraction(from, member, to), expected, "{}", member.escape_ascii());
    }
    assert!(!fraction(b"a", b"b", b"a").is_finite());
}
