//! Writes that come next to a forecast which is not theirs, and which adds up so well that only one check is left.

use crate::history::{WHOLE, open, rest};
use crate::memory::{Primary, SCRIPT, words};
use crate::snapshots::{board, page};

/// It raises no event, so that its forecast is left to explain another.
const IDLE: &str = "ZADD k NX 0 p00000";
/// It makes two changes with one event, so that enough members differ for two.
const DOUBLE: &str = "ZADD k 50 x 51 y";
const UNSEEN: &str = "ZADD k 9 p00002";
const CALL: &str = "ZPAGE k SNAPSHOT COUNT 1";

fn queue(server: &mut Primary, lines: &[&str]) {
    server.queue(&Vec::from_iter(lines.iter().map(|line| words(line))));
}

fn apply(server: &mut Primary, lines: &[&str]) {
    lines.iter().for_each(|line| server.apply(&words(line)));
}

#[test]
fn a_transaction_explains_no_more_events_than_it_has_commands_and_changes() {
    for queued in [&[DOUBLE][..], &[IDLE, "ZADD k 50 x"]] {
        let mut server = board(20, "");
        let cursor = open(&mut server);
        queue(&mut server, queued);
        server.exec(|server| apply(server, &[queued, &[UNSEEN]].concat()));
        assert!(rest(&mut server, &cursor).contains("not seen coming"), "{queued:?}");
    }
}

#[test]
fn a_transaction_that_runs_on_past_a_denied_call_is_not_trusted() {
    for later_call in [None, Some("ZPAGE other")] {
        let mut server = board(20, "");
        let cursor = open(&mut server);
        queue(&mut server, &[&[IDLE, DOUBLE, CALL, UNSEEN], later_call.as_slice()].concat());
        server.exec(|server| {
            apply(server, &[IDLE, DOUBLE, UNSEEN]);
            later_call.map(|call| server.answer(&words(call)));
        });
        assert!(rest(&mut server, &cursor).contains("not seen coming"), "{later_call:?}");
    }
}

#[test]
fn a_held_write_is_distrusted_until_the_server_has_slept_twice_after_the_last_pause() {
    // Each step is a turn of the event loop or a command, and says whether the server is paused then.
    for (steps, is_whole) in
        [("", false), ("t", false), ("tt", true), ("tTt", false), ("tCt", false), ("tTtt", true)]
    {
        let mut server = board(20, "");
        let cursor = open(&mut server);
        server.is_paused = true;
        server.announce(&words("ZADD k 9 p00009"));
        for step in steps.chars() {
            server.is_paused = step.is_uppercase();
            if step == 'C' { server.announce(&words("PING")) } else { server.sleep() }
        }
        server.is_paused = false;
        server.write(DOUBLE);
        assert_eq!(rest(&mut server, &cursor) == WHOLE, is_whole, "{steps}");
    }
}

#[test]
fn a_pause_spoils_only_the_keys_that_a_held_write_may_name() {
    type Hold = fn(&mut Primary);
    let holds: [(Hold, bool); 5] = [
        (|server| server.announce(&words("ZADD other 1 a")), true),
        (|server| server.announce(&words("ZREM k p00002")), false),
        (
            |server| {
                _ = server.as_client(2, |server| (queue(server, &["ZADD other 1 a"]), server.exec(|_| ())))
            },
            true,
        ),
        (|server| _ = server.as_client(2, |server| (queue(server, &[UNSEEN]), server.exec(|_| ()))), false),
        (|server| server.announce(&words("PING")), true),
    ];
    for (at, (hold, is_whole)) in holds.into_iter().enumerate() {
        let mut server = board(20, "");
        let cursor = open(&mut server);
        server.is_paused = true;
        hold(&mut server);
        server.is_paused = false;
        server.write(DOUBLE);
        assert_eq!(rest(&mut server, &cursor) == WHOLE, is_whole, "{at}");
    }
}

#[test]
fn a_write_that_was_held_before_a_history_began_is_distrusted() {
    for is_opened_while_paused in [true, false] {
        let mut server = board(20, "");
        page(&mut server, "ZPAGE other SNAPSHOT");
        server.is_paused = true;
        server.announce(&words("ZREM k p00002"));
        server.is_paused = is_opened_while_paused;
        let cursor = open(&mut server);
        server.is_paused = false;
        server.apply(&words("ZREM k p00002"));
        assert!(rest(&mut server, &cursor).contains("a pause had held back"));
    }
}

#[test]
fn a_modules_command_is_known_among_others_with_like_names_and_by_any_of_its_keys() {
    for (line, is_whole) in
        [("BUMP k", false), ("BURN k", false), ("BITS k", true), ("pour.into other k", false)]
    {
        let mut server = board(20, "");
        server.module_commands.push("burn".into());
        let cursor = open(&mut server);
        server.announce(&words(line));
        assert_eq!(rest(&mut server, &cursor) == WHOLE, is_whole, "{line}");
    }
}

#[test]
fn a_history_that_began_after_multi_trusts_only_the_commands_of_a_script() {
    for is_in_script in [true, false] {
        let mut server = board(20, "");
        page(&mut server, "ZPAGE other SNAPSHOT");
        server.as_client(2, |server| queue(server, &["EVAL body 0", UNSEEN, IDLE]));
        let cursor = open(&mut server);
        server.as_client(2, |server| {
            server.exec(|server| match is_in_script {
                true => server.in_script(|server| server.write(DOUBLE)),
                // A module's call is announced, and then fails.
                false => {
                    server.as_client(SCRIPT, |server| server.announce(&words("ZADD k 9 p00003")));
                    apply(server, &["ZADD k 9 p00002 9 p00003"]);
                }
            })
        });
        assert_eq!(rest(&mut server, &cursor).starts_with("ERR snapshot lost"), !is_in_script);
    }
}

#[test]
fn the_forecast_of_a_scripts_command_ends_with_the_script() {
    let mut server = board(20, "");
    page(&mut server, "ZPAGE other SNAPSHOT");
    server.as_client(2, |server| queue(server, &["EVAL body 0", "ZADD k 9 p00002 9 p00003"]));
    let cursor = open(&mut server);
    server.as_client(2, |server| {
        server.exec(|server| {
            server.in_script(|server| server.write("ZADD k NX 0 p00003"));
            apply(server, &["ZADD k 9 p00002 9 p00003"]);
        })
    });
    assert!(rest(&mut server, &cursor).contains("not seen coming"));
}

#[test]
fn a_modules_call_in_a_transaction_is_foreseen_like_any_other() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    queue(&mut server, &["relay.call other"]);
    server.exec(|server| server.as_client(SCRIPT, |server| server.write(UNSEEN)));
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn a_second_multi_leaves_the_queue_as_it_is_and_one_that_was_refused_opens_none() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    queue(&mut server, &[UNSEEN, "MULTI"]);
    server.exec(|server| apply(server, &[UNSEEN]));
    assert_eq!(rest(&mut server, &cursor), WHOLE);

    // The first `MULTI` is refused, so the history that starts next sees all of the real transaction.
    server.announce(&words("MULTI"));
    server.as_client(2, |server| server.write("ZADD j 1 a 2 b"));
    let cursor = server.as_client(2, |server| page(server, "ZPAGE j SNAPSHOT COUNT 1").0);
    server.transact(&[words("ZADD j 0 b")]);
    assert_eq!(page(&mut server, &format!("ZPAGE j SNAPSHOT CURSOR {cursor}")).1, "['b']");
}

#[test]
fn a_pop_that_was_blocked_is_not_guessed_from_a_log_that_has_been_shed() {
    let mut server = board(0, "max-history-bytes 20000");
    page(&mut server, "ZPAGE k SNAPSHOT");
    (0..400).for_each(|n| server.write(&format!("ZADD k {n} p{n:05}")));
    let cursor = open(&mut server);
    apply(&mut server, &["ZPOPMIN k 2"]);
    assert!(rest(&mut server, &cursor).contains("not seen coming"));
}

#[test]
fn a_pop_that_was_blocked_is_outlasted_when_only_changes_from_before_the_key_was_empty_have_gone() {
    let mut server = board(3, "history-seconds 100");
    open(&mut server);
    server.write("DEL k");
    for _ in 0..4 {
        page(&mut server, "ZPAGE k SNAPSHOT");
        server.wait(60);
    }
    (0..5).for_each(|n| server.write(&format!("ZADD k {n} p{n:05}")));
    let cursor = open(&mut server);
    apply(&mut server, &["ZPOPMIN k 2"]);
    assert_eq!(rest(&mut server, &cursor), WHOLE);
}

#[test]
fn the_writes_that_were_queued_since_a_history_began_do_not_explain_one_from_before() {
    let mut server = board(20, "");
    page(&mut server, "ZPAGE other SNAPSHOT");
    server.as_client(2, |server| queue(server, &[UNSEEN]));
    let cursor = open(&mut server);
    server.as_client(2, |server| {
        [IDLE, DOUBLE].iter().for_each(|line| server.announce(&words(line)));
        server.exec(|server| apply(server, &[UNSEEN, IDLE, DOUBLE]));
    });
    assert!(rest(&mut server, &cursor).contains("not seen coming"));
}

#[test]
fn a_command_that_a_busy_server_refuses_explains_nothing_of_the_transaction_that_is_running() {
    let mut server = board(20, "");
    let cursor = open(&mut server);
    queue(&mut server, &[DOUBLE, "EVAL body 0"]);
    server.exec(|server| {
        server.as_client(2, |server| server.announce(&words(IDLE)));
        apply(server, &[DOUBLE, UNSEEN]);
    });
    assert!(rest(&mut server, &cursor).contains("not seen coming"));
}
