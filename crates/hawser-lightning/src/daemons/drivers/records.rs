//! What drivers take and give, the same for every implementation. Amounts are in satoshis unless
//! their name says otherwise.

use hawser_core::ToolError;
use serde::{Serialize, Serializer};

pub(crate) struct Tip {
    pub(crate) height: u32,
    /// In Unix seconds.
    pub(crate) time: u64,
    /// What it costs to confirm, in satoshis per virtual byte.
    pub(crate) feerate: u64,
}

#[derive(Debug, PartialEq)]
pub(crate) struct NodeInfo {
    pub(crate) pubkey: String,
    pub(crate) alias: String,
    pub(crate) is_synced: bool,
    pub(crate) height: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Balance {
    pub(crate) confirmed: u64,
    pub(crate) unconfirmed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) enum ChannelStatus {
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
pub(crate) struct Channel {
    /// The funding output, as `txid:index`.
    pub(crate) point: String,
    /// Its channel id, where the node's API names channels by that.
    pub(crate) id: Option<String>,
    pub(crate) short_id: Option<u64>,
    /// The other end's public key.
    pub(crate) peer: String,
    pub(crate) status: ChannelStatus,
    pub(crate) is_active: bool,
    pub(crate) is_private: bool,
    pub(crate) capacity: u64,
    pub(crate) local: u64,
    pub(crate) remote: u64,
    pub(crate) spendable: Option<u64>,
    /// What is locked in payments under way, in either direction.
    pub(crate) pending_sats: u64,
    /// `None` where the implementation knows nothing of assets.
    pub(crate) assets: Option<Vec<ChannelAsset>>,
}

/// Amounts are in the asset's base units.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChannelAsset {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) group_key: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub(crate) capacity: u64,
    #[serde(serialize_with = "as_text")]
    pub(crate) local_balance: u64,
    #[serde(serialize_with = "as_text")]
    pub(crate) remote_balance: u64,
    pub(crate) decimals: u32,
}

/// Polar gives amounts as decimal strings.
pub(super) fn as_text<S: Serializer>(amount: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

#[derive(Clone, Default)]
pub(crate) struct ChannelTerms {
    pub(crate) peer: String,
    pub(crate) capacity: u64,
    pub(crate) push: u64,
    pub(crate) is_private: bool,
    /// Of the funding transaction, in satoshis per virtual byte.
    pub(crate) feerate: u64,
}

#[derive(Clone)]
pub(crate) struct InvoiceTerms {
    /// `None` lets the payer choose.
    pub(crate) sats: Option<u64>,
    pub(crate) memo: String,
    pub(crate) expiry_seconds: u32,
}

/// A BOLT 11 invoice for regtest that is to be paid.
#[derive(Clone)]
pub(crate) struct Bill {
    pub(crate) text: String,
    pub(crate) payment_hash: String,
    pub(crate) destination: String,
    pub(crate) amount_msat: u64,
    /// Whether the invoice leaves the amount to the payer.
    pub(crate) is_open: bool,
}

impl Bill {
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
pub(crate) struct Receipt {
    /// `None` while the payment is under way.
    pub(crate) preimage: Option<String>,
    pub(crate) fee_msat: Option<u64>,
    /// The route of each part, where the node tells it.
    pub(crate) parts: Vec<Vec<Hop>>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hop {
    /// The node that it reaches, by name or else by public key.
    pub(crate) node: String,
    pub(crate) channel_point: Option<String>,
    /// What passes through the channel.
    pub(crate) amount_msat: Option<u64>,
    /// What that node keeps for passing it on.
    pub(crate) fee_msat: Option<u64>,
}

impl From<&hawser_regtest::Hop> for Hop {
    fn from(hop: &hawser_regtest::Hop) -> Self {
        Self {
            node: hop.node.clone(),
            channel_point: Some(hop.point.clone()).filter(|point| !point.is_empty()),
            amount_msat: Some(hop.amount_msat),
            fee_msat: Some(hop.fee_msat),
        }
    }
}
