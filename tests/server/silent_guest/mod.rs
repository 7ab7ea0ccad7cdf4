//! The module changes nothing about any other command: a server on which it is at work answers, holds and
//! replicates just what a bare one does.

mod every_command;

use std::collections::BTreeMap;

use fastrand::Rng;
use harness::{Client, Cmd, Launch, Server, Value, command, is_at_least};

use crate::waiting::{can_wait, stat, wait_as};

const DATABASES: u8 = 3;
const KEYS: [&str; 6] = ["z0", "z1", "z2", "a", "b", "c"];

/// Nothing here depends on the clock or on chance. `K` is any key, `Z` one that is mostly a sorted set, `D` a
/// database, `M` a member and `N` a small number.
const COMMANDS: [&str; 45] = [
    "SELECT D",
    "MOVE K D",
    "MOVE Z D",
    "COPY K K DB D",
    "COPY Z Z DB D REPLACE",
    "RENAME K K",
    "RENAMENX Z Z",
    "SWAPDB D D",
    "DEL K",
    "UNLINK K K",
    "EXPIREAT K 1",
    "PEXPIREAT K 99999999999999",
    "PERSIST K",
    "EXISTS K K",
    "TYPE K",
    "DBSIZE",
    "SET K M",
    "GET K",
    "INCR K",
    "HSET K M N",
    "SADD K M",
    "RPUSH K M",
    "LPOP K",
    "XADD K N-N M M",
    "ZADD Z N M N M",
    "ZADD Z N M N M N M N M",
    "ZADD Z GT CH N M",
    "ZADD Z NX XX N M",
    "ZADD Z N",
    "ZINCRBY Z N M",
    "ZINCRBY Z M M",
    "ZREM Z M M",
    "GEOADD Z N N M",
    "ZPOPMIN Z",
    "ZPOPMAX Z N",
    "ZREMRANGEBYRANK Z 0 -N",
    "ZREMRANGEBYSCORE Z N N",
    "ZUNIONSTORE Z 2 Z Z",
    "ZRANGESTORE Z Z 0 N",
    "ZRANGE Z 0 -1 WITHSCORES",
    "WATCH K",
    "MULTI",
    "EXEC",
    "EXEC",
    "DISCARD",
];

fn any_command(random: &mut Rng) -> Cmd {
    let template = *random.choice(&COMMANDS).unwrap();
    let (name, rest) = template.split_once(' ').unwrap_or((template, ""));
    let mut fill = |word: &str| match word {
        "K" => random.choice(KEYS).unwrap().to_owned(),
        "Z" => random.choice(&KEYS[..3]).unwrap().to_string(),
        "D" => random.u8(..DATABASES).to_string(),
        "M" => format!("m{}", random.u8(..12)),
        "N" | "-N" | "N-N" => word.replace('N', &random.u8(1..9).to_string()),
        _ => word.to_owned(),
    };
    let args: Vec<String> = rest.split_whitespace().map(&mut fill).collect();
    match random.u8(..8) {
        0 if !args.is_empty() => {
            let script = "local reply = redis.pcall(unpack(ARGV)) return type(reply) == 'table' and reply.err and 'failed' or reply";
            command("EVAL").arg(script).arg(0).arg(name).arg(args).take()
        }
        _ => command(name).arg(args).take(),
    }
}

fn contents(server: &Server) -> BTreeMap<(u8, String), (Vec<Value>, bool)> {
    let (mut client, mut all) = (server.client(), BTreeMap::new());
    for database in 0..DATABASES {
        client.run(&format!("SELECT {database}"));
        for key in client.get::<Vec<String>>("KEYS *") {
            let digest = client.get(&format!("DEBUG DIGEST-VALUE {key}"));
            let expires = client.get::<i64>(&format!("TTL {key}")) > 0;
            all.insert((database, key), (digest, expires));
        }
    }
    all
}

fn with_replica(launch: Launch) -> [Server; 2] {
    let launch = launch.config(if is_at_least(7, 0) { "enable-debug-command yes" } else { "" });
    let primary = launch.clone().tcp().start();
    let replica = launch.config(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_primary();
    [primary, replica]
}

/// Keeps the module busy with the keys that the commands use. The waiters that it returns must be kept.
fn put_to_work(server: &Server, random: &mut Rng) -> Vec<Client> {
    let (mut client, database) = (server.client(), format!("SELECT {}", random.u8(..DATABASES)));
    client.run(&database);
    let is_expected =
        |error: &String| error.starts_with("WRONGTYPE") || error.starts_with("ERR SNAPSHOT needs Redis");
    for call in [
        "ZPAGE z0 WITHINFO",
        "ZMPAGE 3 z0 z1 z2 FOLLOW MATCH m1*",
        "ZMPAGE 4 z0 z1 a b SNAPSHOT",
        "ZPAGE z2 SNAPSHOT",
    ] {
        let reply = client.try_send(&command(call));
        assert!(reply.as_ref().err().is_none_or(is_expected), "{reply:?}");
    }
    let calls = ["BZPAGE z0 0 CURSOR $", "BZMPAGE 0 2 z1 z2 MATCH none DUE S", "BZPAGE never 0"];
    let start = |call: &str| {
        let mut waiter = server.client();
        waiter.run(&database);
        waiter.post(call);
        waiter
    };
    calls.into_iter().filter(|_| is_at_least(7, 0)).map(start).collect()
}

#[test]
fn seeded_commands_get_the_replies_and_leave_the_data_of_a_bare_server() {
    let (bare, hosts) = (with_replica(Launch::without_module()), with_replica(Launch::default()));
    let mut clients = [&bare[0], &hosts[0]].map(|server| [server.client(), server.client()]);
    let mut random = Rng::with_seed(1);
    for round in 0..40 {
        let _waiters = hosts.each_ref().map(|server| put_to_work(server, &mut random));
        for _ in 0..150 {
            let (sent, sender) = (any_command(&mut random), random.usize(..2));
            let [expected, reply] =
                clients.each_mut().map(|clients| format!("{:?}", clients[sender].try_send(&sent)));
            assert_eq!(reply, expected, "round {round}: {}", sent.get_packed_command().escape_ascii());
        }
        for server in [&bare[0], &hosts[0]] {
            // After a new ID the replica needs a full resync.
            let lines = match round % 10 {
                3 => "DEBUG RELOAD NOFLUSH MERGE",
                6 => "DEBUG RELOAD",
                9 => "DEBUG CHANGE-REPL-ID; CLIENT KILL TYPE replica",
                _ => "PING",
            };
            lines.split("; ").for_each(|line| _ = server.client().run(line));
        }
        [&bare[0], &hosts[0]].into_iter().for_each(Server::await_replica);
        let expected = contents(&bare[0]);
        assert!(
            [&bare[1], &hosts[0], &hosts[1]].into_iter().all(|server| contents(server) == expected),
            "round {round}"
        );
    }
    assert!(hosts.iter().all(|server| stat(server, "pages") > 0 && stat(server, "panics") == 0));
}

#[test]
fn a_client_stays_in_its_database_after_move_and_copy_once_a_call_has_waited() {
    let server = Server::start();
    let _waiter = can_wait(&server).then(|| wait_as(&server, server.client(), "BZPAGE z 0"));
    for transfer in ["MOVE k 1", "COPY k k DB 1"] {
        let mut client = server.client();
        for line in ["FLUSHALL", "SET k 1", transfer, "SET mine 1"] {
            client.run(line);
        }
        assert!(server.client().get::<bool>("EXISTS mine"), "{transfer}");
    }
}
