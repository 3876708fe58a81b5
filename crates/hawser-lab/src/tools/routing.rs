//! Forwarding fees and the public graph.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_regtest::{Policy, PolicyChange, PublicChannel};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NetworkTool, PAYMENTS, Registry, count, page, success};
use crate::errors::Failure;
use crate::lab::NetworkTxn;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<SetChannelPolicy>();
    tools.on_network::<DescribeGraph>();
}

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

impl NetworkTool for SetChannelPolicy {
    const ABOUT: About = About {
        name: "set_channel_policy",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Sets a node's forwarding fees. What is left out stays as it is.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        if (self.base_fee_msat, self.fee_rate_ppm, self.cltv_delta) == (None, None, None) {
            return Err(ToolError::validation("Give baseFeeMsat, feeRatePpm or cltvDelta.").into());
        }
        let mut change = PolicyChange::default();
        change.base_fee_msat = self.base_fee_msat;
        change.fee_rate_ppm = self.fee_rate_ppm;
        change.cltv_delta = self.cltv_delta;
        let changed = txn.state.engine.set_policy(name, self.channel_point.as_deref(), change)?;
        Ok(success(
            format!("Changed {}.", count(changed, "channel")),
            json!({"channelsChanged": changed}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
struct DescribeGraph {
    /// How many channels to skip.
    offset: Option<usize>,
}

impl NetworkTool for DescribeGraph {
    const ABOUT: About = About {
        name: "describe_graph",
        toolset: PAYMENTS,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists the public channels as gossip shows them, with each end's fees.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let channels = txn.state.engine.graph();
        let (shown, omitted) = page(&channels, self.offset, 100, "channel");
        let shown: Value = shown.iter().map(view).collect();
        Ok(json!({"total": channels.len(), "channels": shown, "omitted": omitted}))
    }
}

fn view(channel: &PublicChannel) -> Value {
    let end = |policy: &Policy| {
        json!({
            "node": policy.node,
            "baseFeeMsat": policy.base_fee_msat,
            "feeRatePpm": policy.fee_rate_ppm,
            "cltvDelta": policy.cltv_delta,
            "isEnabled": policy.is_enabled,
        })
    };
    json!({
        "shortChannelId": channel.short_id,
        "channelPoint": channel.point,
        "capacity": channel.capacity_sats,
        "ends": channel.policies.iter().map(end).collect::<Value>(),
    })
}
