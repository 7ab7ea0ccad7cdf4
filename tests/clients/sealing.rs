//! Sealed cursors and positions.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use harness::{Cluster, Entry, Launch, Server, Way, repository, stable_entries};
use serde_json::{Value, json};

use crate::adapter::{Adapter, assert_error, merged, normalize_cursors, plain};
use crate::store::spread;

const OLD: &str = "an old secret of thirty-two bytes or more";
const NEW: &str = "a new secret of thirty-two bytes or more";

fn server() -> Server {
    let server = Launch::default().tcp().start();
    server.client().run("ZADD k 1 twelve-bytes 2 private 3 c");
    server
}

#[track_caller]
fn assert_invalid(answer: &Value) {
    assert_eq!(answer["kind"], "invalidCursor", "{answer}");
    let message = answer["error"].as_str().unwrap();
    assert!(["secret of", "twelve", "eyJ"].iter().all(|hidden| !message.contains(hidden)), "{message}");
}

fn the_fixed_vectors_open(driver: &str) {
    let file = fs::read_to_string(repository().join("clients/spec/sealed-vectors.json")).unwrap();
    let (file, server): (Value, _) = (serde_json::from_str(&file).unwrap(), server());
    let mut sealing = Adapter::start(driver, &server, json!({"secrets": file["secrets"]}));
    let mut unsealed = Adapter::start(driver, &server, json!({}));
    let read = |adapter: &mut Adapter, cursor: &Value, scope: &Value| {
        adapter.ask("read position", &[], plain(json!({"cursor": cursor, "scope": scope})))
    };
    for vector in file["vectors"].as_array().unwrap() {
        let (position, scope) = (plain(vector["position"].clone()), &vector["scope"]);
        assert_eq!(read(&mut sealing, &vector["sealed"], scope), position);
        assert_eq!(read(&mut unsealed, &vector["plain"], &Value::Null), position);

        let write = json!({"do": "write position", "position": position});
        let mut cursors = [unsealed.exchange(&write)["cursor"].take(), vector["plain"].clone()];
        cursors.iter_mut().for_each(normalize_cursors);
        assert_eq!(cursors[0], cursors[1]);
        let sealed = sealing.exchange(&merged(write, json!({"options": plain(json!({"scope": scope}))})));
        assert_ne!(sealed["cursor"], vector["sealed"]);
        assert_eq!(read(&mut sealing, &sealed["cursor"], scope), position);
        if let Some(key) = vector["key"].as_str() {
            let rev = (position["rev"] == true).then_some(true);
            let options = plain(json!({"until": vector["sealed"], "rev": rev}));
            assert_eq!(sealing.ask("page", &[key], options.clone())["items"], json!([]));
            assert_invalid(&sealing.ask("page", &["another"], options));
        }
    }
    assert_eq!(read(&mut sealing, &"0".into(), &Value::Null), json!({}));
}

/// Some JSON libraries read half of a surrogate pair as U+FFFD, which is another member.
fn a_plain_cursor_is_read_exactly_or_refused(driver: &str) {
    let server = server();
    let mut adapter = Adapter::start(driver, &server, json!({}));
    let mut read =
        |object: &str| adapter.ask("read position", &[], json!({"cursor": URL_SAFE_NO_PAD.encode(object)}));
    let written = read("{\"score\":1,\"member\":\"\u{fffd}\"}");
    assert!(written["member"].is_string(), "{written}");
    assert_eq!(read(r#"{"score":1,"member":"\uFFFD","rev":null}"#), written);
    for object in [
        r#"{"score":1,"member":"\ud800"}"#,
        r#"{"score":1,"member":"\ud800","note":"\ufffd"}"#,
        r#"{"Score":1,"member":"a"}"#,
        r#"{"score":true,"member":"a"}"#,
    ] {
        assert_eq!(read(object)["kind"], "invalidCursor", "{object}");
    }
}

fn no_change_to_a_cursor_gives_another_page(driver: &str) {
    let server = server();
    let mut adapter = Adapter::start(driver, &server, json!({"secrets": [NEW]}));
    let cursor = adapter.ask("page", &["k"], json!({"count": 1}))["cursor"].as_str().unwrap().to_owned();
    assert!(cursor.len() <= 76);
    assert_eq!(adapter.ask("page", &["k"], json!({"cursor": cursor}))["items"], json!(["private", "c"]));

    let alphabet = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain("-_+/= \n%".chars());
    let mut changed = Vec::new();
    for at in 0..cursor.len() {
        let (head, tail) = cursor.split_at(at);
        changed.extend(alphabet.clone().map(|letter| format!("{head}{letter}{}", &tail[1..])));
        changed.extend([
            head.into(),
            tail.into(),
            format!("{head}{}", &tail[1..]),
            format!("{head}\n{tail}"),
        ]);
    }
    changed.extend(alphabet.map(|letter| format!("{cursor}{letter}")));
    changed.retain(|text| *text != cursor && !["", "0"].contains(&text.as_str()));
    let calls: Vec<Value> =
        changed.iter().map(|text| json!({"keys": ["k"], "options": {"cursor": text}})).collect();
    let answer = adapter.exchange(&json!({"do": "batch", "calls": calls}));
    assert_eq!(answer["results"].as_array().unwrap().len(), changed.len());
    answer["results"].as_array().unwrap().iter().for_each(assert_invalid);
}

fn a_cursor_is_bound_to_its_secrets_scope_and_direction(driver: &str) {
    let server = server();
    let [mut old, mut both, mut new] = [json!([OLD]), json!([NEW, OLD]), json!([NEW])]
        .map(|secrets| Adapter::start(driver, &server, json!({"secrets": secrets})));
    let first = json!({"count": 1, "scope": "user:7"});
    let from = |page: &Value| merged(first.clone(), json!({"cursor": page["cursor"]}));
    let second = from(&old.ask("page", &["k"], first.clone()));
    assert_invalid(&new.ask("page", &["k"], second.clone()));
    let third = from(&both.ask("page", &["k"], second.clone()));
    assert_invalid(&old.ask("page", &["k"], third.clone()));
    assert_eq!(new.ask("page", &["k"], third)["items"], json!(["c"]));

    let unsealed = Entry::new(1.0, "twelve-bytes").cursor(false);
    for change in [
        json!({"scope": "user:8"}),
        json!({"scope": null}),
        json!({"rev": true}),
        json!({"cursor": unsealed}),
        json!({"until": unsealed}),
    ] {
        assert_invalid(&both.ask("page", &["k"], plain(merged(second.clone(), change))));
    }
    let short = Adapter::at_port(driver, server.port(), json!({"secrets": [NEW, "a secret of few bytes"]}));
    assert_error(&short.greeting, "at least 32 bytes");
    assert!(!short.greeting.to_string().contains("secret of"));
}

fn without_a_scope_a_cursor_belongs_to_its_key(driver: &str) {
    let server = server();
    server.client().run("COPY k other");
    let mut adapter = Adapter::start(driver, &server, json!({"secrets": [NEW]}));
    let mut second_page = |first: &[&str], second: &[&str], scope: Option<&str>| {
        let cursor = adapter.ask("page", first, plain(json!({"count": 2, "scope": scope})))["cursor"].take();
        adapter.ask("page", second, plain(json!({"cursor": cursor, "scope": scope})))
    };
    assert_invalid(&second_page(&["k"], &["other"], None));
    for (first, second, scope) in [
        (&["k"][..], &["k"][..], None),
        (&["k"], &["other", "more"], None),
        (&["k", "more"], &["other"], None),
        (&["k"], &["other"], Some("user:7")),
    ] {
        assert_eq!(second_page(first, second, scope)["items"], json!(["c"]), "{first:?} {second:?}");
    }
}

fn no_cursor_shows_a_hidden_member_and_one_that_has_not_moved_comes_back(driver: &str) {
    let server = server();
    server.client().run("ZREM k c");
    let mut adapter = Adapter::start(driver, &server, json!({"secrets": [NEW]}));
    let follow = json!({"among": ["twelve-bytes"], "follow": true, "cursor": "$"});
    let cursor = adapter.ask("page", &["k"], follow.clone())["cursor"].take();
    assert!(
        !String::from_utf8_lossy(&URL_SAFE_NO_PAD.decode(cursor.as_str().unwrap()).unwrap())
            .contains("private")
    );
    assert_eq!(adapter.ask("read position", &[], json!({"cursor": cursor}))["member"], "");
    assert_eq!(adapter.ask("page", &["k"], merged(follow, json!({"cursor": cursor})))["cursor"], cursor);

    // A server that does not know a command quotes its arguments.
    let bare = Launch::without_module().tcp().start();
    let refusal = Adapter::start(driver, &bare, json!({"secrets": [NEW], "way": "module"})).ask(
        "page",
        &["k"],
        json!({"cursor": cursor}),
    );
    assert_error(&refusal, "unknown command");
    assert!(!refusal.to_string().contains("eyJ"), "{refusal}");
}

fn every_cursor_is_sealed_in_every_way_and_across_slots(driver: &str) {
    let cluster = Cluster::start(Way::Module);
    let keys = if driver.starts_with("rust") { vec!["a"] } else { vec!["a", "b", "c"] };
    let members = spread(&cluster, &keys, &stable_entries(60));
    for way in ["module", "script", "native"] {
        let mut adapter = Adapter::start(
            driver,
            &cluster.nodes[0],
            json!({"secrets": [NEW], "way": way, "acrossSlots": true}),
        );
        assert_eq!(adapter.ask("items", &keys, json!({"count": 7, "pin": true}))["items"], json!(members));
        let [first, third] = [1, 3].map(|count| adapter.ask("page", &keys, json!({"count": count})));
        let between = json!({"before": third["cursor"], "until": first["cursor"]});
        assert_eq!(adapter.ask("page", &keys, between)["items"], json!([members[1]]));
        if !adapter.lacks("acrossSlots") {
            let page = adapter.ask("page", &keys, json!({"count": 3, "withCursors": true}));
            assert_eq!(page["items"][2]["cursor"], page["cursor"]);
        }
        if way != "native" {
            let page =
                adapter.ask("page", &["a"], json!({"count": 3, "withCursors": true, "withInfo": true}));
            assert!(page["info"]["first"].is_string() && !page.to_string().contains("\"eyJ"), "{page}");
            assert_eq!(page["info"]["last"], page["cursor"]);
        }
    }
}

every_language!(
    the_fixed_vectors_open,
    a_plain_cursor_is_read_exactly_or_refused,
    no_change_to_a_cursor_gives_another_page,
    a_cursor_is_bound_to_its_secrets_scope_and_direction,
    without_a_scope_a_cursor_belongs_to_its_key,
    no_cursor_shows_a_hidden_member_and_one_that_has_not_moved_comes_back,
    every_cursor_is_sealed_in_every_way_and_across_slots,
);
