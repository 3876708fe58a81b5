//! Signing material in the form that `/v1` gives it and that a wallet takes.
//!
//! A wallet is always given Hawser's own values of these types. The venue's are read only to be
//! compared, so a field that Hawser does not know never reaches a wallet.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// What a wallet must sign. `sign` says which kind it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "sign")]
pub(crate) enum Material {
    #[serde(rename = "evm-tx")]
    Evm(EvmTransactions),
    #[serde(rename = "btc-payment")]
    Payment(BitcoinPayment),
    #[serde(rename = "btc-sighash")]
    Spend(BitcoinSpend),
}

impl Material {
    /// Reads the venue's answer. The parser's message is left out, since it can quote the answer.
    pub(crate) fn read(answer: &Value) -> Result<Self, Vec<String>> {
        Self::deserialize(answer).map_err(|_| {
            vec!["it lacks a field of signing material, or has one of the wrong type".to_owned()]
        })
    }
}

/// The problem with material whose `sign` is not `expected`.
pub(super) fn wrong_kind(expected: &str) -> Vec<String> {
    vec![format!("it is not of the kind {expected}")]
}

/// Unsigned EVM transactions, with no nonce or gas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EvmTransactions {
    /// The chain's id.
    pub(crate) chain_id: u64,
    /// For a funding: the wallet that must send it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) from: Option<String>,
    /// To be sent in this order.
    pub(crate) txs: Vec<EvmTransaction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EvmTransaction {
    /// The contract that is called.
    pub(crate) to: String,
    /// The calldata, in hex.
    pub(crate) data: String,
    /// In wei, in hex.
    #[serde(default = "no_value")]
    pub(crate) value: String,
}

fn no_value() -> String {
    "0x0".to_owned()
}

/// A payment for the wallet to make, with all of its outputs in one transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BitcoinPayment {
    /// The escrow's address.
    pub(crate) pay_to: String,
    /// What the escrow is due, in satoshis.
    #[serde(deserialize_with = "digits")]
    pub(crate) amount_sats: String,
    /// Where the venue's fee goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fee_pay_to: Option<String>,
    /// The venue's fee, in satoshis.
    #[serde(default, deserialize_with = "optional_digits")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fee_amount_sats: Option<String>,
    /// Whether the escrow holds a part of the amount already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) top_up: bool,
}

/// The claim or the refund of a Bitcoin escrow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BitcoinSpend {
    /// The unsigned transaction.
    pub(crate) psbt_base64: String,
    /// What to sign, one for each input.
    pub(crate) sighash_hexes: Vec<String>,
    /// The first of sighashHexes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sighash_hex: Option<String>,
    /// Where it pays.
    pub(crate) to_address: String,
    /// What arrives there, in satoshis.
    pub(crate) amount_sats: u64,
    /// The miner's fee, in satoshis.
    pub(crate) fee_sats: u64,
    /// For a claim: the secret, to give to broadcast_tx with the signatures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) preimage_hex: Option<String>,
    /// For a refund: the timelock, in Unix seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timelock_unix: Option<u32>,
}

/// Satoshis as text. The API's schema also allows a number.
fn optional_digits<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(source)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        other => Ok(Some(other.to_string())),
    }
}

fn digits<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    optional_digits(source).map(Option::unwrap_or_default)
}
