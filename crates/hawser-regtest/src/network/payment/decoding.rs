//! Reading invoices and offers.

use bitcoin::bech32::NoChecksum;
use bitcoin::bech32::primitives::decode::CheckedHrpstring;
use bitcoin::constants::ChainHash;
use bitcoin::hex::DisplayHex;
use bitcoin::secp256k1::PublicKey;
use lightning::blinded_path::IntroductionNode;
use lightning::offers::offer::{Amount, Offer};
use lightning::offers::parse::Bolt12ParseError;
use lightning_invoice::{Bolt11Invoice, Bolt11InvoiceDescriptionRef, Currency, RouteHint};
use serde::{Deserialize, Serialize};

use crate::{Error, Network};

/// What an invoice or an offer asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// Whether it is a BOLT 12 offer, which can be paid many times, or else a BOLT 11 invoice.
    pub is_offer: bool,
    /// `regtest`, `mainnet` and so on.
    pub chain: String,
    /// The public key to pay. For an offer, that of the first node on its path.
    pub destination: Option<String>,
    /// The name of the node here that has that key.
    pub payee: Option<String>,
    /// The amount, unless the payer chooses it.
    pub amount_msat: Option<u64>,
    /// What an offer asks in another currency than bitcoin, in place of an amount.
    pub price: Option<OfferPrice>,
    /// Its description, or nothing if it has a `description_hash`.
    pub memo: String,
    /// An invoice's payment hash.
    pub payment_hash: Option<String>,
    /// When it expires, in Unix seconds.
    pub expires_at: Option<u64>,
    /// When an invoice was made, in Unix seconds.
    pub created_at: Option<u64>,
    /// The hash that an invoice has in place of a description.
    pub description_hash: Option<String>,
    /// The secret that a payment of an invoice must carry.
    pub payment_secret: Option<String>,
    /// For how many blocks a payment of an invoice must be locked.
    pub final_lock_blocks: Option<u64>,
    /// The paths over private channels that an invoice names, each leading to its payee.
    pub route_hints: Vec<Vec<RouteHintHop>>,
    /// An invoice's address for paying on chain.
    pub fallback_address: Option<String>,
    /// The numbers of an invoice's feature bits.
    pub feature_bits: Vec<u32>,
}

/// The price of an offer in a national currency.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OfferPrice {
    /// The ISO 4217 code, such as `USD`.
    pub currency: String,
    /// The amount in that currency's minor unit, such as cents.
    pub minor_units: u64,
}

/// One channel of an invoice's route hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RouteHintHop {
    /// The public key of the node that forwards into it.
    pub pubkey: String,
    /// Its short id, or an alias of that.
    pub short_id: u64,
    /// The fixed part of the fee.
    pub base_fee_msat: u32,
    /// The proportional part, in millionths.
    pub fee_rate_ppm: u32,
    /// The blocks between the time locks on either side.
    pub cltv_delta: u16,
}

pub(super) enum InvoiceOrOffer {
    Invoice(Box<Bolt11Invoice>),
    Offer(Box<Offer>),
}

impl InvoiceOrOffer {
    /// Reads it as people paste it: in either case, with or without `lightning:`.
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let text = match text.trim().split_once(':') {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("lightning") => {
                rest.trim_start_matches('/')
            }
            _ => text.trim(),
        };
        let invalid = |cause: &str| Error::InvalidInput(cause.to_owned());
        let is_mixed = text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
        let text = text.to_ascii_lowercase();
        // An offer may be broken anywhere by a plus sign, with spaces after it.
        if text.chars().filter(char::is_ascii_alphanumeric).take(4).eq("lno1".chars()) {
            if is_mixed {
                return Err(invalid_offer("it mixes capital and small letters"));
            }
            return parse_offer(&text).map(|offer| Self::Offer(Box::new(offer)));
        }
        text.parse().map(|invoice| Self::Invoice(Box::new(invoice))).map_err(|cause| {
            if text.starts_with("lnurl") {
                invalid("That is an LNURL, not an invoice.")
            } else {
                // An old mainnet invoice lacks fields that are required today, so both causes count.
                let is_mainnet = text.starts_with("lnbc") && !text.starts_with("lnbcrt");
                let chain = if is_mainnet { " It starts as one for mainnet does." } else { "" };
                invalid(&format!("That is not a valid BOLT 11 invoice ({cause}).{chain}"))
            }
        })
    }

    pub(super) fn require_regtest(&self) -> Result<(), Error> {
        if self.chain() == "regtest" { Ok(()) } else { Err(foreign(self.chain())) }
    }

    fn chain(&self) -> &'static str {
        match self {
            Self::Invoice(invoice) => match invoice.currency() {
                Currency::Regtest => "regtest",
                Currency::Bitcoin => "mainnet",
                Currency::BitcoinTestnet => "testnet",
                Currency::Signet => "signet",
                Currency::Simnet => "simnet",
            },
            Self::Offer(offer) if offer.supports_chain(ChainHash::REGTEST) => "regtest",
            Self::Offer(offer) if offer.supports_chain(ChainHash::BITCOIN) => "mainnet",
            Self::Offer(_) => "testnet or signet",
        }
    }

    pub(super) fn destination(&self) -> Option<PublicKey> {
        match self {
            Self::Invoice(invoice) => Some(invoice.get_payee_pub_key()),
            Self::Offer(offer) => {
                match offer.paths().first().map(|path| path.introduction_node()) {
                    Some(IntroductionNode::NodeId(key)) => Some(*key),
                    Some(_) => None,
                    None => offer.issuer_signing_pubkey(),
                }
            }
        }
    }

    pub(super) fn amount_msat(&self) -> Option<u64> {
        match self {
            Self::Invoice(invoice) => invoice.amount_milli_satoshis(),
            Self::Offer(offer) => match offer.amount()? {
                Amount::Bitcoin { amount_msats } => Some(amount_msats),
                Amount::Currency { .. } => None,
            },
        }
    }

    /// Refuses an offer that is priced in a currency, since a network has no exchange rates.
    pub(super) fn require_price_in_bitcoin(&self) -> Result<(), Error> {
        let Self::Offer(offer) = self else { return Ok(()) };
        price_of(offer).map_or(Ok(()), |OfferPrice { currency, .. }| {
            Err(Error::InvalidInput(format!(
                "The offer is priced in {currency}, and only one in bitcoin can be paid here."
            )))
        })
    }

    pub(super) fn expires_at(&self) -> Option<std::time::Duration> {
        match self {
            Self::Invoice(invoice) => invoice.expires_at(),
            Self::Offer(offer) => offer.absolute_expiry(),
        }
    }
}

/// Reads an offer, and holds it to the rules of BOLT 12 that LDK leaves to its caller.
fn parse_offer(text: &str) -> Result<Offer, Error> {
    let offer: Offer = text.parse().map_err(|cause| match cause {
        Bolt12ParseError::InvalidContinuation => invalid_offer("a + must join two parts of it"),
        Bolt12ParseError::InvalidSemantics(rule) => invalid_offer(&format!("{rule:?}")),
        Bolt12ParseError::Decode(_) => invalid_offer("its fields are cut short or malformed"),
        _ => invalid_offer("it is not written in bech32"),
    })?;
    let is_free = matches!(
        offer.amount(),
        Some(Amount::Bitcoin { amount_msats: 0 } | Amount::Currency { amount: 0, .. })
    );
    let joined: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_padded_right = CheckedHrpstring::new::<NoChecksum>(&joined)
        .is_ok_and(|encoded| encoded.validate_segwit_padding().is_ok());
    if !is_padded_right {
        Err(invalid_offer("it ends in more than bech32's padding"))
    } else if is_free {
        Err(invalid_offer("its amount is zero"))
    } else if offer.chains().is_empty() {
        Err(invalid_offer("its list of chains is empty"))
    } else if offer.offer_features().requires_unknown_bits() {
        Err(invalid_offer("it requires a feature that is unknown"))
    } else {
        Ok(offer)
    }
}

fn invalid_offer(cause: &str) -> Error {
    Error::InvalidInput(format!("That is not a valid BOLT 12 offer: {cause}."))
}

fn price_of(offer: &Offer) -> Option<OfferPrice> {
    match offer.amount()? {
        Amount::Bitcoin { .. } => None,
        Amount::Currency { iso4217_code, amount } => {
            Some(OfferPrice { currency: iso4217_code.to_string(), minor_units: amount })
        }
    }
}

fn foreign(chain: &str) -> Error {
    Error::InvalidInput(format!(
        "That is for {chain}. This chain is regtest, whose invoices start with lnbcrt."
    ))
}

impl Network {
    /// Reads an invoice or an offer, for any chain.
    pub fn decode(&self, invoice_or_offer: &str) -> Result<Decoded, Error> {
        let target = InvoiceOrOffer::parse(invoice_or_offer)?;
        let particulars = match &target {
            InvoiceOrOffer::Invoice(invoice) => invoice_fields(invoice),
            InvoiceOrOffer::Offer(offer) => Decoded {
                is_offer: true,
                price: price_of(offer),
                memo: offer.description().map(|memo| memo.to_string()).unwrap_or_default(),
                ..Decoded::default()
            },
        };
        let destination = target.destination();
        Ok(Decoded {
            chain: target.chain().to_owned(),
            destination: destination.map(|key| key.to_string()),
            payee: destination.and_then(|key| self.known_name(&key)).map(str::to_owned),
            amount_msat: target.amount_msat(),
            expires_at: target.expires_at().map(|time| time.as_secs()),
            ..particulars
        })
    }
}

/// The fields that only an invoice has.
fn invoice_fields(invoice: &Bolt11Invoice) -> Decoded {
    let (memo, description_hash) = match invoice.description() {
        Bolt11InvoiceDescriptionRef::Direct(memo) => (memo.to_string(), None),
        Bolt11InvoiceDescriptionRef::Hash(hash) => (String::new(), Some(hash.0.to_string())),
    };
    let flags = invoice.features().map_or(&[][..], |features| features.le_flags());
    let bits = flags.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
    Decoded {
        memo,
        description_hash,
        payment_hash: Some(invoice.payment_hash().to_string()),
        payment_secret: Some(invoice.payment_secret().0.to_lower_hex_string()),
        created_at: Some(invoice.duration_since_epoch().as_secs()),
        final_lock_blocks: Some(invoice.min_final_cltv_expiry_delta()),
        route_hints: plain_hints(&invoice.route_hints()),
        fallback_address: invoice.fallback_addresses().first().map(ToString::to_string),
        feature_bits: (0..).zip(bits).filter(|(_, is_set)| *is_set).map(|(bit, _)| bit).collect(),
        ..Decoded::default()
    }
}

pub(super) fn plain_hints(hints: &[RouteHint]) -> Vec<Vec<RouteHintHop>> {
    let plain = |hop: &lightning_invoice::RouteHintHop| RouteHintHop {
        pubkey: hop.src_node_id.to_string(),
        short_id: hop.short_channel_id,
        base_fee_msat: hop.fees.base_msat,
        fee_rate_ppm: hop.fees.proportional_millionths,
        cltv_delta: hop.cltv_expiry_delta,
    };
    hints.iter().map(|RouteHint(hops)| hops.iter().map(plain).collect()).collect()
}
