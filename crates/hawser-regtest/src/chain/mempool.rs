//! Unconfirmed transactions: admission, packages and replacement by fee.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bitcoin::{Amount, OutPoint, Transaction, Txid, Weight};

use super::rules::{self, Coin, Rejection};
use super::{Chain, KnownTx};

/// Bitcoin Core 30's relay floor, which is also the step that a replacement must add.
const RELAY_SATS_PER_1000_VBYTES: u64 = 100;
const HEAVIEST_TRANSACTION: Weight = Weight::from_wu(400_000);
const HIGHEST_SIGNATURE_COST: usize = 16_000;

#[derive(Clone)]
pub(super) struct Waiting {
    pub(super) known: KnownTx,
    pub(super) fee: Amount,
    pub(super) signature_cost: usize,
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
        self.order.push(txid);
        self.last_arrival = now.max(self.last_arrival + 1);
        self.arrivals.insert(txid, self.last_arrival);
        self.entries.insert(txid, waiting);
    }

    fn remove(&mut self, txids: &HashSet<Txid>) {
        if txids.is_empty() {
            return;
        }
        for waiting in txids.iter().filter_map(|txid| self.entries.remove(txid)) {
            for point in waiting.known.spent_points() {
                self.spenders.remove(&point);
            }
        }
        self.order.retain(|txid| !txids.contains(txid));
        self.arrivals.retain(|txid, _| !txids.contains(txid));
    }

    fn conflicts<'a>(&self, txs: impl Iterator<Item = &'a KnownTx>) -> HashSet<Txid> {
        txs.flat_map(KnownTx::spent_points).filter_map(|point| self.spender(&point)).collect()
    }

    fn with_descendants(&self, mut txids: HashSet<Txid>) -> HashSet<Txid> {
        for waiting in self.iter() {
            if waiting.known.spent_points().any(|point| txids.contains(&point.txid)) {
                txids.insert(waiting.known.txid);
            }
        }
        txids
    }

    /// What `package` would evict, if it pays enough to enter and to do so.
    fn evictions(&self, package: &[Waiting]) -> Result<HashSet<Txid>, Rejection> {
        let vbytes = |waiting: &Waiting| waiting.known.tx.vsize() as u64;
        let size: u64 = package.iter().map(vbytes).sum();
        let fee: Amount = package.iter().map(|waiting| waiting.fee).sum();
        let relay_fee = Amount::from_sat((size * RELAY_SATS_PER_1000_VBYTES).div_ceil(1000));
        if fee < relay_fee {
            return Err(Rejection::FeeTooLow);
        }
        let conflicts = self.conflicts(package.iter().map(|waiting| &waiting.known));
        if conflicts.is_empty() {
            return Ok(conflicts);
        }
        let has_better_rate = conflicts.iter().filter_map(|txid| self.get(txid)).all(|old| {
            let product = |fee: Amount, size: u64| u128::from(fee.to_sat()) * u128::from(size);
            product(fee, vbytes(old)) > product(old.fee, size)
        });
        let evicted = self.with_descendants(conflicts);
        let lost: Amount =
            evicted.iter().filter_map(|txid| self.get(txid)).map(|old| old.fee).sum();
        let mut spent = package.iter().flat_map(|waiting| waiting.known.spent_points());
        if spent.any(|point| evicted.contains(&point.txid)) {
            Err(Rejection::SpendsReplaced)
        } else if !has_better_rate || fee < lost + relay_fee {
            Err(Rejection::ReplacementTooCheap)
        } else {
            Ok(evicted)
        }
    }
}

impl Chain {
    /// When a transaction that is in the mempool came in.
    pub(crate) fn arrival(&self, txid: &Txid) -> Option<u64> {
        self.mempool.arrivals.get(txid).copied()
    }

    /// Moves transactions that have no children to the end of the mempool, in this order.
    pub(crate) fn order_last(&mut self, txids: Vec<Txid>) {
        let moved: HashSet<_> = txids.iter().collect();
        self.mempool.order.retain(|txid| !moved.contains(txid));
        self.mempool.order.extend(txids);
    }

    /// Admits one transaction to the mempool.
    pub(crate) fn submit(&mut self, tx: Transaction) -> Result<Txid, Rejection> {
        let known = KnownTx::new(Arc::new(tx));
        self.admit(std::slice::from_ref(&known)).map(|()| known.txid)
    }

    /// Admits a transaction whatever its fee, as a miner may.
    pub(crate) fn submit_free(&mut self, tx: Transaction) -> Result<Txid, Rejection> {
        let known = KnownTx::new(Arc::new(tx));
        self.admit_again(&known)?;
        self.is_unsaved = true;
        Ok(known.txid)
    }

    /// Admits parents and then their child. One that pays too little alone is judged together
    /// with those after it, which is how an anchor spend pays for a commitment.
    pub(crate) fn submit_package(&mut self, txs: Vec<Transaction>) -> Result<(), Rejection> {
        let package: Vec<_> = txs.into_iter().map(Arc::new).map(KnownTx::new).collect();
        for (index, known) in package.iter().enumerate() {
            match self.admit(std::slice::from_ref(known)) {
                Ok(()) | Err(Rejection::Duplicate) => {}
                Err(Rejection::FeeTooLow | Rejection::ReplacementTooCheap) => {
                    return self.admit(&package[index..]);
                }
                Err(rejection) => return Err(rejection),
            }
        }
        Ok(())
    }

    /// The fee of each of `txs`, if the mempool would take them together.
    pub(crate) fn would_admit(&self, txs: &[Transaction]) -> Result<Vec<Amount>, Rejection> {
        let mut package = Vec::new();
        for tx in txs {
            package.push(self.examine(&KnownTx::new(Arc::new(tx.clone())), &package)?);
        }
        self.mempool.evictions(&package)?;
        Ok(package.iter().map(|waiting| waiting.fee).collect())
    }

    pub(super) fn restore_mempool(&mut self, txs: Vec<Transaction>) -> Result<(), Rejection> {
        txs.into_iter().try_for_each(|tx| self.admit_again(&KnownTx::new(Arc::new(tx))))
    }

    /// Takes back a transaction whose fee was judged when it first came, perhaps in a package.
    pub(super) fn admit_again(&mut self, known: &KnownTx) -> Result<(), Rejection> {
        let waiting = self.examine(known, &[])?;
        if let Some(point) =
            known.spent_points().find(|point| self.mempool.spender(point).is_some())
        {
            return Err(Rejection::MissingInput(point));
        }
        self.enter(waiting);
        Ok(())
    }

    fn admit(&mut self, txs: &[KnownTx]) -> Result<(), Rejection> {
        let mut package = Vec::new();
        for known in txs {
            package.push(self.examine(known, &package)?);
        }
        let evicted = self.mempool.evictions(&package)?;
        self.mempool.remove(&evicted);
        package.into_iter().for_each(|waiting| self.enter(waiting));
        self.is_unsaved = true;
        Ok(())
    }

    fn enter(&mut self, waiting: Waiting) {
        self.scripts.add(&waiting.known);
        self.mempool.insert(waiting, self.clock.now().as_secs());
    }

    /// Checks all but the fee, with the outputs of the mempool and of `earlier` to spend.
    fn examine(&self, known: &KnownTx, earlier: &[Waiting]) -> Result<Waiting, Rejection> {
        if self.transaction(&known.txid).is_some() {
            return Err(Rejection::Duplicate);
        }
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
        let signature_cost = checked.signature_cost;
        if known.tx.weight() > HEAVIEST_TRANSACTION || signature_cost > HIGHEST_SIGNATURE_COST {
            return Err(Rejection::TooLarge);
        }
        checked.verify_scripts(&known.tx)?;
        Ok(Waiting { known: known.clone(), fee: checked.fee, signature_cost })
    }
}
