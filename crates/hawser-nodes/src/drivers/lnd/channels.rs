//! LND's five lists of channels as one, with the assets that litd keeps in them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ToolError;
use serde::Deserialize;

use crate::drivers::rest::{Count, Intent, Rest};
use crate::node::{Channel, ChannelAsset, ChannelStatus};

#[derive(Deserialize)]
struct Listed {
    channels: Vec<Open>,
}

#[derive(Deserialize)]
struct Open {
    #[serde(flatten)]
    shared: Shared,
    active: bool,
    chan_id: Count,
    unsettled_balance: Count,
    local_constraints: Constraints,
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
}

pub(super) async fn list(rest: &Rest) -> Result<Vec<Channel>, ToolError> {
    // In this order, a channel that opens between the two requests is not missed.
    let pending: Pending = rest.get("/v1/channels/pending").await?;
    let mut open = rest.get::<Listed>("/v1/channels").await?.channels;
    open.sort_by_key(|channel| channel.chan_id.0);
    let mut channels = Vec::new();
    for Open { shared, active, chan_id, unsettled_balance, local_constraints } in open {
        let spendable = shared.local_balance.0.saturating_sub(local_constraints.chan_reserve_sat.0);
        channels.push(Channel {
            is_active: active,
            short_id: Some(chan_id.0),
            spendable: Some(if active { spendable } else { 0 }),
            pending_sats: unsettled_balance.0,
            ..shared.into_channel(rest, ChannelStatus::Open)?
        });
    }
    for (entries, status) in [
        (pending.pending_open_channels, ChannelStatus::Opening),
        (pending.waiting_close_channels, ChannelStatus::WaitingToClose),
        (pending.pending_force_closing_channels, ChannelStatus::ForceClosing),
    ] {
        for Entry { channel } in entries {
            if channels.iter().all(|known| known.point != channel.channel_point) {
                channels.push(channel.into_channel(rest, status)?);
            }
        }
    }
    Ok(channels)
}

impl Shared {
    fn into_channel(self, rest: &Rest, status: ChannelStatus) -> Result<Channel, ToolError> {
        let assets =
            assets(&self.custom_channel_data).map_err(|it| rest.misread(Intent::Read, it))?;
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

#[derive(Deserialize)]
#[serde(untagged)]
enum AssetData {
    /// Since tapd 0.6.
    Pooled {
        funding_assets: Vec<Output>,
        local_assets: Option<Vec<Tranche>>,
        remote_assets: Option<Vec<Tranche>>,
        group_key: Option<String>,
    },
    Listed {
        assets: Vec<Holding>,
    },
}

#[derive(Deserialize)]
struct Output {
    asset_genesis: Genesis,
    amount: u64,
    #[serde(default)]
    decimal_display: u32,
}

#[derive(Deserialize)]
struct Genesis {
    asset_id: String,
    name: String,
}

#[derive(Deserialize)]
struct Tranche {
    asset_id: String,
    amount: u64,
}

#[derive(Deserialize)]
struct Holding {
    asset_utxo: Output,
    capacity: u64,
    local_balance: u64,
    remote_balance: u64,
}

impl Output {
    fn into_asset(self, [capacity, local_balance, remote_balance]: [u64; 3]) -> ChannelAsset {
        let (Genesis { asset_id: id, name }, decimals) = (self.asset_genesis, self.decimal_display);
        ChannelAsset {
            id,
            name,
            group_key: None,
            capacity,
            local_balance,
            remote_balance,
            decimals,
        }
    }
}

fn assets(encoded: &str) -> Result<Vec<ChannelAsset>, String> {
    let json = STANDARD.decode(encoded).map_err(|cause| cause.to_string())?;
    if json.is_empty() {
        return Ok(Vec::new());
    }
    Ok(match serde_json::from_slice(&json).map_err(|_| "a channel's assets have a new form")? {
        AssetData::Listed { assets } => (assets.into_iter())
            .map(|it| it.asset_utxo.into_asset([it.capacity, it.local_balance, it.remote_balance]))
            .collect(),
        AssetData::Pooled { funding_assets, local_assets, remote_assets, group_key } => {
            let describe = |output: Output| {
                let held = |side: &Option<Vec<Tranche>>| {
                    let all = side.iter().flatten();
                    let own = all.filter(|it| it.asset_id == output.asset_genesis.asset_id);
                    own.fold(0, |sum: u64, it| sum.saturating_add(it.amount))
                };
                let amounts = [output.amount, held(&local_assets), held(&remote_assets)];
                ChannelAsset { group_key: group_key.clone(), ..output.into_asset(amounts) }
            };
            funding_assets.into_iter().map(describe).collect()
        }
    })
}
