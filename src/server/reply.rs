//! The shape of a reply.
//!
//! Once a byte is out, an error can no longer take the reply's place. So `prepare` does all that can
//! fail, and `send` does nothing else.

use super::context::{Context, knows_protocol};
use super::zset::RangeReply;
use crate::cursor::{self, Encoder};
use crate::error::Result;
use crate::limits::Limits;
use crate::paging::{Form, Run};
use crate::request::Request;

/// Asks for `ZRANGE`'s own reply wherever that is the items, since passing it on is a mere copy.
pub fn form(request: &Request) -> Form {
    // Redis 6.2 lists in RESP2 whoever asks, so a RESP3 client's scores would change type with the
    // way that its page was found.
    if request.with_scores && !knows_protocol() {
        Form::Entries
    } else {
        Form::Verbatim { with_scores: request.with_scores }
    }
}

pub struct Reply<'a> {
    request: &'a Request,
    run: Run<RangeReply<'a>>,
    next: Option<String>,
}

impl<'a> Reply<'a> {
    pub fn prepare(request: &'a Request, run: Run<RangeReply<'a>>, limits: &Limits) -> Result<Self> {
        let encoder = Encoder { display: request.display, limits };
        let next = run.entries.last().filter(|_| run.more).map(|entry| encoder.encode(entry)).transpose()?;
        Ok(Self { request, run, next })
    }

    pub fn send(&self, ctx: Context) {
        ctx.reply_array(2);
        ctx.reply_bytes(self.next.as_deref().unwrap_or(cursor::NONE).as_bytes());
        match &self.run.verbatim {
            Some(listing) => listing.reply.forward(),
            None => self.send_items(ctx),
        }
    }

    fn send_items(&self, ctx: Context) {
        let (entries, with_scores) = (&self.run.entries, self.request.with_scores);
        let is_nested = with_scores && ctx.is_resp3();
        let width = 1 + usize::from(with_scores);
        ctx.reply_array(if is_nested { entries.len() } else { entries.len() * width });
        for entry in entries.iter() {
            if is_nested {
                ctx.reply_array(width);
            }
            ctx.reply_bytes(entry.member);
            if with_scores {
                ctx.reply_score(entry.score);
            }
        }
    }
}
