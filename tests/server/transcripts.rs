//! Runs `tests/cli/*.txt`, and the `redis` blocks of the docs, through the real `redis-cli`.
//!
//! A line that starts with `> ` is typed, and the lines after it are what must be printed. Blank lines
//! and `#` comments are passed over. `# Redis 7.0 and later` holds for the rest of its file or block.
//! Each file is one connection to a new server.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use harness::{Server, is_at_least, repository};

const FROM_7_0: &str = "# Redis 7.0 and later";

fn files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository().join(dir)).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// Returns how many commands it checked.
fn check(path: &Path) -> usize {
    let server = Server::start();
    let is_old = !is_at_least(7, 0);
    let text = fs::read_to_string(path).unwrap();

    let mut input = tempfile::tempfile().unwrap();
    let mut commands = 0;
    let mut expected = Vec::new();
    let mut applies = path.extension().unwrap() == "txt";
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with("```") {
            applies = line == "```redis";
        } else if line == FROM_7_0 && is_old {
            applies = false;
        } else if !applies || line.is_empty() || line.starts_with('#') {
        } else if let Some(command) = line.strip_prefix("> ") {
            writeln!(input, "{command}").unwrap();
            commands += 1;
        } else {
            expected.push((number, line));
        }
    }

    input.rewind().unwrap();
    let output = server.cli().arg("--no-raw").stdin(input).output().expect("redis-cli runs");
    assert!(output.status.success(), "{output:?}");
    let output = String::from_utf8(output.stdout).unwrap();
    let mut printed = output.lines().map(str::trim_end);
    for (number, line) in expected {
        assert_eq!(printed.next(), Some(line), "{}:{number}", path.display());
    }
    assert_eq!(printed.next(), None, "{} ends too soon", path.display());
    commands
}

#[test]
fn transcripts_match() {
    let commands: usize = files("tests/cli", "txt").iter().map(|path| check(path)).sum();
    assert!(commands > 0);
}

#[test]
fn examples_in_the_docs_match() {
    assert!(check(&repository().join("README.md")) > 0);
    let commands: usize = files("docs", "md").iter().map(|path| check(path)).sum();
    assert!(commands > 0);
}
