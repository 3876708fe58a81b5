//! Eclair's invoices.

use std::collections::HashMap;

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;

use super::{Eclair, Timestamp, channels};
use crate::drivers::delivery::Preimage;
use crate::drivers::fields::hex_argument;
use crate::drivers::rest::Intent;
use crate::node::{
    CustomRecords, Invoice, InvoicePage, InvoiceQuery, InvoiceState, InvoiceTerms, unix_now,
};

/// How long an invoice that names no expiry can be paid, by BOLT 11.
const USUAL_EXPIRY_SECONDS: u64 = 3_600;

#[derive(Deserialize)]
struct Created {
    serialized: String,
}

/// An invoice as it decodes one. That of an offer's payment has only some of the fields.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Decoded {
    payment_hash: String,
    serialized: Option<String>,
    timestamp: Option<u64>,
    expiry: Option<u64>,
    amount: Option<u64>,
    description: Option<String>,
    description_hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    invoice: Decoded,
    payment_preimage: String,
    /// `Standard`, unless it wrote itself the invoice as a payment came in.
    payment_type: String,
    status: Status,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Status {
    Pending,
    Expired,
    Received { amount: u64, received_at: Timestamp },
}

impl Decoded {
    fn into_unpaid(self) -> Invoice {
        let lifetime = self.expiry.unwrap_or(USUAL_EXPIRY_SECONDS);
        let expires_at = self.timestamp.map(|created| created.saturating_add(lifetime));
        let has_expired = expires_at.is_some_and(|time| time <= unix_now());
        Invoice {
            payment_hash: self.payment_hash,
            text: self.serialized,
            state: if has_expired { InvoiceState::Expired } else { InvoiceState::Open },
            amount_msat: self.amount,
            received_msat: 0,
            memo: self.description.unwrap_or_default(),
            description_hash: self.description_hash,
            preimage: None,
            created_at: self.timestamp,
            expires_at,
            settled_at: None,
            custom_records: CustomRecords::new(),
        }
    }
}

impl From<Record> for Invoice {
    fn from(record: Record) -> Self {
        let mut invoice = record.invoice.into_unpaid();
        if let Status::Received { amount, received_at } = record.status {
            invoice.state = InvoiceState::Settled;
            invoice.received_msat = amount;
            invoice.preimage = Some(record.payment_preimage);
            invoice.settled_at = Some(received_at.unix);
        }
        if record.payment_type != "Standard" {
            invoice.text = None;
            invoice.expires_at = None;
        }
        invoice
    }
}

pub(super) async fn create(node: &Eclair, terms: &InvoiceTerms) -> Result<String, ToolError> {
    let description = match &terms.description_hash {
        Some(hash) => {
            ("descriptionHash", hex::encode(hex_argument("A description hash", hash, 32)?))
        }
        None => ("description", terms.memo.clone()),
    };
    let mut form = vec![description, ("expireIn", terms.invoice_expiry().to_string())];
    form.extend(terms.amount_msat.map(|msat| ("amountMsat", msat.to_string())));
    if let Some(preimage) = &terms.preimage {
        let preimage = Preimage::from_hex(preimage)?;
        // Eclair never answers a request for a second invoice with one hash.
        if find(node, &hex::encode(preimage.hash())).await?.is_some() {
            let message = format!("{} already has an invoice with that preimage.", node.rest.node);
            return Err(ToolError::invalid_state(message).hint("Choose another, or none."));
        }
        form.push(("paymentPreimage", hex::encode(preimage.0)));
    }
    let private =
        channels::list(node).await?.into_iter().filter(|it| it.is_private && it.is_active);
    let hinted: Vec<_> = private.filter_map(|channel| channel.id).collect();
    if !hinted.is_empty() {
        // Before 0.11 it passes over this field, and gives no hints.
        form.push(("privateChannelIds", hinted.join(",")));
    }
    Ok(node.call::<Created>(Intent::Write, "createinvoice", &form).await?.serialized)
}

pub(super) async fn find(node: &Eclair, payment_hash: &str) -> Result<Option<Invoice>, ToolError> {
    let form = [("paymentHash", hex::encode(hex_argument("A payment hash", payment_hash, 32)?))];
    match node.call::<Record>(Intent::Read, "getreceivedinfo", &form).await {
        Err(it) if it.code == ErrorCode::InvalidState && node.rest.words_of(&it) == "Not found" => {
            Ok(None)
        }
        found => Ok(Some(found?.into())),
    }
}

/// It lists all invoices without their states, and apart from them those that were paid.
pub(super) async fn list(node: &Eclair, query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
    let all: Vec<Decoded> = node.history("listinvoices").await?;
    let paid: Vec<Record> = node.history("listreceivedpayments").await?;
    let mut paid: HashMap<_, _> =
        paid.into_iter().map(|record| (record.invoice.payment_hash.clone(), record)).collect();
    let invoices = all.into_iter().map(|decoded| match paid.remove(&decoded.payment_hash) {
        Some(record) => record.into(),
        None => decoded.into_unpaid(),
    });
    Ok(query.page(invoices, |invoice: &Invoice| invoice.state, |invoice| invoice))
}
