//! The methods about blocks.

use bitcoin::consensus::encode::serialize_hex;
use serde_json::{Value, json};

use super::super::{Fault, merged};
use super::transactions::transaction;
use super::{Answer, Arguments, INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use crate::chain::{Chain, StoredBlock};

pub(super) fn answer(chain: &Chain, method: &str, arguments: Arguments<'_>) -> Answer {
    let tip = chain.tip();
    let named_block = || {
        let hash = arguments.hash(0, "blockhash")?;
        let block = chain.block_with_hash(&hash).or_else(|| chain.stale_block(&hash));
        block.ok_or_else(|| Fault::new(INVALID_ADDRESS_OR_KEY, "Block not found"))
    };
    Ok(Some(match method {
        "getblockcount" => tip.height.into(),
        "getbestblockhash" => tip.hash.to_string().into(),
        "getdifficulty" => tip.header.difficulty_float().into(),
        "getblockchaininfo" => json!({
            "chain": "regtest",
            "blocks": tip.height,
            "headers": tip.height,
            "bestblockhash": tip.hash.to_string(),
            "difficulty": tip.header.difficulty_float(),
            "time": tip.header.time,
            "mediantime": chain.median_time(tip.height),
            "verificationprogress": 1,
            "initialblockdownload": false,
            "chainwork": chain_work(tip),
            "size_on_disk": 0,
            "pruned": false,
            "warnings": [],
        }),
        "getchaintips" => {
            json!([{"height": tip.height, "hash": tip.hash.to_string(), "branchlen": 0, "status": "active"}])
        }
        "getdeploymentinfo" => {
            let names = ["bip34", "bip66", "bip65", "csv", "segwit", "taproot"];
            let active =
                names.map(|name| (name, json!({"type": "buried", "active": true, "height": 0})));
            json!({"hash": tip.hash.to_string(), "height": tip.height, "deployments": Value::from_iter(active)})
        }
        "getindexinfo" => json!({"txindex": {"synced": true, "best_block_height": tip.height}}),
        "getblockhash" => {
            let height = u32::try_from(arguments.required::<i64>(0, "height")?).ok();
            let block = height.and_then(|height| chain.block(height));
            block
                .ok_or_else(|| Fault::new(INVALID_PARAMETER, "Block height out of range"))?
                .hash
                .to_string()
                .into()
        }
        "getblockheader" => match arguments.verbosity(1, 1)? {
            ..=0 => serialize_hex(&named_block()?.header).into(),
            _ => header(chain, named_block()?),
        },
        "getblock" => match arguments.verbosity(1, 1)? {
            ..=0 => serialize_hex(&named_block()?.whole()).into(),
            verbosity => block(chain, named_block()?, verbosity > 1),
        },
        _ => return Ok(None),
    }))
}

/// Every regtest block adds two.
fn chain_work(block: &StoredBlock) -> String {
    format!("{:064x}", 2 * (u64::from(block.height) + 1))
}

fn header(chain: &Chain, block: &StoredBlock) -> Value {
    let (header, is_stale) = (&block.header, chain.stale_block(&block.hash).is_some());
    let mut view = json!({
        "hash": block.hash.to_string(),
        "confirmations": if is_stale { -1 } else { i64::from(chain.depth(block)) },
        "height": block.height,
        "version": header.version.to_consensus(),
        "versionHex": format!("{:08x}", header.version.to_consensus()),
        "merkleroot": header.merkle_root.to_string(),
        "time": header.time,
        "mediantime": chain.median_time(block.height),
        "nonce": header.nonce,
        "bits": format!("{:08x}", header.bits.to_consensus()),
        "difficulty": header.difficulty_float(),
        "chainwork": chain_work(block),
        "nTx": block.txs.len().max(1),
    });
    if block.height > 0 {
        view["previousblockhash"] = header.prev_blockhash.to_string().into();
    }
    if let Some(next) = chain.block(block.height + 1).filter(|_| !is_stale) {
        view["nextblockhash"] = next.hash.to_string().into();
    }
    view
}

fn block(chain: &Chain, block: &StoredBlock, with_transactions: bool) -> Value {
    let whole = block.whole();
    let (size, weight) = (whole.total_size() as u64, whole.weight().to_wu());
    let txs = whole.txdata.iter().map(|tx| match with_transactions {
        true => merged(transaction(tx), json!({"hex": serialize_hex(tx)})),
        false => tx.compute_txid().to_string().into(),
    });
    let body = json!({
        "strippedsize": (weight - size) / 3,
        "size": size,
        "weight": weight,
        "tx": txs.collect::<Value>(),
    });
    merged(header(chain, block), body)
}
