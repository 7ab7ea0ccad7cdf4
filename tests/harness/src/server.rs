//! A server process in a directory of its own, killed when it is dropped.

use std::env;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tempfile::TempDir;

use crate::client::{Client, Protocol};
use crate::script::{self, Way};
use crate::{module, valgrind, wait_until};

/// How to start a server. Unless told more, it listens on a unix socket only and saves nothing.
#[derive(Clone)]
pub struct Launch {
    config: Vec<String>,
    port: u16,
    way: Way,
    env: Vec<(String, String)>,
}

impl Launch {
    pub fn without_module() -> Self {
        Self { config: Vec::new(), port: 0, way: Way::Module, env: Vec::new() }
    }

    /// With the script it loads no module, and its clients send `ZPAGE` and `ZMPAGE` to the script.
    pub fn by(way: Way) -> Self {
        if way == Way::Module { Self::default() } else { Self { way, ..Self::without_module() } }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn with_module_args(args: &str) -> Self {
        Self::without_module().load(module(), args)
    }

    pub fn load(self, library: &Path, args: &str) -> Self {
        self.config(&format!("loadmodule \"{}\" {args}", library.display()))
    }

    /// Adds lines of `redis.conf`.
    pub fn config(mut self, lines: &str) -> Self {
        self.config.push(lines.to_owned());
        self
    }

    /// Listens on a free loopback port too.
    pub fn tcp(self) -> Self {
        let port = free_port();
        Self { port, ..self }.config(&format!("bind 127.0.0.1\nport {port}\nrepl-diskless-sync-delay 0"))
    }

    pub fn start(self) -> Server {
        self.try_start().unwrap_or_else(|log| panic!("the server did not start:\n{log}"))
    }

    /// The error is the log of a server that exited.
    pub fn try_start(self) -> Result<Server, String> {
        let dir = TempDir::with_prefix("zpage-").unwrap();
        let socket = dir.path().join("socket");
        let config =
            format!("port 0\nsave \"\"\n{}\nunixsocket \"{}\"\n", self.config.join("\n"), socket.display());
        fs::write(dir.path().join("redis.conf"), config).unwrap();
        let mut server = Server { process: spawn(dir.path(), &self), dir, socket, launch: self };
        server.await_ready().map(|()| server)
    }
}

impl Default for Launch {
    /// Under valgrind or an emulator there is no time limit, as ordinary calls could reach it.
    fn default() -> Self {
        let is_slow = valgrind::is_on() || env::var_os("ZPAGE_EMULATED").is_some();
        Self::with_module_args(if is_slow { "max-call-ms 0" } else { "" })
    }
}

pub struct Server {
    process: Child,
    dir: TempDir,
    socket: PathBuf,
    launch: Launch,
}

impl Server {
    pub fn start() -> Self {
        Launch::default().start()
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// 0 unless it was started with [`Launch::tcp`].
    pub fn port(&self) -> u16 {
        self.launch.port
    }

    pub fn way(&self) -> Way {
        self.launch.way
    }

    /// Whether it has `GET`, `IN`, `NOTIN` and `WHERE`.
    pub fn reads_other_keys(&self) -> bool {
        self.way() == Way::Script || is_at_least(7, 0)
    }

    /// The most memory that the process has had, in bytes. Linux only.
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let kilobytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        kilobytes.unwrap().parse::<usize>().unwrap() * 1024
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join("log")).unwrap()).into_owned()
    }

    pub fn client(&self) -> Client {
        self.client_in(Protocol::Resp2)
    }

    pub fn client_in(&self, protocol: Protocol) -> Client {
        Client::connect(&self.socket, protocol, self.way())
    }

    /// `redis-cli`, aimed at this server: the one beside the server's binary if there is one.
    pub fn cli(&self) -> Command {
        let sibling = binary().with_file_name("redis-cli");
        let mut cli = Command::new(if sibling.exists() { &sibling } else { Path::new("redis-cli") });
        cli.arg("-s").arg(&self.socket);
        cli
    }

    /// For a replica: waits until it has its primary's data.
    pub fn await_primary(&self) {
        wait_until("the replica is online", || {
            self.client().info::<String>("replication", "master_link_status") == "up"
        });
    }

    /// For a primary: waits until its replica has all that was written.
    pub fn await_replica(&self) {
        // WAIT covers only the writes of its own connection, and those before them.
        let mut client = self.client();
        client.run("PUBLISH mark 1");
        assert_eq!(client.get::<u8>("WAIT 1 60000"), 1);
    }

    pub fn edit_config(&self, edit: impl FnOnce(String) -> String) {
        let path = self.dir.path().join("redis.conf");
        fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
    }

    /// Stops the process for a while, as a busy machine might.
    pub fn pause(&self, duration: Duration) {
        self.hang();
        std::thread::sleep(duration);
        self.signal("CONT");
    }

    /// Stops the process for good. Its connections stay open, and it takes new ones.
    pub fn hang(&self) {
        self.signal("STOP");
    }

    fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    /// Sends `SIGKILL`.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Starts again from the files that are left.
    pub fn kill_and_restart(&mut self) {
        self.kill();
        self.process = spawn(self.dir.path(), &self.launch);
        self.await_ready().unwrap();
    }

    /// The protocols in which a page has the shape that `ZRANGE` would give it.
    pub fn protocols(&self) -> &'static [Protocol] {
        if self.way() == Way::Module && is_at_least(7, 0) {
            &[Protocol::Resp2, Protocol::Resp3]
        } else {
            &[Protocol::Resp2]
        }
    }

    /// Such as `Redis server v=8.8.0`.
    pub fn describe() -> String {
        let output = Command::new(binary()).arg("--version").output().unwrap();
        String::from_utf8_lossy(&output.stdout).split(" sha").next().unwrap().to_owned()
    }

    fn await_ready(&mut self) -> Result<(), String> {
        let mut has_exited = false;
        wait_until("the server answers", || {
            has_exited = self.process.try_wait().unwrap().is_some();
            has_exited || Client::is_answered(&self.socket)
        });
        if has_exited {
            return Err(self.log());
        } else if self.way() == Way::Script {
            script::load(&mut self.client());
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if valgrind::is_on() && !std::thread::panicking() {
            self.cli().args(["SHUTDOWN", "NOSAVE"]).output().unwrap();
            self.process.wait().unwrap();
            valgrind::assert_clean(self.dir.path());
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("--- server log ---\n{}", self.log());
        }
    }
}

/// Whether the server has what Redis had in `major.minor`. Valkey counts as 7.2, where it parted.
pub fn is_at_least(major: u32, minor: u32) -> bool {
    static VERSION: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let version: String = Launch::without_module().start().client().info("server", "redis_version");
        version.split('.').map(|part| part.parse().unwrap()).collect()
    });
    *VERSION >= vec![major, minor]
}

pub fn is_valkey() -> bool {
    Server::describe().starts_with("Valkey")
}

/// A port that is free along with the one 10,000 above it, which a cluster's bus takes. Both lie below
/// the range from which the system picks ports for clients.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut ports = std::iter::repeat_with(|| {
        12_000 + ((std::process::id() * 101 + TRIED.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16
    });
    ports.find(|&port| is_free(port) && is_free(port + 10_000)).unwrap()
}

pub(crate) fn binary() -> PathBuf {
    let name = PathBuf::from(env::var_os("REDIS_SERVER").unwrap_or_else(|| "redis-server".into()));
    // The server starts in another directory. Links stay, since it reads its mode from its name.
    if name.components().count() > 1 { std::path::absolute(name).unwrap() } else { name }
}

fn spawn(dir: &Path, launch: &Launch) -> Child {
    let log = File::options().create(true).append(true).open(dir.join("log")).unwrap();
    let mut command = if valgrind::is_on() { valgrind::command(&binary()) } else { Command::new(binary()) };
    command
        .arg(dir.join("redis.conf"))
        .current_dir(dir)
        .envs(launch.env.iter().cloned())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap_or_else(|error| {
            panic!("cannot run {}: {error}. Use make, or set REDIS_SERVER.", binary().display())
        })
}
