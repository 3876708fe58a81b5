//! Finds the object that a mutation made when its reply was lost. Only a single match counts.

use hawser_core::Amount;
use hawser_core::guard::Attempt;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::read::{is_me, legs, quotes};
use crate::Result;
use crate::api::graphql::query;
use crate::model::fields::Fields;
use crate::model::write::{LegStatus, TradeTransaction, Write};
use crate::model::{hash, single};
use crate::session::TradingSession;
use crate::venue::{CLOCK_TOLERANCE, is_another_writes};

/// How long after its mutation was sent an object can have been made.
const MAX_DELAY: SignedDuration = SignedDuration::from_mins(10);

/// What the reply to `write` would have been, if the venue shows that it took effect.
pub(super) async fn find(
    session: &TradingSession,
    attempt: &Attempt,
    write: &Write,
) -> Result<Option<Value>> {
    match write {
        Write::OpenRequest(request) => {
            let mut found = latest(session, "ListRFQs", "rfqs").await?;
            found.retain(|rfq| {
                rfq["baseToken"] == request.base.token
                    && rfq["quoteToken"] == request.quote.token
                    && rfq["side"] == json!(request.side)
                    && has_amount(rfq, "amount", &request.amount)
                    && (rfq["isBlind"] == true) == (request.is_blind == Some(true))
            });
            single_new(session, attempt, found, "rfq", "userId").await
        }
        Write::QuotePrice { rfq_id, price, amount, .. } => {
            let mut found = quotes(session, rfq_id).await?;
            found.retain(|it| has_amount(it, "price", price) && has_amount(it, "amount", amount));
            single_new(session, attempt, found, "quote", "marketMakerId").await
        }
        Write::AcceptQuote { rfq_id, quote_id } => {
            find_acceptance(session, attempt, rfq_id, quote_id).await
        }
        Write::CancelRequest { rfq_id } => {
            let rfq = query(session, "GetRFQ", json!({"id": rfq_id})).await?;
            Ok(Some(rfq).filter(|rfq| rfq["status"] == "CANCELLED"))
        }
        Write::RecordFunding { transaction, .. } => {
            let has_hash = |leg: &Value| {
                leg.optional_text("txHash")
                    .is_some_and(|id| hash::is_same(id, &transaction.tx_hash))
            };
            find_leg(session, transaction, has_hash).await
        }
        Write::RecordClaim { transaction, legs, .. } => {
            find_leg(session, transaction, |leg| has_become(leg, "WITHDRAWN", legs)).await
        }
        Write::RecordRefund { transaction, legs } => {
            find_leg(session, transaction, |leg| has_become(leg, "REFUNDED", legs)).await
        }
        // No query that Hawser has shows a compute listing.
        _ => Ok(None),
    }
}

/// The newest hundred objects of a list.
async fn latest(session: &TradingSession, operation: &str, key: &str) -> Result<Vec<Value>> {
    let page = query(session, operation, json!({"page": 1, "pageSize": 100})).await?;
    Ok(page.list(key)?.to_vec())
}

fn has_amount(object: &Value, key: &str, amount: &Amount) -> bool {
    object.amount(key).is_some_and(|own| own.value() == amount.value())
}

/// The accepted quote, with the trade that it became.
async fn find_acceptance(
    session: &TradingSession,
    attempt: &Attempt,
    rfq_id: &str,
    quote_id: &str,
) -> Result<Option<Value>> {
    let is_ours = |quote: &Value| quote["id"] == quote_id && quote["status"] == "ACCEPTED";
    let Some(mut quote) = quotes(session, rfq_id).await?.into_iter().find(is_ours) else {
        return Ok(None);
    };
    let Some((price, amount)) = quote.amount("price").zip(quote.amount("amount")) else {
        return Ok(None);
    };
    let mut found = latest(session, "ListTrades", "trades").await?;
    found.retain(|it| has_amount(it, "price", &price) && has_amount(it, "baseAmount", &amount));
    Ok(single_new(session, attempt, found, "trade", "").await?.map(|trade| {
        quote["trade"] = trade;
        quote
    }))
}

/// The reply to the record of `transaction`, if exactly one leg shows it.
async fn find_leg(
    session: &TradingSession,
    transaction: &TradeTransaction,
    is_ours: impl Fn(&Value) -> bool,
) -> Result<Option<Value>> {
    let TradeTransaction { trade_id, tx_hash, .. } = transaction;
    let leg = single(legs(session, trade_id).await?.into_iter().filter(is_ours));
    Ok(leg.map(|leg| json!({"tradeId": trade_id, "txHash": tx_hash, "status": leg["status"]})))
}

/// Whether the leg has `status`, and was seen with another before the mutation.
fn has_become(leg: &Value, status: &str, before: &[LegStatus]) -> bool {
    let had_another = |earlier: &LegStatus| {
        earlier.id.as_deref() == leg.optional_text("id")
            && earlier.status.as_deref() != Some(status)
    };
    leg["status"] == status && before.iter().any(had_another)
}

/// The one candidate that is from that time, not someone else's, and not another write's.
async fn single_new(
    session: &TradingSession,
    attempt: &Attempt,
    found: Vec<Value>,
    kind: &str,
    owner: &str,
) -> Result<Option<Value>> {
    let is_from_then = |candidate: &Value| {
        let delay = candidate.time("createdAt").map(|made| made.duration_since(attempt.sent_at()));
        delay.is_some_and(|delay| (-CLOCK_TOLERANCE..=MAX_DELAY).contains(&delay))
    };
    let mut new = Vec::new();
    for candidate in found.into_iter().filter(is_from_then) {
        if !is_another_writes(session, attempt, kind, candidate.text("id")?).await?
            && is_me(session, candidate.optional_text(owner)).await? != Some(false)
        {
            new.push(candidate);
        }
    }
    Ok(single(new))
}
