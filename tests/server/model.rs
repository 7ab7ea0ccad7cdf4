//! The commands by brute force: sort everything, filter, count and slice.

use harness::{Cmd, Entry, Protocol, Value, command, cursor_json, json_cursor, parse};

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub score: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Position {
    pub entry: Entry,
    pub pin: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Start {
    Cursor(Option<Position>),
    Before(Option<Position>),
    Around(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Query {
    /// Indexes of keys, maybe repeated, for `ZMPAGE`. `None` is `ZPAGE` on key 0.
    pub merged: Option<Vec<usize>>,
    pub start: Start,
    pub until: Option<Position>,
    pub offset: Option<i64>,
    pub count: usize,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// The options that take no value.
    pub flags: Vec<&'static str>,
}

/// A reply, with its cursors decoded and its scores as numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Nil,
    Bytes(Vec<u8>),
    Integer(i64),
    Score(f64),
    Cursor(serde_json::Value),
    List(Vec<Reply>),
    Map(Vec<Reply>),
}

pub struct Answer {
    pub page: Vec<Entry>,
    /// Where the reply's cursor stands.
    pub next: Option<Position>,
    pub reply: Reply,
}

impl Position {
    fn fields(&self, rev: bool) -> serde_json::Value {
        let mut fields = self.entry.cursor_fields(rev);
        if let Some(pin) = self.pin {
            fields["snapshot_at"] = Entry::score_json(pin);
        }
        fields
    }
}

impl Query {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// The options come in an order that `random` picks.
    pub fn command(&self, random: &mut fastrand::Rng) -> Cmd {
        let cursor = |at: &Position| json_cursor(&at.fields(self.has("REV"))).into_bytes();
        let bound = |bound: Bound| {
            format!("{}{:?}", if bound.is_exclusive { "(" } else { "" }, bound.score).into_bytes()
        };
        let valued = [
            match &self.start {
                Start::Cursor(at) => ("CURSOR", at.as_ref().map(cursor)),
                Start::Before(at) => ("BEFORE", Some(at.as_ref().map_or("0".into(), cursor))),
                Start::Around(member) => ("AROUND", Some(member.clone())),
            },
            ("UNTIL", self.until.as_ref().map(cursor)),
            ("OFFSET", self.offset.map(|offset| offset.to_string().into())),
            ("COUNT", Some(self.count.to_string().into())),
            ("MIN", self.min.map(bound)),
            ("MAX", self.max.map(bound)),
        ];
        let mut options: Vec<_> = valued.into_iter().filter(|(_, value)| value.is_some()).collect();
        options.extend(self.flags.iter().map(|&flag| (flag, None)));
        random.shuffle(&mut options);

        let mut command = command(&match &self.merged {
            None => "ZPAGE k0".to_owned(),
            Some(keys) => {
                keys.iter().fold(format!("ZMPAGE {}", keys.len()), |line, key| format!("{line} k{key}"))
            }
        });
        for (name, value) in options {
            command.arg(name).arg(value);
        }
        command
    }

    pub fn admits(&self, score: f64) -> bool {
        self.min.is_none_or(|min| score > min.score || score == min.score && !min.is_exclusive)
            && self.max.is_none_or(|max| score < max.score || score == max.score && !max.is_exclusive)
    }

    /// The entries of the keys that it names. One that keys share is there for each.
    pub fn entries(&self, sets: &[Vec<Entry>]) -> Vec<Entry> {
        let is_named = |key: usize| self.merged.as_ref().map_or(key == 0, |keys| keys.contains(&key));
        (0..sets.len()).filter(|&key| is_named(key)).flat_map(|key| sets[key].clone()).collect()
    }

    fn pin(&self, set: &[Entry]) -> Option<f64> {
        match &self.start {
            Start::Cursor(Some(at)) | Start::Before(Some(at)) if at.pin.is_some() => at.pin,
            _ if self.has("PIN") => {
                set.iter().map(|entry| entry.score).filter(|&score| self.admits(score)).reduce(f64::max)
            }
            _ => None,
        }
    }

    /// The page's indexes in `range`, and whether the walk goes on. Wide integers cannot overflow.
    fn slice(&self, range: &[Entry]) -> (usize, usize, bool) {
        let order = |entry: &Entry, at: &Position| entry.order(&at.entry, self.has("REV"));
        let upto = |at: &Position| range.iter().filter(|entry| order(entry, at).is_le()).count() as i128;
        let below = |at: &Position| range.iter().filter(|entry| order(entry, at).is_lt()).count() as i128;
        let (len, count, offset) =
            (range.len() as i128, self.count as i128, i128::from(self.offset.unwrap_or(0)));
        let forward = |from: i128| {
            let stop = self.until.as_ref().map_or(len, below);
            (from, (from + count).min(stop).max(from), from + count < stop)
        };
        let (from, to, more) = match &self.start {
            Start::Cursor(at) => forward(at.as_ref().map_or(0, upto) + offset),
            Start::Before(at) => {
                let (to, stop) =
                    (at.as_ref().map_or(len, below) - offset, self.until.as_ref().map_or(0, upto));
                ((to - count).max(stop).min(to), to, to - count > stop)
            }
            Start::Around(member) => match range.iter().position(|entry| entry.member == *member) {
                Some(index) => forward((index as i128 - (count - 1) / 2).min(len - count).max(0)),
                None => (0, 0, false),
            },
        };
        (from.clamp(0, len) as usize, to.clamp(0, len) as usize, more)
    }

    pub fn answer(&self, sets: &[Vec<Entry>], protocol: Protocol) -> Answer {
        let set = &self.entries(sets);
        let (rev, pin) = (self.has("REV"), self.pin(set));
        let is_in_range =
            |entry: &&Entry| self.admits(entry.score) && pin.is_none_or(|pin| entry.score <= pin);
        let mut range: Vec<Entry> = set.iter().filter(is_in_range).cloned().collect();
        range.sort_by(|a, b| a.order(b, rev));
        let with_shared = range.clone();
        range.dedup();
        let (from, to, more) = self.slice(&range);
        let page = range[from..to].to_vec();

        let position = |entry: &Entry| Position { entry: entry.clone(), pin };
        let cursor = |entry: &Entry| Reply::Cursor(position(entry).fields(rev));
        let edge =
            if matches!(self.start, Start::Before(_)) { page.first() } else { page.last() }.filter(|_| more);
        let items = page.iter().flat_map(|entry| {
            let is_earlier =
                |other: &&Entry| if rev { other.score > entry.score } else { other.score < entry.score };
            let mut parts = vec![Reply::Bytes(entry.member.clone())];
            parts.extend(self.has("WITHSCORES").then_some(Reply::Score(entry.score)));
            let flat_len = if protocol == Protocol::Resp2 { parts.len() } else { 1 };
            parts.extend(
                self.has("WITHRANKS").then(|| Reply::Integer(set.iter().filter(is_earlier).count() as i64)),
            );
            parts.extend(self.has("WITHCURSORS").then(|| cursor(entry)));
            if parts.len() == flat_len { parts } else { vec![Reply::List(parts)] }
        });
        let mut reply = vec![edge.map_or(Reply::Bytes("0".into()), cursor), Reply::List(items.collect())];

        if self.has("WITHINFO") {
            let offset = with_shared.iter().take_while(|&entry| Some(entry) != range.get(from)).count();
            let info = [
                ("total", Reply::Integer(with_shared.len() as i64)),
                ("offset", Reply::Integer(offset as i64)),
                ("first", page.first().map_or(Reply::Nil, cursor)),
                ("last", page.last().map_or(Reply::Nil, cursor)),
                ("has_prev", Reply::Integer((from > 0).into())),
                ("has_next", Reply::Integer((to < range.len()).into())),
            ];
            let flat =
                info.into_iter().flat_map(|(name, value)| [Reply::Bytes(name.into()), value]).collect();
            reply.push(if protocol == Protocol::Resp2 { Reply::List(flat) } else { Reply::Map(flat) });
        }
        Answer { next: edge.map(position), reply: Reply::List(reply), page }
    }
}

impl Reply {
    /// Reads `value` as the same kinds of thing that `self` holds, so that the two can be compared.
    pub fn read_alike(&self, value: Value) -> Self {
        let all = |like: &[Self], values: Vec<Value>| {
            assert_eq!(like.len(), values.len(), "expected {like:?}, got {values:?}");
            like.iter().zip(values).map(|(like, value)| like.read_alike(value)).collect()
        };
        match (self, value) {
            (Self::Score(_), score @ (Value::BulkString(_) | Value::Double(_))) => Self::Score(parse(score)),
            (Self::Cursor(_), Value::BulkString(text)) if text != b"0" => {
                Self::Cursor(cursor_json(str::from_utf8(&text).unwrap()))
            }
            (Self::List(like), Value::Array(values)) => Self::List(all(like, values)),
            (Self::Map(like), Value::Map(pairs)) => {
                Self::Map(all(like, pairs.into_iter().flat_map(<[Value; 2]>::from).collect()))
            }
            (_, Value::Nil) => Self::Nil,
            (_, Value::BulkString(bytes)) => Self::Bytes(bytes),
            (_, Value::Int(integer)) => Self::Integer(integer),
            (_, value) => panic!("expected {self:?}, got {value:?}"),
        }
    }
}
