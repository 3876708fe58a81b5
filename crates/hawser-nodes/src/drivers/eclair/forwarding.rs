//! What Eclair asks for forwarding, and what it has forwarded.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use hawser_core::ToolError;
use serde::Deserialize;

use super::{Eclair, Timestamp, channels};
use crate::drivers::rest::Intent;
use crate::node::{Channel, Forward, PolicyChange};
use crate::unfinished;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    node_id: String,
    channel_id: String,
    data: Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    /// Only an open channel has one.
    channel_update: Option<Update>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update {
    fee_base_msat: u32,
    fee_proportional_millionths: u32,
    cltv_expiry_delta: u16,
}

#[derive(Deserialize)]
struct Audit {
    relayed: Vec<Relay>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Relay {
    PaymentRelayed {
        amount_in: u64,
        amount_out: u64,
        from_channel_id: String,
        to_channel_id: String,
        #[serde(alias = "timestamp")]
        settled_at: Timestamp,
    },
    /// A trampoline payment, which has no one channel on either side.
    #[serde(other)]
    Other,
}

/// Eclair has one pair of fees for all its channels with a peer, and one CLTV delta for all peers.
pub(super) async fn set_policy(
    node: &Eclair,
    chosen: &[Channel],
    change: PolicyChange,
) -> Result<(), ToolError> {
    let name = &node.rest.node;
    let entries: Vec<Entry> = node.call(Intent::Read, "channels", &[]).await?;
    let open = entries.iter().filter_map(|entry| Some((entry, entry.data.channel_update?)));
    let mut by_peer = BTreeMap::new();
    for (entry, update) in open.filter(|(it, _)| chosen.iter().any(|c| c.peer == it.node_id)) {
        if !chosen.iter().any(|channel| channel.id.as_ref() == Some(&entry.channel_id)) {
            let message = format!("{name} has the same fees on all its channels with one peer.");
            return Err(ToolError::invalid_state(message)
                .hint("Nothing was changed. Leave channelPoint out to change them all."));
        }
        check_cltv_delta(name, update.cltv_expiry_delta, change)?;
        by_peer.insert(&entry.node_id, update);
    }
    if let Some(early) = chosen.iter().find(|channel| !by_peer.contains_key(&channel.peer)) {
        let message = format!("{name} has no fees on {} until that is open.", early.point);
        return Err(ToolError::invalid_state(message).hint("Nothing was changed. Mine its blocks."));
    }
    // Eclair stamps an update with the current second, and other nodes drop one that is no newer
    // than the last. They would then go on offering the old fee, and their payments would fail.
    tokio::time::sleep(Duration::from_secs(1)).await;
    for (done, (peer, update)) in by_peer.into_iter().enumerate() {
        match set_fees(node, peer, update, change).await {
            Err(error) if done > 0 => {
                return Err(unfinished(format!("{done} of the policies were set"))(error));
            }
            set => set?,
        }
    }
    Ok(())
}

fn check_cltv_delta(name: &str, present: u16, change: PolicyChange) -> Result<(), ToolError> {
    if change.cltv_delta.is_none_or(|wanted| wanted == present) {
        return Ok(());
    }
    let flag = "--channel.expiry-delta-blocks";
    Err(ToolError::invalid_state(format!(
        "{name} has one CLTV delta for all its channels, now {present}, and only its flag {flag} \
         changes that."
    ))
    .hint("Nothing was changed. Set the flag with update_node_command, and restart the node.")
    .detail("flag", flag))
}

async fn set_fees(
    node: &Eclair,
    peer: &str,
    present: Update,
    change: PolicyChange,
) -> Result<(), ToolError> {
    let rate = change.fee_rate_ppm.unwrap_or(present.fee_proportional_millionths);
    let form = [
        ("nodeId", peer.to_owned()),
        ("feeBaseMsat", change.base_fee_msat.unwrap_or(present.fee_base_msat).to_string()),
        ("feeProportionalMillionths", rate.to_string()),
    ];
    let outcomes: HashMap<String, String> =
        node.call(Intent::Write, "updaterelayfee", &form).await?;
    // A channel with that peer which is closing may refuse, and the others still take the fees.
    match outcomes.values().min_by_key(|words| *words != "ok") {
        Some(words) if words == "ok" => Ok(()),
        Some(words) => Err(node.refusal(words)),
        None => Err(node.rest.misread(Intent::Write, "it says nothing of any channel")),
    }
}

pub(super) async fn list(node: &Eclair) -> Result<Vec<Forward>, ToolError> {
    let audit: Audit = node.history("audit").await?;
    let channels = channels::list(node).await?.into_iter();
    let short_ids: HashMap<_, _> = channels.filter_map(|it| it.id.zip(it.short_id)).collect();
    let forward = |relay| match relay {
        Relay::PaymentRelayed {
            amount_in,
            amount_out,
            from_channel_id,
            to_channel_id,
            settled_at,
        } => Some(Forward {
            settled_at: settled_at.unix,
            incoming: short_ids.get(&from_channel_id).copied(),
            outgoing: short_ids.get(&to_channel_id).copied(),
            amount_msat: amount_out,
            fee_msat: amount_in.saturating_sub(amount_out),
        }),
        Relay::Other => None,
    };
    Ok(audit.relayed.into_iter().filter_map(forward).collect())
}
