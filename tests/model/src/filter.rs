//! The filters, one member at a time.

use crate::query::Bound;
use crate::{Bytes, Data};

#[derive(Clone, Debug)]
pub enum Filter {
    Prefix(Bytes),
    /// `MATCH`, `IN`, `NOTIN`, `AMONG` or `EXCEPT`.
    Member(Test),
    Where(&'static str, Test),
}

#[derive(Clone, Debug)]
pub enum Test {
    Eq(Bytes),
    Ne(Bytes),
    Min(Bound),
    Max(Bound),
    Match(Bytes),
    In(&'static str),
    NotIn(&'static str),
    Among(Vec<Bytes>),
    Except(Vec<Bytes>),
}

impl Filter {
    pub fn holds(&self, data: &Data, member: &[u8]) -> bool {
        match self {
            Self::Prefix(prefix) => member.starts_with(prefix),
            Self::Member(test) => test.holds(data, Some(member)),
            Self::Where(pattern, test) => test.holds(data, data.value(pattern, member).as_deref()),
        }
    }

    pub fn words(&self) -> Vec<Bytes> {
        match self {
            Self::Prefix(prefix) => vec!["PREFIX".into(), prefix.clone()],
            Self::Member(test) => test.words(),
            Self::Where(pattern, test) => [vec!["WHERE".into(), (*pattern).into()], test.words()].concat(),
        }
    }
}

impl Test {
    fn holds(&self, data: &Data, value: Option<&[u8]>) -> bool {
        let Some(value) = value else {
            return matches!(self, Self::Ne(_) | Self::NotIn(_) | Self::Except(_));
        };
        let number = str::from_utf8(value).ok().and_then(|text| text.parse::<f64>().ok());
        match self {
            Self::Eq(other) => value == other,
            Self::Ne(other) => value != other,
            Self::Min(min) => number.is_some_and(|number| min.is_under(number)),
            Self::Max(max) => number.is_some_and(|number| max.is_over(number)),
            Self::Match(glob) => glob_matches(glob, value),
            Self::In(key) => data.has_member(key, value),
            Self::NotIn(key) => !data.has_member(key, value),
            Self::Among(list) => list.iter().any(|item| item == value),
            Self::Except(list) => list.iter().all(|item| item != value),
        }
    }

    fn words(&self) -> Vec<Bytes> {
        let listed =
            |name: &str, list: Vec<Bytes>| [vec![name.into(), list.len().to_string().into()], list].concat();
        let (name, operand) = match self.clone() {
            Self::Eq(value) => ("EQ", value),
            Self::Ne(value) => ("NE", value),
            Self::Min(bound) => ("MIN", bound.text()),
            Self::Max(bound) => ("MAX", bound.text()),
            Self::Match(glob) => ("MATCH", glob),
            Self::In(key) => ("IN", key.into()),
            Self::NotIn(key) => ("NOTIN", key.into()),
            Self::Among(list) => return listed("AMONG", list),
            Self::Except(list) => return listed("EXCEPT", list),
        };
        vec![name.into(), operand]
    }
}

/// By trying every way, so only for short globs.
pub fn glob_matches(glob: &[u8], text: &[u8]) -> bool {
    match (glob, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| glob_matches(rest, &text[skipped..])),
        ([], _) | (_, []) => glob.is_empty() && text.is_empty(),
        ([b'?', rest @ ..], [_, text @ ..]) => glob_matches(rest, text),
        ([b'[', b'^', class @ ..], [byte, text @ ..]) => {
            matches!(in_class(class, *byte), (false, rest) if glob_matches(rest, text))
        }
        ([b'[', class @ ..], [byte, text @ ..]) => {
            matches!(in_class(class, *byte), (true, rest) if glob_matches(rest, text))
        }
        ([b'\\', literal, rest @ ..] | [literal, rest @ ..], [byte, text @ ..]) => {
            literal == byte && glob_matches(rest, text)
        }
    }
}

/// Whether a class lists the byte, and what follows the class.
fn in_class(class: &[u8], byte: u8) -> (bool, &[u8]) {
    let (from, to, width) = match *class {
        [] => return (false, class),
        [b']', ..] => return (false, &class[1..]),
        [b'\\', escaped, ..] => (escaped, escaped, 2),
        [from, b'-', to, ..] => (from.min(to), from.max(to), 3),
        [plain, ..] => (plain, plain, 1),
    };
    let (is_listed_later, rest) = in_class(&class[width..], byte);
    (is_listed_later || (from..=to).contains(&byte), rest)
}
