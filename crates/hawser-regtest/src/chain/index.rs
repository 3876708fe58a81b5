//! Looking up coins by script, so that no wallet has to read blocks.

use std::collections::{BTreeSet, HashMap};

use bitcoin::hashes::{Hash, sha256};
use bitcoin::{OutPoint, Script, TxOut, Txid};

use super::rules::Coin;
use super::{Chain, KnownTx};

/// Every output ever seen, by the hash of its script. Whether one still exists is asked of the
/// chain, so nothing here has to be undone when a transaction is dropped.
#[derive(Default)]
pub(super) struct ScriptIndex(HashMap<sha256::Hash, BTreeSet<OutPoint>>);

impl ScriptIndex {
    pub(super) fn add(&mut self, known: &KnownTx) {
        for (point, output) in known.outputs().filter(|(_, out)| !out.script_pubkey.is_op_return())
        {
            self.0.entry(script_hash(&output.script_pubkey)).or_default().insert(point);
        }
    }
}

pub(crate) fn script_hash(script: &Script) -> sha256::Hash {
    sha256::Hash::hash(script.as_bytes())
}

impl Chain {
    /// The outputs in the chain or the mempool that pay a script, spent or not.
    pub(crate) fn outputs_to(&self, script: sha256::Hash) -> impl Iterator<Item = OutPoint> {
        let seen = self.scripts.0.get(&script).into_iter().flatten().copied();
        seen.filter(|point| self.transaction(&point.txid).is_some())
    }

    pub(crate) fn output(&self, point: &OutPoint) -> Option<&TxOut> {
        self.transaction(&point.txid)?.tx.output.get(point.vout as usize)
    }

    /// The transaction in the chain or the mempool that spends an output.
    pub(crate) fn spender(&self, point: &OutPoint) -> Option<Txid> {
        self.spenders.get(point).copied().or_else(|| self.mempool.spender(point))
    }

    /// The height and index of the confirmed transaction that spends an output.
    pub(crate) fn spent_at(&self, point: &OutPoint) -> Option<(u32, usize)> {
        self.place(self.spenders.get(point)?)
    }

    /// An output in the chain or the mempool, with its age.
    pub(crate) fn coin(&self, point: &OutPoint) -> Option<Coin> {
        let (height, index) = self.place(&point.txid).unwrap_or((self.height() + 1, 1));
        Some(Coin { output: self.output(point)?.clone(), height, is_coinbase: index == 0 })
    }
}
