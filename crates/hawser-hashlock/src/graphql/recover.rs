//! Finds the object that a mutation made when its reply was lost. Only a single match counts.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::read::is_me;
use super::{legs, query, quotes};
use crate::desk::Desk;
use crate::fields::Fields;
use crate::write::{Wire, is_from_then, only};
use crate::{Result, hash};

pub(super) async fn find(desk: &Desk, wire: &Wire, sent_at: Timestamp) -> Result<Option<Value>> {
    let sent = &wire.body;
    let same_amount = |a: &Value, key: &str, b: &Value, other: &str| {
        a.amount(key).zip(b.amount(other)).is_some_and(|(a, b)| a.value() == b.value())
    };
    Ok(match wire.target.as_str() {
        "CreateRFQ" => {
            let page = query(desk, "ListRFQs", json!({"page": 1, "pageSize": 100})).await?;
            let mut found = page.list("rfqs")?.to_vec();
            found.retain(|rfq| {
                ["baseToken", "quoteToken", "side"].iter().all(|key| rfq[key] == sent[key])
                    && same_amount(rfq, "amount", sent, "amount")
                    && (rfq["isBlind"] == true) == (sent["isBlind"] == true)
            });
            only_new(desk, found, "rfq", "userId", sent_at).await?
        }
        "SubmitQuote" => {
            let mut found = quotes(desk, sent.text("rfqId")?).await?;
            found.retain(|quote| {
                ["price", "amount"].iter().all(|key| same_amount(quote, key, sent, key))
            });
            only_new(desk, found, "quote", "marketMakerId", sent_at).await?
        }
        "AcceptQuote" => {
            let quotes = quotes(desk, wire.context.text("rfq_id")?).await?;
            let is_ours =
                |quote: &Value| quote["id"] == sent["quoteId"] && quote["status"] == "ACCEPTED";
            let Some(quote) = quotes.into_iter().find(is_ours) else { return Ok(None) };
            let page = query(desk, "ListTrades", json!({"page": 1, "pageSize": 100})).await?;
            let mut found = page.list("trades")?.to_vec();
            found.retain(|trade| {
                same_amount(trade, "price", &quote, "price")
                    && same_amount(trade, "baseAmount", &quote, "amount")
            });
            only_new(desk, found, "trade", "", sent_at)
                .await?
                .map(|trade| quote.with(json!({"trade": trade})))
        }
        "CancelRFQ" => Some(query(desk, "GetRFQ", sent.clone()).await?)
            .filter(|rfq| rfq["status"] == "CANCELLED"),
        "FundHTLC" | "ClaimHTLC" | "RefundHTLC" => {
            let is_ours = |leg: &Value| match wire.target.as_str() {
                "FundHTLC" => leg
                    .maybe("txHash")
                    .zip(sent.maybe("txHash"))
                    .is_some_and(|(a, b)| hash::same(a, b)),
                "ClaimHTLC" => leg["status"] == "WITHDRAWN" && is_new(leg, wire),
                _ => leg["status"] == "REFUNDED" && is_new(leg, wire),
            };
            let leg = only(legs(desk, sent.text("tradeId")?).await?.into_iter().filter(is_ours));
            leg.map(|leg| json!({"tradeId": sent["tradeId"], "txHash": sent["txHash"], "status": leg["status"]}))
        }
        _ => None,
    })
}

/// Whether the leg was seen in another state before the mutation.
fn is_new(leg: &Value, wire: &Wire) -> bool {
    let before = wire.context.list("legs").unwrap_or_default();
    before.iter().any(|earlier| earlier["id"] == leg["id"] && earlier["status"] != leg["status"])
}

/// The one candidate that is from that time, not someone else's, and not an earlier call's.
async fn only_new(
    desk: &Desk,
    found: Vec<Value>,
    kind: &str,
    owner: &str,
    sent_at: Timestamp,
) -> Result<Option<Value>> {
    let mut new = Vec::new();
    for candidate in found.into_iter().filter(|candidate| is_from_then(candidate, sent_at)) {
        let is_known =
            desk.note::<Value>(&format!("{kind}:{}", candidate.text("id")?)).await?.is_some();
        if !is_known && is_me(desk, candidate.maybe(owner)).await? != Some(false) {
            new.push(candidate);
        }
    }
    Ok(only(new))
}
