//! A node's work on the chain: following blocks, broadcasting, and sweeping the coins of closed
//! channels to its wallet.

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::Secp256k1;
use bitcoin::{Psbt, ScriptBuf, Transaction, WPubkeyHash};
use lightning::chain::chaininterface::{BroadcasterInterface, ConfirmationTarget, FeeEstimator};
use lightning::chain::{BestBlock, Confirm, Listen};
use lightning::events::bump_transaction::sync::{
    BumpTransactionEventHandlerSync, WalletSourceSync, WalletSync,
};
use lightning::events::bump_transaction::{BumpTransactionEvent, Utxo};
use lightning::ln::types::ChannelId;
use lightning::sign::{OutputSpender, SpendableOutputDescriptor};

use super::{EventKind, Node};
use crate::chain::{Chain, StoredBlock};
use crate::wallet::Wallet;

impl Node {
    /// Connects the blocks that the node has missed, and says whether there were any.
    pub(crate) fn catch_up(&self, chain: &Chain) -> bool {
        let missed = chain.blocks_after(self.height());
        let Some(tip) = missed.last() else { return false };
        for closing in self.closing_channels() {
            self.components.monitor_log.request_rewrite(closing.id);
        }
        let listeners: [&dyn Confirm; 2] = [&*self.components.monitors, &*self.manager];
        for block in missed.iter().filter(|block| block.has_transfers()) {
            let txs = self.watchlist().relevant_transactions(block);
            for listener in listeners.iter().filter(|_| !txs.is_empty()) {
                listener.transactions_confirmed(&block.header, &txs, block.height);
            }
        }
        for listener in listeners {
            listener.best_block_updated(&tip.header, tip.height);
        }
        true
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
    pub(crate) fn is_waiting_on_chain(&self) -> bool {
        let has_htlcs = self.manager.list_channels().iter().any(|channel| {
            !channel.pending_inbound_htlcs.is_empty() || !channel.pending_outbound_htlcs.is_empty()
        });
        has_htlcs || !self.closing_channels().is_empty()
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

    /// Spends `outputs` to the wallet. Any too small to pay their fee wait for the next sweep.
    pub(super) fn sweep(&mut self, outputs: Vec<SpendableOutputDescriptor>, chain: &mut Chain) {
        // Static outputs already pay the wallet.
        let needs_sweep =
            |output: &_| !matches!(output, SpendableOutputDescriptor::StaticOutput { .. });
        self.unswept.extend(outputs.into_iter().filter(needs_sweep));
        let is_unspent = |chain: &Chain, output: &SpendableOutputDescriptor| {
            chain.is_unspent(&output.spendable_outpoint().into_bitcoin_outpoint())
        };
        self.unswept.retain(|output| is_unspent(chain, output));
        if self.unswept.is_empty() {
            return;
        }
        let sweep = self.keys().spend_spendable_outputs(
            &self.unswept.iter().collect::<Vec<_>>(),
            Vec::new(),
            self.wallet.fixed_script(),
            self.components.fees.get_est_sat_per_1000_weight(ConfirmationTarget::OutputSpendingFee),
            None,
            &Secp256k1::new(),
        );
        if let Ok(sweep) = sweep {
            self.components.broadcasts.broadcast_transactions(&[&sweep]);
            self.broadcast(chain);
            self.unswept.retain(|output| is_unspent(chain, output));
        }
    }

    /// Adds the wallet's coins to an anchor channel's commitment or HTLC claim, to pay its fee.
    pub(super) fn pay_for_claim(&mut self, request: &BumpTransactionEvent, chain: &mut Chain) {
        // Without coins LDK still broadcasts a commitment that pays enough by itself.
        let coins = (self.wallet.unspent(chain).iter())
            .filter(|coin| coin.confirmations > 0 && coin.blocks_to_mature == 0)
            .filter_map(|coin| {
                let key_hash = coin.output.script_pubkey.as_bytes().get(2..)?;
                let key_hash = WPubkeyHash::from_slice(key_hash).ok()?;
                Some(Utxo::new_v0_p2wpkh(coin.point, coin.output.value, &key_hash))
            })
            .collect();
        let source = FeeSource { wallet: &self.wallet, coins };
        let selector = WalletSync::new(&source, self.log());
        let broadcasts = &*self.components.broadcasts;
        let keys = &*self.components.keys;
        BumpTransactionEventHandlerSync::new(broadcasts, &selector, keys, self.log())
            .handle_event(request);
        // At once, so that the next claim does not pick the same coins.
        self.broadcast(chain);
    }
}

/// Whether this is a commitment, which BOLT 3 marks in the top byte of its lock time.
pub(crate) fn is_commitment(tx: &Transaction) -> bool {
    tx.lock_time.to_consensus_u32() >> 24 == 0x20
}

/// Whether `tx` is a commitment that would replace a cooperative close in the mempool. LDK
/// broadcasts one if it restarts before that close is mined.
fn would_undo_agreed_close(chain: &Chain, tx: &Transaction) -> bool {
    let rival =
        tx.input.first().and_then(|input| chain.unconfirmed_spender(&input.previous_output));
    is_commitment(tx) && rival.is_some_and(|rival| !is_commitment(&rival.tx))
}

/// The wallet's coins, as LDK takes them to pay for a claim.
struct FeeSource<'a> {
    wallet: &'a Wallet,
    coins: Vec<Utxo>,
}

impl WalletSourceSync for FeeSource<'_> {
    fn list_confirmed_utxos(&self) -> Result<Vec<Utxo>, ()> {
        Ok(self.coins.clone())
    }

    fn get_change_script(&self) -> Result<ScriptBuf, ()> {
        Ok(self.wallet.fixed_script())
    }

    fn sign_psbt(&self, psbt: Psbt) -> Result<Transaction, ()> {
        self.wallet.sign(psbt).map_err(drop)
    }
}
