//! Queries on the chain that more than one protocol makes.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::amount::CheckedSum;
use bitcoin::constants::genesis_block;
use bitcoin::hashes::{Hash, sha256, sha256d};
use bitcoin::{Amount, Block, BlockHash, Network, OutPoint, Transaction, Txid};
use hawser_regtest::view::{BlockView, ChainView, Position, TxView, is_unspendable};

/// A position after every confirmed one, by which mempool transactions sort last.
pub(crate) const IN_MEMPOOL: Position = Position { height: u32::MAX, index: 0 };

/// The block of the best chain that has this hash.
pub(crate) fn block_with_hash<'a>(chain: ChainView<'a>, hash: &BlockHash) -> Option<BlockView<'a>> {
    let mut newest_first = (0..=chain.height()).rev().filter_map(|height| chain.block(height));
    newest_first.find(|block| block.hash == *hash)
}

/// The block that has this hash, in the best chain or not.
pub(crate) fn any_block<'a>(chain: ChainView<'a>, hash: &BlockHash) -> Option<BlockView<'a>> {
    chain.stale_block(hash).or_else(|| block_with_hash(chain, hash))
}

pub(crate) fn is_stale(chain: ChainView<'_>, block: BlockView<'_>) -> bool {
    chain.stale_block(&block.hash).is_some()
}

/// Whether an output is confirmed, can be spent, and is not spent in a block.
pub(crate) fn is_confirmed_coin(chain: ChainView<'_>, point: &OutPoint) -> bool {
    is_confirmed(chain, &point.txid)
        && chain.output(point).is_some_and(|output| !is_unspendable(&output.script_pubkey))
        && !chain.spender(point).is_some_and(|spender| is_confirmed(chain, &spender))
}

/// The block that confirmed a transaction.
pub(crate) fn block_of<'a>(chain: ChainView<'a>, txid: &Txid) -> Option<BlockView<'a>> {
    chain.block(chain.position(txid)?.height)
}

pub(crate) fn is_confirmed(chain: ChainView<'_>, txid: &Txid) -> bool {
    chain.position(txid).is_some()
}

/// How many blocks confirm a transaction, which is 0 in the mempool.
pub(crate) fn confirmations(chain: ChainView<'_>, txid: &Txid) -> u32 {
    chain.position(txid).map_or(0, |position| chain.height() - position.height + 1)
}

/// What a transaction pays the miner. A coinbase pays nothing, nor one whose amounts do not add up.
pub(crate) fn fee(chain: ChainView<'_>, tx: &Transaction) -> Amount {
    let spent = tx.input.iter().filter_map(|input| chain.output(&input.previous_output));
    let spent = spent.map(|output| output.value).checked_sum();
    let paid = tx.output.iter().map(|output| output.value).checked_sum();
    spent.zip(paid).and_then(|(spent, paid)| spent.checked_sub(paid)).unwrap_or_default()
}

/// The going fee for 1,000 virtual bytes.
pub(crate) fn fee_estimate(chain: ChainView<'_>) -> Amount {
    Amount::from_sat(chain.feerate() * 1000)
}

pub(crate) fn unconfirmed_parents(chain: ChainView<'_>, child: TxView<'_>) -> BTreeSet<Txid> {
    let parents = child.spent_points().map(|point| point.txid);
    parents.filter(|txid| !is_confirmed(chain, txid)).collect()
}

/// The transactions that pay or spend from a script: in chain order, then the mempool's.
pub(crate) fn history(chain: ChainView<'_>, script: sha256::Hash) -> Vec<TxView<'_>> {
    let txids = chain.outputs_to(script).flat_map(|it| [Some(it.txid), chain.spender(&it)]);
    let ordered: BTreeSet<_> =
        txids.flatten().map(|txid| (chain.position(&txid).unwrap_or(IN_MEMPOOL), txid)).collect();
    ordered.iter().filter_map(|(_, txid)| chain.transaction(txid)).collect()
}

/// The fee rates in the mempool, highest first, each with the virtual size that pays it.
pub(crate) fn fee_histogram(chain: ChainView<'_>) -> Vec<(u64, usize)> {
    let mut sizes = BTreeMap::new();
    for TxView { tx, .. } in chain.mempool() {
        *sizes.entry(fee(chain, tx).to_sat() / tx.vsize() as u64).or_default() += tx.vsize();
    }
    sizes.into_iter().rev().collect()
}

/// The sums over the mempool's transactions.
#[derive(Default)]
pub(crate) struct MempoolTotals {
    pub(crate) count: usize,
    pub(crate) vsize: usize,
    pub(crate) size: usize,
    pub(crate) fees: Amount,
}

pub(crate) fn mempool_totals(chain: ChainView<'_>) -> MempoolTotals {
    let mut totals = MempoolTotals::default();
    for TxView { tx, .. } in chain.mempool() {
        totals.count += 1;
        totals.vsize += tx.vsize();
        totals.size += tx.total_size();
        totals.fees += fee(chain, tx);
    }
    totals
}

/// A copy of a block with all its transactions. That includes the genesis reward, which the chain
/// does not keep.
pub(crate) fn full_block(block: BlockView<'_>) -> Block {
    if block.height == 0 {
        return genesis_block(Network::Regtest);
    }
    Block { header: *block.header, txdata: block.transactions().map(|it| it.tx.clone()).collect() }
}

/// The hashes that lead from the transaction at `index` to the block's merkle root.
pub(crate) fn merkle_branch(block: BlockView<'_>, mut index: usize) -> Vec<sha256d::Hash> {
    let join = |pair: &[sha256d::Hash]| {
        sha256d::Hash::hash(&[pair[0].to_byte_array(), pair[1].to_byte_array()].concat())
    };
    let mut level: Vec<_> = block.transactions().map(|it| it.txid.to_raw_hash()).collect();
    let mut branch = Vec::new();
    while level.len() > 1 {
        if level.len() % 2 == 1 {
            level.extend_from_within(level.len() - 1..);
        }
        branch.extend(level.get(index ^ 1));
        level = level.chunks_exact(2).map(join).collect();
        index /= 2;
    }
    branch
}

/// The proof that a transaction is in a block, as Electrum and Esplora both write it.
#[derive(serde::Serialize)]
pub(crate) struct MerkleProof {
    pub(crate) block_height: u32,
    merkle: Vec<sha256d::Hash>,
    pos: usize,
}

/// `None` unless the transaction is confirmed.
pub(crate) fn merkle_proof(chain: ChainView<'_>, txid: &Txid) -> Option<MerkleProof> {
    let Position { height, index } = chain.position(txid)?;
    let merkle = merkle_branch(chain.block(height)?, index);
    Some(MerkleProof { block_height: height, merkle, pos: index })
}
