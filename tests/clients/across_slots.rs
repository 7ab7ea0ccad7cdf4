//! Pages whose keys lie all over a cluster.

use harness::{Cluster, Cmd, Entry, Way, Writer, command, stable_entries, wait_until};
use model::suites;
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged};
use crate::comparison::{Comparison, Store};
use crate::following::await_items;

const KEYS: [&str; 9] = ["s:1", "s:2", "s:3", "s:4", "s:5", "s:6", "{b}1", "{b}2", "{a}1"];

impl Store for Cluster {
    fn clear(&self) {
        self.nodes.iter().for_each(Store::clear);
    }

    fn write(&self, command: &Cmd) {
        self.try_send(command).unwrap();
    }
}

/// A glob cannot be tested in another slot, apart from `*`.
pub fn without_globs_on_values(call: &mut Value) {
    let conditions = call["options"].get_mut("where").and_then(Value::as_array_mut).into_iter().flatten();
    conditions.filter(|condition| condition[1] == "MATCH").for_each(|condition| condition[2] = "*".into());
}

pub fn compare_with_one_server(
    driver: &str,
    store: &dyn Store,
    tested: Adapter,
    seeds: std::ops::Range<u64>,
) {
    let mut comparison = Comparison::new(driver, store, tested, without_globs_on_values);
    suites::every_combination_of_options_gives_the_models_reply(&mut comparison, seeds.clone());
    suites::so_does_every_combination_with_filters(&mut comparison, seeds.clone());
    suites::so_does_every_combination_that_follows(&mut comparison, seeds);
}

fn seeded_calls_equal_those_on_one_server(driver: &str) {
    let cluster = Cluster::of([Way::Module, Way::Module, Way::Script]);
    let tested = Adapter::start(driver, &cluster.nodes[0], json!({"text": false, "acrossSlots": true}));
    // Each language has other seeds. `SEED` picks the first, for a longer search.
    let first =
        std::env::var("SEED").map_or(driver.bytes().map(u64::from).sum(), |seed| seed.parse().unwrap());
    compare_with_one_server(driver, &cluster, tested, first..first + 4);
}

/// Deals the entries out to the keys, and returns their members in order.
pub fn spread(store: &dyn Store, keys: &[&str], entries: &[Entry]) -> Vec<String> {
    for (index, key) in keys.iter().enumerate() {
        let mut zadd = command(&format!("ZADD {key}"));
        for entry in entries.iter().skip(index).step_by(keys.len()) {
            zadd.arg(entry.score).arg(&entry.member);
        }
        store.write(&zadd);
    }
    entries.iter().map(|entry| String::from_utf8(entry.member.clone()).unwrap()).collect()
}

/// A walk that is read a page at a time.
struct Walk {
    options: Value,
    members: Vec<String>,
}

impl Walk {
    fn new(options: Value) -> Self {
        Self { options: merged(json!({"count": 25, "cursor": "0"}), options), members: Vec::new() }
    }

    fn is_done(&self) -> bool {
        self.options["cursor"].is_null()
    }

    /// Whether it got a page.
    fn step(&mut self, adapter: &mut Adapter) -> bool {
        let page = adapter.ask("page", &KEYS, self.options.clone());
        let Some(items) = page["items"].as_array() else { return false };
        assert!(items.len() == 25 || page["cursor"].is_null(), "{page}");
        let members = items.iter().map(|item| item.as_str().unwrap().to_owned());
        self.members.extend(members.filter(|member| !member.ends_with('+')));
        self.options["cursor"] = page["cursor"].clone();
        true
    }
}

fn a_walk_under_writes_and_resharding_loses_and_repeats_nothing(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let mut members = spread(&cluster, &KEYS, &stable_entries(600));
    cluster.write(&command(&format!("SADD muted {}", members.remove(300))));
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    let (mut walk, mut writer) = (Walk::new(json!({"notIn": ["muted"]})), Writer::new(600, 1));
    let mut read_on = |walk: &mut Walk| {
        KEYS.iter().for_each(|key| drop(cluster.try_send(&writer.next_write(key))));
        assert!(walk.step(&mut adapter), "{}", adapter.ask("page", &KEYS, walk.options.clone()));
    };
    for key in ["s:1", "muted", "{a}1"] {
        let migration = cluster.migrate(key);
        read_on(&mut walk);
        migration.move_key(key);
        read_on(&mut walk);
        migration.finish();
        read_on(&mut walk);
    }
    while !walk.is_done() {
        read_on(&mut walk);
    }
    assert_eq!(walk.members, members);
}

fn a_node_that_is_down_is_an_error_and_the_walk_goes_on_after_the_failover(driver: &str) {
    let mut cluster = Cluster::start(Way::Module);
    let members = spread(&cluster, &KEYS, &stable_entries(200));
    let replica = cluster.add_known_replica("{b}");
    let mut adapter = Adapter::start(driver, &cluster.nodes[1], json!({"acrossSlots": true}));
    let mut walk = Walk::new(json!({}));
    assert!(walk.step(&mut adapter));

    cluster.nodes[0].kill();
    assert!(!walk.step(&mut adapter));
    replica.client().run("CLUSTER FAILOVER TAKEOVER");
    wait_until("the walk ends", || walk.step(&mut adapter) && walk.is_done());
    assert_eq!(walk.members, members);
}

fn it_must_be_asked_for_and_one_slot_is_still_one_command(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    spread(&cluster, &KEYS, &stable_entries(90));
    let refusal = Adapter::start(driver, &cluster.nodes[0], json!({})).ask("page", &KEYS, json!({}));
    assert!(refusal["error"].to_string().to_lowercase().contains("slot"), "{refusal}");

    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    cluster.nodes[0].client().run("CONFIG RESETSTAT");
    let page = adapter.ask("page", &["{b}1", "{b}2"], json!({"count": 15, "withInfo": true}));
    assert_eq!((&page["info"]["total"], cluster.nodes[0].client().calls("zmpage")), (&json!(20), 1));
    assert_error(&adapter.ask("page", &KEYS, json!({"offset": 50, "maxScan": 10})), "OFFSET");
    assert_error(&adapter.ask("page", &KEYS, json!({"withRanks": true})), "WITHRANKS");
}

fn a_follower_polls_all_lanes(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    spread(&cluster, &KEYS, &stable_entries(90));
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    adapter.ask("follow", &KEYS, json!({"cursor": "$", "count": 2}));
    wait_until("it has caught up", || cluster.nodes[0].client().calls("zmpage") > 2);
    for (key, score) in KEYS.iter().rev().zip(101..).take(5) {
        cluster.write(&command(&format!("ZADD {key} {score} {score}")));
    }
    await_items(&mut adapter, json!(["101", "102", "103", "104", "105"]));
}

every_driver!(a_walk_under_writes_and_resharding_loses_and_repeats_nothing);
every_language!(
    seeded_calls_equal_those_on_one_server,
    a_node_that_is_down_is_an_error_and_the_walk_goes_on_after_the_failover,
    it_must_be_asked_for_and_one_slot_is_still_one_command,
    a_follower_polls_all_lanes,
);
