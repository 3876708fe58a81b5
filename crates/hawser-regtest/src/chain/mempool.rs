//! The unconfirmed transactions. What may join them is in [`policy`](super::policy).

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bitcoin::{Amount, OutPoint, Transaction, Txid};

use super::rules::{self, Checked, Coin};
use super::{Chain, KnownTx, Rejection};

/// What a signature check counts as in a transaction's weight, unless its bytes weigh more.
const WEIGHT_PER_SIGNATURE_COST: u64 = 20;

#[derive(Clone)]
pub(super) struct Waiting {
    pub(super) known: KnownTx,
    pub(super) fee: Amount,
    pub(super) signature_cost: usize,
    /// The chain's height when it came in.
    height: u32,
}

impl Waiting {
    /// The size by which its fee is judged.
    pub(super) fn vsize(&self) -> u64 {
        let signatures = self.signature_cost as u64 * WEIGHT_PER_SIGNATURE_COST;
        self.known.tx.weight().to_wu().max(signatures).div_ceil(4)
    }
}

/// What the mempool has noted of a transaction.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct MempoolEntry {
    /// When it came in, in Unix seconds.
    pub time: u64,
    /// The chain's height then.
    pub height: u32,
    /// Its virtual size, in which a signature check counts as at least five bytes.
    pub vsize: u64,
    pub fee: Amount,
}

/// The unconfirmed transactions, in order of arrival, which puts every parent before its children.
#[derive(Default)]
pub(super) struct Mempool {
    order: Vec<Txid>,
    entries: HashMap<Txid, Waiting>,
    spenders: HashMap<OutPoint, Txid>,
    /// When each came in, in Unix seconds. No two times are equal, since ldk-node skips an entry
    /// as old as one it has seen.
    arrivals: HashMap<Txid, u64>,
    last_arrival: u64,
    /// How many transactions have come or gone since the network was read.
    changes: u64,
}

impl Mempool {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Waiting> {
        self.order.iter().filter_map(|txid| self.entries.get(txid))
    }

    pub(super) fn get(&self, txid: &Txid) -> Option<&Waiting> {
        self.entries.get(txid)
    }

    pub(super) fn spender(&self, point: &OutPoint) -> Option<Txid> {
        self.spenders.get(point).copied()
    }

    /// The transactions that pay `sats_per_vbyte`, alone or together with the ancestors that do
    /// not.
    pub(super) fn paying(&self, sats_per_vbyte: u64) -> impl Iterator<Item = &Waiting> {
        let mut chosen = HashSet::new();
        for waiting in self.iter() {
            let mut package = vec![waiting];
            let mut next = 0;
            while let Some(member) = package.get(next) {
                for parent in member.known.spent_points().filter_map(|point| self.get(&point.txid))
                {
                    let txid = parent.known.txid;
                    if !chosen.contains(&txid) && package.iter().all(|it| it.known.txid != txid) {
                        package.push(parent);
                    }
                }
                next += 1;
            }
            let fee: u64 = package.iter().map(|member| member.fee.to_sat()).sum();
            let weight: u64 = package.iter().map(|member| member.known.tx.weight().to_wu()).sum();
            if fee * 4 >= weight * sats_per_vbyte {
                chosen.extend(package.iter().map(|member| member.known.txid));
            }
        }
        self.iter().filter(move |waiting| chosen.contains(&waiting.known.txid))
    }

    /// Drops what a block confirmed, and what it made impossible.
    pub(super) fn remove_for_block(&mut self, confirmed: &[KnownTx]) {
        self.remove(&confirmed.iter().map(|known| known.txid).collect());
        self.remove(&self.with_descendants(self.conflicts(confirmed.iter())));
    }

    fn insert(&mut self, waiting: Waiting, now: u64) {
        let txid = waiting.known.txid;
        self.spenders.extend(waiting.known.spent_points().map(|point| (point, txid)));
        self.changes += 1;
        self.order.push(txid);
        self.last_arrival = now.max(self.last_arrival + 1);
        self.arrivals.insert(txid, self.last_arrival);
        self.entries.insert(txid, waiting);
    }

    pub(super) fn remove(&mut self, txids: &HashSet<Txid>) {
        if txids.is_empty() {
            return;
        }
        for waiting in txids.iter().filter_map(|txid| self.entries.remove(txid)) {
            self.changes += 1;
            for point in waiting.known.spent_points() {
                self.spenders.remove(&point);
            }
        }
        self.order.retain(|txid| !txids.contains(txid));
        self.arrivals.retain(|txid, _| !txids.contains(txid));
    }

    pub(super) fn conflicts<'a>(&self, txs: impl Iterator<Item = &'a KnownTx>) -> HashSet<Txid> {
        txs.flat_map(KnownTx::spent_points).filter_map(|point| self.spender(&point)).collect()
    }

    pub(super) fn with_descendants(&self, mut txids: HashSet<Txid>) -> HashSet<Txid> {
        for waiting in self.iter() {
            if waiting.known.spent_points().any(|point| txids.contains(&point.txid)) {
                txids.insert(waiting.known.txid);
            }
        }
        txids
    }
}

impl Chain {
    /// When a transaction that is in the mempool came in.
    pub(crate) fn arrival(&self, txid: &Txid) -> Option<u64> {
        self.mempool.arrivals.get(txid).copied()
    }

    pub(crate) fn mempool_entry(&self, txid: &Txid) -> Option<MempoolEntry> {
        let (waiting, time) = self.mempool.get(txid).zip(self.arrival(txid))?;
        Some(MempoolEntry {
            time,
            height: waiting.height,
            vsize: waiting.vsize(),
            fee: waiting.fee,
        })
    }

    /// A number that starts at 1, and grows as each transaction enters or leaves the mempool.
    pub(crate) fn mempool_sequence(&self) -> u64 {
        self.mempool.changes + 1
    }

    /// Moves transactions that have no children to the end of the mempool, in this order.
    pub(crate) fn order_last(&mut self, txids: Vec<Txid>) {
        let moved: HashSet<_> = txids.iter().collect();
        self.mempool.order.retain(|txid| !moved.contains(txid));
        self.mempool.order.extend(txids);
    }

    /// Admits a transaction whatever its fee, as a miner may.
    pub(crate) fn submit_free(&mut self, tx: Transaction) -> Result<Txid, Rejection> {
        let known = KnownTx::new(Arc::new(tx));
        self.admit_again(&known)?;
        self.is_unsaved = true;
        Ok(known.txid)
    }

    pub(super) fn restore_mempool(&mut self, txs: Vec<Transaction>) -> Result<(), Rejection> {
        txs.into_iter().try_for_each(|tx| self.admit_again(&KnownTx::new(Arc::new(tx))))
    }

    /// Takes back a transaction under the consensus rules alone. Policy judged it when it first came,
    /// perhaps in a package or in a release with fewer rules, or a miner has had it in a block.
    pub(super) fn admit_again(&mut self, known: &KnownTx) -> Result<(), Rejection> {
        if self.transaction(&known.txid).is_some() {
            return Err(Rejection::Duplicate);
        }
        let (waiting, checked) = self.check_spending(known, &[])?;
        if let Some(point) =
            known.spent_points().find(|point| self.mempool.spender(point).is_some())
        {
            return Err(Rejection::MissingInput(point));
        }
        super::blocks::require_room(&waiting)?;
        checked.verify_scripts(&known.tx)?;
        self.enter(waiting);
        Ok(())
    }

    pub(super) fn enter(&mut self, waiting: Waiting) {
        self.scripts.add(&waiting.known);
        self.mempool.insert(waiting, self.clock.now().as_secs());
    }

    /// Checks the consensus rules but for scripts, with the outputs of the mempool and of `earlier`
    /// to spend.
    pub(super) fn check_spending(
        &self,
        known: &KnownTx,
        earlier: &[Waiting],
    ) -> Result<(Waiting, Checked), Rejection> {
        let checked = rules::check(self, &known.tx, |point| {
            if earlier.iter().any(|other| other.known.spent_points().any(|spent| spent == *point)) {
                return None;
            }
            self.coins.get(point).cloned().or_else(|| {
                let in_package = earlier.iter().find(|other| other.known.txid == point.txid);
                let parent = in_package.or_else(|| self.mempool.get(&point.txid))?;
                let output = parent.known.tx.output.get(point.vout as usize)?.clone();
                Some(Coin { output, height: self.height() + 1, is_coinbase: false })
            })
        })?;
        let Checked { fee, signature_cost, .. } = checked;
        Ok((Waiting { known: known.clone(), fee, signature_cost, height: self.height() }, checked))
    }
}
