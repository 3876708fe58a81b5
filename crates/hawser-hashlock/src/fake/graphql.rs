//! The GraphQL side: it answers by operation name, and like the real one knows no repeats.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::fields::Fields;
use crate::money;

const USER: &str = "user-1";

/// The objects that `/graphql` holds, in their wire form. The user is `user-1`.
#[derive(Default)]
pub struct GraphqlState {
    /// Requests for quote.
    pub rfqs: Vec<Value>,
    /// Quotes. Each new request gets one, for its whole size at 3500.
    pub quotes: Vec<Value>,
    /// Trades.
    pub trades: Vec<Value>,
    /// Legs.
    pub htlcs: Vec<Value>,
}

fn push(list: &mut Vec<Value>, kind: &str, object: Value) -> Value {
    let object = json!({"id": format!("{kind}-{}", list.len() + 1)}).with(object);
    list.push(object.clone());
    object
}

fn matching(list: &[Value], key: &str, wanted: &Value) -> Vec<Value> {
    list.iter().filter(|object| wanted.is_null() || object[key] == *wanted).cloned().collect()
}

fn set_status(
    list: &mut [Value],
    is_meant: impl Fn(&Value) -> bool,
    status: &str,
) -> Option<Value> {
    let object = list.iter_mut().find(|object| is_meant(object))?;
    object["status"] = status.into();
    Some(object.clone())
}

impl GraphqlState {
    pub(super) fn serve(&mut self, operation: &str, variables: &Value, now: Timestamp) -> Value {
        match self.resolve(operation, variables, now) {
            Some((root, data)) => json!({"data": {root: data}}),
            None => {
                json!({"data": null, "errors": [{"message": "no such object", "extensions": {"code": "NOT_FOUND"}}]})
            }
        }
    }

    fn resolve(
        &mut self,
        operation: &str,
        given: &Value,
        now: Timestamp,
    ) -> Option<(&'static str, Value)> {
        let expiry = now + SignedDuration::from_secs(given["expiresIn"].as_i64().unwrap_or(300));
        let times = json!({"createdAt": now, "expiresAt": expiry});
        let page = |key: &str, list: &[Value]| {
            let (found, size) = (
                matching(list, "status", &given["status"]),
                given["pageSize"].as_u64().unwrap_or(20) as usize,
            );
            let skipped = (given["page"].as_u64().unwrap_or(1) as usize).saturating_sub(1) * size;
            json!({key: found.iter().rev().skip(skipped).take(size).collect::<Vec<_>>(), "total": found.len(), "page": given["page"], "pageSize": size})
        };
        Some(match operation {
            "CreateRFQ" => {
                let rfq = push(&mut self.rfqs, "rfq", json!({
                    "userId": USER, "baseToken": given["baseToken"], "quoteToken": given["quoteToken"], "side": given["side"],
                    "amount": given["amount"], "isBlind": given["isBlind"] == true, "status": "ACTIVE", "quotesCount": 0,
                }).with(times.clone()));
                let quote = json!({"rfqId": rfq["id"], "marketMakerId": "maker-1", "price": "3500", "amount": given["amount"], "status": "PENDING"});
                push(&mut self.quotes, "quote", quote.with(times));
                ("createRFQ", rfq)
            }
            "GetRFQ" => ("rfq", matching(&self.rfqs, "id", &given["id"]).pop().into()),
            "ListRFQs" => ("rfqs", page("rfqs", &self.rfqs)),
            "CancelRFQ" => (
                "cancelRFQ",
                set_status(&mut self.rfqs, |rfq| rfq["id"] == given["id"], "CANCELLED")?,
            ),
            "SubmitQuote" => {
                let quote = given.clone().with(json!({"marketMakerId": USER, "status": "PENDING"}));
                ("submitQuote", push(&mut self.quotes, "quote", quote.with(times)))
            }
            "GetQuotes" => ("quotes", matching(&self.quotes, "rfqId", &given["rfqId"]).into()),
            "AcceptQuote" => {
                let quote = set_status(
                    &mut self.quotes,
                    |quote| quote["id"] == given["quoteId"],
                    "ACCEPTED",
                )?;
                let rfq =
                    set_status(&mut self.rfqs, |rfq| rfq["id"] == quote["rfqId"], "ACCEPTED")?;
                let trade = push(
                    &mut self.trades,
                    "trade",
                    json!({
                        "initiatorId": USER, "counterpartyId": quote["marketMakerId"], "baseToken": rfq["baseToken"], "quoteToken": rfq["quoteToken"],
                        "side": rfq["side"], "baseAmount": quote["amount"], "price": quote["price"], "status": "PROPOSED", "createdAt": now,
                        "quoteAmount": money::total(&quote.amount("price")?, &quote.amount("amount")?).ok()?,
                    }),
                );
                ("acceptQuote", quote.with(json!({"trade": trade})))
            }
            "GetTrade" => ("trade", matching(&self.trades, "id", &given["id"]).pop().into()),
            "ListTrades" => ("trades", page("trades", &self.trades)),
            "GetHTLCs" => ("htlcs", matching(&self.htlcs, "tradeId", &given["tradeId"]).into()),
            "FundHTLC" => (
                "fundHTLC",
                push(&mut self.htlcs, "htlc", given.clone().with(json!({"status": "ACTIVE"}))),
            ),
            "ClaimHTLC" | "RefundHTLC" => {
                let (root, role, status) = match operation {
                    "ClaimHTLC" => ("claimHTLC", "COUNTERPARTY", "WITHDRAWN"),
                    _ => ("refundHTLC", "INITIATOR", "REFUNDED"),
                };
                set_status(
                    &mut self.htlcs,
                    |leg| leg["tradeId"] == given["tradeId"] && leg["role"] == role,
                    status,
                );
                (root, json!({"tradeId": given["tradeId"], "status": status}))
            }
            _ => return None,
        })
    }
}
