//! A sorted set as it was at a moment, with nothing copied.
//!
//! Its entries are the live ones that have not been written since, merged with the versions that held then. It is
//! a [`SortedSet`] like any other, so the walk and every option know nothing of history.
//!
//! Its scan can start anywhere, and reads a batch at a time. Any number of changes can lie between two of its
//! entries, so the time may run out with no entry found. The scan then *stalls*: it ends, and tells how far it got.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use crate::budget::{Budget, ENTRY_WORK};
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::gap;
use crate::history::key::{KeyHistory, OwnedCut};
use crate::history::lock::Guard;
use crate::history::store::Id;
use crate::host::{ExactStart, ScanStart, SortedSet};
use crate::moment::Tick;
use crate::order::Direction::{Ascending, Descending};
use crate::order::{Cut, Direction, Entry, Place, Position, Score, Side, Span};
use crate::walk::{self, Quota, Seeker, Stop, Walk, Window};

const LARGEST_BATCH: usize = 512;
const BATCH_BYTES: usize = 256 << 10;
/// A pass over this many changes takes about as long as reading one entry.
const CHANGES_PER_ENTRY: usize = 32;

/// What the sets of one call share.
pub struct Viewpoint<'c> {
    pub tick: Tick,
    pub budget: &'c Budget<'c>,
    /// The direction of the call's walk.
    pub travel: Direction,
    /// About how many entries will be read from each set.
    pub expected: usize,
    /// A scan cannot fail, so its error is kept here for the call to find.
    pub fault: RefCell<Option<Error>>,
}

pub struct PastSet<'k, S> {
    source: Source<'k, S>,
    scan: Scan<'k>,
    stall: Option<Position>,
}

struct Source<'k, S> {
    view: &'k Viewpoint<'k>,
    guard: Rc<Guard<'k>>,
    id: Id,
    size: usize,
    /// `None` if the key has been replaced since, so that none of its entries counts.
    live: Option<RefCell<S>>,
}

/// A reader's place in the set.
struct Scan<'k> {
    direction: Direction,
    /// The next batch starts here. `None` at the end of the set.
    from: Option<OwnedCut>,
    size: usize,
    batch: Entries<'k>,
    taken: usize,
    /// The first entry of the latest batch, if all of that were passed over.
    first_passed_over: Option<Position>,
    has_moved: bool,
}

impl<'k> Scan<'k> {
    fn new(view: &'k Viewpoint, from: Option<Cut>, direction: Direction, expected: usize) -> Self {
        let (size, batch) =
            (expected.clamp(4, LARGEST_BATCH), Entries::new(view.budget, from.map_or(0, |_| expected)));
        Self {
            direction,
            from: from.map(OwnedCut::from),
            size,
            batch,
            taken: 0,
            first_passed_over: None,
            has_moved: false,
        }
    }

    /// A position up to which every entry has been given. It names no entry that was passed over, as that
    /// may be one that the snapshot does not show.
    fn reached(&self) -> Option<Position> {
        let cut = self.from.as_ref().filter(|_| self.has_moved)?.get();
        let Place::Beside(member, _) = cut.place else { return None };
        let last = Entry { score: cut.score, member };
        match &self.first_passed_over {
            None => self.batch.last().map(Position::from),
            Some(first) if first.score == last.score => Some(gap::within_tie(first.entry(), last)),
            Some(_) => gap::before_tie(last.score, self.direction),
        }
    }
}

impl<'k, S: SortedSet> Source<'k, S> {
    fn history(&self) -> &KeyHistory {
        self.guard.store().get(self.id).expect("no history is dropped while the lock is held")
    }

    /// Replaces the scan's batch by the next, which may be empty. The scan is left as it was if this fails.
    fn read_batch(&self, scan: &mut Scan<'k>) -> Result<()> {
        let Some(from) = &scan.from else { return Ok(()) };
        let (from, direction, log) = (from.get(), scan.direction, self.history().log());
        let Viewpoint { tick, budget, .. } = *self.view;
        budget.begin(scan.size * ENTRY_WORK)?;
        let (mut live, mut has_more_live) = (Entries::new(budget, scan.size), false);
        if let Some(set) = &self.live {
            let (mut set, quota) =
                (set.borrow_mut(), Quota { bytes: BATCH_BYTES, ..Quota::entries(scan.size) });
            let (mut sets, window) =
                ([Seeker::new(0, &mut *set)], Window::new(Span::ALL.past(from, direction), direction));
            has_more_live =
                Walk::start(&mut sets, window, scan.size, budget)?.read(quota, &mut live)? != Stop::End;
        }

        let (mut lives, mut versions) =
            (live.iter().peekable(), log.versions_past(from, direction, tick).peekable());
        let (mut batch, mut first, mut last, mut passed) = (Entries::new(budget, scan.size), None, None, 0);
        let is_at_end = loop {
            let is_live_next = match (lives.peek(), versions.peek()) {
                (Some(&live), Some(&(version, _))) => direction.compare(live, version).is_lt(),
                (None, None) => break !has_more_live,
                (live, _) => live.is_some(),
            };
            let next = match is_live_next {
                true => lives.next().map(|entry| {
                    (entry, log.last_changed(entry.member).is_none_or(|changed| changed <= tick))
                }),
                false if lives.peek().is_none() && has_more_live => None,
                false => versions.next(),
            };
            // Equal entries stay in one batch, as the next batch starts past them all.
            let is_full = passed >= 2 * scan.size || batch.bytes() >= BATCH_BYTES;
            let Some((entry, is_shown)) = next.filter(|&(entry, _)| !is_full || last == Some(entry)) else {
                break false;
            };
            if is_shown {
                batch.push(entry, 1)?;
            }
            (first, last, passed) = (first.or(Some(entry)), Some(entry), passed + 1);
        };
        budget.work(passed * ENTRY_WORK + batch.bytes());

        let next_from = last.filter(|_| !is_at_end).map(|last| Cut::after(last, direction).into());
        scan.first_passed_over = first.filter(|_| batch.len() == 0).map(Position::from);
        drop(versions);
        (scan.from, scan.batch, scan.taken, scan.has_moved) = (next_from, batch, 0, true);
        scan.size = (2 * scan.size).min(LARGEST_BATCH);
        Ok(())
    }

    /// Passes the entries from `from` on to `take`, until that returns false.
    fn each(
        &self,
        from: Cut,
        direction: Direction,
        expected: usize,
        mut take: impl FnMut(Entry) -> bool,
    ) -> Result<()> {
        let mut scan = Scan::new(self.view, Some(from), direction, expected);
        while scan.from.is_some() {
            self.read_batch(&mut scan)?;
            if !scan.batch.iter().all(&mut take) {
                break;
            }
        }
        Ok(())
    }

    /// How many entries lie below `cut`.
    fn count_below(&self, cut: Cut) -> Result<usize> {
        let (history, Viewpoint { tick, travel, .. }) = (self.history(), self.view);
        let first_change = history.log().index_after(*tick);
        let reach = (history.log().len() - first_change) / CHANGES_PER_ENTRY;
        if reach < self.view.expected.min(LARGEST_BATCH) {
            return self.count_by_changes(cut, first_change);
        }
        let anchors = history.anchors().expect("the snapshot is held");
        let (owned, end) =
            (OwnedCut::from(cut), (Span::ALL.start(*travel).into(), travel.pick(0, self.size)));
        let (anchor, below_anchor) = anchors.borrow().behind(*tick, &owned, *travel).unwrap_or(end);
        let mut between = 0;
        if anchor != owned {
            self.each(anchor.get(), *travel, self.view.expected, |entry| {
                let is_between = !cut.precedes(entry, *travel);
                between += usize::from(is_between);
                is_between && between <= reach
            })?;
        }
        let below = match between <= reach {
            true => travel.pick(below_anchor + between, below_anchor.saturating_sub(between)),
            false => self.count_by_changes(cut, first_change)?,
        };
        anchors.borrow_mut().add(*tick, owned, below);
        Ok(below)
    }

    /// The live count, with every change since undone.
    fn count_by_changes(&self, cut: Cut, first_change: usize) -> Result<usize> {
        let Viewpoint { tick, budget, .. } = *self.view;
        let is_below = |entry: Option<Entry>| entry.is_some_and(|entry| cut.precedes(entry, Descending));
        let (mut count, mut undone) = (0, 0);
        if let Some(set) = &self.live {
            count = walk::count(
                &mut [Seeker::new(0, &mut *set.borrow_mut())],
                Span { high: cut, ..Span::ALL },
                budget,
            )?;
        }
        for run in self.history().log().runs_from(first_change) {
            budget.begin(run.len() * ENTRY_WORK / 8)?;
            for change in run {
                count += usize::from(is_below(change.old()) && (self.live.is_some() || change.since <= tick));
                undone += usize::from(self.live.is_some() && is_below(change.new_entry()));
            }
        }
        Ok(count.saturating_sub(undone))
    }

    /// A cut with this many entries below it. The live entry of that rank is off by no more than the changes since.
    fn cut_with(&self, below: usize) -> Result<OwnedCut> {
        let mut guess = None;
        if let Some(set) = &self.live {
            let mut set = set.borrow_mut();
            let window = Window { skip: below.min(set.size() - 1), ..Window::new(Span::ALL, Ascending) };
            guess = walk::first(&mut [Seeker::new(0, &mut *set)], window, self.view.budget)?;
        }
        let start = guess.as_ref().map_or(Span::ALL.low, |guess| Cut::before(guess.entry(), Ascending));
        let found = if guess.is_some() { self.count_below(start)? } else { 0 };
        let (direction, mut left) =
            (if found <= below { Ascending } else { Descending }, found.abs_diff(below));
        let mut cut = OwnedCut::from(start);
        if left > 0 {
            self.each(start, direction, left.min(LARGEST_BATCH), |entry| {
                left -= 1;
                if left == 0 {
                    cut = Cut::after(entry, direction).into();
                }
                left > 0
            })?;
        }
        Ok(cut)
    }
}

impl<'k, S: SortedSet> PastSet<'k, S> {
    /// `size` is the set's size at the viewpoint, and is not 0.
    pub fn new(view: &'k Viewpoint<'k>, guard: Rc<Guard<'k>>, id: Id, size: usize, live: Option<S>) -> Self {
        let source = Source { view, guard, id, size, live: live.map(RefCell::new) };
        Self { source, scan: Scan::new(view, None, Ascending, 0), stall: None }
    }

    fn start(&mut self, from: Option<Cut>, direction: Direction) {
        self.report_stall();
        self.scan = Scan::new(self.source.view, from, direction, self.source.view.expected);
    }

    /// Makes the scan stand on an entry, unless it has ended.
    #[inline]
    fn fill(&mut self) {
        if self.scan.taken == self.scan.batch.len() && self.scan.from.is_some() {
            self.read_on();
        }
    }

    fn read_on(&mut self) {
        let (view, is_first, mut is_extended) = (self.source.view, !self.scan.has_moved, false);
        while self.scan.taken == self.scan.batch.len() && self.scan.from.is_some() {
            let Err(error) = self.source.read_batch(&mut self.scan) else { continue };
            let is_time = matches!(error, Error::OutOfTime(_));
            self.stall = self.scan.reached().filter(|_| is_time);
            view.budget.time.extend();
            // Every call must move on, so one that has got nowhere tries once more.
            if self.stall.is_some() || !is_time || std::mem::replace(&mut is_extended, true) {
                self.scan.from = None;
                if self.stall.is_none() {
                    view.fault.replace(Some(error));
                }
            }
        }
        // The search for a first entry may have left no time to take it, and would then be made for ever.
        if is_first && view.budget.time.started().is_some() {
            view.budget.time.extend();
        }
    }
}

impl<S> PastSet<'_, S> {
    /// A stall that nobody has asked about was taken for the end of the set, so the call must fail.
    fn report_stall(&mut self) {
        if self.stall.take().is_some() {
            self.source.view.fault.replace(Some(self.source.view.budget.time.refusal()));
        }
    }
}

impl<S> Drop for PastSet<'_, S> {
    fn drop(&mut self) {
        self.report_stall();
    }
}

impl<S: SortedSet> SortedSet for PastSet<'_, S> {
    type Listing = S::Listing;

    const MAY_STALL: bool = true;

    fn size(&self) -> usize {
        self.source.size
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        let Viewpoint { tick, budget, .. } = *self.source.view;
        let changes = self.source.history().log().changes_after(member, tick);
        match changes.inspect(|_| budget.work(ENTRY_WORK)).last() {
            Some(change) => change.old().filter(|_| change.since <= tick).map(|entry| entry.score),
            None => self.source.live.as_ref()?.borrow().score(member),
        }
    }

    fn scan(&mut self, from: ScanStart, direction: Direction) {
        let ScanStart::Tie(score, side) = from else {
            unreachable!("this set starts a scan beside any entry")
        };
        self.start(Some(Cut::beside_tie(score, side)), direction);
    }

    fn scan_exactly(&mut self, from: ExactStart, direction: Direction) -> bool {
        match from {
            ExactStart::Beside(Entry { score, member }, side) => {
                self.start(Some(Cut { score, place: Place::Beside(member, side) }), direction);
            }
            ExactStart::Index(index) if index >= self.size() => self.start(None, direction),
            ExactStart::Index(index) => {
                let cut = self.source.cut_with(direction.pick(index, self.size() - index));
                let cut = cut.map_err(|error| self.source.view.fault.replace(Some(error))).ok();
                self.start(cut.as_ref().map(OwnedCut::get), direction);
            }
        }
        true
    }

    fn take_stall(&mut self) -> Option<Position> {
        self.stall.take()
    }

    fn entry(&mut self) -> Option<Entry<'_>> {
        self.fill();
        Self::entry_as_read(self)
    }

    fn entry_as_read(&self) -> Option<Entry<'_>> {
        self.scan.batch.get(self.scan.taken)
    }

    fn step(&mut self) -> bool {
        self.scan.taken += usize::from(self.entry().is_some());
        self.entry().is_some()
    }

    fn take_while(&mut self, mut take: impl FnMut(Entry) -> bool) -> bool {
        while let Some(goes_on) = self.entry().map(&mut take) {
            let has_more = self.step();
            if !goes_on {
                return has_more;
            }
        }
        false
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        self.source.count_below(Cut::beside_tie(score, side))
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        let score = self.score(member).ok_or(Error::FailedCommand("ZRANK"))?;
        self.source.count_below(Cut::before(Entry { score, member }, Ascending))
    }

    fn list(&self, _: Range<usize>, _: Direction, _: bool) -> Result<S::Listing> {
        unreachable!("this set's scan reaches every entry")
    }
}
