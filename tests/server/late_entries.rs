//! A follower gets what lands behind it, with no option and no delay.

use std::time::Duration;

use harness::{Audit, Client, Entry, Launch, Server, Value, Way, command, follow_writers, parse, wait_until};

use crate::like_built_in_reads::replica_of;
use crate::waiting::{now_ms, stat, wait};

fn poll(client: &mut Client, call: &str, cursor: &mut String) -> Vec<String> {
    let page;
    (*cursor, page) = client.get(&format!("{call} {cursor}"));
    page
}

fn from_now(client: &mut Client, call: &str) -> String {
    client.get::<(String, Value)>(&format!("{call} $")).0
}

const FOLLOW: &str = "ZPAGE k FOLLOW CURSOR";

#[test]
#[ignore = "needs history"]
fn a_chat_room_with_whole_seconds_and_random_ids_loses_nothing() {
    let calls = [
        "ZMPAGE 2 f0 f1 FOLLOW COUNT 3 CURSOR",
        "ZMPAGE 2 f0 f1 FOLLOW REV MATCH * MAXSCAN 50 BEFORE",
        "BZMPAGE 0 2 f0 f1 CURSOR",
        "BZMPAGE 0.05 2 f0 f1 NOTIN none DISTINCT DUE S REV BEFORE",
    ];
    let (written, wrong) = follow_writers(&Server::start(), &calls, Duration::from_millis(1200));
    assert!(written > 10);
    assert_eq!(wrong, Audit::default());
}

#[test]
#[ignore = "needs history"]
fn late_entries_that_a_filter_examines_are_counted() {
    let server = Server::start();
    let mut client = server.client();
    client.run("ZADD k 9 last");
    let (cursor, _): (String, Vec<String>) = client.get("ZPAGE k FOLLOW");
    client.run("ZADD k 1 a 2 b 3 c");
    let (_, late): (String, Vec<String>) = client.get(&format!("ZPAGE k FOLLOW MATCH b CURSOR {cursor}"));
    assert_eq!((late, client.info("zpage", "zpage_examined")), (vec!["b".to_owned()], 3));
}

#[test]
#[ignore = "needs history"]
fn a_clock_that_is_ahead_silences_nobody() {
    let server = Server::start();
    let (mut client, mut cursor, mut seen) = (server.client(), "0".to_owned(), Vec::new());
    for write in ["ZADD k 100 a", "ZADD k 9999999 x", "ZADD k 101 b", "ZADD k 101 b"] {
        client.run(write);
        seen.extend(poll(&mut client, FOLLOW, &mut cursor));
    }
    assert_eq!(seen, ["a", "x", "b"]);
}

#[test]
#[ignore = "needs history"]
fn a_message_that_lands_among_the_newest_after_they_were_shown_comes_once() {
    let server = Server::start();
    let mut client = server.client();
    client.add("k", &crate::snapshots::players(50));
    let (_, _, info): (Value, Value, Vec<Value>) = client.get("ZPAGE k REV SNAPSHOT WITHINFO");
    client.run("ZADD k 40.5 among 50 newer");
    let (mut cursor, call) = (parse(info[5].clone()), "ZPAGE k REV FOLLOW BEFORE");
    assert_eq!(poll(&mut client, call, &mut cursor), ["newer", "among"]);
    let caught_up = cursor.clone();
    client.run("ZADD other 1 a");
    assert!(poll(&mut client, call, &mut cursor).is_empty() && cursor == caught_up);
}

#[test]
#[ignore = "needs history"]
fn a_late_entry_wakes_a_waiter_unless_it_asks_for_order() {
    let server = Server::start();
    let mut client = server.client();
    client.run("ZADD k 100 a");
    let calls = [
        "BZPAGE k 0",
        "BZPAGE k 0 MATCH x* DUE MS",
        "BZMPAGE 0 2 j k MATCH x*",
        "BZMPAGE 0 2 j k MIN 1",
        "BZPAGE k 0 INORDER",
    ];
    let [mut plain, filtered, merged, bounded, mut ordered] =
        calls.map(|call| wait(&server, &format!("{call} CURSOR $")));
    client.run("ZADD k 0 fails");
    assert_eq!(parse::<(String, Vec<String>)>(plain.receive().unwrap()).1, ["fails"]);
    // The waiters with filters pass this, and must still get what lands before it.
    client.run("ZADD k 0 also -1 fails");
    client.run("ZADD k 50 x");
    [filtered, merged, bounded]
        .into_iter()
        .for_each(|mut waiter| assert_eq!(crate::waiting::page(&mut waiter), ["x"]));
    client.run("ZADD k 101 ahead");
    assert_eq!(crate::waiting::page(&mut ordered), ["ahead"]);
}

#[test]
#[ignore = "needs history"]
fn the_cursor_of_a_timeout_is_owed_what_lands_behind_it_in_any_key() {
    let server = Server::start();
    let mut client = server.client();
    client.run("ZADD k 1 x0");
    let (mut waiter, call) = (server.client(), "ZMPAGE 2 j k FOLLOW MATCH x* CURSOR");
    let id: usize = waiter.get("CLIENT ID");
    let mut waiter = crate::waiting::wait_as(&server, waiter, "BZMPAGE 0 2 j k MATCH x* CURSOR $");
    client.run_all(&["ZADD k 9 fails", &format!("CLIENT UNBLOCK {id}"), "ZADD j 5 x1"]);
    let (mut cursor, _): (String, Value) = parse(waiter.receive().unwrap());
    assert_eq!(harness::cursor_json(&cursor)["score"], 9.0);
    assert_eq!(poll(&mut client, call, &mut cursor), ["x1"]);
}

#[test]
#[ignore = "needs history"]
fn a_waiter_keeps_its_moment_for_as_long_as_it_waits() {
    let server = Launch::with_module_args("history-seconds 1").start();
    let mut client = server.client();
    client.run("ZADD k 100 a");
    let mut waiter = wait(&server, "BZMPAGE 0 2 j k CURSOR $");
    client.run("ZPAGE other FOLLOW");
    let start = now_ms();
    wait_until("another history has gone", || stat(&server, "history_keys") == 2 && now_ms() > start + 2000);
    client.run("ZADD j 1 late");
    assert_eq!(crate::waiting::page(&mut waiter), ["late"]);
    wait_until("its history has gone too", || stat(&server, "history_keys") == 0);
}

#[test]
#[ignore = "needs history"]
fn a_cursor_without_its_moment_goes_on_from_its_position_and_gets_one() {
    let mut server = Launch::default().config("appendonly yes\nappendfsync always").start();
    server.client().run("ZADD k 100 a");
    let mut cursor = Entry::new(100.0, "a").cursor(false);
    for (step, is_lost) in [("an earlier release", 0), ("a swap", 1), ("a restart", 1)] {
        match step {
            "a restart" => server.kill_and_restart(),
            "an earlier release" => {}
            _ => server.client().run_all(&["SWAPDB 0 1"; 2]),
        }
        let (mut client, ahead) = (server.client(), format!("ahead{}", now_ms()));
        client.run(&format!("ZADD k {} {ahead}", now_ms()));
        assert_eq!(poll(&mut client, FOLLOW, &mut cursor), [ahead]);
        client.send::<Value>(command("ZADD k 1").arg(step));
        assert_eq!(poll(&mut client, FOLLOW, &mut cursor), [step]);
        assert_eq!(stat(&server, "history_lost"), is_lost, "{step}");
    }
}

#[test]
#[ignore = "needs history"]
fn a_reader_that_alternates_between_nodes_stands_still_and_goes_on_after_a_failover() {
    let (primary, replica) = replica_of(Launch::default(), Way::Module);
    let mut clients = [primary.client(), replica.client()];
    clients[0].run("ZADD k 100 a");
    let mut cursor = from_now(&mut clients[0], FOLLOW);
    for (score, reader) in [(101, 0), (102, 1)] {
        clients[0].run(&format!("ZADD k {score} {score}"));
        primary.await_replica();
        assert_eq!(poll(&mut clients[reader], FOLLOW, &mut cursor), [score.to_string()]);
        // The first of these puts in the primary's moment and can report a gap, which the second leaves out again.
        for _ in 0..2 {
            poll(&mut clients[0], FOLLOW, &mut cursor);
        }
        let caught_up = cursor.clone();
        for (reader, call) in
            [(1, FOLLOW), (0, FOLLOW), (1, "BZPAGE k 0.01 CURSOR"), (1, "BZPAGE k 0.01 MATCH * CURSOR")]
        {
            assert!(
                poll(&mut clients[reader], call, &mut cursor).is_empty() && cursor == caught_up,
                "{call}"
            );
        }
    }
    let mut waiter = wait(&replica, &format!("BZPAGE k 0 CURSOR {cursor}"));
    clients[0].run("ZADD k 1 late");
    let page: Vec<String>;
    (cursor, page) = parse(waiter.receive().unwrap());
    assert_eq!(page, ["late"]);

    clients[1].run_all(&["REPLICAOF NO ONE", "ZADD k 2 later"]);
    assert_eq!(poll(&mut clients[1], FOLLOW, &mut cursor), ["later"]);
}
