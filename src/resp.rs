//! Finds the members and scores in the raw bytes of a `ZRANGE` reply.
//!
//! The module API can parse a reply too, but it builds an object for every element, which costs
//! about as much as the `ZRANGE` did. Most pages need one entry of the reply and pass the rest on.

use std::ops::Range;

/// Where each string or double lies in `reply`, in order, however its arrays nest. `None` unless
/// there are just `expected` of them and nothing else.
pub fn locate_values(reply: &[u8], expected: usize) -> Option<Vec<Range<usize>>> {
    const CRLF: usize = 2;
    let mut values = Vec::with_capacity(expected);
    let mut at = 0;
    while let Some((kind, rest)) = reply.get(at..)?.split_first() {
        let line = &rest[..rest.iter().position(|&byte| byte == b'\r')?];
        let start = at + 1;
        at = start + line.len() + CRLF;
        match kind {
            b'*' => {}
            b',' => values.push(start..start + line.len()),
            b'$' => {
                let end = at.checked_add(length(line)?)?;
                values.push(at..end);
                at = end.checked_add(CRLF)?;
            }
            _ => return None,
        }
    }
    (values.len() == expected).then_some(values)
}

fn length(digits: &[u8]) -> Option<usize> {
    digits.iter().try_fold(0_usize, |length, digit| {
        length.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)? as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(reply: &str, expected: usize) -> Option<Vec<&str>> {
        let ranges = locate_values(reply.as_bytes(), expected)?;
        Some(ranges.into_iter().map(|range| &reply[range]).collect())
    }

    #[test]
    fn both_protocols_give_the_same_values() {
        let resp2 = "*4\r\n$0\r\n\r\n$3\r\n1.5\r\n$10\r\n\r\n$1\r\n*,\r\n\r\n$3\r\ninf\r\n";
        let resp3 = "*2\r\n*2\r\n$0\r\n\r\n,1.5\r\n*2\r\n$10\r\n\r\n$1\r\n*,\r\n\r\n,inf\r\n";
        for reply in [resp2, resp3] {
            assert_eq!(values(reply, 4).unwrap(), ["", "1.5", "\r\n$1\r\n*,\r\n", "inf"]);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for reply in
            ["*0\r\n", "-ERR no\r\n", ":1\r\n", "$-1\r\n", "$5\r\nab\r\n", "$1", "$99999999999999999999\r\n"]
        {
            assert_eq!(values(reply, 1), None, "{reply:?}");
        }
    }
}
