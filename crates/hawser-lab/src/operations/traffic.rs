//! Random payments.

use std::collections::BTreeMap;

use hawser_core::ToolError;
use hawser_nodes::limits;
use hawser_nodes::node::{Capability, PaymentOptions, PaymentTarget};
use hawser_regtest::{Payment, PaymentStatus};

use super::survey::Survey;
use super::{members, payments};
use crate::errors::payment_failure_reason;
use crate::executor::NetworkHandle;
use crate::seeded::Seeded;

/// The payments to try.
pub(crate) struct TrafficPlan {
    pub(crate) payments: u32,
    pub(crate) min_sats: u64,
    pub(crate) max_sats: u64,
    /// The same seed tries the same payments.
    pub(crate) seed: u64,
}

/// What came of some payments. Only those that succeeded count towards amounts and fees.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) succeeded: u32,
    /// Still under way when their payers stopped waiting.
    pub(crate) pending: u32,
    pub(crate) sats_delivered: u64,
    /// By the node that earned them.
    pub(crate) fees_msat: BTreeMap<String, u64>,
    /// Paid by nodes that do not tell their routes.
    pub(crate) unattributed_fees_msat: u64,
    /// By reason.
    pub(crate) failures: BTreeMap<String, Failures>,
}

/// The payments that failed for one reason.
pub(crate) struct Failures {
    pub(crate) count: u32,
    /// The first one's message.
    pub(crate) example: String,
}

impl Tally {
    pub(crate) fn failed(&self) -> u32 {
        self.failures.values().map(|failures| failures.count).sum()
    }

    /// Counts one payment. An error that is no payment's failure ends the traffic.
    fn add(&mut self, outcome: Result<Payment, ToolError>) -> Result<(), ToolError> {
        match outcome {
            Ok(payment) if payment.status == PaymentStatus::Succeeded => self.add_success(payment),
            Ok(_) => self.pending += 1,
            Err(error) => {
                let Some(reason) = payment_failure_reason(&error) else { return Err(error) };
                let entry = self.failures.entry(reason.to_owned());
                entry.or_insert(Failures { count: 0, example: error.message }).count += 1;
            }
        }
        Ok(())
    }

    fn add_success(&mut self, payment: Payment) {
        self.succeeded += 1;
        self.sats_delivered += payment.amount_msat / 1000;
        if payment.parts.is_empty() {
            self.unattributed_fees_msat += payment.fee_msat;
        }
        for hop in payment.parts.into_iter().flatten().filter(|hop| hop.fee_msat > 0) {
            *self.fees_msat.entry(hop.node).or_default() += hop.fee_msat;
        }
    }
}

/// Sends keysends between random pairs of running nodes, one after another.
pub(crate) async fn simulate(
    network: &NetworkHandle,
    plan: &TrafficPlan,
) -> Result<Tally, ToolError> {
    limits::PAYMENTS_PER_CALL.check(plan.payments)?;
    let spread = (plan.max_sats.checked_sub(plan.min_sats))
        .ok_or_else(|| ToolError::validation("maxAmount is below minAmount."))?;
    let nodes = participants(network).await?;
    let mut random = Seeded(plan.seed);
    let mut tally = Tally::default();
    network.progress().add_steps(plan.payments.into());
    for tried in 1..=plan.payments {
        let from = random.index(nodes.len());
        let to = (from + 1 + random.index(nodes.len() - 1)) % nodes.len();
        let sats = plan.min_sats + random.below(spread + 1);
        let keysend = payments::keysend_to(network, &nodes[to], payments::to_msat(sats)?).await?;
        let (target, options) = (PaymentTarget::Keysend(keysend), PaymentOptions::default());
        let counted = tally.add(payments::pay(network, &nodes[from], &target, &options).await);
        if let Err(error) = counted.and_then(|()| network.progress().advance(1, "Paying")) {
            let done = format!("{} of the first {tried} payments succeeded", tally.succeeded);
            return Err(network.unfinished(done, error));
        }
    }
    Ok(tally)
}

/// The running nodes that can send a keysend. A daemon with no channel is left out, so that
/// adding one to a network does not change which payments a seed tries.
async fn participants(network: &NetworkHandle) -> Result<Vec<String>, ToolError> {
    let survey = Survey::take(network).await?;
    let has_no_channel = |name: &str| {
        let mut daemons = survey.daemons.iter();
        daemons.any(|(it, channels)| it.name == name && channels.as_ref().is_none_or(Vec::is_empty))
    };
    let spec = network.spec();
    let mut names = Vec::new();
    for node in members::running(&spec).filter(|node| !has_no_channel(&node.name)) {
        if network.driver(node)?.supports(Capability::Keysend) {
            names.push(node.name.clone());
        }
    }
    if names.len() < 2 {
        return Err(ToolError::invalid_state(
            "Traffic needs two running nodes that can send a keysend.",
        )
        .hint("A daemon takes part once it has a channel."));
    }
    Ok(names)
}
