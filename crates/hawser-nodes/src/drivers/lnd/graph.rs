//! LND's graph, and the fee policies in it.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::drivers::fields::Count;
use crate::drivers::rest::{Intent, Rest};
use crate::node::{Channel, GraphChannel, Policy, PolicyChange};
use crate::unfinished;

#[derive(Deserialize)]
struct Graph {
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    channel_id: Count,
    chan_point: String,
    capacity: Count,
    node1_pub: String,
    node2_pub: String,
    node1_policy: Option<EdgePolicy>,
    node2_policy: Option<EdgePolicy>,
}

#[derive(Deserialize)]
struct EdgePolicy {
    time_lock_delta: u16,
    fee_base_msat: Count,
    /// In millionths, despite its name.
    fee_rate_milli_msat: Count,
    disabled: bool,
}

#[derive(Deserialize)]
struct Updated {
    failed_updates: Vec<FailedUpdate>,
}

#[derive(Deserialize)]
struct FailedUpdate {
    update_error: String,
}

impl From<Edge> for GraphChannel {
    fn from(edge: Edge) -> Self {
        // Gossip has 32 bits for each.
        let narrow = |count: Count| u32::try_from(count.0).unwrap_or(u32::MAX);
        let ends = [(edge.node1_pub, edge.node1_policy), (edge.node2_pub, edge.node2_policy)];
        let policies = ends.into_iter().filter_map(|(node, policy)| {
            policy.map(|policy| Policy {
                node,
                base_fee_msat: narrow(policy.fee_base_msat),
                fee_rate_ppm: narrow(policy.fee_rate_milli_msat),
                cltv_delta: policy.time_lock_delta,
                is_enabled: !policy.disabled,
            })
        });
        Self {
            short_id: edge.channel_id.0,
            point: Some(edge.chan_point),
            capacity: edge.capacity.0,
            policies: policies.collect(),
        }
    }
}

pub(super) async fn list(rest: &Rest) -> Result<Vec<GraphChannel>, ToolError> {
    let mut edges = rest.get::<Graph>("/v1/graph").await?.edges;
    edges.sort_by_key(|edge| edge.channel_id.0);
    Ok(edges.into_iter().map(GraphChannel::from).collect())
}

/// One channel of the graph, which has the node's own private channels too.
pub(super) async fn channel(rest: &Rest, short_id: u64) -> Result<GraphChannel, ToolError> {
    Ok(rest.get::<Edge>(&format!("/v1/graph/edge/{short_id}")).await?.into())
}

pub(super) async fn set_policy(
    rest: &Rest,
    channels: &[Channel],
    change: PolicyChange,
) -> Result<(), ToolError> {
    // All are read first, so that a channel without a policy changes no other.
    let mut requests = Vec::new();
    for channel in channels {
        requests.push(update_request(rest, channel, change).await?);
    }
    for (done, request) in requests.iter().enumerate() {
        match update(rest, request).await {
            Err(error) if done > 0 => {
                return Err(unfinished(format!("{done} of the policies were set"))(error));
            }
            updated => updated?,
        }
    }
    Ok(())
}

/// The whole policy that `change` leaves a channel with, since LND takes a missing field for 0.
async fn update_request(
    rest: &Rest,
    own: &Channel,
    change: PolicyChange,
) -> Result<Value, ToolError> {
    let not_yet = || {
        ToolError::invalid_state(format!("{} has no policy for {} yet.", rest.node, own.point))
            .hint("mine_blocks confirms a channel that is still opening.")
    };
    let policies = channel(rest, own.short_id.ok_or_else(not_yet)?).await?.policies;
    let present = policies.iter().find(|policy| policy.node != own.peer).ok_or_else(not_yet)?;
    let malformed = || rest.misread(Intent::Read, format!("{:.80} is no output", own.point));
    let (txid, index) = own.point.split_once(':').ok_or_else(malformed)?;
    let index: u32 = index.parse().map_err(|_| malformed())?;
    Ok(json!({
        "chan_point": {"funding_txid_str": txid, "output_index": index},
        "base_fee_msat": change.base_fee_msat.unwrap_or(present.base_fee_msat).to_string(),
        "fee_rate_ppm": change.fee_rate_ppm.unwrap_or(present.fee_rate_ppm),
        "time_lock_delta": change.cltv_delta.unwrap_or(present.cltv_delta),
    }))
}

async fn update(rest: &Rest, request: &Value) -> Result<(), ToolError> {
    let updated: Updated = rest.post(Intent::Write, "/v1/chanpolicy", request).await?;
    updated.failed_updates.first().map_or(Ok(()), |FailedUpdate { update_error }| {
        Err(ToolError::invalid_state(format!("{} answered: {update_error:.600}.", rest.node)))
    })
}
