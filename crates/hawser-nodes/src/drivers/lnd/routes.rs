//! Asking LND for a route, and paying along one that the caller chose.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hawser_core::{ErrorCode, ToolError};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::reports::{self, Path};
use super::{Lnd, key_in_base64, payments};
use crate::drivers::delivery::{Delivery, PayeeRecords};
use crate::drivers::fields::hex_argument;
use crate::drivers::rest::Intent;
use crate::node::{
    Keysend, Payment, PaymentFailure, PaymentOptions, PaymentStatus, Route, repeated_payment,
};
use crate::{Poller, unfinished};

/// Blocks that are added to what the payee asks for, in case some are mined on the way. LND adds as
/// many to the routes that it finds itself.
const CLTV_MARGIN: u32 = 3;

#[derive(Deserialize)]
struct Found {
    routes: Vec<Path>,
}

#[derive(Deserialize)]
struct Built {
    /// Kept whole, since it goes back to LND.
    route: Value,
}

pub(super) async fn find(
    lnd: &Lnd,
    keysend: &Keysend,
    via: &[String],
) -> Result<Result<Route, PaymentFailure>, ToolError> {
    let path = match via {
        [] => query(lnd, keysend).await?,
        _ => match build(lnd, &Delivery::of_keysend(keysend)?, via).await? {
            Ok(route) => {
                Ok(Path::deserialize(route).map_err(|it| lnd.rest.misread(Intent::Read, it))?)
            }
            Err(failure) => Err(failure),
        },
    };
    Ok(path.map(|path| vec![path.into_hops()]))
}

pub(super) async fn query(
    lnd: &Lnd,
    keysend: &Keysend,
) -> Result<Result<Path, PaymentFailure>, ToolError> {
    let key = hex::encode(hex_argument("A public key", &keysend.destination, 33)?);
    let amount_msat = keysend.amount_msat;
    let fee_limit = PaymentOptions::default().max_fee_msat(amount_msat);
    // The path has a place for the amount in whole satoshis, which the query's replaces.
    let path =
        format!("/v1/graph/routes/{key}/0?amt_msat={amount_msat}&fee_limit.fixed_msat={fee_limit}");
    match lnd.rest.get::<Found>(&path).await {
        Ok(found) => Ok(found.routes.into_iter().next().ok_or_else(PaymentFailure::no_route)),
        // Both have gRPC's code for an unknown error, so only their words tell them apart.
        Err(refusal) => match lnd.rest.words_of(&refusal) {
            "insufficient local balance" => Ok(Err(PaymentFailure::not_enough_outbound())),
            "unable to find a path to destination" | "target not found" => {
                Ok(Err(PaymentFailure::no_route()))
            }
            _ => Err(refusal),
        },
    }
}

/// The route through exactly the nodes in `via`, with LND's choice of channels between them.
async fn build(
    lnd: &Lnd,
    delivery: &Delivery,
    via: &[String],
) -> Result<Result<Value, PaymentFailure>, ToolError> {
    let path = delivery.path(via);
    let keys: Vec<_> = path.iter().map(|key| key_in_base64(key)).collect::<Result<_, _>>()?;
    let mut body = json!({
        "amt_msat": delivery.amount_msat.to_string(),
        "final_cltv_delta": delivery.cltv_delta.saturating_add(CLTV_MARGIN),
        "hop_pubkeys": keys,
    });
    if let PayeeRecords::Invoice { secret, .. } = &delivery.records {
        body["payment_addr"] = STANDARD.encode(secret).into();
    }
    let refusal = match lnd.rest.post::<Built>(Intent::Read, "/v2/router/route", &body).await {
        Ok(built) => return Ok(Ok(built.route)),
        Err(refusal) => refusal,
    };
    // It names the node that lacks a channel by its place on the route, where the payer is 0.
    let place = (lnd.rest.words_of(&refusal).strip_prefix("no matching outgoing channel"))
        .and_then(|words| words.split(' ').rev().find_map(|word| word.parse::<usize>().ok()));
    match place.and_then(|place| Some((place, path.get(place)?))) {
        Some((place, to)) => {
            let from = place.checked_sub(1).and_then(|before| path.get(before));
            Ok(Err(PaymentFailure::no_channel(from.copied(), to)))
        }
        None => Err(refusal),
    }
}

pub(super) async fn pay_via(
    lnd: &Lnd,
    delivery: &Delivery,
    options: &PaymentOptions,
) -> Result<Payment, ToolError> {
    let hash = delivery.hash_in_hex();
    // It would take a second payment for another part of the first.
    if let Some(earlier) = reports::latest(&lnd.rest, &hash).await?
        && earlier.failure().is_none()
    {
        return Err(repeated_payment(&lnd.rest.node, &hash, earlier.preimage().is_some()));
    }
    let mut route = match build(lnd, delivery, &options.via).await? {
        Ok(route) => route,
        Err(failure) => return Ok(delivery.payment(PaymentStatus::Failed(failure))),
    };
    let path = Path::deserialize(&route).map_err(|it| lnd.rest.misread(Intent::Read, it))?;
    if let Some(failure) = options.fee_failure(path.fee_msat()) {
        return Ok(delivery.payment(PaymentStatus::Failed(failure)));
    }
    let last_hop = (route.get_mut("hops").and_then(Value::as_array_mut))
        .and_then(|hops| hops.last_mut()?.as_object_mut())
        .ok_or_else(|| lnd.rest.misread(Intent::Read, "a route has no hops"))?;
    let records = payments::in_base64(&delivery.custom_records(options));
    last_hop.insert("custom_records".to_owned(), records);
    if let PayeeRecords::Invoice { metadata: Some(bytes), .. } = &delivery.records {
        last_hop.insert("metadata".to_owned(), STANDARD.encode(bytes).into());
    }
    let body = json!({"payment_hash": STANDARD.encode(delivery.payment_hash), "route": route});
    let lost =
        match lnd.rest.post::<IgnoredAny>(Intent::Write, "/v2/router/route/send", &body).await {
            Ok(_) => None,
            Err(lost) if lost.code == ErrorCode::OutcomeUnknown => Some(lost),
            Err(refusal) => return Err(refusal),
        };
    let payment = match lost {
        Some(lost) => reports::latest(&lnd.rest, &hash).await.ok().flatten().ok_or(lost)?,
        None => ended(lnd, &hash).await.map_err(unfinished("The payment was sent"))?,
    };
    if payment.failure().is_some() {
        payments::reset_mission_control(lnd).await;
    }
    Ok(payment)
}

/// The record of a payment whose one attempt has ended. The answer to the send had only the attempt.
async fn ended(lnd: &Lnd, payment_hash: &str) -> Result<Payment, ToolError> {
    let poller = Poller::seconds(5);
    loop {
        match reports::latest(&lnd.rest, payment_hash).await? {
            Some(payment) if payment.status != PaymentStatus::Pending => return Ok(payment),
            _ => poller.tick_or_timeout("its record does not show how it ended").await?,
        }
    }
}
