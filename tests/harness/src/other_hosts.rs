//! Servers that speak Redis's protocol and run scripts, but are not Redis. `make other-hosts` installs them.

use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Client, Way, free_port, repository};

/// It listens on loopback, and is killed when it is dropped.
pub struct OtherHost {
    pub client: Client,
    pub port: u16,
    process: Child,
    _dir: TempDir,
}

impl OtherHost {
    /// `name` is `kvrocks`, `fakeredis` or `miniredis`.
    pub fn start(name: &str) -> Self {
        let (port, dir) = (free_port(), TempDir::with_prefix("zpage-").unwrap());
        let (program, args): (&str, &[&str]) = match name {
            "kvrocks" => (
                "conda/kvrocks-2.14.0/bin/kvrocks",
                &["--bind", "127.0.0.1", "--dir", ".", "--workers", "1", "--port"],
            ),
            "fakeredis" => ("python/fakeredis/bin/python", &["-c", FAKEREDIS]),
            _ => ("go/miniredis", &[]),
        };
        let mut command = Command::new(repository().join("target").join(program));
        command.args(args).arg(port.to_string()).current_dir(&dir).stdout(Stdio::null());
        let process = command.spawn().unwrap_or_else(|error| panic!("cannot run {name}: {error}. Use make."));
        let mut client = Client::to_port(port, Way::Module);
        // miniredis takes connections before it knows all its commands.
        crate::wait_until("the host runs scripts", || {
            client.try_send(&crate::command("EVAL return(1) 0")).is_ok()
        });
        crate::wait_until("the host has sorted sets", || client.try_send(&crate::command("ZCARD k")).is_ok());
        Self { client, port, process, _dir: dir }
    }
}

const FAKEREDIS: &str =
    "import fakeredis, sys; fakeredis.TcpFakeServer(('127.0.0.1', int(sys.argv[1]))).serve_forever()";

impl Drop for OtherHost {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
