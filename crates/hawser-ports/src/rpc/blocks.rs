//! The methods about blocks.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{BlockHash, TxMerkleNode, Txid};
use hawser_regtest::view::{BlockView, ChainView};
use serde::Serialize;
use serde_json::{Value, json};

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::{Answer, Arguments, VerboseTransaction};
use crate::json_rpc::RpcError;
use crate::lookup;

pub(super) fn answer(chain: ChainView<'_>, method: &str, arguments: Arguments<'_>) -> Answer {
    let tip = chain.tip();
    let named_block = || {
        let hash = arguments.hash(0, "blockhash")?;
        let block = lookup::block_with_hash(chain, &hash).or_else(|| chain.stale_block(&hash));
        block.ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Block not found"))
    };
    Ok(Some(match method {
        "getblockcount" => json!(tip.height),
        "getbestblockhash" => json!(tip.hash),
        "getdifficulty" => json!(tip.header.difficulty_float()),
        "getblockchaininfo" => json!({
            "chain": "regtest",
            "blocks": tip.height,
            "headers": tip.height,
            "bestblockhash": tip.hash,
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
            json!([{"height": tip.height, "hash": tip.hash, "branchlen": 0, "status": "active"}])
        }
        "getdeploymentinfo" => {
            let names = ["bip34", "bip66", "bip65", "csv", "segwit", "taproot"];
            let active =
                names.map(|name| (name, json!({"type": "buried", "active": true, "height": 0})));
            json!({"hash": tip.hash, "height": tip.height, "deployments": Value::from_iter(active)})
        }
        "getindexinfo" => json!({"txindex": {"synced": true, "best_block_height": tip.height}}),
        "getblockhash" => {
            let height = u32::try_from(arguments.required::<i64>(0, "height")?).ok();
            let block = height.and_then(|height| chain.block(height));
            let out_of_range = || RpcError::new(INVALID_PARAMETER, "Block height out of range");
            json!(block.ok_or_else(out_of_range)?.hash)
        }
        "getblockheader" => match arguments.verbosity(1, 1)? {
            ..=0 => json!(serialize_hex(named_block()?.header)),
            _ => json!(Header::new(chain, named_block()?)),
        },
        "getblock" => match arguments.verbosity(1, 1)? {
            ..=0 => json!(serialize_hex(&lookup::full_block(named_block()?))),
            verbosity => json!(Block::new(chain, named_block()?, verbosity)),
        },
        _ => return Ok(None),
    }))
}

/// The total work up to `block`, in hex. Every regtest block adds two.
fn chain_work(block: BlockView<'_>) -> String {
    format!("{:064x}", 2 * (u64::from(block.height) + 1))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    hash: BlockHash,
    /// -1 for a block that a reorg replaced.
    confirmations: i64,
    height: u32,
    version: i32,
    version_hex: String,
    merkleroot: TxMerkleNode,
    time: u32,
    mediantime: u32,
    nonce: u32,
    bits: String,
    difficulty: f64,
    chainwork: String,
    n_tx: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    previousblockhash: Option<BlockHash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nextblockhash: Option<BlockHash>,
}

impl Header {
    fn new(chain: ChainView<'_>, block: BlockView<'_>) -> Self {
        let header = block.header;
        let is_stale = chain.stale_block(&block.hash).is_some();
        let depth = i64::from(chain.height()) - i64::from(block.height) + 1;
        Self {
            hash: block.hash,
            confirmations: if is_stale { -1 } else { depth },
            height: block.height,
            version: header.version.to_consensus(),
            version_hex: format!("{:08x}", header.version.to_consensus()),
            merkleroot: header.merkle_root,
            time: header.time,
            mediantime: chain.median_time(block.height),
            nonce: header.nonce,
            bits: format!("{:08x}", header.bits.to_consensus()),
            difficulty: header.difficulty_float(),
            chainwork: chain_work(block),
            // The chain does not keep the genesis block's one transaction.
            n_tx: block.transactions().len().max(1),
            previousblockhash: (block.height > 0).then_some(header.prev_blockhash),
            nextblockhash: chain.block(block.height + 1).filter(|_| !is_stale).map(|it| it.hash),
        }
    }
}

#[derive(Serialize)]
struct Block {
    #[serde(flatten)]
    header: Header,
    strippedsize: u64,
    size: u64,
    weight: u64,
    tx: Transactions,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Transactions {
    Ids(Vec<Txid>),
    Whole(Vec<VerboseTransaction>),
}

impl Block {
    fn new(chain: ChainView<'_>, block: BlockView<'_>, verbosity: i64) -> Self {
        let full = lookup::full_block(block);
        let size = full.total_size() as u64;
        let weight = full.weight().to_wu();
        let txs = full.txdata.iter();
        let tx = match verbosity {
            ..=1 => Transactions::Ids(txs.map(|tx| tx.compute_txid()).collect()),
            _ => Transactions::Whole(txs.map(VerboseTransaction::without_block).collect()),
        };
        Self {
            header: Header::new(chain, block),
            strippedsize: (weight - size) / 3,
            size,
            weight,
            tx,
        }
    }
}
