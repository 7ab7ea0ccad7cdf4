//! `CHANGES` where the server itself matters: waiting, RESP3, ACLs, databases and slots.

use harness::{
    Client, Cluster, Launch, Protocol, Server, Value, Way, command, is_at_least, parse, wait_until,
};

use crate::like_built_in_reads::replica_of;
use crate::waiting::{stat, wait};

type Rows = Vec<(String, Option<f64>)>;

fn rows(reply: Value) -> Rows {
    let rows: Vec<Vec<Value>> = parse(parse::<Vec<Value>>(reply).remove(1));
    rows.into_iter().map(|row| (parse(row[0].clone()), parse(row[1].clone()))).collect()
}

fn only(rows: &[(&str, Option<f64>)]) -> Rows {
    rows.iter().map(|&(member, score)| (member.into(), score)).collect()
}

fn listed(client: &mut Client, key: &str) -> String {
    client.get::<(String, Value)>(&format!("ZPAGE {key} CHANGES COUNT 1000")).0
}

#[test]
fn a_server_without_history_says_what_it_needs() {
    let server = Launch::with_module_args("max-history-bytes 0").start();
    let need = if is_at_least(7, 2) { "ERR CHANGES needs history" } else { "ERR CHANGES needs Redis 7.2" };
    assert!(server.client().error("ZPAGE k CHANGES").starts_with(need));
    let script = Launch::by(Way::Script).start();
    assert!(script.client().error("ZPAGE k CHANGES").starts_with("ERR CHANGES needs the module"));
}

#[test]
#[ignore = "needs history"]
fn any_way_for_an_entry_to_go_wakes_a_waiter_on_a_primary_and_on_its_replica() {
    let (primary, replica) = replica_of(Launch::default(), Way::Module);
    let mut client = primary.client();
    for write in [
        "ZREM k a",
        "ZADD k 9 a",
        "ZPOPMIN k",
        "BZPOPMAX k 0",
        "ZREMRANGEBYSCORE k 0 5",
        "DEL k",
        "UNLINK k",
        "RENAME k other",
        "MOVE k 1",
        "PEXPIREAT k 1",
        "ZUNIONSTORE k 1 missing",
    ] {
        client.run_all(&["FLUSHALL", "ZADD k 1 a"]);
        primary.await_replica();
        let waiters = [&primary, &replica].map(|server| wait(server, "BZPAGE k 0 CHANGES MAX 5 CURSOR $"));
        client.run(write);
        for mut waiter in waiters {
            assert_eq!(rows(waiter.receive().unwrap()), only(&[("a", None)]), "{write}");
        }
    }

    client.run("ZADD k 1 a");
    let mut waiter = wait(&primary, "BZPAGE k 0 CHANGES CURSOR $");
    client.run("PEXPIRE k 20");
    assert_eq!(rows(waiter.receive().unwrap()), only(&[("a", None)]));
}

#[test]
#[ignore = "needs history"]
fn a_pop_that_was_blocked_is_a_removal() {
    let server = Server::start();
    let (mut client, mut worker) = (server.client(), server.client());
    let cursor = listed(&mut client, "jobs");
    worker.post("BZPOPMIN jobs 0");
    wait_until("the worker waits", || client.info::<usize>("clients", "blocked_clients") == 1);
    client.run("ZADD jobs 1 a 2 b");
    let mut page = rows(client.run(&format!("ZPAGE jobs CHANGES CURSOR {cursor}")));
    page.retain(|(_, score)| score.is_some());
    assert_eq!(page, only(&[("b", Some(2.0))]));
}

#[test]
#[ignore = "needs history"]
fn each_way_to_lose_history_gives_the_error_to_a_call_and_to_a_waiter() {
    let launch = Launch::with_module_args("max-scan 2").config("enable-debug-command yes");
    let mut server = launch.config("rename-command ZINCRBY GROW").start();
    let mut client = server.client();
    let ways = [
        ("FLUSHDB", "flushed"),
        ("SWAPDB 0 1", "swapped"),
        ("DEBUG RELOAD", ""),
        ("ZREMRANGEBYRANK k 0 2", "zpage.max-scan"),
        ("DEL k", "zpage.max-scan"),
        ("ZREM k a b; ZADD j 1 x; RENAME j k", ""),
        ("GROW k 1 a", "not seen coming"),
        ("CLIENT PAUSE 100 WRITE; ZADD k 9 a", "not seen coming"),
        (
            "PEXPIRE k 999999; CONFIG SET maxmemory-policy volatile-random maxmemory 100000; PING; CONFIG SET maxmemory 0",
            "",
        ),
        ("CONFIG SET zpage.max-history-bytes 0", "zpage.max-history-bytes"),
    ];
    for (lines, cause) in ways {
        client.run_all(&["FLUSHALL", "ZADD k 1 a 2 b 3 c 4 d"]);
        let cursor = listed(&mut client, "k");
        let mut waiter = wait(&server, &format!("BZPAGE k 0 CHANGES MAXSCAN 2 MIN 100 CURSOR {cursor}"));
        lines.split("; ").for_each(|line| _ = client.run(line));
        let replies =
            [waiter.receive(), client.try_send(&command(&format!("ZPAGE k CHANGES CURSOR {cursor}")))];
        for reply in replies {
            let is_told = |error: &String| error.starts_with("ERR history lost, ") && error.contains(cause);
            assert!(reply.as_ref().is_err_and(is_told), "{lines}: {reply:?}");
        }
    }
    assert_eq!(stat(&server, "history_lost"), 2 * ways.len());

    client.run("CONFIG SET zpage.max-history-bytes 1000000");
    let cursor = listed(&mut client, "k");
    client.run("SELECT 1");
    assert!(client.error(&format!("ZPAGE k CHANGES CURSOR {cursor}")).starts_with("ERR history lost"));
    server.kill_and_restart();
    assert!(server.client().error(&format!("ZPAGE k CHANGES CURSOR {cursor}")).contains("before a restart"));
}

#[test]
#[ignore = "needs history"]
fn a_key_that_moves_to_another_node_is_not_taken_for_deleted() {
    let cluster = Cluster::start(Way::Module);
    let (home, away) = (&cluster.nodes[0], &cluster.nodes[1]);
    home.client().run("ZADD {b} 1 a");
    let call = format!("ZPAGE {{b}} CHANGES CURSOR {}", listed(&mut home.client(), "{b}"));
    let mut waiter = wait(home, "BZPAGE {b} 0 CHANGES CURSOR $");
    let migration = cluster.migrate("{b}");
    migration.move_key("{b}");
    let error = waiter.receive().unwrap_err();
    assert!(["TRYAGAIN", "ASK", "MOVED"].iter().any(|start| error.starts_with(start)), "{error}");
    migration.finish();
    assert!(away.client().error(&call).starts_with("ERR history lost"));
    cluster.migrate("{b}").finish();
    assert!(home.client().error(&call).starts_with("ERR history lost"));
}

#[test]
#[ignore = "needs history"]
fn a_waiter_that_has_lost_access_is_told_of_no_removal() {
    let server = Server::start();
    let (mut admin, mut waiter) = (server.client(), server.client());
    admin.run_all(&["ZADD k 1 a", "ACL SETUSER app on nopass +@read ~k"]);
    waiter.run("AUTH app any");
    waiter.post("BZPAGE k 0 CHANGES CURSOR $");
    wait_until("it waits", || stat(&server, "waiters") == 1);
    admin.run_all(&["ACL SETUSER app resetkeys", "DEL k"]);
    assert!(waiter.receive().unwrap_err().starts_with("NOPERM"));
}

#[test]
#[ignore = "needs history"]
fn in_resp3_a_score_is_a_double_and_the_info_a_map_and_a_transaction_does_not_wait() {
    let server = Server::start();
    let (mut client, text) = (server.client_in(Protocol::Resp3), |text: &str| Value::BulkString(text.into()));
    client.run_all(&["ZADD k 1 a", "SET v:a x"]);
    let cursor = listed(&mut client, "k");
    let call = format!("BZPAGE k 0 CHANGES GET v:* WITHINFO CURSOR {cursor}");
    let info = Value::Map(vec![(text("has_next"), Value::Int(0))]);
    let idle = client.try_send_in_multi(&command(&call)).unwrap();
    assert_eq!(idle, Value::Array(vec![text(&cursor), Value::Array(Vec::new()), info.clone()]));

    client.run_all(&["ZREM k a", "ZADD k 1.5 b"]);
    let rows = [vec![text("a"), Value::Nil, text("x")], vec![text("b"), Value::Double(1.5), Value::Nil]];
    assert_eq!(client.get::<Vec<Value>>(&call)[1..], [Value::Array(rows.map(Value::Array).into()), info]);
}

#[test]
#[ignore = "needs history"]
fn readers_of_all_three_kinds_share_a_key() {
    let server = Server::start();
    let (mut client, calls) =
        (server.client(), ["SNAPSHOT", "FOLLOW", "CHANGES"].map(|walk| format!("ZPAGE k {walk}")));
    client.run("ZADD k 1 a 2 b 3 c");
    let mut cursors =
        calls.each_ref().map(|call| client.get::<(String, Value)>(&format!("{call} COUNT 1")).0);
    cursors[1] = client.get::<(String, Value)>("ZPAGE k FOLLOW").0;
    cursors[2] = listed(&mut client, "k");
    for round in 0..20 {
        client.run(&format!("ZADD k 0 late{round} {} b", 10 + round));
        client.run(&format!("ZREM k c late{}", round - 1));
        let [snapshot, follower, changes] =
            [0, 1, 2].map(|n| client.run(&format!("{} CURSOR {}", calls[n], cursors[n])));
        assert_eq!(parse::<(String, Vec<String>)>(snapshot).1, ["b", "c"]);
        let members: Vec<String>;
        (cursors[1], members) = parse(follower);
        assert_eq!(members, [&format!("late{round}"), "b"]);
        let gone = if round == 0 { "c".into() } else { format!("late{}", round - 1) };
        let expected =
            [(&*format!("late{round}"), Some(0.0)), ("b", Some(f64::from(10 + round))), (&gone, None)];
        assert_eq!(rows(changes.clone()), only(&expected));
        cursors[2] = parse::<(String, Value)>(changes).0;
    }
    assert_eq!(stat(&server, "history_keys"), 1);
}
