//! The calling client as a [`Reply`].

use zpage_core::host::Reply;
use zpage_core::order::Score;

use super::set::RangeReply;
use crate::api::{self, Context};

pub struct Client<'a> {
    ctx: Context<'a>,
    /// Redis 6.2 does not tell a module the protocol.
    is_resp3: Option<bool>,
    /// In RESP2 a score is a string, and an integer's digits can be cheaper to write here.
    writes_integers: bool,
}

impl<'a> Client<'a> {
    pub fn new(ctx: Context<'a>) -> Self {
        let is_resp3 = api::can_call_as_client().then(|| ctx.is_resp3());
        Self { ctx, is_resp3, writes_integers: is_resp3 == Some(false) && api::formats_doubles_slowly() }
    }
}

impl<'a> Reply for Client<'a> {
    type Listing = RangeReply<'a>;

    fn is_resp3(&self) -> bool {
        self.is_resp3 == Some(true)
    }

    // Redis 6.2 lists in RESP2 whoever asks, so a RESP3 client's scores would change type with the method
    // that its page was found.
    fn can_relay_scores(&self) -> bool {
        self.is_resp3.is_some()
    }

    fn array(&mut self, len: usize) {
        self.ctx.reply_array(len);
    }

    fn map(&mut self, pairs: usize) {
        self.ctx.reply_map(pairs);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.ctx.reply_bytes(bytes);
    }

    fn integer(&mut self, integer: usize) {
        self.ctx.reply_integer(integer);
    }

    fn nil(&mut self) {
        self.ctx.reply_nil();
    }

    #[inline]
    fn score(&mut self, score: Score) {
        match self.writes_integers.then(|| score.as_integer()).flatten() {
            Some(integer) => self.bytes(itoa::Buffer::new().format(integer).as_bytes()),
            None => self.ctx.reply_double(score.get()),
        }
    }

    fn relay(&mut self, listing: &RangeReply<'a>) {
        self.ctx.reply_with(&listing.reply);
    }

    fn error(&mut self, text: &str) {
        self.ctx.reply_error(text);
    }
}
