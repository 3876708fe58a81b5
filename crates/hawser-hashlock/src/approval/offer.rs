//! A write that names a price on a request: a quote, a counter or an acceptance.

use hawser_core::Amount;
use hawser_core::guard::Deal;
use hawser_core::journal::Binding;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::price::describe_price;
use super::{Approved, ApprovedTerms, Comparison};
use crate::Result;
use crate::model::deal::Terms;
use crate::model::market::Rfq;
use crate::model::safety::check_leg_sizes;
use crate::model::text::{format_time, sanitize};
use crate::model::thread::{Party, Thread};
use crate::model::write::Write;
use crate::session::WriteSession;
use crate::write::Plan;

/// The longest that the venue keeps a request open.
const LONGEST_REQUEST: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How far a write binds the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Commitment {
    /// The other side is bound already, so it makes the swap.
    Agreement,
    /// The other side can take it until the request ends, or for this many seconds.
    Option { seconds: Option<u32> },
    /// It is an option once the user has accepted it too, with a hashlock.
    OptionOnceAccepted,
}

/// A price that the user names or accepts.
pub(crate) struct Offer<'a> {
    /// The sentence that says what the write does.
    pub(crate) action: String,
    pub(crate) rfq: &'a Rfq,
    /// The party that the user is.
    pub(crate) party: Party,
    pub(crate) size: &'a Amount,
    pub(crate) total: &'a Amount,
    /// The negotiation that it continues.
    pub(crate) thread: Option<&'a Thread>,
    pub(crate) commitment: Commitment,
    pub(crate) comparison: Comparison,
    /// Whether a person has approved it already, as part of an earlier write.
    pub(crate) is_preapproved: bool,
    /// Whatever else an approval must be tied to.
    pub(crate) details: Value,
}

impl<'a> Offer<'a> {
    /// An offer of `total` for the request's whole size, which stands as long as the request.
    pub(crate) fn new(action: String, rfq: &'a Rfq, party: Party, total: &'a Amount) -> Self {
        Self {
            action,
            rfq,
            party,
            size: &rfq.size,
            total,
            thread: None,
            commitment: Commitment::Option { seconds: None },
            comparison: Comparison::default(),
            is_preapproved: false,
            details: Value::Null,
        }
    }

    pub(crate) fn terms(&self) -> Terms {
        self.rfq.terms(self.size, self.total, self.party == Party::Taker)
    }

    /// When the other side can no longer take it, if that is known.
    fn end(&self, now: Timestamp) -> Option<Timestamp> {
        let own_end = match self.commitment {
            Commitment::Option { seconds: Some(seconds) } => {
                now.checked_add(SignedDuration::from_secs(seconds.into())).ok()
            }
            _ => None,
        };
        self.rfq.expires_at.into_iter().chain(own_end).min()
    }

    /// The lines about its price, and about how long it binds.
    fn facts(&self) -> Vec<String> {
        let Self { rfq, party, total, .. } = *self;
        let request_end = match rfq.expires_at {
            Some(end) => format!("the request ends at {}", format_time(end)),
            None => "the request closes, and Hashlock gives no time for that".to_owned(),
        };
        let binds = match self.commitment {
            Commitment::Agreement => "at once, and for good. It makes the swap.".to_owned(),
            Commitment::Option { seconds: None } => format!(
                "until {request_end}. The other side can take it or leave it, and you cannot \
                 withdraw it."
            ),
            Commitment::Option { seconds: Some(seconds) } => {
                format!("for {seconds} seconds from its sending, or until {request_end}.")
            }
            Commitment::OptionOnceAccepted => format!(
                "from the agent's accept_terms on it, which this approval covers, until \
                 {request_end}."
            ),
        };
        let best_bid =
            self.comparison.best_bid.as_ref().map(|best| best.describe(rfq, party, total));
        let counterparty = match self.thread {
            Some(thread) => thread.counterparty.as_ref(),
            None => rfq.owner.as_ref().filter(|_| party == Party::Maker),
        };
        let lines = [
            Some(format!("Price: {}.", describe_price(rfq, total, self.size))),
            best_bid.or(Some("Best bid: none is in hand to compare with.".to_owned())),
            counterparty.map(|id| format!("Other side: account {}.", sanitize(id))),
            Some(format!("Binds: {binds}")),
        ];
        lines.into_iter().flatten().collect()
    }

    /// What counts as approved once the venue has taken the write.
    fn approved(&self, write: &Write) -> ApprovedTerms {
        let is_taker = self.party == Party::Taker;
        let slot = match write {
            // Several quotes on one request can stand side by side there.
            Write::QuotePrice { .. } => None,
            _ if is_taker => Some(self.thread.map_or("", |thread| &thread.id).to_owned()),
            _ => Some("maker".to_owned()),
        };
        // A counter leaves the total on the table as it is, and the user may be bound to that.
        let is_counter = matches!(write, Write::Negotiate(it) if it.action.is_counter());
        let on_table = self.thread.and_then(|thread| thread.total.as_ref()).filter(|_| is_counter);
        let keeps = on_table.map(|total| self.rfq.terms(self.size, total, is_taker));
        ApprovedTerms { request: self.rfq.id.clone(), terms: self.terms(), slot, keeps }
    }
}

impl WriteSession {
    /// Plans `write`, which makes `offer`. It refuses a price far worse than the bid in hand.
    pub(crate) async fn plan_offer(&self, write: Write, offer: Offer<'_>) -> Result<Plan> {
        let Offer { rfq, party, total, .. } = offer;
        if !self.is_graphql() {
            check_leg_sizes(&offer.terms())?;
        }
        if let Comparison { best_bid: Some(best), allows_worse_price: false } = &offer.comparison {
            best.check(rfq, party, total)?;
        }
        let now = self.now().await?;
        let binding = match (offer.commitment, offer.end(now)) {
            (Commitment::Agreement, _) => Binding::Agreed,
            (_, end) => {
                let span = end.map_or(LONGEST_REQUEST, |end| end.duration_since(now));
                Binding::OfferUntil(self.real_time_in(span))
            }
        };
        let terms = offer.terms();
        let details = offer.details.clone();
        let deal =
            self.deal_with_facts(&offer.action, &terms, Some(&rfq.id), details, offer.facts());
        let deal = Deal {
            binding,
            exchange: terms.exchange(),
            is_preapproved: deal.is_preapproved || offer.is_preapproved,
            ..deal
        };
        let approved = Approved::Terms(Box::new(offer.approved(&write)));
        Ok(Plan::new(write).expires_at(rfq.expires_at).deal(deal).approves(approved))
    }

    /// The journal's time after `span`. The paper market's own clock can be ahead of it.
    pub(crate) fn real_time_in(&self, span: SignedDuration) -> Timestamp {
        self.real_time().checked_add(span).unwrap_or(Timestamp::MAX)
    }
}
