//! Reading an invoice or an offer.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::drivers::short_id;
use hawser_regtest::{OfferPrice, RouteHintHop};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::NetworkReader;
use super::payment_uri::Pasted;
use super::{PAYMENTS, Tools, currency};
use crate::operations::{members, payments};

pub(super) fn register(tools: &mut Tools) {
    tools.add(DECODE_INVOICE, decode_invoice);
}

const DECODE_INVOICE: About = About {
    name: "decode_invoice",
    toolset: PAYMENTS,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Reads an invoice or offer: payee, amount, memo or description hash, \
        payment hash, expiry and route hints.",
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
    /// Missing if the payer chooses, or if there is a `price`.
    amount_msat: Option<u64>,
    /// What an offer asks in another currency than bitcoin.
    price: Option<Price>,
    /// Empty if it has a description hash.
    memo: String,
    description_hash: Option<String>,
    payment_hash: Option<String>,
    /// In Unix seconds.
    expires_at: Option<u64>,
    /// Paths to the payee over private channels.
    route_hints: Option<Vec<Vec<HintHop>>>,
}

/// An amount of a national currency.
#[derive(Serialize, JsonSchema)]
struct Price {
    /// In whole units, such as `10.50`.
    amount: String,
    /// Its ISO 4217 code, such as `USD`.
    currency: String,
}

impl From<OfferPrice> for Price {
    fn from(OfferPrice { currency, minor_units, .. }: OfferPrice) -> Self {
        Self { amount: currency::in_major_units(minor_units, &currency), currency }
    }
}

/// One channel of a route hint.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HintHop {
    /// The public key of the node that forwards into it.
    pubkey: String,
    short_channel_id: String,
    base_fee_msat: u32,
    fee_rate_ppm: u32,
    cltv_delta: u16,
}

impl From<RouteHintHop> for HintHop {
    fn from(hop: RouteHintHop) -> Self {
        Self {
            pubkey: hop.pubkey,
            short_channel_id: short_id::text(hop.short_id),
            base_fee_msat: hop.base_fee_msat,
            fee_rate_ppm: hop.fee_rate_ppm,
            cltv_delta: hop.cltv_delta,
        }
    }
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
    let decoded = payments::decode(&network, &Pasted::invoice(&input.invoice)?.text).await?;
    let payee = match &decoded.destination {
        Some(key) => members::name_of(&network, key).await?,
        None => None,
    };
    let hint_view = |hint: Vec<RouteHintHop>| hint.into_iter().map(HintHop::from).collect();
    let hints: Vec<_> = decoded.route_hints.into_iter().map(hint_view).collect();
    Ok(DecodedInvoice {
        kind: if decoded.is_offer { InvoiceKind::Offer } else { InvoiceKind::Invoice },
        chain: decoded.chain,
        destination: decoded.destination,
        payee,
        amount_msat: decoded.amount_msat,
        price: decoded.price.map(Price::from),
        memo: decoded.memo,
        description_hash: decoded.description_hash,
        payment_hash: decoded.payment_hash,
        expires_at: decoded.expires_at,
        route_hints: (!hints.is_empty()).then_some(hints),
    })
}
