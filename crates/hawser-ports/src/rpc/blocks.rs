//! The methods that read blocks and the state of the chain.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{BlockHash, Transaction, TxMerkleNode, Txid};
use hawser_regtest::view::{BlockView, ChainView};
use serde::Serialize;

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::decoded::Decoded;
use super::{Call, HexOr, Methods, VerboseTransaction};
use crate::json_rpc::RpcError;
use crate::lookup;

pub(super) fn register(methods: &mut Methods) {
    methods.add("getblockcount", &[], |call| Ok(call.chain().height()));
    methods.add("getbestblockhash", &[], |call| Ok(call.chain().tip().hash));
    methods.add("getdifficulty", &[], |call| Ok(Difficulty::of(call.chain().tip()).difficulty));
    methods.add("getblockchaininfo", &[], chain_info);
    methods.add("getchaintips", &[], chain_tips);
    methods.add("getdeploymentinfo", &["blockhash"], deployments);
    methods.add("getindexinfo", &["index_name"], indexes);
    methods.add("getblockhash", &["height"], block_hash);
    methods.add("getblockheader", &["blockhash", "verbose"], header);
    methods.add("getblock", &["blockhash", "verbosity|verbose"], block);
}

/// The block, stale or not, that the parameter `blockhash` names.
pub(super) fn named_block<'a>(call: &'a Call<'_>) -> Result<BlockView<'a>, RpcError> {
    lookup::any_block(call.chain(), &call.arguments.hash("blockhash")?)
        .ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Block not found"))
}

/// The total work up to `block`, in hex. Every regtest block adds two.
fn chain_work(block: BlockView<'_>) -> String {
    format!("{:064x}", 2 * (u64::from(block.height) + 1))
}

/// A block's target, in its three notations.
#[derive(Serialize)]
pub(super) struct Difficulty {
    bits: String,
    target: String,
    difficulty: f64,
}

impl Difficulty {
    pub(super) fn of(BlockView { header, .. }: BlockView<'_>) -> Self {
        Self {
            bits: format!("{:08x}", header.bits.to_consensus()),
            target: hex::encode(header.target().to_be_bytes()),
            difficulty: header.difficulty_float(),
        }
    }
}

#[derive(Serialize)]
struct ChainInfo {
    chain: &'static str,
    blocks: u32,
    headers: u32,
    bestblockhash: BlockHash,
    #[serde(flatten)]
    difficulty: Difficulty,
    time: u32,
    mediantime: u32,
    verificationprogress: u8,
    initialblockdownload: bool,
    chainwork: String,
    /// There are no block files.
    size_on_disk: u64,
    pruned: bool,
    warnings: [&'static str; 0],
}

fn chain_info(call: Call<'_>) -> Result<ChainInfo, RpcError> {
    let tip = call.chain().tip();
    Ok(ChainInfo {
        chain: "regtest",
        blocks: tip.height,
        headers: tip.height,
        bestblockhash: tip.hash,
        difficulty: Difficulty::of(tip),
        time: tip.header.time,
        mediantime: call.chain().median_time(tip.height),
        verificationprogress: 1,
        initialblockdownload: false,
        chainwork: chain_work(tip),
        size_on_disk: 0,
        pruned: false,
        warnings: [],
    })
}

#[derive(Serialize)]
struct ChainTip {
    height: u32,
    hash: BlockHash,
    branchlen: usize,
    status: &'static str,
}

fn chain_tips(call: Call<'_>) -> Result<Vec<ChainTip>, RpcError> {
    let BlockView { height, hash, .. } = call.chain().tip();
    let mut tips = vec![ChainTip { height, hash, branchlen: 0, status: "active" }];
    tips.extend(call.chain().stale_tips().into_iter().map(|tip| ChainTip {
        height: tip.height,
        hash: tip.hash,
        branchlen: tip.length,
        status: if tip.is_invalid { "invalid" } else { "valid-fork" },
    }));
    tips.sort_unstable_by_key(|tip| (Reverse(tip.height), tip.branchlen, tip.hash));
    Ok(tips)
}

#[derive(Serialize)]
struct Deployments {
    hash: BlockHash,
    height: u32,
    deployments: BTreeMap<&'static str, Deployment>,
}

#[derive(Serialize)]
struct Deployment {
    r#type: &'static str,
    active: bool,
    height: u32,
}

fn deployments(call: Call<'_>) -> Result<Deployments, RpcError> {
    let block =
        call.arguments.get("blockhash").map_or(Ok(call.chain().tip()), |_| named_block(&call))?;
    let heights =
        [("bip34", 1), ("bip66", 1), ("bip65", 1), ("csv", 1), ("segwit", 0), ("taproot", 0)];
    let all =
        heights.map(|(name, height)| (name, Deployment { r#type: "buried", active: true, height }));
    Ok(Deployments { hash: block.hash, height: block.height, deployments: all.into() })
}

#[derive(Serialize)]
struct Index {
    synced: bool,
    best_block_height: u32,
}

fn indexes(call: Call<'_>) -> Result<BTreeMap<&'static str, Index>, RpcError> {
    let is_wanted = matches!(call.arguments.optional("index_name")?, None | Some("" | "txindex"));
    let index = Index { synced: true, best_block_height: call.chain().height() };
    Ok(is_wanted.then_some(("txindex", index)).into_iter().collect())
}

fn block_hash(call: Call<'_>) -> Result<BlockHash, RpcError> {
    let height = u32::try_from(call.arguments.required::<i64>("height")?).ok();
    let hash = height.and_then(|height| call.chain().block(height)).map(|block| block.hash);
    hash.ok_or_else(|| RpcError::new(INVALID_PARAMETER, "Block height out of range"))
}

fn header(call: Call<'_>) -> Result<HexOr<Header>, RpcError> {
    let block = named_block(&call)?;
    Ok(match call.arguments.verbosity("verbose", 1)? {
        ..=0 => HexOr::Hex(serialize_hex(block.header)),
        _ => HexOr::Fields(Header::new(call.chain(), block)),
    })
}

fn block(call: Call<'_>) -> Result<HexOr<Block>, RpcError> {
    let block = named_block(&call)?;
    Ok(match call.arguments.verbosity("verbosity", 1)? {
        ..=0 => HexOr::Hex(serialize_hex(&lookup::full_block(block))),
        verbosity => HexOr::Fields(Block::new(call.chain(), block, verbosity)),
    })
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
    #[serde(flatten)]
    difficulty: Difficulty,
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
        let is_stale = lookup::is_stale(chain, block);
        let depth = i64::from(chain.height()) - i64::from(block.height) + 1;
        Self {
            hash: block.hash,
            confirmations: if is_stale { -1 } else { depth },
            height: block.height,
            version: header.version.to_consensus(),
            version_hex: format!("{:08x}", header.version.to_consensus()),
            merkleroot: header.merkle_root,
            time: header.time,
            mediantime: chain.median_time_at(block),
            nonce: header.nonce,
            difficulty: Difficulty::of(block),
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
        // What a stale block spent may be gone.
        let decode = |tx: &Transaction| match lookup::is_stale(chain, block) {
            true => Decoded::new(tx),
            false => Decoded::with_spending(chain, tx, verbosity >= 3),
        };
        let txs = full.txdata.iter();
        let tx = match verbosity {
            ..=1 => Transactions::Ids(txs.map(|tx| tx.compute_txid()).collect()),
            _ => Transactions::Whole(
                txs.map(|tx| VerboseTransaction::without_block(decode(tx), tx)).collect(),
            ),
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
