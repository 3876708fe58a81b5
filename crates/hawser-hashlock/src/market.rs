//! Requests and bids in one form, whichever API they came from.

use hawser_core::{Amount, ErrorCode, ToolError};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::chain::Chain;
use crate::deal::{Part, Side, Terms};
use crate::desk::Desk;
use crate::fields::{Fields, plain};
use crate::next::Next;
use crate::swap::Swap;
use crate::{Result, graphql, rest};

pub(crate) struct Rfq {
    pub(crate) id: String,
    pub(crate) owner: Option<String>,
    pub(crate) side: Side,
    pub(crate) base: Part,
    pub(crate) quote: Part,
    pub(crate) size: Amount,
    /// In GraphQL's words.
    pub(crate) status: String,
    pub(crate) expires_at: Option<Timestamp>,
}

impl Rfq {
    pub(crate) fn is_listed(&self) -> bool {
        matches!(self.status.as_str(), "ACTIVE" | "QUOTES_RECEIVED")
    }

    pub(crate) fn is_open(&self, now: Timestamp) -> bool {
        self.is_listed() && self.expires_at.is_none_or(|expiry| now < expiry)
    }

    /// The backend may be slow to mark an expiry.
    pub(crate) fn status_at(&self, now: Timestamp) -> &str {
        if self.is_listed() && !self.is_open(now) { "EXPIRED" } else { &self.status }
    }

    pub(crate) fn check_open(&self, now: Timestamp) -> Result<()> {
        let code = match self.status_at(now) {
            _ if self.is_open(now) => return Ok(()),
            "EXPIRED" => ErrorCode::RfqExpired,
            _ => ErrorCode::InvalidState,
        };
        Err(ToolError::new(
            code,
            format!("Request {} is {}. Nothing was sent.", self.id, self.status_at(now)),
        ))
    }

    pub(crate) fn terms(&self, size: &Amount, total: &Amount, is_taker: bool) -> Terms {
        Terms::new(self.side, self.base.sized(size), self.quote.sized(total), is_taker)
    }
}

/// A maker's standing offer.
pub(crate) struct Bid {
    /// A quote's id, or on `/v1` a thread's.
    pub(crate) id: String,
    pub(crate) price: Amount,
    pub(crate) size: Amount,
    pub(crate) total: Amount,
    pub(crate) expires_at: Option<Timestamp>,
    /// The quote or thread, as the backend gave it.
    pub(crate) source: Value,
}

impl Bid {
    pub(crate) fn view(&self) -> Value {
        let expires_at =
            self.source.maybe("expiresAt").map_or_else(|| json!(self.expires_at), Value::from);
        json!({"quote_id": self.id, "price": self.price, "amount": self.size, "expires_at": expires_at})
    }
}

pub(crate) struct Book {
    /// Every quote, eligible or not.
    pub(crate) seen: usize,
    /// Those that can be accepted as they stand, best first and then oldest first.
    pub(crate) bids: Vec<Bid>,
}

pub(crate) fn not_found(kind: &str, id: &str) -> ToolError {
    ToolError::new(ErrorCode::TradeNotFound, format!("This account has no {kind} '{}'.", plain(id)))
}

impl Desk {
    /// A token as a person names it.
    pub(crate) async fn resolve(&self, token: &str, chain: Option<Chain>) -> Result<Part> {
        if self.is_graphql() {
            graphql::resolve(token, chain)
        } else {
            rest::resolve(self, token, chain).await
        }
    }

    pub(crate) async fn rfq(&self, id: &str) -> Result<Rfq> {
        if self.is_graphql() { graphql::rfq(self, id).await } else { rest::rfq(self, id).await }
    }

    pub(crate) async fn book(&self, rfq: &Rfq) -> Result<Book> {
        let mut book = if self.is_graphql() {
            graphql::book(self, rfq).await?
        } else {
            rest::book(self, rfq).await?
        };
        let now = self.now().await?;
        // A bid for another size is another deal, whether smaller or larger.
        book.bids.retain(|bid| {
            bid.size.value() == rfq.size.value() && bid.expires_at.is_none_or(|expiry| now < expiry)
        });
        book.bids.sort_by_key(|bid| {
            let cost = if rfq.side == Side::Sell { -bid.total.value() } else { bid.total.value() };
            (cost, bid.source.time("createdAt"))
        });
        Ok(book)
    }

    pub(crate) async fn swap(&self, id: &str) -> Result<Swap> {
        if self.is_graphql() { graphql::swap(self, id).await } else { rest::swap(self, id).await }
    }

    pub(crate) async fn swaps_by_urgency(&self) -> Result<Vec<(Swap, Next)>> {
        let swaps =
            if self.is_graphql() { graphql::swaps(self).await? } else { rest::swaps(self).await? };
        let now = self.now().await?;
        let mut swaps: Vec<_> = swaps
            .into_iter()
            .map(|swap| (swap.next(now), swap))
            .map(|(next, swap)| (swap, next))
            .collect();
        swaps.sort_by_key(|(_, next)| (!next.is_open(), next.deadline));
        Ok(swaps)
    }

    /// Whether the backend shows that the deal on this request can no longer cost anything.
    pub(crate) async fn has_lapsed(&self, request: &str) -> Result<bool> {
        let rfq = self.rfq(request).await?;
        if self.is_graphql() {
            let is_dead = matches!(rfq.status.as_str(), "CANCELLED" | "EXPIRED");
            let is_accepted = |quote: &Value| quote["status"] == "ACCEPTED";
            return Ok(is_dead && !graphql::quotes(self, request).await?.iter().any(is_accepted));
        }
        if !matches!(rfq.status.as_str(), "CANCELLED" | "EXPIRED" | "ACCEPTED") {
            return Ok(false);
        }
        let swaps = rest::swaps(self).await?;
        let is_dead =
            |swap: &Swap| !swap.is_live && swap.mine.fund_tx.is_none() && swap.status == "EXPIRED";
        // A swap that does not name its request could be this one's.
        Ok(swaps
            .iter()
            .filter(|swap| swap.request.as_deref().is_none_or(|own| own == request))
            .all(is_dead))
    }
}
