//! Minting: assets wait in a batch until it is finalised, as one transaction.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use super::Tapd;
use crate::daemons::drivers::rest::{Count, Intent};

/// An asset to mint.
pub(crate) struct Seedling<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_collectible: bool,
    pub(crate) amount: u64,
    pub(crate) decimals: u32,
    /// Whether more of it may be minted later.
    pub(crate) starts_group: bool,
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
}

#[derive(Deserialize)]
struct Holder {
    #[serde(alias = "pending_batch")]
    batch: Batch,
}

/// tapd 0.3 lists bare batches.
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
    /// Puts an asset in the pending batch, unless it waits there already. Gives the batch's key.
    pub(crate) async fn plant(&self, seedling: &Seedling<'_>) -> Result<String, ToolError> {
        let is_same = |it: &Waiting| it.name == seedling.name && it.amount.0 == seedling.amount;
        let is_waiting =
            |it: &Batch| it.state == "BATCH_STATE_PENDING" && it.assets.iter().any(is_same);
        if let Some(batch) = self.batches().await?.into_iter().find(is_waiting) {
            return self.bytes_out(Intent::Read, &batch.batch_key);
        }
        let mut asset = json!({
            "asset_type": if seedling.is_collectible { "COLLECTIBLE" } else { "NORMAL" },
            "name": seedling.name,
            "amount": seedling.amount.to_string(),
            "new_grouped_asset": seedling.starts_group,
        });
        if seedling.decimals > 0 {
            asset["decimal_display"] = seedling.decimals.into();
            asset["asset_meta"] = json!({"type": "META_TYPE_JSON"});
        }
        let body = json!({"asset": asset, "short_response": true});
        let planted: Holder = self.post(Intent::Write, "/assets", body).await?;
        self.bytes_out(Intent::Write, &planted.batch.batch_key)
    }

    /// Broadcasts the pending batch, and gives its txid.
    pub(crate) async fn finalize(&self) -> Result<String, ToolError> {
        let body = json!({"short_response": true});
        let sent: Holder = self.post(Intent::Write, "/assets/mint/finalize", body).await?;
        Ok(sent.batch.batch_txid)
    }

    /// Whether the batch with this txid is confirmed, and its proofs are in the node's universe.
    pub(crate) async fn has_minted(&self, txid: &str) -> Result<bool, ToolError> {
        let batches = self.batches().await?;
        Ok(batches.iter().any(|it| it.batch_txid == txid && it.state == "BATCH_STATE_FINALIZED"))
    }

    async fn batches(&self) -> Result<Vec<Batch>, ToolError> {
        let listed: Listed = self.get("/assets/mint/batches/").await?;
        let open = |(Entry::Held(Holder { batch }) | Entry::Bare(batch))| batch;
        Ok(listed.batches.into_iter().map(open).collect())
    }
}
