//! Settling a hold invoice and cancelling any invoice, and following what that does to its payment.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{Capability, SettledInvoice};
use hawser_regtest::{Payment, PaymentStatus};

use super::{ledger, payments};
use crate::executor::NetworkHandle;

/// How long the news gets to reach the payer. It never does while a node on the route is away.
const RETURN_TIMEOUT: Duration = Duration::from_secs(5);

/// A held payment that its payee has taken.
pub(crate) struct Settled {
    pub(crate) invoice: SettledInvoice,
    /// Where the payment stands for its payer. One from outside the lab counts as succeeded.
    pub(crate) status: PaymentStatus,
}

/// Has `name` take the payment that it holds for this hash.
pub(crate) async fn settle(
    network: &NetworkHandle,
    name: &str,
    payment_hash: &str,
    preimage: Option<&str>,
) -> Result<Settled, ToolError> {
    let payee = network.node(name)?;
    payee.require(Capability::HoldInvoices)?;
    let invoice = payee.settle_invoice(payment_hash, preimage).await?;
    let ended = await_payer(network, payment_hash).await;
    let payment = ended.map_err(|error| network.unfinished("The invoice was settled", error))?;
    Ok(Settled { invoice, status: payment.map_or(PaymentStatus::Succeeded, |it| it.status) })
}

/// Has `name` refuse later payments of its invoice for this hash, and give back what that holds.
pub(crate) async fn cancel(
    network: &NetworkHandle,
    name: &str,
    payment_hash: &str,
) -> Result<(), ToolError> {
    let payee = network.node(name)?;
    payee.cancel_invoice(payment_hash).await?;
    let ended = await_payer(network, payment_hash).await;
    ended.map(drop).map_err(|error| network.unfinished("The invoice was cancelled", error))
}

/// Waits until the payer, if the lab knows of one, has seen its payment end.
async fn await_payer(
    network: &NetworkHandle,
    payment_hash: &str,
) -> Result<Option<Payment>, ToolError> {
    let wait = network.wait(RETURN_TIMEOUT);
    loop {
        match ledger::look_up(network, payment_hash).await? {
            Some(payment) if payment.status != PaymentStatus::Pending => {
                payments::await_balances(network, &payment, 0).await;
                return Ok(Some(payment));
            }
            Some(_) if wait.tick().await => {}
            pending_or_unknown => return Ok(pending_or_unknown),
        }
    }
}
