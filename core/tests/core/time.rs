//! `zpage.max-call-ms`, by a clock that only work moves.

use std::time::Duration;

use model::{Data, Reply, Stored};
use zpage_core::Shortage;
use zpage_core::limits::Limits;

use crate::bounds::{long_members, with_values};
use crate::memory::{Host, clock, words};
use crate::work::{tied, with_key};

const OUT_OF_TIME: &str = "ERR the time for this call exceeds zpage.max-call-ms (2)";

pub fn timed(data: &Data) -> Host<'_> {
    Host { limits: Limits::from_module_args(&["max-call-ms", "2"]).unwrap(), ..Host::new(data) }
}

pub fn untimed(data: &Data) -> Host<'_> {
    Host { limits: Limits::from_module_args(&["max-call-ms", "0"]).unwrap(), ..Host::new(data) }
}

/// Also asserts that the call ran over by little.
fn call_in_time(host: &mut Host, line: &str) -> Result<Reply, String> {
    let mut reply = Err(String::new());
    let (elapsed, _) = clock::measure(|| reply = host.call(&words(line)));
    assert!(elapsed < Duration::from_millis(4), "{line} took {elapsed:?}");
    reply
}

pub fn equal_keys(keys: usize, len: usize) -> (Data, String) {
    let mut data = Data::default();
    (0..keys).for_each(|key| data.put(format!("k{key}"), Stored::SortedSet(tied(len, 1))));
    (data, (0..keys).fold(format!("ZMPAGE {keys}"), |call, key| format!("{call} k{key}")))
}

#[test]
fn an_ordinary_page_never_reads_the_clock_and_no_call_does_without_a_limit() {
    let (mut data, merge) = equal_keys(10, 3000);
    data.0.extend(with_values(3000, 100).0);
    for call in ["ZPAGE k COUNT 100 WITHCURSORS WITHRANKS WITHINFO GET s:*", "ZPAGE k WHERE s:* NE x", &merge]
    {
        assert_eq!(clock::measure(|| _ = timed(&data).call(&words(call)).unwrap()).1, 0, "{call}");
    }
    let slow = format!("{merge} COUNT 3000 GET s:*");
    assert_eq!(clock::measure(|| _ = untimed(&data).call(&words(&slow)).unwrap()).1, 0);
}

#[test]
fn a_call_that_cannot_be_short_is_refused() {
    let (mut data, merge) = equal_keys(32, 2000);
    data.0.extend(with_values(1000, 20_000).0);
    data.put("long", long_members(1, 1000, 20_000).0[&b"k0"[..]].clone());
    for call in [
        &format!("{merge} OFFSET 1999"),
        &format!("{merge} COUNT 2000"),
        "ZPAGE k COUNT 1000 GET s:*",
        "ZPAGE long COUNT 1000",
        "ZPAGE k WHERE s:* EQ x WITHINFO",
        "ZPAGE k WHERE s:* EQ x OFFSET 1",
        "ZPAGE k WHERE s:* MATCH 0500* AROUND 500",
    ] {
        let mut host = timed(&data);
        assert_eq!(call_in_time(&mut host, call).unwrap_err(), OUT_OF_TIME, "{call}");
        assert_eq!(host.stats.shortage, Some(Shortage::Time));
    }
}

#[test]
fn hash_fields_are_read_in_time_whether_they_are_many_or_long() {
    for (len, bytes) in [(5000, 1), (300, 50_000)] {
        let mut data = with_values(len, 4);
        (0..len)
            .for_each(|n| data.put(format!("h:{n}"), Stored::Hash([("f".into(), vec![0; bytes])].into())));
        let reply = call_in_time(&mut timed(&data), "ZPAGE k COUNT 5000 GET h:*->f");
        assert_eq!(reply.unwrap_err(), OUT_OF_TIME, "{len} of {bytes}");
    }
}

#[test]
fn the_clock_is_read_often_but_not_for_every_entry() {
    let data = with_key(tied(10_000, 1));
    let (_, readings) = clock::measure(|| _ = timed(&data).ask("ZPAGE k COUNT 10000"));
    assert!((10..100).contains(&readings), "{readings}");
}

#[test]
fn a_filtered_walk_comes_in_short_pages_and_loses_nothing() {
    let data = with_values(600, 30_000);
    for options in
        ["WHERE s:* MATCH 0?[13]*", "MATCH *1 GET s:* GET s:*", "WHERE s:* NE x WITHCURSORS WITHRANKS"]
    {
        for start in ["CURSOR", "BEFORE"] {
            let call = |cursor: &str| format!("ZPAGE k COUNT 1000 {options} {start} {cursor}");
            let whole = Host::new(&data).call(&words(&call("0"))).unwrap();
            let (mut host, mut cursor, mut pages) = (timed(&data), "0".to_owned(), Vec::new());
            while pages.is_empty() || cursor != "0" {
                let reply = call_in_time(&mut host, &call(&cursor)).unwrap();
                assert_ne!(reply.parts()[0].text(), cursor, "{options}");
                cursor = reply.parts()[0].text().to_owned();
                assert_eq!(host.stats.shortage, (cursor != "0").then_some(Shortage::Time));
                pages.push(reply.parts()[1].parts().to_vec());
            }
            if start == "BEFORE" {
                pages.reverse();
            }
            assert!(pages.len() > 1 && pages.concat() == whole.parts()[1].parts(), "{options} {start}");
        }
    }
}

#[test]
fn a_first_batch_that_is_given_up_costs_nothing_of_maxscan() {
    let data = with_values(10, 300_000);
    let reply = timed(&data).ask("ZPAGE k WHERE s:* MATCH 0002* MAXSCAN 4");
    assert_eq!(reply, Host::new(&data).ask("ZPAGE k WHERE s:* MATCH 0002* MAXSCAN 4"));
}

#[test]
fn a_shortcut_that_takes_too_long_gives_way_to_the_walk() {
    let set = tied(4000, 1);
    let mut data = with_key(set.clone());
    let padding = (0..200).map(|n| format!("{n}{}", "x".repeat(100_000)).into_bytes());
    data.put("in", Stored::Set(padding.chain([set[0].member.clone()]).collect()));
    let mut host = Host { scan_step: 1, ..timed(&data) };
    let reply = call_in_time(&mut host, "ZPAGE k IN in").unwrap();
    assert_eq!(format!("{:?}", reply.parts()[1]), "['000000']");
}

#[test]
fn a_call_whose_shortcut_took_too_long_blames_time_and_not_maxscan() {
    let mut data = with_key(tied(4000, 1));
    data.put(
        "in",
        Stored::Set((0..200).map(|n| format!("{n}{}", "x".repeat(100_000)).into_bytes()).collect()),
    );
    let mut host = Host { scan_step: 1, ..timed(&data) };
    assert_eq!(host.ask("ZPAGE k IN in MAXSCAN 200 WITHINFO"), OUT_OF_TIME);
    assert_eq!(host.stats.shortage, Some(Shortage::Time));
}

#[test]
fn a_first_entry_that_takes_too_long_is_refused_and_not_tried_for_ever() {
    let data = with_values(3, 9 << 20);
    for options in ["MATCH * GET s:* GET s:*", "WHERE s:* NE x WHERE s:* NE y"] {
        assert_eq!(timed(&data).ask(&format!("ZPAGE k {options}")), OUT_OF_TIME, "{options}");
    }
}

#[test]
fn a_huge_value_is_not_read_once_the_filters_have_used_up_the_time() {
    let data = with_values(1, 9 << 20);
    let mut host = timed(&data);
    assert_eq!(host.ask("ZPAGE k WHERE s:* NE x GET s:*"), OUT_OF_TIME);
    assert_eq!(host.work.reads.get(), 1);
}

#[test]
fn a_page_that_is_cut_short_says_that_more_lies_ahead() {
    let data = with_values(100, 100_000);
    let middle = data.entries(b"k")[50].cursor(false);
    for start in ["CURSOR", "BEFORE"] {
        let mut host = timed(&data);
        let reply =
            host.ask(&format!("ZPAGE k {start} {middle} COUNT 60 MATCH * MAXSCAN 60 GET s:* WITHINFO"));
        assert_eq!(host.stats.shortage, Some(Shortage::Time));
        assert!(reply.ends_with("'has_prev', 1, 'has_next', 1]]"), "{start}");
    }
}

#[test]
fn a_filtered_call_has_a_quarter_more_time_for_its_values() {
    let data = with_values(100, 100_000);
    let (elapsed, _) = clock::measure(|| _ = timed(&data).ask("ZPAGE k COUNT 100 MATCH * GET s:*"));
    assert!((2500..3000).contains(&elapsed.as_micros()), "{elapsed:?}");
}

#[test]
fn a_reply_that_has_begun_is_finished_after_the_time() {
    // The values are too large to hold, so they are read again as they are sent.
    let (data, call) = (with_values(15, 100_000), words("ZPAGE k GET s:*"));
    let limits = Limits::from_module_args(&["max-call-ms", "2", "max-page-bytes", "100000"]).unwrap();
    let mut reply = Err(String::new());
    let (elapsed, _) = clock::measure(|| reply = Host { limits, ..Host::new(&data) }.call(&call));
    assert!(elapsed > Duration::from_millis(3) && reply == Host::new(&data).call(&call));
}

#[test]
fn the_clock_is_read_within_the_match_of_one_long_member() {
    let (data, limits) =
        (long_members(1, 1, 4 << 20), Limits::from_module_args(&["max-call-ms", "1000"]).unwrap());
    let readings = |glob: &str| {
        clock::measure(|| _ = Host { limits, ..Host::new(&data) }.ask(&format!("ZPAGE k0 MATCH {glob}"))).1
    };
    assert!(readings(&format!("*{}y", "?".repeat(1000))) >= readings("*y") + 3);
}
