//! A node's work on the chain: following blocks, and broadcasting.

use bitcoin::Transaction;
use lightning::chain::{BestBlock, Confirm, Listen};
use lightning::ln::types::ChannelId;

use super::{EventKind, Node};
use crate::chain::{Chain, StoredBlock, is_commitment};

impl Node {
    /// Connects the blocks that the node has missed.
    pub(crate) fn catch_up(&self, chain: &Chain) {
        let missed = chain.blocks_after(self.height());
        let Some(tip) = missed.last() else { return };
        for closing in self.closing_channels(chain) {
            self.components.monitor_log.request_rewrite(closing.channel.id);
        }
        for block in missed.iter().filter(|block| block.has_transfers()) {
            let txs = self.watchlist().relevant_transactions(block, chain);
            if !txs.is_empty() {
                self.show(|it| it.transactions_confirmed(&block.header, &txs, block.height));
            }
        }
        self.show(|listener| listener.best_block_updated(&tip.header, tip.height));
        // The manager hears of a channel that its monitor has closed only when it looks for events.
        // It must before it reads a peer's message, or it could revoke what has been broadcast.
        self.peers.process_events();
    }

    /// Tells the monitors of a change to the chain, and then the channel manager.
    fn show(&self, tell: impl Fn(&dyn Confirm)) {
        tell(&*self.components.monitors);
        tell(&*self.manager);
    }

    /// Takes the node back to `fork`, if it has seen blocks after it. A stopped node acts on that
    /// when it starts, as it would on finding the other chain then.
    pub(crate) fn rewind(&self, fork: &StoredBlock) {
        if self.height() > fork.height {
            let fork = BestBlock::new(fork.hash, fork.height);
            Listen::blocks_disconnected(&*self.components.monitors, fork);
            Listen::blocks_disconnected(&*self.manager, fork);
            let monitors = self.components.monitors.list_monitors().into_iter();
            monitors.for_each(|id| self.components.monitor_log.request_rewrite(id));
        }
    }

    /// Its latest commitment, signed. Once that is revoked, broadcasting it stages a breach.
    pub(crate) fn signed_commitment(&self, channel: ChannelId) -> Option<Transaction> {
        let monitor = self.components.monitors.get_monitor(channel).ok()?;
        monitor.unsafe_get_latest_holder_commitment_txn(&self.components.log).into_iter().next()
    }

    /// Whether the next block could make it act even if that block is empty.
    pub(crate) fn is_waiting_on_chain(&self, chain: &Chain) -> bool {
        let open = self.manager.list_channels();
        let has_htlcs = open.iter().any(|channel| {
            !channel.pending_inbound_htlcs.is_empty() || !channel.pending_outbound_htlcs.is_empty()
        });
        has_htlcs
            || !self.closing_channels(chain).is_empty()
            || self.closed_channels().iter().any(|channel| chain.is_unspent(&channel.point))
    }

    pub(super) fn broadcast(&mut self, chain: &mut Chain) {
        if !self.has_chain_access {
            return;
        }
        for package in self.components.broadcasts.take() {
            if package.first().is_some_and(|tx| would_undo_agreed_close(chain, tx)) {
                continue;
            }
            let txids = package.iter().map(Transaction::compute_txid);
            let new: Vec<_> = txids.filter(|txid| chain.transaction(txid).is_none()).collect();
            // Ordinary: both sides of a channel broadcast, and only one can win.
            if let Err(rejection) = chain.submit_package(package) {
                tracing::debug!(node = self.name(), "a broadcast was rejected: {rejection}");
            }
            for txid in new.iter().filter(|txid| chain.transaction(txid).is_some()) {
                self.record_event(EventKind::Broadcast, txid.to_string());
            }
        }
    }
}

/// Whether `tx` is a commitment that would replace a cooperative close in the mempool. LDK
/// broadcasts one if it restarts before that close is mined.
fn would_undo_agreed_close(chain: &Chain, tx: &Transaction) -> bool {
    let rival =
        tx.input.first().and_then(|input| chain.unconfirmed_spender(&input.previous_output));
    is_commitment(tx) && rival.is_some_and(|rival| !is_commitment(&rival.tx))
}
