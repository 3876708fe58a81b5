//! The methods about one script: its history, balance and unspent outputs.

use bitcoin::Txid;
use bitcoin::hashes::{Hash, sha256};
use hawser_regtest::view::{ChainView, TxView};
use serde::Serialize;
use serde_json::{Value, json};

use super::arguments::unknown_method;
use crate::json_rpc::RpcError;
use crate::lookup;

/// Answers `blockchain.scripthash.METHOD`.
pub(super) fn call(
    chain: ChainView<'_>,
    method: &str,
    script: sha256::Hash,
) -> Result<Value, RpcError> {
    Ok(match method {
        "get_history" => json!(Vec::from_iter(history(chain, script))),
        "get_mempool" => json!(Vec::from_iter(history(chain, script).filter(|it| it.height <= 0))),
        "get_balance" => json!(balance(chain, script)),
        "listunspent" => json!(unspent(chain, script)),
        _ => return Err(unknown_method()),
    })
}

/// The hash of a script's history, by which a client notices a change. `None` if it has none.
pub(super) fn status(chain: ChainView<'_>, script: sha256::Hash) -> Option<sha256::Hash> {
    let entry = |it: TxView<'_>| format!("{}:{}:", it.txid, listed_height(chain, it));
    let text: String = lookup::history(chain, script).into_iter().map(entry).collect();
    (!text.is_empty()).then(|| sha256::Hash::hash(text.as_bytes()))
}

/// A transaction's height. In the mempool that is 0, or -1 if one of its parents is there too.
fn listed_height(chain: ChainView<'_>, tx: TxView<'_>) -> i64 {
    match chain.position(&tx.txid) {
        Some(position) => position.height.into(),
        None if lookup::unconfirmed_parents(chain, tx).is_empty() => 0,
        None => -1,
    }
}

#[derive(Serialize)]
struct HistoryEntry {
    tx_hash: Txid,
    height: i64,
    /// Given only in the mempool.
    #[serde(skip_serializing_if = "Option::is_none")]
    fee: Option<u64>,
}

fn history(chain: ChainView<'_>, script: sha256::Hash) -> impl Iterator<Item = HistoryEntry> {
    lookup::history(chain, script).into_iter().map(move |it| {
        let height = listed_height(chain, it);
        let fee = (height <= 0).then(|| lookup::fee(chain, it.tx).to_sat());
        HistoryEntry { tx_hash: it.txid, height, fee }
    })
}

#[derive(Default, Serialize)]
struct Balance {
    confirmed: i64,
    /// The change that the mempool makes, which may be negative.
    unconfirmed: i64,
}

fn balance(chain: ChainView<'_>, script: sha256::Hash) -> Balance {
    let mut balance = Balance::default();
    let mut add = |txid: Txid, sats: i64| match lookup::is_confirmed(chain, &txid) {
        true => balance.confirmed += sats,
        false => balance.unconfirmed += sats,
    };
    for point in chain.outputs_to(script) {
        let Some(output) = chain.output(&point) else { continue };
        let sats = output.value.to_sat().cast_signed();
        add(point.txid, sats);
        if let Some(spender) = chain.spender(&point) {
            add(spender, -sats);
        }
    }
    balance
}

#[derive(Serialize)]
struct Unspent {
    tx_hash: Txid,
    tx_pos: u32,
    /// 0 in the mempool.
    height: u32,
    value: u64,
}

fn unspent(chain: ChainView<'_>, script: sha256::Hash) -> Vec<Unspent> {
    let mut points: Vec<_> =
        chain.outputs_to(script).filter(|point| chain.spender(point).is_none()).collect();
    points.sort_by_key(|point| chain.position(&point.txid).unwrap_or(lookup::IN_MEMPOOL));
    let entries = points.into_iter().filter_map(|point| {
        Some(Unspent {
            tx_hash: point.txid,
            tx_pos: point.vout,
            height: chain.position(&point.txid).map_or(0, |position| position.height),
            value: chain.output(&point)?.value.to_sat(),
        })
    });
    entries.collect()
}
