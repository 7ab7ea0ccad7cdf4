//! The limits, by each way of setting them.

use std::collections::HashMap;

use harness::{Entry, Launch, Server, Value, Way, deep_tie, is_at_least, module, parse, repository};

#[test]
fn module_arguments_set_the_limits() {
    let server = Launch::with_module_args("max-count 2 MAX-CURSOR-BYTES 64 max-keys 1 max-scan 2").start();
    let mut client = server.client();
    client.run("ZADD k 1 a 2 b 3 c");
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE k").1, ["a", "b"]);
    assert_eq!(client.error("ZPAGE k COUNT 3"), "ERR COUNT exceeds zpage.max-count (2)");
    assert_eq!(client.error("ZPAGE k MAXSCAN 3"), "ERR MAXSCAN exceeds zpage.max-scan (2)");
    assert!(client.error("ZPAGE k MATCH * OFFSET 1").contains("MAXSCAN (2)"));
    assert_eq!(client.error("ZMPAGE 2 k j"), "ERR numkeys exceeds zpage.max-keys (1)");
    assert_eq!(
        client.error(&format!("ZPAGE k CURSOR {}", "A".repeat(65))),
        format!(
            "ERR invalid cursor, got '{}...': it is longer than zpage.max-cursor-bytes (64)",
            "A".repeat(32)
        )
    );
}

fn a_cursor_that_would_be_refused_is_not_handed_out(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    client.add("k", &[Entry::new(1.0, vec![b'x'; 800_000]), Entry::new(2.0, "short")]);
    assert_eq!(
        client.error("ZPAGE k COUNT 1"),
        "ERR a cursor for this page exceeds zpage.max-cursor-bytes (1048576)"
    );
    assert_eq!(client.get::<(String, Vec<Value>)>("ZPAGE k COUNT 2").1.len(), 2);
}

fn the_default_limits_hold_and_the_largest_page_works(way: Way) {
    // How long the largest page takes depends on the machine.
    let launch = if way == Way::Module { Launch::with_module_args("max-call-ms 0") } else { Launch::by(way) };
    let server = launch.start();
    let mut client = server.client();
    client.add("k", &deep_tie(12_000));
    let keys = |count: usize| {
        format!("ZMPAGE {count} {}", (1..count).map(|key| format!("k{key} ")).collect::<String>())
    };
    for (call, limit) in [
        ("ZPAGE k COUNT 10001".into(), "COUNT exceeds zpage.max-count (10000)"),
        ("ZPAGE k MAXSCAN 100001".into(), "MAXSCAN exceeds zpage.max-scan (100000)"),
        (
            format!("ZPAGE k AMONG 1 a EXCEPT 100000 {}", "a ".repeat(100_000)),
            "lists exceeds zpage.max-scan (100000)",
        ),
        (format!("{} k", keys(1025)), "numkeys exceeds zpage.max-keys (1024)"),
        (
            format!("ZPAGE k PREFIX {}", "x".repeat((1 << 20) + 1)),
            "PREFIX exceeds zpage.max-cursor-bytes (1048576)",
        ),
        (
            format!("ZPAGE k CURSOR {}", "A".repeat((1 << 20) + 1)),
            "longer than zpage.max-cursor-bytes (1048576)",
        ),
    ] {
        assert!(client.error(&call).ends_with(limit), "{limit}");
    }

    let others =
        if server.reads_other_keys() { "GET s:* GET h:*->f IN k NOTIN j WHERE s:* NE x" } else { "" };
    for call in [
        "ZPAGE k OFFSET 7".into(),
        "ZPAGE k OFFSET 7 WITHRANKS WITHCURSORS".into(),
        format!("ZPAGE k MAXSCAN 100000 MATCH * WITHINFO {others}"),
        format!("{} k WITHKEYS", keys(1024)),
        format!(
            "ZPAGE k MAXSCAN 20000 AMONG 20000 {}",
            (0..20_000).map(|n| format!("{n:05} ")).collect::<String>()
        ),
    ] {
        assert_eq!(
            parse::<Vec<Value>>(client.get::<Vec<Value>>(&format!("{call} COUNT 10000")).remove(1)).len(),
            10_000
        );
    }
}

#[test]
fn a_bad_module_argument_fails_the_load_and_is_named() {
    for (args, named) in
        [("max-count 0", "max-count takes"), ("max-count", "max-count takes"), ("max-cont 5", "'max-cont'")]
    {
        let log = Launch::with_module_args(args).try_start().err().expect("the load fails");
        assert!(
            log.lines().any(|line| line.contains("<zpage> Cannot load") && line.contains(named)),
            "{log}"
        );
    }
}

fn max_count(server: &Server) -> String {
    server.client().error("ZPAGE k COUNT 2000000000").replace("ERR COUNT exceeds zpage.max-count ", "")
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn a_directive_wins_over_an_argument_and_a_rewrite_keeps_what_was_set() {
    let launch = Launch::with_module_args("max-count 5").config("zpage.max-count 6");
    let mut server = launch.start();
    assert_eq!(max_count(&server), "(6)");
    for value in [7, 10_000, 5] {
        server.client().run(&format!("CONFIG SET zpage.max-count {value}"));
        server.client().run("CONFIG REWRITE");
        server.kill_and_restart();
        assert_eq!(max_count(&server), format!("({value})"));
    }
}

#[test]
fn a_bad_directive_stops_the_server_and_is_named() {
    for directive in ["zpage.max-count 0", "zpage.max-keys many", "zpage.max-cont 5"] {
        let log = Launch::default().config(directive).try_start().err().expect("the start fails");
        // A name that no module has is the server's to report, and 7.0 does not say which.
        let is_unclaimed = directive.contains("max-cont") && log.contains("Module Configuration detected");
        assert!(is_unclaimed || log.contains(directive.split(' ').next().unwrap()), "{log}");
    }
}

#[test]
fn the_example_config_starts_a_server_and_shows_the_true_defaults() {
    let example = std::fs::read_to_string(repository().join("redis.conf.example")).unwrap();
    let config = example.replace("target/release/libzpage.so", &format!("{:?}", module()));
    let server = Launch::without_module().config(&config).start();
    assert_eq!(max_count(&server), "(10000)");

    if is_at_least(7, 0) {
        let shown = example.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(' '));
        let shown = shown
            .filter(|(name, _)| name.starts_with("zpage."))
            .map(|(name, value)| (name.into(), value.into()));
        assert_eq!(
            Launch::with_module_args("")
                .start()
                .client()
                .get::<HashMap<String, String>>("CONFIG GET zpage.*"),
            shown.collect()
        );
    }
}

both_ways!(
    the_default_limits_hold_and_the_largest_page_works,
    a_cursor_that_would_be_refused_is_not_handed_out,
);
