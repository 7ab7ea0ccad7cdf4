//! Finds the entries that land behind a follower, where the server has no history to tell of them.
//!
//! The follower remembers what it has delivered lately, and reads that part of the keys again to see what is new.
//! Reading all of it at each poll would cost too much. So it counts that part first, and reads only the stretches
//! whose count has changed. A removal can hide an arrival from a count, so each stretch is also read at a notice
//! that nothing else explains, once in its time unless the keys are quiet, and just before it is forgotten.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use redis::FromRedisValue;
use zpage_core::cursor::Cursor;
use zpage_core::order::{Direction, Score};
use zpage_core::request::Keyword;

use super::stretches::{FEWEST_REMEMBERED, Stretches};
use crate::call::Call;
use crate::endless::Hint;
use crate::error::{Fault, Kind, Result};
use crate::page::Row;
use crate::position::{self, OwnedEntry};
use crate::range::{Bound, Range};
use crate::transport::Transport;
use crate::ways::Ways;

const READ_ROWS: usize = 250;
/// At its start it takes in the cursor's whole tie, up to this many entries.
const MOST_AT_START: usize = 5000;
/// A follower that has not caught up looks back this much later.
const BUSY_DELAY: Duration = Duration::from_secs(1);

pub struct LookBack<T> {
    /// The follower takes its late entries from here. They outlast a look that fails.
    pub late: Vec<Row>,
    pub has_gap: bool,
    pub owes_look: bool,
    ways: Ways<T>,
    call: Call,
    reach: Duration,
    interval: Duration,
    memory: Stretches,
    rows_of_a_read: usize,
    looked_at: Option<Instant>,
    /// The keys may have been written until this time.
    written_at: Instant,
    /// These two say what has come since the last look.
    has_notice: bool,
    has_rows: bool,
    /// The latest count took in this whole tie, also those of its entries that lay ahead of the follower.
    counted_tie: Option<Score>,
    /// The server may yet deliver these entries, which a look after a gap has found first.
    found: BTreeSet<OwnedEntry>,
}

/// What is fixed for the time of one look.
struct Look<'a> {
    position: &'a OwnedEntry,
    has_history: bool,
    now: Instant,
}

impl<T: Transport> LookBack<T> {
    pub fn new(ways: Ways<T>, mut call: Call, reach: Duration, interval: Duration) -> Self {
        call.options.remove(&[Keyword::Follow, Keyword::WithInfo, Keyword::WithCursors]);
        let memory = Stretches::new(None, call.travel(), Instant::now());
        let (late, found) = Default::default();
        Self {
            late,
            ways,
            call,
            reach,
            interval,
            memory,
            rows_of_a_read: READ_ROWS,
            looked_at: None,
            written_at: Instant::now(),
            has_notice: false,
            has_rows: false,
            owes_look: false,
            has_gap: false,
            counted_tie: None,
            found,
        }
    }

    /// The entries just behind the first position count as delivered. It gives them, and the one at it.
    pub async fn start(&mut self, position: OwnedEntry) -> Result<Vec<Row>, Fault> {
        let (score, travel) = (position.entry().score, self.call.travel());
        let (mut rows, mut from, mut is_cut) = (Vec::new(), Some(position.clone()), false);
        while from
            .as_ref()
            .is_some_and(|from| is_cut || from.entry().score == score && rows.len() < MOST_AT_START)
        {
            let batch;
            (batch, from) = self.read(from, None, travel.reversed(), FEWEST_REMEMBERED).await?;
            is_cut = batch.len() == self.rows_of_a_read && rows.len() + batch.len() < FEWEST_REMEMBERED;
            rows.extend(batch);
        }
        rows.reverse();
        let after = rows.last().map(Row::entry).transpose()?.or(from.clone());
        let (ahead, _) = self.read(after, None, travel, 1).await?;
        let now = Instant::now();
        self.memory = Stretches::new(from, travel, now);
        for entry in rows.iter().flat_map(Row::entry).chain([position.clone()]) {
            self.memory.add(0, entry, now);
        }
        rows.extend(ahead.into_iter().filter(|row| row.entry().is_ok_and(|entry| entry == position)));
        Ok(rows)
    }

    pub fn hear(&mut self, hint: Hint) {
        self.has_notice |= hint == Hint::Written;
        if hint != Hint::Quiet {
            self.written_at = Instant::now();
        }
    }

    /// Remembers the rows of the follower's own page, and keeps only those that it has not had yet.
    pub fn take_in(&mut self, rows: &mut Vec<Row>, has_gap: bool) {
        rows.retain(|row| !row.entry().is_ok_and(|entry| self.found.contains(&entry)));
        let now = Instant::now();
        for entry in rows.iter().flat_map(Row::entry) {
            let is_counted = Some(entry.entry().score) == self.counted_tie;
            if let Some(stretch) = self.memory.holder_of(&entry)
                && self.memory.add(stretch, entry, now)
                && !is_counted
                && let Some(count) = &mut self.memory.all[stretch].count
            {
                *count += 1;
            }
        }
        self.has_gap |= has_gap;
        self.has_rows |= !rows.is_empty();
    }

    pub async fn look(&mut self, at: &Cursor, is_caught_up: bool) -> Result<(), Fault> {
        let look = &Look { position: &at.position, has_history: at.moment.is_some(), now: Instant::now() };
        if is_caught_up && !self.has_gap {
            self.found.clear();
        }
        let pause = self.interval.saturating_add(if is_caught_up { Duration::ZERO } else { BUSY_DELAY });
        if self.looked_at.is_some_and(|then| look.now - then < pause)
            && !self.has_gap
            && !self.memory.is_overfull()
        {
            self.owes_look = !look.has_history && self.looked_at <= Some(self.written_at);
            return Ok(());
        }
        self.memory.split();
        let mut is_current = look.has_history && !self.has_gap;
        if !look.has_history && !self.has_gap && self.read_changed(look).await? {
            is_current = self.has_rows || !self.late.is_empty() || !self.has_notice;
        }
        if !is_current {
            for stretch in 0..self.memory.all.len() {
                self.read_again(stretch, look).await?;
            }
            self.found.extend(self.late.iter().filter(|_| look.has_history).flat_map(Row::entry));
            self.has_gap = false;
        }
        while (self.is_stale(0, look) || self.memory.is_overfull()) && self.forget(look).await? {}
        for stretch in 0..self.memory.all.len() {
            if self.is_stale(stretch, look) && self.may_differ(stretch) && !look.has_history {
                self.read_again(stretch, look).await?;
                self.memory.all[stretch].read_at = look.now;
            }
        }
        self.looked_at = Some(look.now);
        (self.owes_look, self.has_notice, self.has_rows) = (false, false, false);
        Ok(())
    }

    fn set_count(&mut self, stretch: usize, count: Option<i64>, look: &Look) {
        (self.memory.all[stretch].count, self.counted_tie) = (count, Some(look.position.entry().score));
    }

    fn is_stale(&self, stretch: usize, look: &Look) -> bool {
        look.now - self.memory.all[stretch].read_at >= self.reach
    }

    fn may_differ(&self, stretch: usize) -> bool {
        self.memory.all[stretch].read_at <= self.written_at
    }

    /// Goes back from the newest stretch until the rest has its old count. It is false if the user may not count.
    async fn read_changed(&mut self, look: &Look<'_>) -> Result<bool, Fault> {
        let (first, end) = (self.memory.all[0].first, Bound::inclusive(look.position.entry().score.get()));
        let Some(mut total) = self.count(first, end).await? else { return Ok(false) };
        for stretch in (0..self.memory.all.len()).rev() {
            if self.memory.all[..=stretch].iter().map(|each| each.count).sum::<Option<i64>>() == Some(total) {
                break;
            }
            let rest = match self.memory.all[stretch].first.filter(|_| stretch > 0) {
                Some(start) => self.count(first, Bound::exclusive(start.get())).await?,
                None => Some(0),
            };
            let Some(rest) = rest else { return Ok(false) };
            if self.memory.all[stretch].count != Some(total - rest) {
                self.read_again(stretch, look).await?;
                self.set_count(stretch, Some(total - rest), look);
            }
            total = rest;
        }
        Ok(true)
    }

    /// Forgets what it may of the oldest stretch, after a last read. Says whether that was all of it.
    async fn forget(&mut self, look: &Look<'_>) -> Result<bool, Fault> {
        let ((expired, last), oldest) = (self.memory.expired(look.now, self.reach), &self.memory.all[0]);
        let (is_all, mut count) = (expired == oldest.len() && oldest.until.is_some(), None);
        if !look.has_history && (last.is_some() || self.may_differ(0)) {
            if let Some(last) = last.as_ref().filter(|_| !is_all) {
                let score = oldest.until.as_ref().unwrap_or(look.position).entry().score.get();
                count = self
                    .count(Some(last.entry().score), Bound { score, is_exclusive: oldest.until.is_some() })
                    .await?;
            }
            self.read_again(0, look).await?;
        }
        self.memory.all[0].read_at = look.now;
        if is_all {
            self.memory.all.remove(0);
        } else if let Some(last) = last {
            self.memory.forget_through(last);
            self.set_count(0, count, look);
        }
        Ok(is_all)
    }

    /// The keys' entries from the score `first` to `end`. It is `None` if the user may not run `ZCOUNT`.
    async fn count(&self, first: Option<Score>, end: Bound) -> Result<Option<i64>, Fault> {
        let travel = self.call.travel();
        let start = Bound::inclusive(first.unwrap_or(travel.pick(Score::MIN, Score::MAX)).get());
        let (bounds, mut total) =
            (travel.pick(Range { low: start, high: end }, Range { low: end, high: start }).bounds(), 0);
        for key in BTreeSet::from_iter(&self.call.keys) {
            match self.ways.ask(key, redis::cmd("ZCOUNT").arg(key).arg(&bounds)).await {
                Err(fault) if fault.is(Kind::Unavailable) => return Ok(None),
                reply => total += i64::from_redis_value(reply?)?,
            }
        }
        Ok(Some(total))
    }

    async fn read_again(&mut self, stretch: usize, look: &Look<'_>) -> Result<(), Fault> {
        let mut from = self.memory.all[stretch].after.clone();
        let until = self.memory.all[stretch].until.as_ref().unwrap_or(look.position).clone();
        loop {
            let rows;
            (rows, from) = self.read(from, Some(until.clone()), self.call.travel(), READ_ROWS).await?;
            for row in rows {
                let entry = row.entry()?;
                if self.memory.holder_of(&entry) == Some(stretch) && self.memory.add(stretch, entry, look.now)
                {
                    self.late.push(row);
                }
            }
            if from.is_none() {
                return Ok(());
            }
        }
    }

    /// One page in the order of `travel`, and where the next one starts.
    async fn read(
        &mut self,
        from: Option<OwnedEntry>,
        until: Option<OwnedEntry>,
        travel: Direction,
        rows: usize,
    ) -> Result<(Vec<Row>, Option<OwnedEntry>), Fault> {
        let (mut call, rev) = (self.call.clone(), self.call.has(Keyword::Rev));
        let encode = |entry: Option<OwnedEntry>| {
            entry.map_or(Ok("0".into()), |entry| position::cursor_of(entry, rev, None))
        };
        call.options.remove(&[Keyword::Cursor, Keyword::Before]);
        call.options.set(
            if travel == Direction::from_rev(rev) { Keyword::Cursor } else { Keyword::Before },
            encode(from)?,
        );
        call.options.set(Keyword::Until, encode(until)?);
        loop {
            call.options.set(Keyword::Count, rows.min(self.rows_of_a_read));
            match self.ways.serve(&call).await {
                Err(fault) if fault.is(Kind::OverLimit) && self.rows_of_a_read > 1 => {
                    self.rows_of_a_read /= 2
                }
                Err(fault) => return Err(fault),
                Ok(mut page) => {
                    call.reorder(&mut page.items);
                    let next = position::decode(page.cursor.unwrap_or_default().as_bytes())?;
                    return Ok((page.items, next.map(|cursor| cursor.position)));
                }
            }
        }
    }
}
