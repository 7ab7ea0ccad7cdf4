//! Connects as `redis-cli` does.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use redis::cluster::ClusterClient;
use redis::{Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, TlsCertificates};
use zpage_client::Target;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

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
    #[arg(short = 's', long, global = true, conflicts_with_all = ["tls", "cacert"])]
    socket: Option<PathBuf>,
    /// The number of the database
    #[arg(short = 'n', long, global = true)]
    db: Option<u32>,
    /// The ACL user. The password comes from REDISCLI_AUTH in the environment
    #[arg(long, global = true)]
    user: Option<String>,
    /// Connect with TLS
    #[arg(long, global = true)]
    tls: bool,
    /// Connect with TLS, and trust the certificates in this file in place of the system's
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
}

impl Server {
    pub fn connect(&self) -> Result<Pager> {
        let info = self.connection_info()?;
        let address = info.addr().to_string();
        let target = self.target(info).with_context(|| format!("cannot connect to {address}"))?;
        Ok(zpage_client::Pager::new(target).members())
    }

    /// Names the server and the database, and holds no password.
    pub fn name(&self) -> Result<String> {
        let info = self.connection_info()?;
        Ok(format!("{}/{}", info.addr(), info.redis_settings().db()))
    }

    fn connection_info(&self) -> Result<ConnectionInfo> {
        let mut info = match (&self.url, &self.socket) {
            (Some(url), _) => url.trim().into_connection_info().context("cannot read the URL")?,
            (_, Some(socket)) => ConnectionAddr::Unix(socket.clone()).into_connection_info()?,
            _ => (&self.host, self.port).into_connection_info()?,
        };
        if let ConnectionAddr::Tcp(host, port) = info.addr().clone()
            && (self.tls || self.cacert.is_some())
        {
            info = info.set_addr(ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None });
        }
        let mut settings = info.redis_settings().clone();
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

    fn target(&self, info: ConnectionInfo) -> Result<Target> {
        let read = |file: &PathBuf| fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        let trusted = self.cacert.as_ref().map(read).transpose()?;
        let certificates = trusted.map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) });
        let client = match certificates.clone() {
            Some(certificates) => Client::build_with_tls(info.clone(), certificates)?,
            None => Client::open(info.clone())?,
        };
        if !is_cluster(&client).map_err(zpage_client::Error::from)? {
            return Ok(client.into());
        }
        let cluster = ClusterClient::builder([info]).retries(5).min_retry_wait(50).max_retry_wait(1000);
        Ok(certificates
            .into_iter()
            .fold(cluster, |cluster, certificates| cluster.certs(certificates))
            .build()?
            .into())
    }
}

/// Any user may run `HELLO`, unlike `INFO`. A proxy that does not know it is no cluster.
fn is_cluster(client: &Client) -> redis::RedisResult<bool> {
    let mut connection = client.get_connection_with_timeout(CONNECT_TIMEOUT)?;
    connection.set_read_timeout(Some(CONNECT_TIMEOUT))?;
    match redis::cmd("HELLO").arg(2).query::<HashMap<String, redis::Value>>(&mut connection) {
        Err(error) if error.code() == Some("ERR") => Ok(false),
        reply => Ok(reply?.get("mode") == Some(&redis::Value::BulkString("cluster".into()))),
    }
}
