//! A payment that is to be made, and why it cannot be or was not.

use hawser_core::ToolError;
use hawser_nodes::node::{self, FailureKind, PaymentOptions, PaymentTarget};
use hawser_nodes::spec::NodeSpec;
use hawser_regtest::{Network, PaymentFailure};

use super::members;
use super::survey::Survey;
use crate::errors::payment_error;
use crate::executor::NetworkHandle;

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
