//! Paying from Core Lightning, which does not tell the route that it took.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde_json::json;

use super::{CoreLightning, daemon_code};
use crate::drivers::rest::Intent;
use crate::node::{
    CheckedInvoice, FailureKind, Payment, PaymentFailure, PaymentStatus, fee_limit_msat,
};

/// With the time that its last parts take to come back, within the time allowed for a request.
const SEARCH_SECONDS: u32 = 20;

#[derive(Deserialize)]
struct Listed {
    pays: Vec<Report>,
}

#[derive(Deserialize)]
struct Report {
    status: String,
    payment_hash: Option<String>,
    destination: Option<String>,
    #[serde(alias = "payment_preimage")]
    preimage: Option<String>,
    amount_msat: Option<u64>,
    amount_sent_msat: Option<u64>,
    /// In Unix seconds.
    #[serde(default)]
    created_at: f64,
}

impl Report {
    fn into_payment(self) -> Result<Payment, String> {
        let status = match (self.status.as_str(), self.preimage) {
            ("pending", _) => PaymentStatus::Pending,
            ("complete", Some(preimage)) => PaymentStatus::Succeeded { preimage },
            ("failed", _) => PaymentStatus::Failed(PaymentFailure::new(
                FailureKind::TurnedBack,
                "it came back, and the payer's list keeps no cause",
            )),
            (status, _) => return Err(format!("{status:.20}, with no preimage")),
        };
        let amounts = self.amount_sent_msat.zip(self.amount_msat);
        Ok(Payment {
            status,
            payment_hash: self.payment_hash,
            destination: self.destination,
            amount_msat: self.amount_msat.unwrap_or(0),
            fee_msat: amounts.map_or(0, |(sent, delivered)| sent.saturating_sub(delivered)),
            route: Vec::new(),
            sent_at: self.created_at as u64,
        })
    }
}

pub(super) async fn pay(
    node: &CoreLightning,
    invoice: &CheckedInvoice,
) -> Result<Payment, ToolError> {
    let live = async || {
        let latest = latest(node, &invoice.payment_hash).await?;
        Ok::<_, ToolError>(latest.filter(|payment| payment.failure().is_none()))
    };
    // Asked again, it would report the earlier payment as if it had just made it.
    if let Some(earlier) = live().await? {
        return Err(invoice.repeated_by(&node.0.node, earlier.preimage().is_some()));
    }
    let fee_limit = fee_limit_msat(invoice.amount_msat);
    let mut params =
        json!({"bolt11": invoice.text, "maxfee": fee_limit, "retry_for": SEARCH_SECONDS});
    if invoice.is_open {
        params["amount_msat"] = invoice.amount_msat.into();
    }
    match node.write::<Report>("pay", params).await {
        Ok(report) => report.into_payment().map_err(|cause| node.0.misread(Intent::Write, cause)),
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            live().await.ok().flatten().ok_or(lost)
        }
        Err(refusal) => Ok(Payment::of_invoice(invoice, PaymentStatus::Failed(failure(refusal)?))),
    }
}

/// The attempt at this hash that has succeeded or may yet, or else the last.
pub(super) async fn latest(
    node: &CoreLightning,
    payment_hash: &str,
) -> Result<Option<Payment>, ToolError> {
    let Listed { pays } = node.read("listpays", json!({"payment_hash": payment_hash})).await?;
    let latest = pays.into_iter().max_by_key(|report| report.status != "failed");
    latest
        .map(Report::into_payment)
        .transpose()
        .map_err(|cause| node.0.misread(Intent::Read, cause))
}

/// The failure that a refusal reports, if it is of a payment that was tried.
fn failure(refusal: ToolError) -> Result<PaymentFailure, ToolError> {
    let kind = match daemon_code(&refusal) {
        Some(203 | 207) => FailureKind::RefusedByPayee,
        Some(205 | 206 | 210 | 216) => FailureKind::NoRoute,
        Some(215) => FailureKind::NotEnoughOutbound,
        _ => return Err(refusal),
    };
    Ok(PaymentFailure::new(kind, refusal.message.trim_end_matches('.')))
}
