//! Paying from Core Lightning, which does not tell the route that it took.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde_json::json;

use super::{CoreLightning, daemon_code};
use crate::drivers::rest::Intent;
use crate::drivers::{CheckedInvoice, Receipt};

/// With the time that its last parts take to come back, within the time allowed for a request.
const SEARCH_SECONDS: u32 = 20;

#[derive(Deserialize)]
struct Payments {
    pays: Vec<Payment>,
}

#[derive(Deserialize)]
struct Payment {
    status: String,
    #[serde(alias = "payment_preimage")]
    preimage: Option<String>,
    amount_msat: Option<u64>,
    amount_sent_msat: Option<u64>,
}

pub(super) async fn pay(node: &CoreLightning, bill: &CheckedInvoice) -> Result<Receipt, ToolError> {
    // Asked again, it would report the earlier payment as if it had just made it.
    if let Some(earlier) = live_payment(node, bill).await? {
        return Err(bill.repeated_by(&node.0.node, earlier.status == "complete"));
    }
    let mut params =
        json!({"bolt11": bill.text, "maxfee": bill.most_fee_msat(), "retry_for": SEARCH_SECONDS});
    if bill.is_open {
        params["amount_msat"] = bill.amount_msat.into();
    }
    let payment: Payment = match node.write("pay", params).await {
        Ok(payment) => payment,
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            live_payment(node, bill).await.ok().flatten().ok_or(lost)?
        }
        Err(refusal) => return Err(with_reason(refusal)),
    };
    match (payment.status.as_str(), payment.preimage) {
        ("pending", _) => Ok(Receipt::default()),
        ("complete", preimage @ Some(_)) => {
            let amounts = payment.amount_sent_msat.zip(payment.amount_msat);
            let fee_msat = amounts.and_then(|(sent, delivered)| sent.checked_sub(delivered));
            Ok(Receipt { preimage, fee_msat, parts: Vec::new() })
        }
        (status, _) => {
            Err(node.0.misread(Intent::Write, format!("{status:.20}, with no preimage")))
        }
    }
}

/// The attempt at this invoice that has succeeded or may yet.
async fn live_payment(
    node: &CoreLightning,
    bill: &CheckedInvoice,
) -> Result<Option<Payment>, ToolError> {
    let params = json!({"payment_hash": bill.payment_hash});
    let Payments { pays } = node.read("listpays", params).await?;
    Ok(pays.into_iter().find(|payment| payment.status != "failed"))
}

/// The reasons have the names that they have for LND.
fn with_reason(refusal: ToolError) -> ToolError {
    let reason = match daemon_code(&refusal) {
        Some(203 | 207) => "incorrect_payment_details",
        Some(205 | 206 | 210 | 216) => "no_route",
        Some(215) => "insufficient_balance",
        _ => return refusal,
    };
    refusal
        .hint("Nothing was paid. list_channels shows what each node can pass on.")
        .detail("reason", reason)
}
