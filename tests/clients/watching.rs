//! `watch`, and the cases of clients/spec/readers.json.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use harness::{Cluster, Launch, Server, Way, repository, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged, plain};
use crate::following::{NO_NOTICES, failure_of};
use crate::reconnecting::{members, pages};

/// Runs the cases of `watch` or of `changes`.
pub fn check_cases(action: &str, adapter: &mut Adapter, server: &Server) {
    let file = fs::read_to_string(repository().join("clients/spec/readers.json")).unwrap();
    let (file, mut client): (Value, _) = (serde_json::from_str(&file).unwrap(), server.client());
    let mut write = |lines: &Value| {
        let lines = lines.as_array().into_iter().flatten().flat_map(Value::as_str);
        client.run_all(&Vec::from_iter(["MULTI"].into_iter().chain(lines).chain(["EXEC"])));
    };
    for case in file[action].as_array().unwrap() {
        write(&json!(["FLUSHALL"]));
        write(&case["before"]);
        let options = merged(json!({"poll": 2}), case["options"].clone());
        let request = json!({"do": action, "keys": case["keys"], "options": options});
        if let Some(cause) = case["error"].as_str() {
            assert_error(&failure_of(adapter, &request), cause);
            continue;
        }
        adapter.exchange(&request);
        let mut expected = Vec::new();
        for step in case["steps"].as_array().unwrap() {
            write(&step["writes"]);
            expected.extend(plain(step["pages"].clone()).as_array().unwrap().clone());
            // A page that must not come has time to.
            sleep(Duration::from_millis(20));
            wait_until("the reader has the pages", || pages(adapter).len() >= expected.len());
            let mut given = pages(adapter);
            given.iter_mut().for_each(|page| _ = page.as_object_mut().unwrap().remove("cursor"));
            assert_eq!(given, expected, "{}", case["name"]);
        }
        assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
    }
}

fn every_case_of_watching_holds(driver: &str) {
    let sealed = json!({"secrets": ["a secret that has at least thirty-two bytes"]});
    for (launch, setup) in
        [(Launch::default().config(NO_NOTICES), json!({})), (Launch::without_module(), sealed)]
    {
        let server = launch.tcp().start();
        check_cases("watch", &mut Adapter::start(driver, &server, setup), &server);
    }
}

fn await_page(adapter: &mut Adapter, expected: &[&str]) {
    wait_until("it has the page", || pages(adapter).last().is_some_and(|page| members(page) == expected));
}

fn a_watcher_reads_only_when_told_and_outlives_a_restart(driver: &str) {
    let mut server = Launch::default().tcp().config("appendonly yes\nappendfsync always").start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    adapter.ask("watch", &["k"], json!({"notIn": ["muted"], "poll": 3_600_000}));
    await_page(&mut adapter, &[]);
    client.run("ZADD k 1 a 2 b");
    sleep(Duration::from_millis(200));
    assert_eq!(client.calls("zpage"), 1, "it reads at most once in a poll");
    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));

    adapter.ask("watch", &["k"], json!({"notIn": ["muted"]}));
    await_page(&mut adapter, &["a", "b"]);
    wait_until("both keys are tracked", || client.info::<usize>("stats", "tracking_total_keys") == 2);
    server.kill_and_restart();
    server.client().run("SADD muted a");
    await_page(&mut adapter, &["b"]);
}

fn a_watcher_takes_keys_across_slots_and_a_filter_of_its_own(driver: &str) {
    let cluster = Cluster::start(Way::Script);
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    let write = |key: &str, line: &str| _ = cluster.owner(key).client().run(line);
    write("a", "ZADD a 1 kept1 2 dropped");
    adapter.ask("watch", &["a", "b"], json!({"keep": "kept", "notIn": ["c"], "poll": 20}));
    await_page(&mut adapter, &["kept1"]);
    let tracked = |node: &Server| node.client().info::<usize>("stats", "tracking_total_keys");
    wait_until("all three keys are tracked", || cluster.nodes.iter().map(tracked).sum::<usize>() == 3);
    write("b", "ZADD b 3 kept2");
    await_page(&mut adapter, &["kept1", "kept2"]);
    write("c", "SADD c kept1");
    await_page(&mut adapter, &["kept2"]);
    assert_eq!(pages(&mut adapter).len(), 3);
}

every_language!(every_case_of_watching_holds, a_watcher_reads_only_when_told_and_outlives_a_restart);
every_assembling_language!(a_watcher_takes_keys_across_slots_and_a_filter_of_its_own);
