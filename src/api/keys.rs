//! The only access to the server's keys.
//!
//! Looking up a key that is missing or has expired runs the callbacks of other modules, which can
//! delete any key, and an open handle would then dangle. So each call from the server gets one
//! [`Keys`], open keys borrow it, and every look-up needs it mutably.

use redis_module::raw;

use super::call::{CallError, CallFlags, CallReply, Query};
use super::context::{Context, User};
use super::string::{OwnedStr, Str};
use super::zset::{INERT, Key, QUIET, UNCOUNTED, Zset};

pub struct Keys<'a> {
    ctx: Context<'a>,
    /// Where the context has no client of its own, this user's ACL stands in.
    user: Option<&'a User>,
}

pub enum KeyType {
    String,
    Hash,
    Set,
    Zset,
    Other,
}

pub struct NotAZset;

impl<'a> Keys<'a> {
    /// # Safety
    /// It is the only one for this call from the server.
    pub(super) unsafe fn new(ctx: Context<'a>) -> Self {
        Self { ctx, user: None }
    }

    pub(super) fn for_user(self, user: Option<&'a User>) -> Self {
        Self { user, ..self }
    }

    /// Opens those of the keys that exist, and passes each on with its index.
    pub fn open<'k>(
        &'k mut self,
        names: &[Str<'a>],
        mut each: impl FnMut(usize, Zset<'k, 'a>),
    ) -> Result<(), NotAZset> {
        let ctx = self.ctx;
        let mut pass_on = |(index, key): (usize, Key)| {
            // SAFETY: each key is opened as below. They borrow `self`, without which nothing else is looked up.
            unsafe { Zset::new(ctx, names[index], key) }.map(|zset| each(index, zset)).ok_or(NotAZset)
        };
        match *names {
            // SAFETY: it is the only key.
            [name] => unsafe { Key::open(ctx, name, 0) }.map_or(Ok(()), |key| pass_on((0, key))),
            _ if Key::can_be_inert() => self.open_inertly(names).into_iter().try_for_each(pass_on),
            _ => self.open_settled(names).into_iter().try_for_each(pass_on),
        }
    }

    /// Opens one key by any name, for as long as `body` runs. `None` if it is no sorted set.
    pub fn with_zset<T>(&mut self, name: &[u8], body: impl FnOnce(Zset) -> T) -> Option<T> {
        let name = OwnedStr::new(name);
        // SAFETY: no other key is open, and `self` stays borrowed until this one is closed.
        unsafe {
            Key::open(self.ctx, name.as_str(), QUIET).and_then(|key| Zset::new(self.ctx, name.as_str(), key))
        }
        .map(body)
    }

    /// The type and the length of a key, if it exists.
    pub fn peek(&mut self, name: &[u8]) -> Option<(KeyType, usize)> {
        let name = OwnedStr::new(name);
        // SAFETY: no other key is open, and this one is closed at once.
        let key = unsafe { Key::open(self.ctx, name.as_str(), QUIET) }?;
        Some(match key.raw_type() {
            raw::REDISMODULE_KEYTYPE_STRING => (KeyType::String, key.len()),
            raw::REDISMODULE_KEYTYPE_HASH => (KeyType::Hash, key.len()),
            raw::REDISMODULE_KEYTYPE_SET => (KeyType::Set, key.len()),
            raw::REDISMODULE_KEYTYPE_ZSET => (KeyType::Zset, key.len()),
            _ => (KeyType::Other, 0),
        })
    }

    /// The length of a key of any type, or 0 if it is missing.
    #[inline]
    pub fn length(&mut self, name: &OwnedStr) -> usize {
        // SAFETY: no other key is open, and this one is closed at once.
        unsafe { Key::open(self.ctx, name.as_str(), QUIET) }.map_or(0, |key| key.len())
    }

    /// Runs a command, with or without the client's ACL. The reply is in RESP2.
    pub fn call(
        &mut self,
        query: Query,
        as_client: bool,
        args: &[OwnedStr],
    ) -> Result<CallReply<'a>, CallError> {
        let flags = match self.user.filter(|_| as_client) {
            // The server can run a command as a given user, but Redis 7.0 crashes if it then denies it.
            Some(user) if self.is_allowed(user, query, args) => CallFlags::Plain,
            Some(_) => return Err(CallError::Denied),
            None if as_client => CallFlags::Checked,
            None => CallFlags::Plain,
        };
        // SAFETY: no key is open, since `self` is not borrowed.
        unsafe { CallReply::of(self.ctx, flags, query, OwnedStr::as_strs(args)) }
    }

    #[cold]
    fn is_allowed(&self, user: &User, query: Query, args: &[OwnedStr]) -> bool {
        let name = OwnedStr::new(query.name().as_bytes());
        user.may_run(&[&[name.as_str()], OwnedStr::as_strs(args)].concat(), self.ctx.database())
    }

    /// Opens the keys without running any callback. Missing keys get the events of a read while none is open.
    fn open_inertly(&mut self, names: &[Str<'a>]) -> Vec<(usize, Key)> {
        let (mut keys, mut missing) = (Vec::with_capacity(names.len()), Vec::new());
        for (index, &name) in names.iter().enumerate() {
            // SAFETY: these look-ups run no callback.
            match unsafe { Key::open(self.ctx, name, INERT) } {
                Some(key) => keys.push((index, key)),
                None => missing.push(name),
            }
        }
        if missing.is_empty() {
            return keys;
        }
        let found: Vec<usize> = keys.into_iter().map(|(index, _)| index).collect();
        for name in missing {
            // SAFETY: no other key is open, and this one is closed at once.
            drop(unsafe { Key::open(self.ctx, name, UNCOUNTED) });
        }
        // SAFETY: these look-ups run no callback.
        let reopen =
            |index: usize| Some((index, unsafe { Key::open(self.ctx, names[index], INERT | UNCOUNTED) }?));
        found.into_iter().filter_map(reopen).collect()
    }

    /// Older servers run callbacks for any missing key. So this looks the keys up until one pass finds all that
    /// are left, and only then opens them.
    fn open_settled(&mut self, names: &[Str<'a>]) -> Vec<(usize, Key)> {
        let (mut found, mut flags): (Vec<usize>, _) = ((0..names.len()).collect(), 0);
        loop {
            let before = found.len();
            // SAFETY: no other key is open, and each is closed at once.
            found.retain(|&index| unsafe { Key::open(self.ctx, names[index], flags) }.is_some());
            if found.len() == before {
                break;
            }
            flags = QUIET;
        }
        // SAFETY: all of them have just been found to exist, with no callback since.
        let open = |index: usize| Some((index, unsafe { Key::open(self.ctx, names[index], QUIET) }?));
        found.into_iter().filter_map(open).collect()
    }
}
