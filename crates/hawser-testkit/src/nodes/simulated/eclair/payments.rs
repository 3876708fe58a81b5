//! Eclair's invoices and payments over the model. A payment's id is its place in the model's list.

use serde_json::{Value, json};

use super::{Call, refusal, timestamp};
use crate::nodes::server::Answer;
use crate::nodes::simulated::model::Model;
use crate::nodes::simulated::payments::{
    EXPIRY_SECONDS, Failure, Invoice, InvoiceState, Order, Payment, Records, Status, Terms, hash_of,
};

pub(super) fn answer(call: &mut Call<'_>, method: &str) -> Answer {
    let node = call.node;
    let own = call.model.invoices.iter().filter(|invoice| invoice.payee == node);
    let period = call.period();
    let listed = own.clone().filter(|invoice| period.contains(&invoice.created_at));
    match method {
        "createinvoice" => create(call),
        "listinvoices" => Value::from_iter(listed.map(decoded)).into(),
        "listreceivedpayments" => {
            Value::from_iter(listed.filter(|it| it.state == InvoiceState::Settled).map(received))
                .into()
        }
        "getreceivedinfo" => {
            let found = own.clone().find(|invoice| invoice.hash == call.form["paymentHash"]);
            found.map_or_else(|| refusal(404, "Not found"), |invoice| received(invoice).into())
        }
        "payinvoice" => pay(call),
        "sendtonode" => keysend(call),
        "getsentinfo" => {
            let is_wanted = |(place, payment): &(usize, &Payment)| match call.number("id") {
                Some(id) => id == *place as u64,
                None => payment.payer == node && payment.hash == call.form["paymentHash"],
            };
            let wanted = call.model.payments.iter().enumerate().filter(is_wanted);
            Value::from_iter(wanted.map(|(_, payment)| sent(&call.model, payment))).into()
        }
        _ => refusal(404, "The requested resource could not be found."),
    }
}

fn create(call: &mut Call<'_>) -> Answer {
    let terms = Terms {
        amount_msat: call.number("amountMsat"),
        memo: call.form.get("description").cloned().unwrap_or_default(),
        description_hash: call.form.get("descriptionHash").cloned(),
        preimage: call.form.get("paymentPreimage").cloned(),
        hash: None,
    };
    let hash = terms.preimage.as_deref().map(hash_of);
    if call.model.invoices.iter().any(|invoice| Some(&invoice.hash) == hash.as_ref()) {
        return refusal(500, "Ask timed out on [Actor] after [30000 ms]");
    }
    decoded(call.model.add_invoice(call.node, terms)).into()
}

fn decoded(invoice: &Invoice) -> Value {
    let mut fields = json!({
        "timestamp": invoice.created_at,
        "serialized": invoice.text,
        "paymentHash": invoice.hash,
        "expiry": EXPIRY_SECONDS,
    });
    match &invoice.description_hash {
        Some(hash) => fields["descriptionHash"] = json!(hash),
        None => fields["description"] = json!(invoice.memo),
    }
    if let Some(msat) = invoice.amount_msat {
        fields["amount"] = msat.into();
    }
    fields
}

fn received(invoice: &Invoice) -> Value {
    let time = timestamp(invoice.created_at);
    let status = match invoice.state {
        InvoiceState::Settled => {
            json!({"type": "received", "amount": invoice.arrived_msat, "receivedAt": time})
        }
        _ => json!({"type": "pending"}),
    };
    json!({
        "invoice": decoded(invoice),
        "paymentPreimage": invoice.preimage,
        "paymentType": if invoice.text.is_empty() { "KeySend" } else { "Standard" },
        "status": status,
    })
}

fn words_for(failure: Failure) -> &'static str {
    match failure {
        Failure::NoRoute => "route not found",
        Failure::NotEnoughOutbound => "balance too low",
        Failure::RefusedByPayee => "incorrect payment details or unknown payment hash",
    }
}

fn fees_of(payment: &Payment) -> u64 {
    payment.steps.iter().map(|step| step.fee_msat).sum()
}

fn send(call: &mut Call<'_>, order: Order) -> usize {
    let limit_msat = call.number("maxFeeFlatSat").unwrap() * 1000;
    call.model.send(order.within_fee(limit_msat))
}

fn pay(call: &mut Call<'_>) -> Answer {
    let given_msat = call.number("amountMsat").unwrap_or(0);
    let order = call.model.order_for(call.node, &call.form["invoice"], given_msat);
    let place = send(call, order);
    let payment = &call.model.payments[place];
    match &payment.status {
        Status::Succeeded(preimage) => {
            let parts = json!([{"feesPaid": fees_of(payment)}]);
            json!({"type": "payment-sent", "paymentPreimage": preimage, "parts": parts}).into()
        }
        Status::Failed(failure) => {
            let failure = match failure {
                Failure::RefusedByPayee => json!({"e": {"failureMessage": words_for(*failure)}}),
                _ => json!({"t": words_for(*failure)}),
            };
            json!({"type": "payment-failed", "failures": [failure]}).into()
        }
        Status::Pending => panic!("no Eclair holds a payment"),
    }
}

fn keysend(call: &mut Call<'_>) -> Answer {
    let amount_msat = call.number("amountMsat").unwrap();
    let preimage = call.model.draw();
    let order = Order {
        payer: call.node,
        hash: hash_of(&preimage),
        amount_msat,
        route: call.model.find_route(call.node, call.node_in("nodeId"), amount_msat),
        preimage: Some(preimage),
        records: Records::new(),
    };
    json!(send(call, order).to_string()).into()
}

fn sent(model: &Model, payment: &Payment) -> Value {
    let status = match &payment.status {
        Status::Pending => json!({"type": "pending"}),
        Status::Failed(failure) => {
            json!({"type": "failed", "failures": [{"failureMessage": words_for(*failure)}]})
        }
        Status::Succeeded(preimage) => {
            let hops = payment.steps.iter().map(|step| json!({"nextNodeId": model.key(step.to)}));
            let route = Value::from_iter(hops);
            json!({"type": "sent", "paymentPreimage": preimage, "feesPaid": fees_of(payment), "route": route})
        }
    };
    // The model forgets the payee of a payment that found no route.
    let payee = payment.steps.last().map_or("", |step| model.key(step.to));
    json!({
        "paymentHash": payment.hash,
        "recipientAmount": payment.amount_msat,
        "recipientNodeId": payee,
        "createdAt": timestamp(payment.sent_at),
        "status": status,
    })
}
