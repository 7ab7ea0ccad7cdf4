//! A cluster of three primaries on loopback, and moving a slot by hand.

use std::collections::BTreeSet;

use redis::{Cmd, Value};

use crate::{Launch, Server, Way, command, wait_until};

const SLOTS: usize = 16384;

pub struct Cluster {
    pub nodes: [Server; 3],
}

impl Cluster {
    pub fn start(way: Way) -> Self {
        Self::of([way; 3])
    }

    /// Its nodes own the hash tags `{b}`, `{c}` and `{a}`, in this order.
    pub fn of(ways: [Way; 3]) -> Self {
        let nodes = ways.map(start_node);
        for (index, node) in nodes.iter().enumerate() {
            let mut client = node.client();
            let slots: Vec<usize> = (index * SLOTS / 3..(index + 1) * SLOTS / 3).collect();
            client.send::<()>(command("CLUSTER ADDSLOTS").arg(slots));
            client.run(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            for earlier in &nodes[..index] {
                client.run(&format!("CLUSTER MEET 127.0.0.1 {}", earlier.port()));
            }
        }
        for node in &nodes {
            await_cluster(node);
        }
        Self { nodes }
    }

    /// A further node that has caught up with the owner of `key`.
    pub fn add_replica(&self, key: &str) -> Server {
        let (primary, replica) = (self.owner(key), start_node(self.nodes[0].way()));
        replica.client().run(&format!("CLUSTER MEET 127.0.0.1 {}", primary.port()));
        await_cluster(&replica);
        replica.client().run(&format!("CLUSTER REPLICATE {}", id(primary)));
        replica.await_primary();
        replica
    }

    /// The same, once every node lists it, so that a client that connects now will find it.
    pub fn add_known_replica(&self, key: &str) -> Server {
        let replica = self.add_replica(key);
        // `CLUSTER SLOTS` leaves out a replica that has not had a write yet.
        let mut primary = self.owner(key).client();
        primary.run(&format!("SET {{{0}}}:mark 1 PX 1", key.trim_matches(['{', '}'])));
        assert_eq!(primary.get::<u8>("WAIT 1 60000"), 1);
        let port = format!("int({})", replica.port());
        wait_until("the nodes list the replica", || {
            let lists = |node: &Server| format!("{:?}", node.client().run("CLUSTER SLOTS")).contains(&port);
            self.nodes.iter().all(lists) && lists(&replica)
        });
        replica
    }

    /// Sends a command as a cluster's client does, following `MOVED` and `ASK`.
    pub fn try_send(&self, command: &Cmd) -> Result<Value, String> {
        let mut client = self.nodes[0].client();
        for _ in 0..10 {
            let reply = client.try_send(command);
            let Some(error) =
                reply.as_ref().err().filter(|error| error.starts_with("MOVED") || error.starts_with("ASK"))
            else {
                return reply;
            };
            client = self.node_named_in(error).client();
            if error.starts_with("ASK") {
                client.run("ASKING");
            }
        }
        panic!("the redirections do not end");
    }

    /// The node that owns the slot of `key`.
    pub fn owner(&self, key: &str) -> &Server {
        match self.nodes[0].client().try_send(command("EXISTS").arg(key)) {
            Err(error) if error.starts_with("MOVED") => self.node_named_in(&error),
            _ => &self.nodes[0],
        }
    }

    /// How many calls the nodes have sent elsewhere.
    pub fn redirections(&self) -> usize {
        let stats = self.nodes.each_ref().map(|node| node.client().get::<String>("INFO errorstats")).concat();
        let counts = stats.lines().filter_map(|line| {
            line.strip_prefix("errorstat_MOVED:count=").or(line.strip_prefix("errorstat_ASK:count="))
        });
        counts.map(|count| count.parse::<usize>().unwrap()).sum()
    }

    /// Starts to move the slot of `key` to another node.
    pub fn migrate(&self, key: &str) -> Migration<'_> {
        let source = self.owner(key);
        let target = self.nodes.iter().find(|node| node.port() != source.port()).unwrap();
        let slot = source.client().send(command("CLUSTER KEYSLOT").arg(key));
        target.client().run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(source)));
        source.client().run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(target)));
        Migration { cluster: self, slot, source, target }
    }

    fn node_named_in(&self, redirection: &str) -> &Server {
        self.nodes.iter().find(|node| redirection.ends_with(&format!(":{}", node.port()))).unwrap()
    }
}

pub struct Migration<'a> {
    cluster: &'a Cluster,
    slot: u16,
    source: &'a Server,
    target: &'a Server,
}

impl Migration<'_> {
    pub fn move_key(&self, key: &str) {
        assert_eq!(
            self.source.client().run(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", self.target.port())),
            Value::Okay
        );
    }

    /// Moves the keys that are left, and hands the slot over.
    pub fn finish(self) {
        for key in
            self.source.client().get::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {} 100000", self.slot))
        {
            self.move_key(&key);
        }
        for node in [self.target].into_iter().chain(&self.cluster.nodes) {
            node.client().run(&format!("CLUSTER SETSLOT {} NODE {}", self.slot, id(self.target)));
        }
        // Or the next migration could race with the news of this one.
        wait_until("the nodes agree", || {
            self.cluster.nodes.each_ref().map(view).windows(2).all(|pair| pair[0] == pair[1])
        });
    }
}

fn start_node(way: Way) -> Server {
    Launch::by(way).tcp().config("cluster-enabled yes").start()
}

fn await_cluster(node: &Server) {
    wait_until("the cluster is up", || {
        node.client().get::<String>("CLUSTER INFO").contains("cluster_state:ok")
    });
}

/// Each node's epoch and slots, as `node` knows them.
fn view(node: &Server) -> BTreeSet<String> {
    let nodes: String = node.client().get("CLUSTER NODES");
    nodes.lines().map(|line| line.split(' ').skip(6).collect()).collect()
}

fn id(node: &Server) -> String {
    node.client().get("CLUSTER MYID")
}
