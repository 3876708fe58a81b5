//! The methods that read the mempool, add to it, or estimate fees.

use std::collections::{BTreeSet, HashSet};

use bitcoin::{Amount, OutPoint, Transaction, Txid};
use hawser_regtest::Network;
use hawser_regtest::view::{self, ChainView, Rejection, TxView};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::{Arguments, Methods};
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::submit::{RELAY_FEE, broadcast, decode_transaction, rejection_error};

const MAX_PACKAGE: usize = 25;

pub(super) fn register(methods: &mut Methods) {
    methods.add("sendrawtransaction", &["hexstring", "maxfeerate", "maxburnamount"], |call| {
        Ok(json!(broadcast(call.network, call.arguments.required("hexstring")?)?))
    });
    methods.add("testmempoolaccept", &["rawtxs", "maxfeerate"], |call| {
        let chain = call.chain();
        Ok(test_accept(chain, &package(call.arguments, "rawtxs")?))
    });
    methods.add("submitpackage", &["package", "maxfeerate", "maxburnamount"], |call| {
        Ok(submit_package(call.network, &package(call.arguments, "package")?))
    });
    methods.add("getrawmempool", &["verbose", "mempool_sequence"], |call| {
        let chain = call.chain();
        Ok(match call.arguments.verbosity("verbose", 0)? {
            ..=0 => chain.mempool().map(|it| it.txid.to_string()).collect::<Value>(),
            _ => chain.mempool().map(|it| (it.txid.to_string(), entry(chain, it))).collect(),
        })
    });
    methods.add("getmempoolentry", &["txid"], |call| {
        let chain = call.chain();
        Ok({
            let txid: Txid = call.arguments.hash("txid")?;
            let found = chain.transaction(&txid).filter(|_| !lookup::is_confirmed(chain, &txid));
            let absent = || RpcError::new(INVALID_ADDRESS_OR_KEY, "Transaction not in mempool");
            entry(chain, found.ok_or_else(absent)?)
        })
    });
    methods.add("getmempoolinfo", &[], |call| {
        let chain = call.chain();
        Ok({
            let totals = lookup::mempool_totals(chain);
            json!({
                "loaded": true,
                "size": totals.count,
                "bytes": totals.vsize,
                "usage": totals.size,
                "total_fee": totals.fees.to_btc(),
                "maxmempool": 300_000_000,
                "mempoolminfee": RELAY_FEE.to_btc(),
                "minrelaytxfee": RELAY_FEE.to_btc(),
                "incrementalrelayfee": RELAY_FEE.to_btc(),
                "unbroadcastcount": 0,
                "fullrbf": true,
            })
        })
    });
    methods.add("gettxspendingprevout", &["outputs"], |call| {
        let chain = call.chain();
        Ok({
            let mut outputs: Vec<Prevout<'_>> = call.arguments.required("outputs")?;
            outputs.iter_mut().try_for_each(|output| output.find_spender(chain))?;
            json!(outputs)
        })
    });
    methods.add("estimatesmartfee", &["conf_target", "estimate_mode"], |call| {
        let chain = call.chain();
        Ok({
            let target: i64 = call.arguments.required("conf_target")?;
            if !(1..=1008).contains(&target) {
                let message = "Invalid conf_target, must be between 1 and 1008";
                return Err(RpcError::new(INVALID_PARAMETER, message));
            }
            json!({"feerate": lookup::fee_estimate(chain).to_btc(), "blocks": target.max(2)})
        })
    });
}

/// An output that a client asks about, and the mempool transaction that spends it.
#[derive(Deserialize, Serialize)]
struct Prevout<'a> {
    txid: &'a str,
    vout: u32,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    spendingtxid: Option<Txid>,
}

impl Prevout<'_> {
    fn find_spender(&mut self, chain: ChainView<'_>) -> Result<(), RpcError> {
        let invalid = |_| RpcError::new(INVALID_PARAMETER, "txid must be 64 hexadecimal digits");
        let point = OutPoint::new(self.txid.parse().map_err(invalid)?, self.vout);
        self.spendingtxid = chain.spender(&point).filter(|txid| !lookup::is_confirmed(chain, txid));
        Ok(())
    }
}

/// The transactions in the first parameter, which is called `name`.
fn package(arguments: Arguments<'_>, name: &str) -> Result<Vec<Transaction>, RpcError> {
    let txs: Vec<&str> = arguments.required(name)?;
    if !(1..=MAX_PACKAGE).contains(&txs.len()) {
        let message = "Array must contain between 1 and 25 transactions.";
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    txs.into_iter().map(decode_transaction).collect()
}

fn test_accept(chain: ChainView<'_>, txs: &[Transaction]) -> Value {
    let allowed = |(tx, fee): (&Transaction, Amount)| {
        json!({
            "txid": tx.compute_txid(),
            "wtxid": tx.compute_wtxid(),
            "allowed": true,
            "vsize": tx.vsize(),
            "fees": {"base": fee.to_btc()},
        })
    };
    let refused = |tx: &Transaction, rejection: &Rejection| {
        let txid = tx.compute_txid();
        let reason = match rejection {
            Rejection::Duplicate if lookup::is_confirmed(chain, &txid) => {
                "txn-already-known".into()
            }
            Rejection::Duplicate => "txn-already-in-mempool".into(),
            Rejection::MissingInput(_) => "missing-inputs".into(),
            other => rejection_error(other).message,
        };
        json!({"txid": txid, "wtxid": tx.compute_wtxid(), "allowed": false, "reject-reason": reason})
    };
    match chain.test_accept(txs) {
        Ok(fees) => txs.iter().zip(fees).map(allowed).collect(),
        Err(rejection) => txs.iter().map(|tx| refused(tx, &rejection)).collect(),
    }
}

fn submit_package(network: &mut Network, txs: &[Transaction]) -> Value {
    let before: Vec<_> = ChainView::of(network).mempool().map(|it| it.txid).collect();
    let rejection = view::submit_package(network, txs.to_vec()).err();
    let error = rejection.map(|rejection| rejection_error(&rejection).message);
    let chain = ChainView::of(network);
    let results = txs.iter().map(|tx| {
        let txid = tx.compute_txid();
        let fees = json!({"base": lookup::fee(chain, tx).to_btc()});
        let result = match chain.transaction(&txid) {
            Some(_) => json!({"txid": txid, "vsize": tx.vsize(), "fees": fees}),
            None => json!({"txid": txid, "error": error}),
        };
        (tx.compute_wtxid().to_string(), result)
    });
    let replaced: Vec<_> = before.iter().filter(|txid| chain.transaction(txid).is_none()).collect();
    json!({
        "package_msg": if error.is_some() { "transaction failed" } else { "success" },
        "tx-results": results.collect::<Value>(),
        "replaced-transactions": replaced,
    })
}

/// What `getmempoolentry` says of a transaction.
fn entry(chain: ChainView<'_>, own: TxView<'_>) -> Value {
    let parents = |of: TxView<'_>| lookup::unconfirmed_parents(chain, of);
    let children =
        |of: TxView<'_>| of.output_points().filter_map(|it| chain.spender(&it)).collect();
    let ancestors = reachable(chain, own, parents);
    let descendants = reachable(chain, own, children);
    let size = |txs: &[TxView<'_>]| txs.iter().map(|it| it.tx.vsize()).sum::<usize>();
    let fee = |txs: &[TxView<'_>]| {
        txs.iter().map(|it| lookup::fee(chain, it.tx)).sum::<Amount>().to_btc()
    };
    json!({
        "vsize": own.tx.vsize(),
        "weight": own.tx.weight().to_wu(),
        "time": chain.mempool_time(&own.txid),
        "height": chain.height(),
        "descendantcount": descendants.len(),
        "descendantsize": size(&descendants),
        "ancestorcount": ancestors.len(),
        "ancestorsize": size(&ancestors),
        "wtxid": own.tx.compute_wtxid(),
        "fees": {
            "base": fee(&[own]),
            "modified": fee(&[own]),
            "ancestor": fee(&ancestors),
            "descendant": fee(&descendants),
        },
        "depends": parents(own),
        "spentby": children(own),
        "bip125-replaceable": ancestors.iter().any(|it| it.tx.is_explicitly_rbf()),
        "unbroadcast": false,
    })
}

/// `first` and every transaction that is reached from it by following `neighbours`.
fn reachable<'a>(
    chain: ChainView<'a>,
    first: TxView<'a>,
    neighbours: impl Fn(TxView<'_>) -> BTreeSet<Txid>,
) -> Vec<TxView<'a>> {
    let mut found = vec![first];
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(&member) = found.get(next) {
        let unseen = neighbours(member).into_iter().filter(|txid| seen.insert(*txid));
        found.extend(unseen.filter_map(|txid| chain.transaction(&txid)));
        next += 1;
    }
    found
}
