//! Writing and listing Core Lightning's invoices.

use hawser_core::ToolError;
use lightning_invoice::Bolt11InvoiceDescriptionRef;
use serde::Deserialize;
use serde_json::json;

use super::{CoreLightning, new_label};
use crate::drivers::delivery::{Preimage, recorded_invoice};
use crate::drivers::fields::hex_argument;
use crate::node::{CustomRecords, Invoice, InvoicePage, InvoiceQuery, InvoiceState, InvoiceTerms};

/// How many invoices are asked for at once.
const PAGE: usize = 1_000;
/// Starts the label of the invoice that it writes for itself when a keysend arrives.
const KEYSEND_LABEL: &str = "keysend-";

#[derive(Deserialize)]
struct Created {
    bolt11: String,
}

#[derive(Deserialize)]
struct Listed {
    invoices: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    created_index: u64,
    label: String,
    payment_hash: String,
    status: Status,
    expires_at: u64,
    bolt11: Option<String>,
    description: Option<String>,
    amount_msat: Option<u64>,
    amount_received_msat: Option<u64>,
    paid_at: Option<u64>,
    /// Given once it is paid.
    payment_preimage: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Unpaid,
    Paid,
    Expired,
}

impl Record {
    fn state(&self) -> InvoiceState {
        match self.status {
            Status::Unpaid => InvoiceState::Open,
            Status::Paid => InvoiceState::Settled,
            Status::Expired => InvoiceState::Expired,
        }
    }
}

impl From<Record> for Invoice {
    fn from(record: Record) -> Self {
        let state = record.state();
        // Only the invoice itself has the time of writing and the description hash.
        let decoded = record.bolt11.as_deref().and_then(recorded_invoice);
        let description_hash = decoded.as_ref().and_then(|it| match it.description() {
            Bolt11InvoiceDescriptionRef::Hash(hash) => Some(hash.0.to_string()),
            Bolt11InvoiceDescriptionRef::Direct(_) => None,
        });
        let text = record.bolt11.filter(|_| !record.label.starts_with(KEYSEND_LABEL));
        Self {
            payment_hash: record.payment_hash,
            state,
            amount_msat: record.amount_msat,
            received_msat: record.amount_received_msat.unwrap_or(0),
            memo: record.description.unwrap_or_default(),
            description_hash,
            preimage: record.payment_preimage,
            created_at: decoded.map(|it| it.duration_since_epoch().as_secs()),
            expires_at: text.is_some().then_some(record.expires_at),
            settled_at: record.paid_at,
            custom_records: CustomRecords::new(),
            text,
        }
    }
}

pub(super) async fn create(
    node: &CoreLightning,
    terms: &InvoiceTerms,
) -> Result<String, ToolError> {
    let mut params = json!({
        "amount_msat": terms.amount_msat.map_or(json!("any"), |msat| json!(msat)),
        "label": new_label()?,
        "description": terms.memo,
        "expiry": terms.invoice_expiry(),
        "exposeprivatechannels": true,
    });
    if let Some(preimage) = &terms.preimage {
        params["preimage"] = hex::encode(Preimage::from_hex(preimage)?.0).into();
    }
    Ok(node.write::<Created>("invoice", params).await?.bolt11)
}

pub(super) async fn find(
    node: &CoreLightning,
    payment_hash: &str,
) -> Result<Option<Invoice>, ToolError> {
    let hash = hex::encode(hex_argument("A payment hash", payment_hash, 32)?);
    let mut listed: Listed = node.read("listinvoices", json!({"payment_hash": hash})).await?;
    Ok(listed.invoices.pop().map(Invoice::from))
}

pub(super) async fn list(
    node: &CoreLightning,
    query: InvoiceQuery,
) -> Result<InvoicePage, ToolError> {
    let mut records = Vec::new();
    let mut start = 0;
    loop {
        let params = json!({"index": "created", "start": start, "limit": PAGE});
        let page = node.read::<Listed>("listinvoices", params).await?.invoices;
        let next = page.last().map_or(0, |record| record.created_index.saturating_add(1));
        let is_last = page.len() < PAGE || next <= start;
        records.extend(page);
        if is_last {
            return Ok(query.page(records.into_iter(), Record::state, Invoice::from));
        }
        start = next;
    }
}
