//! Mining, and the state of the chain.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{bitcoind, with_delay};
use crate::daemons::{Fleet, unfinished};
use crate::errors::Failure;
use crate::lab::{CONFIRMATIONS, NetworkTxn, ProgressTracker};
use crate::tools::{BITCOIN, NetworkTool, beside_daemons, count, success};
use hawser_nodes::chain::Chain;
use hawser_nodes::limits;

/// Few enough that a cancellation is soon heard.
const BLOCKS_PER_STEP: u32 = 100;
/// What is passed on of bitcoind's own answer.
const CHAIN_FIELDS: [&str; 7] = [
    "chain",
    "blocks",
    "headers",
    "bestblockhash",
    "difficulty",
    "mediantime",
    "verificationprogress",
];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct MineBlocks {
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
        reach: Reach::NONE,
        idempotent: false,
        description: "Mines blocks, confirming what is in the mempool. Running nodes have seen \
            them on return. A reward can be spent 100 blocks later, and halves every 150.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        limits::BLOCKS_PER_CALL.check(self.blocks)?;
        let miner = txn.state.miner(self.node_name.as_deref())?;
        txn.state.mine(&miner, self.blocks, &mut txn.tracker)?;
        Ok(self.result(txn.network.id, &miner, txn.state.engine.chain_info().height))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Some((name, miner)) = bitcoind(&fleet, self.node_name.as_deref())? else {
            return beside_daemons(self, fleet).await;
        };
        limits::BLOCKS_PER_CALL.check(self.blocks)?;
        let (start, mut tracker) =
            (miner.tip().await?.height, ProgressTracker::new(fleet.call.clone()));
        tracker.add_steps(self.blocks.into());
        for mined in (0..self.blocks).step_by(BLOCKS_PER_STEP as usize) {
            let step = BLOCKS_PER_STEP.min(self.blocks - mined);
            let done = |blocks| unfinished(format!("{blocks} blocks were mined"));
            let outcome = miner.mine(step).await;
            outcome.map_err(|error| if mined == 0 { error } else { done(mined)(error) })?;
            if tracker.advance(step.into(), "Mining").is_err() && mined + step < self.blocks {
                return Err(done(mined + step)(ToolError::invalid_state(
                    "The call was cancelled.",
                )));
            }
        }
        let result = self.result(fleet.deployment.id, &name, start.saturating_add(self.blocks));
        Ok(with_delay(result, fleet.await_blocks().await))
    }
}

impl MineBlocks {
    fn result(&self, id: u32, miner: &str, height: u32) -> Value {
        success(
            format!("Mined {}. The height is {height}.", count(self.blocks as usize, "block")),
            json!({"networkId": id, "nodeName": miner, "blocksMined": self.blocks}),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetBlockchainInfo {
    /// The bitcoin node to ask. Default: the first that is running.
    node_name: Option<Id>,
}

impl NetworkTool for GetBlockchainInfo {
    const ABOUT: About = About {
        name: "get_blockchain_info",
        toolset: BITCOIN,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives the chain's height, best block hash and median time.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (name, chain) =
            (txn.state.miner(self.node_name.as_deref())?, txn.state.engine.chain_info());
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

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let Some((name, node)) = bitcoind(&fleet, self.node_name.as_deref())? else {
            return beside_daemons(self, fleet).await;
        };
        let mut info = json!(node.info().await?);
        let mut result = json!({"success": true, "nodeName": name});
        for field in CHAIN_FIELDS {
            result[field] = info[field].take();
        }
        Ok(result)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetAutoMineMode {
    /// Seconds between blocks. 0 is off.
    #[schemars(extend("enum" = [0, 30, 60, 300, 600]))]
    mode: u32,
}

impl NetworkTool for SetAutoMineMode {
    const ABOUT: About = About {
        name: "set_auto_mine_mode",
        toolset: BITCOIN,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Mines a block at a steady pace while the network runs, even with no client \
            connected, until it is turned off or the network is stopped.",
    };
    const ONLY_ARRANGES: bool = true;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        txn.state.spec.auto_mine_seconds = self.mode;
        let name = match self.mode {
            0 => "Off".to_owned(),
            seconds @ ..60 => format!("Every {seconds} seconds"),
            seconds => format!("Every {}", count(seconds as usize / 60, "minute")),
        };
        let is_waiting = self.mode > 0 && txn.state.spec.auto_mine_period().is_none();
        let caveat = if is_waiting { ", once a bitcoin node is running" } else { "" };
        Ok(success(
            format!("Auto-mining: {}{caveat}.", name.to_lowercase()),
            json!({"networkId": txn.network.id, "mode": self.mode, "modeName": name}),
        ))
    }
}
