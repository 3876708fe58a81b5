//! A built-in node's invoices and payments.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{
    Hold, InvoiceState, InvoiceTerms, Keysend, Payment, PaymentStatus, PaymentTarget, Route,
    SettledInvoice,
};
use hawser_regtest::{self as engine, Error, InvoiceKind, InvoiceRequest, Network, PaymentRequest};

use super::{BuiltInNode, is_built_in, name_or_key};
use crate::executor::conversions::{payment_at, route_of};

/// How long a payment that has left the engine is followed before it is called pending.
const PAYMENT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn invoice_request(terms: &InvoiceTerms) -> InvoiceRequest {
    let request = terms.sats.map_or_else(InvoiceRequest::any_amount, InvoiceRequest::new);
    let request = request.memo(&terms.memo);
    let request = terms.expiry_seconds.into_iter().fold(request, InvoiceRequest::expiry_seconds);
    match &terms.hold {
        None => request,
        Some(Hold::NewPreimage) => request.hold(),
        Some(Hold::ForHash(hash)) => request.hold_for(hash),
    }
}

fn payment_request(engine: &Network, target: &PaymentTarget, via: &[String]) -> PaymentRequest {
    let request = match target {
        PaymentTarget::Invoice(invoice) if invoice.is_open => {
            PaymentRequest::new(&invoice.text).sats(invoice.amount_msat / 1000)
        }
        PaymentTarget::Invoice(invoice) => PaymentRequest::new(&invoice.text),
        PaymentTarget::Offer { text, sats } => {
            sats.iter().copied().fold(PaymentRequest::new(text), PaymentRequest::sats)
        }
        PaymentTarget::Keysend(Keysend { destination, sats }) => {
            PaymentRequest::keysend(&name_or_key(engine, destination), *sats)
        }
    };
    if via.is_empty() {
        return request;
    }
    let names: Vec<_> = via.iter().map(|key| name_or_key(engine, key)).collect();
    request.via(names.iter().map(String::as_str))
}

/// Pays, and follows a payment that has left the engine until it ends. The engine explains a
/// payment that it cannot send better than a payer could, so that comes as an error.
pub(super) async fn pay(
    node: &BuiltInNode,
    target: &PaymentTarget,
    via: &[String],
) -> Result<Payment, ToolError> {
    let target = target.clone();
    let via = via.to_vec();
    let sent = node.run(move |engine, name| {
        let index = engine.payments().len();
        let payment = engine.pay(name, payment_request(engine, &target, &via))?;
        let stays_inside = payment.parts.iter().flatten().all(|hop| is_built_in(engine, &hop.node));
        Ok((index, stays_inside))
    });
    let (index, stays_inside) = sent.await?;
    let wait = node.network.wait(PAYMENT_TIMEOUT);
    loop {
        let payment = node.run(move |engine, _| Ok(payment_at(engine, index))).await?;
        let payment = payment.ok_or_else(|| {
            ToolError::invalid_state("The network was restored to before this payment.")
        })?;
        let may_change = payment.status == PaymentStatus::Pending && !stays_inside;
        if !may_change || node.network.call().is_cancelled() || !wait.tick().await {
            return Ok(payment);
        }
    }
}

pub(super) async fn find_route(
    node: &BuiltInNode,
    keysend: &Keysend,
    via: &[String],
) -> Result<Route, ToolError> {
    let target = PaymentTarget::Keysend(keysend.clone());
    let via = via.to_vec();
    node.run(move |engine, name| {
        Ok(route_of(&engine.find_route(name, payment_request(engine, &target, &via))?))
    })
    .await
}

/// Where the node's hold invoice for this hash stands, if it has one.
pub(super) fn hold_state(engine: &Network, name: &str, payment_hash: &str) -> Option<InvoiceState> {
    let invoice =
        engine.invoice(name, payment_hash).ok().filter(|it| it.kind == InvoiceKind::Hold)?;
    Some(match invoice.state(engine.now()) {
        engine::InvoiceState::Open | engine::InvoiceState::Expired => InvoiceState::Open,
        engine::InvoiceState::Held => InvoiceState::Held,
        engine::InvoiceState::Settled => InvoiceState::Settled,
        engine::InvoiceState::Cancelled => InvoiceState::Cancelled,
    })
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

/// The node's latest attempt to pay this hash.
pub(super) fn latest_for(
    engine: &Network,
    name: &str,
    payment_hash: &str,
) -> Result<Option<Payment>, Error> {
    Ok(engine.latest_payment(name, payment_hash).and_then(|index| payment_at(engine, index)))
}

/// Every payment that the node has sent, oldest first.
pub(super) fn sent_by(engine: &Network, name: &str) -> Result<Vec<Payment>, Error> {
    Ok(engine.payments_of(name)?.iter().filter_map(|index| payment_at(engine, *index)).collect())
}
