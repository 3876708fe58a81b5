//! A Lightning node and its on-chain wallet.

use hawser_core::{About, Effect, Id};
use hawser_regtest::ChannelState;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, Registry, success};
use crate::errors::Failure;
use crate::lab::Turn;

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
        idempotent: true,
        description: "Gives a Lightning node's public key, block height and channel counts.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.lightning_node(&self.node_name)?;
        let (info, channels) =
            (turn.state.engine.node_info(name)?, turn.state.engine.channels(name)?);
        let open = channels.iter().filter(|channel| channel.state == ChannelState::Open).count();
        let active = channels.iter().filter(|channel| channel.is_active).count();
        let info = json!({
            "pubkey": info.pubkey,
            "alias": info.alias,
            // Port 0: not an address to dial. open_ports gives one.
            "rpcUrl": format!("{}@{name}:0", info.pubkey),
            "syncedToChain": info.is_synced,
            "blockHeight": info.height,
            "numActiveChannels": active,
            "numPendingChannels": channels.len() - open,
            "numInactiveChannels": open.saturating_sub(active),
        });
        let fields = json!({"networkId": turn.network.id, "nodeName": name, "info": info});
        Ok(success(format!("{name} is running."), fields))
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
        idempotent: true,
        description: "Gives a Lightning node's on-chain balance in satoshis. What it holds in \
            channels is in list_channels.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.lightning_node(&self.node_name)?;
        let balance = turn.state.engine.balance(name)?;
        let (total, confirmed) = (balance.spendable_sats(), balance.confirmed_sats);
        let balance = json!({
            "total": total.to_string(),
            "confirmed": confirmed.to_string(),
            "unconfirmed": (total - confirmed).to_string(),
        });
        let fields = json!({"networkId": turn.network.id, "nodeName": name, "balance": balance});
        Ok(success(format!("{name} has {total} sats on chain."), fields))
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
        idempotent: false,
        description: "Pays coins into a Lightning node's on-chain wallet, and mines whatever it \
            takes to confirm them.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let (name, sats) = (turn.state.lightning_node(&self.node_name)?, self.sats);
        let txid = turn.state.deposit(name, sats, &mut turn.pace)?;
        let fields =
            json!({"networkId": turn.network.id, "nodeName": name, "sats": sats, "txid": txid});
        Ok(success(format!("Deposited {sats} sats to {name}."), fields))
    }
}
