//! History reads no more than a write can change, begins nothing that will not fit, and counts what it holds.

use model::{Entry, Stored};

use crate::history::{WHOLE, open, rest};
use crate::memory::{Primary, TRACKING, words};
use crate::snapshots::{add_many, board, page};

/// The entries that history has read, and the members that it has looked up.
fn work(server: &Primary) -> usize {
    server.history_work.entries.get() + server.history_work.scores.get()
}

fn long_write(members: usize, bytes: usize) -> String {
    format!("ZADD k{}", String::from_iter((0..members).map(|n| format!(" 99 {n:0bytes$}"))))
}

#[test]
fn a_range_is_read_no_further_than_it_reaches_and_near_an_end_by_no_command() {
    for line in [
        "ZREMRANGEBYRANK k 0 0",
        "ZREMRANGEBYRANK k 0 -2998",
        "ZREMRANGEBYRANK k 2997 -1",
        "ZREMRANGEBYRANK k -3000 2",
        "ZREMRANGEBYRANK k -5 -3",
        "ZREMRANGEBYSCORE k 1500 1502",
    ] {
        let mut server = board(3000, "max-scan 3");
        let cursor = open(&mut server);
        server.write(line);
        let work = &server.history_work;
        assert!(work.entries.get() <= 4 && work.calls.get() == 0, "{line}: {work:?}");
        assert_eq!(rest(&mut server, &cursor), WHOLE, "{line}");
    }
}

#[test]
fn a_follower_alone_has_no_range_read() {
    let mut server = board(100, "");
    page(&mut server, "ZPAGE k FOLLOW");
    server.transact(&[words("ZADD k 200 new"), words("ZPOPMIN k 50")]);
    server.write("DEL k");
    assert_eq!(server.history_work.entries.get(), 0);
}

#[test]
fn work_that_will_not_fit_is_not_begun_and_the_loss_names_the_limit() {
    let long = long_write(3000, 1);
    for (settings, line, cause) in [
        ("max-call-ms 1", &*long, "zpage.max-call-ms"),
        ("max-call-ms 1", "ZPOPMIN k 3000", "zpage.max-call-ms"),
        ("max-scan 2999", "ZPOPMIN k 3000", "zpage.max-scan"),
        ("max-history-bytes 100000", "ZPOPMIN k 3000", "zpage.max-history-bytes"),
        ("max-history-bytes 100000", "DEL k", "zpage.max-history-bytes"),
    ] {
        let mut server = board(4000, settings);
        let cursor = open(&mut server);
        server.write(line);
        assert_eq!(work(&server), 0, "{settings}, {line:.20}");
        assert!(rest(&mut server, &cursor).contains(cause), "{settings}, {line:.20}");
    }
}

#[test]
fn stepping_to_far_ranks_counts_as_time() {
    let mut server = board(90_000, "max-call-ms 1");
    let cursor = open(&mut server);
    server.as_client(TRACKING, |server| server.write("ZREMRANGEBYRANK k 45000 45000"));
    assert!(rest(&mut server, &cursor).contains("zpage.max-call-ms"));
}

#[test]
fn comparing_a_transaction_again_for_each_reader_in_its_scripts_counts_as_time() {
    for (readers, is_whole) in [(1, true), (20, false)] {
        let mut server = board(20, "max-call-ms 1");
        let (cursor, write) = (open(&mut server), words(&long_write(1000, 1)));
        server.queue(&[write.clone(), words("EVAL body 0")]);
        server.exec(|server| {
            server.apply(&write);
            server.in_script(|server| {
                for _ in 0..readers {
                    server.write("ZINCRBY k 1 p00009");
                    page(server, "ZPAGE k FOLLOW");
                }
            });
        });
        let answer = rest(&mut server, &cursor);
        assert!(if is_whole { answer == WHOLE } else { answer.contains("zpage.max-call-ms") }, "{answer}");
    }
}

#[test]
fn small_writes_never_add_up_to_the_time_of_a_call_and_nor_do_expiry_cycles() {
    let mut server = board(20, "max-call-ms 1");
    let cursor = open(&mut server);
    (0..5000)
        .for_each(|n| server.write(if n % 2 == 0 { "ZINCRBY k 1 p00009" } else { "ZINCRBY k -1 p00009" }));
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    let keys = ["a", "b", "c"];
    keys.iter().for_each(|key| {
        add_many(&mut server, key, (0..1200).map(|n| Entry::new(0.0, format!("{n}"))).collect())
    });
    let calls = keys.map(|key| format!("ZPAGE {key} SNAPSHOT COUNT 1"));
    let cursors = calls.each_ref().map(|call| page(&mut server, call).0);
    for key in keys.map(str::as_bytes) {
        server.expire(key);
        server.delete_expired(key);
        server.sleep();
    }
    for (call, cursor) in calls.iter().zip(cursors) {
        assert_eq!(page(&mut server, &format!("{call} CURSOR {cursor}")).1, "['1']");
    }
}

#[test]
fn a_forecast_and_a_queue_are_counted_while_they_are_held() {
    for (members, bytes) in [(100, 1000), (2000, 4)] {
        let (mut server, write) = (board(20, ""), words(&long_write(members, bytes)));
        open(&mut server);
        let (idle, least) = (server.history_bytes(), members * (bytes + 16));
        let is_counted = |server: &Primary| (least..4 * least).contains(&(server.history_bytes() - idle));
        server.announce(&write);
        assert!(is_counted(&server), "{}", server.history_bytes());
        server.announce(&words("PING"));
        assert_eq!(server.history_bytes(), idle);

        for has_gone in [false, true] {
            server.queue(std::slice::from_ref(&write));
            assert!(is_counted(&server), "{}", server.history_bytes());
            server.queueing.clear();
            if has_gone {
                server.wait(1)
            } else {
                server.announce(&words("DISCARD"))
            }
            assert_eq!(server.history_bytes(), idle);
        }
    }
}

#[test]
fn a_queue_gives_way_before_any_moment_does_and_leaves_less_room_for_forecasts() {
    const LIMIT: usize = 200_000;
    let mut server = board(20, &format!("max-history-bytes {LIMIT}"));
    let cursor = open(&mut server);
    let [small, large] = [1, 100].map(|members| words(&long_write(members, 1000)));
    server.as_client(2, |server| server.queue(std::slice::from_ref(&large)));
    server.announce(&words(&long_write(60, 1000)));
    assert!(server.history_bytes() <= LIMIT + LIMIT / 10);
    server.announce(&words("PING"));
    assert!(server.history_bytes() > 100_000, "the queue is kept");

    for n in 0..120 {
        server.write(&format!("ZADD k 99 {n:0999}"));
        assert!(server.history_bytes() <= LIMIT + LIMIT / 10);
    }
    assert!(server.history_bytes() < 160_000, "the queue is dropped");
    server.transact(&[small]);
    assert_eq!(rest(&mut server, &cursor), WHOLE);
    server.as_client(2, |server| server.exec(|server| server.apply(&large)));
    assert!(rest(&mut server, &cursor).contains("zpage.max-history-bytes"));
}

#[test]
fn pops_name_any_of_their_keys_and_ranges_any_of_their_ends() {
    for (line, effect) in [
        ("BZPOPMIN other k 0", "ZPOPMIN k 1"),
        ("ZMPOP 2 k k MIN COUNT 2", "ZPOPMIN k 2"),
        ("ZREMRANGEBYLEX k - [p00002", "ZPOPMIN k 3"),
        ("ZREMRANGEBYLEX k (p00001 +", "ZPOPMAX k 18"),
    ] {
        let mut server = board(0, "");
        server
            .data
            .put("k", Stored::SortedSet((0..20).map(|n| Entry::new(0.0, format!("p{n:05}"))).collect()));
        let cursor = open(&mut server);
        server.announce(&words(line));
        server.apply(&words(effect));
        assert_eq!(rest(&mut server, &cursor), WHOLE, "{line}");
    }
}

#[test]
fn a_range_that_only_the_server_can_place_is_named_as_the_cause() {
    for (len, line, answer) in [
        (10, "ZREMRANGEBYSCORE k 0x0 1", "not a decimal number"),
        (10, "ZREMRANGEBYLEX k - [p00001", WHOLE),
        (11, "ZREMRANGEBYLEX k - [p00001", "several scores"),
        (12, "ZREMRANGEBYLEX k - [p00001", "several scores"),
    ] {
        let mut server = board(len, "max-scan 10");
        let cursor = open(&mut server);
        server.announce(&words(line));
        server.apply(&words("ZREMRANGEBYRANK k 0 1"));
        assert!(rest(&mut server, &cursor).contains(answer), "{line}");
    }
}

#[test]
fn a_pop_in_a_script_moves_the_entries_of_a_later_one() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    server.queue(&[words("EVAL body 0"), words("ZPOPMIN k 1")]);
    server.exec(|server| {
        server.in_script(|server| server.write("ZPOPMIN k 2"));
        server.apply(&words("ZPOPMIN k 1"));
    });
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}
