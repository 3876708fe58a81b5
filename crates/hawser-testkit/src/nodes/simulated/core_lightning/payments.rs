//! The fake Core Lightning's invoices, offers, routes and payments. Its offers and their invoices
//! are only labels, and its onion is the list of hops in the clear.

use hawser_nodes::drivers::short_id;
use serde_json::{Value, json};

use super::Call;
use crate::nodes::server::Answer;
use crate::nodes::simulated::model::Model;
use crate::nodes::simulated::payments::{
    EXPIRY_SECONDS, Failure, Invoice, InvoiceState, Offer, Order, Payment, Records, Status, Step,
    Terms, hash_of,
};

const OFFER_PREFIX: &str = "lno1fake";
const KEYSEND_RECORD: u64 = 5_482_373_484;
const FIRST_CUSTOM_RECORD: u64 = 65_536;

pub(super) fn answer(call: &mut Call<'_>, method: &str) -> Answer {
    let node = call.node;
    let amount_msat = call.number("amount_msat");
    match method {
        "invoice" => {
            let terms = Terms {
                amount_msat,
                memo: call.text("description").to_owned(),
                preimage: call.params["preimage"].as_str().map(str::to_owned),
                ..Terms::default()
            };
            let hash = terms.preimage.as_deref().map(hash_of);
            if call.model.invoices.iter().any(|invoice| Some(&invoice.hash) == hash.as_ref()) {
                return Answer::Refusal(901, "preimage already used");
            }
            json!({"bolt11": call.model.add_invoice(node, terms).text}).into()
        }
        "listinvoices" => list_invoices(call),
        "offer" => {
            let amount_msat =
                call.text("amount").strip_suffix("msat").map(|it| it.parse().unwrap());
            call.model.offers.push(Offer { payee: node, amount_msat });
            json!({"bolt12": format!("{OFFER_PREFIX}{}", call.model.offers.len() - 1)}).into()
        }
        "fetchinvoice" => {
            let Offer { payee, amount_msat: asked } =
                *offer(&call.model, call.text("offer")).unwrap();
            let terms = Terms { amount_msat: asked.or(amount_msat), ..Terms::default() };
            let invoice = call.model.add_invoice(payee, terms);
            invoice.text = format!("lni1fake{}", invoice.hash);
            json!({"invoice": invoice.text}).into()
        }
        "decode" => decode(&call.model, call.text("string")).into(),
        "pay" => {
            let order = call.model.order_for(node, call.text("bolt11"), amount_msat.unwrap_or(0));
            let order = order.within_fee(call.number("maxfee").unwrap());
            pay(call, order)
        }
        "keysend" => {
            let preimage = call.model.draw();
            let amount_msat = amount_msat.unwrap();
            let route = call.model.find_route(node, call.node_in("destination"), amount_msat);
            pay(
                call,
                Order {
                    payer: node,
                    hash: hash_of(&preimage),
                    amount_msat,
                    route,
                    preimage: Some(preimage),
                    records: Records::new(),
                },
            )
        }
        "getroutes" => {
            match call.model.find_route(node, call.node_in("destination"), amount_msat.unwrap()) {
                Ok(_) => json!({"routes": []}).into(),
                Err(_) => Answer::Refusal(205, "We could not find a usable set of paths"),
            }
        }
        "getroute" => find_route(call),
        "createonion" => {
            json!({"onion": hex::encode(call.params["hops"].to_string()), "shared_secrets": []})
                .into()
        }
        "sendonion" => send_onion(call),
        "waitsendpay" => {
            let place = call.model.last_payment(node, call.text("payment_hash")).unwrap();
            outcome(call, place)
        }
        "wait" => json!({"subsystem": "sendpays", "created": call.model.payments.len()}).into(),
        "listsendpays" => list(call),
        _ => Answer::Refusal(-32601, "Unknown command"),
    }
}

fn offer<'a>(model: &'a Model, text: &str) -> Option<&'a Offer> {
    model.offers.get(text.strip_prefix(OFFER_PREFIX)?.parse::<usize>().ok()?)
}

fn decode(model: &Model, text: &str) -> Value {
    if let Some(offer) = offer(model, text) {
        return json!({"offer_amount_msat": offer.amount_msat, "offer_issuer_id": model.key(offer.payee)});
    }
    let invoice = model.invoices.iter().find(|invoice| invoice.text == text).unwrap();
    json!({
        "invoice_payment_hash": invoice.hash,
        "invoice_node_id": model.key(invoice.payee),
        "invoice_amount_msat": invoice.amount_msat,
    })
}

/// A payment that finds no route leaves no record.
fn pay(call: &mut Call<'_>, order: Order) -> Answer {
    if order.route.is_err() {
        return Answer::Refusal(205, "Unable to find a path to destination");
    }
    let place = call.model.send(order);
    call.model.payments[place].label = call.params["label"].as_str().map(str::to_owned);
    outcome(call, place)
}

fn outcome(call: &mut Call<'_>, place: usize) -> Answer {
    call.shared.wait_for_end(&mut call.model, place);
    let payment = &call.model.payments[place];
    match payment.status {
        Status::Succeeded(_) => record(&call.model, place, payment).into(),
        Status::Pending => Answer::Refusal(200, "Timed out while waiting"),
        Status::Failed(_) => Answer::Refusal(
            203,
            "failed: WIRE_INCORRECT_OR_UNKNOWN_PAYMENT_DETAILS (reply from remote)",
        ),
    }
}

fn record(model: &Model, place: usize, payment: &Payment) -> Value {
    let mut record = json!({
        "created_index": place + 1,
        "payment_hash": payment.hash,
        "groupid": place,
        "status": if payment.status == Status::Pending { "pending" } else { "failed" },
        "destination": payment.steps.last().map(|step| model.key(step.to)),
        "amount_msat": payment.amount_msat,
        "amount_sent_msat": payment.steps.first().map_or(0, |step| step.amount_msat),
        "created_at": payment.sent_at,
        "label": payment.label,
        "bolt11": payment.invoice,
    });
    if let Status::Succeeded(preimage) = &payment.status {
        record["status"] = "complete".into();
        record["payment_preimage"] = preimage.as_str().into();
    }
    record
}

fn list(call: &Call<'_>) -> Answer {
    let hash = call.params["payment_hash"].as_str();
    let start = call.number("start").unwrap_or(0).saturating_sub(1) as usize;
    let limit = call.number("limit").map_or(usize::MAX, |limit| limit as usize);
    let later = call.model.payments.iter().enumerate().skip(start);
    let wanted =
        later.filter(|(_, it)| it.payer == call.node && hash.is_none_or(|hash| it.hash == hash));
    let records = wanted.take(limit).map(|(place, payment)| record(&call.model, place, payment));
    json!({"payments": Value::from_iter(records)}).into()
}

fn list_invoices(call: &Call<'_>) -> Answer {
    let hash = call.params["payment_hash"].as_str();
    let start = call.number("start").unwrap_or(0).saturating_sub(1) as usize;
    let limit = call.number("limit").map_or(usize::MAX, |limit| limit as usize);
    let record = |(index, invoice): (usize, &Invoice)| {
        let is_paid = invoice.state == InvoiceState::Settled;
        let origin = if invoice.text.is_empty() { "keysend" } else { "hawser" };
        json!({
            "created_index": index,
            "label": format!("{origin}-{index}"),
            "payment_hash": invoice.hash,
            "status": if is_paid { "paid" } else { "unpaid" },
            "expires_at": invoice.created_at + EXPIRY_SECONDS,
            "bolt11": invoice.text.starts_with("lnbcrt").then_some(&invoice.text),
            "description": invoice.memo,
            "amount_msat": invoice.amount_msat,
            "amount_received_msat": is_paid.then_some(invoice.arrived_msat),
            "paid_at": is_paid.then_some(invoice.created_at),
            "payment_preimage": invoice.preimage.as_ref().filter(|_| is_paid),
        })
    };
    let later = (1..).zip(&call.model.invoices).skip(start);
    let wanted =
        later.filter(|(_, it)| it.payee == call.node && hash.is_none_or(|hash| it.hash == hash));
    json!({"invoices": Value::from_iter(wanted.take(limit).map(record))}).into()
}

/// The custom records in the payload of an onion's hop.
fn custom_records(payload: &str) -> Records {
    fn big_size(bytes: &mut &[u8]) -> u64 {
        let first = *bytes.split_off_first().unwrap();
        let Some(power) = first.checked_sub(0xfd) else { return first.into() };
        let digits = bytes.split_off(..2_usize << power).unwrap();
        digits.iter().fold(0, |number, digit| number << 8 | u64::from(*digit))
    }
    let payload = hex::decode(payload).unwrap();
    let mut rest = &payload[..];
    assert_eq!(big_size(&mut rest), rest.len() as u64);
    let mut records = Records::new();
    while !rest.is_empty() {
        let (kind, length) = (big_size(&mut rest), big_size(&mut rest));
        records.insert(kind, hex::encode(rest.split_off(..length as usize).unwrap()));
    }
    records.split_off(&FIRST_CUSTOM_RECORD)
}

fn find_route(call: &Call<'_>) -> Answer {
    let Some(payee) = call.node_in("id") else {
        return Answer::Refusal(-32602, "unknown destination node_id (no public channels?)");
    };
    let hop = |step: &Step| {
        json!({
            "id": call.model.key(step.to),
            "channel": call.model.channels[step.channel].short_id.map(short_id::text),
            "amount_msat": step.amount_msat,
            "delay": 9,
        })
    };
    match call.model.find_route(call.node, Some(payee), call.number("amount_msat").unwrap()) {
        Ok(steps) => json!({"route": Value::from_iter(steps.iter().map(hop))}).into(),
        Err(_) => Answer::Refusal(205, "Could not find a route"),
    }
}

fn send_onion(call: &mut Call<'_>) -> Answer {
    let hops: Vec<Value> =
        serde_json::from_slice(&hex::decode(call.text("onion")).unwrap()).unwrap();
    let path: Vec<_> =
        hops.iter().filter_map(|hop| call.model.with_key(hop["pubkey"].as_str()?)).collect();
    let records = custom_records(hops.last().unwrap()["payload"].as_str().unwrap());
    let amount_msat = call.number("amount_msat").unwrap();
    let route = call.model.route_along(call.node, &path, amount_msat).ok();
    // The model prices the route itself, so the driver's fees must come to the same.
    let route =
        route.filter(|steps| call.params["first_hop"]["amount_msat"] == steps[0].amount_msat);
    let order = Order {
        payer: call.node,
        hash: call.text("payment_hash").to_owned(),
        amount_msat,
        route: route.ok_or(Failure::NoRoute),
        preimage: records.get(&KEYSEND_RECORD).cloned(),
        records,
    };
    call.model.send(order);
    json!({"status": "pending"}).into()
}
