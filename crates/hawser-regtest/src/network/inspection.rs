//! Transactions, explained in terms of the network's nodes and channels.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::opcodes::all::{OP_CHECKMULTISIG, OP_PUSHBYTES_33, OP_PUSHNUM_2};
use bitcoin::{Address, OutPoint, Transaction, TxOut, Txid};

use super::Network;
use crate::Error;
use crate::chain::{KnownTx, is_commitment, is_revocation};
use crate::wallet::Wallet;

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// A block's reward.
    Coinbase,
    /// Opens a channel.
    Funding,
    /// Closes a channel by agreement.
    CooperativeClose,
    /// Closes a channel by force.
    Commitment,
    /// Takes the coins of a revoked commitment.
    Justice,
    /// Spends a commitment's output otherwise: an anchor, an HTLC or a sweep.
    Claim,
    /// Anything else.
    Transfer,
}

/// An output, where it is made or where it is spent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputInfo {
    /// As `txid:index`.
    pub point: String,
    /// Its value.
    pub sats: u64,
    /// The address it pays, if its script has one.
    pub address: Option<String>,
    /// The node or miner whose wallet it is in.
    pub owner: Option<String>,
    /// The transaction that spends it, in a block or the mempool.
    pub spent_by: Option<String>,
}

/// A transaction in the chain or the mempool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionInfo {
    /// Its id.
    pub txid: String,
    /// What it is for.
    pub purpose: Purpose,
    /// The height of its block, unless it is in the mempool.
    pub height: Option<u32>,
    /// What it leaves to the miner.
    pub fee_sats: u64,
    /// Its virtual size.
    pub vbytes: u64,
    /// What it spends.
    pub inputs: Vec<OutputInfo>,
    /// What it makes.
    pub outputs: Vec<OutputInfo>,
    /// The whole transaction, in hex.
    pub hex: String,
}

/// A transaction that was valid until blocks were undone, and that later blocks make valid again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Postponed {
    /// Its id.
    pub txid: String,
    /// The sum of its outputs.
    pub sats: u64,
    /// The height of the block after which it returns to the mempool, at the earliest.
    pub until_height: u32,
}

impl Network {
    /// The transactions that wait outside the mempool for the chain to grow again, parents first.
    #[doc(hidden)]
    pub fn postponed_transactions(&self) -> Vec<Postponed> {
        let describe = |(known, until_height): (&KnownTx, u32)| Postponed {
            txid: known.txid.to_string(),
            sats: known.tx.output.iter().map(|output| output.value.to_sat()).sum(),
            until_height,
        };
        self.chain.postponed().into_iter().map(describe).collect()
    }

    /// The ids of the transactions in the mempool, oldest first.
    pub fn mempool(&self) -> Vec<String> {
        self.chain.unconfirmed().map(|known| known.txid.to_string()).collect()
    }

    /// A transaction in the chain or the mempool.
    pub fn transaction(&self, txid: &str) -> Result<TransactionInfo, Error> {
        let txid: Txid = (txid.trim().parse())
            .map_err(|_| Error::InvalidInput("A transaction id is 64 hex digits.".into()))?;
        let known =
            self.chain.transaction(&txid).ok_or(Error::UnknownTransaction(txid.to_string()))?;
        let spent =
            known.spent_points().filter_map(|point| Some((point, self.chain.output(&point)?)));
        let wallets: Vec<_> = self.miners.values().chain(self.nodes.wallets()).collect();
        let explain = |output| self.explain_output(output, &wallets);
        let inputs: Vec<_> = spent.map(explain).collect();
        let outputs: Vec<_> = known.outputs().map(explain).collect();
        let total = |side: &[OutputInfo]| side.iter().map(|output| output.sats).sum::<u64>();
        Ok(TransactionInfo {
            txid: txid.to_string(),
            purpose: self.purpose(known),
            height: self.chain.place(&txid).map(|(height, _)| height),
            fee_sats: total(&inputs).saturating_sub(total(&outputs)),
            vbytes: known.tx.vsize() as u64,
            inputs,
            outputs,
            hex: serialize_hex(&*known.tx),
        })
    }

    fn explain_output(
        &self,
        (point, output): (OutPoint, &TxOut),
        wallets: &[&Wallet],
    ) -> OutputInfo {
        let script = &output.script_pubkey;
        OutputInfo {
            point: point.to_string(),
            sats: output.value.to_sat(),
            address: Address::from_script(script, bitcoin::Network::Regtest)
                .ok()
                .map(|it| it.to_string()),
            owner: wallets
                .iter()
                .find(|wallet| wallet.owns(script))
                .map(|wallet| wallet.owner.clone()),
            spent_by: self.chain.spender(&point).map(|txid| txid.to_string()),
        }
    }

    pub(super) fn purpose(&self, known: &KnownTx) -> Purpose {
        let closes = |known: &KnownTx| known.spent_points().any(|point| self.is_funding(&point));
        let mut claims = known.tx.input.iter().filter(|input| {
            let parent = self.chain.transaction(&input.previous_output.txid);
            parent.is_some_and(|parent| closes(parent) && is_commitment(&parent.tx))
        });
        if known.tx.is_coinbase() {
            Purpose::Coinbase
        } else if closes(known) {
            if is_commitment(&known.tx) { Purpose::Commitment } else { Purpose::CooperativeClose }
        } else if claims.clone().any(|input| is_revocation(&input.witness)) {
            Purpose::Justice
        } else if claims.next().is_some() {
            Purpose::Claim
        } else if known.outputs().any(|(point, _)| self.is_funding(&point)) {
            Purpose::Funding
        } else {
            Purpose::Transfer
        }
    }

    /// Whether an output funds a channel: one of this network's, one that was reported or
    /// announced, or one that shows it by the way it is spent.
    pub(super) fn is_funding(&self, point: &OutPoint) -> bool {
        let spender = self.chain.spender(point).and_then(|txid| self.chain.transaction(&txid));
        self.terms.contains_key(point)
            || self.outside.nodes.fundings.contains(point)
            || self.short_id(point).is_some_and(|id| self.shared.gossip.has_channel(id))
            || spender.is_some_and(|spender| looks_like_close(&spender.tx))
    }
}

/// Whether a transaction has the form that BOLT 3 gives a channel's close: one input, which has a
/// commitment's marks or spends a 2-of-2 script of sorted keys.
fn looks_like_close(tx: &Transaction) -> bool {
    let [input] = &tx.input[..] else { return false };
    let has_commitment_marks = is_commitment(tx) && input.sequence.to_consensus_u32() >> 24 == 0x80;
    has_commitment_marks
        || (tx.output.len() <= 2 && input.witness.last().is_some_and(is_funding_script))
}

/// Whether this is `2 <key> <greater key> 2 OP_CHECKMULTISIG`.
fn is_funding_script(script: &[u8]) -> bool {
    const PUSHED_KEY_BYTES: usize = 34;
    let two = OP_PUSHNUM_2.to_u8();
    let keys = script
        .strip_prefix(&[two])
        .and_then(|it| it.strip_suffix(&[two, OP_CHECKMULTISIG.to_u8()]));
    let is_key = |push: &[u8]| {
        push.len() == PUSHED_KEY_BYTES && push.starts_with(&[OP_PUSHBYTES_33.to_u8()])
    };
    keys.and_then(|keys| keys.split_at_checked(PUSHED_KEY_BYTES))
        .is_some_and(|(first, second)| is_key(first) && is_key(second) && first < second)
}
