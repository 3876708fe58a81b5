//! Core Lightning's records of what it has sent. It has one for each part of each attempt, and none
//! for a payment that found no route at all.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde::Deserialize;
use serde_json::json;

use super::CoreLightning;
use crate::drivers::delivery::recorded_invoice;
use crate::node::{FailureKind, Payment, PaymentFailure, PaymentStatus};

/// How many records are asked for at once.
const PAGE: usize = 1_000;

#[derive(Deserialize)]
struct Listed {
    payments: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    created_index: u64,
    payment_hash: String,
    /// The attempt that it is part of.
    groupid: u64,
    #[serde(flatten)]
    status: PartStatus,
    destination: Option<String>,
    /// What it delivers, unless its sender gave only an onion.
    amount_msat: Option<u64>,
    amount_sent_msat: u64,
    created_at: u64,
    label: Option<String>,
    bolt11: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum PartStatus {
    Pending,
    Failed,
    Complete { payment_preimage: String },
}

impl Part {
    fn delivered_msat(&self) -> u64 {
        self.amount_msat.unwrap_or(self.amount_sent_msat)
    }
}

/// Puts one attempt together from its parts.
fn payment_of(parts: &[Part]) -> Payment {
    let live = || parts.iter().filter(|part| !matches!(part.status, PartStatus::Failed));
    let preimage = parts.iter().find_map(|part| match &part.status {
        PartStatus::Complete { payment_preimage } => Some(payment_preimage.clone()),
        _ => None,
    });
    let delivered = live().map(Part::delivered_msat).fold(0, u64::saturating_add);
    let sent = live().map(|part| part.amount_sent_msat).fold(0, u64::saturating_add);
    let status = match preimage {
        Some(preimage) => PaymentStatus::Succeeded { preimage },
        None if live().next().is_some() => PaymentStatus::Pending,
        None => PaymentStatus::Failed(PaymentFailure::new(
            FailureKind::TurnedBack,
            "it came back, and the payer keeps no record of why",
        )),
    };
    let invoiced = || {
        let text = parts.iter().find_map(|part| part.bolt11.as_deref())?;
        recorded_invoice(text)?.amount_milli_satoshis()
    };
    let amount_msat = match status {
        PaymentStatus::Succeeded { .. } => delivered,
        // Some of its parts may not have been sent yet.
        PaymentStatus::Pending => invoiced().unwrap_or(0).max(delivered),
        // Its parts were tried one after another, so their sum would be too much.
        PaymentStatus::Failed(_) => {
            invoiced().or(parts.iter().map(Part::delivered_msat).max()).unwrap_or(0)
        }
    };
    Payment {
        status,
        payment_hash: parts.first().map(|part| part.payment_hash.clone()),
        destination: parts.iter().find_map(|part| part.destination.clone()),
        amount_msat,
        fee_msat: sent.saturating_sub(delivered),
        route: Vec::new(),
        sent_at: parts.iter().map(|part| part.created_at).min().unwrap_or(0),
    }
}

/// The attempts that these parts make up, oldest first.
fn payments_of(mut parts: Vec<Part>) -> Vec<Payment> {
    parts.sort_by_key(|part| part.created_index);
    let mut places = HashMap::new();
    let mut attempts: Vec<Vec<Part>> = Vec::new();
    for part in parts {
        let place =
            *places.entry((part.payment_hash.clone(), part.groupid)).or_insert(attempts.len());
        match attempts.get_mut(place) {
            Some(attempt) => attempt.push(part),
            None => attempts.push(vec![part]),
        }
    }
    attempts.iter().map(|parts| payment_of(parts)).collect()
}

async fn all_parts(node: &CoreLightning) -> Result<Vec<Part>, ToolError> {
    let mut parts = Vec::new();
    let mut start = 0;
    loop {
        let params = json!({"index": "created", "start": start, "limit": PAGE});
        let page = node.read::<Listed>("listsendpays", params).await?.payments;
        let next = page.iter().map(|part| part.created_index.saturating_add(1)).max().unwrap_or(0);
        let is_last = page.len() < PAGE || next <= start;
        parts.extend(page);
        if is_last {
            return Ok(parts);
        }
        start = next;
    }
}

pub(super) async fn list(node: &CoreLightning) -> Result<Vec<Payment>, ToolError> {
    Ok(payments_of(all_parts(node).await?))
}

pub(super) async fn latest(
    node: &CoreLightning,
    payment_hash: &str,
) -> Result<Option<Payment>, ToolError> {
    let listed: Listed = node.read("listsendpays", json!({"payment_hash": payment_hash})).await?;
    Ok(payments_of(listed.payments).pop())
}

/// A recent payment, by the label that it was sent under. Records cannot be asked for by label, so
/// the last page of them is read.
pub(super) async fn labelled(
    node: &CoreLightning,
    label: &str,
) -> Result<Option<Payment>, ToolError> {
    #[derive(Deserialize)]
    struct Position {
        created: u64,
    }
    // Waiting for a value that has passed gives the present one at once.
    let params = json!({"subsystem": "sendpays", "indexname": "created", "nextvalue": 0});
    let last = node.read::<Position>("wait", params).await?.created;
    let params = json!({"index": "created", "start": last.saturating_sub(PAGE as u64)});
    let mut parts = node.read::<Listed>("listsendpays", params).await?.payments;
    parts.retain(|part| part.label.as_deref() == Some(label));
    Ok(payments_of(parts).pop())
}
