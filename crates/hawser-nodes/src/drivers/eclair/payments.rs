//! Paying from Eclair.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;

use super::{Eclair, Form, Timestamp};
use crate::drivers::rest::Intent;
use crate::node::{
    CheckedInvoice, FailureKind, Hop, Keysend, Payment, PaymentFailure, PaymentOptions,
    PaymentStatus, repeated_payment,
};
use crate::{Poller, unfinished};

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
#[serde(rename_all = "camelCase")]
struct Attempt {
    payment_hash: String,
    recipient_node_id: String,
    recipient_amount: u64,
    created_at: Timestamp,
    status: Progress,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Progress {
    Pending,
    Failed { failures: Vec<RecordedFailure> },
    Sent { payment_preimage: String, fees_paid: u64, route: Vec<Step> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordedFailure {
    failure_message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    next_node_id: String,
}

pub(super) async fn pay(
    node: &Eclair,
    invoice: &CheckedInvoice,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let live = async || {
        let latest = latest(node, &invoice.payment_hash).await?;
        Ok::<_, ToolError>(latest.filter(|payment| payment.failure().is_none()))
    };
    // Asked again it would send again, and its records of the two could not be told apart.
    if let Some(earlier) = live().await? {
        return Err(repeated_payment(
            &node.rest.node,
            &invoice.payment_hash,
            earlier.preimage().is_some(),
        ));
    }
    let mut form = vec![
        ("invoice", invoice.text.clone()),
        ("maxFeeFlatSat", (options.max_fee_msat(invoice.amount_msat) / 1000).to_string()),
        ("blocking", "true".to_owned()),
        ("timeoutSeconds", WAIT_SECONDS.to_string()),
    ];
    form.extend(invoice.is_open.then(|| ("amountMsat", invoice.amount_msat.to_string())));
    match node.call(Intent::Write, "payinvoice", &form).await {
        Ok(Outcome::PaymentSent { payment_preimage: preimage, parts }) => {
            // The routes are only in its records, and the payment stands without them.
            let recorded = live().await.ok().flatten();
            Ok(Payment {
                fee_msat: parts.iter().fold(0, |sum, part| sum.saturating_add(part.fees_paid)),
                route: recorded.map(|payment| payment.route).unwrap_or_default(),
                ..Payment::of_invoice(invoice, PaymentStatus::Succeeded { preimage })
            })
        }
        Ok(Outcome::PaymentFailed { failures }) => {
            let words = |it: Failure| it.local.or_else(|| it.remote?.failure_message);
            let failure = failure(failures.into_iter().filter_map(words).collect());
            Ok(Payment::of_invoice(invoice, PaymentStatus::Failed(failure)))
        }
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            live().await.ok().flatten().ok_or(lost)
        }
        Err(refusal) => Err(refusal),
    }
}

pub(super) async fn keysend(
    node: &Eclair,
    keysend: &Keysend,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    if keysend.preimage.is_some() || !options.custom_records.is_empty() {
        return Err(ToolError::invalid_state(format!(
            "{} is eclair, whose keysend takes neither a preimage nor custom records.",
            node.rest.node
        ))
        .hint("Leave those out, or send from another node."));
    }
    let form = [
        ("nodeId", keysend.destination.clone()),
        ("amountMsat", keysend.amount_msat.to_string()),
        ("maxFeeFlatSat", (options.max_fee_msat(keysend.amount_msat) / 1000).to_string()),
    ];
    let id = [("id", node.call::<String>(Intent::Write, "sendtonode", &form).await?)];
    // It answers before the payment has a record, and has no call that waits for the end.
    let poller = Poller::seconds(WAIT_SECONDS.into());
    let ended = async {
        loop {
            match recorded(node, &id).await? {
                Some(it) if it.status != PaymentStatus::Pending => return Ok(it),
                _ if poller.tick().await => {}
                pending => {
                    return pending
                        .ok_or_else(|| ToolError::invalid_state("It has no record of it."));
                }
            }
        }
    };
    ended.await.map_err(unfinished(format!("{} began the keysend", node.rest.node)))
}

pub(super) async fn latest(
    node: &Eclair,
    payment_hash: &str,
) -> Result<Option<Payment>, ToolError> {
    recorded(node, &[("paymentHash", payment_hash.to_owned())]).await
}

/// The payment that `form` names, put together from Eclair's record of each part.
async fn recorded(node: &Eclair, form: &Form<'_>) -> Result<Option<Payment>, ToolError> {
    let attempts: Vec<Attempt> = node.call(Intent::Read, "getsentinfo", form).await?;
    let Some(last) = attempts.last() else { return Ok(None) };
    let causes = match &last.status {
        Progress::Failed { failures } => {
            failures.iter().map(|it| it.failure_message.clone()).collect()
        }
        _ => Vec::new(),
    };
    let mut payment = Payment {
        status: PaymentStatus::Failed(failure(causes)),
        payment_hash: Some(last.payment_hash.clone()),
        destination: Some(last.recipient_node_id.clone()),
        amount_msat: last.recipient_amount,
        fee_msat: 0,
        route: Vec::new(),
        sent_at: last.created_at.unix,
    };
    let hop = |step: Step| Hop {
        node: step.next_node_id,
        channel_point: None,
        short_id: None,
        amount_msat: None,
        fee_msat: None,
    };
    for attempt in attempts {
        match attempt.status {
            Progress::Pending if payment.preimage().is_none() => {
                payment.status = PaymentStatus::Pending
            }
            Progress::Pending | Progress::Failed { .. } => {}
            Progress::Sent { payment_preimage: preimage, fees_paid, route } => {
                payment.status = PaymentStatus::Succeeded { preimage };
                payment.fee_msat = payment.fee_msat.saturating_add(fees_paid);
                payment.route.push(route.into_iter().map(hop).collect());
            }
        }
    }
    Ok(Some(payment))
}

fn failure(mut causes: Vec<String>) -> PaymentFailure {
    causes.dedup();
    let cause = if causes.is_empty() { "it gave no reason".to_owned() } else { causes.join("; ") };
    let kind = match &cause {
        it if it.contains("incorrect payment details") => FailureKind::RefusedByPayee,
        it if it.contains("balance too low") => FailureKind::NotEnoughOutbound,
        it if it.contains("route not found") => FailureKind::NoRoute,
        _ => FailureKind::TurnedBack,
    };
    PaymentFailure::new(kind, format!("{cause:.600}"))
}
