//! Telling Lightning's transactions by their form in BOLT 3.

use bitcoin::{Amount, Transaction, Witness};
use lightning::ln::chan_utils::HTLCClaim;

use super::{Chain, KnownTx};

const ANCHOR_VALUE: Amount = Amount::from_sat(330);

/// Whether this is a commitment, which is marked in the top byte of its lock time.
pub(crate) fn is_commitment(tx: &Transaction) -> bool {
    tx.lock_time.to_consensus_u32() >> 24 == 0x20
}

/// Whether this witness claims an HTLC or a revoked output, as an anchor's and a sweep's do not.
pub(crate) fn is_contested(witness: &Witness) -> bool {
    HTLCClaim::from_witness(witness).is_some() || is_revocation(witness)
}

/// Whether this witness takes a revoked output: a 1 between signature and script chooses that branch.
pub(crate) fn is_revocation(witness: &Witness) -> bool {
    witness.len() == 3 && witness[1] == [1]
}

impl Chain {
    /// Whether this is a claim, or pays for a commitment. LDK replaces those until they are mined,
    /// and so may the peer.
    pub(crate) fn is_replaceable(&self, known: &KnownTx) -> bool {
        let spends_anchor = known.spent_points().any(|point| {
            self.output(&point).is_some_and(|output| output.value == ANCHOR_VALUE)
                && self.transaction(&point.txid).is_some_and(|parent| is_commitment(&parent.tx))
        });
        spends_anchor || known.tx.input.iter().any(|input| is_contested(&input.witness))
    }
}
