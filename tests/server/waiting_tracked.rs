//! A waiter's look can expire a key, which the server must pass on to clients with tracking, to its
//! replicas and to the AOF. Redis 7.0 aborts if any of that is left over.

use harness::{Client, Launch, Protocol, Server, Way, wait_until};

use crate::server_features::{expire, with_lazy_expiry};
use crate::waiting::{can_wait, now_ms, page, wait_as};

fn tracked_waiter(server: &Server, call: &str) -> Client {
    let mut client = server.client_in(Protocol::Resp3);
    client.run("CLIENT TRACKING on");
    client.run("EXISTS k1 k2 seen");
    wait_as(server, client, call)
}

#[test]
fn a_key_expires_while_a_waiter_looks_and_finds_nothing() {
    let server = with_lazy_expiry(Launch::default().tcp().config("appendonly yes"));
    if !can_wait(&server) {
        return;
    }
    let replica = Launch::by(Way::Module).config(&format!("replicaof 127.0.0.1 {}", server.port())).start();
    replica.await_primary();
    let mut writer = server.client();
    for (options, expiring) in
        [("", "k2"), ("NOTIN seen", "seen"), ("NOTIN seen", "k2"), ("DUE MS NOTIN seen", "seen")]
    {
        for cause in ["a write", "a transaction", "a swap", "the timer"] {
            for line in ["FLUSHALL", "ZADD k1 5 a", "ZADD k2 5 b", "SADD seen c"] {
                writer.run(line);
            }
            let mut waiter =
                tracked_waiter(&server, &format!("BZMPAGE 0 2 k1 k2 CURSOR $ MAX 1e15 {options}"));
            if cause == "the timer" && options.contains("DUE") {
                writer.run(&format!("ZADD k1 {} gone", now_ms() + 300));
                writer.run("PEXPIRE k1 1");
                expire(&server, expiring);
                std::thread::sleep(std::time::Duration::from_millis(350));
            } else {
                expire(&server, expiring);
            }
            let lines: &[&str] = match cause {
                "a transaction" => &["MULTI", "ZADD k1 1 behind", "PEXPIRE k1 1", "ZADD k2 1 behind", "EXEC"],
                "a swap" => &["SWAPDB 0 1", "SWAPDB 0 1"],
                _ => &["ZADD k1 1 behind"],
            };
            lines.iter().for_each(|line| _ = writer.run(line));
            // The key may be about to expire, and would take the new entry with it.
            writer.run("PERSIST k1");
            writer.run(&format!("ZADD k1 {} new", now_ms()));
            assert_eq!(page(&mut waiter), ["new"], "{options}, {cause}");
        }
    }
    writer.run("ZADD done 1 a");
    wait_until("the replica has caught up", || replica.client().get("EXISTS done"));
}

#[test]
fn a_key_expires_as_a_waiter_times_out() {
    let server = with_lazy_expiry(Launch::default().config("appendonly yes"));
    if !can_wait(&server) {
        return;
    }
    let mut writer = server.client();
    for line in ["ZADD k1 5 a", "ZADD k2 5 b"] {
        writer.run(line);
    }
    let mut waiter = server.client_in(Protocol::Resp3);
    waiter.run("CLIENT TRACKING on");
    waiter.run("EXISTS k2");
    let id: usize = waiter.get("CLIENT ID");
    let mut waiter = wait_as(&server, waiter, "BZMPAGE 0 2 k1 k2 CURSOR $ WITHINFO");
    expire(&server, "k2");
    writer.run(&format!("CLIENT UNBLOCK {id}"));
    assert!(format!("{:?}", waiter.receive().unwrap()).contains("int(1)"));
    assert_eq!(writer.get::<usize>("DBSIZE"), 1);
}
