//! Taking a client's transaction into the mempool, with Bitcoin Core's errors.

use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::{Amount, Transaction, Txid};
use hawser_regtest::Network;
use hawser_regtest::view::{self, ChainView, Rejection};

use crate::json_rpc::RpcError;
use crate::lookup;

/// The least that the mempool takes for 1,000 virtual bytes.
pub(crate) const RELAY_FEE: Amount = Amount::from_sat(100);

// Bitcoin Core's error codes.
const DESERIALIZATION_ERROR: i32 = -22;
const VERIFY_ERROR: i32 = -25;
const REJECTED: i32 = -26;
const ALREADY_IN_CHAIN: i32 = -27;

/// Adds a transaction to the mempool. As in Bitcoin Core, one that is there already is no error.
pub(crate) fn broadcast(network: &mut Network, hex: &str) -> Result<Txid, RpcError> {
    let tx = decode_transaction(hex)?;
    let txid = tx.compute_txid();
    match view::submit(network, tx) {
        Err(Rejection::Duplicate) if !lookup::is_confirmed(ChainView::of(network), &txid) => {
            Ok(txid)
        }
        outcome => outcome.map_err(|rejection| rejection_error(&rejection)),
    }
}

pub(crate) fn decode_transaction(hex: &str) -> Result<Transaction, RpcError> {
    deserialize_hex(hex.trim())
        .map_err(|_| RpcError::new(DESERIALIZATION_ERROR, "TX decode failed"))
}

/// The error for a rejected transaction. It has Bitcoin Core's words, since clients match on them.
pub(crate) fn rejection_error(rejection: &Rejection) -> RpcError {
    let (code, reason) = match rejection {
        Rejection::Duplicate => (ALREADY_IN_CHAIN, "Transaction outputs already in utxo set"),
        Rejection::MissingInput(_) => (VERIFY_ERROR, "bad-txns-inputs-missingorspent"),
        Rejection::Overspends => (REJECTED, "bad-txns-in-belowout"),
        Rejection::NotFinal => (REJECTED, "non-final"),
        Rejection::SequenceLocked(_) => (REJECTED, "non-BIP68-final"),
        Rejection::ImmatureCoinbase(_) => (REJECTED, "bad-txns-premature-spend-of-coinbase"),
        Rejection::ScriptFails(_) => (REJECTED, "mempool-script-verify-flag-failed"),
        Rejection::TooLarge => (REJECTED, "tx-size"),
        Rejection::FeeTooLow => (REJECTED, "min relay fee not met"),
        Rejection::ReplacementTooCheap => (REJECTED, "insufficient fee"),
        Rejection::SpendsReplaced => (REJECTED, "bad-txns-spends-conflicting-tx"),
        other => return RpcError::new(REJECTED, other),
    };
    RpcError::new(code, reason)
}
