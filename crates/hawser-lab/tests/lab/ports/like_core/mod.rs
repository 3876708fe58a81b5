//! The JSON-RPC port against Bitcoin Core, with a file for each subject.
//!
//! Each case asserts the values that matter. If `HAWSER_TEST_BITCOIND` has the path of a bitcoind,
//! its calls go to that too, and the whole answers are compared.

mod blocks;
mod descriptors;
mod esplora;
mod mempool;
mod pair;
mod raw;
mod standardness;
mod wallets;

use ::bitcoin::consensus::encode::serialize_hex;
use ::bitcoin::{
    Amount, OutPoint, ScriptBuf, Sequence, Transaction, TxIn, TxOut, Witness, absolute, transaction,
};

use self::pair::Pair;
use super::*;

/// What each coin from [`Pair::fund`] is worth.
const COIN: u64 = 1_000_000;
const ADDRESS: &str = "bcrt1qw508d6qejxtdg4y5r3zarvary0c5xw7kygt080";
/// The public key of the private key 1.
const KEY: &str = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";

fn script(hex: &str) -> ScriptBuf {
    ScriptBuf::from_hex(hex).unwrap()
}

/// An output script that [`spend`] satisfies.
fn anyone() -> ScriptBuf {
    script("51").to_p2wsh()
}

fn pay(sats: u64, script_pubkey: ScriptBuf) -> TxOut {
    TxOut { value: Amount::from_sat(sats), script_pubkey }
}

fn spend(inputs: &[OutPoint], outputs: &[u64]) -> Transaction {
    let input = inputs.iter().map(|point| TxIn {
        previous_output: *point,
        sequence: Sequence::ENABLE_RBF_NO_LOCKTIME,
        witness: Witness::from_slice(&[[0x51]]),
        ..TxIn::default()
    });
    Transaction {
        version: transaction::Version::TWO,
        lock_time: absolute::LockTime::ZERO,
        input: input.collect(),
        output: outputs.iter().map(|sats| pay(*sats, anyone())).collect(),
    }
}

fn with_version(version: i32, tx: Transaction) -> Transaction {
    Transaction { version: transaction::Version(version), ..tx }
}

fn output(tx: &Transaction, index: u32) -> OutPoint {
    OutPoint::new(tx.compute_txid(), index)
}

fn hexes(txs: &[&Transaction]) -> Vec<String> {
    txs.iter().map(serialize_hex).collect()
}
