//! Looking at the mempool, a transaction, and what a node has been through.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::spec::Kind;
use hawser_regtest::detail::Postponed;
use hawser_regtest::{NodeEvent, OutputInfo, Purpose, TransactionInfo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::results::{Page, page};
use super::{INSPECTION, Tools};
use crate::operations::survey::Survey;

/// How many of a daemon's last lines are read.
const LOG_LINES: usize = 200;
const PER_PAGE: usize = 50;
const LONGEST_HEX: usize = 20_000;

pub(super) fn register(tools: &mut Tools) {
    tools.add(GET_MEMPOOL, get_mempool);
    tools.add(GET_TRANSACTION, get_transaction);
    tools.add(GET_NODE_EVENTS, get_node_events);
}

/// A transaction in brief.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TransactionSummary {
    txid: String,
    /// Such as `funding`, `commitment`, `justice` or `transfer`.
    #[schemars(with = "String")]
    purpose: Purpose,
    /// In satoshis.
    fee: u64,
    vbytes: u64,
}

impl From<&TransactionInfo> for TransactionSummary {
    fn from(tx: &TransactionInfo) -> Self {
        Self { txid: tx.txid.clone(), purpose: tx.purpose, fee: tx.fee_sats, vbytes: tx.vbytes }
    }
}

const GET_MEMPOOL: About = About {
    name: "get_mempool",
    toolset: INSPECTION,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists unconfirmed transactions, oldest first, with each one's purpose and \
        fee, and the feerate needed to confirm.",
};

#[derive(Deserialize, JsonSchema)]
struct GetMempool {
    /// How many transactions to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mempool {
    /// The feerate needed to confirm.
    sats_per_vbyte: u64,
    total: usize,
    transactions: Vec<TransactionSummary>,
    /// How to get the rest.
    omitted: Option<String>,
    /// The first 50 that undone blocks have made premature. Their inputs count as unspent.
    postponed: Option<Vec<PostponedTransaction>>,
}

/// A transaction that waits outside the mempool for the chain to grow again.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PostponedTransaction {
    txid: String,
    /// The sum of its outputs.
    sats: u64,
    /// The height at which it returns, at the earliest.
    until_height: u32,
}

impl From<Postponed> for PostponedTransaction {
    fn from(Postponed { txid, sats, until_height }: Postponed) -> Self {
        Self { txid, sats, until_height }
    }
}

async fn get_mempool(network: NetworkReader, input: GetMempool) -> Result<Mempool, ToolError> {
    network.require_built_in_chain(GET_MEMPOOL.name)?;
    // Only the daemons know which transactions fund their channels.
    Survey::take(&network).await?;
    let mempool = network.engine(move |engine| {
        let txids = engine.mempool();
        let total = txids.len();
        let Page { items, omitted } = page(txids, input.offset, PER_PAGE, "transaction");
        let summaries = items.iter().map(|txid| engine.transaction(txid).map(|tx| (&tx).into()));
        let transactions = summaries.collect::<Result<_, _>>()?;
        let postponed = engine.postponed_transactions().into_iter().take(PER_PAGE);
        let postponed: Vec<_> = postponed.map(PostponedTransaction::from).collect();
        Ok(Mempool {
            sats_per_vbyte: engine.chain_info().feerate,
            total,
            transactions,
            omitted,
            postponed: Some(postponed).filter(|list| !list.is_empty()),
        })
    });
    mempool.await
}

const GET_TRANSACTION: About = About {
    name: "get_transaction",
    toolset: INSPECTION,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Explains a transaction: its purpose (such as funding, commitment or \
        justice), fee and confirmations, whose coins it moves, and what spends its outputs.",
};

#[derive(Deserialize, JsonSchema)]
struct GetTransaction {
    /// Its id, or a channel point.
    txid: Id,
    /// How many inputs and outputs to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Transaction {
    #[serde(flatten)]
    summary: TransactionSummary,
    /// Its block. Missing while it is in the mempool.
    height: Option<u32>,
    confirmations: u32,
    /// The outputs that it spends.
    inputs: Vec<Output>,
    outputs: Vec<Output>,
    /// How to get the rest of those.
    omitted: Option<String>,
    /// Missing if it is over 10,000 bytes.
    hex: Option<String>,
}

/// An output of a transaction.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    outpoint: String,
    sats: u64,
    address: Option<String>,
    /// The built-in node whose wallet it belongs to.
    owner: Option<String>,
    /// The txid that spends it.
    spent_by: Option<String>,
}

impl From<OutputInfo> for Output {
    fn from(output: OutputInfo) -> Self {
        let OutputInfo { point, sats, address, owner, spent_by, .. } = output;
        Self { outpoint: point, sats, address, owner, spent_by }
    }
}

async fn get_transaction(
    network: NetworkReader,
    GetTransaction { txid, offset }: GetTransaction,
) -> Result<Transaction, ToolError> {
    network.require_built_in_chain(GET_TRANSACTION.name)?;
    // Only the daemons know which transactions fund their channels.
    Survey::take(&network).await?;
    let explained = network.engine(move |engine| {
        let tx = engine.transaction(txid.split(':').next().unwrap_or_default())?;
        let summary = TransactionSummary::from(&tx);
        let inputs = page(tx.inputs, offset, PER_PAGE, "input");
        let outputs = page(tx.outputs, offset, PER_PAGE, "output");
        Ok(Transaction {
            summary,
            height: tx.height,
            confirmations: tx.height.map_or(0, |at| engine.chain_info().height + 1 - at),
            inputs: inputs.items.into_iter().map(Output::from).collect(),
            outputs: outputs.items.into_iter().map(Output::from).collect(),
            omitted: outputs.omitted.or(inputs.omitted),
            hex: Some(tx.hex).filter(|hex| hex.len() <= LONGEST_HEX),
        })
    });
    explained.await
}

const GET_NODE_EVENTS: About = About {
    name: "get_node_events",
    toolset: INSPECTION,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists what happened to a Lightning node, newest first: channels opened and \
        closed and why, payments, forwards and broadcasts.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetNodeEvents {
    /// A Lightning node, or any daemon.
    node_name: Id,
    /// Give its log instead. A daemon has only that.
    #[serde(default)]
    log: bool,
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeHistory {
    node_name: String,
    /// Newest first.
    events: Option<Vec<Event>>,
    /// In place of `events`, newest first.
    log: Option<Vec<String>>,
    /// How to get the rest.
    omitted: Option<String>,
}

/// Something that happened to a built-in node.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Event {
    /// Its place among all the node's events, from 0.
    number: u64,
    /// In Unix seconds, by the network's clock.
    time: u64,
    /// The node's block height then.
    height: u32,
    /// Such as `channel_closed` or `payment_forwarded`.
    kind: String,
    text: String,
}

impl From<NodeEvent> for Event {
    fn from(event: NodeEvent) -> Self {
        let NodeEvent { number, time, height, kind, text, .. } = event;
        Self { number, time, height, kind, text }
    }
}

async fn get_node_events(
    network: NetworkReader,
    input: GetNodeEvents,
) -> Result<NodeHistory, ToolError> {
    let GetNodeEvents { node_name, log: wants_log, offset } = input;
    let deployment = network.deployment();
    let daemon = deployment.spec.find(None, &node_name).ok().filter(|node| node.is_daemon());
    let name = match daemon {
        Some(daemon) => daemon.name.clone(),
        None => deployment.spec.find(Some(Kind::Lightning), &node_name)?.name.clone(),
    };
    let node_name = name.clone();
    let mut lines = match daemon {
        Some(daemon) => network.launcher().log(&deployment, daemon, LOG_LINES).await,
        None if wants_log => network.engine(move |engine| engine.log(&name)).await?,
        None => {
            let all = network.engine(move |engine| engine.events(&name)).await?;
            let newest_first = all.into_iter().rev().map(Event::from).collect();
            let Page { items, omitted } = page(newest_first, offset, PER_PAGE, "event");
            return Ok(NodeHistory { node_name, events: Some(items), log: None, omitted });
        }
    };
    lines.reverse();
    let Page { items, omitted } = page(lines, offset, PER_PAGE, "line");
    Ok(NodeHistory { node_name, events: None, log: Some(items), omitted })
}
