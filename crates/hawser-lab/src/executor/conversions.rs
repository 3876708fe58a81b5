//! The engine's records as the node interface gives them.

use hawser_nodes::node::{
    Balance, Channel, ChannelStatus, FailureKind, Hop, NodeInfo, Payment, PaymentFailure,
    PaymentStatus, Route,
};
use hawser_regtest as engine;

pub(super) fn info_of(info: engine::NodeInfo) -> NodeInfo {
    let engine::NodeInfo { pubkey, alias, is_synced, height, .. } = info;
    NodeInfo { pubkey, alias, is_synced, height }
}

pub(super) fn balance_of(balance: engine::Balance) -> Balance {
    let confirmed = balance.confirmed_sats;
    Balance { confirmed, unconfirmed: balance.spendable_sats() - confirmed }
}

/// A built-in node's channel, seen from that node.
pub(crate) fn channel_of(channel: engine::Channel) -> Channel {
    Channel {
        point: channel.point,
        id: None,
        short_id: channel.short_id,
        peer: channel.peer_pubkey,
        status: match channel.state {
            engine::ChannelState::Opening => ChannelStatus::Opening,
            engine::ChannelState::Open => ChannelStatus::Open,
            engine::ChannelState::WaitingToClose => ChannelStatus::WaitingToClose,
            engine::ChannelState::ForceClosing => ChannelStatus::ForceClosing,
            _ => ChannelStatus::Closing,
        },
        is_active: channel.is_active,
        is_private: channel.is_private,
        capacity: channel.capacity_sats,
        local: channel.local_msat / 1000,
        remote: channel.remote_msat / 1000,
        spendable: Some(channel.spendable_msat / 1000),
        pending_sats: channel.pending_msat.div_ceil(1000),
        waiting_for: channel.waiting_for,
        blocks_left: channel.blocks_left,
        assets: None,
    }
}

pub(super) fn route_of(parts: &[Vec<engine::Hop>]) -> Route {
    let hop_of = |hop: &engine::Hop| Hop {
        node: hop.node.clone(),
        channel_point: Some(hop.point.clone()).filter(|point| !point.is_empty()),
        short_id: None,
        amount_msat: Some(hop.amount_msat),
        fee_msat: Some(hop.fee_msat),
    };
    parts.iter().map(|part| part.iter().map(hop_of).collect()).collect()
}

/// The payment at `index` in the engine's ledger.
pub(super) fn payment_at(engine: &engine::Network, index: usize) -> Option<Payment> {
    let payment = engine.payments().get(index)?;
    let status = match (payment.status, &payment.preimage) {
        (engine::PaymentStatus::Failed, _) => {
            PaymentStatus::Failed(failure_of(engine.payment_failure(index)))
        }
        (_, Some(preimage)) => PaymentStatus::Succeeded { preimage: preimage.clone() },
        (_, None) => PaymentStatus::Pending,
    };
    Some(Payment {
        status,
        payment_hash: payment.payment_hash.clone(),
        destination: Some(payment.destination.clone()),
        amount_msat: payment.amount_msat,
        fee_msat: payment.fee_msat,
        route: route_of(&payment.parts),
        sent_at: payment.sent_at,
    })
}

fn failure_of(failure: Option<engine::PaymentFailure>) -> PaymentFailure {
    let (kind, cause) = match failure {
        Some(engine::PaymentFailure::TurnedBack(cause)) => (FailureKind::TurnedBack, cause),
        Some(engine::PaymentFailure::NoRoute(cause)) => (FailureKind::NoRoute, cause),
        Some(engine::PaymentFailure::Cancelled) => {
            (FailureKind::RefusedByPayee, "the payee has cancelled the invoice".into())
        }
        Some(other) => (FailureKind::TurnedBack, other.to_string().trim_end_matches('.').into()),
        None => (FailureKind::TurnedBack, "the cause is not known".into()),
    };
    PaymentFailure { kind, cause }
}
