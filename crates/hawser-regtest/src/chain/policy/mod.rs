//! Which transactions the mempool takes: Bitcoin Core 30's default policy, in Core's order.

mod packages;
mod relatives;
mod replacement;
mod script_flags;
mod standard;

use std::collections::HashSet;
use std::sync::Arc;

use bitcoin::{Amount, Transaction, Txid, Wtxid};

pub use self::packages::{PackageVerdict, Verdict};
use self::relatives::Family;
use super::mempool::Waiting;
use super::rejection::require_policy;
use super::{Chain, KnownTx, Rejection, rules};

/// The least that the mempool takes for 1,000 virtual bytes, which is also the step that a
/// replacement must add.
#[doc(hidden)]
pub const RELAY_FEE: Amount = Amount::from_sat(100);
/// The most bytes of `OP_RETURN` scripts in one transaction.
#[doc(hidden)]
pub const MOST_DATA_BYTES: usize = 100_000;

/// The version whose transactions have limited relatives (TRUC, BIP 431).
const TRUC_VERSION: i32 = 3;

/// Who hands a transaction in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    /// The network's own nodes and wallets. They are spared the limits on unconfirmed relatives,
    /// since one call may chain hundreds of fundings.
    Own,
    /// Outside software, with the most that it means to pay for 1,000 virtual bytes.
    Outside { highest_feerate: Option<Amount> },
}

/// How the transactions that are judged together relate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    /// One transaction by itself.
    Single,
    /// One member of a package, which gets no exception from the limits on descendants.
    Member,
    /// Parents and the child that pays for them.
    Package,
    /// Transactions that are only tested. Each pays for itself, and none may replace another.
    Trial,
}

/// A rejection, with the index of the transaction at fault unless the whole group is.
struct Fault {
    culprit: Option<usize>,
    rejection: Rejection,
}

/// What the mempool gains and loses if it takes a group.
struct Admission {
    entries: Vec<Waiting>,
    evicted: HashSet<Txid>,
}

/// The fee for `vsize` virtual bytes at `feerate` for 1,000, rounded up.
#[doc(hidden)]
pub fn fee_at(feerate: Amount, vsize: u64) -> Amount {
    Amount::from_sat(feerate.to_sat().saturating_mul(vsize).div_ceil(1000))
}

/// Whether the mempool takes an ordinary child of an unconfirmed transaction. A child of TRUC's
/// version must have that version, and a child of one with dust must spend the dust.
pub(crate) fn takes_ordinary_child(parent: &Transaction) -> bool {
    parent.version.0 != TRUC_VERSION && !parent.output.iter().any(standard::is_dust)
}

/// What one or more transactions pay, and for how many virtual bytes.
#[derive(Clone, Copy)]
struct Payment {
    fee: Amount,
    vsize: u64,
}

impl Payment {
    fn of<'a>(entries: impl IntoIterator<Item = &'a Waiting>) -> Self {
        entries.into_iter().fold(Self { fee: Amount::ZERO, vsize: 0 }, |sum, entry| Self {
            fee: sum.fee + entry.fee,
            vsize: sum.vsize + entry.vsize(),
        })
    }

    /// The fee for 1,000 virtual bytes, rounded down.
    fn feerate(self) -> Amount {
        Amount::from_sat(self.fee.to_sat().saturating_mul(1000) / self.vsize.max(1))
    }

    fn has_higher_rate_than(self, other: Self) -> bool {
        let product = |fee: Amount, vsize: u64| u128::from(fee.to_sat()) * u128::from(vsize);
        product(self.fee, other.vsize) > product(other.fee, self.vsize)
    }

    fn require_relay_fee(self) -> Result<(), Rejection> {
        let needed = fee_at(RELAY_FEE, self.vsize);
        if self.fee < needed {
            Err(Rejection::FeeTooLow { paid: self.fee, needed })
        } else {
            Ok(())
        }
    }
}

impl Chain {
    /// Admits one transaction of the network's own.
    pub(crate) fn submit(&mut self, tx: Transaction) -> Result<Txid, Rejection> {
        self.submit_single(tx, Sender::Own)
    }

    /// Admits one transaction of outside software.
    pub(crate) fn relay(&mut self, tx: Transaction) -> Result<Txid, Rejection> {
        self.submit_single(tx, Sender::Outside { highest_feerate: None })
    }

    fn submit_single(&mut self, tx: Transaction, sender: Sender) -> Result<Txid, Rejection> {
        let known = KnownTx::new(Arc::new(tx));
        let judged = self.judge(std::slice::from_ref(&known), sender, Grouping::Single);
        self.admit(judged.map_err(|fault| fault.rejection)?);
        Ok(known.txid)
    }

    fn admit(&mut self, Admission { entries, evicted }: Admission) {
        self.mempool.remove(&evicted);
        entries.into_iter().for_each(|waiting| self.enter(waiting));
        self.is_unsaved = true;
    }

    /// Holds `txs`, parents first, against every rule. Nothing changes.
    fn judge(
        &self,
        txs: &[KnownTx],
        sender: Sender,
        grouping: Grouping,
    ) -> Result<Admission, Fault> {
        let blame = |index| move |rejection| Fault { culprit: Some(index), rejection };
        let mut entries = Vec::new();
        let mut checks = Vec::new();
        let mut conflicts = HashSet::new();
        let mut evicts_sibling = false;
        for (index, known) in txs.iter().enumerate() {
            let own_conflicts = self.mempool.conflicts([known].into_iter());
            let may_replace = grouping != Grouping::Trial || own_conflicts.is_empty();
            let (entry, checked) =
                self.examine(known, &entries, may_replace).map_err(blame(index))?;
            let may_be_paid_for = grouping == Grouping::Package
                && (sender == Sender::Own || known.tx.version.0 == TRUC_VERSION);
            if !may_be_paid_for {
                Payment::of([&entry]).require_relay_fee().map_err(blame(index))?;
            }
            let family = Family { mempool: &self.mempool, earlier: &entries };
            let sibling =
                family.check(&entry, &own_conflicts, sender, grouping).map_err(|rejection| {
                    // A limit that only the group as a whole exceeds is no one member's fault.
                    let alone = Family { earlier: &[], ..family };
                    match alone.check(&entry, &own_conflicts, sender, grouping) {
                        Ok(_) => {
                            Fault { culprit: None, rejection: relatives::of_package(rejection) }
                        }
                        Err(own) => blame(index)(own),
                    }
                })?;
            if let Sender::Outside { highest_feerate: Some(fee) } = sender {
                let is_too_high =
                    Payment::of([&entry]).has_higher_rate_than(Payment { fee, vsize: 1000 });
                require_policy(!is_too_high, "max feerate exceeded").map_err(blame(index))?;
            }
            evicts_sibling |= sibling.is_some();
            conflicts.extend(own_conflicts.into_iter().chain(sibling));
            entries.push(entry);
            checks.push(checked);
        }
        Payment::of(&entries).require_relay_fee().map_err(blame(txs.len().saturating_sub(1)))?;
        let family = Family { mempool: &self.mempool, earlier: &entries };
        for (index, known) in txs.iter().enumerate() {
            family.require_dust_spent(known).map_err(blame(index))?;
        }
        let evicted =
            replacement::evictions(&self.mempool, &entries, &conflicts, evicts_sibling, sender)
                .map_err(|rejection| Fault { culprit: (txs.len() == 1).then_some(0), rejection })?;
        for (index, (known, checked)) in txs.iter().zip(&checks).enumerate() {
            script_flags::check(&known.tx, &checked.spent).map_err(blame(index))?;
            checked.verify_scripts(&known.tx).map_err(blame(index))?;
        }
        Ok(Admission { entries, evicted })
    }

    /// Checks what depends only on a transaction and the coins that it spends, scripts aside. Those
    /// may be outputs of the mempool and of `earlier`.
    fn examine(
        &self,
        known: &KnownTx,
        earlier: &[Waiting],
        may_replace: bool,
    ) -> Result<(Waiting, rules::Checked), Rejection> {
        if self.transaction(&known.txid).is_some() {
            return Err(Rejection::Duplicate);
        }
        rules::check_shape(&known.tx)?;
        standard::check_transaction(&known.tx)?;
        require_policy(may_replace, "bip125-replacement-disallowed")?;
        let (entry, checked) = self.check_spending(known, earlier)?;
        standard::check_spending(&known.tx, &checked)?;
        Ok((entry, checked))
    }
}

/// What a transaction pays in the mempool.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Acceptance {
    /// Its virtual size, in which a signature check counts as at least five bytes.
    pub vsize: u64,
    pub fee: Amount,
    /// What it pays for 1,000 virtual bytes, together with the others in `paid_with`.
    pub effective_feerate: Amount,
    /// The transactions that were judged by their joint feerate, itself among them.
    pub paid_with: Vec<Wtxid>,
}

impl Acceptance {
    fn new(entry: &Waiting, group: &[Waiting]) -> Self {
        Self {
            vsize: entry.vsize(),
            fee: entry.fee,
            effective_feerate: Payment::of(group).feerate(),
            paid_with: group.iter().map(|member| member.known.tx.compute_wtxid()).collect(),
        }
    }
}

/// A transaction as Bitcoin Core's messages name it.
fn named(known: &KnownTx) -> String {
    format!("tx {} (wtxid={})", known.txid, known.tx.compute_wtxid())
}
