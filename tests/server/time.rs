//! `zpage.max-call-ms` on a real clock. Each call here needs many times the one millisecond that it gets.

use harness::{Entry, Launch, Server, Value, deep_tie, is_at_least};

use crate::waiting::stat;

const OUT_OF_TIME: &str = "ERR the time for this call exceeds zpage.max-call-ms (1)";

fn with_equal_keys(launch: Launch) -> (Server, String) {
    let server = launch.start();
    let mut client = server.client();
    client.add("k0", &deep_tie(10_000));
    (1..40).for_each(|key| _ = client.run(&format!("COPY k0 k{key}")));
    (server, (0..40).fold("ZMPAGE 40".into(), |call, key| format!("{call} k{key}")))
}

#[test]
fn a_slow_call_is_refused_and_counted_and_an_ordinary_one_is_not() {
    let (server, merge) = with_equal_keys(Launch::with_module_args("max-call-ms 1"));
    let mut client = server.client();
    assert_eq!(client.error(&format!("{merge} OFFSET 9000")), OUT_OF_TIME);
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE k0 OFFSET 9000").1.len(), 20);
    assert_eq!([stat(&server, "out_of_time"), stat(&server, "out_of_budget")], [1, 0]);

    if is_at_least(7, 0) {
        client.run("CONFIG SET zpage.max-call-ms 0");
        assert_eq!(client.get::<(String, Vec<String>)>(&format!("{merge} OFFSET 9000")).1.len(), 20);
    }
}

#[test]
fn a_slow_filter_gives_short_pages_that_add_up() {
    let server = Launch::with_module_args("max-call-ms 1").start();
    let mut client = server.client();
    let set: Vec<Entry> =
        (0..600).map(|n| Entry::new(n.into(), format!("{n}{}{}", "a".repeat(10_000), n % 7))).collect();
    client.add("k", &set);
    let (mut cursor, mut seen, mut calls) = ("0".to_owned(), Vec::new(), 0);
    while calls == 0 || cursor != "0" {
        let page: Value;
        (cursor, page) = client.get(&format!("ZPAGE k COUNT 1000 WITHSCORES MATCH *a3 CURSOR {cursor}"));
        seen.extend(harness::entries(page));
        calls += 1;
    }
    assert!(seen.iter().eq(set.iter().skip(3).step_by(7)));
    assert!(calls > 1 && stat(&server, "out_of_time") == calls - 1);
}
