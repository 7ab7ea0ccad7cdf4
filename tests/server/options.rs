//! Whatever states the options again is held to the module's table.

use std::collections::BTreeSet;
use std::fs;

use harness::{Launch, command, repository};
use serde_json::{Value, json};
use zpage_core::limits::{Limits, MAX_FILTERS, MAX_PATTERN_BYTES, MAX_PATTERNS, Setting};
use zpage_core::request::{Command, DEFAULT_COUNT, DEFAULT_MAX_SCAN, Keyword, Operand, TESTS};

use crate::script::both;

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The options of a package's page. A reply with `CHANGES` is no such page.
fn page_options() -> impl Iterator<Item = Keyword> {
    Keyword::all().filter(|&word| word != Keyword::Changes)
}

/// Asserts that the file has each option's name as a word.
fn assert_has(path: &str, text: &str, options: impl Iterator<Item = Keyword>) {
    let words: BTreeSet<&str> = text.split(|char: char| !char.is_ascii_alphabetic()).collect();
    let missing: Vec<&str> = options.map(Keyword::name).filter(|name| !words.contains(name)).collect();
    assert!(missing.is_empty(), "{path} lacks {missing:?}");
}

fn assert_has_every_option(path: &str, text: &str) {
    assert_has(path, text, Keyword::all());
}

fn example(name: &str, operand: Operand) -> String {
    let operand = match operand {
        Operand::Nothing => "",
        Operand::Text("cursor") => "0",
        Operand::Text(_) | Operand::Integer(_) => "1",
        Operand::List(_) => "2 a b",
        Operand::Pattern => "*",
        Operand::Condition => "* EQ a",
        Operand::Unit => "S",
    };
    format!("{name} {operand}")
}

#[test]
fn the_script_takes_and_refuses_every_pair_of_options_as_the_module_does() {
    let server = Launch::with_module_args("max-history-bytes 0").start();
    let mut clients = both(&server);
    clients[0].run("ZADD k 1 a 2 b");
    let options = Keyword::all().map(|word| (word, example(word.name(), word.operand())));
    let tests = TESTS.map(|(test, operand)| (Keyword::Where, format!("WHERE * {}", example(test, operand))));
    let all: Vec<(Keyword, String)> = options.chain(tests).collect();
    for (first, second) in all.iter().flat_map(|first| all.iter().map(move |second| (first, second))) {
        // With one key, the script also takes DISTINCT.
        let is_merge =
            [first, second].iter().any(|(word, _)| Keyword::of(Command::Zpage).all(|known| known != *word));
        let call = format!("{} {} {}", if is_merge { "ZMPAGE 2 k j" } else { "ZPAGE k" }, first.1, second.1);
        let [module, script] = clients.each_mut().map(|client| client.try_send(&command(&call)));
        let is_too_old = module.as_ref().is_err_and(|error| error.contains("needs Redis 7.0"));
        // Each names what it lacks for a snapshot or for changes.
        let lacks_history = ["SNAPSHOT", "CHANGES"].iter().any(|word| {
            call.contains(word)
                && script.as_ref().is_err_and(|error| error.starts_with(&format!("ERR {word} needs")))
        });
        assert!(module == script || is_too_old || lacks_history, "{call}: {module:?} and {script:?}");
    }
}

#[test]
fn the_manual_the_fuzzer_and_the_model_have_every_option() {
    let manual = read("docs/commands.md");
    assert_has_every_option("the syntax in docs/commands.md", manual.split("```").nth(1).unwrap());
    let prose = manual.splitn(3, "```").last().unwrap().to_owned()
        + &read("docs/filters.md")
        + &read("docs/following.md")
        + &read("docs/snapshots.md")
        + &read("docs/changes.md");
    assert_has_every_option("the manual", &prose);
    assert_has_every_option("fuzz/words.dict", &read("fuzz/words.dict"));
    let model = ["query", "filter", "world", "suites", "moving", "changes"]
        .map(|file| read(&format!("tests/model/src/{file}.rs")));
    assert_has_every_option("the model", &model.concat());
}

#[test]
fn each_client_and_the_shared_cases_have_every_option() {
    let files = [
        "spec/cases.json",
        "python/src/zpage/_options.py",
        "node/src/options.ts",
        "java/src/main/java/zpage/Options.java",
        "go/call.go",
        "rust/src/options.rs",
    ];
    for file in files {
        // Each language has its own letter case, and Python has underscores.
        let text = read(&format!("clients/{file}")).replace('_', "").to_uppercase();
        assert_has(file, &text, page_options());
    }
}

/// The packages embed this file. `BLESS=1` writes it.
#[test]
fn the_clients_have_the_modules_table() {
    let row = |word: Keyword| {
        let is_for = |command| Keyword::of(command).any(|known| known == word);
        let keys = [("several", Command::Zpage), ("one", Command::Zmpage)];
        let row = json!({
            "isFlag": word.operand() == Operand::Nothing,
            "keys": keys.iter().find(|(_, command)| !is_for(*command)).map_or("any", |(keys, _)| keys),
            "conflicts": Value::from_iter(word.conflicting().filter(|&other| other != Keyword::Changes).map(Keyword::name)),
        });
        format!("    \"{}\": {row}", word.name())
    };
    let limits = Limits::default();
    let limits = json!({
        "defaultCount": DEFAULT_COUNT, "defaultMaxScan": DEFAULT_MAX_SCAN, "maxCount": limits[Setting::MaxCount],
        "maxScan": limits[Setting::MaxScan], "maxCursorBytes": limits[Setting::MaxCursorBytes],
        "maxPageBytes": limits[Setting::MaxPageBytes], "maxFilters": MAX_FILTERS, "maxPatterns": MAX_PATTERNS,
        "maxPatternBytes": MAX_PATTERN_BYTES,
    });
    let rows = Vec::from_iter(page_options().map(row)).join(",\n");
    let about = "The module's options and default limits. tests/server/options.rs makes this file.";
    let text = format!(
        "{{\n  \"about\": \"{about}\",\n  \"limits\": {limits},\n  \"options\": {{\n{rows}\n  }}\n}}\n"
    );
    let path = "clients/spec/options.json";
    if std::env::var_os("BLESS").is_some() {
        fs::write(repository().join(path), &text).unwrap();
    }
    assert_eq!(read(path), text, "run this test with BLESS=1");
}
