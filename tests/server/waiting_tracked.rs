//! A waiter's look can expire a key, which the server must pass on to clients with tracking, to its
//! replicas and to the AOF. Redis 7.0 aborts if any of that is left over.

use harness::{Client, Launch, Protocol, Server, Value, Way, command, is_at_least, wait_until};

use crate::server_features::{expire, with_lazy_expiry};
use crate::waiting::{now_ms, page, stat, wait_as};

/// On Redis 7.0 a waiter cannot have tracking.
fn tracking_client(server: &Server) -> Client {
    let mut client = server.client_in(Protocol::Resp3);
    client.run(if is_at_least(7, 2) { "CLIENT TRACKING on" } else { "PING" });
    client.run("EXISTS k1 k2 seen");
    client
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_key_expires_while_a_waiter_looks_and_finds_nothing() {
    let server = with_lazy_expiry(Launch::default().tcp().config("appendonly yes"));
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
            let mut waiter = wait_as(
                &server,
                tracking_client(&server),
                &format!("BZMPAGE 0 2 k1 k2 CURSOR $ MIN 2 MAX 1e15 {options}"),
            );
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
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_key_expires_as_a_waiter_times_out() {
    let server = with_lazy_expiry(Launch::default().config("appendonly yes"));
    let mut writer = server.client();
    for line in ["ZADD k1 5 a", "ZADD k2 5 b"] {
        writer.run(line);
    }
    let mut waiter = tracking_client(&server);
    let id: usize = waiter.get("CLIENT ID");
    let mut waiter = wait_as(&server, waiter, "BZMPAGE 0 2 k1 k2 CURSOR $ WITHINFO");
    expire(&server, "k2");
    writer.run(&format!("CLIENT UNBLOCK {id}"));
    assert!(format!("{:?}", waiter.receive().unwrap()).contains("int(1)"));
    assert_eq!(writer.get::<usize>("DBSIZE"), 1);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn waiters_with_tracking_whose_entries_fall_due_during_a_script_harm_nobody() {
    let server = Launch::default().start();
    let mut admin = server.client();
    admin.send::<Value>(
        command("EVAL").arg("for n = 1, 20000 do redis.call('SET', n, 1, 'EX', 1000) end").arg(0),
    );
    let due = now_ms() + 500;
    for line in
        [format!("ZADD q0 {due} a"), format!("ZADD q1 {} a", due + 1), format!("PEXPIREAT q1 {}", due + 3)]
    {
        admin.run(&line);
    }
    let mut waiters = ["q0", "q1"].map(|key| {
        let mut client = server.client_in(Protocol::Resp3);
        client.run("CLIENT TRACKING on");
        client.run("ZCARD q1");
        client.post(&format!("BZPAGE {key} 1 DUE MS MATCH x*"));
        client
    });
    let (mut popper, mut bystander) = (server.client(), server.client_in(Protocol::Resp3));
    let pushes = bystander.pushes();
    popper.post("BLPOP list 0");
    popper.post("PING");
    wait_until("the entries are nearly due", || now_ms() >= due - 20);
    let busy = "for n = 1, 5e6 do end redis.call('RPUSH', 'list', 1)";
    admin.send::<Value>(command("EVAL").arg(busy).arg(0));
    bystander.run("PING");

    for waiter in &mut waiters {
        match is_at_least(7, 2) {
            true => assert!(page(waiter).is_empty()),
            false => assert!(
                waiter.receive().unwrap_err().starts_with("ERR waiting with CLIENT TRACKING needs Redis 7.2")
            ),
        }
    }
    assert!(popper.receive().is_ok() && pushes.try_recv().is_err());
    assert_eq!(stat(&server, "waiters"), 0);
    // A call that need not wait is served.
    assert_eq!(waiters[0].get::<(String, Vec<String>)>("BZPAGE q0 0").1, ["a"]);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_waiter_that_the_timer_has_looked_for_can_be_killed() {
    let server = Launch::default().config("appendonly yes").start();
    let (mut admin, mut client) = (server.client(), server.client());
    let id: usize = client.get("CLIENT ID");
    admin.run(&format!("ZADD k {} a", now_ms() + 1000));
    let _waiter = wait_as(&server, client, "BZPAGE k 0 DUE MS MATCH x");
    wait_until("the entry has been examined", || stat(&server, "examined") > 0);
    admin.run(&format!("CLIENT KILL ID {id}"));
    // Redis 7.0 reads the current client when a key expires. Under valgrind, a stale one would show.
    admin.run("SET brief 1 PX 1");
    wait_until("the key has expired", || admin.info::<usize>("stats", "expired_keys") == 1);
    assert_eq!(stat(&server, "waiters"), 0);
}
