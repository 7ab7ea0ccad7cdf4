//! Reads keys and the server's state outside any call, and leaves no trace.

use std::ffi::c_int;
use std::ops::Range;
use std::{ptr, slice};

use redis_module::raw;

use super::call::{CallFlags, CallReply, Query};
use super::context::{Context, client_flags, is_connected};
use super::string::OwnedStr;
use super::zset::{INERT, Key, UNCOUNTED, Zset};
use super::{OK, no_touch};

/// It has a client of the module's own. It needs Redis 7.2.
pub struct Inspector<'a> {
    ctx: Context<'a>,
    /// In a filter this is the command's client, until that is known to allow look-ups.
    unchecked: Option<u64>,
}

impl<'a> Inspector<'a> {
    /// # Safety
    /// The context's client is not a user's. In a filter, `filtered` is the command's client.
    pub(super) unsafe fn new(ctx: Context<'a>, filtered: Option<u64>) -> Self {
        Self { ctx, unchecked: filtered }
    }

    /// Whether keys can be read here. Asking for one where they cannot is a panic.
    #[inline]
    pub fn can_read(&mut self) -> bool {
        // SAFETY: no key is open, since `self` is not borrowed.
        self.unchecked.take_if(|&mut client| unsafe { no_touch::allows_look_up(self.ctx, client) });
        self.unchecked.is_none()
    }

    /// Lets `body` read a key. That gets `None` if the key is missing, has expired or is no sorted set.
    #[inline]
    pub fn with_zset<T>(
        &mut self,
        database: c_int,
        name: &[u8],
        body: impl FnOnce(Option<Zset<'_, 'a>>) -> T,
    ) -> T {
        assert!(self.can_read());
        let (name, is_selected) = (OwnedStr::new(name), self.select(database));
        // SAFETY: this look-up runs no callback, and `self` stays borrowed until the key is closed.
        body(unsafe {
            let key = is_selected.then(|| Key::open(self.ctx, name.as_str(), INERT | UNCOUNTED)).flatten();
            key.and_then(|key| Zset::new(self.ctx, name.as_str(), key))
        })
    }

    /// The reply of `ZRANGE` for some ranks. Unlike the rest here, this counts as a use of the key.
    pub fn zrange(&mut self, database: c_int, name: &[u8], ranks: Range<usize>) -> Option<CallReply<'a>> {
        assert!(self.can_read());
        let args = [
            OwnedStr::new(name),
            OwnedStr::from_index(ranks.start),
            OwnedStr::from_index(ranks.end.checked_sub(1)?),
        ];
        // SAFETY: no key is open, since `self` is not borrowed.
        let call =
            || unsafe { CallReply::of(self.ctx, CallFlags::Plain, Query::Zrange, OwnedStr::as_strs(&args)) };
        self.select(database).then(call)?.ok()
    }

    /// Whether any client's transaction is running, and whether any client's script is.
    #[inline]
    pub fn nesting(&self) -> [bool; 2] {
        let flags = self.ctx.flags();
        [raw::REDISMODULE_CTX_FLAGS_MULTI, raw::REDISMODULE_CTX_FLAGS_LUA].map(|flag| flags & flag != 0)
    }

    pub fn is_connected(&self, client: u64) -> bool {
        is_connected(client)
    }

    /// Whether a read that the module runs now leaves this client's tracking as it is. Behind a script's or a module's
    /// client is one that is not known.
    pub fn is_untracked(&self, client: u64) -> bool {
        !self.ctx.is_in_script()
            && client_flags(client)
                .is_some_and(|flags| flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_TRACKING) == 0)
    }

    pub fn is_queueing(&self, client: u64) -> bool {
        client_flags(client)
            .is_some_and(|flags| flags & u64::from(raw::REDISMODULE_CLIENTINFO_FLAG_MULTI) != 0)
    }

    /// The names of the commands of all modules but `own`. There are none if the server will not list them.
    pub fn module_commands(
        &mut self,
        own: &[u8],
        texts: impl Fn(&CallReply) -> Vec<Vec<u8>>,
    ) -> Vec<Vec<u8>> {
        let ask = |query: Query, words: &[&[u8]]| {
            let args = Vec::from_iter(words.iter().map(|word| OwnedStr::new(word)));
            // SAFETY: no key is open, since `self` is not borrowed. With these words both commands only read.
            let reply = unsafe { CallReply::of(self.ctx, CallFlags::Plain, query, OwnedStr::as_strs(&args)) };
            reply.map_or(Vec::new(), |reply| texts(&reply))
        };
        let fields = ask(Query::Module, &[b"LIST"]);
        let modules = fields.windows(2).filter(|pair| pair[0] == b"name" && pair[1] != own);
        modules.flat_map(|pair| ask(Query::Command, &[b"LIST", b"FILTERBY", b"MODULE", &pair[1]])).collect()
    }

    /// The places of a command's keys, less those that it is known only to read. `argv` starts with its name.
    pub fn written_keys(&self, argv: &[OwnedStr]) -> Vec<usize> {
        let (mut len, mut flags) = (0, ptr::null_mut());
        let Ok(argc @ 1..) = c_int::try_from(argv.len()) else { return Vec::new() };
        // SAFETY: the arguments are live. The server gives null, or two new arrays of `len` for the caller to free.
        unsafe {
            let argv = argv.as_ptr().cast_mut().cast();
            let places = api!(RedisModule_GetCommandKeysWithFlags(
                self.ctx.as_ptr(),
                argv,
                argc,
                &mut len,
                &mut flags
            ));
            if places.is_null() {
                return Vec::new();
            }
            let keys = slice::from_raw_parts(places, len as usize)
                .iter()
                .zip(slice::from_raw_parts(flags, len as usize));
            let written = keys
                .filter(|(_, flags)| flags.cast_unsigned() & raw::REDISMODULE_CMD_KEY_RO == 0)
                .map(|(&at, _)| at as usize)
                .collect();
            api!(RedisModule_Free(places.cast()));
            api!(RedisModule_Free(flags.cast()));
            written
        }
    }

    fn select(&self, database: c_int) -> bool {
        // SAFETY: the context is live, and its client is not a user's.
        OK == unsafe { api!(RedisModule_SelectDb(self.ctx.as_ptr(), database)) }
    }
}
