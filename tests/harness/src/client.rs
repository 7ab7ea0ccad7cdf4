//! A connection that gives replies as they came, errors included.

use std::fmt::Debug;
use std::path::Path;
use std::str::FromStr;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use model::Reply;
use redis::{Cmd, Connection, ConnectionLike, FromRedisValue, PushInfo, RedisResult, Value};

use crate::{Entry, Way, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Resp2,
    Resp3,
}

/// A command from words without quoting. Add any other bytes with `.arg`.
pub fn command(words: &str) -> Cmd {
    let mut command = Cmd::new();
    for word in words.split_whitespace() {
        command.arg(word);
    }
    command
}

#[track_caller]
pub fn parse<T: FromRedisValue>(value: Value) -> T {
    T::from_redis_value(value).unwrap()
}

/// Reads members with scores, flat or in pairs.
#[track_caller]
pub fn entries(items: Value) -> Vec<Entry> {
    parse::<Vec<(Vec<u8>, f64)>>(items).into_iter().map(|(member, score)| Entry { score, member }).collect()
}

pub struct Client {
    connection: Connection,
    /// How it sends `ZPAGE` and `ZMPAGE`.
    pub way: Way,
}

impl Client {
    pub(crate) fn connect(socket: &Path, protocol: Protocol, way: Way) -> Self {
        Self { connection: open(socket, protocol).expect("the server takes connections"), way }
    }

    /// A connection to a server that the harness did not start, once that takes any.
    pub fn to_port(port: u16, way: Way) -> Self {
        let (driver, mut connection) = (redis::Client::open(("127.0.0.1", port)).unwrap(), None);
        wait_until("the server answers", || {
            connection = driver.get_connection().ok();
            connection.is_some()
        });
        Self { connection: connection.unwrap(), way }
    }

    pub(crate) fn is_answered(socket: &Path) -> bool {
        open(socket, Protocol::Resp2)
            .is_ok_and(|mut connection| command("DBSIZE").exec(&mut connection).is_ok())
    }

    /// The reply, or the text of the error.
    #[track_caller]
    pub fn try_send(&mut self, command: &Cmd) -> Result<Value, String> {
        into_result(self.connection.req_command(&self.way.adapt(command)).expect("the server answers"))
    }

    /// Sends a command, and leaves its reply to [`Self::receive`].
    pub fn post(&mut self, words: &str) {
        self.post_command(&command(words));
    }

    /// The same for a command of any bytes.
    pub fn post_command(&mut self, command: &Cmd) {
        self.connection.send_packed_command(&self.way.adapt(command).get_packed_command()).unwrap();
    }

    /// The same for several commands, which go in one piece.
    pub fn post_all(&mut self, lines: &[impl AsRef<str>]) {
        let packed = |line: &_| self.way.adapt(&command(AsRef::as_ref(line))).get_packed_command();
        self.connection.send_packed_command(&Vec::from_iter(lines.iter().flat_map(packed))).unwrap();
    }

    /// A closed connection is an error too. What the server pushes meanwhile is passed over.
    pub fn receive(&mut self) -> Result<Value, String> {
        loop {
            match self.connection.recv_response().map_err(|error| format!("CLOSED {error}"))? {
                Value::Push { .. } => {}
                value => return into_result(value),
            }
        }
    }

    /// The same from inside a transaction.
    #[track_caller]
    pub fn try_send_in_multi(&mut self, queued: &Cmd) -> Result<Value, String> {
        self.run("MULTI");
        self.send::<Value>(queued);
        match self.try_send(&command("EXEC"))? {
            Value::Array(mut replies) => into_result(replies.remove(0)),
            other => panic!("EXEC gave {other:?}"),
        }
    }

    #[track_caller]
    pub fn send<T: FromRedisValue>(&mut self, command: &Cmd) -> T {
        parse(self.try_send(command).unwrap())
    }

    #[track_caller]
    pub fn get<T: FromRedisValue>(&mut self, words: &str) -> T {
        self.send(&command(words))
    }

    #[track_caller]
    pub fn run(&mut self, words: &str) -> Value {
        self.get(words)
    }

    /// Runs commands in turn, and drops their replies.
    #[track_caller]
    pub fn run_all(&mut self, lines: &[&str]) {
        for line in lines {
            self.run(line);
        }
    }

    /// The error of a command that must fail.
    #[track_caller]
    pub fn error(&mut self, words: &str) -> String {
        self.try_send(&command(words)).unwrap_err()
    }

    pub fn add<'a>(&mut self, key: &str, entries: impl IntoIterator<Item = &'a Entry>) {
        let entries: Vec<&Entry> = entries.into_iter().collect();
        for chunk in entries.chunks(10_000) {
            let mut zadd = command(&format!("ZADD {key}"));
            for entry in chunk {
                zadd.arg(entry.score).arg(&entry.member);
            }
            self.send::<Value>(&zadd);
        }
    }

    /// What the server pushes in RESP3, which arrives along with later replies.
    pub fn pushes(&mut self) -> Receiver<PushInfo> {
        let (sender, receiver) = mpsc::channel();
        self.connection.set_push_sender(sender);
        receiver
    }

    /// One field of `INFO`.
    #[track_caller]
    pub fn info<T: FromStr<Err: Debug>>(&mut self, section: &str, field: &str) -> T {
        let info: String = self.get(&format!("INFO {section}"));
        let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_else(|| panic!("no {field} in\n{info}")).parse().unwrap()
    }

    /// How often the server has run `name`, for a client or for the module.
    pub fn calls(&mut self, name: &str) -> usize {
        let info: String = self.get("INFO commandstats");
        let calls =
            info.split_once(&format!("cmdstat_{name}:calls=")).and_then(|(_, rest)| rest.split_once(','));
        calls.map_or(0, |(calls, _)| calls.parse().unwrap())
    }
}

fn into_result(value: Value) -> Result<Value, String> {
    match value {
        Value::ServerError(error) => Err(format!("{} {}", error.code(), error.details().unwrap_or_default())),
        value => Ok(value),
    }
}

fn open(socket: &Path, protocol: Protocol) -> RedisResult<Connection> {
    let version = if protocol == Protocol::Resp3 { 3 } else { 2 };
    let connection =
        redis::Client::open(format!("unix://{}?protocol={version}", socket.display()))?.get_connection()?;
    connection.set_read_timeout(Some(Duration::from_secs(120)))?;
    Ok(connection)
}

/// A reply as the model takes it.
pub fn model_reply(value: Value) -> Reply {
    match value {
        Value::Nil => Reply::Nil,
        Value::BulkString(bytes) => Reply::Bytes(bytes),
        Value::Int(integer) => Reply::Integer(integer),
        Value::Double(score) => Reply::Score(score),
        Value::Array(parts) => Reply::List(parts.into_iter().map(model_reply).collect()),
        Value::Map(pairs) => {
            Reply::Map(pairs.into_iter().flat_map(<[Value; 2]>::from).map(model_reply).collect())
        }
        other => panic!("no reply has {other:?}"),
    }
}
