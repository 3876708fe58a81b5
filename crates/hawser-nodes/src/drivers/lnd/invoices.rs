//! Writing, listing and cancelling LND's invoices.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::ToolError;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Lnd, NOT_FOUND, NewInvoice, holds};
use crate::drivers::delivery::Preimage;
use crate::drivers::fields::{Bytes, Count, hex_argument};
use crate::drivers::rest::{Intent, daemon_code};
use crate::node::{
    Invoice, InvoicePage, InvoiceQuery, InvoiceState, InvoiceTerms, KEYSEND_RECORD, unix_now,
    unknown_invoice,
};

/// How many invoices are asked for at once.
const PAGE: usize = 500;

#[derive(Deserialize)]
struct Page {
    invoices: Vec<Record>,
    last_index_offset: Count,
}

/// LND's record of an invoice, or of a keysend that it received.
#[derive(Deserialize)]
pub(super) struct Record {
    r_hash: Bytes,
    /// Empty for a hold invoice until it is settled.
    r_preimage: Bytes,
    payment_request: String,
    state: State,
    value_msat: Count,
    amt_paid_msat: Count,
    memo: String,
    description_hash: Bytes,
    creation_date: Count,
    settle_date: Count,
    expiry: Count,
    is_amp: bool,
    htlcs: Vec<Htlc>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Open,
    Accepted,
    Settled,
    Canceled,
}

#[derive(Deserialize)]
struct Htlc {
    state: State,
    custom_records: BTreeMap<u64, Bytes>,
}

impl Record {
    pub(super) fn awaits_preimage(&self) -> bool {
        self.r_preimage.0.is_empty() && !self.is_amp
    }

    fn expires_at(&self) -> u64 {
        self.creation_date.0.saturating_add(self.expiry.0)
    }

    /// LND cancels an invoice when it expires and keeps no note of why, so one that was cancelled
    /// earlier also counts as expired from then on.
    fn state(&self) -> InvoiceState {
        match self.state {
            State::Accepted => InvoiceState::Held,
            State::Settled => InvoiceState::Settled,
            _ if self.expires_at() <= unix_now() => InvoiceState::Expired,
            State::Open => InvoiceState::Open,
            State::Canceled => InvoiceState::Cancelled,
        }
    }
}

impl From<Record> for Invoice {
    fn from(record: Record) -> Self {
        let state = record.state();
        let is_settled = state == InvoiceState::Settled;
        let has_funds = is_settled || state == InvoiceState::Held;
        let expires_at = (!record.payment_request.is_empty()).then(|| record.expires_at());
        let arrived = record.htlcs.into_iter().filter(|htlc| htlc.state != State::Canceled);
        let records = arrived.flat_map(|htlc| htlc.custom_records);
        Self {
            payment_hash: hex::encode(record.r_hash.0),
            text: Some(record.payment_request).filter(|text| !text.is_empty()),
            state,
            amount_msat: Some(record.value_msat.0).filter(|msat| *msat > 0 && expires_at.is_some()),
            received_msat: if has_funds { record.amt_paid_msat.0 } else { 0 },
            memo: record.memo,
            description_hash: record.description_hash.into_hex(),
            preimage: record.r_preimage.into_hex().filter(|_| is_settled),
            created_at: Some(record.creation_date.0),
            expires_at,
            settled_at: is_settled.then_some(record.settle_date.0),
            custom_records: (records.filter(|(kind, _)| *kind != KEYSEND_RECORD))
                .map(|(kind, value)| (kind, value.0))
                .collect(),
        }
    }
}

pub(super) async fn create(lnd: &Lnd, terms: &InvoiceTerms) -> Result<String, ToolError> {
    let mut body = json!({
        "value_msat": terms.amount_msat.unwrap_or(0).to_string(),
        "memo": terms.memo,
        "expiry": terms.invoice_expiry().to_string(),
        // Adds hints for its private channels.
        "private": true,
    });
    if let Some(hash) = &terms.description_hash {
        body["description_hash"] =
            STANDARD.encode(hex_argument("A description hash", hash, 32)?).into();
    }
    let chosen = terms.preimage.as_deref();
    let path = if let Some(hold) = &terms.hold {
        body["hash"] = STANDARD.encode(holds::hash_for(lnd, hold, chosen)?).into();
        "/v2/invoices/hodl"
    } else {
        if let Some(preimage) = chosen {
            body["r_preimage"] = STANDARD.encode(Preimage::from_hex(preimage)?.0).into();
        }
        "/v1/invoices"
    };
    Ok(lnd.rest.post::<NewInvoice>(Intent::Write, path, &body).await?.payment_request)
}

pub(super) async fn find(lnd: &Lnd, payment_hash: &str) -> Result<Option<Record>, ToolError> {
    let hash = hex::encode(hex_argument("A payment hash", payment_hash, 32)?);
    match lnd.rest.get(&format!("/v1/invoice/{hash}")).await {
        Err(unknown) if daemon_code(&unknown) == Some(NOT_FOUND) => Ok(None),
        found => found.map(Some),
    }
}

pub(super) async fn list(lnd: &Lnd, query: InvoiceQuery) -> Result<InvoicePage, ToolError> {
    let mut records = Vec::new();
    let mut offset = 0;
    loop {
        let path = format!("/v1/invoices?num_max_invoices={PAGE}&index_offset={offset}");
        let page: Page = lnd.rest.get(&path).await?;
        let is_last = page.invoices.len() < PAGE || page.last_index_offset.0 <= offset;
        records.extend(page.invoices);
        if is_last {
            return Ok(query.page(records.into_iter(), Record::state, Invoice::from));
        }
        offset = page.last_index_offset.0;
    }
}

pub(super) async fn cancel(lnd: &Lnd, payment_hash: &str) -> Result<(), ToolError> {
    let found = find(lnd, payment_hash).await?;
    let record = found.ok_or_else(|| unknown_invoice("invoice", payment_hash))?;
    match record.state {
        State::Settled => Err(ToolError::invalid_state("The invoice is already settled.")),
        State::Canceled => Ok(()),
        State::Open | State::Accepted => {
            let body = json!({"payment_hash": STANDARD.encode(record.r_hash.0)});
            lnd.rest.post::<IgnoredAny>(Intent::Write, "/v2/invoices/cancel", &body).await.map(drop)
        }
    }
}
