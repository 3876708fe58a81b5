//! What a node has forwarded, and what that has earned it.

use std::collections::HashMap;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::drivers::short_id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{AboutNode, Page, Success, count, page, success};
use super::{PAYMENTS, Tools};
use crate::operations::members;

const FORWARDS_PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_FORWARDS, list_forwards);
}

const LIST_FORWARDS: About = About {
    name: "list_forwards",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the routing fees that a Lightning node has earned, and lists the \
        payments that it forwarded, oldest first. The totals cover all pages.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListForwards {
    /// A Lightning node.
    node_name: Id,
    /// How many forwards to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ForwardList {
    #[serde(flatten)]
    node: AboutNode,
    /// How many forwards there are.
    total: usize,
    /// The sum of their fees.
    fees_earned_msat: u64,
    /// The sum of what they passed on.
    forwarded_msat: u64,
    forwards: Vec<ForwardView>,
    /// How to get the rest.
    omitted: Option<String>,
}

/// A settled payment, or one part of it, that went through the node.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Forward")]
struct ForwardView {
    /// In Unix seconds.
    settled_at: u64,
    /// The name or key of the peer that it came from, while list_channels shows that channel.
    from_node: Option<String>,
    /// The peer that it went to, likewise.
    to_node: Option<String>,
    /// The short id of the channel that it came in on.
    incoming_channel: Option<String>,
    /// The short id of the channel that it left on.
    outgoing_channel: Option<String>,
    /// What was passed on.
    amount_msat: u64,
    /// What the node kept.
    fee_msat: u64,
}

async fn list_forwards(
    network: NetworkReader,
    ListForwards { node_name: name, offset }: ListForwards,
) -> Result<Success<ForwardList>, ToolError> {
    let node = network.node(&name)?;
    // A daemon's zero-conf channel gets another id when it is mined, which may be between two reads.
    let channels_before = match network.spec().find(None, &name)?.is_daemon() {
        true => node.channels().await?,
        false => Vec::new(),
    };
    let all = node.forwards().await?;
    let total = all.len();
    let fees_earned_msat = all.iter().map(|it| it.fee_msat).fold(0, u64::saturating_add);
    let forwarded_msat = all.iter().map(|it| it.amount_msat).fold(0, u64::saturating_add);
    let Page { items, omitted } = page(all, offset, FORWARDS_PER_PAGE, "forward");

    let channels = channels_before.into_iter().chain(node.channels().await?);
    let peers: HashMap<_, _> = channels.filter_map(|it| Some((it.short_id?, it.peer))).collect();
    let names = members::names(&network, peers.values().cloned().collect::<Vec<_>>()).await?;
    let peer_on = |channel: Option<u64>| Some(names.or_key(peers.get(&channel?)?));
    let forwards = items.into_iter().map(|forward| ForwardView {
        settled_at: forward.settled_at,
        from_node: peer_on(forward.incoming),
        to_node: peer_on(forward.outgoing),
        incoming_channel: forward.incoming.map(short_id::text),
        outgoing_channel: forward.outgoing.map(short_id::text),
        amount_msat: forward.amount_msat,
        fee_msat: forward.fee_msat,
    });
    let message =
        format!("{name} has earned {fees_earned_msat} msat on {}.", count(total, "forward"));
    let list = ForwardList {
        node: AboutNode::new(&network, &name),
        total,
        fees_earned_msat,
        forwarded_msat,
        forwards: forwards.collect(),
        omitted,
    };
    Ok(success(message, list))
}
