//! Pages whose keys lie all over a cluster.

use harness::{Cluster, Way, Writer, command, stable_entries, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged};
use crate::following::await_items;
use crate::store::{Store, spread};

const KEYS: [&str; 9] = ["s:1", "s:2", "s:3", "s:4", "s:5", "s:6", "{b}1", "{b}2", "{a}1"];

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
    assert_error(&adapter.ask("page", &KEYS, json!({"offset": 50, "maxScan": 10})), "offset needs more");
    assert_error(
        &adapter.ask("page", &KEYS, json!({"withRanks": true})),
        "withRanks cannot be used with several keys",
    );
}

fn a_follower_polls_all_lanes(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    spread(&cluster, &KEYS, &stable_entries(90));
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    adapter.ask("follow", &KEYS, json!({"cursor": "$", "count": 2}));
    wait_until("it has caught up", || cluster.nodes[0].client().calls("zmpage") > 5);
    for (key, score) in KEYS.iter().rev().zip(101..).take(5) {
        cluster.write(&command(&format!("ZADD {key} {score} {score}")));
    }
    await_items(&mut adapter, json!(["101", "102", "103", "104", "105"]));
}

/// Redis does not tell a replica of a migration, so there a key that has left reads as empty.
fn a_replica_in_a_migration_ends_no_walk_and_unmutes_nobody(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let members = spread(&cluster, &["{b}1", "{b}2"], &stable_entries(8));
    for key in ["{b}muted", "{a}muted"] {
        cluster.write(&command(&format!("SADD {key} {}", members[2])));
    }
    let _replicas = ["{b}", "{a}"].map(|tag| cluster.add_known_replica(tag));
    let mut adapter =
        Adapter::start(driver, &cluster.nodes[1], json!({"replicas": true, "acrossSlots": true}));
    let cursor = adapter.ask("page", &["{b}1"], json!({"count": 1}))["cursor"].take();
    let migrations = [cluster.migrate("{b}"), cluster.migrate("{a}")];
    migrations[0].move_key("{b}1");
    migrations[1].move_key("{a}muted");
    [0, 2].iter().for_each(|&node| cluster.nodes[node].await_replica());

    let shown = |indexes: &[usize]| Value::from_iter(indexes.iter().map(|&at| members[at].as_str()));
    for _ in 0..6 {
        assert_eq!(adapter.ask("page", &["{b}1"], json!({"cursor": cursor}))["items"], shown(&[2, 4, 6]));
        let page = adapter.ask("page", &["{b}1"], json!({"notIn": ["{a}muted"]}));
        let is_refused = adapter.lacks("acrossSlots") && page["error"].is_string();
        assert!(page["items"] == shown(&[0, 4, 6]) || is_refused, "{page}");
    }
    // While the keys of one command lie on two nodes, none can answer.
    assert!(adapter.ask("page", &["{b}2", "{b}1"], json!({}))["error"].is_string());
}

every_assembling_driver!(a_walk_under_writes_and_resharding_loses_and_repeats_nothing);
every_driver!(a_replica_in_a_migration_ends_no_walk_and_unmutes_nobody);
every_assembling_language!(
    a_node_that_is_down_is_an_error_and_the_walk_goes_on_after_the_failover,
    it_must_be_asked_for_and_one_slot_is_still_one_command,
    a_follower_polls_all_lanes,
);
