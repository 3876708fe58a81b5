//! The checks that a payment passes before a route is sought.

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::PublicKey;
use lightning::ln::channelmanager::RecipientOnionFields;
use lightning::offers::offer::Offer;
use lightning::sign::EntropySource;
use lightning::types::payment::{PaymentHash, PaymentPreimage, PaymentSecret};
use lightning_invoice::{RouteHint, RouteHintHop, RoutingFees};

use super::decoding::InvoiceOrOffer;
use super::holds::bytes_of;
use super::invoice::{private_hints, to_msat};
use super::request::{Amount, Target};
use super::routing::{Exclusions, RouteQuery};
use super::{PaymentRequest, PaymentStatus};
use crate::node::Node;
use crate::records::Slot;
use crate::{Error, InvoiceState, Network, PaymentFailure};

/// A request that is well formed, with its names resolved.
pub(super) struct CheckedPayment {
    pub(super) payer_slot: Slot,
    /// `None` where the caller named the payee.
    pub(super) text: Option<InvoiceOrOffer>,
    pub(super) order: Order,
    pub(super) query: RouteQuery,
}

/// What LDK is asked to send.
pub(super) enum Order {
    Hash(PaymentHash, RecipientOnionFields),
    Keysend(PaymentPreimage, RecipientOnionFields),
    Offer(Box<Offer>),
}

impl Order {
    /// The payment's hash. That of a payment to an offer comes with the payee's answer.
    pub(super) fn hash(&self) -> Option<PaymentHash> {
        match self {
            Self::Hash(hash, _) => Some(*hash),
            Self::Keysend(preimage, _) => Some((*preimage).into()),
            Self::Offer(_) => None,
        }
    }
}

impl Network {
    /// Refuses a request that is malformed.
    pub(super) fn check_request(
        &self,
        from: &str,
        request: &PaymentRequest,
    ) -> Result<CheckedPayment, Error> {
        let (payer_slot, payer) = self.running_node(from)?;
        let (text, payee) = match &request.target {
            Target::Node(payee) | Target::Hash { payee, .. } => (None, self.key_of(payee)?),
            Target::Text(text) => {
                let text = InvoiceOrOffer::parse(text)?;
                text.require_regtest()?;
                text.require_price_in_bitcoin()?;
                let payee = text
                    .destination()
                    .ok_or_else(|| no_route("the payee is not a node of this network".into()))?;
                (Some(text), payee)
            }
        };
        let asked_msat = text.as_ref().and_then(InvoiceOrOffer::amount_msat);
        let amount_msat = amount_to_pay(asked_msat, request.amount)?;
        let mut query = RouteQuery::new(payer.id, payee, amount_msat);
        let is_offer = matches!(text, Some(InvoiceOrOffer::Offer(_)));
        if payee == payer.id && (is_offer || !request.allows_circular_route()) {
            return Err(Error::InvalidInput(format!(
                "{from} can pay itself only with the nodes to pass named, and not by an offer."
            )));
        }
        self.apply_limits(request, &mut query)?;
        match (&text, self.node_with_key(&payee)) {
            (Some(InvoiceOrOffer::Invoice(invoice)), _) => {
                query.hints.extend(invoice.route_hints());
                let asked_lock = invoice.min_final_cltv_expiry_delta().try_into();
                query.final_lock_blocks = asked_lock.unwrap_or(query.final_lock_blocks);
                if !invoice.features().is_some_and(|features| features.supports_basic_mpp()) {
                    query.most_parts = 1;
                }
            }
            // The payee of an offer chooses its paths when asked, so knows its private channels.
            (Some(InvoiceOrOffer::Offer(_)), Some((_, payee))) => {
                query.hints = private_hints(payee)
            }
            // LND takes a keysend only in one part.
            (_, None) => query.most_parts = 1,
            (None, Some(_)) => {}
        }
        let order = order(payer, request, text.as_ref(), &mut query)?;
        Ok(CheckedPayment { payer_slot, text, order, query })
    }

    fn apply_limits(&self, request: &PaymentRequest, query: &mut RouteQuery) -> Result<(), Error> {
        let limits = &request.limits;
        let pair = |(from, to): &(String, String)| Ok((self.key_of(from)?, self.key_of(to)?));
        query.exclusions = Exclusions {
            first_channels: limits.first_channels.clone(),
            last_node: limits.last_node.as_deref().map(|node| self.key_of(node)).transpose()?,
            nodes: limits
                .avoided_nodes
                .iter()
                .map(|it| self.key_of(it))
                .collect::<Result<_, _>>()?,
            pairs: limits.avoided_pairs.iter().map(pair).collect::<Result<_, Error>>()?,
        };
        let hint_hop = |hop: &crate::RouteHintHop| {
            Ok(RouteHintHop {
                src_node_id: self.key_of(&hop.pubkey)?,
                short_channel_id: hop.short_id,
                fees: RoutingFees {
                    base_msat: hop.base_fee_msat,
                    proportional_millionths: hop.fee_rate_ppm,
                },
                cltv_expiry_delta: hop.cltv_delta,
                htlc_minimum_msat: None,
                htlc_maximum_msat: None,
            })
        };
        for hops in &limits.hints {
            query.hints.push(RouteHint(hops.iter().map(hint_hop).collect::<Result<_, Error>>()?));
        }
        query.fee_limit_msat = request.fee_limit_msat;
        query.most_lock_blocks =
            query.most_lock_blocks.min(limits.most_lock_blocks.unwrap_or(u32::MAX));
        query.final_lock_blocks = limits.final_lock_blocks.unwrap_or(query.final_lock_blocks);
        query.most_parts = match request.most_parts {
            Some(0) => return Err(Error::InvalidInput("A payment has at least one part.".into())),
            parts => query.most_parts.min(parts.unwrap_or(u8::MAX)),
        };
        Ok(())
    }

    /// Refuses a payment that its payee is known not to take, or not to be reached by.
    pub(super) fn check_deliverable(&self, payment: &CheckedPayment) -> Result<(), Error> {
        let RouteQuery { payer, payee, .. } = &payment.query;
        if let Some(text) = &payment.text {
            self.check_payable(text)?;
            self.check_payee(text, payee)?;
        } else if let Some(hash) = payment.order.hash() {
            self.check_unpaid(&hash.to_string(), &payee.to_string())?;
        }
        self.require_running_payee(payee)?;
        if matches!(payment.order, Order::Offer(_)) && self.is_cut(payer, payee) {
            let (payer, payee) = (self.name_of(payer), self.name_of(payee));
            return Err(no_route(format!("{payer} cannot reach {payee} to ask for an invoice")));
        }
        Ok(())
    }

    /// Refuses an invoice or offer that is for another chain, expired, paid, pending or cancelled.
    pub(super) fn check_payable(&self, target: &InvoiceOrOffer) -> Result<(), Error> {
        target.require_regtest()?;
        if let InvoiceOrOffer::Invoice(invoice) = target {
            let payee = invoice.get_payee_pub_key().to_string();
            self.check_unpaid(&invoice.payment_hash().to_string(), &payee)?;
        }
        let now = self.shared.clock.now();
        match target.expires_at().and_then(|expiry| now.checked_sub(expiry)) {
            Some(overdue) => Err(PaymentFailure::expired(overdue.as_secs()).into()),
            None => Ok(()),
        }
    }

    /// Refuses a hash that this payee has been paid, is being paid, or has cancelled.
    fn check_unpaid(&self, hash: &str, payee_key: &str) -> Result<(), PaymentFailure> {
        const OUTSIDE_PAYER: &str = "an outside node";
        if let Some(earlier) = self.ledger.find(hash, payee_key) {
            match (earlier.status, &earlier.preimage) {
                (PaymentStatus::Pending, _) => {
                    return Err(PaymentFailure::in_flight(&earlier.payer));
                }
                (_, Some(preimage)) => {
                    return Err(PaymentFailure::already_paid(&earlier.payer, preimage));
                }
                _ => {}
            }
        }
        let Some(invoice) = self.payees_invoice(payee_key, hash) else { return Ok(()) };
        match (invoice.state, &invoice.preimage) {
            (InvoiceState::Held, _) => Err(PaymentFailure::in_flight(OUTSIDE_PAYER)),
            (InvoiceState::Cancelled, _) => Err(PaymentFailure::Cancelled),
            (InvoiceState::Settled, Some(preimage)) => {
                Err(PaymentFailure::already_paid(OUTSIDE_PAYER, preimage))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn require_running_payee(&self, payee: &PublicKey) -> Result<(), PaymentFailure> {
        if self.is_stopped(payee) {
            let payee = self.name_of(payee);
            return Err(PaymentFailure::NoRoute(format!("the payee {payee} is stopped")));
        }
        Ok(())
    }

    /// Refuses a payee that no node of this network could reach.
    fn check_payee(&self, target: &InvoiceOrOffer, key: &PublicKey) -> Result<(), Error> {
        let is_named = self.known_name(key).is_some();
        match target {
            _ if self.is_own(key) => Ok(()),
            InvoiceOrOffer::Invoice(_) if is_named || self.has_had_outside_channel => Ok(()),
            InvoiceOrOffer::Offer(_) if is_named => Err(no_route(format!(
                "the offer is reached through {}, and only an ldk node's offer can be paid",
                self.name_of(key)
            ))),
            _ => Err(no_route(format!("the payee {key} is not a node of this network"))),
        }
    }
}

/// What to ask of LDK. A payment that cannot be split is limited to one part in `query`.
fn order(
    payer: &Node,
    request: &PaymentRequest,
    text: Option<&InvoiceOrOffer>,
    query: &mut RouteQuery,
) -> Result<Order, Error> {
    let invalid = |cause: &str| Error::InvalidInput(cause.to_owned());
    let fields = |secret: Option<PaymentSecret>| {
        let fields = secret.map_or_else(
            RecipientOnionFields::spontaneous_empty,
            RecipientOnionFields::secret_only,
        );
        fields.with_custom_tlvs(request.custom_records.clone().into_iter().collect()).map_err(
            |()| {
                invalid(
                    "A custom record's type is 65536 or more, and neither 77777 nor 5482373484.",
                )
            },
        )
    };
    if request.preimage.is_some() && !matches!(request.target, Target::Node(_)) {
        return Err(invalid("Only a keysend takes a preimage."));
    }
    match (text, &request.target) {
        (Some(InvoiceOrOffer::Invoice(invoice)), _) => {
            let mut fields = fields(Some(*invoice.payment_secret()))?;
            fields.payment_metadata = invoice.payment_metadata().cloned();
            Ok(Order::Hash(PaymentHash(invoice.payment_hash().to_byte_array()), fields))
        }
        (Some(InvoiceOrOffer::Offer(_)), _) if !request.custom_records.is_empty() => {
            Err(invalid("A payment to an offer takes no custom records."))
        }
        (Some(InvoiceOrOffer::Offer(offer)), _) => Ok(Order::Offer(offer.clone())),
        (None, Target::Hash { payment_hash, payment_secret, .. }) => {
            let secret = match payment_secret {
                Some(secret) => bytes_of("payment secret", secret)?,
                // LDK refuses a payment with no secret as malformed. With a wrong one it answers
                // that the hash is unknown, which is what a probe listens for.
                None => {
                    query.most_parts = 1;
                    payer.keys().get_secure_random_bytes()
                }
            };
            let hash = PaymentHash(bytes_of("payment hash", payment_hash)?);
            Ok(Order::Hash(hash, fields(Some(PaymentSecret(secret)))?))
        }
        (None, _) => {
            let random = || payer.keys().get_secure_random_bytes();
            let given = request.preimage.as_deref().map(|hex| bytes_of("preimage", hex));
            let preimage = PaymentPreimage(given.transpose()?.unwrap_or_else(random));
            // A secret ties the parts of one keysend together. LND refuses a keysend that has one.
            let secret = (query.most_parts > 1).then(|| PaymentSecret(random()));
            Ok(Order::Keysend(preimage, fields(secret)?))
        }
    }
}

pub(super) fn no_route(cause: String) -> Error {
    PaymentFailure::NoRoute(cause).into()
}

fn amount_to_pay(asked_msat: Option<u64>, given: Option<Amount>) -> Result<u64, Error> {
    match (asked_msat, given.map(to_msat).transpose()?) {
        (Some(asked), Some(given)) if asked != given => Err(Error::InvalidInput(format!(
            "The invoice is for {asked} msat, not {given}. Give an amount only when it has none."
        ))),
        (Some(amount), _) | (None, Some(amount)) => Ok(amount),
        (None, None) => Err(Error::InvalidInput("The invoice has no amount, so give one.".into())),
    }
}
