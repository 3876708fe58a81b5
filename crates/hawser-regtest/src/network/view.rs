//! Direct access to a network's chain and wallets, in the `bitcoin` crate's types.
//!
//! This is what Hawser's own ports are built on. It is no part of the stable interface.

use bitcoin::block::Header;
use bitcoin::hashes::sha256;
use bitcoin::{Amount, BlockHash, OutPoint, Script, Transaction, TxOut, Txid};

pub use crate::chain::Rejection;
use crate::chain::{self, Chain, KnownTx, StoredBlock};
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

    /// A block that a reorg has replaced since the network was loaded.
    pub fn stale_block(self, hash: &BlockHash) -> Option<BlockView<'a>> {
        self.0.stale.iter().find(|block| block.hash == *hash).map(BlockView::new)
    }

    /// The median time of the eleven blocks that end at `height`.
    pub fn median_time(self, height: u32) -> u32 {
        self.0.median_time(height)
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

    /// The fee of each of `txs`, if the mempool would take them together.
    pub fn test_accept(self, txs: &[Transaction]) -> Result<Vec<Amount>, Rejection> {
        self.0.would_admit(txs)
    }
}

/// The key under which the chain indexes a script's outputs.
pub fn script_hash(script: &Script) -> sha256::Hash {
    chain::script_hash(script)
}

/// Adds a transaction to the mempool.
pub fn submit(network: &mut Network, tx: Transaction) -> Result<Txid, Rejection> {
    network.chain.submit(tx)
}

/// Adds parents and then their child, which may pay for them.
pub fn submit_package(network: &mut Network, txs: Vec<Transaction>) -> Result<(), Rejection> {
    network.chain.submit_package(txs)
}

/// Mines blocks whose rewards go to any script.
pub fn mine_to(network: &mut Network, reward_to: &Script, blocks: u32) -> Result<(), Error> {
    network.mine_to(reward_to, blocks)
}

/// The unspent outputs of a miner or a node, largest first, without immature rewards.
pub fn spendable_outputs(network: &mut Network, owner: &str) -> Result<Vec<OutPoint>, Error> {
    Ok(network.unspent(owner)?.into_iter().map(|coin| coin.point).collect())
}
