//! The methods that look up transactions and their outputs.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{BlockHash, OutPoint, Transaction, Txid};
use hawser_regtest::view::{BlockView, ChainView, TxView, is_unspendable};
use serde::Serialize;

use super::codes::INVALID_ADDRESS_OR_KEY;
use super::decoded::{Decoded, OutputScript};
use super::{Btc, Call, HexOr, Methods};
use crate::json_rpc::RpcError;
use crate::lookup;

pub(crate) const NO_TRANSACTION: &str = "No such mempool or blockchain transaction";

pub(super) fn register(methods: &mut Methods) {
    methods.add("getrawtransaction", &["txid", "verbosity|verbose", "blockhash"], raw_transaction);
    methods.add("gettxout", &["txid", "n", "include_mempool"], unspent_output);
}

fn raw_transaction(call: Call<'_>) -> Result<HexOr<VerboseTransaction>, RpcError> {
    let (chain, arguments) = (call.chain(), call.arguments);
    let absent = |message: &str| RpcError::new(INVALID_ADDRESS_OR_KEY, message);
    let txid: Txid = arguments.hash("txid")?;
    let verbosity = arguments.verbosity("verbosity", 0)?;
    if chain.block(0).is_some_and(|it| it.header.merkle_root.to_raw_hash() == txid.to_raw_hash()) {
        return Err(absent(
            "The genesis block coinbase is not considered an ordinary transaction and cannot be retrieved",
        ));
    }
    let asked = arguments.get("blockhash").map(|_| {
        lookup::any_block(chain, &arguments.hash("blockhash")?)
            .ok_or_else(|| absent("Block hash not found"))
    });
    let asked = asked.transpose()?;
    let found = match asked {
        Some(block) => (block.transactions().find(|it| it.txid == txid))
            .ok_or("No such transaction found in the provided block"),
        None => chain.transaction(&txid).ok_or(NO_TRANSACTION),
    };
    let TxView { tx, .. } = found.map_err(|cause| {
        absent(&format!("{cause}. Use gettransaction for wallet transactions."))
    })?;
    if verbosity <= 0 {
        return Ok(HexOr::Hex(serialize_hex(tx)));
    }
    let block = asked.or_else(|| lookup::block_of(chain, &txid));
    let is_active = block.is_some_and(|block| !lookup::is_stale(chain, block));
    let decoded = match verbosity {
        2.. if is_active => Decoded::with_spending(chain, tx, true),
        _ => Decoded::new(tx),
    };
    Ok(HexOr::Fields(VerboseTransaction {
        in_active_chain: asked.map(|_| is_active),
        block: block.map(|block| ConfirmingBlock::new(chain, block)),
        ..VerboseTransaction::without_block(decoded, tx)
    }))
}

#[derive(Serialize)]
struct UnspentOutput {
    bestblock: BlockHash,
    confirmations: u32,
    value: Btc,
    #[serde(rename = "scriptPubKey")]
    script: OutputScript,
    coinbase: bool,
}

fn unspent_output(call: Call<'_>) -> Result<Option<UnspentOutput>, RpcError> {
    let (chain, arguments) = (call.chain(), call.arguments);
    let point = OutPoint::new(arguments.hash("txid")?, arguments.required("n")?);
    let with_mempool = arguments.optional("include_mempool")?.unwrap_or(true);
    let is_unspent = match with_mempool {
        true => chain.spender(&point).is_none(),
        false => lookup::is_confirmed_coin(chain, &point),
    };
    let output = chain.output(&point).filter(|it| is_unspent && !is_unspendable(&it.script_pubkey));
    Ok(output.map(|output| UnspentOutput {
        bestblock: chain.tip().hash,
        confirmations: lookup::confirmations(chain, &point.txid),
        value: Btc(output.value),
        script: OutputScript::new(&output.script_pubkey),
        coinbase: chain.position(&point.txid).is_some_and(|position| position.index == 0),
    }))
}

/// A decoded transaction with its bytes, and its block if it has one.
#[derive(Serialize)]
pub(crate) struct VerboseTransaction {
    #[serde(skip_serializing_if = "Option::is_none")]
    in_active_chain: Option<bool>,
    #[serde(flatten)]
    decoded: Decoded,
    hex: String,
    #[serde(flatten)]
    block: Option<ConfirmingBlock>,
}

/// A stale block gives no confirmations, and no times.
#[derive(Serialize)]
struct ConfirmingBlock {
    blockhash: BlockHash,
    confirmations: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocktime: Option<u32>,
}

impl ConfirmingBlock {
    fn new(chain: ChainView<'_>, block: BlockView<'_>) -> Self {
        let time = (!lookup::is_stale(chain, block)).then_some(block.header.time);
        let confirmations = time.map_or(0, |_| chain.height() - block.height + 1);
        Self { blockhash: block.hash, confirmations, time, blocktime: time }
    }
}

impl VerboseTransaction {
    pub(crate) fn new(chain: ChainView<'_>, TxView { txid, tx }: TxView<'_>) -> Self {
        let block = lookup::block_of(chain, &txid).map(|block| ConfirmingBlock::new(chain, block));
        Self { block, ..Self::without_block(Decoded::new(tx), tx) }
    }

    pub(super) fn without_block(decoded: Decoded, tx: &Transaction) -> Self {
        Self { in_active_chain: None, decoded, hex: serialize_hex(tx), block: None }
    }
}
