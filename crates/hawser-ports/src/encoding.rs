//! Decoding transactions, including those that have no inputs yet.

use bitcoin::consensus::deserialize;
use bitcoin::hex::FromHex;
use bitcoin::{Transaction, TxIn, TxOut, absolute, transaction};

use crate::json_rpc::RpcError;
use crate::rpc::codes::DESERIALIZATION_ERROR;

/// A transaction that may have no inputs. `is_witness` says in which form, unless either will do.
pub(crate) fn decode_draft(hex: &str, is_witness: Option<bool>) -> Result<Transaction, RpcError> {
    let failed = || RpcError::new(DESERIALIZATION_ERROR, "TX decode failed");
    let bytes = Vec::from_hex(hex.trim()).map_err(|_| failed())?;
    let with_witnesses =
        || deserialize(&bytes).ok().filter(|tx: &Transaction| !tx.input.is_empty());
    let without_witnesses = || {
        type Parts = (transaction::Version, Vec<TxIn>, Vec<TxOut>, absolute::LockTime);
        let (version, input, output, lock_time) = deserialize::<Parts>(&bytes).ok()?;
        Some(Transaction { version, lock_time, input, output })
    };
    match is_witness {
        Some(true) => with_witnesses(),
        Some(false) => without_witnesses(),
        None => with_witnesses().or_else(without_witnesses),
    }
    .ok_or_else(failed)
}
