//! What an LNURL-pay endpoint answers, as the lab's endpoints write it and its payers read it.

use bitcoin::hashes::{Hash, sha256};
use serde::{Deserialize, Serialize};

/// The `tag` of a [`PayRequest`].
pub const PAY_REQUEST_TAG: &str = "payRequest";

/// An endpoint's first answer: what it takes, and where to ask for an invoice.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PayRequest {
    /// The kind of LNURL.
    pub tag: String,
    /// The URL that gives invoices.
    pub callback: String,
    /// In millisatoshis.
    pub min_sendable: u64,
    /// In millisatoshis.
    pub max_sendable: u64,
    /// What the payment is for, as JSON within a string.
    pub metadata: String,
    /// The most characters of a comment.
    pub comment_allowed: Option<usize>,
}

impl PayRequest {
    /// Whether its metadata is a list of entries, of which one is a description in plain text.
    pub fn has_description(&self) -> bool {
        let entries = serde_json::from_str::<Vec<Vec<serde_json::Value>>>(&self.metadata);
        let is_description = |entry: &Vec<_>| matches!(&entry[..], [kind, serde_json::Value::String(_)] if kind == "text/plain");
        entries.is_ok_and(|entries| entries.iter().any(is_description))
    }

    /// The description hash that this endpoint's invoices must have, in hex.
    pub fn description_hash(&self) -> String {
        sha256::Hash::hash(self.metadata.as_bytes()).to_string()
    }
}

/// The callback's answer.
#[derive(Serialize, Deserialize)]
pub struct InvoiceReply {
    /// The invoice.
    pub pr: String,
    /// Always empty. Older wallets insist on it.
    #[serde(skip_deserializing)]
    pub routes: [(); 0],
    /// The URL that tells whether the invoice is paid.
    pub verify: Option<String>,
}

/// The answer to a request that an endpoint refuses.
#[derive(Serialize, Deserialize)]
#[serde(tag = "status")]
pub enum Refusal {
    /// The only kind.
    #[serde(rename = "ERROR")]
    Error {
        /// Why, for people.
        #[serde(default)]
        reason: String,
    },
}
