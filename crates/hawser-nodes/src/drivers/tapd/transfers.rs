//! Addresses, and sending to them on chain.

use hawser_core::ToolError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Tapd;
use crate::drivers::fields::{Count, txid_of};
use crate::drivers::rest::Intent;
use crate::node::as_text;

/// An address for an amount of one asset.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    /// The address as it is given to a sender.
    pub encoded: String,
    /// The asset's id.
    pub id: String,
    #[serde(rename = "type")]
    kind: String,
    /// The amount, in base units.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub amount: u64,
    /// The group key, or empty.
    family: String,
    script_key: String,
    internal_key: String,
    taproot_output_key: String,
}

#[derive(Deserialize)]
struct RawAddress {
    encoded: String,
    asset_id: String,
    asset_type: String,
    amount: Count,
    group_key: String,
    script_key: String,
    internal_key: String,
    taproot_output_key: String,
}

#[derive(Deserialize)]
struct Addresses {
    addrs: Vec<RawAddress>,
}

#[derive(Deserialize)]
struct Sent {
    transfer: Transfer,
}

#[derive(Deserialize)]
struct Transfer {
    anchor_tx_hash: String,
}

#[derive(Deserialize)]
struct Backlog {
    /// Since tapd 0.4.
    #[serde(default)]
    unconfirmed_transfers: Count,
}

#[derive(Deserialize)]
struct Receipts {
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    status: String,
    outpoint: String,
}

impl Tapd {
    /// A fresh address for `amount` of the asset with this id.
    pub async fn new_address(&self, id: &str, amount: u64) -> Result<Address, ToolError> {
        let body = json!({"asset_id": self.bytes_in(id)?, "amt": amount.to_string()});
        self.address(Intent::Write, self.post(Intent::Write, "/addrs", body).await?)
    }

    /// Reads an address, whoever made it.
    pub async fn decode_address(&self, address: &str) -> Result<Address, ToolError> {
        let decoded = self.post(Intent::Read, "/addrs/decode", json!({"addr": address})).await?;
        self.address(Intent::Read, decoded)
    }

    /// Whether this node made the address.
    pub async fn owns(&self, address: &str) -> Result<bool, ToolError> {
        Ok(self.get::<Addresses>("/addrs").await?.addrs.iter().any(|it| it.encoded == address))
    }

    /// Sends what an address asks for, and gives the txid.
    pub async fn send(&self, address: &str) -> Result<String, ToolError> {
        let sent: Sent = self.post(Intent::Write, "/send", json!({"tap_addrs": [address]})).await?;
        Ok(txid_of(&self.bytes_out(Intent::Write, &sent.transfer.anchor_tx_hash)?))
    }

    /// Whether the node has seen all that it sent confirmed, so that its change can be spent.
    pub async fn is_done_sending(&self) -> Result<bool, ToolError> {
        Ok(self.get::<Backlog>("/assets").await?.unconfirmed_transfers.0 == 0)
    }

    /// Whether the transaction has paid the node's address, proof and all.
    pub async fn has_received(&self, address: &str, txid: &str) -> Result<bool, ToolError> {
        let body = json!({"filter_addr": address});
        let events = self.post::<Receipts>(Intent::Read, "/addrs/receives", body).await?.events;
        let is_done = |it: &Event| it.status == "ADDR_EVENT_STATUS_COMPLETED";
        Ok(events.iter().any(|event| event.outpoint.starts_with(txid) && is_done(event)))
    }

    fn address(&self, intent: Intent, raw: RawAddress) -> Result<Address, ToolError> {
        Ok(Address {
            id: self.bytes_out(intent, &raw.asset_id)?,
            family: self.bytes_out(intent, &raw.group_key)?,
            script_key: self.bytes_out(intent, &raw.script_key)?,
            internal_key: self.bytes_out(intent, &raw.internal_key)?,
            taproot_output_key: self.bytes_out(intent, &raw.taproot_output_key)?,
            encoded: raw.encoded,
            kind: raw.asset_type,
            amount: raw.amount.0,
        })
    }
}
