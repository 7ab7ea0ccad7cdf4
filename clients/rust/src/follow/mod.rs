//! A walk without an end, which also gives the entries that land behind it.

mod look_back;
mod stretches;
mod trail;

use std::collections::VecDeque;

use redis::Cmd;
use zpage_core::order::Direction;
use zpage_core::request::Keyword;

use self::look_back::LookBack;
use self::trail::Trail;
use crate::call::Call;
use crate::endless::{FollowOptions, Hint, Source};
use crate::error::{Fault, Result};
use crate::native::page_size;
use crate::page::{RawPage, Row, Way};
use crate::position;
use crate::reader::Reader;
use crate::transport::Transport;
use crate::ways::Ways;

type Pages = VecDeque<RawPage>;

pub(crate) struct Following<T> {
    settings: FollowOptions,
    /// This is the call as the application gave it, and `call` has plain cursors and moves on.
    given: Call,
    call: Call,
    /// It is `None` until the follower has its first position.
    look_back: Option<LookBack<T>>,
    trail: Trail,
    /// The next page must tell of a gap.
    has_gap: bool,
    /// This way served its last page.
    way: Option<Way>,
}

impl<T: Transport> Source<T> for Following<T> {
    type Page = RawPage;

    fn new(reader: &Reader<T>, mut given: Call, settings: &FollowOptions) -> Result<Self, Fault> {
        given.options = given.options.follow();
        let refusal = |cause| Err(Fault::refusal(format_args!("syntax error, {cause}")));
        if given.is_from_now() && given.travel() == Direction::Descending {
            return refusal(
                r#"this follower faces the past: use before("$") with rev, and cursor("$") without"#,
            );
        } else if settings.backlog.is_some() && given.has(given.start_option()) {
            return refusal("backlog says where to start, so it cannot be used with cursor or before");
        } else if settings.backlog.is_some() && given.has(Keyword::Rev) {
            given.options.set(Keyword::Before, "0");
        }
        Ok(Self {
            // Only one node knows the follower's moment, and a replica that lags would hide late entries.
            call: Call { on_primary: true, ..reader.open(&given)?.into_owned() },
            trail: Trail::new(given.travel()),
            has_gap: false,
            given,
            settings: settings.clone(),
            look_back: None,
            way: None,
        })
    }

    fn call(&self) -> &Call {
        &self.call
    }

    async fn turn(&mut self, reader: &Reader<T>, hint: Hint, pages: &mut Pages) -> Result<bool, Fault> {
        match &mut self.look_back {
            Some(look_back) => look_back.hear(hint),
            None => self.look_back = Some(self.start(&reader.ways).await?),
        }
        let (from, mut page) = (self.call.start().to_vec(), reader.ways.serve(&self.call).await?);
        let has_moved = self.move_to(page.cursor.as_deref());
        self.way = Some(page.way);
        let at = position::decode(self.call.start())?.filter(|_| !self.call.has(Keyword::InOrder));
        if let Some((look_back, at)) = self.look_back.as_mut().zip(at) {
            let (start, size) = (position::decode(&from)?, page_size(&self.call.options));
            let is_lost = position::has_gap(start.as_ref(), Some(&at));
            let has_history = start.is_some_and(|start| start.moment.is_some()) && !is_lost;
            let repeats = self.trail.repeats_before(&page.items, has_history, page.items.len() >= size);
            self.has_gap |= is_lost || !repeats.is_empty();
            look_back.take_in(&mut page.items, at.moment.is_some() && !has_history);
            let (looked, late) = (look_back.look(&at, !has_moved).await, std::mem::take(&mut look_back.late));
            // A cursor with the server's moment would pass over what the follower has yet to deliver by itself.
            let keeps_moment = !look_back.has_gap && late.is_empty();
            let empty =
                RawPage { items: Vec::new(), cursor: page.cursor.clone(), info: page.info.clone(), ..page };
            self.add_late_pages(pages, &repeats, &empty, &String::from_utf8_lossy(&from))?;
            self.add_page(pages, page, keeps_moment)?;
            self.add_late_pages(pages, &late, &empty, empty.cursor.as_deref().unwrap_or_default())?;
            looked?;
        } else if !page.items.is_empty() {
            pages.push_back(page);
        }
        Ok(has_moved)
    }

    fn present(&self, reader: &Reader<T>, page: RawPage) -> Result<RawPage, Fault> {
        reader.present(page, &self.given)
    }

    fn owes_turn(&self) -> bool {
        self.look_back.as_ref().is_some_and(|look_back| look_back.owes_look)
    }

    fn waiting(&self) -> Option<Cmd> {
        (self.way == Some(Way::Module)).then(|| self.call.for_waiting())
    }
}

impl<T: Transport> Following<T> {
    /// A late entry does not move the follower, so all its cursors are the follower's `place`.
    fn add_late_pages(
        &mut self,
        pages: &mut Pages,
        late: &[Row],
        own: &RawPage,
        place: &str,
    ) -> Result<(), Fault> {
        late.chunks(page_size(&self.call.options)).try_for_each(|rows| {
            let mut page = RawPage { items: rows.into(), ..own.clone() };
            let cursor = self.call.has(Keyword::WithCursors).then(String::new);
            page.items.iter_mut().for_each(|item| item.cursor.clone_from(&cursor));
            page.cursors_mut().for_each(|cursor| *cursor = place.into());
            self.call.reorder(&mut page.items);
            self.add_page(pages, page, false)
        })
    }

    fn add_page(&mut self, pages: &mut Pages, mut page: RawPage, keeps_moment: bool) -> Result<(), Fault> {
        if !page.items.is_empty() {
            self.trail.hand_out(&mut page, self.call.has(Keyword::Before), keeps_moment)?;
            pages.push_back(RawPage { gap: std::mem::take(&mut self.has_gap), ..page });
        }
        Ok(())
    }

    async fn start(&mut self, ways: &Ways<T>) -> Result<LookBack<T>, Fault> {
        if let Some(backlog) = self.settings.backlog {
            let cursor = self.cursor_before(ways, backlog).await?;
            self.move_to(cursor.as_deref());
            self.settings.backlog = None;
        } else if self.call.is_from_now() {
            let page = ways.serve(&self.call).await?;
            self.move_to(page.cursor.as_deref());
        }
        let (ways, interval) = (ways.clone(), self.settings.poll.saturating_mul(2));
        let mut look_back = LookBack::new(ways, self.call.clone(), self.settings.look_back, interval);
        if let Some(start) = position::decode(self.call.start())?.filter(|_| !self.call.has(Keyword::InOrder))
        {
            self.trail.start(&start, look_back.start(start.position.clone()).await?);
        }
        Ok(look_back)
    }

    /// The cursor of the entry before the newest `backlog`, if there is one.
    async fn cursor_before(&self, ways: &Ways<T>, mut backlog: usize) -> Result<Option<String>, Fault> {
        let (mut newest, rev) = (self.call.clone(), self.call.has(Keyword::Rev));
        newest.options.remove(&[Keyword::Follow, Keyword::WithInfo, Keyword::Cursor, Keyword::Before]);
        newest.options.set(if rev { Keyword::Cursor } else { Keyword::Before }, "0");
        loop {
            let mut page = ways.serve(&newest).await?;
            newest.reorder(&mut page.items);
            if let Some(row) = page.items.get(backlog) {
                return position::cursor_of(row.entry()?, rev, None).map(Some);
            } else if !newest.advance(page.cursor.as_deref()) {
                return Ok(None);
            }
            backlog -= page.items.len();
        }
    }

    fn move_to(&mut self, cursor: Option<&str>) -> bool {
        self.call.advance(cursor.or(Some("0")))
    }
}
