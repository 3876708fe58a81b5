//! Payments, their routes and their custom records, as results show them.

use hawser_nodes::node::CustomRecords;
use hawser_regtest::{Hop, Payment};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amounts::in_words;

/// Where a payment stands. Pending is neither paid nor failed yet.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum PaymentStatus {
    Pending,
    Succeeded,
    Failed,
}

impl From<hawser_regtest::PaymentStatus> for PaymentStatus {
    fn from(status: hawser_regtest::PaymentStatus) -> Self {
        match status {
            hawser_regtest::PaymentStatus::Succeeded => Self::Succeeded,
            hawser_regtest::PaymentStatus::Failed => Self::Failed,
            _ => Self::Pending,
        }
    }
}

/// A payment. A node that is not of the network goes by its public key.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Payment")]
pub(super) struct PaymentView {
    status: PaymentStatus,
    from_node: String,
    to_node: String,
    /// The payee's public key.
    destination: String,
    /// What the payee receives.
    amount_msat: u64,
    /// What the nodes on the way keep.
    fee_msat: u64,
    payment_hash: Option<String>,
    /// The proof of payment, once it has succeeded.
    preimage: Option<String>,
    /// In Unix seconds, by the network's clock.
    sent_at: u64,
    /// The hops of each part. Empty if the payer does not tell.
    route: Vec<Vec<HopView>>,
}

/// One channel of a route.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Hop")]
pub(super) struct HopView {
    /// The node that it reaches.
    node: String,
    channel_point: Option<String>,
    /// What passes through the channel.
    amount_msat: u64,
    /// What that node keeps for passing it on.
    fee_msat: u64,
}

impl From<Payment> for PaymentView {
    fn from(payment: Payment) -> Self {
        Self {
            status: payment.status.into(),
            from_node: payment.payer,
            to_node: payment.payee,
            destination: payment.destination,
            amount_msat: payment.amount_msat,
            fee_msat: payment.fee_msat,
            payment_hash: payment.payment_hash,
            preimage: payment.preimage,
            sent_at: payment.sent_at,
            route: route_view(payment.parts),
        }
    }
}

pub(super) fn route_view(parts: Vec<Vec<Hop>>) -> Vec<Vec<HopView>> {
    let view = |hop: Hop| HopView {
        node: hop.node,
        channel_point: Some(hop.point).filter(|point| !point.is_empty()),
        amount_msat: hop.amount_msat,
        fee_msat: hop.fee_msat,
    };
    parts.into_iter().map(|part| part.into_iter().map(view).collect()).collect()
}

/// "alice → bob → carol", for each part.
pub(super) fn describe_route(payer: &str, parts: &[Vec<Hop>]) -> String {
    let one =
        |part: &Vec<Hop>| part.iter().fold(payer.to_owned(), |way, hop| way + " → " + &hop.node);
    parts.iter().map(one).collect::<Vec<_>>().join(", ")
}

/// "Paid 5 sats: alice → bob."
pub(super) fn describe_payment(payment: &Payment) -> String {
    let is_paid = PaymentStatus::from(payment.status) == PaymentStatus::Succeeded;
    let verb = if is_paid { "Paid" } else { "Pending" };
    let way = match payment.parts.is_empty() {
        true => format!("from {} to {}", payment.payer, payment.payee),
        false => describe_route(&payment.payer, &payment.parts),
    };
    format!("{verb} {}: {way}.", in_words(payment.amount_msat))
}

/// A record for the payee in a payment's onion.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct CustomRecord {
    /// 65536 or more.
    #[serde(rename = "type")]
    pub(super) kind: u64,
    /// In hex.
    pub(super) value: String,
}

impl CustomRecord {
    /// The records for a result, unless there are none.
    pub(super) fn list(records: CustomRecords) -> Option<Vec<Self>> {
        let record = |(kind, value)| Self { kind, value: hex::encode::<Vec<u8>>(value) };
        (!records.is_empty()).then(|| records.into_iter().map(record).collect())
    }
}
