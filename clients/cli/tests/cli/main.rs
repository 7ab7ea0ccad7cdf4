//! Runs the tool against real servers. `make test-cli` picks one with history.

mod changes;
mod connecting;
mod export;
mod output;
mod reading;
mod resuming;
mod tail;

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use harness::{Entry, Launch, Server};
use serde_json::Value;

const ZPAGE: &str = env!("CARGO_BIN_EXE_zpage");

/// A server whose key `k` has these entries.
fn server_with(launch: Launch, entries: &[Entry]) -> Server {
    let server = launch.tcp().start();
    server.client().add("k", entries);
    server
}

fn zpage(words: &str) -> Command {
    let mut command = Command::new(ZPAGE);
    command.args(words.split(' ')).env_remove("REDISCLI_AUTH").stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn on(server: &Server, words: &str) -> Command {
    zpage(&format!("-p {} {words}", server.port()))
}

fn shell(line: &str) -> Command {
    let mut bash = Command::new("bash");
    bash.args(["-o", "pipefail", "-c", line]).env("ZPAGE", ZPAGE);
    bash
}

#[track_caller]
fn success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, cause: &str) {
    assert_ends(output, 1, cause);
}

#[track_caller]
fn assert_ends(output: Output, status: i32, cause: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(message.contains(cause) && message.starts_with("zpage: "), "no {cause:?} in {message:?}");
    assert!(!message.strip_suffix('\n').unwrap().contains(char::is_control), "{message:?}");
}

#[track_caller]
fn refused(command: &mut Command, cause: &str) {
    assert_fails(command.output().unwrap(), cause);
}

#[track_caller]
fn mistaken(command: &mut Command, cause: &str) {
    assert_ends(command.output().unwrap(), 2, cause);
}

/// An action without an end.
struct Running {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    #[track_caller]
    fn expect(&mut self, lines: &[&str]) {
        assert_eq!(Vec::from_iter(self.lines.by_ref().take(lines.len()).map(Result::unwrap)), lines);
    }

    /// Gives what it has written to stderr.
    fn kill(mut self) -> String {
        self.process.kill().unwrap();
        String::from_utf8(self.process.wait_with_output().unwrap().stderr).unwrap()
    }
}

fn entries_of(lines: &str) -> Vec<Entry> {
    let entry = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let score =
            line["score"].as_f64().unwrap_or_else(|| line["score"].as_str().unwrap().parse().unwrap());
        let decoded = || {
            base64::Engine::decode(&base64::prelude::BASE64_STANDARD, line["member_b64"].as_str().unwrap())
        };
        Entry::new(score, line["member"].as_str().map_or_else(|| decoded().unwrap(), Into::into))
    };
    lines.lines().map(entry).collect()
}
