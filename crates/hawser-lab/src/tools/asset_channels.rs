//! Taproot Assets in Lightning channels, on litd nodes.

use std::collections::BTreeMap;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::channels::{CloseChannel, still_opening};
use super::{DaemonTool, NetworkTool, Registry, TAP, count, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::drivers::Lnd;
use hawser_nodes::drivers::tapd::asset_id;
use hawser_nodes::node::{Channel, ChannelAsset, ChannelStatus};
use hawser_nodes::spec::Implementation::Litd;

pub(super) fn register(tools: &mut Registry) {
    tools.on_daemons::<FundTapChannel>();
    tools.on_network::<CloseTapChannel>();
    tools.on_daemons::<CreateAssetInvoice>();
    tools.on_daemons::<PayAssetInvoice>();
    tools.on_daemons::<GetAssetsInChannels>();
}

/// Each asset in each open channel of a litd node.
async fn holdings(fleet: &Fleet, name: &str) -> Result<Vec<(ChannelAsset, Channel)>, ToolError> {
    let channels = fleet.driver(fleet.running_as(name, &[Litd])?)?.channels().await?;
    let open = channels.iter().filter(|channel| channel.status == ChannelStatus::Open);
    Ok(open
        .flat_map(|it| it.assets.iter().flatten().map(|asset| (asset.clone(), it.clone())))
        .collect())
}

/// The peer of the active channel in which `side` has most of an asset, if that is `needed`.
async fn richest_peer(
    fleet: &Fleet,
    name: &str,
    id: &str,
    (verb, needed): (&str, u64),
    side: fn(&ChannelAsset) -> u64,
) -> Result<String, ToolError> {
    let usable =
        holdings(fleet, name).await?.into_iter().filter(|it| it.0.id == id && it.1.is_active);
    match usable.map(|(asset, channel)| (side(&asset), channel.peer)).max() {
        Some((most, peer)) if most >= needed => Ok(peer),
        Some((most, _)) => Err(format!("{name} can {verb} at most {most} of that asset.")),
        None => Err(format!("{name} has no active channel with that asset.")),
    }
    .map_err(|cause| ToolError::invalid_state(cause).hint("fund_tap_channel opens one that can."))
}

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

impl DaemonTool for FundTapChannel {
    const ABOUT: About = About {
        name: "fund_tap_channel",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Opens a channel that holds a Taproot asset, and 100,000 of fromNode's sats.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Self { from_node: from, to_node: to, asset_id: id, amount } = self;
        let (point, delay) =
            fleet.fund_asset_channel([&from, &to], &asset_id(&id)?, amount).await?;
        let fields = json!({
            "networkId": fleet.deployment.id,
            "fromNode": from,
            "toNode": to,
            "assetId": id,
            "amount": amount,
            "channelPoint": point,
        });
        Ok(match delay {
            Some(delay) => still_opening(&delay, fields),
            None => success(format!("Opened an asset channel from {from} to {to}."), fields),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CloseTapChannel {
    /// Either end.
    node_name: Id,
    /// From fund_tap_channel.
    channel_point: Id,
}

impl From<CloseTapChannel> for CloseChannel {
    fn from(CloseTapChannel { node_name, channel_point }: CloseTapChannel) -> Self {
        Self { node_name, channel_point, force: false }
    }
}

impl NetworkTool for CloseTapChannel {
    const ABOUT: About = About {
        name: "close_tap_channel",
        toolset: TAP,
        description: "Closes a Taproot asset channel by agreement.",
        ..CloseChannel::ABOUT
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        CloseChannel::from(self).run(txn)
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        CloseChannel::from(self).with_daemons(fleet).await
    }
}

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

impl DaemonTool for CreateAssetInvoice {
    const ABOUT: About = About {
        name: "create_asset_invoice",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Creates an invoice for a Taproot asset that a channel can bring in.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (name, id, amount) = (&*self.node_name, asset_id(&self.asset_id)?, self.amount);
        let peer =
            richest_peer(&fleet, name, &id, ("receive", amount), |it| it.remote_balance).await?;
        let invoice = fleet.tapd(name)?.create_invoice(&peer, &id, amount).await?;
        let fields = json!({
            "networkId": fleet.deployment.id,
            "nodeName": name,
            "assetId": self.asset_id,
            "amount": amount,
            "sats": fleet.decode(&invoice).await?.amount_msat.map(|msat| msat / 1000),
            "invoice": invoice,
        });
        Ok(success(format!("{name} asks for {amount} of the asset."), fields))
    }
}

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

impl DaemonTool for PayAssetInvoice {
    const ABOUT: About = About {
        name: "pay_asset_invoice",
        toolset: TAP,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Pays an invoice with a Taproot asset from a channel.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (name, id) = (&*self.from_node, asset_id(&self.asset_id)?);
        let peer = richest_peer(&fleet, name, &id, ("send", 1), |it| it.local_balance).await?;
        let (bill, tapd) = (fleet.bill(&self.invoice, None).await?, fleet.tapd(name)?);
        let lnd = Lnd::new(&fleet.deployment, fleet.running_as(name, &[Litd])?)?;
        let preimage =
            fleet.see_paid(name, &bill, tapd.pay(&lnd, &peer, &id, &bill)).await?.preimage;
        let message =
            if preimage.is_some() { "Paid the invoice." } else { "It is still under way." };
        let fields = json!({
            "networkId": fleet.deployment.id,
            "fromNode": name,
            "assetId": self.asset_id,
            "invoice": self.invoice,
            "pending": preimage.is_none().then_some(true),
            "receipt": {
                "preimage": preimage,
                "amount": bill.amount_msat / 1000,
                "destination": bill.destination,
            },
        });
        Ok(success(message, fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetAssetsInChannels {
    /// A litd node.
    node_name: Id,
}

impl DaemonTool for GetAssetsInChannels {
    const ABOUT: About = About {
        name: "get_assets_in_channels",
        toolset: TAP,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists each Taproot asset in a node's channels, by the one with most of it.",
    };

    async fn run(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (name, mut all) = (&*self.node_name, holdings(&fleet, &self.node_name).await?);
        all.sort_by_key(|(asset, _)| asset.local_balance);
        // A later entry replaces an earlier one, so the richest is kept.
        let richest: BTreeMap<_, _> = all.iter().map(|it| (&it.0.id, it)).collect();
        let rows =
            richest.values().map(|(asset, it)| json!({"asset": asset, "peerPubkey": it.peer}));
        let fields = json!({
            "networkId": fleet.deployment.id,
            "nodeName": name,
            "assetsInChannels": rows.collect::<Value>(),
        });
        Ok(success(format!("{name} has {} in channels.", count(richest.len(), "asset")), fields))
    }
}
