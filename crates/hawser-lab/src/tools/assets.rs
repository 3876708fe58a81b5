//! Taproot Assets on chain, on tapd and litd nodes.

use hawser_core::{About, Amount, Effect, Id, Reach, ToolError};
use hawser_nodes::drivers::tapd::{Address, Asset, AssetBalance, NewAsset, asset_id};
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Page, Success, page, success};
use super::{TAP, Tools};
use crate::executor::NetworkHandle;
use crate::operations::assets::{self, Mint};

const PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Tools) {
    tools.add(MINT_TAP_ASSET, mint_tap_asset);
    tools.add(LIST_TAP_ASSETS, list_tap_assets);
    tools.add(GET_TAP_BALANCES, get_tap_balances);
    tools.add(GET_TAP_ADDRESS, get_tap_address);
    tools.add(DECODE_TAP_ADDRESS, decode_tap_address);
    tools.add(SEND_TAP_ASSET, send_tap_asset);
    tools.add(SYNC_TAP_UNIVERSE, sync_tap_universe);
}

const MINT_TAP_ASSET: About = About {
    name: "mint_tap_asset",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Mints a Taproot asset, confirms it and gives its assetId.",
};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MintedAsset {
    #[serde(flatten)]
    node: AboutNode,
    asset_name: String,
    asset_type: AssetType,
    /// In base units.
    amount: u64,
    batch_key: String,
    /// Missing while its batch waits.
    asset_id: Option<String>,
    /// Missing while its batch waits.
    txid: Option<String>,
}

async fn mint_tap_asset(
    network: NetworkHandle,
    input: MintTapAsset,
) -> Result<Success<MintedAsset>, ToolError> {
    let is_collectible = input.asset_type == AssetType::Collectible;
    let new_asset = NewAsset {
        name: &input.name,
        is_collectible,
        amount: if is_collectible { 1 } else { input.amount },
        decimals: input.decimals.filter(|_| !is_collectible).unwrap_or(0),
        starts_group: input.enable_emission == Some(true),
    };
    let finalize = input.finalize != Some(false);
    let auto_fund = input.auto_fund != Some(false);
    let Mint { batch_key, published } =
        assets::mint(&network, &input.node_name, &new_asset, finalize, auto_fund).await?;
    let message = match finalize {
        true => format!("Minted {} of {}.", new_asset.amount, input.name),
        false => format!("{} waits in a batch. Call again with finalize true.", input.name),
    };
    let (asset_id, txid) = published.map(|asset| (asset.asset_id, asset.txid)).unzip();
    let fields = MintedAsset {
        node: AboutNode::new(&network, &input.node_name),
        asset_name: input.name.to_string(),
        asset_type: input.asset_type,
        amount: new_asset.amount,
        batch_key,
        asset_id,
        txid,
    };
    Ok(success(message, fields))
}

const LIST_TAP_ASSETS: About = About {
    name: "list_tap_assets",
    toolset: TAP,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a node's Taproot asset outputs.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListTapAssets {
    /// A tapd or litd node.
    node_name: Id,
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AssetList {
    network_id: u32,
    assets: Vec<Asset>,
    total_count: usize,
    /// How to get the rest.
    omitted: Option<String>,
}

async fn list_tap_assets(
    network: NetworkReader,
    input: ListTapAssets,
) -> Result<AssetList, ToolError> {
    let all = assets::tapd(&network, &input.node_name)?.assets().await?;
    let total_count = all.len();
    let Page { items, omitted } = page(all, input.offset, PER_PAGE, "output");
    Ok(AssetList { network_id: network.id(), assets: items, total_count, omitted })
}

const GET_TAP_BALANCES: About = About {
    name: "get_tap_balances",
    toolset: TAP,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a node's on-chain total of each Taproot asset.",
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BalanceList {
    balances: Vec<AssetBalance>,
    /// How to get the rest.
    omitted: Option<String>,
}

async fn get_tap_balances(
    network: NetworkReader,
    input: ListTapAssets,
) -> Result<BalanceList, ToolError> {
    let all = assets::tapd(&network, &input.node_name)?.balances().await?;
    let Page { items, omitted } = page(all, input.offset, PER_PAGE, "asset");
    Ok(BalanceList { balances: items, omitted })
}

const GET_TAP_ADDRESS: About = About {
    name: "get_tap_address",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Makes an address to receive a Taproot asset that the node knows of.",
};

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

async fn get_tap_address(
    network: NetworkHandle,
    input: GetTapAddress,
) -> Result<Address, ToolError> {
    let units = Some(input.amount.value()).filter(|amount| amount.is_integer());
    let units = units.and_then(|amount| amount.to_u64()).ok_or_else(|| {
        ToolError::validation(format!("{} is not a whole number of base units.", input.amount))
    })?;
    let id = asset_id(&input.asset_id)?;
    let address = assets::tapd(&network, &input.node_name)?.new_address(&id, units).await;
    address.map_err(|it| it.hint("If another node minted the asset, call sync_tap_universe first."))
}

const DECODE_TAP_ADDRESS: About = About {
    name: "decode_tap_address",
    toolset: TAP,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the Taproot asset and base units that an address asks for.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DecodeTapAddress {
    /// A tapd or litd node.
    node_name: Id,
    /// From get_tap_address.
    address: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DecodedAddress {
    address: Id,
    asset_id: String,
    /// In base units, as decimal text.
    amount: String,
    /// The asset's, if the node knows it.
    name: Option<String>,
}

async fn decode_tap_address(
    network: NetworkReader,
    DecodeTapAddress { node_name, address }: DecodeTapAddress,
) -> Result<DecodedAddress, ToolError> {
    let tapd = assets::tapd(&network, &node_name)?;
    let decoded = tapd.decode_address(&address).await?;
    let name = tapd.name_of(&decoded.id).await?;
    Ok(DecodedAddress { address, asset_id: decoded.id, amount: decoded.amount.to_string(), name })
}

const SEND_TAP_ASSET: About = About {
    name: "send_tap_asset",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Sends a Taproot asset on chain. On return the receiver has it.",
};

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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SentAsset {
    network_id: u32,
    from_node: Id,
    address: Id,
    transfer: Transfer,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct Transfer {
    transfer_txid: String,
}

async fn send_tap_asset(
    network: NetworkHandle,
    SendTapAsset { from_node, address, auto_fund }: SendTapAsset,
) -> Result<Success<SentAsset>, ToolError> {
    let txid = assets::send(&network, &from_node, &address, auto_fund != Some(false)).await?;
    let message = format!("{from_node} sent the asset.");
    let transfer = Transfer { transfer_txid: txid };
    Ok(success(message, SentAsset { network_id: network.id(), from_node, address, transfer }))
}

const SYNC_TAP_UNIVERSE: About = About {
    name: "sync_tap_universe",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Has a node learn the Taproot assets that another knows.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SyncTapUniverse {
    /// A tapd or litd node.
    node_name: Id,
    /// The one to learn from.
    universe_node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SyncedUniverse {
    /// How many were new to the node.
    synced_assets: usize,
}

async fn sync_tap_universe(
    network: NetworkHandle,
    input: SyncTapUniverse,
) -> Result<SyncedUniverse, ToolError> {
    let synced = assets::sync_universe(&network, &input.node_name, &input.universe_node_name);
    Ok(SyncedUniverse { synced_assets: synced.await? })
}
