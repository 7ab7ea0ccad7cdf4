//! What one call adds to the server's memory.

use harness::{Entry, Launch, Server, Value, command};

fn with_values(launch: Launch, len: usize) -> Server {
    let server = launch.start();
    let mut client = server.client();
    for n in 0..len {
        client.run(&format!("ZADD k {n} {n}"));
        client.send::<Value>(command(&format!("SET s:{n}")).arg(format!("{n:010}").repeat(10_000)));
    }
    server
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn large_values_meet_the_output_limit_before_they_fill_the_server() {
    let server = with_values(
        Launch::with_module_args("max-call-ms 0").config("client-output-buffer-limit normal 16mb 0 0"),
        1000,
    );
    let (before, mut client) = (server.peak_memory(), server.client());
    client.post(&format!("ZPAGE k COUNT 1000 {}", "GET s:* ".repeat(8)));
    assert!(client.receive().unwrap_err().starts_with("CLOSED"));
    assert_eq!(server.client().get::<usize>("ZCARD k"), 1000);
    assert!(server.peak_memory() - before < 64 << 20, "{} bytes", server.peak_memory() - before);
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn values_that_are_too_large_to_hold_all_arrive_or_else_none() {
    let server = with_values(Launch::default(), 120);
    let mut client = server.client();
    let (_, rows): (String, Vec<Vec<Option<String>>>) = client.get("ZPAGE k COUNT 200 GET s:* GET none:*");
    let row = |n: usize| vec![Some(n.to_string()), Some(format!("{n:010}").repeat(10_000)), None];
    assert!(rows.into_iter().eq((0..120).map(row)));

    client.run("ACL SETUSER reader on nopass +@all ~k ~s:? ~s:?? ~s:10? ~s:11[0-8]");
    client.run("AUTH reader any");
    assert!(client.error("ZPAGE k COUNT 200 GET s:*").starts_with("NOPERM"));
}

#[test]
fn a_call_past_max_page_bytes_is_refused() {
    let server = Launch::with_module_args("max-page-bytes 1000000").start();
    let mut client = server.client();
    let set: Vec<Entry> =
        (0..200).map(|n| Entry::new(f64::from(n.min(1)), format!("{n:010}").repeat(1000))).collect();
    client.add("k", &set);
    client.add("j", &set);
    for call in ["ZPAGE k", "ZPAGE k OFFSET 5", "ZPAGE k WITHCURSORS", "ZPAGE k MATCH *", "ZMPAGE 2 k j"] {
        assert_eq!(client.get::<(String, Vec<Value>)>(&format!("{call} COUNT 30")).1.len(), 30);
        let error = client.error(&format!("{call} COUNT 150"));
        assert_eq!(error, "ERR the memory for this page exceeds zpage.max-page-bytes (1000000)");
    }
}
