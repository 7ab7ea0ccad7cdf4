//! A follower gets what lands behind it, once, or it is told of a gap.

use harness::{Client, Cluster, Launch, Server, Value, Way, command, cursor_json, parse, wait_until};

use crate::like_built_in_reads::replica_of;
use crate::waiting::{now_ms, stat, wait};

/// A page's members, and whether its cursor has a gap.
type Polled = (Vec<String>, bool);

fn take(reply: Value, cursor: &mut String) -> Polled {
    let members;
    (*cursor, members) = parse(reply);
    (members, cursor_json(cursor)["gap"] == true)
}

fn poll(client: &mut Client, call: &str, cursor: &mut String) -> Polled {
    take(client.run(&format!("{call} FOLLOW COUNT 1000 CURSOR {cursor}")), cursor)
}

fn from_now(client: &mut Client, call: &str) -> String {
    client.get::<(String, Value)>(&format!("{call} FOLLOW CURSOR $")).0
}

fn only(members: &[&str], has_gap: bool) -> Polled {
    (members.iter().map(|&member| member.into()).collect(), has_gap)
}

#[test]
#[ignore = "needs history"]
fn a_waiter_whose_moment_is_gone_is_told_at_once() {
    let server = Server::start();
    let mut client = server.client();
    for loss in ["SWAPDB 0 1; SWAPDB 0 1", "FLUSHALL", "CONFIG SET zpage.max-history-bytes 0"] {
        client.run("ZADD k 9 last");
        let mut cursor = from_now(&mut client, "ZMPAGE 2 j k");
        let calls = ["BZPAGE k 0", "BZPAGE k 0 MATCH x* WITHINFO", "BZMPAGE 0 2 j k"]
            .map(|call| format!("{call} CURSOR {cursor}"));
        let waiters = calls.each_ref().map(|call| wait(&server, call));
        loss.split("; ").for_each(|line| _ = client.run(line));
        for (mut waiter, call) in waiters.into_iter().zip(&calls) {
            for reply in [waiter.receive().unwrap(), client.run(call)] {
                let reply = Value::Array(parse::<Vec<Value>>(reply)[..2].into());
                assert_eq!(take(reply, &mut cursor), only(&[], true), "{loss}: {call}");
            }
        }
    }
}

#[test]
#[ignore = "needs history"]
fn a_waiter_on_a_replica_tells_of_another_servers_moment_with_its_entries() {
    let (primary, replica) = replica_of(Launch::default(), Way::Module);
    let mut client = primary.client();
    client.run("ZADD k 1 first");
    primary.await_replica();
    let mut cursor = from_now(&mut client, "ZPAGE k");
    let mut waiter = wait(&replica, &format!("BZPAGE k 0 CURSOR {cursor}"));
    client.run("ZADD k 2 next");
    assert_eq!(take(waiter.receive().unwrap(), &mut cursor), only(&["next"], true));
}

#[test]
#[ignore = "needs history"]
fn at_the_memory_limit_all_late_entries_come_or_a_gap() {
    for limit in [3000, 8000, 12_000, 16_000, 20_000, 100_000] {
        let server = Launch::with_module_args(&format!("max-history-bytes {limit}")).start();
        let mut client = server.client();
        client.run("ZADD k 1000 last");
        let mut waiter = wait(&server, "BZPAGE k 0 COUNT 1000 CURSOR $");
        client.run(&format!("ZADD k {}", String::from_iter((0..100).map(|n| format!("{n} m{n} ")))));
        let (members, has_gap) = take(waiter.receive().unwrap(), &mut String::new());
        assert!(members.len() == 100 || has_gap && limit < 100_000, "{limit}: {}", members.len());
    }
}

#[test]
#[ignore = "needs history"]
fn a_follower_that_idles_while_a_snapshot_keeps_the_history_misses_no_rescore() {
    let server = Launch::with_module_args("history-seconds 1").start();
    let mut client = server.client();
    client.run("ZADD k 1 first 100 last");
    let (snapshot, _): (String, Value) = client.get("ZPAGE k SNAPSHOT COUNT 1");
    let mut cursor = from_now(&mut client, "ZPAGE k");
    client.run("ZADD k 50 m");
    assert_eq!(poll(&mut client, "ZPAGE k", &mut cursor), only(&["m"], false));
    let start = now_ms();
    wait_until("the follower has lapsed", || {
        _ = client.try_send(&command(&format!("ZPAGE k SNAPSHOT CURSOR {snapshot}")));
        now_ms() > start + 1500
    });
    client.run("ZADD k 60 m");
    let (members, has_gap) = poll(&mut client, "ZPAGE k", &mut cursor);
    assert!(members == ["m"] || has_gap);
}

#[test]
#[ignore = "needs history"]
fn a_key_that_is_replaced_as_a_whole_gives_a_gap() {
    let server = Server::start();
    let mut client = server.client();
    for replace in [
        "ZUNIONSTORE home 2 home theirs AGGREGATE MAX",
        "ZRANGESTORE home theirs 0 -1",
        "RENAME theirs home",
        "DEL home; COPY theirs home",
        "MULTI; RENAME theirs home; ZADD home 20 b 41 d; EXEC",
    ] {
        client.run_all(&["DEL home theirs", "ZADD home 10 a 30 c", "ZADD theirs 20 b 40 d"]);
        let mut cursor = from_now(&mut client, "ZPAGE home");
        replace.split("; ").for_each(|line| _ = client.run(line));
        assert_eq!(poll(&mut client, "ZPAGE home", &mut cursor), only(&["d"], true), "{replace}");
    }
}

/// Moves the slot of `{b}` in one step, if the server can.
fn move_atomically(source: &Server, target: &Server) -> bool {
    let (slot, id): (u16, String) =
        (source.client().get("CLUSTER KEYSLOT {b}"), target.client().get("CLUSTER MYID"));
    let ways = [
        (source, format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {id}")),
        (target, format!("CLUSTER MIGRATION IMPORT {slot} {slot}")),
    ];
    let has_moved = ways.into_iter().any(|(node, line)| node.client().try_send(&command(&line)).is_ok());
    let serves = |node: &Server| node.client().try_send(&command("EXISTS {b}")).is_ok();
    wait_until("the slot has moved", || {
        !has_moved || serves(target) && !serves(source) && source.client().get::<u8>("DBSIZE") == 1
    });
    has_moved
}

#[test]
#[ignore = "needs history"]
fn a_slot_that_comes_back_gives_a_gap_and_other_slots_do_not() {
    let cluster = Cluster::start(Way::Module);
    let (home, away) = (&cluster.nodes[0], &cluster.nodes[1]);
    let mut client = home.client();
    client.run_all(&["ZADD {b} 1 a 9 z", "ZADD {f} 9 z"]);
    let [mut cursor, mut stays] = ["ZPAGE {b}", "ZPAGE {f}"].map(|call| from_now(&mut client, call));
    cluster.migrate("{b}").finish();
    away.client().run("ZADD {b} 5 late");
    cluster.migrate("{b}").finish();
    assert_eq!(poll(&mut client, "ZPAGE {b}", &mut cursor), only(&[], true));

    if move_atomically(home, away) {
        away.client().run("ZADD {b} 6 late");
        away.client().run("ZADD {c} 1 stays");
        wait_until("the slot can move back", || move_atomically(away, home));
        assert_eq!(poll(&mut client, "ZPAGE {b}", &mut cursor), only(&[], true));
    }
    client.run("ZADD {f} 1 late");
    assert_eq!(poll(&mut client, "ZPAGE {f}", &mut stays), only(&["late"], false));
}

#[test]
#[ignore = "needs history"]
fn an_entry_that_changes_keys_does_not_come_again() {
    let server = Server::start();
    let (mut client, call) = (server.client(), "ZMPAGE 2 a b");
    for leave in ["ZREM a m", "ZPOPMIN a", "DEL a", "ZINCRBY a 10 m; ZREM a m"] {
        for [from, to] in [["a", "b"], ["b", "a"]] {
            client.run_all(&["DEL a b", &format!("ZADD {from} 5 m 9 last")]);
            let mut cursor = from_now(&mut client, call);
            let leave = leave.replace(" a", &format!(" {from}"));
            format!("MULTI; ZADD {to} 5 m; {leave}; EXEC").split("; ").for_each(|line| _ = client.run(line));
            assert_eq!(poll(&mut client, call, &mut cursor), only(&[], false), "{leave}");
        }
    }
}

#[test]
#[ignore = "needs history"]
fn on_a_replica_an_entry_does_not_come_again_when_one_of_its_keys_expires() {
    let (primary, replica) = replica_of(Launch::default().config("enable-debug-command yes"), Way::Module);
    let (mut writer, mut reader, call) = (primary.client(), replica.client(), "ZMPAGE 2 a b");
    writer.run_all(&["DEBUG SET-ACTIVE-EXPIRE 0", "ZADD a 5 m", "ZADD b 9 last"]);
    primary.await_replica();
    let mut cursor = from_now(&mut reader, call);
    writer.run_all(&["ZADD b 5 m", "PEXPIRE a 50"]);
    primary.await_replica();
    wait_until("the key has expired", || !reader.get::<bool>("EXISTS a"));
    assert_eq!(poll(&mut reader, call, &mut cursor).0, [""; 0]);
    writer.run_all(&["ZADD b 1 late", "EXISTS a"]);
    primary.await_replica();
    assert_eq!(poll(&mut reader, call, &mut cursor), only(&["late"], false));
    assert_eq!(stat(&replica, "panics"), 0);
}
