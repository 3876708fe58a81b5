//! The chain and the bitcoin nodes' wallets.

use hawser_core::{About, Effect, ExactNumber, Id, ToolError};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value, json};

use super::{BITCOIN, NetworkTool, Registry, beside_daemons, count, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::{CONFIRMATIONS, Turn};
use crate::limits;
use crate::model::Kind;

const BTC_DECIMALS: u32 = 8;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<MineBlocks>();
    tools.on_network::<GetBlockchainInfo>();
    tools.on_network::<GetBitcoinWalletInfo>();
    tools.on_network::<SendBitcoin>();
    tools.on_network::<GetNewBitcoinAddress>();
    tools.on_network::<SetAutoMineMode>();
}

fn to_sats(btc: Decimal) -> Result<u64, ToolError> {
    let sats = btc.checked_mul(Decimal::from(10_u64.pow(BTC_DECIMALS)));
    if sats.is_some_and(|sats| !sats.is_integer()) {
        return Err(ToolError::validation(format!(
            "{btc} BTC has a fraction of a satoshi: use at most {BTC_DECIMALS} decimals."
        )));
    }
    sats.and_then(|sats| sats.to_u64())
        .ok_or_else(|| ToolError::validation(format!("{btc} BTC is more than can exist.")))
}

/// Made from decimal text, so the number reads back as exactly that amount.
fn to_btc(sats: u64) -> Option<Number> {
    Decimal::from_i128_with_scale(sats.into(), BTC_DECIMALS).normalize().to_string().parse().ok()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MineBlocks {
    /// How many, at most 10,000.
    #[serde(default = "default_blocks")]
    #[schemars(range(min = 1))]
    blocks: u32,
    /// The bitcoin node that gets the rewards. Default: the first that is running.
    node_name: Option<Id>,
}

fn default_blocks() -> u32 {
    CONFIRMATIONS
}

impl NetworkTool for MineBlocks {
    const ABOUT: About = About {
        name: "mine_blocks",
        toolset: BITCOIN,
        effect: Effect::Write,
        idempotent: false,
        description: "Mines blocks, confirming what is in the mempool. Running nodes have seen \
            them on return. A reward can be spent 100 blocks later, and halves every 150.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        limits::BLOCKS_PER_CALL.check(self.blocks)?;
        let miner = turn.state.miner(self.node_name.as_deref())?;
        turn.state.mine(&miner, self.blocks, &mut turn.pace)?;
        let height = turn.state.engine.chain_info().height;
        Ok(success(
            format!("Mined {}. The height is {height}.", count(self.blocks as usize, "block")),
            json!({"networkId": turn.network.id, "nodeName": miner, "blocksMined": self.blocks}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetBlockchainInfo {
    /// The bitcoin node to ask. Default: the first that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetBlockchainInfo {
    const ABOUT: About = About {
        name: "get_blockchain_info",
        toolset: BITCOIN,
        effect: Effect::Read,
        idempotent: true,
        description: "Gives the chain's height, best block hash and median time.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (name, chain) =
            (turn.state.miner(self.node_name.as_deref())?, turn.state.engine.chain_info());
        Ok(json!({
            "success": true,
            "nodeName": name,
            "chain": "regtest",
            "blocks": chain.height,
            "headers": chain.height,
            "bestblockhash": chain.best_block_hash,
            "difficulty": chain.difficulty,
            "mediantime": chain.median_time,
            "verificationprogress": 1,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetBitcoinWalletInfo {
    /// The bitcoin node. Default: the first that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetBitcoinWalletInfo {
    const ABOUT: About = About {
        name: "get_bitcoin_wallet_info",
        toolset: BITCOIN,
        effect: Effect::Read,
        idempotent: true,
        description: "Gives a bitcoin node's spendable, unconfirmed and immature balances, in \
            BTC. For a Lightning node use get_wallet_balance.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.miner(self.node_name.as_deref())?;
        let (balance, chain) = (turn.state.engine.balance(&name)?, turn.state.engine.chain_info());
        Ok(json!({
            "success": true,
            "nodeName": name,
            "walletInfo": {
                "walletname": "",
                "balance": to_btc(balance.confirmed_sats + balance.unconfirmed_change_sats),
                "unconfirmed_balance": to_btc(balance.unconfirmed_incoming_sats),
                "immature_balance": to_btc(balance.immature_sats),
                "txcount": balance.transactions,
                "private_keys_enabled": true,
                "descriptors": true,
                "scanning": false,
                "lastprocessedblock": {"hash": chain.best_block_hash, "height": chain.height},
            },
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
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
    #[serde(default)]
    auto_mine: bool,
}

impl NetworkTool for SendBitcoin {
    const ABOUT: About = About {
        name: "send_bitcoin",
        toolset: BITCOIN,
        effect: Effect::Write,
        idempotent: false,
        description: "Sends BTC on chain from a bitcoin node, which first mines blocks if it has \
            too little. The transaction stays unconfirmed unless `autoMine` is set.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let sats = to_sats(self.amount.value())?;
        let miner = turn.state.miner(Some(&self.from_node))?;
        let txid = turn.state.send(&miner, &self.to_address, sats, &mut turn.pace)?;
        if self.auto_mine {
            turn.state.mine(&miner, CONFIRMATIONS, &mut turn.pace)?;
        }
        let status = if self.auto_mine { "confirmed" } else { "in the mempool" };
        let fields = json!({
            "networkId": turn.network.id,
            "fromNode": miner,
            "toAddress": self.to_address,
            "amount": self.amount,
            "txid": txid,
            "autoMined": self.auto_mine.then_some(true),
        });
        Ok(success(
            format!("Sent {} BTC. The transaction is {status}.", self.amount.value()),
            fields,
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetNewBitcoinAddress {
    /// A bitcoin or Lightning node. Default: the first bitcoin node that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetNewBitcoinAddress {
    const ABOUT: About = About {
        name: "get_new_bitcoin_address",
        toolset: BITCOIN,
        effect: Effect::Write,
        idempotent: false,
        description: "Hands out a fresh on-chain address of a node's wallet.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name =
            self.node_name.map_or_else(|| turn.state.miner(None), |name| Ok(name.to_string()))?;
        let kind = turn.state.running(None, &name)?.kind();
        Ok(address_result(turn.network.id, &name, kind, &turn.state.engine.new_address(&name)?))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let node = self.node_name.as_ref().map(|name| fleet.layout().find(None, name));
        match node.transpose()?.filter(|node| node.kind() != Kind::Bitcoin) {
            Some(node) => {
                let address = fleet.lightning(&node.name)?.new_address().await?;
                Ok(address_result(fleet.site.id, &node.name, node.kind(), &address))
            }
            None => beside_daemons(self, fleet).await,
        }
    }
}

fn address_result(id: u32, name: &str, kind: Kind, address: &str) -> Value {
    let fields = json!({"networkId": id, "nodeName": name, "address": address, "nodeType": kind});
    success(format!("A new address of {name}."), fields)
}

#[derive(Deserialize, JsonSchema)]
struct SetAutoMineMode {
    /// Seconds between blocks. 0 is off.
    #[schemars(extend("enum" = [0, 30, 60, 300, 600]))]
    mode: u32,
}

impl NetworkTool for SetAutoMineMode {
    const ABOUT: About = About {
        name: "set_auto_mine_mode",
        toolset: BITCOIN,
        effect: Effect::Write,
        idempotent: true,
        description: "Mines a block at a steady pace while the network runs, even with no client \
            connected, until it is turned off or the network is stopped.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        turn.state.layout.auto_mine_seconds = self.mode;
        let name = match self.mode {
            0 => "Off".to_owned(),
            seconds @ ..60 => format!("Every {seconds} seconds"),
            seconds => format!("Every {}", count(seconds as usize / 60, "minute")),
        };
        let is_waiting = self.mode > 0 && turn.state.layout.auto_mine_period().is_none();
        let caveat = if is_waiting { ", once a bitcoin node is running" } else { "" };
        Ok(success(
            format!("Auto-mining: {}{caveat}.", name.to_lowercase()),
            json!({"networkId": turn.network.id, "mode": self.mode, "modeName": name}),
        ))
    }
}
