//! Taproot Assets in Lightning channels, on litd nodes.

use std::collections::BTreeMap;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::drivers::tapd::asset_id;
use hawser_nodes::node::ChannelAsset;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::channels::{CloseChannel, ClosedChannel, OpenProgress, close_channel};
use super::contexts::NetworkReader;
use super::results::{AboutNode, Success, count, success};
use super::{TAP, Tools};
use crate::executor::NetworkHandle;
use crate::operations::{assets, payments};

pub(super) fn register(tools: &mut Tools) {
    tools.add(FUND_TAP_CHANNEL, fund_tap_channel);
    tools.add(CLOSE_TAP_CHANNEL, close_tap_channel);
    tools.add(CREATE_ASSET_INVOICE, create_asset_invoice);
    tools.add(PAY_ASSET_INVOICE, pay_asset_invoice);
    tools.add(GET_ASSETS_IN_CHANNELS, get_assets_in_channels);
}

const FUND_TAP_CHANNEL: About = About {
    name: "fund_tap_channel",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Opens a channel that holds a Taproot asset, and 100,000 of fromNode's sats.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FundTapChannel {
    /// The litd node that has the asset.
    from_node: Id,
    /// Another litd node.
    to_node: Id,
    /// In hex.
    asset_id: Id,
    /// In base units.
    #[schemars(range(min = 1))]
    amount: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FundedChannel {
    network_id: u32,
    from_node: Id,
    to_node: Id,
    asset_id: Id,
    /// In base units.
    amount: u64,
    #[serde(flatten)]
    progress: OpenProgress,
}

async fn fund_tap_channel(
    network: NetworkHandle,
    input: FundTapChannel,
) -> Result<Success<FundedChannel>, ToolError> {
    let FundTapChannel { from_node, to_node, asset_id: id, amount } = input;
    let opened =
        assets::fund_channel(&network, &from_node, &to_node, &asset_id(&id)?, amount).await?;
    let when_ready = format!("Opened an asset channel from {from_node} to {to_node}.");
    let (progress, message) = OpenProgress::of(opened, when_ready);
    let network_id = network.id();
    let fields = FundedChannel { network_id, from_node, to_node, asset_id: id, amount, progress };
    Ok(success(message, fields))
}

const CLOSE_TAP_CHANNEL: About = About {
    name: "close_tap_channel",
    toolset: TAP,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Closes a Taproot asset channel by agreement.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CloseTapChannel {
    /// Either end.
    node_name: Id,
    /// From fund_tap_channel.
    channel_point: Id,
}

async fn close_tap_channel(
    network: NetworkHandle,
    CloseTapChannel { node_name, channel_point }: CloseTapChannel,
) -> Result<Success<ClosedChannel>, ToolError> {
    close_channel(network, CloseChannel { node_name, channel_point, force: false }).await
}

const CREATE_ASSET_INVOICE: About = About {
    name: "create_asset_invoice",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates an invoice for a Taproot asset that a channel can bring in.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateAssetInvoice {
    /// A litd node.
    node_name: Id,
    /// In hex.
    asset_id: Id,
    /// In base units.
    #[schemars(range(min = 1))]
    amount: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AssetInvoice {
    #[serde(flatten)]
    node: AboutNode,
    asset_id: Id,
    /// In base units.
    amount: u64,
    /// What that is worth in satoshis.
    sats: Option<u64>,
    invoice: String,
}

async fn create_asset_invoice(
    network: NetworkHandle,
    input: CreateAssetInvoice,
) -> Result<Success<AssetInvoice>, ToolError> {
    let CreateAssetInvoice { node_name: name, asset_id: id, amount } = input;
    let invoice = assets::create_invoice(&network, &name, &asset_id(&id)?, amount).await?;
    let sats = payments::decode(&network, &invoice).await?.amount_msat.map(|msat| msat / 1000);
    let node = AboutNode::new(&network, &name);
    let fields = AssetInvoice { node, asset_id: id, amount, sats, invoice };
    Ok(success(format!("{name} asks for {amount} of the asset."), fields))
}

const PAY_ASSET_INVOICE: About = About {
    name: "pay_asset_invoice",
    toolset: TAP,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Pays an invoice with a Taproot asset from a channel.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayAssetInvoice {
    /// A litd node.
    from_node: Id,
    /// The asset to pay with, in hex.
    asset_id: Id,
    /// A BOLT 11 invoice.
    invoice: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AssetPayment {
    network_id: u32,
    from_node: Id,
    asset_id: Id,
    invoice: Id,
    /// True while it is under way.
    pending: Option<bool>,
    receipt: AssetReceipt,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct AssetReceipt {
    /// Missing while it is under way.
    preimage: Option<String>,
    /// In satoshis.
    amount: u64,
    /// The payee's public key.
    destination: String,
}

async fn pay_asset_invoice(
    network: NetworkHandle,
    input: PayAssetInvoice,
) -> Result<Success<AssetPayment>, ToolError> {
    let PayAssetInvoice { from_node, asset_id: id, invoice } = input;
    let (checked, payment) =
        assets::pay_invoice(&network, &from_node, &asset_id(&id)?, &invoice).await?;
    let is_pending = payment.preimage.is_none();
    let fields = AssetPayment {
        network_id: network.id(),
        from_node,
        asset_id: id,
        invoice,
        pending: is_pending.then_some(true),
        receipt: AssetReceipt {
            preimage: payment.preimage,
            amount: checked.amount_msat / 1000,
            destination: checked.destination,
        },
    };
    Ok(success(if is_pending { "It is still under way." } else { "Paid the invoice." }, fields))
}

const GET_ASSETS_IN_CHANNELS: About = About {
    name: "get_assets_in_channels",
    toolset: TAP,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists each Taproot asset in a node's channels, by the one with most of it.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetAssetsInChannels {
    /// A litd node.
    node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AssetsInChannels {
    #[serde(flatten)]
    node: AboutNode,
    assets_in_channels: Vec<AssetInChannel>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct AssetInChannel {
    asset: ChannelAsset,
    peer_pubkey: String,
}

async fn get_assets_in_channels(
    network: NetworkReader,
    GetAssetsInChannels { node_name: name }: GetAssetsInChannels,
) -> Result<Success<AssetsInChannels>, ToolError> {
    let mut all = assets::in_channels(&network, &name).await?;
    all.sort_by_key(|(asset, _)| asset.local_balance);
    // A later entry replaces an earlier one, so the channel with most is kept.
    let by_asset: BTreeMap<_, _> = (all.into_iter())
        .map(|(asset, it)| (asset.id.clone(), AssetInChannel { asset, peer_pubkey: it.peer }))
        .collect();
    let message = format!("{name} has {} in channels.", count(by_asset.len(), "asset"));
    let node = AboutNode::new(&network, &name);
    let assets_in_channels = by_asset.into_values().collect();
    Ok(success(message, AssetsInChannels { node, assets_in_channels }))
}
