//! The wallet's transactions, listed and as they come.

use std::collections::HashMap;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{BlockHash, Script, TxOut, Txid};
use futures_util::{StreamExt, TryStreamExt};
use hawser_regtest::Network;
use hawser_regtest::detail::WalletTransaction;
use hawser_regtest::view::ChainView;

use super::coins::{address_of, check_account};
use crate::LightningNode;
use crate::lnd::messages::wallet::{
    GetTransactionsRequest, OutputDetail, OutputScriptType, PreviousOutPoint, Transaction,
    TransactionDetails,
};
use crate::lnd::methods::Route::Get;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::ONCHAIN_READ;
use crate::lnd::status::Status;

/// The height that stands for the mempool, which comes after every block.
const MEMPOOL: u32 = u32::MAX;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/GetTransactions",
        &[Get("/v1/transactions")],
        &[ONCHAIN_READ],
        get_transactions,
    );
    methods.stream(
        "lnrpc.Lightning/SubscribeTransactions",
        &[Get("/v1/transactions/subscribe")],
        &[ONCHAIN_READ],
        subscribe_transactions,
    );
}

async fn get_transactions(
    node: LightningNode,
    request: GetTransactionsRequest,
) -> Result<TransactionDetails, Status> {
    check_account(&request.account)?;
    // A negative height means the mempool, and so does an end of 0.
    let start = u32::try_from(request.start_height).unwrap_or(MEMPOOL);
    let end = u32::try_from(request.end_height).ok().filter(|end| *end > 0).unwrap_or(MEMPOOL);
    let heights = start.min(end)..=start.max(end);
    let offset = request.index_offset as usize;
    let most = Some(request.max_transactions as usize).filter(|most| *most > 0);
    let listed = node.run(move |engine, name| {
        let mut all = engine.wallet_transactions(name)?;
        all.retain(|it| heights.contains(&it.height.unwrap_or(MEMPOOL)));
        if start > end {
            all.reverse();
        }
        let page = all.iter().skip(offset).take(most.unwrap_or(usize::MAX));
        Ok::<Vec<_>, Status>(page.filter_map(|it| describe(engine, name, *it)).collect())
    });
    let mut transactions = listed.await??;
    transactions.sort_by_key(|transaction| transaction.num_confirmations);
    let (first_index, last_index) = match transactions.len() {
        0 => (0, 0),
        count => (offset as u64, (offset + count - 1) as u64),
    };
    Ok(TransactionDetails { transactions, first_index, last_index })
}

/// Gives each transaction when it enters the mempool, and again when it is mined. Like LND's, it
/// takes no notice of the request's heights.
async fn subscribe_transactions(
    node: LightningNode,
    request: GetTransactionsRequest,
) -> Result<Stream<Transaction>, Status> {
    check_account(&request.account)?;
    let watch = node.run(|engine, name| {
        let mut watch = Watch::default();
        watch.changed(engine, name);
        watch
    });
    let mut watch = watch.await?;
    let updates = node.subscribe(move |engine, name| {
        let changed = watch.changed(engine, name).into_iter();
        changed.filter_map(|it| describe(engine, name, it)).collect()
    });
    Ok(updates.err_into().boxed())
}

/// What a subscriber has been told.
#[derive(Default)]
struct Watch {
    /// The last block and the newest transaction of the mempool. While these stay, as they do
    /// through any number of payments, the wallet need not be read.
    chain: Option<(BlockHash, Option<Txid>)>,
    heights: HashMap<Txid, Option<u32>>,
}

impl Watch {
    /// The wallet's transactions that are new or have moved since the last call.
    fn changed(&mut self, engine: &Network, name: &str) -> Vec<WalletTransaction> {
        let view = ChainView::of(engine);
        let chain = Some((view.tip().hash, view.mempool().last().map(|it| it.txid)));
        if std::mem::replace(&mut self.chain, chain) == chain {
            return Vec::new();
        }
        let mut all = engine.wallet_transactions(name).unwrap_or_default();
        all.retain(|it| self.heights.insert(it.txid, it.height) != Some(it.height));
        all
    }
}

fn describe(engine: &Network, name: &str, listed: WalletTransaction) -> Option<Transaction> {
    let WalletTransaction { txid, height } = listed;
    let chain = ChainView::of(engine);
    let known = chain.transaction(&txid)?;
    let is_own = |output: &TxOut| engine.is_own_script(name, &output.script_pubkey);
    let sats = |output: &TxOut| output.value.to_sat() as i64;

    let mut own_inputs_sats = 0;
    let mut previous_outpoints = Vec::new();
    for point in known.spent_points() {
        let own = chain.output(&point).filter(|output| is_own(output));
        own_inputs_sats += own.map_or(0, sats);
        previous_outpoints
            .push(PreviousOutPoint { outpoint: point.to_string(), is_our_output: own.is_some() });
    }
    let outputs = (0..).zip(&known.tx.output).map(|(output_index, output)| OutputDetail {
        output_type: script_type(&output.script_pubkey),
        address: address_of(&output.script_pubkey).unwrap_or_default(),
        pk_script: output.script_pubkey.to_hex_string(),
        output_index,
        amount: sats(output),
        is_our_address: is_own(output),
    });
    let outputs: Vec<_> = outputs.collect();
    let own_outputs_sats: i64 =
        outputs.iter().filter(|it| it.is_our_address).map(|it| it.amount).sum();
    // A wallet knows the fee only if every input is its own.
    let total_fees = match previous_outpoints.iter().all(|input| input.is_our_output) {
        true => own_inputs_sats - outputs.iter().map(|output| output.amount).sum::<i64>(),
        false => 0,
    };
    let block = height.and_then(|height| chain.block(height));
    let time = block.map(|it| it.header.time.into()).or_else(|| chain.mempool_time(&txid));
    let addresses = outputs.iter().map(|output| output.address.clone());
    Some(Transaction {
        tx_hash: txid.to_string(),
        amount: own_outputs_sats - own_inputs_sats,
        num_confirmations: height.map_or(0, |height| chain.height() + 1 - height) as i32,
        block_hash: block.map(|block| block.hash.to_string()).unwrap_or_default(),
        block_height: height.unwrap_or(0) as i32,
        time_stamp: time.unwrap_or(0) as i64,
        total_fees,
        dest_addresses: addresses.filter(|address| !address.is_empty()).collect(),
        output_details: outputs,
        raw_tx_hex: serialize_hex(known.tx),
        label: engine.label(name, &txid).unwrap_or_default().to_owned(),
        previous_outpoints,
    })
}

fn script_type(script: &Script) -> OutputScriptType {
    match script {
        _ if script.is_p2wpkh() => OutputScriptType::ScriptTypeWitnessV0PubkeyHash,
        _ if script.is_p2wsh() => OutputScriptType::ScriptTypeWitnessV0ScriptHash,
        _ if script.is_p2tr() => OutputScriptType::ScriptTypeWitnessV1Taproot,
        _ if script.is_witness_program() => OutputScriptType::ScriptTypeWitnessUnknown,
        _ if script.is_p2pkh() => OutputScriptType::ScriptTypePubkeyHash,
        _ if script.is_p2sh() => OutputScriptType::ScriptTypeScriptHash,
        _ if script.is_op_return() => OutputScriptType::ScriptTypeNulldata,
        _ => OutputScriptType::ScriptTypeNonStandard,
    }
}
