//! A Lightning node and its on-chain wallet.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, Registry, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::node::{Balance, Channel, ChannelStatus, NodeInfo};
use hawser_nodes::spec::Protocol;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<GetNodeInfo>();
    tools.on_network::<GetWalletBalance>();
    tools.on_network::<DepositFunds>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetNodeInfo {
    /// A Lightning node.
    node_name: Id,
}

impl NetworkTool for GetNodeInfo {
    const ABOUT: About = About {
        name: "get_node_info",
        toolset: LIGHTNING,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives a Lightning node's public key, block height and channel counts.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let info = crate::daemons::ldk::info_of(txn.state.engine.node_info(name)?);
        let channels: Vec<_> =
            txn.state.engine.channels(name)?.iter().map(crate::daemons::ldk::channel_of).collect();
        Ok(self.result(txn.network.id, info, None, &channels))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (driver, node) =
            (fleet.lightning(&self.node_name)?, fleet.spec().find(None, &self.node_name)?);
        let address = node.is_daemon().then(|| fleet.launcher.address(node, Protocol::P2p));
        let (info, channels) = (driver.info().await?, driver.channels().await?);
        Ok(self.result(fleet.deployment.id, info, address.transpose()?, &channels))
    }
}

impl GetNodeInfo {
    fn result(
        &self,
        id: u32,
        info: NodeInfo,
        address: Option<String>,
        channels: &[Channel],
    ) -> Value {
        let name = &self.node_name;
        let open = channels.iter().filter(|channel| channel.status == ChannelStatus::Open).count();
        let active = channels.iter().filter(|channel| channel.is_active).count();
        // Port 0: not an address to dial. open_ports gives one.
        let address = address.unwrap_or_else(|| format!("{name}:0"));
        let info = json!({
            "pubkey": info.pubkey,
            "alias": info.alias,
            "rpcUrl": format!("{}@{address}", info.pubkey),
            "syncedToChain": info.is_synced,
            "blockHeight": info.height,
            "numActiveChannels": active,
            "numPendingChannels": channels.len() - open,
            "numInactiveChannels": open.saturating_sub(active),
        });
        success(
            format!("{name} is running."),
            json!({"networkId": id, "nodeName": name, "info": info}),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetWalletBalance {
    /// A Lightning node.
    node_name: Id,
}

impl NetworkTool for GetWalletBalance {
    const ABOUT: About = About {
        name: "get_wallet_balance",
        toolset: LIGHTNING,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives a Lightning node's on-chain balance in satoshis. What it holds in \
            channels is in list_channels.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        Ok(self.result(
            txn.network.id,
            crate::daemons::ldk::balance_of(txn.state.engine.balance(name)?),
        ))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        Ok(self.result(fleet.deployment.id, fleet.lightning(&self.node_name)?.balance().await?))
    }
}

impl GetWalletBalance {
    fn result(&self, id: u32, Balance { confirmed, unconfirmed }: Balance) -> Value {
        let (name, total) = (&self.node_name, confirmed.saturating_add(unconfirmed));
        let balance = json!({
            "total": total.to_string(),
            "confirmed": confirmed.to_string(),
            "unconfirmed": unconfirmed.to_string(),
        });
        let fields = json!({"networkId": id, "nodeName": name, "balance": balance});
        success(format!("{name} has {total} sats on chain."), fields)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DepositFunds {
    /// A Lightning node.
    node_name: Id,
    /// In satoshis.
    #[schemars(range(min = 1))]
    sats: u64,
}

impl NetworkTool for DepositFunds {
    const ABOUT: About = About {
        name: "deposit_funds",
        toolset: LIGHTNING,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Pays coins into a Lightning node's on-chain wallet, and mines whatever it \
            takes to confirm them.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let txid = txn.state.deposit(name, self.sats, &mut txn.tracker)?;
        Ok(self.result(txn.network.id, &txid))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        fleet.with_chain_access(&self.node_name)?;
        let _purse = fleet.take_purse().await?;
        Ok(self.result(fleet.deployment.id, &fleet.deposit(&self.node_name, self.sats).await?))
    }
}

impl DepositFunds {
    fn result(&self, id: u32, txid: &str) -> Value {
        let Self { node_name: name, sats } = self;
        let fields = json!({"networkId": id, "nodeName": name, "sats": sats, "txid": txid});
        success(format!("Deposited {sats} sats to {name}."), fields)
    }
}
