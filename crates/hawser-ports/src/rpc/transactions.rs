//! The methods that read transactions and their outputs.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::hex::DisplayHex;
use bitcoin::{BlockHash, OutPoint, Script, Transaction, TxIn, Txid, Wtxid};
use hawser_regtest::view::{ChainView, TxView};
use serde::Serialize;
use serde_json::json;

use super::Methods;
use super::codes::INVALID_ADDRESS_OR_KEY;
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::{address_of, type_names};
use crate::submit::decode_transaction;

pub(crate) const NO_TRANSACTION: &str = "No such mempool or blockchain transaction";

pub(super) fn register(methods: &mut Methods) {
    methods.add("decoderawtransaction", &["hexstring", "iswitness"], |call| {
        Ok(json!(Decoded::new(&decode_transaction(call.arguments.required("hexstring")?)?)))
    });
    methods.add("getrawtransaction", &["txid", "verbosity|verbose", "blockhash"], |call| {
        let chain = call.chain();
        Ok({
            let found = chain.transaction(&call.arguments.hash("txid")?);
            let found =
                found.ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, NO_TRANSACTION))?;
            match call.arguments.verbosity("verbose", 0)? {
                ..=0 => json!(serialize_hex(found.tx)),
                _ => json!(VerboseTransaction::new(chain, found)),
            }
        })
    });
    methods.add("gettxout", &["txid", "n", "include_mempool"], |call| {
        let chain = call.chain();
        Ok({
            let point = OutPoint::new(call.arguments.hash("txid")?, call.arguments.required("n")?);
            let with_mempool = call.arguments.optional("include_mempool")?.unwrap_or(true);
            json!(UnspentOutput::find(chain, point, with_mempool))
        })
    });
}

#[derive(Serialize)]
struct UnspentOutput {
    bestblock: BlockHash,
    confirmations: u32,
    value: f64,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
    coinbase: bool,
}

impl UnspentOutput {
    fn find(chain: ChainView<'_>, point: OutPoint, with_mempool: bool) -> Option<Self> {
        let is_visible = |txid: Txid| with_mempool || lookup::is_confirmed(chain, &txid);
        let is_unspent = is_visible(point.txid) && !chain.spender(&point).is_some_and(is_visible);
        let output = chain.output(&point)?;
        (is_unspent && !output.script_pubkey.is_op_return()).then(|| Self {
            bestblock: chain.tip().hash,
            confirmations: lookup::confirmations(chain, &point.txid),
            value: output.value.to_btc(),
            script: OutputScript::new(&output.script_pubkey),
            coinbase: chain.position(&point.txid).is_some_and(|position| position.index == 0),
        })
    }
}

/// A decoded transaction with its bytes, and its block if it has one.
#[derive(Serialize)]
pub(crate) struct VerboseTransaction {
    #[serde(flatten)]
    decoded: Decoded,
    hex: String,
    #[serde(flatten)]
    block: Option<ConfirmingBlock>,
}

#[derive(Serialize)]
struct ConfirmingBlock {
    blockhash: BlockHash,
    confirmations: u32,
    time: u32,
    blocktime: u32,
}

impl VerboseTransaction {
    pub(crate) fn new(chain: ChainView<'_>, TxView { txid, tx }: TxView<'_>) -> Self {
        let block = lookup::block_of(chain, &txid).map(|block| ConfirmingBlock {
            blockhash: block.hash,
            confirmations: lookup::confirmations(chain, &txid),
            time: block.header.time,
            blocktime: block.header.time,
        });
        Self { block, ..Self::without_block(tx) }
    }

    pub(super) fn without_block(tx: &Transaction) -> Self {
        Self { decoded: Decoded::new(tx), hex: serialize_hex(tx), block: None }
    }
}

#[derive(Serialize)]
pub(super) struct Decoded {
    txid: Txid,
    hash: Wtxid,
    version: u32,
    size: usize,
    vsize: usize,
    weight: u64,
    locktime: u32,
    vin: Vec<Input>,
    vout: Vec<Output>,
}

impl Decoded {
    pub(super) fn new(tx: &Transaction) -> Self {
        let outputs = tx.output.iter().enumerate().map(|(n, output)| Output {
            value: output.value.to_btc(),
            n,
            script: OutputScript::new(&output.script_pubkey),
        });
        Self {
            txid: tx.compute_txid(),
            hash: tx.compute_wtxid(),
            version: tx.version.0.cast_unsigned(),
            size: tx.total_size(),
            vsize: tx.vsize(),
            weight: tx.weight().to_wu(),
            locktime: tx.lock_time.to_consensus_u32(),
            vin: tx.input.iter().map(Input::new).collect(),
            vout: outputs.collect(),
        }
    }
}

#[derive(Serialize)]
struct Input {
    #[serde(flatten)]
    source: Source,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    txinwitness: Vec<String>,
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
        script: ScriptText,
    },
}

impl Input {
    fn new(input: &TxIn) -> Self {
        let OutPoint { txid, vout } = input.previous_output;
        let source = if input.previous_output.is_null() {
            Source::Coinbase { coinbase: input.script_sig.to_hex_string() }
        } else {
            Source::Output { txid, vout, script: ScriptText::new(&input.script_sig) }
        };
        let txinwitness = input.witness.iter().map(|item| item.to_lower_hex_string()).collect();
        Self { source, txinwitness, sequence: input.sequence.0 }
    }
}

#[derive(Serialize)]
struct Output {
    value: f64,
    n: usize,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
}

#[derive(Serialize)]
pub(super) struct ScriptText {
    asm: String,
    hex: String,
}

impl ScriptText {
    pub(super) fn new(script: &Script) -> Self {
        Self { asm: script.to_asm_string(), hex: script.to_hex_string() }
    }
}

#[derive(Serialize)]
pub(super) struct OutputScript {
    #[serde(flatten)]
    text: ScriptText,
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
}

impl OutputScript {
    pub(super) fn new(script: &Script) -> Self {
        Self {
            text: ScriptText::new(script),
            r#type: type_names(script).bitcoind,
            address: address_of(script),
        }
    }
}
