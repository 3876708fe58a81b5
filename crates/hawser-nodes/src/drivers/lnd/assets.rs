//! The Taproot Assets that litd keeps in a channel's custom data.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use crate::node::ChannelAsset;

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
        let Genesis { asset_id: id, name } = self.asset_genesis;
        ChannelAsset {
            id,
            name,
            group_key: None,
            capacity,
            local_balance,
            remote_balance,
            decimals: self.decimal_display,
        }
    }
}

/// Reads a channel's `custom_channel_data`, which is JSON in base64.
pub(super) fn parse(encoded: &str) -> Result<Vec<ChannelAsset>, String> {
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
