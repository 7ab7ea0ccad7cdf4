//! Snapshots, followers and readers of changes against the model, under seeded writes that are sent in every way.

use fastrand::Rng;
use harness::{Client, Cluster, Cmd, Launch, Server, Value, Way, command, entries, model_reply};
use model::moving::{self, Moving};
use model::{Bytes, Data, Entry, Reply, Subject};

use crate::exactness::use_small_encoding;

/// It runs commands that are each given as a number of words and those words.
const RUNNER: &str = "local at = 1 while args[at] do \
    redis.pcall(unpack(args, at + 1, at + args[at])) at = at + args[at] + 1 end return 0";

struct Remote {
    writer: Client,
    /// A replica, or else the primary again.
    reader: Client,
    has_replica: bool,
    /// A cluster has one database, and all keys get a hash tag.
    is_cluster: bool,
}

impl Remote {
    fn new(primary: &Server, replica: Option<&Server>, is_cluster: bool) -> Self {
        let (mut writer, mut reader) = (primary.client(), replica.unwrap_or(primary).client());
        let library =
            format!("#!lua name=tests\nredis.register_function('run', function(keys, args) {RUNNER} end)");
        writer.send::<Value>(command("FUNCTION LOAD REPLACE").arg(library));
        if is_cluster {
            reader.run("READONLY");
        }
        Self { writer, reader, has_replica: replica.is_some(), is_cluster }
    }

    fn tagged(&self, argv: &[Bytes]) -> Vec<Bytes> {
        let is_key = |word: &[u8]| matches!(word, b"k0" | b"k1" | b"k2" | b"spare" | b"ranked" | b"missing");
        argv.iter()
            .map(
                |word| {
                    if self.is_cluster && is_key(word) { [b"{b}", &word[..]].concat() } else { word.clone() }
                },
            )
            .collect()
    }
}

impl Subject for Remote {
    fn load(&mut self, data: &Data, random: &mut Rng) {
        self.writer.run("FLUSHALL");
        use_small_encoding(&mut self.writer, random.bool());
        let database = if self.is_cluster { 0 } else { random.u8(..3) };
        // Another database has a history of the same name.
        self.reader.run(if self.is_cluster { "PING" } else { "SELECT 3" });
        self.reader.run(if self.is_cluster { "PING" } else { "ZPAGE k0 SNAPSHOT" });
        for client in [&mut self.writer, &mut self.reader] {
            client.run(&format!("SELECT {database}"));
        }
        for (key, value) in &data.0 {
            let write = self.tagged(&value.command(key));
            if !self.is_cluster || write[1].starts_with(b"{b}") {
                self.write(&write);
            }
        }
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.writer.send::<Value>(Cmd::new().arg(argv));
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        fn untagged(reply: Reply) -> Reply {
            match reply {
                Reply::List(parts) => Reply::List(parts.into_iter().map(untagged).collect()),
                Reply::Bytes(name) if name.starts_with(b"{b}") => Reply::Bytes(name[3..].into()),
                other => other,
            }
        }
        if self.has_replica {
            assert_eq!(self.writer.get::<u8>("WAIT 1 60000"), 1);
        }
        let call = Cmd::new().arg(self.tagged(argv)).take();
        self.reader.try_send(&call).map(model_reply).map(untagged)
    }

    fn is_resp3(&self) -> bool {
        false
    }

    fn reads_other_keys(&self) -> bool {
        !self.is_cluster
    }
}

impl Moving for Remote {
    fn run(&mut self, commands: &[Vec<Bytes>], random: &mut Rng) {
        // Among mixed scores a range of members is undefined, and a replica can remove others than its primary.
        let is_defined = |argv: &&Vec<Bytes>| !self.has_replica || argv[0] != b"ZREMRANGEBYLEX";
        let commands = Vec::from_iter(commands.iter().filter(is_defined).map(|argv| self.tagged(argv)));
        let in_script = |call: &mut Cmd, commands: &[Vec<Bytes>]| {
            call.arg(1).arg("{b}");
            commands.iter().for_each(|argv| _ = call.arg(argv.len()).arg(argv));
            call.take()
        };
        let script = |commands: &[Vec<Bytes>]| {
            in_script(command("EVAL").arg(format!("local args = ARGV {RUNNER}")), commands)
        };
        let plain =
            |commands: &[Vec<Bytes>]| Vec::from_iter(commands.iter().map(|argv| Cmd::new().arg(argv).take()));
        let queued = |calls: Vec<Cmd>| [vec![command("MULTI")], calls, vec![command("EXEC")]].concat();
        let calls = match random.u8(..8) {
            0 => vec![script(&commands)],
            1 => vec![in_script(&mut command("FCALL run"), &commands)],
            2 | 3 => queued(plain(&commands)),
            4 => {
                let (first, rest) = commands.split_at(commands.len().min(1));
                queued([vec![script(first)], plain(rest)].concat())
            }
            _ => plain(&commands),
        };
        calls.iter().for_each(|call| self.writer.post_command(call));
        for _ in calls {
            assert!(
                !self
                    .writer
                    .receive()
                    .is_err_and(|error| error.starts_with("EXECABORT") || error.starts_with("MOVED"))
            );
        }
    }

    fn entries(&mut self, key: &str) -> Vec<Entry> {
        let read =
            command("ZRANGE").arg(&self.tagged(&[key.into()])[0]).arg(&["0", "-1", "WITHSCORES"]).take();
        entries(self.writer.send(&read))
    }
}

fn check(subject: &mut Remote, seeds: std::ops::Range<u64>) {
    moving::every_snapshot_answers_as_a_copy_would(subject, seeds.clone());
    moving::a_follower_gets_every_entry_that_is_written_and_stays_once(subject, seeds.clone());
    model::changes::a_copy_equals_its_range_whenever_it_has_caught_up(subject, seeds);
}

#[test]
#[ignore = "needs history"]
fn on_a_primary() {
    check(
        &mut Remote::new(&Server::start(), None, false),
        0..std::env::var("SEEDS").map_or(8, |seeds| seeds.parse().unwrap()),
    );
}

#[test]
#[ignore = "needs history"]
fn with_io_threads() {
    let server = Launch::default().config("io-threads 2\nio-threads-do-reads yes").start();
    check(&mut Remote::new(&server, None, false), 100..103);
}

#[test]
#[ignore = "needs history"]
fn on_a_replica() {
    let (primary, replica) = crate::like_built_in_reads::replica_of(Launch::default(), Way::Module);
    check(&mut Remote::new(&primary, Some(&replica), false), 200..203);
}

#[test]
#[ignore = "needs history"]
fn in_a_cluster() {
    let cluster = Cluster::start(Way::Module);
    check(&mut Remote::new(&cluster.nodes[0], None, true), 300..302);
    let replica = cluster.add_replica("{b}");
    check(&mut Remote::new(&cluster.nodes[0], Some(&replica), true), 302..304);
}
