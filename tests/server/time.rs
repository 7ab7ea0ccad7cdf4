//! `zpage.max-call-ms` on a real clock. Each call here needs many times its limit, or a small part of it.

use std::thread;
use std::time::Duration;

use harness::{Entry, Launch, Server, Value, Way, command, deep_tie, is_at_least, is_valkey};

use crate::waiting::{stat, wait};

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

#[test]
fn time_in_which_the_server_does_not_run_refuses_nothing() {
    let server = Launch::with_module_args("max-call-ms 500").start();
    let mut client = server.client();
    let set: Vec<Entry> = (0..20_000).map(|n| Entry::new(n.into(), format!("p{n}"))).collect();
    client.add("k", &set);
    let friends: Vec<&Vec<u8>> = set.iter().step_by(4).map(|entry| &entry.member).collect();
    let calls = [command("ZPAGE k COUNT 10000"), command("ZPAGE k WITHINFO AMONG 5000").arg(friends).take()];
    // The calls are pipelined, so that the server is at work when it is stopped.
    thread::scope(|scope| {
        let pauses = scope.spawn(|| (0..4).for_each(|_| server.pause(Duration::from_millis(600))));
        while !pauses.is_finished() {
            calls.iter().cycle().take(10).for_each(|call| client.post_command(call));
            (0..10).for_each(|_| _ = client.receive().unwrap());
        }
    });
    assert_eq!([stat(&server, "out_of_time"), stat(&server, "out_of_budget")], [0, 0]);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn other_clients_are_served_between_the_looks_of_one_write() {
    let server = Launch::with_module_args("").start();
    let mut waiters: Vec<_> = (0..100).map(|_| wait(&server, "BZPAGE q 0 WHERE h:*->a EQ y")).collect();
    let mut writer = server.client();
    writer.run("HSET h:x a y");
    writer.add("q", &Vec::from_iter((0..9000).map(|n| Entry::new(n.into(), format!("m{n}")))));
    assert!(writer.info::<usize>("zpage", "zpage_wakes") < waiters.len());

    writer.run("ZADD q 9000 x");
    for waiter in &mut waiters {
        // On a slow machine, one look can outlast the whole time. It then moves on in short pages.
        let mut reply: (String, Vec<String>) = harness::parse(waiter.receive().unwrap());
        while reply.1.is_empty() && stat(&server, "out_of_time") > 0 {
            reply = waiter.get(&format!("BZPAGE q 0 WHERE h:*->a EQ y CURSOR {}", reply.0));
        }
        assert_eq!(reply.1, ["x"]);
    }
}

fn by_default_no_call_runs_for_seconds(way: Way) {
    let server = if way == Way::Module { Launch::with_module_args("") } else { Launch::by(way) }.start();
    let mut client = server.client();
    client.add("k", &Vec::from_iter((0..10_000).map(|n| Entry::new(n.into(), format!("m{n}")))));
    (0..1000).for_each(|key| _ = client.run(&format!("COPY k k{key}")));
    let merge = (0..1000).fold("ZMPAGE 1000".to_owned(), |call, key| format!("{call} k{key}"));
    // Older servers give a script no clock.
    let has_clock = way == Way::Module || is_at_least(7, 4) || is_valkey();
    let reply = client.try_send(&command(&format!("{merge} OFFSET {}", if has_clock { 10_000 } else { 1 })));
    let limit = if way == Way::Module { 250 } else { 1000 };
    assert_eq!(
        reply.err(),
        has_clock.then(|| format!("ERR the time for this call exceeds zpage.max-call-ms ({limit})"))
    );
}

both_ways!(by_default_no_call_runs_for_seconds,);
