//! Which answer each path gets.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

use axum::extract::Query;
use axum::http::{Method, StatusCode, Uri};
use bitcoin::consensus::encode::{serialize, serialize_hex};
use bitcoin::hashes::sha256;
use bitcoin::{Amount, Denomination, MerkleBlock, OutPoint, Txid};
use hawser_regtest::Network;
use hawser_regtest::view::{ChainView, TxView, script_hash};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::types::{Block, Outspend, RecentTransaction, Stats, Status, Transaction, Utxo};
use crate::http::Reply;
use crate::json_rpc::RpcError;
use crate::lookup;
use crate::script::{address_of, script_of};
use crate::submit::{Limits, broadcast, submit_package};

const TRANSACTIONS_PER_PAGE: usize = 25;
const MAX_UNCONFIRMED: usize = 50;
const MAX_RECENT: usize = 10;
const MAX_ADDRESS_MATCHES: usize = 10;

/// The reply to a request, or the reply that refuses it.
type Outcome = Result<Reply, Reply>;

pub(super) fn route(network: &mut Network, method: &Method, uri: &Uri, body: &[u8]) -> Outcome {
    let segments: Vec<_> = uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
    match segments.strip_prefix(&["api"]).unwrap_or(&segments) {
        segments if method == Method::GET => get(ChainView::of(network), segments),
        ["tx"] if method == Method::POST => {
            let sent = broadcast(network, &String::from_utf8_lossy(body), Limits::default());
            sent.map(text).map_err(|error| rpc_failure("sendrawtransaction", &error))
        }
        ["txs", "package"] if method == Method::POST => post_package(network, uri, body),
        _ => Err(no_route()),
    }
}

/// The query of `POST /txs/package`, in bitcoind's units.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackageQuery {
    maxfeerate: Option<String>,
    maxburnamount: Option<String>,
}

fn post_package(network: &mut Network, uri: &Uri, body: &[u8]) -> Outcome {
    let Query::<PackageQuery>(query) = Query::try_from_uri(uri).map_err(bad_request)?;
    let amount = |text: Option<String>| {
        let amount = text.map(|text| Amount::from_str_in(&text, Denomination::Bitcoin));
        amount.transpose().map_err(|_| bad_request("Invalid maxfeerate or maxburnamount"))
    };
    let limits = Limits::new(amount(query.maxfeerate)?, amount(query.maxburnamount)?);
    let hexes: Vec<&str> = serde_json::from_slice(body)
        .map_err(|_| bad_request("The body must be a JSON list of transactions in hex"))?;
    let submitted = limits.and_then(|limits| submit_package(network, &hexes, limits));
    submitted.map(data).map_err(|error| rpc_failure("submitpackage", &error))
}

fn rpc_failure(method: &str, error: &RpcError) -> Reply {
    bad_request(format!("{method} RPC error: {}", json!(error)))
}

fn text(text: impl ToString) -> Reply {
    Reply::text(StatusCode::OK, text)
}

fn data(value: impl Serialize) -> Reply {
    Reply::json(StatusCode::OK, json!(value).to_string())
}

fn list(items: impl Iterator<Item: Serialize>) -> Reply {
    data(items.collect::<Vec<_>>())
}

fn bad_request(message: impl ToString) -> Reply {
    Reply::text(StatusCode::BAD_REQUEST, message)
}

fn not_found(message: &str) -> Reply {
    Reply::text(StatusCode::NOT_FOUND, message)
}

fn no_route() -> Reply {
    not_found("endpoint does not exist")
}

fn no_block() -> Reply {
    not_found("Block not found")
}

fn hash<T: FromStr>(segment: &str) -> Result<T, Reply> {
    segment.parse().map_err(|_| bad_request("Invalid hex string"))
}

fn number(segment: &str) -> Result<u32, Reply> {
    segment.parse().map_err(|_| bad_request("Invalid number"))
}

fn get(chain: ChainView<'_>, segments: &[&str]) -> Outcome {
    Ok(match segments {
        ["tx", txid, rest @ ..] => get_transaction(chain, hash(txid)?, rest)?,
        ["block", id, rest @ ..] => get_block(chain, id, rest)?,
        [kind @ ("address" | "scripthash"), id, rest @ ..] => get_script(chain, kind, id, rest)?,
        ["address-prefix", prefix] => addresses_with_prefix(chain, prefix),
        ["block-height", height] => text(chain.block(number(height)?).ok_or_else(no_block)?.hash),
        ["blocks", "tip", "height"] => text(chain.height()),
        ["blocks", "tip", "hash"] => text(chain.tip().hash),
        ["blocks"] => recent_blocks(chain, chain.height())?,
        ["blocks", height] => recent_blocks(chain, number(height)?)?,
        ["mempool"] => {
            let totals = lookup::mempool_totals(chain);
            data(json!({
                "count": totals.count,
                "vsize": totals.vsize,
                "total_fee": totals.fees.to_sat(),
                "fee_histogram": lookup::fee_histogram(chain),
            }))
        }
        ["mempool", "txids"] => list(chain.mempool().map(|it| it.txid)),
        ["mempool", "recent"] => {
            let all: Vec<_> = chain.mempool().collect();
            list(all.into_iter().rev().take(MAX_RECENT).map(|it| RecentTransaction::new(chain, it)))
        }
        ["fee-estimates"] => {
            let targets = (1..=25).chain([144, 504, 1008]);
            data(Value::from_iter(targets.map(|blocks| (blocks.to_string(), chain.feerate()))))
        }
        _ => return Err(no_route()),
    })
}

/// The first addresses, in alphabetical order, that start with `prefix` and were paid in a block.
fn addresses_with_prefix(chain: ChainView<'_>, prefix: &str) -> Reply {
    let blocks = (0..=chain.height()).filter_map(|height| chain.block(height));
    let outputs = blocks.flat_map(|block| block.transactions()).flat_map(|it| &it.tx.output);
    let scripts: HashSet<_> = outputs.map(|output| &output.script_pubkey).collect();
    let addresses = scripts.into_iter().filter_map(|script| address_of(script));
    let matches: BTreeSet<_> = addresses.filter(|address| address.starts_with(prefix)).collect();
    list(matches.into_iter().take(MAX_ADDRESS_MATCHES))
}

fn recent_blocks(chain: ChainView<'_>, newest: u32) -> Outcome {
    chain.block(newest).ok_or_else(no_block)?;
    let blocks = (0..=newest).rev().take(MAX_RECENT).filter_map(|height| chain.block(height));
    Ok(list(blocks.map(|block| Block::new(chain, block))))
}

fn get_transaction(chain: ChainView<'_>, txid: Txid, segments: &[&str]) -> Outcome {
    let found = || chain.transaction(&txid).ok_or_else(|| not_found("Transaction not found"));
    let unconfirmed = || not_found("Transaction not found or is unconfirmed");
    Ok(match segments {
        [] => data(Transaction::new(chain, found()?.tx)),
        ["status"] => data(Status::new(chain, &txid)),
        ["hex"] => text(serialize_hex(found()?.tx)),
        ["raw"] => Reply::binary(serialize(found()?.tx)),
        ["outspend", index] => data(Outspend::new(chain, OutPoint::new(txid, number(index)?))),
        ["outspends"] => list(found()?.output_points().map(|point| Outspend::new(chain, point))),
        ["merkle-proof"] => data(lookup::merkle_proof(chain, &txid).ok_or_else(unconfirmed)?),
        ["merkleblock-proof"] => {
            let block = lookup::full_block(lookup::block_of(chain, &txid).ok_or_else(unconfirmed)?);
            text(serialize_hex(&MerkleBlock::from_block_with_predicate(&block, |id| *id == txid)))
        }
        _ => return Err(no_route()),
    })
}

fn get_block(chain: ChainView<'_>, id: &str, segments: &[&str]) -> Outcome {
    let Some(block) = lookup::block_with_hash(chain, &hash(id)?) else {
        return match segments {
            ["status"] => Ok(data(json!({"in_best_chain": false}))),
            _ => Err(no_block()),
        };
    };
    let txids = || lookup::full_block(block).txdata.into_iter().map(|tx| tx.compute_txid());
    Ok(match segments {
        [] => data(Block::new(chain, block)),
        ["header"] => text(serialize_hex(block.header)),
        ["raw"] => Reply::binary(serialize(&lookup::full_block(block))),
        ["status"] => {
            let next = chain.block(block.height + 1).map(|next| next.hash);
            data(json!({"in_best_chain": true, "height": block.height, "next_best": next}))
        }
        ["txids"] => list(txids()),
        ["txid", index] => {
            let txid = txids().nth(number(index)? as usize);
            text(txid.ok_or_else(|| not_found("tx index out of range"))?)
        }
        ["txs"] | ["txs", _] => {
            let start = segments.get(1).map_or(Ok(0), |start| number(start))? as usize;
            let txs = lookup::full_block(block).txdata;
            if start >= txs.len() {
                return Err(not_found("start index out of range"));
            } else if !start.is_multiple_of(TRANSACTIONS_PER_PAGE) {
                return Err(bad_request("start index must be a multiple of 25"));
            }
            let page = txs.iter().skip(start).take(TRANSACTIONS_PER_PAGE);
            list(page.map(|tx| Transaction::new(chain, tx)))
        }
        _ => return Err(no_route()),
    })
}

/// Answers below `/address/ID` or `/scripthash/ID`. `kind` is the first of those segments.
fn get_script(chain: ChainView<'_>, kind: &str, id: &str, segments: &[&str]) -> Outcome {
    let script: sha256::Hash = if kind == "address" {
        script_hash(&script_of(id).ok_or_else(|| bad_request("Invalid Bitcoin address"))?)
    } else {
        hash(id)?
    };
    let newest_first = lookup::history(chain, script).into_iter().rev();
    let (confirmed, unconfirmed): (Vec<_>, Vec<_>) =
        newest_first.partition(|it| lookup::is_confirmed(chain, &it.txid));
    let show = |it: &TxView<'_>| Transaction::new(chain, it.tx);
    let mempool_page = unconfirmed.iter().take(MAX_UNCONFIRMED).map(show);
    let chain_page = |start| confirmed.iter().skip(start).take(TRANSACTIONS_PER_PAGE).map(show);
    Ok(match segments {
        [] => data(json!({
            kind: id,
            "chain_stats": Stats::new(chain, script, &confirmed),
            "mempool_stats": Stats::new(chain, script, &unconfirmed),
        })),
        ["txs"] => list(mempool_page.chain(chain_page(0))),
        ["txs", "mempool"] => list(mempool_page),
        ["txs", "chain"] => list(chain_page(0)),
        ["txs", "chain", last_seen] => {
            let last_seen: Txid = hash(last_seen)?;
            let index = confirmed.iter().position(|it| it.txid == last_seen);
            list(chain_page(index.map_or(confirmed.len(), |index| index + 1)))
        }
        ["utxo"] => {
            let unspent = chain.outputs_to(script).filter(|point| chain.spender(point).is_none());
            list(unspent.filter_map(|point| Utxo::new(chain, point)))
        }
        _ => return Err(no_route()),
    })
}
