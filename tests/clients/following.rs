//! Following a key: at its notices, or else by waiting where the module can, or by polling.

use std::thread::sleep;
use std::time::Duration;

use harness::{Client, Cluster, Launch, Sentinel, Way, is_at_least, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error};

/// A server's setting under which a reader can track, and cannot hear a notice.
pub const NO_NOTICES: &str = "user default on nopass ~* &* +@all -subscribe";

pub fn await_items(adapter: &mut Adapter, items: Value) {
    let mut followed = Value::Null;
    wait_until("the follower has the entries", || {
        let mut answer = adapter.ask("followed", &[], json!({}));
        assert!(answer["error"].is_null(), "{answer}");
        followed = answer["items"].take();
        followed.as_array().unwrap().len() >= items.as_array().unwrap().len()
    });
    assert_eq!(followed, items);
}

/// The IDs of the connections whose latest command starts with `name`.
pub fn connections(client: &mut Client, name: &str) -> Vec<String> {
    let list: String = client.get("CLIENT LIST");
    let lines = list.lines().filter(|line| line.contains(&format!(" cmd={name}")));
    lines.map(|line| line[3..].split(' ').next().unwrap().into()).collect()
}

pub fn await_tracking(client: &mut Client, keys: usize) {
    wait_until("the keys are tracked", || client.info::<usize>("stats", "tracking_total_keys") == keys);
}

fn a_follower_gets_what_comes_until_it_is_cancelled(driver: &str) {
    for (way, protocol, config) in [(Way::Script, 3, ""), (Way::Module, 2, NO_NOTICES)] {
        let server = Launch::by(way).tcp().config(config).start();
        let mut adapter = Adapter::start(driver, &server, json!({"protocol": protocol}));
        let (mut client, has_own) = (server.client(), !adapter.lacks("waiting"));
        let (is_told, waits) =
            (has_own && way == Way::Script, has_own && way == Way::Module && is_at_least(7, 0));
        client.run("ZADD k 1 old");
        adapter.ask("follow", &["k"], json!({"cursor": "$", "count": 2, "match": "?", "maxScan": 2}));
        wait_until("it has caught up", || match (is_told, waits) {
            (true, _) => client.info::<usize>("stats", "tracking_total_keys") == 1,
            (_, true) => connections(&mut client, "bzpage").len() == 1,
            _ => client.calls("zcard") + client.calls("zpage") > 5,
        });

        // The application has one connection, and the waiter is not on it.
        assert_eq!(adapter.page("k")["items"], json!(["old"]));
        assert!(!waits || connections(&mut client, "z").len() == 1);
        let subscribers = connections(&mut client, "subscribe");
        client.run("ZADD k 2 a 2 no 2 nor 2 not 3 b 3 c 3 d");
        await_items(&mut adapter, json!(["a", "b", "c", "d"]));
        if is_told {
            // A pager that had found the entries with no notice would have given that connection up.
            await_tracking(&mut client, 1);
            sleep(Duration::from_millis(100));
            assert_eq!(connections(&mut client, "subscribe"), subscribers);
        }

        assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
        wait_until("its connections are closed", || {
            connections(&mut client, "bz").is_empty()
                && client.info::<usize>("clients", "tracking_clients") == 0
        });
    }
}

fn a_follower_goes_on_when_its_notices_are_cut_or_its_slot_moves(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    // With RESP3, valkey-py and redis-py 5.0 follow no redirection, for their own commands either.
    let setup = json!({"protocol": if driver.starts_with("python") { 2 } else { 3 }});
    let (mut client, mut adapter) =
        (cluster.nodes[2].client(), Adapter::start(driver, &cluster.nodes[0], setup));
    client.run("ZADD {a}1 1 a");
    adapter.ask("follow", &["{a}1", "{a}2"], json!({"rev": true, "before": "0"}));
    await_items(&mut adapter, json!(["a"]));
    let is_told = !adapter.lacks("waiting");
    if is_told {
        await_tracking(&mut client, 2);
        assert_eq!(cluster.redirections(), 0);
        assert_eq!(client.get::<usize>("CLIENT KILL TYPE pubsub"), 1);
    }
    client.run("ZADD {a}2 2 b 3 c");
    await_items(&mut adapter, json!(["a", "c", "b"]));

    cluster.migrate("{a}").finish();
    cluster.owner("{a}").client().run("ZADD {a}1 4 d");
    await_items(&mut adapter, json!(["a", "c", "b", "d"]));
    if is_told {
        await_tracking(&mut cluster.owner("{a}").client(), 2);
    }
    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
}

fn a_follower_outlives_a_dropped_connection_and_a_restart(driver: &str) {
    let mut server = Launch::default().tcp().config("appendonly yes\nappendfsync always").start();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    server.client().run("ZADD k 1 old");
    adapter.ask("follow", &["k"], json!({"cursor": "$"}));
    wait_until("it has fixed its start", || {
        server.client().calls("zpage") + server.client().calls("zcard") > 2
    });

    // The entry arrives while the follower has no connection, so a second `$` would lose it.
    let mut client = server.client();
    client.post("CLIENT KILL TYPE normal");
    client.post("ZADD k 2 a");
    await_items(&mut adapter, json!(["a"]));
    server.kill_and_restart();
    server.client().run("ZADD k 3 b");
    await_items(&mut adapter, json!(["a", "b"]));
    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
}

fn a_follower_outlives_a_sentinel_failover(driver: &str) {
    let mut sentinel = Sentinel::start();
    let mut adapter = Adapter::at_port(driver, sentinel.port, json!({"sentinel": true}));
    if adapter.lacks("sentinel") {
        return assert_eq!(driver, "node_redis", "only node-redis 4 has no Sentinel client");
    }
    sentinel.primary.client().run("ZADD k 1 a");
    adapter.ask("follow", &["k"], json!({}));
    await_items(&mut adapter, json!(["a"]));

    sentinel.fail_over();
    sentinel.replica.client().run("ZADD k 2 b");
    await_items(&mut adapter, json!(["a", "b"]));
    assert_eq!(adapter.page("k")["items"], json!(["a", "b"]));
}

fn a_follower_outlives_a_full_server(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    for (server, key) in [(&Launch::default().tcp().start(), "k"), (&cluster.nodes[0], "{b}")] {
        let (mut client, mut adapter) = (server.client(), Adapter::start(driver, server, json!({})));
        client.run(&format!("ZADD {key} 1 a"));
        adapter.ask("follow", &[key], json!({}));
        await_items(&mut adapter, json!(["a"]));

        client.run_all(&["CONFIG SET maxclients 1", "CLIENT KILL TYPE normal"]);
        wait_until("it is turned away", || client.info::<usize>("stats", "rejected_connections") > 2);
        client.run_all(&["CONFIG SET maxclients 100", &format!("ZADD {key} 2 b")]);
        await_items(&mut adapter, json!(["a", "b"]));
    }
}

fn a_sealed_follower_stands_still_however_the_script_spells_its_score(driver: &str) {
    let server = Launch::without_module().tcp().start();
    server.client().run(&format!("ZADD k {:e} a", 0.5f64.powi(24)));
    let sealed = json!({"secrets": ["a secret that has at least thirty-two bytes"]});
    let mut adapter = Adapter::start(driver, &server, sealed);
    let cursor = adapter.ask("page", &["k"], json!({"follow": true}))["cursor"].take();
    assert!(cursor.is_string());
    assert_eq!(adapter.ask("page", &["k"], json!({"follow": true, "cursor": cursor}))["cursor"], cursor);
}

fn a_follower_ends_at_an_error_that_would_only_recur(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().run_all(&["SET text x", "ZADD k 1 a"]);
    let mut adapter = Adapter::start(driver, &server, json!({}));
    let calls = [
        ("k", json!({"rev": true, "cursor": "$"}), "efore"),
        ("k", json!({"before": "$"}), "the past"),
        ("text", json!({}), "WRONGTYPE"),
        ("k", json!({"backlog": 5, "cursor": "$"}), "backlog"),
    ];
    for (key, options, cause) in calls {
        assert_error(&failure_to_follow(&mut adapter, key, options), cause);
    }
    // In Rust neither of these calls would compile.
    if !adapter.lacks("keep") {
        assert_error(&failure_to_follow(&mut adapter, "k", json!({"keep": "!"})), "keep failed");
        assert_error(&adapter.ask("page", &["k"], json!({"backlog": 5})), "backlog");
    }
}

fn a_follower_ends_at_the_planners_own_refusal(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    assert_error(
        &failure_to_follow(&mut adapter, "k", json!({"where": [["h:*", "MATCH", "a*"]]})),
        "another slot",
    );
}

fn failure_to_follow(adapter: &mut Adapter, key: &str, options: Value) -> Value {
    failure_of(adapter, &json!({"do": "follow", "keys": [key], "options": options}))
}

/// The error that ends the reader which `request` starts.
pub fn failure_of(adapter: &mut Adapter, request: &Value) -> Value {
    let mut answer = adapter.exchange(request);
    wait_until("it has failed", || {
        if answer["error"].is_null() {
            answer = adapter.ask("followed", &[], json!({}));
        }
        answer["error"].is_string()
    });
    answer
}

every_assembling_language!(a_follower_ends_at_the_planners_own_refusal);
every_language!(a_sealed_follower_stands_still_however_the_script_spells_its_score);
every_driver!(
    a_follower_outlives_a_full_server,
    a_follower_gets_what_comes_until_it_is_cancelled,
    a_follower_goes_on_when_its_notices_are_cut_or_its_slot_moves,
    a_follower_outlives_a_dropped_connection_and_a_restart,
    a_follower_outlives_a_sentinel_failover,
    a_follower_ends_at_an_error_that_would_only_recur,
);
