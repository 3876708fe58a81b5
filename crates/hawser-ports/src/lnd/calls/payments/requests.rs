//! LND's requests to pay, as the engine's.

use std::collections::BTreeMap;

use bitcoin::hashes::{Hash, sha256};
use hawser_nodes::node::{FIRST_CUSTOM_RECORD, KEYSEND_RECORD};
use hawser_regtest::{Network, PaymentRequest, RouteHintHop, RouteLimits, RouteStep};

use crate::lnd::calls::arguments::{amount_msat, hex_of_32, node_key};
use crate::lnd::calls::invoices::{USUAL_LOCK_BLOCKS, decode_invoice};
use crate::lnd::messages::payments::SendPaymentRequest;
use crate::lnd::messages::routes::{FeeLimit, HopHint, Limit, Route, RouteHint};
use crate::lnd::status::{Status, refuse_if};

/// What LND adds to a payee's time lock, in case blocks are found while the payment travels.
const LOCK_PADDING_BLOCKS: u32 = 3;

/// The request of `SendPaymentV2` from the node called `name`.
pub(super) fn payment_request(
    engine: &Network,
    name: &str,
    request: SendPaymentRequest,
) -> Result<PaymentRequest, Status> {
    let refuse = |cause: &str| Err(Status::unknown(cause));
    let given_msat = amount_msat(request.amt, request.amt_msat)?;
    let records = &request.dest_custom_records;
    let (payee, payment) = if request.payment_request.is_empty() {
        let payee = node_key(&request.dest)?;
        if given_msat == 0 {
            return refuse("amount must be specified");
        }
        let payment = to_node(&payee, &request.payment_hash, &request.payment_addr, records)?;
        (payee, payment.msat(given_msat))
    } else {
        let others = [
            ("dest", !request.dest.is_empty()),
            ("payment_hash", !request.payment_hash.is_empty()),
            ("final_cltv_delta", request.final_cltv_delta != 0),
        ];
        if let Some((field, _)) = others.iter().find(|(_, is_set)| *is_set) {
            return refuse(&format!("{field} and payment_request cannot appear together"));
        }
        let invoice = decode_invoice(engine, &request.payment_request)?;
        let secret = Some(hex::encode(&request.payment_addr)).filter(|secret| !secret.is_empty());
        let is_other = secret.is_some() && secret != invoice.payment_secret;
        refuse_if(is_other, "a payment_addr other than the invoice's")?;
        let payment =
            PaymentRequest::new(&request.payment_request).custom_records(custom(records)?);
        let payment = match (invoice.amount_msat, given_msat) {
            (None, 0) => {
                return refuse("amount must be specified when paying a zero amount invoice");
            }
            (None, msat) => payment.msat(msat),
            (Some(_), 0) => payment,
            (Some(_), _) => {
                return refuse(
                    "amount must not be specified when paying a non-zero amount invoice",
                );
            }
        };
        if let Some(end) = invoice.expires_at.filter(|end| *end <= engine.now()) {
            return refuse(&format!("invoice expired. Valid until {}", go_time(end)));
        }
        (invoice.destination.unwrap_or_default(), payment)
    };
    if payee == engine.pubkey(name)? && !request.allow_self_payment {
        return refuse("self-payments not allowed");
    }
    let mut limits = route_limits(RouteOptions {
        outgoing_chan_id: request.outgoing_chan_id,
        outgoing_chan_ids: request.outgoing_chan_ids,
        last_hop_pubkey: request.last_hop_pubkey,
        cltv_limit: request.cltv_limit.into(),
        final_cltv_delta: request.final_cltv_delta,
        route_hints: request.route_hints,
        time_pref: request.time_pref,
    })?;
    limits.final_lock_blocks = limits.final_lock_blocks.map(|it| it + LOCK_PADDING_BLOCKS);
    let most_parts = match request.max_parts {
        0 => u8::MAX,
        parts => u8::try_from(parts).unwrap_or(u8::MAX),
    };
    let fee_limit_msat = amount_msat(request.fee_limit_sat, request.fee_limit_msat)?;
    Ok(payment.limits(limits).max_parts(most_parts).fee_limit_msat(fee_limit_msat))
}

/// A time as Go prints it.
fn go_time(unix_seconds: u64) -> String {
    let time =
        i64::try_from(unix_seconds).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    time.unwrap_or_default().strftime("%Y-%m-%d %H:%M:%S +0000 UTC").to_string()
}

/// A payment without an invoice's text: a keysend if `records` hold the preimage of `hash`.
pub(super) fn to_node(
    payee: &str,
    hash: &[u8],
    secret: &[u8],
    records: &BTreeMap<u64, Vec<u8>>,
) -> Result<PaymentRequest, Status> {
    let mut records = records.clone();
    let payment = match records.remove(&KEYSEND_RECORD) {
        Some(preimage) if sha256::Hash::hash(&preimage).as_byte_array() == hash => {
            PaymentRequest::keysend_msat(payee, 0).preimage(&hex_of_32("preimage", &preimage)?)
        }
        // With a wrong preimage the payee answers that it does not know the hash, as it does here.
        _ => {
            let secret = (!secret.is_empty()).then(|| hex_of_32("payment address", secret));
            PaymentRequest::to_hash(
                payee,
                &hex_of_32("hash", hash)?,
                secret.transpose()?.as_deref(),
            )
        }
    };
    Ok(payment.custom_records(custom(&records)?))
}

pub(super) fn custom(records: &BTreeMap<u64, Vec<u8>>) -> Result<BTreeMap<u64, Vec<u8>>, Status> {
    if records.keys().any(|kind| *kind < FIRST_CUSTOM_RECORD) {
        let message = format!("no custom records with types below {FIRST_CUSTOM_RECORD} allowed");
        return Err(Status::unknown(message));
    }
    Ok(records.clone())
}

/// The fields that restrict a route, which several requests have under the same names.
#[derive(Default)]
pub(super) struct RouteOptions {
    pub(super) outgoing_chan_id: u64,
    pub(super) outgoing_chan_ids: Vec<u64>,
    pub(super) last_hop_pubkey: Vec<u8>,
    pub(super) cltv_limit: i64,
    pub(super) final_cltv_delta: i32,
    pub(super) route_hints: Vec<RouteHint>,
    pub(super) time_pref: f64,
}

pub(super) fn route_limits(options: RouteOptions) -> Result<RouteLimits, Status> {
    if !(-1.0..=1.0).contains(&options.time_pref) {
        return Err(Status::unknown("time preference out of range"));
    }
    let first_channels = match (options.outgoing_chan_id, options.outgoing_chan_ids) {
        (0, ids) => ids,
        (id, ids) if ids.is_empty() => vec![id],
        _ => {
            return Err(Status::unknown(
                "outgoing_chan_id and outgoing_chan_ids are mutually exclusive",
            ));
        }
    };
    let blocks = |field: &str, value: i64| match u16::try_from(value) {
        Ok(0) => Ok(None),
        Ok(blocks) => Ok(Some(u32::from(blocks))),
        Err(_) => Err(Status::unknown(format!("{field} of {value} is out of range"))),
    };
    let hint_hop = |hop: HopHint| {
        let cltv_delta = blocks("cltv_expiry_delta", hop.cltv_expiry_delta.into())?;
        Ok(RouteHintHop {
            pubkey: hop.node_id,
            short_id: hop.chan_id,
            base_fee_msat: hop.fee_base_msat,
            fee_rate_ppm: hop.fee_proportional_millionths,
            cltv_delta: cltv_delta.unwrap_or(0) as u16,
        })
    };
    let hint = |hint: RouteHint| hint.hop_hints.into_iter().map(hint_hop).collect();
    let last_hop = Some(&options.last_hop_pubkey).filter(|key| !key.is_empty());
    let final_lock = blocks("final_cltv_delta", options.final_cltv_delta.into())?;
    Ok(RouteLimits {
        first_channels,
        last_node: last_hop.map(|key| node_key(key)).transpose()?,
        most_lock_blocks: blocks("cltv_limit", options.cltv_limit)?,
        final_lock_blocks: final_lock.or(Some(USUAL_LOCK_BLOCKS.into())),
        hints: options.route_hints.into_iter().map(hint).collect::<Result<_, Status>>()?,
        may_be_circular: true,
        ..RouteLimits::default()
    })
}

/// The limit of the older requests. By default it is the amount up to 1,000 sats, and 5% above.
pub(super) fn fee_limit_msat(limit: Option<FeeLimit>, msat: u64) -> Result<u64, Status> {
    match limit.and_then(|it| it.limit) {
        Some(Limit::Sats(sats)) => amount_msat(sats, 0),
        Some(Limit::Msat(limit)) => amount_msat(0, limit),
        Some(Limit::Percent(percent)) => Ok(msat.saturating_mul(amount_msat(0, percent)?) / 100),
        None if msat <= 1_000_000 => Ok(msat),
        None => Ok(msat / 20),
    }
}

/// A payment of `hash` along exactly `route`.
pub(super) fn along_route(hash: &[u8], route: &Route) -> Result<PaymentRequest, Status> {
    let (last, earlier) = (route.hops.split_last())
        .ok_or_else(|| Status::unknown("unable to send, no routes provided"))?;
    for hop in &route.hops {
        let is_blinded = !hop.blinding_point.is_empty() || !hop.encrypted_data.is_empty();
        refuse_if(is_blinded || hop.total_amt_msat != 0, "blinded routes")?;
        refuse_if(hop.amp_record.is_some(), "AMP payments")?;
        refuse_if(!hop.metadata.is_empty(), "payment metadata in a route")?;
        refuse_if(hop.pub_key.is_empty(), "a hop without its pub_key")?;
    }
    let has_early_records = earlier.iter().any(|hop| !hop.custom_records.is_empty());
    refuse_if(has_early_records, "custom records for a node on the way")?;
    refuse_if(!route.custom_channel_data.is_empty(), "custom channel data")?;
    let arriving = earlier.last().map_or(route.total_time_lock, |hop| hop.expiry);
    refuse_if(last.expiry != arriving, "a last hop whose expiry is not its channel's")?;
    let mpp = last.mpp_record.as_ref();
    let is_part = mpp.is_some_and(|mpp| mpp.total_amt_msat != last.amt_to_forward_msat);
    refuse_if(is_part, "sending one part of a payment along a route")?;

    // A hop says what its node passes on, so what enters its channel is in the hop before.
    let entering = route.hops.iter().map(|hop| (hop.amt_to_forward_msat, hop.expiry));
    let entering = [(route.total_amt_msat, route.total_time_lock)].into_iter().chain(entering);
    let steps = route.hops.iter().zip(entering).map(|(hop, (msat, expiry_height))| {
        let amount_msat = amount_msat(0, msat)?;
        Ok(RouteStep {
            pubkey: hop.pub_key.clone(),
            short_id: hop.chan_id,
            amount_msat,
            expiry_height,
        })
    });
    let secret = mpp.map_or(&[][..], |mpp| &mpp.payment_addr);
    Ok(to_node(&last.pub_key, hash, secret, &last.custom_records)?
        .msat(amount_msat(0, last.amt_to_forward_msat)?)
        .max_parts(1)
        .along(steps.collect::<Result<_, Status>>()?))
}
