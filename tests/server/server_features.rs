//! Loading zpage takes nothing from the server: its keys expire, replicate and move as before.

use std::thread::sleep;
use std::time::Duration;

use harness::{Cluster, Launch, Server, Walk, Way, command, is_at_least, stable_entries, wait_until};

use crate::like_built_in_reads::replica_of;

/// Its keys expire only when they are looked at.
pub fn with_lazy_expiry(launch: Launch) -> Server {
    let server = launch.config(if is_at_least(7, 0) { "enable-debug-command local" } else { "" }).start();
    server.client().run("DEBUG SET-ACTIVE-EXPIRE 0");
    server
}

pub fn expire(server: &Server, key: &str) {
    server.client().run(&format!("PEXPIRE {key} 1"));
    sleep(Duration::from_millis(5));
}

fn members(server: &Server, call: &str) -> Vec<String> {
    server.client().get::<(String, Vec<String>)>(call).1
}

fn a_key_that_has_expired_is_empty(way: Way) {
    let server = with_lazy_expiry(Launch::by(way));
    server.client().run("ZADD live 1 a 2 b");
    let mut cases =
        vec![("ZPAGE old", &[][..]), ("ZPAGE old OFFSET 1", &[]), ("ZMPAGE 2 old live", &["a", "b"])];
    if server.reads_other_keys() {
        cases.extend([("ZPAGE live IN old", &[][..]), ("ZPAGE live NOTIN old", &["a", "b"])]);
    }
    for (call, page) in cases {
        server.client().run("ZADD old 0 a 3 c");
        expire(&server, "old");
        assert_eq!(members(&server, call), page, "{call}");
    }
}

#[test]
fn a_replica_still_loads_without_its_disk() {
    let primary = Launch::default().tcp().config("repl-diskless-sync yes").start();
    primary.client().run("ZADD k 1 a");
    let config = format!("repl-diskless-load swapdb\nreplicaof 127.0.0.1 {}", primary.port());
    let replica = Launch::default().config(&config).start();
    replica.await_primary();
    assert!(replica.log().contains("to parser"), "{}", replica.log());
    assert_eq!(members(&replica, "ZPAGE k"), ["a"]);
}

#[test]
fn valkey_still_migrates_slots_atomically() {
    let cluster = Cluster::start(Way::Module);
    cluster.try_send(&command("ZADD k 1 a")).unwrap();
    let source = cluster.owner("k");
    let target = cluster.nodes.iter().find(|node| node.port() != source.port()).unwrap();
    let (slot, id): (u16, String) =
        (source.client().get("CLUSTER KEYSLOT k"), target.client().get("CLUSTER MYID"));
    match source
        .client()
        .try_send(&command(&format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {id}")))
    {
        Ok(_) => wait_until("the slot has moved", || target.client().try_send(&command("ZPAGE k")).is_ok()),
        Err(error) => assert!(error.to_lowercase().contains("unknown subcommand"), "{error}"),
    }
}

/// The upgrade that docs/operations.md gives.
#[test]
fn a_walk_goes_on_through_a_rolling_restart() {
    let mut primary = Launch::default().tcp().start();
    let (stable, mut walks) = (stable_entries(400), Walk::every_way("ZPAGE k COUNT 50"));
    primary.client().add("k", &stable);
    let follow = |primary: &Server| format!("replicaof 127.0.0.1 {}\n", primary.port());
    let mut replica = Launch::default().tcp().config(&follow(&primary)).start();
    let mut step =
        |server: &Server| walks.iter_mut().for_each(|walk| walk.step(|call| server.client().try_send(call)));

    step(&primary);
    replica.kill_and_restart();
    replica.await_primary();
    step(&replica);
    primary.client().run("FAILOVER");
    wait_until("the roles have changed", || {
        replica.client().info::<String>("replication", "role") == "master"
    });
    step(&replica);
    primary.edit_config(|config| config + &follow(&replica));
    primary.kill_and_restart();
    primary.await_primary();
    for mut walk in walks {
        walk.finish(&mut primary.client());
        assert_eq!(walk.audit(&stable), Default::default());
    }
}

fn an_expired_key_is_empty_on_a_replica_too(way: Way) {
    let (primary, replica) = replica_of(
        Launch::by(way).config(if is_at_least(7, 0) { "enable-debug-command local" } else { "" }),
        way,
    );
    primary.client().run("DEBUG SET-ACTIVE-EXPIRE 0");
    primary.client().run("ZADD old 1 a");
    primary.client().run("ZADD live 2 b");
    wait_until("the replica has both", || members(&replica, "ZMPAGE 2 old live").len() == 2);
    expire(&primary, "old");
    if way == Way::Script && !is_at_least(7, 0) {
        // There, every script on a replica sees the key until the primary deletes it.
        primary.client().run("EXISTS old");
    }
    wait_until("the key has expired there", || members(&replica, "ZMPAGE 2 old live") == ["b"]);
}

both_ways!(a_key_that_has_expired_is_empty, an_expired_key_is_empty_on_a_replica_too,);
