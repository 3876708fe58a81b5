//! Replacing blocks: a reorg to order, and the choice of a branch when a block is invalidated.

use std::cmp::Reverse;
use std::collections::HashSet;

use bitcoin::{BlockHash, OutPoint};
use lightning::chain::channelmonitor::ANTI_REORG_DELAY;
use lightning::util::scid_utils::block_from_scid;

use super::Network;
use crate::Error;
use crate::chain::{COINBASE_MATURITY, KnownTx, StoredBlock, is_commitment, is_contested};

/// Any deeper, and a reward that has been spent could vanish.
const DEEPEST_REORG: u32 = COINBASE_MATURITY - 1;

/// A change of the best chain.
struct Switch {
    /// The last height that stays.
    fork: u32,
    /// The stale blocks that follow it from then on, lowest first.
    blocks: Vec<BlockHash>,
}

impl Network {
    /// Replaces the last `depth` blocks with one more than that, mined by `miner`. Their
    /// transactions are mined again as soon as they are valid.
    ///
    /// LDK closes an open channel by force when its funding is unconfirmed, however briefly. It
    /// takes a commitment, or a claim of its coins, as final once that has six confirmations, so a
    /// reorg that would replace one is refused.
    pub fn reorg(&mut self, miner: &str, depth: u32) -> Result<(), Error> {
        self.mine(miner, 0)?;
        let deepest = self.chain.height().min(DEEPEST_REORG);
        if !(1..=deepest).contains(&depth) {
            return Err(Error::InvalidInput(format!(
                "A reorg here is 1 to {deepest} blocks deep."
            )));
        }
        let fork = self.chain.height() - depth;
        self.rewind(fork)?;
        (0..=depth).try_for_each(|_| self.mine(miner, 1))
    }

    /// Takes a block and its descendants out of the best chain for good, unless it is reconsidered.
    pub(super) fn invalidate_block(&mut self, height: u32, hash: BlockHash) -> Result<(), Error> {
        if self.chain.stale_block(&hash).is_none() {
            let parent = height.checked_sub(1).and_then(|height| self.chain.block(height));
            let parent = parent
                .ok_or_else(|| Error::Refused("The genesis block cannot be invalidated.".into()))?;
            self.switch(&self.best_branch(parent, &HashSet::new()))?;
        }
        self.chain.mark_invalid(hash, true);
        self.require_latest_format();
        Ok(())
    }

    /// Makes a block valid again, with its ancestors and descendants, and follows the best branch.
    pub(super) fn reconsider_block(&mut self, height: u32, hash: BlockHash) -> Result<(), Error> {
        let is_best = self.chain.stale_block(&hash).is_none();
        let mut cleared = HashSet::new();
        for branch in self.chain.branches() {
            let hashes = || branch.blocks.iter().map(|block| block.hash);
            if (is_best && branch.fork_height >= height) || hashes().any(|it| it == hash) {
                cleared.extend(hashes().filter(|it| self.chain.is_marked_invalid(it)));
            }
        }
        let switch = self.best_branch(self.chain.tip(), &cleared);
        if !switch.blocks.is_empty() {
            self.switch(&switch)?;
        }
        cleared.into_iter().for_each(|hash| self.chain.mark_invalid(hash, false));
        Ok(())
    }

    /// The way to the longest valid chain, of which the best one's part up to `last` is one. Between
    /// equals the one that was seen first wins. The blocks in `cleared` count as valid.
    fn best_branch(&self, last: &StoredBlock, cleared: &HashSet<BlockHash>) -> Switch {
        let rank = |block: &StoredBlock| (block.height, Reverse(block.arrival));
        let mut best = (rank(last), Switch { fork: last.height, blocks: Vec::new() });
        for branch in self.chain.branches().iter().filter(|it| it.fork_height <= last.height) {
            let valid = branch.blocks.iter().take_while(|block| {
                cleared.contains(&block.hash) || !self.chain.is_marked_invalid(&block.hash)
            });
            if let Some(tip) = valid.clone().last().filter(|tip| rank(tip) > best.0) {
                let blocks = valid.map(|block| block.hash).collect();
                best = (rank(tip), Switch { fork: branch.fork_height, blocks });
            }
        }
        best.1
    }

    fn switch(&mut self, Switch { fork, blocks }: &Switch) -> Result<(), Error> {
        if *fork < self.chain.height() {
            self.catch_up_all();
            self.rewind(*fork)?;
        }
        for hash in blocks {
            self.chain.reconnect(hash).map_err(|cause| {
                Error::Refused(format!("The saved block {hash} is not valid: {cause}."))
            })?;
            self.show_new_block();
        }
        Ok(())
    }

    /// Shows the nodes a block that [`mine`](Self::mine) did not make.
    pub(super) fn show_new_block(&mut self) {
        self.follow_closes();
        self.catch_up_all();
    }

    /// Takes the chain and the nodes back to `fork`, unless LDK could not follow. The undone
    /// blocks' transactions return to the mempool as soon as they are valid.
    fn rewind(&mut self, fork: u32) -> Result<(), Error> {
        self.check_nothing_final_after(fork)?;
        // A channel whose funding is replaced closes, and its ends tell each other.
        self.stop_deferring_links();
        self.release_short_ids(fork)?;
        for short_id in self.terms.keys().filter_map(|funding| self.short_id(funding)) {
            if block_from_scid(short_id) > fork {
                self.shared.gossip.forget_channel(short_id);
            }
        }
        let dropped = self.chain.rewind(fork);
        self.nodes.in_memory().for_each(|(_, node)| node.rewind(self.chain.tip()));
        self.miners.values_mut().for_each(|wallet| wallet.rewind_served(fork));
        self.chain.readmit_or_postpone(dropped);
        self.run_until_idle(self.slots_in_memory());
        Ok(())
    }

    /// Frees the short ids of the channels that were funded after `fork` and have not opened.
    fn release_short_ids(&mut self, fork: u32) -> Result<(), Error> {
        let (mut to_reread, mut links) = (Vec::new(), Vec::new());
        for (slot, node) in self.nodes.in_memory() {
            if node.release_short_ids(&self.chain, fork) {
                links.extend(self.live_links(slot, node));
                node.peers.disconnect_all_peers();
                to_reread.push(slot);
            }
        }
        self.run_until_idle(to_reread.iter().copied());
        for slot in &to_reread {
            if let Some(node) = self.nodes.get_mut(slot) {
                node.reread_manager(&self.shared)?;
            }
        }
        self.connect(links);
        Ok(())
    }

    /// Refuses to replace a transaction that LDK has taken as final. It would not look at that
    /// again when it is mined anew, and so never release its coins.
    fn check_nothing_final_after(&self, fork: u32) -> Result<(), Error> {
        let tip = self.chain.height();
        let branches = self.chain.branches();
        // A block keeps the most confirmations that it has had, though its successors are invalid now.
        let most_confirmations = |height: u32| {
            let later = branches.iter().filter(|branch| branch.fork_height >= height);
            later.map(|branch| branch.tip().height).fold(tip, u32::max) - height + 1
        };
        if most_confirmations(fork + 1) > DEEPEST_REORG {
            return Err(Error::Refused(format!(
                "Block {} cannot be replaced: it has had over {DEEPEST_REORG} confirmations, so its \
                 reward may have been spent.",
                fork + 1
            )));
        }
        let blocks = self.chain.blocks_after(fork).iter().rev();
        let blocks = blocks.filter(|block| most_confirmations(block.height) >= ANTI_REORG_DELAY);
        let mut txs = blocks.flat_map(|block| block.txs.iter().map(|known| (block.height, known)));
        let found = txs.find_map(|(height, known)| Some((height, self.channel_claimed_by(known)?)));
        let Some((height, funding)) = found else { return Ok(()) };
        Err(Error::Refused(format!(
            "LDK cannot follow this reorg: block {height} has a commitment or a claim of channel \
             {funding}, which it has taken as final. A depth of at most {} would work.",
            tip - height
        )))
    }

    /// The channel that `known` closes by force, or of whose commitment it claims an HTLC or a
    /// revoked output, at first or second hand.
    fn channel_claimed_by(&self, known: &KnownTx) -> Option<OutPoint> {
        let closed_by = |known: &KnownTx| {
            let funding = known.spent_points().find(|point| self.terms.contains_key(point));
            funding.filter(|_| is_commitment(&known.tx))
        };
        closed_by(known).or_else(|| {
            let mut claims = known.tx.input.iter().filter(|input| is_contested(&input.witness));
            claims.find_map(|input| {
                let parent = self.chain.transaction(&input.previous_output.txid)?;
                let mut grandparents =
                    parent.spent_points().filter_map(|it| self.chain.transaction(&it.txid));
                closed_by(parent).or_else(|| grandparents.find_map(closed_by))
            })
        })
    }
}
