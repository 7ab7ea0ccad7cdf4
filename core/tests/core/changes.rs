//! The rarer turns of `CHANGES`: its cursors, its budget and its waiters.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use model::{Entry, Stored, cursor_json, json_cursor};
use zpage_core::cursor::ChangesCursor;
use zpage_core::limits::Limits;
use zpage_core::order::Direction;

use crate::memory::{Primary, clock, words};
use crate::simulation::Server;
use crate::snapshots::{add_many, board, page};

fn start(server: &mut Primary, options: &str) -> String {
    page(server, &format!("ZPAGE k CHANGES {options}")).0
}

/// The rows of the next page, with `...` after them if there is more, or else the error.
fn poll(server: &mut Primary, options: &str, cursor: &mut String) -> String {
    match server.call(&words(&format!("ZPAGE k CHANGES WITHINFO {options} CURSOR {cursor}"))) {
        Ok(reply) => {
            *cursor = reply.parts()[0].text().into();
            let has_next = reply.parts()[2].parts()[1] == model::Reply::Integer(1);
            format!("{:?}{}", reply.parts()[1], if has_next { "..." } else { "" })
        }
        Err(error) => error,
    }
}

#[test]
fn a_member_that_has_left_the_range_is_not_followed_outside_it() {
    let (mut server, range) = (board(3, ""), "MAX 10");
    let mut cursor = start(&mut server, range);
    for line in ["ZADD k 77 p00001", "ZADD k 88 p00001 99 secret", "ZREM k secret"] {
        server.write(line);
        // Another reader's call keeps these changes apart.
        start(&mut server, "");
    }
    assert_eq!(poll(&mut server, range, &mut cursor), "[['p00001', nil]]");
    server.write("ZADD k 99 p00001");
    assert_eq!(poll(&mut server, range, &mut cursor), "[]");
}

#[test]
fn a_write_that_changes_nothing_gives_no_row_and_the_cursor_stands_still() {
    let mut server = board(3, "");
    let mut cursor = start(&mut server, "");
    let caught_up = cursor.clone();
    page(&mut server, "ZPAGE other CHANGES");
    for line in
        ["ZADD k 1 p00001", "ZINCRBY k 0 p00001", "ZADD k NX 9 p00001", "ZREM k absent", "ZADD other 1 a"]
    {
        server.write(line);
        assert_eq!((&*poll(&mut server, "", &mut cursor), &cursor), ("[]", &caught_up), "{line}");
    }
}

#[test]
fn a_member_that_keeps_changing_comes_once() {
    let mut server = board(3, "");
    let mut cursor = start(&mut server, "");
    page(&mut server, "ZPAGE k FOLLOW");
    (0..50).for_each(|_| server.write("ZINCRBY k 1 p00001"));
    assert_eq!(poll(&mut server, "COUNT 1", &mut cursor), "[['p00001', 51.0]]");
}

#[test]
fn the_last_page_of_a_listing_goes_on_into_the_changes() {
    let mut server = board(3, "");
    let mut cursor = start(&mut server, "COUNT 2");
    server.write("ZREM k p00000");
    server.write("ZADD k -1 new");
    let pages = [(); 2].map(|()| poll(&mut server, "COUNT 2", &mut cursor));
    assert_eq!(pages, ["[['p00002', 2.0], ['p00000', nil]]...", "[['new', -1.0]]"]);
}

#[test]
fn changes_that_give_no_row_use_the_budget_and_are_not_passed_again() {
    for options in ["MAXSCAN 100 MIN 0", "MAXSCAN 100 PREFIX x"] {
        let mut server = board(0, "");
        let mut cursor = start(&mut server, options);
        add_many(&mut server, "k", (0..250).map(|n| Entry::new(-1.0, format!("fails{n}"))).collect());
        server.write("ZADD k 1 x");
        let pages = [(); 4].map(|()| poll(&mut server, options, &mut cursor));
        assert_eq!(pages, ["[]...", "[]...", "[['x', 1.0]]", "[]"]);
    }
}

#[test]
fn a_page_reads_no_live_entry_however_long_the_backlog_is() {
    let mut server = board(1000, "");
    let cursor = start(&mut server, "CURSOR $");
    add_many(&mut server, "k", (0..20_000).map(|n| Entry::new(1.0, format!("new{n}"))).collect());
    let mut host = server.host();
    let reply = host.call(&words(&format!("ZPAGE k CHANGES CURSOR {cursor}"))).unwrap();
    let work = [host.work.entries.get(), host.work.scores.get(), host.stats.examined];
    assert_eq!((reply.parts()[1].parts().len(), work), (20, [0; 3]));
}

#[test]
fn a_listings_cursor_shows_nothing_of_the_entries_that_fail() {
    let mut server = board(0, "");
    add_many(&mut server, "k", (0..9).map(|n| Entry::new(1234.5, format!("secret:{n}"))).collect());
    let fields = cursor_json(&start(&mut server, "MATCH x* MAXSCAN 1"));
    let listed = URL_SAFE_NO_PAD.decode(fields["listed"].as_str().unwrap()).unwrap();
    let shows = |part: &[u8]| listed.windows(part.len()).any(|window| window == part);
    assert!(listed.len() > 8 && !shows(b"secret") && !shows(&1234.5_f64.to_le_bytes()));
    assert!(fields["score"].is_null() && fields["member"].is_null());
}

#[test]
fn a_cursor_is_good_only_as_it_was_made_for_its_key_and_with_changes() {
    let mut server = board(5, "");
    let of_snapshot = page(&mut server, "ZPAGE k SNAPSHOT COUNT 1").0;
    let (listing, listed) = (start(&mut server, "COUNT 1"), start(&mut server, ""));
    page(&mut server, "ZPAGE j CHANGES");
    let with = |cursor: &str, name: &str, value: serde_json::Value| {
        let mut fields = cursor_json(cursor);
        fields[name] = value;
        json_cursor(&fields)
    };
    let moment = |cursor: &str| cursor_json(cursor)["moment"].as_str().unwrap().to_owned();
    let [process, _, signature]: [String; 3] =
        Vec::from_iter(moment(&listed).split('-').map(String::from)).try_into().unwrap();

    let (forged, invalid) = ("ERR history lost, it was not opened on these keys", "ERR invalid cursor");
    for (call, cursor, start, cause) in [
        ("ZPAGE j CHANGES", listed.clone(), forged, ""),
        ("ZPAGE k CHANGES", with(&listed, "moment", format!("{process}-0-{signature}").into()), forged, ""),
        ("ZPAGE k CHANGES", with(&listed, "moment", moment(&of_snapshot).into()), forged, ""),
        ("ZPAGE k SNAPSHOT", with(&of_snapshot, "moment", moment(&listed).into()), "ERR snapshot lost", ""),
        ("ZPAGE k CHANGES", with(&listing, "listed", ().into()), forged, ""),
        ("ZPAGE k CHANGES", with(&listing, "listed", "AAAAAAAAAAAAAAAAAAA".into()), forged, ""),
        ("ZPAGE k CHANGES REV", with(&listing, "rev", true.into()), forged, ""),
        (
            "ZPAGE k CHANGES",
            with(&listed, "moment", format!("{process}-1").into()),
            invalid,
            "names no moment",
        ),
        ("ZPAGE k CHANGES", with(&listed, "v", 4.into()), invalid, "format 4 comes from a newer"),
        ("ZPAGE k CHANGES REV", listing.clone(), invalid, "drop REV"),
        ("ZPAGE k CHANGES", of_snapshot.clone(), invalid, "not made with CHANGES"),
        ("ZPAGE k CHANGES", "nonsense".into(), invalid, "JSON"),
        ("ZPAGE k", listed.clone(), invalid, "add CHANGES"),
        ("ZPAGE k FOLLOW", listing.clone(), invalid, "add CHANGES"),
        ("ZPAGE k SNAPSHOT", listed.clone(), invalid, "add CHANGES"),
    ] {
        let error = server.call(&words(&format!("{call} CURSOR {cursor}"))).unwrap_err();
        assert!(
            error.starts_with(start) && error.contains(cause),
            "{call}, {}: {error}",
            cursor_json(&listed)
        );
    }
    assert!(
        poll(&mut board(5, ""), "", &mut listed.clone())
            .starts_with("ERR history lost, it was opened on another")
    );
    assert_eq!(poll(&mut server, "REV", &mut format!(" {listed}")), "[]");
}

#[test]
fn released_cursors_are_read_and_written_the_same() {
    for text in model::RELEASED_OF_CHANGES {
        let limits = Limits::default();
        let cursor = ChangesCursor::decode(text.as_bytes(), Direction::Descending, &limits).unwrap().unwrap();
        assert_eq!(cursor.encode(&limits).unwrap(), text);
        assert!(
            poll(&mut board(1, ""), "REV", &mut text.into())
                .contains("history lost, it was opened on another")
        );
    }
}

#[test]
fn a_loss_names_its_cause() {
    type Write = fn(&mut Primary);
    let writes: [(Write, &str); 6] = [
        (|server| server.write("ZPOPMIN k 11"), "zpage.max-scan"),
        (
            |server| {
                ["ZADD j 1 a", "ZPOPMIN k 10", "RENAME j k"].into_iter().for_each(|line| server.write(line))
            },
            "a whole set",
        ),
        (
            |server| {
                ["ZPOPMIN k 10", "DEL k"].into_iter().for_each(|line| server.write(line));
                add_many(server, "k", (0..20).map(|n| Entry::new(1.0, format!("m{n}"))).collect());
                server.write("ZPOPMIN k 11");
            },
            "zpage.max-scan",
        ),
        (|server| server.wait(700), "zpage.history-seconds"),
        (|server| server.configure("max-history-bytes 0"), "zpage.max-history-bytes"),
        (
            |server| {
                server.is_replica = true;
                server.expire(b"k");
            },
            "has expired",
        ),
    ];
    for (write, cause) in writes {
        let mut server = board(20, "max-scan 10");
        let mut cursor = start(&mut server, "CURSOR $");
        write(&mut server);
        server.wait(0);
        let error = poll(&mut server, "", &mut cursor);
        assert!(error.starts_with("ERR history lost, ") && error.contains(cause), "{cause}: {error}");
    }
    let mut server = board(1, "max-history-bytes 0");
    assert!(poll(&mut server, "", &mut "0".into()).starts_with("ERR CHANGES needs history"));
}

#[test]
fn a_page_whose_values_run_out_of_time_goes_on_after_its_last_row() {
    let mut server = board(300, "max-call-ms 1");
    (0..300).for_each(|n| server.data.put(format!("v:p{n:05}"), Stored::String(vec![0; 50_000])));
    let (mut cursor, mut rows, mut calls) = ("0".to_owned(), Vec::new(), 0);
    while rows.len() < 600 {
        let call = format!("ZPAGE k CHANGES COUNT 1000 MATCH p* GET v:* WITHINFO CURSOR {cursor}");
        let reply = server.call(&words(&call)).unwrap();
        rows.extend(reply.parts()[1].parts().iter().map(|row| row.parts()[0].text().to_owned()));
        (cursor, calls) = (reply.parts()[0].text().into(), calls + 1);
        assert_eq!(reply.parts()[2].parts()[1], model::Reply::Integer((rows.len() % 300 > 0).into()));
        if rows.len() == 300 {
            assert!(calls > 1);
            server.configure("");
            server.write("ZPOPMIN k 300");
            server.announce(&words("PING"));
            server.configure("max-call-ms 1");
        }
    }
    assert!(rows.iter().eq(&Vec::from_iter((0..600).map(|n| format!("p{:05}", n % 300)))));
}

#[test]
fn a_call_that_runs_out_of_time_among_changes_moves_on() {
    let mut server = board(0, "");
    let mut cursor = start(&mut server, "");
    add_many(&mut server, "k", (0..20_000).map(|n| Entry::new(-1.0, format!("outside{n}"))).collect());
    server.write("ZADD k 1 inside");
    server.configure("max-call-ms 1");
    let pages = clock::with_readings_of(300_000, || {
        Vec::from_iter((0..20).map(|_| poll(&mut server, "MIN 0 MAXSCAN 100000", &mut cursor)))
    });
    let pages = Vec::from_iter(pages.chunk_by(|a, b| a == b).map(|same| &same[0]));
    assert_eq!(pages, ["[]...", "[['inside', 1.0]]", "[]"]);
}

#[test]
fn a_walk_for_which_history_has_no_room_is_refused_and_counted() {
    let server = board(1, "max-history-bytes 100");
    let mut host = server.host();
    assert!(host.ask("ZPAGE k CHANGES").contains("no room") && host.stats.is_history_refused);
}

#[test]
fn a_waiter_waits_through_changes_outside_its_range_and_is_woken_by_any_within() {
    for (write, rows) in [
        ("ZADD k 4 new", "[['new', 4.0]]"),
        ("ZADD k 9 p00001", "[['p00001', nil]]"),
        ("ZPOPMIN k 1", "[['p00000', nil]]"),
        ("DEL k", "[['p00000', nil], ['p00001', nil]]"),
        ("RENAME k j", "[['p00000', nil], ['p00001', nil]]"),
    ] {
        let mut server = Server::with_history(board(2, "history-seconds 10"));
        let waiter = server.call("BZPAGE k 0 CHANGES MAX 5 CURSOR $");
        for _ in 0..3 {
            server.primary.write("ZINCRBY k 10 outside");
            server.pass(20);
        }
        assert!(server.outcome(waiter).is_none());
        server.primary.write(write);
        server.serve_waiters();
        assert_eq!(format!("{:?}", server.outcome(waiter).unwrap().unwrap().parts()[1]), rows, "{write}");
    }
}

#[test]
fn a_waiter_that_times_out_has_a_cursor_past_what_it_has_seen() {
    let mut server = Server::with_history(board(0, ""));
    let waiter = server.call("BZPAGE k 1 CHANGES MAX 5");
    (0..3).for_each(|n| server.primary.write(&format!("ZADD k 10 outside{n}")));
    server.serve_waiters();
    server.time_out(waiter);
    let mut cursor = server.outcome(waiter).unwrap().unwrap().parts()[0].text().to_owned();
    server.primary.write("ZADD k 1 inside");
    assert_eq!(poll(&mut server, "MAX 5 MAXSCAN 1", &mut cursor), "[['inside', 1.0]]");
}
