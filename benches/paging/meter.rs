//! Records what a contender sends, then replays it and reads the server's CPU clock.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use harness::{Client, Server, Value, command, script};

pub const PIPELINE: usize = 16;
pub const ROUNDS: usize = 21;
/// Very slow contenders get fewer rounds.
const FEWEST_ROUNDS: usize = 3;
const COMPARISON_TIME: Duration = Duration::from_secs(8);
/// Server CPU that one timed run should take at least.
const RUN_MICROS: f64 = 25_000.0;
/// A slow contender is checked and timed on only as many pages as it gets through in this time.
const RECORDING_TIME: Duration = Duration::from_millis(400);

/// The commands with which one contender fetched its pages.
#[derive(Default)]
pub struct Tape {
    /// Each is sent at once, and ends in a `PING` that marks the end of its replies.
    batches: Vec<Vec<u8>>,
    pages: usize,
}

pub struct Recorder<'a> {
    client: &'a mut Client,
    batch: Vec<u8>,
}

impl Recorder<'_> {
    pub fn run(&mut self, words: &str) -> Value {
        let command = command(words);
        self.batch.extend(command.get_packed_command());
        self.client.send(&command)
    }

    /// The error of a command that must fail.
    pub fn error(&mut self, words: &str) -> String {
        self.batch.extend(command(words).get_packed_command());
        self.client.error(words)
    }
}

/// Medians over the rounds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub micros: f64,
    /// As a multiple of the first tape's cost in the same round.
    pub ratio: f64,
}

pub struct Meter {
    pub client: Client,
    /// Pages that are asked for at once.
    pub pipeline: usize,
    /// Replays discard their replies unparsed, to leave the machine to the server.
    raw: UnixStream,
}

impl Meter {
    pub fn new(server: &Server) -> Self {
        let mut client = server.client();
        client.send::<String>(command("SCRIPT LOAD").arg(script()));
        Self { client, pipeline: PIPELINE, raw: UnixStream::connect(server.socket()).unwrap() }
    }

    /// `fetch` gets one page, and must assert that it is the right one.
    pub fn record<T>(&mut self, places: &[T], fetch: impl Fn(&mut Recorder, &T)) -> Tape {
        let (mut tape, start) = (Tape::default(), Instant::now());
        let has_time = || start.elapsed() < RECORDING_TIME;
        for places in places.chunks(self.pipeline).take_while(|_| has_time()) {
            let mut recorder = Recorder { client: &mut self.client, batch: Vec::new() };
            for place in places.iter().take_while(|_| has_time()) {
                fetch(&mut recorder, place);
                tape.pages += 1;
            }
            recorder.run("PING");
            tape.batches.push(recorder.batch);
        }
        tape
    }

    /// Times the tapes in turn, round after round, so that noise falls on all alike.
    pub fn compare<const N: usize>(&mut self, tapes: [Tape; N]) -> [Cost; N] {
        let repeats = tapes
            .each_ref()
            .map(|tape| (RUN_MICROS / (self.time(tape, 1) * tape.pages as f64).max(100.0)).ceil() as usize);
        let start = Instant::now();
        let rounds: Vec<[f64; N]> = (0..ROUNDS)
            .take_while(|&round| round < FEWEST_ROUNDS || start.elapsed() < COMPARISON_TIME)
            .map(|_| std::array::from_fn(|n| self.time(&tapes[n], repeats[n])))
            .collect();
        std::array::from_fn(|n| Cost {
            micros: median(rounds.iter().map(|round| round[n])),
            ratio: median(rounds.iter().map(|round| round[n] / round[0])),
        })
    }

    /// Microseconds of server CPU for a page.
    pub fn time(&mut self, tape: &Tape, repeats: usize) -> f64 {
        let mut buffer = vec![0; 1 << 18];
        let before = self.cpu_seconds();
        for batch in (0..repeats).flat_map(|_| &tape.batches) {
            self.raw.write_all(batch).unwrap();
            let mut tail = Vec::new();
            while !tail.ends_with(b"+PONG\r\n") {
                let len = self.raw.read(&mut buffer).unwrap();
                assert!(len > 0, "the server hung up");
                tail.extend(&buffer[len.saturating_sub(8)..len]);
            }
        }
        (self.cpu_seconds() - before) * 1e6 / (repeats * tape.pages) as f64
    }

    /// Microseconds of server CPU for commands that cannot be replayed, as they change what they meet.
    pub fn time_once(&mut self, lines: &[String]) -> f64 {
        let lines = lines.iter().map(String::as_str).chain(["PING"]);
        let batch = lines.flat_map(|line| command(line).get_packed_command()).collect();
        self.time(&Tape { batches: vec![batch], pages: 1 }, 1)
    }

    pub fn cpu_seconds(&mut self) -> f64 {
        let info: String = self.client.get("INFO cpu");
        let fields = info.lines().filter_map(|line| line.split_once(':'));
        fields
            .filter(|(name, _)| matches!(*name, "used_cpu_sys" | "used_cpu_user"))
            .map(|(_, value)| value.parse::<f64>().unwrap())
            .sum()
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// About three significant digits.
fn figure(value: f64) -> String {
    let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
    format!("{value:.decimals$}")
}

pub fn print_header(columns: &[&str]) {
    println!("| {} |\n|---{}|", columns.join(" | "), "|--:".repeat(columns.len() - 1));
}

pub fn print_row(label: &str, values: impl IntoIterator<Item = f64>) {
    println!("| {label} | {} |", values.into_iter().map(figure).collect::<Vec<_>>().join(" | "));
}
