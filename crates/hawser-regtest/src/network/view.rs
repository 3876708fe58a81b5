//! Direct access to a network's chain and wallets, in the `bitcoin` crate's types.
//!
//! This is what Hawser's own ports are built on. It is no part of the stable interface.

use bitcoin::block::Header;
use bitcoin::hashes::sha256;
use bitcoin::{Amount, Block, BlockHash, OutPoint, Script, Transaction, TxOut, Txid};

use crate::chain::{self, Chain, KnownTx, StoredBlock};
pub use crate::chain::{
    Acceptance, MOST_DATA_BYTES, MempoolEntry, PackageVerdict, RELAY_FEE, Rejection, ScriptType,
    Verdict, fee_at, is_unspendable,
};
use crate::{Error, Network};

/// Read access to the blocks and the mempool.
#[derive(Clone, Copy)]
pub struct ChainView<'a>(&'a Chain);

/// A block, in the best chain or replaced by a reorg.
#[derive(Clone, Copy)]
pub struct BlockView<'a> {
    pub height: u32,
    pub hash: BlockHash,
    pub header: &'a Header,
    txs: &'a [KnownTx],
}

/// A transaction in a block or in the mempool.
#[derive(Clone, Copy)]
pub struct TxView<'a> {
    pub txid: Txid,
    pub tx: &'a Transaction,
}

/// Where a confirmed transaction is. Positions compare in chain order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub height: u32,
    /// Within the block. The coinbase has 0.
    pub index: usize,
}

/// The last block of a branch off the best chain.
pub struct StaleTip {
    pub height: u32,
    pub hash: BlockHash,
    /// The number of blocks since the fork.
    pub length: usize,
    /// Whether one of those has been invalidated.
    pub is_invalid: bool,
}

impl<'a> BlockView<'a> {
    fn new(block: &'a StoredBlock) -> Self {
        Self { height: block.height, hash: block.hash, header: &block.header, txs: &block.txs }
    }

    /// The coinbase first. The genesis block has none, since its reward cannot be spent.
    pub fn transactions(self) -> impl ExactSizeIterator<Item = TxView<'a>> {
        self.txs.iter().map(TxView::new)
    }
}

impl<'a> TxView<'a> {
    fn new(known: &'a KnownTx) -> Self {
        Self { txid: known.txid, tx: &known.tx }
    }

    /// The outputs that it spends.
    pub fn spent_points(self) -> impl Iterator<Item = OutPoint> {
        self.tx.input.iter().map(|input| input.previous_output)
    }

    /// The outputs that it creates.
    pub fn output_points(self) -> impl Iterator<Item = OutPoint> {
        (0..).take(self.tx.output.len()).map(move |vout| OutPoint::new(self.txid, vout))
    }
}

impl<'a> ChainView<'a> {
    pub fn of(network: &'a Network) -> Self {
        Self(&network.chain)
    }

    pub(crate) fn new(chain: &'a Chain) -> Self {
        Self(chain)
    }

    pub fn tip(self) -> BlockView<'a> {
        BlockView::new(self.0.tip())
    }

    pub fn height(self) -> u32 {
        self.0.height()
    }

    /// A block of the best chain.
    pub fn block(self, height: u32) -> Option<BlockView<'a>> {
        self.0.block(height).map(BlockView::new)
    }

    /// A block that a reorg has replaced.
    pub fn stale_block(self, hash: &BlockHash) -> Option<BlockView<'a>> {
        self.0.stale_block(hash).map(BlockView::new)
    }

    /// The ends of the branches that reorgs have replaced, in no order.
    pub fn stale_tips(self) -> Vec<StaleTip> {
        let branches = self.0.branches().into_iter();
        let tips = branches.map(|branch| StaleTip {
            height: branch.tip().height,
            hash: branch.tip().hash,
            length: branch.blocks.len(),
            is_invalid: branch.is_invalid,
        });
        tips.collect()
    }

    /// How many confirmed outputs are unspent, the mempool aside.
    pub fn coin_count(self) -> usize {
        self.0.coin_count()
    }

    /// The median time of the eleven blocks that end at `height`.
    pub fn median_time(self, height: u32) -> u32 {
        self.0.median_time(height)
    }

    /// As [`median_time`](Self::median_time), for a block that may be stale.
    pub fn median_time_at(self, block: BlockView<'_>) -> u32 {
        let stale = self.0.stale_block(&block.hash);
        stale.map_or_else(|| self.median_time(block.height), |it| self.0.median_time_at(it))
    }

    /// The going fee rate, in satoshis per virtual byte.
    pub fn feerate(self) -> u64 {
        self.0.feerate()
    }

    /// The mempool's transactions, oldest first.
    pub fn mempool(self) -> impl Iterator<Item = TxView<'a>> {
        self.0.unconfirmed().map(TxView::new)
    }

    /// When a transaction entered the mempool, in Unix seconds.
    pub fn mempool_time(self, txid: &Txid) -> Option<u64> {
        self.0.arrival(txid)
    }

    /// `None` unless the transaction is in the mempool.
    pub fn mempool_entry(self, txid: &Txid) -> Option<MempoolEntry> {
        self.0.mempool_entry(txid)
    }

    /// A number that grows as each transaction enters or leaves the mempool. It starts again at 1
    /// when the network is read from disk.
    pub fn mempool_sequence(self) -> u64 {
        self.0.mempool_sequence()
    }

    /// A transaction in the chain or the mempool.
    pub fn transaction(self, txid: &Txid) -> Option<TxView<'a>> {
        self.0.transaction(txid).map(TxView::new)
    }

    /// `None` unless the transaction is confirmed.
    pub fn position(self, txid: &Txid) -> Option<Position> {
        self.0.place(txid).map(|(height, index)| Position { height, index })
    }

    /// An output in the chain or the mempool, spent or not.
    pub fn output(self, point: &OutPoint) -> Option<&'a TxOut> {
        self.0.output(point)
    }

    /// The transaction in the chain or the mempool that spends an output.
    pub fn spender(self, point: &OutPoint) -> Option<Txid> {
        self.0.spender(point)
    }

    /// The outputs that pay the script with this [`script_hash`], spent or not.
    pub fn outputs_to(self, script: sha256::Hash) -> impl Iterator<Item = OutPoint> {
        self.0.outputs_to(script)
    }

    /// What [`relay`] would say to each of `txs` in turn. Of several, none may be a replacement.
    pub fn test_accept(self, txs: Vec<Transaction>) -> PackageVerdict {
        self.0.would_relay(txs)
    }

    /// A valid next block with just these transactions, for [`connect_block`].
    pub fn block_of(self, reward_to: &Script, txs: Vec<Transaction>) -> Result<Block, Rejection> {
        self.0.block_of(reward_to.to_owned(), txs)
    }
}

/// The key under which the chain indexes a script's outputs.
pub fn script_hash(script: &Script) -> sha256::Hash {
    chain::script_hash(script)
}

/// Adds a transaction of one of the network's wallets to the mempool, whatever the number of its
/// unconfirmed relatives.
pub fn submit(network: &mut Network, tx: Transaction) -> Result<Txid, Rejection> {
    network.chain.submit(tx)
}

/// Adds a transaction of outside software to the mempool.
pub fn relay(network: &mut Network, tx: Transaction) -> Result<Txid, Rejection> {
    network.chain.relay(tx)
}

/// Adds parents and then their child, which may pay for them. None may pay more than
/// `highest_feerate` for 1,000 virtual bytes.
pub fn relay_package(
    network: &mut Network,
    txs: Vec<Transaction>,
    highest_feerate: Option<Amount>,
) -> PackageVerdict {
    network.chain.relay_package(txs, highest_feerate)
}

/// Makes `block` the tip, and shows it to the nodes.
pub fn connect_block(network: &mut Network, block: Block) -> Result<(), Rejection> {
    network.chain.connect(block)?;
    network.show_new_block();
    Ok(())
}

/// Takes a block and its descendants out of the best chain, and follows the longest that is left.
/// As [`Network::reorg`], it refuses what LDK cannot follow.
pub fn invalidate_block(network: &mut Network, height: u32, hash: BlockHash) -> Result<(), Error> {
    network.invalidate_block(height, hash)
}

/// Undoes [`invalidate_block`] for a block, its ancestors and its descendants.
pub fn reconsider_block(network: &mut Network, height: u32, hash: BlockHash) -> Result<(), Error> {
    network.reconsider_block(height, hash)
}

/// Whether the network has a bitcoin node with this name.
pub fn is_miner(network: &Network, name: &str) -> bool {
    network.miner_slot(name).is_some()
}

/// Mines blocks whose rewards go to any script.
pub fn mine_to(network: &mut Network, reward_to: &Script, blocks: u32) -> Result<(), Error> {
    network.mine_to(reward_to, blocks)
}
