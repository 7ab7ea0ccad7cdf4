//! Many rooms that one process follows: idle, and at 100 messages a second.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use harness::{Client, Cluster, Entry, Launch, Server, Way, repository};

use crate::adapter::program;

/// Each follower reads what it remembers once more at its first idle turn, which comes within this time.
const SETTLING: Duration = Duration::from_secs(16);
const IDLE: Duration = Duration::from_secs(12);
const MESSAGES: usize = 300;

pub fn rooms() {
    println!(
        "| Rooms | Client | Server | Start, s | MB | Connections to a node | Idle: commands/s | Idle: CPU | Median delay, ms |"
    );
    println!("|--:|---|---|--:|--:|--:|--:|--:|--:|");
    for language in ["Python", "Node"] {
        for (way, name) in [(Way::Module, "module"), (Way::Script, "no module")] {
            measure(2000, language, name, &[Launch::by(way).tcp().start()]);
            measure(2000, language, &format!("cluster, {name}"), &Cluster::start(way).nodes);
        }
        measure(20_000, language, "module", &[Launch::default().tcp().start()]);
    }
}

fn measure(rooms: usize, language: &str, name: &str, nodes: &[Server]) {
    let mut clients = Vec::from_iter(nodes.iter().map(Server::client));
    let node_of = |clients: &mut [Client], room: usize| match nodes.len() {
        1 => 0,
        len => (clients[0].get::<usize>(&format!("CLUSTER KEYSLOT room:{room}")) * len + len - 1) / 16384,
    };
    let old = Vec::from_iter((0..30).map(|n| Entry::new(n.into(), format!("message:{n}"))));
    for room in 0..rooms {
        let node = node_of(&mut clients, room);
        clients[node].add(&format!("room:{room}"), &old);
    }

    let (file, mut run) = match language {
        "Python" => (repository().join("benches/clients/rooms.py"), program("python-run")),
        _ => {
            // The program must lie where the package and its driver are installed.
            let copy = repository().join("target/adapters/newest/node-app/rooms.mjs");
            fs::copy(repository().join("benches/clients/rooms.mjs"), &copy).unwrap();
            (copy, program("node-run"))
        }
    };
    let arguments =
        [nodes[0].port().into(), rooms, usize::from(nodes.len() > 1)].map(|number| number.to_string());
    let began = Instant::now();
    let mut process =
        run.arg(file).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    lines.next();
    let start = began.elapsed().as_secs_f64();
    let mut report = || -> [f64; 4] {
        writeln!(process.stdin.as_ref().unwrap()).unwrap();
        let line = lines.next().unwrap().unwrap();
        Vec::from_iter(line.split(' ').map(|number| number.parse().unwrap())).try_into().unwrap()
    };

    sleep(SETTLING + began.elapsed());
    let (commands_before, [cpu_before, ..]) = (commands(&mut clients), report());
    sleep(IDLE);
    let (commands, [cpu, ..]) =
        ((commands(&mut clients) - commands_before) as f64 / IDLE.as_secs_f64(), report());
    let cpu = (cpu - cpu_before) / IDLE.as_secs_f64() * 100.0;

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..MESSAGES {
        let room = random.usize(..rooms);
        let node = node_of(&mut clients, room);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1e3;
        clients[node].run(&format!("ZADD room:{room} {now} {now}"));
        sleep(Duration::from_millis(10));
    }
    sleep(Duration::from_secs(1));
    let [_, megabytes, messages, delay] = report();
    assert_eq!(messages as usize, MESSAGES);
    let connections =
        clients.iter_mut().map(|client| client.info::<usize>("clients", "connected_clients") - 1).max();
    println!(
        "| {rooms} | {language} | {name} | {start:.1} | {megabytes:.0} | {} | {commands:.0} | {cpu:.1}% | {delay:.1} |",
        connections.unwrap()
    );
    process.kill().unwrap();
    process.wait().unwrap();
}

/// These are the commands that a follower sends, and not those that its script calls.
fn commands(clients: &mut [Client]) -> usize {
    let names = ["zpage", "bzpage", "evalsha_ro", "zcount", "exists", "ping"];
    clients.iter_mut().map(|client| names.map(|name| client.calls(name)).iter().sum::<usize>()).sum()
}
