//! A Lightning node and its on-chain wallet.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Balance, ChannelStatus};
use hawser_nodes::spec::Protocol;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Success, success};
use super::{LIGHTNING, Tools};
use crate::executor::NetworkHandle;
use crate::operations::{coins, members};

pub(super) fn register(tools: &mut Tools) {
    tools.add(GET_NODE_INFO, get_node_info);
    tools.add(GET_WALLET_BALANCE, get_wallet_balance);
    tools.add(DEPOSIT_FUNDS, deposit_funds);
}

const GET_NODE_INFO: About = About {
    name: "get_node_info",
    toolset: LIGHTNING,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a Lightning node's public key, block height and channel counts.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetNodeInfo {
    /// A Lightning node.
    node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WithInfo {
    #[serde(flatten)]
    node: AboutNode,
    info: NodeInfo,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeInfo {
    pubkey: String,
    alias: String,
    /// `pubkey@host:port`. A built-in node's port is 0: open_ports gives one to dial.
    rpc_url: String,
    synced_to_chain: bool,
    block_height: u32,
    num_active_channels: usize,
    /// Those that are opening or closing.
    num_pending_channels: usize,
    num_inactive_channels: usize,
}

async fn get_node_info(
    network: NetworkReader,
    GetNodeInfo { node_name: name }: GetNodeInfo,
) -> Result<Success<WithInfo>, ToolError> {
    let node = network.node(&name)?;
    let address = match network.spec().find(None, &name)? {
        daemon if daemon.is_daemon() => network.launcher().address(daemon, Protocol::P2p)?,
        _ => format!("{name}:0"),
    };
    let own = node.info().await?;
    let channels = node.channels().await?;
    let open = channels.iter().filter(|channel| channel.status == ChannelStatus::Open).count();
    let active = channels.iter().filter(|channel| channel.is_active).count();
    let info = NodeInfo {
        rpc_url: format!("{}@{address}", own.pubkey),
        pubkey: own.pubkey,
        alias: own.alias,
        synced_to_chain: own.is_synced,
        block_height: own.height,
        num_active_channels: active,
        num_pending_channels: channels.len() - open,
        num_inactive_channels: open.saturating_sub(active),
    };
    let fields = WithInfo { node: AboutNode::new(&network, &name), info };
    Ok(success(format!("{name} is running."), fields))
}

const GET_WALLET_BALANCE: About = About {
    name: "get_wallet_balance",
    toolset: LIGHTNING,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives a Lightning node's on-chain balance in satoshis. What it holds in \
        channels is in list_channels.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetWalletBalance {
    /// A Lightning node.
    node_name: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WithBalance {
    #[serde(flatten)]
    node: AboutNode,
    balance: WalletBalance,
}

/// In satoshis, as decimal text.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WalletBalance {
    total: String,
    confirmed: String,
    unconfirmed: String,
}

async fn get_wallet_balance(
    network: NetworkReader,
    GetWalletBalance { node_name: name }: GetWalletBalance,
) -> Result<Success<WithBalance>, ToolError> {
    let Balance { confirmed, unconfirmed } = network.node(&name)?.balance().await?;
    let total = confirmed.saturating_add(unconfirmed);
    let balance = WalletBalance {
        total: total.to_string(),
        confirmed: confirmed.to_string(),
        unconfirmed: unconfirmed.to_string(),
    };
    let fields = WithBalance { node: AboutNode::new(&network, &name), balance };
    Ok(success(format!("{name} has {total} sats on chain."), fields))
}

const DEPOSIT_FUNDS: About = About {
    name: "deposit_funds",
    toolset: LIGHTNING,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Pays coins into a Lightning node's on-chain wallet, and mines whatever it \
        takes to confirm them.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DepositFunds {
    /// A Lightning node.
    node_name: Id,
    /// In satoshis.
    #[schemars(range(min = 1))]
    sats: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Deposit {
    #[serde(flatten)]
    node: AboutNode,
    sats: u64,
    txid: String,
}

async fn deposit_funds(
    network: NetworkHandle,
    DepositFunds { node_name: name, sats }: DepositFunds,
) -> Result<Success<Deposit>, ToolError> {
    members::with_chain_access(&network.spec(), &name)?;
    let lock = coins::lock_onchain_spending(&network).await?;
    let txid = coins::deposit(&network, &lock, &name, sats).await?;
    let fields = Deposit { node: AboutNode::new(&network, &name), sats, txid };
    Ok(success(format!("Deposited {sats} sats to {name}."), fields))
}
