//! Runs `tests/cli/*.txt`, and the `redis` blocks of the docs, through the real `redis-cli`.
//!
//! A line that starts with `> ` is typed, and the lines after it are what must be printed. Blank lines
//! and `#` comments are passed over. Each file is one connection to a new server, once with the module
//! and once with the script. `# Redis 7.0 and later` and `# Module only` hold for the rest of their
//! file or block. A file with `# Without history` runs with history turned off.
//!
//! The blocks that start with `# With history` run apart from the others. Their cursors differ from run to run, so
//! there a name like `<c1>` stands for the cursor that is first printed in its place.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use harness::{Launch, Way, repository, script_call};

const FROM_7_0: &str = "# Redis 7.0 and later";
const WITH_HISTORY: &str = "# With history";
const WITHOUT_HISTORY: &str = "# Without history";
const MODULE_ONLY: &str = "# Module only";

fn files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository().join(dir)).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

fn for_script(line: &str) -> String {
    match line.split_once(' ') {
        Some((name, rest)) if name.eq_ignore_ascii_case("ZPAGE") => format!("{} 1 {rest}", script_call()),
        Some((name, rest)) if name.eq_ignore_ascii_case("ZMPAGE") => format!("{} {rest}", script_call()),
        _ => line.into(),
    }
}

/// Returns how many commands it checked.
fn check(way: Way, path: &Path) -> usize {
    let text = fs::read_to_string(path).unwrap();
    let server = match way {
        Way::Module if text.contains(WITHOUT_HISTORY) => {
            Launch::with_module_args("max-history-bytes 0").start()
        }
        _ => Launch::by(way).start(),
    };
    let is_old = !server.reads_other_keys();

    let mut input = tempfile::tempfile().unwrap();
    let mut commands = 0;
    let mut expected = Vec::new();
    let mut applies = path.extension().unwrap() == "txt";
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with("```") {
            applies = line == "```redis";
        } else if line == FROM_7_0 && is_old
            || line == MODULE_ONLY && way == Way::Script
            || line == WITH_HISTORY
        {
            applies = false;
        } else if !applies || line.is_empty() || line.starts_with('#') {
        } else if let Some(command) = line.strip_prefix("> ") {
            writeln!(input, "{}", if way == Way::Script { for_script(command) } else { command.into() })
                .unwrap();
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

/// Types one command at a time, since each may need a cursor from the one before.
fn check_with_history(block: &str) {
    let (server, mut cursors) = (Launch::default().start(), BTreeMap::<&str, String>::new());
    for step in block.split("\n> ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap();
        let words = command.split(' ').map(|word| cursors.get(word).map_or(word, String::as_str));
        let output = server.cli().arg("--no-raw").args(words).output().expect("redis-cli runs");
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.lines().count(), expected.lines().count(), "{command}: {printed}");
        for (printed, line) in printed.lines().zip(expected.lines()) {
            let name = line.split('"').nth(1).filter(|name| name.starts_with('<'));
            let line = name.map_or(line.into(), |name| {
                let cursor = printed.split('"').nth(1).filter(|&cursor| cursor != "0").expect(command);
                line.replace(name, cursors.entry(name).or_insert(cursor.into()))
            });
            assert_eq!(printed, line, "{command}");
        }
    }
}

#[test]
#[ignore = "needs history"]
fn examples_with_history_match() {
    let pages = ["docs", "docs/recipes"].into_iter().flat_map(|dir| files(dir, "md"));
    let text = String::from_iter(pages.map(|path| fs::read_to_string(path).unwrap()));
    let blocks = Vec::from_iter(text.split("```redis\n").filter(|rest| rest.starts_with(WITH_HISTORY)));
    assert!(!blocks.is_empty());
    blocks.iter().for_each(|rest| check_with_history(rest.split_once("```").unwrap().0));
}

fn transcripts_match(way: Way) {
    let commands: usize = files("tests/cli", "txt").iter().map(|path| check(way, path)).sum();
    assert!(commands > 0);
}

fn examples_in_the_docs_match(way: Way) {
    assert!(check(way, &repository().join("README.md")) > 0);
    for dir in ["docs", "docs/recipes"] {
        let commands: usize = files(dir, "md").iter().map(|path| check(way, path)).sum();
        assert!(commands > 0);
    }
}

#[test]
fn the_readmes_line_for_the_script_works() {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let args = readme.lines().find_map(|line| line.strip_prefix("redis-cli --eval ")).unwrap();
    let server = Launch::without_module().start();
    server.client().run("ZADD feed 1 a 1 b");
    let output = server.cli().arg("--eval").args(args.split(' ')).current_dir(repository()).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "0\nb\na\n");
}

both_ways!(transcripts_match, examples_in_the_docs_match,);
