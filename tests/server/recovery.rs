//! A walk goes on across a fault, and returns each entry that stayed put once and in order.

use harness::{
    Audit, Cluster, Cmd, Entry, Launch, Server, Value, Walk, Way, Writer, command, stable_entries,
    wait_until, with_writers,
};

use crate::like_built_in_reads::replica_of;

const LEN: usize = 400;

/// Walks in every direction, with a writer between their pages.
struct Walks {
    stable: Vec<Entry>,
    walks: Vec<Walk>,
    writer: Writer,
}

impl Walks {
    /// `{k}:half` holds every other entry of `{k}:all`, so that a merge of the two meets both.
    fn new(len: usize, mut send: impl FnMut(&Cmd) -> Result<Value, String>) -> Self {
        let stable = stable_entries(len);
        for (key, step) in [("{k}:all", 1), ("{k}:half", 2)] {
            let pairs: Vec<(f64, &[u8])> =
                stable.iter().step_by(step).map(|entry| (entry.score, entry.member.as_slice())).collect();
            send(command("ZADD").arg(key).arg(pairs)).unwrap();
        }
        let walks = ["ZPAGE {k}:all COUNT 7", "ZMPAGE 2 {k}:half {k}:all COUNT 7"]
            .into_iter()
            .flat_map(Walk::every_way)
            .collect();
        Self { stable, walks, writer: Writer::new(len, 0) }
    }

    fn step(&mut self, send: &mut impl FnMut(&Cmd) -> Result<Value, String>) {
        for walk in &mut self.walks {
            walk.step(&mut *send);
        }
        send(&self.writer.next_write("{k}:all")).unwrap();
    }

    /// Goes about a fifth of the way.
    fn advance(&mut self, mut send: impl FnMut(&Cmd) -> Result<Value, String>) {
        for _ in 0..self.stable.len() / 35 {
            self.step(&mut send);
        }
        assert!(!self.walks.iter().any(Walk::is_done), "the fault would come too late");
    }

    fn finish(mut self, mut send: impl FnMut(&Cmd) -> Result<Value, String>) {
        while !self.walks.iter().all(Walk::is_done) {
            self.step(&mut send);
        }
        for walk in self.walks {
            assert_eq!(walk.audit(&self.stable), Audit::default());
        }
    }
}

fn on(server: &Server) -> impl FnMut(&Cmd) -> Result<Value, String> + use<> {
    let mut client = server.client();
    move |command| client.try_send(command)
}

fn concurrent_writers(way: Way) {
    let server = Launch::by(way).start();
    let walks = Walks::new(LEN * 5, on(&server));
    let writes =
        with_writers(&server, &["{k}:all", "{k}:all", "{k}:half"], LEN * 5, || walks.finish(on(&server)));
    assert!(writes > 100);
}

fn a_change_of_encoding(way: Way) {
    let server = Launch::by(way).start();
    let mut client = server.client();
    let mut walks = Walks::new(100, on(&server));
    let is_large = || server.client().get::<String>("OBJECT ENCODING {k}:all") == "skiplist";
    walks.advance(on(&server));
    assert!(!is_large());

    let long = "x".repeat(100);
    client.run(&format!("ZADD {{k}}:all 50 {long}"));
    assert!(is_large());
    walks.advance(on(&server));

    client.run(&format!("ZREM {{k}}:all {long}"));
    client.run("ZUNIONSTORE {k}:all 1 {k}:all");
    assert!(!is_large());
    walks.finish(on(&server));
}

#[test]
fn kill_9_and_a_restart_from_the_aof() {
    let mut server = Launch::default().config("appendonly yes\nappendfsync always").start();
    let mut walks = Walks::new(LEN, on(&server));
    for _ in 0..2 {
        walks.advance(on(&server));
        server.kill_and_restart();
    }
    walks.finish(on(&server));
}

fn a_failover_to_a_replica(way: Way) {
    let (primary, replica) = replica_of(Launch::by(way), way);
    let mut walks = Walks::new(LEN, on(&primary));
    walks.advance(on(&primary));
    wait_until("the replica has the entries", || replica.client().get::<bool>("EXISTS {k}:half"));

    drop(primary);
    replica.client().run("REPLICAOF NO ONE");
    walks.finish(on(&replica));
}

fn a_slot_migration(way: Way) {
    let cluster = Cluster::start(way);
    let send = |command: &Cmd| cluster.try_send(command);
    let mut walks = Walks::new(LEN, send);
    let source = cluster.owner("{k}").port();
    walks.advance(send);

    let migration = cluster.migrate("{k}");
    walks.advance(send);
    migration.move_key("{k}:all");
    // With its keys apart, a merge must not pass for complete.
    assert!(send(&command("ZMPAGE 2 {k}:half {k}:all")).unwrap_err().starts_with("TRYAGAIN"));
    migration.move_key("{k}:half");
    walks.advance(send);

    migration.finish();
    assert_ne!(cluster.owner("{k}").port(), source);
    walks.finish(send);
}

both_ways!(concurrent_writers, a_change_of_encoding, a_failover_to_a_replica, a_slot_migration,);
