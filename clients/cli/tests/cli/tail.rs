//! `tail`

use std::fs;
use std::io::{BufRead, BufReader};

use harness::{Launch, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::output::on_a_terminal;
use crate::{Running, entries_of, mistaken, on, shell, success};

#[test]
fn a_tail_gets_late_entries_outlives_a_restart_and_ends_with_its_pipe() {
    for (launch, words) in [(Launch::default(), "tail k"), (Launch::without_module(), "tail k --from-start")]
    {
        let mut server = launch.tcp().config("appendonly yes\nappendfsync always").start();
        server.client().run("ZADD k 5 old");
        let mut tail = on(&server, words).spawn().unwrap();
        let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
        let mut expect = |member: &str| {
            assert_eq!(entries_of(&lines.next().unwrap().unwrap())[0].member, member.as_bytes())
        };
        wait_until("it has caught up", || {
            server.client().calls("zcount") + server.client().calls("zpage") > 2
        });
        if words.ends_with("start") {
            expect("old");
        }
        for (write, member) in [("ZADD k 9 new", "new"), ("ZADD k 7 late", "late")] {
            server.client().run(write);
            expect(member);
        }
        server.kill_and_restart();
        server.client().run("ZADD k 10 after");
        expect("after");
        drop(lines);
        assert!(tail.wait().unwrap().success());
    }
}

fn line(member: &str, score: f64) -> String {
    json!({"member": member, "score": score}).to_string()
}

#[test]
fn a_tail_goes_on_from_its_state_and_tells_of_a_gap() {
    let (server, dir) = (Launch::without_module().tcp().start(), TempDir::new().unwrap());
    let (mut client, state) = (server.client(), dir.path().join("state"));
    let tail = |words: &str| on(&server, &format!("tail {words} --state {}", state.display()));
    let await_other =
        |old: &[u8]| wait_until("it has kept its cursor", || fs::read(&state).is_ok_and(|new| new != old));
    client.run("ZADD k 1 old");
    let first = Running::start(&mut tail("k"));
    await_other(b"");
    assert!(first.kill().starts_with("zpage: this server keeps no history"));

    // The first run was killed before it had a line.
    let (before, _) = (fs::read(&state).unwrap(), client.run("ZADD k 3 c"));
    let mut second = Running::start(&mut tail("k --backlog 9"));
    second.expect(&[&line("c", 3.0)]);
    await_other(&before);
    assert_eq!(second.kill().lines().count(), 1);

    client.run("ZADD k 2 late 4 d");
    let mut third = Running::start(&mut tail("k"));
    third.expect(&[&line("old", 1.0), &line("late", 2.0), &line("d", 4.0)]);
    assert!(third.kill().lines().nth(1).unwrap().contains("gap"));
    for other in ["other", "k --min 2", "k --format csv", "k -n 1"] {
        mistaken(&mut tail(other), "another server, key or option");
    }
}

#[test]
fn a_state_of_format_1_opens() {
    let (server, dir) = (Launch::default().tcp().start(), TempDir::new().unwrap());
    server.client().run("ZADD k 999 early 1000 a 1001 b");
    let state = json!({
        "format": 1, "now": 1_000_000_000, "cursor": "0",
        "job": {
            "action": "tail", "db": 0,
            "entries": {
                "keys": ["k"], "min": "now", "max": null, "time": "s", "match": [], "prefix": [], "in": [], "not-in": [],
                "among": [], "except": [], "where": [], "distinct": false, "get": [],
            },
            "output": {"format": "jsonl", "raw": false, "into": "k", "keys": false, "ranks": false},
        },
    });
    fs::write(dir.path().join("state"), state.to_string()).unwrap();
    let mut tail = Running::start(on(&server, "tail k --time s --min now --state state").current_dir(&dir));
    tail.expect(&[&line("a", 1000.0), &line("b", 1001.0)]);
    tail.kill();
}

#[test]
fn a_backlog_and_entries_that_fall_due() {
    let server = Launch::default().tcp().start();
    let (mut client, now) = (server.client(), jiff::Timestamp::now().as_millisecond());
    client.run(&format!("ZADD k 1 a 2 b {} soon {} tomorrow", now + 500, now + 86_400_000));
    let mut tail = Running::start(&mut on(&server, "tail k --due --time MS --from-start"));
    let mut members = tail
        .lines
        .by_ref()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["member"].take());
    assert_eq!(Vec::from_iter(members.by_ref().take(3)), ["a", "b", "soon"]);
    assert!(jiff::Timestamp::now().as_millisecond() >= now + 500);
    tail.kill();
    mistaken(&mut on(&server, "tail k --due"), "--time");

    let newest = success(&mut shell(&format!(
        "$ZPAGE -p {} tail k --backlog 2 --max 5 --keys | head -2",
        server.port()
    )));
    assert_eq!(newest.lines().last().unwrap(), r#"{"member":"b","score":2.0,"keys":["k"]}"#);
}

#[test]
fn a_terminal_is_told_what_the_tail_waits_on() {
    let server = Launch::default().tcp().start();
    server.client().run_all(&["SELECT 2", "ZADD k 1 a"]);
    let shown = on_a_terminal(&server, "-n 2 tail k typo --from-start | head -1");
    assert!(
        shown.contains("'k' in database 2, which exists")
            && shown.contains("'typo' in database 2, which does not"),
        "{shown}"
    );
}
