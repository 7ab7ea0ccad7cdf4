//! Walks that no writer can disturb: of the server's snapshot, or of a copy.

use harness::{Client, Cluster, Launch, Way, stable_entries, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged, normalize_cursors};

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
        assert_eq!(adapter.ask("snapshot", &["b"], json!({"min": 2, "copy": true})), json!({"size": 3}));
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
    adapter.ask("snapshot", &["k"], json!({"ttl": 500, "copy": true}));
    let copy = copies(&mut client).remove(0);
    client.run(&format!("EXPIRE {copy} 100"));
    let first = adapter.ask("frozen page", &[], json!({"count": 1}));
    assert!((101..=500).contains(&client.get::<i64>(&format!("TTL {copy}"))), "a page renews the expiry");
    client.run(&format!("DEL {copy}"));
    assert_eq!(adapter.ask("frozen items", &[], json!({"cursor": first["cursor"]}))["kind"], "snapshotLost");
    adapter.ask("leave", &[], json!({}));

    for (key, range) in [("missing", json!({})), ("k", json!({"max": 0}))] {
        assert_eq!(adapter.ask("snapshot", &[key], range), json!({"size": 0}));
        assert_eq!(adapter.ask("frozen items", &[], json!({})), json!({"items": []}));
        adapter.ask("leave", &[], json!({}));
    }
    client.run("SET text x");
    assert_error(&adapter.ask("snapshot", &["text"], json!({})), "WRONGTYPE");

    adapter.ask("snapshot", &["k"], json!({"copy": true}));
    assert_error(&adapter.exchange(&json!({"do": "leave", "failing": true})), "the application failed");
    assert!(copies(&mut client).is_empty());

    assert_eq!(adapter.ask("snapshot", &["k"], json!({"ttl": 1, "copy": true})), json!({"size": 3}));
    drop(adapter);
    wait_until("the copy of a killed process expires", || copies(&mut client).is_empty());
}

fn a_copy_that_would_not_fit_is_refused_before_anything_is_written(driver: &str) {
    let server = Launch::without_module().tcp().config("maxmemory-policy allkeys-lru").start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    client.add("orders", &stable_entries(50_000));
    let used: usize = client.info("memory", "used_memory");
    client.run(&format!("CONFIG SET maxmemory {}", used * 13 / 10));
    assert_error(&adapter.ask("snapshot", &["orders"], json!({})), "would not fit under maxmemory");
    assert_eq!((client.calls("zrangestore"), client.info("stats", "evicted_keys")), (0, 0));
    let mut copy_of = |range: Value| {
        let answer = adapter.ask("snapshot", &["orders"], range);
        answer["size"].is_number().then(|| adapter.ask("leave", &[], json!({})));
        answer
    };
    assert!(copy_of(json!({"max": 10}))["size"].as_u64() > Some(0));

    client.run("CONFIG SET maxmemory 0");
    client.run("ACL SETUSER default -info");
    assert_error(&copy_of(json!({})), "allow +info");
    assert!(copy_of(json!({"max": 10}))["size"].as_u64() > Some(0));
}

fn without_history_the_option_is_refused_and_names_the_block(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let servers = [Launch::without_module(), Launch::with_module_args("max-history-bytes 0")]
        .map(|it| it.tcp().start());
    for (server, keys, cause) in [
        (&servers[0], &["k"][..], "the module"),
        (&servers[1], &["k"], ""),
        (&cluster.nodes[0], &["a", "b"], "one slot"),
    ] {
        let mut adapter = Adapter::start(driver, server, json!({"acrossSlots": true}));
        if keys.len() > 1 && adapter.lacks("acrossSlots") {
            continue;
        }
        let answer = adapter.ask("page", keys, json!({"snapshot": true}));
        let block = if driver.starts_with("rust") { "Pager::snapshot" } else { "pager.snapshot" };
        ["snapshot needs", cause, block].iter().for_each(|words| assert_error(&answer, words));
        assert!(answer["kind"].is_null(), "it is no mistake of the caller's: {answer}");
    }
}

/// Two pagers stand for two web workers. The replica holds no snapshot.
fn a_snapshot_spans_pagers_and_its_loss_is_an_error(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let (_replica, mut client) = (cluster.add_known_replica("{b}"), cluster.nodes[0].client());
    let setup = json!({"replicas": true, "secrets": ["a secret that has at least thirty-two bytes"]});
    let mut workers = [(); 2].map(|()| Adapter::start(driver, &cluster.nodes[1], setup.clone()));
    client.run("ZADD b 3 a 2 b 1 c");
    let mut options = json!({"snapshot": true, "rev": true, "count": 1, "withRanks": true});
    let first = workers[0].ask("page", &["b"], options.clone());
    if driver == "java_redisson" {
        return assert_error(&first, "needs the module");
    }
    client.run("ZADD b 9 c 0 a");
    let around = merged(options.clone(), json!({"around": "c", "asOf": first["cursor"]}));
    assert_eq!(workers[1].ask("page", &["b"], around)["items"], json!([{"member": "c", "rank": 2}]));
    options["cursor"] = first["cursor"].clone();
    let rest = json!([{"member": "b", "rank": 1}, {"member": "c", "rank": 2}]);
    assert_eq!(workers[1].ask("items", &["b"], options.clone())["items"], rest);
    client.run("FLUSHALL");
    assert_eq!(workers[0].ask("page", &["b"], options)["kind"], "snapshotLost");
}

fn with_history_the_block_writes_nothing_and_answers_as_a_copy_does(driver: &str) {
    let server = Launch::default().tcp().start();
    let mut client = server.client();
    client.run("ZADD k 1 a 2 b 2 c 3 d 4 e 5 f");
    let [mut frozen, mut copied] = [(); 2].map(|()| Adapter::start(driver, &server, json!({})));
    assert_eq!(frozen.ask("snapshot", &["k"], json!({"min": 2, "max": 4})), json!({"size": 4}));
    assert_eq!(client.calls("eval"), 0);
    copied.ask("snapshot", &["k"], json!({"min": 2, "max": 4, "copy": true}));
    client.run("ZADD k 0 d 2.5 new 3 a");
    let filter = if frozen.lacks("keep") { "match" } else { "keep" };
    for options in [
        json!({"count": 3, "withRanks": true, "withInfo": true, "withKeys": true}),
        json!({"rev": true, "withRanks": true, "withCursors": true, "min": 0, "max": 3}),
        json!({"around": "d", "count": 1, filter: "d", "withScores": true}),
        json!({"before": "0", "count": 2}),
    ] {
        let mut pages =
            [&mut frozen, &mut copied].map(|adapter| adapter.ask("frozen page", &[], options.clone()));
        assert!(pages[0]["items"][0] != Value::Null, "{}", pages[0]);
        pages.iter_mut().for_each(normalize_cursors);
        assert_eq!(pages[0], pages[1]);
    }
    client.run("FLUSHALL");
    assert_eq!(frozen.ask("frozen page", &[], json!({}))["kind"], "snapshotLost");
}

every_driver!(
    a_snapshot_is_read_on_the_primary_and_then_removed,
    #[ignore = "needs history"]
    a_snapshot_spans_pagers_and_its_loss_is_an_error,
);
every_language!(
    a_lost_copy_is_an_error_and_nothing_is_left_behind,
    a_copy_that_would_not_fit_is_refused_before_anything_is_written,
    without_history_the_option_is_refused_and_names_the_block,
    #[ignore = "needs history"]
    with_history_the_block_writes_nothing_and_answers_as_a_copy_does,
);
