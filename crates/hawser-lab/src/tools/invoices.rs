//! Asking to be paid: invoices, offers and holds.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::node::{Hold, InvoiceTerms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amounts::{given_msat, in_words, whole_sats};
use super::payment_views::PaymentStatus;
use super::results::{AboutNode, Nothing, Success, success};
use super::{LIGHTNING, PAYMENTS, Tools, invoice_decoding};
use crate::executor::NetworkHandle;
use crate::operations::{holds, payments};

pub(super) fn register(tools: &mut Tools) {
    tools.add(CREATE_INVOICE, create_invoice);
    tools.add(CREATE_OFFER, create_offer);
    invoice_decoding::register(tools);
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
    /// In millisatoshis, in place of `amount`.
    #[schemars(range(min = 1))]
    amount_msat: Option<u64>,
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
    /// In satoshis. Missing if the payer chooses, or if it is no whole number of them.
    amount: Option<u64>,
    /// Missing if the payer chooses.
    amount_msat: Option<u64>,
    memo: Option<String>,
}

impl CreateOffer {
    fn terms(&self) -> Result<InvoiceTerms, ToolError> {
        Ok(InvoiceTerms {
            amount_msat: given_msat(self.amount, self.amount_msat)?,
            memo: self.memo.clone().unwrap_or_default(),
            expiry_seconds: self.expiry,
            ..InvoiceTerms::default()
        })
    }

    /// The result's message, and its fields that say what was asked for.
    fn report(self, network: &NetworkHandle, terms: &InvoiceTerms) -> (String, Asked) {
        let amount_msat = terms.amount_msat;
        let amount = amount_msat.map_or("any amount".to_owned(), in_words);
        let asked = Asked {
            node: AboutNode::new(network, &self.node_name),
            amount: amount_msat.and_then(whole_sats),
            amount_msat,
            memo: self.memo,
        };
        (format!("{} asks for {amount}.", self.node_name), asked)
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
    let terms = input.terms()?;
    let offer = network.node(&input.node_name)?.create_offer(&terms).await?;
    let (message, asked) = input.report(&network, &terms);
    Ok(success(message, NewOffer { asked, offer }))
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
    asking: CreateOffer,
    /// Keep its payment pending until settle_invoice or cancel_invoice, or for 100 to 250 blocks.
    #[serde(default)]
    hold: bool,
    /// Hold it for this hash, whose preimage the payee does not know yet.
    payment_hash: Option<Id>,
    /// 32 bytes in hex, in place of a random preimage.
    preimage: Option<Id>,
    /// A SHA-256 in hex, which the payer sees in place of the memo.
    description_hash: Option<Id>,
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
    let CreateInvoice { asking, hold, payment_hash, preimage, description_hash } = input;
    let payee = network.node(&asking.node_name)?;
    if payment_hash.is_some() && preimage.is_some() {
        return Err(ToolError::validation("Give paymentHash or preimage, not both.")
            .hint("For a hold invoice with a known preimage, give preimage and hold."));
    }
    let terms = InvoiceTerms {
        hold: match payment_hash {
            Some(hash) => Some(Hold::ForHash(hash.to_string())),
            None => hold.then_some(Hold::OwnPreimage),
        },
        preimage: preimage.as_deref().map(str::to_owned),
        description_hash: description_hash.as_deref().map(str::to_owned),
        ..asking.terms()?
    };
    let invoice = payee.create_invoice(&terms).await?;
    let payment_hash = payments::decode(&network, &invoice).await?.payment_hash;
    let (message, asked) = asking.report(&network, &terms);
    Ok(success(message, NewInvoice { asked, invoice, payment_hash }))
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
    let message = format!("{name} took {}.", in_words(settled.invoice.amount_msat));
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
    description: "Cancels an unpaid or held invoice: the payee gives back what it holds, and \
        refuses later payments.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CancelInvoice {
    /// The payee.
    node_name: Id,
    /// The invoice's payment hash.
    payment_hash: Id,
}

async fn cancel_invoice(
    network: NetworkHandle,
    input: CancelInvoice,
) -> Result<Success, ToolError> {
    holds::cancel(&network, &input.node_name, &input.payment_hash).await?;
    Ok(success("Cancelled the invoice.", Nothing {}))
}
