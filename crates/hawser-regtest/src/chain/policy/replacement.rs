//! Replacement by fee, of any transaction, whether or not it signals that.

use std::collections::HashSet;

use bitcoin::{Amount, Txid};

use super::{Payment, RELAY_FEE, Sender, fee_at};
use crate::chain::Rejection;
use crate::chain::mempool::{Mempool, Waiting};
use crate::chain::rejection::require_policy;

const MOST_EVICTIONS: usize = 100;

/// What `entries` would evict, which is `conflicts` and their descendants, if they may.
pub(super) fn evictions(
    mempool: &Mempool,
    entries: &[Waiting],
    conflicts: &HashSet<Txid>,
    evicts_sibling: bool,
    sender: Sender,
) -> Result<HashSet<Txid>, Rejection> {
    let Some(last) = entries.last().filter(|_| !conflicts.is_empty()) else {
        return Ok(HashSet::new());
    };
    let evicted = mempool.with_descendants(conflicts.clone());
    let mut spent = entries.iter().flat_map(|entry| entry.known.spent_points());
    if spent.any(|point| evicted.contains(&point.txid)) {
        return Err(Rejection::SpendsReplaced);
    }
    let old = Old {
        conflicts: mempool.iter().filter(|it| conflicts.contains(&it.known.txid)).collect(),
        evicted: evicted.iter().filter_map(|txid| mempool.get(txid)).collect(),
    };
    if entries.len() == 1 {
        let too_cheap = |detail| Rejection::ReplacementTooCheap { evicts_sibling, detail };
        old.require_higher_rate(Payment::of(entries), last).map_err(too_cheap)?;
        if sender != Sender::Own {
            old.require_few(last, "too many potential replacements")?;
            old.require_no_new_parent(mempool, last)?;
        }
        old.require_added_fee(Payment::of(entries), last).map_err(too_cheap)?;
    } else {
        old.check_package(mempool, entries, last, sender)?;
    }
    Ok(evicted)
}

/// The transactions that a replacement would remove.
struct Old<'a> {
    conflicts: Vec<&'a Waiting>,
    /// The conflicts and their descendants.
    evicted: Vec<&'a Waiting>,
}

impl Old<'_> {
    fn require_higher_rate(&self, new: Payment, last: &Waiting) -> Result<(), String> {
        let mut rates = self.conflicts.iter().map(|it| Payment::of([*it]));
        let Some(old) = rates.find(|old| !new.has_higher_rate_than(*old)) else { return Ok(()) };
        Err(format!(
            "rejecting replacement {}; new feerate {:.8} BTC/kvB <= old feerate {:.8} BTC/kvB",
            last.known.txid,
            new.feerate().to_btc(),
            old.feerate().to_btc(),
        ))
    }

    /// It pays all that is evicted, and for its own relay besides.
    fn require_added_fee(&self, new: Payment, last: &Waiting) -> Result<(), String> {
        let lost = Payment::of(self.evicted.iter().copied()).fee;
        let relay_fee = fee_at(RELAY_FEE, new.vsize);
        let (cause, paid, needed) = match new.fee.checked_sub(lost) {
            None => ("less fees than conflicting txs", new.fee, lost),
            Some(added) if added < relay_fee => {
                ("not enough additional fees to relay", added, relay_fee)
            }
            Some(_) => return Ok(()),
        };
        let (txid, paid, needed) = (last.known.txid, in_btc(paid), in_btc(needed));
        Err(format!("rejecting replacement {txid}, {cause}; {paid} < {needed}"))
    }

    fn require_few(&self, last: &Waiting, reason: &'static str) -> Result<(), Rejection> {
        let (txid, count) = (last.known.txid, self.evicted.len());
        if count <= MOST_EVICTIONS {
            return Ok(());
        }
        let detail = format!(
            "rejecting replacement {txid}; too many potential replacements ({count} > {MOST_EVICTIONS})"
        );
        Err(Rejection::Policy { reason, detail })
    }

    fn require_no_new_parent(&self, mempool: &Mempool, new: &Waiting) -> Result<(), Rejection> {
        let old_inputs = self.evicted.iter().flat_map(|it| it.known.spent_points());
        let old_parents: HashSet<_> = old_inputs.map(|point| point.txid).collect();
        let mut parents = new.known.spent_points().map(|point| point.txid);
        match parents.position(|txid| !old_parents.contains(&txid) && mempool.get(&txid).is_some())
        {
            None => Ok(()),
            Some(index) => Err(Rejection::Policy {
                reason: "replacement-adds-unconfirmed",
                detail: format!(
                    "replacement {} adds unconfirmed input, idx {index}",
                    new.known.txid
                ),
            }),
        }
    }

    fn check_package(
        &self,
        mempool: &Mempool,
        entries: &[Waiting],
        child: &Waiting,
        sender: Sender,
    ) -> Result<(), Rejection> {
        let new = Payment::of(entries);
        if sender != Sender::Own {
            require_policy(
                entries.len() == 2,
                "package RBF failed: package must be 1-parent-1-child",
            )?;
            let mut spent = entries.iter().flat_map(|entry| entry.known.spent_points());
            let is_alone = spent.all(|point| mempool.get(&point.txid).is_none());
            require_policy(
                is_alone,
                "package RBF failed: new transaction cannot have mempool ancestors",
            )?;
            self.require_few(child, "package RBF failed: too many potential replacements")?;
        }
        self.require_added_fee(new, child).map_err(|detail| Rejection::Policy {
            reason: "package RBF failed: insufficient anti-DoS fees",
            detail,
        })?;
        let child_pays = new.has_higher_rate_than(Payment::of(entries.first()));
        let reason = "package RBF failed: package feerate is less than or equal to parent feerate";
        require_policy(child_pays || sender == Sender::Own, reason)?;
        // Core compares the feerate diagrams. That comes to the same where no conflict has a child.
        let reason = "package RBF failed: insufficient feerate: does not improve feerate diagram";
        require_policy(self.require_higher_rate(new, child).is_ok(), reason)
    }
}

/// An amount as Bitcoin Core's messages have it: in BTC, with two decimals or as many as it needs.
fn in_btc(amount: Amount) -> String {
    let fixed = format!("{:.8}", amount.to_btc());
    let needed = fixed.trim_end_matches('0').len().max(fixed.len() - 6);
    fixed[..needed].to_owned()
}
