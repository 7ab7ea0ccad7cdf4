//! Runs clients/spec/cases.json through every driver.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use harness::{Cluster, Cmd, Launch, OtherHost, Server, Way, is_at_least, repository};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, has_error, merged, normalize_cursors, plain};
use crate::native::is_plain;

fn load(tag: &str) -> Value {
    let text = fs::read_to_string(repository().join("clients/spec/cases.json")).unwrap().replace("{t}", tag);
    let pieces: Vec<String> = text.split('"').map(with_cursor).collect();
    serde_json::from_str(&pieces.join("\"")).unwrap()
}

fn with_cursor(text: &str) -> String {
    let Some(words) = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else {
        return text.into();
    };
    let words: Vec<&str> = words.split(' ').collect();
    let pin =
        if let [_, _, "pin", pin] = words[..] { format!(r#","snapshot_at":{pin}.0"#) } else { String::new() };
    URL_SAFE_NO_PAD.encode(format!(
        r#"{{"score":{}.0,"member":"{}","rev":{}{pin}}}"#,
        words[0],
        words[1],
        words.contains(&"rev")
    ))
}

pub fn fill(file: &Value, key_prefix: &str, mut send: impl FnMut(&Cmd) -> Result<harness::Value, String>) {
    for words in file["setup"].as_array().unwrap() {
        let mut command = Cmd::new();
        for (index, word) in words.as_array().unwrap().iter().enumerate() {
            let word = format!("{}{}", if index == 1 { key_prefix } else { "" }, word.as_str().unwrap());
            command.arg(word.chars().map(|byte| byte as u8).collect::<Vec<u8>>());
        }
        send(&command).unwrap();
    }
}

fn cases<'a>(file: &'a Value, driver: &str, setup: &Value) -> impl Iterator<Item = &'a Value> {
    let (is_text, is_typed) =
        (setup["text"] != false, !driver.starts_with("python") && !driver.starts_with("node"));
    let lacks_keep = driver.starts_with("rust");
    let all = file["cases"].as_array().unwrap().iter();
    all.filter(move |case| !(case["binary"] == true && is_text || case["untyped"] == true && is_typed))
        .filter(move |case| case["options"]["keep"].is_null() || !lacks_keep)
}

/// Returns the way that served, if the case is of a page.
pub fn check(adapter: &mut Adapter, case: &Value, setup: &Value) -> Option<Value> {
    fn shorten_errors(answer: &mut Value, expected: &Value) {
        if let Some(part) = expected["error"].as_str().filter(|part| has_error(answer, part)) {
            answer["error"] = part.into();
        }
        let results = answer.get_mut("results").and_then(Value::as_array_mut).into_iter().flatten();
        results.zip(0..).for_each(|(result, at)| shorten_errors(result, &expected["results"][at]));
    }
    let mut answer = adapter.exchange(case);
    let mut expected = plain(case["expect"].clone());
    [&mut answer, &mut expected].into_iter().for_each(normalize_cursors);
    shorten_errors(&mut answer, &case["expect"]);
    let served = answer.as_object_mut().unwrap().remove("way");
    assert_eq!(answer, expected, "{} with {setup}", case["name"]);
    served
}

fn check_all(adapter: &mut Adapter, driver: &str, file: &Value, setup: &Value, way: Way) {
    for case in cases(file, driver, setup) {
        let Some(served) = check(adapter, case, setup).filter(|_| case["options"]["keep"].is_null()) else {
            continue;
        };
        let reads_other_keys =
            ["get", "in", "notIn", "where"].iter().any(|name| !case["options"][name].is_null());
        let expected = if driver == "java_redisson" {
            "script"
        } else if way == Way::Module && (is_at_least(7, 0) || !reads_other_keys) {
            "module"
        } else if is_plain(case) {
            "native"
        } else {
            "script"
        };
        assert_eq!(served, expected, "{} with {setup}", case["name"]);
    }
}

/// Both protocols. Half of all runs are in text, and half have a key prefix if the driver can.
fn runs(way: Way, is_cluster: bool) -> [Value; 2] {
    [2, 3].map(|protocol| {
        let key_prefix = if (protocol == 3) != is_cluster { "app:" } else { "" };
        let is_text = (protocol == 3) == ((way == Way::Module) != is_cluster);
        json!({"protocol": protocol, "text": is_text, "keyPrefix": key_prefix})
    })
}

fn key_prefix<'a>(adapter: &Adapter, setup: &'a Value) -> &'a str {
    if adapter.lacks("keyPrefix") { "" } else { setup["keyPrefix"].as_str().unwrap() }
}

fn clear(server: &Server) {
    server.client().run("FLUSHALL");
    server.client().run("SCRIPT FLUSH");
}

fn on_a_server(driver: &str) {
    let file = load("{t}");
    for way in [Way::Module, Way::Script] {
        let server = Launch::by(way).tcp().start();
        for setup in runs(way, false) {
            let (mut adapter, mut client) = (Adapter::start(driver, &server, setup.clone()), server.client());
            clear(&server);
            fill(&file, key_prefix(&adapter, &setup), |command| client.try_send(command));
            check_all(&mut adapter, driver, &file, &setup, way);
        }
    }
}

fn on_a_cluster_without_a_redirection(driver: &str) {
    for way in [Way::Module, Way::Script] {
        let cluster = Cluster::start(way);
        for setup in runs(way, true) {
            let mut adapter = Adapter::start(driver, &cluster.nodes[0], setup.clone());
            for (node, tag) in cluster.nodes.iter().zip(["{b}", "{c}", "{a}"]) {
                let (file, mut client) = (load(tag), node.client());
                clear(node);
                fill(&file, key_prefix(&adapter, &setup), |command| client.try_send(command));
                check_all(&mut adapter, driver, &file, &setup, way);
            }
        }
        assert_eq!(cluster.redirections(), 0);
        cluster.owner("{a}");
        assert_eq!(cluster.redirections(), 1, "a redirection would be seen");
    }
}

/// Without its hash tag, each key of the cases lies in a slot of its own.
fn across_slots(driver: &str) {
    let (file, cluster) = (load("t"), Cluster::of([Way::Module, Way::Script, Way::Module]));
    for setup in runs(Way::Module, true).map(|setup| merged(setup, json!({"acrossSlots": true}))) {
        let mut adapter = Adapter::start(driver, &cluster.nodes[0], setup.clone());
        cluster.nodes.iter().for_each(clear);
        fill(&file, key_prefix(&adapter, &setup), |command| cluster.try_send(command));
        let redirections = cluster.redirections();
        for case in cases(&file, driver, &setup) {
            match case["acrossSlots"].as_str() {
                Some(refusal) => assert_error(&adapter.exchange(case), refusal),
                None => drop(check(&mut adapter, case, &setup)),
            }
        }
        // Redisson routes by text, so it first sends a key that is not UTF-8 to another node.
        assert!(cluster.redirections() == redirections || driver == "java_redisson");
    }
}

/// A mistake is told in the caller's own words, whichever way has found it.
fn an_error_names_options_as_the_language_does(driver: &str) {
    let names = match driver.split('_').next().unwrap() {
        "python" | "rust" => ["max_scan", "offset", "rev"],
        "go" => ["MaxScan", "Offset", "Rev"],
        _ => ["maxScan", "offset", "rev"],
    };
    let [max_scan, offset, rev] = names;
    for way in [Way::Module, Way::Script] {
        let server = Launch::by(way).tcp().start();
        server.client().run("ZADD k 1 a 2 b 3 c");
        let mut adapter = Adapter::start(driver, &server, json!({}));
        let reversed = harness::Entry::new(1.0, "a").cursor(true);
        for (options, words) in [
            (json!({"maxScan": -1}), format!("{max_scan} should be greater than 0")),
            (
                json!({"maxScan": 1, "offset": 2, "match": "c"}),
                format!("{offset} needs more than {max_scan} (1)"),
            ),
            (
                json!({"maxScan": 1, "offset": 2, "keep": "c"}),
                format!("{offset} needs more than {max_scan} (1)"),
            ),
            (json!({"cursor": reversed}), format!("add {rev}")),
            (json!({"cursor": "a MAXSCAN"}), "got 'a MAXSCAN'".into()),
        ] {
            if options["keep"].is_string() && adapter.lacks("keep") {
                continue;
            }
            let answer = adapter.ask("page", &["k"], options);
            assert!(answer["error"].as_str().unwrap().contains(&words), "no {words:?} in {answer}");
        }
    }
}

/// The cases with redis-py's other parser, and with its client-side cache, which takes Redis 7.4.
fn with_other_settings(driver: &str) {
    let file = load("{t}");
    for way in [Way::Module, Way::Script] {
        let (server, setup) = (Launch::by(way).tcp().start(), json!({"protocol": 3}));
        let (mut adapter, mut client) = (Adapter::start(driver, &server, setup.clone()), server.client());
        fill(&file, "", |command| client.try_send(command));
        check_all(&mut adapter, driver, &file, &setup, way);
        client.run("ZADD {t}:board 0 new");
        assert_eq!(adapter.page("{t}:board")["items"][0], "new");
    }
}

fn with_a_cache(driver: &str) {
    with_other_settings(driver);
}

for_drivers!([python_hiredis, python_hiredis_asyncio]: with_other_settings);
for_drivers!([python_caching]: #[ignore = "needs Redis 7.4"] with_a_cache);
every_language!(an_error_names_options_as_the_language_does);
every_driver!(on_a_server, on_a_cluster_without_a_redirection);
every_assembling_driver!(across_slots);

fn on_other_hosts(driver: &str) {
    let file = load("{t}");
    for (name, way) in ["kvrocks", "fakeredis", "miniredis"]
        .into_iter()
        .flat_map(|name| [(name, None), (name, Some("script"))])
    {
        let (mut host, setup) = (OtherHost::start(name), json!({"text": false, "way": way, "host": name}));
        fill(&file, "", |command| host.client.try_send(command));
        let mut adapter = Adapter::at_port(driver, host.port, setup.clone());
        // Kvrocks refuses a ZRANGE that ends at -inf, and miniredis refuses TIME in a read-only script.
        let can_serve = |case: &&Value| match name {
            "kvrocks" => case["options"]["max"] != "-inf",
            "miniredis" => case["options"]["due"].is_null(),
            _ => true,
        };
        for case in cases(&file, driver, &setup).filter(can_serve) {
            check(&mut adapter, case, &setup);
        }
    }
}

for_drivers!([python_redis, go_redis, rust_blocking]: on_other_hosts);
