//! Judging several transactions in one request, with a verdict for each.

use std::collections::HashSet;
use std::slice;
use std::sync::Arc;

use bitcoin::{Amount, Transaction, Txid, Weight, Wtxid};

use super::{Acceptance, Chain, Fault, Grouping, KnownTx, Rejection, Sender, require_policy};

const HEAVIEST_PACKAGE: Weight = Weight::from_wu(404_000);

/// What became of one transaction of a package.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Verdict {
    Accepted(Acceptance),
    /// The mempool had it already.
    Waiting {
        vsize: u64,
        fee: Amount,
    },
    /// The mempool had it already, with the witness that has this id.
    OtherWitness(Wtxid),
    Rejected(Rejection),
    /// A fault elsewhere in the package ended the checks.
    Unjudged,
}

/// What became of a package.
#[derive(Debug)]
#[doc(hidden)]
pub struct PackageVerdict {
    /// One for each transaction, in their order.
    pub verdicts: Vec<Verdict>,
    /// A fault that is no one transaction's.
    pub error: Option<Rejection>,
    /// What it evicted from the mempool.
    pub replaced: Vec<Txid>,
}

impl PackageVerdict {
    fn unjudged(count: usize) -> Self {
        Self { verdicts: vec![Verdict::Unjudged; count], error: None, replaced: Vec::new() }
    }

    /// Notes the fault of the group whose members have these `indices` in the package.
    fn note(&mut self, Fault { culprit, rejection }: Fault, indices: &[usize]) {
        match culprit {
            Some(member) => self.verdicts[indices[member]] = Verdict::Rejected(rejection),
            None => self.error = Some(rejection),
        }
    }
}

fn with_ids(txs: Vec<Transaction>) -> Vec<KnownTx> {
    txs.into_iter().map(Arc::new).map(KnownTx::new).collect()
}

impl Chain {
    /// Admits parents and then their child, all of the network's own. That is how an anchor spend
    /// pays for a commitment.
    pub(crate) fn submit_package(&mut self, txs: Vec<Transaction>) -> Result<(), Rejection> {
        let mut package = with_ids(txs);
        package.retain(|known| self.transaction(&known.txid).is_none());
        let PackageVerdict { verdicts, error, .. } = self.admit_package(&package, Sender::Own);
        let last_rejection = verdicts.into_iter().rev().find_map(|verdict| match verdict {
            Verdict::Rejected(rejection) => Some(rejection),
            _ => None,
        });
        error.or(last_rejection).map_or(Ok(()), Err)
    }

    /// Admits parents and then their child for outside software, unless one pays more than
    /// `highest_feerate` for 1,000 virtual bytes.
    pub(crate) fn relay_package(
        &mut self,
        txs: Vec<Transaction>,
        highest_feerate: Option<Amount>,
    ) -> PackageVerdict {
        let package = with_ids(txs);
        match check_form(&package) {
            Ok(()) => self.admit_package(&package, Sender::Outside { highest_feerate }),
            Err(error) => {
                PackageVerdict { error: Some(error), ..PackageVerdict::unjudged(package.len()) }
            }
        }
    }

    /// What the mempool would say to outside software that sent `txs` one after another.
    pub(crate) fn would_relay(&self, txs: Vec<Transaction>) -> PackageVerdict {
        let package = with_ids(txs);
        let mut outcome = PackageVerdict::unjudged(package.len());
        let grouping = if package.len() == 1 { Grouping::Single } else { Grouping::Trial };
        let sender = Sender::Outside { highest_feerate: None };
        let formed = check_form(&package).map_err(|rejection| Fault { culprit: None, rejection });
        match formed.and_then(|()| self.judge(&package, sender, grouping)) {
            Ok(admission) => {
                let alone =
                    admission.entries.iter().map(|it| Acceptance::new(it, slice::from_ref(it)));
                outcome.verdicts = alone.map(Verdict::Accepted).collect();
            }
            Err(fault) => outcome.note(fault, &Vec::from_iter(0..package.len())),
        }
        outcome
    }

    /// Admits each transaction that passes alone. Those that pay too little alone, or that spend
    /// such a one, are then judged together.
    fn admit_package(&mut self, package: &[KnownTx], sender: Sender) -> PackageVerdict {
        let mut outcome = PackageVerdict::unjudged(package.len());
        for (index, known) in package.iter().enumerate() {
            match self.mempool.get(&known.txid) {
                Some(old) if old.known.tx == known.tx => {
                    outcome.verdicts[index] = Verdict::Waiting { vsize: old.vsize(), fee: old.fee };
                }
                Some(old) => {
                    outcome.verdicts[index] = Verdict::OtherWitness(old.known.tx.compute_wtxid())
                }
                None => self.admit_group(package, &[index], sender, &mut outcome),
            }
        }
        let mut postponed = Vec::new();
        for (index, verdict) in outcome.verdicts.iter().enumerate() {
            match verdict {
                Verdict::Rejected(
                    Rejection::FeeTooLow { .. }
                    | Rejection::ReplacementTooCheap { .. }
                    | Rejection::MissingInput(_),
                ) => postponed.push(index),
                Verdict::Rejected(_) => return outcome,
                _ => {}
            }
        }
        if postponed.len() > 1 {
            self.admit_group(package, &postponed, sender, &mut outcome);
        }
        outcome
    }

    fn admit_group(
        &mut self,
        package: &[KnownTx],
        indices: &[usize],
        sender: Sender,
        outcome: &mut PackageVerdict,
    ) {
        let group: Vec<_> = indices.iter().map(|index| package[*index].clone()).collect();
        let grouping = if group.len() == 1 { Grouping::Member } else { Grouping::Package };
        match self.judge(&group, sender, grouping) {
            Ok(admission) => {
                for (index, entry) in indices.iter().zip(&admission.entries) {
                    outcome.verdicts[*index] =
                        Verdict::Accepted(Acceptance::new(entry, &admission.entries));
                }
                outcome.replaced.extend(&admission.evicted);
                self.admit(admission);
            }
            Err(fault) => outcome.note(fault, indices),
        }
    }
}

/// A package has parents before their children, and no two members that spend one coin.
fn check_form(package: &[KnownTx]) -> Result<(), Rejection> {
    if package.len() == 1 {
        return Ok(());
    }
    let weight: Weight = package.iter().map(|known| known.tx.weight()).sum();
    require_policy(weight <= HEAVIEST_PACKAGE, "package-too-large")?;
    let mut later: HashSet<_> = package.iter().map(|known| known.txid).collect();
    require_policy(later.len() == package.len(), "package-contains-duplicates")?;
    for known in package {
        let spends_later = known.spent_points().any(|point| later.contains(&point.txid));
        require_policy(!spends_later, "package-not-sorted")?;
        later.remove(&known.txid);
    }
    let mut spent = HashSet::new();
    for known in package {
        require_policy(
            known.spent_points().all(|point| !spent.contains(&point)),
            "conflict-in-package",
        )?;
        spent.extend(known.spent_points());
    }
    Ok(())
}
