//! The fake's GraphQL API. It answers by operation name and, like the real one, does not recognise
//! a repeated mutation.

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use serde_json::{Value, json};

const USER: &str = "user-1";

/// The objects that `/graphql` holds, as the API gives them. The user is `user-1`.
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

impl GraphqlState {
    /// The body that answers `operation`.
    pub(super) fn serve(&mut self, operation: &str, variables: &Value, now: Timestamp) -> Value {
        match self.resolve(operation, variables, now) {
            Some((root, data)) => json!({"data": {root: data}}),
            None => {
                let error =
                    json!({"message": "no such object", "extensions": {"code": "NOT_FOUND"}});
                json!({"data": null, "errors": [error]})
            }
        }
    }

    /// The name and the value of the answer's root field.
    fn resolve(
        &mut self,
        operation: &str,
        given: &Value,
        now: Timestamp,
    ) -> Option<(&'static str, Value)> {
        let expiry = now + SignedDuration::from_secs(given["expiresIn"].as_i64().unwrap_or(300));
        let times = json!({"createdAt": now, "expiresAt": expiry});
        Some(match operation {
            "CreateRFQ" => ("createRFQ", self.create_rfq(given, times)),
            "GetRFQ" => ("rfq", matching(&self.rfqs, "id", &given["id"]).pop().into()),
            "ListRFQs" => ("rfqs", page("rfqs", &self.rfqs, given)),
            "CancelRFQ" => {
                let is_meant = |rfq: &Value| rfq["id"] == given["id"];
                ("cancelRFQ", set_status(&mut self.rfqs, is_meant, "CANCELLED")?)
            }
            "SubmitQuote" => {
                let quote =
                    merged(given.clone(), json!({"marketMakerId": USER, "status": "PENDING"}));
                ("submitQuote", push(&mut self.quotes, "quote", merged(quote, times)))
            }
            "GetQuotes" => ("quotes", matching(&self.quotes, "rfqId", &given["rfqId"]).into()),
            "AcceptQuote" => ("acceptQuote", self.accept_quote(&given["quoteId"], now)?),
            "GetTrade" => ("trade", matching(&self.trades, "id", &given["id"]).pop().into()),
            "ListTrades" => ("trades", page("trades", &self.trades, given)),
            "GetHTLCs" => ("htlcs", matching(&self.htlcs, "tradeId", &given["tradeId"]).into()),
            "FundHTLC" => {
                let leg = merged(given.clone(), json!({"status": "ACTIVE"}));
                ("fundHTLC", push(&mut self.htlcs, "htlc", leg))
            }
            "ClaimHTLC" => ("claimHTLC", self.pay_out(given, "COUNTERPARTY", "WITHDRAWN")),
            "RefundHTLC" => ("refundHTLC", self.pay_out(given, "INITIATOR", "REFUNDED")),
            _ => return None,
        })
    }

    fn create_rfq(&mut self, given: &Value, times: Value) -> Value {
        let rfq = json!({
            "userId": USER,
            "baseToken": given["baseToken"],
            "quoteToken": given["quoteToken"],
            "side": given["side"],
            "amount": given["amount"],
            "isBlind": given["isBlind"] == true,
            "status": "ACTIVE",
            "quotesCount": 0,
        });
        let rfq = push(&mut self.rfqs, "rfq", merged(rfq, times.clone()));
        let quote = json!({
            "rfqId": rfq["id"],
            "marketMakerId": "maker-1",
            "price": "3500",
            "amount": given["amount"],
            "status": "PENDING",
        });
        push(&mut self.quotes, "quote", merged(quote, times));
        rfq
    }

    fn accept_quote(&mut self, id: &Value, now: Timestamp) -> Option<Value> {
        let quote = set_status(&mut self.quotes, |quote| quote["id"] == *id, "ACCEPTED")?;
        let rfq = set_status(&mut self.rfqs, |rfq| rfq["id"] == quote["rfqId"], "ACCEPTED")?;
        let number = |key: &str| quote[key].as_str()?.parse::<Decimal>().ok();
        let total = number("price")?.checked_mul(number("amount")?)?.normalize();
        let trade = json!({
            "initiatorId": USER,
            "counterpartyId": quote["marketMakerId"],
            "baseToken": rfq["baseToken"],
            "quoteToken": rfq["quoteToken"],
            "side": rfq["side"],
            "baseAmount": quote["amount"],
            "price": quote["price"],
            "status": "PROPOSED",
            "createdAt": now,
            "quoteAmount": total.to_string(),
        });
        let trade = push(&mut self.trades, "trade", trade);
        Some(merged(quote, json!({"trade": trade})))
    }

    /// Gives the trade's leg of `role` the final `status`.
    fn pay_out(&mut self, given: &Value, role: &str, status: &str) -> Value {
        let is_meant = |leg: &Value| leg["tradeId"] == given["tradeId"] && leg["role"] == role;
        set_status(&mut self.htlcs, is_meant, status);
        json!({"tradeId": given["tradeId"], "status": status})
    }
}

/// `object` with the fields of `more` added.
fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

/// Gives `object` an id, adds it to `list` and returns it.
fn push(list: &mut Vec<Value>, kind: &str, object: Value) -> Value {
    let object = merged(json!({"id": format!("{kind}-{}", list.len() + 1)}), object);
    list.push(object.clone());
    object
}

/// The objects whose `key` is `wanted`, or all of them if that is null.
fn matching(list: &[Value], key: &str, wanted: &Value) -> Vec<Value> {
    list.iter().filter(|object| wanted.is_null() || object[key] == *wanted).cloned().collect()
}

/// The page of `list` that the variables ask for, newest first.
fn page(key: &str, list: &[Value], given: &Value) -> Value {
    let found = matching(list, "status", &given["status"]);
    let size = given["pageSize"].as_u64().unwrap_or(20) as usize;
    let skipped = (given["page"].as_u64().unwrap_or(1) as usize).saturating_sub(1) * size;
    let items: Vec<_> = found.iter().rev().skip(skipped).take(size).collect();
    json!({key: items, "total": found.len(), "page": given["page"], "pageSize": size})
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
