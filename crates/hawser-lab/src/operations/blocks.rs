//! Mining, and waiting for blocks and transactions to reach every node.

use std::time::{Duration, SystemTime};

use futures_util::future::try_join_all;
use hawser_core::{ToolError, time};
use hawser_nodes::CONFIRMATIONS;
use hawser_nodes::chain::Chain;
use hawser_nodes::spec::{Implementation, Kind, NodeSpec};

use super::members;
use crate::executor::{NetworkHandle, USUAL_TIMEOUT};

/// Few enough that a cancellation is soon noticed.
const BLOCKS_PER_STEP: u32 = 100;
/// LND takes a chain whose last block is two hours old for one that it has not caught up with.
const STALE_TIP_SECONDS: u64 = 3_600;
/// Core Lightning runs a program twice for each block, and tells its height only after the last.
const CORE_LIGHTNING_TIMEOUT: Duration = Duration::from_secs(240);

/// Mines `blocks`, reporting progress. Daemons may not have seen them yet: see [`await_blocks`].
pub(crate) async fn mine(
    network: &NetworkHandle,
    chain: &dyn Chain,
    blocks: u32,
) -> Result<(), ToolError> {
    let progress = network.progress();
    progress.add_steps(blocks.into());
    let mut mined = 0;
    while mined < blocks {
        let step = BLOCKS_PER_STEP.min(blocks - mined);
        let unfinished = |error| match mined {
            0 => error,
            _ => network.unfinished(format!("{mined} blocks were mined"), error),
        };
        if mined > 0 {
            progress.check_cancelled().map_err(unfinished)?;
        }
        chain.mine(step).await.map_err(unfinished)?;
        mined += step;
        progress.report(step.into(), "Mining");
    }
    Ok(())
}

/// Mines the usual confirmations, and waits until every node has seen them.
pub(crate) async fn confirm(network: &NetworkHandle, chain: &dyn Chain) -> Result<(), ToolError> {
    mine(network, chain, CONFIRMATIONS).await?;
    await_blocks(network).await
}

/// Waits until a transaction of `node` has reached that node's backend, and gives the backend.
pub(super) async fn await_broadcast(
    network: &NetworkHandle,
    node: &NodeSpec,
    txid: &str,
) -> Result<Box<dyn Chain>, ToolError> {
    let chain = network.chain(node.backend.as_deref())?;
    let wait = network.wait(USUAL_TIMEOUT);
    while !chain.has_transaction(txid).await? {
        wait.tick_or_timeout(&format!("the transaction {txid} has not been broadcast")).await?;
    }
    Ok(chain)
}

/// Waits for a transaction that `node` has broadcast, and confirms it on that node's backend.
pub(crate) async fn confirm_transaction(
    network: &NetworkHandle,
    node: &NodeSpec,
    txid: &str,
) -> Result<(), ToolError> {
    let chain = await_broadcast(network, node, txid).await?;
    confirm(network, &*chain).await?;
    if chain.is_left_out(txid).await? {
        let feerate = chain.tip().await?.feerate;
        let message = format!("It pays too little to be mined at {feerate} sat/vB.");
        return Err(ToolError::invalid_state(message).hint(
            "It spends coins whose own transaction waits in the mempool. Lower the feerate with \
             set_feerate and mine a block, or deposit a larger coin.",
        ));
    }
    Ok(())
}

/// Mines a block if the last one is too old for the network's daemons.
pub(super) async fn freshen_tip(network: &NetworkHandle) -> Result<(), ToolError> {
    if !network.spec().needs_drivers() {
        return Ok(());
    }
    let chain = network.chain(None)?;
    if chain.tip().await?.time + STALE_TIP_SECONDS < time::unix_seconds(SystemTime::now()) {
        chain.mine(1).await?;
    }
    Ok(())
}

/// Waits until every daemon whose backend runs has taken in the last block. Built-in nodes take
/// a block in as it is mined.
pub(crate) async fn await_blocks(network: &NetworkHandle) -> Result<(), ToolError> {
    let spec = network.spec();
    if !spec.needs_drivers() || spec.default_miner().is_none() {
        return Ok(());
    }
    let height = await_bitcoinds(network).await?;
    let daemons = members::running_daemons(&spec).filter(|it| members::follows_chain(&spec, it));
    let waits: Vec<_> = daemons.map(|node| await_height(network, node, height)).collect();
    try_join_all(waits).await.map(drop)
}

/// The message of a wait that ran out. What was done stays done, so it is no failure.
pub(crate) fn as_warning(waited: Result<(), ToolError>) -> Option<String> {
    waited.err().map(|error| error.message)
}

async fn await_height(
    network: &NetworkHandle,
    node: &NodeSpec,
    height: u32,
) -> Result<(), ToolError> {
    let driver = network.driver(node)?;
    let wait = network.wait(match node.implementation {
        Implementation::CoreLightning => CORE_LIGHTNING_TIMEOUT,
        _ => USUAL_TIMEOUT,
    });
    loop {
        let has_block = driver.info().await.is_ok_and(|it| it.height >= height && it.is_synced);
        if has_block || network.spec().running(None, &node.name).is_err() {
            return Ok(());
        }
        wait.tick_or_timeout(&format!("{} has not seen block {height}", node.name)).await?;
    }
}

/// The running bitcoinds, each of which has a chain and a mempool of its own.
fn bitcoinds(network: &NetworkHandle) -> Result<Vec<Box<dyn Chain>>, ToolError> {
    let spec = network.spec();
    let running = spec.of_kind(Kind::Bitcoin).filter(|it| it.is_daemon() && it.is_running());
    running.map(|node| network.chain(Some(&node.name))).collect()
}

/// Waits until every running bitcoind has as many blocks as any, and gives that height. Hashes
/// are not compared, since a tie between two forks lasts until the next block.
pub(super) async fn await_bitcoinds(network: &NetworkHandle) -> Result<u32, ToolError> {
    let chains = bitcoinds(network)?;
    let tips: Vec<_> = chains.iter().map(|chain| chain.tip()).collect();
    let tips = try_join_all(tips).await?;
    let Some(best) = tips.iter().map(|tip| tip.height).max() else {
        return Ok(network.chain(None)?.tip().await?.height);
    };
    let wait = network.wait(USUAL_TIMEOUT);
    for (chain, mut tip) in chains.iter().zip(tips) {
        while tip.height < best {
            wait.tick_or_timeout(&format!("{} has not received block {best}", chain.name()))
                .await?;
            tip = chain.tip().await?;
        }
    }
    Ok(best)
}

/// Waits until any running bitcoind would mine this transaction.
pub(crate) async fn await_relay(network: &NetworkHandle, txid: &str) -> Result<(), ToolError> {
    let wait = network.wait(USUAL_TIMEOUT);
    for chain in bitcoinds(network)? {
        while !chain.has_transaction(txid).await? {
            let missing = format!("{} has not received the transaction", chain.name());
            wait.tick_or_timeout(&missing).await?;
        }
    }
    Ok(())
}
