//! `BZPAGE` and `BZMPAGE` wake when they should, and only then.

use std::time::SystemTime;

use harness::{
    Client, Entry, Launch, Protocol, Server, Value, Way, command, cursor_json, is_at_least, parse, wait_until,
};

use crate::like_built_in_reads::replica_of;

/// On Redis 6.2, asserts that the commands are refused.
pub fn can_wait(server: &Server) -> bool {
    let can_wait = is_at_least(7, 0);
    if !can_wait {
        let mut client = server.client();
        let refusal = client.error("BZPAGE k 0");
        assert!(
            refusal.starts_with("ERR BZPAGE needs Redis 7.0") || refusal.starts_with("MOVED"),
            "{refusal}"
        );
    }
    can_wait
}

pub fn stat(server: &Server, name: &str) -> usize {
    server.client().info("zpage", &format!("zpage_{name}"))
}

/// Returns once the server has blocked `client`.
pub fn wait_as(server: &Server, mut client: Client, call: &str) -> Client {
    let before = stat(server, "waits");
    client.post(call);
    wait_until("the call waits", || stat(server, "waits") > before);
    client
}

pub fn wait(server: &Server, call: &str) -> Client {
    wait_as(server, server.client(), call)
}

#[track_caller]
pub fn page(client: &mut Client) -> Vec<String> {
    parse::<(String, Vec<String>)>(client.receive().unwrap()).1
}

pub fn now_ms() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis()
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_waiter_wakes_however_its_entry_arrives() {
    let server = Server::start();
    let mut writer = server.client();
    writer.run("ZADD source 5 new");
    let dump: Vec<u8> = writer.get("DUMP source");
    let lines = |lines: &[&str]| lines.iter().map(|line| command(line)).collect::<Vec<_>>();
    for writes in [
        lines(&["ZADD k 5 new"]),
        lines(&["ZADD k 0 new", "ZINCRBY k 5 new"]),
        lines(&["GEOADD k 10 10 new"]),
        lines(&["ZUNIONSTORE k 1 source"]),
        lines(&["ZINTERSTORE k 1 source"]),
        lines(&["ZDIFFSTORE k 1 source"]),
        lines(&["ZRANGESTORE k source 0 -1"]),
        lines(&["RENAME source k"]),
        lines(&["COPY source k REPLACE"]),
        vec![command("RESTORE k 0").arg(&dump).arg("REPLACE").take()],
        lines(&["SELECT 1", "ZADD k 5 new", "SWAPDB 0 1", "SELECT 0"]),
        lines(&["DEL k", "SELECT 1", "ZADD k 5 new", "MOVE k 0", "SELECT 0"]),
        lines(&["FLUSHALL", "ZADD k 5 new"]),
        lines(&["MULTI", "ZADD k 4 undone 5 new", "ZREM k undone", "EXEC"]),
        vec![command("EVAL").arg("redis.call('ZADD', 'k', 5, 'new')").arg(0).take()],
    ] {
        for exists in [false, true] {
            writer.run("FLUSHALL");
            writer.run("ZADD source 5 new");
            writer.run(if exists { "ZADD k 0 old" } else { "PING" });
            let waiters =
                ["BZPAGE k 0 MIN 1", "BZMPAGE 0 3 k j k MIN 1 NOTIN seen"].map(|call| wait(&server, call));
            writes.iter().for_each(|write| _ = writer.send::<Value>(write));
            waiters.into_iter().for_each(|mut waiter| assert_eq!(page(&mut waiter), ["new"]));
        }
    }
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn on_a_replica_it_wakes_by_replication_and_by_a_full_resync() {
    let (primary, replica) = replica_of(Launch::default().config("enable-debug-command yes"), Way::Module);
    for member in ["a", "b"] {
        let mut waiter = wait(&replica, "BZPAGE k 0 CURSOR $");
        primary.client().run(&format!("ZADD k 1 {member}"));
        assert_eq!(page(&mut waiter), [member]);
    }
    for (loading, member) in [("disabled", "c"), ("swapdb", "d")] {
        let [mut writer, mut waiter] = [primary.client(), replica.client()];
        writer.run("SELECT 3");
        waiter.run("SELECT 3");
        replica.client().run(&format!("CONFIG SET repl-diskless-load {loading}"));
        let mut waiter = wait_as(&replica, waiter, "BZPAGE k 0 CURSOR $");
        let resyncs: usize = writer.info("stats", "sync_full");
        // The write is made while the replica is cut off, and the history that it could catch up by is gone.
        let write = format!("ZADD k 1 {member}");
        for line in ["MULTI", "CLIENT KILL TYPE replica", &write, "DEBUG CHANGE-REPL-ID", "EXEC"] {
            writer.run(line);
        }
        assert_eq!(page(&mut waiter), [member]);
        assert_eq!(writer.info::<usize>("stats", "sync_full"), resyncs + 1);
    }
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn it_wakes_when_an_entry_falls_due_and_never_early() {
    let server = Server::start();
    let mut writer = server.client();
    writer.run(&format!("ZADD jobs {} late", now_ms() + 3_600_000));
    let mut waiters =
        ["BZPAGE jobs 0 DUE MS", "BZMPAGE 0 2 absent jobs DUE MS LAG 150"].map(|call| wait(&server, call));
    let due = now_ms() + 200;
    writer.run(&format!("ZADD jobs {due} soon"));
    for (waiter, lag) in waiters.iter_mut().zip([0, 150]) {
        assert_eq!(page(waiter), ["soon"]);
        assert!(now_ms() >= due + lag);
    }
    // Each for the write, and for its own time and the other's. Polling would show here.
    assert!(stat(&server, "wakes") <= 8);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn entries_that_fail_wake_nobody_and_are_examined_once() {
    let server = Server::start();
    let mut writer = server.client();
    writer.run("SADD seen a b c");
    let [mut patient, mut thrifty] =
        ["", "MAXSCAN 2"].map(|budget| wait(&server, &format!("BZPAGE k 0 INORDER NOTIN seen {budget}")));
    for write in ["ZADD k 1 a", "ZADD k 2 b", "SREM seen a", "ZADD k 3 c"] {
        writer.run(write);
    }
    let (cursor, members): (String, Vec<String>) = parse(thrifty.receive().unwrap());
    assert_eq!((cursor_json(&cursor), members), (Entry::new(3.0, "").cursor_fields(false), vec![]));
    writer.run("ZADD k 4 d");
    assert_eq!(page(&mut patient), ["d"]);
    // For its reply, each waiter searches once more, from the last tie.
    assert_eq!([stat(&server, "examined"), stat(&server, "out_of_budget")], [11, 1]);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn the_reply_is_that_of_a_call_that_did_not_wait() {
    let server = Server::start();
    for (n, protocol) in [Protocol::Resp2, Protocol::Resp3].into_iter().enumerate() {
        let mut client = server.client_in(protocol);
        client.run(&format!("ZADD k {n} a{n}"));
        let (cursor, _): (String, Value) = client.get("ZPAGE k FOLLOW CURSOR $");
        let options = format!("CURSOR {cursor} WITHSCORES WITHINFO WITHKEYS GET s:* GET k->* EXCEPT 1 x");
        assert_eq!(
            client.run(&format!("BZPAGE k 0.01 {options}")),
            client.run(&format!("ZPAGE k FOLLOW {options}"))
        );

        let mut waiter = wait_as(&server, server.client_in(protocol), &format!("BZPAGE k 0 {options}"));
        client.run(&format!("ZADD k {n}.5 b{n}"));
        assert_eq!(waiter.receive().unwrap(), client.run(&format!("ZPAGE k FOLLOW {options}")));
    }
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn it_does_not_wait_in_a_transaction_or_a_script() {
    let server = Server::start();
    let mut client = server.client();
    let empty = client.run("ZPAGE k");
    assert_eq!(client.try_send_in_multi(&command("BZPAGE k 0")).unwrap(), empty);
    assert_eq!(
        client.send::<Value>(command("EVAL").arg("return redis.call('BZMPAGE', 0, 1, 'k')").arg(0)),
        empty
    );
    assert_eq!(stat(&server, "waits"), 0);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_subscribed_client_gets_one_reply_for_each_command() {
    let server = Server::start();
    let mut client = server.client_in(Protocol::Resp3);
    ["SUBSCRIBE channel", "BZPAGE none 0.2", "ECHO next"].into_iter().for_each(|line| client.post(line));
    assert!(page(&mut client).is_empty());
    assert_eq!(parse::<String>(client.receive().unwrap()), "next");
    assert_eq!(stat(&server, "waiters"), 0);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn the_timer_reads_a_waiters_other_keys_under_its_acl() {
    let server = Server::start();
    let mut admin = server.client();
    admin.run("ACL SETUSER reader on nopass +@all ~k ~s:open");
    let mut waiter = server.client();
    waiter.run("AUTH reader any");
    let mut waiter = wait_as(&server, waiter, "BZPAGE k 0 DUE MS WHERE s:* EQ guess");
    admin.run(&format!("ZADD k {} open", now_ms() + 50));
    wait_until("the entry has failed", || stat(&server, "examined") == 1);
    assert_eq!(stat(&server, "waiters"), 1);
    admin.run(&format!("ZADD k {} secret", now_ms() + 50));
    assert!(waiter.receive().unwrap_err().starts_with("NOPERM WHERE"));
}
