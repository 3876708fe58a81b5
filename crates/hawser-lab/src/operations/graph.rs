//! The public graph, and the forwarding fees that are announced in it.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use hawser_core::ToolError;
use hawser_nodes::node::{Capability, Channel, GraphChannel, Node, Policy, PolicyChange};
use hawser_nodes::spec::{Kind, NodeSpec};

use super::channels::{GOSSIP_TIMEOUT, find_live, is_live};
use super::survey::Survey;
use super::{blocks, members, peers};
use crate::executor::NetworkHandle;

/// The public channels that any node knows, oldest first. Of a daemon's policy, its own word
/// counts over what gossip has brought to others.
pub(crate) async fn describe(network: &NetworkHandle) -> Result<Vec<GraphChannel>, ToolError> {
    let spec = network.spec();
    // The built-in nodes share one graph, which lasts while they are stopped.
    let built_in = spec.embedded(Kind::Lightning).next();
    let viewers: Vec<_> = built_in.into_iter().chain(members::running_daemons(&spec)).collect();
    let mut merged = BTreeMap::<u64, GraphChannel>::new();
    let mut refusals = Vec::new();
    for &viewer in &viewers {
        let node = network.driver(viewer)?;
        match node.require(Capability::Graph) {
            Ok(()) => node.graph().await?.into_iter().for_each(|it| merge(&mut merged, it, viewer)),
            Err(refusal) => refusals.push(refusal),
        }
    }
    if refusals.len() == viewers.len()
        && let Some(refusal) = refusals.pop()
    {
        return Err(refusal);
    }
    if merged.values().any(|channel| channel.point.is_none()) {
        let mut points = Survey::take(network).await?.points();
        for channel in merged.values_mut().filter(|channel| channel.point.is_none()) {
            channel.point = points.remove(&channel.short_id);
        }
    }
    Ok(merged.into_values().collect())
}

fn merge(merged: &mut BTreeMap<u64, GraphChannel>, seen: GraphChannel, viewer: &NodeSpec) {
    let Some(known) = merged.get_mut(&seen.short_id) else {
        merged.insert(seen.short_id, seen);
        return;
    };
    known.point = known.point.take().or(seen.point);
    for policy in seen.policies {
        match known.policies.iter_mut().find(|it| it.node == policy.node) {
            Some(old) if viewer.pubkey() == Some(&policy.node) => *old = policy,
            Some(_) => {}
            None => known.policies.push(policy),
        }
    }
}

/// A change of fees that was made.
pub(crate) struct PolicySet {
    /// How many channels it applies to.
    pub(crate) channels: usize,
    /// Which node has not heard of it in time.
    pub(crate) warning: Option<String>,
}

/// Changes what `name` asks for forwarding into one channel, or into all that it has, and waits
/// until payers know of it.
pub(crate) async fn set_policy(
    network: &NetworkHandle,
    name: &str,
    point: Option<&str>,
    change: PolicyChange,
) -> Result<PolicySet, ToolError> {
    let node = network.node(name)?;
    node.require(Capability::FeePolicy)?;
    let channels = match point {
        Some(point) => vec![find_live(&*node, point).await?],
        None => node.channels().await?.into_iter().filter(is_live).collect(),
    };
    node.set_policy(&channels, change).await?;
    let warning = blocks::as_warning(await_policy(network, name, &channels, change).await);
    Ok(PolicySet { channels: channels.len(), warning })
}

async fn await_policy(
    network: &NetworkHandle,
    name: &str,
    channels: &[Channel],
    change: PolicyChange,
) -> Result<(), ToolError> {
    let spec = network.spec();
    if !spec.needs_drivers() {
        return Ok(());
    }
    let public = channels.iter().filter(|channel| channel.is_active && !channel.is_private);
    let expected = Announcement {
        key: members::pubkey(network, name).await?,
        short_ids: public.filter_map(|channel| channel.short_id).collect(),
        change,
    };
    let mut listeners = peers::gossip_listeners(network, spec.find(None, name)?).await?;
    listeners.retain(|node| node.supports(Capability::Graph));
    let waits: Vec<_> = listeners.iter().map(|it| expected.await_at(network, &**it)).collect();
    try_join_all(waits).await.map(drop)
}

/// A node's new policy on some of its channels.
struct Announcement {
    key: String,
    short_ids: Vec<u64>,
    change: PolicyChange,
}

impl Announcement {
    async fn await_at(&self, network: &NetworkHandle, node: &dyn Node) -> Result<(), ToolError> {
        let wait = network.wait(GOSSIP_TIMEOUT);
        while node.graph().await?.iter().any(|channel| self.is_missing_from(channel)) {
            let missing = format!("the new policy has not reached {}", node.name());
            wait.tick_or_timeout(&missing).await?;
        }
        Ok(())
    }

    fn is_missing_from(&self, channel: &GraphChannel) -> bool {
        let PolicyChange { base_fee_msat, fee_rate_ppm, cltv_delta } = self.change;
        let is_new = |policy: &Policy| {
            policy.node == self.key
                && base_fee_msat.is_none_or(|it| it == policy.base_fee_msat)
                && fee_rate_ppm.is_none_or(|it| it == policy.fee_rate_ppm)
                && cltv_delta.is_none_or(|it| it == policy.cltv_delta)
        };
        self.short_ids.contains(&channel.short_id) && !channel.policies.iter().any(is_new)
    }
}
