//! What waiting costs writers, and how soon a waiter has its reply.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Instant, SystemTime};

use harness::{Entry, Launch, Server, Value, command, is_at_least, wait_until};

use crate::meter::{Meter, ROUNDS, median, print_header, print_row};

pub fn waiting(_: &mut Meter) {
    if !is_at_least(7, 0) {
        return println!("Waiting needs Redis 7.0.");
    }
    cost_of_writes();
    println!();
    let server = Launch::default().config("maxclients 11000").start();
    delay_of_writes(&server);
    println!();
    delay_when_due(&server);
    println!();
    cost_of_a_useless_write(&server);
    println!();
    cost_of_wide_waiters(&server);
    println!();
    memory_of_waiters(&server);
}

fn connect(server: &Server, len: usize) -> Vec<UnixStream> {
    (0..len).map(|_| UnixStream::connect(server.socket()).expect("ulimit -n allows it")).collect()
}

/// Returns once all wait, each with the call for its index.
fn block(server: &Server, waiters: &mut [UnixStream], call: impl Fn(usize) -> String) {
    for (index, waiter) in waiters.iter_mut().enumerate() {
        waiter.write_all(&command(&call(index)).get_packed_command()).unwrap();
    }
    wait_until("all wait", || server.client().info::<usize>("clients", "blocked_clients") == waiters.len());
}

/// The reply must name the member `new`.
fn await_reply(waiter: &mut UnixStream) {
    let mut reply = [0; 256];
    let len = waiter.read(&mut reply).unwrap();
    assert!(reply[..len].ends_with(b"\r\nnew\r\n"), "{}", reply[..len].escape_ascii());
}

fn cost_of_writes() {
    let servers = [Launch::without_module().start(), Server::start(), Server::start(), Server::start()];
    servers[2].client().run("BZPAGE other 0.001");
    let mut waiters = connect(&servers[3], 1000);
    block(&servers[3], &mut waiters, |index| format!("BZPAGE other{index} 0"));

    let scores: Vec<usize> = (0..1000).collect();
    let mut contenders = servers.each_ref().map(|server| {
        let mut meter = Meter::new(server);
        meter.pipeline = 100;
        let tape = meter.record(&scores, |server, score| {
            assert_eq!(server.run(&format!("ZADD k CH {score} member")), Value::Int(1));
        });
        (meter, tape)
    });
    let rounds: Vec<[f64; 4]> =
        (0..ROUNDS * 3).map(|_| contenders.each_mut().map(|(meter, tape)| meter.time(tape, 20))).collect();
    print_header(&["A `ZADD`", "ns"]);
    let labels =
        ["without zpage", "before any call has waited", "after that", "with 1,000 waiters on other keys"];
    for (index, label) in labels.into_iter().enumerate() {
        print_row(label, [median(rounds.iter().map(|round| round[index] * 1000.0))]);
    }
}

fn delay_of_writes(server: &Server) {
    print_header(&["Waiters on one key", "`XREAD BLOCK`, µs to the last reply", "`BZPAGE`, × that"]);
    let mut writer = server.client();
    for (label, len, rounds) in [("1", 1, ROUNDS * 10), ("1,000", 1000, ROUNDS), ("10,000", 10_000, ROUNDS)] {
        let mut waiters = connect(server, len);
        let mut time = |call: &str, write: &str| {
            block(server, &mut waiters, |_| call.into());
            let start = Instant::now();
            writer.post(write);
            waiters.iter_mut().for_each(await_reply);
            let micros = start.elapsed().as_secs_f64() * 1e6;
            writer.receive().unwrap();
            micros
        };
        let round = |round: usize| {
            let stream = time("XREAD BLOCK 0 STREAMS stream $", "XADD stream * member new");
            (stream, time(&format!("BZPAGE k{len} 0 CURSOR $"), &format!("ZADD k{len} {round} new")) / stream)
        };
        let (stream, ratios): (Vec<f64>, Vec<f64>) = (0..rounds).map(round).unzip();
        print_row(label, [median(stream.into_iter()), median(ratios.into_iter())]);
    }
}

fn delay_when_due(server: &Server) {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let (mut writer, mut waiter) = (server.client(), connect(server, 1));
    let round = |round: u128| {
        let due = now() + 30_000 + round * 137;
        writer.run(&format!("ZADD jobs {due} new"));
        waiter[0].write_all(&command("BZPAGE jobs 0 DUE US").get_packed_command()).unwrap();
        await_reply(&mut waiter[0]);
        (now() - due) as f64 / 1000.0
    };
    let delays: Vec<f64> = (0..100).map(round).collect();
    print_header(&["`BZPAGE` with `DUE`", "Median, ms", "Longest of 100, ms"]);
    print_row(
        "from the due time to the reply",
        [median(delays.iter().copied()), delays.into_iter().fold(0.0, f64::max)],
    );
}

/// Has waiters make the calls for as long as `body` runs.
fn with_waiters<T>(
    server: &Server,
    len: usize,
    call: impl Fn(usize) -> String,
    body: impl FnOnce() -> T,
) -> T {
    let mut waiters = connect(server, len);
    block(server, &mut waiters, call);
    let result = body();
    assert_eq!(server.client().info::<usize>("zpage", "zpage_waiters"), len);
    drop(waiters);
    wait_until("none waits", || server.client().info::<usize>("clients", "blocked_clients") == 0);
    result
}

/// The median of the server's CPU time for the commands of a round, in milliseconds.
fn time_writes(server: &Server, writes: impl Fn(usize) -> Vec<String>) -> f64 {
    let mut meter = Meter::new(server);
    median((0..ROUNDS).map(|round| meter.time_once(&writes(round)) / 1000.0))
}

/// Each write is a job that falls due before all earlier ones, but not within the hour.
fn cost_of_a_useless_write(server: &Server) {
    let later = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as usize + 3_600_000;
    let failing: Vec<Entry> = (0..9000).map(|n| Entry::new(n.into(), n.to_string())).collect();
    let time = |options: &dyn Fn(usize) -> String, score: &dyn Fn(usize) -> usize| {
        server.client().run("DEL queue");
        server.client().add("queue", &failing);
        let call = |index| format!("BZPAGE queue 0 CURSOR $ {}", options(index));
        with_waiters(server, 10_000, call, || {
            time_writes(server, |round| vec![format!("ZADD queue {} job{round}", score(round))])
        })
    };
    let (earlier, rising) = (|round| later - round, |round| later + round);
    let plain = time(&|_| "MAX 1e9".into(), &earlier);
    print_header(&["A write that gives 10,000 waiters nothing", "ms", "× plain waiters"]);
    for (label, millis) in [
        ("plain waiters", plain),
        ("`WITHINFO`", time(&|_| "MAX 1e9 WITHINFO".into(), &earlier)),
        ("`DUE`", time(&|_| "DUE MS".into(), &earlier)),
        ("`DUE`, each with another `LAG`", time(&|index| format!("DUE MS LAG {index}"), &earlier)),
        ("the same, `WITHINFO`", time(&|index| format!("DUE MS LAG {index} WITHINFO"), &earlier)),
        ("a `MATCH` that the entry fails", time(&|_| "MATCH zz*".into(), &rising)),
        ("the same, `WITHINFO`", time(&|_| "MATCH zz* WITHINFO".into(), &rising)),
    ] {
        print_row(label, [millis, millis / plain]);
    }
}

fn cost_of_wide_waiters(server: &Server) {
    let [narrow, wide] = [100, 1000].map(|len| {
        let keys: Vec<String> = (0..len).map(|key| format!("wide{key}")).collect();
        let writes = |round: usize| {
            let adds = keys.iter().map(|key| format!("ZADD {key} -{len}{round:02} behind"));
            ["MULTI".into()].into_iter().chain(adds).chain(["EXEC".into()]).collect()
        };
        with_waiters(
            server,
            10,
            |_| format!("BZMPAGE 0 {len} {} MIN 0", keys.join(" ")),
            || time_writes(server, writes),
        )
    });
    print_header(&["10 waiters on the same keys", "100 keys, ms", "1,000 keys, × that"]);
    print_row("a `MULTI` that writes each key, and gives them nothing", [narrow, wide / narrow]);
}

fn memory_of_waiters(server: &Server) {
    server.client().add("long", &[Entry::new(1.0, vec![b'x'; 700_000])]);
    let used = || server.client().info::<f64>("memory", "used_memory") / 1e6;
    let before = used();
    print_header(&["200 waiters", "MB added"]);
    print_row(
        "at a member of 700 KB",
        [with_waiters(server, 200, |_| "BZPAGE long 0 CURSOR $".into(), used) - before],
    );

    // Each gets a new server, since one keeps what its earlier waiters have left for the next.
    let bytes = ["BZPOPMIN k 0", "BZPAGE k 0"].map(|call| {
        let server = Server::start();
        let used = || server.client().info::<f64>("memory", "used_memory");
        let mut waiters = connect(&server, 2000);
        // The server shrinks the buffers of idle connections within seconds.
        std::thread::sleep(std::time::Duration::from_secs(4));
        let before = used();
        block(&server, &mut waiters, |_| call.into());
        std::thread::sleep(std::time::Duration::from_secs(4));
        (used() - before) / 2000.0
    });
    println!();
    print_header(&["2,000 waiters", "`BZPOPMIN`", "`BZPAGE`"]);
    print_row("bytes that each adds to its idle connection", bytes);
}
