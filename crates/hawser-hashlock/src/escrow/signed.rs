//! A transaction that a wallet has signed, in the forms that `/v1` takes for a broadcast.

use alloy_primitives::keccak256;
use alloy_rlp::{Decodable, Header, PayloadView};
use bitcoin::Transaction;
use bitcoin::consensus::deserialize;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{bytes32, spend};
use crate::model::chain::WalletFamily;

/// A transaction of a kind that Hawser can read.
pub(crate) enum Signed {
    Evm { chain_id: u64, raw: Vec<u8> },
    Bitcoin(Transaction),
}

/// A Bitcoin claim or refund, with its signatures beside it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignedSpend {
    pub(crate) psbt_base64: String,
    pub(crate) signatures_hex: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) preimage_hex: Option<String>,
}

impl Signed {
    /// `None` for TRON and Solana, and for anything that is no valid transaction.
    pub(crate) fn read(family: WalletFamily, signed: &Value) -> Option<Self> {
        let bytes = || hex::decode(signed.as_str()?.trim_start_matches("0x")).ok();
        match family {
            WalletFamily::Evm => {
                let raw = bytes()?;
                Some(Self::Evm { chain_id: chain_id(&raw)?, raw })
            }
            WalletFamily::Bitcoin if signed.is_object() => {
                let given = SignedSpend::deserialize(signed).ok()?;
                let secret = given.preimage_hex.as_deref().and_then(bytes32);
                let spend = spend::finalize(&given.psbt_base64, &given.signatures_hex, secret);
                spend.ok().map(Self::Bitcoin)
            }
            WalletFamily::Bitcoin => deserialize(&bytes()?).ok().map(Self::Bitcoin),
            WalletFamily::Tron | WalletFamily::Solana => None,
        }
    }

    /// The id under which its chain shows it.
    pub(crate) fn id(&self) -> String {
        match self {
            Self::Evm { raw, .. } => keccak256(raw).to_string(),
            Self::Bitcoin(transaction) => transaction.compute_txid().to_string(),
        }
    }
}

/// The chain that a raw EVM transaction is for. A typed one (EIP-2718) has it as its first field,
/// and an older one inside its signature's `v` (EIP-155).
fn chain_id(raw: &[u8]) -> Option<u64> {
    let is_typed = *raw.first()? < 0x80;
    let PayloadView::List(fields) =
        Header::decode_raw(&mut raw.get(usize::from(is_typed)..)?).ok()?
    else {
        return None;
    };
    let number = |index: usize| u64::decode(&mut &fields.get(index)?[..]).ok();
    if is_typed { number(0) } else { Some(number(6)?.checked_sub(35)? / 2) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chain_of_a_raw_transaction_is_read() {
        // The example in EIP-155.
        let legacy = "f86c098504a817c800825208943535353535353535353535353535353535353535880de0b6b3a7\
                      6400008025a028ef61340bd939bc2195fe537567866003e1a15d3c71ff63e1590620aa636276a0\
                      67cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83";
        let chain = |raw: &str| chain_id(&hex::decode(raw).unwrap());
        assert_eq!(chain(legacy), Some(1));
        assert_eq!(chain("02ce82210580808080808080c0800101"), Some(8453));
        assert_eq!([chain(""), chain("02"), chain(&legacy[..40])], [None; 3]);
    }
}
