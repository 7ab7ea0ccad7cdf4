//! History with more keys than it has room for.

use harness::{Client, Launch, Server, Value, cursor_json, parse};

use crate::history_limits::used_memory;
use crate::history_writes::{open, read};
use crate::snapshots::players;
use crate::waiting::stat;

/// Sends a line for each room, and returns the replies.
fn for_rooms(client: &mut Client, rooms: usize, line: impl Fn(usize) -> String) -> Vec<Value> {
    let all = Vec::from_iter((0..rooms).map(line));
    let send = |lines: &[String]| {
        client.post_all(lines);
        Vec::from_iter(lines.iter().map(|line| client.receive().expect(line)))
    };
    all.chunks(1000).flat_map(send).collect()
}

fn poll(client: &mut Client, cursors: &[String]) -> (Vec<String>, Vec<Vec<String>>) {
    let call = |room| format!("ZPAGE room:{room} FOLLOW CURSOR {}", cursors[room]);
    for_rooms(client, cursors.len(), call).into_iter().map(parse::<(String, Vec<String>)>).unzip()
}

/// Follows the rooms, gives each a late entry, and returns how many get theirs.
fn late_entries_that_come(client: &mut Client, rooms: usize) -> usize {
    for_rooms(client, rooms, |room| format!("ZADD room:{room} 9 message:{room}"));
    let (cursors, _) = poll(client, &vec!["$".into(); rooms]);
    for_rooms(client, rooms, |room| format!("ZADD room:{room} 1 late:{room}"));
    let (next, pages) = poll(client, &cursors);
    for ((cursor, next), page) in cursors.iter().zip(next).zip(&pages) {
        assert!(
            page.len() == 1 || cursor_json(cursor)["moment"].is_null() || cursor_json(&next)["gap"] == true
        );
    }
    pages.iter().flatten().count()
}

#[test]
#[ignore = "needs history"]
fn eighty_thousand_rooms_get_their_late_entries_and_another_keys_snapshot_lasts() {
    let server = Server::start();
    let mut client = server.client();
    let cursor = open(&mut client, "k", 1000);
    client.run("ZPOPMIN k 500");
    assert_eq!(late_entries_that_come(&mut client, 80_000), 80_000);
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(1000));
    assert_eq!(stat(&server, "history_refused"), 0);
}

#[test]
#[ignore = "needs history"]
fn with_too_many_rooms_those_that_have_a_history_keep_it_and_the_rest_are_refused() {
    // This is a sixteenth of the default.
    let server = Launch::with_module_args("max-history-bytes 4194304").start();
    let mut client = server.client();
    let cursor = open(&mut client, "k", 100);
    client.run("ZPOPMIN k 50");
    let served = late_entries_that_come(&mut client, 20_000);
    assert!(served >= 80_000 / 16, "{served}");
    assert!(stat(&server, "history_refused") >= 20_000 - stat(&server, "history_keys"));
    assert!(client.error("ZPAGE room:19999 SNAPSHOT").contains("zpage.max-history-bytes"));
    assert_eq!(read(&mut client, "k", &cursor).unwrap(), players(100));
}

#[test]
#[ignore = "needs history"]
fn followers_of_missing_keys_end_no_snapshot() {
    let server = Server::start();
    let mut client = server.client();
    let cursors = ["k", "gone"].map(|key| (key, open(&mut client, key, 100)));
    client.run_all(&["ZPOPMIN k 50", "DEL gone"]);
    for call in 0..150 {
        client.run(&format!(
            "ZMPAGE 1024 {} FOLLOW",
            String::from_iter((0..1024).map(|key| format!("{call}:{key} ")))
        ));
    }
    for (key, cursor) in cursors {
        assert_eq!(read(&mut client, key, &cursor).unwrap(), players(100));
    }
    assert!(stat(&server, "history_keys") < 150 * 1024 && stat(&server, "history_refused") == 0);
}

#[test]
#[ignore = "needs history"]
fn the_bytes_that_history_counts_are_those_that_it_uses() {
    const ROOMS: usize = 20_000;
    let server = Server::start();
    let mut client = server.client();
    let board =
        Vec::from_iter((0..100_000).map(|n| harness::Entry::new(n.into(), format!("player:{n:010}"))));
    client.add("board", &board);
    for_rooms(&mut client, ROOMS, |room| format!("ZADD room:{room} 2 late:{room} 9 message:{room}"));
    client.run_all(&["ZPAGE board SNAPSHOT", "ZINCRBY board 1 player:0000000000"]);
    type Line = fn(usize) -> String;
    let steps: [(usize, Line, usize); 3] = [
        (ROOMS, |room| format!("ZPAGE room:{room} FOLLOW CURSOR $"), 350),
        (ROOMS, |room| format!("ZADD room:{room} 1 late:{room}"), 750 - 350),
        (100_000, |n| format!("ZINCRBY board 0.5 player:{:010}", n * 7919 % 100_000), 110),
    ];
    for (times, line, most) in steps {
        let measure = |client: &mut Client| [stat(&server, "history_bytes"), used_memory(client)];
        let before = measure(&mut client);
        for_rooms(&mut client, times, line);
        let after = measure(&mut client);
        let [counted, used] = [0, 1].map(|n| (after[n] - before[n]) / times);
        assert!(
            counted <= most && used <= counted * 21 / 20 && used >= counted * 3 / 4,
            "{counted}, {used}: {}",
            line(0)
        );
    }
}
