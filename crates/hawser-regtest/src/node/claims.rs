//! Getting the coins of closed channels to a node's wallet: sweeps, and the fees of claims.

use std::collections::BTreeMap;

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::Secp256k1;
use bitcoin::{OutPoint, Psbt, ScriptBuf, Transaction, WPubkeyHash, absolute, transaction};
use lightning::chain::chaininterface::BroadcasterInterface;
use lightning::events::bump_transaction::sync::{
    BumpTransactionEventHandlerSync, WalletSourceSync, WalletSync,
};
use lightning::events::bump_transaction::{BumpTransactionEvent, Utxo};
use lightning::sign::ecdsa::EcdsaChannelSigner;
use lightning::sign::{HTLCDescriptor, OutputSpender, SignerProvider, SpendableOutputDescriptor};

use super::{EventKind, Node};
use crate::chain::Chain;
use crate::wallet::Wallet;

/// Just over the least feerate that the mempool takes, in satoshis per 1,000 weight units. At it
/// the smallest output that a commitment can have is still worth sweeping.
const LEAST_RELAYED_FEERATE: u32 = 30;
/// For how long after an HTLC's expiry a node that cannot pay for its claim is left waiting.
pub(crate) const UNPAID_CLAIM_BLOCKS: u32 = 144;

impl Node {
    /// Takes on outputs that LDK has released, and sweeps them.
    pub(super) fn release(&mut self, outputs: &[SpendableOutputDescriptor], chain: &mut Chain) {
        for output in outputs {
            // Static outputs already pay the wallet, and LDK reports some outputs twice.
            let pays_wallet = matches!(output, SpendableOutputDescriptor::StaticOutput { .. });
            if !pays_wallet && !self.unswept.contains(output) {
                self.unswept.push(output.clone());
            }
        }
        self.sweep(chain);
    }

    /// The outputs that LDK has released and that are not on their way to the wallet: those that
    /// are not worth a sweep, and those that a shorter chain has locked again. Each of the latter
    /// comes with the height that frees it.
    pub(super) fn unswept_outputs(&self, chain: &Chain) -> BTreeMap<OutPoint, Option<u32>> {
        let mut outputs: BTreeMap<_, _> =
            self.unswept.iter().map(|it| (point_of(it), locked_until(it, chain))).collect();
        for (known, height) in chain.postponed() {
            let pays_wallet = known.tx.output.iter().any(|it| self.wallet.owns(&it.script_pubkey));
            // LDK still counts what an undone claim would have brought.
            if pays_wallet && !chain.is_replaceable(known) {
                let locked = known.spent_points().filter(|point| {
                    chain.spender(point).is_none()
                        && chain.output(point).is_some_and(|it| it.script_pubkey.is_p2wsh())
                });
                outputs.extend(locked.map(|point| (point, Some(height))));
            }
        }
        outputs
    }

    /// Does what a new block or a lower feerate may have made possible, and LDK does not retry.
    pub(crate) fn retry_claims(&mut self, chain: &mut Chain) {
        self.sweep(chain);
        if !chain.is_calm() {
            return;
        }
        // LDK forgets to broadcast a commitment if a reorg goes back past its close.
        for channel in self.closed_channels() {
            if chain.is_unspent(&channel.point)
                && let Some(commitment) = self.signed_commitment(channel.id)
            {
                self.broadcast_now(&commitment, chain);
            }
        }
    }

    /// Spends the unswept outputs to the wallet. While they are worth less than the fee, they wait.
    fn sweep(&mut self, chain: &mut Chain) {
        let before = self.unswept.len();
        let fallback = chain.is_calm().then_some(LEAST_RELAYED_FEERATE);
        self.unswept.retain(|output| chain.spender(&point_of(output)).is_none());
        let free: Vec<_> =
            self.unswept.iter().filter(|output| locked_until(output, chain).is_none()).collect();
        if !free.is_empty() {
            let mut feerates = [chain.sats_per_1000_weight()].into_iter().chain(fallback);
            if let Some(sweep) = feerates.find_map(|feerate| self.sweep_at(&free, feerate)) {
                self.broadcast_now(&sweep, chain);
                self.unswept.retain(|output| chain.spender(&point_of(output)).is_none());
            }
        }
        self.is_unsaved |= self.unswept.len() != before;
    }

    fn sweep_at(
        &self,
        outputs: &[&SpendableOutputDescriptor],
        feerate: u32,
    ) -> Option<Transaction> {
        let (script, secp) = (self.wallet.fixed_script(), Secp256k1::new());
        let sweep =
            self.keys().spend_spendable_outputs(outputs, Vec::new(), script, feerate, None, &secp);
        // LDK leaves out an output that would be dust, even the only one.
        sweep.ok().filter(|sweep| !sweep.output.is_empty())
    }

    pub(crate) fn broadcast_now(&mut self, tx: &Transaction, chain: &mut Chain) {
        self.components.broadcasts.broadcast_transactions(&[tx]);
        self.broadcast(chain);
    }

    /// Adds the wallet's coins to an anchor channel's commitment or HTLC claim, to pay its fee.
    pub(super) fn pay_for_claim(&mut self, request: &BumpTransactionEvent, chain: &mut Chain) {
        // LDK never lowers a claim's feerate, so after a spike it would ask for ever for more than
        // the wallet has.
        let mut request = request.clone();
        let (BumpTransactionEvent::ChannelClose {
            package_target_feerate_sat_per_1000_weight: feerate,
            ..
        }
        | BumpTransactionEvent::HTLCResolution {
            target_feerate_sat_per_1000_weight: feerate,
            ..
        }) = &mut request;
        *feerate = (*feerate).min(chain.sats_per_1000_weight() * 5 / 4);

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
            .handle_event(&request);
        // At once, so that the next claim does not pick the same coins.
        self.broadcast(chain);

        if let BumpTransactionEvent::HTLCResolution { htlc_descriptors, tx_lock_time, .. } = request
        {
            for htlc in &htlc_descriptors {
                self.claim_without_fee(htlc, tx_lock_time, chain);
            }
        }
    }

    /// Hands the miners a claim that is long overdue, as it was signed: with no fee. A node that
    /// never gets any coins could otherwise never have it.
    fn claim_without_fee(
        &mut self,
        htlc: &HTLCDescriptor,
        lock_time: absolute::LockTime,
        chain: &mut Chain,
    ) -> Option<()> {
        let is_overdue =
            chain.height() >= htlc.htlc.cltv_expiry.saturating_add(UNPAID_CLAIM_BLOCKS);
        let can_claim = self.has_chain_access && chain.is_calm();
        if !(is_overdue && can_claim && chain.is_unspent(&htlc.outpoint())) {
            return None;
        }
        let secp = Secp256k1::new();
        let mut claim = Transaction {
            version: transaction::Version::TWO,
            lock_time,
            input: vec![htlc.unsigned_tx_input()],
            output: vec![htlc.tx_output(&secp)],
        };
        let signer = self.keys().derive_channel_signer(htlc.channel_derivation_parameters.keys_id);
        let signature = signer.sign_holder_htlc_transaction(&claim, 0, htlc, &secp).ok()?;
        claim.input.first_mut()?.witness =
            htlc.tx_input_witness(&signature, &htlc.witness_script(&secp));
        let txid = chain.submit_free(claim).ok()?;
        self.record_event(EventKind::Broadcast, txid.to_string());
        Some(())
    }
}

fn point_of(output: &SpendableOutputDescriptor) -> OutPoint {
    output.spendable_outpoint().into_bitcoin_outpoint()
}

/// The height that frees a released output, if a shorter chain has put it within its delay again.
fn locked_until(output: &SpendableOutputDescriptor, chain: &Chain) -> Option<u32> {
    let SpendableOutputDescriptor::DelayedPaymentOutput(delayed) = output else { return None };
    let (mined_at, _) = chain.place(&delayed.outpoint.txid)?;
    Some(mined_at + u32::from(delayed.to_self_delay) - 1).filter(|free| *free > chain.height())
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
