//! A built-in node's payments.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{Keysend, Payment, PaymentOptions, PaymentStatus, PaymentTarget, Route};
use hawser_regtest::{Error, Network, PaymentRequest};

use super::{BuiltInNode, is_built_in, name_or_key};
use crate::errors::{as_listed_payment, engine_error, with_failure_site};
use crate::executor::conversions::{payment_at, route_of};

/// How long a payment that has left the engine is followed before it is called pending.
const PAYMENT_TIMEOUT: Duration = Duration::from_secs(30);

fn payment_request(
    engine: &Network,
    target: &PaymentTarget,
    options: PaymentOptions,
) -> PaymentRequest {
    let request = match target {
        PaymentTarget::Invoice(invoice) => {
            PaymentRequest::new(&invoice.text).msat(invoice.amount_msat)
        }
        PaymentTarget::Offer { text, amount_msat } => {
            amount_msat.iter().copied().fold(PaymentRequest::new(text), PaymentRequest::msat)
        }
        PaymentTarget::Keysend(Keysend { destination, amount_msat, preimage }) => {
            let request =
                PaymentRequest::keysend_msat(&name_or_key(engine, destination), *amount_msat);
            preimage.iter().fold(request, |request, preimage| request.preimage(preimage))
        }
    };
    let PaymentOptions { via, fee_limit_msat, custom_records } = options;
    let request = fee_limit_msat.into_iter().fold(request, PaymentRequest::fee_limit_msat);
    let request = request.custom_records(custom_records);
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
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let target = target.clone();
    let options = options.clone();
    let sent = node.run(move |engine, name| {
        let index = engine.payments().len();
        let payment = match engine.pay(name, payment_request(engine, &target, options)) {
            Err(error) if engine.payments().len() > index => {
                let error = as_listed_payment(engine_error(error));
                let site = engine.failure_site(index);
                return Ok(Err(with_failure_site(error, engine, site.as_ref())));
            }
            outcome => outcome?,
        };
        let stays_inside = payment.parts.iter().flatten().all(|hop| is_built_in(engine, &hop.node));
        Ok(Ok((index, stays_inside)))
    });
    let (index, stays_inside) = sent.await??;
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
    let options = PaymentOptions::via(via);
    node.run(move |engine, name| {
        Ok(route_of(&engine.find_route(name, payment_request(engine, &target, options))?))
    })
    .await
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
