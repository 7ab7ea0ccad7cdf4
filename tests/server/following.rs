//! Followers under concurrent writers.

use std::time::Duration;

use harness::{Audit, Launch, Way, follow_writers, is_at_least, with_lag};

fn a_follower_with_enough_lag_gets_every_entry_once(way: Way) {
    let server = Launch::by(way).start();
    let mut calls =
        vec!["ZMPAGE 2 f0 f1 FOLLOW COUNT 100 CURSOR", "ZMPAGE 2 f0 f1 FOLLOW REV MATCH * MAXSCAN 50 BEFORE"];
    if way == Way::Module && is_at_least(7, 0) {
        calls.extend(["BZMPAGE 0 2 f0 f1 CURSOR", "BZMPAGE 0.05 2 f0 f1 NOTIN none DISTINCT REV BEFORE"]);
    }
    let calls = Vec::from_iter(calls.iter().map(|call| with_lag(call)));
    let (written, wrong) = follow_writers(&server, &calls, Duration::from_millis(1200));
    assert!(written > 10);
    assert_eq!(wrong, Audit::default());
}

both_ways!(a_follower_with_enough_lag_gets_every_entry_once,);
