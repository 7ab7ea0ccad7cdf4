//! An export of ten million entries under writes, beside one `ZRANGE` of them all.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{Server, command, repository};
use tempfile::TempDir;

const ENTRIES: usize = 10_000_000;
const FILL: &str = "for n = ARGV[1], ARGV[1] + 99999 do \
    redis.call('ZADD', 'k', ('%d'):format(1700000000000 + n * 1000), ('post:%014d'):format(n)) end";

pub fn peak_megabytes(process: &Child) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1e3)
}

/// Runs the program while another client rescores an entry each millisecond, and prints its row.
fn measure(name: &str, server: &Server, program: &mut Command) {
    let (mut writer, mut random) = (server.client(), fastrand::Rng::with_seed(1));
    let (start, mut process) = (Instant::now(), program.spawn().unwrap());
    let (mut waits, mut megabytes) = (Vec::new(), 0.0);
    while process.try_wait().unwrap().is_none() {
        megabytes = peak_megabytes(&process).unwrap_or(megabytes);
        let write = format!("ZINCRBY k {} post:{:014}", random.i32(..), random.usize(..ENTRIES));
        let asked = Instant::now();
        writer.run(&write);
        waits.push(asked.elapsed().as_secs_f64() * 1e3);
        sleep(Duration::from_millis(1));
    }
    assert!(process.wait().unwrap().success());
    waits.sort_by(f64::total_cmp);
    let (seconds, [usual, longest]) =
        (start.elapsed().as_secs_f64(), [99, 100].map(|share| waits[(waits.len() - 1) * share / 100]));
    println!("| {name} | {seconds:.1} | {megabytes:.0} | {usual:.1} | {longest:.1} |");
}

pub fn export() {
    let (server, dir) = (Server::start(), TempDir::new().unwrap());
    for first in (0..ENTRIES).step_by(100_000) {
        server.client().send::<()>(command("EVAL").arg((FILL, 0, first)));
    }
    let path = dir.path().join("export");
    let lines = || BufReader::new(File::open(&path).unwrap()).lines().count();
    println!(
        "| Program | Seconds | Its peak MB | Another client's wait: 99th percentile, ms | The longest, ms |"
    );
    println!("|---|--:|--:|--:|--:|");

    let mut zpage = Command::new(repository().join("target/release/zpage"));
    measure(
        "`zpage export k -o FILE`",
        &server,
        zpage.args(["export", "k", "-o"]).arg(&path).arg("-s").arg(server.socket()),
    );
    assert_eq!(lines(), ENTRIES);

    let mut cli = server.cli();
    cli.args(["ZRANGE", "k", "0", "-1", "WITHSCORES"]).stdout(File::create(&path).unwrap());
    measure("`redis-cli ZRANGE k 0 -1 WITHSCORES`", &server, &mut cli);
    assert_eq!(lines(), 2 * ENTRIES);
}
