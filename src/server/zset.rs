//! A key of the server as a [`SortedSet`].

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::NonNull;

use redis_module::raw::{self, RedisModuleKey};

use super::OK;
use super::call::{CallReply, Value};
use super::context::Context;
use super::string::{OwnedStr, Str};
use crate::error::{Error, Result};
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Direction, Entry, Score, Side};
use crate::paging::{Entries, Listing, SortedSet};

/// An open sorted set. The clock stands still during a command, so it cannot expire meanwhile.
pub struct Zset<'a> {
    ctx: Context<'a>,
    name: Str<'a>,
    key: NonNull<RedisModuleKey>,
    /// The way the scan was started. The server's iterator must never be turned round.
    direction: Direction,
    current: Option<(Score, OwnedStr)>,
}

impl<'a> Zset<'a> {
    /// `None` for a missing key.
    pub fn open(ctx: Context<'a>, name: Str<'a>) -> Result<Option<Self>> {
        // SAFETY: the context and the name are live.
        let key =
            unsafe { api!(RedisModule_OpenKey(ctx.as_ptr(), name.as_ptr(), raw::REDISMODULE_READ as c_int)) };
        let Some(key) = NonNull::new(key) else {
            return Ok(None);
        };
        let zset = Self { ctx, name, key, direction: Ascending, current: None };
        // SAFETY: the key is open. The type stays an integer, since servers keep adding types.
        let key_type = unsafe { api!(RedisModule_KeyType(key.as_ptr())) };
        if key_type == raw::REDISMODULE_KEYTYPE_ZSET as c_int {
            Ok(Some(zset))
        } else {
            Err(Error::WrongType)
        }
    }

    /// A copy of the element under the iterator. At its end the iterator gives its last one again.
    #[inline(always)]
    fn element(&self) -> Option<(Score, OwnedStr)> {
        let mut score = 0.0;
        // SAFETY: the key is an open sorted set, and the element is a new string for the caller.
        let member = unsafe {
            OwnedStr::from_raw(api!(RedisModule_ZsetRangeCurrentElement(self.key.as_ptr(), &mut score)))
        };
        Score::new(score).zip(member)
    }

    /// Moves the iterator, unless it is on its last element.
    fn step(&mut self) -> bool {
        // SAFETY: the key is an open sorted set. Without an iterator these do nothing.
        unsafe {
            match self.direction {
                Ascending => api!(RedisModule_ZsetRangeNext(self.key.as_ptr())) != 0,
                Descending => api!(RedisModule_ZsetRangePrev(self.key.as_ptr())) != 0,
            }
        }
    }

    fn begin(&mut self, status: c_int, direction: Direction) {
        assert_eq!(status, OK, "the server refused to iterate over a sorted set");
        self.direction = direction;
        // SAFETY: the key is an open sorted set.
        let is_empty = unsafe { api!(RedisModule_ZsetRangeEndReached(self.key.as_ptr())) } != 0;
        self.current = if is_empty { None } else { self.element() };
    }
}

impl<'a> SortedSet for Zset<'a> {
    type Listing = RangeReply<'a>;

    fn len(&self) -> usize {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_ValueLength(self.key.as_ptr())) }
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        let (member, mut score) = (OwnedStr::new(member), 0.0);
        // SAFETY: the key is an open sorted set, and the member is live.
        let status =
            unsafe { api!(RedisModule_ZsetScore(self.key.as_ptr(), member.as_str().as_ptr(), &mut score)) };
        Score::new(score).filter(|_| status == OK)
    }

    fn scan_from_tie(&mut self, score: Score, side: Side, direction: Direction) {
        let (key, score, inf) = (self.key.as_ptr(), score.get(), f64::INFINITY);
        let skip_tie = c_int::from(side == direction.far_side());
        // SAFETY: the key is an open sorted set.
        let status = unsafe {
            match direction {
                Ascending => api!(RedisModule_ZsetFirstInScoreRange(key, score, inf, skip_tie, 0)),
                Descending => api!(RedisModule_ZsetLastInScoreRange(key, -inf, score, 0, skip_tie)),
            }
        };
        self.begin(status, direction);
    }

    fn scan_from_member(&mut self, member: &[u8], side: Side, direction: Direction) {
        let bracket = if side == direction.far_side() { b"(" } else { b"[" };
        let start = OwnedStr::new(&[bracket, member].concat());
        let end = OwnedStr::new(direction.pick(b"+", b"-"));
        let (key, start, end) = (self.key.as_ptr(), start.as_str().as_ptr(), end.as_str().as_ptr());
        // SAFETY: the key is an open sorted set, and the server copies both ends.
        let status = unsafe {
            match direction {
                Ascending => api!(RedisModule_ZsetFirstInLexRange(key, start, end)),
                Descending => api!(RedisModule_ZsetLastInLexRange(key, end, start)),
            }
        };
        self.begin(status, direction);
    }

    fn current(&self) -> Option<Entry<'_>> {
        let (score, member) = self.current.as_ref()?;
        Some(Entry { score: *score, member: member.bytes() })
    }

    fn advance(&mut self) {
        self.current = if self.step() { self.element() } else { None };
    }

    // Most pages are read here. It spares the copy of the entry after the page.
    #[inline(never)]
    fn drain(&mut self, count: usize, into: &mut Entries) -> bool {
        let mut next = self.current.take();
        while let Some((score, member)) = next {
            into.push(Entry { score, member: member.bytes() });
            // Freed first, so that the allocator hands the same block straight back.
            drop(member);
            let has_more = self.step();
            if !has_more || into.len() == count {
                return has_more;
            }
            next = self.element();
        }
        false
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        let exclusive = if side == Side::Below { "(" } else { "" };
        // The shortest decimal that reads back to the same bits. Valkey refuses hex floats.
        let max = OwnedStr::new(format!("{exclusive}{:e}", score.get()).as_bytes());
        let min = OwnedStr::new(b"-inf");
        self.ctx.call(c"ZCOUNT", &[self.name, min.as_str(), max.as_str()])?.to_count()
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        self.ctx.call(c"ZRANK", &[self.name, OwnedStr::new(member).as_str()])?.to_count()
    }

    // By rank, because `BYSCORE LIMIT` walks its whole offset on older servers.
    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<RangeReply<'a>> {
        let (first, last) = (OwnedStr::from_index(indexes.start), OwnedStr::from_index(indexes.end - 1));
        let rev = (direction == Descending).then(|| OwnedStr::new(b"REV"));
        let scores = with_scores.then(|| OwnedStr::new(b"WITHSCORES"));
        let mut args = Vec::with_capacity(5);
        args.extend([self.name, first.as_str(), last.as_str()]);
        args.extend(rev.iter().chain(&scores).map(OwnedStr::as_str));
        Ok(RangeReply { reply: self.ctx.call(c"ZRANGE", &args)?, with_scores })
    }
}

impl Drop for Zset<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the handle's one owner. Closing it also stops its iterator.
        unsafe { api!(RedisModule_CloseKey(self.key.as_ptr())) }
    }
}

/// The reply of a `ZRANGE`.
pub struct RangeReply<'a> {
    pub reply: CallReply<'a>,
    with_scores: bool,
}

impl RangeReply<'_> {
    /// Part 0 of an entry is its member and part 1 its score. They come in pairs in RESP3 only.
    fn part(&self, index: usize, part: usize) -> Option<Value<'_>> {
        let all = self.reply.value();
        let width = 1 + usize::from(self.with_scores);
        all.element(index)?.element(part).or_else(|| all.element(index * width + part))
    }
}

impl Listing for RangeReply<'_> {
    fn member(&self, index: usize) -> Result<&[u8]> {
        self.part(index, 0).and_then(Value::bytes).ok_or_else(|| self.reply.unexpected())
    }

    fn score(&self, index: usize) -> Option<Score> {
        if self.with_scores { self.part(index, 1)?.score() } else { None }
    }
}
