//! An open key as a [`SortedSet`].

use std::iter;
use std::ops::Range;

use zpage_core::error::{Error, Result};
use zpage_core::host::{Listed, Listing, ScanStart, SortedSet};
use zpage_core::order::{Direction, Entry, Score, Side};

use super::call_error;
use super::resp::{self, RespReader, Value};
use crate::api::{self, CallError, CallReply, Query, Zset};

pub struct Set<'k, 'a>(pub Zset<'k, 'a>);

impl<'a> SortedSet for Set<'_, 'a> {
    type Listing = RangeReply<'a>;

    fn size(&self) -> usize {
        self.0.len()
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        Score::new(self.0.score(member)?)
    }

    fn scan(&mut self, from: ScanStart, direction: Direction) {
        let (far_side, is_descending) = (direction.far_side(), direction == Direction::Descending);
        match from {
            ScanStart::Tie(score, side) => {
                self.0.iterate_from_score(score.get(), side == far_side, is_descending)
            }
            ScanStart::Member(member, side) => {
                self.0.iterate_from_member(member, side == far_side, is_descending)
            }
        }
    }

    #[inline(always)]
    fn entry(&mut self) -> Option<Entry<'_>> {
        let (score, member) = self.0.element()?;
        Some(Entry { score: Score::new(score)?, member })
    }

    #[inline(always)]
    fn entry_as_read(&self) -> Option<Entry<'_>> {
        let (score, member) = self.0.copied_element()?;
        Some(Entry { score: Score::new(score)?, member })
    }

    #[inline(always)]
    fn step(&mut self) -> bool {
        self.0.step()
    }

    #[inline(always)]
    fn take_while(&mut self, mut take: impl FnMut(Entry) -> bool) -> bool {
        self.0.take_while(|(score, member)| {
            Score::new(score).is_some_and(|score| take(Entry { score, member }))
        })
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        let exclusive = if side == Side::Below { "(" } else { "" };
        let max = match score.as_integer() {
            Some(integer) => [exclusive, itoa::Buffer::new().format(integer)].concat(),
            // This is the shortest decimal that reads back to the same bits. Valkey refuses hex floats.
            None => format!("{exclusive}{:e}", score.get()),
        };
        count(self.0.zcount(b"-inf", max.as_bytes()), Query::Zcount)
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        count(self.0.zrank(member), Query::Zrank)
    }

    // It lists by rank, because `BYSCORE LIMIT` walks its whole offset on older servers.
    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<RangeReply<'a>> {
        let reply = self.0.zrange(indexes, direction == Direction::Descending, with_scores);
        let reply = reply.map_err(|error| call_error(error, Query::Zrange.name(), ""))?;
        match reply.resp() {
            [b'*', b'1'..=b'9', ..] => Ok(RangeReply { reply, with_scores }),
            _ => Err(Error::FailedCommand(Query::Zrange.name())),
        }
    }
}

fn count(reply: Result<CallReply, CallError>, query: Query) -> Result<usize> {
    match RespReader(reply.map_err(|error| call_error(error, query.name(), ""))?.resp()).next() {
        Some(Value::Integer(digits)) => resp::leading_number(digits).map(|(count, _)| count),
        _ => None,
    }
    .ok_or_else(|| Error::FailedCommand(query.name()))
}

/// The reply of a `ZRANGE`.
pub struct RangeReply<'a> {
    pub reply: CallReply<'a>,
    with_scores: bool,
}

impl Listing for RangeReply<'_> {
    fn bytes(&self) -> usize {
        self.reply.resp().len()
    }

    fn items(&self) -> impl Iterator<Item = Listed<'_>> {
        let mut values = RespReader(self.reply.resp());
        let mut text = move || if let Some(Value::Text(text)) = values.next() { Some(text) } else { None };
        iter::from_fn(move || Some((text()?, if self.with_scores { Some(text()?) } else { None })))
    }

    fn last(&self) -> Option<Listed<'_>> {
        if !api::parses_every_reply() {
            return self.items().last();
        }
        // In RESP3 a member and its score are one element.
        let mut values = RespReader(self.reply.element_from_end(0)?);
        match (values.next()?, values.next()) {
            (Value::Text(member), Some(Value::Text(score))) => Some((member, Some(score))),
            (Value::Text(member), None) if !self.with_scores => Some((member, None)),
            (Value::Text(score), None) => match RespReader(self.reply.element_from_end(1)?).next()? {
                Value::Text(member) => Some((member, Some(score))),
                _ => None,
            },
            _ => None,
        }
    }
}
