//! A swap as a line of the user's record of trades.

use hawser_core::Amount;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::deal::{Funds, Side};
use super::money;
use super::swap::{Leg, LegName, LockState, Swap};
use super::thread::Party;

/// The tokens in which others are usually priced, the likeliest first.
const USUAL_QUOTES: [&str; 8] = ["USDC", "USDT", "USDG", "EURC", "BTC", "WBTC", "ETH", "WETH"];

/// A swap with the fields that GraphQL gives a trade, seen from the user's side.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Trade {
    /// The swap's id.
    pub(crate) id: String,
    /// Who locks first.
    pub(crate) initiator_id: Option<String>,
    /// Who locks second.
    pub(crate) counterparty_id: Option<String>,
    /// The token that was bought or sold.
    pub(crate) base_token: String,
    /// The token it was priced in.
    pub(crate) quote_token: String,
    /// What the user did with the base token.
    pub(crate) side: Side,
    /// Whether the user opened the request or quoted on it.
    pub(crate) role: Party,
    /// How much of the base token, where it can be read.
    pub(crate) base_amount: Option<Amount>,
    /// How much of the quote token, where it can be read.
    pub(crate) quote_amount: Option<Amount>,
    /// Quote tokens for one base token, rounded.
    pub(crate) price: Option<Amount>,
    /// One of the statuses that list_my_trades takes, or an unknown one of the venue's.
    pub(crate) status: String,
    /// When it was agreed. RFC 3339.
    #[schemars(with = "Option<String>")]
    pub(crate) created_at: Option<Timestamp>,
    /// True if the request was not read, and Hawser chose which token to call the base. What was
    /// given and got is right either way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) base_assumed: Option<bool>,
    #[serde(flatten)]
    pub(crate) settlement: Option<Settlement>,
}

/// Where and how a trade settled.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settlement {
    /// The base token's chain, where that is known.
    pub(crate) base_chain: Option<String>,
    /// The quote token's chain, where that is known.
    pub(crate) quote_chain: Option<String>,
    /// The venue's fee, if the user pays one. Network fees are not known here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fee: Option<Amount>,
    /// The token of the fee.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fee_token: Option<String>,
    /// The transaction that locked the user's leg.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fund_tx: Option<String>,
    /// The transaction that paid the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) claim_tx: Option<String>,
    /// The transaction that refunded the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refund_tx: Option<String>,
    /// The venue's last change to a swap that has paid or refunded the user. RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) settled_at: Option<Timestamp>,
}

impl Trade {
    pub(crate) fn of(swap: &Swap) -> Self {
        let Swap { mine, theirs, history, .. } = swap;
        let role = if mine.name == LegName::B { Party::Taker } else { Party::Maker };
        let gives_base = match history.taker_side {
            Some(side) => (side == Side::Sell) == (role == Party::Taker),
            None => quote_rank(mine) >= quote_rank(theirs),
        };
        let [base, quote]: [&Funds; 2] =
            if gives_base { [&mine.funds, &theirs.funds] } else { [&theirs.funds, &mine.funds] };
        let amounts = quote.amount.as_ref().zip(base.amount.as_ref());
        let is_settled = theirs.lock == LockState::Claimed || mine.lock == LockState::Refunded;
        Self {
            id: swap.id.clone(),
            initiator_id: history.initiator_id.clone(),
            counterparty_id: history.counterparty_id.clone(),
            base_token: base.token.clone(),
            quote_token: quote.token.clone(),
            side: if gives_base { Side::Sell } else { Side::Buy },
            role,
            base_amount: base.amount.clone(),
            quote_amount: quote.amount.clone(),
            price: amounts.and_then(|(total, size)| money::unit_price(total, size)),
            status: swap.status.to_string(),
            created_at: history.created_at,
            base_assumed: history.taker_side.is_none().then_some(true),
            settlement: Some(Settlement {
                base_chain: base.chain.clone(),
                quote_chain: quote.chain.clone(),
                fee: swap.fee.as_ref().and_then(|fee| fee.amount.clone()),
                fee_token: swap.fee.as_ref().map(|fee| fee.token.clone()),
                fund_tx: mine.fund_tx.clone(),
                claim_tx: theirs.claim_tx.clone(),
                refund_tx: mine.refund_tx.clone(),
                settled_at: history.updated_at.filter(|_| is_settled),
            }),
        }
    }
}

/// The place of a leg's token among [`USUAL_QUOTES`]. Any other comes last.
fn quote_rank(leg: &Leg) -> usize {
    USUAL_QUOTES.iter().position(|token| *token == leg.funds.token).unwrap_or(USUAL_QUOTES.len())
}
