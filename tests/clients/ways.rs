//! Which way serves, and on which node.

use harness::{Cluster, Launch, Server, Way, command, is_at_least, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error};

/// A page of the one member `x`, with an option that the native way lacks.
fn way_of(adapter: &mut Adapter, key: &str) -> Value {
    let mut page = adapter.ask("page", &[key], json!({"prefix": "x"}));
    assert_eq!(page["items"], json!(["x"]), "{page}");
    page["way"].take()
}

/// Redisson sends only scripts.
fn best_way(driver: &str, way: Way) -> &'static str {
    if way == Way::Module && driver != "java_redisson" { "module" } else { "script" }
}

fn a_way_can_be_pinned(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1 x");
    for way in ["script", "native"] {
        assert_eq!(
            Adapter::start(driver, &server, json!({"way": way})).page("k"),
            json!({"items": ["x"], "way": way})
        );
    }
    let server = Launch::without_module().tcp().start();
    assert_error(&Adapter::start(driver, &server, json!({"way": "module"})).page("k"), "unknown command");
}

fn the_script_is_sent_once_and_again_after_a_flush(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    client.run("ZADD k 1 x");
    assert_eq!(way_of(&mut adapter, "k"), "script");
    let refusals = |client: &mut harness::Client| {
        let stats: String = client.get("INFO errorstats");
        stats.lines().find(|line| line.starts_with("errorstat_ERR")).map(str::to_owned)
    };
    let at_first = refusals(&mut client);
    for loads in 1..=2 {
        (0..3).for_each(|_| assert_eq!(way_of(&mut adapter, "k"), "script"));
        // Redisson has its own way to load a script.
        let sent = client.calls(if is_at_least(7, 0) { "eval_ro" } else { "eval" });
        assert!(sent == loads || driver == "java_redisson", "{sent} in place of {loads}");
        client.run("SCRIPT FLUSH");
    }
    assert_eq!(refusals(&mut client), at_first, "it remembers what the server lacks");
}

fn the_script_serves_where_the_module_is_denied(driver: &str) {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1 x");
    server.client().run("ACL SETUSER default -zpage");
    assert_eq!(way_of(&mut Adapter::start(driver, &server, json!({})), "k"), "script");
}

fn each_node_of_a_mixed_cluster_serves_its_own_way(driver: &str) {
    let ways = [Way::Script, Way::Module, Way::Script];
    let cluster = Cluster::of(ways);
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({}));
    for ((node, key), way) in cluster.nodes.iter().zip(["{b}", "{c}", "{a}"]).zip(ways).cycle().take(6) {
        node.client().run(&format!("ZADD {key} 1 x"));
        assert_eq!(way_of(&mut adapter, key), best_way(driver, way));
    }
    assert_eq!(cluster.redirections(), 0);
}

fn a_replica_serves_if_the_driver_reads_from_one_and_after_a_failover(driver: &str) {
    for way in [Way::Module, Way::Script] {
        let cluster = Cluster::start(way);
        cluster.nodes[0].client().run("ZADD {b} 1 x");
        let replica = cluster.add_known_replica("{b}");
        replica.client().run("SCRIPT FLUSH");
        let served = |node: &Server| {
            ["zpage", "evalsha_ro", "evalsha"].map(|name| node.client().calls(name)).iter().sum::<usize>()
        };

        let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({}));
        assert_eq!(way_of(&mut adapter, "{b}"), best_way(driver, way));
        assert_eq!(served(&replica), 0);

        // Redis 6.2 has no command for a read-only script.
        let mut reader = Adapter::start(driver, &cluster.nodes[0], json!({"replicas": true}));
        if !reader.lacks("replicas") && (best_way(driver, way) == "module" || is_at_least(7, 0)) {
            (0..30).for_each(|_| assert_eq!(way_of(&mut reader, "{b}"), best_way(driver, way)));
            assert!(served(&replica) > 0);
            assert_eq!(cluster.redirections(), 0);
        }

        replica.client().run("SCRIPT FLUSH");
        replica.client().run("CLUSTER FAILOVER");
        wait_until("the primary has stepped down", || {
            cluster.nodes[0].client().try_send(&command("EXISTS {b}")).is_err()
        });
        let before = served(&replica);
        assert_eq!(way_of(&mut adapter, "{b}"), best_way(driver, way));
        assert!(served(&replica) > before);
    }
}

fn a_proxy_that_hangs_up_gets_an_error_that_names_the_remedy(driver: &str) {
    let server = Launch::without_module().tcp().start();
    server.client().run("ZADD k 1 a");
    let port = harness::hanging_up_on(&["ZPAGE", "EVALSHA_RO"], &server);
    assert_error(&Adapter::at_port(driver, port, json!({})).page("k"), "native way pinned");
    assert_eq!(Adapter::at_port(driver, port, json!({"way": "native"})).page("k")["items"], json!(["a"]));
}

// ioredis and Lettuce send such a command again by themselves, so the pager sees no failure.
for_drivers!([python_redis, node_redis, go_redis, java_jedis, rust_blocking, rust_tokio]:
    a_proxy_that_hangs_up_gets_an_error_that_names_the_remedy
);
every_language!(a_way_can_be_pinned);
every_driver!(
    the_script_is_sent_once_and_again_after_a_flush,
    the_script_serves_where_the_module_is_denied,
    each_node_of_a_mixed_cluster_serves_its_own_way,
    a_replica_serves_if_the_driver_reads_from_one_and_after_a_failover,
);
