//! What a node holds on chain.

use std::collections::BTreeMap;

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tapd;
use crate::drivers::fields::Count;
use crate::drivers::rest::Intent;
use crate::node::as_text;

/// One output of an asset.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    /// The asset's id.
    pub id: String,
    /// The asset's name.
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    amount: u64,
    genesis_point: String,
    /// The bitcoin output that holds it.
    pub anchor_outpoint: String,
    group_key: String,
    decimals: u32,
    node_name: String,
}

/// All that a node holds of one asset.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetBalance {
    /// The asset's id.
    pub id: String,
    /// The asset's name.
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    /// The amount, in base units.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub balance: u64,
    genesis_point: String,
}

#[derive(Deserialize)]
struct Listed {
    assets: Vec<RawAsset>,
}

#[derive(Deserialize)]
struct RawAsset {
    asset_genesis: Genesis,
    amount: Count,
    chain_anchor: Anchor,
    asset_group: Option<Group>,
    decimal_display: Option<Decimals>,
}

#[derive(Deserialize)]
struct Genesis {
    genesis_point: String,
    name: String,
    asset_id: String,
    asset_type: String,
}

#[derive(Deserialize)]
struct Anchor {
    anchor_outpoint: String,
}

#[derive(Deserialize)]
struct Group {
    tweaked_group_key: String,
}

#[derive(Deserialize)]
struct Decimals {
    decimal_display: u32,
}

#[derive(Deserialize)]
struct Balances {
    asset_balances: BTreeMap<String, RawBalance>,
}

#[derive(Deserialize)]
struct RawBalance {
    asset_genesis: Genesis,
    balance: Count,
}

#[derive(Deserialize)]
struct Statistics {
    asset_stats: Vec<Statistic>,
}

/// An asset in a group is described by the group's first.
#[derive(Deserialize)]
struct Statistic {
    asset: Option<Named>,
    group_anchor: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    asset_id: String,
    asset_name: String,
}

impl Tapd {
    /// Its asset outputs, those that a transfer has reserved included.
    pub async fn assets(&self) -> Result<Vec<Asset>, ToolError> {
        let listed: Listed = self.get("/assets?include_leased=true").await?;
        let describe = |raw: RawAsset| {
            let group = raw.asset_group.map(|group| group.tweaked_group_key).unwrap_or_default();
            Ok(Asset {
                id: self.bytes_out(Intent::Read, &raw.asset_genesis.asset_id)?,
                name: raw.asset_genesis.name,
                kind: raw.asset_genesis.asset_type,
                amount: raw.amount.0,
                genesis_point: raw.asset_genesis.genesis_point,
                anchor_outpoint: raw.chain_anchor.anchor_outpoint,
                group_key: self.bytes_out(Intent::Read, &group)?,
                decimals: raw.decimal_display.map_or(0, |it| it.decimal_display),
                node_name: self.rest.node.clone(),
            })
        };
        listed.assets.into_iter().map(describe).collect()
    }

    /// Its balance of each asset.
    pub async fn balances(&self) -> Result<Vec<AssetBalance>, ToolError> {
        let listed: Balances = self.get("/assets/balance?asset_id=true").await?;
        let describe = |RawBalance { asset_genesis: genesis, balance }| {
            Ok(AssetBalance {
                id: self.bytes_out(Intent::Read, &genesis.asset_id)?,
                name: genesis.name,
                kind: genesis.asset_type,
                balance: balance.0,
                genesis_point: genesis.genesis_point,
            })
        };
        listed.asset_balances.into_values().map(describe).collect()
    }

    /// The name of an asset that the node holds or has in its universe.
    pub async fn name_of(&self, id: &str) -> Result<Option<String>, ToolError> {
        if let Some(held) = self.balances().await?.into_iter().find(|it| it.id == id) {
            return Ok(Some(held.name));
        }
        let known: Statistics = self.get("/universe/stats/assets").await?;
        let mut named = known.asset_stats.into_iter().filter_map(|it| it.asset.or(it.group_anchor));
        let wanted = self.bytes_in(id)?;
        Ok(named.find(|it| it.asset_id == wanted).map(|it| it.asset_name))
    }
}
