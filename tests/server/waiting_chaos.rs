//! Waiters under everything at once: no crash, no leak, and each entry delivered once.

use std::thread;

use fastrand::Rng;
use harness::{Client, Launch, Protocol, Server, Value, command, is_at_least, parse};

use crate::waiting::now_ms;
use crate::waiting_faults::assert_nothing_is_left;

const ENTRIES: usize = 600;

/// The followers page `a` and `b` in database 0, which only ever gain entries. All else is fair game.
const FOLLOWERS: [&str; 4] = [
    "BZMPAGE 0 3 a b volatile",
    "BZMPAGE 0.02 3 volatile b a DUE MS LAG 3 WITHINFO",
    "BZMPAGE 0 3 a volatile b NOTIN muted COUNT 2",
    "BZMPAGE 0 2 a b MATCH e* DUE MS DISTINCT MAXSCAN 5",
];

fn connect(server: &Server, random: &mut Rng) -> Client {
    let mut client = server.client_in(Protocol::Resp3);
    if is_at_least(7, 2) {
        client.run(random.choice(["CLIENT TRACKING on", "CLIENT TRACKING on BCAST", "PING"]).unwrap());
    }
    client.run("AUTH reader any");
    client
}

fn follow(server: &Server, call: &str, seed: u64) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    let (mut client, mut cursor, mut seen) = (connect(server, &mut random), "0".to_owned(), Vec::new());
    while seen.last() != Some(&format!("e{}", ENTRIES - 1)) {
        client.post(&format!("{call} MIN 1 CURSOR {cursor}"));
        match client.receive() {
            // The page is lost with the connection, and is asked for again.
            _ if random.u8(..40) == 0 => client = connect(server, &mut random),
            Ok(reply) => {
                let mut parts = parse::<Vec<Value>>(reply).into_iter();
                cursor = parse(parts.next().unwrap());
                seen.extend(parse::<Vec<String>>(parts.next().unwrap()));
            }
            Err(error) => assert!(error.starts_with("NOPERM"), "{error}"),
        }
    }
    seen
}

fn disturb(server: &Server, admin: &mut Client, bystanders: &mut Vec<Client>, random: &mut Rng) {
    let (soon, ttl) = (now_ms() + random.u128(..20), random.u8(1..10));
    let lines = match random.u8(..10) {
        0 => format!("ZADD volatile 0 {soon}; PEXPIRE volatile {ttl}"),
        1 => format!("SADD muted nobody; PEXPIRE muted {ttl}"),
        2 => format!("MULTI; ZADD a 0 behind{ttl}; ZADD volatile 0 x; PEXPIRE volatile {ttl}; EXEC"),
        3 => "ACL SETUSER reader resetkeys; ZADD b CH -1 behind; ZADD b CH 0 behind; ACL SETUSER reader ~*"
            .into(),
        4 => "CONFIG SET maxmemory 1; PING; CONFIG SET maxmemory 0".into(),
        5 => format!("SELECT {}; FLUSHDB; SELECT 0", random.u8(1..3)),
        6 => "SWAPDB 1 2".into(),
        7 => format!("SELECT 1; ZADD j {soon} m{ttl}; ZADD k {soon} m{ttl}; PEXPIRE k {ttl}; SELECT 0"),
        _ => {
            let mut client = connect(server, random);
            client.run(&format!("SELECT {}", random.u8(1..3)));
            let options = ["", "DUE MS", "DUE MS LAG 7 WITHINFO", "DUE MS MATCH m1", "NOTIN k"];
            client.post(&format!(
                "BZMPAGE 0.0{} 2 j k CURSOR $ {}",
                ttl / 2,
                random.choice(options).unwrap()
            ));
            bystanders.push(client);
            if bystanders.len() > 8 {
                bystanders.swap_remove(random.usize(..bystanders.len()));
            }
            return;
        }
    };
    lines.split("; ").for_each(|line| _ = admin.send::<Value>(&command(line)));
}

#[test]
#[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
fn waiters_outlast_tracking_expiry_eviction_acl_changes_flushes_swaps_and_disconnects() {
    let config = "maxmemory-policy volatile-random\nappendonly yes\nuser reader on nopass +@all ~*";
    let server = Launch::default().config(config).start();
    thread::scope(|scope| {
        let server = &server;
        let followers: Vec<_> = (0..)
            .zip(FOLLOWERS)
            .map(|(seed, call)| scope.spawn(move || follow(server, call, seed)))
            .collect();
        let (mut admin, mut bystanders, mut random) = (server.client(), Vec::new(), Rng::with_seed(9));
        let start = now_ms() - ENTRIES as u128 / 2;
        for entry in 0..ENTRIES {
            let key = random.choice(["a", "b"]).unwrap();
            admin.run(&format!("ZADD {key} {} e{entry}", start + entry as u128));
            (0..3).for_each(|_| disturb(server, &mut admin, &mut bystanders, &mut random));
        }
        let expected: Vec<String> = (0..ENTRIES).map(|entry| format!("e{entry}")).collect();
        followers.into_iter().for_each(|follower| assert_eq!(follower.join().unwrap(), expected));
    });
    assert_nothing_is_left(&server);
}
