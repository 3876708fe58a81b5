//! Finding routes without paying.

use hawser_regtest::{Error, Hop, Network, PaymentRequest};

use super::requests::{RouteOptions, custom, fee_limit_msat, route_limits};
use super::view::route_view;
use crate::LightningNode;
use crate::lnd::calls::arguments::{amount_msat, from_hex, node_key};
use crate::lnd::calls::invoices::decode_invoice;
use crate::lnd::messages::info::Empty;
use crate::lnd::messages::payments::PaymentFailureReason;
use crate::lnd::messages::routes::{
    BuildRouteRequest, BuildRouteResponse, MppRecord, NodePair, QueryRoutesRequest,
    QueryRoutesResponse, Route, RouteFeeRequest, RouteFeeResponse,
};
use crate::lnd::methods::Methods;
use crate::lnd::methods::Route::{Get, Post};
use crate::lnd::permissions::{INFO_READ, OFFCHAIN_READ, OFFCHAIN_WRITE};
use crate::lnd::status::Status;

const NO_PATH: &str = "unable to find a path to destination";
/// What `BuildRoute` carries when it is given no amount, which every usual channel takes.
const SMALLEST_MSAT: u64 = 1_000;

pub(super) fn register(methods: &mut Methods) {
    const QUERY: &str = "/v1/graph/routes/{pub_key}/{amt}";
    let read = &[OFFCHAIN_READ];
    methods.unary(
        "lnrpc.Lightning/QueryRoutes",
        &[Get(QUERY), Post(QUERY)],
        &[INFO_READ],
        query_routes,
    );
    methods.unary("routerrpc.Router/BuildRoute", &[Post("/v2/router/route")], read, build_route);
    methods.unary(
        "routerrpc.Router/EstimateRouteFee",
        &[Post("/v2/router/route/estimatefee")],
        read,
        estimate_fee,
    );
    methods.unary(
        "routerrpc.Router/ResetMissionControl",
        &[Post("/v2/router/mc/reset")],
        &[OFFCHAIN_WRITE],
        reset_mission_control,
    );
}

/// The route of `request` in one part, or `None` if there is none.
fn find(engine: &Network, from: &str, request: PaymentRequest) -> Result<Option<Route>, Status> {
    match engine.find_route(from, request.max_parts(1)) {
        Ok(parts) => Ok(parts.first().map(|hops| unsent_route(engine, hops))),
        Err(Error::Payment(_)) => Ok(None),
        Err(other) => Err(other.into()),
    }
}

/// LND gives a route's first amount only once it has been sent.
fn unsent_route(engine: &Network, hops: &[Hop]) -> Route {
    Route { first_hop_amount_msat: 0, ..route_view(engine, hops) }
}

/// The error for a payment that has no route. LND has other words if the payer lacks the funds.
fn no_path(engine: &Network, from: &str, msat: u64) -> Status {
    let channels = engine.channels(from).unwrap_or_default();
    let spendable_msat: u64 = channels.iter().map(|channel| channel.spendable_msat).sum();
    Status::unknown(if spendable_msat < msat { "insufficient local balance" } else { NO_PATH })
}

async fn query_routes(
    node: LightningNode,
    request: QueryRoutesRequest,
) -> Result<QueryRoutesResponse, Status> {
    let payee = node_key(&from_hex(&request.pub_key)?)?;
    let msat = amount_msat(request.amt, request.amt_msat)?;
    let mut limits = route_limits(RouteOptions {
        outgoing_chan_id: request.outgoing_chan_id,
        outgoing_chan_ids: request.outgoing_chan_ids,
        last_hop_pubkey: request.last_hop_pubkey,
        cltv_limit: request.cltv_limit.into(),
        final_cltv_delta: request.final_cltv_delta,
        route_hints: request.route_hints,
        time_pref: request.time_pref,
    })?;
    let pair = |pair: &NodePair| Ok((node_key(&pair.from)?, node_key(&pair.to)?));
    limits.avoided_pairs = request.ignored_pairs.iter().map(pair).collect::<Result<_, Status>>()?;
    limits.avoided_nodes =
        request.ignored_nodes.iter().map(|key| node_key(key)).collect::<Result<_, _>>()?;
    let payment = PaymentRequest::keysend_msat(&payee, msat)
        .fee_limit_msat(fee_limit_msat(request.fee_limit, msat)?)
        .limits(limits);

    node.survey_daemons().await;
    let found = node.run(move |engine, name| {
        let source = match request.source_pub_key.as_str() {
            "" => name,
            key => (engine.name_of_key(key).filter(|name| engine.is_running(name).is_ok()))
                .ok_or_else(|| Status::unsupported("routes from a node that is not built in"))?,
        };
        find(engine, source, payment)?.ok_or_else(|| no_path(engine, source, msat))
    });
    let mut route = found.await??;
    if let Some(last) = route.hops.last_mut() {
        last.custom_records = custom(&request.dest_custom_records)?;
    }
    // The planner knows the balances.
    Ok(QueryRoutesResponse { routes: vec![route], success_prob: 1.0 })
}

async fn build_route(
    node: LightningNode,
    request: BuildRouteRequest,
) -> Result<BuildRouteResponse, Status> {
    let keys: Vec<_> =
        request.hop_pubkeys.iter().map(|key| node_key(key)).collect::<Result<_, _>>()?;
    let (payee, via) = keys.split_last().ok_or_else(|| Status::unknown("no hops specified"))?;
    let msat =
        Some(amount_msat(0, request.amt_msat)?).filter(|msat| *msat > 0).unwrap_or(SMALLEST_MSAT);
    let limits = route_limits(RouteOptions {
        outgoing_chan_id: request.outgoing_chan_id,
        final_cltv_delta: request.final_cltv_delta,
        ..RouteOptions::default()
    })?;
    let payment = PaymentRequest::keysend_msat(payee, msat)
        .via(via.iter().map(String::as_str))
        .limits(limits);

    node.survey_daemons().await;
    let found = node.run(move |engine, name| find(engine, name, payment)).await??;
    let mut route =
        found.ok_or_else(|| Status::unknown("no matching outgoing channel available"))?;
    if let Some(last) = route.hops.last_mut().filter(|_| !request.payment_addr.is_empty()) {
        last.mpp_record =
            Some(MppRecord { payment_addr: request.payment_addr, total_amt_msat: msat as i64 });
    }
    Ok(BuildRouteResponse { route: Some(route) })
}

async fn estimate_fee(
    node: LightningNode,
    request: RouteFeeRequest,
) -> Result<RouteFeeResponse, Status> {
    node.survey_daemons().await;
    let found = node.run(move |engine, name| {
        if !request.payment_request.is_empty() {
            decode_invoice(engine, &request.payment_request)?;
            return find(engine, name, PaymentRequest::new(&request.payment_request));
        }
        let msat = amount_msat(request.amt_sat, 0)?;
        let payment = PaymentRequest::keysend_msat(&node_key(&request.dest)?, msat);
        // Only for an invoice does LND give a failure in its response.
        find(engine, name, payment)?.map(Some).ok_or_else(|| no_path(engine, name, msat))
    });
    Ok(match found.await?? {
        Some(route) => RouteFeeResponse {
            routing_fee_msat: route.total_fees_msat,
            time_lock_delay: route.total_time_lock.into(),
            failure_reason: PaymentFailureReason::FailureReasonNone,
        },
        None => RouteFeeResponse {
            failure_reason: PaymentFailureReason::FailureReasonNoRoute,
            ..RouteFeeResponse::default()
        },
    })
}

/// A built-in node remembers nothing of earlier failures, so it is always as if just reset.
async fn reset_mission_control(_: LightningNode, _: Empty) -> Result<Empty, Status> {
    Ok(Empty {})
}
