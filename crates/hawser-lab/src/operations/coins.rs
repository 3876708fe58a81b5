//! Sending coins on chain.

use hawser_core::ToolError;
use hawser_nodes::CONFIRMATIONS;
use hawser_nodes::chain::Chain;
use hawser_nodes::spec::Kind;
use hawser_regtest::Network;
use tokio::sync::OwnedMutexGuard;

use super::{blocks, members};
use crate::errors::{cancelled, engine_error};
use crate::executor::NetworkHandle;

/// Proof that this call alone spends on chain.
pub(crate) struct SpendingLock {
    _guard: OwnedMutexGuard<()>,
}

/// Waits until this call alone spends on chain, and the daemons are ready for it.
pub(crate) async fn lock_onchain_spending(
    network: &NetworkHandle,
) -> Result<SpendingLock, ToolError> {
    let guard = tokio::select! {
        biased;
        () = network.call().cancelled() => return Err(cancelled()),
        guard = network.saved().onchain_spending.clone().lock_owned() => guard,
    };
    blocks::freshen_tip(network).await?;
    blocks::await_blocks(network).await?;
    Ok(SpendingLock { _guard: guard })
}

/// A transaction from a node's wallet.
pub(crate) struct Sent {
    pub(crate) txid: String,
    /// Which node has not seen it in time.
    pub(crate) warning: Option<String>,
}

/// Sends from the bitcoin or Lightning node `from`, and confirms the transaction if `must_confirm`.
pub(crate) async fn send(
    network: &NetworkHandle,
    from: &str,
    address: &str,
    sats: u64,
    must_confirm: bool,
) -> Result<Sent, ToolError> {
    let spec = network.spec();
    let lightning = match spec.find(Some(Kind::Lightning), from) {
        Ok(_) => Some(members::with_chain_access(&spec, from)?),
        Err(_) => None,
    };
    let chain = network.chain(lightning.map_or(Some(from), |node| node.backend.as_deref()))?;
    Network::check_recipient(address, sats).map_err(engine_error)?;
    let _lock = lock_onchain_spending(network).await?;
    let txid = match lightning {
        Some(node) => {
            let feerate = chain.tip().await?.feerate;
            let txid = network.driver(node)?.send_coins(address.trim(), sats, feerate).await?;
            let broadcast = blocks::await_broadcast(network, node, &txid).await;
            broadcast.map_err(|error| network.unfinished(format!("{txid} was sent"), error))?;
            txid
        }
        None => chain.send(address, sats).await?,
    };
    if must_confirm {
        let mined = blocks::mine(network, &*chain, CONFIRMATIONS).await;
        mined.map_err(|error| network.unfinished(format!("{txid} was sent"), error))?;
    }
    let spread = async {
        blocks::await_blocks(network).await?;
        blocks::await_relay(network, &txid).await
    };
    let warning = blocks::as_warning(spread.await);
    Ok(Sent { txid, warning })
}

/// The first running bitcoin node that has `sats`, or can mine them.
pub(super) async fn sponsor(
    network: &NetworkHandle,
    sats: u64,
) -> Result<Box<dyn Chain>, ToolError> {
    let first = network.chain(None)?;
    let Err(shortfall) = first.check_can_send(sats).await else { return Ok(first) };
    let spec = network.spec();
    let running: Vec<_> = spec.of_kind(Kind::Bitcoin).filter(|node| node.is_running()).collect();
    for node in running.into_iter().skip(1) {
        let chain = network.chain(Some(&node.name))?;
        if chain.check_can_send(sats).await.is_ok() {
            return Ok(chain);
        }
    }
    Err(shortfall)
}

/// Gives a Lightning node confirmed coins, and returns the txid.
pub(crate) async fn deposit(
    network: &NetworkHandle,
    _lock: &SpendingLock,
    name: &str,
    sats: u64,
) -> Result<String, ToolError> {
    let node = network.driver(members::with_chain_access(&network.spec(), name)?)?;
    let chain = sponsor(network, sats).await?;
    let address = node.new_address().await?;
    Network::check_recipient(&address, sats).map_err(engine_error)?;
    let txid = chain.send(&address, sats).await?;
    let confirmed = blocks::confirm(network, &*chain).await;
    confirmed.map_err(|it| network.unfinished(format!("{sats} sats were sent to {name}"), it))?;
    network.note_done(format!("{sats} sats were deposited to {name}"));
    Ok(txid)
}
