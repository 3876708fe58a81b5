//! What is given for what, and how that is put to a person.

use std::collections::BTreeMap;
use std::fmt;

use hawser_core::Amount;
use hawser_core::guard::Deal;
use hawser_core::journal::Hold;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::chain::{Chain, Network, lock_plan};
use crate::desk::Desk;
use crate::safety::{CLAIM_MARGIN, MOST_FEE_BPS};
use crate::{Venue, money};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Side {
    Buy,
    Sell,
}

/// One side of a deal. Stored in the journal's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The symbol of a verified asset, otherwise its address.
    pub(crate) token: String,
    /// GraphQL takes chains and never tells them, so only a deal opened here has them.
    pub(crate) chain: Option<String>,
    pub(crate) amount: Option<Amount>,
    /// The id on `/v1`.
    pub(crate) asset: Option<String>,
    pub(crate) decimals: u32,
}

impl Part {
    pub(crate) fn sized(&self, amount: &Amount) -> Self {
        Self { amount: Some(amount.clone()), ..self.clone() }
    }

    pub(crate) fn known_chain(&self) -> Option<Chain> {
        self.chain.as_deref().and_then(Chain::named)
    }

    pub(crate) fn size(&self) -> Option<rust_decimal::Decimal> {
        self.amount.as_ref().map(Amount::value)
    }

    fn is_test(&self) -> bool {
        self.known_chain().is_some_and(Chain::is_test)
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.token, &self.chain, &self.asset, self.size())
            == (&other.token, &other.chain, &other.asset, other.size())
    }
}

impl fmt::Display for Part {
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
    pub(crate) give: Part,
    pub(crate) get: Part,
    /// Whether the user opened the request. The taker pays the fee.
    pub(crate) is_taker: bool,
}

impl Terms {
    /// `side` is the taker's.
    pub(crate) fn new(side: Side, base: Part, quote: Part, is_taker: bool) -> Self {
        let (give, get) =
            if (side == Side::Sell) == is_taker { (base, quote) } else { (quote, base) };
        Self { give, get, is_taker }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.give.is_same_as(&other.give) && self.get.is_same_as(&other.get)
    }

    /// On `/v1`: the hours of the short and the long lock, and whether the user's is the long
    /// one, which makes the user the initiator.
    pub(crate) fn locks(&self) -> (i64, i64, bool) {
        let [mine, theirs] =
            [&self.give, &self.get].map(|part| part.chain.as_deref().unwrap_or_default());
        let (short, long, taker_initiates) =
            if self.is_taker { lock_plan(mine, theirs) } else { lock_plan(theirs, mine) };
        (short, long, taker_initiates == self.is_taker)
    }

    fn hold(&self, deal: Option<&str>) -> Hold {
        let mut amounts = BTreeMap::<_, Option<Amount>>::new();
        for part in [&self.give, &self.get].into_iter().filter(|part| !part.is_test()) {
            // The same token on two chains counts at the larger side.
            let most = amounts.entry(part.token.to_uppercase()).or_default();
            if part.size() > most.as_ref().map(Amount::value) {
                most.clone_from(&part.amount);
            }
        }
        Hold { deal: deal.map(str::to_owned), amounts, is_released: false }
    }

    fn fee(&self, venue: Venue) -> String {
        let percent = rust_decimal::Decimal::new(MOST_FEE_BPS.into(), 2);
        let most = self
            .give
            .amount
            .as_ref()
            .map(|size| format!(" ({} {})", money::share(size, MOST_FEE_BPS), self.give.token));
        match venue {
            Venue::Graphql => "Fee: this API states none. Network fees are yours.".to_owned(),
            _ if self.is_taker => format!(
                "Fee: at most {percent}%{} on top of what you give, never refunded, plus network fees.",
                most.unwrap_or_default()
            ),
            _ => "Fee: the other side pays Hashlock's. Network fees are yours.".to_owned(),
        }
    }

    fn schedule(&self, venue: Venue) -> String {
        let margin = CLAIM_MARGIN.as_mins();
        match (venue, self.locks()) {
            (Venue::Graphql, _) => format!(
                "Be back: the timelocks are set at funding. You must claim at least {margin} minutes \
                 before the other side's ends; `hawser swaps` gives the time."
            ),
            (_, (short, long, true)) => format!(
                "Be back: once agreed, you fund first, and must claim within {} h {} min of the \
                 agreement. Otherwise your funds stay locked until {long} h after it.",
                short - 1,
                60 - margin
            ),
            (_, (short, long, false)) => format!(
                "Be back: once agreed, you fund second, within {} h. Return {short} h after the \
                 agreement to claim or refund. After {long} h an unclaimed payment can be lost.",
                short - 1
            ),
        }
    }
}

impl Desk {
    /// A deal is real unless proven otherwise.
    pub(crate) fn is_real(&self, terms: &Terms) -> bool {
        let is_proven_test = self.is_graphql() && terms.give.is_test() && terms.get.is_test();
        self.settings.network() == Network::Main && !is_proven_test
    }

    /// The deal for the guard. `request` is the RFQ it belongs to, and `exact` is whatever else
    /// an approval must be tied to.
    pub(crate) fn deal(
        &self,
        action: &str,
        terms: &Terms,
        request: Option<&str>,
        exact: Value,
    ) -> Deal {
        let is_real = self.is_real(terms);
        let side = |verb: &str, part: &Part| {
            let network = match &part.chain {
                None => " (chain not known here, so taken for mainnet)",
                Some(_) if is_real && !part.is_test() => " (mainnet)",
                Some(_) => "",
            };
            let open =
                if part.amount.is_none() { ", in an amount that a quote will set" } else { "" };
            format!("You {verb}: {part}{network}{open}.")
        };
        let stake = if is_real { "MAINNET, real funds" } else { "No real funds" };
        let lines = [
            format!("{stake}. {action}"),
            side("give", &terms.give),
            side("get", &terms.get),
            terms.fee(self.venue()),
            terms.schedule(self.venue()),
        ];
        Deal {
            summary: lines.join("\n"),
            terms: json!([terms, request, exact]),
            is_real,
            hold: Some(terms.hold(request)),
            limits: self.settings.limits.clone(),
        }
    }
}
