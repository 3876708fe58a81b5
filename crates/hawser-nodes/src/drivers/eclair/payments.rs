//! Paying from Eclair.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;

use super::Eclair;
use crate::drivers::rest::Intent;
use crate::drivers::{CheckedInvoice, Hop, Receipt};

/// Within the time allowed for a request. The payment goes on after it.
const WAIT_SECONDS: u32 = 30;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Outcome {
    PaymentSent { payment_preimage: String, parts: Vec<PaidPart> },
    PaymentFailed { failures: Vec<Failure> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PaidPart {
    fees_paid: u64,
}

#[derive(Deserialize)]
struct Failure {
    #[serde(rename = "t")]
    local: Option<String>,
    #[serde(rename = "e")]
    remote: Option<RemoteFailure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RemoteFailure {
    /// Missing where it could not be decrypted.
    failure_message: Option<String>,
}

#[derive(Deserialize)]
struct Attempt {
    status: Progress,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Progress {
    Pending,
    Failed,
    Sent { payment_preimage: String, fees_paid: u64, route: Vec<Step> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    next_node_id: String,
}

pub(super) async fn pay(node: &Eclair, bill: &CheckedInvoice) -> Result<Receipt, ToolError> {
    // Asked again it would send again, and its records of the two could not be told apart.
    if let Some(earlier) = live_payment(node, bill).await? {
        return Err(bill.repeated_by(&node.rest.node, earlier.preimage.is_some()));
    }
    let mut form = vec![
        ("invoice", bill.text.clone()),
        ("maxFeeFlatSat", (bill.most_fee_msat() / 1000).to_string()),
        ("blocking", "true".to_owned()),
        ("timeoutSeconds", WAIT_SECONDS.to_string()),
    ];
    form.extend(bill.is_open.then(|| ("amountMsat", bill.amount_msat.to_string())));
    match node.call(Intent::Write, "payinvoice", &form).await {
        Ok(Outcome::PaymentSent { payment_preimage, parts }) => {
            let fee = parts.iter().fold(0, |sum: u64, part| sum.saturating_add(part.fees_paid));
            // The routes are only in its records, and the payment stands without them.
            let recorded = live_payment(node, bill).await.ok().flatten().unwrap_or_default();
            Ok(Receipt { preimage: Some(payment_preimage), fee_msat: Some(fee), ..recorded })
        }
        Ok(Outcome::PaymentFailed { failures }) => Err(failure(&node.rest.node, failures)),
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            live_payment(node, bill).await.ok().flatten().ok_or(lost)
        }
        Err(refusal) => Err(refusal),
    }
}

/// The payment of this invoice, if one has succeeded or may yet.
async fn live_payment(node: &Eclair, bill: &CheckedInvoice) -> Result<Option<Receipt>, ToolError> {
    let form = [("paymentHash", bill.payment_hash.clone())];
    let attempts: Vec<Attempt> = node.call(Intent::Read, "getsentinfo", &form).await?;
    let hop = |step: Step| Hop {
        node: step.next_node_id,
        channel_point: None,
        amount_msat: None,
        fee_msat: None,
    };
    let mut live = None::<Receipt>;
    for Attempt { status } in attempts {
        match status {
            Progress::Failed => {}
            Progress::Pending => live = live.or(Some(Receipt::default())),
            Progress::Sent { payment_preimage, fees_paid, route } => {
                let receipt = live.get_or_insert_default();
                receipt.preimage = Some(payment_preimage);
                receipt.fee_msat = Some(fees_paid.saturating_add(receipt.fee_msat.unwrap_or(0)));
                receipt.parts.push(route.into_iter().map(hop).collect());
            }
        }
    }
    Ok(live)
}

fn failure(payer: &str, failures: Vec<Failure>) -> ToolError {
    let words = |it: Failure| it.local.or(it.remote.and_then(|remote| remote.failure_message));
    let mut causes: Vec<_> = failures.into_iter().filter_map(words).collect();
    causes.dedup();
    let cause = if causes.is_empty() { "it gave no reason".to_owned() } else { causes.join("; ") };
    ToolError::invalid_state(format!("{payer} could not pay: {cause:.600}."))
        .hint("Nothing was paid. list_channels shows what each node can pass on.")
}
