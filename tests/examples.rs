//! Runs each program under examples/ against real servers. `make test-examples` installs what they need.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use harness::{Cluster, Cmd, Entry, Launch, Server, Way, command, repository, stable_entries};
use serde_json::{Value, json};

const LEN: usize = 2500;
const SECRET: &str = "a secret of thirty-two bytes or more";

fn members() -> Vec<String> {
    stable_entries(LEN).into_iter().map(|entry| String::from_utf8(entry.member).unwrap()).collect()
}

fn url(server: &Server) -> String {
    format!("redis://127.0.0.1:{}", server.port())
}

fn program(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(repository());
    command
}

/// A process that is killed when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Endpoint {
    _process: Running,
    address: String,
    path: String,
}

impl Endpoint {
    fn start(file: &str, server: &Server) -> Self {
        let mut program = program(&format!("python3 examples/python/{file} {} 0", url(server)));
        let mut process = program
            .env("CURSOR_SECRET", SECRET)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().expect("it starts").unwrap();
        let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self { _process: Running(process), address: address.into(), path: path.into() }
    }

    fn get(&self, query: &str) -> (String, Value) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "GET /{}?{query} HTTP/1.0\r\n\r\n", self.path).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().to_owned(), serde_json::from_str(body).unwrap())
    }
}

/// User 7 follows nine authors, and has hidden more posts in a row than one page may examine.
fn check_timeline(server: &Server, mut write: impl FnMut(&Cmd)) {
    let mut members = members();
    for (index, entry) in stable_entries(LEN).iter().enumerate() {
        write(command(&format!("ZADD posts:{}", index % 9)).arg(entry.score).arg(&entry.member));
    }
    write(&command("SADD following:7 0 1 2 3 4 5 6 7 8"));
    write(&command("SADD following:8 0"));
    write(command("SADD hidden:7").arg(members.drain(100..2400).collect::<Vec<_>>()));

    let endpoint = Endpoint::start("feed_server.py", server);
    let mut pages = vec![endpoint.get("user=7").1];
    while let Some(next) = pages.last().unwrap()["next"].as_str() {
        pages.push(endpoint.get(&format!("user=7&cursor={next}")).1);
        assert!(pages.len() < 20);
    }
    assert!(pages.iter().flat_map(|page| page["items"].as_array().unwrap()).eq(members.iter().rev()));
    assert!(pages.iter().any(|page| page["items"] == json!([])));
    assert_eq!(endpoint.get("user=9").1, json!({"items": [], "next": null}));

    let (sealed, plain) = (pages[0]["next"].as_str().unwrap(), Entry::new(1.0, "a").cursor(true));
    for (user, cursor) in [(7, "junk%0D%0A%FF"), (7, &plain), (7, &sealed[1..]), (8, sealed)] {
        let (status, body) = endpoint.get(&format!("user={user}&cursor={cursor}"));
        assert_eq!(status, "400");
        assert!(body["error"].as_str().unwrap().starts_with("invalid cursor"));
    }
}

#[test]
fn the_timeline_gets_past_empty_pages_and_turns_a_bad_cursor_into_a_400() {
    let server = Launch::default().tcp().start();
    let mut client = server.client();
    check_timeline(&server, |write| client.send(write));
    let cluster = Cluster::start(Way::Script);
    check_timeline(&cluster.nodes[0], |write| drop(cluster.try_send(write).unwrap()));
}

#[test]
#[ignore = "needs history"]
fn the_leaderboard_shows_each_player_once_from_two_workers() {
    let server = Launch::default().tcp().start();
    let (mut client, mut random) = (server.client(), fastrand::Rng::with_seed(1));
    client.add("board", &Vec::from_iter((0..500).map(|n| Entry::new(f64::from(-n), format!("p{n}")))));
    let workers = [(); 2].map(|()| Endpoint::start("leaderboard_server.py", &server));
    let (mut players, mut cursor) = (Vec::new(), String::new());
    for worker in workers.iter().cycle() {
        let page = worker.get(&format!("count=30&cursor={cursor}")).1;
        players.extend(page["players"].as_array().unwrap().clone());
        (0..50).for_each(|_| {
            _ = client.run(&format!("ZINCRBY board {} p{}", random.i16(..), random.u16(..600)))
        });
        let Some(next) = page["next"].as_str() else { break };
        cursor = next.into();
    }
    let expected = (0..500).map(|n| json!({"name": format!("p{n}"), "points": f64::from(-n), "rank": n}));
    assert_eq!(players, Vec::from_iter(expected));
    for query in ["count=0", "count=many", "cursor=junk"] {
        assert_eq!(workers[0].get(query).0, "400");
    }
    client.run("FLUSHALL");
    assert_eq!(workers[0].get(&format!("cursor={cursor}")).0, "410");
}

#[test]
fn everyone_in_the_chat_room_gets_each_message_once() {
    for launch in [Launch::default(), Launch::without_module()] {
        let server = launch.tcp().start();
        server.client().send::<()>(command("ZADD room 1").arg(r#"{"name":"host","text":"hello\u001b"}"#));
        let names = ["ann", "bob", "cat", "dan"];
        let mut members = names.map(|name| {
            let mut chat =
                program(&format!("python3 examples/python/chat_room.py {} room {name}", url(&server)));
            let mut chat = chat.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(chat.stdout.take().unwrap()).lines().map(Result::unwrap);
            assert_eq!(lines.next().unwrap(), "host: hello");
            (Running(chat), lines)
        });
        let mut sent = Vec::new();
        for (number, at) in (0..600).zip((0..4).cycle()) {
            writeln!(members[at].0.0.stdin.as_ref().unwrap(), "{number}").unwrap();
            sent.push(format!("{}: {number}", names[at]));
            sleep(Duration::from_millis(2));
        }
        for (_, lines) in &mut members {
            assert_eq!(BTreeSet::from_iter(lines.take(sent.len())), BTreeSet::from_iter(sent.clone()));
        }
    }
}

/// A page's Python blocks are one program, which must print what its comments say.
#[test]
fn the_python_in_the_manual_prints_what_it_says() {
    let pages = [
        "README.md",
        "docs/clients.md",
        "docs/across-slots.md",
        "docs/sealed-cursors.md",
        "docs/recipes/applications.md",
    ];
    for (page, way) in pages.into_iter().flat_map(|page| [(page, Way::Module), (page, Way::Script)]) {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        let code: String =
            text.split("```python\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        let nodes = if code.contains("RedisCluster") {
            Cluster::start(way).nodes.into()
        } else {
            vec![Launch::by(way).tcp().start()]
        };
        let mut python = program("python3 -c");
        python.arg(code.replace("6379", &nodes[0].port().to_string())).env("CURSOR_SECRET", SECRET);
        let output = python.stderr(Stdio::inherit()).output().unwrap();
        let prints = code.lines().filter(|line| line.trim_start().starts_with("print("));
        let expected: Vec<&str> = prints.map(|line| line.split_once("  # ").unwrap().1).collect();
        assert!(output.status.success() && !expected.is_empty(), "{page}");
        assert_eq!(String::from_utf8(output.stdout).unwrap().lines().collect::<Vec<_>>(), expected, "{page}");
    }
}
