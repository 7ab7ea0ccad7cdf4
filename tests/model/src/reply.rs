//! A reply, whoever sent it.

use std::fmt::{self, Debug, Formatter};

use crate::{Bytes, cursor_json};

#[derive(Clone, PartialEq)]
pub enum Reply {
    Nil,
    Bytes(Bytes),
    Integer(i64),
    Score(f64),
    /// Only the model tells a cursor from other bytes.
    Cursor(serde_json::Value),
    List(Vec<Reply>),
    /// Names and values in turn.
    Map(Vec<Reply>),
}

impl Reply {
    /// Reads `other` as the same kinds of thing that `self` holds, so that the two can be compared.
    pub fn read_alike(&self, other: Self) -> Self {
        let all = |like: &[Self], parts: Vec<Self>| {
            let like = like.iter().chain(std::iter::repeat(&Self::Nil));
            like.zip(parts).map(|(like, part)| like.read_alike(part)).collect()
        };
        match (self, other) {
            (Self::Score(_), Self::Bytes(text)) => {
                Self::Score(str::from_utf8(&text).unwrap().parse().unwrap())
            }
            (Self::Cursor(like), Self::Bytes(text)) if text != b"0" => {
                let mut fields = cursor_json(str::from_utf8(&text).unwrap());
                // A follower's moment is the server's own business. A snapshot's must stay the same.
                if like["v"].is_null() && fields["v"].is_null() {
                    fields.as_object_mut().unwrap().retain(|name, _| name != "moment" && name != "gap");
                }
                Self::Cursor(fields)
            }
            (Self::List(like), Self::List(parts)) => Self::List(all(like, parts)),
            (Self::Map(like), Self::Map(parts)) => Self::Map(all(like, parts)),
            (_, other) => other,
        }
    }

    #[track_caller]
    pub fn parts(&self) -> &[Self] {
        let (Self::List(parts) | Self::Map(parts)) = self else { panic!("{self:?} has no parts") };
        parts
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        let Self::Bytes(bytes) = self else { panic!("{self:?} is no text") };
        str::from_utf8(bytes).unwrap()
    }
}

impl Debug for Reply {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Bytes(bytes) => write!(f, "'{}'", bytes.escape_ascii()),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Score(score) => write!(f, "{score:?}"),
            Self::Cursor(fields) => write!(f, "{fields}"),
            Self::List(parts) => f.debug_list().entries(parts).finish(),
            Self::Map(parts) => f.debug_set().entries(parts).finish(),
        }
    }
}
