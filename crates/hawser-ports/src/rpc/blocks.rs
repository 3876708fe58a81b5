//! The methods about blocks.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{BlockHash, TxMerkleNode, Txid};
use hawser_regtest::view::{BlockView, ChainView};
use serde::Serialize;
use serde_json::{Value, json};

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::{Call, Methods, VerboseTransaction};
use crate::json_rpc::RpcError;
use crate::lookup;

pub(super) fn register(methods: &mut Methods) {
    methods.add("getblockcount", &[], |call| {
        let tip = call.chain().tip();
        Ok(json!(tip.height))
    });
    methods.add("getbestblockhash", &[], |call| {
        let tip = call.chain().tip();
        Ok(json!(tip.hash))
    });
    methods.add("getdifficulty", &[], |call| {
        let tip = call.chain().tip();
        Ok(json!(tip.header.difficulty_float()))
    });
    methods.add("getblockchaininfo", &[], |call| {
        let chain = call.chain();
        let tip = call.chain().tip();
        Ok(json!({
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
        }))
    });
    methods.add("getchaintips", &[], |call| {
        let tip = call.chain().tip();
        Ok({
            json!([{"height": tip.height, "hash": tip.hash, "branchlen": 0, "status": "active"}])
        })
    });
    methods.add("getdeploymentinfo", &["blockhash"], |call| {
        let tip = call.chain().tip();
        Ok({
            let names = ["bip34", "bip66", "bip65", "csv", "segwit", "taproot"];
            let active =
                names.map(|name| (name, json!({"type": "buried", "active": true, "height": 0})));
            json!({"hash": tip.hash, "height": tip.height, "deployments": Value::from_iter(active)})
        })
    });
    methods.add("getindexinfo", &["index_name"], |call| {
        let tip = call.chain().tip();
        Ok(json!({"txindex": {"synced": true, "best_block_height": tip.height}}))
    });
    methods.add("getblockhash", &["height"], |call| {
        let chain = call.chain();
        Ok({
            let height = u32::try_from(call.arguments.required::<i64>("height")?).ok();
            let block = height.and_then(|height| chain.block(height));
            let out_of_range = || RpcError::new(INVALID_PARAMETER, "Block height out of range");
            json!(block.ok_or_else(out_of_range)?.hash)
        })
    });
    methods.add("getblockheader", &["blockhash", "verbose"], |call| {
        let chain = call.chain();
        Ok(match call.arguments.verbosity("verbose", 1)? {
            ..=0 => json!(serialize_hex(named_block(&call)?.header)),
            _ => json!(Header::new(chain, named_block(&call)?)),
        })
    });
    methods.add("getblock", &["blockhash", "verbosity|verbose"], |call| {
        let chain = call.chain();
        Ok(match call.arguments.verbosity("verbose", 1)? {
            ..=0 => json!(serialize_hex(&lookup::full_block(named_block(&call)?))),
            verbosity => json!(Block::new(chain, named_block(&call)?, verbosity)),
        })
    });
}

fn named_block<'a>(call: &'a Call<'_>) -> Result<BlockView<'a>, RpcError> {
    let (chain, hash) = (call.chain(), call.arguments.hash("blockhash")?);
    let block = lookup::block_with_hash(chain, &hash).or_else(|| chain.stale_block(&hash));
    block.ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Block not found"))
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
