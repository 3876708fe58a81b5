//! Choosing the coins that a spend adds to those it was given.

use std::cmp::Reverse;

use bitcoin::OutPoint;
use hawser_regtest::detail::wallets::InputSize;

use super::fees::Sats;

/// How readily a coin is spent. Those of one rank are used only if the earlier ones do not suffice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Confirmed,
    /// In the mempool, from the wallet's own transactions.
    Trusted,
    /// In the mempool, from others.
    Unsafe,
}

/// A coin that a spend has or could add.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) point: OutPoint,
    pub(super) value: Sats,
    /// What it brings towards the target: its value, less the fee for it unless recipients pay that.
    pub(super) effective_value: Sats,
    pub(super) size: InputSize,
    pub(super) rank: Rank,
}

/// Coins that bring `target`, and if they can also `for_change`. That is the smallest coin that
/// does so alone, or else the largest ones. Equal candidates are taken in their order.
pub(super) fn select(
    mut candidates: Vec<Candidate>,
    target: Sats,
    for_change: Sats,
) -> Option<Vec<Candidate>> {
    candidates.retain(|coin| coin.effective_value > 0);
    candidates.sort_by_key(|coin| Reverse(coin.effective_value));
    [Rank::Confirmed, Rank::Trusted, Rank::Unsafe].into_iter().find_map(|rank| {
        let eligible: Vec<_> = candidates.iter().filter(|it| it.rank <= rank).copied().collect();
        let exact = eligible.iter().find(|coin| coin.effective_value == target);
        let sufficient = eligible.iter().filter(|coin| coin.effective_value >= target + for_change);
        let single = exact.or(sufficient.min_by_key(|coin| coin.effective_value));
        (single.map(|coin| vec![*coin]))
            .or_else(|| largest_first(&eligible, target + for_change))
            .or_else(|| largest_first(&eligible, target))
    })
}

fn largest_first(sorted: &[Candidate], target: Sats) -> Option<Vec<Candidate>> {
    let mut sum = 0;
    let last = sorted.iter().position(|coin| {
        sum += coin.effective_value;
        sum >= target
    })?;
    Some(sorted[..=last].to_vec())
}
