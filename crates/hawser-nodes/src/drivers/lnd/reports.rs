//! LND's records of the payments that it has sent.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use hawser_core::ToolError;
use hawser_core::http::Method;
use serde::Deserialize;

use super::NOT_FOUND;
use crate::drivers::delivery::recorded_invoice;
use crate::drivers::fields::{Count, hex_argument};
use crate::drivers::rest::{Intent, Rest, daemon_code, has_a_line};
use crate::node::{FailureKind, Hop, Payment, PaymentFailure, PaymentStatus};

/// How many payments are asked for at once.
const PAGE: usize = 500;

#[derive(Deserialize)]
struct Page {
    payments: Vec<Report>,
    last_index_offset: Count,
}

/// One payment, which tapd passes through too.
#[derive(Deserialize)]
pub(in crate::drivers) struct Report {
    payment_hash: String,
    payment_request: String,
    value_msat: Count,
    creation_time_ns: Count,
    status: String,
    payment_preimage: String,
    failure_reason: String,
    htlcs: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Attempt {
    status: String,
    route: Path,
    failure: Option<AttemptFailure>,
}

#[derive(Deserialize)]
struct AttemptFailure {
    code: String,
    /// The place on the route of the node that failed it, where the payer is 0.
    failure_source_index: usize,
}

/// What LND calls a route: the hops of one part of a payment.
#[derive(Deserialize)]
pub(super) struct Path {
    hops: Vec<PathHop>,
}

#[derive(Deserialize)]
struct PathHop {
    chan_id: Count,
    pub_key: String,
    amt_to_forward_msat: Count,
    fee_msat: Count,
}

impl Path {
    pub(super) fn fee_msat(&self) -> u64 {
        self.hops.iter().map(|hop| hop.fee_msat.0).fold(0, u64::saturating_add)
    }

    pub(super) fn into_hops(self) -> Vec<Hop> {
        let hop = |hop: PathHop| Hop {
            node: hop.pub_key,
            channel_point: None,
            short_id: Some(hop.chan_id.0),
            amount_msat: Some(hop.amt_to_forward_msat.0.saturating_add(hop.fee_msat.0)),
            fee_msat: Some(hop.fee_msat.0),
        };
        self.hops.into_iter().map(hop).collect()
    }
}

impl Attempt {
    /// Who turned it back and why, as a clause.
    fn cause(&self) -> Option<String> {
        let AttemptFailure { code, failure_source_index } = self.failure.as_ref()?;
        let source = failure_source_index.checked_sub(1).and_then(|at| self.route.hops.get(at));
        let code = code.to_ascii_lowercase().replace('_', " ");
        Some(match source {
            Some(hop) => format!("{} turned it back ({code:.60})", hop.pub_key),
            None => format!("its own channel did not take it ({code:.60})"),
        })
    }
}

impl Report {
    fn failure(&self) -> PaymentFailure {
        let mut failure = match self.failure_reason.trim_start_matches("FAILURE_REASON_") {
            "INCORRECT_PAYMENT_DETAILS" => return PaymentFailure::refused_by_payee(),
            "INSUFFICIENT_BALANCE" => PaymentFailure::not_enough_outbound(),
            "NO_ROUTE" => PaymentFailure::no_route(),
            "TIMEOUT" => PaymentFailure::new(FailureKind::NoRoute, "it found no route in time"),
            _ => PaymentFailure::new(FailureKind::TurnedBack, "it gave up"),
        };
        if let Some(cause) = self.htlcs.iter().rev().find_map(Attempt::cause) {
            failure.cause = format!("{}, after {cause}", failure.cause);
        }
        failure
    }

    /// The payee: the end of a route that was tried, or else whoever signed the invoice.
    fn destination(&self) -> Option<String> {
        let last_hop = self.htlcs.first().and_then(|attempt| attempt.route.hops.last());
        last_hop.map(|hop| hop.pub_key.clone()).or_else(|| {
            Some(recorded_invoice(&self.payment_request)?.get_payee_pub_key().to_string())
        })
    }
}

impl From<Report> for Payment {
    fn from(report: Report) -> Self {
        let destination = report.destination();
        let status = match report.status.as_str() {
            "SUCCEEDED" => PaymentStatus::Succeeded { preimage: report.payment_preimage.clone() },
            "FAILED" => PaymentStatus::Failed(report.failure()),
            _ => PaymentStatus::Pending,
        };
        let live = report.htlcs.into_iter().filter(|attempt| attempt.status != "FAILED");
        let route: Vec<_> = live.map(|attempt| attempt.route.into_hops()).collect();
        // Its own total counts only the parts that have been settled.
        let fees = route.iter().flatten().filter_map(|hop| hop.fee_msat);
        Self {
            status,
            payment_hash: Some(report.payment_hash),
            destination,
            amount_msat: report.value_msat.0,
            fee_msat: fees.fold(0, u64::saturating_add),
            route,
            sent_at: report.creation_time_ns.0 / 1_000_000_000,
        }
    }
}

pub(super) async fn latest(rest: &Rest, payment_hash: &str) -> Result<Option<Payment>, ToolError> {
    let hash = URL_SAFE.encode(hex_argument("A payment hash", payment_hash, 32)?);
    // The stream starts with the present state, and would go on until the payment has ended.
    let track = rest.request(Method::GET, &format!("/v2/router/track/{hash}"))?.until(has_a_line);
    match rest.stream::<Report>(Intent::Read, track).await {
        Err(unknown) if daemon_code(&unknown) == Some(NOT_FOUND) => Ok(None),
        report => Ok(Some(report?.into())),
    }
}

pub(super) async fn list(rest: &Rest) -> Result<Vec<Payment>, ToolError> {
    let mut payments = Vec::new();
    let mut offset = 0;
    loop {
        let query = format!("include_incomplete=true&max_payments={PAGE}&index_offset={offset}");
        let page: Page = rest.get(&format!("/v1/payments?{query}")).await?;
        let is_last = page.payments.len() < PAGE || page.last_index_offset.0 <= offset;
        payments.extend(page.payments.into_iter().map(Payment::from));
        if is_last {
            return Ok(payments);
        }
        offset = page.last_index_offset.0;
    }
}
