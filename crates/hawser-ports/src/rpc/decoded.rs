//! Transactions and scripts as bitcoind shows them.

use bitcoin::hashes::Hash;
use bitcoin::hex::DisplayHex;
use bitcoin::{OutPoint, Script, Transaction, TxIn, Txid, Wtxid};
use hawser_regtest::view::ChainView;
use serde::Serialize;

use super::Btc;
use crate::encoding::transaction_bytes;
use crate::lookup;
use crate::script::{address_of, asm, infer_descriptor, input_asm, type_names};

/// The result of `decoderawtransaction`.
#[derive(Serialize)]
pub(super) struct Decoded {
    txid: Txid,
    hash: Wtxid,
    version: u32,
    size: usize,
    vsize: u64,
    weight: u64,
    locktime: u32,
    vin: Vec<Input>,
    vout: Vec<Output>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fee: Option<Btc>,
}

impl Decoded {
    pub(super) fn new(tx: &Transaction) -> Self {
        let outputs = tx.output.iter().enumerate().map(|(n, output)| Output {
            value: Btc(output.value),
            n,
            script: OutputScript::new(&output.script_pubkey),
        });
        let bytes = transaction_bytes(tx);
        let weight = (3 * tx.base_size() + bytes.len()) as u64;
        Self {
            txid: tx.compute_txid(),
            hash: Wtxid::hash(&bytes),
            version: tx.version.0.cast_unsigned(),
            size: bytes.len(),
            vsize: weight.div_ceil(4),
            weight,
            locktime: tx.lock_time.to_consensus_u32(),
            vin: tx.input.iter().map(Input::new).collect(),
            vout: outputs.collect(),
            fee: None,
        }
    }

    /// With the fee of `tx`, which is in the best chain, and if asked the outputs that it spends.
    pub(super) fn with_spending(
        chain: ChainView<'_>,
        tx: &Transaction,
        shows_prevouts: bool,
    ) -> Self {
        let mut decoded = Self::new(tx);
        decoded.fee = (!tx.is_coinbase()).then(|| Btc(lookup::fee(chain, tx)));
        for (shown, input) in decoded.vin.iter_mut().zip(&tx.input).filter(|_| shows_prevouts) {
            shown.prevout = Prevout::find(chain, &input.previous_output);
        }
        decoded
    }
}

#[derive(Serialize)]
struct Input {
    #[serde(flatten)]
    source: Source,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    txinwitness: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prevout: Option<Prevout>,
    sequence: u32,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Source {
    Coinbase {
        coinbase: String,
    },
    Output {
        txid: Txid,
        vout: u32,
        #[serde(rename = "scriptSig")]
        script: InputScript,
    },
}

impl Input {
    fn new(input: &TxIn) -> Self {
        let OutPoint { txid, vout } = input.previous_output;
        let source = if input.previous_output.is_null() {
            Source::Coinbase { coinbase: input.script_sig.to_hex_string() }
        } else {
            Source::Output { txid, vout, script: InputScript::new(&input.script_sig) }
        };
        let txinwitness = input.witness.iter().map(|item| item.to_lower_hex_string()).collect();
        Self { source, txinwitness, prevout: None, sequence: input.sequence.0 }
    }
}

#[derive(Serialize)]
struct Prevout {
    generated: bool,
    height: u32,
    value: Btc,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
}

impl Prevout {
    fn find(chain: ChainView<'_>, point: &OutPoint) -> Option<Self> {
        let (output, position) = chain.output(point).zip(chain.position(&point.txid))?;
        Some(Self {
            generated: position.index == 0,
            height: position.height,
            value: Btc(output.value),
            script: OutputScript::new(&output.script_pubkey),
        })
    }
}

#[derive(Serialize)]
struct Output {
    value: Btc,
    n: usize,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
}

#[derive(Serialize)]
pub(super) struct InputScript {
    asm: String,
    hex: String,
}

impl InputScript {
    pub(super) fn new(script: &Script) -> Self {
        Self { asm: input_asm(script), hex: script.to_hex_string() }
    }
}

#[derive(Serialize)]
pub(super) struct OutputScript {
    asm: String,
    pub(super) desc: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    r#type: &'static str,
}

impl OutputScript {
    pub(super) fn new(script: &Script) -> Self {
        Self {
            asm: asm(script),
            desc: infer_descriptor(script),
            hex: Some(script.to_hex_string()),
            address: address_of(script),
            r#type: type_names(script).bitcoind,
        }
    }
}
