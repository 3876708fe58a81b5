//! What is kept of a node that is a program of its own, and where its files are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Implementation, NodeSpec};

/// The RPC user of a real bitcoind. This and the passwords below are Polar's, which its images and
/// its users' scripts expect.
pub const BITCOIND_USER: &str = "polaruser";
/// The RPC password of a real bitcoind.
pub const BITCOIND_PASSWORD: &str = "polarpass";
/// The password of Eclair's API.
pub const ECLAIR_PASSWORD: &str = "eclairpw";
/// The password of litd's web interface.
pub const LITD_PASSWORD: &str = "polarpass";

/// The folder, within a network's, that holds each built-in node's credentials. No copy has it.
pub const CREDENTIALS_FOLDER: &str = "credentials";

/// What runs a network's daemons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "documented variants would change the schema that tools list")]
pub enum LauncherKind {
    #[default]
    Process,
    Docker,
}

/// The part of a node's spec that only a daemon has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Daemon {
    /// The program's version, written as in Polar's table.
    pub version: String,
    /// Its own Docker image, or empty for Polar's image of that version.
    pub image: String,
    /// Its own command, with placeholders unfilled, or empty for the default.
    pub command: String,
    /// A Lightning node's public key, known once it has run.
    pub pubkey: Option<String>,
    /// Why its status is `Error`.
    pub error: Option<String>,
    /// The ids of the ldk nodes that stay connected to it.
    pub ldk_peers: BTreeSet<u32>,
    /// The wallet that a bitcoind mines to. As in Polar it has no name, where bitcoind allows that.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wallet: String,
}

impl Daemon {
    /// A daemon of this version, with the default image and command.
    pub fn of_version(version: &str) -> Self {
        Self { version: version.to_owned(), ..Self::default() }
    }

    /// Refuses a version or an image that is unfit for the name of a Docker image.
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
        } else if !is_made_of(&self.wallet, "_-") {
            refuse("a wallet's name", &self.wallet)
        } else {
            Ok(())
        }
    }
}

/// A node's certificate or credential, named as in a node's `paths`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum File {
    /// The certificate of its API.
    TlsCert,
    /// The macaroon that allows everything.
    AdminMacaroon,
    /// LND's macaroon for invoices.
    InvoiceMacaroon,
    /// LND's macaroon for reading.
    ReadonlyMacaroon,
    /// The certificate of litd's own port.
    LitTlsCert,
    /// The macaroon of litd's own API.
    LitMacaroon,
    /// The macaroon of the tapd within litd.
    TapMacaroon,
    /// The macaroon of Core Lightning's older REST server.
    Macaroon,
    /// Core Lightning's rune that allows everything.
    Rune,
    /// The certificate for a client of Core Lightning's gRPC plugin.
    TlsClientCert,
    /// The key of that certificate.
    TlsClientKey,
}

impl NodeSpec {
    /// The path of a daemon's own folder, relative to its network's and with `/` on any system.
    pub fn volume(&self) -> String {
        format!("volumes/{}/{}", self.implementation.to_string().to_lowercase(), self.name)
    }

    /// A daemon's own folder, within its network's.
    pub fn folder(&self, network: &Path) -> PathBuf {
        self.volume().split('/').fold(network.to_owned(), |path, part| path.join(part))
    }

    /// The folder of a built-in Lightning node's certificate and macaroons. It is named by the
    /// node's id, so that a rename moves no file.
    pub fn credentials_folder(&self, network: &Path) -> PathBuf {
        network.join(CREDENTIALS_FOLDER).join(self.id.to_string())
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
            Implementation::Ldk if self.ports.apps.is_some() => {
                under(&self.credentials_folder(network), &LND)
            }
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

    /// The path of one of its [`files`](Self::files).
    pub fn file(&self, network: &Path, wanted: File) -> Result<PathBuf, ToolError> {
        let found = self.files(network).into_iter().find(|(file, _)| *file == wanted);
        found.map(|(_, path)| path).ok_or_else(|| {
            ToolError::internal(format!("{} has no file {wanted:?}.", self.implementation))
        })
    }
}
