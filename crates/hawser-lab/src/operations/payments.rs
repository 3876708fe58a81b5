//! Paying, from any node.

use std::time::Duration;

use hawser_core::ToolError;
use hawser_nodes::node::{
    self, Capability, CheckedInvoice, FailureKind, InvoiceState, Keysend, Node, PaymentOptions,
    PaymentTarget, agreed_amount, bare_invoice,
};
use hawser_nodes::spec::{Kind, NodeSpec};
use hawser_regtest::{Decoded, Hop, Payment, PaymentFailure, PaymentStatus};

use super::ledger::{self, Labeller};
use super::members;
use super::survey::Survey;
use crate::errors::payment_error;
use crate::executor::{NetworkHandle, USUAL_TIMEOUT};

/// How long channels get to sign a payment's new balances. It is short, since a payment that
/// someone else holds keeps its channels busy for longer.
const BALANCE_TIMEOUT: Duration = Duration::from_secs(2);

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
    pay_and_record(network, &*payer, target, options, payer.pay(target, options)).await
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
    let recorded = ledger::record(network, &survey, sender, sent).await;
    if let Some(failure) = failure {
        return Err(order.explain(network, failure).await);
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

/// Who is to pay whom, and how much.
struct Order {
    payer: String,
    /// `None` for a payee that is no node of the network, or that an offer hides.
    payee: Option<String>,
    amount_msat: u64,
    fee_limit_msat: Option<u64>,
}

impl Order {
    async fn new(
        network: &NetworkHandle,
        payer: &NodeSpec,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Self, ToolError> {
        let payer = payer.name.clone();
        let fee_limit_msat = options.fee_limit_msat;
        let (destination, amount_msat) = match target {
            PaymentTarget::Invoice(invoice) => (&invoice.destination, invoice.amount_msat),
            PaymentTarget::Keysend(keysend) => (&keysend.destination, keysend.amount_msat),
            PaymentTarget::Offer { .. } => {
                return Ok(Self { payer, payee: None, amount_msat: 0, fee_limit_msat });
            }
        };
        let payee = members::name_of(network, destination).await?;
        if payee.as_ref() == Some(&payer) && options.via.is_empty() {
            return Err(ToolError::validation(format!(
                "{payer} can pay itself only by invoice or keysend, and with the nodes to pass named."
            )));
        }
        Ok(Self { payer, payee, amount_msat, fee_limit_msat })
    }

    /// The error for a payment that failed. A payer sees only its own channels and gossip, so
    /// the lab first looks for the cause with what every node knows.
    async fn explain(self, network: &NetworkHandle, reported: node::PaymentFailure) -> ToolError {
        let explained = async {
            Survey::take(network).await?;
            network.engine(move |engine| Ok(self.diagnose(engine, reported))).await
        };
        explained.await.map_or_else(|error| error, payment_error)
    }

    fn diagnose(
        &self,
        engine: &hawser_regtest::Network,
        reported: node::PaymentFailure,
    ) -> PaymentFailure {
        let payee = self.payee.as_ref().filter(|_| reported.kind != FailureKind::RefusedByPayee);
        let found = payee.and_then(|it| engine.diagnose_payment(&self.payer, it, self.amount_msat));
        found.unwrap_or_else(|| {
            let named = |word: &str| {
                let key = word.trim_matches(|it: char| !it.is_ascii_hexdigit());
                let name = members::is_pubkey(key).then(|| engine.name_of_key(key)).flatten();
                name.map_or_else(|| word.to_owned(), |name| word.replace(key, name))
            };
            let cause = reported.cause.split(' ').map(named).collect::<Vec<_>>().join(" ");
            match reported.kind {
                FailureKind::NoRoute | FailureKind::NotEnoughOutbound => {
                    let limit =
                        self.fee_limit_msat.map(|it| format!(", with a fee limit of {it} msat"));
                    PaymentFailure::NoRoute(cause + &limit.unwrap_or_default())
                }
                FailureKind::RefusedByPayee | FailureKind::TurnedBack => {
                    PaymentFailure::TurnedBack(cause)
                }
            }
        })
    }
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
        match payee.hold_state(&invoice.payment_hash).await? {
            // The check of the invoice itself refuses one that has expired.
            None | Some(InvoiceState::Expired) => Ok(None),
            Some(InvoiceState::Open) => {
                Ok(Some(Self { payee, payment_hash: invoice.payment_hash.clone() }))
            }
            Some(InvoiceState::Cancelled) => Err(payment_error(PaymentFailure::Cancelled)),
            Some(InvoiceState::Held) => {
                Err(payment_error(PaymentFailure::in_flight("a payer outside the lab's tools")))
            }
            Some(InvoiceState::Settled) => Err(payment_error(PaymentFailure::TurnedBack(format!(
                "{} has already been paid this invoice",
                payee.name()
            )))),
        }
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
