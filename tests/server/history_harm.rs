//! History does not harm its server, whatever its clients send.

use harness::{Launch, Protocol, Server, Value, build, command};

use crate::history_writes::{assert_lost, open, read};
use crate::server_features::{expire, with_lazy_expiry};
use crate::snapshots::players;
use crate::waiting::stat;

#[test]
#[ignore = "needs history"]
fn a_connection_with_no_touch_runs_its_commands() {
    let server = Server::start();
    let mut client = server.client();
    for switch_on in ["CLIENT NO-TOUCH ON", "MULTI; client no-touch on; ZADD k 8 p3; EXEC"] {
        for is_before_history in [true, false] {
            let mut untouching = server.client();
            let mut run = |lines: &str| lines.split("; ").for_each(|line| _ = untouching.run(line));
            run(if is_before_history { switch_on } else { "PING" });
            let cursor = open(&mut client, "k", 5);
            run("ZADD k 7 p2");
            run(switch_on);
            for lines in ["PING", "ZADD k 9 p1", "MULTI; ZPOPMAX k; EXEC"] {
                client.run_all(&["ZINCRBY k 1 p4", "MULTI", "ZINCRBY k 1 p4", "EXEC"]);
                run(lines);
            }
            match read(&mut client, "k", &cursor) {
                Ok(entries) => assert_eq!(entries, players(5)),
                Err(error) => assert!(error.starts_with("ERR snapshot lost"), "{error}"),
            }
            assert_eq!(client.get::<u8>("ZCARD k"), 5);
        }
    }
    assert_eq!(stat(&server, "panics"), 0);
}

#[test]
#[ignore = "needs history"]
fn data_is_loaded_over_keys_that_exist_and_history_goes_on_afterwards() {
    let server = Launch::default().config("enable-debug-command yes").start();
    let mut client = server.client();
    for load in ["DEBUG RELOAD NOFLUSH MERGE", "DEBUG RELOAD"] {
        let cursor = open(&mut client, "k", 5);
        client.run_all(&["SET x 1", load]);
        assert!(read(&mut client, "k", &cursor).unwrap_err().starts_with("ERR snapshot lost"));
        let cursor = open(&mut client, "k", 5);
        client.run("DEL k");
        assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(5));
    }
}

#[test]
#[ignore = "needs history"]
fn commands_from_a_client_without_a_password_end_no_moments_and_leave_time_for_others() {
    let launch =
        Launch::with_module_args("max-history-bytes 3000000").load(&build(&["--example", "bumper"]), "");
    let server = launch.start();
    let mut client = server.client();
    let cursor = open(&mut client, "k", 100_000);
    while stat(&server, "history_bytes") < 2_500_000 {
        client.run("ZPOPMAX k 500");
    }
    client.run("CONFIG SET requirepass secret");
    let mut stranger = server.client();
    for line in [
        "ZPOPMIN k 100000",
        "ZPOPMIN k 2000",
        "BUMP k p1",
        "BUMPER.BUMP k p1",
        "VADD k VALUES 1 1 p1",
        "DEL k",
    ] {
        (0..200).for_each(|_| _ = stranger.error(line));
    }
    client.run_all(&["ACL SETUSER default nopass", "ZPOPMIN k 200"]);
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(100_000));
}

#[test]
#[ignore = "needs history"]
fn a_server_that_is_nearly_full_refuses_no_write_for_the_sake_of_history() {
    let server = Server::start();
    let mut client = server.client();
    client.add("k", &players(200_000));
    let limit = client.info::<usize>("memory", "used_memory") * 103 / 100;
    client.run(&format!("CONFIG SET maxmemory {limit}"));
    let (cursor, _): (String, Value) = client.get("ZPAGE k SNAPSHOT");
    for batch in 0..500 {
        (0..100).for_each(|n| client.post(&format!("ZINCRBY k 0.5 p{}", batch * 100 + n)));
        (0..100).for_each(|_| _ = client.receive().unwrap());
    }
    assert_lost(&mut client, "k", &cursor, "maxmemory");

    // What history holds also gives way to the writes of other keys.
    client.run("ZPAGE k SNAPSHOT");
    (0..1000).for_each(|n| _ = client.run(&format!("ZINCRBY k 1 p{n}")));
    assert!(stat(&server, "history_bytes") > 50_000);
    let value = "v".repeat(1000);
    assert!((0..100_000).any(|n| client.try_send(&command(&format!("SET {n} {value}"))).is_err()));
    assert!(client.info::<usize>("zpage", "zpage_history_bytes") < 5000);
}

#[test]
#[ignore = "needs history"]
fn a_cache_that_is_full_has_room_for_some_history() {
    let server = Launch::default().config("maxmemory 8mb\nmaxmemory-policy allkeys-lru").start();
    let mut client = server.client();
    let value = "v".repeat(5000);
    (0..3000).for_each(|n| _ = client.run(&format!("SET {n} {value}")));
    assert!(client.info::<usize>("stats", "evicted_keys") > 0);
    let cursor = open(&mut client, "k", 100);
    client.run("ZPOPMIN k 20");
    match read(&mut client, "k", &cursor) {
        Ok(entries) => assert_eq!(entries, players(100)),
        Err(error) => assert!(error.contains("evicted"), "{error}"),
    }
}

#[test]
#[ignore = "needs history"]
fn many_large_keys_that_go_at_once_keep_to_the_memory_limit() {
    const LIMIT: usize = 4 << 20;
    for last in ["UNLINK", "EXISTS"] {
        let server = with_lazy_expiry(Launch::with_module_args(&format!("max-history-bytes {LIMIT}")));
        let (mut client, keys) = (server.client(), Vec::from_iter((0..20).map(|n| format!("k{n}"))));
        keys.iter().for_each(|key| client.add(key, &players(20_000)));
        let call = format!("ZMPAGE 20 {}", keys.join(" "));
        let (cursor, _): (String, Value) = client.get(&format!("{call} SNAPSHOT"));
        keys.iter().filter(|_| last == "EXISTS").for_each(|key| expire(&server, key));
        let before = server.peak_memory();
        client.run(&format!("{last} {}", keys.join(" ")));
        assert!(server.peak_memory() < before + 2 * LIMIT && stat(&server, "history_bytes") <= LIMIT);
        let error = client.error(&format!("{call} SNAPSHOT CURSOR {cursor}"));
        assert!(error.contains("zpage.max-history-bytes") || error.contains("zpage.max-call-ms"), "{error}");
    }
}

#[test]
#[ignore = "needs history"]
fn a_writer_with_tracking_is_pushed_nothing_for_what_history_reads() {
    let server = Server::start();
    let (mut client, mut writer) = (server.client(), server.client_in(Protocol::Resp3));
    let (cursor, pushes) = (open(&mut client, "k", 5000), writer.pushes());
    writer.run_all(&[
        "CLIENT TRACKING ON",
        "ZREMRANGEBYRANK k 2500 2501",
        "MULTI",
        "ZREMRANGEBYRANK k 2000 2001",
        "EXEC",
    ]);
    writer.send::<Value>(command("EVAL").arg("return redis.call('ZREMRANGEBYRANK', 'k', 3000, 3001)").arg(0));
    client.run("ZADD k 1 other");
    writer.run("PING");
    assert_eq!(pushes.try_iter().count(), 0);
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(5000));
}
