//! A wallet's coins and transactions, and where each stands.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use bitcoin::{Amount, OutPoint, Script, Transaction, TxOut, Txid};

use super::saving::Item;
use super::{DescriptorWallet, Notes, OpenWallet, Seen};
use crate::chain::{COINBASE_MATURITY, Chain};

/// Where a wallet's transaction is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Confirmed {
        height: u32,
        index: usize,
    },
    InMempool,
    /// The block at this height has spent one of its inputs, or an ancestor's.
    Conflicted {
        height: u32,
    },
    /// These transactions in the mempool have.
    Replaced {
        by: BTreeSet<Txid>,
    },
    /// It has left the mempool, and nothing has taken its place.
    Inactive,
}

/// A transaction that pays a wallet or spends from it.
pub struct Entry<'a> {
    pub txid: Txid,
    pub tx: &'a Transaction,
    pub status: Status,
    /// Negative for as many blocks as confirm a conflict.
    pub confirmations: i64,
    /// When the wallet first saw it, in Unix seconds.
    pub time: u64,
    /// Whether it is confirmed, or in the mempool and made only of the wallet's trusted coins.
    pub is_trusted: bool,
    pub is_abandoned: bool,
    /// Whether it is a mining reward that cannot be spent yet.
    pub is_immature: bool,
    /// The sum of the wallet's coins among its inputs, if there are any.
    pub debit: Option<Amount>,
    pub notes: Notes,
}

/// An output that pays a wallet.
#[derive(Clone)]
pub struct Coin {
    pub point: OutPoint,
    pub output: TxOut,
    /// 0 in the mempool.
    pub confirmations: u32,
    /// Whether its transaction is trusted.
    pub is_trusted: bool,
    pub is_immature: bool,
}

/// What follows from the chain for the transactions that are in no block.
#[derive(Default)]
pub(super) struct Unconfirmed {
    trusted: HashSet<Txid>,
    /// Those that are not in the mempool either.
    dropped: HashMap<Txid, Status>,
    /// The dropped transactions that spend each output.
    dropped_spenders: HashMap<OutPoint, Vec<Txid>>,
}

impl DescriptorWallet {
    /// Takes note of what the chain and the mempool have for it.
    pub(crate) fn follow(&mut self, chain: &Chain, now: u64) {
        let lock_count = self.locks.len();
        self.locks.retain(|point, _| chain.spender(point).is_none());
        if self.keys.advance_past_payments(chain) || self.locks.len() != lock_count {
            self.unsaved.insert(Item::State);
        }
        for known in chain.unconfirmed() {
            if let Some(seen) = self.seen.get_mut(&known.txid) {
                if std::mem::take(&mut seen.is_abandoned) {
                    self.unsaved.insert(Item::Transaction(known.txid));
                }
            } else if self.is_party_to(known.txid, &known.tx, chain) {
                let seen = Seen {
                    tx: Transaction::clone(&known.tx),
                    time: now,
                    height: chain.height(),
                    order: self.seen.len(),
                    is_abandoned: false,
                    notes: Notes::default(),
                };
                self.seen.insert(known.txid, seen);
                self.unsaved.insert(Item::Transaction(known.txid));
            }
        }
    }

    fn is_party_to(&self, txid: Txid, tx: &Transaction, chain: &Chain) -> bool {
        let created = (0..tx.output.len() as u32).map(|vout| OutPoint::new(txid, vout));
        let spent = tx.input.iter().map(|input| input.previous_output);
        created.chain(spent).any(|point| self.own_output(&point, chain).is_some())
    }

    /// An output that pays it, spent or not.
    fn own_output<'a>(&'a self, point: &OutPoint, chain: &'a Chain) -> Option<&'a TxOut> {
        let of_dropped = || self.seen.get(&point.txid)?.tx.output.get(point.vout as usize);
        let output = chain.output(point).or_else(of_dropped)?;
        self.keys.counts(self.keys.place(&output.script_pubkey)?, point, chain).then_some(output)
    }

    pub(super) fn unconfirmed(&self, chain: &Chain) -> Unconfirmed {
        let mut unconfirmed = Unconfirmed::default();
        // Parents come before their children, in the mempool and in the order of seeing.
        for known in chain.unconfirmed() {
            let is_trusted = known.spent_points().all(|point| {
                self.own_output(&point, chain).is_some()
                    && (chain.place(&point.txid).is_some()
                        || unconfirmed.trusted.contains(&point.txid))
            });
            unconfirmed.trusted.extend(is_trusted.then_some(known.txid));
        }
        let dropped = self.seen.iter().filter(|(txid, _)| chain.transaction(txid).is_none());
        let mut dropped: Vec<_> = dropped.collect();
        dropped.sort_by_key(|(_, seen)| seen.order);
        for (txid, seen) in dropped {
            let status = unconfirmed.status_of_dropped(&seen.tx, chain);
            unconfirmed.dropped.insert(*txid, status);
            for input in &seen.tx.input {
                unconfirmed.dropped_spenders.entry(input.previous_output).or_default().push(*txid);
            }
        }
        unconfirmed
    }
}

impl Unconfirmed {
    fn status_of_dropped(&self, tx: &Transaction, chain: &Chain) -> Status {
        let mut heights = BTreeSet::new();
        let mut by = BTreeSet::new();
        for point in tx.input.iter().map(|input| &input.previous_output) {
            heights.extend(chain.spent_at(point).map(|(height, _)| height));
            by.extend(chain.unconfirmed_spender(point).map(|known| known.txid));
            match self.dropped.get(&point.txid) {
                Some(Status::Conflicted { height }) => heights.extend([*height]),
                Some(Status::Replaced { by: others }) => by.extend(others),
                _ => {}
            }
        }
        match heights.first() {
            Some(&height) => Status::Conflicted { height },
            None if by.is_empty() => Status::Inactive,
            None => Status::Replaced { by },
        }
    }
}

impl OpenWallet<'_> {
    /// An output that pays the wallet, spent or not.
    pub fn own_output(&self, point: &OutPoint) -> Option<&TxOut> {
        self.wallet.own_output(point, self.chain)
    }

    /// Whether a transaction of the wallet spends an output. As in Bitcoin Core, an inactive one
    /// does until it is abandoned, since it could still be mined.
    pub fn is_spent(&self, point: &OutPoint) -> bool {
        let holds_inputs = |txid: &Txid| {
            self.unconfirmed.dropped.get(txid) == Some(&Status::Inactive)
                && self.wallet.seen.get(txid).is_some_and(|seen| !seen.is_abandoned)
        };
        self.chain.spender(point).is_some_and(|txid| self.transaction(&txid).is_some())
            || self.dropped_spenders(point).any(holds_inputs)
    }

    fn dropped_spenders(&self, point: &OutPoint) -> impl Iterator<Item = &Txid> {
        self.unconfirmed.dropped_spenders.get(point).into_iter().flatten()
    }

    fn received(&self) -> impl Iterator<Item = OutPoint> {
        let keys = &self.wallet.keys;
        keys.scripts().flat_map(|(_, place)| keys.outputs_at(place, self.chain))
    }

    /// Its coins, largest first and then oldest first, with those that are locked or immature.
    pub fn coins(&self) -> Vec<Coin> {
        let unspent = (self.received())
            .filter(|point| self.chain.spender(point).is_none() && !self.is_spent(point));
        let mut coins: Vec<_> = unspent.filter_map(|point| self.coin(point)).collect();
        coins.sort_by_key(|coin| (Reverse((coin.output.value, coin.confirmations)), coin.point));
        coins
    }

    /// The outputs that have paid a script of the wallet, spent or not.
    pub fn payments_to(&self, script: &Script) -> Vec<Coin> {
        let keys = &self.wallet.keys;
        let points = keys.place(script).into_iter().flat_map(|it| keys.outputs_at(it, self.chain));
        points.filter_map(|point| self.coin(point)).collect()
    }

    fn coin(&self, point: OutPoint) -> Option<Coin> {
        let coin = self.chain.coin(&point)?;
        let confirmations = self.chain.height() + 1 - coin.height;
        Some(Coin {
            point,
            output: coin.output,
            confirmations,
            is_trusted: confirmations > 0 || self.unconfirmed.trusted.contains(&point.txid),
            is_immature: coin.is_coinbase && confirmations <= COINBASE_MATURITY,
        })
    }

    /// The ids of its transactions, in the order in which it learnt of them.
    pub fn txids(&self) -> Vec<Txid> {
        let in_chain = self.received().flat_map(|it| [Some(it.txid), self.chain.spender(&it)]);
        let all: HashSet<Txid> =
            in_chain.flatten().chain(self.wallet.seen.keys().copied()).collect();
        let mut txids = Vec::from_iter(all);
        txids.sort_by_cached_key(|txid| match self.wallet.seen.get(txid) {
            Some(seen) => Some((seen.height, true, seen.order)),
            None => self.chain.place(txid).map(|(height, index)| (height, false, index)),
        });
        txids
    }

    /// `None` unless the transaction is the wallet's.
    pub fn transaction(&self, txid: &Txid) -> Option<&Transaction> {
        if let Some(seen) = self.wallet.seen.get(txid) {
            return Some(self.chain.transaction(txid).map_or(&seen.tx, |known| &known.tx));
        }
        let tx = &self.chain.transaction(txid)?.tx;
        self.wallet.is_party_to(*txid, tx, self.chain).then_some(tx)
    }

    /// `None` unless the transaction is the wallet's.
    pub fn entry(&self, txid: &Txid) -> Option<Entry<'_>> {
        let tx = self.transaction(txid)?;
        let seen = self.wallet.seen.get(txid);
        let dropped = self.unconfirmed.dropped.get(txid);
        let place = self.chain.place(txid);
        let status = match place {
            Some((height, index)) => Status::Confirmed { height, index },
            None => dropped.cloned().unwrap_or(Status::InMempool),
        };
        let depth = |height: u32| i64::from(self.chain.height() + 1 - height);
        let confirmations = match status {
            Status::Confirmed { height, .. } => depth(height),
            Status::Conflicted { height } => -depth(height),
            _ => 0,
        };
        let block_time = || Some(self.chain.block(place?.0)?.header.time.into());
        let own_inputs = tx.input.iter().filter_map(|it| self.own_output(&it.previous_output));
        Some(Entry {
            txid: *txid,
            tx,
            status,
            confirmations,
            time: seen.map(|seen| seen.time).or_else(block_time)?,
            is_trusted: place.is_some() || self.unconfirmed.trusted.contains(txid),
            is_abandoned: dropped.is_some() && seen.is_some_and(|seen| seen.is_abandoned),
            is_immature: tx.is_coinbase() && confirmations <= COINBASE_MATURITY.into(),
            debit: own_inputs.map(|output| output.value).reduce(|sum, value| sum + value),
            notes: seen.map(|seen| seen.notes.clone()).unwrap_or_default(),
        })
    }

    /// The wallet's other transactions that spend an input of this one.
    pub fn conflicts(&self, entry: &Entry<'_>) -> BTreeSet<Txid> {
        let spenders = entry.tx.input.iter().flat_map(|input| {
            let point = &input.previous_output;
            self.dropped_spenders(point).copied().chain(self.chain.spender(point))
        });
        spenders.filter(|txid| *txid != entry.txid && self.transaction(txid).is_some()).collect()
    }

    /// Frees the inputs of a transaction that is in neither a block nor the mempool, and those of
    /// its descendants. Returns whether it is such a one, and not in conflict with a block.
    pub fn abandon(&mut self, txid: Txid) -> bool {
        let can_be_abandoned = |txid: &Txid| {
            let status = self.unconfirmed.dropped.get(txid);
            matches!(status, Some(Status::Inactive | Status::Replaced { .. }))
        };
        if !can_be_abandoned(&txid) {
            return false;
        }
        let mut abandoned = BTreeSet::new();
        let mut waiting = vec![txid];
        while let Some(txid) = waiting.pop() {
            if can_be_abandoned(&txid) && abandoned.insert(txid) {
                let outputs = self.transaction(&txid).map_or(0, |tx| tx.output.len() as u32);
                for vout in 0..outputs {
                    waiting.extend(self.dropped_spenders(&OutPoint::new(txid, vout)));
                }
            }
        }
        for txid in abandoned {
            self.wallet.seen.entry(txid).and_modify(|seen| seen.is_abandoned = true);
            self.wallet.change(Item::Transaction(txid));
        }
        true
    }

    /// Replaces the notes of a transaction that the wallet has seen in the mempool.
    pub fn set_notes(&mut self, txid: Txid, notes: Notes) {
        if let Some(seen) = self.wallet.seen.get_mut(&txid) {
            seen.notes = notes;
            self.wallet.change(Item::Transaction(txid));
        }
    }
}
