//! What the core asks of a server: its keys, a sorted set, and a place for the reply.

use std::ops::Range;
use std::time::Duration;

use crate::error::Result;
use crate::order::{Direction, Entry, Position, Score, Side};

/// The number of a database.
pub type Database = i32;

/// The keys of a server, for the length of one call.
///
/// Reading a key can expire it, which runs other modules' code, which can delete any other key. So
/// open sets borrow the keyspace, and nothing else can be read until they are dropped.
pub trait Keyspace {
    /// An argument of the call, as the host holds it.
    type Name: AsRef<[u8]> + Copy;
    /// A key's name that the core has put together, as the host holds it.
    type Key: AsRef<[u8]>;
    /// What its sets list.
    type Listing: Listing;
    /// An open sorted set.
    type Set<'k>: SortedSet<Listing = Self::Listing>
    where
        Self: 'k;

    /// Opens the keys, and passes on each that exists with its index among them. One of another type is an error.
    fn open<'k>(&'k mut self, keys: &[Self::Name], each: impl FnMut(usize, Self::Set<'k>)) -> Result<()>;

    /// The kind and length of a key, if it exists. It checks no ACL, so nothing may be told of it
    /// until a [`Reader::Caller`] has read the key.
    fn peek(&mut self, key: &[u8]) -> Option<(Kind, usize)>;

    /// Runs a command, and passes on each value of its reply. An integer is its digits, but 0 is nil.
    /// A key of the wrong type gives one nil.
    fn read<'a>(
        &mut self,
        reader: Reader,
        command: Read,
        args: impl Iterator<Item = &'a [u8]>,
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()>;

    /// Prepares a key for [`Self::read_strings`], and gives its length as [`Self::peek`] would, or 0.
    fn measure(&mut self, key: &[u8]) -> (Self::Key, usize);

    /// Like [`Self::read`] with `MGET`, but the host need not copy the keys' names again.
    fn read_strings(
        &mut self,
        reader: Reader,
        keys: &[Self::Key],
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()>;

    /// Passes on every member of a sorted set.
    fn sorted_set_members(&mut self, key: &[u8], each: impl FnMut(&[u8]) -> Result<()>) -> Result<()>;

    /// Whether the server can run a command under the caller's ACL, as [`Reader::Caller`] needs.
    fn can_read_as_caller(&self) -> bool;

    /// Whether the caller's ACL now forbids a call that it allowed when the call came.
    fn is_denied(&self, argv: &[Self::Name]) -> bool;

    /// The name of the caller's user, if that can be looked up again by it.
    fn user_name(&self) -> Option<Box<[u8]>>;

    /// The number of the caller's database.
    fn database(&self) -> Database;

    /// Whether the server is a replica.
    fn is_replica(&self) -> bool;

    /// Fails if an open set's scan has ended early, and [`SortedSet::take_stall`] was not asked about it.
    fn check_scans(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether keys belong to slots.
    fn is_cluster(&self) -> bool;

    /// The time since the Unix epoch.
    fn now(&self) -> Duration;

    /// The time for which this thread has run. It measures a call, and stands still while the process is paused.
    fn thread_time() -> Duration;
}

/// The types of key that matter here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Its length is in bytes.
    String,
    /// Its length is in fields.
    Hash,
    /// Its length is in members.
    Set,
    /// Its length is in members.
    SortedSet,
    /// Any other type.
    Other,
}

/// Under whose ACL a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// The caller's ACL applies. A refusal names this option.
    Caller(&'static str),
    /// No ACL applies, because the caller's access has been checked by other means.
    Module,
}

/// The commands with which other keys are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the server's command of that name")]
pub enum Read {
    Exists,
    Get,
    Hget,
    Mget,
    Smembers,
    Smismember,
    Sscan,
    Type,
    Zmscore,
    Zscore,
}

/// A sorted set that does not change while it is open. Each method costs O(log N), plus what it returns.
///
/// It can be read by two methods. Its one *scan* is cheap, but cannot start just anywhere. Counts, ranks
/// and listings reach any entry, but each is a whole command inside the server.
pub trait SortedSet {
    /// What [`Self::list`] gives.
    type Listing: Listing;

    /// Whether the time between two of its entries has no bound, so that a page of it may have to be short.
    const MAY_STALL: bool = false;

    /// The number of entries, at least 1.
    fn size(&self) -> usize;

    /// The member's score, if it is in the set.
    fn score(&self, member: &[u8]) -> Option<Score>;

    /// Starts the scan.
    fn scan(&mut self, from: ScanStart, direction: Direction);

    /// Starts the scan at any place, if this set can. A server's own sets cannot.
    fn scan_exactly(&mut self, _from: ExactStart, _direction: Direction) -> bool {
        false
    }

    /// If the scan has ended early because the time has run out, the position up to which it has given every entry.
    fn take_stall(&mut self) -> Option<Position> {
        None
    }

    /// The entry that the scan stands on, until it has run off the set.
    fn entry(&mut self) -> Option<Entry<'_>>;

    /// The entry that [`Self::entry`] has already read. Unlike that, this needs no mutable borrow.
    fn entry_as_read(&self) -> Option<Entry<'_>>;

    /// Moves the scan on, and says whether it stands on an entry. That entry is not read yet.
    fn step(&mut self) -> bool;

    /// Passes on the entry that the scan stands on and steps past it, until `take` returns false. Says whether
    /// the scan then stands on an entry. This is cheaper than single steps.
    fn take_while(&mut self, take: impl FnMut(Entry) -> bool) -> bool;

    /// How many entries lie below one side of the tie at `score`.
    fn count_below(&self, score: Score, side: Side) -> Result<usize>;

    /// How many entries lie below `member`, which is in the set.
    fn rank(&self, member: &[u8]) -> Result<usize>;

    /// The entries at `indexes`, which count in `direction`, are not empty and lie within the set.
    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<Self::Listing>;
}

/// A set that is borrowed can be walked without giving it up.
impl<S: SortedSet> SortedSet for &mut S {
    type Listing = S::Listing;

    const MAY_STALL: bool = S::MAY_STALL;

    fn size(&self) -> usize {
        S::size(self)
    }

    fn score(&self, member: &[u8]) -> Option<Score> {
        S::score(self, member)
    }

    fn scan(&mut self, from: ScanStart, direction: Direction) {
        S::scan(self, from, direction);
    }

    fn scan_exactly(&mut self, from: ExactStart, direction: Direction) -> bool {
        S::scan_exactly(self, from, direction)
    }

    fn take_stall(&mut self) -> Option<Position> {
        S::take_stall(self)
    }

    fn entry(&mut self) -> Option<Entry<'_>> {
        S::entry(self)
    }

    fn entry_as_read(&self) -> Option<Entry<'_>> {
        S::entry_as_read(self)
    }

    fn step(&mut self) -> bool {
        S::step(self)
    }

    fn take_while(&mut self, take: impl FnMut(Entry) -> bool) -> bool {
        S::take_while(self, take)
    }

    fn count_below(&self, score: Score, side: Side) -> Result<usize> {
        S::count_below(self, score, side)
    }

    fn rank(&self, member: &[u8]) -> Result<usize> {
        S::rank(self, member)
    }

    fn list(&self, indexes: Range<usize>, direction: Direction, with_scores: bool) -> Result<S::Listing> {
        S::list(self, indexes, direction, with_scores)
    }
}

/// Where a scan can start.
#[derive(Clone, Copy, Debug)]
pub enum ScanStart<'a> {
    /// On one side of the tie at a score.
    Tie(Score, Side),
    /// On one side of where a member is or would be. Only defined if all scores in the set are equal.
    Member(&'a [u8], Side),
}

/// Where only some sets can start a scan.
#[derive(Clone, Copy, Debug)]
pub enum ExactStart<'a> {
    /// On one side of where an entry is or would be.
    Beside(Entry<'a>, Side),
    /// At the entry with this index, in the direction of the scan.
    Index(usize),
}

/// Consecutive entries, in the form in which a set handed them over.
pub trait Listing {
    /// The memory that it takes.
    fn bytes(&self) -> usize;

    /// They end early if the listing is not what it should be.
    fn items(&self) -> impl Iterator<Item = Listed<'_>>;

    /// The last of its items.
    fn last(&self) -> Option<Listed<'_>> {
        self.items().last()
    }
}

/// A member, and the text of its score if it was listed with scores.
pub type Listed<'a> = (&'a [u8], Option<&'a [u8]>);

/// Where a reply goes, piece by piece.
pub trait Reply {
    /// A listing of this type can be sent to the client as it is.
    type Listing;

    /// Whether the client takes maps, and scores in pairs with their members.
    fn is_resp3(&self) -> bool;

    /// Whether a listing's scores are what [`Self::score`] would send.
    fn can_relay_scores(&self) -> bool;

    /// Starts an array.
    fn array(&mut self, len: usize);

    /// Starts a map, which in RESP2 is a flat array.
    fn map(&mut self, pairs: usize);

    /// Sends a string.
    fn bytes(&mut self, bytes: &[u8]);

    /// Sends an integer.
    fn integer(&mut self, integer: usize);

    /// Sends nil.
    fn nil(&mut self);

    /// Sends a string, or nil if there is none.
    fn bytes_or_nil(&mut self, value: Option<&[u8]>) {
        match value {
            Some(bytes) => self.bytes(bytes),
            None => self.nil(),
        }
    }

    /// Sends a score as `ZRANGE` would.
    fn score(&mut self, score: Score);

    /// Sends a listing as one array.
    fn relay(&mut self, listing: &Self::Listing);

    /// Sends an error in place of one value.
    fn error(&mut self, text: &str);
}
