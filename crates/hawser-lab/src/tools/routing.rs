//! Forwarding fees and the public graph.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::drivers::short_id;
use hawser_nodes::node::{GraphChannel, Policy, PolicyChange};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{Page, Success, Warning, count, page, success};
use super::{PAYMENTS, Tools};
use crate::executor::NetworkHandle;
use crate::operations::graph::{self, PolicySet};
use crate::operations::members::{self, Names};

const CHANNELS_PER_PAGE: usize = 100;

pub(super) fn register(tools: &mut Tools) {
    tools.add(SET_CHANNEL_POLICY, set_channel_policy);
    tools.add(DESCRIBE_GRAPH, describe_graph);
}

const SET_CHANNEL_POLICY: About = About {
    name: "set_channel_policy",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Sets a node's forwarding fees. What is left out stays as it is.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetChannelPolicy {
    /// The Lightning node that charges.
    node_name: Id,
    /// The channel that it forwards into. Default: all that it has now.
    channel_point: Option<Id>,
    /// The fixed fee. Starts at 1000.
    base_fee_msat: Option<u32>,
    /// The proportional fee, in millionths. Starts at 0.
    fee_rate_ppm: Option<u32>,
    /// Blocks between the time locks on either side. Starts at 72.
    #[schemars(range(min = 48, max = 1008))]
    cltv_delta: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangedPolicy {
    channels_changed: usize,
    #[serde(flatten)]
    delay: Warning,
}

async fn set_channel_policy(
    network: NetworkHandle,
    input: SetChannelPolicy,
) -> Result<Success<ChangedPolicy>, ToolError> {
    let SetChannelPolicy { node_name, channel_point, base_fee_msat, fee_rate_ppm, cltv_delta } =
        input;
    let change = PolicyChange { base_fee_msat, fee_rate_ppm, cltv_delta };
    if change == PolicyChange::default() {
        return Err(ToolError::validation("Give baseFeeMsat, feeRatePpm or cltvDelta."));
    }
    let PolicySet { channels, warning } =
        graph::set_policy(&network, &node_name, channel_point.as_deref(), change).await?;
    let fields = ChangedPolicy { channels_changed: channels, delay: Warning { warning } };
    Ok(success(format!("Changed {}.", count(channels, "channel")), fields))
}

const DESCRIBE_GRAPH: About = About {
    name: "describe_graph",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the public channels as gossip shows them, with each end's fees.",
};

#[derive(Deserialize, JsonSchema)]
struct DescribeGraph {
    /// How many channels to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Graph {
    total: usize,
    channels: Vec<PublicChannel>,
    /// How to get the rest.
    omitted: Option<String>,
}

/// A channel as gossip shows it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PublicChannel {
    /// Its block, transaction and output, as `107x1x0`.
    short_channel_id: String,
    channel_point: Option<String>,
    /// In satoshis.
    capacity: u64,
    /// Those that have announced their fees, by name.
    ends: Vec<ChannelEnd>,
}

/// What one end asks for forwarding into a channel.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChannelEnd {
    /// Its name, or its public key if it is no node of the network.
    node: String,
    base_fee_msat: u32,
    fee_rate_ppm: u32,
    cltv_delta: u16,
    is_enabled: bool,
}

impl PublicChannel {
    fn new(channel: GraphChannel, names: &Names) -> Self {
        let end = |policy: Policy| ChannelEnd {
            node: names.or_key(&policy.node),
            base_fee_msat: policy.base_fee_msat,
            fee_rate_ppm: policy.fee_rate_ppm,
            cltv_delta: policy.cltv_delta,
            is_enabled: policy.is_enabled,
        };
        let mut ends: Vec<_> = channel.policies.into_iter().map(end).collect();
        ends.sort_by(|one, other| one.node.cmp(&other.node));
        Self {
            short_channel_id: short_id::text(channel.short_id),
            channel_point: channel.point,
            capacity: channel.capacity,
            ends,
        }
    }
}

async fn describe_graph(network: NetworkReader, input: DescribeGraph) -> Result<Graph, ToolError> {
    let all = graph::describe(&network).await?;
    let total = all.len();
    let Page { items, omitted } = page(all, input.offset, CHANNELS_PER_PAGE, "channel");
    let policies = items.iter().flat_map(|channel| &channel.policies);
    let keys: Vec<_> = policies.map(|policy| policy.node.clone()).collect();
    let names = members::names(&network, keys).await?;
    let channels = items.into_iter().map(|channel| PublicChannel::new(channel, &names)).collect();
    Ok(Graph { total, channels, omitted })
}
