//! `changes` keeps a table equal to a range.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use harness::{Client, Launch, repository, wait_until};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged};
use crate::following::{NO_NOTICES, connections, failure_of};
use crate::reconnecting::pages;
use crate::watching::check_cases;

const SECRET: &str = "a secret that has at least thirty-two bytes";

fn every_case_of_changes_holds(driver: &str) {
    let server = Launch::default().tcp().start();
    for setup in [json!({"protocol": 3}), json!({"secrets": [SECRET]})] {
        check_cases("changes", &mut Adapter::start(driver, &server, setup), &server);
    }
}

/// A table that applies the pages of one reader after another.
#[derive(Default)]
struct Table {
    rows: BTreeMap<String, f64>,
    cursor: Value,
    listings: usize,
    is_caught_up: bool,
}

impl Table {
    fn apply(&mut self, pages: &[Value]) {
        for page in pages {
            if page["reset"] == true {
                self.rows.clear();
                self.listings += 1;
            }
            for item in page["items"].as_array().unwrap() {
                match (item.as_str(), item["member"].as_str(), item["score"].as_str()) {
                    (Some(gone), ..) => self.rows.remove(gone),
                    (_, member, score) => {
                        self.rows.insert(member.unwrap().into(), score.unwrap().parse().unwrap())
                    }
                };
            }
            (self.cursor, self.is_caught_up) = (page["cursor"].clone(), page["caughtUp"] == true);
        }
    }

    fn start(&self, adapter: &mut Adapter) {
        let options = json!({"min": 10, "count": 30, "poll": 10, "scope": "mine"});
        let start = if self.cursor.is_null() { json!({}) } else { json!({"cursor": self.cursor}) };
        adapter.ask("changes", &["k"], merged(options, start));
    }

    /// Applies all that the reader gives until the table equals the range, and stops the reader.
    fn catch_up(&mut self, adapter: &mut Adapter, client: &mut Client) {
        let (range, mut applied): (BTreeMap<String, f64>, _) =
            (client.get("ZRANGE k 10 inf BYSCORE WITHSCORES"), 0);
        wait_until("the table equals the range", || {
            let given = pages(adapter);
            self.apply(&given[applied..]);
            applied = given.len();
            applied > 0 && self.is_caught_up && self.rows == range
        });
        adapter.ask("cancel", &[], json!({}));
    }
}

fn write_at_random(client: &mut Client, key: &str, writes: usize, random: &mut Rng) {
    for _ in 0..writes {
        let (member, score) = (random.u16(..300), random.u8(..100));
        client.run(&match random.u8(..20) {
            0 => format!("ZREMRANGEBYSCORE {key} {score} {score}"),
            1..5 => format!("ZREM {key} m{member}"),
            _ => format!("ZADD {key} {score} m{member}"),
        });
    }
}

fn a_table_stays_in_step_through_stops_a_rebuild_and_a_restart(driver: &str) {
    let mut server = Launch::default().tcp().config("appendonly yes").start();
    let mut adapter = Adapter::start(driver, &server, json!({"secrets": [SECRET]}));
    let (mut client, mut table, mut random) = (server.client(), Table::default(), Rng::with_seed(1));
    write_at_random(&mut client, "k", 400, &mut random);
    table.start(&mut adapter);
    table.catch_up(&mut adapter, &mut client);
    for _ in 0..10 {
        table.start(&mut adapter);
        write_at_random(&mut client, "k", random.usize(..100), &mut random);
        let given = pages(&mut adapter);
        adapter.ask("cancel", &[], json!({}));
        table.apply(&given[..random.usize(..=given.len())]);
    }
    table.start(&mut adapter);
    client.run("ZREMRANGEBYRANK k 0 99");
    table.catch_up(&mut adapter, &mut client);
    assert_eq!(table.listings, 1);

    table.start(&mut adapter);
    write_at_random(&mut client, "new", 200, &mut random);
    client.run("RENAME new k");
    table.catch_up(&mut adapter, &mut client);
    table.start(&mut adapter);
    server.kill_and_restart();
    write_at_random(&mut server.client(), "k", 50, &mut random);
    table.catch_up(&mut adapter, &mut server.client());
    assert_eq!(table.listings, 3);

    let with_cursor = |action: &str, cursor: &Value, scope: &str| json!({"do": action, "keys": ["k"], "options": {"cursor": cursor, "scope": scope}});
    assert_error(
        &failure_of(&mut adapter, &with_cursor("changes", &table.cursor, "yours")),
        "another secret or scope",
    );
    assert_error(&adapter.exchange(&with_cursor("page", &table.cursor, "mine")), "was made with CHANGES");
    let of_page = adapter.ask("page", &["k"], json!({"scope": "mine"}))["cursor"].take();
    assert_error(
        &failure_of(&mut adapter, &with_cursor("changes", &of_page, "mine")),
        "not made with CHANGES",
    );
}

/// The fixed cursor is of another server's process, so a reader that has opened it lists again.
fn a_fixed_sealed_cursor_opens_and_a_reader_without_notices_waits(driver: &str) {
    let file = fs::read_to_string(repository().join("clients/spec/sealed-vectors.json")).unwrap();
    let vector = &serde_json::from_str::<Value>(&file).unwrap()["changes"];
    let server = Launch::default().tcp().config(NO_NOTICES).start();
    let mut adapter = Adapter::start(driver, &server, json!({"secrets": [vector["secret"]]}));
    adapter.ask("changes", &["k"], json!({"cursor": vector["sealed"], "scope": vector["scope"]}));
    wait_until("it waits", || connections(&mut server.client(), "bzpage").len() == 1);
    server.client().run("ZADD k 1 a");
    wait_until("it has the row", || pages(&mut adapter).len() == 2);
    assert_eq!(pages(&mut adapter)[0]["reset"], true);
}

fn without_history_it_names_the_cause_and_watch(driver: &str) {
    for (launch, cause) in [
        (Launch::without_module(), "CHANGES needs the module"),
        (Launch::with_module_args("max-history-bytes 0"), "CHANGES needs"),
    ] {
        let server = launch.tcp().start();
        let mut adapter = Adapter::start(driver, &server, json!({}));
        let failure = failure_of(&mut adapter, &json!({"do": "changes", "keys": ["k"]}));
        assert_error(&failure, cause);
        assert_error(&failure, "watch");
    }
}

every_language!(
    without_history_it_names_the_cause_and_watch,
    #[ignore = "needs history"]
    a_table_stays_in_step_through_stops_a_rebuild_and_a_restart,
    #[ignore = "needs history"]
    a_fixed_sealed_cursor_opens_and_a_reader_without_notices_waits,
);
for_drivers!([python_redis, node_ioredis, node_redis, go_redis, java_jedis, java_lettuce, rust_blocking]:
    #[ignore = "needs history"]
    every_case_of_changes_holds
);
