//! Finds the object that a mutation made when its reply was lost. Only a single match counts.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::read::{is_me, legs, quotes};
use crate::Result;
use crate::api::WriteRequest;
use crate::api::graphql::query;
use crate::model::fields::Fields;
use crate::model::{hash, single};
use crate::session::TradingSession;
use crate::venue::was_created_near;

/// What the reply to `request` would have been, if the venue shows that it took effect.
pub(crate) async fn find(
    session: &TradingSession,
    request: &WriteRequest,
    sent_at: Timestamp,
) -> Result<Option<Value>> {
    let sent = &request.body;
    let same_amount = |a: &Value, key: &str, b: &Value, other: &str| {
        a.amount(key).zip(b.amount(other)).is_some_and(|(a, b)| a.value() == b.value())
    };
    Ok(match request.target.as_str() {
        "CreateRFQ" => {
            let page = query(session, "ListRFQs", json!({"page": 1, "pageSize": 100})).await?;
            let mut found = page.list("rfqs")?.to_vec();
            found.retain(|rfq| {
                ["baseToken", "quoteToken", "side"].iter().all(|key| rfq[key] == sent[key])
                    && same_amount(rfq, "amount", sent, "amount")
                    && (rfq["isBlind"] == true) == (sent["isBlind"] == true)
            });
            single_new(session, found, "rfq", "userId", sent_at).await?
        }
        "SubmitQuote" => {
            let mut found = quotes(session, sent.text("rfqId")?).await?;
            found.retain(|quote| {
                ["price", "amount"].iter().all(|key| same_amount(quote, key, sent, key))
            });
            single_new(session, found, "quote", "marketMakerId", sent_at).await?
        }
        "AcceptQuote" => {
            let quotes = quotes(session, request.context.text("rfq_id")?).await?;
            let is_ours =
                |quote: &Value| quote["id"] == sent["quoteId"] && quote["status"] == "ACCEPTED";
            let Some(mut quote) = quotes.into_iter().find(is_ours) else { return Ok(None) };
            let page = query(session, "ListTrades", json!({"page": 1, "pageSize": 100})).await?;
            let mut found = page.list("trades")?.to_vec();
            found.retain(|trade| {
                same_amount(trade, "price", &quote, "price")
                    && same_amount(trade, "baseAmount", &quote, "amount")
            });
            single_new(session, found, "trade", "", sent_at).await?.map(|trade| {
                quote["trade"] = trade;
                quote
            })
        }
        "CancelRFQ" => Some(query(session, "GetRFQ", sent.clone()).await?)
            .filter(|rfq| rfq["status"] == "CANCELLED"),
        "FundHTLC" | "ClaimHTLC" | "RefundHTLC" => {
            let is_ours = |leg: &Value| match request.target.as_str() {
                "FundHTLC" => leg
                    .optional_text("txHash")
                    .zip(sent.optional_text("txHash"))
                    .is_some_and(|(a, b)| hash::is_same(a, b)),
                "ClaimHTLC" => leg["status"] == "WITHDRAWN" && has_changed(leg, request),
                _ => leg["status"] == "REFUNDED" && has_changed(leg, request),
            };
            let leg =
                single(legs(session, sent.text("tradeId")?).await?.into_iter().filter(is_ours));
            leg.map(|leg| {
                json!({
                    "tradeId": sent["tradeId"],
                    "txHash": sent["txHash"],
                    "status": leg["status"],
                })
            })
        }
        _ => None,
    })
}

/// Whether the leg was seen in another state before the mutation.
fn has_changed(leg: &Value, request: &WriteRequest) -> bool {
    let before = request.context.list("legs").unwrap_or_default();
    before.iter().any(|earlier| earlier["id"] == leg["id"] && earlier["status"] != leg["status"])
}

/// The one candidate that is from that time, not someone else's, and not an earlier call's.
async fn single_new(
    session: &TradingSession,
    found: Vec<Value>,
    kind: &str,
    owner: &str,
    sent_at: Timestamp,
) -> Result<Option<Value>> {
    let mut new = Vec::new();
    for candidate in found.into_iter().filter(|candidate| was_created_near(candidate, sent_at)) {
        let is_known =
            session.note::<Value>(&format!("{kind}:{}", candidate.text("id")?)).await?.is_some();
        if !is_known && is_me(session, candidate.optional_text(owner)).await? != Some(false) {
            new.push(candidate);
        }
    }
    Ok(single(new))
}
