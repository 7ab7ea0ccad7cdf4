//! Tests that build a library of their own: zpage with its probes, or another module to load beside it.

use harness::{Launch, Value, build, is_at_least};

use crate::details::has_get;
use crate::server_features::{expire, with_lazy_expiry};
use crate::waiting::can_wait;

#[test]
fn a_panic_is_an_error_and_a_log_line() {
    let server = Launch::without_module().load(&build(&["--features", "panic-probe"]), "").start();
    let mut client = server.client();
    client.run("ZADD zpage:panic 1 a");
    assert_eq!(client.error("ZPAGE zpage:panic"), "ERR internal error in zpage, see the server log");
    assert!(
        server
            .log()
            .lines()
            .any(|line| line.contains("zpage panicked at src/") && line.contains("the probe went off"))
    );
    assert_eq!(client.info::<u64>("zpage", "zpage_panics"), 1);

    client.run("RENAME zpage:panic k");
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE k"), ("0".into(), vec!["a".into()]));
}

#[test]
fn a_server_that_is_too_old_or_unsafe_is_refused() {
    let launch = Launch::without_module().load(&build(&["--features", "panic-probe"]), "");
    let posing_as = |version: &str| launch.clone().env("ZPAGE_SERVER_VERSION", version).try_start();
    assert!(posing_as("6.0.20").err().unwrap().contains("Cannot load: this server is too old"));
    for version in ["6.2.0", "6.2.4"] {
        assert!(posing_as(version).err().unwrap().contains("Cannot load: this server can crash"));
    }
    assert!(posing_as("6.2.5").is_ok());
}

#[test]
fn another_module_may_delete_a_paged_key_when_any_key_is_looked_up() {
    let server = with_lazy_expiry(Launch::default().load(&build(&["--example", "meddler"]), ""));
    let mut calls = vec!["ZMPAGE 2 a b", "ZMPAGE 3 b c a WITHINFO", "ZMPAGE 2 a b DISTINCT"];
    if is_at_least(7, 0) {
        calls.extend(["ZPAGE a NOTIN b", "ZPAGE a WHERE * NE x", "ZPAGE a GET *", "BZMPAGE 0.01 2 a b"]);
    }
    for (call, is_missing) in calls.into_iter().flat_map(|call| [(call, false), (call, true)]) {
        let mut client = server.client();
        client.run("ZADD a 1 b");
        if !is_missing {
            client.run("ZADD b 1 x");
            expire(&server, "b");
        }
        let reply: Vec<Value> = client.get(call);
        assert!(!client.get::<bool>("EXISTS a"), "{call}");
        assert!(!call.contains("MPAGE") || reply[1] == Value::Array(Vec::new()), "{call}");
    }
}

#[test]
fn get_is_refused_to_a_module_that_names_no_user() {
    let server = Launch::default().load(&build(&["--example", "relay"]), "").start();
    let mut client = server.client();
    client.run("ZADD feed 1 a");
    assert_eq!(client.get::<(String, Vec<String>)>("RELAY ZPAGE feed").1, ["a"]);
    if has_get(&server) {
        assert_eq!(
            client.error("RELAY ZPAGE feed GET *"),
            "NOPERM GET is denied, the call came with no user whose ACL to check"
        );
    }
}

#[test]
fn a_call_from_another_module_does_not_wait() {
    let server = Launch::default().load(&build(&["--example", "relay"]), "").start();
    if can_wait(&server) {
        assert_eq!(server.client().get::<(String, Vec<String>)>("RELAY BZPAGE k 0"), ("0".into(), vec![]));
    }
}
