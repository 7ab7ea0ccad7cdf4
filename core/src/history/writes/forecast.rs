//! The members of one key that a coming write may change, with the scores that they have before it.
//!
//! A forecast is open from its command until that has ended, and only an open one explains an event. It is then
//! closed. If its key was written, it is kept until it has been compared with the key. That is at once for most
//! commands. But a pop raises its event when it has only begun, and a transaction is compared once, after its end.

use hashbrown::HashTable;

use super::command::Event;
use crate::error::Loss;
use crate::history::key::{Edit, hash, spread};
use crate::moment::Tick;
use crate::order::Score;
use crate::values::Values;

/// Up to this many members are searched without a table.
const FEW: usize = 8;
/// A member's share of the lists and of the table, which all double as they grow.
const MEMBER_BYTES: usize = 60;

/// The commands that an open forecast is of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The one that the filter has just seen.
    Command,
    /// The same, from a script in a transaction whose other commands are not known. It ends with that script.
    ScriptCommand,
    /// Those of a transaction, up to one of its calls of zpage. Until that call comes, the server may have denied it
    /// and run on into commands that are not foreseen.
    UpToCall { has_events: bool },
    /// Those of a transaction, up to its end or up to a call that has come.
    Transaction,
}

#[derive(Clone, Copy)]
enum Stage {
    /// It may explain this many more events that add or rescore.
    Open(Scope, usize),
    /// It is open only to name the cause, if its commands do add or rescore.
    CutShort(Scope),
    Closed,
}

/// What has happened to the key since its scores were read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writes {
    None,
    /// There were this many events, and each has added or rescored.
    Additions(usize),
    /// Entries have gone, perhaps among other writes.
    Removals,
}

/// What a member's score was.
#[derive(Clone, Copy)]
pub enum Noted {
    Score(Score),
    Absent,
    /// The key was hidden. If it has expired, the server deletes it before the write.
    Hidden,
}

impl From<Option<Score>> for Noted {
    fn from(score: Option<Score>) -> Self {
        score.map_or(Self::Absent, Self::Score)
    }
}

pub struct Forecast {
    stage: Stage,
    writes: Writes,
    /// This is why some members are missing from it.
    shortfall: Option<Loss>,
    /// The latest tick before its commands, or before those that no reader has seen.
    began: Tick,
    /// Whether it has been compared with the key. Only the first time was paid for when it was made.
    is_compared: bool,
    members: Values,
    scores: Vec<Noted>,
    /// This has the members' indexes, once they are more than a few.
    table: HashTable<u32>,
    /// Whether another set may be put in the key's place. Its entries must not pass for additions.
    may_replace: bool,
    /// How often a member was noted again. One change to it may undo another.
    repeats: usize,
}

impl Forecast {
    /// It is closed and empty.
    pub fn new() -> Self {
        Self {
            stage: Stage::Closed,
            writes: Writes::None,
            shortfall: None,
            began: 0,
            is_compared: false,
            members: Values::default(),
            scores: Vec::new(),
            table: HashTable::new(),
            may_replace: false,
            repeats: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + Self::bytes_for(self.len(), self.members.bytes())
    }

    /// What this many members add, if they have so many bytes in all.
    #[inline]
    pub fn bytes_for(members: usize, bytes: usize) -> usize {
        members * MEMBER_BYTES + 2 * bytes
    }

    /// `None` if it is closed.
    pub fn scope(&self) -> Option<Scope> {
        match self.stage {
            Stage::Open(scope, _) | Stage::CutShort(scope) => Some(scope),
            Stage::Closed => None,
        }
    }

    pub fn is_written(&self) -> bool {
        self.writes != Writes::None
    }

    /// Whether commands past its scope may have written the key, since this was last asked. See [`Scope::UpToCall`].
    pub fn take_overrun(&mut self) -> bool {
        let has_events = self.scope() == Some(Scope::UpToCall { has_events: true });
        self.replace_up_to_call(Scope::UpToCall { has_events: false });
        has_events
    }

    pub fn may_replace(&self) -> bool {
        self.may_replace
    }

    /// Whether it has no more use.
    pub fn is_spent(&self) -> bool {
        self.scope().is_none() && !self.is_due()
    }

    /// Whether it is closed, and has yet to be compared with its key.
    pub fn is_due(&self) -> bool {
        self.scope().is_none() && (self.is_written() || self.may_replace)
    }

    pub fn shortfall(&self) -> Option<Loss> {
        self.shortfall
    }

    /// Opens it for a command or a transaction that comes after the tick `now`. What it has of earlier ones stays if
    /// that could not be compared yet.
    #[inline]
    pub fn open(&mut self, scope: Scope, now: Tick) {
        debug_assert!(self.scope().is_none());
        if !self.is_written() {
            self.reset();
            self.began = now;
        }
        self.stage = Stage::Open(scope, 0);
    }

    /// Makes it as a new one is.
    #[inline]
    pub fn reset(&mut self) {
        self.clear();
        (self.stage, self.shortfall) = (Stage::Closed, None);
        (self.is_compared, self.may_replace) = (false, false);
    }

    /// Notes a member, unless it is there already.
    #[inline]
    pub fn note(&mut self, member: &[u8], score: impl FnOnce() -> Noted) {
        debug_assert!(self.scope().is_some());
        if self.contains(member) {
            self.repeats += 1;
        } else {
            self.members.push(Some(member));
            self.scores.push(score());
        }
    }

    pub fn expect_replacement(&mut self) {
        self.may_replace = true;
    }

    /// Notes that it has all the members of a command that adds or rescores.
    pub fn expect_addition(&mut self) {
        if let Stage::Open(_, additions) = &mut self.stage {
            *additions += 1;
        }
    }

    /// Notes that some entries of a range are missing from it. The key's size will show whether any of them has gone.
    pub fn miss_removals(&mut self, cause: Loss) {
        self.shortfall.get_or_insert(cause);
    }

    /// Notes that it lacks a member that may be added or rescored. Nothing would show that, and events cannot be told
    /// apart, so it explains none of them from now on.
    pub fn cut_short(&mut self, cause: Loss) {
        if let Some(scope) = self.scope() {
            (self.stage, self.shortfall) = (Stage::CutShort(scope), Some(cause));
        }
    }

    /// Notes that the call has come at which it ends.
    pub fn reach_call(&mut self) {
        self.replace_up_to_call(Scope::Transaction);
    }

    /// Notes that the key has been looked at. Only a command that is still to run can replace it unseen.
    pub fn mark_seen(&mut self) {
        self.may_replace &= self.scope().is_some();
    }

    pub fn close(&mut self) {
        self.stage = Stage::Closed;
    }

    /// Notes an event of the key, and fails if it cannot account for that.
    #[inline]
    pub fn explain(&mut self, event: Event) -> Result<(), Loss> {
        self.replace_up_to_call(Scope::UpToCall { has_events: true });
        match (event, &mut self.stage, self.writes) {
            (Event::Removal | Event::Pop, ..) => self.writes = Writes::Removals,
            (Event::Addition, Stage::Open(_, additions @ 1..), writes) => {
                *additions -= 1;
                self.writes = match writes {
                    Writes::None => Writes::Additions(1),
                    Writes::Additions(events) => Writes::Additions(events + 1),
                    Writes::Removals => Writes::Removals,
                };
            }
            _ => return Err(self.shortfall.unwrap_or(Loss::Unforeseen)),
        }
        Ok(())
    }

    /// Whether a comparison must be paid for, which this counts as one.
    pub fn needs_payment(&mut self) -> bool {
        std::mem::replace(&mut self.is_compared, true)
    }

    /// Passes on each member whose `score` is not what it was, and keeps the new one. Fails if too few differ for
    /// the events, which must then have been of another command.
    #[inline]
    pub fn compare(
        &mut self,
        score: impl Fn(&[u8]) -> Option<Score>,
        mut record: impl FnMut(Edit),
    ) -> Result<(), Loss> {
        let mut edits = 0;
        for (member, noted) in self.members.iter().zip(&mut self.scores) {
            let old = match *noted {
                Noted::Score(old) => Some(old),
                Noted::Absent => None,
                Noted::Hidden => continue,
            };
            let new = score(member);
            if new != old {
                *noted = new.into();
                record(Edit { member, old, new, backdated_to: new.map(|_| self.began) });
                edits += 1;
            }
        }
        match std::mem::replace(&mut self.writes, Writes::None) {
            Writes::Additions(events) if events > edits + 2 * self.repeats => Err(Loss::Unforeseen),
            _ => Ok(()),
        }
    }

    /// Takes each member's `score` as it is now, for a key whose changes so far no reader needs.
    pub fn rebase(&mut self, score: impl Fn(&[u8]) -> Option<Score>) {
        for (member, noted) in self.members.iter().zip(&mut self.scores) {
            *noted = score(member).into();
        }
        self.writes = Writes::None;
    }

    /// Notes that the key is empty, as it was when the scores were read.
    pub fn pass_over_writes(&mut self) {
        self.writes = Writes::None;
    }

    /// Notes that a reader has seen the key at the tick `now`, so that the writes to come are apart from those so far.
    pub fn mark_read(&mut self, now: Tick) {
        self.began = now;
    }

    /// Drops its members. Most writes name one, so small buffers are kept for the next.
    #[inline]
    pub fn clear(&mut self) {
        if self.len() >= FEW || self.members.bytes() > FEW * MEMBER_BYTES {
            (self.members, self.scores, self.table) = Default::default();
        }
        self.members.clear();
        self.scores.clear();
        (self.writes, self.repeats) = (Writes::None, 0);
        self.mark_seen();
    }

    #[inline]
    fn replace_up_to_call(&mut self, new: Scope) {
        if let Stage::Open(scope, _) | Stage::CutShort(scope) = &mut self.stage
            && matches!(scope, Scope::UpToCall { .. })
        {
            *scope = new;
        }
    }

    #[inline]
    fn contains(&mut self, member: &[u8]) -> bool {
        let Self { members, table, .. } = self;
        if members.len() < FEW {
            return members.iter().any(|known| known == member);
        }
        let hash_at = |&index: &u32| spread(hash(members.get(index as usize).unwrap_or_default()));
        for index in table.len() as u32..members.len() as u32 {
            table.insert_unique(hash_at(&index), index, hash_at);
        }
        table.find(spread(hash(member)), |&index| members.get(index as usize) == Some(member)).is_some()
    }
}
