//! Core Lightning's graph, and its own fee policies.

use std::collections::BTreeMap;

use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::CoreLightning;
use crate::drivers::rest::Intent;
use crate::drivers::short_id;
use crate::node::{Channel, GraphChannel, Policy, PolicyChange};
use crate::unfinished;

#[derive(Deserialize)]
struct Listed {
    channels: Vec<Direction>,
}

/// One direction of a channel, as its source has announced it.
#[derive(Deserialize)]
pub(super) struct Direction {
    source: String,
    pub(super) destination: String,
    #[serde(deserialize_with = "short_id::deserialize")]
    pub(super) short_channel_id: u64,
    public: bool,
    pub(super) active: bool,
    /// The channel's capacity.
    amount_msat: u64,
    base_fee_millisatoshi: u32,
    fee_per_millionth: u32,
    pub(super) delay: u16,
    htlc_minimum_msat: u64,
    htlc_maximum_msat: Option<u64>,
}

impl Direction {
    pub(super) fn takes(&self, amount_msat: u64) -> bool {
        let largest = self.htlc_maximum_msat.unwrap_or(self.amount_msat);
        (self.htlc_minimum_msat..=largest).contains(&amount_msat)
    }

    /// What its source keeps for sending `amount_msat` through it.
    pub(super) fn fee_msat(&self, amount_msat: u64) -> u64 {
        let proportional = u128::from(amount_msat) * u128::from(self.fee_per_millionth) / 1_000_000;
        u64::try_from(proportional + u128::from(self.base_fee_millisatoshi)).unwrap_or(u64::MAX)
    }
}

/// The directions that match `filter`, which is the parameters of `listchannels`.
pub(super) async fn directions(
    node: &CoreLightning,
    filter: Value,
) -> Result<Vec<Direction>, ToolError> {
    Ok(node.read::<Listed>("listchannels", filter).await?.channels)
}

pub(super) async fn list(node: &CoreLightning) -> Result<Vec<GraphChannel>, ToolError> {
    let mut channels = BTreeMap::new();
    for direction in directions(node, json!({})).await?.into_iter().filter(|it| it.public) {
        let short_id = direction.short_channel_id;
        let channel = channels.entry(short_id).or_insert_with(|| GraphChannel {
            short_id,
            point: None,
            capacity: direction.amount_msat / 1000,
            policies: Vec::new(),
        });
        channel.policies.push(Policy {
            node: direction.source,
            base_fee_msat: direction.base_fee_millisatoshi,
            fee_rate_ppm: direction.fee_per_millionth,
            cltv_delta: direction.delay,
            is_enabled: direction.active,
        });
    }
    Ok(channels.into_values().collect())
}

pub(super) async fn set_policy(
    node: &CoreLightning,
    channels: &[Channel],
    change: PolicyChange,
) -> Result<(), ToolError> {
    if let Some(wanted) = change.cltv_delta {
        check_cltv_delta(node, wanted).await?;
    }
    for (done, channel) in channels.iter().enumerate() {
        let id =
            channel.id.as_ref().ok_or_else(|| node.rest.misread(Intent::Read, "no channel id"))?;
        // A null leaves a field as it is. Without the last, it would take the old fees for ten
        // minutes more.
        let params = json!({
            "id": id,
            "feebase": change.base_fee_msat,
            "feeppm": change.fee_rate_ppm,
            "enforcedelay": 0,
        });
        match node.write::<IgnoredAny>("setchannel", params).await {
            Err(error) if done > 0 => {
                return Err(unfinished(format!("{done} of the policies were set"))(error));
            }
            set => set?,
        };
    }
    Ok(())
}

/// Refuses any delta but the one that it has for all its channels.
async fn check_cltv_delta(node: &CoreLightning, wanted: u16) -> Result<(), ToolError> {
    let present = node.setting("cltv-delta").await?;
    if present == u64::from(wanted) {
        return Ok(());
    }
    let flag = "--cltv-delta";
    Err(ToolError::invalid_state(format!(
        "{} has one CLTV delta for all its channels, now {present}, and only its flag {flag} \
         changes that.",
        node.rest.node
    ))
    .hint("Nothing was changed. Set the flag with update_node_command, and restart the node.")
    .detail("flag", flag))
}
