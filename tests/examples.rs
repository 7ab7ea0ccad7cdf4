//! Runs each program under examples/ against real servers. `make test-examples` installs what they need.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread;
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
        let start = match file.strip_suffix(".rs") {
            Some(name) => {
                format!("cargo run --locked --package zpage-client --all-features --example {name} --")
            }
            None => format!("python3 examples/python/{file}"),
        };
        let mut program = program(&format!("{start} {} 0", url(server)));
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
fn the_rust_server_gives_pages_and_resumes_a_follower_after_a_restart() {
    let mut server = Launch::default().tcp().config("appendonly yes\nappendfsync always").start();
    server.client().add("feed", &stable_entries(30));
    let endpoint = Endpoint::start("feed_server.rs", &server);
    let first = endpoint.get("").1;
    let second = endpoint.get(&format!("cursor={}", first["cursor"].as_str().unwrap())).1;
    let items = [&first, &second].into_iter().flat_map(|page| page["items"].as_array().unwrap());
    assert!(items.map(|item| &item["member"]).eq(members()[..30].iter().rev()) && second["cursor"].is_null());
    assert_eq!(endpoint.get("cursor=junk").0, "400");

    let listen = |header: &str| {
        let mut stream = TcpStream::connect(&endpoint.address).unwrap();
        write!(stream, "GET /feed/live HTTP/1.0\r\n{header}\r\n").unwrap();
        let page = |line: String| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok();
        BufReader::new(stream).lines().map(Result::unwrap).filter_map(page)
    };
    let mut pages = listen("");
    let backlog = pages.next().unwrap();
    assert_eq!(backlog["items"].as_array().unwrap().len(), 20);
    server.kill_and_restart();
    server.client().run("ZADD feed inf last");
    let mut resumed = listen(&format!("Last-Event-ID: {}\r\n", backlog["cursor"].as_str().unwrap()));
    for page in [pages.next().unwrap(), resumed.next().unwrap()] {
        assert_eq!([&page["items"][0]["member"], &page["items"][0]["score"]], ["last", "inf"]);
    }
}

/// A browser in a chat room, which keeps its messages by their IDs.
#[derive(Default)]
struct Browser {
    last_event: String,
    texts: BTreeMap<String, String>,
}

impl Browser {
    /// Listens until it has this many messages, and then goes away.
    fn listen(&mut self, endpoint: &Endpoint, room: usize, messages: usize) {
        let mut stream = TcpStream::connect(&endpoint.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "GET /{room} HTTP/1.0\r\nLast-Event-ID: {}\r\n\r\n", self.last_event).unwrap();
        let (mut lines, mut has_gap) = (BufReader::new(stream).lines(), false);
        while self.texts.len() < messages {
            match lines.next().unwrap().unwrap().split_once(": ") {
                Some(("event", "gap")) => has_gap = true,
                Some(("id", id)) => self.last_event = id.into(),
                Some(("data", message)) => {
                    let mut message: BTreeMap<String, String> = serde_json::from_str(message).unwrap();
                    let old =
                        self.texts.insert(message.remove("id").unwrap(), message.remove("text").unwrap());
                    assert!(old.is_none() || has_gap);
                }
                _ => {}
            }
        }
    }
}

#[test]
fn browsers_that_come_and_go_get_each_message_of_their_chat_rooms() {
    for launch in [Launch::default(), Launch::without_module()] {
        let server = launch.tcp().start();
        let endpoint = Endpoint::start("chat_server.py", &server);
        let post = |room: usize, text: &str| {
            let mut stream = TcpStream::connect(&endpoint.address).unwrap();
            write!(stream, "POST /{room} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{text}", text.len()).unwrap();
            assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.0 204"));
        };
        let texts = |room: usize| Vec::from_iter((0..30).map(|number| format!("{room}\n\nid: {number}")));
        thread::scope(|scope| {
            for room in 0..20 {
                let endpoint = &endpoint;
                scope.spawn(move || {
                    let (mut browser, mut sent) = (Browser::default(), texts(room));
                    for (round, some) in sent.chunks(5).enumerate() {
                        some.iter().for_each(|text| post(room, text));
                        browser.listen(endpoint, room, 5 * round + 3);
                    }
                    browser.listen(endpoint, room, sent.len());
                    let mut given = Vec::from_iter(browser.texts.into_values());
                    given.sort();
                    sent.sort();
                    assert_eq!(given, sent);
                });
            }
        });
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
        let blocks = text.split("```python\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let has_history = way == Way::Module && harness::is_at_least(7, 2);
        let code: String =
            blocks.filter(|block| has_history || !block.starts_with("# With history")).collect();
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
