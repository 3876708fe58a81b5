//! Minting: assets wait in a batch until it is finalised, as one transaction.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tapd;
use crate::drivers::fields::Count;
use crate::drivers::rest::Intent;

/// An asset to mint.
pub struct NewAsset<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether it is one indivisible item.
    pub is_collectible: bool,
    /// How many base units to mint.
    pub amount: u64,
    /// How many of an amount's digits are shown after the decimal point.
    pub decimals: u32,
    /// Whether more of it may be minted later.
    pub starts_group: bool,
}

#[derive(Deserialize)]
struct Batch {
    batch_key: String,
    batch_txid: String,
    state: String,
    assets: Vec<Waiting>,
}

#[derive(Deserialize)]
struct Waiting {
    name: String,
    amount: Count,
    asset_type: String,
    #[serde(default)]
    new_grouped_asset: bool,
    asset_meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    data: String,
}

#[derive(Deserialize)]
struct Holder {
    #[serde(alias = "pending_batch")]
    batch: Batch,
}

/// A listed batch. tapd 0.3 lists bare ones, and later versions wrap each.
#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Held(Holder),
    Bare(Batch),
}

#[derive(Deserialize)]
struct Listed {
    batches: Vec<Entry>,
}

impl Tapd {
    /// Refuses an asset that this version cannot mint. It sends nothing.
    pub fn check_can_mint(&self, new: &NewAsset<'_>) -> Result<(), ToolError> {
        if new.decimals == 0 || self.has_decimals {
            return Ok(());
        }
        let name = &self.rest.node;
        Err(ToolError::invalid_state(format!(
            "{name} is a tapd before 0.4, which has no decimals."
        ))
        .hint("Leave decimals out, or use a newer tapd."))
    }

    /// Puts an asset in the pending batch, unless it waits there already. Gives the batch's key.
    pub async fn add_to_batch(&self, new: &NewAsset<'_>) -> Result<String, ToolError> {
        let pending =
            self.batches().await?.into_iter().find(|it| it.state == "BATCH_STATE_PENDING");
        if let Some(batch) = pending
            && let Some(waiting) = batch.assets.iter().find(|it| it.name == new.name)
        {
            self.check_same(waiting, new)?;
            return self.bytes_out(Intent::Read, &batch.batch_key);
        }
        let mut asset = json!({
            "asset_type": if new.is_collectible { "COLLECTIBLE" } else { "NORMAL" },
            "name": new.name,
            "amount": new.amount.to_string(),
            "new_grouped_asset": new.starts_group,
        });
        if new.decimals > 0 {
            asset["decimal_display"] = new.decimals.into();
            asset["asset_meta"] = json!({"type": "META_TYPE_JSON"});
        }
        let body = json!({"asset": asset, "short_response": true});
        let added: Holder = self.post(Intent::Write, "/assets", body).await?;
        self.bytes_out(Intent::Write, &added.batch.batch_key)
    }

    /// Refuses a repeat that differs from the asset that waits, since what is minted cannot be
    /// changed.
    fn check_same(&self, waiting: &Waiting, new: &NewAsset<'_>) -> Result<(), ToolError> {
        let meta =
            self.bytes_out(Intent::Read, waiting.asset_meta.as_ref().map_or("", |it| &it.data))?;
        let meta = serde_json::from_slice::<Value>(&hex::decode(meta).unwrap_or_default());
        let decimals = meta.ok().and_then(|meta| meta["decimal_display"].as_u64()).unwrap_or(0);
        let Waiting { name, amount: Count(amount), asset_type, new_grouped_asset: emits, .. } =
            waiting;
        let asked = (new.amount, new.is_collectible, new.decimals.into(), new.starts_group);
        if (*amount, asset_type == "COLLECTIBLE", decimals, *emits) == asked {
            return Ok(());
        }
        Err(ToolError::invalid_state(format!(
            "Another {name} waits in the batch: {asset_type}, amount {amount}, decimals \
             {decimals}, enableEmission {emits}."
        ))
        .hint("Repeat those arguments to mint it, or choose another name."))
    }

    /// Broadcasts the pending batch, and gives its txid.
    pub async fn finalize(&self) -> Result<String, ToolError> {
        let body = json!({"short_response": true});
        let sent: Holder = self.post(Intent::Write, "/assets/mint/finalize", body).await?;
        Ok(sent.batch.batch_txid)
    }

    /// Whether the batch with this txid is confirmed, and its proofs are in the node's universe.
    pub async fn has_minted(&self, txid: &str) -> Result<bool, ToolError> {
        let batches = self.batches().await?;
        Ok(batches.iter().any(|it| it.batch_txid == txid && it.state == "BATCH_STATE_FINALIZED"))
    }

    async fn batches(&self) -> Result<Vec<Batch>, ToolError> {
        let listed: Listed = self.get("/assets/mint/batches/").await?;
        let open = |(Entry::Held(Holder { batch }) | Entry::Bare(batch))| batch;
        Ok(listed.batches.into_iter().map(open).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launcher::{Deployment, Programs};
    use crate::spec::{Daemon, Implementation, LauncherKind, NetworkSpec, NewNode};

    #[test]
    fn decimals_are_refused_by_a_tapd_that_has_none() {
        for (version, decimals, is_minted) in
            [("0.3.3-alpha", 2, false), ("0.3.3-alpha", 0, true), ("0.4.1-alpha", 2, true)]
        {
            let mut spec = NetworkSpec::new("assets", "").unwrap();
            spec.launcher = LauncherKind::Docker;
            for (implementation, version) in [
                (Implementation::Bitcoind, "27.0"),
                (Implementation::Lnd, "0.18.0-beta"),
                (Implementation::Tapd, version),
            ] {
                let daemon = Some(Daemon::of_version(version));
                let key = spec.add(NewNode { implementation, daemon, name: None }).unwrap().key();
                crate::launcher::assign_ports(&mut spec, key).unwrap();
            }
            let programs = Programs::default();
            let deployment = Deployment { id: 1, folder: "1".into(), spec: spec.into(), programs };
            let tapd = Tapd::new(&deployment, &deployment.spec.nodes[2]).unwrap();
            let asset = NewAsset {
                name: "beans",
                is_collectible: false,
                amount: 100,
                decimals,
                starts_group: false,
            };
            assert_eq!(tapd.check_can_mint(&asset).is_ok(), is_minted, "{version} {decimals}");
        }
    }
}
