//! TLS to a server under a name that is not its host's, which redis-rs cannot do.
//!
//! The tool connects to a socket of its own, in a directory that only its user can enter, and this passes the bytes on.

use std::path::PathBuf;
use std::sync::Arc;
use std::{io, thread};

use anyhow::Result;
use redis::TlsCertificates;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tempfile::TempDir;
use tokio::net::{TcpStream, UnixListener};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::CONNECT_TIMEOUT;
use crate::text::report;

pub struct Tunnel(TempDir);

impl Tunnel {
    pub fn open(
        address: (String, u16),
        name: &str,
        certificates: &TlsCertificates,
        is_insecure: bool,
    ) -> Result<Self> {
        let connector = TlsConnector::from(Arc::new(config(certificates, is_insecure)?));
        let name = ServerName::try_from(name.to_owned())?;
        let connect = move || {
            let (connector, name, address) = (connector.clone(), name.clone(), address.clone());
            timeout(CONNECT_TIMEOUT, async move {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                connector.connect(name, stream).await
            })
        };
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let tunnel = Self(tempfile::Builder::new().prefix("zpage-").permissions(private).tempdir()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // A first connection shows a wrong name or certificate as the tool's own error.
        let listener = runtime.block_on(async {
            connect().await??;
            UnixListener::bind(tunnel.socket())
        })?;
        let serve = async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let far = connect();
                tokio::spawn(async move {
                    let relayed = async { tokio::io::copy_bidirectional(&mut near, &mut far.await??).await };
                    // The tool sees only a closed connection, so the cause that TLS gives is told here.
                    if let Err(error) = relayed.await
                        && error.kind() == io::ErrorKind::InvalidData
                    {
                        report(&error.to_string());
                    }
                });
            }
        };
        thread::spawn(move || runtime.block_on(serve));
        Ok(tunnel)
    }

    pub fn socket(&self) -> PathBuf {
        self.0.path().join("socket")
    }
}

fn config(certificates: &TlsCertificates, is_insecure: bool) -> Result<ClientConfig> {
    let chain = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &certificates.root_cert {
        Some(pem) => chain(pem)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    #[allow(deprecated, reason = "it picks the provider that redis-rs uses for all other connections")]
    let builder = ClientConfig::builder().with_root_certificates(roots);
    let mut config = match &certificates.client_tls {
        Some(own) => builder.with_client_auth_cert(
            chain(&own.client_cert)?,
            PrivateKeyDer::from_pem_slice(&own.client_key)?,
        )?,
        None => builder.with_no_client_auth(),
    };
    if is_insecure {
        let schemes = config.crypto_provider().signature_verification_algorithms.supported_schemes();
        config.dangerous().set_certificate_verifier(Arc::new(AnyCertificate(schemes)));
    }
    Ok(config)
}

#[derive(Debug)]
struct AnyCertificate(Vec<SignatureScheme>);

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
