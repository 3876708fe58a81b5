//! The certificates that tie a daemon to its host's names.

use std::path::{Path, PathBuf};

use super::{File, Implementation, NodeSpec};

impl NodeSpec {
    /// The certificates that name its host, and their keys. It keeps them when its host gets other
    /// names, and makes new ones only if they are missing.
    pub fn host_certificate_files(&self, network: &Path) -> Vec<PathBuf> {
        let names_host = |file: &File| {
            matches!(file, File::TlsCert | File::LitTlsCert)
                && self.implementation != Implementation::CoreLightning
        };
        let certificates = self.files(network).into_iter().filter(|(file, _)| names_host(file));
        certificates.flat_map(|(_, path)| [path.with_extension("key"), path]).collect()
    }
}
