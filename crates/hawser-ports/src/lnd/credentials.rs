//! The files that an app needs in order to connect: a certificate and three macaroons.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, environment};

use super::permissions::{ADMIN, INVOICE};
use super::{macaroon, tls};

/// The key of a node's macaroons, and the paths of its files.
pub struct LndCredentials {
    /// The key that signs its macaroons.
    pub root_key: [u8; 32],
    /// Its certificate. The certificate's key is beside it, as `tls.key`.
    pub tls_cert: PathBuf,
    /// The macaroon that allows everything.
    pub admin_macaroon: PathBuf,
    /// The macaroon for invoices and addresses.
    pub invoice_macaroon: PathBuf,
    /// The macaroon for reading.
    pub readonly_macaroon: PathBuf,
}

impl LndCredentials {
    /// Writes the files that are missing or damaged, for the user alone. This blocks.
    pub fn write(&self) -> Result<(), ToolError> {
        let reads: Vec<_> = ADMIN.into_iter().filter(|it| it.action == "read").collect();
        for (path, permissions) in [
            (&self.admin_macaroon, &ADMIN[..]),
            (&self.invoice_macaroon, &INVOICE),
            (&self.readonly_macaroon, &reads),
        ] {
            let macaroon = macaroon::bake(&self.root_key, permissions)
                .map_err(|status| ToolError::internal(status.message))?;
            if !fs::read(path).is_ok_and(|present| present == macaroon) {
                write_private(path, &macaroon)?;
            }
        }
        if tls::load(&self.tls_cert).is_err() {
            let made = tls::generate().map_err(|cause| ToolError::file(&self.tls_cert, cause))?;
            write_private(&tls::key_path(&self.tls_cert), made.key.as_bytes())?;
            write_private(&self.tls_cert, made.certificate.as_bytes())?;
        }
        Ok(())
    }
}

fn write_private(path: &Path, contents: &[u8]) -> Result<(), ToolError> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), environment::create_private_folder)?;
        environment::private_file().create(true).truncate(true).open(path)?.write_all(contents)
    };
    write().map_err(|cause| ToolError::file(path, cause))
}
