//! Reads a command that is about to run for the entries that it may change.
//!
//! The server has not checked the command yet, so it may have any arguments, and may never run. To take in
//! too much is harmless. To miss something loses the key's moments, and gives no wrong page.

use std::ops::Range;

use crate::history::server::Arguments;
use crate::order::{Cut, Direction, Score, Span};

/// The commands that history must know of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Zadd,
    Zincrby,
    Geoadd,
    Zrem,
    RemoveByRank,
    RemoveByScore,
    RemoveByLex,
    Pop(Direction),
    BlockingPop(Direction),
    /// `ZMPOP` or `BZMPOP`, with the place of its `numkeys`.
    MultiPop(usize),
    /// It puts a whole set at the key in this place, and raises no event of a sorted set.
    Replace(usize),
    /// Any command of another module.
    OfModule,
    /// Any other command in a transaction. It may be one of the above under another name.
    Unknown,
    Multi,
    Exec,
}

/// What a command may do to one of its keys.
#[derive(Clone, Copy)]
pub enum Write<'a> {
    /// It may change the members that are every `step` arguments from `first`, and may add them if `adds`.
    Members {
        first: usize,
        step: usize,
        adds: bool,
    },
    /// It removes from one rank to another, both inclusive, and counted from the end if negative.
    Ranks(i64, i64),
    Scores(Span<'static>),
    /// It removes between these two, which are written as for `ZRANGEBYLEX`.
    Lex(&'a [u8], &'a [u8]),
    /// It removes between two scores that are written in a form which only the server reads, if any.
    UnknownScores,
    Replacement,
    Nothing,
}

impl Write<'_> {
    /// Whether it removes entries that it does not name.
    pub fn is_range(self) -> bool {
        !matches!(self, Self::Members { .. } | Self::Replacement | Self::Nothing)
    }
}

impl Verb {
    /// Every command of the server comes here, so most must be turned away at a glance.
    #[inline]
    pub fn of(name: &[u8]) -> Option<Self> {
        use Direction::{Ascending, Descending};
        let among = |known: &[(&str, Self)]| {
            known.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes())).map(|&(_, verb)| verb)
        };
        match name.first()?.to_ascii_uppercase() {
            b'Z' => among(&[
                ("ZADD", Self::Zadd),
                ("ZINCRBY", Self::Zincrby),
                ("ZREM", Self::Zrem),
                ("ZREMRANGEBYRANK", Self::RemoveByRank),
                ("ZREMRANGEBYSCORE", Self::RemoveByScore),
                ("ZREMRANGEBYLEX", Self::RemoveByLex),
                ("ZPOPMIN", Self::Pop(Ascending)),
                ("ZPOPMAX", Self::Pop(Descending)),
                ("ZMPOP", Self::MultiPop(1)),
            ]),
            b'B' => among(&[
                ("BZPOPMIN", Self::BlockingPop(Ascending)),
                ("BZPOPMAX", Self::BlockingPop(Descending)),
                ("BZMPOP", Self::MultiPop(2)),
            ]),
            b'C' => among(&[("COPY", Self::Replace(2))]),
            b'E' => among(&[("EXEC", Self::Exec)]),
            b'G' => among(&[("GEOADD", Self::Geoadd)]),
            b'M' => among(&[("MULTI", Self::Multi), ("MOVE", Self::Replace(1))]),
            b'R' => among(&[
                ("RENAME", Self::Replace(2)),
                ("RENAMENX", Self::Replace(2)),
                ("RESTORE", Self::Replace(1)),
                ("RESTORE-ASKING", Self::Replace(1)),
            ]),
            _ => None,
        }
    }

    /// The places of the arguments that may be keys that it writes.
    pub fn keys(self, args: &impl Arguments) -> Range<usize> {
        let (first, end) = match self {
            Self::Multi | Self::Exec => (0, 0),
            // No command that adds or rescores is that short.
            Self::Unknown if args.count() < 4 => (0, 0),
            Self::BlockingPop(_) => (1, args.count().saturating_sub(1)),
            Self::MultiPop(at) => (at + 1, (at + 1).saturating_add(integer(args.get(at)).unwrap_or(0))),
            Self::Replace(at) => (at, at + 1),
            Self::OfModule => (1, args.count()),
            _ => (1, 2),
        };
        first..end.min(args.count())
    }

    /// Whether all that it can do is remove entries.
    pub fn only_removes(self) -> bool {
        !matches!(
            self,
            Self::Zadd | Self::Zincrby | Self::Geoadd | Self::Replace(_) | Self::OfModule | Self::Unknown
        )
    }

    /// What it may do to each of those keys.
    pub fn write(self, args: &impl Arguments) -> Write<'_> {
        let is_any = |at: usize, words: &[&str]| {
            words.iter().any(|word| args.get(at).eq_ignore_ascii_case(word.as_bytes()))
        };
        let after_flags = || {
            (2..args.count()).find(|&at| !is_any(at, &["NX", "XX", "GT", "LT", "CH", "INCR"])).unwrap_or(2)
        };
        let pop = |end: Direction, count: &[u8]| match integer::<i64>(count).unwrap_or(1) {
            count @ 1.. => end.pick(Write::Ranks(0, count - 1), Write::Ranks(-count, -1)),
            _ => Write::Nothing,
        };
        match self {
            Self::Zadd | Self::Zincrby => Write::Members { first: after_flags() + 1, step: 2, adds: true },
            Self::Geoadd => Write::Members { first: after_flags() + 2, step: 3, adds: true },
            Self::Zrem => Write::Members { first: 2, step: 1, adds: false },
            Self::RemoveByRank => match (integer(args.get(2)), integer(args.get(3))) {
                (Some(start), Some(stop)) => Write::Ranks(start, stop),
                _ => Write::Nothing,
            },
            Self::RemoveByScore => {
                match (bound(args.get(2), Direction::Ascending), bound(args.get(3), Direction::Descending)) {
                    (Some(low), Some(high)) => Write::Scores(Span { low, high }),
                    _ => Write::UnknownScores,
                }
            }
            Self::RemoveByLex => Write::Lex(args.get(2), args.get(3)),
            Self::Pop(end) => pop(end, args.get(2)),
            Self::BlockingPop(end) => pop(end, b"1"),
            Self::MultiPop(_) => {
                let at = self.keys(args).end;
                pop(Direction::from_rev(is_any(at, &["MAX"])), args.get(at + 2))
            }
            Self::Unknown => Write::Members { first: 3, step: 1, adds: false },
            Self::Replace(_) => Write::Replacement,
            Self::OfModule | Self::Multi | Self::Exec => Write::Nothing,
        }
    }
}

/// What a keyspace event of a sorted set says has happened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// Members were added or rescored.
    Addition,
    Removal,
    /// The first entry of a pop has gone, and the others are still to go.
    Pop,
    /// A `STORE` command has made the key. The server has handed over the old set, if there was one.
    Store,
    Unknown,
}

impl Event {
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"zadd" | b"zincr" => Self::Addition,
            b"zrem" | b"zremrangebyrank" | b"zremrangebyscore" | b"zremrangebylex" => Self::Removal,
            b"zpopmin" | b"zpopmax" => Self::Pop,
            _ if name.ends_with(b"store") => Self::Store,
            _ => Self::Unknown,
        }
    }
}

fn integer<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text.get(..text.len().min(24))?).ok()?.parse().ok()
}

/// The server passes over spaces before a bound, and reads an empty one as 0.
fn bound(text: &[u8], inward: Direction) -> Option<Cut<'static>> {
    let number = text.strip_prefix(b"(").unwrap_or(text).trim_ascii_start();
    let score = Score::parse(if number.is_empty() { b"0" } else { number })?;
    Some(if text.starts_with(b"(") { Cut::after_tie(score, inward) } else { Cut::before_tie(score, inward) })
}
