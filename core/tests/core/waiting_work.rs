//! What waiters cost follows what has changed.

use crate::simulation::{Cost, Server};
use crate::work::{tied, with_key};

const WAITERS: usize = 1000;

#[test]
fn a_job_takes_one_timer_and_two_looks_for_each_worker_whatever_their_lags() {
    for (lags, filter) in [(1, ""), (WAITERS, ""), (1, "MATCH *"), (WAITERS, "MATCH *")] {
        let mut server = Server::default();
        for waiter in 0..WAITERS {
            server.call(&format!("BZPAGE k 0 DUE MS LAG {} {filter}", waiter % lags));
        }
        server.write(&["ZADD k 40000 job"]);
        assert_eq!((server.cost.looks, server.cost.timers), (WAITERS, 1));
        server.run_until(45_000);
        assert_eq!((server.cost.looks, server.registry.count(), server.timer), (2 * WAITERS, 0, None));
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
        assert_eq!((server.reply(0), server.cost.examined), ("waits", 1));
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
