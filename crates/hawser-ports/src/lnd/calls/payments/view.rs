//! The engine's payments and routes in LND's form.

use hawser_nodes::node::KEYSEND_RECORD;
use hawser_regtest::view::ChainView;
use hawser_regtest::{self as engine, FailedHop, HopFailure, Network, RouteHintHop};

use crate::lnd::calls::arguments::bytes_of;
use crate::lnd::messages::payments::{
    Failure, FailureCode, HtlcAttempt, HtlcStatus, Payment, PaymentFailureReason, PaymentStatus,
};
use crate::lnd::messages::routes::{Hop, HopHint, MppRecord, Route, RouteHint};
use crate::lnd::status::Status;

/// Attempt ids leave room for this many parts of each payment.
const MOST_PARTS: u64 = 16;

/// What LND gives as the preimage of a payment that has none.
fn no_preimage() -> String {
    "0".repeat(64)
}

fn nanoseconds(unix_seconds: u64) -> i64 {
    (unix_seconds as i64).saturating_mul(1_000_000_000)
}

/// The payment at `index` of the engine's ledger, which the node called `name` has sent.
pub(super) fn payment_view(engine: &Network, name: &str, index: usize) -> Result<Payment, Status> {
    let position = engine.payments_of(name)?.binary_search(&index).ok();
    let (position, payment) = (position.zip(engine.payments().get(index)))
        .ok_or_else(|| Status::not_found("payment isn't initiated"))?;
    let payment_index = position as u64 + 1;
    let status = match payment.status {
        engine::PaymentStatus::Succeeded => PaymentStatus::Succeeded,
        engine::PaymentStatus::Failed => PaymentStatus::Failed,
        _ => PaymentStatus::InFlight,
    };
    let fee_msat = if status == PaymentStatus::Succeeded { payment.fee_msat as i64 } else { 0 };
    let value_msat = payment.amount_msat as i64;
    let attempts = (payment_index * MOST_PARTS..).zip(&payment.parts);
    Ok(Payment {
        payment_hash: payment.payment_hash.clone().unwrap_or_default(),
        payment_preimage: payment.preimage.clone().unwrap_or_else(no_preimage),
        payment_request: payment.invoice.clone().unwrap_or_default(),
        value: value_msat / 1000,
        value_sat: value_msat / 1000,
        value_msat,
        fee: fee_msat / 1000,
        fee_sat: fee_msat / 1000,
        fee_msat,
        creation_date: payment.sent_at as i64,
        creation_time_ns: nanoseconds(payment.sent_at),
        status,
        htlcs: attempts.map(|(id, hops)| attempt_view(engine, payment, id, hops)).collect(),
        payment_index,
        failure_reason: match (status, payment.failed_hop.map(|hop| hop.kind)) {
            (PaymentStatus::Failed, Some(HopFailure::RefusedByPayee)) => {
                PaymentFailureReason::FailureReasonIncorrectPaymentDetails
            }
            (PaymentStatus::Failed, Some(HopFailure::PayerLacksFunds)) => {
                PaymentFailureReason::FailureReasonInsufficientBalance
            }
            (PaymentStatus::Failed, _) => PaymentFailureReason::FailureReasonNoRoute,
            _ => PaymentFailureReason::FailureReasonNone,
        },
        first_hop_custom_records: Default::default(),
    })
}

/// A payment as it was before its first attempt, which is the first that LND tells of it.
pub(super) fn as_first_sent(payment: &Payment) -> Payment {
    Payment {
        status: PaymentStatus::InFlight,
        payment_preimage: no_preimage(),
        fee: 0,
        fee_sat: 0,
        fee_msat: 0,
        htlcs: Vec::new(),
        failure_reason: PaymentFailureReason::FailureReasonNone,
        ..payment.clone()
    }
}

fn attempt_view(
    engine: &Network,
    payment: &engine::Payment,
    attempt_id: u64,
    hops: &[engine::Hop],
) -> HtlcAttempt {
    let mut route = route_view(engine, hops);
    if let Some(last) = route.hops.last_mut() {
        last.custom_records = payment.custom_records.clone();
        if let Some(preimage) = payment.preimage.as_deref().filter(|_| payment.is_keysend) {
            last.custom_records.insert(KEYSEND_RECORD, bytes_of(Some(preimage)));
        }
        last.mpp_record = payment.payment_secret.as_deref().map(|secret| MppRecord {
            payment_addr: bytes_of(Some(secret)),
            total_amt_msat: payment.amount_msat as i64,
        });
    }
    let (status, failure) = match payment.status {
        engine::PaymentStatus::Succeeded => (HtlcStatus::Succeeded, None),
        engine::PaymentStatus::Failed => {
            (HtlcStatus::Failed, Some(failure_view(payment.failed_hop)))
        }
        _ => (HtlcStatus::InFlight, None),
    };
    HtlcAttempt {
        attempt_id,
        status,
        route: Some(route),
        attempt_time_ns: nanoseconds(payment.sent_at),
        resolve_time_ns: match status {
            HtlcStatus::InFlight => 0,
            _ => nanoseconds(payment.ended_at.unwrap_or(payment.sent_at)),
        },
        failure,
        preimage: bytes_of(payment.preimage.as_deref()),
    }
}

/// The attempt along `route` of a payment that the engine knew would fail, and so did not send.
pub(super) fn unsent_attempt(payment: &Payment, route: Route) -> HtlcAttempt {
    let failed_hop = match payment.failure_reason {
        PaymentFailureReason::FailureReasonIncorrectPaymentDetails => {
            FailedHop { position: route.hops.len(), kind: HopFailure::RefusedByPayee }
        }
        _ => FailedHop { position: 0, kind: HopFailure::Channel },
    };
    HtlcAttempt {
        attempt_id: payment.payment_index * MOST_PARTS,
        status: HtlcStatus::Failed,
        route: Some(route),
        attempt_time_ns: payment.creation_time_ns,
        resolve_time_ns: payment.creation_time_ns,
        failure: Some(failure_view(Some(failed_hop))),
        preimage: Vec::new(),
    }
}

fn failure_view(hop: Option<FailedHop>) -> Failure {
    let code = match hop.map(|hop| hop.kind) {
        Some(HopFailure::Channel | HopFailure::PayerLacksFunds) => {
            FailureCode::TemporaryChannelFailure
        }
        Some(HopFailure::UnknownChannel) => FailureCode::UnknownNextPeer,
        Some(HopFailure::Node) => FailureCode::TemporaryNodeFailure,
        Some(HopFailure::RefusedByPayee) => FailureCode::IncorrectOrUnknownPaymentDetails,
        Some(HopFailure::Incomplete) => FailureCode::MppTimeout,
        Some(HopFailure::AmountBelowMinimum) => FailureCode::AmountBelowMinimum,
        Some(HopFailure::FeeInsufficient) => FailureCode::FeeInsufficient,
        Some(HopFailure::IncorrectExpiry) => FailureCode::IncorrectCltvExpiry,
        Some(HopFailure::ExpiryTooSoon) => FailureCode::ExpiryTooSoon,
        Some(HopFailure::ExpiryTooFar) => FailureCode::ExpiryTooFar,
        Some(HopFailure::ChannelDisabled) => FailureCode::ChannelDisabled,
        Some(HopFailure::Unknown) | None => FailureCode::UnknownFailure,
    };
    let failure_source_index = hop.map_or(0, |hop| hop.position as u32);
    Failure { code, failure_source_index, ..Failure::default() }
}

pub(super) fn route_view(engine: &Network, hops: &[engine::Hop]) -> Route {
    let (Some(first), Some(last)) = (hops.first(), hops.last()) else { return Route::default() };
    let chain = ChainView::of(engine);
    // The engine's hop says what enters its channel, and LND's what its node passes on.
    let onward = hops.iter().skip(1).chain([last]);
    let hop_view = |(hop, next): (&engine::Hop, &engine::Hop)| {
        let funding = hop.point.parse().ok().and_then(|point| chain.output(&point));
        Hop {
            chan_id: hop.short_id.unwrap_or(0),
            chan_capacity: funding.map_or(hop.amount_msat / 1000, |it| it.value.to_sat()) as i64,
            amt_to_forward: (next.amount_msat / 1000) as i64,
            amt_to_forward_msat: next.amount_msat as i64,
            fee: (hop.fee_msat / 1000) as i64,
            fee_msat: hop.fee_msat as i64,
            expiry: next.expiry_height.unwrap_or(0),
            pub_key: hop
                .pubkey
                .clone()
                .or_else(|| engine.pubkey(&hop.node).ok())
                .unwrap_or_default(),
            tlv_payload: true,
            ..Hop::default()
        }
    };
    let fees_msat = first.amount_msat.saturating_sub(last.amount_msat) as i64;
    Route {
        total_time_lock: first.expiry_height.unwrap_or(0),
        total_fees: fees_msat / 1000,
        total_fees_msat: fees_msat,
        total_amt: (first.amount_msat / 1000) as i64,
        total_amt_msat: first.amount_msat as i64,
        first_hop_amount_msat: first.amount_msat as i64,
        hops: hops.iter().zip(onward).map(hop_view).collect(),
        custom_channel_data: Vec::new(),
    }
}

pub(in crate::lnd::calls) fn hints_view(hints: &[Vec<RouteHintHop>]) -> Vec<RouteHint> {
    let hop_view = |hop: &RouteHintHop| HopHint {
        node_id: hop.pubkey.clone(),
        chan_id: hop.short_id,
        fee_base_msat: hop.base_fee_msat,
        fee_proportional_millionths: hop.fee_rate_ppm,
        cltv_expiry_delta: hop.cltv_delta.into(),
    };
    hints.iter().map(|hops| RouteHint { hop_hints: hops.iter().map(hop_view).collect() }).collect()
}
