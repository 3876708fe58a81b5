//! What one subscriber has been told of the chain, and the messages that bring it up to date.

use std::collections::HashSet;

use bitcoin::consensus::serialize;
use bitcoin::hashes::{Hash, sha256d};
use bitcoin::{BlockHash, Txid};
use hawser_regtest::view::{BlockView, ChainView, TxView};

use super::{Feed, zmtp};
use crate::lookup;

/// A batch ends with the block that takes it past this size, so that the network is soon unlocked.
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Follower {
    feed: Feed,
    height: u32,
    hash: BlockHash,
    mempool: HashSet<Txid>,
    /// The next message's number, for each of the feed's topics.
    sequences: [u32; 2],
}

/// Messages, ready to be written.
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    pub(super) has_more: bool,
    /// Whether the subscriber takes each of the feed's topics.
    wanted: [bool; 2],
}

impl Follower {
    pub(super) fn at_tip(chain: ChainView<'_>, feed: Feed) -> Self {
        let mut follower = Self {
            feed,
            height: chain.height(),
            hash: chain.tip().hash,
            mempool: HashSet::new(),
            sequences: [0; 2],
        };
        if feed == Feed::Transactions {
            follower.mempool.extend(chain.mempool().map(|it| it.txid));
        }
        follower
    }

    /// The messages for what has happened since the last batch. As in Bitcoin Core, a transaction
    /// is published when it enters the mempool, and when its block is connected or disconnected.
    pub(super) fn advance(&mut self, chain: ChainView<'_>, wanted: [bool; 2]) -> Batch {
        let mut batch = Batch { bytes: Vec::new(), has_more: false, wanted };
        self.return_to_best_chain(chain, &mut batch);
        while let Some(block) = chain.block(self.height + 1) {
            if batch.bytes.len() >= BATCH_BYTES {
                return Batch { has_more: true, ..batch };
            }
            self.publish_transactions(block, &mut batch);
            if self.feed == Feed::Blocks {
                let bytes = || serialize(&lookup::full_block(block));
                self.publish(block.hash.to_raw_hash(), bytes, &mut batch);
            }
            (self.height, self.hash) = (block.height, block.hash);
        }
        if self.feed == Feed::Transactions {
            let known = std::mem::take(&mut self.mempool);
            for waiting in chain.mempool() {
                if !known.contains(&waiting.txid) {
                    self.publish_transaction(waiting, &mut batch);
                }
                self.mempool.insert(waiting.txid);
            }
        }
        batch
    }

    /// Steps back over the blocks that a reorg has replaced.
    fn return_to_best_chain(&mut self, chain: ChainView<'_>, batch: &mut Batch) {
        while chain.block(self.height).is_none_or(|block| block.hash != self.hash) {
            let Some(stale) = chain.stale_block(&self.hash) else {
                // A snapshot was restored, and the old blocks are gone. Only the new tip is told.
                let parent = chain.block(chain.height().saturating_sub(1)).unwrap_or(chain.tip());
                (self.height, self.hash) = (parent.height, parent.hash);
                return;
            };
            self.publish_transactions(stale, batch);
            (self.height, self.hash) = (stale.height - 1, stale.header.prev_blockhash);
        }
    }

    fn publish_transactions(&mut self, block: BlockView<'_>, batch: &mut Batch) {
        if self.feed == Feed::Transactions {
            block.transactions().for_each(|it| self.publish_transaction(it, batch));
        }
    }

    fn publish_transaction(&mut self, TxView { txid, tx }: TxView<'_>, batch: &mut Batch) {
        self.publish(txid.to_raw_hash(), || serialize(tx), batch);
    }

    /// Adds an item under each topic that is wanted. Its hash is in the order in which RPC shows it.
    fn publish(&mut self, hash: sha256d::Hash, bytes: impl Fn() -> Vec<u8>, batch: &mut Batch) {
        let shown_hash = || hash.to_byte_array().into_iter().rev().collect();
        let bodies: [&dyn Fn() -> Vec<u8>; 2] = [&shown_hash, &bytes];
        for (index, topic) in self.feed.topics().into_iter().enumerate() {
            let sequence = self.sequences[index];
            self.sequences[index] = sequence.wrapping_add(1);
            if batch.wanted[index] {
                let parts = [topic.as_bytes(), &bodies[index](), &sequence.to_le_bytes()];
                zmtp::write_message(&mut batch.bytes, &parts);
            }
        }
    }
}
