//! LND's orders to pay and its reports on them, which tapd passes through.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::drivers::rest::Count;
use crate::drivers::{CheckedInvoice, Hop, Receipt};

/// Within the time allowed for a request, so that a payment that finds no way is seen to fail.
const SEARCH_SECONDS: u32 = 30;

/// Its answer is a stream of one message, the last.
pub(in crate::drivers) fn order(bill: &CheckedInvoice) -> Value {
    json!({
        "payment_request": bill.text,
        "amt_msat": (if bill.is_open { bill.amount_msat } else { 0 }).to_string(),
        "fee_limit_msat": bill.most_fee_msat().to_string(),
        "timeout_seconds": SEARCH_SECONDS,
        "max_parts": 16,
        "no_inflight_updates": true,
    })
}

#[derive(Deserialize)]
pub(in crate::drivers) struct Payment {
    status: String,
    payment_preimage: String,
    fee_msat: Count,
    failure_reason: String,
    htlcs: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Attempt {
    status: String,
    route: Route,
}

#[derive(Deserialize)]
struct Route {
    hops: Vec<RouteHop>,
}

#[derive(Deserialize)]
struct RouteHop {
    pub_key: String,
    amt_to_forward_msat: Count,
    fee_msat: Count,
}

impl Payment {
    pub(super) fn receipt(self, payer: &str) -> Result<Receipt, ToolError> {
        if self.status == "FAILED" {
            return Err(failure(payer, &self.failure_reason));
        }
        let hop = |hop: RouteHop| Hop {
            node: hop.pub_key,
            channel_point: None,
            amount_msat: Some(hop.amt_to_forward_msat.0.saturating_add(hop.fee_msat.0)),
            fee_msat: Some(hop.fee_msat.0),
        };
        let live = self.htlcs.into_iter().filter(|attempt| attempt.status != "FAILED");
        let has_succeeded = self.status == "SUCCEEDED";
        Ok(Receipt {
            preimage: has_succeeded.then_some(self.payment_preimage),
            fee_msat: has_succeeded.then_some(self.fee_msat.0),
            parts: live.map(|it| it.route.hops.into_iter().map(hop).collect()).collect(),
        })
    }
}

fn failure(payer: &str, reason: &str) -> ToolError {
    let reason = reason.trim_start_matches("FAILURE_REASON_").to_ascii_lowercase();
    let cause = match reason.as_str() {
        "no_route" => "it found no route that can carry the amount",
        "insufficient_balance" => "its channels hold too little",
        "incorrect_payment_details" => {
            "the payee refused it, as for a cancelled or expired invoice"
        }
        "timeout" => "it ran out of time to find a route",
        _ => "it met an error that it could not get round",
    };
    ToolError::invalid_state(format!("{payer} could not pay: {cause}."))
        .hint("Nothing was paid. list_channels shows what each node can pass on.")
        .detail("reason", reason)
}
