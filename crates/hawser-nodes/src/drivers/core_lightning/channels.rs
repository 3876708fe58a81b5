//! Listing Core Lightning's channels, and closing one in the way that was asked for.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::CoreLightning;
use crate::drivers::rest::Intent;
use crate::drivers::short_id;
use crate::node::{Channel, ChannelStatus};

#[derive(Deserialize)]
struct Listed {
    channels: Vec<Entry>,
}

/// One listed channel. The optional fields are missing until the two ends have agreed on the
/// funding.
#[derive(Deserialize)]
struct Entry {
    peer_id: String,
    peer_connected: bool,
    reestablished: Option<bool>,
    state: String,
    #[serde(default)]
    status: Vec<String>,
    channel_id: Option<String>,
    short_channel_id: Option<String>,
    funding_txid: Option<String>,
    funding_outnum: Option<u32>,
    private: Option<bool>,
    total_msat: Option<u64>,
    to_us_msat: Option<u64>,
    spendable_msat: Option<u64>,
    #[serde(default)]
    htlcs: Vec<Htlc>,
}

#[derive(Deserialize)]
struct Htlc {
    direction: String,
    amount_msat: u64,
}

#[derive(Deserialize)]
struct Closed {
    #[serde(rename = "type")]
    manner: String,
}

pub(super) async fn list(node: &CoreLightning) -> Result<Vec<Channel>, ToolError> {
    let Listed { channels } = node.read("listpeerchannels", json!({})).await?;
    let channels = channels.into_iter().filter_map(|entry| entry.into_channel().transpose());
    let mut channels: Vec<_> = channels
        .collect::<Result<_, _>>()
        .map_err(|cause| node.rest.misread(Intent::Read, cause))?;
    channels.sort_by_key(|channel| channel.short_id.unwrap_or(u64::MAX));
    Ok(channels)
}

impl Entry {
    /// Its status, or `None` once it is over. The node lists it for another hundred blocks.
    fn status(&self) -> Option<ChannelStatus> {
        let is_sweeping = || self.status.last().is_some_and(|it| it.contains("outputs unresolved"));
        Some(match self.state.as_str() {
            "CHANNELD_NORMAL" | "CHANNELD_AWAITING_SPLICE" => ChannelStatus::Open,
            "OPENINGD" | "CHANNELD_AWAITING_LOCKIN" => ChannelStatus::Opening,
            dual if dual.starts_with("DUALOPEND_") => ChannelStatus::Opening,
            "CHANNELD_SHUTTING_DOWN" | "CLOSINGD_SIGEXCHANGE" => ChannelStatus::Closing,
            "CLOSINGD_COMPLETE" | "FUNDING_SPEND_SEEN" => ChannelStatus::WaitingToClose,
            "AWAITING_UNILATERAL" => ChannelStatus::ForceClosing,
            "ONCHAIN" if is_sweeping() => ChannelStatus::ForceClosing,
            "ONCHAIN" | "CLOSED" => return None,
            _ => ChannelStatus::Error,
        })
    }

    fn in_flight_msat(&self, direction: &str) -> u64 {
        let htlcs = self.htlcs.iter().filter(|htlc| htlc.direction == direction);
        htlcs.fold(0, |sum, htlc| sum.saturating_add(htlc.amount_msat))
    }

    fn into_channel(self) -> Result<Option<Channel>, String> {
        let (Some(status), Some(txid)) = (self.status(), &self.funding_txid) else {
            return Ok(None);
        };
        let (Some(index), Some(total), Some(ours), Some(is_private)) =
            (self.funding_outnum, self.total_msat, self.to_us_msat, self.private)
        else {
            return Err(format!("the channel funded by {txid:.64} is listed only in part"));
        };
        let is_active = status == ChannelStatus::Open
            && self.peer_connected
            && self.reestablished != Some(false);
        // Its balances still hold what is in flight.
        let outgoing = self.in_flight_msat("out");
        let incoming = self.in_flight_msat("in");
        Ok(Some(Channel {
            point: format!("{txid}:{index}"),
            short_id: self.short_channel_id.as_deref().map(short_id::parse).transpose()?,
            id: self.channel_id,
            peer: self.peer_id,
            status,
            is_active,
            is_private,
            capacity: total / 1000,
            local: ours.saturating_sub(outgoing) / 1000,
            remote: total.saturating_sub(ours).saturating_sub(incoming) / 1000,
            spendable: self.spendable_msat.map(|msat| if is_active { msat / 1000 } else { 0 }),
            pending_sats: outgoing.saturating_add(incoming).div_ceil(1000),
            waiting_for: None,
            blocks_left: None,
            assets: None,
        }))
    }
}

/// Refuses a channel that is certainly too small for it, at either end. What counts is the capacity
/// without both reserves, the anchors and the commitment's fee, of which this takes the least.
pub(super) async fn check_size(node: &CoreLightning, capacity: u64) -> Result<(), ToolError> {
    const ANCHORS: u64 = 660;
    const LEAST_RESERVE: u64 = 546;
    let least = node.setting("min-capacity-sat").await?;
    let reserve = LEAST_RESERVE.max(capacity / 100);
    if capacity.saturating_sub(2 * reserve + ANCHORS) >= least {
        return Ok(());
    }
    let flag = "--min-capacity-sat";
    Err(ToolError::invalid_state(format!(
        "{} takes no channel that has under {least} sats left after its reserves and fees. Its \
         flag {flag} changes that.",
        node.rest.node
    ))
    .hint("Choose another size, or set the flag with update_node_command and restart the node.")
    .detail("flag", flag))
}

pub(super) async fn close_by_agreement(
    node: &CoreLightning,
    channel: &Channel,
) -> Result<(), ToolError> {
    // With no time limit, it waits for the peer for ever and never goes it alone.
    match close(node, channel, 0).await?.as_str() {
        "unilateral" => Err(closed_otherwise(channel, "by force, since the two ends disagreed")),
        _ => Ok(()),
    }
}

/// Closes by force. `close` cannot skip the negotiation, which a connected peer completes at once,
/// so with one the channel is failed instead.
pub(super) async fn close_by_force(
    node: &CoreLightning,
    channel: &Channel,
) -> Result<(), ToolError> {
    if channel.is_active {
        let failed = node.write::<IgnoredAny>("dev-fail", json!({"id": channel.peer})).await;
        return failed.map(drop).map_err(|error| match error.code {
            ErrorCode::InvalidState => error.hint(
                "Stop the peer first. With the peer there, Core Lightning can force a close only \
                 under --developer, and only of its one channel with that peer.",
            ),
            _ => error,
        });
    }
    match close(node, channel, 1).await?.as_str() {
        "mutual" => Err(closed_otherwise(channel, "by agreement, since the peer came back")),
        _ => Ok(()),
    }
}

/// Closes, by force after `seconds` unless that is 0, and gives the manner in which it did.
async fn close(node: &CoreLightning, channel: &Channel, seconds: u32) -> Result<String, ToolError> {
    let id = channel.id.as_ref().ok_or_else(|| node.rest.misread(Intent::Read, "no channel id"))?;
    let params = json!({"id": id, "unilateraltimeout": seconds});
    Ok(node.write::<Closed>("close", params).await?.manner)
}

fn closed_otherwise(channel: &Channel, how: &str) -> ToolError {
    ToolError::invalid_state(format!("{} is closing, but {how}.", channel.point))
        .hint("mine_blocks confirms that.")
}
