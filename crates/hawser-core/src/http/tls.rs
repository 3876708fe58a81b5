//! One TLS set-up for HTTP and WebSockets: the system's roots, plus the user's own.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::Verifier;

// Newer rustls steers users to aws-lc, which needs more than a C compiler to build.
#[allow(deprecated)]
fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, String> {
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|cause| cause.to_string())
}

/// For plain HTTP, which should not pay for reading the system's roots.
pub(super) fn trusting_nobody() -> Result<ClientConfig, String> {
    Ok(builder()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

/// Reads files, so it may block.
pub(super) fn trusting_system(ca_file: Option<&Path>) -> Result<ClientConfig, String> {
    let extra = ca_file.map(read_roots).transpose()?.unwrap_or_default();
    let builder = builder()?;
    let verifier = Verifier::new_with_extra_roots(extra, builder.crypto_provider().clone())
        .map_err(|cause| format!("the trusted roots cannot be loaded ({cause})"))?;
    // "Dangerous" only in that the verifier is not rustls's built-in one.
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let fault =
        |cause: &dyn Display| format!("the CA file {} is unusable ({cause})", path.display());
    let bytes = std::fs::read(path).map_err(|cause| fault(&cause))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(roots) if roots.is_empty() => Err(fault(&"it holds no PEM certificate")),
        roots => roots.map_err(|cause| fault(&cause)),
    }
}
