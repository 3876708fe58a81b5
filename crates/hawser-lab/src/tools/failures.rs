//! Things going wrong, on request.

use std::collections::BTreeSet;

use hawser_core::{About, Effect, Id, Reach};
use hawser_regtest::{ChannelState, Purpose};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{FAILURES, NetworkTool, Registry, count, success};
use crate::errors::Failure;
use crate::lab::{NetworkTxn, State};

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<SetLink>();
    tools.on_network::<BroadcastRevokedState>();
    tools.on_network::<ReorgChain>();
    tools.on_network::<SetFeerate>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetLink {
    /// A Lightning node.
    node_name: Id,
    /// Another.
    peer_name: Id,
    /// False cuts the link, and true mends it.
    online: bool,
}

impl NetworkTool for SetLink {
    const ABOUT: About = About {
        name: "set_link",
        toolset: FAILURES,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Cuts or mends the connection between two Lightning nodes. Their channels \
            with each other are inactive meanwhile.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let Self { node_name, peer_name, online } = self;
        txn.state.ldk_node(&node_name)?;
        txn.state.ldk_node(&peer_name)?;
        txn.state.engine.set_link(&node_name, &peer_name, online)?;
        let state = if online { "up" } else { "cut" };
        Ok(success(format!("The link between {node_name} and {peer_name} is {state}."), json!({})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BroadcastRevokedState {
    /// The Lightning node that cheats. It must have paid through the channel.
    node_name: Id,
    /// The channel.
    channel_point: Id,
}

impl NetworkTool for BroadcastRevokedState {
    const ABOUT: About = About {
        name: "broadcast_revoked_state",
        toolset: FAILURES,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: true,
        description: "Has a node cheat with the old channel state in which it held most, and mines \
            six blocks. A running peer answers with a justice transaction.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let txid = txn.state.engine.broadcast_revoked_state(name, &self.channel_point)?;
        txn.state.confirm_for(name, &mut txn.tracker)?;
        let engine = &txn.state.engine;
        let commitment = engine.transaction(&txid)?;
        let spenders = commitment.outputs.iter().filter_map(|output| output.spent_by.as_deref());
        let mut spenders = spenders.filter_map(|txid| engine.transaction(txid).ok());
        let justice = spenders.find(|spender| spender.purpose == Purpose::Justice);
        let message = match (&justice, commitment.height) {
            (Some(_), _) => format!("{name} cheated, and its peer took the whole channel."),
            (None, None) => "The revoked state pays too little to be mined at this feerate.".into(),
            (None, _) => {
                format!("{name} cheated. Its peer will answer once it runs and sees the chain.")
            }
        };
        Ok(success(
            message,
            json!({"commitmentTxid": txid, "justiceTxid": justice.map(|it| it.txid)}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReorgChain {
    /// How many blocks to replace.
    #[schemars(range(min = 1, max = 99))]
    depth: u32,
}

impl NetworkTool for ReorgChain {
    const ABOUT: About = About {
        name: "reorg_chain",
        toolset: FAILURES,
        effect: Effect::Destructive,
        reach: Reach::NONE,
        idempotent: false,
        description: "Replaces the last blocks with one more than that, and mines their \
            transactions again. A channel funded in a replaced block is closed by force.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (miner, open_before) = (txn.state.miner(None)?, open_channels(txn.state));
        let replaced = txn.state.engine.chain_info().best_block_hash;
        txn.state.engine.reorg(&miner, self.depth)?;
        let (chain, still_open) = (txn.state.engine.chain_info(), open_channels(txn.state));
        let closed: Vec<_> = open_before.difference(&still_open).collect();
        let (blocks, channels) =
            (count(self.depth as usize, "block"), count(closed.len(), "channel"));
        let fields = json!({
            "blocks": chain.height,
            "bestblockhash": chain.best_block_hash,
            "replacedblockhash": replaced,
            "closedChannels": closed,
        });
        Ok(success(format!("Replaced {blocks}, which closed {channels}."), fields))
    }
}

fn open_channels(state: &State) -> BTreeSet<String> {
    let all =
        state.engine.node_names().filter_map(|name| state.engine.channels(name).ok()).flatten();
    all.filter(|channel| channel.state == ChannelState::Open).map(|channel| channel.point).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetFeerate {
    /// 1 is the calm that a network starts in.
    #[schemars(range(min = 1, max = 10_000))]
    sats_per_vbyte: u32,
}

impl NetworkTool for SetFeerate {
    const ABOUT: About = About {
        name: "set_feerate",
        toolset: FAILURES,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Starts or ends a fee spike. Wallets and nodes pay this rate from now on, \
            and transactions that pay less stay in the mempool.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        txn.state.engine.set_feerate(self.sats_per_vbyte)?;
        Ok(success(format!("Confirming now costs {} sat/vB.", self.sats_per_vbyte), json!({})))
    }
}
