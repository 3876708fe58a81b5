//! One TLS set-up for HTTP and WebSockets: the system's roots plus the user's own, or else
//! one pinned certificate.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    WantsVerifier,
};
use rustls_platform_verifier::Verifier;

// Newer rustls steers users to aws-lc, which needs more than a C compiler to build.
#[allow(deprecated)]
fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, String> {
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|cause| cause.to_string())
}

/// A configuration that trusts no server, for plain HTTP, which should not pay for reading the
/// system's roots.
pub(super) fn without_roots() -> Result<ClientConfig, String> {
    Ok(builder()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

/// A configuration that trusts the system's roots and `ca_file`. It reads files, so it may block.
pub(super) fn trusting_system(ca_file: Option<&Path>) -> Result<ClientConfig, String> {
    let extra =
        ca_file.map(|path| read_certificates("CA file", path)).transpose()?.unwrap_or_default();
    let builder = builder()?;
    let verifier = Verifier::new_with_extra_roots(extra, builder.crypto_provider().clone())
        .map_err(|cause| format!("the trusted roots cannot be loaded ({cause})"))?;
    // "Dangerous" only in that the verifier is not rustls's built-in one.
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// A configuration that trusts one certificate. It reads a file, so it may block.
pub(super) fn trusting_only(path: &Path) -> Result<ClientConfig, String> {
    let builder = builder()?;
    let pin = PinnedCertificate {
        certificate: read_certificates("certificate", path)?.swap_remove(0),
        algorithms: builder.crypto_provider().signature_verification_algorithms,
    };
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(pin)).with_no_client_auth())
}

/// Accepts whoever proves that it holds the key of one certificate. As a root that certificate
/// would not do: LND's is its own authority, which a chain's last link may not be.
#[derive(Debug)]
struct PinnedCertificate {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedCertificate {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        (*shown == self.certificate)
            .then(ServerCertVerified::assertion)
            .ok_or_else(|| rustls::Error::General("its certificate is not the pinned one".into()))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The certificates in a PEM file. There is at least one.
fn read_certificates(what: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let fault =
        |cause: &dyn Display| format!("the {what} {} is unusable ({cause})", path.display());
    let bytes = std::fs::read(path).map_err(|cause| fault(&cause))?;
    let pem = crate::text::decode(&bytes).text;
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(roots) if roots.is_empty() => Err(fault(&"it holds no PEM certificate")),
        roots => roots.map_err(|cause| fault(&cause)),
    }
}
