//! The fake LND's routes and payments.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::{Value, json};

use super::{ALREADY_EXISTS, Call, NOT_FOUND, UNKNOWN, bytes, number};
use crate::nodes::server::Answer;
use crate::nodes::simulated::model::Model;
use crate::nodes::simulated::payments::{Failure, Order, Payment, Records, Status, Step};

const KEYSEND_RECORD: &str = "5482373484";

fn records(field: &Value) -> Records {
    let all = field.as_object().into_iter().flatten();
    all.map(|(kind, value)| (kind.parse().unwrap(), bytes(value).unwrap())).collect()
}

fn route_of(model: &Model, steps: &[Step]) -> Value {
    let hop = |step: &Step| {
        json!({
            "chan_id": model.channels[step.channel].short_id.unwrap().to_string(),
            "pub_key": model.key(step.to),
            "amt_to_forward_msat": (step.amount_msat - step.fee_msat).to_string(),
            "fee_msat": step.fee_msat.to_string(),
        })
    };
    json!({"hops": Value::from_iter(steps.iter().map(hop))})
}

fn attempt_of(model: &Model, payment: &Payment) -> Value {
    let refusal = json!({"code": "INCORRECT_OR_UNKNOWN_PAYMENT_DETAILS", "failure_source_index": payment.steps.len()});
    let failure = matches!(payment.status, Status::Failed(_)).then_some(refusal);
    json!({"status": status_of(payment), "route": route_of(model, &payment.steps), "failure": failure})
}

fn status_of(payment: &Payment) -> &'static str {
    match payment.status {
        Status::Pending => "IN_FLIGHT",
        Status::Succeeded(_) => "SUCCEEDED",
        Status::Failed(_) => "FAILED",
    }
}

fn report_of(model: &Model, payment: &Payment) -> Value {
    let preimage = match &payment.status {
        Status::Succeeded(preimage) => preimage.clone(),
        _ => "00".repeat(32),
    };
    let reason = match payment.status {
        Status::Failed(Failure::NoRoute) => "NO_ROUTE",
        Status::Failed(Failure::NotEnoughOutbound) => "INSUFFICIENT_BALANCE",
        Status::Failed(Failure::RefusedByPayee) => "INCORRECT_PAYMENT_DETAILS",
        _ => "NONE",
    };
    let attempt = (!payment.steps.is_empty()).then(|| attempt_of(model, payment));
    json!({
        "payment_hash": payment.hash,
        "payment_request": payment.invoice.as_deref().unwrap_or_default(),
        "value_msat": payment.amount_msat.to_string(),
        "creation_time_ns": (payment.sent_at * 1_000_000_000).to_string(),
        "status": status_of(payment),
        "payment_preimage": preimage,
        "failure_reason": format!("FAILURE_REASON_{reason}"),
        "htlcs": Value::from_iter(attempt),
    })
}

/// Sends a payment unless it is a repeat, and gives its place once it has ended.
fn pay(call: &mut Call<'_>, order: Order) -> Result<usize, Answer> {
    match call.model.last_payment(call.node, &order.hash).map(|it| &call.model.payments[it].status)
    {
        Some(Status::Pending) => Err(Answer::Refusal(ALREADY_EXISTS, "payment is in transition")),
        Some(Status::Succeeded(_)) => {
            Err(Answer::Refusal(ALREADY_EXISTS, "invoice is already paid"))
        }
        _ => {
            let place = call.model.send(order);
            call.shared.wait_for_end(&mut call.model, place);
            Ok(place)
        }
    }
}

pub(super) fn send(call: &mut Call<'_>) -> Answer {
    let body = &call.body;
    let amount_msat = number(&body["amt_msat"]);
    let order = match body["payment_request"].as_str() {
        Some(text) => call.model.order_for(call.node, text, amount_msat),
        None => Order {
            payer: call.node,
            hash: bytes(&body["payment_hash"]).unwrap(),
            amount_msat,
            route: call.model.find_route(
                call.node,
                call.model.with_key(&bytes(&body["dest"]).unwrap()),
                amount_msat,
            ),
            preimage: bytes(&body["dest_custom_records"][KEYSEND_RECORD]),
            records: Records::new(),
        },
    };
    let order = Order { records: records(&body["dest_custom_records"]), ..order };
    let order = order.within_fee(number(&body["fee_limit_msat"]));
    match pay(call, order) {
        Ok(place) => Answer::Stream(vec![report_of(&call.model, &call.model.payments[place])]),
        Err(refusal) => refusal,
    }
}

pub(super) fn track(call: &mut Call<'_>) -> Answer {
    match call.model.last_payment(call.node, &hex::encode(URL_SAFE.decode(call.tail).unwrap())) {
        Some(place) => Answer::Stream(vec![report_of(&call.model, &call.model.payments[place])]),
        None => Answer::Refusal(NOT_FOUND, "payment isn't initiated"),
    }
}

pub(super) fn list(call: &mut Call<'_>) -> Answer {
    let wants_all = call.parameter("include_incomplete") == Some("true");
    let is_wanted = |it: &Payment| {
        it.payer == call.node && (wants_all || matches!(it.status, Status::Succeeded(_)))
    };
    let later = (1_usize..).zip(&call.model.payments).skip(call.count("index_offset"));
    let page: Vec<_> =
        later.filter(|(_, it)| is_wanted(it)).take(call.count("max_payments")).collect();
    Answer::Json(json!({
        "payments": Value::from_iter(page.iter().map(|(_, it)| report_of(&call.model, it))),
        "last_index_offset": page.last().map_or(0, |(index, _)| *index).to_string(),
    }))
}

pub(super) fn query_routes(call: &mut Call<'_>) -> Answer {
    let (key, _) = call.tail.split_once('/').unwrap();
    match call.model.find_route(call.node, call.model.with_key(key), call.count("amt_msat") as u64)
    {
        Ok(steps) => json!({"routes": [route_of(&call.model, &steps)]}).into(),
        Err(Failure::NotEnoughOutbound) => Answer::Refusal(UNKNOWN, "insufficient local balance"),
        Err(_) => Answer::Refusal(UNKNOWN, "unable to find a path to destination"),
    }
}

pub(super) fn build_route(call: &mut Call<'_>) -> Answer {
    let keys = call.body["hop_pubkeys"].as_array().unwrap().iter().filter_map(bytes);
    let path: Vec<_> = keys.map(|key| call.model.with_key(&key).unwrap()).collect();
    match call.model.route_along(call.node, &path, number(&call.body["amt_msat"])) {
        Ok(steps) => json!({"route": route_of(&call.model, &steps)}).into(),
        Err(place) => {
            let message = format!("no matching outgoing channel available for node index {place}");
            Answer::Status(500, json!({"code": UNKNOWN, "message": message}))
        }
    }
}

pub(super) fn send_to_route(call: &mut Call<'_>) -> Answer {
    let hops = call.body["route"]["hops"].as_array().unwrap();
    let path: Vec<_> =
        hops.iter().filter_map(|hop| call.model.with_key(hop["pub_key"].as_str()?)).collect();
    let last = hops.last().unwrap();
    let amount_msat = number(&last["amt_to_forward_msat"]);
    let order = Order {
        payer: call.node,
        hash: bytes(&call.body["payment_hash"]).unwrap(),
        amount_msat,
        route: call.model.route_along(call.node, &path, amount_msat).map_err(|_| Failure::NoRoute),
        preimage: bytes(&last["custom_records"][KEYSEND_RECORD]),
        records: records(&last["custom_records"]),
    };
    match pay(call, order) {
        Ok(place) => attempt_of(&call.model, &call.model.payments[place]).into(),
        Err(refusal) => refusal,
    }
}
