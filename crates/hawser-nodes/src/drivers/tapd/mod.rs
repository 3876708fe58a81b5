//! Taproot Assets, from a tapd or from the one within litd. Ids and keys are in hex.

mod channels;
mod holdings;
mod minting;
mod transfers;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::holdings::{Asset, AssetBalance};
pub use self::minting::NewAsset;
pub use self::transfers::Address;
use super::fields::hex_argument;
use super::rest::{Credential, Intent, Rest};
use crate::launcher::Deployment;
use crate::spec::{File, Implementation, NodeSpec, Protocol, is_older};

const ROOT: &str = "/v1/taproot-assets";

/// The driver of a tapd, or of the one within a litd.
pub struct Tapd {
    rest: Rest,
    /// tapd's own gateway writes bytes in hex, and litd's in base64.
    speaks_hex: bool,
    /// Whether its assets can have decimals, as from tapd 0.4 and in every litd with assets.
    has_decimals: bool,
}

#[derive(Deserialize)]
struct Info {
    sync_to_chain: bool,
}

#[derive(Deserialize)]
struct Synced {
    synced_universes: Vec<serde::de::IgnoredAny>,
}

/// An asset's id as tapd writes it, if `text` is one.
pub fn asset_id(text: &str) -> Result<String, ToolError> {
    hex_argument("assetId", text, 32).map(hex::encode)
}

impl Tapd {
    /// The driver of `node`. Making one sends nothing.
    pub fn new(deployment: &Deployment, node: &NodeSpec) -> Result<Self, ToolError> {
        let speaks_hex = node.implementation == Implementation::Tapd;
        let (port, certificate, macaroon) = match speaks_hex {
            true => (Protocol::Rest, File::TlsCert, File::AdminMacaroon),
            false => (Protocol::Web, File::LitTlsCert, File::TapMacaroon),
        };
        let certificate = Some(node.file(&deployment.folder, certificate)?);
        let macaroon = Credential::Macaroon(node.file(&deployment.folder, macaroon)?);
        Ok(Self {
            rest: Rest::new(&node.name, node.port(port)?, certificate, macaroon),
            speaks_hex,
            has_decimals: node.implementation == Implementation::Litd
                || !is_older(node.version(), "0.4"),
        })
    }

    /// Fails until it has caught up with the chain.
    pub async fn check_ready(&self) -> Result<(), ToolError> {
        let is_synced = self.get::<Info>("/getinfo").await?.sync_to_chain;
        is_synced.then_some(()).ok_or_else(|| ToolError::invalid_state("It is behind the chain."))
    }

    /// Learns the assets that the universe at `address` knows. Says how many universes changed.
    pub async fn sync_universe(&self, address: &str) -> Result<usize, ToolError> {
        let body = json!({"universe_host": address});
        Ok(self.post::<Synced>(Intent::Write, "/universe/sync", body).await?.synced_universes.len())
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ToolError> {
        self.rest.get(&format!("{ROOT}{path}")).await
    }

    async fn post<T: DeserializeOwned>(
        &self,
        intent: Intent,
        path: &str,
        body: Value,
    ) -> Result<T, ToolError> {
        self.rest.post(intent, &format!("{ROOT}{path}"), &body).await
    }

    /// Bytes in hex, as this gateway takes them.
    fn bytes_in(&self, text: &str) -> Result<String, ToolError> {
        let bytes = hex::decode(text).map_err(|_| ToolError::validation("That is not hex."))?;
        Ok(if self.speaks_hex { hex::encode(bytes) } else { STANDARD.encode(bytes) })
    }

    /// Bytes from this gateway, in hex.
    fn bytes_out(&self, intent: Intent, text: &str) -> Result<String, ToolError> {
        if self.speaks_hex { Ok(text.to_owned()) } else { self.rest.base64_to_hex(intent, text) }
    }
}
