//! A write as the journal stores it, in today's form and in that of the first releases.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::fields::Fields;
use crate::model::thread::ThreadAction;
use crate::model::write::Write;

/// The memo of a write's record.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredWrite {
    pub(super) write: Write,
    /// What the tool needs to make a result of the reply. It is not sent.
    pub(super) context: Value,
}

impl StoredWrite {
    /// Reads a memo. It gives `None` for a write that was kept out of the journal.
    pub(super) fn read(memo: &Value) -> Option<Self> {
        let write = match memo.optional_text("target") {
            Some(target) => from_request(target, &memo["body"], &memo["context"])?,
            None => Write::deserialize(&memo["write"]).ok()?,
        };
        Some(Self { write, context: memo["context"].clone() })
    }
}

/// Converts the earlier form, which is the request as it went out: a GraphQL operation or a REST
/// route, and its body.
fn from_request(target: &str, body: &Value, context: &Value) -> Option<Write> {
    let negotiate = |thread: &str, action: ThreadAction| {
        ("negotiate", json!({"thread": thread, "action": action}))
    };
    let route: Vec<_> = target.split([' ', '/']).filter(|part| !part.is_empty()).collect();
    // Most of a body's fields have kept their names. These are the others.
    let (kind, added) = match route[..] {
        ["CreateRFQ"] => ("open_request", json!({"base": context[0], "quote": context[1]})),
        ["CancelRFQ"] => ("cancel_request", json!({"rfqId": body["id"]})),
        ["SubmitQuote"] => ("quote_price", json!({})),
        ["AcceptQuote"] => ("accept_quote", json!({"rfqId": context["rfq_id"]})),
        ["FundHTLC"] => ("record_funding", json!({})),
        ["RefundHTLC"] => ("record_refund", json!({"legs": context["legs"]})),
        ["CreateComputeCapacityRfq"] => ("list_compute", json!({})),
        ["POST", "rfqs"] => {
            let added = json!({
                "side": if body["direction"] == "sell_base" { "SELL" } else { "BUY" },
                "amount": context[0]["amount"],
                "base": context[0],
                "quote": context[1],
                "expiresIn": body["ttlSeconds"],
            });
            ("open_request", added)
        }
        ["POST", "rfqs", id, "cancel"] => ("cancel_request", json!({"rfqId": id})),
        ["POST", "rfqs", id, "quotes"] => ("quote_total", json!({"rfqId": id})),
        ["POST", "threads", id, "propose"] => negotiate(id, ThreadAction::Propose),
        ["POST", "threads", id, "accept"] => negotiate(id, ThreadAction::AcceptTerms),
        ["POST", "threads", id, "accept-proposal"] if body["accept"] == true => {
            negotiate(id, ThreadAction::AcceptProposal)
        }
        ["POST", "threads", id, "accept-proposal"] => negotiate(id, ThreadAction::TakeProposal),
        ["POST", "swaps", id, "address"] => {
            ("set_address", json!({"swap": id, "chainKey": body["chain"]}))
        }
        ["POST", "swaps", id, "fund-intent"] => {
            ("announce_funding", json!({"swap": id, "transaction": body["txHash"]}))
        }
        ["DELETE", "wallets", address] => ("remove_wallet", json!({"address": address})),
        _ => return None,
    };
    let mut fields = body.as_object().cloned().unwrap_or_default();
    fields.extend(added.as_object()?.clone());
    fields.insert("kind".to_owned(), kind.into());
    Write::deserialize(Value::Object(fields)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::venue;

    /// A resend under the first try's key must have the first try's body, or the venue refuses it.
    #[test]
    fn an_earlier_release_s_memo_goes_out_again_as_it_did_then() {
        let funds = |token: &str, amount: Option<&str>, decimals: u32| {
            json!({
                "token": token,
                "chain": "ethereum",
                "amount": amount,
                "asset": token.to_lowercase(),
                "decimals": decimals,
            })
        };
        let context = json!({"rfq_id": "r", "legs": [{"id": "h", "status": "ACTIVE"}]});
        let pair = json!([funds("ETH", Some("2"), 18), funds("USDC", None, 6)]);
        let cases = [
            (
                "POST /rfqs",
                r#"{"direction":"buy_base","baseAssetId":"eth","baseAmount":"2000000000000000000",
                    "quoteAssetId":"usdc","ttlSeconds":60,"visibility":"public"}"#,
            ),
            ("POST /rfqs/r/cancel", "{}"),
            ("POST /rfqs/r/quotes", r#"{"quoteAmount":"7"}"#),
            ("POST /threads/t/propose", r#"{"quoteAmount":"7","hashlock":"ab"}"#),
            ("POST /threads/t/accept", r#"{"quoteAmount":"7"}"#),
            ("POST /threads/t/accept-proposal", r#"{"quoteAmount":"7"}"#),
            ("POST /threads/t/accept-proposal", r#"{"quoteAmount":"7","accept":true}"#),
            ("POST /swaps/s/address", r#"{"chain":"base","address":"0x1","leg":"a"}"#),
            ("POST /swaps/s/fund-intent", r#"{"leg":"b","txHash":"0x2"}"#),
            ("DELETE /wallets/0x1", "null"),
            (
                "CreateRFQ",
                r#"{"baseToken":"ETH","baseChain":"ethereum","quoteToken":"USDC","side":"SELL",
                    "amount":"2","isBlind":true}"#,
            ),
            ("CancelRFQ", r#"{"id":"r"}"#),
            ("SubmitQuote", r#"{"rfqId":"r","price":"3400.0","amount":"1","expiresIn":9}"#),
            ("AcceptQuote", r#"{"quoteId":"q"}"#),
            ("FundHTLC", r#"{"tradeId":"t","txHash":"0x2","role":"INITIATOR","timelock":5}"#),
            ("RefundHTLC", r#"{"tradeId":"t","txHash":"0x2","chainType":"sui"}"#),
            ("CreateComputeCapacityRfq", r#"{"input":{"chainId":11155111}}"#),
        ];
        for (target, body) in cases {
            let body: Value = serde_json::from_str(body).unwrap();
            let opens = matches!(target, "POST /rfqs" | "CreateRFQ");
            let context = if opens { &pair } else { &context };
            let memo = json!({"target": target, "body": body, "context": context});
            let converted = StoredWrite::read(&memo).expect(target);
            let stored_again = StoredWrite::read(&json!(converted)).expect(target);
            assert_eq!(&stored_again.context, context);
            let encode =
                if target.contains(' ') { venue::rest::encode } else { venue::graphql::encode };
            let request = encode(&stored_again.write).unwrap();
            assert_eq!(request.target, target);
            assert_eq!(request.body.to_string(), body.to_string());
        }
    }
}
