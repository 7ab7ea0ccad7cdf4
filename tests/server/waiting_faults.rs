//! Nothing leaks, hangs or crashes, whatever happens to a waiter.

use harness::{Client, Cluster, Launch, Server, Way, command, is_valkey, wait_until};

use crate::waiting::{now_ms, page, stat, wait, wait_as};

/// With an entry that is due in an hour, so that a waiter has a timer too.
const CALL: &str = "BZPAGE k 0 DUE MS";

fn start(launch: Launch) -> Server {
    let server = launch.start();
    server.client().run(&format!("ZADD k {} later", now_ms() + 3_600_000));
    server
}

fn waiter_and_id(server: &Server) -> (Client, usize) {
    let mut client = server.client();
    let id = client.get("CLIENT ID");
    (wait_as(server, client, CALL), id)
}

pub fn assert_nothing_is_left(server: &Server) {
    wait_until("no waiter is left", || stat(server, "waiters") == 0);
    assert_eq!(stat(server, "panics"), 0);
    wait_until("no client is blocked", || server.client().info::<usize>("clients", "blocked_clients") == 0);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_waiter_disconnects_is_killed_or_is_unblocked() {
    let server = start(Launch::default());
    drop(wait(&server, CALL));
    for (order, outcome) in
        [("KILL ID {}", Err("CLOSED")), ("UNBLOCK {} ERROR", Err("UNBLOCKED")), ("UNBLOCK {}", Ok(()))]
    {
        let (mut waiter, id) = waiter_and_id(&server);
        server.client().run(&format!("CLIENT {}", order.replace("{}", &id.to_string())));
        match outcome {
            Ok(()) => assert!(page(&mut waiter).is_empty()),
            Err(start) => assert!(waiter.receive().unwrap_err().starts_with(start)),
        }
    }
    assert!(page(&mut wait(&server, "BZPAGE k 0.05 DUE MS")).is_empty());
    assert_nothing_is_left(&server);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_waiter_loses_its_access() {
    let server = start(Launch::default());
    let mut admin = server.client();
    for (change, start) in [
        ("SETUSER reader resetkeys ~j ~seen", "NOPERM"),
        ("SETUSER reader resetkeys ~j ~k", "NOPERM NOTIN"),
        ("SETUSER reader -@all", "NOPERM"),
        ("DELUSER reader", "CLOSED"),
    ] {
        admin.run("ACL SETUSER reader on nopass +@all ~*");
        let mut waiter = server.client();
        waiter.run("AUTH reader any");
        let mut waiter = wait_as(&server, waiter, "BZMPAGE 0 2 j k DUE MS NOTIN seen");
        admin.run(&format!("ACL {change}"));
        admin.run("ZADD k 1 secret");
        assert!(waiter.receive().unwrap_err().starts_with(start), "{change}");
        admin.run("ZREM k secret");
    }
    assert_nothing_is_left(&server);
}

#[test]
#[ignore = "needs Valkey 9.1"]
fn on_valkey_a_user_who_is_held_to_some_databases_is_served_until_one_is_taken_away() {
    let server = start(Launch::default());
    let mut admin = server.client();
    admin.run("ACL SETUSER reader on nopass +@all ~* db=0,3");
    admin.run("SELECT 3");
    for (databases, score) in [("0,3", 1), ("0", 2)] {
        let mut waiter = server.client();
        waiter.run("AUTH reader any");
        waiter.run("SELECT 3");
        let mut waiter = wait_as(&server, waiter, "BZPAGE k 0 CURSOR $");
        admin.run(&format!("ACL SETUSER reader resetdbs db={databases}"));
        admin.run(&format!("ZADD k {score} a"));
        match databases {
            "0" => assert!(waiter.receive().unwrap_err().starts_with("NOPERM")),
            _ => assert_eq!(page(&mut waiter), ["a"]),
        }
    }
    assert_nothing_is_left(&server);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn its_key_is_deleted_or_changes_type() {
    let server = start(Launch::default());
    let mut writer = server.client();
    let mut waiter = wait(&server, CALL);
    writer.run(&format!("ZADD k {} never", now_ms() + 500));
    writer.run("DEL k");
    std::thread::sleep(std::time::Duration::from_millis(600));
    writer.run("ZADD k 1 a");
    assert_eq!(page(&mut waiter), ["a"]);

    let mut waiter = wait(&server, "BZPAGE k 0 CURSOR $");
    writer.run("DEL k");
    writer.run("RPUSH k a");
    assert!(waiter.receive().unwrap_err().starts_with("WRONGTYPE"));
    assert_nothing_is_left(&server);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn its_key_moves_to_another_node() {
    let cluster = Cluster::start(Way::Module);
    let source = cluster.owner("{t}");
    for write in ["ZADD {t}a 1 a", "ZADD {t}b 1 b"] {
        source.client().run(write);
    }
    let [mut merger, mut single] =
        ["BZMPAGE 0 2 {t}a {t}b CURSOR $", "BZPAGE {t}a 0 CURSOR $"].map(|call| wait(source, call));
    let migration = cluster.migrate("{t}");
    migration.move_key("{t}a");
    cluster.try_send(&command("ZADD {t}a 2 elsewhere")).unwrap();
    source.client().run("ZADD {t}b 3 here");
    assert!(merger.receive().unwrap_err().starts_with("TRYAGAIN"));

    migration.finish();
    assert!(single.receive().unwrap_err().starts_with("MOVED"));
    wait_until("no waiter is left", || stat(source, "waiters") == 0);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn in_a_cluster_an_entry_falls_due_and_a_primary_steps_down() {
    let cluster = Cluster::start(Way::Module);
    let primary = cluster.owner("{t}");
    primary.client().run(&format!("ZADD {{t}}a {} a", now_ms() + 500));
    let calls = ["BZPAGE {t}a 0 DUE MS", "BZMPAGE 0 2 {t}b {t}a DUE MS NOTIN {t}c"];
    let waiters = calls.map(|call| {
        let mut client = primary.client();
        client.post(call);
        client
    });
    waiters.into_iter().for_each(|mut waiter| assert_eq!(page(&mut waiter), ["a"]));

    let replica = cluster.add_replica("{t}");
    let mut waiter = wait(primary, "BZPAGE {t}a 0 CURSOR $");
    wait_until("the replica has taken over", || {
        let _ = replica.client().try_send(&command("CLUSTER FAILOVER TAKEOVER"));
        replica.client().info::<String>("replication", "role") == "master"
    });
    let error = waiter.receive().unwrap_err();
    assert!(error.starts_with(if is_valkey() { "MOVED" } else { "UNBLOCKED" }), "{error}");
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_client_that_takes_redirects_is_sent_to_the_new_primary() {
    let primary = start(Launch::default().tcp());
    let replica = Launch::default().tcp().config(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_primary();
    let mut client = primary.client();
    let takes_redirects = client.try_send(&command("CLIENT CAPA redirect")).is_ok();
    let mut waiter = wait_as(&primary, client, CALL);
    wait_until("the failover starts", || primary.client().try_send(&command("FAILOVER")).is_ok());
    let error = waiter.receive().unwrap_err();
    assert!(error.starts_with(if takes_redirects { "REDIRECT" } else { "UNBLOCKED" }), "{error}");
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_failover_releases_the_old_primarys_waiters_and_keeps_the_new_ones() {
    let primary = start(Launch::default().tcp());
    let replica = Launch::default().tcp().config(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_primary();
    let [mut old, mut new] = [&primary, &replica].map(|server| wait(server, CALL));
    wait_until("the failover starts", || primary.client().try_send(&command("FAILOVER")).is_ok());
    wait_until("the replica takes writes", || replica.client().try_send(&command("ZADD k 1 a")).is_ok());
    assert_eq!(page(&mut new), ["a"]);
    // Newer servers let a reader stay.
    match old.receive() {
        Ok(reply) => assert_eq!(harness::parse::<(String, Vec<String>)>(reply).1, ["a"]),
        Err(error) => assert!(error.starts_with("UNBLOCKED"), "{error}"),
    }
    assert_nothing_is_left(&primary);
}
