//! A program that does what it is asked with one client library.
//!
//! It takes and gives one JSON object a line. A string stands for bytes, one for each character.
//!
//! The first line says how to connect: `{driver, port, cluster, sentinel, ring, protocol, replicas, text, keyPrefix, way,
//! acrossSlots, secrets}`, and in some tests `defaultPool`, or for Rust `connection` and `notices`.
//! Its answer is `{lacks}`, the settings that this version of the driver does not have. Each later
//! line is `{do, keys, options}`:
//!
//! | `do` | Answer |
//! |---|---|
//! | `page`, `pages`, `items`, `batch` | The result, in the form that `clients/spec/cases.json` shows |
//! | `follow`, `watch`, `changes` | `{}` once it reads in the background. With `each`, every key has a reader of its own |
//! | `followed`, `followed pages`, `cancel` | The `items` so far after the first `from`, the `pages` so far, and `{}` once it has ended |
//! | `snapshot`, `frozen page`, `frozen items`, `leave` | The `size` of a new snapshot, its results, and `{}` once its block is left, by an error if `failing` is given |
//! | `read position`, `write position` | A cursor's `position`, and the reverse |
//! | `graphql` | The result of a `query`, in Python and Node |
//! | `time` | The `seconds` that a page takes, `times` over, or with `zrangeFrom` the driver's own `ZRANGE` |
//! | `write` | `{}`, once Go has sent `keys` to its ring as a command |
//!
//! A failure is `{error, kind}`. The option `keep: "!"` stands for a function that fails, and a reader
//! that gives the member `stall` is drained no further.

use std::env;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use harness::{Server, cursor_json, json_cursor, repository};
use serde_json::{Value, json};

pub struct Adapter {
    process: Child,
    answers: Receiver<String>,
    /// Its answer to the first line.
    pub greeting: Value,
}

impl Adapter {
    /// `changes` are to the plainest way to connect.
    pub fn start(driver: &str, server: &Server, changes: Value) -> Self {
        let is_cluster = server.client().info::<u8>("cluster", "cluster_enabled") == 1;
        let adapter = Self::at_port(driver, server.port(), merged(json!({"cluster": is_cluster}), changes));
        assert!(adapter.greeting["error"].is_null(), "{}", adapter.greeting);
        adapter
    }

    pub fn at_port(driver: &str, port: u16, changes: Value) -> Self {
        let plainest = json!({
            "driver": driver, "port": port, "cluster": false, "sentinel": false, "ring": null, "protocol": 2,
            "replicas": false, "text": true, "keyPrefix": "", "way": null, "acrossSlots": false, "secrets": null,
        });
        let mut program = program(driver.split('_').next().unwrap());
        let mut process =
            program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("make has built it");
        let answers = in_background(BufReader::new(process.stdout.take().unwrap()).lines());
        let mut adapter = Self { process, answers, greeting: Value::Null };
        adapter.greeting = adapter.exchange(&merged(plainest, changes));
        adapter
    }

    /// Whether this version of the driver has no such setting, and so has ignored it.
    pub fn lacks(&self, setting: &str) -> bool {
        self.greeting["lacks"].as_array().unwrap().contains(&setting.into())
    }

    pub fn exchange(&mut self, request: &Value) -> Value {
        let request = merged(json!({"keys": [], "options": {}}), request.clone());
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let answer = self.answers.recv_timeout(Duration::from_secs(120));
        plain(serde_json::from_str(&answer.unwrap_or_else(|error| panic!("{request}: {error}"))).unwrap())
    }

    pub fn ask(&mut self, action: &str, keys: &[&str], options: Value) -> Value {
        self.exchange(&json!({"do": action, "keys": keys, "options": options}))
    }

    pub fn page(&mut self, key: &str) -> Value {
        self.ask("page", &[key], json!({}))
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A channel can be read with a time limit, so an adapter that hangs fails its test.
fn in_background(lines: Lines<BufReader<ChildStdout>>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    receiver
}

/// Which versions of the languages and drivers are under test: `oldest`, `middle` or `newest`.
pub fn versions() -> String {
    env::var("DRIVERS").unwrap_or("newest".into())
}

/// A program that `scripts/build-adapter` has made.
pub fn program(name: &str) -> Command {
    Command::new(repository().join("target/adapters").join(versions()).join(name))
}

pub fn merged(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Each language spells the names of options in its own way, so letter case and underscores do not count.
pub fn has_error(answer: &Value, expected: &str) -> bool {
    let bare = |text: &str| text.replace('_', "").to_lowercase();
    answer["error"].as_str().is_some_and(|error| bare(error).contains(&bare(expected)))
}

#[track_caller]
pub fn assert_error(answer: &Value, expected: &str) {
    assert!(has_error(answer, expected), "no {expected:?} in {answer}");
}

/// Drops what languages differ in: empty fields, an error's code, and how a score is written.
pub fn plain(value: Value) -> Value {
    match value {
        Value::Array(values) => values.into_iter().map(plain).collect(),
        Value::Object(mut fields) => {
            let is_list = |name: &str| name == "values" || name == "keys";
            fields.retain(|name, field| !(field.is_null() || is_list(name) && *field == json!([])));
            for (name, field) in &mut fields {
                match (name.as_str(), field.as_str()) {
                    ("score" | "pin", Some(text)) => {
                        *field = format!("{:?}", text.parse::<f64>().unwrap()).into()
                    }
                    ("error", Some(text)) => *field = text.trim_start_matches("ERR ").into(),
                    _ => {}
                }
            }
            match fields.get("member") {
                Some(member) if fields.len() == 1 => member.clone(),
                _ => fields.into_iter().map(|(name, field)| (name, plain(field))).collect(),
            }
        }
        other => other,
    }
}

/// A cursor's fields, with its numbers written as the model writes them.
pub fn normal_cursor_fields(mut fields: Value) -> Value {
    for name in ["score", "snapshot_at"] {
        if let Some(number) = fields[name].as_f64() {
            fields[name] = number.into();
        }
    }
    fields
}

/// Rewrites the plain cursors in an answer, so that those that mean the same position are equal.
pub fn normalize_cursors(answer: &mut Value) {
    match answer {
        Value::String(text) if text.starts_with("eyJ") => {
            let mut fields = normal_cursor_fields(cursor_json(text));
            if fields["score"] == 0.0 {
                // JavaScript writes -0 as 0, with which it ties.
                fields["score"] = 0.0.into();
            }
            fields.as_object_mut().unwrap().retain(|name, _| name != "moment" && name != "gap");
            *text = json_cursor(&fields);
        }
        Value::Array(parts) => parts.iter_mut().for_each(normalize_cursors),
        Value::Object(fields) => fields.values_mut().for_each(normalize_cursors),
        _ => {}
    }
}
