//! A built-in node's channels.

use hawser_core::ToolError;
use hawser_nodes::drivers::short_id;
use hawser_nodes::node::{ChannelTerms, Forward, GraphChannel, LockedCoins, Policy, PolicyChange};
use hawser_regtest::detail::Begun;
use hawser_regtest::{self as engine, ChannelRequest, ChannelState, Error, Network, Opening};

use super::{BuiltInNode, is_built_in, name_or_key};
use crate::executor::USUAL_TIMEOUT;
use crate::network::State;

/// For how many blocks a built-in node's peer, if it is built in too, has it lock its own coins.
const TO_SELF_DELAY: u32 = 144;
/// The block of the commitment itself, and one to confirm the sweep.
const SWEEP_BLOCKS: u32 = 2;

fn request(terms: &ChannelTerms) -> ChannelRequest {
    ChannelRequest::new(terms.capacity)
        .push(terms.push)
        .private(terms.is_private)
        .zero_conf(terms.is_zero_conf)
}

pub(super) async fn check_open(node: &BuiltInNode, terms: &ChannelTerms) -> Result<(), ToolError> {
    let request = request(terms);
    let peer_key = terms.peer.clone();
    node.run(move |engine, name| match name_or_key(engine, &peer_key) {
        peer if is_built_in(engine, &peer) => engine.check_channel(name, &peer, request),
        _ => engine.check_proposal(name, &peer_key, request),
    })
    .await
}

pub(super) async fn open(node: &BuiltInNode, terms: &ChannelTerms) -> Result<String, ToolError> {
    let request = request(terms);
    let peer_key = terms.peer.clone();
    let begun = node.run(move |engine, name| engine.begin_channel(name, &peer_key, request));
    let number = match begun.await? {
        Begun::Funded(point) => return Ok(point),
        Begun::Proposed(number) => number,
    };
    let not_opened =
        |cause: &str| ToolError::invalid_state(format!("The channel was not opened. {cause}"));
    let wait = node.network.wait(USUAL_TIMEOUT);
    loop {
        match node.run(move |engine, _| Ok(engine.opening(number).cloned())).await? {
            Some(Opening::Funded(point)) => return Ok(point),
            Some(Opening::Failed(cause)) => return Err(not_opened(&cause)),
            None => return Err(not_opened("The proposal was dropped.")),
            Some(Opening::Proposed) => {
                let waited = wait.tick_or_timeout("the peer has not answered").await;
                waited.map_err(|it| node.network.unfinished("The channel was proposed", it))?;
            }
        }
    }
}

/// A peer that hears of a close by force broadcasts its own commitment, and in a fee spike the one
/// that pays more wins.
pub(super) fn locked_coins(
    engine: &Network,
    name: &str,
    point: &str,
) -> Result<LockedCoins, Error> {
    let closing = engine.transaction(&engine.spender_of(point).unwrap_or_default())?;
    let channels = engine.channels(name)?;
    let peer = channels.iter().find(|it| it.point == point).map(|it| it.peer.as_deref());
    // A daemon chooses its own delay.
    let has_outside_peer = peer.flatten().is_some_and(|peer| !is_built_in(engine, peer));
    let Some(height) = closing.height.filter(|_| !has_outside_peer) else {
        return Ok(LockedCoins::Unknown);
    };
    let confirmations = engine.chain_info().height + 1 - height;
    let blocks = (TO_SELF_DELAY + SWEEP_BLOCKS).saturating_sub(confirmations);
    let is_own = engine.events(name)?.iter().any(|event| event.txid() == Some(&closing.txid));
    Ok(if is_own { LockedCoins::Own { blocks } } else { LockedCoins::Peers { blocks } })
}

pub(super) fn set_policy(
    engine: &mut Network,
    name: &str,
    points: &[String],
    wanted: PolicyChange,
) -> Result<(), Error> {
    let mut change = engine::PolicyChange::default();
    change.base_fee_msat = wanted.base_fee_msat;
    change.fee_rate_ppm = wanted.fee_rate_ppm;
    change.cltv_delta = wanted.cltv_delta;
    let channels = engine.channels(name)?;
    let live =
        channels.iter().filter(|it| matches!(it.state, ChannelState::Opening | ChannelState::Open));
    // All at once where that is meant, since each change has the whole node catch up.
    if live.count() == points.len() {
        return engine.set_policy(name, None, change).map(drop);
    }
    points.iter().try_for_each(|point| engine.set_policy(name, Some(point), change).map(drop))
}

pub(super) fn forwards(engine: &Network, name: &str) -> Result<Vec<Forward>, Error> {
    let channels = engine.known_channels(name)?;
    let id_of = |point| channels.get(&point)?.id;
    let forwards = engine.forwards(name)?.iter().map(|forward| Forward {
        settled_at: forward.time_ns / 1_000_000_000,
        incoming: id_of(forward.incoming),
        outgoing: id_of(forward.outgoing),
        amount_msat: forward.amount_msat,
        fee_msat: forward.fee_msat,
    });
    Ok(forwards.collect())
}

/// The graph that all built-in nodes share, with nodes by their keys.
pub(super) fn graph(state: &State) -> Vec<GraphChannel> {
    let key_of = |name: String| {
        let daemon = state.spec.daemons().find(|node| node.name == name);
        let key = daemon.and_then(|node| node.pubkey().map(str::to_owned));
        key.or_else(|| state.engine.pubkey(&name).ok()).unwrap_or(name)
    };
    let policy_of = |policy: engine::Policy| Policy {
        node: key_of(policy.node),
        base_fee_msat: policy.base_fee_msat,
        fee_rate_ppm: policy.fee_rate_ppm,
        cltv_delta: policy.cltv_delta,
        is_enabled: policy.is_enabled,
    };
    let channel_of = |channel: engine::PublicChannel| {
        Some(GraphChannel {
            short_id: short_id::parse(&channel.short_id).ok()?,
            point: Some(channel.point),
            capacity: channel.capacity_sats,
            policies: channel.policies.into_iter().map(policy_of).collect(),
        })
    };
    state.engine.graph().into_iter().filter_map(channel_of).collect()
}
