//! The commands by brute force: sort everything, filter, and slice.

use harness::{Cmd, Entry, Protocol, Value, command, cursor_json, parse};
use serde_json::json;

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub score: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub cursor: Option<Entry>,
    pub count: usize,
    pub rev: bool,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub with_scores: bool,
}

/// A reply, with its cursors decoded and its scores as numbers.
#[derive(Debug, PartialEq)]
pub enum Reply {
    Member(Vec<u8>),
    Score(f64),
    Cursor(serde_json::Value),
    List(Vec<Reply>),
}

pub struct Answer {
    pub page: Vec<Entry>,
    /// The entry that the reply's cursor stands on.
    pub next: Option<Entry>,
    pub reply: Reply,
}

impl Query {
    /// The options come in an order that `random` picks.
    pub fn command(&self, random: &mut fastrand::Rng) -> Cmd {
        let bound = |name: &str, bound: Bound| {
            format!("{name} {}{:?}", if bound.is_exclusive { "(" } else { "" }, bound.score)
        };
        let mut options = [
            Some(format!(
                "CURSOR {}",
                self.cursor.as_ref().map_or("0".into(), |entry| entry.cursor(self.rev))
            )),
            Some(format!("COUNT {}", self.count)),
            self.rev.then(|| "REV".into()),
            self.min.map(|min| bound("MIN", min)),
            self.max.map(|max| bound("MAX", max)),
            self.with_scores.then(|| "WITHSCORES".into()),
        ];
        random.shuffle(&mut options);
        command(&format!("ZPAGE k {}", options.into_iter().flatten().collect::<Vec<_>>().join(" ")))
    }

    pub fn admits(&self, score: f64) -> bool {
        self.min.is_none_or(|min| score > min.score || score == min.score && !min.is_exclusive)
            && self.max.is_none_or(|max| score < max.score || score == max.score && !max.is_exclusive)
    }

    pub fn answer(&self, set: &[Entry], protocol: Protocol) -> Answer {
        let mut range: Vec<Entry> = set.iter().filter(|entry| self.admits(entry.score)).cloned().collect();
        range.sort_by(|a, b| a.order(b, self.rev));
        let from = self
            .cursor
            .as_ref()
            .map_or(0, |at| range.iter().filter(|entry| entry.order(at, self.rev).is_le()).count());
        let page = range[from..range.len().min(from + self.count)].to_vec();
        let next = page.last().filter(|_| from + self.count < range.len()).cloned();

        let items = page.iter().flat_map(|entry| {
            let (member, score) = (Reply::Member(entry.member.clone()), Reply::Score(entry.score));
            match (self.with_scores, protocol) {
                (false, _) => vec![member],
                (true, Protocol::Resp2) => vec![member, score],
                (true, Protocol::Resp3) => vec![Reply::List(vec![member, score])],
            }
        });
        let cursor = Reply::Cursor(next.as_ref().map_or(json!(0), |entry| entry.cursor_fields(self.rev)));
        let reply = Reply::List(vec![cursor, Reply::List(items.collect())]);
        Answer { page, next, reply }
    }
}

impl Reply {
    /// Reads `value` as the same kinds of thing that `self` holds, so that the two can be compared.
    pub fn read_alike(&self, value: Value) -> Self {
        match (self, value) {
            (Self::Member(_), Value::BulkString(member)) => Self::Member(member),
            (Self::Score(_), score @ (Value::BulkString(_) | Value::Double(_))) => Self::Score(parse(score)),
            (Self::Cursor(_), Value::BulkString(text)) if text == b"0" => Self::Cursor(json!(0)),
            (Self::Cursor(_), text @ Value::BulkString(_)) => {
                Self::Cursor(cursor_json(&parse::<String>(text)))
            }
            (Self::List(expected), Value::Array(values)) if values.len() == expected.len() => {
                Self::List(expected.iter().zip(values).map(|(like, value)| like.read_alike(value)).collect())
            }
            (_, value) => panic!("expected {self:?}, got {value:?}"),
        }
    }
}
