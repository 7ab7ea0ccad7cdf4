//! Walks of a copy that no writer can disturb.

use harness::{Client, Cluster, Launch, Way, wait_until};
use serde_json::json;

use crate::adapter::{Adapter, assert_error};

fn copies(client: &mut Client) -> Vec<String> {
    client.get("KEYS *:snapshot:*")
}

fn a_snapshot_is_read_on_the_primary_and_then_removed(driver: &str) {
    for way in [Way::Module, Way::Script] {
        let cluster = Cluster::start(way);
        let replica = cluster.add_known_replica("{b}");
        let mut adapter = Adapter::start(driver, &cluster.nodes[1], json!({"replicas": true}));
        let mut client = cluster.nodes[0].client();
        client.run("ZADD b 1 a 2 b 3 c 4 d");
        replica.client().run("CONFIG RESETSTAT");
        assert_eq!(adapter.ask("snapshot", &["b"], json!({"min": 2})), json!({"size": 3}));
        client.run("ZADD b 9 b 2.5 new");
        for _ in 0..5 {
            assert_eq!(
                adapter.ask("frozen items", &[], json!({"count": 1}))["items"],
                json!(["b", "c", "d"])
            );
        }
        let reads = ["zpage", "zrange", "evalsha", "evalsha_ro"].map(|name| replica.client().calls(name));
        assert_eq!((copies(&mut client).len(), reads), (1, [0; 4]));
        assert_eq!(adapter.ask("leave", &[], json!({})), json!({}));
        assert!(copies(&mut client).is_empty());
    }
}

fn a_lost_copy_is_an_error_and_nothing_is_left_behind(driver: &str) {
    let server = Launch::default().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    client.run("ZADD k 1 a 2 b 3 c");
    adapter.ask("snapshot", &["k"], json!({"ttl": 500}));
    let copy = copies(&mut client).remove(0);
    client.run(&format!("EXPIRE {copy} 100"));
    let first = adapter.ask("frozen page", &[], json!({"count": 1}));
    assert!((101..=500).contains(&client.get::<i64>(&format!("TTL {copy}"))), "a page renews the expiry");
    client.run(&format!("DEL {copy}"));
    assert_eq!(adapter.ask("frozen items", &[], json!({"cursor": first["cursor"]}))["snapshotLost"], true);
    adapter.ask("leave", &[], json!({}));

    for (key, range) in [("missing", json!({})), ("k", json!({"max": 0}))] {
        assert_eq!(adapter.ask("snapshot", &[key], range), json!({"size": 0}));
        assert_eq!(adapter.ask("frozen items", &[], json!({})), json!({"items": []}));
        adapter.ask("leave", &[], json!({}));
    }
    client.run("SET text x");
    assert_error(&adapter.ask("snapshot", &["text"], json!({})), "WRONGTYPE");

    adapter.ask("snapshot", &["k"], json!({}));
    assert_error(&adapter.exchange(&json!({"do": "leave", "failing": true})), "the application failed");
    assert!(copies(&mut client).is_empty());

    assert_eq!(adapter.ask("snapshot", &["k"], json!({"ttl": 1})), json!({"size": 3}));
    drop(adapter);
    wait_until("the copy of a killed process expires", || copies(&mut client).is_empty());
}

every_driver!(a_snapshot_is_read_on_the_primary_and_then_removed);
every_language!(a_lost_copy_is_an_error_and_nothing_is_left_behind);
