//! What is kept of a node that is a program of its own, and where its files are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Implementation, NodeSpec};

/// Polar's fixed credentials, which its images and its users' scripts expect.
pub const BITCOIND_USER: &str = "polaruser";
pub const BITCOIND_PASSWORD: &str = "polarpass";
pub const ECLAIR_PASSWORD: &str = "eclairpw";
pub const LITD_PASSWORD: &str = "polarpass";

/// What runs a network's daemons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LauncherKind {
    #[default]
    Process,
    Docker,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Daemon {
    pub version: String,
    /// Empty for Polar's image of that version.
    pub image: String,
    /// With its placeholders. Empty for the default.
    pub command: String,
    /// Known once a Lightning node has run.
    pub pubkey: Option<String>,
    /// Why its status is `Error`.
    pub error: Option<String>,
    /// The ids of the ldk nodes that stay connected to it.
    pub ldk_peers: BTreeSet<u32>,
}

impl Daemon {
    pub fn of_version(version: &str) -> Self {
        Self { version: version.to_owned(), ..Self::default() }
    }

    /// Both end up in an image's name.
    pub(super) fn check(&self) -> Result<(), ToolError> {
        let is_made_of = |text: &str, marks: &str| {
            text.len() <= 255
                && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
        };
        let refuse = |what, text| {
            Err(ToolError::validation(format!("'{}' is not {what}.", suggest::excerpt(text))))
        };
        if self.version.is_empty() || !is_made_of(&self.version, "._-") {
            refuse("a version", &self.version)
        } else if self.image.starts_with('-') || !is_made_of(&self.image, "._-/:@") {
            refuse("an image's name", &self.image)
        } else {
            Ok(())
        }
    }
}

/// Named as in a node's `paths`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum File {
    TlsCert,
    AdminMacaroon,
    InvoiceMacaroon,
    ReadonlyMacaroon,
    LitTlsCert,
    LitMacaroon,
    TapMacaroon,
    Macaroon,
    Rune,
    TlsClientCert,
    TlsClientKey,
}

impl NodeSpec {
    /// A daemon's own folder, from its network's and with `/` on any system.
    pub fn volume(&self) -> String {
        format!("volumes/{}/{}", self.implementation.to_string().to_lowercase(), self.name)
    }

    /// A daemon's own folder, within its network's.
    pub fn folder(&self, network: &Path) -> PathBuf {
        self.volume().split('/').fold(network.to_owned(), |path, part| path.join(part))
    }

    /// Its certificates and credentials, where Polar has them.
    pub fn files(&self, network: &Path) -> Vec<(File, PathBuf)> {
        const LND: [(File, &str); 4] = [
            (File::TlsCert, "tls.cert"),
            (File::AdminMacaroon, "data/chain/bitcoin/regtest/admin.macaroon"),
            (File::InvoiceMacaroon, "data/chain/bitcoin/regtest/invoice.macaroon"),
            (File::ReadonlyMacaroon, "data/chain/bitcoin/regtest/readonly.macaroon"),
        ];
        let folder = self.folder(network);
        let under = |folder: &Path, files: &[(File, &str)]| -> Vec<_> {
            let place =
                |path: &str| path.split('/').fold(folder.to_owned(), |it, part| it.join(part));
            files.iter().map(|(file, path)| (*file, place(path))).collect()
        };
        match self.implementation {
            Implementation::Lnd => under(&folder, &LND),
            Implementation::Litd => {
                let own = [
                    (File::LitTlsCert, "lit/tls.cert"),
                    (File::LitMacaroon, "lit/regtest/lit.macaroon"),
                    (File::TapMacaroon, "tapd/data/regtest/admin.macaroon"),
                ];
                [under(&folder.join("lnd"), &LND), under(&folder, &own)].concat()
            }
            Implementation::Tapd => under(
                &folder,
                &[
                    (File::TlsCert, "tls.cert"),
                    (File::AdminMacaroon, "data/regtest/admin.macaroon"),
                ],
            ),
            Implementation::CoreLightning => under(
                &folder,
                &[
                    (File::Macaroon, "rest-api/access.macaroon"),
                    (File::Rune, "lightningd/admin.rune"),
                    (File::TlsCert, "lightningd/regtest/ca.pem"),
                    (File::TlsClientCert, "lightningd/regtest/client.pem"),
                    (File::TlsClientKey, "lightningd/regtest/client-key.pem"),
                ],
            ),
            _ => Vec::new(),
        }
    }

    pub fn file(&self, network: &Path, wanted: File) -> Result<PathBuf, ToolError> {
        let found = self.files(network).into_iter().find(|(file, _)| *file == wanted);
        found.map(|(_, path)| path).ok_or_else(|| {
            ToolError::internal(format!("{} has no file {wanted:?}.", self.implementation))
        })
    }
}
