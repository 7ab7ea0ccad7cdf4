//! What a call holds and goes through stays bounded, however long members and values are.

use model::{Data, Entry, Stored};
use zpage_core::limits::Limits;

use crate::memory::{Host, words};
use crate::time::untimed;
use crate::work::tied;

const OVER: &str = "ERR the memory for this page exceeds zpage.max-page-bytes (100000)";

fn long_member(n: usize, bytes: usize) -> String {
    format!("{n:04}{}", "x".repeat(bytes - 4))
}

/// Keys `k0` and up with the same members, all but one in a tie, and `in` with those members too.
pub fn long_members(keys: usize, len: usize, bytes: usize) -> Data {
    let entries: Vec<Entry> = (0..len).map(|n| Entry::new(n.min(1) as f64, long_member(n, bytes))).collect();
    let mut data = Data::default();
    data.put("in", Stored::Set(entries.iter().map(|entry| entry.member.clone()).collect()));
    (0..keys).for_each(|key| data.put(format!("k{key}"), Stored::SortedSet(entries.clone())));
    data
}

pub fn with_values(len: usize, bytes: usize) -> Data {
    let mut data = Data::default();
    data.put("k", Stored::SortedSet((0..len).map(|n| Entry::new(n as f64, n.to_string())).collect()));
    (0..len).for_each(|n| data.put(format!("s:{n}"), Stored::String(long_member(n, bytes).into())));
    data
}

fn tight(data: &Data) -> Host<'_> {
    Host { limits: Limits::from_module_args(&["max-page-bytes", "100000"]).unwrap(), ..Host::new(data) }
}

#[test]
fn a_call_stops_reading_once_it_holds_too_much() {
    let data = long_members(3, 1000, 1000);
    for (call, fits, too_many) in [
        ("ZPAGE k0", 90, 100),
        ("ZPAGE k0 OFFSET 500", 60, 100),
        ("ZPAGE k0 WITHCURSORS", 35, 45),
        ("ZPAGE k0 MATCH *", 50, 100),
        ("ZMPAGE 3 k0 k1 k2", 60, 100),
    ] {
        let mut host = tight(&data);
        host.ask(&format!("{call} COUNT {fits}"));
        assert_eq!(host.stats.page, Some(fits), "{call}");
        assert_eq!(host.ask(&format!("{call} COUNT {too_many}")), OVER, "{call}");
        assert_eq!(host.ask(&format!("{call} COUNT 1000")), OVER, "{call}");
        assert!(host.work.entries.get() < 1001 && host.work.largest.get() < 100_000, "{call}");
    }
    let error = tight(&data).ask(&format!("ZPAGE k0 EXCEPT 1 {}", "x".repeat(100_001)));
    assert_eq!(error, OVER.replace("this page", "the lists"));
    assert_eq!(tight(&data).ask("ZPAGE k0 IN in WITHINFO"), OVER);
}

#[test]
fn what_a_merge_buffers_counts() {
    let data = long_members(30, 2, 4000);
    let keys: String = (0..30).map(|key| format!(" k{key}")).collect();
    assert_eq!(tight(&data).ask(&format!("ZMPAGE 30{keys} COUNT 1")), OVER);
}

#[test]
fn listings_of_long_members_are_short() {
    let data = long_members(1, 400, 20_000);
    let mut host = Host::new(&data);
    host.ask("ZPAGE k0 OFFSET 5 COUNT 390");
    assert!(host.stats.page == Some(390) && host.work.largest.get() <= 1 << 20);
}

#[test]
fn large_values_are_read_in_small_parts_and_not_held() {
    let data = with_values(100, 50_000);
    let expected = Host::new(&data).call(&words("ZPAGE k COUNT 100 GET s:*")).unwrap();
    let mut host = tight(&data);
    assert_eq!(host.call(&words("ZPAGE k COUNT 100 GET s:*")).unwrap(), expected);
    assert_eq!(expected.parts()[1].parts()[99].parts()[1].text(), long_member(99, 50_000));
    assert!(host.work.largest.get() <= 300_000 && host.work.reads.get() > 100);

    host.allows = |_, key| key != b"s:99";
    assert!(host.ask("ZPAGE k COUNT 100 GET s:*").starts_with("NOPERM"));
}

#[test]
fn small_values_are_read_once_and_many_at_a_time() {
    let data = with_values(1000, 100);
    let mut host = Host::new(&data);
    host.ask("ZPAGE k COUNT 1000 GET s:*");
    assert_eq!(host.work.reads.get(), 4);
}

#[test]
fn strings_and_scores_are_read_for_a_bounded_number_of_members_at_once() {
    // Long members count towards a read's size, also where they have no value.
    for (len, bytes, chunks) in [(256, 4, 1), (257, 4, 2), (600, 4, 3), (9, 100_000, 3)] {
        let data = long_members(1, len, bytes);
        let mut host = Host::new(&data);
        // For scores, one more read checks the caller's access.
        for (pattern, reads) in [("s:*", chunks), ("k0->*", chunks + 1)] {
            host.ask(&format!("ZPAGE k0 COUNT 1000 GET {pattern}"));
            assert_eq!(host.work.reads.get(), reads, "{pattern}, {len} of {bytes}");
        }
    }
}

#[test]
fn filters_stop_after_so_many_bytes_and_the_walk_still_moves_on() {
    // Each byte counts 18 times under this glob, which fails at its first.
    let glob = format!("-{}", "?".repeat(1023));
    for (len, bytes) in [(100, 500_000), (3, 16_000_000)] {
        let data = with_values(len, bytes);
        let (mut host, mut cursor, mut calls) = (Host::new(&data), "0".to_owned(), 0);
        while calls == 0 || cursor != "0" {
            let reply =
                host.call(&words(&format!("ZPAGE k WHERE s:* MATCH {glob} CURSOR {cursor}"))).unwrap();
            cursor = reply.parts()[0].text().to_owned();
            assert_eq!(host.stats.shortage.is_some(), cursor != "0");
            calls += 1;
        }
        assert!((2..=3).contains(&calls), "{calls} calls");
        let error = host.ask(&format!("ZPAGE k WHERE s:* MATCH {glob} WITHINFO"));
        assert!(error.starts_with("ERR WITHINFO needs more than any MAXSCAN"), "{error}");
    }
}

#[test]
fn long_members_use_up_the_bytes_that_filters_may_go_through() {
    let data = long_members(1, 400, 100_000);
    let mut host = untimed(&data);
    host.ask(&format!("ZPAGE k0 PREFIX none {}", "NOTIN missing ".repeat(15)));
    assert!(host.stats.shortage.is_some() && (300..400).contains(&host.stats.examined), "{:?}", host.stats);
}

#[test]
fn the_values_of_all_patterns_together_are_held_to_one_limit() {
    let data = with_values(50, 100_000);
    let mut host = Host::new(&data);
    let [one, two] = [1, 2].map(|patterns| {
        host.call(&words(&format!("ZPAGE k COUNT 50 {}", "GET s:* ".repeat(patterns)))).unwrap();
        host.work.reads.take()
    });
    assert_eq!(two, 2 * (one + 50), "each value is read again as it is sent");
}

#[test]
fn the_names_that_withkeys_repeats_count_as_memory() {
    let name = "k".repeat(100_000);
    let mut data = Data::default();
    data.put(&*name, Stored::SortedSet(tied(10_000, 1)));
    let refusal = Host::new(&data).ask(&format!("ZPAGE {name} COUNT 10000 WITHKEYS"));
    assert!(refusal.contains("exceeds zpage.max-page-bytes"), "{refusal}");
    assert!(Host::new(&data).ask(&format!("ZPAGE {name} COUNT 2 WITHKEYS")).starts_with('['));
}

#[test]
fn the_keys_that_hold_each_entry_count_as_memory() {
    let data = long_members(100, 300, 4);
    let call = (0..100).fold("ZMPAGE 100".to_owned(), |call, key| format!("{call} k{key}"));
    assert!(tight(&data).ask(&format!("{call} COUNT 300")).starts_with('['));
    assert!(tight(&data).ask(&format!("{call} COUNT 100 WITHKEYS")).starts_with('['));
    assert_eq!(tight(&data).ask(&format!("{call} COUNT 200 WITHKEYS")), OVER);
}

#[test]
fn a_merge_and_a_filter_buffer_little_of_long_members() {
    let data = long_members(3, 200, 500);
    let cursor = data.entries(b"k0")[100].cursor(false);
    for options in
        [format!("COUNT 20 CURSOR {cursor} MATCH 010*"), format!("COUNT 40 MATCH none CURSOR {cursor}")]
    {
        let reply = tight(&data).ask(&format!("ZMPAGE 3 k0 k1 k2 {options}"));
        assert!(reply.starts_with('['), "{reply}");
    }
}

#[test]
fn scores_stay_with_their_members_from_one_read_to_the_next() {
    let data = with_values(600, 4);
    let reply = Host::new(&data).call(&words("ZPAGE k COUNT 600 GET k->*")).unwrap();
    let rows = reply.parts()[1].parts();
    assert!(rows.len() == 600 && rows.iter().all(|row| row.parts()[0] == row.parts()[1]));
}

#[test]
fn a_set_with_one_member_that_is_too_long_to_hold_is_not_taken_without_it() {
    let mut data = with_values(2000, 4);
    data.put("in", Stored::Set(["1".into(), long_member(2000, 200_000).into(), "3".into()].into()));
    assert_eq!(tight(&data).ask("ZPAGE k IN in WITHINFO"), OVER);
}

#[test]
fn info_past_the_budget_still_knows_the_ends_of_the_range() {
    let data = with_values(100, 4);
    let near_the_end = data.entries(b"k")[97].cursor(false);
    for (cursor, flags) in
        [("0", "'has_prev', 0, 'has_next', 1"), (&near_the_end, "'has_prev', 1, 'has_next', 0")]
    {
        let reply = Host::new(&data).ask(&format!("ZPAGE k CURSOR {cursor} MATCH * MAXSCAN 50 WITHINFO"));
        assert!(reply.contains("'total', nil") && reply.contains(flags), "{reply}");
    }
}
