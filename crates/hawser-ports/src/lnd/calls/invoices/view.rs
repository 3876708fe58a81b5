//! The engine's invoices in LND's form.

use hawser_nodes::node::KEYSEND_RECORD;
use hawser_regtest::{self as engine, Decoded, InvoiceKind, ReceivedHtlc};

use crate::lnd::calls::arguments::bytes_of;
use crate::lnd::calls::payments::hints_view;
use crate::lnd::messages::features::feature;
use crate::lnd::messages::invoices::{
    Invoice, InvoiceHtlc, InvoiceHtlcState, InvoiceState, PayReq,
};

/// The feature bits of a built-in node's invoices: TLV onions, a payment secret, and parts.
const FEATURE_BITS: [u32; 3] = [8, 14, 17];

pub(super) fn invoice_view(invoice: &engine::Invoice, now: u64) -> Invoice {
    let state = match invoice.state(now) {
        engine::InvoiceState::Open => InvoiceState::Open,
        engine::InvoiceState::Held => InvoiceState::Accepted,
        engine::InvoiceState::Settled => InvoiceState::Settled,
        engine::InvoiceState::Cancelled | engine::InvoiceState::Expired => InvoiceState::Canceled,
    };
    let is_settled = state == InvoiceState::Settled;
    let is_paid = is_settled || state == InvoiceState::Accepted;
    let paid_msat = invoice.payment.as_ref().filter(|_| is_paid).map_or(0, |it| it.amount_msat);
    Invoice {
        state,
        settled: is_settled,
        settle_date: invoice.ended_at.filter(|_| is_settled).unwrap_or(0) as i64,
        settle_index: invoice.settle_index.unwrap_or(0),
        amt_paid: paid_msat as i64,
        amt_paid_sat: (paid_msat / 1000) as i64,
        amt_paid_msat: paid_msat as i64,
        htlcs: htlcs_view(invoice, state),
        r_preimage: bytes_of(invoice.preimage.as_deref()),
        ..new_invoice_view(invoice)
    }
}

/// An invoice as it was when it was added.
pub(super) fn new_invoice_view(invoice: &engine::Invoice) -> Invoice {
    let amount_msat = invoice.amount_msat.unwrap_or(0);
    let feature_bits = FEATURE_BITS.into_iter().filter(|_| invoice.text.is_some());
    Invoice {
        memo: invoice.memo.clone(),
        r_preimage: bytes_of(
            invoice.preimage.as_deref().filter(|_| invoice.kind != InvoiceKind::Hold),
        ),
        r_hash: bytes_of(Some(&invoice.payment_hash)),
        value: (amount_msat / 1000) as i64,
        value_msat: amount_msat as i64,
        creation_date: invoice.created_at as i64,
        payment_request: invoice.text.clone().unwrap_or_default(),
        description_hash: bytes_of(invoice.description_hash.as_deref()),
        expiry: invoice.expires_at.map_or(0, |end| end.saturating_sub(invoice.created_at)) as i64,
        cltv_expiry: invoice.final_lock_blocks.into(),
        private: !invoice.route_hints.is_empty(),
        route_hints: hints_view(&invoice.route_hints),
        add_index: invoice.add_index,
        features: feature_bits.map(|bit| (bit, feature(bit))).collect(),
        is_keysend: invoice.kind == InvoiceKind::Keysend,
        payment_addr: (invoice.payment_secret.as_deref())
            .map_or_else(|| vec![0; 32], |secret| bytes_of(Some(secret))),
        ..Invoice::default()
    }
}

fn htlcs_view(invoice: &engine::Invoice, state: InvoiceState) -> Vec<InvoiceHtlc> {
    let Some(payment) = &invoice.payment else { return Vec::new() };
    let is_keysend = invoice.kind == InvoiceKind::Keysend;
    let mut custom_records = payment.custom_records.clone();
    if is_keysend {
        custom_records.insert(KEYSEND_RECORD, bytes_of(invoice.preimage.as_deref()));
    }
    let view = |htlc: &ReceivedHtlc| InvoiceHtlc {
        chan_id: htlc.short_id,
        htlc_index: htlc.index,
        amt_msat: htlc.amount_msat,
        accept_height: payment.height as i32,
        accept_time: payment.time as i64,
        resolve_time: invoice.ended_at.unwrap_or(0) as i64,
        expiry_height: htlc.expiry_height as i32,
        state: match state {
            InvoiceState::Settled => InvoiceHtlcState::Settled,
            InvoiceState::Canceled => InvoiceHtlcState::Canceled,
            InvoiceState::Open | InvoiceState::Accepted => InvoiceHtlcState::Accepted,
        },
        custom_records: custom_records.clone(),
        mpp_total_amt_msat: if is_keysend { 0 } else { payment.amount_msat },
        ..InvoiceHtlc::default()
    };
    payment.htlcs.iter().map(view).collect()
}

pub(super) fn decoded_view(decoded: Decoded) -> PayReq {
    let amount_msat = decoded.amount_msat.unwrap_or(0);
    let created_at = decoded.created_at.unwrap_or(0);
    PayReq {
        destination: decoded.destination.unwrap_or_default(),
        payment_hash: decoded.payment_hash.unwrap_or_default(),
        num_satoshis: (amount_msat / 1000) as i64,
        num_msat: amount_msat as i64,
        timestamp: created_at as i64,
        expiry: decoded.expires_at.map_or(0, |end| end.saturating_sub(created_at)) as i64,
        description: decoded.memo,
        description_hash: decoded.description_hash.unwrap_or_default(),
        fallback_addr: decoded.fallback_address.unwrap_or_default(),
        cltv_expiry: decoded.final_lock_blocks.unwrap_or(0) as i64,
        route_hints: hints_view(&decoded.route_hints),
        payment_addr: bytes_of(decoded.payment_secret.as_deref()),
        features: decoded.feature_bits.into_iter().map(|bit| (bit, feature(bit))).collect(),
        blinded_paths: Vec::new(),
    }
}
