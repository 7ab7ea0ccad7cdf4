//! The shape of a reply.
//!
//! Once a byte is out, an error can no longer take the reply's place. So `prepare` does all that can
//! fail, and `send` does nothing else.

use super::call::can_call_as_client;
use super::context::Context;
use super::details::Column;
use super::zset::RangeReply;
use crate::cursor::{self, Encoder};
use crate::error::Result;
use crate::limits::Limits;
use crate::order::Entry;
use crate::paging::{Form, Info, Page};
use crate::request::{Request, With};

/// Asks for `ZRANGE`'s own reply wherever that is the items, since passing it on is a mere copy.
pub fn form(with: &With) -> Form {
    // Redis 6.2 lists in RESP2 whoever asks, so a RESP3 client's scores would change type with the
    // way that its page was found.
    if with.is_more_than_zrange() || with.scores && !can_call_as_client() {
        Form::Entries
    } else {
        Form::Verbatim { with_scores: with.scores, with_both_ends: with.info }
    }
}

pub struct Reply<'a> {
    with: &'a With<'a>,
    page: &'a Page<RangeReply<'a>>,
    columns: &'a [Column],
    next: Option<String>,
    /// One for each entry if they were asked for.
    cursors: Vec<String>,
    /// The cursors of the first and last entries, for the info.
    ends: [Option<String>; 2],
}

impl<'a> Reply<'a> {
    pub fn prepare(
        request: &'a Request,
        page: &'a Page<RangeReply<'a>>,
        columns: &'a [Column],
        limits: &Limits,
    ) -> Result<Self> {
        let (with, entries) = (&request.with, &page.run.entries);
        let encoder = Encoder { display: request.display, pin: page.pin, limits };
        let encode = |entry: Option<Entry>| entry.map(|entry| encoder.encode(entry)).transpose();
        let mut reply =
            Self { with, page, columns, next: encode(page.next())?, cursors: Vec::new(), ends: [None, None] };
        if with.cursors {
            reply.cursors = entries.iter().map(|entry| encoder.encode(entry)).collect::<Result<_>>()?;
        }
        if with.info {
            reply.ends = [encode(entries.first())?, encode(entries.last())?];
        }
        Ok(reply)
    }

    pub fn send(&self, ctx: Context) {
        ctx.reply_array(2 + usize::from(self.page.info.is_some()));
        ctx.reply_bytes(self.next.as_deref().unwrap_or(cursor::NONE).as_bytes());
        match &self.page.run.verbatim {
            Some(listing) => listing.reply.forward(),
            None => self.send_items(ctx),
        }
        if let Some(info) = &self.page.info {
            self.send_info(ctx, info);
        }
    }

    fn send_items(&self, ctx: Context) {
        let (with, entries) = (self.with, &self.page.run.entries);
        let width = 1
            + usize::from(with.scores)
            + usize::from(with.ranks)
            + usize::from(with.cursors)
            + self.columns.len();
        let has_extras = with.is_more_than_zrange();
        let is_nested = has_extras || with.scores && ctx.is_resp3();
        ctx.reply_array(if is_nested { entries.len() } else { entries.len() * width });
        for (index, entry) in entries.iter().enumerate() {
            if is_nested {
                ctx.reply_array(width);
            }
            ctx.reply_bytes(entry.member);
            if with.scores {
                ctx.reply_score(entry.score);
            }
            if has_extras {
                self.send_extras(ctx, index);
            }
        }
    }

    fn send_extras(&self, ctx: Context, index: usize) {
        if let Some(&rank) = self.page.ranks.get(index) {
            ctx.reply_integer(rank);
        }
        if let Some(cursor) = self.cursors.get(index) {
            ctx.reply_bytes(cursor.as_bytes());
        }
        for column in self.columns {
            ctx.reply_bytes_or_nil(column.get(index).and_then(Option::as_deref));
        }
    }

    fn send_info(&self, ctx: Context, info: &Info) {
        let integer = |name: &str, value: usize| {
            ctx.reply_bytes(name.as_bytes());
            ctx.reply_integer(value);
        };
        ctx.reply_map(6);
        integer("total", info.total);
        integer("offset", info.offset);
        for (name, cursor) in ["first", "last"].iter().zip(&self.ends) {
            ctx.reply_bytes(name.as_bytes());
            ctx.reply_bytes_or_nil(cursor.as_deref().map(str::as_bytes));
        }
        integer("has_prev", info.has_prev().into());
        integer("has_next", info.has_next.into());
    }
}
