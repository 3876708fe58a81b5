//! The chain and the bitcoin nodes' wallets.

use hawser_core::{ExactNumber, Id};
use schemars::JsonSchema;

use super::{InNetwork, Registry};

pub(super) fn register(tools: &mut Registry) {
    tools.write::<InNetwork<MineBlocks>>(
        "mine_blocks",
        "Mines blocks, which confirms waiting transactions. The rewards go to the mining node.",
    );
    tools.read::<InNetwork<BitcoinNode>>(
        "get_blockchain_info",
        "Gives the chain's height and best block as a bitcoin node sees them.",
    );
    tools.read::<InNetwork<BitcoinNode>>(
        "get_bitcoin_wallet_info",
        "Gives a bitcoin node's spendable, unconfirmed and immature balances in BTC. For a \
         Lightning node, use get_wallet_balance.",
    );
    tools.write::<InNetwork<SendBitcoin>>(
        "send_bitcoin",
        "Sends BTC on chain from a bitcoin node, which first mines what its wallet lacks.",
    );
    tools.write::<InNetwork<NewAddress>>(
        "get_new_bitcoin_address",
        "Makes a fresh on-chain address in the wallet of a bitcoin or Lightning node.",
    );
    tools.setting::<InNetwork<SetAutoMineMode>>(
        "set_auto_mine_mode",
        "Sets how often a network mines by itself. Polar 4.0 shows the new mode without acting on \
         it, so use mine_blocks when blocks are needed.",
    );
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BitcoinNode {
    /// A bitcoin node. Default: the first.
    node_name: Option<Id>,
}

#[derive(JsonSchema)]
struct MineBlocks {
    /// How many.
    #[schemars(range(min = 1), extend("default" = 6))]
    blocks: Option<u32>,
    #[serde(flatten)]
    miner: BitcoinNode,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendBitcoin {
    /// The bitcoin node that pays.
    from_node: Id,
    /// A regtest address.
    to_address: Id,
    /// In BTC, not satoshis.
    #[schemars(extend("exclusiveMinimum" = 0))]
    amount: ExactNumber,
    /// Confirm it with six blocks.
    #[schemars(extend("default" = false))]
    auto_mine: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewAddress {
    /// A bitcoin or Lightning node. Default: the first bitcoin node.
    node_name: Option<Id>,
}

#[derive(JsonSchema)]
struct SetAutoMineMode {
    /// Seconds between blocks: 30, 60, 300 or 600. 0 is off.
    #[schemars(extend("enum" = [0, 30, 60, 300, 600]))]
    mode: u32,
}
