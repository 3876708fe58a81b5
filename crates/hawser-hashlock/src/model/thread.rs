//! The negotiation between a request's taker and one maker, on `/v1` and on paper.

use std::fmt;

use hawser_core::Amount;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of the two parties to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Party {
    /// Opened the request.
    Taker,
    /// Quoted on it.
    Maker,
}

impl fmt::Display for Party {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A total that one party has proposed and the other has not answered.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub(crate) total: Amount,
    pub(crate) by: Party,
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub(crate) id: String,
    /// The party that the user is.
    pub(crate) user: Party,
    /// Whether it is neither agreed nor closed.
    pub(crate) is_open: bool,
    /// Whether it has become a swap.
    pub(crate) is_agreed: bool,
    /// The total on the table, in the request's quote token.
    pub(crate) total: Option<Amount>,
    pub(crate) counter: Option<Counter>,
    /// Whether the maker has agreed to `total`. A maker who would be the initiator has not, until
    /// it has sent a hashlock.
    pub(crate) has_maker_accepted: bool,
    /// Whether the taker has agreed to `total`.
    pub(crate) has_taker_accepted: bool,
    /// The other party's account.
    pub(crate) counterparty: Option<String>,
    /// Whether the initiator has sent its hashlock.
    pub(crate) has_hashlock: bool,
    pub(crate) created_at: Option<Timestamp>,
    /// When the quote ends by itself, which only one on paper can.
    pub(crate) expires_at: Option<Timestamp>,
}

impl Thread {
    /// The total of a counter that the maker has made and the taker has not answered.
    pub(crate) fn maker_counter(&self) -> Option<&Amount> {
        let counter = self.counter.as_ref().filter(|counter| counter.by == Party::Maker);
        counter.map(|counter| &counter.total)
    }

    /// The total that the maker offers now, if the thread is open.
    pub(crate) fn maker_total(&self) -> Option<&Amount> {
        self.maker_counter().or(self.total.as_ref()).filter(|_| self.is_open)
    }

    /// Whether the taker's acceptance of [`Self::maker_total`] would be enough to make a swap.
    pub(crate) fn binds_maker(&self, maker_initiates: bool) -> bool {
        match self.maker_counter() {
            Some(_) => !maker_initiates || self.has_hashlock,
            None => self.has_maker_accepted,
        }
    }

    /// What the user can do next.
    pub(crate) fn advice(&self) -> &'static str {
        let has_accepted = match self.user {
            Party::Taker => self.has_taker_accepted,
            Party::Maker => self.has_maker_accepted,
        };
        match &self.counter {
            _ if self.is_agreed => {
                "The deal is agreed. The swap's next action and deadline are in list_swaps."
            }
            _ if !self.is_open => "The negotiation has closed without a deal.",
            Some(counter) if counter.by == self.user => {
                "Your counter waits for the other side's answer. Watch get_thread."
            }
            Some(_) => {
                "The other side has countered. accept_proposal with accept: true agrees the deal at \
                 its total, and propose_price counters again."
            }
            None if has_accepted => {
                "You have agreed to the total, and the other side has yet to. Watch get_thread or \
                 list_swaps."
            }
            None => {
                "You have not agreed to the total yet. accept_terms does that, and propose_price \
                 counters."
            }
        }
    }
}

/// What one party can do on a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThreadAction {
    /// Counter with another total.
    Propose,
    /// Make the other side's counter the current total, without agreeing to the deal.
    TakeProposal,
    /// Take the other side's counter, and agree to the deal.
    AcceptProposal,
    /// Agree to the current total.
    AcceptTerms,
}

impl ThreadAction {
    /// Whether it names a new total, and leaves the one on the table standing.
    pub(crate) fn is_counter(self) -> bool {
        self == Self::Propose
    }
}
