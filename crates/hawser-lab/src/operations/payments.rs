//! Paying, from any node.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{
    self, Capability, CheckedInvoice, InvoiceState, Keysend, Node, PaymentOptions, PaymentTarget,
    agreed_amount, bare_invoice,
};
use hawser_nodes::spec::Kind;
use hawser_regtest::{Decoded, Hop, Payment, PaymentFailure, PaymentStatus};

use super::ledger::{self, Labeller};
use super::members;
use super::order::Order;
use super::survey::Survey;
use crate::errors::payment_error;
use crate::executor::{NetworkHandle, USUAL_TIMEOUT};

/// How long channels get to sign a payment's new balances. It is short, since a payment that
/// someone else holds keeps its channels busy for longer.
const BALANCE_TIMEOUT: Duration = Duration::from_secs(2);
/// Who has paid an invoice of which only its payee knows.
const UNRECORDED_PAYER: &str = "a payer outside the lab's tools";

/// Reads an invoice or an offer, for any chain.
pub(crate) async fn decode(network: &NetworkHandle, text: &str) -> Result<Decoded, ToolError> {
    let text = text.to_owned();
    network.engine(move |engine| engine.decode(&text)).await
}

/// Checks an invoice or an offer before any node sees it. `given_msat` is for one that has no amount.
pub(crate) async fn check_target(
    network: &NetworkHandle,
    pasted: &str,
    given_msat: Option<u64>,
) -> Result<PaymentTarget, ToolError> {
    let Decoded { amount_msat, payment_hash, destination, .. } = decode(network, pasted).await?;
    let text = bare_invoice(pasted);
    if let Some(hash) = payment_hash.as_ref().filter(|_| network.spec().needs_drivers()) {
        // An earlier payment of it may have ended since a daemon last told.
        ledger::look_up(network, hash).await?;
    }
    let checked = text.clone();
    network.engine(move |engine| engine.check_invoice(&checked)).await?;
    let (Some(payment_hash), Some(destination)) = (payment_hash, destination) else {
        return Ok(PaymentTarget::Offer { text, amount_msat: given_msat });
    };
    let is_open = amount_msat.is_none();
    let amount_msat = agreed_amount("invoice", amount_msat, given_msat)?;
    let invoice = CheckedInvoice { text, payment_hash, destination, amount_msat, is_open };
    Ok(PaymentTarget::Invoice(invoice))
}

/// Every satoshi that can exist, in millisatoshis.
pub(crate) const ALL_MSAT: u64 = 21_000_000 * 100_000_000 * 1000;

/// The same amount in millisatoshis.
pub(crate) fn to_msat(sats: u64) -> Result<u64, ToolError> {
    let msat = sats.checked_mul(1000).filter(|msat| *msat <= ALL_MSAT);
    msat.ok_or_else(|| ToolError::validation(format!("{sats} sats is more than can exist.")))
}

/// A keysend to the Lightning node called `payee`.
pub(crate) async fn keysend_to(
    network: &NetworkHandle,
    payee: &str,
    amount_msat: u64,
) -> Result<Keysend, ToolError> {
    Ok(Keysend::new(&members::pubkey(network, payee).await?, amount_msat))
}

/// Pays `target` from the node called `from`. A payment that failed is an error, with its kind as
/// the detail `reason`.
pub(crate) async fn pay(
    network: &NetworkHandle,
    from: &str,
    target: &PaymentTarget,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let payer = network.node(from)?;
    options.capabilities(target).try_for_each(|needed| payer.require(needed))?;
    let paying = async {
        refuse_known_shortfall(network, from, target, options).await?;
        payer.pay(target, options).await
    };
    pay_and_record(network, &*payer, target, options, paying).await
}

/// Refuses a daemon's payment that the surveyed channels cannot carry. The daemon would find that
/// out by trying, and the parts that did arrive would lock their channels for minutes.
async fn refuse_known_shortfall(
    network: &NetworkHandle,
    from: &str,
    target: &PaymentTarget,
    options: &PaymentOptions,
) -> Result<(), ToolError> {
    let spec = network.spec();
    let payer = spec.find(Some(Kind::Lightning), from)?;
    if !payer.is_daemon() {
        return Ok(());
    }
    let order = Order::new(network, payer, target, options).await?;
    match network.engine(move |engine| Ok(order.obstacle(engine))).await? {
        Some(shortfall @ PaymentFailure::NotEnoughOutbound { .. }) => Err(payment_error(shortfall)),
        _ => Ok(()),
    }
}

/// Awaits `paying`, which has `payer` pay `target`, and records what came of it.
pub(super) async fn pay_and_record(
    network: &NetworkHandle,
    payer: &dyn Node,
    target: &PaymentTarget,
    options: &PaymentOptions,
    paying: impl Future<Output = Result<node::Payment, ToolError>>,
) -> Result<Payment, ToolError> {
    let spec = network.spec();
    let sender = spec.find(Some(Kind::Lightning), payer.name())?;
    let order = Order::new(network, sender, target, options).await?;
    let hold = HoldInvoice::find(network, &order, target).await?;
    let _paying = network.saved().payers.subscribe();
    let survey = Survey::take(network).await?;
    let mut sent = tokio::select! {
        biased;
        sent = paying => sent?,
        // The payer of a held payment hears nothing, so the payee is watched.
        Some(held) = await_held(network, payer, hold.as_ref()) => held,
    };
    // Not every node repeats these, and the ledger finds a payment by them.
    match target {
        PaymentTarget::Invoice(invoice) => {
            sent.payment_hash = Some(invoice.payment_hash.clone());
            sent.destination = Some(invoice.destination.clone());
        }
        PaymentTarget::Keysend(keysend) => sent.destination = Some(keysend.destination.clone()),
        PaymentTarget::Offer { .. } => {}
    }
    let failure = match &sent.status {
        node::PaymentStatus::Failed(failure) => Some(failure.clone()),
        _ => None,
    };
    let payment_hash = sent.payment_hash.clone();
    let recorded = ledger::record(network, &survey, sender, sent).await;
    if let Some(failure) = failure {
        return Err(order.explain_recorded(network, failure, payment_hash).await);
    }
    let payment = recorded.map_err(|error| network.unfinished("The payment was sent", error))?;
    if payment.status == PaymentStatus::Succeeded {
        await_balances(network, &payment, survey.pending_sats()).await;
    }
    Ok(payment)
}

/// The route that a keysend from `from` would take now. Nothing is sent.
pub(crate) async fn find_route(
    network: &NetworkHandle,
    from: &str,
    keysend: Keysend,
    via: &[&str],
) -> Result<Vec<Vec<Hop>>, ToolError> {
    let payer = network.node(from)?;
    payer.require(Capability::QueryRoute)?;
    if !via.is_empty() {
        payer.require(Capability::ChooseRoute)?;
    }
    let via = route_keys(network, via).await?;
    let spec = network.spec();
    let target = PaymentTarget::Keysend(keysend.clone());
    let order =
        Order::new(network, spec.find(None, from)?, &target, &PaymentOptions::via(&via)).await?;
    let mut labeller = Labeller::new(&Survey::take(network).await?);
    match payer.find_route(&keysend, &via).await? {
        Ok(route) => network.engine(move |engine| Ok(labeller.route(engine, route))).await,
        Err(failure) => Err(order.explain(network, failure).await),
    }
}

/// The keys of the nodes called `via`.
pub(crate) async fn route_keys(
    network: &NetworkHandle,
    via: &[&str],
) -> Result<Vec<String>, ToolError> {
    let mut keys = Vec::new();
    for name in via {
        keys.push(members::pubkey(network, name).await?);
    }
    Ok(keys)
}

/// An invoice that a running node of the network may hold.
struct HoldInvoice {
    payee: Box<dyn Node>,
    payment_hash: String,
}

impl HoldInvoice {
    /// Fails if the payee would refuse the payment, which a payer could not tell from other
    /// refusals.
    async fn find(
        network: &NetworkHandle,
        order: &Order,
        target: &PaymentTarget,
    ) -> Result<Option<Self>, ToolError> {
        let (Some(payee), PaymentTarget::Invoice(invoice)) = (&order.payee, target) else {
            return Ok(None);
        };
        let Ok(payee) = network.node(payee) else { return Ok(None) };
        if !payee.supports(Capability::InvoiceList) {
            return Ok(None);
        }
        let Some(known) = payee.invoice(&invoice.payment_hash).await? else { return Ok(None) };
        let failure = match known.state {
            // The check of the invoice itself refuses one that has expired.
            InvoiceState::Expired => return Ok(None),
            InvoiceState::Open => {
                return Ok(Some(Self { payee, payment_hash: known.payment_hash }));
            }
            InvoiceState::Cancelled => PaymentFailure::Cancelled,
            InvoiceState::Held => PaymentFailure::in_flight(UNRECORDED_PAYER),
            InvoiceState::Settled => {
                PaymentFailure::already_paid(UNRECORDED_PAYER, &known.preimage.unwrap_or_default())
            }
        };
        Err(payment_error(failure))
    }
}

/// Resolves with the payer's record once the payee holds the payment, and with `None` if it never
/// does.
async fn await_held(
    network: &NetworkHandle,
    payer: &dyn Node,
    hold: Option<&HoldInvoice>,
) -> Option<node::Payment> {
    let HoldInvoice { payee, payment_hash } = hold?;
    let wait = network.wait(USUAL_TIMEOUT);
    while wait.tick().await {
        match payee.hold_state(payment_hash).await {
            Ok(Some(InvoiceState::Held)) => return payer.payment(payment_hash).await.ok()?,
            Ok(Some(InvoiceState::Open)) | Err(_) => {}
            Ok(_) => break,
        }
    }
    None
}

/// Waits until a payment that has ended no longer shows as pending in any daemon's channels, of
/// which `pending_before` were locked without it. A payer has its preimage before the channels
/// on the way have signed their new balances.
pub(super) async fn await_balances(
    network: &NetworkHandle,
    payment: &Payment,
    pending_before: u64,
) {
    let spec = network.spec();
    let on_route = payment.parts.iter().flatten().map(|hop| &hop.node);
    let mut involved = on_route.chain([&payment.payer, &payment.payee]);
    if !involved.any(|name| spec.daemons().any(|daemon| daemon.name == *name)) {
        return;
    }
    let wait = network.wait(BALANCE_TIMEOUT);
    // Among payments in parallel the channels are never quiet, so only the last one waits.
    while network.saved().payers.receiver_count() <= 1
        && Survey::take(network).await.is_ok_and(|now| now.pending_sats() > pending_before)
        && wait.tick().await
    {}
}
