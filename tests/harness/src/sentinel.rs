//! A primary, its replica, and a Sentinel that knows them as `main`.

use std::fs;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::server::binary;
use crate::{Client, Launch, Server, Way, command, free_port, wait_until};

pub struct Sentinel {
    pub primary: Server,
    pub replica: Server,
    pub port: u16,
    client: Client,
    process: Child,
    _dir: TempDir,
}

impl Sentinel {
    pub fn start() -> Self {
        let primary = Launch::default().tcp().start();
        let address = format!("127.0.0.1 {}", primary.port());
        let replica = Launch::default().tcp().config(&format!("replicaof {address}")).start();
        replica.await_primary();

        let (port, dir) = (free_port(), TempDir::with_prefix("zpage-").unwrap());
        let config = dir.path().join("sentinel.conf");
        fs::write(&config, format!("bind 127.0.0.1\nport {port}\nsentinel monitor main {address} 1\n"))
            .unwrap();
        let process =
            Command::new(binary()).arg(config).arg("--sentinel").stdout(Stdio::null()).spawn().unwrap();
        Self { primary, replica, port, client: Client::to_port(port, Way::Module), process, _dir: dir }
    }

    /// Promotes the replica once it has all the data, and kills the primary.
    pub fn fail_over(&mut self) {
        self.primary.await_replica();
        self.promote();
        self.primary.kill();
    }

    /// The same, but the primary hangs first, and stays.
    pub fn fail_over_from_a_hang(&mut self) {
        self.primary.await_replica();
        wait_until("Sentinel knows the replica", || {
            format!("{:?}", self.client.run("SENTINEL REPLICAS main")).contains(r#""ok""#)
        });
        self.primary.hang();
        self.promote();
    }

    fn promote(&mut self) {
        wait_until("the failover starts", || {
            self.client.try_send(&command("SENTINEL FAILOVER main")).is_ok()
        });
        wait_until("the replica is the primary", || {
            self.client.get::<(String, u16)>("SENTINEL GET-MASTER-ADDR-BY-NAME main").1 == self.replica.port()
        });
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
