//! The reads of which a planner makes a page, under tight limits and with keys that change between them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::{Cluster, Entry, Server, Way, command};
use serde_json::{Value, json};

use crate::adapter::{Adapter, merged};
use crate::store::{Store, spread};

const KEYS: [&str; 2] = ["{a}", "{b}"];

fn numbered(len: usize) -> Vec<Entry> {
    (0..len).map(|n| Entry::new(n as f64, format!("m{n}"))).collect()
}

/// A cluster with the settings, whose two keys share `len` entries. Also their members, in order.
fn start(driver: &str, settings: &[&str], len: usize, changes: Value) -> (Cluster, Adapter, Vec<String>) {
    let cluster = Cluster::start(Way::Module);
    for node in &cluster.nodes {
        settings.iter().for_each(|setting| _ = node.client().run(&format!("CONFIG SET zpage.{setting}")));
    }
    let members = spread(&cluster, &KEYS, &numbered(len));
    let adapter = Adapter::start(driver, &cluster.nodes[0], merged(json!({"acrossSlots": true}), changes));
    (cluster, adapter, members)
}

fn a_look_up_that_is_cut_short_loses_nothing(driver: &str) {
    let (cluster, mut adapter, members) = start(driver, &[], 9000, json!({}));
    spread(&cluster, &["{c}"], &numbered(9000));
    let node =
        cluster.nodes.iter().find(|node| node.client().try_send(&command("ZCARD {c}")).is_ok()).unwrap();
    node.client().run("CONFIG SET zpage.max-call-ms 1");
    let items = adapter.ask("items", &KEYS, json!({"count": 3000, "where": [["{c}->*", "MIN", "0"]]}));
    // A look-up that cannot even begin within its time is refused.
    let is_refused = items["error"].as_str().is_some_and(|error| error.contains("max-call-ms"));
    assert!(is_refused || items["items"] == json!(members), "{:.200}", items.to_string());
    assert!(node.client().info::<usize>("zpage", "zpage_out_of_time") > 0);
}

fn a_filters_key_may_come_and_go(driver: &str) {
    let (cluster, mut adapter, members) = start(driver, &[], 4, json!({}));
    let is_done = AtomicBool::new(false);
    let pages = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                ["ZADD {c} 1 other", "DEL {c}"].iter().for_each(|line| cluster.write(&command(line)));
            }
        });
        let pages = Vec::from_iter(
            (0..100).map(|_| ["notIn", "in"].map(|name| adapter.ask("page", &KEYS, json!({name: ["{c}"]})))),
        );
        is_done.store(true, Relaxed);
        pages
    });
    for [outside, inside] in pages {
        assert_eq!(
            [&outside["items"], &inside["items"]],
            [&json!(members), &json!([])],
            "{outside} {inside}"
        );
    }
}

fn its_batches_and_lists_keep_to_the_servers_limits(driver: &str) {
    let (cluster, mut adapter, members) = start(driver, &["max-count 30", "max-scan 1000"], 900, json!({}));
    cluster.write(command("SADD {c}seen").arg(&members[..890]));
    let page = adapter.ask("page", &KEYS, json!({"notIn": ["{c}seen"]}));
    assert_eq!(page["items"], json!(members[890..]), "{page}");

    cluster.write(command("SADD {c}later").arg(&members[100..]));
    let page = adapter.ask("page", &KEYS, json!({"in": ["{c}seen", "{c}later"]}));
    assert_eq!(page["items"], json!(members[100..120]), "{page}");
}

fn the_native_way_serves_a_small_set(driver: &str) {
    let (cluster, mut adapter, _) = start(driver, &[], 50, json!({"way": "native"}));
    cluster.write(&command("SADD {c} m7"));
    assert_eq!(adapter.ask("page", &KEYS, json!({"in": ["{c}"]})), json!({"items": ["m7"], "way": "native"}));
}

fn the_native_way_applies_a_filter_in_the_keys_own_slot(driver: &str) {
    let (cluster, mut adapter, _) = start(driver, &[], 6, json!({"way": "native"}));
    cluster.write(&command("SADD {a}seen m2"));
    assert_eq!(adapter.ask("page", &["{a}"], json!({"notIn": ["{a}seen"]}))["items"], json!(["m0", "m4"]));
}

fn a_long_list_is_not_sent_to_every_lane(driver: &str) {
    let (cluster, keys) = (Cluster::start(Way::Module), Vec::from_iter((0..300).map(|n| format!("k{n}"))));
    let keys = Vec::from_iter(keys.iter().map(String::as_str));
    let members = spread(&cluster, &keys, &numbered(600));
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    cluster.nodes.iter().for_each(|node| _ = node.client().run("CONFIG RESETSTAT"));
    let except = Vec::from_iter((0..10_000).map(|n| format!("m{}", 2 * n)));
    let page = adapter.ask("page", &keys, json!({"except": except}));
    assert_eq!(page["items"], Value::from_iter(members.into_iter().skip(1).step_by(2).take(20)));
    let received = |node: &Server| node.client().info::<usize>("stats", "total_net_input_bytes");
    assert!(cluster.nodes.iter().map(received).sum::<usize>() < 200_000);
}

every_assembling_language!(
    a_long_list_is_not_sent_to_every_lane,
    the_native_way_applies_a_filter_in_the_keys_own_slot,
    a_look_up_that_is_cut_short_loses_nothing,
    a_filters_key_may_come_and_go,
    its_batches_and_lists_keep_to_the_servers_limits,
    the_native_way_serves_a_small_set,
);
