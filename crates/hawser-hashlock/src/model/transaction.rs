//! The id of a signed transaction, worked out from its bytes.

use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::{Psbt, Transaction};
use serde_json::Value;

use super::chain::WalletFamily;
use super::fields::Fields;
use super::hash;

/// The id that a chain gives `signed`, which is in the form that `/v1` relays. `None` if it does
/// not decode, and on Solana.
pub(crate) fn id_of(family: WalletFamily, signed: &Value) -> Option<String> {
    match (family, signed.as_str().map(hash::normalize)) {
        (WalletFamily::Evm, Some(raw)) => {
            Some(alloy_primitives::keccak256(hex::decode(raw).ok()?).to_string())
        }
        (WalletFamily::Bitcoin, Some(raw)) => {
            Some(deserialize_hex::<Transaction>(&raw).ok()?.compute_txid().to_string())
        }
        // An escrow's inputs are SegWit, so their signatures are no part of the id.
        (WalletFamily::Bitcoin, None) => {
            let psbt: Psbt = signed.optional_text("psbtBase64")?.parse().ok()?;
            Some(psbt.unsigned_tx.compute_txid().to_string())
        }
        (WalletFamily::Tron, None) => signed.optional_text("txID").map(str::to_owned),
        _ => None,
    }
}
