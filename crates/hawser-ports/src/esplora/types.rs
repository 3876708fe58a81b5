//! Blocks, transactions and outputs as Esplora writes them. Amounts are in satoshis.

use std::collections::HashSet;

use bitcoin::hashes::sha256;
use bitcoin::hex::DisplayHex;
use bitcoin::{BlockHash, OutPoint, TxIn, TxMerkleNode, TxOut, Txid};
use hawser_regtest::view::{BlockView, ChainView, TxView};
use serde::Serialize;

use crate::lookup;
use crate::script::{address_of, type_names};

#[derive(Serialize)]
pub(super) struct Block {
    id: BlockHash,
    height: u32,
    version: i32,
    timestamp: u32,
    tx_count: usize,
    size: usize,
    weight: u64,
    merkle_root: TxMerkleNode,
    previousblockhash: Option<BlockHash>,
    mediantime: u32,
    nonce: u32,
    bits: u32,
    difficulty: f64,
}

impl Block {
    pub(super) fn new(chain: ChainView<'_>, block: BlockView<'_>) -> Self {
        let header = block.header;
        let full = lookup::full_block(block);
        Self {
            id: block.hash,
            height: block.height,
            version: header.version.to_consensus(),
            timestamp: header.time,
            tx_count: full.txdata.len(),
            size: full.total_size(),
            weight: full.weight().to_wu(),
            merkle_root: header.merkle_root,
            previousblockhash: (block.height > 0).then_some(header.prev_blockhash),
            mediantime: chain.median_time(block.height),
            nonce: header.nonce,
            bits: header.bits.to_consensus(),
            difficulty: header.difficulty_float(),
        }
    }
}

/// Whether a transaction is confirmed, and where.
#[derive(Serialize)]
pub(super) struct Status {
    confirmed: bool,
    #[serde(flatten)]
    block: Option<ConfirmingBlock>,
}

#[derive(Serialize)]
struct ConfirmingBlock {
    block_height: u32,
    block_hash: BlockHash,
    block_time: u32,
}

impl Status {
    pub(super) fn new(chain: ChainView<'_>, txid: &Txid) -> Self {
        let block = lookup::block_of(chain, txid).map(|block| ConfirmingBlock {
            block_height: block.height,
            block_hash: block.hash,
            block_time: block.header.time,
        });
        Self { confirmed: block.is_some(), block }
    }
}

#[derive(Serialize)]
pub(super) struct Transaction {
    txid: Txid,
    version: i32,
    locktime: u32,
    vin: Vec<Input>,
    vout: Vec<Output>,
    size: usize,
    weight: u64,
    fee: u64,
    status: Status,
}

impl Transaction {
    pub(super) fn new(chain: ChainView<'_>, tx: &bitcoin::Transaction) -> Self {
        let txid = tx.compute_txid();
        Self {
            txid,
            version: tx.version.0,
            locktime: tx.lock_time.to_consensus_u32(),
            vin: tx.input.iter().map(|input| Input::new(chain, input)).collect(),
            vout: tx.output.iter().map(Output::new).collect(),
            size: tx.total_size(),
            weight: tx.weight().to_wu(),
            fee: lookup::fee(chain, tx).to_sat(),
            status: Status::new(chain, &txid),
        }
    }
}

#[derive(Serialize)]
struct Input {
    txid: Txid,
    vout: u32,
    prevout: Option<Output>,
    scriptsig: String,
    scriptsig_asm: String,
    witness: Vec<String>,
    is_coinbase: bool,
    sequence: u32,
}

impl Input {
    fn new(chain: ChainView<'_>, input: &TxIn) -> Self {
        let point = input.previous_output;
        Self {
            txid: point.txid,
            vout: point.vout,
            prevout: chain.output(&point).map(Output::new),
            scriptsig: input.script_sig.to_hex_string(),
            scriptsig_asm: input.script_sig.to_asm_string(),
            witness: input.witness.iter().map(|item| item.to_lower_hex_string()).collect(),
            is_coinbase: point.is_null(),
            sequence: input.sequence.0,
        }
    }
}

#[derive(Serialize)]
struct Output {
    scriptpubkey: String,
    scriptpubkey_asm: String,
    scriptpubkey_type: &'static str,
    value: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    scriptpubkey_address: Option<String>,
}

impl Output {
    fn new(output: &TxOut) -> Self {
        let script = &output.script_pubkey;
        Self {
            scriptpubkey: script.to_hex_string(),
            scriptpubkey_asm: script.to_asm_string(),
            scriptpubkey_type: type_names(script).esplora,
            value: output.value.to_sat(),
            scriptpubkey_address: address_of(script),
        }
    }
}

/// An item of `/mempool/recent`.
#[derive(Serialize)]
pub(super) struct RecentTransaction {
    txid: Txid,
    fee: u64,
    vsize: usize,
    value: u64,
}

impl RecentTransaction {
    pub(super) fn new(chain: ChainView<'_>, TxView { txid, tx }: TxView<'_>) -> Self {
        Self {
            txid,
            fee: lookup::fee(chain, tx).to_sat(),
            vsize: tx.vsize(),
            value: tx.output.iter().map(|output| output.value.to_sat()).sum(),
        }
    }
}

/// Whether an output is spent, and by which input.
#[derive(Serialize)]
pub(super) struct Outspend {
    spent: bool,
    #[serde(flatten)]
    spender: Option<Spender>,
}

#[derive(Serialize)]
struct Spender {
    txid: Txid,
    vin: Option<usize>,
    status: Status,
}

impl Outspend {
    pub(super) fn new(chain: ChainView<'_>, point: OutPoint) -> Self {
        let spending = chain.spender(&point).and_then(|txid| chain.transaction(&txid));
        let spender = spending.map(|spending| Spender {
            txid: spending.txid,
            vin: spending.spent_points().position(|spent| spent == point),
            status: Status::new(chain, &spending.txid),
        });
        Self { spent: spender.is_some(), spender }
    }
}

#[derive(Serialize)]
pub(super) struct Utxo {
    txid: Txid,
    vout: u32,
    status: Status,
    value: u64,
}

impl Utxo {
    pub(super) fn new(chain: ChainView<'_>, point: OutPoint) -> Option<Self> {
        Some(Self {
            txid: point.txid,
            vout: point.vout,
            status: Status::new(chain, &point.txid),
            value: chain.output(&point)?.value.to_sat(),
        })
    }
}

/// What a script received and spent in some of its transactions.
#[derive(Default, Serialize)]
pub(super) struct Stats {
    funded_txo_count: usize,
    funded_txo_sum: u64,
    spent_txo_count: usize,
    spent_txo_sum: u64,
    tx_count: usize,
}

impl Stats {
    pub(super) fn new(chain: ChainView<'_>, script: sha256::Hash, txs: &[TxView<'_>]) -> Self {
        let txids: HashSet<_> = txs.iter().map(|it| it.txid).collect();
        let mut stats = Self { tx_count: txs.len(), ..Self::default() };
        for point in chain.outputs_to(script) {
            let Some(output) = chain.output(&point) else { continue };
            if txids.contains(&point.txid) {
                stats.funded_txo_count += 1;
                stats.funded_txo_sum += output.value.to_sat();
            }
            if chain.spender(&point).is_some_and(|spender| txids.contains(&spender)) {
                stats.spent_txo_count += 1;
                stats.spent_txo_sum += output.value.to_sat();
            }
        }
        stats
    }
}
