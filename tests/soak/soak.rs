//! Reads a million pages under writers, then follows a growing feed. Fails if any entry was mishandled.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use harness::{Audit, Client, Entry, Server, Walk, follow_writers, stable_entries, with_writers};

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

/// Followers poll, and wait where the server can.
fn follow(server: &Server) -> Audit {
    let mut calls =
        vec!["ZMPAGE 2 f0 f1 FOLLOW CURSOR", "ZMPAGE 2 f0 f1 FOLLOW MATCH * MAXSCAN 7 REV BEFORE"];
    if server.reads_other_keys() {
        calls.extend(["BZMPAGE 0 2 f0 f1 CURSOR", "BZMPAGE 0.05 2 f0 f1 NOTIN none DISTINCT REV BEFORE"]);
    }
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
    let is_right = [wrong, follow(&server)].iter().all(|audit| *audit == Audit::default());
    print!("{}", client.get::<String>("INFO zpage").replace('\r', ""));
    if pages >= PAGES && is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
