//! A built-in node's invoices.

use hawser_nodes::node::{
    Hold, Invoice, InvoicePage, InvoiceQuery, InvoiceState, InvoiceTerms, SettledInvoice,
};
use hawser_regtest::{self as engine, Error, InvoiceKind, InvoiceRequest, Network};

pub(super) fn request(terms: &InvoiceTerms) -> InvoiceRequest {
    let request =
        terms.amount_msat.map_or_else(InvoiceRequest::any_amount, InvoiceRequest::for_msat);
    let request = request.memo(&terms.memo);
    let request = terms.expiry_seconds.into_iter().fold(request, InvoiceRequest::expiry_seconds);
    let request = terms.description_hash.iter().fold(request, |it, hash| it.description_hash(hash));
    let request = terms.preimage.iter().fold(request, |it, preimage| it.preimage(preimage));
    match &terms.hold {
        None => request,
        Some(Hold::OwnPreimage) => request.hold(),
        Some(Hold::ForHash(hash)) => request.hold_for(hash),
    }
}

pub(super) fn find(
    engine: &Network,
    name: &str,
    payment_hash: &str,
) -> Result<Option<Invoice>, Error> {
    match engine.invoice(name, payment_hash) {
        Err(Error::UnknownInvoice(_)) => Ok(None),
        found => Ok(Some(invoice_of(found?, engine.now()))),
    }
}

pub(super) fn list(
    engine: &Network,
    name: &str,
    query: InvoiceQuery,
) -> Result<InvoicePage, Error> {
    let now = engine.now();
    let records = engine.invoices(name)?.iter();
    Ok(query.page(records, |record| state_of(record, now), |record| invoice_of(record, now)))
}

/// Where the node's hold invoice for this hash stands, if it has one.
pub(super) fn hold_state(
    engine: &Network,
    name: &str,
    payment_hash: &str,
) -> Result<Option<InvoiceState>, Error> {
    match engine.invoice(name, payment_hash) {
        Err(Error::UnknownInvoice(_)) => Ok(None),
        found => {
            let record = found?;
            Ok((record.kind == InvoiceKind::Hold).then(|| state_of(record, engine.now())))
        }
    }
}

pub(super) fn settle(
    engine: &mut Network,
    name: &str,
    payment_hash: &str,
    preimage: Option<&str>,
) -> Result<SettledInvoice, Error> {
    let payment = engine.settle_invoice(name, payment_hash, preimage)?;
    let preimage = engine.invoice(name, payment_hash)?.preimage.clone().unwrap_or_default();
    Ok(SettledInvoice { amount_msat: payment.amount_msat, preimage })
}

fn state_of(record: &engine::Invoice, now: u64) -> InvoiceState {
    match record.state(now) {
        engine::InvoiceState::Open => InvoiceState::Open,
        engine::InvoiceState::Held => InvoiceState::Held,
        engine::InvoiceState::Settled => InvoiceState::Settled,
        engine::InvoiceState::Cancelled => InvoiceState::Cancelled,
        engine::InvoiceState::Expired => InvoiceState::Expired,
    }
}

fn invoice_of(record: &engine::Invoice, now: u64) -> Invoice {
    let state = state_of(record, now);
    let is_settled = state == InvoiceState::Settled;
    let arrived = record.payment.as_ref().filter(|_| is_settled || state == InvoiceState::Held);
    Invoice {
        payment_hash: record.payment_hash.clone(),
        text: record.text.clone(),
        state,
        amount_msat: record.amount_msat.filter(|_| record.kind != InvoiceKind::Keysend),
        received_msat: arrived.map_or(0, |payment| payment.amount_msat),
        memo: record.memo.clone(),
        description_hash: record.description_hash.clone(),
        preimage: record.preimage.clone().filter(|_| is_settled),
        created_at: Some(record.created_at),
        expires_at: record.expires_at,
        settled_at: record.ended_at.filter(|_| is_settled),
        custom_records: arrived.map(|payment| payment.custom_records.clone()).unwrap_or_default(),
    }
}
