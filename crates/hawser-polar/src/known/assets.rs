//! Taproot Assets, on tapd and litd nodes.

use hawser_core::{Amount, Id};
use schemars::JsonSchema;

use super::{InNetwork, OnNode, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.write::<OnNode<Mint>>(
        "mint_tap_asset",
        "Mints a Taproot asset on a tapd or litd node. The result has no asset id: find it with \
         list_tap_assets, which may take a moment to show it.",
    );
    tools.read::<OnNode>(
        "list_tap_assets",
        "Lists the asset outputs that a tapd or litd node holds on chain, with their ids, amounts \
         and decimals. One asset can have several rows.",
    );
    tools.read::<OnNode>(
        "get_tap_balances",
        "Gives a tapd or litd node's total of each Taproot asset, in base units.",
    );
    tools.write::<OnNode<NewAddress>>(
        "get_tap_address",
        "Makes an address at which a tapd or litd node receives a set amount of one asset. If the \
         node does not know the asset, use sync_tap_universe first.",
    );
    tools.read::<OnNode<DecodeAddress>>(
        "decode_tap_address",
        "Tells which asset and amount a Taproot Assets address asks for. The amount is formatted \
         for display, and is not in base units.",
    );
    tools.write::<InNetwork<SendAsset>>(
        "send_tap_asset",
        "Sends a Taproot asset on chain, and confirms the transfer. The address fixes the asset \
         and the amount.",
    );
    tools.setting::<OnNode<SyncUniverse>>(
        "sync_tap_universe",
        "Teaches a tapd or litd node the assets that another one knows, so that it can receive them.",
    );
    tools.write::<OnNode<CreateInvoice>>(
        "create_asset_invoice",
        "Creates a Lightning invoice with which a litd node asks for a Taproot asset. It needs a \
         channel whose other side holds that much of the asset.",
    );
    tools.write::<InNetwork<PayInvoice>>(
        "pay_asset_invoice",
        "Pays a Lightning invoice with a Taproot asset that a litd node holds in a channel.",
    );
    tools.read::<OnNode>(
        "get_assets_in_channels",
        "Lists the Taproot assets in a litd node's channels, each with the channel in which the \
         node has most of it. Polar answers from what it last displayed, which may be stale.",
    );
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
enum AssetType {
    Normal,
    Collectible,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mint {
    /// A normal asset is divisible. A collectible is always a single unit.
    asset_type: AssetType,
    /// The asset's name.
    name: Id,
    /// In base units: 10000 with 2 decimals is shown as 100.00.
    #[schemars(range(min = 1))]
    amount: u64,
    /// Decimal places to show. Default: 0.
    #[schemars(range(min = 0, max = 8))]
    decimals: Option<u32>,
    /// Allow more of it to be minted later. Default: false.
    enable_emission: Option<bool>,
    /// Publish and mine it now. If false it waits for the next mint that does. Default: true.
    finalize: Option<bool>,
    /// First deposit 1,000,000 satoshis for fees. Default: true.
    auto_fund: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewAddress {
    /// The asset's id, in hex.
    asset_id: Id,
    /// A whole number of base units, as text.
    amount: Amount,
}

#[derive(JsonSchema)]
struct DecodeAddress {
    /// A Taproot Assets address.
    address: Id,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendAsset {
    /// The tapd or litd node that sends.
    from_node: Id,
    /// From get_tap_address on the receiver.
    address: Id,
    /// First deposit 1,000,000 satoshis for fees. Default: true.
    auto_fund: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SyncUniverse {
    /// The tapd or litd node to learn from.
    universe_node_name: Id,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateInvoice {
    /// The asset's id, in hex.
    asset_id: Id,
    /// In the asset's base units.
    #[schemars(range(min = 1))]
    amount: u64,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayInvoice {
    /// The litd node that pays.
    from_node: Id,
    /// The id of the asset to pay with, in hex.
    asset_id: Id,
    /// The BOLT 11 invoice.
    invoice: Id,
}
