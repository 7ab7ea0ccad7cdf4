//! Reads a million pages under writers, then walks through snapshots, and follows a growing feed. Fails if any entry was mishandled.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use harness::{
    Audit, Client, Entry, Server, Value, Walk, entries, follow_writers, is_at_least, stable_entries,
    with_lag, with_writers,
};

const PAGES: usize = 1_000_000;
const LEN: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const CALLS: [&str; 3] = ["ZPAGE a COUNT 3", "ZPAGE a PIN COUNT 20", "ZMPAGE 2 a b COUNT 7"];
const FOLLOWING_TIME: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Tally {
    walks: usize,
    pages: usize,
    wrong: Audit,
}

impl Tally {
    fn walk_every_way(&mut self, client: &mut Client, stable: &[Entry]) {
        for mut walk in CALLS.into_iter().flat_map(Walk::every_way) {
            walk.finish(client);
            self.walks += 1;
            self.pages += walk.pages();
            let Audit { lost, repeated, out_of_order } = walk.audit(stable);
            self.wrong.lost += lost;
            self.wrong.repeated += repeated;
            self.wrong.out_of_order += out_of_order;
        }
    }
}

/// Leaves only the stable entries, so that readings compare, and gives the server's memory.
fn reset(client: &mut Client, stable: &[Entry]) -> u64 {
    client.run("FLUSHALL SYNC");
    client.add("a", stable);
    client.add("b", stable.iter().step_by(2));
    client.info("memory", "used_memory")
}

/// Walks through snapshots under writers, and compares each with a copy of the same moment.
fn walk_snapshots(server: &Server) -> Audit {
    let (mut client, mut walks, mut wrong, start) = (server.client(), 0, Audit::default(), Instant::now());
    let writes = with_writers(server, &["a", "a"], LEN, || {
        while start.elapsed() < FOLLOWING_TIME {
            let call = "ZPAGE a SNAPSHOT WITHSCORES COUNT 100 CURSOR";
            client.run_all(&["MULTI", "ZRANGE a 0 -1 WITHSCORES", &format!("{call} 0")]);
            let (copy, (mut cursor, page)): (Value, (String, Value)) = client.get("EXEC");
            let (copy, mut seen) = (entries(copy), entries(page));
            while cursor != "0" {
                let page: Value;
                (cursor, page) = client.get(&format!("{call} {cursor}"));
                seen.extend(entries(page));
            }
            wrong.lost += copy.len().saturating_sub(seen.len());
            wrong.repeated += seen.len().saturating_sub(copy.len());
            wrong.out_of_order += seen.iter().zip(&copy).filter(|(seen, copied)| seen != copied).count();
            walks += 1;
        }
    });
    println!("{walks} snapshots under {writes} writes: {wrong:?}");
    wrong
}

/// Followers poll, and wait where the server can. With history they have no lag.
fn follow(server: &Server) -> Audit {
    let mut calls =
        vec!["ZMPAGE 2 f0 f1 FOLLOW CURSOR", "ZMPAGE 2 f0 f1 FOLLOW MATCH * MAXSCAN 7 REV BEFORE"];
    if server.reads_other_keys() {
        calls.extend(["BZMPAGE 0 2 f0 f1 CURSOR", "BZMPAGE 0.05 2 f0 f1 NOTIN none DISTINCT REV BEFORE"]);
    }
    let calls = Vec::from_iter(
        calls.into_iter().map(|call| if is_at_least(7, 2) { call.into() } else { with_lag(call) }),
    );
    let (written, wrong) = follow_writers(server, &calls, FOLLOWING_TIME);
    println!(
        "{} followers of {written} entries lost: {}, repeated: {}",
        calls.len(),
        wrong.lost,
        wrong.repeated
    );
    wrong
}

fn main() -> ExitCode {
    let server = Server::start();
    let (mut client, stable) = (server.client(), stable_entries(LEN));
    let keys = ["a", "a", "b"];
    println!("{}", Server::describe());

    // The server allocates statistics for each command when it first runs.
    reset(&mut client, &stable);
    with_writers(&server, &keys, LEN, || Tally::default().walk_every_way(&mut client, &stable));
    let before = reset(&mut client, &stable);

    let (mut tally, start) = (Tally::default(), Instant::now());
    let writes = with_writers(&server, &keys, LEN, || {
        while tally.pages < PAGES && start.elapsed() < TIME_LIMIT {
            tally.walk_every_way(&mut client, &stable);
        }
    });
    let Tally { walks, pages, wrong } = tally;
    println!("{pages} pages in {walks} walks, under {writes} writes, in {:.0?}", start.elapsed());
    println!(
        "entries lost: {}, repeated: {}, out of order: {}",
        wrong.lost, wrong.repeated, wrong.out_of_order
    );
    println!("used_memory before: {before}, after: {}", reset(&mut client, &stable));
    let snapshots = if is_at_least(7, 2) { walk_snapshots(&server) } else { Audit::default() };
    let is_right = [wrong, snapshots, follow(&server)].iter().all(|audit| *audit == Audit::default());
    if is_at_least(7, 2) {
        client.run("CONFIG SET zpage.history-seconds 1");
        harness::wait_until("history has gone", || client.info::<usize>("zpage", "zpage_history_keys") == 0);
        println!("used_memory once history has gone: {}", reset(&mut client, &stable));
    }
    print!("{}", client.get::<String>("INFO zpage").replace('\r', ""));
    if pages >= PAGES && is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
