//! The bitcoin nodes' wallets.

use hawser_core::{About, Effect, ExactNumber, Id, Reach, ToolError};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value, json};

use super::{bitcoind, with_delay};
use crate::daemons::{Fleet, unfinished};
use crate::errors::Failure;
use crate::lab::{CONFIRMATIONS, NetworkTxn};
use crate::tools::{BITCOIN, NetworkTool, beside_daemons, success};
use hawser_nodes::chain::Chain;
use hawser_nodes::spec::Kind;

const BTC_DECIMALS: u32 = 8;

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
pub(super) struct GetBitcoinWalletInfo {
    /// The bitcoin node. Default: the first that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetBitcoinWalletInfo {
    const ABOUT: About = About {
        name: "get_bitcoin_wallet_info",
        toolset: BITCOIN,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives a bitcoin node's spendable, unconfirmed and immature balances, in \
            BTC. For a Lightning node use get_wallet_balance.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.miner(self.node_name.as_deref())?;
        let (balance, chain) = (txn.state.engine.balance(&name)?, txn.state.engine.chain_info());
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

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Some((name, node)) = bitcoind(&fleet, self.node_name.as_deref())? else {
            return beside_daemons(self, fleet).await;
        };
        Ok(json!({"success": true, "nodeName": name, "walletInfo": node.wallet_info().await?}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SendBitcoin {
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
        reach: Reach::NONE,
        idempotent: false,
        description: "Sends BTC on chain from a bitcoin node, which first mines blocks if it has \
            too little. The transaction stays unconfirmed unless `autoMine` is set.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let sats = to_sats(self.amount.value())?;
        let miner = txn.state.miner(Some(&self.from_node))?;
        let txid = txn.state.send(&miner, &self.to_address, sats, &mut txn.tracker)?;
        if self.auto_mine {
            txn.state.mine(&miner, CONFIRMATIONS, &mut txn.tracker)?;
        }
        Ok(self.result(txn.network.id, &txid))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Some((_, sender)) = bitcoind(&fleet, Some(&self.from_node))? else {
            return beside_daemons(self, fleet).await;
        };
        let sats = to_sats(self.amount.value())?;
        let _purse = fleet.take_purse().await?;
        let txid = sender.send(&self.to_address, sats).await?;
        if self.auto_mine {
            sender.mine(CONFIRMATIONS).await.map_err(unfinished(format!("{txid} was sent")))?;
        }
        let spread = async {
            fleet.await_blocks().await?;
            fleet.await_relay(&txid).await
        };
        Ok(with_delay(self.result(fleet.deployment.id, &txid), spread.await))
    }
}

impl SendBitcoin {
    fn result(&self, id: u32, txid: &str) -> Value {
        let status = if self.auto_mine { "confirmed" } else { "in the mempool" };
        let fields = json!({
            "networkId": id,
            "fromNode": self.from_node,
            "toAddress": self.to_address,
            "amount": self.amount,
            "txid": txid,
            "autoMined": self.auto_mine.then_some(true),
        });
        success(format!("Sent {} BTC. The transaction is {status}.", self.amount.value()), fields)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetNewBitcoinAddress {
    /// A bitcoin or Lightning node. Default: the first bitcoin node that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetNewBitcoinAddress {
    const ABOUT: About = About {
        name: "get_new_bitcoin_address",
        toolset: BITCOIN,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Hands out a fresh on-chain address of a node's wallet.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name =
            self.node_name.map_or_else(|| txn.state.miner(None), |name| Ok(name.to_string()))?;
        let kind = txn.state.running(None, &name)?.kind();
        Ok(address_result(txn.network.id, &name, kind, &txn.state.engine.new_address(&name)?))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let node = self.node_name.as_ref().map(|name| fleet.spec().find(None, name));
        match node.transpose()?.filter(|node| node.kind() != Kind::Bitcoin) {
            Some(node) => {
                let address = fleet.lightning(&node.name)?.new_address().await?;
                Ok(address_result(fleet.deployment.id, &node.name, node.kind(), &address))
            }
            None => match bitcoind(&fleet, self.node_name.as_deref())? {
                Some((name, node)) => {
                    let address = node.new_address().await?;
                    Ok(address_result(fleet.deployment.id, &name, Kind::Bitcoin, &address))
                }
                None => beside_daemons(self, fleet).await,
            },
        }
    }
}

fn address_result(id: u32, name: &str, kind: Kind, address: &str) -> Value {
    let fields = json!({"networkId": id, "nodeName": name, "address": address, "nodeType": kind});
    success(format!("A new address of {name}."), fields)
}
