//! A follower that starts again from its cursor loses nothing, and tells where it may repeat.

use std::collections::BTreeSet;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use harness::{Launch, Server, cursor_json, repository, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, merged, plain};

const SECRET: &str = "a secret that has at least thirty-two bytes";

pub fn pages(adapter: &mut Adapter) -> Vec<Value> {
    let answer = adapter.ask("followed pages", &[], json!({}));
    answer["pages"].as_array().unwrap_or_else(|| panic!("{answer}")).clone()
}

pub fn members(page: &Value) -> Vec<String> {
    let member = |item: &Value| item.get("member").unwrap_or(item).as_str().unwrap().to_owned();
    page["items"].as_array().unwrap().iter().map(member).collect()
}

/// The pages of a follower of `k` that is stopped once it has given `last`.
fn follow_until(adapter: &mut Adapter, options: &Value, last: &str) -> Vec<Value> {
    adapter.ask("follow", &["k"], merged(json!({"poll": 5}), options.clone()));
    let mut given = Vec::new();
    wait_until("the follower has the entries", || {
        given = pages(adapter);
        given.iter().flat_map(members).any(|member| member == last)
    });
    adapter.ask("cancel", &[], json!({}));
    given
}

/// The same options, starting from a cursor.
fn resumed(options: &Value, cursor: &Value) -> Value {
    let mut options =
        merged(options.clone(), json!({if options["rev"] == true { "before" } else { "cursor" }: cursor}));
    options.as_object_mut().unwrap().remove("backlog");
    options
}

fn without_cursors(pages: &[Value]) -> Value {
    let mut pages = pages.to_vec();
    pages
        .iter_mut()
        .for_each(|page| page.as_object_mut().unwrap().retain(|name, _| name == "items" || name == "gap"));
    pages.into()
}

fn every_case_of_reconnecting_holds(driver: &str) {
    let file = fs::read_to_string(repository().join("clients/spec/reconnects.json")).unwrap();
    let (file, server): (Value, _) =
        (serde_json::from_str(&file).unwrap(), Launch::without_module().tcp().start());
    let mut client = server.client();
    for secrets in [json!(null), json!([SECRET])] {
        let mut adapter = Adapter::start(driver, &server, json!({"secrets": secrets}));
        for case in file["cases"].as_array().unwrap() {
            let lines =
                |name: &str| Vec::from_iter(case[name].as_array().unwrap().iter().flat_map(Value::as_str));
            client.run("FLUSHALL");
            (1..=case["numbered"].as_u64().unwrap_or(0))
                .for_each(|n| _ = client.run(&format!("ZADD k {n} m{n:03}")));
            client.run_all(&lines("before"));
            let [newest]: [String; 1] = client.get("ZRANGE k -1 -1");
            let cursor =
                follow_until(&mut adapter, &case["options"], &newest).pop().unwrap()["cursor"].take();
            if secrets.is_null() {
                assert_eq!(cursor_json(cursor.as_str().unwrap())["d"], case["digest"], "{}", case["name"]);
            }

            client.run_all(&lines("meanwhile"));
            let last = members(case["pages"].as_array().unwrap().last().unwrap()).remove(0);
            let given = follow_until(&mut adapter, &resumed(&case["options"], &cursor), &last);
            assert_eq!(without_cursors(&given), case["pages"], "{}", case["name"]);
        }
    }
}

fn history_spares_the_repeat_and_its_loss_is_told(driver: &str) {
    let mut server = Launch::default().tcp().config("appendonly yes\nappendfsync always").start();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    let mut go_on = |server: &Server, cursor: &mut Value, write: &str, last: &str| {
        server.client().run(write);
        let mut given = follow_until(&mut adapter, &json!({"cursor": cursor}), last);
        let pages = without_cursors(&given);
        *cursor = given.pop().unwrap()["cursor"].take();
        pages
    };
    let mut cursor = json!("0");
    go_on(&server, &mut cursor, "ZADD k 1 a 5 e", "e");
    let of_server: (String, harness::Value) = server.client().get("ZPAGE k FOLLOW");
    assert!(cursor.as_str().unwrap().len() <= of_server.0.len() + 20);
    assert_eq!(go_on(&server, &mut cursor, "ZADD k 2 b 6 f", "f"), json!([{"items": ["b", "f"]}]));

    server.kill_and_restart();
    let old = cursor.clone();
    assert_eq!(go_on(&server, &mut cursor, "ZADD k 7 g", "g"), json!([{"items": ["g"], "gap": true}]));
    server.kill_and_restart();
    assert_eq!(
        go_on(&server, &mut cursor, "ZADD k 3 c 8 h", "h"),
        json!([{"items": ["a", "b", "c", "e", "f"], "gap": true}, {"items": ["h"]}])
    );

    for (cursor, in_order, gap) in
        [(&old, false, json!(true)), (&old, true, json!(null)), (&cursor, false, json!(null))]
    {
        let options = json!({"follow": true, "cursor": cursor, "inOrder": in_order.then_some(true)});
        assert_eq!(adapter.ask("page", &["k"], plain(options))["gap"], gap);
    }
}

fn a_single_page_tells_of_a_gap_where_a_server_keeps_no_moment(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    for (moment, gap) in [(json!("5f3a-2a"), json!(true)), (json!(null), json!(null))] {
        let cursor = harness::json_cursor(&json!({"score": 1, "member": "a", "moment": moment}));
        assert_eq!(adapter.ask("page", &["k"], json!({"follow": true, "cursor": cursor}))["gap"], gap);
    }
}

/// A browser that takes some of what its follower has given, and then goes away.
struct Browser {
    options: Value,
    cursor: Value,
    seen: BTreeSet<String>,
}

impl Browser {
    /// Takes the first `pages`, and perhaps only some of the last one's items.
    fn take(&mut self, pages: &[Value], random: &mut Rng) {
        let mut has_gap = false;
        for (at, page) in pages.iter().enumerate() {
            let mut items = page["items"].as_array().unwrap().clone();
            if self.options["rev"] == true {
                items.reverse();
            }
            (has_gap, self.cursor) = (has_gap || page["gap"] == true, page["cursor"].clone());
            if at + 1 == pages.len() && random.bool() {
                items.truncate(random.usize(1..=items.len()));
                self.cursor = items[items.len() - 1]["cursor"].clone();
            }
            for member in members(&json!({"items": items})) {
                assert!(self.seen.insert(member.clone()) || has_gap, "{member} comes again with no gap");
            }
        }
    }
}

/// Whole seconds and random IDs land behind the follower while it runs, and while it is away.
fn stop_and_start_at_random(driver: &str, server: &Server) {
    let (mut client, mut adapter) =
        (server.client(), Adapter::start(driver, server, json!({"secrets": [SECRET]})));
    let kinds = [json!({}), json!({"rev": true, "match": "r*"})];
    for (seed, kind) in (0..).zip(kinds) {
        let options = merged(json!({"withCursors": true, "count": 4, "poll": 2}), kind);
        let mut browser = Browser { options, cursor: "0".into(), seen: BTreeSet::new() };
        let (mut random, mut sent) = (Rng::with_seed(seed), BTreeSet::new());
        client.run("FLUSHALL");
        for round in 0..25 {
            adapter.ask("follow", &["k"], resumed(&browser.options, &browser.cursor));
            for is_running in [true, false] {
                for _ in 0..random.usize(..4) {
                    let member = format!("r{:08x}", random.u32(..));
                    let second = round / 3 - random.i32(0..2);
                    client.run(&format!("ZADD k {second} {member}"));
                    if !browser.options["match"].is_null() {
                        client.run(&format!("ZADD k {second} x{member}"));
                    }
                    sent.insert(member);
                    if random.u8(..6) == 0 {
                        client.run_all(&["MULTI", "SWAPDB 0 1", "SWAPDB 0 1", "EXEC"]);
                    }
                    sleep(Duration::from_millis(random.u64(..8)));
                }
                if is_running {
                    sleep(Duration::from_millis(random.u64(..30)));
                    let given = pages(&mut adapter);
                    adapter.ask("cancel", &[], json!({}));
                    browser.take(&given[..random.usize(..=2 * given.len()).min(given.len())], &mut random);
                }
            }
        }
        adapter.ask("follow", &["k"], resumed(&browser.options, &browser.cursor));
        wait_until("the browser has every entry", || {
            let given = BTreeSet::from_iter(pages(&mut adapter).iter().flat_map(members));
            sent.iter().all(|member| browser.seen.contains(member) || given.contains(member))
        });
        adapter.ask("cancel", &[], json!({}));
    }
}

fn a_follower_that_is_stopped_at_random_loses_nothing_without_history(driver: &str) {
    stop_and_start_at_random(driver, &Launch::without_module().tcp().start());
}

fn a_follower_that_is_stopped_at_random_loses_nothing_with_history(driver: &str) {
    stop_and_start_at_random(driver, &Launch::default().tcp().start());
}

every_language!(
    every_case_of_reconnecting_holds,
    a_single_page_tells_of_a_gap_where_a_server_keeps_no_moment,
    a_follower_that_is_stopped_at_random_loses_nothing_without_history,
    #[ignore = "needs history"]
    a_follower_that_is_stopped_at_random_loses_nothing_with_history,
    #[ignore = "needs history"]
    history_spares_the_repeat_and_its_loss_is_told,
);
