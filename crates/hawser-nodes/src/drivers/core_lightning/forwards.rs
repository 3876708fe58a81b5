//! Core Lightning's forwarding history.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use super::CoreLightning;
use crate::drivers::short_id;
use crate::node::Forward;

#[derive(Deserialize)]
struct Listed {
    forwards: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(deserialize_with = "short_id::deserialize")]
    in_channel: u64,
    #[serde(deserialize_with = "short_id::deserialize")]
    out_channel: u64,
    out_msat: u64,
    fee_msat: u64,
    /// In Unix seconds, with a fraction.
    resolved_time: f64,
}

pub(super) async fn list(node: &CoreLightning) -> Result<Vec<Forward>, ToolError> {
    let Listed { mut forwards } = node.read("listforwards", json!({"status": "settled"})).await?;
    forwards.sort_by(|one, other| one.resolved_time.total_cmp(&other.resolved_time));
    let forwards = forwards.into_iter().map(|entry| Forward {
        settled_at: entry.resolved_time as u64,
        incoming: Some(entry.in_channel),
        outgoing: Some(entry.out_channel),
        amount_msat: entry.out_msat,
        fee_msat: entry.fee_msat,
    });
    Ok(forwards.collect())
}
