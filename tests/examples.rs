//! Runs each program under examples/ against real servers. `make test-examples` installs what they need.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use harness::{Cluster, Cmd, Entry, Launch, Server, Way, command, repository, stable_entries};
use serde_json::{Value, json};

const LEN: usize = 2500;
const SECRET: &str = "a secret of thirty-two bytes or more";

fn members() -> Vec<String> {
    stable_entries(LEN).into_iter().map(|entry| String::from_utf8(entry.member).unwrap()).collect()
}

fn start() -> Server {
    let server = Launch::default().tcp().start();
    server.client().add("feed", &stable_entries(LEN));
    server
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

fn lines(line: &str) -> Vec<String> {
    let output = program(line).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{line}");
    output.stdout.lines().map(Result::unwrap).collect()
}

const RUST: &str = "cargo run --quiet --example pages --";

#[test]
fn the_rust_loop_walks_a_key() {
    let server = start();
    assert_eq!(lines(&format!("{RUST} {} feed", url(&server))), members());
    assert!(lines(&format!("{RUST} {} missing", url(&server))).is_empty());
}

#[test]
fn the_rust_loop_routes_both_commands_in_a_cluster() {
    let cluster = Cluster::start(Way::Module);
    let entries = stable_entries(LEN);
    let program = format!("{RUST} --cluster {}", url(&cluster.nodes[0]));
    for (node, tag) in cluster.nodes.iter().zip(["{b}", "{c}", "{a}"]) {
        node.client().add(&format!("{tag}:old"), &entries[..1500]);
        node.client().add(&format!("{tag}:new"), &entries[1000..]);
        assert_eq!(lines(&format!("{program} {tag}:old")), members()[..1500]);
        assert_eq!(lines(&format!("{program} {tag}:new {tag}:old")), members());
    }
    assert_eq!(cluster.redirections(), 0);
}

#[test]
fn the_shell_loop_exports_any_bytes_as_csv_and_stops_at_an_error() {
    let server = start();
    let odd: [&[u8]; 6] =
        [br#"{"id":1,"t":"x"}"#, b"a,\r\nb\n", br#"\"\\x41\c%s\"#, b"", b"\"", b"\0\x07\xffa"];
    let mut entries = stable_entries(LEN);
    entries.extend((0..).zip(odd).map(|(index, member)| Entry::new(9000.5 + f64::from(index), member)));
    entries.push(Entry::new(f64::INFINITY, (0..=255).collect::<Vec<u8>>()));
    server.client().add("feed", &entries);
    server.client().run("SET text x");
    let export = |key: &str| {
        program(&format!("examples/shell/export.sh {key} -p {}", server.port())).output().unwrap()
    };

    let output = export("feed");
    let records =
        csv::ReaderBuilder::new().has_headers(false).from_reader(&output.stdout[..]).into_byte_records();
    let read = records
        .map(Result::unwrap)
        .map(|record| Entry::new(str::from_utf8(&record[1]).unwrap().parse().unwrap(), &record[0]));
    assert_eq!(read.collect::<Vec<_>>(), entries);
    let missing = export("missing");
    assert!(missing.status.success() && missing.stdout.is_empty());
    assert!(!export("text").status.success());
}

#[test]
fn the_shell_loop_fails_if_its_key_goes_away() {
    let server = Launch::default().tcp().start();
    // These fill the pipe, so the export cannot end before it is read.
    server.client().add("copy", &stable_entries(30_000));
    let mut export = program(&format!("examples/shell/export.sh copy -p {}", server.port()));
    let mut export = export.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    export.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    server.client().run("DEL copy");
    let output = export.wait_with_output().unwrap();
    assert!(!output.status.success());
    assert_eq!(output.stderr, b"The export is incomplete: copy is gone.\n");
}

struct Endpoint {
    process: Child,
    address: String,
}

impl Endpoint {
    fn start(server: &Server) -> Self {
        let mut program = program(&format!("python3 examples/python/feed_server.py {} 0", url(server)));
        let mut process = program
            .env("CURSOR_SECRET", SECRET)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().expect("it starts").unwrap();
        Self { process, address: url.split('/').nth(2).unwrap().to_owned() }
    }

    fn get(&self, query: &str) -> (String, Value) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "GET /home?{query} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().to_owned(), serde_json::from_str(body).unwrap())
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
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

    let endpoint = Endpoint::start(server);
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
