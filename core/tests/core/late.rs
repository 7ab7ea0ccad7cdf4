//! The rarer turns of following with history, and what it costs.

use model::{Entry, Reply, cursor_json};

use crate::memory::{Primary, words};
use crate::snapshots::{add_many, board, page};

fn poll(server: &mut Primary, options: &str, cursor: &mut String) -> String {
    let items;
    (*cursor, items) = page(server, &format!("{options} FOLLOW CURSOR {cursor}"));
    items
}

fn from_now(server: &mut Primary, options: &str) -> String {
    page(server, &format!("{options} FOLLOW CURSOR $")).0
}

#[test]
fn a_key_that_is_only_appended_to_and_trimmed_holds_no_changes() {
    let mut server = board(3, "");
    let mut cursor = from_now(&mut server, "ZPAGE k");
    let mut bytes_after = |scores: std::ops::Range<u32>| {
        for n in scores {
            server.transact(&[words(&format!("ZADD k {n} m{n}")), words("ZREMRANGEBYRANK k 0 -4")]);
            assert_eq!(poll(&mut server, "ZPAGE k", &mut cursor), format!("['m{n}']"));
        }
        server.histories.size()
    };
    assert_eq!(bytes_after(100..110), bytes_after(110..900));
}

#[test]
fn late_entries_have_their_ranks_and_keys_and_the_info_has_their_cursors() {
    let mut server = board(3, "");
    let cursor = from_now(&mut server, "ZPAGE k");
    server.write("ZADD k 1.5 b 9 ahead 0.5 a");
    let call = |start: &str| words(&format!("ZPAGE k FOLLOW WITHRANKS WITHKEYS WITHINFO CURSOR {start}"));
    let reply = server.call(&call(&cursor)).unwrap();
    assert_eq!(format!("{:?}", reply.parts()[1]), "[['b', 3, ['k']], ['a', 1, ['k']], ['ahead', 5, ['k']]]");
    let info = reply.parts()[2].parts();
    assert_eq!((&info[1], &info[7]), (&Reply::Integer(6), &reply.parts()[0]));
    assert_eq!(
        server.call(&call(info[5].text())).unwrap().parts()[1].parts(),
        &reply.parts()[1].parts()[1..]
    );
}

#[test]
fn inorder_leaves_late_entries_out_and_keeps_no_history() {
    let mut server = board(3, "");
    assert!(cursor_json(&from_now(&mut server, "ZPAGE k INORDER"))["moment"].is_null());
    assert_eq!(server.histories.size(), Some((0, 0)));
    let mut cursor = from_now(&mut server, "ZPAGE k");
    server.write("ZADD k 0 late 9 ahead");
    assert_eq!(poll(&mut server, "ZPAGE k INORDER", &mut cursor), "['ahead']");
}

#[test]
fn an_entry_that_moves_from_one_key_of_a_merge_to_another_comes_once() {
    let (mut server, merge) = (board(3, ""), "ZMPAGE 2 k j COUNT 1");
    let mut cursor = from_now(&mut server, merge);
    for line in
        ["ZADD j 1 p00001", "ZREM k p00001", "ZADD k 0 new 0 next", "ZADD j 0 new", "ZREMRANGEBYSCORE k 0 0"]
    {
        server.write(line);
    }
    assert_eq!([(); 2].map(|()| poll(&mut server, merge, &mut cursor)), ["['new']", "[]"]);
}

#[test]
fn a_follower_whose_moment_is_gone_goes_on_from_its_position_and_is_counted() {
    let mut server = board(3, "history-seconds 10");
    let mut cursor = from_now(&mut server, "ZPAGE k");
    server.write("ZADD k 0 missed 9 ahead");
    server.wait(20);
    let mut host = server.host();
    host.call(&words(&format!("ZPAGE k FOLLOW CURSOR {cursor}"))).unwrap();
    assert!(host.stats.has_lost_moment);
    assert_eq!(poll(&mut server, "ZPAGE k", &mut cursor), "['ahead']");
    assert_eq!(cursor_json(&cursor)["gap"], true);
    server.write("ZADD k 0 late");
    assert_eq!(poll(&mut server, "ZPAGE k", &mut cursor), "['late']");
    assert!(cursor_json(&cursor)["gap"].is_null());
}

#[test]
fn a_replica_keeps_another_servers_moment_until_it_has_entries() {
    let (mut primary, mut replica) = (board(3, ""), board(3, ""));
    replica.is_replica = true;
    let mut cursor = from_now(&mut primary, "ZPAGE k");
    let first = cursor.clone();
    for server in [&mut replica, &mut primary] {
        assert_eq!((poll(server, "ZPAGE k", &mut cursor), &cursor), ("[]".into(), &first));
    }
    replica.write("ZADD k 9 ahead");
    poll(&mut replica, "ZPAGE k", &mut cursor);
    replica.write("ZADD k 0 late");
    assert_eq!(poll(&mut replica, "ZPAGE k", &mut cursor), "['late']");
}

#[test]
fn late_entries_that_fail_use_the_budget_and_are_not_tested_again() {
    let mut server = board(3, "");
    let (mut cursor, options) = (from_now(&mut server, "ZPAGE k"), "ZPAGE k MATCH x* MAXSCAN 100");
    add_many(&mut server, "k", (0..250).map(|n| Entry::new(0.0, format!("fails{n}"))).collect());
    server.write("ZADD k 0 x 9 x2");
    assert_eq!([(); 3].map(|()| poll(&mut server, options, &mut cursor)), ["[]", "[]", "['x', 'x2']"]);
    let mut host = server.host();
    host.call(&words(&format!("{options} FOLLOW CURSOR {cursor}"))).unwrap();
    assert_eq!(host.stats.examined, 0);
}

#[test]
fn a_follower_outlasts_what_only_snapshots_cannot() {
    let mut server = board(20, "max-scan 10");
    let mut cursor = from_now(&mut server, "ZPAGE k");
    for line in ["ZADD k 18 first", "ZREMRANGEBYRANK k 0 15", "ZADD k 0 second"] {
        server.write(line);
    }
    assert_eq!(poll(&mut server, "ZPAGE k", &mut cursor), "['first', 'second']");
}
