//! LND's five lists of channels as one.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde::Deserialize;

use crate::Poller;
use crate::drivers::fields::Count;
use crate::drivers::rest::{Intent, Rest};
use crate::node::{Channel, ChannelStatus, LockedCoins};

#[derive(Deserialize)]
struct Listed {
    channels: Vec<Open>,
}

#[derive(Deserialize)]
struct Open {
    #[serde(flatten)]
    shared: Shared,
    active: bool,
    /// For a zero-conf channel this stays its alias.
    chan_id: Count,
    /// The real id of such a channel once it is mined, and otherwise 0.
    #[serde(default)]
    zero_conf_confirmed_scid: Count,
    unsettled_balance: Count,
    local_constraints: Constraints,
}

impl Open {
    /// The id under which its graph has the channel. A private one keeps its alias there.
    fn short_id(&self) -> u64 {
        match self.zero_conf_confirmed_scid {
            Count(real @ 1..) if !self.shared.private => real,
            _ => self.chan_id.0,
        }
    }
}

#[derive(Deserialize)]
struct Constraints {
    chan_reserve_sat: Count,
}

#[derive(Deserialize)]
struct Shared {
    channel_point: String,
    #[serde(alias = "remote_node_pub")]
    remote_pubkey: String,
    capacity: Count,
    local_balance: Count,
    remote_balance: Count,
    private: bool,
    /// Since LND 0.18.4.
    #[serde(default)]
    custom_channel_data: String,
}

#[derive(Deserialize)]
struct Pending {
    pending_open_channels: Vec<Entry>,
    waiting_close_channels: Vec<Entry>,
    pending_force_closing_channels: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    channel: Shared,
    /// When its own output of the commitment can be swept, or 0 until it has worked that out.
    #[serde(default)]
    maturity_height: u32,
    #[serde(default)]
    blocks_til_maturity: i32,
}

pub(super) async fn list(rest: &Rest) -> Result<Vec<Channel>, ToolError> {
    // In this order, a channel that opens between the two requests is not missed.
    let pending: Pending = rest.get("/v1/channels/pending").await?;
    let mut open = rest.get::<Listed>("/v1/channels").await?.channels;
    open.sort_by_key(Open::short_id);
    let mut channels = Vec::new();
    for entry in open {
        let short_id = Some(entry.short_id());
        let Open { shared, active, unsettled_balance, local_constraints, .. } = entry;
        let spendable = shared.local_balance.0.saturating_sub(local_constraints.chan_reserve_sat.0);
        channels.push(Channel {
            is_active: active,
            short_id,
            spendable: Some(if active { spendable } else { 0 }),
            pending_sats: unsettled_balance.0,
            waiting_for: None,
            ..shared.into_channel(rest, ChannelStatus::Open)?
        });
    }
    for (entries, status) in [
        (pending.pending_open_channels, ChannelStatus::Opening),
        (pending.waiting_close_channels, ChannelStatus::WaitingToClose),
        (pending.pending_force_closing_channels, ChannelStatus::ForceClosing),
    ] {
        for Entry { channel, blocks_til_maturity, .. } in entries {
            if channels.iter().all(|known| known.point != channel.channel_point) {
                let blocks_left = u32::try_from(blocks_til_maturity).ok().filter(|it| *it > 0);
                channels.push(Channel { blocks_left, ..channel.into_channel(rest, status)? });
            }
        }
    }
    Ok(channels)
}

/// The short id of each open channel, by the id that LND knows it by.
pub(super) async fn short_ids(rest: &Rest) -> Result<HashMap<u64, u64>, ToolError> {
    let Listed { channels } = rest.get("/v1/channels").await?;
    Ok(channels.iter().map(|channel| (channel.chan_id.0, channel.short_id())).collect())
}

/// LND tells only when its own coins mature, and not whose commitment confirmed. In the peer's they
/// wait for one block at most, so a longer wait means its own.
pub(super) async fn locked_coins(rest: &Rest, point: &str) -> Result<LockedCoins, ToolError> {
    // It works a close out some time after it has taken in the block.
    let poller = Poller::seconds(5);
    loop {
        let pending: Pending = rest.get("/v1/channels/pending").await?;
        let mut closing =
            pending.pending_force_closing_channels.iter().chain(&pending.waiting_close_channels);
        match closing.find(|entry| entry.channel.channel_point == point) {
            Some(Entry { blocks_til_maturity: blocks @ 2.., .. }) => {
                return Ok(LockedCoins::Own { blocks: blocks.unsigned_abs() });
            }
            Some(Entry { maturity_height: 0, channel, .. })
                if channel.local_balance.0 > 0 && poller.tick().await => {}
            _ => return Ok(LockedCoins::Unknown),
        }
    }
}

impl Shared {
    fn into_channel(self, rest: &Rest, status: ChannelStatus) -> Result<Channel, ToolError> {
        let assets = super::assets::parse(&self.custom_channel_data)
            .map_err(|it| rest.misread(Intent::Read, it))?;
        Ok(Channel {
            point: self.channel_point,
            peer: self.remote_pubkey,
            status,
            is_private: self.private,
            capacity: self.capacity.0,
            local: self.local_balance.0,
            remote: self.remote_balance.0,
            assets: Some(assets),
            ..Channel::default()
        })
    }
}
