//! A payment that is to be made, and why it cannot be or was not.

use hawser_core::ToolError;
use hawser_nodes::node::{self, FailureKind, PaymentOptions, PaymentTarget};
use hawser_nodes::spec::NodeSpec;
use hawser_regtest::detail::FailureSite;
use hawser_regtest::{Network, PaymentFailure};

use super::members;
use super::survey::Survey;
use crate::errors::{as_listed_payment, payment_error, with_failure_site};
use crate::executor::NetworkHandle;
use crate::network::State;

/// Who is to pay whom, and how much.
pub(super) struct Order {
    payer: String,
    /// `None` for a payee that is no node of the network, or that an offer hides.
    pub(super) payee: Option<String>,
    amount_msat: u64,
    has_invoice: bool,
    /// The keys of the nodes to pass.
    via: Vec<String>,
    /// The most that a daemon may pay in fees.
    fee_limit_msat: u64,
}

impl Order {
    pub(super) async fn new(
        network: &NetworkHandle,
        payer: &NodeSpec,
        target: &PaymentTarget,
        options: &PaymentOptions,
    ) -> Result<Self, ToolError> {
        let payer = payer.name.clone();
        let (destination, amount_msat) = match target {
            PaymentTarget::Invoice(invoice) => (Some(&invoice.destination), invoice.amount_msat),
            PaymentTarget::Keysend(keysend) => (Some(&keysend.destination), keysend.amount_msat),
            PaymentTarget::Offer { amount_msat, .. } => (None, amount_msat.unwrap_or(0)),
        };
        let payee = match destination {
            Some(key) => members::name_of(network, key).await?,
            None => None,
        };
        if payee.as_ref() == Some(&payer) && options.via.is_empty() {
            return Err(ToolError::validation(format!(
                "{payer} can pay itself only with the nodes to pass named, and not by an offer."
            )));
        }
        Ok(Self {
            payer,
            payee,
            amount_msat,
            has_invoice: !matches!(target, PaymentTarget::Keysend(_)),
            via: options.via.clone(),
            fee_limit_msat: options.max_fee_msat(amount_msat),
        })
    }

    /// What is in its way, by all that the engine knows and the last survey of the daemons.
    pub(super) fn obstacle(&self, engine: &Network) -> Option<PaymentFailure> {
        let payee = self.payee.as_ref()?;
        if self.via.is_empty() {
            return engine.diagnose_payment(&self.payer, payee, self.amount_msat, self.has_invoice);
        }
        let way: Vec<_> =
            [&self.payer].into_iter().chain(&self.via).chain([payee]).cloned().collect();
        engine.diagnose_way(&way, self.amount_msat)
    }

    /// The error for a payment that failed. A payer sees only its own channels and gossip, so
    /// the lab first looks for the cause with what every node knows.
    pub(super) async fn explain(
        self,
        network: &NetworkHandle,
        reported: node::PaymentFailure,
    ) -> ToolError {
        let explained = async {
            Survey::take(network).await?;
            network.engine(move |engine| Ok(self.diagnose(engine, reported))).await
        };
        explained.await.map_or_else(|error| error, payment_error)
    }

    /// As [`explain`](Self::explain), for a payment that the ledger has under `payment_hash`. The
    /// cause of a daemon's is kept there too.
    pub(super) async fn explain_recorded(
        self,
        network: &NetworkHandle,
        reported: node::PaymentFailure,
        payment_hash: Option<String>,
    ) -> ToolError {
        let explained = async {
            Survey::take(network).await?;
            let recorded = network.step(move |txn| {
                let is_refused_by_payee = reported.kind == FailureKind::RefusedByPayee;
                let failure = self.diagnose(&txn.state.engine, reported);
                let site = self.site_of(&txn.state, &failure, is_refused_by_payee);
                let engine = &mut txn.state.engine;
                let hash = payment_hash.unwrap_or_default();
                engine.record_outside_failure(&self.payer, &hash, failure.clone(), site.clone());
                let error = as_listed_payment(payment_error(failure));
                let index = engine.latest_payment(&self.payer, &hash);
                let site = site.or_else(|| engine.failure_site(index?));
                Ok(with_failure_site(error, engine, site.as_ref()))
            });
            recorded.await
        };
        explained.await.unwrap_or_else(|error| error)
    }

    /// The place that is to blame for a failure that [`diagnose`](Self::diagnose) has found.
    fn site_of(
        &self,
        state: &State,
        failure: &PaymentFailure,
        is_refused_by_payee: bool,
    ) -> Option<FailureSite> {
        let at = |name: &str, point| {
            Some(FailureSite { pubkey: state.pubkey_of(state.spec.find(None, name).ok()?)?, point })
        };
        let Self { payer, payee, via, amount_msat, has_invoice, .. } = self;
        match failure {
            _ if is_refused_by_payee => at(payee.as_ref()?, None),
            PaymentFailure::NotEnoughOutbound { channels, .. } => {
                let fullest = channels.first()?;
                at(&fullest.from, Some(fullest.point.clone()))
            }
            PaymentFailure::NoRoute(_) => {
                let payee = payee.as_ref()?;
                state
                    .engine
                    .nearest_route(payer, payee, via, *amount_msat, *has_invoice)?
                    .blocked_at
            }
            _ => None,
        }
    }

    fn diagnose(&self, engine: &Network, reported: node::PaymentFailure) -> PaymentFailure {
        let found = self.obstacle(engine).filter(|_| reported.kind != FailureKind::RefusedByPayee);
        found.unwrap_or_else(|| {
            let named = |word: &str| {
                let key = word.trim_matches(|it: char| !it.is_ascii_hexdigit());
                let name = members::is_pubkey(key).then(|| engine.name_of_key(key)).flatten();
                name.map_or_else(|| word.to_owned(), |name| word.replace(key, name))
            };
            let cause = reported.cause.split(' ').map(named).collect::<Vec<_>>().join(" ");
            match reported.kind {
                FailureKind::NoRoute | FailureKind::NotEnoughOutbound => {
                    let limit = self.fee_limit_msat;
                    PaymentFailure::NoRoute(format!("{cause}, with a fee limit of {limit} msat"))
                }
                FailureKind::RefusedByPayee | FailureKind::TurnedBack => {
                    PaymentFailure::TurnedBack(cause)
                }
            }
        })
    }
}
