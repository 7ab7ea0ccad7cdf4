//! The last entries behind a follower, of which its cursors hold a digest.
//!
//! A follower that starts from such a cursor without history reads those entries again. If their digest differs,
//! something has landed among them or has gone, and it cannot tell what. So it delivers them all again.

use std::collections::VecDeque;

use sha2::{Digest as _, Sha256};
use zpage_core::cursor::{Cursor, Digest};
use zpage_core::order::Direction;

use super::stretches::FEWEST_REMEMBERED;
use crate::error::{Fault, Result};
use crate::page::{RawPage, Row};
use crate::position::{self, OwnedEntry, Position};

pub struct Trail {
    travel: Direction,
    /// These are in the order of the walk, each with its hash. The last may be the follower's position.
    entries: VecDeque<(OwnedEntry, Digest)>,
    /// The follower may have missed any of these.
    doubted: Vec<Row>,
}

impl Trail {
    pub fn new(travel: Direction) -> Self {
        Self { travel, entries: VecDeque::new(), doubted: Vec::new() }
    }

    /// `rows` are the last up to the follower's first position, in the order of the walk.
    pub fn start(&mut self, given: &Cursor, mut rows: Vec<Row>) {
        rows.iter().flat_map(Row::entry).for_each(|entry| self.add(entry));
        if given.digest.is_some_and(|digest| digest != self.digest(&given.position)) {
            rows.pop_if(|last| last.entry().is_ok_and(|last| last == given.position));
            self.doubted = rows.split_off(rows.len().saturating_sub(FEWEST_REMEMBERED));
            self.entries.retain(|(entry, _)| *entry == given.position);
        }
    }

    /// History gives what the follower has missed first. So after a page with room, it has had the rest.
    pub fn repeats_before(&mut self, page: &[Row], has_history: bool, is_full: bool) -> Vec<Row> {
        let mut doubted = std::mem::take(&mut self.doubted);
        doubted.retain(|row| {
            !page.iter().any(|coming| coming.score == row.score && coming.member == row.member)
        });
        match (has_history, is_full) {
            (false, _) => return doubted,
            (true, true) => self.doubted = doubted,
            (true, false) => doubted.iter().flat_map(Row::entry).for_each(|entry| self.add(entry)),
        }
        Vec::new()
    }

    /// Counts the page as delivered, and gives each of its cursors the digest of what comes up to it.
    pub fn hand_out(
        &mut self,
        page: &mut RawPage,
        is_backward: bool,
        keeps_moment: bool,
    ) -> Result<(), Fault> {
        let mut ends =
            Vec::from_iter(page.info.iter_mut().flat_map(|info| [&mut info.first, &mut info.last]));
        let mut rows = Vec::from_iter(&mut page.items);
        if is_backward {
            ends.reverse();
            rows.reverse();
        }
        let far = ends.pop();
        ends.into_iter().try_for_each(|near| self.mark(near, keeps_moment))?;
        for row in rows {
            self.add(row.entry()?);
            self.mark(&mut row.cursor, keeps_moment)?;
        }
        far.into_iter().chain([&mut page.cursor]).try_for_each(|cursor| self.mark(cursor, keeps_moment))
    }

    fn mark(&self, cursor: &mut Option<String>, keeps_moment: bool) -> Result<(), Fault> {
        if let Some(at) = Position::decode(cursor.as_deref().unwrap_or_default().as_bytes())? {
            let digest = Some(self.digest(&position::entry(at.score, &at.member)?));
            *cursor = Some(Position { digest, moment: at.moment.filter(|_| keeps_moment), ..at }.encode()?);
        }
        Ok(())
    }

    fn add(&mut self, entry: OwnedEntry) {
        if let Err(at) = self.find(&entry) {
            // Adding zero turns -0 into 0, which the server takes as equal.
            let score = (entry.entry().score.get() + 0.0).to_be_bytes();
            let hash = Sha256::new_with_prefix(score).chain_update(entry.entry().member).finalize();
            self.entries.insert(at, (entry, std::array::from_fn(|at| hash[at])));
            self.entries.drain(..self.entries.len().saturating_sub(FEWEST_REMEMBERED + 1));
        }
    }

    fn digest(&self, position: &OwnedEntry) -> Digest {
        let (Ok(end) | Err(end)) = self.find(position);
        let hashes = self.entries.range(end.saturating_sub(FEWEST_REMEMBERED)..end).map(|(_, hash)| hash);
        hashes.fold(Digest::default(), |digest, hash| std::array::from_fn(|at| digest[at] ^ hash[at]))
    }

    fn find(&self, entry: &OwnedEntry) -> Result<usize, usize> {
        self.entries.binary_search_by(|(each, _)| self.travel.compare(each, entry))
    }
}
