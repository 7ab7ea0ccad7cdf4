//! Reads a million pages under writers, and audits every walk. Fails if any entry was mishandled.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use harness::{Audit, Client, Entry, Server, Walk, stable_entries, with_writers};

const PAGES: usize = 1_000_000;
const LEN: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const CALLS: [&str; 3] = ["ZPAGE a COUNT 3", "ZPAGE a PIN COUNT 20", "ZMPAGE 2 a b COUNT 7"];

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
    print!("{}", client.get::<String>("INFO zpage").replace('\r', ""));
    if pages >= PAGES && wrong == Audit::default() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
