//! The fake LND's invoices.

use serde_json::{Value, json};

use super::{Call, NOT_FOUND, UNKNOWN, base64, bytes, number};
use crate::nodes::server::Answer;
use crate::nodes::simulated::payments::{EXPIRY_SECONDS, Invoice, InvoiceState, Terms, hash_of};

pub(super) fn add(call: &mut Call<'_>) -> Answer {
    let body = &call.body;
    let terms = Terms {
        amount_msat: Some(number(&body["value_msat"])).filter(|msat| *msat > 0),
        memo: body["memo"].as_str().unwrap_or_default().to_owned(),
        description_hash: bytes(&body["description_hash"]),
        preimage: bytes(&body["r_preimage"]),
        hash: bytes(&body["hash"]),
    };
    let hash = terms.hash.clone().or(terms.preimage.as_deref().map(hash_of));
    if call.model.invoices.iter().any(|invoice| Some(&invoice.hash) == hash.as_ref()) {
        return Answer::Refusal(UNKNOWN, "invoice with payment hash already exists");
    }
    json!({"payment_request": call.model.add_invoice(call.node, terms).text}).into()
}

fn record_of(invoice: &Invoice) -> Value {
    let state = match invoice.state {
        InvoiceState::Open => "OPEN",
        InvoiceState::Accepted => "ACCEPTED",
        InvoiceState::Settled => "SETTLED",
        InvoiceState::Canceled => "CANCELED",
    };
    let records = invoice.records.iter().map(|(kind, value)| (kind.to_string(), base64(value)));
    let htlc = json!({"state": state, "custom_records": Value::from_iter(records)});
    let settle_date = if invoice.state == InvoiceState::Settled { invoice.created_at } else { 0 };
    json!({
        "r_hash": base64(&invoice.hash),
        "r_preimage": base64(invoice.preimage.as_deref().unwrap_or_default()),
        "payment_request": invoice.text,
        "state": state,
        "value_msat": invoice.amount_msat.unwrap_or(0).to_string(),
        "amt_paid_msat": invoice.arrived_msat.to_string(),
        "memo": invoice.memo,
        "description_hash": base64(invoice.description_hash.as_deref().unwrap_or_default()),
        "creation_date": invoice.created_at.to_string(),
        "settle_date": settle_date.to_string(),
        "expiry": EXPIRY_SECONDS.to_string(),
        "is_amp": false,
        "htlcs": Value::from_iter((invoice.arrived_msat > 0).then_some(htlc)),
    })
}

pub(super) fn look_up(call: &mut Call<'_>) -> Answer {
    match call.model.invoices.iter().find(|it| it.payee == call.node && it.hash == call.tail) {
        Some(invoice) => record_of(invoice).into(),
        None => Answer::Refusal(NOT_FOUND, "unable to locate invoice"),
    }
}

pub(super) fn list(call: &mut Call<'_>) -> Answer {
    let later = (1_usize..).zip(&call.model.invoices).skip(call.count("index_offset"));
    let own = later.filter(|(_, invoice)| invoice.payee == call.node);
    let page: Vec<_> = own.take(call.count("num_max_invoices")).collect();
    Answer::Json(json!({
        "invoices": Value::from_iter(page.iter().map(|(_, invoice)| record_of(invoice))),
        "last_index_offset": page.last().map_or(0, |(index, _)| *index).to_string(),
    }))
}

pub(super) fn settle(call: &mut Call<'_>) -> Answer {
    let preimage = bytes(&call.body["preimage"]).unwrap();
    call.model.release(&hash_of(&preimage), Some(preimage));
    json!({}).into()
}

pub(super) fn cancel(call: &mut Call<'_>) -> Answer {
    call.model.release(&bytes(&call.body["payment_hash"]).unwrap(), None);
    json!({}).into()
}
