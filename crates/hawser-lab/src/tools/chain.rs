//! Mining, and the state of the chain.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::chain::ChainInfo;
use hawser_nodes::{CONFIRMATIONS, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Success, Warning, count, success};
use super::{BITCOIN, Tools, wallets};
use crate::executor::NetworkHandle;
use crate::operations::blocks;

pub(super) fn register(tools: &mut Tools) {
    tools.add(MINE_BLOCKS, mine_blocks);
    tools.add(GET_BLOCKCHAIN_INFO, get_blockchain_info);
    wallets::register(tools);
    tools.add(SET_AUTO_MINE_MODE, set_auto_mine_mode);
}

const MINE_BLOCKS: About = About {
    name: "mine_blocks",
    toolset: BITCOIN,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Mines blocks, confirming what is in the mempool. Running nodes have seen \
        them on return. A reward can be spent 100 blocks later, and halves every 150.",
};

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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mined {
    #[serde(flatten)]
    miner: AboutNode,
    blocks_mined: u32,
    #[serde(flatten)]
    delay: Warning,
}

async fn mine_blocks(
    network: NetworkHandle,
    input: MineBlocks,
) -> Result<Success<Mined>, ToolError> {
    limits::BLOCKS_PER_CALL.check(input.blocks)?;
    let chain = network.chain(input.node_name.as_deref())?;
    let height = chain.tip().await?.height.saturating_add(input.blocks);
    blocks::mine(&network, &*chain, input.blocks).await?;
    let fields = Mined {
        miner: AboutNode::new(&network, chain.name()),
        blocks_mined: input.blocks,
        delay: Warning { warning: blocks::as_warning(blocks::await_blocks(&network).await) },
    };
    let mined = count(input.blocks as usize, "block");
    Ok(success(format!("Mined {mined}. The height is {height}."), fields))
}

const GET_BLOCKCHAIN_INFO: About = About {
    name: "get_blockchain_info",
    toolset: BITCOIN,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the chain's height, best block hash and median time.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetBlockchainInfo {
    /// The bitcoin node to ask. Default: the first that is running.
    node_name: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BlockchainInfo {
    /// Always true.
    success: bool,
    node_name: String,
    #[serde(flatten)]
    info: ChainInfo,
}

async fn get_blockchain_info(
    network: NetworkReader,
    input: GetBlockchainInfo,
) -> Result<BlockchainInfo, ToolError> {
    let chain = network.chain(input.node_name.as_deref())?;
    Ok(BlockchainInfo { success: true, node_name: chain.name().into(), info: chain.info().await? })
}

const SET_AUTO_MINE_MODE: About = About {
    name: "set_auto_mine_mode",
    toolset: BITCOIN,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Mines a block at a steady pace while the network runs, even with no client \
        connected, until it is turned off or the network is stopped.",
};

#[derive(Deserialize, JsonSchema)]
struct SetAutoMineMode {
    /// Seconds between blocks. 0 is off.
    #[schemars(extend("enum" = [0, 30, 60, 300, 600]))]
    mode: u32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AutoMineMode {
    network_id: u32,
    /// Seconds between blocks. 0 is off.
    mode: u32,
    /// The same in words.
    mode_name: String,
}

async fn set_auto_mine_mode(
    network: NetworkHandle,
    SetAutoMineMode { mode }: SetAutoMineMode,
) -> Result<Success<AutoMineMode>, ToolError> {
    network.edit_spec(move |spec| spec.auto_mine_seconds = mode).await?;
    let mode_name = match mode {
        0 => "Off".to_owned(),
        seconds @ ..60 => format!("Every {seconds} seconds"),
        seconds => format!("Every {}", count(seconds as usize / 60, "minute")),
    };
    let is_waiting = mode > 0 && network.spec().auto_mine_period().is_none();
    let caveat = if is_waiting { ", once a bitcoin node is running" } else { "" };
    let message = format!("Auto-mining: {}{caveat}.", mode_name.to_lowercase());
    Ok(success(message, AutoMineMode { network_id: network.id(), mode, mode_name }))
}
