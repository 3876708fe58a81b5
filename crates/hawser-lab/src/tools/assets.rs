//! Taproot Assets on chain, on tapd and litd nodes.

use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{DaemonTool, Registry, TAP, page, success};
use crate::daemons::Fleet;
use hawser_nodes::drivers::tapd::{NewAsset, asset_id};

const PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Registry) {
    tools.on_daemons::<MintTapAsset>();
    tools.on_daemons::<ListTapAssets>();
    tools.on_daemons::<GetTapBalances>();
    tools.on_daemons::<GetTapAddress>();
    tools.on_daemons::<DecodeTapAddress>();
    tools.on_daemons::<SendTapAsset>();
    tools.on_daemons::<SyncTapUniverse>();
}

#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum AssetType {
    Normal,
    Collectible,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MintTapAsset {
    /// A tapd or litd node.
    node_name: Id,
    /// A collectible is one unit.
    asset_type: AssetType,
    /// The asset's name.
    name: Id,
    /// In base units.
    #[schemars(range(min = 1))]
    amount: u64,
    /// Places to show. Default: 0.
    #[schemars(range(min = 0, max = 8))]
    decimals: Option<u32>,
    /// Allow more to be minted later.
    enable_emission: Option<bool>,
    /// False leaves it in a batch, until this or another mint is called with true.
    finalize: Option<bool>,
    /// Deposit coins for fees if needed. Default: true.
    auto_fund: Option<bool>,
}

impl DaemonTool for MintTapAsset {
    const ABOUT: About = About {
        name: "mint_tap_asset",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Mints a Taproot asset, confirms it and gives its assetId.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let is_collectible = self.asset_type == AssetType::Collectible;
        let seedling = NewAsset {
            name: &self.name,
            is_collectible,
            amount: if is_collectible { 1 } else { self.amount },
            decimals: self.decimals.filter(|_| !is_collectible).unwrap_or(0),
            starts_group: self.enable_emission == Some(true),
        };
        let (finalize, auto_fund) = (self.finalize != Some(false), self.auto_fund != Some(false));
        let mint = fleet.mint(&self.node_name, &seedling, finalize, auto_fund).await?;
        let (txid, id) = mint.outcome.unzip();
        let message = match finalize {
            true => format!("Minted {} of {}.", seedling.amount, self.name),
            false => format!("{} waits in a batch. Call again with finalize true.", self.name),
        };
        let fields = json!({
            "networkId": fleet.deployment.id,
            "nodeName": self.node_name,
            "assetName": self.name,
            "assetType": self.asset_type,
            "amount": seedling.amount,
            "batchKey": mint.batch_key,
            "assetId": id,
            "txid": txid,
        });
        Ok(success(message, fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListTapAssets {
    /// A tapd or litd node.
    node_name: Id,
    /// How many to skip.
    offset: Option<usize>,
}

impl DaemonTool for ListTapAssets {
    const ABOUT: About = About {
        name: "list_tap_assets",
        toolset: TAP,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists a node's Taproot asset outputs.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let assets = fleet.tapd(&self.node_name)?.assets().await?;
        let (shown, omitted) = page(&assets, self.offset, PER_PAGE, "output");
        let id = fleet.deployment.id;
        Ok(
            json!({"networkId": id, "assets": shown, "totalCount": assets.len(), "omitted": omitted}),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetTapBalances {
    #[serde(flatten)]
    list: ListTapAssets,
}

impl DaemonTool for GetTapBalances {
    const ABOUT: About = About {
        name: "get_tap_balances",
        toolset: TAP,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives a node's on-chain total of each Taproot asset.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let balances = fleet.tapd(&self.list.node_name)?.balances().await?;
        let (shown, omitted) = page(&balances, self.list.offset, PER_PAGE, "asset");
        Ok(json!({"balances": shown, "omitted": omitted}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetTapAddress {
    /// A tapd or litd node.
    node_name: Id,
    /// In hex.
    asset_id: Id,
    /// In base units.
    amount: Amount,
}

impl DaemonTool for GetTapAddress {
    const ABOUT: About = About {
        name: "get_tap_address",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Makes an address to receive a Taproot asset that the node knows of.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let units = Some(self.amount.value()).filter(|amount| amount.is_integer());
        let units = units.and_then(|amount| amount.to_u64()).ok_or_else(|| {
            ToolError::validation(format!("{} is not a whole number of base units.", self.amount))
        })?;
        let (id, tapd) = (asset_id(&self.asset_id)?, fleet.tapd(&self.node_name)?);
        let address = tapd.new_address(&id, units).await.map_err(|error| {
            error.hint("If another node minted the asset, call sync_tap_universe first.")
        })?;
        Ok(json!(address))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DecodeTapAddress {
    /// A tapd or litd node.
    node_name: Id,
    /// From get_tap_address.
    address: Id,
}

impl DaemonTool for DecodeTapAddress {
    const ABOUT: About = About {
        name: "decode_tap_address",
        toolset: TAP,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives the Taproot asset and base units that an address asks for.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let tapd = fleet.tapd(&self.node_name)?;
        let decoded = tapd.decode_address(&self.address).await?;
        Ok(json!({
            "address": self.address,
            "assetId": decoded.id,
            "amount": decoded.amount.to_string(),
            "name": tapd.name_of(&decoded.id).await?,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendTapAsset {
    /// A tapd or litd node.
    from_node: Id,
    /// From get_tap_address.
    address: Id,
    /// Deposit coins for fees if needed. Default: true.
    auto_fund: Option<bool>,
}

impl DaemonTool for SendTapAsset {
    const ABOUT: About = About {
        name: "send_tap_asset",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Sends a Taproot asset on chain. On return the receiver has it.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Self { from_node, address, auto_fund } = self;
        let txid = fleet.send_asset(&from_node, &address, auto_fund != Some(false)).await?;
        let fields = json!({
            "networkId": fleet.deployment.id,
            "fromNode": from_node,
            "address": address,
            "transfer": {"transferTxid": txid},
        });
        Ok(success(format!("{from_node} sent the asset."), fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SyncTapUniverse {
    /// A tapd or litd node.
    node_name: Id,
    /// The one to learn from.
    universe_node_name: Id,
}

impl DaemonTool for SyncTapUniverse {
    const ABOUT: About = About {
        name: "sync_tap_universe",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Has a node learn the Taproot assets that another knows.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let synced = fleet.sync_universe(&self.node_name, &self.universe_node_name).await?;
        Ok(json!({"syncedAssets": synced}))
    }
}
