//! Asking Core Lightning for a route, and paying along one that the caller chose.

use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::payments::{self, Paid};
use super::{CoreLightning, channels, graph, onion, reports};
use crate::drivers::delivery::Delivery;
use crate::drivers::rest::daemon_code;
use crate::drivers::short_id;
use crate::node::{
    Hop, Keysend, Node, Payment, PaymentFailure, PaymentOptions, PaymentStatus, Route,
};
use crate::unfinished;

/// Blocks that are added to what the payee asks for, in case some are mined on the way.
const CLTV_MARGIN: u32 = 3;
/// How long a payment is waited for, which is within the time allowed for a request.
const WAIT_SECONDS: u32 = 30;
/// Its code for a payment that has not ended within that time.
const STILL_PENDING: i64 = 200;

#[derive(Deserialize)]
struct Found {
    route: Vec<Step>,
}

/// One channel of a route, as `getroute` gives it.
#[derive(Deserialize)]
struct Step {
    /// The node that it reaches.
    id: String,
    #[serde(deserialize_with = "short_id::deserialize")]
    channel: u64,
    /// What passes through it.
    amount_msat: u64,
    /// The blocks until the payment times out in it.
    delay: u32,
}

#[derive(Deserialize)]
struct Onion {
    onion: String,
    shared_secrets: Vec<String>,
}

fn route_of(steps: &[Step]) -> Route {
    let hop = |(place, step): (usize, &Step)| Hop {
        node: step.id.clone(),
        channel_point: None,
        short_id: Some(step.channel),
        amount_msat: Some(step.amount_msat),
        fee_msat: Some(
            step.amount_msat.saturating_sub(steps.get(place + 1).unwrap_or(step).amount_msat),
        ),
    };
    vec![steps.iter().enumerate().map(hop).collect()]
}

fn fee_of(steps: &[Step]) -> u64 {
    let ends = steps.first().zip(steps.last());
    ends.map_or(0, |(first, last)| first.amount_msat.saturating_sub(last.amount_msat))
}

pub(super) async fn find(
    node: &CoreLightning,
    keysend: &Keysend,
    via: &[String],
) -> Result<Result<Route, PaymentFailure>, ToolError> {
    let steps = match via {
        [] => query(node, keysend, &PaymentOptions::default()).await?,
        _ => build(node, &Delivery::of_keysend(keysend)?, via).await?,
    };
    Ok(steps.map(|steps| route_of(&steps)))
}

async fn query(
    node: &CoreLightning,
    keysend: &Keysend,
    options: &PaymentOptions,
) -> Result<Result<Vec<Step>, PaymentFailure>, ToolError> {
    let amount_msat = keysend.amount_msat;
    let params = json!({"id": keysend.destination, "amount_msat": amount_msat, "riskfactor": 10});
    Ok(match node.read::<Found>("getroute", params).await {
        Ok(found) if fee_of(&found.route) <= options.max_fee_msat(amount_msat) => Ok(found.route),
        Ok(_) => Err(PaymentFailure::no_route()),
        // It takes a node that is not in its graph for a wrong parameter.
        Err(refusal) if refusal.message.contains("node_id (no public channels?)") => {
            Err(PaymentFailure::no_route())
        }
        Err(refusal) => Err(payments::failure(node, refusal, amount_msat).await?),
    })
}

/// The route through exactly the nodes in `via`, over the cheapest channel between each two. It is
/// worked out from the payee back, since each fee depends on what is sent on.
async fn build(
    node: &CoreLightning,
    delivery: &Delivery,
    via: &[String],
) -> Result<Result<Vec<Step>, PaymentFailure>, ToolError> {
    let mut to = &delivery.destination;
    let mut amount_msat = delivery.amount_msat;
    let mut delay = delivery.cltv_delta.saturating_add(CLTV_MARGIN);
    let mut steps = Vec::new();
    for from in via.iter().rev() {
        let directions = graph::directions(node, json!({"source": from})).await?;
        let usable = directions
            .iter()
            .filter(|it| it.destination == *to && it.active && it.takes(amount_msat));
        let Some(cheapest) = usable.min_by_key(|it| it.fee_msat(amount_msat)) else {
            return Ok(Err(PaymentFailure::no_channel(Some(from), to)));
        };
        steps.push(Step { id: to.clone(), channel: cheapest.short_channel_id, amount_msat, delay });
        amount_msat = amount_msat.saturating_add(cheapest.fee_msat(amount_msat));
        delay = delay.saturating_add(cheapest.delay.into());
        to = from;
    }
    let own = channels::list(node).await?;
    let mut usable =
        own.iter().filter(|it| it.peer == *to && it.spendable >= Some(amount_msat.div_ceil(1000)));
    let Some(channel) = usable.find_map(|channel| channel.short_id) else {
        return Ok(Err(PaymentFailure::no_channel(None, to)));
    };
    steps.push(Step { id: to.clone(), channel, amount_msat, delay });
    steps.reverse();
    Ok(Ok(steps))
}

/// Sends a keysend along the route that the node finds for it.
///
/// Its own `keysend` command locks the last hop for 22 blocks, which is too few for LDK. So that
/// command is left for the keysend that no single route can carry, to try others or to say why.
/// It takes no preimage, and so is not used once the caller has chosen anything.
pub(super) async fn keysend(
    node: &CoreLightning,
    keysend: &Keysend,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let delivery = Delivery::of_keysend(keysend)?;
    if keysend.preimage.is_some() {
        payments::check_unpaid(node, &delivery.hash_in_hex()).await?;
    }
    let built = match query(node, keysend, options).await? {
        Ok(found) => {
            let mut via: Vec<_> = found.into_iter().map(|step| step.id).collect();
            via.pop();
            build(node, &delivery, &via).await?
        }
        Err(failure) => Err(failure),
    };
    match built {
        Ok(steps) => pay_along(node, &delivery, steps, options).await,
        Err(_) if keysend.preimage.is_none() && *options == PaymentOptions::default() => {
            payments::keysend(node, keysend).await
        }
        Err(failure) => Ok(delivery.payment(PaymentStatus::Failed(failure))),
    }
}

pub(super) async fn pay_via(
    node: &CoreLightning,
    delivery: &Delivery,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    payments::check_unpaid(node, &delivery.hash_in_hex()).await?;
    match build(node, delivery, &options.via).await? {
        Ok(steps) => pay_along(node, delivery, steps, options).await,
        Err(failure) => Ok(delivery.payment(PaymentStatus::Failed(failure))),
    }
}

async fn pay_along(
    node: &CoreLightning,
    delivery: &Delivery,
    steps: Vec<Step>,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    if let Some(failure) = options.fee_failure(fee_of(&steps)) {
        return Ok(delivery.payment(PaymentStatus::Failed(failure)));
    }
    let hash = delivery.hash_in_hex();
    let on_route =
        |payment| Payment { fee_msat: fee_of(&steps), route: route_of(&steps), ..payment };
    let failed = async |refusal| {
        let failure = payments::failure(node, refusal, delivery.amount_msat).await?;
        Ok(delivery.payment(PaymentStatus::Failed(failure)))
    };
    match send(node, delivery, &steps, options).await {
        Ok(()) => {}
        Err(lost) if lost.code == ErrorCode::OutcomeUnknown => {
            return payments::unless_failed(reports::latest(node, &hash).await, lost).map(on_route);
        }
        Err(refusal) => return failed(refusal).await,
    }
    let params = json!({"payment_hash": hash, "timeout": WAIT_SECONDS});
    match node.read::<Paid>("waitsendpay", params).await {
        Ok(paid) => Ok(on_route(paid.into())),
        Err(slow) if daemon_code(&slow) == Some(STILL_PENDING) => {
            Ok(on_route(delivery.payment(PaymentStatus::Pending)))
        }
        Err(error) => failed(error).await.map_err(unfinished("The payment was sent")),
    }
}

async fn send(
    node: &CoreLightning,
    delivery: &Delivery,
    steps: &[Step],
    options: &PaymentOptions,
) -> Result<(), ToolError> {
    let first = steps.first().ok_or_else(|| ToolError::internal("A route has no hops."))?;
    // It counts the first hop's delay from the next block.
    let next_block = node.info().await?.height.saturating_add(1);
    let cltv = |step: &Step| next_block.saturating_add(step.delay);
    let custom = delivery.custom_records(options);
    let hop = |(place, step): (usize, &Step)| {
        let payload = match steps.get(place + 1) {
            Some(next) => onion::forward(next.amount_msat, cltv(next), next.channel),
            None => onion::deliver(step.amount_msat, cltv(step), &delivery.records, custom.clone()),
        };
        json!({"pubkey": step.id, "payload": payload})
    };
    let hops: Vec<_> = steps.iter().enumerate().map(hop).collect();
    let hash = delivery.hash_in_hex();
    let wrapped: Onion = node.read("createonion", json!({"hops": hops, "assocdata": hash})).await?;
    let params = json!({
        "onion": wrapped.onion,
        "shared_secrets": wrapped.shared_secrets,
        "first_hop": {
            "id": first.id,
            "channel": short_id::text(first.channel),
            "amount_msat": first.amount_msat,
            "delay": first.delay,
        },
        "payment_hash": hash,
        "destination": delivery.destination,
        "amount_msat": delivery.amount_msat,
    });
    node.write::<IgnoredAny>("sendonion", params).await.map(drop)
}
