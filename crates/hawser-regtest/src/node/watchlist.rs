//! What a node looks for in blocks. Without it, every channel would read every transaction.

use std::collections::HashSet;

use bitcoin::{OutPoint, Script, Transaction, Txid};
use lightning::chain::{Filter, WatchedOutput};
use parking_lot::Mutex;

use crate::chain::StoredBlock;

/// The transactions and outputs that LDK has asked to see. It is not saved: LDK fills it again as
/// it loads each monitor.
#[derive(Default)]
pub(crate) struct Watchlist {
    fundings: Mutex<HashSet<Txid>>,
    outputs: Mutex<HashSet<OutPoint>>,
}

impl Watchlist {
    /// The transactions of `block` that concern the node, with their indexes, as LDK takes them.
    pub(crate) fn relevant_transactions<'a>(
        &self,
        block: &'a StoredBlock,
    ) -> Vec<(usize, &'a Transaction)> {
        let fundings = self.fundings.lock();
        let outputs = self.outputs.lock();
        // LDK names a spend's outputs only once it has seen it, too late for a child in its block.
        let mut spends = HashSet::new();
        let transfers = block.txs.iter().enumerate().skip(1);
        let relevant = transfers.filter(|(_, known)| {
            let is_spend = (known.spent_points())
                .any(|point| outputs.contains(&point) || spends.contains(&point.txid));
            spends.extend(is_spend.then_some(known.txid));
            is_spend || fundings.contains(&known.txid)
        });
        relevant.map(|(index, known)| (index, &*known.tx)).collect()
    }
}

impl Filter for Watchlist {
    fn register_tx(&self, txid: &Txid, _: &Script) {
        self.fundings.lock().insert(*txid);
    }

    fn register_output(&self, output: WatchedOutput) {
        self.outputs.lock().insert(output.outpoint.into_bitcoin_outpoint());
    }
}
