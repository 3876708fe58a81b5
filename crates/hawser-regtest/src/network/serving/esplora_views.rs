//! Blocks, transactions and coins in Esplora's JSON.

use bitcoin::hashes::sha256;
use bitcoin::hex::DisplayHex;
use bitcoin::{OutPoint, Transaction, TxIn, TxOut, Txid};
use serde_json::{Value, json};

use super::lookup::{address_of, script_kind};
use crate::chain::{Chain, KnownTx, StoredBlock};

pub(super) fn block(chain: &Chain, block: &StoredBlock) -> Value {
    let (header, whole) = (&block.header, block.whole());
    json!({
        "id": block.hash.to_string(),
        "height": block.height,
        "version": header.version.to_consensus(),
        "timestamp": header.time,
        "tx_count": whole.txdata.len(),
        "size": whole.total_size(),
        "weight": whole.weight().to_wu(),
        "merkle_root": header.merkle_root.to_string(),
        "previousblockhash": (block.height > 0).then(|| header.prev_blockhash.to_string()),
        "mediantime": chain.median_time(block.height),
        "nonce": header.nonce,
        "bits": header.bits.to_consensus(),
        "difficulty": header.difficulty_float(),
    })
}

pub(super) fn status(chain: &Chain, txid: &Txid) -> Value {
    chain.block_of(txid).map_or(json!({"confirmed": false}), |block| {
        json!({
            "confirmed": true,
            "block_height": block.height,
            "block_hash": block.hash.to_string(),
            "block_time": block.header.time,
        })
    })
}

pub(super) fn transaction(chain: &Chain, tx: &Transaction) -> Value {
    let txid = tx.compute_txid();
    json!({
        "txid": txid.to_string(),
        "version": tx.version.0,
        "locktime": tx.lock_time.to_consensus_u32(),
        "vin": tx.input.iter().map(|it| input(chain, it)).collect::<Value>(),
        "vout": tx.output.iter().map(output).collect::<Value>(),
        "size": tx.total_size(),
        "weight": tx.weight().to_wu(),
        "fee": chain.fee(tx).to_sat(),
        "status": status(chain, &txid),
    })
}

fn input(chain: &Chain, input: &TxIn) -> Value {
    let point = input.previous_output;
    json!({
        "txid": point.txid.to_string(),
        "vout": point.vout,
        "prevout": chain.output(&point).map(output),
        "scriptsig": input.script_sig.to_hex_string(),
        "scriptsig_asm": input.script_sig.to_asm_string(),
        "witness": input.witness.iter().map(|item| item.to_lower_hex_string()).collect::<Value>(),
        "is_coinbase": point.is_null(),
        "sequence": input.sequence.0,
    })
}

fn output(output: &TxOut) -> Value {
    let script = &output.script_pubkey;
    let mut view = json!({
        "scriptpubkey": script.to_hex_string(),
        "scriptpubkey_asm": script.to_asm_string(),
        "scriptpubkey_type": script_kind(script).1,
        "value": output.value.to_sat(),
    });
    if let Some(address) = address_of(script) {
        view["scriptpubkey_address"] = address.into();
    }
    view
}

pub(super) fn overview(chain: &Chain, known: &KnownTx) -> Value {
    json!({
        "txid": known.txid.to_string(),
        "fee": chain.fee(&known.tx).to_sat(),
        "vsize": known.tx.vsize(),
        "value": known.tx.output.iter().map(|output| output.value.to_sat()).sum::<u64>(),
    })
}

pub(super) fn outspend(chain: &Chain, point: OutPoint) -> Value {
    let spender = chain.spender(&point).and_then(|txid| chain.transaction(&txid));
    spender.map_or(json!({"spent": false}), |known| {
        json!({
            "spent": true,
            "txid": known.txid.to_string(),
            "vin": known.spent_points().position(|spent| spent == point),
            "status": status(chain, &known.txid),
        })
    })
}

pub(super) fn coin(chain: &Chain, point: OutPoint) -> Option<Value> {
    Some(json!({
        "txid": point.txid.to_string(),
        "vout": point.vout,
        "status": status(chain, &point.txid),
        "value": chain.output(&point)?.value.to_sat(),
    }))
}

/// What a script received and spent in blocks, or else in the mempool.
pub(super) fn totals(
    chain: &Chain,
    script: sha256::Hash,
    in_blocks: bool,
    tx_count: usize,
) -> Value {
    let tally = |by: &dyn Fn(&OutPoint) -> Option<Txid>| {
        let counts = |point: &OutPoint| {
            by(point).is_some_and(|txid| chain.place(&txid).is_some() == in_blocks)
        };
        let outputs = chain.outputs_to(script).filter(counts).filter_map(|it| chain.output(&it));
        outputs.fold((0, 0), |(count, sum), output| (count + 1, sum + output.value.to_sat()))
    };
    let (funded, spent) = (tally(&|point| Some(point.txid)), tally(&|point| chain.spender(point)));
    json!({
        "funded_txo_count": funded.0,
        "funded_txo_sum": funded.1,
        "spent_txo_count": spent.0,
        "spent_txo_sum": spent.1,
        "tx_count": tx_count,
    })
}
