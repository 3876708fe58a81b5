//! A node's record of its invoices.

use std::time::Duration;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Invoice, InvoiceQuery, InvoiceState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::payment_views::CustomRecord;
use super::results::omitted;
use super::{PAYMENTS, Tools};
use crate::operations::invoices;

const INVOICES_PER_PAGE: usize = 25;
/// What a page's invoices may take as JSON. Route hints, memos and records can make one very long.
const PAGE_BYTES: usize = 40_000;
/// How much of a memo is shown. Only one beside a description hash can be longer.
const MEMO_CHARACTERS: usize = 1_024;

pub(super) fn register(tools: &mut Tools) {
    tools.add(LIST_INVOICES, list_invoices);
}

const LIST_INVOICES: About = About {
    name: "list_invoices",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists a node's invoices and the keysends that it received, newest first, with \
        the status of each. It can wait for one that an app is about to pay.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListInvoices {
    /// The payee.
    node_name: Id,
    /// List only the invoice with this hash.
    payment_hash: Option<Id>,
    /// List only those with this status.
    status: Option<InvoiceStatus>,
    /// First wait up to this long until the invoice is settled, or until one has `status`. With
    /// neither paymentHash nor status, wait for the next settlement.
    #[schemars(range(max = 3600))]
    wait_seconds: Option<u32>,
    /// How many invoices to skip.
    offset: Option<usize>,
}

/// Where an invoice stands. A held one has a payment that waits for settle_invoice.
#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum InvoiceStatus {
    Open,
    Held,
    Settled,
    Cancelled,
    Expired,
}

impl From<InvoiceState> for InvoiceStatus {
    fn from(state: InvoiceState) -> Self {
        match state {
            InvoiceState::Open => Self::Open,
            InvoiceState::Held => Self::Held,
            InvoiceState::Settled => Self::Settled,
            InvoiceState::Cancelled => Self::Cancelled,
            InvoiceState::Expired => Self::Expired,
        }
    }
}

impl From<InvoiceStatus> for InvoiceState {
    fn from(status: InvoiceStatus) -> Self {
        match status {
            InvoiceStatus::Open => Self::Open,
            InvoiceStatus::Held => Self::Held,
            InvoiceStatus::Settled => Self::Settled,
            InvoiceStatus::Cancelled => Self::Cancelled,
            InvoiceStatus::Expired => Self::Expired,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InvoiceList {
    total: usize,
    invoices: Vec<InvoiceView>,
    /// How to get the rest.
    omitted: Option<String>,
    /// That the wait ended without what it waited for.
    warning: Option<String>,
}

/// An invoice, or a payment that came without one. Times are in Unix seconds.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Invoice")]
struct InvoiceView {
    payment_hash: String,
    status: InvoiceStatus,
    /// Missing for a keysend and for an offer's payment.
    invoice: Option<String>,
    /// What it asks for. Missing if the payer chooses.
    amount_msat: Option<u64>,
    /// What has arrived.
    received_msat: u64,
    memo: Option<String>,
    description_hash: Option<String>,
    /// The proof of payment, once it is settled.
    preimage: Option<String>,
    created_at: Option<u64>,
    expires_at: Option<u64>,
    settled_at: Option<u64>,
    /// What the payer sent along. Core Lightning does not keep these.
    custom_records: Option<Vec<CustomRecord>>,
}

impl From<Invoice> for InvoiceView {
    fn from(invoice: Invoice) -> Self {
        Self {
            payment_hash: invoice.payment_hash,
            status: invoice.state.into(),
            invoice: invoice.text,
            amount_msat: invoice.amount_msat,
            received_msat: invoice.received_msat,
            memo: (!invoice.memo.is_empty()).then(|| format!("{:.MEMO_CHARACTERS$}", invoice.memo)),
            description_hash: invoice.description_hash,
            preimage: invoice.preimage,
            created_at: invoice.created_at,
            expires_at: invoice.expires_at,
            settled_at: invoice.settled_at,
            custom_records: CustomRecord::list(invoice.custom_records),
        }
    }
}

async fn list_invoices(
    network: NetworkReader,
    input: ListInvoices,
) -> Result<InvoiceList, ToolError> {
    let payee = network.node(&input.node_name)?;
    let hash = input.payment_hash.as_deref();
    let state = input.status.map(InvoiceState::from);
    let mut warning = None;
    if let Some(seconds) = input.wait_seconds.filter(|seconds| *seconds > 0) {
        let timeout = Duration::from_secs(seconds.into());
        if !invoices::wait(&network, &*payee, hash, state, timeout).await? {
            warning = Some("The wait ended, and no invoice reached the awaited status.".to_owned());
        }
    }
    let offset = input.offset.unwrap_or(0);
    let query = InvoiceQuery { state, offset, limit: INVOICES_PER_PAGE };
    let page = invoices::list(&*payee, hash, query).await?;
    let mut bytes = 0;
    let fits = |view: &InvoiceView| {
        let is_first = bytes == 0;
        bytes += serde_json::to_vec_pretty(view).map_or(0, |json| json.len());
        is_first || bytes <= PAGE_BYTES
    };
    let invoices: Vec<_> =
        page.invoices.into_iter().map(InvoiceView::from).take_while(fits).collect();
    let omitted = omitted(page.total, offset.saturating_add(invoices.len()), "invoice");
    Ok(InvoiceList { total: page.total, invoices, omitted, warning })
}
