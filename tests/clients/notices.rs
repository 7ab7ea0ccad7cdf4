//! Followers share their connections, and read when they are told of a write.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, sleep};
use std::time::Duration;

use fastrand::Rng;
use harness::{Client, Launch, Server, is_at_least, wait_until};
use serde_json::json;

use crate::adapter::Adapter;
use crate::following::{NO_NOTICES, await_items, await_tracking, connections};
use crate::traces::next_reply;

fn followed(adapter: &mut Adapter) -> Vec<String> {
    let answer = adapter.ask("followed", &[], json!({}));
    serde_json::from_value(answer["items"].clone()).unwrap_or_else(|_| panic!("{answer}"))
}

fn follow_rooms(adapter: &mut Adapter, rooms: usize) {
    let keys = Vec::from_iter((0..rooms).map(|room| format!("room{room}")));
    adapter.exchange(&json!({"do": "follow", "each": true, "keys": keys, "options": {"backlog": 5}}));
}

fn reads(client: &mut Client) -> usize {
    ["evalsha", "evalsha_ro"].iter().map(|name| client.calls(name) as usize).sum()
}

fn many_rooms_share_a_few_connections_and_are_quiet_when_idle(driver: &str) {
    let rooms = if driver == "python_asyncio" { 2000 } else { 200 };
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) =
        (server.client(), Adapter::start(driver, &server, json!({"defaultPool": true})));
    if adapter.lacks("waiting") {
        return assert_eq!(driver, "java_jedis", "only Jedis 3 cannot open another connection");
    }
    (0..rooms).for_each(|room| _ = client.run(&format!("ZADD room{room} 5 first{room}")));
    follow_rooms(&mut adapter, rooms);
    wait_until("all have started", || followed(&mut adapter).len() == rooms);
    await_tracking(&mut client, rooms);
    // Polling would make two reads for each room in this time.
    wait_until("they are quiet", || {
        let before = reads(&mut client);
        sleep(Duration::from_millis(200));
        reads(&mut client) - before < rooms / 10
    });

    // The adapter takes nothing more from a follower that has given this member.
    client.run("ZADD room0 6 stall");
    wait_until("one has stalled", || followed(&mut adapter).len() == rooms + 1);
    (0..rooms).for_each(|room| _ = client.run(&format!("ZADD room{room} {} next{room}", 4 + room % 2 * 3)));
    wait_until("the others have their entries", || followed(&mut adapter).len() == 2 * rooms);
    assert_eq!(BTreeSet::from_iter(followed(&mut adapter)).len(), 2 * rooms);
    assert!(client.info::<usize>("stats", "total_connections_received") <= 20);

    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
    wait_until("the last has closed the shared connections", || {
        client.info::<usize>("clients", "tracking_clients") == 0
            && connections(&mut client, "subscribe").is_empty()
    });
}

fn followers_that_are_cancelled_while_they_wait_are_quiet(driver: &str) {
    let server = Launch::default().tcp().config(NO_NOTICES).start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    follow_rooms(&mut adapter, 50);
    wait_until("all wait", || !is_at_least(7, 0) || connections(&mut client, "bzpage").len() == 50);
    assert_eq!(adapter.ask("cancel", &[], json!({})), json!({}));
    wait_until("their connections are closed", || connections(&mut client, "bzpage").is_empty());
}

/// A proxy that drops this share of the notices, and counts those. It gives its port.
fn dropping(share: f64, server: &Server) -> (u16, Arc<AtomicUsize>) {
    let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port());
    let (own_port, dropped) = (listener.local_addr().unwrap().port(), Arc::<AtomicUsize>::default());
    let (count, random) = (dropped.clone(), Arc::new(Mutex::new(Rng::with_seed(1))));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).ok()?;
            let (mut from, mut to) = (client.try_clone().ok()?, server.try_clone().ok()?);
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            let (count, random) = (count.clone(), random.clone());
            thread::spawn(move || {
                let mut replies = io::BufReader::new(&server);
                _ = (client.set_nodelay(true), server.set_nodelay(true));
                while let Some(reply) = next_reply(&mut replies) {
                    if reply.starts_with(b"*3\r\n$7\r\nmessage") && random.lock().unwrap().f64() < share {
                        count.fetch_add(1, Relaxed);
                    } else {
                        _ = client.write_all(&reply);
                    }
                }
            });
        }
        Some(())
    });
    (own_port, dropped)
}

fn notices_that_are_dropped_at_random_cost_no_entry(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let ((port, dropped), mut client) = (dropping(0.4, &server), server.client());
    let (mut adapter, mut random, mut sent) =
        (Adapter::at_port(driver, port, json!({})), Rng::with_seed(2), Vec::new());
    let keys = Vec::from_iter((0..20).map(|room| format!("room{room}")));
    adapter.exchange(&json!({"do": "follow", "each": true, "keys": keys, "options": {"poll": 10}}));
    await_tracking(&mut client, keys.len());
    for second in 0..2 {
        for _ in 0..100 {
            let (room, member) = (random.choice(&keys).unwrap(), format!("{:08x}", random.u32(..)));
            client.run(&format!("ZADD {room} {} {member}", second - random.i32(0..2)));
            sent.push(member);
            sleep(Duration::from_millis(1));
        }
        wait_until("the followers have the entries", || followed(&mut adapter).len() >= sent.len());
    }
    let mut given = followed(&mut adapter);
    given.sort();
    sent.sort();
    assert_eq!(given, sent);
    assert!(dropped.load(Relaxed) > 5);
}

fn where_no_notice_ever_comes_a_follower_stops_relying_on_them(driver: &str) {
    let server = Launch::default().tcp().start();
    let (mut client, mut adapter) =
        (server.client(), Adapter::at_port(driver, dropping(1.0, &server).0, json!({})));
    adapter.ask("follow", &["k"], json!({"poll": 10}));
    await_tracking(&mut client, 1);
    sleep(Duration::from_millis(300));
    client.run("ZADD k 1 a");
    await_items(&mut adapter, json!(["a"]));
    wait_until("it has given up tracking", || client.info::<usize>("clients", "tracking_clients") == 0);
    wait_until("it waits", || !is_at_least(7, 0) || connections(&mut client, "bzpage").len() == 1);
}

/// The count of the stretch stays as it was, and the follower would read it again only in an hour.
fn an_arrival_that_a_removal_hides_comes_at_its_notice(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    client.run("ZADD k 1 a 3 c");
    adapter.ask("follow", &["k"], json!({"poll": 10, "lookBack": 3_600_000}));
    await_items(&mut adapter, json!(["a", "c"]));
    await_tracking(&mut client, 1);
    wait_until("it has counted again", || client.calls("zcount") > 1);
    client.run_all(&["MULTI", "ZREM k a", "ZADD k 2 b", "EXEC"]);
    await_items(&mut adapter, json!(["a", "c", "b"]));
}

fn a_busy_key_is_not_read_at_each_write(driver: &str) {
    let server = Launch::without_module().tcp().start();
    let (mut client, mut adapter) = (server.client(), Adapter::start(driver, &server, json!({})));
    adapter.ask("follow", &["k"], json!({"min": 0, "inOrder": true, "count": 1000}));
    await_tracking(&mut client, 1);
    let mut writes = 0;
    // A machine that stalls the writer makes the key quiet, so one round that shows it is enough.
    for sign in ["-", ""] {
        wait_until("it asks for far fewer notices than there are writes", || {
            let before = client.calls("exists");
            for _ in 0..300 {
                writes += 1;
                client.run(&format!("ZADD k {sign}{writes} m{writes}"));
                sleep(Duration::from_millis(1));
            }
            client.calls("exists") - before < 60
        });
    }
    let in_range: Vec<String> = client.get("ZRANGE k 0 inf BYSCORE");
    await_items(&mut adapter, in_range.into());
}

every_runtime!(many_rooms_share_a_few_connections_and_are_quiet_when_idle);
for_drivers!([python_asyncio]: followers_that_are_cancelled_while_they_wait_are_quiet);
every_language!(
    notices_that_are_dropped_at_random_cost_no_entry,
    where_no_notice_ever_comes_a_follower_stops_relying_on_them,
    an_arrival_that_a_removal_hides_comes_at_its_notice,
    a_busy_key_is_not_read_at_each_write,
);
