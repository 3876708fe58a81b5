//! Payments for which LND finds the route.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::http::Method;
use hawser_core::{ErrorCode, ToolError};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::reports::{self, Report};
use super::{Lnd, key_in_base64, routes};
use crate::drivers::delivery::Delivery;
use crate::drivers::rest::{Intent, daemon_code};
use crate::node::{
    CheckedInvoice, CustomRecords, Keysend, Payment, PaymentOptions, repeated_payment,
};

/// How long LND looks for a route. It is within the time allowed for a request, so that a payment
/// that finds none is seen to fail.
const SEARCH_SECONDS: u32 = 30;
/// gRPC's code for something that exists already.
const ALREADY_EXISTS: i64 = 6;

/// The request to pay an invoice, which tapd takes too. Its answer is a stream of one message.
pub(in crate::drivers) fn invoice_request(
    invoice: &CheckedInvoice,
    options: &PaymentOptions,
) -> Value {
    json!({
        "payment_request": invoice.text,
        "amt_msat": (if invoice.is_open { invoice.amount_msat } else { 0 }).to_string(),
        "fee_limit_msat": options.max_fee_msat(invoice.amount_msat).to_string(),
        "dest_custom_records": in_base64(&options.custom_records),
        "timeout_seconds": SEARCH_SECONDS,
        "max_parts": 16,
        "no_inflight_updates": true,
    })
}

/// Custom records as the gateway takes them.
pub(super) fn in_base64(records: &CustomRecords) -> Value {
    records.iter().map(|(kind, value)| (kind.to_string(), STANDARD.encode(value))).collect()
}

pub(super) async fn pay_invoice(
    lnd: &Lnd,
    invoice: &CheckedInvoice,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let mut request = invoice_request(invoice, options);
    if is_over_fee_limit(lnd, invoice, options).await {
        // LND would halve the payment until a part is within the limit, and send that. With no fee
        // left for the rest, the part then stays with the payee for two minutes.
        request["max_parts"] = 1.into();
    }
    let sent = send(lnd, &request).await;
    outcome(lnd, &invoice.payment_hash, &invoice.destination, sent).await
}

/// Whether the route that LND would choose for the whole amount costs more than the caller allows.
async fn is_over_fee_limit(lnd: &Lnd, invoice: &CheckedInvoice, options: &PaymentOptions) -> bool {
    let Some(limit_msat) = options.fee_limit_msat else { return false };
    let whole = Keysend::new(&invoice.destination, invoice.amount_msat);
    matches!(routes::query(lnd, &whole).await, Ok(Ok(path)) if path.fee_msat() > limit_msat)
}

pub(super) async fn keysend(
    lnd: &Lnd,
    keysend: &Keysend,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let delivery = Delivery::of_keysend(keysend)?;
    let request = json!({
        "dest": key_in_base64(&delivery.destination)?,
        "amt_msat": delivery.amount_msat.to_string(),
        "payment_hash": STANDARD.encode(delivery.payment_hash),
        "final_cltv_delta": delivery.cltv_delta,
        "fee_limit_msat": options.max_fee_msat(delivery.amount_msat).to_string(),
        "dest_custom_records": in_base64(&delivery.custom_records(options)),
        "timeout_seconds": SEARCH_SECONDS,
        "max_parts": 1,
        "no_inflight_updates": true,
    });
    let sent = send(lnd, &request).await;
    outcome(lnd, &delivery.hash_in_hex(), &delivery.destination, sent).await
}

async fn send(lnd: &Lnd, body: &Value) -> Result<Report, ToolError> {
    let request = lnd.rest.request(Method::POST, "/v2/router/send")?.json(body);
    lnd.rest.stream(Intent::Write, request).await
}

/// What became of a payment that was `sent`. If its answer was lost, the node is asked.
pub(in crate::drivers) async fn outcome(
    lnd: &Lnd,
    payment_hash: &str,
    destination: &str,
    sent: Result<Report, ToolError>,
) -> Result<Payment, ToolError> {
    let payment = match sent {
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            reports::latest(&lnd.rest, payment_hash).await.ok().flatten().ok_or(lost)?
        }
        Err(repeat) if daemon_code(&repeat) == Some(ALREADY_EXISTS) => {
            let has_paid = repeat.message.contains("already paid");
            return Err(repeated_payment(&lnd.rest.node, payment_hash, has_paid));
        }
        sent => sent?.into(),
    };
    if payment.failure().is_some() {
        reset_mission_control(lnd).await;
    }
    Ok(Payment { destination: Some(destination.to_owned()), ..payment })
}

/// Has LND forget which channels failed. It would avoid them for hours, even once the cause has
/// been removed. The payment's own outcome stands whether or not this works.
pub(super) async fn reset_mission_control(lnd: &Lnd) {
    lnd.rest.post::<IgnoredAny>(Intent::Write, "/v2/router/mc/reset", &json!({})).await.ok();
}
