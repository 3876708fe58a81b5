//! The methods that read a wallet's transactions, and the one that abandons one.

use std::collections::BTreeSet;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{Amount, BlockHash, Script, SignedAmount, Txid, Wtxid};
use hawser_regtest::detail::wallets::{Entry, OpenWallet, Status};
use serde::Serialize;

use super::addresses::label;
use super::coins::parent_descriptors;
use super::fees::Package;
use super::{LastBlock, OmitNone, check_include_watchonly, invalid_parameter, open, wallet_error};
use crate::json_rpc::RpcError;
use crate::rpc::codes::INVALID_ADDRESS_OR_KEY;
use crate::rpc::decoded::Decoded;
use crate::rpc::{Arguments, Call, Methods};
use crate::script::address_of;

pub(super) fn register(methods: &mut Methods) {
    methods.add("gettransaction", &["txid", "include_watchonly", "verbose"], get_transaction);
    let parameters = &["label", "count", "skip", "include_watchonly"];
    methods.add("listtransactions", parameters, list_transactions);
    methods.add("abandontransaction", &["txid"], abandon_transaction);
    let parameters = &["address", "minconf", "include_immature_coinbase"];
    methods.add("getreceivedbyaddress", parameters, |call| {
        let (wallet, arguments) = open(call)?;
        received(&wallet, &[&arguments.address("address")?], arguments)
    });
    let parameters = &["label", "minconf", "include_immature_coinbase"];
    methods.add("getreceivedbylabel", parameters, received_by_label);
}

/// The wallet's transaction that the parameter `txid` names.
pub(super) fn find_entry<'a>(
    wallet: &'a OpenWallet<'_>,
    arguments: Arguments<'_>,
) -> Result<Entry<'a>, RpcError> {
    (wallet.entry(&arguments.hash("txid")?)).ok_or_else(|| {
        RpcError::new(INVALID_ADDRESS_OR_KEY, "Invalid or non-wallet transaction id")
    })
}

/// An amount of the chain's, which is far from the limits of either type.
fn signed(amount: Amount) -> SignedAmount {
    SignedAmount::from_sat(amount.to_sat().cast_signed())
}

/// What the outputs have over the wallet's inputs, if it has any. When all are its own, that is
/// the fee, negated.
fn negative_fee(entry: &Entry<'_>) -> Option<SignedAmount> {
    let paid = entry.tx.output.iter().map(|output| output.value).sum();
    Some(signed(paid) - signed(entry.debit?))
}

/// What is the same for all of a transaction's outputs.
#[derive(Clone, Serialize)]
struct Summary {
    confirmations: i64,
    generated: Option<bool>,
    blockhash: Option<BlockHash>,
    blockheight: Option<u32>,
    blockindex: Option<usize>,
    blocktime: Option<u32>,
    trusted: Option<bool>,
    txid: Txid,
    wtxid: Wtxid,
    walletconflicts: BTreeSet<Txid>,
    mempoolconflicts: BTreeSet<Txid>,
    time: u64,
    timereceived: u64,
    #[serde(rename = "bip125-replaceable")]
    replaceable: Replaceable,
    comment: Option<String>,
    replaced_by_txid: Option<Txid>,
    replaces_txid: Option<Txid>,
    to: Option<String>,
}

/// Whether a transaction, or an ancestor in the mempool, signals that it may be replaced.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Replaceable {
    Yes,
    No,
    Unknown,
}

impl Replaceable {
    fn of(wallet: &OpenWallet<'_>, entry: &Entry<'_>) -> Self {
        let chain = wallet.chain();
        let signals =
            |txid: &Txid| chain.transaction(txid).is_some_and(|it| it.tx.is_explicitly_rbf());
        let inherits =
            || Package::with_ancestors(chain, [entry.txid], |_| true).txids.iter().any(signals);
        match entry.status {
            Status::Confirmed { .. } => Self::No,
            _ if entry.tx.is_explicitly_rbf() => Self::Yes,
            Status::InMempool if inherits() => Self::Yes,
            Status::InMempool => Self::No,
            _ => Self::Unknown,
        }
    }
}

impl Summary {
    fn new(wallet: &OpenWallet<'_>, entry: &Entry<'_>) -> Self {
        let position = wallet.chain().position(&entry.txid);
        let block = position.and_then(|position| wallet.chain().block(position.height));
        Self {
            confirmations: entry.confirmations,
            generated: entry.tx.is_coinbase().then_some(true),
            blockhash: block.map(|block| block.hash),
            blockheight: block.map(|block| block.height),
            blockindex: position.map(|position| position.index),
            blocktime: block.map(|block| block.header.time),
            trusted: block.is_none().then_some(entry.is_trusted),
            txid: entry.txid,
            wtxid: entry.tx.compute_wtxid(),
            walletconflicts: wallet.conflicts(entry),
            mempoolconflicts: match &entry.status {
                Status::Replaced { by } => by.clone(),
                _ => BTreeSet::new(),
            },
            time: entry.time,
            timereceived: entry.time,
            replaceable: Replaceable::of(wallet, entry),
            comment: entry.notes.comment.clone(),
            replaced_by_txid: entry.notes.replaced_by,
            replaces_txid: entry.notes.replaces,
            to: entry.notes.to.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Category {
    Send,
    Receive,
    Immature,
    Generate,
}

/// An output that the wallet has sent or received.
#[derive(Serialize)]
struct Detail {
    address: Option<String>,
    parent_descs: Option<Vec<String>>,
    category: Category,
    amount: f64,
    label: Option<String>,
    vout: usize,
    fee: Option<f64>,
    abandoned: bool,
}

/// What a transaction sends and then what it receives, without the wallet's change.
fn details(wallet: &OpenWallet<'_>, entry: &Entry<'_>) -> Vec<Detail> {
    let fee = negative_fee(entry);
    let outputs = entry.tx.output.iter().enumerate();
    let outputs = outputs.filter(|(_, it)| fee.is_none() || !wallet.is_change(&it.script_pubkey));
    let mut sent = Vec::new();
    let mut received = Vec::new();
    for (vout, output) in outputs {
        let script = &output.script_pubkey;
        let detail = |category, amount: SignedAmount| Detail {
            address: address_of(script),
            parent_descs: None,
            category,
            amount: amount.to_btc(),
            label: wallet.label(script).map(str::to_owned),
            vout,
            fee: None,
            abandoned: entry.is_abandoned,
        };
        if let Some(fee) = fee {
            let amount = SignedAmount::ZERO - signed(output.value);
            sent.push(Detail { fee: Some(fee.to_btc()), ..detail(Category::Send, amount) });
        }
        if wallet.is_own(script) && entry.confirmations >= 0 {
            let category = match (entry.tx.is_coinbase(), entry.is_immature) {
                (false, _) => Category::Receive,
                (true, true) => Category::Immature,
                (true, false) => Category::Generate,
            };
            let parent_descs = Some(parent_descriptors(wallet, script));
            received.push(Detail { parent_descs, ..detail(category, signed(output.value)) });
        }
    }
    sent.extend(received);
    sent
}

#[derive(Serialize)]
struct WalletTransaction {
    amount: f64,
    fee: Option<f64>,
    #[serde(flatten)]
    summary: Summary,
    details: Vec<Detail>,
    hex: String,
    decoded: Option<Decoded>,
    lastprocessedblock: LastBlock,
}

fn get_transaction(call: Call<'_>) -> Result<OmitNone<WalletTransaction>, RpcError> {
    let (wallet, arguments) = open(call)?;
    check_include_watchonly(arguments)?;
    let is_verbose = arguments.optional("verbose")?.unwrap_or(false);
    let entry = find_entry(&wallet, arguments)?;
    let own = entry.tx.output.iter().filter(|it| wallet.is_own(&it.script_pubkey));
    let credit = own.filter(|_| !entry.is_immature).map(|output| output.value).sum();
    let fee = negative_fee(&entry);
    let net = signed(credit) - signed(entry.debit.unwrap_or_default());
    Ok(OmitNone(WalletTransaction {
        amount: (net - fee.unwrap_or_default()).to_btc(),
        fee: fee.map(SignedAmount::to_btc),
        summary: Summary::new(&wallet, &entry),
        details: details(&wallet, &entry),
        hex: serialize_hex(entry.tx),
        decoded: is_verbose.then(|| Decoded::new(entry.tx)),
        lastprocessedblock: LastBlock::of(&wallet),
    }))
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    detail: Detail,
    #[serde(flatten)]
    summary: Summary,
}

fn list_transactions(call: Call<'_>) -> Result<OmitNone<Vec<Row>>, RpcError> {
    let (wallet, arguments) = open(call)?;
    let label = arguments.optional::<&str>("label")?.filter(|label| *label != "*");
    if label == Some("") {
        return Err(invalid_parameter("Label argument must be a valid label name or \"*\"."));
    }
    let count = usize::try_from(arguments.optional::<i32>("count")?.unwrap_or(10))
        .map_err(|_| invalid_parameter("Negative count"))?;
    let skip = usize::try_from(arguments.optional::<i32>("skip")?.unwrap_or(0))
        .map_err(|_| invalid_parameter("Negative from"))?;
    check_include_watchonly(arguments)?;

    let is_wanted = |detail: &Detail| {
        label.is_none() || (detail.category != Category::Send && detail.label.as_deref() == label)
    };
    let newest_first = wallet.txids().into_iter().rev().filter_map(|txid| wallet.entry(&txid));
    let rows = newest_first.flat_map(|entry| {
        let summary = Summary::new(&wallet, &entry);
        let details = details(&wallet, &entry).into_iter().filter(is_wanted);
        details.map(move |detail| Row { detail, summary: summary.clone() })
    });
    let mut rows: Vec<_> = rows.skip(skip).take(count).collect();
    rows.reverse();
    Ok(OmitNone(rows))
}

fn abandon_transaction(call: Call<'_>) -> Result<(), RpcError> {
    let (mut wallet, arguments) = open(call)?;
    let txid = find_entry(&wallet, arguments)?.txid;
    wallet.abandon(txid).then_some(()).ok_or_else(|| {
        RpcError::new(INVALID_ADDRESS_OR_KEY, "Transaction not eligible for abandonment")
    })
}

fn received_by_label(call: Call<'_>) -> Result<f64, RpcError> {
    let (wallet, arguments) = open(call)?;
    let wanted = label(arguments.required("label")?)?;
    let labelled = wallet.labels().into_iter().filter(|(_, label)| *label == wanted);
    let scripts: Vec<_> = labelled.map(|(script, _)| script).collect();
    if scripts.is_empty() {
        return Err(wallet_error("Label not found in wallet"));
    }
    received(&wallet, &scripts, arguments)
}

/// What the chain and the mempool have paid to those of `scripts` that are the wallet's, in BTC.
fn received(
    wallet: &OpenWallet<'_>,
    scripts: &[&Script],
    arguments: Arguments<'_>,
) -> Result<f64, RpcError> {
    if !scripts.iter().any(|script| wallet.is_own(script)) {
        return Err(wallet_error("Address not found in wallet"));
    }
    let least: i64 = arguments.optional("minconf")?.unwrap_or(1);
    let includes_immature = arguments.optional("include_immature_coinbase")?.unwrap_or(false);
    let outputs = scripts.iter().flat_map(|script| wallet.payments_to(script));
    let counted = outputs.filter(|coin| {
        i64::from(coin.confirmations) >= least && (includes_immature || !coin.is_immature)
    });
    Ok(counted.map(|coin| coin.output.value).sum::<Amount>().to_btc())
}
