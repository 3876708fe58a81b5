//! Transactions as bytes and as hex, including those that have no inputs yet.
//!
//! The byte that counts no inputs is also the marker of the form with witnesses. Bitcoin Core writes
//! such a transaction in the older form, where the `bitcoin` crate does not.

use bitcoin::consensus::{deserialize, serialize};
use bitcoin::hex::FromHex;
use bitcoin::{Transaction, TxIn, TxOut, absolute, transaction};

use crate::json_rpc::RpcError;
use crate::rpc::codes::DESERIALIZATION_ERROR;

pub(crate) fn transaction_bytes(tx: &Transaction) -> Vec<u8> {
    match tx.input.is_empty() {
        true => serialize(&(tx.version, &tx.input, &tx.output, tx.lock_time)),
        false => serialize(tx),
    }
}

/// A transaction that is to be broadcast or mined, and so has inputs.
pub(crate) fn decode_transaction(hex: &str) -> Result<Transaction, RpcError> {
    let message = "TX decode failed. Make sure the tx has at least one input.";
    decode_draft(hex, Some(true)).map_err(|_| RpcError::new(DESERIALIZATION_ERROR, message))
}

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
