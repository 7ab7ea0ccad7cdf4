//! What a snapshot's page costs, and how it goes on when its time runs out.

use std::time::Duration;

use model::{Data, Entry, Reply, Stored, cursor_json};
use zpage_core::limits::Limits;

use crate::memory::{Primary, clock, words};

pub fn board(len: u32, settings: &str) -> Primary {
    let mut data = Data::default();
    data.put("k", Stored::SortedSet((0..len).map(|n| Entry::new(n.into(), format!("p{n:05}"))).collect()));
    Primary::new(data, settings)
}

/// The reply's cursor, and its items as text.
pub fn page(server: &mut Primary, line: &str) -> (String, String) {
    let reply = server.call(&words(line)).unwrap();
    (reply.parts()[0].text().into(), format!("{:?}", reply.parts()[1]))
}

/// Adds many entries at once, which the server in memory would take long over.
pub fn add_many(server: &mut Primary, key: &str, entries: Vec<Entry>) {
    let set = Stored::SortedSet(entries.clone());
    server.announce(&set.command(key.as_bytes()));
    server.data.put(key, Stored::SortedSet([server.data.entries(key), &entries].concat()));
    server.raise(key.as_bytes(), "zadd");
}

fn walk(server: &mut Primary, call: &str, mut cursor: String) -> (Vec<Reply>, Vec<String>) {
    let (mut items, mut cursors) = (Vec::new(), Vec::new());
    while cursor != "0" {
        let reply = server.call(&words(&format!("{call} CURSOR {cursor}"))).expect(call);
        items.extend_from_slice(reply.parts()[1].parts());
        cursors.push(std::mem::replace(&mut cursor, reply.parts()[0].text().into()));
        assert_ne!(Some(&cursor), cursors.last());
    }
    (items, cursors)
}

#[test]
fn the_next_page_costs_the_same_with_ranks_and_info_however_many_changes_lie_elsewhere() {
    let mut server = board(400, "max-call-ms 1000");
    let call = "ZPAGE k SNAPSHOT WITHRANKS WITHINFO MAX 1000";
    let (first, _) = page(&mut server, call);
    let copy = server.data.clone();
    add_many(&mut server, "k", (0..50_000).map(|n| Entry::new(2000.0, format!("new{n}"))).collect());
    server.write("ZADD k 55 p00300 3000 p00030");

    let (mut cursor, _) = page(&mut server, &format!("{call} CURSOR {first}"));
    for offset in (40..360).step_by(20) {
        let mut reply = Reply::Nil;
        // A pass over the changes is enough work for the clock to be read.
        let (_, readings) =
            clock::measure(|| reply = server.call(&words(&format!("{call} CURSOR {cursor}"))).unwrap());
        let live = crate::memory::Host::new(&copy)
            .call(&words(&format!("ZPAGE k WITHRANKS OFFSET {offset}")))
            .unwrap();
        assert_eq!(
            (&reply.parts()[1], &reply.parts()[2].parts()[3]),
            (&live.parts()[1], &Reply::Integer(offset))
        );
        assert!(
            readings == 0 && server.entries_read < 300,
            "{readings} readings, {} entries",
            server.entries_read
        );
        cursor = reply.parts()[0].text().into();
    }
}

#[test]
fn opening_one_reads_only_its_page() {
    let mut server = board(50_000, "");
    page(&mut server, "ZPAGE k SNAPSHOT");
    assert!(server.entries_read < 60 && server.histories.size().unwrap().1 < 2000);
}

#[test]
fn a_page_that_runs_out_of_time_among_changes_is_short_and_names_none_of_them() {
    for (options, score) in [
        ("ZPAGE k", 5.5),
        ("ZPAGE k REV", 5.0),
        ("ZPAGE k MATCH p* WITHCURSORS", 5.0),
        ("ZMPAGE 2 k j REV", 5.5),
    ] {
        let mut server = board(12, "");
        server.write("ZADD j 3 p00003 5.5 other");
        let call = format!("{options} SNAPSHOT COUNT 4");
        let (first, _) = page(&mut server, &call);
        let expected = walk(&mut server, &call, first.clone());
        for key in ["k", "j"] {
            add_many(
                &mut server,
                key,
                (0..40_000).map(|n| Entry::new(score, format!("{n:05}:secret"))).collect(),
            );
        }
        server.announce(&words("PING"));
        server.limits = Limits::from_module_args(&["max-call-ms", "1"]).unwrap();
        let mut got = Default::default();
        let (elapsed, _) = clock::measure(|| got = walk(&mut server, &call, first));
        let (items, cursors) = got;
        assert_eq!(items, expected.0, "{options}");
        assert!(
            cursors.len() > expected.1.len() + 1 && elapsed < Duration::from_millis(2) * cursors.len() as u32
        );
        assert!(
            cursors.iter().all(|cursor| !cursor_json(cursor)["member"].as_str().unwrap().contains("secret"))
        );

        let refusal = server.call(&words(&format!("{options} SNAPSHOT OFFSET 6 CURSOR {}", cursors[0])));
        assert!(refusal.as_ref().err().is_none_or(|error| error.contains("max-call-ms")), "{refusal:?}");
    }
}

#[test]
fn a_search_that_runs_out_of_time_among_changes_is_not_taken_for_the_end_of_the_set() {
    let mut server = board(12, "");
    server.write("ZADD j 3 p00003 5.5 other");
    let calls = [
        ("ZPAGE k", "PIN COUNT 2"),
        ("ZPAGE k", "MIN 6 MAX 9 WITHRANKS WITHINFO"),
        ("ZPAGE k", "AROUND p00006 COUNT 3"),
        ("ZPAGE k", "AROUND p00006 COUNT 3 MATCH p*"),
        ("ZPAGE k", "PREFIX p0001"),
        ("ZMPAGE 2 k j", "COUNT 2 WITHINFO"),
        ("ZMPAGE 2 k j", "COUNT 2 PIN DISTINCT"),
    ];
    let expected = calls.map(|(keys, options)| {
        let opening = page(&mut server, &format!("{keys} SNAPSHOT COUNT 1")).0;
        let call = words(&format!("{keys} {options} SNAPSHOT ASOF {opening}"));
        (server.call(&call).unwrap(), call)
    });
    for score in [5.5, 99.0] {
        add_many(
            &mut server,
            "k",
            (0..20_000).map(|n| Entry::new(score, format!("{score}:{n:05}"))).collect(),
        );
    }
    server.announce(&words("PING"));
    server.limits = Limits::from_module_args(&["max-call-ms", "1"]).unwrap();
    for ((whole, call), (_, options)) in expected.iter().zip(calls) {
        match server.call(call) {
            Err(refusal) => assert!(refusal.contains("max-call-ms"), "{options}: {refusal}"),
            Ok(reply) if reply == *whole => {}
            Ok(short) => {
                let [items, all] = [&short, whole].map(|reply| reply.parts()[1].parts());
                let goes_on = short.parts()[0].text() != "0" && all.starts_with(items);
                assert!(goes_on && items.len() < all.len(), "{options}: {short:?}, and not {whole:?}");
            }
        }
    }
}

#[test]
fn a_snapshot_opens_only_with_its_own_keys_and_its_own_name() {
    let mut server = board(5, "");
    server.write("ZADD j 1 a 2 b");
    let [cursor, _] = ["k", "j"].map(|key| page(&mut server, &format!("ZPAGE {key} SNAPSHOT COUNT 1")).0);
    let mut forged = cursor_json(&cursor);
    let moment = Vec::from_iter(forged["moment"].as_str().unwrap().split('-').map(String::from));
    forged["moment"] = format!("{}-0-{}", moment[0], moment[2]).into();
    for call in [
        format!("ZPAGE j CURSOR {cursor}"),
        format!("ZMPAGE 2 k j CURSOR {cursor}"),
        format!("ZPAGE k CURSOR {}", model::json_cursor(&forged)),
    ] {
        let refusal = server.call(&words(&format!("{call} SNAPSHOT"))).unwrap_err();
        assert_eq!(refusal, "ERR snapshot lost, it was not opened on these keys");
    }
    let refusal = board(5, "").call(&words(&format!("ZPAGE k SNAPSHOT CURSOR {cursor}"))).unwrap_err();
    assert!(refusal.starts_with("ERR snapshot lost, it was opened on another server"));
}

#[test]
fn asof_takes_only_a_snapshots_cursor_but_of_either_direction() {
    let mut server = board(3, "");
    let [frozen, live] = ["SNAPSHOT", ""].map(|more| page(&mut server, &format!("ZPAGE k COUNT 1 {more}")).0);
    server.write("ZADD k 9 new");
    assert_eq!(page(&mut server, &format!("ZPAGE k SNAPSHOT REV COUNT 1 ASOF {frozen}")).1, "['p00002']");
    assert_eq!(page(&mut server, "ZPAGE k SNAPSHOT REV COUNT 1 ASOF 0").1, "['new']");
    let mut error = |line: String| server.call(&words(&line)).unwrap_err();
    assert!(error(format!("ZPAGE k SNAPSHOT ASOF {live}")).ends_with("it names no snapshot"));
    assert_eq!(error(format!("ZPAGE k ASOF {frozen}")), "ERR syntax error, ASOF needs SNAPSHOT");
}
