//! The outputs of a commitment that LDK would leave on the chain for ever: anchors that nobody
//! needed, and HTLCs that it finds too small to claim.

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::{All, Message, PublicKey, Secp256k1};
use bitcoin::sighash::{EcdsaSighashType, SighashCache};
use bitcoin::{
    Amount, OutPoint, ScriptBuf, Sequence, Transaction, TxIn, TxOut, Witness, absolute, ecdsa,
    transaction,
};
use lightning::chain::channelmonitor::Balance;
use lightning::ln::chan_utils::{self, HTLCOutputInCommitment, TxCreationKeys};
use lightning::sign::{ChannelSigner, InMemorySigner};
use lightning::types::features::ChannelTypeFeatures;
use lightning::types::payment::PaymentPreimage;

use super::Network;
use crate::chain::{KnownTx, is_commitment};
use crate::node::Node;
use crate::records::Slot;

/// BOLT 3 lets anyone spend an anchor that has this many confirmations.
const ANCHOR_DELAY: u16 = 16;
/// LDK pays at most half an HTLC for its claim, and gives up if that is under 1 sat/vB. It never
/// does for one of this size.
const ALWAYS_CLAIMED_SATS: u64 = 400;
/// Enough for the mempool to take a claim.
const SMALL_CLAIM_FEE: Amount = Amount::from_sat(30);
/// Commitments are numbered down from this.
const FIRST_COMMITMENT: u64 = (1 << 48) - 1;

impl Network {
    /// Notes a channel whose funding is spent in a block, so that its anchors are swept in time.
    pub(super) fn watch_anchors(&mut self, funding: OutPoint) {
        // An outside node looks after its own.
        if self.terms.get(&funding).is_some_and(|terms| !terms.is_outside)
            && self.confirmed_commitment(&funding).is_some()
        {
            self.unswept_anchors.insert(funding);
        }
    }

    /// Gives the miner of the next block the anchors that anyone may spend by now, as a fee.
    pub(super) fn sweep_anchors(&mut self) {
        if !self.chain.is_calm() {
            return;
        }
        for funding in std::mem::take(&mut self.unswept_anchors) {
            let Some((height, commitment)) = self.confirmed_commitment(&funding) else { continue };
            if self.chain.height() + 1 < height + u32::from(ANCHOR_DELAY) {
                self.unswept_anchors.insert(funding);
                continue;
            }
            let scripts = funding_keys(&commitment.tx).into_iter().flatten();
            let anchors = scripts.filter_map(|key| {
                let script = chan_utils::get_keyed_anchor_redeemscript(&key);
                let (previous_output, _) = self.unspent_output(commitment, &script)?;
                Some(TxIn {
                    previous_output,
                    sequence: Sequence::from_height(ANCHOR_DELAY),
                    witness: Witness::from_slice(&[&[], script.as_bytes()]),
                    ..TxIn::default()
                })
            });
            let sweep = Transaction {
                version: transaction::Version::TWO,
                lock_time: absolute::LockTime::ZERO,
                input: anchors.collect(),
                output: vec![TxOut {
                    value: Amount::ZERO,
                    script_pubkey: ScriptBuf::new_op_return(b"anchors"),
                }],
            };
            if !sweep.input.is_empty()
                && let Err(rejection) = self.chain.submit(sweep)
            {
                tracing::debug!("a sweep of anchors was rejected: {rejection}");
            }
        }
    }

    /// Has a node claim the small HTLCs that are its due on the commitments of its peers.
    pub(super) fn claim_small_htlcs(&mut self, slot: Slot) {
        let Some(node) = self.nodes.get(&slot).filter(|_| self.chain.is_calm()) else { return };
        let mut claims = Vec::new();
        for closing in node.closing_channels(&self.chain) {
            let Some((_, peer)) = self.node_with_key(closing.peer()) else { continue };
            let Some((_, commitment)) = self.confirmed_commitment(&closing.channel.point) else {
                continue;
            };
            let due = closing.balances.iter().filter_map(|balance| self.small_htlc(balance));
            claims.extend(due.filter_map(|htlc| self.small_claim(node, peer, commitment, htlc)));
        }
        if let Some(node) = self.nodes.get_mut(&slot) {
            claims.iter().for_each(|claim| node.broadcast_now(claim, &mut self.chain));
        }
    }

    /// A small HTLC that can be claimed now, as the peer's commitment would have it.
    fn small_htlc(&self, balance: &Balance) -> Option<SmallHtlc> {
        let (sats, cltv_expiry, payment_hash, preimage) = match *balance {
            Balance::ContentiousClaimable {
                amount_satoshis,
                timeout_height,
                payment_hash,
                payment_preimage,
            } => (amount_satoshis, timeout_height, payment_hash, Some(payment_preimage)),
            Balance::MaybeTimeoutClaimableHTLC {
                amount_satoshis,
                claimable_height,
                payment_hash,
                ..
            } if claimable_height <= self.chain.height() => {
                (amount_satoshis, claimable_height, payment_hash, None)
            }
            _ => return None,
        };
        let output = HTLCOutputInCommitment {
            offered: preimage.is_some(),
            amount_msat: sats * 1000,
            cltv_expiry,
            payment_hash,
            transaction_output_index: None,
        };
        (sats < ALWAYS_CLAIMED_SATS).then_some(SmallHtlc { output, preimage })
    }

    /// The signed claim of `htlc`, if `commitment` is the peer's and still has it. LDK does not
    /// tell the keys of a peer's commitment, so they are derived from both nodes' signers.
    fn small_claim(
        &self,
        node: &Node,
        peer: &Node,
        commitment: &KnownTx,
        htlc: SmallHtlc,
    ) -> Option<Transaction> {
        let secp = Secp256k1::new();
        let funding_keys = funding_keys(&commitment.tx)?;
        let (own, theirs) = (node.signer_for(&funding_keys)?, peer.signer_for(&funding_keys)?);
        let features = ChannelTypeFeatures::anchors_zero_htlc_fee_and_dependencies();
        let (keys, script, (previous_output, value)) =
            [true, false].into_iter().find_map(|is_opener| {
                let keys = commitment_keys(&commitment.tx, &theirs, &own, is_opener, &secp)?;
                let script = chan_utils::get_htlc_redeemscript(&htlc.output, &features, &keys);
                let output = self.unspent_output(commitment, &script)?;
                Some((keys, script, output))
            })?;
        let expiry = if htlc.preimage.is_some() { 0 } else { htlc.output.cltv_expiry };
        let mut claim = Transaction {
            version: transaction::Version::TWO,
            lock_time: absolute::LockTime::from_consensus(expiry),
            input: vec![TxIn {
                previous_output,
                sequence: Sequence::from_height(1),
                ..TxIn::default()
            }],
            output: vec![TxOut {
                value: value.checked_sub(SMALL_CLAIM_FEE)?,
                script_pubkey: node.wallet.fixed_script(),
            }],
        };
        let hash = SighashCache::new(&claim).p2wsh_signature_hash(
            0,
            &script,
            value,
            EcdsaSighashType::All,
        );
        let key =
            chan_utils::derive_private_key(&secp, &keys.per_commitment_point, &own.htlc_base_key);
        let signature = secp.sign_ecdsa(&Message::from_digest(hash.ok()?.to_byte_array()), &key);
        claim.input.first_mut()?.witness = Witness::from_slice(&[
            ecdsa::Signature::sighash_all(signature).to_vec(),
            htlc.preimage.map(|preimage| preimage.0.to_vec()).unwrap_or_default(),
            script.into_bytes(),
        ]);
        Some(claim)
    }

    /// The commitment in a block that spends `funding`, with its height.
    fn confirmed_commitment(&self, funding: &OutPoint) -> Option<(u32, &KnownTx)> {
        let closing = self.chain.transaction(&self.chain.spender(funding)?)?;
        let (height, _) = self.chain.place(&closing.txid)?;
        is_commitment(&closing.tx).then_some((height, closing))
    }

    /// An output of `tx` that `witness_script` locks and nothing spends, with its value.
    fn unspent_output(
        &self,
        tx: &KnownTx,
        witness_script: &ScriptBuf,
    ) -> Option<(OutPoint, Amount)> {
        let script = witness_script.to_p2wsh();
        let mut locked = tx.outputs().filter(|(_, output)| output.script_pubkey == script);
        locked.find(|(point, _)| self.chain.is_unspent(point)).map(|(point, it)| (point, it.value))
    }
}

struct SmallHtlc {
    output: HTLCOutputInCommitment,
    /// `None` for one that has timed out.
    preimage: Option<PaymentPreimage>,
}

/// The two keys of the script that a commitment spends: `2 <key> <key> 2 OP_CHECKMULTISIG`.
fn funding_keys(commitment: &Transaction) -> Option<[PublicKey; 2]> {
    let script = commitment.input.first()?.witness.last()?;
    let key = |start: usize| PublicKey::from_slice(script.get(start..start + 33)?).ok();
    Some([key(2)?, key(36)?])
}

/// The keys of a commitment of `holder`'s, whose number BOLT 3 hides in its lock time and sequence.
fn commitment_keys(
    commitment: &Transaction,
    holder: &InMemorySigner,
    other: &InMemorySigner,
    is_holder_opener: bool,
    secp: &Secp256k1<All>,
) -> Option<TxCreationKeys> {
    let (holder_keys, other_keys) = (holder.pubkeys(secp), other.pubkeys(secp));
    let low_bits = |field: u32| u64::from(field & 0xff_ffff);
    let obscured = low_bits(commitment.input.first()?.sequence.0) << 24
        | low_bits(commitment.lock_time.to_consensus_u32());
    let factor = chan_utils::get_commitment_transaction_number_obscure_factor(
        &holder_keys.payment_point,
        &other_keys.payment_point,
        is_holder_opener,
    );
    let point =
        holder.get_per_commitment_point(FIRST_COMMITMENT - (obscured ^ factor), secp).ok()?;
    Some(TxCreationKeys::from_channel_static_keys(&point, &holder_keys, &other_keys, secp))
}
