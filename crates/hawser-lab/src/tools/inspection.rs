//! Looking at the mempool, a transaction, and what a node has been through.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_regtest::{OutputInfo, TransactionInfo};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{INSPECTION, NetworkTool, Registry, page};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use hawser_nodes::spec::Kind;

const LOG_LINES: usize = 200;
const PER_PAGE: usize = 50;
const LONGEST_HEX: usize = 20_000;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<GetMempool>();
    tools.on_network::<GetTransaction>();
    tools.on_network::<GetNodeEvents>();
}

#[derive(Deserialize, JsonSchema)]
struct GetMempool {
    /// How many transactions to skip.
    offset: Option<usize>,
}

impl NetworkTool for GetMempool {
    const ABOUT: About = About {
        name: "get_mempool",
        toolset: INSPECTION,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists unconfirmed transactions, oldest first, with each one's purpose and \
            fee, and the feerate needed to confirm.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (engine, txids) = (&txn.state.engine, txn.state.engine.mempool());
        let (shown, omitted) = page(&txids, self.offset, PER_PAGE, "transaction");
        let shown = shown.iter().map(|txid| engine.transaction(txid).map(|tx| summary(&tx)));
        Ok(json!({
            "satsPerVbyte": engine.chain_info().feerate,
            "total": txids.len(),
            "transactions": shown.collect::<Result<Value, _>>()?,
            "omitted": omitted,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
struct GetTransaction {
    /// Its id, or a channel point.
    txid: Id,
    /// How many inputs and outputs to skip.
    offset: Option<usize>,
}

impl NetworkTool for GetTransaction {
    const ABOUT: About = About {
        name: "get_transaction",
        toolset: INSPECTION,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Explains a transaction: its purpose (such as funding, commitment or \
            justice), fee and confirmations, whose coins it moves, and what spends its outputs.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let engine = &txn.state.engine;
        let tx = engine.transaction(self.txid.split(':').next().unwrap_or_default())?;
        let mut result = summary(&tx);
        result["height"] = tx.height.into();
        result["confirmations"] =
            tx.height.map_or(0, |at| engine.chain_info().height + 1 - at).into();
        for (key, noun, side) in
            [("inputs", "input", &tx.inputs), ("outputs", "output", &tx.outputs)]
        {
            let (shown, omitted) = page(side, self.offset, PER_PAGE, noun);
            result[key] = shown.iter().map(output).collect();
            if let Some(omitted) = omitted {
                result["omitted"] = omitted.into();
            }
        }
        result["hex"] = (tx.hex.len() <= LONGEST_HEX).then_some(tx.hex).into();
        Ok(result)
    }
}

fn summary(tx: &TransactionInfo) -> Value {
    json!({"txid": tx.txid, "purpose": tx.purpose, "fee": tx.fee_sats, "vbytes": tx.vbytes})
}

fn output(output: &OutputInfo) -> Value {
    json!({
        "outpoint": output.point,
        "sats": output.sats,
        "address": output.address,
        "owner": output.owner,
        "spentBy": output.spent_by,
    })
}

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

impl NetworkTool for GetNodeEvents {
    const ABOUT: About = About {
        name: "get_node_events",
        toolset: INSPECTION,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists what happened to a Lightning node, newest first: channels opened and \
            closed and why, payments, forwards and broadcasts.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = &txn.state.spec.find(Some(Kind::Lightning), &self.node_name)?.name;
        let (key, noun, mut entries): (_, _, Vec<Value>) = if self.log {
            ("log", "line", txn.state.engine.log(name)?.into_iter().map(Value::from).collect())
        } else {
            ("events", "event", txn.state.engine.events(name)?.iter().map(|it| json!(it)).collect())
        };
        entries.reverse();
        let (shown, omitted) = page(&entries, self.offset, PER_PAGE, noun);
        Ok(json!({"nodeName": name, key: shown, "omitted": omitted}))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let node = fleet.spec().find(None, &self.node_name)?;
        if !node.is_daemon() {
            return super::beside_daemons(self, fleet).await;
        }
        let mut lines = fleet.launcher.log(&fleet.deployment, node, LOG_LINES).await;
        lines.reverse();
        let (shown, omitted) = page(&lines, self.offset, PER_PAGE, "line");
        Ok(json!({"nodeName": node.name, "log": shown, "omitted": omitted}))
    }
}
