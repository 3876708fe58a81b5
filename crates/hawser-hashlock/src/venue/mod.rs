//! Requests, bids and swaps in the model's form, from whichever API the account uses.

pub(crate) mod graphql;
pub(crate) mod rest;

use hawser_core::ErrorCode;
use hawser_core::guard::Attempt;
use jiff::Timestamp;
use serde_json::Value;

use crate::Result;
use crate::api::{self, WriteRequest};
use crate::model::chain::Chain;
use crate::model::deal::{Funds, Side};
use crate::model::fields::Fields;
use crate::model::market::{Book, Rfq};
use crate::model::next_step::NextStep;
use crate::model::swap::Swap;
use crate::session::{TradingSession, WriteSession};

/// Finds a token as a person names it.
pub(crate) async fn resolve(
    session: &TradingSession,
    token: &str,
    chain: Option<Chain>,
) -> Result<Funds> {
    if session.is_graphql() {
        graphql::resolve(token, chain)
    } else {
        api::rest::assets::resolve(session, token, chain).await
    }
}

pub(crate) async fn rfq(session: &TradingSession, id: &str) -> Result<Rfq> {
    if session.is_graphql() {
        graphql::rfq(session, id).await
    } else {
        rest::rfq(session, id).await
    }
}

pub(crate) async fn book(session: &TradingSession, rfq: &Rfq) -> Result<Book> {
    let mut book = if session.is_graphql() {
        graphql::book(session, rfq).await?
    } else {
        rest::book(session, rfq).await?
    };
    let now = session.now().await?;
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

pub(crate) async fn swap(session: &TradingSession, id: &str) -> Result<Swap> {
    if session.is_graphql() {
        graphql::swap(session, id).await
    } else {
        rest::swap(session, id).await
    }
}

/// Every swap with its next step: the open ones first, by deadline.
pub(crate) async fn swaps_by_urgency(session: &TradingSession) -> Result<Vec<(Swap, NextStep)>> {
    let swaps = if session.is_graphql() {
        graphql::swaps(session).await?
    } else {
        rest::swaps(session).await?
    };
    let now = session.now().await?;
    let with_next_step = |swap: Swap| {
        let next = swap.next_step(now);
        (swap, next)
    };
    let mut swaps: Vec<_> = swaps.into_iter().map(with_next_step).collect();
    swaps.sort_by_key(|(_, next)| (!next.is_open(), next.deadline));
    Ok(swaps)
}

/// Whether the venue shows that the deal on this request can no longer cost anything.
pub(crate) async fn has_lapsed(session: &TradingSession, request: &str) -> Result<bool> {
    let status = rfq(session, request).await?.status;
    if session.is_graphql() {
        let is_closed = matches!(status.as_str(), "CANCELLED" | "EXPIRED");
        let is_accepted = |quote: &Value| quote["status"] == "ACCEPTED";
        return Ok(is_closed && !graphql::quotes(session, request).await?.iter().any(is_accepted));
    }
    if !matches!(status.as_str(), "CANCELLED" | "EXPIRED" | "ACCEPTED") {
        return Ok(false);
    }
    let swaps = rest::swaps(session).await?;
    let expired_unfunded =
        |swap: &Swap| !swap.is_live && swap.mine.fund_tx.is_none() && swap.status == "EXPIRED";
    // A swap that does not name its request could be this one's.
    Ok(swaps
        .iter()
        .filter(|swap| swap.request.as_deref().is_none_or(|own| own == request))
        .all(expired_unfunded))
}

/// The venue's reply to a write.
pub(crate) struct Reply {
    pub(crate) body: Value,
    /// Whether the reply was lost, and `body` is the matching object that a read found.
    pub(crate) is_recovered: bool,
}

impl Reply {
    /// The account's id, from the field that names the object's author. A recovered object could
    /// be a stranger's, so it gives none.
    pub(crate) fn author(&self, key: &str) -> Option<&str> {
        self.body.optional_text(key).filter(|_| !self.is_recovered)
    }
}

/// Sends a write. If its outcome is unknown, looks for what it would have made.
pub(crate) async fn send(
    session: &WriteSession,
    attempt: &Attempt,
    request: &WriteRequest,
) -> Result<Reply> {
    let outcome = if session.is_graphql() {
        api::graphql::mutate(session, attempt, request).await
    } else {
        api::rest::write(session, attempt, request).await
    };
    let unknown = match outcome {
        Err(error) if error.code == ErrorCode::OutcomeUnknown => error,
        outcome => return outcome.map(|body| Reply { body, is_recovered: false }),
    };
    let found = if session.is_graphql() {
        graphql::find(session, request, attempt.sent_at()).await
    } else {
        rest::find(session, request, attempt.sent_at()).await
    };
    // Finding nothing proves nothing: the request may still be on its way.
    found.ok().flatten().map(|body| Reply { body, is_recovered: true }).ok_or(unknown)
}

/// Whether the object was made about when a write was sent, allowing for a skewed clock.
fn was_created_near(object: &Value, sent_at: Timestamp) -> bool {
    object
        .time("createdAt")
        .is_some_and(|made| (-30..=600).contains(&made.duration_since(sent_at).as_secs()))
}
