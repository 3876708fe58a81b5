//! On-chain wallets.

use hawser_core::{About, Effect, ExactNumber, Id, Reach, ToolError};
use hawser_nodes::chain::WalletInfo;
use hawser_nodes::spec::Kind;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::payment_uri::Pasted;
use super::results::{AboutNode, Success, Warning, success};
use super::{BITCOIN, Tools};
use crate::executor::NetworkHandle;
use crate::operations::coins::{self, Sent};

const BTC_DECIMALS: u32 = 8;

pub(super) fn register(tools: &mut Tools) {
    tools.add(GET_BITCOIN_WALLET_INFO, get_bitcoin_wallet_info);
    tools.add(SEND_BITCOIN, send_bitcoin);
    tools.add(GET_NEW_BITCOIN_ADDRESS, get_new_bitcoin_address);
}

const GET_BITCOIN_WALLET_INFO: About = About {
    name: "get_bitcoin_wallet_info",
    toolset: BITCOIN,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a bitcoin node's spendable, unconfirmed and immature balances, in \
        BTC. For a Lightning node use get_wallet_balance.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetBitcoinWalletInfo {
    /// The bitcoin node. Default: the first that is running.
    node_name: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BitcoinWallet {
    /// Always true.
    success: bool,
    node_name: String,
    wallet_info: WalletInfo,
}

async fn get_bitcoin_wallet_info(
    network: NetworkReader,
    input: GetBitcoinWalletInfo,
) -> Result<BitcoinWallet, ToolError> {
    let chain = network.chain(input.node_name.as_deref())?;
    let wallet_info = chain.wallet_info().await?;
    Ok(BitcoinWallet { success: true, node_name: chain.name().into(), wallet_info })
}

const SEND_BITCOIN: About = About {
    name: "send_bitcoin",
    toolset: BITCOIN,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Sends BTC on chain from a bitcoin node, which first mines blocks if it has \
        too little, or from a Lightning node's wallet. The transaction stays unconfirmed \
        unless `autoMine` is set.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendBitcoin {
    /// The bitcoin or Lightning node that pays.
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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SentBitcoin {
    network_id: u32,
    from_node: Id,
    to_address: Id,
    /// In BTC.
    amount: ExactNumber,
    txid: String,
    /// True if it was confirmed.
    auto_mined: Option<bool>,
    #[serde(flatten)]
    delay: Warning,
}

async fn send_bitcoin(
    network: NetworkHandle,
    input: SendBitcoin,
) -> Result<Success<SentBitcoin>, ToolError> {
    let SendBitcoin { from_node, to_address, amount, auto_mine } = input;
    let sats = to_sats(amount.value())?;
    let pasted = Pasted::address(&to_address)?;
    pasted.agreed_msat(Some(sats.saturating_mul(1000)))?;
    let Sent { txid, warning } =
        coins::send(&network, &from_node, &pasted.text, sats, auto_mine).await?;
    let status = if auto_mine { "confirmed" } else { "in the mempool" };
    let message = format!("Sent {} BTC. The transaction is {status}.", amount.value());
    let fields = SentBitcoin {
        network_id: network.id(),
        from_node,
        to_address,
        amount,
        txid,
        auto_mined: auto_mine.then_some(true),
        delay: Warning { warning },
    };
    Ok(success(message, fields))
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

const GET_NEW_BITCOIN_ADDRESS: About = About {
    name: "get_new_bitcoin_address",
    toolset: BITCOIN,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Hands out a fresh on-chain address of a node's wallet.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetNewBitcoinAddress {
    /// A bitcoin or Lightning node. Default: the first bitcoin node that is running.
    node_name: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewAddress {
    #[serde(flatten)]
    node: AboutNode,
    address: String,
    node_type: Kind,
}

async fn get_new_bitcoin_address(
    network: NetworkHandle,
    input: GetNewBitcoinAddress,
) -> Result<Success<NewAddress>, ToolError> {
    let spec = network.spec();
    let node = match &input.node_name {
        Some(name) => spec.running(None, name)?,
        None => spec.miner(None)?,
    };
    let address = match node.kind() {
        Kind::Bitcoin => network.chain(Some(&node.name))?.new_address().await?,
        _ => network.node(&node.name)?.new_address().await?,
    };
    let fields =
        NewAddress { node: AboutNode::new(&network, &node.name), address, node_type: node.kind() };
    Ok(success(format!("A new address of {}.", node.name), fields))
}
