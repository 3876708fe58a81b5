//! The terms of a deal, and the sentences that describe them to the person who approves it.

use std::collections::BTreeMap;
use std::fmt;

use hawser_core::Amount;
use hawser_core::journal::Hold;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::{Chain, LockPlan};
use super::safety::{CLAIM_MARGIN, MAX_FEE_BPS};
use super::{VenueKind, money};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Side {
    Buy,
    Sell,
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Side {
    /// Whether `amount` of the quote token is worse than `other` for a party on this side.
    pub(crate) fn is_worse(self, amount: &Amount, other: &Amount) -> bool {
        match self {
            Self::Buy => amount.value() > other.value(),
            Self::Sell => amount.value() < other.value(),
        }
    }
}

/// An amount of a token on a chain: one side of a deal. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Funds {
    /// The symbol of a verified asset, otherwise its address.
    pub(crate) token: String,
    /// The chain's name. GraphQL never returns it, so there only a deal opened here has one.
    pub(crate) chain: Option<String>,
    pub(crate) amount: Option<Amount>,
    /// The id on `/v1`.
    pub(crate) asset: Option<String>,
    pub(crate) decimals: u32,
}

impl Funds {
    pub(crate) fn with_amount(&self, amount: &Amount) -> Self {
        Self { amount: Some(amount.clone()), ..self.clone() }
    }

    pub(crate) fn known_chain(&self) -> Option<Chain> {
        self.chain.as_deref().and_then(Chain::named)
    }

    pub(crate) fn size(&self) -> Option<rust_decimal::Decimal> {
        self.amount.as_ref().map(Amount::value)
    }

    pub(crate) fn is_test(&self) -> bool {
        self.known_chain().is_some_and(Chain::is_test)
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.token, &self.chain, &self.asset, self.size())
            == (&other.token, &other.chain, &other.asset, other.size())
    }
}

impl fmt::Display for Funds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(amount) = &self.amount {
            write!(formatter, "{amount} ")?;
        }
        formatter.write_str(&self.token)?;
        self.chain.iter().try_for_each(|chain| write!(formatter, " on {chain}"))
    }
}

/// A deal as the user sees it. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) give: Funds,
    pub(crate) get: Funds,
    /// Whether the user opened the request. The taker pays the fee.
    pub(crate) is_taker: bool,
}

impl Terms {
    /// The user's terms in a request whose taker is on `side`.
    pub(crate) fn new(side: Side, base: Funds, quote: Funds, is_taker: bool) -> Self {
        let (give, get) =
            if (side == Side::Sell) == is_taker { (base, quote) } else { (quote, base) };
        Self { give, get, is_taker }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.give.is_same_as(&other.give) && self.get.is_same_as(&other.get)
    }

    fn lock_plan(&self) -> LockPlan {
        let [mine, theirs] =
            [&self.give, &self.get].map(|funds| funds.chain.as_deref().unwrap_or_default());
        if self.is_taker { LockPlan::new(mine, theirs) } else { LockPlan::new(theirs, mine) }
    }

    /// Whether on `/v1` the user has the longer lock, and so holds the secret and funds first.
    pub(crate) fn user_initiates(&self) -> bool {
        self.lock_plan().taker_initiates == self.is_taker
    }

    /// What the deal counts for against the limits.
    pub(crate) fn hold(&self, deal: Option<&str>) -> Hold {
        let mut amounts = BTreeMap::<_, Option<Amount>>::new();
        for funds in [&self.give, &self.get].into_iter().filter(|funds| !funds.is_test()) {
            // The same token on two chains counts at the larger side.
            let most = amounts.entry(funds.token.to_uppercase()).or_default();
            if funds.size() > most.as_ref().map(Amount::value) {
                most.clone_from(&funds.amount);
            }
        }
        Hold { deal: deal.map(str::to_owned), amounts, is_released: false }
    }

    /// The line with the price both ways round, for a swap, which does not say which token is the
    /// base.
    pub(crate) fn describe_rates(&self) -> Option<String> {
        let rate = |cost: &Funds, unit: &Funds| {
            let price = money::unit_price(cost.amount.as_ref()?, unit.amount.as_ref()?)?;
            let shown = price.value().round_sf(8)?.normalize();
            Some(format!("{shown} {} per {}", cost.token, unit.token))
        };
        Some(format!(
            "Price: {}, or {}.",
            rate(&self.get, &self.give)?,
            rate(&self.give, &self.get)?
        ))
    }

    /// The sentence about fees.
    pub(crate) fn describe_fee(&self, venue: VenueKind) -> String {
        let percent = rust_decimal::Decimal::new(MAX_FEE_BPS.into(), 2);
        let most = self
            .give
            .amount
            .as_ref()
            .map(|size| format!(" ({} {})", money::share(size, MAX_FEE_BPS), self.give.token));
        match venue {
            VenueKind::Graphql => "Fee: this API states none. Network fees are yours.".to_owned(),
            _ if self.is_taker => format!(
                "Fee: at most {percent}%{} on top of what you give, never refunded, plus network \
                 fees.",
                most.unwrap_or_default()
            ),
            _ => "Fee: the other side pays Hashlock's. Network fees are yours.".to_owned(),
        }
    }

    /// The sentences about when the user must be back.
    pub(crate) fn describe_deadlines(&self, venue: VenueKind) -> String {
        let margin = CLAIM_MARGIN.as_mins();
        let LockPlan { short_hours: short, long_hours: long, .. } = self.lock_plan();
        match venue {
            VenueKind::Graphql => format!(
                "Be back: the timelocks are set at funding. You must claim at least {margin} \
                 minutes before the other side's ends; `hawser swaps` gives the time."
            ),
            _ if self.user_initiates() => format!(
                "Be back: once agreed, you fund first, and must claim within {} h {} min of the \
                 agreement. Otherwise your funds stay locked until {long} h after it.",
                short - 1,
                60 - margin
            ),
            _ => format!(
                "Be back: once agreed, you fund second, within {} h. Return {short} h after the \
                 agreement to claim or refund. After {long} h an unclaimed payment can be lost.",
                short - 1
            ),
        }
    }
}
