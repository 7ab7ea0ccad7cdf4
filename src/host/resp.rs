//! Reads the server's replies in place, as a flat run of values. Arrays only nest them, and are skipped.

#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    Nil,
    /// A string, or the text of a double.
    Text(&'a [u8]),
    Integer(&'a [u8]),
    Error(&'a [u8]),
}

/// It ends early at anything that it does not know.
pub struct RespReader<'a>(pub &'a [u8]);

impl<'a> Iterator for RespReader<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        loop {
            let (&kind, rest) = self.0.split_first()?;
            if kind == b'$' && rest.first() != Some(&b'-') {
                let (len, rest) = leading_number(rest)?;
                let (text, rest) = rest.get(2..)?.split_at_checked(len)?;
                self.0 = rest.get(2..)?;
                return Some(Value::Text(text));
            }
            let (line, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'\r')?);
            self.0 = rest.get(2..)?;
            return Some(match kind {
                b'$' => Value::Nil,
                b'*' => continue,
                b',' | b'+' => Value::Text(line),
                b':' => Value::Integer(line),
                b'-' => Value::Error(line),
                _ => return None,
            });
        }
    }
}

/// The number at the start of `text`, and what follows it.
#[inline]
pub fn leading_number(mut text: &[u8]) -> Option<(usize, &[u8])> {
    let mut number = 0_usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (number, text) = (number.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?, rest);
    }
    Some((number, text))
}

#[test]
fn values_are_read_through_any_nesting_and_with_any_bytes() {
    let resp = b"*3\r\n*2\r\n$4\r\n\r\n$1\r\n,1.5\r\n$-1\r\n:12\r\n$0\r\n\r\n-ERR x\r\n$9\r\nshort\r\n";
    let values: Vec<Value> = RespReader(resp).collect();
    use Value::*;
    assert_eq!(values, [Text(b"\r\n$1"), Text(b"1.5"), Nil, Integer(b"12"), Text(b""), Error(b"ERR x")]);
}
