//! Payments for which Core Lightning finds the route, which it does not tell.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{CoreLightning, channels, graph, new_label, reports};
use crate::drivers::delivery::recorded_invoice;
use crate::drivers::rest::daemon_code;
use crate::drivers::short_id;
use crate::node::{
    CheckedInvoice, FailureKind, Keysend, Node, Payment, PaymentFailure, PaymentOptions,
    PaymentStatus, repeated_payment,
};

/// How long it looks for a route. With the time that its last parts take to come back, that is
/// within the time allowed for a request.
const SEARCH_SECONDS: u32 = 20;

/// Its codes for a payment that was tried and failed.
const UNREADABLE_FAILURE: i64 = 202;
const FAILED_AT_PAYEE: i64 = 203;
const FAILED_ON_THE_WAY: i64 = 204;
const NO_ROUTE: i64 = 205;
const TOO_EXPENSIVE: i64 = 206;
const EXPIRED: i64 = 207;
const FAILED_SOMEHOW: i64 = 209;
const STOPPED_RETRYING: i64 = 210;
const TOO_LITTLE: i64 = 215;
const UNREACHABLE: i64 = 216;

/// The answer to a payment that succeeded.
#[derive(Deserialize)]
pub(super) struct Paid {
    payment_hash: String,
    destination: Option<String>,
    payment_preimage: String,
    amount_msat: u64,
    amount_sent_msat: u64,
    /// In Unix seconds.
    created_at: f64,
}

impl From<Paid> for Payment {
    fn from(paid: Paid) -> Self {
        Self {
            status: PaymentStatus::Succeeded { preimage: paid.payment_preimage },
            payment_hash: Some(paid.payment_hash),
            destination: paid.destination,
            amount_msat: paid.amount_msat,
            fee_msat: paid.amount_sent_msat.saturating_sub(paid.amount_msat),
            route: Vec::new(),
            sent_at: paid.created_at as u64,
        }
    }
}

pub(super) async fn pay_invoice(
    node: &CoreLightning,
    invoice: &CheckedInvoice,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    check_unpaid(node, &invoice.payment_hash).await?;
    let max_fee_msat = options.max_fee_msat(invoice.amount_msat);
    if let Some(failure) = certain_failure(node, invoice, max_fee_msat).await {
        return Ok(Payment::of_invoice(invoice, PaymentStatus::Failed(failure)));
    }
    let params = json!({
        "bolt11": invoice.text,
        "amount_msat": invoice.is_open.then_some(invoice.amount_msat),
        "maxfee": max_fee_msat,
        "retry_for": SEARCH_SECONDS,
    });
    match node.write::<Paid>("pay", params).await {
        Ok(paid) => Ok(paid.into()),
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            unless_failed(reports::latest(node, &invoice.payment_hash).await, lost)
        }
        Err(refusal) => {
            let failure = failure(node, refusal, invoice.amount_msat).await?;
            Ok(Payment::of_invoice(invoice, PaymentStatus::Failed(failure)))
        }
    }
}

/// Why no set of routes can carry a payment, if that is known beforehand. `pay` would split such a
/// payment into thousands of parts, and leave some with the payee for longer than a request lasts.
async fn certain_failure(
    node: &CoreLightning,
    invoice: &CheckedInvoice,
    max_fee_msat: u64,
) -> Option<PaymentFailure> {
    if lacks_outbound(node, invoice.amount_msat).await {
        return Some(PaymentFailure::not_enough_outbound());
    }
    // The search below knows no private channel. Its own invoices also hint at public ones.
    let hints = recorded_invoice(&invoice.text)?.route_hints();
    for hop in hints.iter().flat_map(|hint| &hint.0) {
        let filter = json!({"short_channel_id": short_id::text(hop.short_channel_id)});
        graph::directions(node, filter).await.ok()?.first()?;
    }
    let params = json!({
        "source": node.info().await.ok()?.pubkey,
        "destination": invoice.destination,
        "amount_msat": invoice.amount_msat,
        "layers": ["auto.localchans", "auto.sourcefree"],
        "maxfee_msat": max_fee_msat,
        "final_cltv": 18,
    });
    let refusal = node.read::<IgnoredAny>("getroutes", params).await.err()?;
    (daemon_code(&refusal) == Some(NO_ROUTE)).then(PaymentFailure::no_route)
}

pub(super) async fn keysend(node: &CoreLightning, keysend: &Keysend) -> Result<Payment, ToolError> {
    // It draws the preimage itself, so only a label can find the payment again.
    let label = new_label()?;
    let amount_msat = keysend.amount_msat;
    let params = json!({
        "destination": keysend.destination,
        "amount_msat": amount_msat,
        "label": label,
        // Together these are the usual fee limit. Older versions lack `maxfee`.
        "maxfeepercent": 5,
        "exemptfee": PaymentOptions::default().max_fee_msat(0),
        "retry_for": SEARCH_SECONDS,
    });
    match node.write::<Paid>("keysend", params).await {
        Ok(paid) => Ok(paid.into()),
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            unless_failed(reports::labelled(node, &label).await, lost)
        }
        Err(refusal) => {
            let status = PaymentStatus::Failed(failure(node, refusal, amount_msat).await?);
            let recorded = reports::labelled(node, &label).await.ok().flatten();
            Ok(Payment {
                payment_hash: recorded.and_then(|payment| payment.payment_hash),
                destination: Some(keysend.destination.clone()),
                ..Payment::sent_now(amount_msat, status)
            })
        }
    }
}

/// Refuses a hash that it has paid or is paying. Asked again, it would report the earlier payment
/// as if it had just made it.
pub(super) async fn check_unpaid(
    node: &CoreLightning,
    payment_hash: &str,
) -> Result<(), ToolError> {
    match reports::latest(node, payment_hash).await? {
        Some(earlier) if earlier.failure().is_none() => {
            Err(repeated_payment(&node.rest.node, payment_hash, earlier.preimage().is_some()))
        }
        _ => Ok(()),
    }
}

/// The record of a payment whose answer was `lost`. A failed one proves nothing, since the node may
/// be about to try again.
pub(super) fn unless_failed(
    recorded: Result<Option<Payment>, ToolError>,
    lost: ToolError,
) -> Result<Payment, ToolError> {
    recorded.ok().flatten().filter(|payment| payment.failure().is_none()).ok_or(lost)
}

/// The failure that a refusal reports, if it is of a payment that was tried.
pub(super) async fn failure(
    node: &CoreLightning,
    refusal: ToolError,
    amount_msat: u64,
) -> Result<PaymentFailure, ToolError> {
    let words = node.rest.words_of(&refusal);
    let mut failure = match daemon_code(&refusal) {
        Some(FAILED_AT_PAYEE | EXPIRED) => return Ok(PaymentFailure::refused_by_payee()),
        Some(TOO_LITTLE) => return Ok(PaymentFailure::not_enough_outbound()),
        Some(NO_ROUTE | TOO_EXPENSIVE | STOPPED_RETRYING | UNREACHABLE) => {
            if lacks_outbound(node, amount_msat).await {
                return Ok(PaymentFailure::not_enough_outbound());
            }
            PaymentFailure::no_route()
        }
        Some(UNREADABLE_FAILURE | FAILED_ON_THE_WAY | FAILED_SOMEHOW) => {
            PaymentFailure::new(FailureKind::TurnedBack, "it was turned back on the way")
        }
        _ => return Err(refusal),
    };
    failure.cause = format!("{} ({words})", failure.cause);
    Ok(failure)
}

/// Whether its channels together cannot send this much, which it often reports as having no route.
async fn lacks_outbound(node: &CoreLightning, amount_msat: u64) -> bool {
    channels::list(node).await.is_ok_and(|channels| {
        let spendable = channels.iter().filter_map(|channel| channel.spendable);
        spendable.fold(0, u64::saturating_add) < amount_msat / 1000
    })
}
