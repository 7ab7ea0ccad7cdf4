//! The rarer turns of a wait.

use std::time::Duration;

use model::{Data, Entry};
use zpage_core::Shortage;
use zpage_core::limits::Limits;
use zpage_core::wait::WaiterRegistry;

use crate::memory::{Host, data, words};
use crate::simulation::Server;

#[test]
fn the_host_is_told_the_timeout() {
    let (data, registry) = (Data::default(), WaiterRegistry::new());
    let outcome = Host::new(&data).attempt(&words("BZPAGE k 1.5"), |call, command| {
        Ok(registry.start(call, command, 0)?.map(|parked| parked.timeout))
    });
    assert_eq!(outcome.unwrap().0, Some(Duration::from_millis(1500)));
}

#[test]
fn a_resync_wakes_the_waiters() {
    let mut server = Server::default();
    let [first, second] = ["BZPAGE j 0", "BZPAGE k 0"].map(|line| server.call(line));
    server.load(&["ZADD j 1 a"]);
    assert_eq!([server.reply(first), server.reply(second)], ["a=1.0 [['a']]", "waits"]);
}

#[test]
fn a_key_whose_waiters_have_left_is_not_watched() {
    let mut server = Server::default();
    let [leaves, stays] = ["BZPAGE j 0", "BZPAGE k 0"].map(|line| server.call(line));
    server.time_out(leaves);
    assert_eq!([b"j", b"k"].map(|key| server.registry.on_write(0, key)), [false, true]);
    assert_eq!(server.reply(stays), "waits");
}

#[test]
fn waiters_share_a_position_only_if_their_cursors_would_be_the_same() {
    let mut server = Server::default();
    let callers = [0.0, -0.0, 0.0]
        .map(|score| server.call(&format!("BZPAGE k 0 CURSOR {}", Entry::new(score, "abc").cursor(false))));
    server.call("BZPAGE other 0");
    assert_eq!(server.time_out(callers[1]), "abc=-0.0 [[]]");
    assert_eq!(server.time_out(callers[0]), "abc=0.0 [[]]");
    assert_eq!(server.registry.member_bytes(), 3);
    server.time_out(callers[2]);
    assert_eq!(server.registry.member_bytes(), 0);
}

#[test]
fn a_call_whose_reply_would_be_refused_does_not_wait() {
    let mut server = Server::with(&[&format!("ZADD k 1 {}", "a".repeat(500))]);
    server.limits = Limits::from_module_args(&["max-cursor-bytes", "400"]).unwrap();
    let caller = server.call("BZPAGE k 0 CURSOR $");
    assert!(server.reply(caller).contains("zpage.max-cursor-bytes"));
    server.is_cluster = true;
    let caller = server.call("BZPAGE other 0 GET elsewhere:*");
    assert!(server.reply(caller).contains("may leave the key's slot"));
}

#[test]
fn a_timeout_without_news_gives_back_the_cursor() {
    let mut server = Server::with(&["ZADD k 1 a"]);
    let caller = server.call("BZPAGE k 0 CURSOR $");
    server.is_denied = true;
    server.write(&["ZADD k 0 behind"]);
    assert_eq!(server.time_out(caller), "a=1.0 [[]]");
}

#[test]
fn with_distinct_a_failing_entry_costs_one_for_each_key() {
    let in_two_writes: &[&[&str]] = &[&["ZADD j 1 a", "ZADD k 2 b"], &["ZADD k 3 c 4 d"]];
    for (max_scan, covered, one_more, reply) in [
        (16, in_two_writes, "ZADD k 5 e", "=4.0 [[]]"),
        (24, &[&["ZADD k 1 a 2 b 3 c 4 d 5 e 6 f"]], "ZADD k 7 g", "=6.0 [[]]"),
    ] {
        let mut server = Server::default();
        let caller = server.call(&format!("BZMPAGE 0 4 h i j k DISTINCT MATCH x MAXSCAN {max_scan}"));
        covered.iter().for_each(|lines| server.write(lines));
        assert_eq!(server.reply(caller), "waits");
        server.write(&[one_more]);
        assert_eq!(server.reply(caller), reply);
    }
}

#[test]
fn only_a_wait_that_its_budget_ends_counts_as_out_of_budget() {
    let shortage = |writes: &[&str], ends: bool| {
        let (registry, argv) = (WaiterRegistry::new(), words("BZPAGE k 0 MATCH x MAXSCAN 1 WITHINFO"));
        let before = data(&["ZADD k 1 a"]);
        let started = Host::new(&before)
            .attempt(&argv, |call, command| Ok(registry.start(call, command, 0)?.unwrap().ticket));
        let (ticket, after) = (started.unwrap().0, data(writes));
        let mut host = Host::new(&after);
        registry.on_write(0, b"k");
        registry.on_offer(ticket, 0, b"k");
        let outcome = host.attempt(&argv, |call, _| {
            if ends { registry.finish(ticket, call) } else { registry.wake(ticket, call).map(drop) }
        });
        assert!(outcome.unwrap().1.is_some());
        host.stats.shortage
    };
    assert_eq!(shortage(&["ZADD k 2 b"], false), Some(Shortage::Entries));
    assert_eq!(shortage(&["ZADD k 2 x"], false), None);
    assert_eq!(shortage(&["ZADD k 1 a"], true), None);
}

#[test]
fn in_a_cluster_a_failing_entry_opens_only_its_own_key() {
    for is_cluster in [false, true] {
        let keys: String = (0..100).map(|key| format!(" {{t}}{key}")).collect();
        let mut server = Server::default();
        server.is_cluster = is_cluster;
        let caller = server.call(&format!("BZMPAGE 0 100{keys} MATCH x"));
        server.cost = Default::default();
        server.write(&["ZADD {t}7 1 a"]);
        assert!(server.reply(caller) == "waits" && server.cost.work.opened.get() < 10);
    }
}

#[test]
fn waiters_with_many_lags_are_not_held_back_by_each_other() {
    for filter in ["", "MATCH *"] {
        let mut server = Server::with(&["ZADD k 1000 a"]);
        (0..1000).for_each(|lag| _ = server.call(&format!("BZPAGE k 0 DUE MS LAG {lag} {filter}")));
        server.run_until(1005);
        assert_eq!(server.registry.count(), 994);
    }
}

#[test]
fn a_waiter_examines_a_failing_member_once_even_if_no_cursor_can_hold_it() {
    let mut server = Server::with(&[&format!("ZADD k 1 {}", "a".repeat(800_000))]);
    let caller = server.call("BZPAGE k 0 MATCH x*");
    server.write(&["ZADD k 0 behind"]);
    assert_eq!((server.cost.examined, server.reply(caller)), (1, "waits"));
}
