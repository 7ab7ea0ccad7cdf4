//! Snapshots and late entries: what their pages cost, and what history adds to other commands.

use fastrand::Rng;
use harness::{Client, Entry, Launch, Server, Value, entries, is_at_least, parse};

use crate::meter::{Meter, Recorder, Tape, median, print_header, print_row};

const PLAYERS: usize = 100_000;
const CHANGES: usize = 50_000;
const PAGES: usize = 1000;

fn board(random: &mut Rng) -> Vec<Entry> {
    (0..PLAYERS).map(|n| Entry::new(random.u32(..10_000_000).into(), format!("player:{n:06}"))).collect()
}

fn increments(key: &str, count: usize, random: &mut Rng) -> Vec<String> {
    (0..count)
        .map(|_| format!("ZINCRBY {key} {} player:{:06}", random.u32(1..100_000), random.usize(..PLAYERS)))
        .collect()
}

/// Microseconds of server CPU for each of the commands.
pub fn time_each(meter: &mut Meter, lines: &[String]) -> f64 {
    lines.chunks(5000).map(|chunk| meter.time_once(chunk)).sum::<f64>() / lines.len() as f64
}

pub fn first_cursor(client: &mut Client, call: &str) -> String {
    client.get::<(String, Value)>(call).0
}

fn history_bytes(client: &mut Client) -> f64 {
    client.info("zpage", "zpage_history_bytes")
}

/// The cursors of one walk, in its order.
pub fn walk(client: &mut Client, call: &str, first: String) -> Vec<String> {
    std::iter::successors(Some(first), |cursor| {
        Some(first_cursor(client, &format!("{call} CURSOR {cursor}")))
    })
    .take(PAGES)
    .collect()
}

pub fn pages(meter: &mut Meter, call: &str, cursors: &[String]) -> Tape {
    meter.record(cursors, |server, cursor| assert_full(server, &format!("{call} CURSOR {cursor}")))
}

fn assert_full(server: &mut Recorder, call: &str) {
    let (_, items): (String, Vec<Value>) = parse(server.run(call));
    assert!(items.len() == 20 || items.len() == 40, "{call}");
}

fn compare_row(meter: &mut Meter, label: &str, tapes: [Tape; 2]) {
    let [beside, cost] = meter.compare(tapes);
    print_row(label, [beside.micros, cost.micros, cost.ratio]);
}

pub fn snapshots(meter: &mut Meter) {
    if !is_at_least(7, 2) {
        return println!("This server has no history.");
    }
    let (mut random, call) = (Rng::with_seed(1), "ZPAGE board REV WITHSCORES");
    let snapshot = format!("{call} SNAPSHOT");
    meter.client.add("board", &board(&mut random));
    let copy = entries(meter.client.run("ZRANGE board 20 39 REV WITHSCORES"));
    let first = first_cursor(&mut meter.client, &snapshot);

    print_header(&["Work", "Live, µs", "Snapshot, µs", "Multiple"]);
    let mut sizes = Vec::new();
    for (changes, more) in [("50,000", CHANGES), ("500,000", 9 * CHANGES)] {
        time_each(meter, &increments("board", more, &mut random));
        sizes.push(history_bytes(&mut meter.client));
        assert_eq!(
            entries(meter.client.get::<(String, Value)>(&format!("{snapshot} CURSOR {first}")).1),
            copy
        );
        let live_first = first_cursor(&mut meter.client, call);
        let cursors =
            [walk(&mut meter.client, call, live_first), walk(&mut meter.client, &snapshot, first.clone())];
        for (option, label) in [("", ""), (" WITHRANKS", " `WITHRANKS`")] {
            let tapes = [(call, 0), (&snapshot, 1)]
                .map(|(call, n)| pages(meter, &format!("{call}{option}"), &cursors[n]));
            compare_row(meter, &format!("A page{label} after {changes} changes"), tapes);
        }
        // A replay finds each count where the recording left it, so a walk's own cost is timed once, further on.
        let once = [(call, 0), (&snapshot, 1)].map(|(call, n)| {
            let further = walk(&mut meter.client, call, cursors[n][PAGES - 1].clone());
            let start = if more == CHANGES {
                further
            } else {
                walk(&mut meter.client, call, further[PAGES - 1].clone())
            };
            time_each(
                meter,
                &Vec::from_iter(start.iter().map(|cursor| format!("{call} WITHRANKS CURSOR {cursor}"))),
            )
        });
        print_row(
            &format!("The same, each page for the first time, after {changes}"),
            [once[0], once[1], once[1] / once[0]],
        );
    }
    let tapes =
        [call, &snapshot].map(|call| meter.record(&[(); PAGES], |server, ()| assert_full(server, call)));
    compare_row(meter, "A first page, which opens the snapshot", tapes);

    // Each reader opens at another moment, and goes on at another depth.
    meter.client.run("FLUSHALL");
    meter.client.add("board", &board(&mut random));
    let mut readers = Vec::new();
    for reader in 0..1000 {
        readers.push(first_cursor(&mut meter.client, &format!("{snapshot} OFFSET {}", reader * 90)));
        time_each(meter, &increments("board", CHANGES / 1000, &mut random));
    }
    sizes.push(history_bytes(&mut meter.client));
    let live = Vec::from_iter(
        (0..1000).map(|reader| first_cursor(&mut meter.client, &format!("{call} OFFSET {}", reader * 90))),
    );
    let tapes = [pages(meter, call, &live), pages(meter, &snapshot, &readers)];
    compare_row(meter, "A page for each of 1,000 readers of other moments", tapes);
    let copying =
        median((0..5).map(|_| meter.time_once(&["ZRANGESTORE copy board 0 -1".into(), "DEL copy".into()])));
    println!("\n`ZRANGESTORE` of the board and deleting the copy: {:.1} ms\n", copying / 1000.0);

    print_header(&["History", "MB", "Bytes for each change"]);
    for (label, bytes, changes) in [
        ("One snapshot, 50,000 changes", sizes[0], CHANGES),
        ("One snapshot, 500,000 changes", sizes[1], 10 * CHANGES),
        ("1,000 snapshots, 50,000 changes", sizes[2], CHANGES),
    ] {
        print_row(label, [bytes / 1e6, bytes / changes as f64]);
    }
    println!();
    other_commands(&mut random);
}

/// Runs the same commands on a server with no history and on one with a snapshot, in turns.
fn other_commands(random: &mut Rng) {
    let servers = [(); 2].map(|()| Launch::default().config("activerehashing no").start());
    let mut meters = servers.each_ref().map(Meter::new);
    let players = board(random);
    print_header(&["Command", "No history, µs", "With a snapshot, µs", "Multiple"]);
    for (label, key) in [
        ("`ZINCRBY` on the key", "board"),
        ("`ZINCRBY` on another key", "other"),
        ("`GET`", "GET"),
        ("`SET`", "SET"),
    ] {
        let rounds = Vec::from_iter((0..11).map(|_| {
            // With a new snapshot, each member's next change must be recorded again.
            meters.iter_mut().for_each(|meter| meter.client.run_all(&["FLUSHDB", "SET text value"]));
            meters
                .iter_mut()
                .for_each(|meter| meter.client.add(if key == "other" { key } else { "board" }, &players));
            meters[1].client.run("ZPAGE board SNAPSHOT");
            await_little_history(&servers[1]);
            let lines = match key {
                "GET" => vec!["GET text".to_owned(); CHANGES],
                "SET" => vec!["SET text value".to_owned(); CHANGES],
                _ => increments(key, CHANGES, random),
            };
            let chunks = lines
                .chunks(5000)
                .map(|chunk| meters.each_mut().map(|meter| meter.time_once(chunk) / CHANGES as f64));
            chunks.fold([0.0; 2], |sums, times| [sums[0] + times[0], sums[1] + times[1]])
        }));
        let [bare, watched] = [0, 1].map(|n| median(rounds.iter().map(|round| round[n])));
        print_row(label, [bare, watched, median(rounds.iter().map(|round| round[1] / round[0]))]);
    }
}

/// Freeing what an earlier round left would be charged to the next.
fn await_little_history(server: &Server) {
    harness::wait_until("the old changes are freed", || history_bytes(&mut server.client()) < 100_000.0);
}

pub fn late(meter: &mut Meter) {
    if !is_at_least(7, 2) {
        return println!("This server has no history.");
    }
    let mut random = Rng::with_seed(1);
    meter.client.add("feed", &board(&mut random));
    print_header(&["Poll", "`INORDER`, µs", "With history, µs", "Multiple"]);
    let calls = ["ZPAGE feed FOLLOW INORDER WITHSCORES", "ZPAGE feed FOLLOW WITHSCORES"];
    let cursors = calls.map(|call| first_cursor(&mut meter.client, &format!("{call} CURSOR $")));
    let tapes = [0, 1].map(|n| {
        let call = format!("{} CURSOR {}", calls[n], cursors[n]);
        meter.record(&[(); PAGES], |server, ()| {
            assert_eq!(parse::<(String, Vec<Value>)>(server.run(&call)).0, cursors[n])
        })
    });
    compare_row(meter, "Idle", tapes);

    let appends = Vec::from_iter((0..CHANGES).map(|n| format!("ZADD feed {} new:{n}", 20_000_000 + n)));
    time_each(meter, &appends);
    let after_appends = history_bytes(&mut meter.client);
    let tapes = [0, 1].map(|n| pages(meter, calls[n], &vec![cursors[n].clone(); PAGES]));
    compare_row(meter, "20 entries ahead", tapes);

    time_each(
        meter,
        &Vec::from_iter((0..CHANGES).map(|n| format!("ZADD feed {} late:{n}", random.u32(..9_000_000)))),
    );
    let late = walk(&mut meter.client, calls[1], cursors[1].clone());
    let tapes = [pages(meter, calls[0], &vec![cursors[0].clone(); PAGES]), pages(meter, calls[1], &late)];
    compare_row(meter, "20 late entries, beside 20 ahead", tapes);
    let per_entry = (history_bytes(&mut meter.client) - after_appends) / CHANGES as f64;
    println!(
        "\nHistory after 50,000 appends: {after_appends} bytes. For each late entry: {per_entry:.0} bytes."
    );
}
