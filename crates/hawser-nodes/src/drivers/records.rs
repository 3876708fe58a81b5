//! What drivers take and give, the same for every implementation. Amounts are in satoshis unless
//! their name says otherwise.

use hawser_core::ToolError;
use serde::{Serialize, Serializer};

pub struct Tip {
    pub height: u32,
    /// In Unix seconds.
    pub time: u64,
    /// What it costs to confirm, in satoshis per virtual byte.
    pub feerate: u64,
}

#[derive(Debug, PartialEq)]
pub struct NodeInfo {
    pub pubkey: String,
    pub alias: String,
    pub is_synced: bool,
    pub height: u32,
}

#[derive(Debug, PartialEq)]
pub struct Balance {
    pub confirmed: u64,
    pub unconfirmed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum ChannelStatus {
    #[default]
    Opening,
    Open,
    Closing,
    #[serde(rename = "Waiting to Close")]
    WaitingToClose,
    #[serde(rename = "Force Closing")]
    ForceClosing,
    Error,
}

/// Seen from one of its ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Channel {
    /// The funding output, as `txid:index`.
    pub point: String,
    /// Its channel id, where the node's API names channels by that.
    pub id: Option<String>,
    pub short_id: Option<u64>,
    /// The other end's public key.
    pub peer: String,
    pub status: ChannelStatus,
    pub is_active: bool,
    pub is_private: bool,
    pub capacity: u64,
    pub local: u64,
    pub remote: u64,
    pub spendable: Option<u64>,
    /// What is locked in payments under way, in either direction.
    pub pending_sats: u64,
    /// `None` where the implementation knows nothing of assets.
    pub assets: Option<Vec<ChannelAsset>>,
}

/// Amounts are in the asset's base units.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChannelAsset {
    pub id: String,
    pub name: String,
    pub group_key: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub capacity: u64,
    #[serde(serialize_with = "as_text")]
    pub local_balance: u64,
    #[serde(serialize_with = "as_text")]
    pub remote_balance: u64,
    pub decimals: u32,
}

/// Polar gives amounts as decimal strings.
pub(super) fn as_text<S: Serializer>(amount: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

#[derive(Clone, Default)]
pub struct ChannelTerms {
    pub peer: String,
    pub capacity: u64,
    pub push: u64,
    pub is_private: bool,
    /// Of the funding transaction, in satoshis per virtual byte.
    pub feerate: u64,
}

#[derive(Clone)]
pub struct InvoiceTerms {
    /// `None` lets the payer choose.
    pub sats: Option<u64>,
    pub memo: String,
    pub expiry_seconds: u32,
}

/// A BOLT 11 invoice for regtest that is to be paid.
#[derive(Clone)]
pub struct CheckedInvoice {
    pub text: String,
    pub payment_hash: String,
    pub destination: String,
    pub amount_msat: u64,
    /// Whether the invoice leaves the amount to the payer.
    pub is_open: bool,
}

impl CheckedInvoice {
    /// 5%, and at least 1,000 sats, so that fees stop no payment in a lab.
    pub(super) fn most_fee_msat(&self) -> u64 {
        (self.amount_msat / 20).max(1_000_000)
    }

    pub(super) fn repeated_by(&self, payer: &str, has_paid: bool) -> ToolError {
        let did = if has_paid { "has already paid" } else { "is already paying" };
        ToolError::invalid_state(format!("{payer} {did} this invoice."))
            .hint("Nothing more was paid. create_invoice makes another.")
            .detail("paymentHash", self.payment_hash.as_str())
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Receipt {
    /// `None` while the payment is under way.
    pub preimage: Option<String>,
    pub fee_msat: Option<u64>,
    /// The route of each part, where the node tells it.
    pub parts: Vec<Vec<Hop>>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hop {
    /// The node that it reaches, by name or else by public key.
    pub node: String,
    pub channel_point: Option<String>,
    /// What passes through the channel.
    pub amount_msat: Option<u64>,
    /// What that node keeps for passing it on.
    pub fee_msat: Option<u64>,
}
