//! The writes that history outlasts, and those that lose it and say so.

use harness::{Client, Cluster, Entry, Launch, Server, Value, Way, build, command, wait_until};

use crate::like_built_in_reads::replica_of;
use crate::snapshots::{players, rest};
use crate::waiting::stat;

/// Fills the key anew, and returns a cursor before all of a snapshot of it.
pub fn open(client: &mut Client, key: &str, len: u32) -> String {
    client.run(&format!("DEL {key}"));
    client.add(key, players(len).iter().chain([&Entry::new(-1.0, "first")]));
    client.get::<(String, Value)>(&format!("ZPAGE {key} SNAPSHOT COUNT 1")).0
}

pub fn read(client: &mut Client, key: &str, cursor: &str) -> Result<Vec<Entry>, String> {
    rest(client, &format!("ZPAGE {key} COUNT 1000"), cursor, |_| {})
}

#[track_caller]
pub fn assert_lost(client: &mut Client, key: &str, cursor: &str, cause: &str) {
    let error = read(client, key, cursor).unwrap_err();
    assert!(error.starts_with("ERR snapshot lost, ") && error.contains(cause), "{error}");
}

#[test]
#[ignore = "needs history"]
fn writes_of_every_other_kind_are_outlasted() {
    let server = Server::start();
    let mut client = server.client();
    client.run("GEOADD places 10 10 p1");
    for lines in [
        "GEOADD k CH 10 10 p1 11 11 new",
        "ZADD k 7 p1 1 p1",
        "BZPOPMIN none k 0; BZPOPMAX k 0; BZMPOP 0 2 none k MAX COUNT 3",
        "ZREMRANGEBYRANK k 1500 1510",
        "ZREMRANGEBYSCORE k -inf +inf; ZADD k 1 again",
        "UNLINK k",
        "SET k text",
        "MOVE k 1; SELECT 1; ZADD k 0 p5; MOVE k 0; SELECT 0",
        "ZINTERSTORE k 1 places",
        "ZDIFFSTORE k 2 k places",
        "GEOSEARCHSTORE k places FROMMEMBER p1 BYRADIUS 1 km",
        "SORT places BY nosort STORE k",
        "MULTI; ZADD k 9 p1; DISCARD; ZADD k 9 p2",
        "MULTI; ZADD k 9 p1; RESET; ZADD k 9 p2",
        "WATCH k; ZADD k 9 p3; MULTI; ZREM k p1; EXEC; ZREM k p2",
        "SELECT 1; ZADD k 9 p1; FLUSHDB; SWAPDB 1 2; SELECT 0",
    ] {
        let cursor = open(&mut client, "k", 3000);
        lines.split("; ").for_each(|line| _ = client.run(line));
        assert_eq!(read(&mut client, "k", &cursor).as_deref(), Ok(&players(3000)[..]), "{lines}");
    }
    assert_eq!(stat(&server, "history_lost"), 0);
}

#[test]
#[ignore = "needs history"]
fn expiry_is_outlasted_on_a_primary_and_on_its_replica() {
    let (primary, replica) = replica_of(Launch::default().config("enable-debug-command yes"), Way::Module);
    let mut client = primary.client();
    for (is_active, write) in [(1, "PING"), (0, "PING"), (0, "ZADD k 1 new")] {
        client.run(&format!("DEBUG SET-ACTIVE-EXPIRE {is_active}"));
        let cursor = open(&mut client, "k", 50);
        primary.await_replica();
        let (on_replica, _): (String, Value) = replica.client().get("ZPAGE k SNAPSHOT COUNT 1");
        client.run_all(&["MULTI", "ZADD k 99 p1", "PEXPIRE k 1", "EXEC"]);
        std::thread::sleep(std::time::Duration::from_millis(300));
        client.run(write);
        assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(50));
        primary.await_replica();
        assert_eq!(read(&mut replica.client(), "k", &on_replica).unwrap(), players(50));
    }
}

#[test]
#[ignore = "needs history"]
fn a_pop_that_was_blocked_is_outlasted() {
    let server = Server::start();
    let mut client = server.client();
    for feed in [
        command("ZADD k 1 a 2 b 3 c"),
        command("EVAL")
            .arg("for n = 1, 3 do redis.call('ZADD', 'k', n, n) end redis.call('PING')")
            .arg(0)
            .take(),
        command("ZUNIONSTORE k 1 other"),
    ] {
        client.add("other", &players(3));
        let cursor = open(&mut client, "k", 5);
        client.run("ZPOPMIN k 9");
        let mut popper = server.client();
        popper.post("BZMPOP 0 1 k MIN COUNT 2");
        wait_until("it is blocked", || client.info::<usize>("clients", "blocked_clients") == 1);
        client.send::<Value>(&feed);
        popper.receive().unwrap();
        assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(5));
    }
}

#[test]
#[ignore = "needs history"]
fn commands_that_the_server_refuses_lose_nothing() {
    let server =
        Launch::with_module_args("max-scan 10").config("user limited on nopass +@read +zadd ~*").start();
    let (mut client, mut limited) = (server.client(), server.client());
    limited.run("AUTH limited any");
    let cursor = open(&mut client, "k", 50);
    for line in
        ["ZREMRANGEBYRANK k 0 -1", "DEL k", "MULTI", "ZADD k 1", "ZADD k x p1", "LPUSH k a", "NO.SUCH k"]
    {
        limited.error(line);
    }
    limited.run("ZADD k 99 p1");
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(50));
}

#[test]
#[ignore = "needs history"]
fn each_way_to_lose_history_gives_the_error_and_its_cause() {
    let launch = Launch::with_module_args("max-scan 10").load(&build(&["--example", "bumper"]), "");
    let mut server = launch.config("enable-debug-command yes\nrename-command ZINCRBY GROW").start();
    let mut client = server.client();
    let ways = [
        ("FLUSHDB", "flushed"),
        ("FLUSHALL ASYNC", "flushed"),
        ("SWAPDB 0 1; SWAPDB 0 1", "swapped"),
        ("DEBUG RELOAD", "snapshot lost"),
        ("ZREMRANGEBYRANK k 0 10", "zpage.max-scan"),
        ("DEL k", "zpage.max-scan"),
        ("GROW k 1 p1", "not seen coming"),
        ("BUMPER.BUMP k p1", "another module"),
        ("MULTI; BUMP k p1; EXEC", "another module"),
        ("CLIENT PAUSE 100 WRITE; ZADD k 9 p1", "not seen coming"),
        (
            "PEXPIRE k 999999; CONFIG SET maxmemory-policy volatile-random maxmemory 100000; CONFIG SET maxmemory 0",
            "snapshot lost",
        ),
    ];
    for (lines, cause) in ways {
        let cursor = open(&mut client, "k", 20);
        lines.split("; ").for_each(|line| _ = client.run(line));
        assert_lost(&mut client, "k", &cursor, cause);
    }
    assert_eq!(stat(&server, "history_lost"), ways.len());

    let mut queueing = server.client();
    queueing.run_all(&["MULTI", "ZADD later 9 p1"]);
    let cursor = open(&mut client, "later", 20);
    queueing.run("EXEC");
    assert_lost(&mut client, "later", &cursor, "not seen coming");

    let cursor = open(&mut client, "k", 20);
    client.run("SAVE");
    server.kill_and_restart();
    assert_lost(&mut server.client(), "k", &cursor, "before a restart");
}

#[test]
#[ignore = "needs history"]
fn a_full_resync_loses_a_replicas_history() {
    let (primary, replica) = replica_of(Launch::default().config("enable-debug-command yes"), Way::Module);
    for loading in ["disabled", "swapdb"] {
        let (mut writer, mut reader) = (primary.client(), replica.client());
        reader.run(&format!("CONFIG SET repl-diskless-load {loading}"));
        let elsewhere = open(&mut writer, "k", 20);
        primary.await_replica();
        assert_lost(&mut reader, "k", &elsewhere, "another server");
        let (cursor, _): (String, Value) = reader.get("ZPAGE k SNAPSHOT COUNT 1");
        writer.run_all(&[
            "MULTI",
            "CLIENT KILL TYPE replica",
            "ZADD k 99 p1",
            "DEBUG CHANGE-REPL-ID",
            "EXEC",
        ]);
        wait_until("the replica has the write", || {
            reader.try_send(&command("ZCOUNT k 99 99")) == Ok(Value::Int(1))
        });
        assert_lost(&mut reader, "k", &cursor, "");
    }
}

#[test]
#[ignore = "needs history"]
fn a_slot_that_moves_and_comes_back_gives_no_wrong_page() {
    let cluster = Cluster::start(Way::Module);
    let cursor = open(&mut cluster.nodes[0].client(), "{b}", 20);
    cluster.migrate("{b}").finish();
    let mut elsewhere = cluster.owner("{b}").client();
    assert_lost(&mut elsewhere, "{b}", &cursor, "another server");
    elsewhere.run("ZADD {b} 99 p1");
    cluster.migrate("{b}").finish();
    assert_eq!(read(&mut cluster.nodes[0].client(), "{b}", &cursor).unwrap(), players(20));
}
