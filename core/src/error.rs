//! Every error that a client can get, with its text.
//!
//! The words before the first comma are a promise to programs. What follows is for people.

use std::fmt::{self, Display, Formatter};

use crate::limits::{MAX_FILTERED_BYTES, MAX_FILTERS, MAX_PATTERN_BYTES, MAX_PATTERNS, OverLimit, Setting};
use crate::quoted::Quoted;

/// A value, or what to tell the client.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The name of an option or of a command.
type Name = &'static str;

/// Why a call fails.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// This command got too few arguments.
    WrongArity(Name),
    /// The options do not make a request.
    Syntax(Syntax),
    /// This option takes an integer.
    NotAnInteger(Name, Quoted),
    /// This option takes 1 or more.
    NotPositive(Name),
    /// This option takes a score.
    NotABound(Name, Quoted),
    /// What is wrong with a timeout, in the words of `BZPOPMIN`.
    BadTimeout(&'static str),
    /// What came as a cursor, and what is wrong with it.
    InvalidCursor(Quoted, CursorFault),
    /// A setting does not allow it.
    OverLimit(OverLimit),
    /// The call has used up these milliseconds of `zpage.max-call-ms`.
    OutOfTime(usize),
    /// This option would have to examine more entries than this `MAXSCAN`.
    OverMaxScan(Name, usize),
    /// This option would have to filter more than [`MAX_FILTERED_BYTES`].
    OverFilteredBytes(Name),
    /// A key has a type that the call cannot use.
    WrongType,
    /// This option or command has to check an ACL, and the server cannot.
    NeedsRedis7(Name),
    /// This option's pattern may name keys of other slots.
    PatternLeavesSlot(Name, Quoted),
    /// This option names a key of another slot.
    CrossSlot(Name),
    /// This option needs this command, which the caller's ACL does not allow on its key.
    Denied(Name, Name),
    /// This option reads other keys, and the call has no user.
    UnknownUser(Name),
    /// A waiting caller may no longer make its call.
    AccessLost,
    /// The caller has client tracking on, with which this server cannot safely make it wait.
    TrackedWait,
    /// The snapshot that a cursor names is not here.
    SnapshotLost(Loss),
    /// `SNAPSHOT` needs this, which the server lacks.
    SnapshotNeeds(&'static str),
    /// The moment of a cursor of `CHANGES` is not here.
    HistoryLost(Loss),
    /// `CHANGES` needs this, which the server lacks.
    ChangesNeeds(&'static str),
    /// A key that is absent here may be on another node.
    SlotMigrating,
    /// A command that the module calls has been renamed away.
    MissingCommand(Name),
    /// A command that the module calls failed, or answered what it never should.
    FailedCommand(Name),
    /// A bug.
    Panicked,
}

/// Why a moment is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// It is of another server process.
    OtherProcess,
    /// It was not opened on these keys of this database.
    OtherKeys,
    /// A key has no history any more, so the cause is not known.
    Forgotten,
    /// Nobody has used it for too long.
    Unused,
    /// Its changes were dropped to keep to the memory limit.
    Memory,
    /// Recording a write would have taken too long.
    Time,
    /// A write was not seen coming.
    Unforeseen,
    /// A write came while others that a pause had held back could run.
    Paused,
    /// A write came from a connection for which keys could not be read.
    NoTouch,
    /// A write was not read ahead for, since refused commands had used up the time for that.
    Throttled,
    /// A write removed too many entries.
    TooManyRemoved,
    /// A write removed a range whose ends only the server can read.
    UnknownBound,
    /// A write removed a range of members from a large key with several scores.
    UndefinedRange,
    /// A key was deleted or replaced while it was too large to record.
    TooLarge,
    /// A whole set was put in a key's place.
    Replaced,
    /// A key was evicted.
    Evicted,
    /// Its database was flushed.
    Flushed,
    /// Its database was swapped.
    Swapped,
    /// The server has loaded its data.
    Loaded,
    /// A key's slot has moved to or from this node.
    SlotMoved,
    /// Another module's command has run on a key.
    OtherModule,
    /// A key looks missing, and the server has not said that it has gone.
    Hidden,
    /// A key has changed while history was being read.
    Reentered,
}

/// What is wrong with the options.
#[derive(Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A word that is no option.
    Unknown(Quoted),
    /// A word that other commands take, and what to write instead.
    Habit(Name, &'static str),
    /// A score or a cursor where an option should be.
    BareValue(Quoted),
    /// An option that can be given only once.
    Repeated(Name),
    /// An option, and an option or a command that it does not go with.
    Conflict(Name, Name),
    /// An option or a command that `CHANGES` does not go with, and why.
    NotWithChanges(Name, &'static str),
    /// An option, and what it lacks.
    Needs(Name, &'static str),
    /// An option, the words that it takes, and what it got.
    NotOneOf(Name, &'static str, Quoted),
    /// `numkeys` reaches past the arguments.
    TooFewKeys,
    /// The length of this option's list reaches past the arguments.
    TooFewItems(Name),
    /// This option's pattern has no `*`.
    NoStar(Name, Quoted),
    /// This option's pattern or glob is longer than [`MAX_PATTERN_BYTES`].
    LongPattern(Name),
    /// More than [`MAX_PATTERNS`].
    TooManyPatterns,
    /// More than [`MAX_FILTERS`].
    TooManyFilters,
}

/// What is wrong with a cursor.
#[derive(Debug, PartialEq, Eq)]
pub enum CursorFault {
    /// It is longer than this limit.
    TooLong(usize),
    /// Its text does not decode.
    NotBase64,
    /// It decodes to something other than a JSON object.
    NotJson,
    /// Its fields do not make a position, for this reason.
    Malformed(&'static str),
    /// It has this format.
    NewerFormat(u64),
    /// It was made with `REV`, and the call has none.
    NeedsRev,
    /// It was made without `REV`, and the call has it.
    NeedsNoRev,
    /// It names a snapshot, and the call has neither `SNAPSHOT` nor `FOLLOW`.
    NeedsSnapshot,
    /// It is of a walk with `CHANGES`, and the call has none.
    NeedsChanges,
    /// The call has `CHANGES`, and it is of another walk.
    NotOfChanges,
    /// It is `$`, where that has no meaning.
    StrayDollar,
}

impl Error {
    /// Whether a command could not be run at all, so that another might do instead.
    pub(crate) fn is_withheld(&self) -> bool {
        matches!(self, Self::Denied(..) | Self::MissingCommand(_))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::WrongArity(command) => {
                write!(f, "ERR wrong number of arguments for '{}' command", command.to_lowercase())
            }
            Self::Syntax(cause) => write!(f, "ERR syntax error, {cause}"),
            Self::NotAnInteger(option, got) => {
                write!(f, "ERR value is not an integer or out of range, got {got} for {option}")
            }
            Self::NotPositive(option) => write!(f, "ERR {} should be greater than 0", option.to_lowercase()),
            Self::NotABound(option, got) => {
                write!(f, "ERR min or max is not a float, got {got} for {option}")
            }
            Self::BadTimeout(fault) => write!(f, "ERR timeout is {fault}"),
            Self::InvalidCursor(got, cause) => write!(f, "ERR invalid cursor, got {got}: {cause}"),
            Self::OverLimit(cause) => write!(f, "ERR {cause}"),
            Self::OutOfTime(limit) => {
                write!(f, "ERR the time for this call exceeds {} ({limit})", Setting::MaxCallMs)
            }
            Self::OverMaxScan(option, max_scan) => write!(
                f,
                "ERR {option} needs more than MAXSCAN ({max_scan}) allows, raise that or page with a cursor"
            ),
            Self::OverFilteredBytes(option) => write!(
                f,
                "ERR {option} needs more than any MAXSCAN allows, as filters stop after {MAX_FILTERED_BYTES} bytes"
            ),
            Self::WrongType => {
                f.write_str("WRONGTYPE Operation against a key holding the wrong kind of value")
            }
            Self::NeedsRedis7(name) => write!(
                f,
                "ERR {name} needs Redis 7.0 or later, as this server cannot check the caller's ACL for it"
            ),
            Self::PatternLeavesSlot(option, pattern) => write!(
                f,
                "ERR {option} pattern may leave the key's slot, {pattern} needs the key's hash tag before its *"
            ),
            Self::CrossSlot(option) => {
                write!(f, "CROSSSLOT Keys in request don't hash to the same slot, see the key of {option}")
            }
            Self::Denied(option, command) => {
                write!(f, "NOPERM {option} is denied, this user may not run {command} on a key that it names")
            }
            Self::UnknownUser(option) => {
                write!(f, "NOPERM {option} is denied, the call came with no user whose ACL to check")
            }
            Self::AccessLost => {
                f.write_str("NOPERM this user lost access to the command or a key while waiting")
            }
            Self::TrackedWait => f.write_str(
                "ERR waiting with CLIENT TRACKING needs Redis 7.2 or later, as it can crash this server: wait on a connection without tracking",
            ),
            Self::SnapshotLost(cause) => write!(f, "ERR snapshot lost, {cause}"),
            Self::SnapshotNeeds(what) => write!(f, "ERR SNAPSHOT needs {what}"),
            Self::HistoryLost(cause) => write!(f, "ERR history lost, {cause}"),
            Self::ChangesNeeds(what) => write!(f, "ERR CHANGES needs {what}"),
            Self::SlotMigrating => {
                f.write_str("TRYAGAIN the slot is migrating, and a key may be on the other node")
            }
            Self::MissingCommand(name) => {
                write!(f, "ERR zpage needs the {name} command, which is renamed or disabled on this server")
            }
            Self::FailedCommand(name) => write!(f, "ERR zpage called {name} and got no usable reply"),
            Self::Panicked => f.write_str("ERR internal error in zpage, see the server log"),
        }
    }
}

impl Display for Loss {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (seconds, bytes) = (Setting::HistorySeconds, Setting::MaxHistoryBytes);
        let (scan, millis) = (Setting::MaxScan, Setting::MaxCallMs);
        match self {
            Self::OtherProcess => f.write_str("it was opened on another server, or before a restart"),
            Self::OtherKeys => f.write_str("it was not opened on these keys"),
            Self::Forgotten => {
                write!(f, "it was unused for {seconds}, or history reached {bytes} or its share of maxmemory")
            }
            Self::Unused => write!(f, "it was unused for {seconds}"),
            Self::Memory => write!(f, "history reached {bytes}, or its share of maxmemory"),
            Self::Time => write!(f, "recording a write would have taken longer than {millis}"),
            Self::Unforeseen => f.write_str("a write was not seen coming"),
            Self::Paused => f.write_str("a write that a pause had held back was not seen coming"),
            Self::NoTouch => f.write_str(
                "a write came from a connection that may have CLIENT NO-TOUCH on, for which this server cannot read a key",
            ),
            Self::Throttled => {
                f.write_str("a range was removed while refused commands had used up the time for reading ahead")
            }
            Self::TooManyRemoved => write!(f, "one command or transaction removed more entries than {scan}"),
            Self::UnknownBound => f.write_str("ZREMRANGEBYSCORE had a bound that is not a decimal number"),
            Self::UndefinedRange => {
                write!(f, "ZREMRANGEBYLEX ran on a key with several scores and more entries than {scan}")
            }
            Self::TooLarge => write!(f, "a key with more entries than {scan} was deleted or replaced"),
            Self::Replaced => f.write_str("a whole set was put in the key's place"),
            Self::Evicted => f.write_str("a key was evicted"),
            Self::Flushed => f.write_str("its database was flushed"),
            Self::Swapped => f.write_str("its database was swapped"),
            Self::Loaded => f.write_str("the server has loaded its data anew"),
            Self::SlotMoved => f.write_str("a key's slot has moved"),
            Self::OtherModule => f.write_str("another module's command has named a key"),
            Self::Hidden => f.write_str("a key has gone without notice, or has expired and was not deleted yet"),
            Self::Reentered => f.write_str("a key changed while history was being read"),
        }
    }
}

impl Display for Syntax {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unknown(word) => write!(f, "unknown option {word}"),
            Self::Habit(word, advice) => write!(f, "{word} is not an option: {advice}"),
            Self::BareValue(value) => {
                write!(f, "{value} is not an option: a score goes after MIN or MAX, a cursor after CURSOR")
            }
            Self::Repeated(option) => write!(f, "{option} is given twice"),
            Self::Conflict(a, b) => write!(f, "{a} cannot be used with {b}"),
            Self::NotWithChanges(name, why) => write!(f, "CHANGES cannot be used with {name}: {why}"),
            Self::Needs(option, what) => write!(f, "{option} needs {what}"),
            Self::NotOneOf(option, words, got) => write!(f, "{option} takes {words}, got {got}"),
            Self::TooFewKeys => f.write_str("numkeys is more than the arguments that follow it"),
            Self::TooFewItems(option) => {
                write!(f, "the number after {option} is more than the arguments that follow it")
            }
            Self::NoStar(option, pattern) => {
                write!(f, "the {option} pattern {pattern} has no * to stand for the member")
            }
            Self::LongPattern(option) => {
                write!(f, "a {option} pattern can have at most {MAX_PATTERN_BYTES} bytes")
            }
            Self::TooManyPatterns => write!(f, "GET can be given at most {MAX_PATTERNS} times"),
            Self::TooManyFilters => write!(f, "a call can have at most {MAX_FILTERS} filters"),
        }
    }
}

impl Display for CursorFault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        const ADVICE: &str = "pass a reply's cursor as it is, or 0 to start";
        match self {
            Self::TooLong(limit) => write!(f, "it is longer than {} ({limit})", Setting::MaxCursorBytes),
            Self::NotBase64 => write!(f, "it is not Base64URL: {ADVICE}"),
            Self::NotJson => write!(f, "it does not hold a JSON object: {ADVICE}"),
            Self::Malformed(cause) => f.write_str(cause),
            Self::NewerFormat(version) => write!(f, "format {version} comes from a newer release of zpage"),
            Self::NeedsRev => f.write_str("it was made in the other direction: add REV"),
            Self::NeedsNoRev => f.write_str("it was made in the other direction: drop REV"),
            Self::NeedsSnapshot => f.write_str("it belongs to a snapshot: add SNAPSHOT"),
            Self::NeedsChanges => {
                f.write_str("it was made with CHANGES: add CHANGES, and give it after CURSOR")
            }
            Self::NotOfChanges => f.write_str("it was not made with CHANGES: start from 0, or from $"),
            Self::StrayDollar => f.write_str("it needs FOLLOW, and goes after CURSOR or BEFORE"),
        }
    }
}

impl From<Syntax> for Error {
    fn from(cause: Syntax) -> Self {
        Self::Syntax(cause)
    }
}

impl From<OverLimit> for Error {
    fn from(cause: OverLimit) -> Self {
        Self::OverLimit(cause)
    }
}
