//! Eclair's channels, which it lists as its inner state and so differently in each version.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Eclair;
use crate::drivers::rest::Intent;
use crate::drivers::short_id;
use crate::node::{Channel, ChannelStatus, ChannelTerms};
use crate::{Poller, unfinished};

/// How long the two ends get to sign a funding that they have agreed on.
const SIGNING_SECONDS: u64 = 20;
/// The smallest channel that it accepts by default.
const SMALLEST: u64 = 100_000;
/// The settings that change that, for public and for private channels.
const SMALLEST_SETTINGS: [&str; 2] =
    ["channel.min-public-funding-satoshis", "channel.min-private-funding-satoshis"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    node_id: String,
    channel_id: String,
    state: String,
    data: Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    #[serde(default, rename = "type")]
    kind: String,
    /// Missing until the two ends have agreed on the funding.
    commitments: Option<Commitments>,
    /// Before 0.12.
    short_ids: Option<ShortIds>,
    #[serde(default)]
    mutual_close_published: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct ShortIds {
    real: RealId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RealId {
    real_scid: Option<String>,
}

#[derive(Deserialize)]
struct Commitments {
    #[serde(alias = "channelParams")]
    params: Params,
    /// The newest first. There are several while a splice confirms.
    active: Vec<Commitment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    channel_flags: Flags,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Flags {
    announce_channel: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commitment {
    /// Before 0.13, in place of the next two.
    funding_tx: Option<FundingTx>,
    funding_input: Option<String>,
    funding_amount: Option<u64>,
    local_funding: FundingStatus,
    local_commit: Commit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FundingTx {
    out_point: String,
    amount_satoshis: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FundingStatus {
    short_channel_id: Option<String>,
}

#[derive(Deserialize)]
struct Commit {
    spec: Spec,
}

/// In millisatoshis.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    to_local: u64,
    to_remote: u64,
    htlcs: Vec<Htlc>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Htlc {
    amount_msat: u64,
}

pub(super) async fn list(node: &Eclair) -> Result<Vec<Channel>, ToolError> {
    let entries: Vec<Entry> = node.call(Intent::Read, "channels", &[]).await?;
    let channels = entries.into_iter().filter_map(|entry| entry.into_channel().transpose());
    let mut channels: Vec<_> =
        channels.collect::<Result<_, _>>().map_err(|it| node.rest.misread(Intent::Read, it))?;
    channels.sort_by_key(|channel| channel.short_id.unwrap_or(u64::MAX));
    Ok(channels)
}

impl Entry {
    /// `None` for a channel that is over.
    fn status(&self) -> Option<ChannelStatus> {
        // While the peer is away, only the type of the data tells how far the channel has come.
        let stage = match self.state.as_str() {
            "OFFLINE" | "SYNCING" => self.data.kind.trim_start_matches("DATA_"),
            state => state,
        };
        Some(match stage {
            "CLOSED" => return None,
            "NORMAL" => ChannelStatus::Open,
            "SHUTDOWN" | "NEGOTIATING" | "NEGOTIATING_SIMPLE" => ChannelStatus::Closing,
            "CLOSING" if !self.data.mutual_close_published.is_empty() => {
                ChannelStatus::WaitingToClose
            }
            "CLOSING" | "WAIT_FOR_REMOTE_PUBLISH_FUTURE_COMMITMENT" => ChannelStatus::ForceClosing,
            waiting if waiting.starts_with("WAIT_FOR_") => ChannelStatus::Opening,
            _ => ChannelStatus::Error,
        })
    }

    fn into_channel(self) -> Result<Option<Channel>, String> {
        let (Some(status), Some(commitments)) = (self.status(), self.data.commitments) else {
            return Ok(None);
        };
        let unfunded = || format!("the channel {:.64} has no funding", self.channel_id);
        let newest = commitments.active.into_iter().next().ok_or_else(unfunded)?;
        let (point, capacity) = (newest.funding_tx.map(|tx| (tx.out_point, tx.amount_satoshis)))
            .or(newest.funding_input.zip(newest.funding_amount))
            .ok_or_else(unfunded)?;
        let written = (newest.local_funding.short_channel_id)
            .or(self.data.short_ids.and_then(|ids| ids.real.real_scid));
        let Spec { to_local, to_remote, htlcs } = newest.local_commit.spec;
        let in_flight = htlcs.iter().fold(0, |sum: u64, htlc| sum.saturating_add(htlc.amount_msat));
        Ok(Some(Channel {
            point,
            id: Some(self.channel_id),
            short_id: written.as_deref().map(short_id::parse).transpose()?,
            peer: self.node_id,
            status,
            is_active: self.state == "NORMAL",
            is_private: !commitments.params.channel_flags.announce_channel,
            capacity,
            local: to_local / 1000,
            remote: to_remote / 1000,
            spendable: None,
            pending_sats: in_flight.div_ceil(1000),
            waiting_for: None,
            blocks_left: None,
            assets: None,
        }))
    }
}

/// Refuses a size that it would accept neither for a public channel nor for a private one.
pub(super) fn check_accept(node: &Eclair, capacity: u64) -> Result<(), ToolError> {
    let [public, private] = SMALLEST_SETTINGS;
    let limit = |name| node.setting(name).map(|sats| sats.unwrap_or(SMALLEST));
    let smallest = limit(public)?.min(limit(private)?);
    if capacity >= smallest {
        return Ok(());
    }
    Err(ToolError::invalid_state(format!(
        "{} accepts no channel of under {smallest} sats. Its flags --{public} and --{private} \
         change that.",
        node.rest.node
    ))
    .hint("Choose another size, or set the flag with update_node_command and restart the node.")
    .detail("flag", format!("--{public}")))
}

pub(super) async fn open(node: &Eclair, terms: &ChannelTerms) -> Result<String, ToolError> {
    let form = [
        ("nodeId", terms.peer.clone()),
        ("fundingSatoshis", terms.capacity.to_string()),
        ("pushMsat", terms.push.saturating_mul(1000).to_string()),
        ("announceChannel", (!terms.is_private).to_string()),
        ("fundingFeerateSatByte", terms.feerate.to_string()),
        // Its own limit, a thousandth of the capacity, would refuse a small channel.
        ("fundingFeeBudgetSatoshis", terms.capacity.to_string()),
    ];
    let words: String = node.call(Intent::Write, "open", &form).await?;
    let created = words.strip_prefix("created channel ").ok_or_else(|| node.refusal(&words))?;
    let id = created.split(' ').next().unwrap_or_default();
    // The answer has the funding transaction, but not which of its outputs is the channel.
    // With a peer that funds by the dual protocol, as Eclair does, it comes before the signatures,
    // and the channel is listed only after them.
    let poller = Poller::seconds(SIGNING_SECONDS);
    let point = async {
        loop {
            let all = list(node).await?;
            if let Some(channel) = all.into_iter().find(|it| it.id.as_deref() == Some(id)) {
                return Ok(channel.point);
            }
            poller.tick_or_timeout("its peer has not signed").await?;
        }
    };
    point.await.map_err(unfinished(format!("{} {words:.200}", node.rest.node)))
}

pub(super) async fn close(node: &Eclair, channel: &Channel, force: bool) -> Result<(), ToolError> {
    let id = channel.id.as_ref().ok_or_else(|| node.rest.misread(Intent::Read, "no channel id"))?;
    let (method, form) = (if force { "forceclose" } else { "close" }, [("channelId", id.clone())]);
    let outcomes: HashMap<String, String> = node.call(Intent::Write, method, &form).await?;
    match outcomes.get(id) {
        Some(words) if words.starts_with("closed channel ") => Ok(()),
        Some(words) => Err(node.refusal(words)),
        None => Err(node.rest.misread(Intent::Write, "it says nothing of that channel")),
    }
}
