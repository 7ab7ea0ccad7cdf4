//! `zpage changes` under 50,000 writes a second, piped into another server.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{Server, command, entries, repository, wait_until};

use crate::export::peak_megabytes;

const MEMBERS: usize = 100_000;
const WRITES_A_SECOND: usize = 50_000;
const WRITES_AT_ONCE: usize = 250;

pub fn mirror() {
    let (server, target, state) = (Server::start(), Server::start(), tempfile::TempDir::new().unwrap());
    let (mut client, mut copy, mut random) = (server.client(), target.client(), fastrand::Rng::with_seed(1));
    let mut zpage = Command::new(repository().join("target/release/zpage"));
    zpage.args(["changes", "k", "--format", "resp", "-s"]).arg(server.socket());
    let mut tool =
        zpage.arg("--state").arg(state.path().join("state")).stdout(Stdio::piped()).spawn().unwrap();
    let mut loader =
        target.cli().arg("--pipe").stdin(tool.stdout.take().unwrap()).stdout(Stdio::null()).spawn().unwrap();
    let mut writer = redis::Client::open(format!("unix://{}", server.socket().display()))
        .unwrap()
        .get_connection()
        .unwrap();

    println!(
        "| After | Writes a second | The copy is behind by, ms | The tool's peak MB |\n|--:|--:|--:|--:|"
    );
    let (start, mut writes) = (Instant::now(), 0);
    for seconds in [10, 30] {
        while writes < seconds * WRITES_A_SECOND {
            let mut batch = redis::pipe();
            for _ in 0..WRITES_AT_ONCE {
                let member = format!("post:{:014}", random.usize(..MEMBERS));
                if random.u8(..5) == 0 {
                    batch.zrem("k", member)
                } else {
                    batch.zincr("k", member, random.f64())
                };
            }
            batch.exec(&mut writer).unwrap();
            writes += WRITES_AT_ONCE;
            sleep(
                Duration::from_secs_f64(writes as f64 / WRITES_A_SECOND as f64)
                    .saturating_sub(start.elapsed()),
            );
        }
        let (rate, marked_at) = (writes as f64 / start.elapsed().as_secs_f64(), Instant::now());
        client.run(&format!("ZADD k 0 mark{seconds}"));
        wait_until("the mark is copied", || {
            copy.get::<Option<f64>>(&format!("ZSCORE k mark{seconds}")).is_some()
        });
        let (behind, megabytes) = (marked_at.elapsed().as_millis(), peak_megabytes(&tool).unwrap());
        println!("| {seconds} s | {rate:.0} | {behind} | {megabytes:.1} |");
    }
    let all = command("ZRANGE k 0 -1 WITHSCORES");
    assert!(entries(client.send(&all)) == entries(copy.send(&all)) && copy.calls("del") == 1);
    tool.kill().unwrap();
    _ = (tool.wait(), loader.wait());
}
