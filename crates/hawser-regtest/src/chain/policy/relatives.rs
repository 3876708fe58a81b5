//! The limits on a transaction's unconfirmed ancestors and descendants, TRUC's among them.

use std::collections::{BTreeSet, HashSet};

use bitcoin::Txid;

use super::standard::is_dust;
use super::{Grouping, Payment, Sender, TRUC_VERSION, named};
use crate::chain::mempool::{Mempool, Waiting};
use crate::chain::{KnownTx, Rejection};

/// The most transactions and virtual bytes of one with its ancestors, or with its descendants.
const LIMIT: Size = Size { count: 25, vsize: 101_000 };
/// What one small transaction with a single ancestor may add past the limit, so that each side of
/// a channel can spend its anchor.
const CARVE_OUT: Size = Size { count: 1, vsize: 10_000 };
const LARGEST_TRUC_VSIZE: u64 = 10_000;
const LARGEST_TRUC_CHILD_VSIZE: u64 = 1_000;
const TOO_LONG: &str = "too-long-mempool-chain";

#[derive(Clone, Copy)]
struct Size {
    count: usize,
    vsize: u64,
}

impl Size {
    fn of(entries: &[&Waiting]) -> Self {
        Self { count: entries.len(), vsize: Payment::of(entries.iter().copied()).vsize }
    }

    fn plus(self, other: Self) -> Self {
        Self { count: self.count + other.count, vsize: self.vsize + other.vsize }
    }
}

/// The unconfirmed transactions: the mempool's, and those that are judged along with a new one.
#[derive(Clone, Copy)]
pub(super) struct Family<'a> {
    pub(super) mempool: &'a Mempool,
    pub(super) earlier: &'a [Waiting],
}

/// The rejection of a package whose members exceed a limit only together.
pub(super) fn of_package(rejection: Rejection) -> Rejection {
    match rejection {
        Rejection::Policy { reason: TOO_LONG, detail } => Rejection::Policy {
            reason: "package-mempool-limits",
            detail: format!("possibly {detail}"),
        },
        other => other,
    }
}

impl<'a> Family<'a> {
    fn get(self, txid: &Txid) -> Option<&'a Waiting> {
        self.earlier.iter().find(|it| it.known.txid == *txid).or_else(|| self.mempool.get(txid))
    }

    fn parents(self, child: &KnownTx) -> Vec<&'a Waiting> {
        let txids: BTreeSet<_> = child.spent_points().map(|point| point.txid).collect();
        txids.iter().filter_map(|txid| self.get(txid)).collect()
    }

    fn children(self, parent: &KnownTx) -> Vec<&'a Waiting> {
        let waiting = parent.outputs().filter_map(|(point, _)| self.mempool.spender(&point));
        let is_child =
            |it: &&Waiting| it.known.spent_points().any(|point| point.txid == parent.txid);
        let along = self.earlier.iter().filter(is_child).map(|it| it.known.txid);
        let txids: BTreeSet<_> = waiting.chain(along).collect();
        txids.iter().filter_map(|txid| self.get(txid)).collect()
    }

    /// `first`, and what is reached from it by `neighbours`. It stops once no limit could allow
    /// them, since the network's own chains can be very long.
    fn reach(
        self,
        first: &'a Waiting,
        neighbours: fn(Self, &KnownTx) -> Vec<&'a Waiting>,
    ) -> Vec<&'a Waiting> {
        let mut found = vec![first];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&member) = found.get(next).filter(|_| found.len() <= 2 * LIMIT.count) {
            found.extend(
                neighbours(self, &member.known).into_iter().filter(|it| seen.insert(it.known.txid)),
            );
            next += 1;
        }
        found
    }

    /// Checks `entry`'s relatives. Gives the sibling that it must replace as well as `conflicts`.
    pub(super) fn check(
        self,
        entry: &'a Waiting,
        conflicts: &HashSet<Txid>,
        sender: Sender,
        grouping: Grouping,
    ) -> Result<Option<Txid>, Rejection> {
        if sender != Sender::Own {
            self.check_limits(entry, conflicts, grouping)
                .map_err(|detail| Rejection::Policy { reason: TOO_LONG, detail })?;
        }
        self.check_truc(entry, conflicts, grouping)
            .map_err(|detail| Rejection::Policy { reason: "TRUC-violation", detail })
    }

    fn check_limits(
        self,
        entry: &'a Waiting,
        conflicts: &HashSet<Txid>,
        grouping: Grouping,
    ) -> Result<(), String> {
        let lineage = self.reach(entry, Self::parents);
        let total = Size::of(&lineage);
        if total.count > LIMIT.count {
            let relatives = if self.parents(&entry.known).len() >= LIMIT.count {
                "parents"
            } else {
                "ancestors"
            };
            return Err(format!("too many unconfirmed {relatives} [limit: {}]", LIMIT.count));
        } else if total.vsize > LIMIT.vsize {
            return Err(format!("exceeds ancestor size limit [limit: {}]", LIMIT.vsize));
        }
        let mut limit = LIMIT;
        if grouping == Grouping::Single {
            // The one transaction that it replaces makes room.
            let replaced = conflicts.iter().filter(|_| conflicts.len() == 1);
            for old in replaced.filter_map(|txid| self.get(txid)) {
                limit = limit.plus(Size { count: 1, ..Size::of(&self.reach(old, Self::children)) });
            }
            let is_small = entry.vsize() <= CARVE_OUT.vsize;
            if total.count <= 2 && is_small && entry.known.tx.version.0 != TRUC_VERSION {
                limit = limit.plus(CARVE_OUT);
            }
        }
        for ancestor in lineage.iter().skip(1) {
            let Size { count, vsize } =
                Size::of(&self.reach(ancestor, Self::children)).plus(Size::of(&[entry]));
            let txid = ancestor.known.txid;
            if vsize > limit.vsize {
                return Err(format!(
                    "exceeds descendant size limit for tx {txid} [limit: {}]",
                    LIMIT.vsize
                ));
            } else if count > limit.count {
                return Err(format!("too many descendants for tx {txid} [limit: {}]", LIMIT.count));
            }
        }
        Ok(())
    }

    /// A TRUC transaction has at most one unconfirmed relative, which is TRUC too.
    fn check_truc(
        self,
        entry: &Waiting,
        conflicts: &HashSet<Txid>,
        grouping: Grouping,
    ) -> Result<Option<Txid>, String> {
        let is_truc = |it: &Waiting| it.known.tx.version.0 == TRUC_VERSION;
        let described = |it: &Waiting| {
            format!("{}version=3 {}", if is_truc(it) { "" } else { "non-" }, named(&it.known))
        };
        let parents = self.parents(&entry.known);
        if let Some(parent) = parents.iter().find(|parent| is_truc(parent) != is_truc(entry)) {
            return Err(format!("{} cannot spend from {}", described(entry), described(parent)));
        } else if !is_truc(entry) {
            return Ok(None);
        }
        let (name, vsize) = (named(&entry.known), entry.vsize());
        if vsize > LARGEST_TRUC_VSIZE {
            return Err(format!(
                "version=3 {name} is too big: {vsize} > {LARGEST_TRUC_VSIZE} virtual bytes"
            ));
        }
        let parent = match parents[..] {
            [] => return Ok(None),
            [parent] if self.parents(&parent.known).is_empty() => parent,
            _ => return Err(format!("{name} would have too many ancestors")),
        };
        if vsize > LARGEST_TRUC_CHILD_VSIZE {
            let limit = LARGEST_TRUC_CHILD_VSIZE;
            return Err(format!(
                "version=3 child {name} is too big: {vsize} > {limit} virtual bytes"
            ));
        }
        let siblings = self.children(&parent.known);
        let may_evict = matches!(grouping, Grouping::Single | Grouping::Member);
        match siblings[..] {
            [] => Ok(None),
            _ if siblings.iter().any(|it| conflicts.contains(&it.known.txid)) => Ok(None),
            [only] if may_evict && self.children(&only.known).is_empty() => {
                Ok(Some(only.known.txid))
            }
            _ => Err(format!("{} would exceed descendant count limit", named(&parent.known))),
        }
    }

    /// A child must spend all the dust of its unconfirmed parents, so that none stays a coin.
    pub(super) fn require_dust_spent(self, child: &KnownTx) -> Result<(), Rejection> {
        let parents = self.parents(child);
        let outputs = parents.iter().flat_map(|parent| parent.known.outputs());
        let mut dust = outputs.filter(|(_, output)| is_dust(output));
        if dust.all(|(point, _)| child.spent_points().any(|spent| spent == point)) {
            return Ok(());
        }
        let detail = format!("{} did not spend parent's ephemeral dust", named(child));
        Err(Rejection::Policy { reason: "missing-ephemeral-spends", detail })
    }
}
