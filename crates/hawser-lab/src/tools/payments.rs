//! Paying, and the record of payments.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_regtest::{Hop, Payment, PaymentRequest, PaymentStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, PAYMENTS, Registry, beside_daemons, page, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::{NetworkTxn, State, only_for_ldk};
use hawser_nodes::spec::Kind;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<PayInvoice>();
    tools.on_network::<SendKeysend>();
    tools.on_network::<QueryRoute>();
    tools.on_network::<ListPayments>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayInvoice {
    /// The payer.
    from_node: Id,
    /// A BOLT 11 invoice or a BOLT 12 offer.
    invoice: Id,
    /// In satoshis, for an invoice that has no amount.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
    /// Nodes to pass, in order. With these it can rebalance.
    via: Option<Vec<Id>>,
}

impl NetworkTool for PayInvoice {
    const ABOUT: About = About {
        name: "pay_invoice",
        toolset: LIGHTNING,
        effect: Effect::Write,
        // An invoice is paid once, but an offer each time.
        reach: Reach::NONE,
        idempotent: false,
        description: "Pays an invoice or offer, and gives the preimage, fee and route. A hold \
            invoice leaves it `pending`. If it cannot be paid, the error says what is in \
            the way.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.from_node)?;
        let request = self.amount.into_iter().fold((&*self.invoice).into(), PaymentRequest::sats);
        let payment = txn.state.engine.pay(name, steer(txn.state, request, self.via)?)?;
        super::outside::await_payment(txn, receipt);
        let mut result = receipt(txn.network.id, &payment);
        (result["invoice"], result["amount"]) = (json!(self.invoice), json!(self.amount));
        Ok(result)
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let payer = fleet.spec().running(Some(Kind::Lightning), &self.from_node)?;
        let is_steered = self.via.as_ref().is_some_and(|via| !via.is_empty());
        if payer.is_daemon() && is_steered {
            return Err(only_for_ldk("Choosing the route", payer));
        } else if !payer.is_daemon() && (is_steered || fleet.decode(&self.invoice).await?.is_offer)
        {
            return beside_daemons(self, fleet).await;
        }
        let bill = fleet.bill(&self.invoice, self.amount).await?;
        let mut result = receipt(fleet.deployment.id, &fleet.pay(&payer.name, &bill).await?);
        (result["invoice"], result["amount"]) = (json!(self.invoice), json!(self.amount));
        Ok(result)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendKeysend {
    /// The payer.
    from_node: Id,
    /// The payee.
    to_node: Id,
    /// In satoshis.
    #[schemars(range(min = 1))]
    amount: u64,
    /// Nodes to pass, in order. With these it can rebalance.
    via: Option<Vec<Id>>,
}

impl SendKeysend {
    fn request(self, state: &State) -> Result<(Id, PaymentRequest), Failure> {
        state.lightning_node(&self.from_node)?;
        state.ldk_node(&self.to_node)?;
        let request = PaymentRequest::keysend(&self.to_node, self.amount);
        Ok((self.from_node, steer(state, request, self.via)?))
    }
}

impl NetworkTool for SendKeysend {
    const ABOUT: About = About {
        name: "send_keysend",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Pays a node without an invoice, and gives the preimage, fee and route.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (from, request) = self.request(txn.state)?;
        let payment = txn.state.engine.pay(&from, request)?;
        Ok(receipt(txn.network.id, &payment))
    }
}

#[derive(Deserialize, JsonSchema)]
struct QueryRoute {
    #[serde(flatten)]
    payment: SendKeysend,
}

impl NetworkTool for QueryRoute {
    const ABOUT: About = About {
        name: "query_route",
        toolset: PAYMENTS,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives the route and fee that a payment would have now, or says what is in \
            its way. Nothing is sent.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let (from, request) = self.payment.request(txn.state)?;
        let parts = txn.state.engine.find_route(&from, request)?;
        let fee: u64 = parts.iter().flatten().map(|hop| hop.fee_msat).sum();
        Ok(success(describe(&from, &parts), json!({"feeMsat": fee, "route": route(&parts)})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListPayments {
    /// List only what it sent or received.
    node_name: Option<Id>,
    /// How many payments to skip.
    offset: Option<usize>,
}

impl NetworkTool for ListPayments {
    const ABOUT: About = About {
        name: "list_payments",
        toolset: PAYMENTS,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Lists the payments that were sent, newest first, with status, fee and route.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let State { spec, engine, .. } = &*txn.state;
        let node =
            self.node_name.map(|name| spec.find(Some(Kind::Lightning), &name)).transpose()?;
        let key = node.map(|node| match node.is_daemon() {
            true => Ok(node.pubkey().unwrap_or_default().to_owned()),
            false => engine.pubkey(&node.name),
        });
        let key = key.transpose()?;
        let concerns = |payment: &&Payment| {
            key.as_ref().is_none_or(|key| *key == payment.source || *key == payment.destination)
        };
        let payments: Vec<_> = engine.payments().iter().rev().filter(concerns).collect();
        let (shown, omitted) = page(&payments, self.offset, 25, "payment");
        let shown: Value = shown.iter().map(|payment| view(payment)).collect();
        Ok(json!({"total": payments.len(), "payments": shown, "omitted": omitted}))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        fleet.network.perform(fleet.call, |txn| self.run(txn)).await
    }
}

/// An empty `via` is one that a client left unset.
fn steer(
    state: &State,
    request: PaymentRequest,
    via: Option<Vec<Id>>,
) -> Result<PaymentRequest, Failure> {
    let Some(via) = via.filter(|via| !via.is_empty()) else { return Ok(request) };
    via.iter().try_for_each(|name| state.ldk_node(name).map(drop))?;
    Ok(request.via(via.iter().map(|name| &**name)))
}

fn receipt(network_id: u32, payment: &Payment) -> Value {
    let verb = if payment.status == PaymentStatus::Pending { "Pending" } else { "Paid" };
    let (sats, way) = (payment.amount_msat / 1000, describe(&payment.payer, &payment.parts));
    // Not every daemon tells its route.
    let way =
        if way.is_empty() { format!("from {} to {}", payment.payer, payment.payee) } else { way };
    let mut result = success(format!("{verb} {sats} sats: {way}."), view(payment));
    result["networkId"] = network_id.into();
    result
}

fn view(payment: &Payment) -> Value {
    json!({
        "status": payment.status,
        "fromNode": payment.payer,
        "toNode": payment.payee,
        "destination": payment.destination,
        "amountMsat": payment.amount_msat,
        "feeMsat": payment.fee_msat,
        "paymentHash": payment.payment_hash,
        "preimage": payment.preimage,
        "sentAt": payment.sent_at,
        "route": route(&payment.parts),
    })
}

/// A list of hops for each part.
fn route(parts: &[Vec<Hop>]) -> Value {
    let hop = |hop: &Hop| json!(crate::daemons::ldk::hop_of(hop));
    parts.iter().map(|part| part.iter().map(hop).collect::<Value>()).collect()
}

fn describe(payer: &str, parts: &[Vec<Hop>]) -> String {
    let one =
        |part: &Vec<Hop>| part.iter().fold(payer.to_owned(), |way, hop| way + " → " + &hop.node);
    parts.iter().map(one).collect::<Vec<_>>().join(", ")
}
