//! Lists the members of a small `IN` key, or of an `AMONG`.
//!
//! `SMEMBERS` makes the server hold a whole set at once, which is too much if its members are long.
//! `SSCAN` holds a few at a time, but it is slow in a set that has shrunk: it steps through every empty
//! bucket of the table that the set once needed. So the scan comes first, and yields to `SMEMBERS`
//! if it meets few members and they are short.

use std::iter;

use super::member_set::{MemberSet, Store};
use crate::budget::{Budget, COMMAND_WORK, ENTRY_WORK, Reservation};
use crate::error::Result;
use crate::host::{Keyspace, Read, Reader};
use crate::values::Values;

/// One step of the scan gives about this many members, so a set of no more is listed whole at once.
const STEP_MEMBERS: usize = 128;
const MOST_LISTED_BYTES: usize = 8 << 20;

/// The members of a key, in any order and perhaps twice.
pub struct MemberListing<'b> {
    pub values: Values,
    longest: usize,
    reservation: Reservation<'b>,
}

impl<'b> MemberListing<'b> {
    pub fn of(keyspace: &mut impl Keyspace, member_set: &MemberSet, budget: &'b Budget) -> Result<Self> {
        let values = Values::with_capacity(member_set.len, 16);
        let mut members = Self { values, longest: 0, reservation: budget.reserve() };
        match member_set.store {
            Store::Set(key) => members.read_set(keyspace, key, member_set.len)?,
            Store::SortedSet(key) => keyspace.sorted_set_members(key, |member| members.push(member))?,
            Store::List(list) => list.iter().try_for_each(|member| members.push(member))?,
            Store::MissingKey => {}
        }
        Ok(members)
    }

    fn read_set(&mut self, keyspace: &mut impl Keyspace, key: &[u8], len: usize) -> Result<()> {
        let (mut cursor, count) = (Some(b"0".to_vec()), STEP_MEMBERS.to_string());
        let (mut steps, mut may_list) = (0, true);
        while let Some(from) = cursor.take() {
            let is_sparse = (1..steps * STEP_MEMBERS / 4).contains(&self.values.len());
            let is_short = self.longest.saturating_mul(len) <= MOST_LISTED_BYTES;
            if may_list && (len <= STEP_MEMBERS || is_sparse && is_short) {
                match self.read(keyspace, Read::Smembers, iter::once(key)) {
                    Err(error) if error.is_withheld() => may_list = false,
                    listed => return listed.map(drop),
                }
            }
            let args = [key, &from, b"COUNT", count.as_bytes()];
            cursor = self.read(keyspace, Read::Sscan, args.into_iter())?.filter(|next| next != b"0");
            steps += 1;
        }
        Ok(())
    }

    /// Keeps the members that a command gives, and returns the cursor that `SSCAN` puts before them.
    fn read<'a>(
        &mut self,
        keyspace: &mut impl Keyspace,
        command: Read,
        args: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Option<Vec<u8>>> {
        self.reservation.budget().begin(COMMAND_WORK + STEP_MEMBERS * ENTRY_WORK)?;
        let (mut cursor, mut outcome) = (None, Ok(()));
        keyspace.read(Reader::Module, command, args, |value| match value {
            Some(text) if command == Read::Sscan && cursor.is_none() => cursor = Some(text.to_vec()),
            Some(member) if outcome.is_ok() => outcome = self.push(member),
            _ => {}
        })?;
        outcome.map(|()| cursor)
    }

    fn push(&mut self, member: &[u8]) -> Result<()> {
        self.reservation.budget().begin(ENTRY_WORK + member.len())?;
        self.reservation.add(member.len() + Values::OVERHEAD)?;
        self.values.push(Some(member));
        self.longest = self.longest.max(member.len());
        Ok(())
    }
}
