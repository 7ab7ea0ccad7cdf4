//! `CHANGES`: a page of it beside a plain one, and beside reading the key again.

use fastrand::Rng;
use harness::{Entry, Value, is_at_least, parse};

use crate::history::{first_cursor, pages, time_each, walk};
use crate::meter::{Meter, median, print_header, print_row};

const PLAIN: &str = "ZPAGE board WITHSCORES";
const IN_ORDER: &str = "ZPAGE board WITHSCORES FOLLOW INORDER";
const CHANGES: &str = "ZPAGE board CHANGES";

pub fn changes(meter: &mut Meter) {
    if !is_at_least(7, 2) {
        return println!("This server has no history.");
    }
    print_header(&[
        "Entries; backlog",
        "A plain page, µs",
        "20 changes, × that",
        "An idle poll with `INORDER`, µs",
        "With `CHANGES`, × that",
        "A `ZRANGE` of the key, ms",
    ]);
    for (label, entries, backlog) in [
        ("100,000; 30,000", 100_000, 30_000),
        ("1,000,000; 30,000", 1_000_000, 30_000),
        ("1,000,000; 300,000", 1_000_000, 300_000),
    ] {
        print_row(label, measure(meter, entries, backlog));
    }
}

fn measure(meter: &mut Meter, entries: usize, backlog: usize) -> [f64; 5] {
    let (mut random, member) = (Rng::with_seed(1), |n: usize| format!("player:{n:07}"));
    let board = Vec::from_iter((0..entries).map(|n| Entry::new(random.u32(..100_000_000).into(), member(n))));
    meter.client.run("FLUSHALL");
    meter.client.add("board", &board);
    let start = first_cursor(&mut meter.client, &format!("{CHANGES} CURSOR $"));
    let write = |n: usize| match n % 10 {
        0 => format!("ZREM board {}", member(random.usize(..entries))),
        _ => format!("ZINCRBY board {} {}", random.u32(1..100_000), member(random.usize(..entries))),
    };
    time_each(meter, &Vec::from_iter((0..backlog).map(write)));

    let plain_start = first_cursor(&mut meter.client, PLAIN);
    let tapes = [(PLAIN, plain_start), (CHANGES, start)].map(|(call, start)| {
        let cursors = walk(&mut meter.client, call, start);
        pages(meter, call, &cursors)
    });
    let [plain, changes] = meter.compare(tapes);

    let tapes = [IN_ORDER, CHANGES].map(|call| {
        let cursor = first_cursor(&mut meter.client, &format!("{call} CURSOR $"));
        let poll = format!("{call} CURSOR {cursor}");
        meter.record(&[(); 1000], |server, ()| {
            assert_eq!(parse::<(String, Vec<Value>)>(server.run(&poll)).0, cursor)
        })
    });
    let [in_order, idle] = meter.compare(tapes);
    let again = median((0..5).map(|_| meter.time_once(&["ZRANGE board 0 -1 WITHSCORES".into()])));
    [plain.micros, changes.ratio, in_order.micros, idle.ratio, again / 1000.0]
}
