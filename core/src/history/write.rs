//! Reads a command that is about to run for the entries that it may change.
//!
//! The server has not checked the command yet, so it may have any arguments, and may never run. To take in
//! too much is harmless. To miss something loses the key's moments, and gives no wrong page.

use std::ops::Range;

use crate::order::{Cut, Direction, Score, Span};

/// A command's arguments, which start with its name.
pub trait Arguments {
    /// How many there are.
    fn count(&self) -> usize;

    /// The argument at `index`, or nothing if there is none.
    fn get(&self, index: usize) -> &[u8];
}

impl<T: AsRef<[u8]>> Arguments for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> &[u8] {
        self[..].get(index).map_or(b"", AsRef::as_ref)
    }
}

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
    Restore,
    /// Any command of another module.
    OfModule,
    Script,
    Multi,
    Exec,
    Discard,
}

/// What a command may do to one of its keys.
#[derive(Debug, PartialEq)]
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
    /// It changes no entry of a key that exists, without the server handing that over first.
    Nothing,
    /// There is no telling.
    Anything,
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
            b'D' => among(&[("DISCARD", Self::Discard)]),
            b'E' => among(&[("EXEC", Self::Exec), ("EVAL", Self::Script), ("EVALSHA", Self::Script)]),
            b'F' => among(&[("FCALL", Self::Script)]),
            b'G' => among(&[("GEOADD", Self::Geoadd)]),
            b'M' => among(&[("MULTI", Self::Multi)]),
            b'R' => among(&[
                ("RESET", Self::Discard),
                ("RESTORE", Self::Restore),
                ("RESTORE-ASKING", Self::Restore),
            ]),
            _ => None,
        }
    }

    /// The places of the arguments that may be keys that it writes.
    pub fn keys(self, args: &impl Arguments) -> Range<usize> {
        let (first, end) = match self {
            Self::Script | Self::Multi | Self::Exec | Self::Discard => (0, 0),
            Self::BlockingPop(_) => (1, args.count().saturating_sub(1)),
            Self::MultiPop(at) => (at + 1, (at + 1).saturating_add(integer(args.get(at)).unwrap_or(0))),
            Self::OfModule => (1, args.count()),
            _ => (1, 2),
        };
        first..end.min(args.count())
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
                    _ => Write::Nothing,
                }
            }
            Self::RemoveByLex => Write::Lex(args.get(2), args.get(3)),
            Self::Pop(end) => pop(end, args.get(2)),
            Self::BlockingPop(end) => pop(end, b"1"),
            Self::MultiPop(_) => {
                let at = self.keys(args).end;
                pop(Direction::from_rev(is_any(at, &["MAX"])), args.get(at + 2))
            }
            Self::OfModule => Write::Anything,
            Self::Restore | Self::Script | Self::Multi | Self::Exec | Self::Discard => Write::Nothing,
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
