//! Compares a price with the best one that the user could have at once.

use hawser_core::{Amount, ToolError};
use rust_decimal::Decimal;

use crate::Result;
use crate::model::deal::Side;
use crate::model::market::{Book, Rfq};
use crate::model::money;
use crate::model::thread::{Party, Thread};

/// How many percent worse than the best bid a price may be. It is well above any spread, and well
/// below a slipped digit or a unit price given as the total.
const MAX_WORSE_PERCENT: u32 = 10;
/// The argument that says that a worse price is meant.
const OVERRIDE: &str = "allow_worse_price";

/// What a price is held to.
#[derive(Default)]
pub(crate) struct Comparison {
    pub(crate) best_bid: Option<BestBid>,
    /// Whether the caller has said that a far worse price is meant.
    pub(crate) allows_worse_price: bool,
}

/// The total, for the request's whole size, that the user could agree to now.
pub(crate) struct BestBid(Amount);

impl BestBid {
    /// A taker's: the best bid that binds its maker.
    pub(crate) fn in_book(book: &Book) -> Option<Self> {
        book.bids.iter().find(|bid| bid.is_firm).map(|bid| Self(bid.total.clone()))
    }

    /// A maker's: the taker's counter, or the total that the taker has accepted.
    pub(crate) fn of_taker(thread: &Thread) -> Option<Self> {
        let counter = thread.counter.as_ref().filter(|counter| counter.by == Party::Taker);
        let accepted = thread.total.as_ref().filter(|_| thread.has_taker_accepted);
        counter.map(|counter| &counter.total).or(accepted).cloned().map(Self)
    }

    /// By how many percent `total` is worse for `party`. A better one gives a negative number.
    fn percent_worse(&self, rfq: &Rfq, party: Party, total: &Amount) -> Decimal {
        let best = self.0.value();
        let is_selling = (rfq.side == Side::Sell) == (party == Party::Taker);
        let loss = if is_selling { best - total.value() } else { total.value() - best };
        let share = loss.checked_div(best).unwrap_or(Decimal::MAX);
        share.saturating_mul(Decimal::ONE_HUNDRED)
    }

    /// Refuses a `total` that is far worse for `party`.
    pub(super) fn check(&self, rfq: &Rfq, party: Party, total: &Amount) -> Result<()> {
        let percent = self.percent_worse(rfq, party, total);
        if percent <= MAX_WORSE_PERCENT.into() {
            return Ok(());
        }
        Err(ToolError::validation(format!(
            "{} is {}% worse than the bid in hand of {}. Nothing was sent.",
            describe_total(rfq, total),
            percent.round_dp(2).normalize(),
            describe_total(rfq, &self.0)
        ))
        .hint(format!(
            "A total is for the whole size, not for one token. Only if the user means this price, \
             call again with {OVERRIDE} true."
        ))
        .detail("best_total", self.0.to_string()))
    }

    /// The line that tells a person how `total` compares.
    pub(super) fn describe(&self, rfq: &Rfq, party: Party, total: &Amount) -> String {
        let percent = self.percent_worse(rfq, party, total);
        let shown = percent.abs().round_dp(2).normalize();
        let price = describe_price(rfq, &self.0, &rfq.size);
        match percent.cmp(&Decimal::ZERO) {
            std::cmp::Ordering::Equal => format!("Best bid: {price}, the same as this."),
            std::cmp::Ordering::Less => format!("Best bid: {price}. This is {shown}% better."),
            std::cmp::Ordering::Greater => format!("Best bid: {price}. This is {shown}% WORSE."),
        }
    }
}

/// Such as "3496.5 USDC per ETH".
pub(super) fn describe_price(rfq: &Rfq, total: &Amount, size: &Amount) -> String {
    let price = money::unit_price(total, size).map_or("almost 0".to_owned(), String::from);
    format!("{price} {} per {}", rfq.quote.token, rfq.base.token)
}

fn describe_total(rfq: &Rfq, total: &Amount) -> String {
    format!("{total} {} in all ({})", rfq.quote.token, describe_price(rfq, total, &rfq.size))
}
