//! Transactions and held writes, whose commands the filter does not see as they run.

use harness::{Client, Entry, Launch, Server, Value, command, cursor_json, parse, wait_until};

use crate::history_writes::{assert_lost, open, read};
use crate::server_features::{expire, with_lazy_expiry};
use crate::snapshots::players;

/// Sends the lines in one piece, and returns the last reply.
fn pipeline(client: &mut Client, lines: &[String]) -> Value {
    client.post_all(lines);
    lines.iter().map(|line| client.receive().expect(line)).fold(Value::Nil, |_, reply| reply)
}

fn transact(client: &mut Client, lines: impl Iterator<Item = String>) -> Vec<Value> {
    parse(pipeline(client, &Vec::from_iter(["MULTI".into()].into_iter().chain(lines).chain(["EXEC".into()]))))
}

#[test]
#[ignore = "needs history"]
fn a_batch_whose_forecast_does_not_fit_is_exact_or_lost() {
    let server = Launch::default().config("maxmemory 100mb").start();
    let mut client = server.client();
    for len in [2000, 6200, 9000, 20_000] {
        let entries = Vec::from_iter((0..len).map(|n| Entry::new(n.into(), format!("{n:0200}"))));
        client.run("FLUSHALL");
        client.add("k", &entries);
        let (cursor, _): (String, Value) = client.get("ZPAGE k SNAPSHOT COUNT 1");
        transact(
            &mut client,
            (0..len).map(|n| format!("ZADD k {} {n:0200}", if n + 10 < len { n } else { 2 * n })),
        );
        match read(&mut client, "k", &cursor) {
            Ok(page) => assert!(page == entries[1..], "{len}"),
            Err(error) => assert!(error.contains("maxmemory") && len > 2000, "{len}: {error}"),
        }
    }
}

#[test]
#[ignore = "needs history"]
fn a_write_that_a_pause_has_held_is_not_taken_for_another() {
    for is_history_first in [true, false] {
        for held in ["ZADD k 0 b", "ZADD k 0 b 0 a", "MULTI; ZADD k 0 b 0 a; EXEC"] {
            let server = Server::start();
            let (mut client, mut writer) = (server.client(), server.client());
            let start = |client: &mut Client| {
                ["SNAPSHOT COUNT 1", "FOLLOW"]
                    .map(|walk| client.get::<(String, Value)>(&format!("ZPAGE k {walk}")).0)
            };
            client.run("ZADD k -1 first 1 a 2 b");
            let cursors = is_history_first.then(|| start(&mut client));
            let (last, queued) =
                (held.rsplit("; ").next().unwrap(), held.split("; ").filter(|&line| line != "EXEC"));
            queued.filter(|_| last == "EXEC").for_each(|line| _ = writer.run(line));
            client.run("CLIENT PAUSE 60000 WRITE");
            writer.post(last);
            wait_until("it is held", || client.info::<usize>("clients", "blocked_clients") == 1);
            let [snapshot, follower] = cursors.unwrap_or_else(|| start(&mut client));

            let lines = ["CLIENT UNPAUSE", "MULTI", "ZADD k NX 1 a", "EXEC"];
            client.post_all(&lines);
            lines.iter().for_each(|_| _ = client.receive().unwrap());
            writer.receive().unwrap();
            assert_lost(&mut client, "k", &snapshot, "pause");
            let (cursor, _): (String, Value) = client.get(&format!("ZPAGE k FOLLOW CURSOR {follower}"));
            assert_eq!(cursor_json(&cursor)["gap"], true);

            let cursor = open(&mut client, "k", 5);
            client.run("ZADD k 9 p1");
            assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(5));
        }
    }
}

#[test]
#[ignore = "needs history"]
fn a_renamed_write_in_a_transaction_is_not_taken_for_another() {
    let server = Launch::default().config("rename-command ZINCRBY GROW").start();
    let mut client = server.client();
    let cursor = open(&mut client, "k", 5);
    client.run_all(&["MULTI", "ZADD k NX 1 p1", "ZADD k 7 p3 3 p3", "GROW k 9 p2", "EXEC"]);
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(5));
}

#[test]
#[ignore = "needs history"]
fn batches_of_pops_and_trims_are_outlasted() {
    let server = Server::start();
    let mut client = server.client();
    type Line = fn(u32) -> String;
    let batches: [(u32, Line); 7] = [
        (1000, |_| "ZPOPMIN k".into()),
        (3000, |n| ["ZPOPMIN k 3", "ZPOPMAX k", "ZMPOP 1 k MAX COUNT 2"][n as usize % 3].into()),
        (500, |n| format!("ZADD k {} new{n}; ZREMRANGEBYSCORE k -inf {}", 30_000 + n, 10 * n)),
        (2000, |n| format!("ZADD k {} new{n}; ZREMRANGEBYRANK k 0 -20001", 30_000 + n)),
        (2000, |n| format!("ZINCRBY k -20000 p{}; ZPOPMIN k 2", 19_999 - n)),
        (1000, |_| "ZREMRANGEBYRANK k 9000 9001".into()),
        (2000, |n| format!("DEL k; ZADD k {n} new{n}")),
    ];
    for (times, lines) in batches {
        let cursor = open(&mut client, "k", 20_000);
        transact(
            &mut client,
            (0..times).flat_map(|n| Vec::from_iter(lines(n).split("; ").map(String::from))),
        );
        assert_eq!(
            read(&mut client, "k", &cursor).map(|page| page == players(20_000)),
            Ok(true),
            "{}",
            lines(0)
        );
    }
}

#[test]
#[ignore = "needs history"]
fn each_of_thousands_of_snapshots_in_one_transaction_is_exact() {
    let server = Server::start();
    let mut client = server.client();
    open(&mut client, "k", 4000);
    let pair = |n| [format!("ZINCRBY k 0.5 p{n}"), "ZPAGE k SNAPSHOT COUNT 1".into()];
    let replies = transact(&mut client, (0..4000).flat_map(pair));
    for last in [0, 1, 2000, 3999] {
        let (cursor, _): (String, Value) = parse(replies[2 * last + 1].clone());
        let mut expected = players(4000);
        expected[..=last].iter_mut().for_each(|entry| entry.score += 0.5);
        assert_eq!(read(&mut client, "k", &cursor).map(|page| page == expected), Ok(true), "{last}");
    }
}

#[test]
#[ignore = "needs history"]
fn a_write_to_a_key_that_has_expired_and_is_not_deleted_yet_is_outlasted() {
    let server = with_lazy_expiry(Launch::default());
    let mut client = server.client();
    for lines in
        ["ZINCRBY k 1 p1", "ZADD k 7 p1 8 new", "MULTI; ZREM k p2; ZINCRBY k 1 p1; EXEC", "ZPOPMIN k"]
    {
        let cursor = open(&mut client, "k", 5);
        expire(&server, "k");
        lines.split("; ").for_each(|line| _ = client.run(line));
        assert_eq!(read(&mut client, "k", &cursor).as_deref(), Ok(&players(5)[..]), "{lines}");
    }
}

#[test]
#[ignore = "needs history"]
fn a_bound_that_only_the_server_reads_is_named_as_the_cause() {
    let server = Server::start();
    let mut client = server.client();
    let cursor = open(&mut client, "k", 20);
    // Some servers refuse it.
    match client.try_send(&command("ZREMRANGEBYSCORE k 0x5 9")) {
        Ok(_) => assert_lost(&mut client, "k", &cursor, "not a decimal number"),
        Err(_) => assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(20)),
    }
}
