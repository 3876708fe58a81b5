//! A node's self-signed certificate, and the handshake that presents it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hawser_http::Connection;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

type AnyError = Box<dyn Error + Send + Sync>;

/// A certificate and its key, in PEM.
pub(super) struct Identity {
    pub(super) certificate: String,
    pub(super) key: String,
}

/// Makes a certificate of the kind that LND makes: P-256, and its own authority. Clients trust it
/// as a root, and some insist that a root be marked as an authority.
pub(super) fn generate() -> Result<Identity, rcgen::Error> {
    let mut parameters = CertificateParams::new(["localhost", "127.0.0.1"].map(String::from))?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::OrganizationName, "Hawser built-in node");
    parameters.distinguished_name.push(DnType::CommonName, "localhost");
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyCertSign];
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    Ok(Identity { certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
}

pub(super) fn key_path(certificate: &Path) -> PathBuf {
    certificate.with_extension("key")
}

/// Reads a certificate and the key beside it, and checks that they belong together.
pub(super) fn load(certificate: &Path) -> Result<ServerConfig, AnyError> {
    let chain = vec![CertificateDer::from_pem_file(certificate)?];
    let key = PrivateKeyDer::from_pem_file(key_path(certificate))?;
    // Newer rustls steers users to aws-lc, which needs more than a C compiler to build.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_single_cert(chain, key)?)
}

/// Shakes hands, offering `protocol` by ALPN. The files are read for each connection, so a port
/// without clients holds nothing, and a certificate that was made anew is used at once.
pub(super) async fn accept(
    stream: TcpStream,
    certificate: &Path,
    protocol: &str,
) -> Option<(TlsStream<TcpStream>, Connection)> {
    let mut config = load(certificate)
        .inspect_err(|cause| {
            let path = certificate.display();
            tracing::warn!(
                "{path} or its key cannot be used, until open_ports replaces them: {cause}"
            );
        })
        .ok()?;
    config.alpn_protocols = vec![protocol.into()];
    // A ticket would be of no use to the next connection, which has a config of its own.
    config.send_tls13_tickets = 0;
    let connection = Connection::of(&stream).ok()?;
    let handshake = TlsAcceptor::from(Arc::new(config)).accept(stream);
    let secured = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()?;
    let secured = secured.inspect_err(|cause| tracing::debug!(%cause, "a TLS handshake failed"));
    Some((secured.ok()?, connection))
}
