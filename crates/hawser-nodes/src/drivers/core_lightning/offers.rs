//! Core Lightning's BOLT 12 offers.

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use super::{CoreLightning, payments};
use crate::drivers::rest::{Intent, daemon_code};
use crate::node::{
    CheckedInvoice, FailureKind, InvoiceTerms, Payment, PaymentFailure, PaymentOptions,
    PaymentStatus, agreed_amount, unix_now,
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
    offer_currency: Option<String>,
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
    let now = unix_now();
    let params = json!({
        "amount": terms.amount_msat.map_or_else(|| "any".to_owned(), |msat| format!("{msat}msat")),
        "description": terms.memo,
        "absolute_expiry": terms.expiry_seconds.map(|seconds| now + u64::from(seconds)),
    });
    Ok(node.write::<Created>("offer", params).await?.bolt12)
}

pub(super) async fn pay(
    node: &CoreLightning,
    text: &str,
    given_msat: Option<u64>,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let offer: Offer = node.read("decode", json!({"string": text})).await?;
    if let (Some(currency), None) = (offer.offer_currency, given_msat) {
        return Err(ToolError::validation(format!(
            "The offer is priced in {currency}, so give the amount to pay in sats."
        )));
    }
    let amount_msat = agreed_amount("offer", offer.offer_amount_msat, given_msat)?;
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
    payments::pay_invoice(node, &checked, options).await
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
