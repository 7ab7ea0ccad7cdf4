//! Every command that the server lists, from a connection in every state, next to keys that have a history.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use harness::{Client, Launch, Server, Value, command, parse};

use crate::waiting::stat;

/// These end the server, take long, or would make it connect to a host that an argument names.
const LEFT_OUT: [&str; 13] = [
    "shutdown",
    "replicaof",
    "slaveof",
    "failover",
    "migrate",
    "sync",
    "psync",
    "debug",
    "client pause",
    "pfselftest",
    "save",
    "bgsave",
    "bgrewriteaof",
];
/// Between them these fit most commands. Any others fail, which they must do in the same way.
const ARGUMENTS: [&str; 10] =
    ["", "z0", "z0 1", "z0 a", "z0 z1", "z0 0 1", "z0 7 a", "z0 1 z1", "1 z0 MIN", "z0 z1 0 1"];

/// A connection's state: its name, what it sends before and after its commands, and what another client sends before
/// and after they have come.
type State = (&'static str, [&'static str; 2], [&'static str; 2]);
const STATES: [State; 11] = [
    ("plain", ["AUTH secret", ""], ["", ""]),
    ("not authenticated", ["", ""], ["", ""]),
    ("denied", ["AUTH reader any", ""], ["", ""]),
    ("no-touch", ["AUTH secret; CLIENT NO-TOUCH ON", ""], ["", ""]),
    ("no-touch in MULTI", ["AUTH secret; MULTI; CLIENT NO-TOUCH ON", "EXEC; ZADD z0 8 b"], ["", ""]),
    (
        "tracking",
        ["AUTH secret; HELLO 3; CLIENT TRACKING ON; ZCARD z1", "PING"],
        ["", "ZADD z0 9 c; ZADD z1 9 c"],
    ),
    ("no replies", ["AUTH secret; CLIENT REPLY OFF", "CLIENT REPLY ON"], ["", ""]),
    ("subscribed", ["AUTH secret; SUBSCRIBE news", ""], ["", ""]),
    ("in MULTI", ["AUTH secret; MULTI; ZADD z0 NX 1 a", "EXEC"], ["", ""]),
    ("blocked", ["AUTH secret; BZPOPMIN z2 0", ""], ["", "ZADD z2 1 a 2 b"]),
    ("paused", ["AUTH secret", ""], ["CLIENT PAUSE 60000 WRITE", "CLIENT UNPAUSE"]),
];

struct Listed {
    name: String,
    /// Whether its reply and its effect depend only on its keys.
    is_repeatable: bool,
}

fn listed(info: Value) -> Vec<Listed> {
    let fields: Vec<Value> = parse(info);
    let (name, tips, key_specs, subcommands): (String, Vec<String>, Vec<Value>, Vec<Value>) = (
        parse(fields[0].clone()),
        parse(fields[7].clone()),
        parse(fields[8].clone()),
        parse(fields[9].clone()),
    );
    if !subcommands.is_empty() {
        return subcommands.into_iter().flat_map(listed).collect();
    }
    let is_timed = ["expire", "psetex", "memory", "object"].iter().any(|part| name.contains(part));
    let is_random = tips.iter().any(|tip| tip.starts_with("nondeterministic"));
    vec![Listed {
        is_repeatable: !key_specs.is_empty() && !is_timed && !is_random,
        name: name.replace('|', " "),
    }]
}

struct Subject {
    server: Server,
    client: Client,
}

impl Subject {
    fn start(launch: Launch) -> Self {
        let server = launch.config("enable-debug-command yes\nuser reader on nopass +@read ~z1").start();
        let mut client = server.client();
        client.run("CONFIG SET requirepass secret");
        Self { server, client }
    }

    /// Sends the lines in one piece, and drops their replies.
    fn run(&mut self, lines: &str) {
        let lines = Vec::from_iter(lines.split("; ").filter(|line| !line.is_empty()));
        if !lines.is_empty() {
            self.client.post_all(&lines);
        }
        for line in lines {
            // The command under test may have put another type in a key.
            assert!(self.client.receive().err().is_none_or(|error| error.starts_with("WRONGTYPE")), "{line}");
        }
    }

    /// The server takes a turn of its event loop to accept a connection, one to read it, and one to resume it.
    fn let_others_run(&mut self) {
        (0..3).for_each(|_| self.run("PING"));
    }

    /// All that a new connection is sent, apart from the greeting of `HELLO`, which names the modules.
    fn converse(&mut self, (_, [before, after], [first, then]): State, lines: &[String]) -> String {
        self.run(first);
        let lines = before.split("; ").chain(lines.iter().map(String::as_str)).chain(after.split("; "));
        let bytes = lines.filter(|line| !line.is_empty()).flat_map(|line| command(line).get_packed_command());
        let mut stream = UnixStream::connect(self.server.socket()).unwrap();
        stream.write_all(&Vec::from_iter(bytes)).unwrap();
        self.let_others_run();
        self.run(then);
        self.let_others_run();
        let mut received = Vec::new();
        // A command such as `QUIT` may have closed it already.
        _ = stream.shutdown(Shutdown::Write).and_then(|()| stream.read_to_end(&mut received));
        let text = received.escape_ascii().to_string();
        text.split_once("+OK\\r\\n:").map_or(text.clone(), |(_, rest)| rest.into())
    }
}

#[test]
#[ignore = "needs history"]
fn it_gets_the_replies_and_leaves_the_data_of_a_bare_server() {
    let [mut bare, mut host] = [Launch::without_module(), Launch::default()].map(Subject::start);
    let mut commands = Vec::from_iter(bare.client.get::<Vec<Value>>("COMMAND").into_iter().flat_map(listed));
    commands.retain(|command| !LEFT_OUT.contains(&&*command.name));
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    assert!(commands.len() > 300);
    let mut exact = 0;
    for state in STATES {
        for Listed { name, is_repeatable } in &commands {
            for subject in [&mut bare, &mut host] {
                subject.run("FLUSHALL; ZADD z0 1 a 2 b 3 c 4 d; ZADD z1 1 a 5 e");
            }
            let (cursor, _): (String, Value) = host.client.get("ZMPAGE 3 z0 z1 z2 SNAPSHOT COUNT 1");
            host.run("ZMPAGE 3 z0 z1 z2 FOLLOW");
            let rest = command(&format!("ZMPAGE 3 z0 z1 z2 SNAPSHOT WITHSCORES CURSOR {cursor}"));
            let expected = host.client.try_send(&rest);

            let lines = ARGUMENTS.map(|arguments| format!("{name} {arguments}"));
            let [of_bare, of_host] = [&mut bare, &mut host].map(|subject| {
                // The first command of the connection comes while this is still to be compared with its key.
                subject.run("MULTI; ZINCRBY z0 1 d; EXEC");
                (subject.converse(state, &lines), subject.client.run("DEBUG DIGEST"))
            });
            assert!(!is_repeatable || of_host == of_bare, "{name}, {}:\n{of_host:?}\n{of_bare:?}", state.0);
            match host.client.try_send(&rest) {
                Err(error) => assert!(error.starts_with("ERR snapshot lost"), "{name}, {}: {error}", state.0),
                page => {
                    assert_eq!(page, expected, "{name}, {}", state.0);
                    exact += 1;
                }
            }
        }
        let own = ["ZPAGE z0 SNAPSHOT", "ZMPAGE 2 z0 z1 FOLLOW", "BZPAGE z0 0 CURSOR $"].map(String::from);
        host.converse(state, &own);
    }
    assert!(exact > commands.len() * (STATES.len() - 2), "{exact}");
    [&mut bare, &mut host].into_iter().for_each(|subject| subject.run("ACL SETUSER default nopass"));
    assert_eq!(stat(&host.server, "panics"), 0);
}
