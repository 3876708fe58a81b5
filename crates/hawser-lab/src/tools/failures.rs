//! Things going wrong, on request.

use std::collections::BTreeSet;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Capability, ChannelStatus};
use hawser_regtest::{ChannelState, Purpose};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Nothing, Success, Warning, count, success};
use super::{FAILURES, Tools};
use crate::executor::NetworkHandle;
use crate::operations::{blocks, members, peers};

pub(super) fn register(tools: &mut Tools) {
    tools.add(SET_LINK, set_link);
    tools.add(BROADCAST_REVOKED_STATE, broadcast_revoked_state);
    tools.add(REORG_CHAIN, reorg_chain);
    tools.add(SET_FEERATE, set_feerate);
}

const SET_LINK: About = About {
    name: "set_link",
    toolset: FAILURES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Cuts or mends the connection between two Lightning nodes. Their channels \
        with each other are inactive meanwhile.",
};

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

async fn set_link(network: NetworkHandle, input: SetLink) -> Result<Success, ToolError> {
    let SetLink { node_name, peer_name, online } = input;
    peers::set_link(&network, &node_name, &peer_name, online).await?;
    let state = if online { "up" } else { "cut" };
    Ok(success(format!("The link between {node_name} and {peer_name} is {state}."), Nothing {}))
}

const BROADCAST_REVOKED_STATE: About = About {
    name: "broadcast_revoked_state",
    toolset: FAILURES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: true,
    description: "Has a node cheat with the old channel state in which it held most, and mines \
        six blocks. A running peer answers with a justice transaction.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BroadcastRevokedState {
    /// The Lightning node that cheats. It must have paid through the channel.
    node_name: Id,
    /// The channel.
    channel_point: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Breach {
    /// The revoked state.
    commitment_txid: String,
    /// The peer's answer, once it has given one.
    justice_txid: Option<String>,
    #[serde(flatten)]
    delay: Warning,
}

async fn broadcast_revoked_state(
    network: NetworkHandle,
    input: BroadcastRevokedState,
) -> Result<Success<Breach>, ToolError> {
    let BroadcastRevokedState { node_name: name, channel_point } = input;
    network.node(&name)?.require(Capability::Breach)?;
    let spec = network.spec();
    let chain = network.chain(members::with_chain_access(&spec, &name)?.backend.as_deref())?;
    let cheat = name.to_string();
    let broadcast = network.engine(move |it| it.broadcast_revoked_state(&cheat, &channel_point));
    let txid = broadcast.await?;
    let warning = blocks::as_warning(blocks::confirm(&network, &*chain).await);
    let commitment_txid = txid.clone();
    let found = network.engine(move |engine| {
        let commitment = engine.transaction(&txid)?;
        let spenders = commitment.outputs.iter().filter_map(|output| output.spent_by.as_deref());
        let mut spenders = spenders.filter_map(|txid| engine.transaction(txid).ok());
        let justice = spenders.find(|spender| spender.purpose == Purpose::Justice);
        Ok((commitment.height, justice.map(|it| it.txid)))
    });
    let (height, justice_txid) = found.await?;
    let message = match (&justice_txid, height) {
        (Some(_), _) => format!("{name} cheated, and its peer took the whole channel."),
        (None, None) => "The revoked state pays too little to be mined at this feerate.".into(),
        (None, _) => {
            format!("{name} cheated. Its peer will answer once it runs and sees the chain.")
        }
    };
    Ok(success(message, Breach { commitment_txid, justice_txid, delay: Warning { warning } }))
}

const REORG_CHAIN: About = About {
    name: "reorg_chain",
    toolset: FAILURES,
    effect: Effect::Destructive,
    reach: Reach::NONE,
    idempotent: false,
    description: "Replaces the last blocks with one more than that, and mines their \
        transactions again. An open channel funded in a replaced block is closed by force. A reorg \
        that replaces a forced close with six confirmations is refused.",
};

#[derive(Deserialize, JsonSchema)]
struct ReorgChain {
    /// How many blocks to replace.
    #[schemars(range(min = 1, max = 99))]
    depth: u32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reorg {
    /// The new height.
    blocks: u32,
    bestblockhash: String,
    /// The last block before.
    replacedblockhash: String,
    /// The channel points of those that it closed.
    closed_channels: Vec<String>,
    #[serde(flatten)]
    delay: Warning,
}

async fn reorg_chain(
    network: NetworkHandle,
    ReorgChain { depth }: ReorgChain,
) -> Result<Success<Reorg>, ToolError> {
    network.require_built_in_chain(REORG_CHAIN.name)?;
    let chain = network.chain(None)?;
    let before = chain.info().await?;
    let open_before = unclosed_channels(&network).await?;
    let miner = chain.name().to_owned();
    network.progress().add_steps(1);
    network.engine(move |engine| engine.reorg(&miner, depth)).await?;
    network.progress().report(1, "Replacing blocks");
    let warning = blocks::as_warning(blocks::await_blocks(&network).await);
    let after = chain.info().await?;
    let still_open = unclosed_channels(&network).await?;
    let closed_channels: Vec<_> = open_before.difference(&still_open).cloned().collect();
    let message = format!(
        "Replaced {}, which closed {}.",
        count(depth as usize, "block"),
        count(closed_channels.len(), "channel")
    );
    let fields = Reorg {
        blocks: after.blocks,
        bestblockhash: after.bestblockhash,
        replacedblockhash: before.bestblockhash,
        closed_channels,
        delay: Warning { warning },
    };
    Ok(success(message, fields))
}

/// The points of the channels that neither end has begun to close. A stopped daemon is not asked.
async fn unclosed_channels(network: &NetworkHandle) -> Result<BTreeSet<String>, ToolError> {
    let built_in = network.engine(|engine| {
        let mut ends = Vec::new();
        for name in engine.node_names() {
            ends.extend(engine.channel_balances(name)?.into_iter().map(|it| {
                (it.point, matches!(it.state, ChannelState::Opening | ChannelState::Open))
            }));
        }
        Ok(ends)
    });
    let mut ends = built_in.await?;
    let spec = network.spec();
    let daemons: Vec<_> = members::running_daemons(&spec).collect();
    // One that does not answer is an error, since its channels would be taken for closed.
    for daemon in daemons {
        ends.extend(network.driver(daemon)?.channels().await?.into_iter().map(|it| {
            (it.point, matches!(it.status, ChannelStatus::Opening | ChannelStatus::Open))
        }));
    }
    let points = |wanted: bool| -> BTreeSet<_> {
        ends.iter()
            .filter(|(_, is_unclosed)| *is_unclosed == wanted)
            .map(|it| it.0.clone())
            .collect()
    };
    Ok(&points(true) - &points(false))
}

const SET_FEERATE: About = About {
    name: "set_feerate",
    toolset: FAILURES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Starts or ends a fee spike. Wallets and nodes pay this rate from now on, \
        and transactions that pay less stay in the mempool.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetFeerate {
    /// 1 is the calm that a network starts in.
    #[schemars(range(min = 1, max = 10_000))]
    sats_per_vbyte: u32,
}

async fn set_feerate(
    network: NetworkHandle,
    SetFeerate { sats_per_vbyte }: SetFeerate,
) -> Result<Success, ToolError> {
    network.require_built_in_chain(SET_FEERATE.name)?;
    network.engine(move |engine| engine.set_feerate(sats_per_vbyte)).await?;
    Ok(success(format!("Confirming now costs {sats_per_vbyte} sat/vB."), Nothing {}))
}
