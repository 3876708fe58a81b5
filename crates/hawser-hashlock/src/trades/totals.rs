//! What a set of swaps has moved of each token.

use std::collections::BTreeMap;
use std::fmt;

use alloy_primitives::U256;
use rust_decimal::Decimal;
use serde::Serialize;

use crate::model::deal::Funds;
use crate::model::money;
use crate::model::swap::{LockState, Swap};

/// Sums are whole numbers of this many decimals, the most that an amount has, so they are exact.
const SCALE: u32 = Decimal::MAX_SCALE;

/// The movements of one token on one chain, as decimals.
#[derive(Debug, Serialize)]
pub(super) struct TokenTotal {
    token: String,
    chain: Option<String>,
    /// From the legs that paid the user.
    received: String,
    /// From the user's legs that the other side took.
    paid: String,
    /// The venue's fees on the legs that the user funded, which a refund does not return.
    fees: String,
    /// `received` less `paid` and `fees`.
    net: String,
    /// In the user's escrows now. It is no part of `net`.
    locked: String,
}

#[derive(Default)]
struct Sums {
    received: U256,
    paid: U256,
    fees: U256,
    locked: U256,
}

/// Adds up the swaps. An amount that cannot be read is left out, and added to `problems`.
pub(super) fn by_token(swaps: &[Swap], problems: &mut Vec<String>) -> Vec<TokenTotal> {
    let mut tokens = BTreeMap::<_, Sums>::new();
    for swap in swaps {
        let mut add = |funds: &Funds, column: fn(&mut Sums) -> &mut U256| {
            let units = funds.amount.as_ref().map(|amount| money::to_units(amount, SCALE));
            match units.and_then(|units| units.parse::<U256>().ok()) {
                Some(units) => {
                    let sum = column(
                        tokens.entry((funds.token.clone(), funds.chain.clone())).or_default(),
                    );
                    *sum = sum.saturating_add(units);
                }
                None => problems.push(format!(
                    "The totals lack the {funds} of {}, whose amount cannot be read.",
                    swap.id
                )),
            }
        };
        if swap.theirs.lock == LockState::Claimed {
            add(&swap.theirs.funds, |sums| &mut sums.received);
        }
        match swap.mine.lock {
            LockState::Claimed => add(&swap.mine.funds, |sums| &mut sums.paid),
            LockState::Funded => add(&swap.mine.funds, |sums| &mut sums.locked),
            _ => {}
        }
        let was_funded =
            matches!(swap.mine.lock, LockState::Funded | LockState::Claimed | LockState::Refunded);
        if let Some(fee) = swap.fee.as_ref().filter(|_| was_funded) {
            add(fee, |sums| &mut sums.fees);
        }
    }
    let total = |((token, chain), sums): ((String, Option<String>), Sums)| {
        let spent = sums.paid.saturating_add(sums.fees);
        let sign = if spent > sums.received { "-" } else { "" };
        TokenTotal {
            token,
            chain,
            received: decimal(sums.received),
            paid: decimal(sums.paid),
            fees: decimal(sums.fees),
            net: format!("{sign}{}", decimal(sums.received.abs_diff(spent))),
            locked: decimal(sums.locked),
        }
    };
    tokens.into_iter().map(total).collect()
}

fn decimal(units: U256) -> String {
    money::from_units(&units.to_string(), SCALE).unwrap_or_default()
}

impl fmt::Display for TokenTotal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { token, received, paid, fees, net, locked, .. } = self;
        let chain = self.chain.as_ref().map(|chain| format!(" on {chain}")).unwrap_or_default();
        write!(
            formatter,
            "{token}{chain}: net {net} (received {received}, paid {paid}, fees {fees})"
        )?;
        if locked == "0" { Ok(()) } else { write!(formatter, ", and {locked} locked") }
    }
}
