//! A follower gets what lands behind it: from the server's history, or by looking back.

use std::thread::sleep;
use std::time::Duration;

use harness::{Cluster, Entry, Launch, Server, Way, command, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, merged};
use crate::following::{NO_NOTICES, await_items};
use crate::store::{Store, spread};

const SECRET: &str = "a secret that has at least thirty-two bytes";

/// Starts a follower after the first key's entries, and returns once it has had a new one.
fn follow(adapter: &mut Adapter, store: &dyn Store, keys: &[&str], options: Value) {
    store.write(&command(&format!("ZADD {} 100 ready", keys[0])));
    adapter.ask("follow", keys, merged(json!({"backlog": 1, "poll": 10}), options));
    await_items(adapter, json!(["ready"]));
}

/// The follower's members after `ready`, sorted, once it has that many.
fn await_sorted(adapter: &mut Adapter, len: usize) -> Vec<String> {
    let mut members: Vec<String> = Vec::new();
    wait_until("the follower has the entries", || {
        let answer = adapter.exchange(&json!({"do": "followed", "from": 1 + members.len()}));
        let items = answer["items"].as_array().unwrap_or_else(|| panic!("{answer}"));
        members.extend(items.iter().map(|item| item.as_str().unwrap().to_owned()));
        members.len() >= len
    });
    members.sort();
    members
}

/// Whole seconds and random IDs, from writers whose clocks differ. One clock is a century ahead.
fn chat(adapter: &mut Adapter, store: &dyn Store, keys: &[&str], options: Value) {
    spread(store, keys, &Vec::from_iter((0..300).map(|n| Entry::new(f64::from(n / 4), format!("old{n}")))));
    let is_filtered = !options["match"].is_null();
    follow(adapter, store, keys, options);
    let (mut random, mut sent) = (fastrand::Rng::with_seed(1), Vec::new());
    for n in 0..600 {
        let second = if n == 300 { 3e9 } else { f64::from(100 + n / 40 - random.i32(0..3)) };
        let member = format!("{}{:08x}", if random.u8(..4) == 0 { "x" } else { "r" }, random.u32(..));
        store.write(&command(&format!("ZADD {} {second} {member}", keys[random.usize(..keys.len())])));
        sent.extend(Some(member).filter(|member| !is_filtered || member.starts_with('r')));
        sleep(Duration::from_millis(1));
    }
    sent.sort();
    assert_eq!(await_sorted(adapter, sent.len()), sent);
    // A last one shows that nothing comes twice.
    store.write(&command(&format!("ZADD {} 114.5 r~", keys[0])));
    sent.insert(sent.partition_point(|member| member.starts_with('r')), "r~".into());
    assert_eq!(await_sorted(adapter, sent.len()), sent);
    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
    store.clear();
}

fn a_chat_room_loses_nothing_on(driver: &str, server: &Server) {
    let mut adapter = Adapter::start(driver, server, json!({"secrets": [SECRET]}));
    chat(&mut adapter, server, &["room"], json!({}));
    chat(&mut adapter, server, &["room", "more"], json!({"match": "r*", "rev": true, "count": 7}));
}

fn a_chat_room_loses_nothing_without_history(driver: &str) {
    a_chat_room_loses_nothing_on(driver, &Launch::without_module().tcp().start());
}

fn a_chat_room_loses_nothing_across_slots(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let mut adapter = Adapter::start(driver, &cluster.nodes[0], json!({"acrossSlots": true}));
    chat(&mut adapter, &cluster, &["a", "b", "c"], json!({"keep": ""}));
}

fn a_chat_room_loses_nothing_by_polling_under_a_small_max_count(driver: &str) {
    a_chat_room_loses_nothing_on(
        driver,
        &Launch::with_module_args("max-history-bytes 0 max-count 30").tcp().config(NO_NOTICES).start(),
    );
}

fn a_chat_room_loses_nothing_with_history(driver: &str) {
    let server = Launch::default().tcp().start();
    a_chat_room_loses_nothing_on(driver, &server);
    let mut adapter = Adapter::start(driver, &server, json!({}));
    follow(&mut adapter, &server, &["room"], json!({}));
    server.client().run("ZADD room 200 a 1 late");
    await_items(&mut adapter, json!(["ready", "late", "a"]));
}

/// The entry lands while the follower has no server, so no history knows of it.
fn the_gap_after_a_restart_or_a_lost_history_loses_nothing(driver: &str) {
    let mut server = Launch::default().tcp().config("appendonly yes\nappendfsync always").start();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    follow(&mut adapter, &server, &["room"], json!({}));
    let mut client = server.client();
    client.run_all(&["MULTI", "SWAPDB 0 1", "SWAPDB 0 1", "ZADD room 50 first", "EXEC"]);
    await_items(&mut adapter, json!(["ready", "first"]));
    client.run_all(&["MULTI", "CONFIG SET port 0", "CLIENT KILL TYPE normal", "EXEC"]);
    client.run("ZADD room 60 second");
    server.kill_and_restart();
    await_items(&mut adapter, json!(["ready", "first", "second"]));
    server.client().run("ZADD room 70 third");
    await_items(&mut adapter, json!(["ready", "first", "second", "third"]));
}

fn an_arrival_that_a_removal_hides_comes_and_what_is_forgotten_does_not_come_again(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    follow(&mut adapter, &server, &["room"], json!({"lookBack": 200}));
    let mut sent = spread(
        &server,
        &["room"],
        &Vec::from_iter((200..900).map(|n| Entry::new(n.into(), format!("m{n}")))),
    );
    await_sorted(&mut adapter, sent.len());
    for (round, name) in ["n1", "n2", "n3"].into_iter().enumerate() {
        sleep(Duration::from_millis(250));
        client.run_all(&[
            "MULTI",
            &format!("ZREM room m88{round}"),
            &format!("ZADD room 880.5 {name}"),
            "EXEC",
        ]);
        sent.push(name.into());
        assert_eq!(await_sorted(&mut adapter, sent.len()), sent);
    }
    // By now it remembers only its last hundred.
    client.run_all(&["ZADD room 300.5 forgotten", "ZADD room 850.5 n4"]);
    sent.push("n4".into());
    assert_eq!(await_sorted(&mut adapter, sent.len()), sent);
}

fn in_order_leaves_late_entries_out(driver: &str) {
    let server = Launch::default().tcp().start();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    follow(&mut adapter, &server, &["room"], json!({"inOrder": true}));
    server.client().run("ZADD room 200 a 1 late");
    await_items(&mut adapter, json!(["ready", "a"]));
    sleep(Duration::from_millis(100));
    server.client().run("ZADD room 300 b");
    await_items(&mut adapter, json!(["ready", "a", "b"]));
}

fn a_backlog_gives_the_newest_entries_and_then_the_tail(driver: &str) {
    for way in [Way::Module, Way::Script] {
        let server = Launch::by(way).tcp().start();
        let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
        client.run("ZADD room 1 a 2 b 2 no 2 c 3 d");
        for (key, options, backlog) in [
            ("empty", json!({"backlog": 20}), json!([])),
            ("room", json!({"backlog": 20, "match": "?"}), json!(["a", "b", "c", "d"])),
            ("room", json!({"backlog": 3, "match": "?", "count": 2}), json!(["b", "c", "d"])),
            ("room", json!({"backlog": 2, "rev": true}), json!(["d", "no"])),
        ] {
            adapter.ask("follow", &[key], options);
            await_items(&mut adapter, backlog.clone());
            client.run(&format!("ZADD {key} 9 z"));
            await_items(
                &mut adapter,
                [backlog.as_array().unwrap().clone(), vec!["z".into()]].concat().into(),
            );
            adapter.ask("cancel", &[], json!({}));
            client.run(&format!("ZREM {key} z"));
        }
    }
}

every_assembling_language!(a_chat_room_loses_nothing_across_slots);
every_language!(
    a_chat_room_loses_nothing_without_history,
    a_chat_room_loses_nothing_by_polling_under_a_small_max_count,
    an_arrival_that_a_removal_hides_comes_and_what_is_forgotten_does_not_come_again,
    in_order_leaves_late_entries_out,
    a_backlog_gives_the_newest_entries_and_then_the_tail,
    #[ignore = "needs history"]
    a_chat_room_loses_nothing_with_history,
    #[ignore = "needs history"]
    the_gap_after_a_restart_or_a_lost_history_loses_nothing,
);
