//! Core Lightning's BOLT 12 offers.

use std::time::{SystemTime, UNIX_EPOCH};

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use super::{CoreLightning, payments};
use crate::drivers::rest::{Intent, daemon_code};
use crate::node::{
    CheckedInvoice, FailureKind, InvoiceTerms, Payment, PaymentFailure, PaymentStatus,
};

/// How long the payee has to answer with an invoice.
const FETCH_SECONDS: u32 = 15;
const NO_PATH_TO_PAYEE: i64 = 1003;
const REFUSED_BY_PAYEE: i64 = 1004;
const NO_ANSWER: i64 = 1005;

#[derive(Deserialize)]
struct Created {
    bolt12: String,
}

#[derive(Deserialize)]
struct Offer {
    offer_amount_msat: Option<u64>,
    offer_issuer_id: Option<String>,
}

#[derive(Deserialize)]
struct Fetched {
    invoice: String,
}

#[derive(Deserialize)]
struct Invoice {
    invoice_payment_hash: String,
    invoice_node_id: String,
    invoice_amount_msat: u64,
}

pub(super) async fn create(
    node: &CoreLightning,
    terms: &InvoiceTerms,
) -> Result<String, ToolError> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let params = json!({
        "amount": terms.sats.map_or_else(|| "any".to_owned(), |sats| format!("{sats}sat")),
        "description": terms.memo,
        "absolute_expiry": terms.expiry_seconds.map(|seconds| now + u64::from(seconds)),
    });
    Ok(node.write::<Created>("offer", params).await?.bolt12)
}

pub(super) async fn pay(
    node: &CoreLightning,
    text: &str,
    sats: Option<u64>,
) -> Result<Payment, ToolError> {
    let offer: Offer = node.read("decode", json!({"string": text})).await?;
    let amount_msat = match (offer.offer_amount_msat, sats.map(|sats| sats.saturating_mul(1000))) {
        (Some(asked), Some(given)) if asked != given => {
            return Err(ToolError::validation(format!(
                "The offer is for {asked} msat, not {given}. Give an amount only when it has none."
            )));
        }
        (Some(amount), _) | (None, Some(amount)) => amount,
        (None, None) => return Err(ToolError::validation("The offer has no amount, so give one.")),
    };
    let params = json!({
        "offer": text,
        "amount_msat": offer.offer_amount_msat.is_none().then_some(amount_msat),
        "timeout": FETCH_SECONDS,
    });
    // Sent as a read, since asking for an invoice pays nothing.
    let fetched: Fetched = match node.read("fetchinvoice", params).await {
        Ok(fetched) => fetched,
        Err(refusal) => {
            let status = PaymentStatus::Failed(fetch_failure(node, refusal)?);
            let failed = Payment::sent_now(amount_msat, status);
            return Ok(Payment { destination: offer.offer_issuer_id, ..failed });
        }
    };
    let invoice: Invoice = node.read("decode", json!({"string": fetched.invoice})).await?;
    if invoice.invoice_amount_msat != amount_msat {
        let cause = format!("the payee asked for {} msat", invoice.invoice_amount_msat);
        return Err(node.rest.misread(Intent::Read, cause));
    }
    let checked = CheckedInvoice {
        text: fetched.invoice,
        payment_hash: invoice.invoice_payment_hash,
        destination: invoice.invoice_node_id,
        amount_msat,
        is_open: false,
    };
    payments::pay_invoice(node, &checked).await
}

/// The failure that a refusal reports, if it is of a request for an invoice that was tried.
fn fetch_failure(node: &CoreLightning, refusal: ToolError) -> Result<PaymentFailure, ToolError> {
    let kind = match daemon_code(&refusal) {
        Some(NO_PATH_TO_PAYEE | NO_ANSWER) => FailureKind::NoRoute,
        Some(REFUSED_BY_PAYEE) => FailureKind::RefusedByPayee,
        _ => return Err(refusal),
    };
    let words = node.rest.words_of(&refusal);
    Ok(PaymentFailure::new(kind, format!("it got no invoice for the offer ({words})")))
}
