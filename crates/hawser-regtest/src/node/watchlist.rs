//! What a node looks for in blocks. Without it, every channel would read every transaction.

use std::collections::{BTreeSet, HashSet};

use bitcoin::{OutPoint, Script, Transaction, Txid};
use lightning::chain::{Filter, WatchedOutput};
use parking_lot::Mutex;

use crate::chain::{Chain, StoredBlock};

/// The transactions and outputs that LDK has asked to see. It is not saved: LDK fills it again as
/// it loads each monitor.
#[derive(Default)]
pub(crate) struct Watchlist {
    fundings: Mutex<HashSet<Txid>>,
    outputs: Mutex<HashSet<OutPoint>>,
}

impl Watchlist {
    /// The transactions of `block` that concern the node, with their indexes, as LDK takes them.
    /// They are looked up, so that a full block costs a node no more than an empty one.
    pub(crate) fn relevant_transactions<'a>(
        &self,
        block: &'a StoredBlock,
        chain: &Chain,
    ) -> Vec<(usize, &'a Transaction)> {
        let in_block = |(height, index)| (height == block.height).then_some(index);
        let spend_of = |point: &OutPoint| in_block(chain.spent_at(point)?);
        let mut unvisited: Vec<_> = self.outputs.lock().iter().filter_map(spend_of).collect();
        let mut relevant = BTreeSet::new();
        // LDK names a spend's outputs only once it has seen it, too late for a child in its block.
        while let Some(index) = unvisited.pop() {
            if let Some(spend) = block.txs.get(index).filter(|_| relevant.insert(index)) {
                unvisited.extend(spend.outputs().filter_map(|(point, _)| spend_of(&point)));
            }
        }
        relevant
            .extend(self.fundings.lock().iter().filter_map(|txid| in_block(chain.place(txid)?)));
        relevant.into_iter().filter_map(|index| Some((index, &*block.txs.get(index)?.tx))).collect()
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
