//! What a call waits for and until when, by a clock that the test sets.

use std::time::Duration;

use crate::simulation::Server;

#[test]
fn it_waits_only_while_the_page_is_empty() {
    let mut server = Server::default();
    let [first, second] = ["BZPAGE k 0 MIN 5"; 2].map(|line| server.call(line));
    server.write(&["ZADD k 1 a"]);
    assert_eq!(server.time_out(first), "0 [[]]");
    assert_eq!(server.reply(second), "waits");
    server.write(&["ZADD k 5 b"]);
    assert_eq!(server.reply(second), "b=5.0 [['b']]");

    let third = server.call("BZPAGE k 0 CURSOR $");
    server.write(&["SET k text"]);
    assert!(server.reply(third).starts_with("WRONGTYPE"));
    assert_eq!(server.registry.count(), 0);
}

#[test]
fn the_dollar_is_fixed_when_the_call_comes() {
    let mut server = Server::with(&["ZADD j 1 a", "ZADD k 2 b"]);
    let [first, second] = ["BZMPAGE 1 2 j k REV BEFORE $ WITHINFO"; 2].map(|line| server.call(line));
    let from_nothing = server.call("BZPAGE new 0 CURSOR $");
    assert_eq!(
        server.time_out(first),
        "b=2.0 [[], ['total', 2, 'offset', 0, 'first', nil, 'last', nil, 'has_prev', 0, 'has_next', 1]]"
    );
    server.write(&["ZADD j 3 c 4 d", "ZADD new 1 a"]);
    assert!(server.reply(second).starts_with("d=4.0 [['d', 'c'], ['total', 4, "));
    assert_eq!(server.reply(from_nothing), "a=1.0 [['a']]");
}

#[test]
fn it_waits_until_the_next_entry_is_due_and_no_less() {
    for filter in ["", "MATCH *"] {
        let mut server = Server::with(&["ZADD k 101 beyond"]);
        server.run_until(1000);
        let caller = server.call(&format!("BZMPAGE 0 2 j k DUE S LAG 500 MAX 100 {filter}"));
        assert_eq!(server.timer, None);
        server.write(&["ZADD k 10 a"]);
        assert_eq!(server.timer, Some(Duration::from_millis(10_500)));
        server.write(&["ZADD j 2.25 b"]);
        server.run_until(2749);
        assert_eq!(server.reply(caller), "waits");
        server.run_until(2750);
        assert_eq!((server.reply(caller), server.timer), ("b=2.25 [['b']]", None));
    }
    for (unit, entry, micros) in
        [("MS", "inf", None), ("MS", "1001", Some(1_001_000)), ("US", "1000001", Some(1_000_001))]
    {
        let mut server = Server::with(&[&format!("ZADD k {entry} a")]);
        server.run_until(1000);
        server.call(&format!("BZPAGE k 0 DUE {unit}"));
        assert_eq!(server.timer, micros.map(Duration::from_micros));
    }
}

#[test]
fn an_entry_that_is_put_off_or_deleted_does_not_end_the_wait() {
    let mut server = Server::with(&["ZADD j 100 a", "ZADD k 100 a"]);
    let [put_off, deleted] = ["BZPAGE j 0 DUE MS", "BZPAGE k 0 DUE MS"].map(|line| server.call(line));
    server.write(&["ZADD j 90000 a"]);
    server.data.0.remove(&b"k"[..]);
    server.run_until(89_999);
    assert_eq!([server.reply(put_off), server.reply(deleted)], ["waits"; 2]);
    server.run_until(90_000);
    assert_eq!([server.reply(put_off), server.reply(deleted)], ["a=90000.0 [['a']]", "waits"]);
}

#[test]
fn entries_that_fail_are_examined_once_and_use_up_the_budget() {
    let start = || {
        let mut server = Server::with(&["ZADD k 1 a 2 b"]);
        server.call("BZPAGE k 0 MATCH x* MAXSCAN 4");
        server.write(&["ZADD k 0 behind"]);
        server.write(&["ZADD k 3 c 4 d"]);
        assert_eq!((server.cost.examined, server.reply(0)), (4, "waits"));
        server
    };
    assert_eq!(start().time_out(0), "=4.0 [[]]");
    for (write, reply) in [("ZADD k 5 x", "x=5.0 [['x']]"), ("ZADD k 5 e", "=5.0 [[]]")] {
        let mut server = start();
        server.write(&[write]);
        assert_eq!(server.reply(0), reply);
    }
    let mut server = Server::with(&["ZADD k 1 a 2 x"]);
    server.call("BZPAGE k 0 MATCH x* MAXSCAN 1");
    assert_eq!(server.reply(0), "=1.0000000000000002 [[]]");
}

#[test]
fn a_failing_entry_in_one_key_does_not_hide_an_earlier_one_in_another() {
    let mut server = Server::default();
    let written = server.call("BZMPAGE 0 2 j k MATCH x*");
    server.write(&["ZADD j 9 fails", "ZADD k 1 x"]);
    assert_eq!(server.reply(written), "=9.0 [['x']]");

    // The server tells of a key that `RENAME` makes only by offering it.
    let mut server = Server::default();
    let renamed = server.call("BZMPAGE 0 2 j k MATCH x*");
    server.create("ZADD k 1 x");
    server.write(&["ZADD j 9 fails"]);
    assert_eq!(server.reply(renamed), "=9.0 [['x']]");

    // The timer is late, and a write comes first.
    let mut server = Server::with(&["ZADD k 5 x"]);
    let due = server.call("BZMPAGE 0 2 j k MATCH x* DUE MS");
    server.now = Duration::from_millis(10);
    server.write(&["ZADD j 9 fails"]);
    server.run_until(10);
    assert_eq!(server.reply(due), "=9.0 [['x']]");
}

#[test]
fn a_timeout_skips_no_entry_that_the_waiter_has_yet_to_look_at() {
    for (unseen, cursor) in [(&[][..], "=9.0 [[]]"), (&["ZADD k 1 x"], "0 [[]]")] {
        let mut server = Server::default();
        let caller = server.call("BZMPAGE 0 2 j k MATCH x*");
        server.write(&["ZADD j 9 fails"]);
        server.write_without_offers(unseen);
        assert_eq!(server.time_out(caller), cursor);
    }
}

#[test]
fn a_failing_member_that_is_too_long_for_a_cursor_is_waited_past() {
    let mut server = Server::default();
    let [patient, impatient] = ["BZPAGE k 0 MATCH x*"; 2].map(|line| server.call(line));
    server.write(&["ZADD k 1 a"]);
    server.write(&[&format!("ZADD k 2 {}", "a".repeat(800_000))]);
    assert_eq!(server.time_out(impatient), "=2.0 [[]]");
    server.write(&["ZADD k 3 x"]);
    assert_eq!(server.reply(patient), "x=3.0 [['x']]");
}

#[test]
fn a_caller_who_has_lost_access_learns_nothing() {
    let mut server = Server::default();
    let [idle, moved, served, failed] =
        ["idle 0", "k 0 MATCH x", "j 0", "other 0"].map(|call| server.call(&format!("BZPAGE {call}")));
    server.is_denied = true;
    server.write(&["ZADD k 1 secret", "ZADD j 1 secret", "SET other text"]);
    assert_eq!(server.time_out(idle), "0 [[]]");
    server.time_out(moved);
    assert!([moved, served, failed].iter().all(|&caller| server.reply(caller).starts_with("NOPERM")));
}

#[test]
fn a_waiter_whose_key_may_have_left_the_node_is_told_so() {
    for filter in ["", "MATCH none"] {
        let mut server = Server::with(&["ZADD {t}a 1 x"]);
        server.is_cluster = true;
        let caller = server.call(&format!("BZMPAGE 0 2 {{t}}a {{t}}b CURSOR $ {filter}"));
        server.write(&["ZADD {t}a 0 behind"]);
        assert_eq!(server.reply(caller), "waits");
        server.is_importing = true;
        server.write(&["ZADD {t}a 2 y"]);
        assert!(server.reply(caller).starts_with("TRYAGAIN"), "{filter}");
    }
}

#[test]
fn followers_that_wait_get_what_passes_once_and_in_order() {
    for seed in 0..200 {
        let (mut random, mut server) = (fastrand::Rng::with_seed(seed), Server::default());
        let options =
            random.choice(["", "MATCH *0", "MATCH *0 MAXSCAN 3", "MATCH *0 DISTINCT WITHINFO"]).unwrap();
        let call =
            |cursor: &str| format!("BZMPAGE 0 3 k0 k1 k2 COUNT 2 DUE MS LAG 5 {options} CURSOR {cursor}");
        let (mut caller, mut expected, mut seen) = (server.call(&call("0")), Vec::new(), Vec::new());
        for time in 0..130 {
            let mut writes = Vec::new();
            for key in (0..3).filter(|_| time < 100 && random.u8(..4) == 0).collect::<Vec<_>>() {
                let (score, member) = (time + random.u64(..20), format!("{time}:{key}:{}", random.u8(..3)));
                writes.push(format!("ZADD k{key} {score} {member}"));
                expected.extend((options.is_empty() || member.ends_with('0')).then_some((score, member)));
            }
            server.write(&writes.iter().map(String::as_str).collect::<Vec<_>>());
            server.run_until(time + 1);
            if random.u8(..20) == 0 && server.reply(caller) == "waits" {
                server.time_out(caller);
            }
            while let Some((at, rest)) = server.reply(caller).split_once(" [[") {
                let page = rest.split_once(']').unwrap().0;
                seen.extend(page.split('\'').skip(1).step_by(2).map(String::from));
                let cursor = at
                    .split_once('=')
                    .map(|(member, score)| model::Entry::new(score.parse().unwrap(), member));
                caller = server.call(&call(&cursor.map_or("0".into(), |entry| entry.cursor(false))));
            }
        }
        expected.sort();
        assert_eq!(seen, expected.into_iter().map(|(_, member)| member).collect::<Vec<_>>(), "seed {seed}");
    }
}
