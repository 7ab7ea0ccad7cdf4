//! The limits, by each way of setting them.

use harness::{Entry, Launch, Server, Value};

#[test]
fn module_arguments_set_the_limits() {
    let server = Launch::with_module_args("max-count 2 MAX-CURSOR-BYTES 64 max-keys 1").start();
    let mut client = server.client();
    client.run("ZADD k 1 a 2 b 3 c");
    assert_eq!(client.get::<(String, Vec<String>)>("ZPAGE k").1, ["a", "b"]);
    assert_eq!(client.error("ZPAGE k COUNT 3"), "ERR COUNT exceeds zpage.max-count (2)");
    assert_eq!(client.error("ZMPAGE 2 k j"), "ERR numkeys exceeds zpage.max-keys (1)");
    assert_eq!(
        client.error(&format!("ZPAGE k CURSOR {}", "A".repeat(65))),
        "ERR invalid cursor, it is longer than zpage.max-cursor-bytes (64)"
    );
}

#[test]
fn a_cursor_that_would_be_refused_is_not_handed_out() {
    let server = Server::start();
    let mut client = server.client();
    client.add("k", &[Entry::new(1.0, vec![b'x'; 800_000]), Entry::new(2.0, "short")]);
    assert_eq!(
        client.error("ZPAGE k COUNT 1"),
        "ERR the cursor of a long member in this page exceeds zpage.max-cursor-bytes (1048576)"
    );
    assert_eq!(client.get::<(String, Vec<Value>)>("ZPAGE k COUNT 2").1.len(), 2);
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
