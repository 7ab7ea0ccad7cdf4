//! The exact edges of what history outlasts, and the events that it is told of.

use std::time::Duration;

use model::{Entry, Stored};
use zpage_core::error::Loss;

use crate::history::{WHOLE, open, rest};
use crate::memory::{Primary, words};
use crate::snapshots::{add_many, board, page};

fn everything(server: &mut Primary, cursor: &str) -> Result<String, String> {
    let reply = server.call(&words(&format!("ZPAGE k SNAPSHOT COUNT 100 WITHSCORES ASOF {cursor}")))?;
    Ok(format!("{:?}", reply.parts()[1]))
}

fn is_lost(server: &mut Primary, cursor: &str, cause: &str) -> bool {
    everything(server, cursor)
        .is_err_and(|error| error.starts_with("ERR snapshot lost") && error.contains(cause))
}

/// Whether a snapshot is whole after the commands, which run in one transaction. If not, it must be lost.
fn outlasts(mut server: Primary, commands: &[&str]) -> bool {
    let cursor = open(&mut server);
    let before = everything(&mut server, &cursor);
    server.transact(&Vec::from_iter(commands.iter().map(|line| words(line))));
    let is_whole = everything(&mut server, &cursor) == before;
    assert!(is_whole || is_lost(&mut server, &cursor, ""), "{commands:?}");
    is_whole
}

#[test]
fn a_range_of_ranks_is_outlasted_wherever_an_earlier_command_has_moved_the_entries() {
    let ends = [-9, -5, -2, -1, 0, 1, 4, 8];
    let by_rank = Vec::from_iter(
        ends.iter().flat_map(|start| ends.map(|stop| format!("ZREMRANGEBYRANK k {start} {stop}"))),
    );
    let others =
        ["ZREMRANGEBYSCORE k 0 2", "ZREMRANGEBYSCORE k 9 11", "ZADD k -1 a -2 b", "ZADD k 50 a 60 b"];
    for first in by_rank.iter().map(String::as_str).chain(others) {
        for second in &by_rank {
            assert!(outlasts(board(12, ""), &[first, second]), "{first}, {second}");
        }
    }
}

#[test]
fn a_command_may_remove_max_scan_entries_and_a_transaction_four_times_as_many() {
    for (fits, exceeds) in [
        ("ZPOPMIN k 10", "ZPOPMIN k 11"),
        ("ZPOPMAX k 10", "ZPOPMAX k 11"),
        ("ZREMRANGEBYRANK k 50 999", "ZREMRANGEBYRANK k 49 999"),
        ("ZREMRANGEBYSCORE k 0 9", "ZREMRANGEBYSCORE k 0 10"),
    ] {
        assert!(outlasts(board(60, "max-scan 10"), &[fits]), "{fits}");
        assert!(!outlasts(board(60, "max-scan 10"), &[exceeds]), "{exceeds}");
    }
    let tens = Vec::from_iter((0..5).map(|ten| format!("ZREMRANGEBYSCORE k {ten}0 {ten}9")));
    let tens = Vec::from_iter(tens.iter().map(String::as_str));
    assert!(outlasts(board(60, "max-scan 10"), &tens[..4]));
    assert!(!outlasts(board(60, "max-scan 10"), &tens));
}

#[test]
fn a_script_or_a_function_in_a_transaction_may_move_the_entries_of_a_later_range() {
    for script in ["EVAL body 0", "FCALL name 0"] {
        let mut server = board(20, "");
        let cursor = open(&mut server);
        server.queue(&[words(script), words("ZREMRANGEBYRANK k 0 0"), words("ZPOPMAX k 1")]);
        server.exec(|server| {
            for line in
                ["ZREM k p00000", "ZPOPMIN k 2", "ZADD k -1 a -2 b", "ZREMRANGEBYSCORE k -2 8", "ZPOPMAX k 7"]
            {
                server.in_script(|server| server.write(line));
            }
            ["ZREMRANGEBYRANK k 0 0", "ZPOPMAX k 1"].iter().for_each(|line| server.apply(&words(line)));
        });
        assert_eq!(rest(&mut server, &cursor), WHOLE, "{script}");
    }
}

#[test]
fn geoadd_names_a_member_after_each_pair_of_coordinates() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    server.announce(&words("GEOADD k CH 13.3 38.1 p00001 15.0 37.5 p00003"));
    server.apply(&words("ZADD k 50 p00001 60 p00003"));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn new_data_loses_the_snapshots_of_its_own_databases() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    server.histories.on_new_data(Loss::Swapped, |database, _| database == 1);
    assert_eq!(rest(&mut server, &cursor), WHOLE);
    server.histories.on_new_data(Loss::Swapped, |database, _| database == 0);
    assert!(is_lost(&mut server, &cursor, "swapped"));
}

#[test]
fn a_store_whose_old_set_was_not_handed_over_loses_the_snapshot() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    server.raise(b"k", "zunionstore");
    assert!(is_lost(&mut server, &cursor, "not seen coming"));
}

#[test]
fn a_key_that_was_emptied_may_shrink_unseen_but_not_grow() {
    for (len, has_gap) in [(1, false), (3, true)] {
        let mut server = board(5, "");
        let cursor = page(&mut server, "ZPAGE k FOLLOW").0;
        server.write("DEL k");
        server.write("ZADD k 0 m0 0 m1");
        server.announce(&words("PING"));
        server.data.put("k", Stored::SortedSet((0..len).map(|n| Entry::new(0.0, format!("m{n}"))).collect()));
        let cursor = page(&mut server, &format!("ZPAGE k FOLLOW CURSOR {cursor}")).0;
        assert_eq!(model::cursor_json(&cursor)["gap"] == true, has_gap, "{len}");
    }
}

#[test]
fn a_modules_command_counts_once_it_is_loaded_and_only_for_the_keys_that_it_writes() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    ["BUMP other k", "SHUFFLE k"].iter().for_each(|line| server.announce(&words(line)));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
    server.module_commands.push("shuffle".into());
    server.histories.on_module_change();
    server.announce(&words("SHUFFLE k"));
    assert!(is_lost(&mut server, &cursor, "another module's command"));
}

#[test]
fn waiters_are_renewed_four_times_in_the_life_of_a_moment() {
    let server = board(1, "history-seconds 100");
    let is_due = |seconds| server.histories.is_renewal_due(server.now + Duration::from_secs(seconds));
    assert_eq!([0, 24, 25, 49, 50].map(is_due), [true, false, true, false, true]);
}

#[test]
fn the_reported_memory_covers_the_members_that_are_held_and_one_command_keeps_to_the_limit() {
    let long = |count: usize| Vec::from_iter((0..count).map(|n| Entry::new(1.0, format!("{n:01000}"))));
    for (limit, held) in [(10_000_000, 300_000..600_000), (200_000, 0..200_001)] {
        let mut server = board(20, &format!("max-history-bytes {limit}"));
        open(&mut server);
        add_many(&mut server, "k", long(300));
        assert!(server.histories.size().unwrap().1 <= limit);
        server.announce(&words("PING"));
        let (keys, bytes) = server.histories.size().unwrap();
        assert!(keys <= 1 && held.contains(&bytes), "{limit}: {bytes}");
    }
}

#[test]
fn a_write_that_names_a_member_twice_may_leave_it_as_it_was() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    server.announce(&words("ZADD k 9 p00001 1 p00001"));
    server.raise(b"k", "zadd");
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}
