//! What waiters cost follows what has changed.

use std::time::Duration;

use zpage_core::limits::Limits;

use crate::memory::clock;
use crate::simulation::{Cost, Server};
use crate::work::{tied, with_key};

const WAITERS: usize = 1000;

#[test]
fn a_job_takes_three_looks_for_each_worker_whatever_their_lags() {
    for (lags, filter) in [(1, ""), (WAITERS, ""), (1, "MATCH *"), (WAITERS, "MATCH *")] {
        let mut server = Server::default();
        for waiter in 0..WAITERS {
            server.call(&format!("BZPAGE k 0 DUE MS LAG {} {filter}", waiter % lags));
        }
        server.write(&["ZADD k 40000 job"]);
        assert_eq!(server.cost.looks, WAITERS);
        // One timer ends the turn, and one is for the job.
        assert!(server.cost.timers <= 2);
        server.run_until(45_000);
        assert_eq!((server.cost.looks, server.registry.count(), server.timer), (3 * WAITERS, 0, None));
        assert!((0..WAITERS).all(|caller| server.reply(caller) == "job=40000.0 [['job']]"));
    }
}

#[test]
fn a_waiter_on_many_keys_opens_only_those_that_were_written() {
    for options in ["", "DUE MS", "MATCH x* WITHINFO"] {
        let keys: Vec<String> = (0..1000).map(|key| format!("k{key}")).collect();
        let mut server = Server::default();
        let caller = server.call(&format!("BZMPAGE 0 1000 {} MIN 0 {options}", keys.join(" ")));
        server.cost = Cost::default();
        let writes: Vec<String> = keys.iter().map(|key| format!("ZADD {key} -1 behind")).collect();
        server.write(&writes.iter().map(String::as_str).collect::<Vec<_>>());
        server.write(&["ZADD k7 -2 behind"]);
        assert_eq!(server.reply(caller), "waits");
        assert!(server.cost.work.opened.get() <= 4004, "{options}: {:?}", server.cost);
    }
}

#[test]
fn info_is_worked_out_only_for_a_reply() {
    let [plain, with_info] = ["", "WITHINFO"].map(|option| {
        let mut server = Server::default();
        server.data = with_key(tied(9000, 1));
        server.call(&format!("BZPAGE k 0 CURSOR $ MATCH zz* {option}"));
        server.write(&["ZADD k 9000 fails"]);
        // One of these is examined to find what `$` stands for.
        assert_eq!((server.reply(0), server.cost.examined), ("waits", 3));
        format!("{:?}", server.cost)
    });
    assert_eq!(plain, with_info);
}

#[test]
fn a_member_is_held_once_however_many_wait_at_it() {
    let mut server = Server::with(&[&format!("ZADD k 1 {}", "a".repeat(70_000))]);
    let callers: Vec<usize> = (0..20).map(|_| server.call("BZPAGE k 0 CURSOR $ MATCH x*")).collect();
    assert_eq!(server.registry.member_bytes(), 70_000);
    server.write(&[&format!("ZADD k 2 {}", "b".repeat(50_000))]);
    assert_eq!(server.registry.member_bytes(), 50_000);

    server.call("BZPAGE other 0");
    callers.into_iter().for_each(|caller| _ = server.time_out(caller));
    assert_eq!((server.registry.count(), server.registry.member_bytes()), (1, 0));
}

#[test]
fn the_looks_of_one_write_share_one_time_and_the_rest_follow_in_order() {
    let mut server = Server::default();
    server.limits = Limits::from_module_args(&["max-call-ms", "10"]).unwrap();
    let callers: Vec<usize> = (0..100).map(|_| server.call("BZPAGE k 0 WHERE s:* EQ y")).collect();
    let failing: String = (0..900).map(|n| format!(" {n} m{n}")).collect();
    let assert_in_time =
        |(elapsed, _): (Duration, usize)| assert!(elapsed < Duration::from_millis(10), "{elapsed:?}");
    assert_in_time(clock::measure(|| server.write(&[&format!("ZADD k{failing}")])));
    assert!(server.cost.looks < 10);

    // The first have looked already, and a new write does not let them go before the rest.
    let looked = server.cost.looks;
    assert_in_time(clock::measure(|| server.write(&["SET s:x y", "ZADD k 1000 x"])));
    let order: Vec<usize> = [&callers[looked..], &callers[..looked]].concat();
    while server.registry.count() > 0 {
        assert_in_time(clock::measure(|| server.fire_timer()));
        assert!(order.is_sorted_by_key(|&caller| server.reply(caller) == "waits"));
    }
    assert!(callers.iter().all(|&caller| server.reply(caller) == "x=1000.0 [['x']]"));
}
