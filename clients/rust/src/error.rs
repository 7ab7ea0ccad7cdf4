//! The errors that an application gets, and how a server's error is told from its first words.

use std::fmt::Display;
use std::sync::LazyLock;

use redis::{ErrorKind, ParsingError, RedisError};
use serde::Deserialize;
use zpage_core::request::Keyword;

/// The result of a pager's call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call has failed.
///
/// ```
/// # let server = harness::Launch::default().tcp().start();
/// # let url = format!("redis://127.0.0.1:{}", server.port());
/// # server.client().run("ZADD feed 1 a 2 b 2 c");
/// # use zpage_client::*;
/// # let pager = Pager::new(redis::Client::open(url)?);
/// let status = match pager.page("feed", Options::new().cursor("junk")) {
///     Ok(_) => 200,
///     Err(Error::InvalidCursor(_) | Error::InvalidCall(_)) => 400,
///     Err(Error::SnapshotLost(_)) => 410,
///     Err(_) => 503,
/// };
/// assert_eq!(status, 400);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A cursor cannot be used.
    #[error("{0}")]
    InvalidCursor(String),
    /// The call has a mistake, such as a count of zero or options that conflict.
    #[error("{0}")]
    InvalidCall(String),
    /// The server no longer holds a snapshot, so the walk must start again.
    #[error("{0}")]
    SnapshotLost(String),
    /// [`Options::snapshot`](crate::Options::snapshot) needs this, which the server lacks.
    #[error("{0}: Pager::snapshot works on any server, by a copy if it must")]
    NoHistory(String),
    /// [`Pager::changes`](crate::Pager::changes) needs this, which the server lacks.
    #[error("{0}: Pager::watch works on any server, and gives a page again whenever it differs")]
    NoChanges(String),
    /// The server could not be reached, or has refused the call for another reason.
    #[error("{}", words_of(.0))]
    Redis(RedisError),
}

impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        Self::Redis(error)
    }
}

/// A failure inside the crate. The crate's own refusals have the module's words, so both are treated alike.
#[derive(Debug)]
pub(crate) struct Fault(pub RedisError);

/// The kinds of clients/spec/errors.json.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    InvalidCursor,
    SnapshotLost,
    NoHistory,
    HistoryLost,
    NoChanges,
    OverLimit,
    InvalidCall,
    OldServer,
    Unavailable,
    WrongType,
    Refused,
    NoScript,
    OtherNode,
}

#[derive(Deserialize)]
struct Rule {
    kind: Kind,
    recurs: bool,
    starts: Vec<String>,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        kinds: Vec<Rule>,
    }
    serde_json::from_str::<File>(include_str!("../../spec/errors.json")).expect("the file is valid").kinds
});

impl Fault {
    pub fn refusal(words: impl Display) -> Self {
        let words = words.to_string();
        Self(redis::make_extension_error("ERR".into(), Some(words.trim_start_matches("ERR ").into())))
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.rule().is_some_and(|rule| rule.kind == kind)
    }

    pub fn will_recur(&self) -> bool {
        let is_of_set_up =
            matches!(self.0.kind(), ErrorKind::AuthenticationFailed | ErrorKind::InvalidClientConfig);
        is_of_set_up || self.rule().is_some_and(|rule| rule.recurs)
    }

    fn rule(&self) -> Option<&'static Rule> {
        let words = words_of(&self.0).to_ascii_lowercase();
        RULES
            .iter()
            .find(|rule| rule.starts.iter().any(|start| has_start(&words, &start.to_ascii_lowercase())))
    }
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        Self(error)
    }
}

impl From<ParsingError> for Fault {
    fn from(error: ParsingError) -> Self {
        Self(error.into())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let words = words_of(&fault.0);
        match fault.rule().map(|rule| rule.kind) {
            Some(Kind::InvalidCursor) => Self::InvalidCursor(with_method_names(&words)),
            Some(Kind::InvalidCall | Kind::OverLimit) => Self::InvalidCall(with_method_names(&words)),
            Some(Kind::SnapshotLost) => Self::SnapshotLost(words),
            Some(Kind::NoHistory) => Self::NoHistory(with_method_names(&words)),
            Some(Kind::NoChanges) => Self::NoChanges(words),
            // A server that does not know a command quotes its arguments, and so a sealed cursor's plain form.
            _ => Self::Redis(match words.split_once(", with args beginning") {
                Some((start, _)) => Fault::refusal(start).0,
                None => fault.0,
            }),
        }
    }
}

/// A server's error as it was sent, less any `ERR`.
fn words_of(error: &RedisError) -> String {
    match (error.code(), error.detail()) {
        (Some("ERR"), Some(detail)) => detail.into(),
        (Some(code), Some(detail)) => format!("{code} {detail}"),
        _ => error.to_string(),
    }
}

/// A `*` in `start` stands for one word.
fn has_start(words: &str, start: &str) -> bool {
    let Some((head, tail)) = start.split_once('*') else { return words.starts_with(start) };
    words.strip_prefix(head).is_some_and(|rest| has_start(rest.trim_start_matches(|c| c != ' '), tail))
}

/// Names each option as [`Options`](crate::Options) does.
fn with_method_names(message: &str) -> String {
    let rename = |text: &str| text.split_inclusive([' ', ',']).map(method_name).collect::<String>();
    // What is quoted is the user's own, and what an option takes is no option.
    let kept = match (message.find(" takes "), message.find(" '"), message.rfind('\'')) {
        (Some(start), ..) => start..message.len(),
        (_, Some(start), Some(end)) => start..end,
        _ => 0..0,
    };
    rename(&message[..kept.start]) + &message[kept.clone()] + &rename(&message[kept.end..])
}

fn method_name(word_and_space: &str) -> String {
    let word = word_and_space.trim_end_matches([' ', ',']);
    let name = match word {
        "CHANGES" => word.into(),
        "ZMPAGE" => "several keys".into(),
        "MAXSCAN" | "maxscan" => "max_scan".into(),
        "ASOF" => "as_of".into(),
        "NOTIN" => "not_in".into(),
        "INORDER" => "in_order".into(),
        "IN" | "MATCH" | "WHERE" => word.to_lowercase() + "_",
        _ if Keyword::all().any(|option| option.name() == word) => {
            word.to_lowercase().replace("with", "with_")
        }
        _ => word.into(),
    };
    name + &word_and_space[word.len()..]
}
