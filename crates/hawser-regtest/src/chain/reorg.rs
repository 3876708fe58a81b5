//! Taking blocks off the tip.

use super::{Chain, KnownTx};

impl Chain {
    /// Undoes the blocks above `height` and empties the mempool. Returns the transactions of both,
    /// parents first, for [`readmit`](Self::readmit).
    pub(crate) fn rewind(&mut self, height: u32) -> Vec<KnownTx> {
        let undone: Vec<_> =
            self.blocks_after(height).iter().flat_map(|block| block.txs.clone()).collect();
        for known in undone.iter().rev() {
            for (point, _) in known.outputs() {
                self.coins.remove(&point);
            }
            for point in known.spent_points() {
                self.spenders.remove(&point);
                self.coins.extend(self.coin(&point).map(|coin| (point, coin)));
            }
            self.places.remove(&known.txid);
        }
        self.stale.extend(self.blocks.drain(height as usize + 1..));
        self.saved_height = self.saved_height.min(height);
        self.is_unsaved = true;
        let waiting = std::mem::take(&mut self.mempool);
        let confirmed = undone.into_iter().filter(|known| !known.tx.is_coinbase());
        confirmed.chain(waiting.iter().map(|waiting| waiting.known.clone())).collect()
    }

    /// Puts transactions back in the mempool. Returns those that are not valid, or not yet.
    pub(crate) fn readmit(&mut self, mut txs: Vec<KnownTx>) -> Vec<KnownTx> {
        txs.retain(|known| self.admit_again(known).is_err());
        txs
    }
}
