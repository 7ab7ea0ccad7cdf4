//! A call, and its arguments.

use std::time::SystemTime;

use crate::filter::Filter;
use crate::{Bytes, Entry, json_cursor};

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub score: f64,
    pub is_exclusive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub entry: Entry,
    pub pin: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Start {
    Cursor(Option<Position>),
    Before(Option<Position>),
    Around(Bytes),
}

#[derive(Clone, Debug)]
pub struct Query {
    /// Numbers of keys, maybe repeated, for `ZMPAGE`. `None` is `ZPAGE` on key 0.
    pub merged: Option<Vec<usize>>,
    pub start: Start,
    /// Gives `$` in place of a start with no position.
    pub is_from_now: bool,
    pub until: Option<Position>,
    pub offset: Option<i64>,
    pub count: usize,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    /// The unit, and how many of it make a second.
    pub due: Option<(&'static str, f64)>,
    pub filters: Vec<Filter>,
    pub budget: Option<usize>,
    pub patterns: Vec<&'static str>,
    /// The snapshot that its cursors name.
    pub snapshot: Option<String>,
    /// The options that take no value.
    pub flags: Vec<&'static str>,
}

impl Bound {
    pub fn is_under(self, number: f64) -> bool {
        number > self.score || number == self.score && !self.is_exclusive
    }

    pub fn is_over(self, number: f64) -> bool {
        number < self.score || number == self.score && !self.is_exclusive
    }

    pub fn text(self) -> Bytes {
        format!("{}{:?}", if self.is_exclusive { "(" } else { "" }, self.score).into()
    }
}

impl Position {
    pub fn fields(&self, rev: bool) -> serde_json::Value {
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

    pub fn cursor_fields(&self, position: &Position) -> serde_json::Value {
        let mut fields = position.fields(self.has("REV"));
        if let Some(snapshot) = &self.snapshot {
            (fields["moment"], fields["v"]) = (snapshot.as_str().into(), 2.into());
        }
        fields
    }

    pub fn is_backward(&self) -> bool {
        matches!(self.start, Start::Before(_))
    }

    pub fn position(&self) -> Option<&Position> {
        match &self.start {
            Start::Cursor(at) | Start::Before(at) => at.as_ref(),
            Start::Around(_) => None,
        }
    }

    /// Makes it the call that continues from `at`.
    pub fn go_on_from(&mut self, at: Option<Position>) {
        self.start = if self.is_backward() { Start::Before(at) } else { Start::Cursor(at) };
        self.is_from_now = false;
    }

    /// Each once, in the order of the call.
    pub fn keys(&self) -> Vec<String> {
        let keys = self.merged.clone().unwrap_or(vec![0]);
        let firsts = keys.iter().enumerate().filter(|&(at, key)| !keys[..at].contains(key));
        firsts.map(|(_, key)| format!("k{key}")).collect()
    }

    /// No score in use is near the clock, so it does not matter when this is asked.
    pub fn admits(&self, score: f64) -> bool {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        self.min.is_none_or(|min| min.is_under(score))
            && self.max.is_none_or(|max| max.is_over(score))
            && self.due.is_none_or(|(_, per_second)| score <= now() * per_second)
    }

    /// The options come in an order that `random` picks.
    pub fn argv(&self, random: &mut fastrand::Rng) -> Vec<Bytes> {
        let cursor = |at: &Position| json_cursor(&self.cursor_fields(at)).into_bytes();
        let anywhere = Position { entry: Entry::new(0.0, "anywhere"), pin: None };
        let from = self.position().map(cursor).or(self.is_from_now.then(|| "$".into()));
        let valued = [
            match &self.start {
                Start::Cursor(_) => ("CURSOR", from),
                Start::Before(_) => ("BEFORE", from.or(Some("0".into()))),
                Start::Around(member) => ("AROUND", Some(member.clone())),
            },
            ("ASOF", self.snapshot.as_ref().filter(|_| self.position().is_none()).map(|_| cursor(&anywhere))),
            ("UNTIL", self.until.as_ref().map(cursor)),
            ("OFFSET", self.offset.map(|offset| offset.to_string().into())),
            ("COUNT", Some(self.count.to_string().into())),
            ("MIN", self.min.map(Bound::text)),
            ("MAX", self.max.map(Bound::text)),
            ("DUE", self.due.map(|(unit, _)| unit.into())),
            ("LAG", self.due.filter(|_| random.bool()).map(|_| "250".into())),
            ("MAXSCAN", self.budget.map(|budget| budget.to_string().into())),
        ];
        let mut options: Vec<Vec<Bytes>> =
            valued.into_iter().filter_map(|(name, value)| Some(vec![name.into(), value?])).collect();
        options.extend(self.flags.iter().map(|&flag| vec![flag.into()]));
        options.extend(self.filters.iter().map(Filter::words));
        // Their order is that of the values.
        options.push(self.patterns.iter().flat_map(|&pattern| ["GET".into(), pattern.into()]).collect());
        random.shuffle(&mut options);

        let head = match &self.merged {
            None => "ZPAGE k0".to_owned(),
            Some(keys) => {
                keys.iter().fold(format!("ZMPAGE {}", keys.len()), |line, key| format!("{line} k{key}"))
            }
        };
        head.split(' ').map(Bytes::from).chain(options.concat()).collect()
    }
}
