//! A walk without an end. Pages are always read over the pager's connection, and a wait only says when to read.

mod look_back;
mod options;
mod stretches;
mod trail;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, ToRedisArgs};
use zpage_core::order::Direction;
use zpage_core::request::Keyword;

use self::look_back::LookBack;
pub use self::options::FollowOptions;
use self::trail::Trail;
use crate::call::Call;
use crate::error::{Fault, Result};
use crate::native::page_size;
use crate::page::{Page, RawPage, Row, Way};
use crate::position;
use crate::reader::Reader;
use crate::transport::{Request, Transport, WAIT};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// A follower polls for this long after a wait has failed.
const REST: Duration = Duration::from_secs(10);
/// A wait that has had no reply by then is taken for a dead connection.
const PATIENCE: Duration = WAIT.saturating_add(Duration::from_secs(5));

pub(crate) struct Following<T> {
    pub has_failed: bool,
    reader: Reader<T>,
    settings: FollowOptions,
    /// This is the call as the application gave it, and `call` has plain cursors and moves on.
    given: Call,
    call: Call,
    /// It is `None` until the follower has its first position.
    look_back: Option<LookBack<T>>,
    trail: Trail,
    /// The next page must tell of a gap.
    has_gap: bool,
    /// These pages have been read, and not yet handed out.
    pages: VecDeque<RawPage>,
    /// The follower has caught up, and this way served its last page.
    caught_up_by: Option<Way>,
    waiter: T,
    wait_failed_at: Option<Instant>,
    polled_at: Option<Instant>,
    backoff: Duration,
}

impl<T: Transport> Following<T> {
    pub fn new(reader: &Reader<T>, keys: impl ToRedisArgs, settings: FollowOptions) -> Result<Self> {
        let mut given = Call::new(keys, settings.options.clone().follow());
        let refusal = |cause| Err(Fault::refusal(format_args!("syntax error, {cause}")).into());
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
            has_failed: false,
            // Only one node knows the follower's moment, and a replica that lags would hide late entries.
            call: Call { on_primary: true, ..reader.open(&given)?.into_owned() },
            trail: Trail::new(given.travel()),
            has_gap: false,
            given,
            reader: reader.clone(),
            settings,
            look_back: None,
            pages: VecDeque::new(),
            caught_up_by: None,
            waiter: T::new(reader.target.clone(), PATIENCE),
            wait_failed_at: None,
            polled_at: None,
            backoff: FIRST_BACKOFF,
        })
    }

    /// Hands out a page, or else does a little work or waiting and gives `None`.
    pub async fn step<M: FromRedisValue>(&mut self) -> Option<Result<Page<M>>> {
        let outcome = if let Some(page) = self.pages.pop_front() {
            self.reader.present(page, &self.given).map_err(Into::into).and_then(RawPage::with_members)
        } else if let Some(way) = self.caught_up_by.take() {
            self.wait(way).await;
            return None;
        } else {
            let fault = self.read().await.err()?;
            // To fix `$` at a later time would lose what came meanwhile.
            if !fault.will_recur() && !self.call.is_from_now() {
                self.back_off(fault).await;
                return None;
            } else if !self.pages.is_empty() {
                // What was read before the failure comes first. The failure will recur.
                return None;
            }
            Err(fault.into())
        };
        self.has_failed = outcome.is_err();
        Some(outcome)
    }

    async fn read(&mut self) -> Result<(), Fault> {
        if self.look_back.is_none() {
            self.look_back = Some(self.start().await?);
        }
        let (from, mut page) = (self.call.start().to_vec(), self.reader.ways.serve(&self.call).await?);
        let (has_moved, way) = (self.move_to(page.cursor.as_deref()), page.way);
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
            self.add_late_pages(&repeats, &empty, &String::from_utf8_lossy(&from))?;
            self.add_page(page, keeps_moment)?;
            self.add_late_pages(&late, &empty, empty.cursor.as_deref().unwrap_or_default())?;
            looked?;
        } else if !page.items.is_empty() {
            self.pages.push_back(page);
        }
        (self.backoff, self.caught_up_by) = (FIRST_BACKOFF, (!has_moved).then_some(way));
        self.polled_at = self.polled_at.filter(|_| !has_moved);
        Ok(())
    }

    /// A late entry does not move the follower, so all its cursors are the follower's `place`.
    fn add_late_pages(&mut self, late: &[Row], own: &RawPage, place: &str) -> Result<(), Fault> {
        late.chunks(page_size(&self.call.options)).try_for_each(|rows| {
            let mut page = RawPage { items: rows.into(), ..own.clone() };
            let cursor = self.call.has(Keyword::WithCursors).then(String::new);
            page.items.iter_mut().for_each(|item| item.cursor.clone_from(&cursor));
            page.cursors_mut().for_each(|cursor| *cursor = place.into());
            self.call.reorder(&mut page.items);
            self.add_page(page, false)
        })
    }

    fn add_page(&mut self, mut page: RawPage, keeps_moment: bool) -> Result<(), Fault> {
        if !page.items.is_empty() {
            self.trail.hand_out(&mut page, self.call.has(Keyword::Before), keeps_moment)?;
            self.pages.push_back(RawPage { gap: std::mem::take(&mut self.has_gap), ..page });
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<LookBack<T>, Fault> {
        if let Some(backlog) = self.settings.backlog {
            let cursor = self.cursor_before(backlog).await?;
            self.move_to(cursor.as_deref());
            self.settings.backlog = None;
        } else if self.call.is_from_now() {
            let page = self.reader.ways.serve(&self.call).await?;
            self.move_to(page.cursor.as_deref());
        }
        let (ways, interval) = (self.reader.ways.clone(), self.settings.poll.saturating_mul(2));
        let mut look_back = LookBack::new(ways, self.call.clone(), self.settings.look_back, interval);
        if let Some(start) = position::decode(self.call.start())?.filter(|_| !self.call.has(Keyword::InOrder))
        {
            self.trail.start(&start, look_back.start(start.position.clone()).await?);
        }
        Ok(look_back)
    }

    /// The cursor of the entry before the newest `backlog`, if there is one.
    async fn cursor_before(&self, mut backlog: usize) -> Result<Option<String>, Fault> {
        let (mut newest, rev) = (self.call.clone(), self.call.has(Keyword::Rev));
        newest.options.remove(&[Keyword::Follow, Keyword::WithInfo, Keyword::Cursor, Keyword::Before]);
        newest.options.set(if rev { Keyword::Cursor } else { Keyword::Before }, "0");
        loop {
            let mut page = self.reader.ways.serve(&newest).await?;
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

    async fn wait(&mut self, way: Way) {
        if let Some(then) = self.polled_at {
            T::sleep(self.settings.poll.saturating_sub(then.elapsed())).await;
        }
        self.polled_at = Some(Instant::now());
        if way == Way::Module && self.wait_failed_at.is_none_or(|then| then.elapsed() >= REST) {
            let request = Request {
                command: &self.call.for_waiting(),
                key: &self.call.keys[0],
                may_use_replica: false,
            };
            self.wait_failed_at = self.waiter.send(&request).await.is_err().then(Instant::now);
        }
    }

    async fn back_off(&mut self, fault: Fault) {
        if let Some(listener) = &self.settings.on_retry {
            listener(&fault.into());
        }
        T::sleep(self.backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        self.backoff = LONGEST_BACKOFF.min(2 * self.backoff);
    }
}
