//! Closing a channel, whatever runs at its ends.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{Channel, ChannelStatus, LockedCoins, Node};
use hawser_regtest::Error;

use super::channels::{AGREEMENT_TIMEOUT, find_live};
use super::{assets, blocks, coins, members, peers};
use crate::errors::engine_error;
use crate::executor::NetworkHandle;

/// How long the two ends get to show a close that is already confirmed.
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// How far a close came.
pub(crate) enum Closed {
    /// Confirmed, with each side's share in its wallet.
    ByAgreement,
    /// Confirmed, with one side's coins locked.
    ByForce(LockedCoins),
    /// Broadcast, but it pays too little to be mined.
    LeftInMempool,
    /// The peer has not agreed yet.
    Requested,
}

/// Closes the channel of `name` that has this point or channel id, and confirms that.
pub(crate) async fn close(
    network: &NetworkHandle,
    name: &str,
    point: &str,
    force: bool,
) -> Result<Closed, ToolError> {
    let spec = network.spec();
    let closer = members::with_chain_access(&spec, name)?;
    let node = network.driver(closer)?;
    let _lock = coins::lock_onchain_spending(network).await?;
    let channel = find_live(&*node, point).await?;
    let peer = members::name_of(network, &channel.peer).await?;
    if !force {
        check_peer_can_agree(network, name, peer.as_deref(), &channel).await?;
    }
    let payouts = assets::payouts(network, [Some(name), peer.as_deref()], &channel).await?;
    node.close_channel(&channel, force).await?;

    let chain = network.chain(closer.backend.as_deref())?;
    let confirmed = async {
        let wait = network.wait(AGREEMENT_TIMEOUT);
        while !chain.is_spent(&channel.point).await? {
            if network.call().is_cancelled() || !wait.tick().await {
                return Ok(Closed::Requested);
            }
        }
        blocks::confirm(network, &*chain).await?;
        if chain.is_left_out(&channel.point).await? {
            return Ok(Closed::LeftInMempool);
        }
        await_listed_as_closed(network, &*node, &channel.point, force).await;
        if let Some(peer) = peer.and_then(|peer| network.node(&peer).ok()) {
            await_listed_as_closed(network, &*peer, &channel.point, force).await;
        }
        if force {
            return Ok(Closed::ByForce(node.locked_coins(&channel.point).await?));
        }
        assets::await_payouts(network, &payouts, LISTING_TIMEOUT).await;
        Ok(Closed::ByAgreement)
    };
    let done = format!("{name} was asked to close {}", channel.point);
    confirmed.await.map_err(|error| network.unfinished(done, error))
}

/// Refuses a close by agreement that could only hang. `peer` is the other end's name, if it is a
/// node of the network.
async fn check_peer_can_agree(
    network: &NetworkHandle,
    name: &str,
    peer: Option<&str>,
    channel: &Channel,
) -> Result<(), ToolError> {
    let spec = network.spec();
    match peer {
        Some(peer) if peers::is_link_cut(network, name, peer).await? => {
            Err(engine_error(Error::LinkCut(name.into(), peer.into())))
        }
        Some(peer) if spec.running(None, peer).is_err() => Err(ToolError::invalid_state(format!(
            "The peer {peer} is stopped, so it cannot agree."
        ))
        .hint("Start it with start_node, or set force to true.")),
        None if channel.status == ChannelStatus::Open && !channel.is_active => {
            Err(ToolError::invalid_state(format!(
                "The peer on channel {} was removed or is not connected, so it cannot agree.",
                channel.point
            ))
            .hint("Call close_channel with force set to true."))
        }
        _ => Ok(()),
    }
}

/// Gives a node a little time to show a close in its list and its wallet.
async fn await_listed_as_closed(
    network: &NetworkHandle,
    node: &dyn Node,
    point: &str,
    force: bool,
) {
    let is_behind = |channel: &Channel| {
        channel.point == point && !(force && channel.status == ChannelStatus::ForceClosing)
    };
    let wait = network.wait(LISTING_TIMEOUT);
    while node.channels().await.is_ok_and(|all| all.iter().any(is_behind)) && wait.tick().await {}
}
