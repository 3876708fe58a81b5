//! The methods about transactions, the mempool and fees.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::hex::DisplayHex;
use bitcoin::{Amount, OutPoint, Script, Transaction, TxIn, Txid};
use serde::Deserialize;
use serde_json::{Value, json};

use super::super::lookup::{address_of, decode_transaction, rejection_fault, script_kind};
use super::super::{Fault, merged};
use super::{Answer, Arguments, INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER, RELAY_FEE};
use crate::chain::{Chain, KnownTx, Rejection};

pub(in super::super) const NO_TRANSACTION: &str = "No such mempool or blockchain transaction";
const LARGEST_PACKAGE: usize = 25;

#[derive(Deserialize)]
struct Prevout<'a> {
    txid: &'a str,
    vout: u32,
}

pub(super) fn answer(chain: &mut Chain, method: &str, arguments: Arguments<'_>) -> Answer {
    Ok(Some(match method {
        "sendrawtransaction" => {
            chain.broadcast(arguments.required(0, "hexstring")?)?.to_string().into()
        }
        "decoderawtransaction" => {
            transaction(&decode_transaction(arguments.required(0, "hexstring")?)?)
        }
        "testmempoolaccept" => test_accept(chain, &package(arguments, "rawtxs")?),
        "submitpackage" => submit_package(chain, &package(arguments, "package")?),
        "getrawtransaction" => {
            let known = chain.transaction(&arguments.hash(0, "txid")?);
            let known = known.ok_or_else(|| Fault::new(INVALID_ADDRESS_OR_KEY, NO_TRANSACTION))?;
            match arguments.verbosity(1, 0)? {
                ..=0 => serialize_hex(&*known.tx).into(),
                _ => placed_transaction(chain, known),
            }
        }
        "getrawmempool" => match arguments.verbosity(0, 0)? {
            ..=0 => chain.unconfirmed().map(|known| known.txid.to_string()).collect(),
            _ => chain
                .unconfirmed()
                .map(|it| (it.txid.to_string(), mempool_entry(chain, it)))
                .collect(),
        },
        "getmempoolentry" => {
            let txid: Txid = arguments.hash(0, "txid")?;
            let known = chain.transaction(&txid).filter(|_| chain.place(&txid).is_none());
            let absent = || Fault::new(INVALID_ADDRESS_OR_KEY, "Transaction not in mempool");
            mempool_entry(chain, known.ok_or_else(absent)?)
        }
        "getmempoolinfo" => json!({
            "loaded": true,
            "size": chain.unconfirmed().count(),
            "bytes": chain.unconfirmed().map(|known| known.tx.vsize()).sum::<usize>(),
            "usage": chain.unconfirmed().map(|known| known.tx.total_size()).sum::<usize>(),
            "total_fee": chain.unconfirmed().map(|it| chain.fee(&it.tx)).sum::<Amount>().to_btc(),
            "maxmempool": 300_000_000,
            "mempoolminfee": RELAY_FEE.to_btc(),
            "minrelaytxfee": RELAY_FEE.to_btc(),
            "incrementalrelayfee": RELAY_FEE.to_btc(),
            "unbroadcastcount": 0,
            "fullrbf": true,
        }),
        "gettxout" => {
            let point = OutPoint::new(arguments.hash(0, "txid")?, arguments.required(1, "n")?);
            let with_mempool = arguments.optional(2, "include_mempool")?.unwrap_or(true);
            unspent_output(chain, point, with_mempool).into()
        }
        "gettxspendingprevout" => {
            let outputs: Vec<Prevout<'_>> = arguments.required(0, "outputs")?;
            outputs.iter().map(|output| spending(chain, output)).collect::<Result<_, _>>()?
        }
        "estimatesmartfee" => {
            let target: i64 = arguments.required(0, "conf_target")?;
            if !(1..=1008).contains(&target) {
                return Err(Fault::new(
                    INVALID_PARAMETER,
                    "Invalid conf_target, must be between 1 and 1008",
                ));
            }
            json!({"feerate": Amount::from_sat(chain.feerate() * 1000).to_btc(), "blocks": target.max(2)})
        }
        _ => return Ok(None),
    }))
}

fn package(arguments: Arguments<'_>, name: &str) -> Result<Vec<Transaction>, Fault> {
    let txs: Vec<&str> = arguments.required(0, name)?;
    if !(1..=LARGEST_PACKAGE).contains(&txs.len()) {
        return Err(Fault::new(
            INVALID_PARAMETER,
            "Array must contain between 1 and 25 transactions.",
        ));
    }
    txs.into_iter().map(decode_transaction).collect()
}

fn test_accept(chain: &Chain, txs: &[Transaction]) -> Value {
    let outcome = chain.would_admit(txs);
    let verdict = |(index, tx): (usize, &Transaction)| {
        let txid = tx.compute_txid();
        let verdict = match &outcome {
            Ok(fees) => {
                json!({"allowed": true, "vsize": tx.vsize(), "fees": {"base": fees[index].to_btc()}})
            }
            Err(rejection) => {
                let reason = match rejection {
                    Rejection::Duplicate if chain.place(&txid).is_some() => {
                        "txn-already-known".into()
                    }
                    Rejection::Duplicate => "txn-already-in-mempool".into(),
                    Rejection::MissingInput(_) => "missing-inputs".into(),
                    other => rejection_fault(other).message,
                };
                json!({"allowed": false, "reject-reason": reason})
            }
        };
        merged(json!({"txid": txid.to_string(), "wtxid": tx.compute_wtxid().to_string()}), verdict)
    };
    txs.iter().enumerate().map(verdict).collect()
}

fn submit_package(chain: &mut Chain, txs: &[Transaction]) -> Value {
    let before: Vec<_> = chain.unconfirmed().map(|known| known.txid).collect();
    let error = chain.submit_package(txs.to_vec()).err().map(|it| rejection_fault(&it).message);
    let results = txs.iter().map(|tx| {
        let txid = tx.compute_txid();
        let result = match chain.transaction(&txid) {
            Some(_) => json!({"txid": txid.to_string(), "vsize": tx.vsize(), "fees": {"base": chain.fee(tx).to_btc()}}),
            None => json!({"txid": txid.to_string(), "error": error}),
        };
        (tx.compute_wtxid().to_string(), result)
    });
    let replaced = before.iter().filter(|txid| chain.transaction(txid).is_none());
    json!({
        "package_msg": if error.is_some() { "transaction failed" } else { "success" },
        "tx-results": results.collect::<Value>(),
        "replaced-transactions": replaced.map(Txid::to_string).collect::<Value>(),
    })
}

fn spending(chain: &Chain, Prevout { txid, vout }: &Prevout<'_>) -> Result<Value, Fault> {
    let invalid = |_| Fault::new(INVALID_PARAMETER, "txid must be 64 hexadecimal digits");
    let mut view = json!({"txid": txid, "vout": vout});
    if let Some(spender) =
        chain.unconfirmed_spender(&OutPoint::new(txid.parse().map_err(invalid)?, *vout))
    {
        view["spendingtxid"] = spender.txid.to_string().into();
    }
    Ok(view)
}

fn unspent_output(chain: &Chain, point: OutPoint, with_mempool: bool) -> Option<Value> {
    let counts = |txid: Txid| with_mempool || chain.place(&txid).is_some();
    let is_there = counts(point.txid) && !chain.spender(&point).is_some_and(counts);
    let coin =
        chain.coin(&point).filter(|coin| is_there && !coin.output.script_pubkey.is_op_return())?;
    Some(json!({
        "bestblock": chain.tip().hash.to_string(),
        "confirmations": chain.height() + 1 - coin.height,
        "value": coin.output.value.to_btc(),
        "scriptPubKey": script(&coin.output.script_pubkey),
        "coinbase": coin.is_coinbase,
    }))
}

fn mempool_entry(chain: &Chain, known: &KnownTx) -> Value {
    let parents = |known: &KnownTx| chain.unconfirmed_parents(known).into_iter().collect();
    let children = |known: &KnownTx| {
        let mut spenders: Vec<_> =
            known.outputs().filter_map(|(it, _)| chain.spender(&it)).collect();
        spenders.sort_unstable();
        spenders.dedup();
        spenders
    };
    let (ancestors, descendants) = (family(chain, known, parents), family(chain, known, children));
    let size = |txs: &[&KnownTx]| txs.iter().map(|it| it.tx.vsize()).sum::<usize>();
    let fee = |txs: &[&KnownTx]| txs.iter().map(|it| chain.fee(&it.tx)).sum::<Amount>().to_btc();
    let listed = |txids: Vec<Txid>| txids.iter().map(Txid::to_string).collect::<Value>();
    json!({
        "vsize": known.tx.vsize(),
        "weight": known.tx.weight().to_wu(),
        "time": chain.arrival(&known.txid),
        "height": chain.height(),
        "descendantcount": descendants.len(),
        "descendantsize": size(&descendants),
        "ancestorcount": ancestors.len(),
        "ancestorsize": size(&ancestors),
        "wtxid": known.tx.compute_wtxid().to_string(),
        "fees": {"base": fee(&[known]), "modified": fee(&[known]), "ancestor": fee(&ancestors), "descendant": fee(&descendants)},
        "depends": listed(parents(known)),
        "spentby": listed(children(known)),
        "bip125-replaceable": ancestors.iter().any(|it| it.tx.is_explicitly_rbf()),
        "unbroadcast": false,
    })
}

/// `first` and all that `relatives` leads to.
fn family<'a>(
    chain: &'a Chain,
    first: &'a KnownTx,
    relatives: impl Fn(&KnownTx) -> Vec<Txid>,
) -> Vec<&'a KnownTx> {
    let (mut found, mut seen, mut next) = (vec![first], std::collections::HashSet::new(), 0);
    while let Some(member) = found.get(next) {
        let new = relatives(member).into_iter().filter(|txid| seen.insert(*txid));
        found.extend(new.filter_map(|txid| chain.transaction(&txid)));
        next += 1;
    }
    found
}

/// With its bytes and, if it has one, its block.
pub(in super::super) fn placed_transaction(chain: &Chain, known: &KnownTx) -> Value {
    let view = merged(transaction(&known.tx), json!({"hex": serialize_hex(&*known.tx)}));
    let place = chain.block_of(&known.txid).map(|block| {
        json!({
            "blockhash": block.hash.to_string(),
            "confirmations": chain.depth(block),
            "time": block.header.time,
            "blocktime": block.header.time,
        })
    });
    merged(view, place.into())
}

pub(super) fn transaction(tx: &Transaction) -> Value {
    let outputs = tx.output.iter().enumerate().map(|(n, output)| {
        json!({"value": output.value.to_btc(), "n": n, "scriptPubKey": script(&output.script_pubkey)})
    });
    json!({
        "txid": tx.compute_txid().to_string(),
        "hash": tx.compute_wtxid().to_string(),
        "version": tx.version.0.cast_unsigned(),
        "size": tx.total_size(),
        "vsize": tx.vsize(),
        "weight": tx.weight().to_wu(),
        "locktime": tx.lock_time.to_consensus_u32(),
        "vin": tx.input.iter().map(input).collect::<Value>(),
        "vout": outputs.collect::<Value>(),
    })
}

fn input(input: &TxIn) -> Value {
    let (point, script) = (input.previous_output, &input.script_sig);
    let mut view = if point.is_null() {
        json!({"coinbase": script.to_hex_string()})
    } else {
        let script = json!({"asm": script.to_asm_string(), "hex": script.to_hex_string()});
        json!({"txid": point.txid.to_string(), "vout": point.vout, "scriptSig": script})
    };
    if !input.witness.is_empty() {
        view["txinwitness"] = input.witness.iter().map(|item| item.to_lower_hex_string()).collect();
    }
    merged(view, json!({"sequence": input.sequence.0}))
}

fn script(script: &Script) -> Value {
    let view = json!({"asm": script.to_asm_string(), "hex": script.to_hex_string(), "type": script_kind(script).0});
    merged(view, address_of(script).map(|address| json!({"address": address})).into())
}
