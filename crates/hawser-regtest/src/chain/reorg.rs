//! Taking blocks off the tip, and keeping them as stale branches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bitcoin::consensus::{deserialize, serialize};
use bitcoin::{Block, BlockHash, Transaction, TxIn, Txid, absolute, relative};

use super::{COINBASE_MATURITY, Chain, KnownTx, Rejection, StoredBlock, block_key};
use crate::Error;
use crate::records::{Change, Record, Records};

const STALE_PREFIX: &str = "stale-block/";
const POSTPONED_KEY: &str = "postponed";

/// What reorgs have left behind. Outside software asks for a stale block to find the fork.
#[derive(Default)]
pub(super) struct Forks {
    stale: HashMap<BlockHash, StoredBlock>,
    /// The blocks that a caller has invalidated. Their descendants are invalid too.
    invalid: HashSet<BlockHash>,
    /// Transactions that a shorter chain has made premature, parents first. They return to the
    /// mempool when they are valid again, since a node does not send its sweep twice.
    postponed: Vec<KnownTx>,
    /// The height and hash of each block whose record is out of date.
    unsaved: HashSet<(u32, BlockHash)>,
    is_postponed_unsaved: bool,
}

/// Blocks off the best chain, from where they leave it.
pub(crate) struct Branch<'a> {
    /// The height of the last block that it shares with the best chain.
    pub(crate) fork_height: u32,
    /// Lowest first, and never empty.
    pub(crate) blocks: Vec<&'a StoredBlock>,
    pub(crate) is_invalid: bool,
}

impl Branch<'_> {
    pub(crate) fn tip(&self) -> &StoredBlock {
        self.blocks[self.blocks.len() - 1]
    }
}

impl Chain {
    /// Undoes the blocks above `height` and empties the mempool. Returns the transactions of both,
    /// parents first, for [`readmit_or_postpone`](Self::readmit_or_postpone).
    pub(crate) fn rewind(&mut self, height: u32) -> Vec<KnownTx> {
        let undone: Vec<_> =
            self.blocks_after(height).iter().flat_map(|block| block.txs.clone()).collect();
        for known in undone.iter().rev() {
            for (point, _) in known.outputs() {
                self.coins.remove(&point);
            }
            for point in known.spent_points() {
                self.spenders.remove(&point);
                self.coins.extend(self.coin(&point).map(|coin| (point, coin)));
            }
            self.places.remove(&known.txid);
        }
        for block in self.blocks.drain(height as usize + 1..) {
            self.forks.unsaved.insert((block.height, block.hash));
            self.forks.stale.insert(block.hash, block);
        }
        self.saved_height = self.saved_height.min(height);
        self.is_unsaved = true;
        let waiting: Vec<_> = self.unconfirmed().cloned().collect();
        self.mempool.remove(&waiting.iter().map(|known| known.txid).collect());
        undone.into_iter().filter(|known| !known.tx.is_coinbase()).chain(waiting).collect()
    }

    /// Puts `txs` and then those that were postponed back in the mempool, and postpones the ones
    /// that a later block can make valid.
    pub(crate) fn readmit_or_postpone(&mut self, mut txs: Vec<KnownTx>) {
        txs.append(&mut self.forks.postponed);
        self.forks.is_postponed_unsaved |= !txs.is_empty();
        let mut kept = HashSet::new();
        txs.retain(|known| {
            let is_premature = match self.admit_again(known) {
                Err(
                    Rejection::NotFinal
                    | Rejection::SequenceLocked(_)
                    | Rejection::ImmatureCoinbase(_),
                ) => true,
                Err(Rejection::MissingInput(point)) => kept.contains(&point.txid),
                _ => false,
            };
            is_premature && kept.insert(known.txid)
        });
        self.forks.postponed = txs;
    }

    /// Whether a transaction is in a block, or waits for one in the mempool or as a postponed one.
    pub(crate) fn is_mined_or_waiting(&self, txid: &Txid) -> bool {
        self.transaction(txid).is_some() || self.forks.postponed.iter().any(|it| it.txid == *txid)
    }

    /// The postponed transactions, parents first, each with the height of the block after which it
    /// returns to the mempool. A lock that counts time and not blocks can make that later.
    pub(crate) fn postponed(&self) -> Vec<(&KnownTx, u32)> {
        let mut heights: HashMap<Txid, u32> = HashMap::new();
        let mut all = Vec::new();
        for known in &self.forks.postponed {
            let spendable_after = |input: &TxIn| {
                let delay = match input.sequence.to_relative_lock_time() {
                    Some(relative::LockTime::Blocks(blocks)) => u32::from(blocks.value()),
                    _ => 0,
                };
                match self.coin(&input.previous_output) {
                    Some(coin) if coin.is_coinbase => {
                        coin.height + delay.max(COINBASE_MATURITY) - 1
                    }
                    Some(coin) => coin.height + delay - 1,
                    None => heights.get(&input.previous_output.txid).map_or(0, |it| it + delay),
                }
            };
            let lock = match known.tx.lock_time {
                absolute::LockTime::Blocks(height) if known.tx.is_lock_time_enabled() => {
                    height.to_consensus_u32()
                }
                _ => 0,
            };
            let earliest = lock.max(self.height() + 1);
            let height = known.tx.input.iter().map(spendable_after).fold(earliest, u32::max);
            heights.insert(known.txid, height);
            all.push((known, height));
        }
        all
    }

    pub(crate) fn stale_block(&self, hash: &BlockHash) -> Option<&StoredBlock> {
        self.forks.stale.get(hash)
    }

    /// The branch that ends with a stale block.
    pub(crate) fn branch(&self, tip: &BlockHash) -> Option<Branch<'_>> {
        let parent = |block: &&StoredBlock| self.stale_block(&block.header.prev_blockhash);
        let mut blocks: Vec<_> = std::iter::successors(self.stale_block(tip), parent).collect();
        blocks.reverse();
        let is_invalid = blocks.iter().any(|block| self.forks.invalid.contains(&block.hash));
        Some(Branch { fork_height: blocks.first()?.height - 1, blocks, is_invalid })
    }

    /// The branches that no stale block continues.
    pub(crate) fn branches(&self) -> Vec<Branch<'_>> {
        let stale = &self.forks.stale;
        let parents: HashSet<_> = stale.values().map(|it| it.header.prev_blockhash).collect();
        stale.keys().filter(|it| !parents.contains(*it)).filter_map(|it| self.branch(it)).collect()
    }

    pub(crate) fn is_marked_invalid(&self, hash: &BlockHash) -> bool {
        self.forks.invalid.contains(hash)
    }

    /// Marks a stale block as invalid, or clears the mark.
    pub(crate) fn mark_invalid(&mut self, hash: BlockHash, is_invalid: bool) {
        let Some(block) = self.forks.stale.get(&hash) else { return };
        self.forks.unsaved.insert((block.height, hash));
        if is_invalid {
            self.forks.invalid.insert(hash);
        } else {
            self.forks.invalid.remove(&hash);
        }
        self.is_unsaved = true;
    }

    /// Makes a stale block that follows the tip the tip again.
    pub(crate) fn reconnect(&mut self, hash: &BlockHash) -> Result<(), Rejection> {
        let block = self.stale_block(hash).ok_or(Rejection::BadBlock("it is not stale"))?;
        let (height, arrival) = (block.height, block.arrival);
        self.connect(block.to_block())?;
        self.blocks[height as usize].arrival = arrival;
        self.forks.stale.remove(hash);
        self.forks.unsaved.insert((height, *hash));
        Ok(())
    }

    pub(super) fn save_forks(&mut self, changes: &mut Vec<Change>) {
        let mut unsaved: Vec<_> = self.forks.unsaved.drain().collect();
        unsaved.sort_unstable();
        for (height, hash) in unsaved {
            if height > self.height() {
                changes.push(Change::RemovePrefix(block_key(height)));
            }
            let key = format!("{STALE_PREFIX}{height:010}/{hash}");
            changes.push(match self.stale_block(&hash) {
                Some(block) => {
                    Change::Put(key, serialize(&(self.is_marked_invalid(&hash), block.to_block())))
                }
                None => Change::RemovePrefix(key),
            });
        }
        if std::mem::take(&mut self.forks.is_postponed_unsaved) {
            let txs: Vec<_> =
                self.forks.postponed.iter().map(|known| (*known.tx).clone()).collect();
            changes.push(Change::Put(POSTPONED_KEY.into(), serialize(&txs)));
        }
    }

    /// Reads the stale blocks, lowest first. They are validated only if they are connected again.
    pub(super) fn restore_forks(&mut self, records: &Records) -> Result<(), Error> {
        let with_id = |tx| KnownTx::new(Arc::new(tx));
        for (rest, record) in Record::under(records, STALE_PREFIX) {
            let (is_invalid, Block { header, txdata }): (bool, _) =
                deserialize(record.bytes).map_err(|cause| record.damaged(cause))?;
            let height = rest.split('/').next().and_then(|height| height.parse().ok());
            let height: u32 =
                height.filter(|it| *it > 0).ok_or_else(|| record.damaged("it has no height"))?;
            let hash = header.block_hash();
            let is_best = |height, hash| self.block(height).is_some_and(|it| it.hash == hash);
            let parent = header.prev_blockhash;
            // An earlier release does not save what its reorgs replace, so a parent may be gone.
            let has_parent = is_best(height - 1, parent)
                || self.stale_block(&parent).is_some_and(|it| it.height == height - 1);
            if has_parent && !is_best(height, hash) {
                let txs = txdata.into_iter().map(with_id).collect();
                self.forks
                    .stale
                    .insert(hash, StoredBlock { height, hash, header, txs, arrival: 0 });
                self.forks.invalid.extend(is_invalid.then_some(hash));
            }
        }
        if let Ok(record) = Record::find(records, POSTPONED_KEY) {
            let txs: Vec<Transaction> =
                deserialize(record.bytes).map_err(|cause| record.damaged(cause))?;
            self.forks.postponed = txs.into_iter().map(with_id).collect();
        }
        Ok(())
    }
}
