//! What a node asks for forwarding, what it has forwarded, and what that has earned it.

use std::collections::{HashMap, HashSet};

use bitcoin::OutPoint;
use hawser_regtest::detail::{Edge, EdgePolicy};
use hawser_regtest::{Network, PolicyChange};

use super::graph::{known_edges_of, own_key};
use crate::LightningNode;
use crate::lnd::messages::fees::{
    ChannelFeeReport, FailedUpdate, FeeReportResponse, ForwardingEvent, ForwardingHistoryRequest,
    ForwardingHistoryResponse, InboundFee, PolicyScope, PolicyUpdateRequest, PolicyUpdateResponse,
    UpdateFailure,
};
use crate::lnd::messages::info::Empty;
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::permissions::{OFFCHAIN_READ, OFFCHAIN_WRITE};
use crate::lnd::status::{Status, refuse_if};

const LND_LEAST_CLTV_DELTA: u32 = 18;
const LDK_LEAST_CLTV_DELTA: u16 = 48;
const MILLION: f64 = 1e6;
const DAY_SECONDS: u64 = 24 * 60 * 60;
const NANOS_PER_SECOND: u64 = 1_000_000_000;
const DEFAULT_EVENTS: usize = 100;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/UpdateChannelPolicy",
        &[Post("/v1/chanpolicy")],
        &[OFFCHAIN_WRITE],
        update_channel_policy,
    );
    methods.unary("lnrpc.Lightning/FeeReport", &[Get("/v1/fees")], &[OFFCHAIN_READ], fee_report);
    methods.unary(
        "lnrpc.Lightning/ForwardingHistory",
        &[Post("/v1/switch")],
        &[OFFCHAIN_READ],
        forwarding_history,
    );
}

/// A node's ready channels, each with the node's own policy.
fn own_policies(engine: &Network, name: &str) -> Result<Vec<(Edge, EdgePolicy)>, Status> {
    let key = own_key(engine, name)?;
    let edges = known_edges_of(engine, name, &key)?;
    let policies = edges
        .iter()
        .flat_map(|edges| edges.all())
        .filter_map(|edge| Some((*edge, edge.ends.iter().find(|end| end.pubkey == key)?.policy?)));
    Ok(policies.collect())
}

/// One part of a forwarding fee, which gossip holds in 32 bits.
pub(super) fn fee_part(name: &str, value: impl TryInto<u32>) -> Result<u32, Status> {
    value.try_into().map_err(|_| Status::unknown(format!("{name} must be from 0 to {}", u32::MAX)))
}

fn policy_change(request: &PolicyUpdateRequest) -> Result<PolicyChange, Status> {
    let rate = request.fee_rate;
    let fee_rate_ppm = if rate == 0.0 {
        request.fee_rate_ppm
    } else if request.fee_rate_ppm != 0 {
        let message = "cannot set both FeeRate and FeeRatePpm at the same time";
        return Err(Status::invalid_argument(message));
    } else if rate >= 1.0 / MILLION {
        fee_part("the fee rate in millionths", (rate * MILLION).round() as u64)?
    } else {
        let message = format!("fee rate of {rate} is too small, min fee rate is 1e-06");
        return Err(Status::unknown(message));
    };
    let delta = request.time_lock_delta;
    let out_of_range =
        |fault: String| Status::unknown(format!("time lock delta of {delta} is too {fault}"));
    if delta < LND_LEAST_CLTV_DELTA {
        return Err(out_of_range(format!("small, minimum supported is {LND_LEAST_CLTV_DELTA}")));
    }
    let cltv_delta = u16::try_from(delta)
        .map_err(|_| out_of_range(format!("big, maximum supported is {}", u16::MAX)))?;
    refuse_if(cltv_delta < LDK_LEAST_CLTV_DELTA, "a time lock delta under 48")?;
    refuse_if(request.inbound_fee != InboundFee::default(), "inbound fees")?;

    let mut change = PolicyChange::default();
    change.base_fee_msat = Some(fee_part("base_fee_msat", request.base_fee_msat)?);
    change.fee_rate_ppm = Some(fee_rate_ppm);
    change.cltv_delta = Some(cltv_delta);
    Ok(change)
}

async fn update_channel_policy(
    node: LightningNode,
    request: PolicyUpdateRequest,
) -> Result<PolicyUpdateResponse, Status> {
    let point = match &request.scope {
        Some(PolicyScope::Global(_)) => None,
        Some(PolicyScope::Channel(point)) => Some(point.parse()?),
        None => return Err(Status::unknown("unknown scope: <nil>")),
    };
    let change = policy_change(&request)?;
    let updated = node.run(move |engine, name| {
        let mut policies = own_policies(engine, name)?;
        policies.retain(|(edge, _)| point.is_none_or(|point| edge.point == point));
        if let (Some(point), []) = (point, &policies[..]) {
            return Ok(PolicyUpdateResponse {
                failed_updates: vec![failure(engine, name, point)?],
            });
        }
        // Clients send back the limits that they have read, so only a change is refused.
        let changes_limits = policies.iter().any(|(_, policy)| {
            ![0, policy.htlc_maximum_msat].contains(&request.max_htlc_msat)
                || (request.min_htlc_msat_specified
                    && request.min_htlc_msat != policy.htlc_minimum_msat)
        });
        refuse_if(changes_limits, "changing the HTLC limits of a channel")?;
        engine.set_policy(name, point.map(|point| point.to_string()).as_deref(), change)?;
        Ok(PolicyUpdateResponse::default())
    });
    updated.await?
}

/// Why a channel that is not ready keeps its policy.
fn failure(engine: &Network, name: &str, point: OutPoint) -> Result<FailedUpdate, Status> {
    let is_pending = engine.open_channels(name)?.iter().any(|channel| channel.point == point);
    let (reason, error) = match is_pending {
        true => (UpdateFailure::UpdateFailurePending, "not yet confirmed"),
        false => (UpdateFailure::UpdateFailureNotFound, "not found"),
    };
    Ok(FailedUpdate { outpoint: point.into(), reason, update_error: error.into() })
}

async fn fee_report(node: LightningNode, _: Empty) -> Result<FeeReportResponse, Status> {
    let report = node.run(|engine, name| {
        let fees = own_policies(engine, name)?.into_iter().map(|(edge, policy)| ChannelFeeReport {
            chan_id: edge.id,
            channel_point: edge.point.to_string(),
            base_fee_msat: policy.base_fee_msat.into(),
            fee_per_mil: policy.fee_rate_ppm.into(),
            fee_rate: f64::from(policy.fee_rate_ppm) / MILLION,
            ..ChannelFeeReport::default()
        });
        let forwards = engine.forwards(name)?;
        let [day_fee_sum, week_fee_sum, month_fee_sum] = [1, 7, 30].map(|days| {
            let since = engine.now().saturating_sub(days * DAY_SECONDS);
            let recent = forwards.iter().filter(|it| it.time_ns / NANOS_PER_SECOND >= since);
            recent.map(|forward| forward.fee_msat).fold(0, u64::saturating_add) / 1000
        });
        Ok(FeeReportResponse {
            channel_fees: fees.collect(),
            day_fee_sum,
            week_fee_sum,
            month_fee_sum,
        })
    });
    report.await?
}

async fn forwarding_history(
    node: LightningNode,
    request: ForwardingHistoryRequest,
) -> Result<ForwardingHistoryResponse, Status> {
    node.run(move |engine, name| forwards_matching(engine, name, &request)).await?
}

fn forwards_matching(
    engine: &Network,
    name: &str,
    request: &ForwardingHistoryRequest,
) -> Result<ForwardingHistoryResponse, Status> {
    let channels = engine.known_channels(name)?;
    let id_of = |point: &OutPoint| channels.get(point).and_then(|it| it.id).unwrap_or(0);
    let looked_up = channels.iter().filter(|_| request.peer_alias_lookup);
    let aliases: HashMap<_, _> =
        looked_up.map(|(point, channel)| (point, engine.graph_node(channel.peer).alias)).collect();
    let alias_on = |point: &OutPoint| aliases.get(point).cloned().unwrap_or_default();

    let end_time = if request.end_time == 0 { u64::MAX } else { request.end_time };
    let [start_ns, end_ns] =
        [request.start_time, end_time].map(|it| it.saturating_mul(NANOS_PER_SECOND));
    let [incoming, outgoing] = [&request.incoming_chan_ids, &request.outgoing_chan_ids]
        .map(|ids| ids.iter().copied().collect::<HashSet<u64>>());
    let allows =
        |ids: &HashSet<u64>, point: &OutPoint| ids.is_empty() || ids.contains(&id_of(point));
    let matching = engine.forwards(name)?.iter().filter(|forward| {
        (start_ns..=end_ns).contains(&forward.time_ns)
            && allows(&incoming, &forward.incoming)
            && allows(&outgoing, &forward.outgoing)
    });
    let most = Some(request.num_max_events as usize).filter(|it| *it > 0).unwrap_or(DEFAULT_EVENTS);
    let page = matching.skip(request.index_offset as usize).take(most);
    let events = page.map(|forward| ForwardingEvent {
        timestamp: forward.time_ns / NANOS_PER_SECOND,
        timestamp_ns: forward.time_ns,
        chan_id_in: id_of(&forward.incoming),
        chan_id_out: id_of(&forward.outgoing),
        amt_in: forward.incoming_msat() / 1000,
        amt_in_msat: forward.incoming_msat(),
        amt_out: forward.amount_msat / 1000,
        amt_out_msat: forward.amount_msat,
        fee: forward.fee_msat / 1000,
        fee_msat: forward.fee_msat,
        peer_alias_in: alias_on(&forward.incoming),
        peer_alias_out: alias_on(&forward.outgoing),
        ..ForwardingEvent::default()
    });
    let forwarding_events: Vec<_> = events.collect();
    let last_offset_index = request.index_offset.saturating_add(forwarding_events.len() as u32);
    Ok(ForwardingHistoryResponse { forwarding_events, last_offset_index })
}
