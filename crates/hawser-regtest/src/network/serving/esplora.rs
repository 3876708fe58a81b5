//! The routes of the Esplora API.

use std::str::FromStr;

use bitcoin::consensus::encode::{serialize, serialize_hex};
use bitcoin::hashes::sha256;
use bitcoin::{MerkleBlock, OutPoint, Txid};
use serde_json::{Value, json};

use super::esplora_views as views;
use super::lookup::script_of;
use crate::Network;
use crate::chain::{Chain, KnownTx, script_hash};

const TRANSACTIONS_PER_PAGE: usize = 25;
const MOST_UNCONFIRMED: usize = 50;
const MOST_RECENT: usize = 10;

/// An HTTP response of the Esplora API.
pub struct EsploraReply {
    /// Its status code.
    pub status: u16,
    /// Its media type.
    pub content_type: &'static str,
    /// Its body.
    pub body: Vec<u8>,
}

type Outcome = Result<EsploraReply, EsploraReply>;

impl EsploraReply {
    /// The answer to a request for `path`, which may start with `/api`.
    pub fn to(network: &mut Network, method: &str, path: &str, body: &[u8]) -> Self {
        let steps: Vec<_> = path.split('/').filter(|step| !step.is_empty()).collect();
        let outcome = match (method, steps.strip_prefix(&["api"]).unwrap_or(&steps)) {
            ("GET", steps) => get(&network.chain, steps),
            ("POST", ["tx"]) => (network.chain.broadcast(&String::from_utf8_lossy(body)))
                .map(|txid| text(200, txid))
                .map_err(|fault| {
                    text(400, format!("sendrawtransaction RPC error: {}", fault.to_json()))
                }),
            _ => Err(no_route()),
        };
        outcome.unwrap_or_else(|refusal| refusal)
    }
}

fn text(status: u16, text: impl ToString) -> EsploraReply {
    EsploraReply { status, content_type: "text/plain", body: text.to_string().into_bytes() }
}

fn data(value: Value) -> EsploraReply {
    EsploraReply { content_type: "application/json", ..text(200, value) }
}

fn binary(body: Vec<u8>) -> EsploraReply {
    EsploraReply { status: 200, content_type: "application/octet-stream", body }
}

fn no_route() -> EsploraReply {
    text(404, "endpoint does not exist")
}

fn no_block() -> EsploraReply {
    text(404, "Block not found")
}

fn hash<T: FromStr>(step: &str) -> Result<T, EsploraReply> {
    step.parse().map_err(|_| text(400, "Invalid hex string"))
}

fn number(step: &str) -> Result<u32, EsploraReply> {
    step.parse().map_err(|_| text(400, "Invalid number"))
}

fn get(chain: &Chain, steps: &[&str]) -> Outcome {
    Ok(match steps {
        ["tx", txid, rest @ ..] => about_transaction(chain, hash(txid)?, rest)?,
        ["block", id, rest @ ..] => about_block(chain, id, rest)?,
        ["address", address, rest @ ..] => {
            let script = script_of(address).ok_or_else(|| text(400, "Invalid Bitcoin address"))?;
            about_script(chain, script_hash(&script), ("address", address), rest)?
        }
        ["scripthash", id, rest @ ..] => about_script(chain, hash(id)?, ("scripthash", id), rest)?,
        ["block-height", height] => {
            text(200, chain.block(number(height)?).ok_or_else(no_block)?.hash)
        }
        ["blocks", "tip", "height"] => text(200, chain.height()),
        ["blocks", "tip", "hash"] => text(200, chain.tip().hash),
        ["blocks"] => recent_blocks(chain, chain.height())?,
        ["blocks", height] => recent_blocks(chain, number(height)?)?,
        ["mempool"] => data(json!({
            "count": chain.unconfirmed().count(),
            "vsize": chain.unconfirmed().map(|known| known.tx.vsize()).sum::<usize>(),
            "total_fee": chain.unconfirmed().map(|known| chain.fee(&known.tx).to_sat()).sum::<u64>(),
            "fee_histogram": chain.fee_histogram(),
        })),
        ["mempool", "txids"] => data(chain.unconfirmed().map(|it| it.txid.to_string()).collect()),
        ["mempool", "recent"] => {
            let waiting: Vec<_> = chain.unconfirmed().collect();
            let recent = waiting.into_iter().rev().take(MOST_RECENT);
            data(recent.map(|known| views::overview(chain, known)).collect())
        }
        ["fee-estimates"] => {
            let targets = (1..=25).chain([144, 504, 1008]);
            data(targets.map(|blocks| (blocks.to_string(), chain.feerate())).collect())
        }
        _ => return Err(no_route()),
    })
}

fn recent_blocks(chain: &Chain, newest: u32) -> Outcome {
    chain.block(newest).ok_or_else(no_block)?;
    let blocks = (0..=newest).rev().take(MOST_RECENT).filter_map(|height| chain.block(height));
    Ok(data(blocks.map(|block| views::block(chain, block)).collect()))
}

fn about_transaction(chain: &Chain, txid: Txid, steps: &[&str]) -> Outcome {
    let known = || chain.transaction(&txid).ok_or_else(|| text(404, "Transaction not found"));
    let unconfirmed = || text(404, "Transaction not found or is unconfirmed");
    Ok(match steps {
        [] => data(views::transaction(chain, &known()?.tx)),
        ["status"] => data(views::status(chain, &txid)),
        ["hex"] => text(200, serialize_hex(&*known()?.tx)),
        ["raw"] => binary(serialize(&*known()?.tx)),
        ["outspend", index] => data(views::outspend(chain, OutPoint::new(txid, number(index)?))),
        ["outspends"] => {
            data(known()?.outputs().map(|(point, _)| views::outspend(chain, point)).collect())
        }
        ["merkle-proof"] => {
            let ((height, index), block) =
                chain.place(&txid).zip(chain.block_of(&txid)).ok_or_else(unconfirmed)?;
            data(
                json!({"block_height": height, "merkle": block.merkle_branch(index), "pos": index}),
            )
        }
        ["merkleblock-proof"] => {
            let block = chain.block_of(&txid).ok_or_else(unconfirmed)?.whole();
            text(
                200,
                serialize_hex(&MerkleBlock::from_block_with_predicate(&block, |id| *id == txid)),
            )
        }
        _ => return Err(no_route()),
    })
}

fn about_block(chain: &Chain, id: &str, steps: &[&str]) -> Outcome {
    let Some(block) = chain.block_with_hash(&hash(id)?) else {
        return match steps {
            ["status"] => Ok(data(json!({"in_best_chain": false}))),
            _ => Err(no_block()),
        };
    };
    let txids = || block.whole().txdata.into_iter().map(|tx| tx.compute_txid().to_string());
    Ok(match steps {
        [] => data(views::block(chain, block)),
        ["header"] => text(200, serialize_hex(&block.header)),
        ["raw"] => binary(serialize(&block.whole())),
        ["status"] => {
            let next = chain.block(block.height + 1).map(|next| next.hash.to_string());
            data(json!({"in_best_chain": true, "height": block.height, "next_best": next}))
        }
        ["txids"] => data(txids().collect()),
        ["txid", index] => {
            let txid = txids().nth(number(index)? as usize);
            text(200, txid.ok_or_else(|| text(404, "tx index out of range"))?)
        }
        ["txs"] | ["txs", _] => {
            let start = steps.get(1).map_or(Ok(0), |start| number(start))? as usize;
            let txs = block.whole().txdata;
            if start >= txs.len() {
                return Err(text(404, "start index out of range"));
            } else if !start.is_multiple_of(TRANSACTIONS_PER_PAGE) {
                return Err(text(400, "start index must be a multiple of 25"));
            }
            let page = txs.iter().skip(start).take(TRANSACTIONS_PER_PAGE);
            data(page.map(|tx| views::transaction(chain, tx)).collect())
        }
        _ => return Err(no_route()),
    })
}

fn about_script(
    chain: &Chain,
    script: sha256::Hash,
    (field, label): (&str, &str),
    steps: &[&str],
) -> Outcome {
    let newest_first = chain.history(script).into_iter().rev();
    let (confirmed, mut waiting): (Vec<_>, Vec<_>) =
        newest_first.partition(|known| chain.place(&known.txid).is_some());
    let counts = (confirmed.len(), waiting.len());
    waiting.truncate(MOST_UNCONFIRMED);
    let page = |start: usize| confirmed.iter().copied().skip(start).take(TRANSACTIONS_PER_PAGE);
    let list = |txs: Vec<&KnownTx>| {
        data(txs.iter().map(|known| views::transaction(chain, &known.tx)).collect())
    };
    Ok(match steps {
        [] => data(json!({
            field: label,
            "chain_stats": views::totals(chain, script, true, counts.0),
            "mempool_stats": views::totals(chain, script, false, counts.1),
        })),
        ["txs"] => list(waiting.into_iter().chain(page(0)).collect()),
        ["txs", "mempool"] => list(waiting),
        ["txs", "chain"] => list(page(0).collect()),
        ["txs", "chain", last] => {
            let last: Txid = hash(last)?;
            let seen = confirmed.iter().position(|known| known.txid == last);
            list(page(seen.map_or(confirmed.len(), |index| index + 1)).collect())
        }
        ["utxo"] => {
            let unspent = chain.outputs_to(script).filter(|point| chain.spender(point).is_none());
            data(unspent.filter_map(|point| views::coin(chain, point)).collect())
        }
        _ => return Err(no_route()),
    })
}
