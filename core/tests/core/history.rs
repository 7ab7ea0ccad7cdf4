//! History is exact or known to be lost, and keeps to its memory and its time.

use model::{Entry, Stored};

use crate::memory::{Primary, words};
use crate::snapshots::{add_many, board, page};

/// The rest of a snapshot of `k`, or the error.
pub fn rest(server: &mut Primary, cursor: &str) -> String {
    let reply = server.call(&words(&format!("ZPAGE k SNAPSHOT COUNT 3 CURSOR {cursor}")));
    reply.map_or_else(|error| error, |reply| format!("{:?}", reply.parts()[1]))
}

pub fn open(server: &mut Primary) -> String {
    page(server, "ZPAGE k SNAPSHOT COUNT 1").0
}

pub const WHOLE: &str = "['p00001', 'p00002', 'p00003']";

#[test]
fn a_write_that_was_not_foreseen_loses_the_snapshot_and_not_the_next() {
    type Write = fn(&mut Primary);
    let writes: [(Write, &str); 8] = [
        (|server| server.apply(&words("ZADD k 9 p00002")), "not seen coming"),
        (|server| server.apply(&words("ZREM k p00002")), "not seen coming"),
        (
            |server| {
                server.announce(&words("ZADD k 1 refused"));
                server.apply(&words("ZADD k 9 p00002"));
            },
            "not seen coming",
        ),
        (
            |server| {
                server.write("ZADD k 1 p00007");
                server.apply(&words("ZINCRBY k 9 p00002"));
            },
            "not seen coming",
        ),
        (
            |server| {
                server.data.put(
                    "k",
                    Stored::SortedSet(
                        server.data.entries("k").iter().cloned().chain([Entry::new(1.5, "x")]).collect(),
                    ),
                )
            },
            "not seen coming",
        ),
        (|server| server.raise(b"k", "zshuffle"), "not seen coming"),
        (|server| server.write("BUMP k p00002"), "another module's command"),
        (|server| server.write("ZREMRANGEBYRANK k 0 10"), "than zpage.max-scan"),
    ];
    for (write, cause) in writes {
        let mut server = board(20, "max-scan 10");
        let cursor = open(&mut server);
        write(&mut server);
        let refusal = rest(&mut server, &cursor);
        assert!(refusal.starts_with("ERR snapshot lost, ") && refusal.contains(cause), "{refusal}");

        let cursor = open(&mut server);
        let expected = rest(&mut server, &cursor);
        server.write("ZPOPMIN k 3");
        assert!(expected.starts_with('[') && rest(&mut server, &cursor) == expected);
    }
}

#[test]
fn a_command_that_never_runs_loses_nothing_whatever_it_names() {
    let mut server = board(20, "max-scan 10");
    let cursor = open(&mut server);
    for line in [
        "ZREMRANGEBYRANK k 0 -1",
        "ZADD k",
        "ZADD k NX",
        "ZMPOP 99 k",
        "BZMPOP",
        "ZREMRANGEBYLEX k",
        "EXEC",
        "ZPOPMAX k -9223372036854775808",
    ] {
        server.announce(&words(line));
    }
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn a_key_is_outlasted_if_it_goes_with_few_enough_entries() {
    for (len, expected) in
        [(10, WHOLE), (11, "ERR snapshot lost, a key with more entries than zpage.max-scan")]
    {
        let mut server = board(len, "max-scan 10");
        let cursor = open(&mut server);
        server.write("DEL k");
        server.data.put("k", Stored::String("another type".into()));
        assert!(rest(&mut server, &cursor).starts_with(expected));
    }
}

#[test]
fn a_range_in_the_middle_of_a_large_key_is_outlasted() {
    let mut server = board(5000, "");
    let cursor = page(&mut server, "ZPAGE k SNAPSHOT OFFSET 2499 COUNT 1").0;
    server.write("ZREMRANGEBYRANK k 2500 2501");
    assert_eq!(rest(&mut server, &cursor), "['p02500', 'p02501', 'p02502']");
}

#[test]
fn a_transaction_that_was_begun_before_the_history_is_not_trusted() {
    let mut server = board(20, "");
    page(&mut server, "ZPAGE other SNAPSHOT");
    ["MULTI", "ZADD k 9 p00002"].into_iter().for_each(|line| server.announce(&words(line)));
    let reply = server.host().call(&words("ZPAGE k SNAPSHOT COUNT 1")).unwrap();
    ["ZADD k NX 0 p00001", "EXEC"].into_iter().for_each(|line| server.announce(&words(line)));
    server.apply(&words("ZADD k 9 p00002"));
    assert!(rest(&mut server, reply.parts()[0].text()).starts_with("ERR snapshot lost"));
}

#[test]
fn a_moment_is_kept_while_it_is_used_and_then_all_its_memory_goes() {
    let mut server = board(20, "history-seconds 100");
    let unused = open(&mut server);
    server.write("ZADD k 50 p00009");
    let used = open(&mut server);
    server.write("ZADD k 50 p00002");
    for _ in 0..5 {
        server.wait(99);
        assert_eq!(rest(&mut server, &used), WHOLE);
    }
    assert_eq!(rest(&mut server, &unused), "ERR snapshot lost, it was unused for zpage.history-seconds");
    server.wait(110);
    assert_eq!(server.histories.size(), Some((0, 0)));
    assert!(
        rest(&mut server, &used)
            .starts_with("ERR snapshot lost, it was unused for zpage.history-seconds, or")
    );
}

#[test]
fn a_member_that_keeps_changing_takes_room_once_for_each_snapshot() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    let mut bytes_after = |writes: usize| {
        (0..writes).for_each(|_| server.write("ZINCRBY k 1 p00002"));
        server.wait(0);
        server.histories.size()
    };
    assert_eq!(bytes_after(1), bytes_after(500));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn at_the_memory_limit_the_oldest_moments_of_the_largest_history_go() {
    const LIMIT: usize = 200_000;
    let mut server = board(20, &format!("max-history-bytes {LIMIT}"));
    let quiet = open(&mut server);
    server.write("ZADD k 50 p00002");
    server.write("ZADD busy -1 a -1 b");
    let mut busy = Vec::new();
    for round in 0..30 {
        busy.push(page(&mut server, "ZPAGE busy SNAPSHOT COUNT 1").0);
        add_many(&mut server, "busy", (0..200).map(|n| Entry::new(1.0, format!("{round}:{n}"))).collect());
        server.announce(&words("PING"));
        assert!(server.histories.size().unwrap().1 <= LIMIT);
    }
    let mut call = |cursor: &str| server.call(&words(&format!("ZPAGE busy SNAPSHOT CURSOR {cursor}")));
    assert!(call(&busy[0]).unwrap_err().contains("zpage.max-history-bytes") && call(&busy[27]).is_ok());
    assert_eq!(rest(&mut server, &quiet), WHOLE);

    for key in 0..2000 {
        page(&mut server, &format!("ZPAGE missing:{key} SNAPSHOT"));
        assert!(server.histories.size().unwrap().1 <= LIMIT);
    }
    server.wait(700);
    assert_eq!(server.histories.size(), Some((0, 0)));
}

#[test]
fn without_history_a_snapshot_is_refused_and_a_follower_has_no_moment() {
    let mut server = board(3, "max-history-bytes 0");
    assert!(server.call(&words("ZPAGE k SNAPSHOT")).unwrap_err().starts_with("ERR SNAPSHOT needs history"));
    assert!(model::cursor_json(&page(&mut server, "ZPAGE k FOLLOW").0)["moment"].is_null());
    assert_eq!(server.histories.size(), Some((0, 0)));
}
