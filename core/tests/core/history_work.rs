//! The work that history does for other commands, counted on a clock that only that work moves.

use std::time::Duration;

use model::{Data, Entry, Stored};
use zpage_core::history::ClientId;

use crate::history::{WHOLE, open, rest};
use crate::memory::{Primary, TRACKING, clock, words};
use crate::snapshots::{board, page};

const STRANGER: ClientId = 7;

/// Shows history a command that the server then refuses, in a turn of its own. Returns the time that it took.
fn refuse(server: &mut Primary, client: ClientId, line: &str) -> Duration {
    server.tally.refusals += 1;
    let (time, _) = clock::measure(|| {
        server.as_client(client, |server| server.announce(&words(line)));
        server.tally.refusals += 1;
        server.sleep();
    });
    server.now += time;
    time
}

#[test]
fn refused_commands_take_a_fiftieth_of_the_time_after_the_first_100_ms() {
    for (line, clients) in [("ZPOPMIN k 20000", 1), ("ZPOPMIN k 20000", 300), ("BUMP k p00001", 1)] {
        let mut server = board(20_000, "");
        let (cursor, start) = (open(&mut server), server.now);
        let mut spent = Duration::ZERO;
        for n in 0..5000 {
            spent += refuse(&mut server, 100 + n % clients, line);
            server.now += Duration::from_micros(200);
        }
        // The command that uses up the allowance is finished, and a few entries are read for any command.
        let allowed = Duration::from_millis(100 + 15) + (server.now - start) / 50;
        assert!((Duration::from_millis(40)..allowed).contains(&spent), "{line}, {clients}: {spent:?}");
        assert_eq!(rest(&mut server, &cursor), WHOLE, "{line}");
    }
}

#[test]
fn a_flood_of_refused_commands_leaves_time_for_the_ranges_of_other_clients() {
    let mut server = board(20_000, "");
    let cursor = open(&mut server);
    (0..200).for_each(|_| _ = refuse(&mut server, STRANGER, "ZPOPMIN k 20000"));
    server.write("ZPOPMIN k 1000");
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    server.as_client(STRANGER, |server| server.write("ZPOPMIN k 1000"));
    assert!(rest(&mut server, &cursor).contains("refused commands had used up the time"));
    server.wait(10);
    let cursor = open(&mut server);
    let expected = rest(&mut server, &cursor);
    server.as_client(STRANGER, |server| server.write("ZPOPMIN k 1000"));
    assert_eq!(rest(&mut server, &cursor), expected);
}

#[test]
fn a_range_that_is_removed_is_no_waste() {
    let mut server = board(2000, "");
    let cursor = open(&mut server);
    clock::with_readings_of(10_000_000, || (0..20).for_each(|_| server.write("ZPOPMAX k 40")));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn a_transaction_costs_in_proportion_to_its_length() {
    let pairs: [fn(usize) -> [String; 2]; 3] = [
        |_| ["ZPOPMIN k 1".into(), "ZPOPMAX k 1".into()],
        |n| [format!("ZADD k {} new{n}", 5000 + n), format!("ZREMRANGEBYSCORE k -inf {n}")],
        |n| [format!("ZINCRBY k 1 p{n:05}"), "ZPAGE k SNAPSHOT COUNT 1".into()],
    ];
    for pair in pairs {
        let [short, long] = [100, 400].map(|len| {
            let mut server = board(1000, "");
            let cursor = open(&mut server);
            let commands = Vec::from_iter((0..len).flat_map(pair).map(|line| words(&line)));
            let (time, _) = clock::measure(|| {
                assert!(server.transact(&commands).iter().all(Result::is_ok));
                server.announce(&words("PING"));
            });
            assert_eq!(rest(&mut server, &cursor), WHOLE, "{:?}", pair(0));
            time
        });
        assert!(!short.is_zero() && long < 5 * short, "{:?}: {short:?}, {long:?}", pair(0));
    }
}

#[test]
fn keys_that_go_at_once_are_recorded_only_as_far_as_the_time_of_one_call_goes() {
    let (mut data, keys) = (Data::default(), Vec::from_iter((0..20).map(|key| format!("k{key}"))));
    for key in &keys {
        data.put(
            &**key,
            Stored::SortedSet((0..3000).map(|n| Entry::new(n.into(), format!("m{n}"))).collect()),
        );
    }
    let mut server = Primary::new(data, "max-call-ms 5");
    let open_each = |server: &mut Primary| {
        Vec::from_iter(keys.iter().map(|key| page(server, &format!("ZPAGE {key} SNAPSHOT COUNT 1")).0))
    };
    let cursors = open_each(&mut server);
    server.announce(&words("UNLINK"));
    keys.iter().for_each(|key| server.apply(&words(&format!("DEL {key}"))));
    let read = server.history_work.entries.get();
    assert_eq!(read, 3 * 3000, "only whole keys are read, and only as many as fit");

    for (at, (key, cursor)) in keys.iter().zip(cursors).enumerate() {
        match server.call(&words(&format!("ZPAGE {key} SNAPSHOT COUNT 1 CURSOR {cursor}"))) {
            Ok(reply) => assert!(at < 3 && format!("{:?}", reply.parts()[1]) == "['m1']"),
            Err(error) => assert!(at >= 3 && error.contains("zpage.max-call-ms"), "{error}"),
        }
    }
}

#[test]
fn a_command_a_transaction_and_a_script_each_have_the_time_of_one_call() {
    let mut server = board(20_000, "max-call-ms 5");
    let cursor = open(&mut server);
    (0..4).for_each(|_| server.write("ZPOPMAX k 4000"));
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    for is_script in [false, true] {
        let mut server = board(20_000, "max-call-ms 5");
        let (cursor, pops) = (open(&mut server), vec![words("ZPOPMAX k 4000"); 4]);
        match is_script {
            true => server.in_script(|server| pops.iter().for_each(|pop| server.run(pop))),
            false => _ = server.transact(&pops),
        }
        assert!(rest(&mut server, &cursor).contains("zpage.max-call-ms"));
    }
}

#[test]
fn far_ranks_are_listed_by_a_command_unless_the_client_could_notice() {
    type Send = fn(&mut Primary, &str);
    let senders: [(Send, bool); 3] = [
        (Primary::write, true),
        (|server, line| server.as_client(TRACKING, |server| server.write(line)), false),
        (|server, line| server.in_script(|server| server.write(line)), false),
    ];
    for (send, is_listed) in senders {
        let mut server = board(8000, "");
        let cursor = page(&mut server, "ZPAGE k SNAPSHOT OFFSET 4298 COUNT 1").0;
        send(&mut server, "ZREMRANGEBYRANK k 4000 4300");
        assert_eq!(server.history_work.calls.get() > 0, is_listed);
        assert_eq!(rest(&mut server, &cursor), "['p04299', 'p04300', 'p04301']");
    }
}

#[test]
fn a_modules_command_ends_the_moments_unless_the_server_has_refused_it() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    refuse(&mut server, STRANGER, "BUMP k p00002");
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    // One is refused and one runs, before history asks.
    server.announce(&words("BUMP k p00002"));
    server.in_script(|server| server.write("BUMP k p00002"));
    server.tally.refusals += 1;
    assert!(rest(&mut server, &cursor).contains("another module's command"));

    // It runs, and the statistics are reset.
    let cursor = open(&mut server);
    server.tally = Default::default();
    server.write("BUMP k p00002");
    server.tally = Default::default();
    assert!(rest(&mut server, &cursor).contains("another module's command"));
}

#[test]
fn keys_that_nobody_writes_or_reads_cost_no_work() {
    let mut server = board(20, "");
    (0..500).for_each(|room| _ = page(&mut server, &format!("ZPAGE room{room} FOLLOW")));
    server.write("ZADD other 1 a");
    (0..100).for_each(|_| server.wait(1));
    assert_eq!((server.histories.size().unwrap().0, server.history_work.opened.get()), (500, 0));
}
