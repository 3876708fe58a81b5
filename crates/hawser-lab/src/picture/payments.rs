//! Payments as they are drawn: with their routes, and where they wait or failed.

use hawser_regtest as engine;
use hawser_regtest::detail::FailureSite;
use schemars::JsonSchema;
use serde::Serialize;

use super::Channel;
use crate::network::refusals::{Refusal, RefusedPayment};

const LATEST_PAYMENTS: usize = 30;

/// A payment. Its nodes have their present names, and one that is not of the network its key.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DrawnPayment")]
pub(super) struct Payment {
    /// Its place among all the network's payments, or among the refused ones, from 0.
    number: usize,
    /// For a refused one: how many payments the network had then.
    after: Option<usize>,
    /// `succeeded`, `pending` or `failed`.
    status: String,
    from: String,
    pub(super) to: String,
    amount_msat: u64,
    fee_msat: u64,
    sent_at: u64,
    /// The channel points of each part, from the payer on. A refused one has the nearest route.
    route: Vec<Vec<String>>,
    /// The node that each of those channels leads to.
    stops: Vec<Vec<String>>,
    /// Why it failed, where that is known.
    failure: Option<Failure>,
    /// While it is pending: the node that holds or stalls it.
    pub(super) waits_at: Option<String>,
    /// While it is pending.
    pub(super) payment_hash: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct Failure {
    /// Such as `no_route`, as in a failed call's `details`.
    reason: String,
    /// The cause, with the names that nodes had then.
    message: String,
    /// Where it failed.
    node: Option<String>,
    /// The channel at fault, if one is.
    channel_point: Option<String>,
}

impl Failure {
    fn new(
        engine: &engine::Network,
        reason: &str,
        message: String,
        site: Option<FailureSite>,
    ) -> Self {
        let name = |key: &str| engine.name_of_key(key).unwrap_or(key).to_owned();
        Self {
            reason: reason.to_owned(),
            message,
            node: site.as_ref().map(|site| name(&site.pubkey)),
            channel_point: site.and_then(|site| site.point),
        }
    }
}

impl Payment {
    /// The network's latest payments, newest first.
    pub(super) fn latest(engine: &engine::Network) -> Vec<Self> {
        let recorded = |(number, payment)| Self {
            failure: engine.payment_failure(number).map(|it| {
                Failure::new(engine, it.reason(), it.to_string(), engine.failure_site(number))
            }),
            ..Self::new(engine, number, payment)
        };
        engine.payments().iter().enumerate().rev().take(LATEST_PAYMENTS).map(recorded).collect()
    }

    pub(super) fn refused(engine: &engine::Network, refused: &RefusedPayment) -> Self {
        let Refusal { payment, after, reason, message } = &refused.refusal;
        Self {
            after: Some(*after),
            failure: Some(Failure::new(engine, reason, message.clone(), payment.failed_at.clone())),
            ..Self::new(engine, refused.number, payment)
        }
    }

    fn new(engine: &engine::Network, number: usize, payment: &engine::Payment) -> Self {
        let payment = engine.with_present_names(payment);
        let points = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.point.clone()).collect();
        let nodes = |part: &Vec<engine::Hop>| part.iter().map(|hop| hop.node.clone()).collect();
        let is_pending = payment.status == engine::PaymentStatus::Pending;
        Self {
            number,
            after: None,
            status: match payment.status {
                engine::PaymentStatus::Succeeded => "succeeded",
                engine::PaymentStatus::Failed => "failed",
                _ => "pending",
            }
            .into(),
            amount_msat: payment.amount_msat,
            fee_msat: payment.fee_msat,
            sent_at: payment.sent_at,
            route: payment.parts.iter().map(points).collect(),
            stops: payment.parts.iter().map(nodes).collect(),
            failure: None,
            waits_at: engine.holder_of(&payment).map(str::to_owned),
            payment_hash: payment.payment_hash.filter(|_| is_pending),
            from: payment.payer,
            to: payment.payee,
        }
    }

    /// Finds the channels of a route of which a daemon has named only the nodes.
    pub(super) fn fill_in_route(&mut self, channels: &[Channel]) {
        for (points, stops) in self.route.iter_mut().zip(&self.stops) {
            let senders = std::iter::once(&self.from).chain(stops);
            for (point, hop) in points.iter_mut().zip(senders.zip(stops)) {
                let joins = |channel: &&Channel| {
                    let [one, other] = channel.ends.each_ref().map(|end| &end.node);
                    hop == (one, other) || hop == (other, one)
                };
                if point.is_empty()
                    && let Some(channel) = channels.iter().find(joins)
                {
                    point.clone_from(&channel.point);
                }
            }
        }
    }
}
