//! History keeps to its memory, and leaves nothing behind.

use harness::{Client, Launch, Server, Value, command, wait_until};

use crate::snapshots::players;
use crate::waiting::stat;

const LIMIT: usize = 4 << 20;

fn run_script(client: &mut Client, script: &str) {
    client.send::<Value>(command("EVAL").arg(script).arg(0));
}

/// What the server has allocated, less what its clients hold.
pub fn used_memory(client: &mut Client) -> usize {
    client.info::<usize>("memory", "used_memory") - client.info::<usize>("memory", "mem_clients_normal")
}

#[test]
#[ignore = "needs history"]
fn floods_of_writes_snapshots_and_missing_keys_keep_to_the_limit_and_all_is_freed() {
    // A moment outlasts its time by up to a sixteenth of the setting under which it was used.
    let server = Launch::with_module_args(&format!("max-history-bytes {LIMIT} history-seconds 64")).start();
    let mut client = server.client();
    client.add("k", &players(50_000));
    let write = "redis.call('ZINCRBY', 'k', 1, 'p' .. n % 50000)";
    let floods = [
        format!("redis.call('ZPAGE', 'k', 'SNAPSHOT', 'COUNT', 1) {write}"),
        format!("if n % 5000 == 1 then redis.call('ZPAGE', 'k', 'SNAPSHOT') end {write}"),
        format!("if n == 1 then redis.call('ZPAGE', 'k', 'FOLLOW', 'CURSOR', '$') end {write}"),
        "redis.call('ZPAGE', 'missing' .. n, n % 2 == 0 and 'SNAPSHOT' or 'FOLLOW')".into(),
    ];
    // The server keeps scripts, and statistics for each command that it has run.
    run_script(&mut client, &format!("for n = 1, 50000 do {write} end"));
    let before = used_memory(&mut client);
    for flood in floods {
        run_script(&mut client, &format!("for n = 1, 80000 do {flood} end"));
        let (counted, grown) =
            (stat(&server, "history_bytes"), used_memory(&mut client).saturating_sub(before));
        assert!(
            (LIMIT / 2..=LIMIT).contains(&counted) && grown < LIMIT + (300 << 10),
            "{counted} and {grown}: {flood}"
        );
    }
    client.run("CONFIG SET zpage.history-seconds 1");
    wait_until("history has gone", || stat(&server, "history_keys") == 0);
    assert!(stat(&server, "history_bytes") == 0 && used_memory(&mut client) < before + (300 << 10));

    // It starts again afterwards.
    client.run("CONFIG SET zpage.history-seconds 600");
    let (cursor, _): (String, Value) = client.get("ZPAGE k SNAPSHOT COUNT 1");
    let call = format!("ZPAGE k SNAPSHOT CURSOR {cursor}");
    let expected = client.run(&call);
    client.run_all(&["ZINCRBY k 99 p2", "ZPOPMIN k 10"]);
    assert_eq!(client.run(&call), expected);
}

#[test]
#[ignore = "needs history"]
fn history_keeps_to_a_twentieth_of_maxmemory_and_can_be_turned_off() {
    let server = Server::start();
    let mut client = server.client();
    client.add("k", &players(20_000));
    let (cursor, _): (String, Value) = client.get("ZPAGE k SNAPSHOT");
    client.run("ZREMRANGEBYRANK k 0 -2");
    assert!(stat(&server, "history_bytes") > 3 << 19);

    client.run("CONFIG SET maxmemory 20mb");
    wait_until("history has shrunk", || stat(&server, "history_bytes") <= 1 << 20);
    assert!(client.error(&format!("ZPAGE k SNAPSHOT CURSOR {cursor}")).contains("maxmemory"));
    client.run("CONFIG SET zpage.max-history-bytes 0");
    wait_until("history has gone", || stat(&server, "history_keys") == 0);
}

#[test]
#[ignore = "needs history"]
fn a_transaction_that_is_never_run_holds_no_memory_once_its_client_has_gone() {
    let server = Launch::with_module_args("max-history-bytes 1000000").start();
    server.client().run("ZPAGE k SNAPSHOT");
    let (before, mut client) = (stat(&server, "history_bytes"), server.client());
    client.run("MULTI");
    (0..30).for_each(|n| _ = client.run(&format!("ZADD k {n} {}", "m".repeat(100_000))));
    assert!((before + 100_000..1_000_000).contains(&stat(&server, "history_bytes")));
    drop(client);
    wait_until("the queue is forgotten", || stat(&server, "history_bytes") == before);
}
