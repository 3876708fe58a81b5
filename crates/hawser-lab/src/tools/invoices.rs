//! Asking to be paid: invoices, offers and holds.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Capability, Hold, InvoiceTerms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::payments::PaymentStatus;
use super::results::{AboutNode, Nothing, Success, success};
use super::{LIGHTNING, PAYMENTS, Tools};
use crate::executor::NetworkHandle;
use crate::operations::{holds, members, payments};

pub(super) fn register(tools: &mut Tools) {
    tools.add(CREATE_INVOICE, create_invoice);
    tools.add(CREATE_OFFER, create_offer);
    tools.add(DECODE_INVOICE, decode_invoice);
    tools.add(SETTLE_INVOICE, settle_invoice);
    tools.add(CANCEL_INVOICE, cancel_invoice);
}

const CREATE_OFFER: About = About {
    name: "create_offer",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a BOLT 12 offer, which pay_invoice can pay any number of times.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateOffer {
    /// The payee.
    node_name: Id,
    /// In satoshis. Left out, the payer chooses.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
    /// A description for the payer.
    memo: Option<String>,
    /// Seconds until it expires.
    #[schemars(range(min = 1))]
    expiry: Option<u32>,
}

// What an invoice or an offer asks for.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Asked {
    #[serde(flatten)]
    node: AboutNode,
    /// In satoshis. Missing if the payer chooses.
    amount: Option<u64>,
    memo: Option<String>,
}

impl CreateOffer {
    fn terms(&self, hold: Option<Hold>) -> InvoiceTerms {
        let memo = self.memo.clone().unwrap_or_default();
        InvoiceTerms { sats: self.amount, memo, expiry_seconds: self.expiry, hold }
    }

    fn message(&self) -> String {
        let amount = self.amount.map_or("any amount".to_owned(), |sats| format!("{sats} sats"));
        format!("{} asks for {amount}.", self.node_name)
    }

    fn asked(&self, network: &NetworkHandle) -> Asked {
        let node = AboutNode::new(network, &self.node_name);
        Asked { node, amount: self.amount, memo: self.memo.clone() }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewOffer {
    #[serde(flatten)]
    asked: Asked,
    offer: String,
}

async fn create_offer(
    network: NetworkHandle,
    input: CreateOffer,
) -> Result<Success<NewOffer>, ToolError> {
    let offer = network.node(&input.node_name)?.create_offer(&input.terms(None)).await?;
    Ok(success(input.message(), NewOffer { asked: input.asked(&network), offer }))
}

const CREATE_INVOICE: About = About {
    name: "create_invoice",
    toolset: LIGHTNING,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: false,
    description: "Creates a BOLT 11 invoice that can be paid once, by default within a day.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateInvoice {
    #[serde(flatten)]
    terms: CreateOffer,
    /// Keep its payment pending until settle_invoice or cancel_invoice, or for 100 to 250 blocks.
    #[serde(default)]
    hold: bool,
    /// Hold it for this hash, whose preimage the payee does not know yet.
    payment_hash: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewInvoice {
    #[serde(flatten)]
    asked: Asked,
    invoice: String,
    payment_hash: Option<String>,
}

async fn create_invoice(
    network: NetworkHandle,
    input: CreateInvoice,
) -> Result<Success<NewInvoice>, ToolError> {
    let CreateInvoice { terms, hold, payment_hash } = input;
    let payee = network.node(&terms.node_name)?;
    let hold = match payment_hash {
        Some(hash) => Some(Hold::ForHash(hash.to_string())),
        None => hold.then_some(Hold::NewPreimage),
    };
    if hold.is_some() {
        payee.require(Capability::HoldInvoices)?;
    }
    let invoice = payee.create_invoice(&terms.terms(hold)).await?;
    let payment_hash = payments::decode(&network, &invoice).await?.payment_hash;
    Ok(success(terms.message(), NewInvoice { asked: terms.asked(&network), invoice, payment_hash }))
}

const DECODE_INVOICE: About = About {
    name: "decode_invoice",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Reads an invoice or offer: payee, amount, memo, payment hash and expiry.",
};

#[derive(Deserialize, JsonSchema)]
struct DecodeInvoice {
    /// A BOLT 11 invoice or a BOLT 12 offer, for any chain.
    invoice: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DecodedInvoice {
    #[serde(rename = "type")]
    kind: InvoiceKind,
    /// `regtest`, `mainnet` and so on.
    chain: String,
    /// The public key to pay. For an offer, that of the first node on its path.
    destination: Option<String>,
    /// The name of the network's node that has that key.
    payee: Option<String>,
    /// Missing if the payer chooses.
    amount_msat: Option<u64>,
    memo: String,
    payment_hash: Option<String>,
    /// In Unix seconds.
    expires_at: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum InvoiceKind {
    Invoice,
    Offer,
}

async fn decode_invoice(
    network: NetworkReader,
    input: DecodeInvoice,
) -> Result<DecodedInvoice, ToolError> {
    let decoded = payments::decode(&network, &input.invoice).await?;
    let payee = match &decoded.destination {
        Some(key) => members::name_of(&network, key).await?,
        None => None,
    };
    Ok(DecodedInvoice {
        kind: if decoded.is_offer { InvoiceKind::Offer } else { InvoiceKind::Invoice },
        chain: decoded.chain,
        destination: decoded.destination,
        payee,
        amount_msat: decoded.amount_msat,
        memo: decoded.memo,
        payment_hash: decoded.payment_hash,
        expires_at: decoded.expires_at,
    })
}

const SETTLE_INVOICE: About = About {
    name: "settle_invoice",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Takes the payment that a hold invoice is holding. Its status stays \
        `pending` while a node on its route is away.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SettleInvoice {
    /// The payee.
    node_name: Id,
    /// The hold invoice's payment hash.
    payment_hash: Id,
    /// Needed only if the invoice was made for a given hash.
    preimage: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SettledInvoice {
    /// Where the payment stands for its payer.
    status: PaymentStatus,
    /// Missing while it is pending.
    preimage: Option<String>,
}

async fn settle_invoice(
    network: NetworkHandle,
    input: SettleInvoice,
) -> Result<Success<SettledInvoice>, ToolError> {
    let SettleInvoice { node_name: name, payment_hash, preimage } = input;
    let settled = holds::settle(&network, &name, &payment_hash, preimage.as_deref()).await?;
    let message = format!("{name} took {} sats.", settled.invoice.amount_msat / 1000);
    let status = PaymentStatus::from(settled.status);
    let preimage = (status == PaymentStatus::Succeeded).then_some(settled.invoice.preimage);
    Ok(success(message, SettledInvoice { status, preimage }))
}

const CANCEL_INVOICE: About = About {
    name: "cancel_invoice",
    toolset: PAYMENTS,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Gives back the payment that a hold invoice is holding, and refuses later ones.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CancelInvoice {
    /// The payee.
    node_name: Id,
    /// The hold invoice's payment hash.
    payment_hash: Id,
}

async fn cancel_invoice(
    network: NetworkHandle,
    input: CancelInvoice,
) -> Result<Success, ToolError> {
    holds::cancel(&network, &input.node_name, &input.payment_hash).await?;
    Ok(success("Cancelled the invoice.", Nothing {}))
}
