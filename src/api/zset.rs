//! An open key, and an open sorted set with its iterator.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use redis_module::raw::{self, RedisModuleKey};

use super::OK;
use super::call::{CallError, CallFlags, CallReply, Query};
use super::context::Context;
use super::string::{OwnedStr, Str};

/// A handle, and whether the module must close it.
pub(super) struct Key(NonNull<RedisModuleKey>, bool);

/// A look-up that is neither a hit nor a miss, and no use of the key. Old servers ignore these flags.
pub(super) const UNCOUNTED: u32 = raw::REDISMODULE_OPEN_KEY_NOTOUCH | raw::REDISMODULE_OPEN_KEY_NOSTATS;
/// The same, and a miss sends no keyspace event.
pub(super) const QUIET: u32 = UNCOUNTED | raw::REDISMODULE_OPEN_KEY_NONOTIFY;
/// A look-up that runs no callback, if [`Key::can_be_inert`]. An expired key is missing, and is not deleted.
pub(super) const INERT: u32 = raw::REDISMODULE_OPEN_KEY_NONOTIFY | raw::REDISMODULE_OPEN_KEY_NOEXPIRE;

impl Key {
    pub fn can_be_inert() -> bool {
        // SAFETY: it takes no arguments.
        has_api!(RedisModule_GetOpenKeyModesAll)
            && unsafe { api!(RedisModule_GetOpenKeyModesAll()) } as u32 & INERT == INERT
    }

    /// `None` for a missing key.
    ///
    /// # Safety
    /// Until the key is dropped, nothing is looked up that may be missing or expired, this key
    /// included if another is open, unless that look-up is [`INERT`]. Either runs the callbacks of other
    /// modules, which can delete keys.
    pub unsafe fn open(ctx: Context, name: Str, flags: u32) -> Option<Self> {
        let mode = raw::REDISMODULE_READ | flags;
        // SAFETY: the context and the name are live.
        NonNull::new(unsafe { api!(RedisModule_OpenKey(ctx.as_ptr(), name.as_ptr(), mode as c_int)) })
            .map(|handle| Self(handle, true))
    }

    /// # Safety
    /// `handle` is null, or a key that the server keeps open for as long as this lives.
    pub unsafe fn lent(handle: *mut RedisModuleKey) -> Option<Self> {
        NonNull::new(handle).map(|handle| Self(handle, false))
    }

    /// The type stays an integer, since servers keep adding types.
    pub fn raw_type(&self) -> isize {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_KeyType(self.0.as_ptr())) as isize }
    }

    pub fn len(&self) -> usize {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_ValueLength(self.0.as_ptr())) }
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        if self.1 {
            // SAFETY: this is the handle's one owner. Closing it also stops its iterator.
            unsafe { api!(RedisModule_CloseKey(self.0.as_ptr())) }
        }
    }
}

/// A score and a member that the server has copied out of a sorted set.
struct Element {
    score: f64,
    /// These belong to the string below. They are kept, because asking for them is a call to the server.
    bytes: NonNull<[u8]>,
    _member: OwnedStr,
}

impl Element {
    #[inline(always)]
    fn get(&self) -> (f64, &[u8]) {
        // SAFETY: the string stays while `self` is borrowed.
        (self.score, unsafe { self.bytes.as_ref() })
    }
}

/// An open sorted set, which borrows the keys for `'k`. The clock stands still during a command, so
/// it cannot expire meanwhile.
pub struct Zset<'k, 'a> {
    ctx: Context<'a>,
    name: Str<'k>,
    key: Key,
    /// The direction in which the iterator was started. It must never be turned round.
    is_descending: bool,
    /// At its end the server's iterator would give its last element again.
    is_on_element: bool,
    /// The element under the iterator, once it has been copied out.
    element: Option<Element>,
    keys: PhantomData<&'k mut ()>,
}

impl<'k, 'a> Zset<'k, 'a> {
    /// `None` if it has another type.
    ///
    /// # Safety
    /// `key` was opened by `name`, and the conditions of [`Key::open`] hold for `'k`.
    pub(super) unsafe fn new(ctx: Context<'a>, name: Str<'k>, key: Key) -> Option<Self> {
        (key.raw_type() == raw::REDISMODULE_KEYTYPE_ZSET).then(|| Self {
            ctx,
            name,
            key,
            is_descending: false,
            is_on_element: false,
            element: None,
            keys: PhantomData,
        })
    }

    pub fn len(&self) -> usize {
        self.key.len()
    }

    /// Whether its time to live has run out.
    pub fn has_expired(&self) -> bool {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_GetExpire(self.key.0.as_ptr())) == 0 }
    }

    pub fn score(&self, member: &[u8]) -> Option<f64> {
        let (member, mut score) = (OwnedStr::new(member), 0.0);
        // SAFETY: the key is an open sorted set, and the member is live.
        let status = unsafe { api!(RedisModule_ZsetScore(self.key.0.as_ptr(), member.as_ptr(), &mut score)) };
        (status == OK).then_some(score)
    }

    /// Starts the iterator at a score.
    pub fn iterate_from_score(&mut self, score: f64, is_exclusive: bool, is_descending: bool) {
        let (key, inf, exclusive) = (self.key.0.as_ptr(), f64::INFINITY, c_int::from(is_exclusive));
        // SAFETY: the key is an open sorted set.
        let status = unsafe {
            match is_descending {
                false => api!(RedisModule_ZsetFirstInScoreRange(key, score, inf, exclusive, 0)),
                true => api!(RedisModule_ZsetLastInScoreRange(key, -inf, score, 0, exclusive)),
            }
        };
        self.begin(status, is_descending);
    }

    /// Starts the iterator at a member, taking no notice of scores.
    pub fn iterate_from_member(&mut self, member: &[u8], is_exclusive: bool, is_descending: bool) {
        let start = OwnedStr::new(&[if is_exclusive { b"(" } else { b"[" }, member].concat());
        let (key, end) = (self.key.0.as_ptr(), OwnedStr::new(if is_descending { b"-" } else { b"+" }));
        // SAFETY: the key is an open sorted set, and the server copies both ends.
        let status = unsafe {
            match is_descending {
                false => api!(RedisModule_ZsetFirstInLexRange(key, start.as_ptr(), end.as_ptr())),
                true => api!(RedisModule_ZsetLastInLexRange(key, end.as_ptr(), start.as_ptr())),
            }
        };
        self.begin(status, is_descending);
    }

    /// The score and the member under the iterator.
    #[inline(always)]
    pub fn element(&mut self) -> Option<(f64, &[u8])> {
        if self.element.is_none() && self.is_on_element {
            self.element = self.copy_element();
        }
        self.copied_element()
    }

    /// The same, if [`Self::element`] has been asked for it.
    #[inline(always)]
    pub fn copied_element(&self) -> Option<(f64, &[u8])> {
        self.element.as_ref().map(Element::get)
    }

    /// Moves the iterator on, and says whether it stands on an element.
    #[inline(always)]
    pub fn step(&mut self) -> bool {
        self.element = None;
        self.is_on_element = self.is_on_element && self.advance();
        self.is_on_element
    }

    /// Passes on the element under the iterator and steps past it, until `take` returns false. Says whether
    /// the iterator then stands on an element.
    #[inline(always)]
    pub fn take_while(&mut self, mut take: impl FnMut((f64, &[u8])) -> bool) -> bool {
        self.element();
        let Some(mut element) = self.element.take() else { return false };
        self.is_on_element = loop {
            let goes_on = take(element.get());
            drop(element);
            let has_more = self.advance();
            match (goes_on && has_more).then(|| self.copy_element()).flatten() {
                Some(next) => element = next,
                None => break has_more,
            }
        };
        self.is_on_element
    }

    pub fn zcount(&self, min: &[u8], max: &[u8]) -> Result<CallReply<'a>, CallError> {
        self.call(
            CallFlags::Plain,
            Query::Zcount,
            &[self.name, OwnedStr::new(min).as_str(), OwnedStr::new(max).as_str()],
        )
    }

    pub fn zrank(&self, member: &[u8]) -> Result<CallReply<'a>, CallError> {
        self.call(CallFlags::Plain, Query::Zrank, &[self.name, OwnedStr::new(member).as_str()])
    }

    /// `indexes` is not empty. The reply is in the client's protocol.
    pub fn zrange(
        &self,
        indexes: Range<usize>,
        is_rev: bool,
        with_scores: bool,
    ) -> Result<CallReply<'a>, CallError> {
        let (first, last) = (OwnedStr::from_index(indexes.start), OwnedStr::from_index(indexes.end - 1));
        let options =
            [is_rev.then(|| OwnedStr::new(b"REV")), with_scores.then(|| OwnedStr::new(b"WITHSCORES"))];
        let (mut args, mut len) = ([self.name, first.as_str(), last.as_str(), self.name, self.name], 3);
        for option in options.iter().flatten() {
            args[len] = option.as_str();
            len += 1;
        }
        self.call(CallFlags::Relayable, Query::Zrange, &args[..len])
    }

    #[inline(always)]
    fn copy_element(&self) -> Option<Element> {
        let mut score = 0.0;
        // SAFETY: the key is an open sorted set, and the element is a new string for the caller.
        let member = unsafe {
            OwnedStr::from_raw(api!(RedisModule_ZsetRangeCurrentElement(self.key.0.as_ptr(), &mut score)))
        }?;
        Some(Element { score, bytes: member.as_str().bytes().into(), _member: member })
    }

    #[inline(always)]
    fn advance(&self) -> bool {
        // SAFETY: the key is an open sorted set. Without an iterator these do nothing.
        unsafe {
            match self.is_descending {
                false => api!(RedisModule_ZsetRangeNext(self.key.0.as_ptr())) != 0,
                true => api!(RedisModule_ZsetRangePrev(self.key.0.as_ptr())) != 0,
            }
        }
    }

    /// The one key among `args` is this one.
    fn call(&self, flags: CallFlags, query: Query, args: &[Str]) -> Result<CallReply<'a>, CallError> {
        // SAFETY: this key is open.
        unsafe { CallReply::of(self.ctx, flags, query, args) }
    }

    fn begin(&mut self, status: c_int, is_descending: bool) {
        assert_eq!(status, OK, "the server refused to iterate over a sorted set");
        (self.is_descending, self.element) = (is_descending, None);
        // SAFETY: the key is an open sorted set.
        self.is_on_element = unsafe { api!(RedisModule_ZsetRangeEndReached(self.key.0.as_ptr())) } == 0;
    }
}
