//! Payments that fail or stall at a chosen node, on request.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::Capability;
use hawser_regtest::{Network, PaymentFault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{Nothing, Success, count, success};
use super::{FAILURES, Tools};
use crate::executor::NetworkHandle;

/// How many released payments a result names.
const MAX_HASHES: usize = 100;

pub(super) fn register(tools: &mut Tools) {
    tools.add(SET_PAYMENT_FAULT, set_payment_fault);
    tools.add(RELEASE_PAYMENTS, release_payments);
}

const SET_PAYMENT_FAULT: About = About {
    name: "set_payment_fault",
    toolset: FAILURES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Makes the next payments that a node would receive or forward fail there, or \
        stall there until release_payments. It replaces the node's earlier fault.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SetPaymentFault {
    /// An ldk node: the payee, or one on the way.
    node_name: Id,
    /// What it does to each payment.
    fault: Fault,
    /// How many payments. The default is 1, and 0 clears the fault.
    count: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Fault {
    Fail,
    Stall,
}

async fn set_payment_fault(
    network: NetworkHandle,
    input: SetPaymentFault,
) -> Result<Success, ToolError> {
    let name = input.node_name;
    network.node(&name)?.require(Capability::PaymentFaults)?;
    let payments = input.count.unwrap_or(1);
    let (fault, verb) = match input.fault {
        Fault::Fail => (PaymentFault::Fail, "fail"),
        Fault::Stall => (PaymentFault::Stall, "stall"),
    };
    let message = match payments {
        0 => format!("{name} takes and forwards payments as usual."),
        _ => format!("{name} will {verb} the next {}.", count(payments as usize, "payment")),
    };
    network.engine(move |engine| engine.set_payment_fault(&name, fault, payments)).await?;
    Ok(success(message, Nothing {}))
}

const RELEASE_PAYMENTS: About = About {
    name: "release_payments",
    toolset: FAILURES,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lets the payments that set_payment_fault has stalled at a node go on, or fails \
        them.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReleasePayments {
    /// The node at which they wait.
    node_name: Id,
    /// Give them back to their payers.
    #[serde(default)]
    fail: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Released {
    /// How many payments were waiting.
    released: usize,
    /// The hashes of up to 100 of them. list_payments tells how each has ended.
    payment_hashes: Vec<String>,
}

async fn release_payments(
    network: NetworkHandle,
    input: ReleasePayments,
) -> Result<Success<Released>, ToolError> {
    let ReleasePayments { node_name: name, fail } = input;
    network.node(&name)?.require(Capability::PaymentFaults)?;
    let release =
        if fail { Network::fail_stalled_payments } else { Network::resume_stalled_payments };
    let holder = name.clone();
    let mut payment_hashes = network.engine(move |engine| release(engine, &holder)).await?;
    let released = payment_hashes.len();
    payment_hashes.truncate(MAX_HASHES);
    let verb = if fail { "gave back" } else { "released" };
    let message = format!("{name} {verb} {}.", count(released, "stalled payment"));
    Ok(success(message, Released { released, payment_hashes }))
}
