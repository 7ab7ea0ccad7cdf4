//! History under its default limit: many rooms with a follower each, and one busy board under a snapshot.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use harness::{Client, Entry, Server, Value, command, is_at_least, parse};

use crate::meter::{Meter, print_header, print_row};

const BOARD: usize = 1_000_000;
const BATCH: usize = 5000;
const IDLE: Duration = Duration::from_secs(10);

pub fn scale(meter: &mut Meter) {
    if !is_at_least(7, 2) {
        return println!("This server has no history.");
    }
    print_header(&[
        "Rooms",
        "With a history",
        "Bytes for each",
        "After its first late entry",
        "Late entries that come",
        "A poll, µs",
        "Idle, % of a core",
    ]);
    for (label, rooms) in [("8,000", 8000), ("80,000", 80_000), ("800,000", 800_000)] {
        print_row(label, follow_rooms(rooms));
    }
    println!();
    outlast_writes(meter);
}

/// What history counts, and what the server has allocated.
fn memory(client: &mut Client) -> [f64; 2] {
    [client.info("zpage", "zpage_history_bytes"), client.info("memory", "used_memory")]
}

fn for_rooms(client: &mut Client, rooms: usize, line: impl Fn(usize) -> String) -> Vec<Value> {
    let mut replies = Vec::new();
    for first in (0..rooms).step_by(BATCH) {
        let lines = Vec::from_iter((first..rooms.min(first + BATCH)).map(&line));
        client.post_all(&Vec::from_iter(lines.iter().map(String::as_str)));
        replies.extend(lines.iter().map(|line| client.receive().expect(line)));
    }
    replies
}

fn follow_rooms(rooms: usize) -> [f64; 6] {
    let server = Server::start();
    let (mut client, mut meter) = (server.client(), Meter::new(&server));
    let pages = |replies: Vec<Value>| Vec::from_iter(replies.into_iter().map(parse::<(String, Vec<String>)>));
    for_rooms(&mut client, rooms, |room| format!("ZADD room:{room:06} 1000 first"));
    let first = pages(for_rooms(&mut client, rooms, |room| format!("ZPAGE room:{room:06} FOLLOW")));
    let (histories, [idle_bytes, _]) =
        (client.info::<f64>("zpage", "zpage_history_keys"), memory(&mut client));

    let poll = |room: usize| format!("ZPAGE room:{room:06} FOLLOW CURSOR {}", first[room].0);
    let polls = Vec::from_iter((0..8000).map(|n| poll(n * (rooms / 8000))));
    let poll_micros = polls.chunks(1000).map(|polls| meter.time_once(polls)).sum::<f64>() / 8000.0;
    for_rooms(&mut client, rooms, |room| format!("ZADD room:{room:06} 999 message:{room:09}"));
    let [late_bytes, _] = memory(&mut client);
    let come = pages(for_rooms(&mut client, rooms, poll)).iter().filter(|(_, page)| !page.is_empty()).count();

    let (start, before) = (Instant::now(), meter.cpu_seconds());
    thread::sleep(IDLE);
    let idle_share = (meter.cpu_seconds() - before) / start.elapsed().as_secs_f64();
    [histories, idle_bytes / histories, late_bytes / histories, come as f64, poll_micros, 100.0 * idle_share]
}

fn outlast_writes(meter: &mut Meter) {
    let (mut random, member) = (Rng::with_seed(1), |n: usize| format!("player:{n:010}"));
    let board = Vec::from_iter((0..BOARD).map(|n| Entry::new(random.u32(..100_000_000).into(), member(n))));
    meter.client.add("board", &board);
    let (cursor, _): (String, Value) = meter.client.get("ZPAGE board SNAPSHOT");
    let next = command(&format!("ZPAGE board SNAPSHOT CURSOR {cursor}"));
    let (expected, before) = (meter.client.try_send(&next), memory(&mut meter.client));

    let (mut is_changed, mut writes, mut rows) = (vec![false; BOARD], 0, Vec::new());
    loop {
        let players = Vec::from_iter((0..BATCH).map(|_| random.usize(..BOARD)));
        players.iter().for_each(|&player| is_changed[player] = true);
        let increment = |player| format!("ZINCRBY board {} {}", random.u32(1..100_000), member(player));
        meter.time_once(&Vec::from_iter(players.into_iter().map(increment)));
        match meter.client.try_send(&next) {
            Err(error) => break assert!(error.contains("max-history-bytes"), "{error}"),
            page => assert_eq!(page, expected),
        }
        writes += BATCH;
        if [50_000, 500_000].contains(&writes) {
            let changed = is_changed.iter().filter(|&&is_changed| is_changed).count() as f64;
            let [counted, used] = memory(&mut meter.client);
            rows.push((writes, [changed, (counted - before[0]) / changed, (used - before[1]) / changed]));
        }
    }
    print_header(&[
        "Writes to a board of a million",
        "Members changed",
        "Bytes counted for each",
        "Bytes used",
    ]);
    rows.into_iter().for_each(|(writes, row)| print_row(&format!("{},000", writes / 1000), row));
    println!("\nThe snapshot lasts for {:.2} million writes.", writes as f64 / 1e6);
}
