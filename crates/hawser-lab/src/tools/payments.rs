//! Paying, and the record of payments.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Keysend, PaymentOptions, PaymentTarget, custom_records};
use hawser_nodes::spec::Kind;
use hawser_ports::lnurl::endpoint_of;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amounts::given_msat;
use super::contexts::NetworkReader;
use super::payment_uri::Pasted;
use super::payment_views::{
    CustomRecord, HopView, PaymentView, describe_payment, describe_route, route_view,
};
use super::results::{Success, omitted, success};
use super::{LIGHTNING, PAYMENTS, Tools};
use crate::errors::is_listed_payment;
use crate::executor::NetworkHandle;
use crate::operations::ledger::{self, PaymentPage};
use crate::operations::refusals::{self, Attempt, Payee};
use crate::operations::{lnurl, payments};

const PAYMENTS_PER_PAGE: usize = 25;

pub(super) fn register(tools: &mut Tools) {
    tools.add(PAY_INVOICE, pay_invoice);
    tools.add(SEND_KEYSEND, send_keysend);
    tools.add(QUERY_ROUTE, query_route);
    tools.add(LIST_PAYMENTS, list_payments);
}

/// The names in `via`. An empty list is one that a client left unset.
fn names(via: Option<&[Id]>) -> Vec<&str> {
    via.into_iter().flatten().map(|name| &**name).collect()
}

// The arguments that say how to send a payment.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Sending {
    /// In millisatoshis, in place of `amount`.
    #[schemars(range(min = 1))]
    amount_msat: Option<u64>,
    /// Nodes to pass, in order. With these it can rebalance.
    via: Option<Vec<Id>>,
    /// The most to pay in fees.
    fee_limit_msat: Option<u64>,
    /// Records for the payee.
    custom_records: Option<Vec<CustomRecord>>,
}

impl Sending {
    async fn options(&self, network: &NetworkHandle) -> Result<PaymentOptions, ToolError> {
        let records = self.custom_records.iter().flatten().map(|it| (it.kind, it.value.as_str()));
        Ok(PaymentOptions {
            custom_records: custom_records(records)?,
            via: payments::route_keys(network, &names(self.via.as_deref())).await?,
            fee_limit_msat: self.fee_limit_msat,
        })
    }
}

/// Ends a call whose payment has failed with `error`. One that was sent and came back is not
/// undone, since it has happened: it may have used up a node's payment fault.
async fn fail(network: &NetworkHandle, attempt: Attempt, error: ToolError) -> ToolError {
    if is_listed_payment(&error) {
        network.commit().await;
    }
    refusals::note(network, attempt, error).await
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    #[serde(flatten)]
    payment: PaymentView,
    network_id: u32,
}

const PAY_INVOICE: About = About {
    name: "pay_invoice",
    toolset: LIGHTNING,
    effect: Effect::Write,
    reach: Reach::NONE,
    // An invoice is paid once, but an offer or an address each time.
    idempotent: false,
    description: "Pays an invoice, an offer, or a Lightning address or LNURL on this machine, and \
        gives the preimage, fee and route. A hold invoice leaves it `pending`. If it \
        cannot be paid, the error says what is in the way.",
};

/// What `pay_invoice` is when its target is an endpoint that the lab does not serve.
const PAY_OUTSIDE_ADDRESS: About = About {
    name: "Paying a Lightning address or LNURL from outside the network",
    reach: Reach::DIALS,
    ..PAY_INVOICE
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayInvoice {
    /// The payer.
    from_node: Id,
    /// A BOLT 11 invoice, a BOLT 12 offer, an LNURL, or an address such as bob@localhost:3000.
    invoice: Id,
    /// In satoshis, where the payer chooses.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
    #[serde(flatten)]
    sending: Sending,
    /// For the owner of a Lightning address or LNURL.
    comment: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PaidInvoice {
    #[serde(flatten)]
    receipt: Receipt,
    /// For an address or LNURL, the invoice that it gave.
    invoice: String,
    /// In satoshis, if it was given.
    amount: Option<u64>,
}

async fn pay_invoice(
    network: NetworkHandle,
    input: PayInvoice,
) -> Result<Success<PaidInvoice>, ToolError> {
    let PayInvoice { from_node, invoice, amount, sending, comment } = input;
    network.spec().running(Some(Kind::Lightning), &from_node)?;
    let pasted = Pasted::invoice(&invoice)?;
    let amount_msat = pasted.agreed_msat(given_msat(amount, sending.amount_msat)?)?;
    let options = sending.options(&network).await?;
    let comment = comment.as_deref().filter(|comment| !comment.is_empty());
    let invoice = match (endpoint_of(&pasted.text)?, comment) {
        (Some(endpoint), _) => {
            let order = lnurl::Order { amount_msat, comment };
            lnurl::fetch_invoice(&network, &PAY_OUTSIDE_ADDRESS, endpoint, order).await?
        }
        (None, None) => pasted.text,
        (None, Some(_)) => {
            return Err(ToolError::validation(
                "Only a Lightning address or LNURL takes a comment.",
            ));
        }
    };
    let paying = async {
        let target = payments::check_target(&network, &invoice, amount_msat).await?;
        payments::pay(&network, &from_node, &target, &options).await
    };
    let payment = match paying.await {
        Ok(payment) => payment,
        Err(error) => {
            let payer = from_node.to_string();
            let attempt =
                Attempt { payer, payee: Payee::Text(invoice), amount_msat, via: options.via };
            return Err(fail(&network, attempt, error).await);
        }
    };
    let message = describe_payment(&payment);
    let receipt = Receipt { payment: payment.into(), network_id: network.id() };
    Ok(success(message, PaidInvoice { receipt, invoice, amount }))
}

const SEND_KEYSEND: About = About {
    name: "send_keysend",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Pays a node without an invoice, and gives the preimage, fee and route.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendKeysend {
    /// The payer.
    from_node: Id,
    /// The payee.
    to_node: Id,
    /// In satoshis. Give this or amountMsat.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
    #[serde(flatten)]
    sending: Sending,
    /// 32 bytes in hex, in place of a random preimage.
    preimage: Option<Id>,
}

async fn send_keysend(
    network: NetworkHandle,
    input: SendKeysend,
) -> Result<Success<Receipt>, ToolError> {
    let SendKeysend { from_node, to_node, amount, sending, preimage } = input;
    let amount_msat = given_msat(amount, sending.amount_msat)?
        .ok_or_else(|| ToolError::validation("amount or amountMsat is required."))?;
    let keysend = payments::keysend_to(&network, &to_node, amount_msat).await?;
    let payee = Payee::Key(keysend.destination.clone());
    let preimage = preimage.as_deref().map(str::to_owned);
    let target = PaymentTarget::Keysend(Keysend { preimage, ..keysend });
    let options = sending.options(&network).await?;
    let payment = match payments::pay(&network, &from_node, &target, &options).await {
        Ok(payment) => payment,
        Err(error) => {
            let payer = from_node.to_string();
            let attempt =
                Attempt { payer, payee, amount_msat: Some(amount_msat), via: options.via };
            return Err(fail(&network, attempt, error).await);
        }
    };
    let message = describe_payment(&payment);
    Ok(success(message, Receipt { payment: payment.into(), network_id: network.id() }))
}

const QUERY_ROUTE: About = About {
    name: "query_route",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives the route and fee that a payment would have now, or says what is in \
        its way. Nothing is sent.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QueryRoute {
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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FoundRoute {
    fee_msat: u64,
    /// The hops of each part.
    route: Vec<Vec<HopView>>,
}

async fn query_route(
    network: NetworkReader,
    input: QueryRoute,
) -> Result<Success<FoundRoute>, ToolError> {
    let QueryRoute { from_node, to_node, amount, via } = input;
    let keysend = payments::keysend_to(&network, &to_node, payments::to_msat(amount)?).await?;
    let parts = payments::find_route(&network, &from_node, keysend, &names(via.as_deref())).await?;
    let fee_msat = parts.iter().flatten().map(|hop| hop.fee_msat).sum();
    let message = describe_route(&from_node, &parts);
    Ok(success(message, FoundRoute { fee_msat, route: route_view(parts) }))
}

const LIST_PAYMENTS: About = About {
    name: "list_payments",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Lists the payments that were sent, newest first, with status, fee and route.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListPayments {
    /// List only what it sent or received.
    node_name: Option<Id>,
    /// List only the attempts to pay this hash.
    payment_hash: Option<Id>,
    /// How many payments to skip.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PaymentList {
    total: usize,
    payments: Vec<PaymentView>,
    /// How to get the rest.
    omitted: Option<String>,
    /// The daemons whose own lists could not be read.
    warning: Option<String>,
}

async fn list_payments(
    network: NetworkReader,
    input: ListPayments,
) -> Result<PaymentList, ToolError> {
    let spec = network.spec();
    let node = input.node_name.map(|name| spec.find(Some(Kind::Lightning), &name)).transpose()?;
    let offset = input.offset.unwrap_or(0);
    let PaymentPage { payments, total, unlisted } =
        ledger::list(&network, node, input.payment_hash.as_deref(), offset, PAYMENTS_PER_PAGE)
            .await?;
    let warning = (!unlisted.is_empty()).then(|| {
        format!(
            "Of {} it has only what was paid through these tools: a daemon must run, and be able \
             to list its payments, for the rest.",
            unlisted.join(", ")
        )
    });
    Ok(PaymentList {
        total,
        omitted: omitted(total, offset.saturating_add(payments.len()), "payment"),
        payments: payments.into_iter().map(PaymentView::from).collect(),
        warning,
    })
}
