//! What only the Rust crate must see to: the application's own connections, and nodes that fail.

use harness::{Cluster, Launch, Sentinel, Way, is_at_least, wait_until};
use serde_json::json;

use crate::adapter::{Adapter, assert_error};
use crate::following::{await_items, await_tracking, connections};

fn a_pager_takes_the_connection_that_the_application_has(driver: &str) {
    let (server, cluster) = (Launch::default().tcp().start(), Cluster::start(Way::Module));
    let kinds = [("plain", &server), ("manager", &server), ("pool", &server), ("cluster", &cluster.nodes[1])];
    for (kind, node) in kinds.into_iter().filter(|&(kind, _)| kind != "manager" || driver == "rust_tokio") {
        let mut client = node.client();
        client.run_all(&["FLUSHALL", "ZADD {c}1 1 a", "ZADD {c}2 2 b"]);
        let is_told = kind == "manager" || kind == "pool";
        let mut adapter = Adapter::start(driver, node, json!({"connection": kind, "notices": is_told}));
        let calls =
            json!([{"keys": ["{c}1", "{c}2"], "options": {}}, {"keys": ["{c}1"], "options": {"count": 0}}]);
        let results = adapter.exchange(&json!({"do": "batch", "calls": calls}))["results"].take();
        assert_eq!((&results[0]["items"], &results[1]["kind"]), (&json!(["a", "b"]), &json!("invalidCall")));

        adapter.ask("follow", &["{c}1"], json!({"poll": 10}));
        await_items(&mut adapter, json!(["a"]));
        await_tracking(&mut client, is_told.into());
        client.run_all(&["MULTI", "CLIENT KILL TYPE normal", "ZADD {c}1 3 c", "EXEC"]);
        if kind == "plain" {
            wait_until("it has ended", || adapter.ask("followed", &[], json!({}))["error"].is_string());
            assert_error(&adapter.ask("followed", &[], json!({})), "does not reconnect");
        } else {
            await_items(&mut adapter, json!(["a", "c"]));
        }
    }
}

fn a_batch_is_one_round_trip(driver: &str) {
    let server = Launch::default().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    adapter.page("k");
    let before: usize = client.info("stats", "total_reads_processed");
    let calls = vec![json!({"keys": ["k"], "options": {}}); 40];
    assert_eq!(
        adapter.exchange(&json!({"do": "batch", "calls": calls}))["results"].as_array().unwrap().len(),
        40
    );
    assert_eq!(client.info::<usize>("stats", "total_reads_processed") - before, 2);
}

/// The client has the driver's own settings, and knows only the node that fails.
fn fail_the_only_seed(driver: &str, hangs: bool) {
    let mut cluster = Cluster::start(Way::Module);
    let replica = cluster.add_known_replica("{b}");
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"notices": !hangs}));
    cluster.nodes[0].client().run("ZADD {b} 1 a");
    adapter.ask("follow", &["{b}"], json!({}));
    await_items(&mut adapter, json!(["a"]));
    cluster.nodes[0].await_replica();
    if hangs {
        wait_until("it waits", || {
            !is_at_least(7, 0) || connections(&mut cluster.nodes[0].client(), "bz").len() == 1
        });
        cluster.nodes[0].hang();
    } else {
        cluster.nodes[0].kill();
    }
    replica.client().run_all(&["CLUSTER FAILOVER TAKEOVER", "ZADD {b} 2 b"]);
    await_items(&mut adapter, json!(["a", "b"]));
    assert_eq!(adapter.page("{b}")["items"], json!(["a", "b"]));
    await_tracking(&mut replica.client(), (!hangs).into());
}

fn it_goes_on_when_the_only_seed_dies(driver: &str) {
    fail_the_only_seed(driver, false);
}

fn it_goes_on_when_the_only_seed_hangs(driver: &str) {
    fail_the_only_seed(driver, true);
}

fn it_goes_on_when_the_primary_of_sentinel_hangs(driver: &str) {
    let mut sentinel = Sentinel::start();
    let mut adapter = Adapter::at_port(driver, sentinel.port, json!({"sentinel": true}));
    sentinel.primary.client().run("ZADD k 1 a");
    adapter.ask("follow", &["k"], json!({}));
    await_items(&mut adapter, json!(["a"]));
    sentinel.fail_over_from_a_hang();
    sentinel.replica.client().run("ZADD k 2 b");
    await_items(&mut adapter, json!(["a", "b"]));
}

for_drivers!([rust_blocking, rust_tokio]:
    a_pager_takes_the_connection_that_the_application_has,
    it_goes_on_when_the_only_seed_dies,
    it_goes_on_when_the_only_seed_hangs,
    it_goes_on_when_the_primary_of_sentinel_hangs,
);
for_drivers!([rust_blocking]: a_batch_is_one_round_trip);
