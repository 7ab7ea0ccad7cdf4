//! The script as Dragonfly runs it: in Lua 5.4, with scores as numbers. A real server holds the data.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use fastrand::Rng;
use harness::{Client, Cmd, Launch, Protocol, Server, Value, repository};
use model::{Bytes, Data, Reply, Subject};
use serde_json::Value as Json;

use crate::{few_of, keys_and_options};

struct Lua54 {
    process: Child,
    questions: Lines<BufReader<ChildStdout>>,
    /// In RESP3, which tells scores from text.
    client: Client,
    _server: Server,
}

impl Lua54 {
    fn start() -> Self {
        let server = Launch::without_module().start();
        let mut lua = Command::new(repository().join("target/conda/lua-5.4.8/bin/lua"));
        lua.args(["tests/hosts/stand_in.lua", "lua/zpage.lua"]).current_dir(repository());
        let mut process =
            lua.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("make has installed Lua");
        let mut questions = BufReader::new(process.stdout.take().unwrap()).lines();
        questions.next().expect("the script loads").unwrap();
        Self { process, questions, client: server.client_in(Protocol::Resp3), _server: server }
    }
}

impl Drop for Lua54 {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Subject for Lua54 {
    fn load(&mut self, data: &Data, _: &mut Rng) {
        self.client.run("FLUSHALL");
        data.0.iter().for_each(|(key, value)| self.write(&value.command(key)));
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.client.send::<Value>(Cmd::new().arg(argv));
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        let (keys, options) = keys_and_options(argv);
        let mut answer = [&keys, options].map(|list| table(list.iter().map(|bytes| string(bytes)))).join(",");
        loop {
            writeln!(self.process.stdin.as_ref().unwrap(), "{answer}").unwrap();
            let [kind, content]: [Json; 2] =
                serde_json::from_str(&self.questions.next().unwrap().unwrap()).unwrap();
            answer = match &*bytes(&kind) {
                b"call" => {
                    let args: Vec<Bytes> = content.as_array().unwrap().iter().map(bytes).collect();
                    let reply = self.client.try_send(Cmd::new().arg(args));
                    reply.map_or_else(|error| format!("{{err={}}}", string(error.as_bytes())), from_server)
                }
                b"decode" => serde_json::from_slice(&bytes(&content[0])).map_or("error()".into(), from_json),
                _ if content["error"].is_null() => return Ok(from_lua(&content)),
                _ => return Err(String::from_utf8(bytes(&content["error"])).unwrap()),
            };
        }
    }

    fn is_resp3(&self) -> bool {
        false
    }

    fn reads_other_keys(&self) -> bool {
        true
    }
}

fn bytes(value: &Json) -> Bytes {
    serde_json::from_value(value["bytes"].clone()).unwrap_or_else(|_| panic!("{value} is no string"))
}

fn from_lua(value: &Json) -> Reply {
    match value {
        Json::Bool(false) => Reply::Nil,
        Json::Number(number) => {
            Reply::Integer(number.as_i64().expect("a float would reach the client as one"))
        }
        Json::Array(parts) => Reply::List(parts.iter().map(from_lua).collect()),
        text => Reply::Bytes(bytes(text)),
    }
}

fn string(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}

fn table(parts: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", parts.collect::<Vec<_>>().join(","))
}

fn from_server(value: Value) -> String {
    match value {
        Value::Nil => "false".into(),
        Value::Int(integer) => integer.to_string(),
        Value::Double(score) => format!("{score:?}").replace("inf", "1/0"),
        Value::BulkString(bytes) => string(&bytes),
        Value::SimpleString(text) => format!("{{ok={}}}", string(text.as_bytes())),
        Value::Array(parts) | Value::Set(parts) => table(
            parts
                .into_iter()
                .flat_map(|part| match part {
                    // A member and its score come flat, as in RESP2.
                    Value::Array(pair) if matches!(pair[..], [_, Value::Double(_)]) => pair,
                    part => vec![part],
                })
                .map(from_server),
        ),
        other => panic!("the script's commands do not give {other:?}"),
    }
}

fn from_json(value: Json) -> String {
    match value {
        Json::String(text) => string(text.as_bytes()),
        Json::Array(parts) => table(parts.into_iter().map(from_json)),
        Json::Object(fields) => table(
            fields
                .into_iter()
                .map(|(name, field)| format!("[{}]={}", string(name.as_bytes()), from_json(field))),
        ),
        other => other.to_string(),
    }
}

model::test_every_suite!(|suite: model::suites::Suite, seeds: u64| suite(
    &mut Lua54::start(),
    few_of(3 * seeds)
));
