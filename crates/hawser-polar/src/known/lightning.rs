//! Lightning nodes' wallets, channels and payments.

use hawser_core::Id;
use schemars::JsonSchema;

use super::{InNetwork, OnNode, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.read::<OnNode>(
        "get_node_info",
        "Gives a Lightning node's public key, peer address, block height and channel counts.",
    );
    tools.read::<OnNode>(
        "get_wallet_balance",
        "Gives a Lightning node's on-chain balance in satoshis. Funds in channels are in \
         list_channels.",
    );
    tools.write::<OnNode<DepositFunds>>(
        "deposit_funds",
        "Pays into a Lightning node's on-chain wallet from the first bitcoin node, and confirms it.",
    );
    tools.write::<InNetwork<OpenChannel>>(
        "open_channel",
        "Opens and confirms a channel between two Lightning nodes, with all its funds on the \
         opener's side.",
    );
    tools.destructive::<OnNode<CloseChannel>>(
        "close_channel",
        "Closes a channel by agreement, and mines its funds back on chain. On LND, Polar reports \
         success even if the close failed, so confirm with list_channels.",
    );
    tools.read::<OnNode>(
        "list_channels",
        "Lists a Lightning node's channels with the balance on each side. A channel whose opener \
         is down is left out.",
    );
    tools.write::<OnNode<CreateInvoice>>(
        "create_invoice",
        "Creates a BOLT 11 invoice with which a Lightning node asks for satoshis.",
    );
    tools.write::<InNetwork<PayInvoice>>(
        "pay_invoice",
        "Pays a BOLT 11 invoice over a node's channels, and gives the preimage.",
    );
    tools.write::<InNetwork<FundTapChannel>>(
        "fund_tap_channel",
        "Opens and confirms a channel that holds a Taproot asset, between two litd nodes. The \
         opener needs the asset and on-chain satoshis: see deposit_funds.",
    );
    tools.destructive::<OnNode<CloseChannel>>(
        "close_tap_channel",
        "Closes a channel that holds a Taproot asset, and mines its contents back on chain.",
    );
}

#[derive(JsonSchema)]
struct DepositFunds {
    /// How many satoshis.
    #[schemars(range(min = 1))]
    sats: u64,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenChannel {
    /// The node that opens and funds it.
    from_node: Id,
    /// The node at the other end.
    to_node: Id,
    /// Its capacity in satoshis.
    #[schemars(range(min = 1))]
    sats: u64,
    /// Do not announce it to other nodes.
    #[schemars(extend("default" = false))]
    is_private: Option<bool>,
    /// First deposit twice the capacity with the opener, whatever its balance.
    #[schemars(extend("default" = true))]
    auto_fund: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CloseChannel {
    /// As list_channels gives it. For c-lightning and eclair, open_channel's will not do.
    channel_point: Id,
}

#[derive(JsonSchema)]
struct CreateInvoice {
    /// In satoshis.
    #[schemars(range(min = 1))]
    amount: u64,
    /// A description for the payer.
    memo: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayInvoice {
    /// The Lightning node that pays.
    from_node: Id,
    /// The BOLT 11 invoice.
    invoice: Id,
    /// In satoshis, for an invoice that has no amount.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FundTapChannel {
    /// The litd node that opens it, and holds the asset.
    from_node: Id,
    /// The litd node at the other end.
    to_node: Id,
    /// The asset's id, in hex.
    asset_id: Id,
    /// In the asset's base units.
    #[schemars(range(min = 1))]
    amount: u64,
}
