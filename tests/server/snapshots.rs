//! Walks over scores that move.

use harness::{Client, Entry, Launch, Server, Value, Way, command, entries, is_at_least};

pub fn players(len: u32) -> Vec<Entry> {
    (0..len).map(|n| Entry::new(n.into(), format!("p{n}"))).collect()
}

/// The rest of a walk, with `between` run before each page.
pub fn rest(
    client: &mut Client,
    call: &str,
    cursor: &str,
    mut between: impl FnMut(&mut Client),
) -> Result<Vec<Entry>, String> {
    let (mut cursor, mut seen) = (cursor.to_owned(), Vec::new());
    loop {
        between(client);
        let reply = client.try_send(&command(&format!("{call} SNAPSHOT WITHSCORES CURSOR {cursor}")))?;
        let page: Value;
        (cursor, page) = harness::parse(reply);
        seen.extend(entries(page));
        if cursor == "0" {
            return Ok(seen);
        }
    }
}

#[test]
#[ignore = "needs history"]
fn a_live_ranking_keeps_its_old_scores_and_ranks() {
    let server = Server::start();
    server.client().run("ZADD board 3 a 2 b 1 c");
    let (mut cursor, mut seen) = ("0".to_owned(), Vec::new());
    for _ in 0..3 {
        let page: Vec<(String, u8, u8)>;
        (cursor, page) = server
            .client()
            .get(&format!("ZPAGE board REV COUNT 1 SNAPSHOT WITHSCORES WITHRANKS CURSOR {cursor}"));
        seen.extend(page);
        server.client().run("ZADD board 9 c 0 a");
    }
    assert_eq!((seen, &*cursor), (vec![("a".into(), 3, 0), ("b".into(), 2, 1), ("c".into(), 1, 2)], "0"));
}

#[test]
#[ignore = "needs history"]
fn on_a_busy_board_every_player_is_seen_once() {
    let server = Server::start();
    let (mut client, mut random, board) = (server.client(), fastrand::Rng::with_seed(1), players(100_000));
    client.add("board", &board);
    let mut is_open = false;
    let seen = rest(&mut client, "ZPAGE board REV COUNT 200", "0", |client| {
        for _ in 0..if std::mem::replace(&mut is_open, true) { 40 } else { 0 } {
            client.run(&format!("ZINCRBY board {} p{}", random.u16(..), random.u32(..100_000)));
        }
    });
    assert!(seen.unwrap().iter().eq(board.iter().rev()));
}

#[test]
#[ignore = "needs history"]
fn an_export_gets_what_is_trimmed_under_it() {
    let server = Server::start();
    let (mut client, feed, mut next) = (server.client(), players(1000), 1000);
    client.add("feed", &feed);
    let (cursor, _): (String, Value) = client.get("ZPAGE feed SNAPSHOT COUNT 1");
    let seen = rest(&mut client, "ZPAGE feed", &cursor, |client| {
        for _ in 0..30 {
            for line in
                ["MULTI", &format!("ZADD feed {next} p{next}"), "ZREMRANGEBYRANK feed 0 -1001", "EXEC"]
            {
                client.run(line);
            }
            next += 1;
        }
    });
    assert_eq!(seen.unwrap(), feed[1..]);
}

#[test]
#[ignore = "needs history"]
fn a_snapshot_is_opened_and_read_in_a_transaction_or_a_script() {
    let server = Server::start();
    let mut client = server.client();
    client.add("k", &players(3));
    let script = "local first = redis.call('ZPAGE', 'k', 'SNAPSHOT', 'COUNT', 1) redis.call('ZADD', 'k', -1, 'p2') \
        return redis.call('ZPAGE', 'k', 'SNAPSHOT', 'CURSOR', first[1])[2]";
    assert_eq!(client.send::<Vec<String>>(command("EVAL").arg(script).arg(0)), ["p1", "p2"]);

    for line in
        ["MULTI", "ZADD k 5 before", "ZPAGE k SNAPSHOT COUNT 2", "ZADD k 9 after -9 p1", "ZPOPMAX k 2"]
    {
        client.run(line);
    }
    let (cursor, _): (String, Value) = harness::parse(client.get::<Vec<Value>>("EXEC").remove(1));
    assert_eq!(
        rest(&mut client, "ZPAGE k", &cursor, |_| {}).unwrap(),
        [Entry::new(1.0, "p1"), Entry::new(5.0, "before")]
    );
}

fn where_there_is_no_history_it_says_what_is_needed(way: Way) {
    let server =
        if way == Way::Module { Launch::with_module_args("max-history-bytes 0") } else { Launch::by(way) }
            .start();
    let needed = match way {
        Way::Script => "the module",
        Way::Module if is_at_least(7, 2) => "history",
        Way::Module => "Redis 7.2",
    };
    let mut client = server.client();
    assert!(client.error("ZPAGE k snapshot").starts_with(&format!("ERR SNAPSHOT needs {needed}")));
    assert!(client.error("ZPAGE k SNAPSHOT FOLLOW").starts_with("ERR syntax error"));
    assert!(way == Way::Script || client.error("BZPAGE k 0 SNAPSHOT").starts_with("ERR syntax error"));
}

both_ways!(where_there_is_no_history_it_says_what_is_needed,);
