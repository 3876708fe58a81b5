//! LND's orders to pay and its reports on them, which tapd passes through.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::drivers::rest::Count;
use crate::node::{
    CheckedInvoice, FailureKind, Hop, Payment, PaymentFailure, PaymentStatus, fee_limit_msat,
};

/// Within the time allowed for a request, so that a payment that finds no way is seen to fail.
const SEARCH_SECONDS: u32 = 30;

/// Its answer is a stream of one message, the last.
pub(in crate::drivers) fn order(invoice: &CheckedInvoice) -> Value {
    json!({
        "payment_request": invoice.text,
        "amt_msat": (if invoice.is_open { invoice.amount_msat } else { 0 }).to_string(),
        "fee_limit_msat": fee_limit_msat(invoice.amount_msat).to_string(),
        "timeout_seconds": SEARCH_SECONDS,
        "max_parts": 16,
        "no_inflight_updates": true,
    })
}

#[derive(Deserialize)]
pub(in crate::drivers) struct Report {
    payment_hash: String,
    value_msat: Count,
    creation_time_ns: Count,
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
    chan_id: Count,
    pub_key: String,
    amt_to_forward_msat: Count,
    fee_msat: Count,
}

impl Report {
    pub(super) fn into_payment(self) -> Payment {
        let status = match self.status.as_str() {
            "SUCCEEDED" => PaymentStatus::Succeeded { preimage: self.payment_preimage },
            "FAILED" => PaymentStatus::Failed(failure(&self.failure_reason)),
            _ => PaymentStatus::Pending,
        };
        let hop = |hop: RouteHop| Hop {
            node: hop.pub_key,
            channel_point: None,
            short_id: Some(hop.chan_id.0),
            amount_msat: Some(hop.amt_to_forward_msat.0.saturating_add(hop.fee_msat.0)),
            fee_msat: Some(hop.fee_msat.0),
        };
        let last_hop = self.htlcs.first().and_then(|attempt| attempt.route.hops.last());
        let destination = last_hop.map(|hop| hop.pub_key.clone());
        let live = self.htlcs.into_iter().filter(|attempt| attempt.status != "FAILED");
        Payment {
            status,
            payment_hash: Some(self.payment_hash),
            destination,
            amount_msat: self.value_msat.0,
            fee_msat: self.fee_msat.0,
            route: live.map(|it| it.route.hops.into_iter().map(hop).collect()).collect(),
            sent_at: self.creation_time_ns.0 / 1_000_000_000,
        }
    }
}

fn failure(reason: &str) -> PaymentFailure {
    let (kind, cause) = match reason.trim_start_matches("FAILURE_REASON_") {
        "NO_ROUTE" => (FailureKind::NoRoute, "it found no route that can carry the amount"),
        "INSUFFICIENT_BALANCE" => (FailureKind::NotEnoughOutbound, "its channels hold too little"),
        "INCORRECT_PAYMENT_DETAILS" => (
            FailureKind::RefusedByPayee,
            "the payee refused it, as for a cancelled or expired invoice",
        ),
        "TIMEOUT" => (FailureKind::NoRoute, "it ran out of time to find a route"),
        _ => (FailureKind::TurnedBack, "it met an error that it could not get round"),
    };
    PaymentFailure::new(kind, cause)
}
