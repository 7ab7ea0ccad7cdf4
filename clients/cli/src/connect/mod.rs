//! Connects as `redis-cli` does.

mod tunnel;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use redis::cluster::ClusterClient;
use redis::{
    Client, ClientTlsConfig, Connection, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult,
    TlsCertificates,
};
use zpage_client::Way;

use self::tunnel::Tunnel;
use crate::mistake::mistake;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A node that hangs has this long for each try, before the tool turns to the one that has taken over.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(5);

pub type Pager = zpage_client::Pager<Vec<u8>>;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection", about = None, long_about = None)]
pub struct Server {
    /// The server, as redis://user:password@host:port/db, or rediss:// for TLS
    #[arg(short = 'u', long, global = true, conflicts_with_all = ["host", "port", "socket"])]
    url: Option<String>,
    /// The server's host, or that of any node of a cluster
    #[arg(short = 'h', long, global = true, default_value = "127.0.0.1")]
    host: String,
    /// The server's port
    #[arg(short = 'p', long, global = true, default_value_t = 6379)]
    port: u16,
    /// The server's socket, in place of a host and a port
    #[arg(short = 's', long, global = true, conflicts_with_all = ["tls", "cacert", "cert", "sni", "insecure"])]
    socket: Option<PathBuf>,
    /// The number of the database
    #[arg(short = 'n', long, global = true)]
    db: Option<u32>,
    /// The ACL user
    #[arg(long, global = true)]
    user: Option<String>,
    /// The password, which other users of this machine can see. REDISCLI_AUTH in the environment is safer
    #[arg(short = 'a', long, global = true, value_name = "PASSWORD", allow_hyphen_values = true)]
    pass: Option<String>,
    /// Connect with TLS
    #[arg(long, global = true)]
    tls: bool,
    /// Connect with TLS, and trust the certificates in this file in place of the system's
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Connect with TLS, and show this certificate
    #[arg(long, global = true, value_name = "FILE")]
    cert: Option<PathBuf>,
    /// The private key of --cert, unless that file holds it too
    #[arg(long, global = true, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Connect with TLS, and ask for this name and check it, in place of the host's
    #[arg(long, global = true, value_name = "NAME")]
    sni: Option<String>,
    /// Connect with TLS, and do not check the server's certificate
    #[arg(long, global = true)]
    insecure: bool,
    /// This changes nothing, since the tool finds a cluster by itself
    #[arg(short = 'c', global = true)]
    cluster: bool,
    /// The tool gives no such warning, but scripts pass this to redis-cli.
    #[arg(long, global = true, hide = true)]
    no_auth_warning: bool,
    /// Use only this way to read. A proxy that closes the connection on an unknown command needs native
    #[arg(long, global = true, value_enum, ignore_case = true)]
    way: Option<Pinned>,
    #[arg(skip)]
    tunnel: OnceLock<Tunnel>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pinned {
    Module,
    Script,
    Native,
}

impl Server {
    pub fn connect(&self) -> Result<Pager> {
        let info = self.connection_info()?;
        let address = info.addr().to_string();
        let pager = self.pager(info).with_context(|| format!("cannot connect to {address}"))?;
        Ok(match self.way {
            Some(Pinned::Module) => pager.pinned(Way::Module),
            Some(Pinned::Script) => pager.pinned(Way::Script),
            Some(Pinned::Native) => pager.pinned(Way::Native),
            None => pager,
        })
    }

    pub fn db(&self) -> Result<i64> {
        Ok(self.connection_info()?.redis_settings().db())
    }

    /// Names the server and the database, and holds no password.
    pub fn name(&self) -> Result<String> {
        let info = self.connection_info()?;
        Ok(format!("{}/{}", info.addr(), info.redis_settings().db()))
    }

    fn connection_info(&self) -> Result<ConnectionInfo> {
        let mut info = match (&self.url, &self.socket) {
            (Some(url), _) => url
                .trim()
                .into_connection_info()
                .or_else(|error| mistake(format!("cannot read the URL: {error}")))?,
            (_, Some(socket)) => ConnectionAddr::Unix(socket.clone()).into_connection_info()?,
            _ => (&self.host, self.port).into_connection_info()?,
        };
        let has_tls =
            self.tls || self.insecure || self.cacert.is_some() || self.cert.is_some() || self.sni.is_some();
        match info.addr().clone() {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, insecure: false, .. }
                if has_tls =>
            {
                info = info.set_addr(ConnectionAddr::TcpTls {
                    host,
                    port,
                    insecure: self.insecure,
                    tls_params: None,
                });
            }
            _ => {}
        }
        // Some proxies close the connection on that command.
        let mut settings = info.redis_settings().clone().set_skip_set_lib_name();
        if let Some(password) = &self.pass {
            settings = settings.set_password(password);
        }
        if let Some(db) = self.db {
            settings = settings.set_db(db.into());
        }
        if let Some(user) = &self.user {
            settings = settings.set_username(user);
        }
        // redis-rs logs in only with a password, and would else run as the default user.
        let password = env::var("REDISCLI_AUTH").ok().filter(|password| !password.is_empty());
        if let Some(password) = password.or(settings.username().map(|_| String::new()))
            && settings.password().is_none()
        {
            settings = settings.set_password(password);
        }
        Ok(info.set_redis_settings(settings))
    }

    fn certificates(&self) -> Result<TlsCertificates> {
        let read = |file: &PathBuf| fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        let client_tls = match (&self.cert, &self.key) {
            (None, Some(_)) => return mistake("--key is the private key of --cert, which is missing"),
            (None, None) => None,
            (Some(cert), key) => Some(ClientTlsConfig {
                client_cert: read(cert)?,
                client_key: read(key.as_ref().unwrap_or(cert))?,
            }),
        };
        Ok(TlsCertificates { client_tls, root_cert: self.cacert.as_ref().map(read).transpose()? })
    }

    fn pager(&self, mut info: ConnectionInfo) -> Result<Pager> {
        let certificates = self.certificates()?;
        // redis-rs asks for the host's own name, and for none if it does not check the certificate.
        if let (ConnectionAddr::TcpTls { host, port, insecure, .. }, Some(name)) =
            (info.addr().clone(), &self.sni)
            && (insecure || !name.eq_ignore_ascii_case(&host))
        {
            let tunnel = Tunnel::open((host, port), name, &certificates, insecure)?;
            info = info.set_addr(ConnectionAddr::Unix(self.tunnel.get_or_init(|| tunnel).socket()));
        }
        let has_tls = matches!(info.addr(), ConnectionAddr::TcpTls { .. });
        let client = if has_tls {
            Client::build_with_tls(info.clone(), certificates.clone())?
        } else {
            Client::open(info.clone())?
        };
        if !is_cluster(&client).map_err(zpage_client::Error::from)? {
            return Ok(zpage_client::Pager::new(client).members());
        }
        ensure!(
            self.tunnel.get().is_none(),
            "in a cluster each node is asked for its own name, so drop --sni"
        );
        let mut cluster = ClusterClient::builder([info]).retries(4).min_retry_wait(50).max_retry_wait(1000);
        if has_tls {
            cluster = cluster.certs(certificates);
        }
        Ok(zpage_client::Pager::new(cluster.build()?).members().notices_from(client).timeout(CLUSTER_TIMEOUT))
    }
}

/// Any user may run `HELLO`, unlike `INFO`. A proxy that does not know it is no cluster.
fn is_cluster(client: &Client) -> RedisResult<bool> {
    let connect = || -> RedisResult<Connection> {
        let connection = client.get_connection_with_timeout(CONNECT_TIMEOUT)?;
        connection.set_read_timeout(Some(CONNECT_TIMEOUT)).map(|()| connection)
    };
    match redis::cmd("HELLO").arg(2).query::<HashMap<String, redis::Value>>(&mut connect()?) {
        Err(error) if error.code() == Some("ERR") => Ok(false),
        Err(error) if error.is_connection_dropped() => {
            redis::cmd("PING").exec(&mut connect()?).map(|()| false)
        }
        reply => Ok(reply?.get("mode") == Some(&redis::Value::BulkString("cluster".into()))),
    }
}
