//! Keeping the payments that were refused, for the network's picture.

use hawser_core::ToolError;
use hawser_regtest::detail::{FailureSite, NearestRoute};
use hawser_regtest::{Network, Payment, PaymentStatus};

use crate::errors::{blamed_place, is_listed_payment, payment_failure_reason, with_failure_site};
use crate::executor::NetworkHandle;
use crate::network::State;
use crate::network::refusals::Refusal;

/// A payment as it was asked for.
pub(crate) struct Attempt {
    pub(crate) payer: String,
    pub(crate) payee: Payee,
    /// `None` where an invoice has it.
    pub(crate) amount_msat: Option<u64>,
    /// The keys of the nodes to pass.
    pub(crate) via: Vec<String>,
}

pub(crate) enum Payee {
    /// An invoice or an offer.
    Text(String),
    /// The key of a keysend's payee.
    Key(String),
}

/// Keeps `attempt` among the network's refused payments if `error` is its refusal, and adds the
/// place that is to blame to the error.
pub(crate) async fn note(network: &NetworkHandle, attempt: Attempt, error: ToolError) -> ToolError {
    if payment_failure_reason(&error).is_none() || is_listed_payment(&error) {
        return error;
    }
    let plain = error.clone();
    let noted = network.step(move |txn| {
        let Some(refusal) = attempt.refusal(&txn.state, &error) else { return Ok(error) };
        let site = refusal.payment.failed_at.as_ref();
        let error = with_failure_site(error, &txn.state.engine, site);
        txn.network.add_refusal(refusal);
        Ok(error)
    });
    noted.await.unwrap_or(plain)
}

impl Attempt {
    fn refusal(&self, state: &State, error: &ToolError) -> Option<Refusal> {
        let engine = &state.engine;
        let key_of = |name: &str| state.pubkey_of(state.spec.find(None, name).ok()?);
        let reason = payment_failure_reason(error)?;
        let mut payment = self.as_payment(engine, &key_of(&self.payer)?)?;
        let route = || {
            let has_invoice = matches!(self.payee, Payee::Text(_));
            let Payment { source, destination, amount_msat, .. } = &payment;
            let found =
                engine.nearest_route(source, destination, &self.via, *amount_msat, has_invoice);
            found.unwrap_or_default()
        };
        let NearestRoute { hops, blocked_at } = match reason {
            "no_route" | "not_enough_outbound" => route(),
            "cancelled" => NearestRoute {
                hops: Vec::new(),
                blocked_at: Some(FailureSite { pubkey: payment.destination.clone(), point: None }),
            },
            _ => NearestRoute::default(),
        };
        let blamed = blamed_place(error).map(|(node, point)| FailureSite {
            pubkey: key_of(node).unwrap_or_else(|| node.to_owned()),
            point: point.map(str::to_owned),
        });
        payment.parts.extend(Some(hops).filter(|hops| !hops.is_empty()));
        payment.failed_at = blamed.or(blocked_at);
        Some(Refusal {
            payment,
            after: engine.payments().len(),
            reason: reason.to_owned(),
            message: error.message.clone(),
        })
    }

    /// A failed payment without a route, from the node with the key `source`.
    fn as_payment(&self, engine: &Network, source: &str) -> Option<Payment> {
        let (destination, asked_msat) = match &self.payee {
            Payee::Key(key) => (key.clone(), None),
            Payee::Text(text) => {
                let decoded = engine.decode(text).ok()?;
                (decoded.destination.unwrap_or_default(), decoded.amount_msat)
            }
        };
        let amount_msat = self.amount_msat.or(asked_msat).unwrap_or(0);
        let mut payment =
            Payment::new(&self.payer, source, "", &destination, amount_msat, engine.now());
        payment.status = PaymentStatus::Failed;
        Some(payment)
    }
}
