//! Writers that append to a feed as applications do, and followers that must get all of it.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use crate::{Audit, Client, Server};

const LAST: &str = "last";

fn second() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// For `duration`, writes random IDs with whole-second scores to the keys `f0` and `f1`, while each of
/// `calls` follows both. Returns how many were written, and what the followers got wrong.
pub fn follow_writers(
    server: &Server,
    calls: &[impl AsRef<str> + Sync],
    duration: Duration,
) -> (usize, Audit) {
    let write = |seed: u64| {
        let (mut client, mut random, start) =
            (server.client(), fastrand::Rng::with_seed(seed), Instant::now());
        let mut written = Vec::new();
        while start.elapsed() < duration {
            written.push(format!("{:016x}", random.u64(..)));
            client.run(&format!("ZADD f{} {} {}", seed % 2, second(), written[written.len() - 1]));
            std::thread::sleep(Duration::from_millis(1));
        }
        written
    };
    let (written, seen) = std::thread::scope(|scope| {
        let followers: Vec<_> =
            calls.iter().map(|call| scope.spawn(|| follow(server.client(), call.as_ref()))).collect();
        let writers: Vec<_> = (0..4).map(|seed| scope.spawn(move || write(seed))).collect();
        let written: Vec<String> = writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect();
        // It is ahead of all the rest, so it comes last with any options.
        server.client().run(&format!("ZADD f0 {} {LAST}", second()));
        (written, followers.into_iter().map(|follower| follower.join().unwrap()).collect::<Vec<_>>())
    });
    let times = || seen.iter().flat_map(|seen| written.iter().map(|id| seen.get(id).copied().unwrap_or(0)));
    let (lost, repeated) =
        (times().filter(|&times| times == 0).count(), times().filter(|&times| times > 1).count());
    (written.len(), Audit { lost, repeated, out_of_order: 0 })
}

/// Adds what a follower needs without history, to a call that ends in `CURSOR` or `BEFORE`. The lag is well above
/// the scores' resolution of a second, plus a writer's delay on a busy machine.
pub fn with_lag(call: &str) -> String {
    let (options, start) = call.rsplit_once(' ').unwrap();
    format!("{options} INORDER DUE S LAG 2500 {start}")
}

/// `call` ends in `CURSOR` or `BEFORE`.
fn follow(mut client: Client, call: &str) -> HashMap<String, usize> {
    let (mut seen, mut cursor) = (HashMap::new(), "0".to_owned());
    while !seen.contains_key(LAST) {
        let page: Vec<String>;
        (cursor, page) = client.get(&format!("{call} {cursor}"));
        if page.is_empty() {
            std::thread::sleep(Duration::from_millis(10));
        }
        page.into_iter().for_each(|id| *seen.entry(id).or_default() += 1);
    }
    seen
}
