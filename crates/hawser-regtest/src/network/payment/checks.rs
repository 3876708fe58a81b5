//! The checks that a payment passes before a route is sought.

use bitcoin::secp256k1::PublicKey;

use super::decoding::InvoiceOrOffer;
use super::invoice::{private_hints, to_msat};
use super::request::Target;
use super::routing::RouteQuery;
use super::{PaymentRequest, PaymentStatus};
use crate::records::Slot;
use crate::{Error, Network, PaymentFailure};

/// A request that has passed the checks, with its names resolved.
pub(super) struct CheckedPayment {
    pub(super) payer_slot: Slot,
    /// `None` for a keysend.
    pub(super) target: Option<InvoiceOrOffer>,
    pub(super) query: RouteQuery,
}

impl Network {
    pub(super) fn check_payment(
        &self,
        from: &str,
        request: &PaymentRequest,
    ) -> Result<CheckedPayment, Error> {
        let (payer_slot, payer) = self.running_node(from)?;
        let (target, payee) = match &request.target {
            Target::Node(name) => (None, self.key_of(name)?),
            Target::Text(text) => {
                let target = InvoiceOrOffer::parse(text)?;
                self.check_payable(&target)?;
                let payee = self.check_payee(&target)?;
                (Some(target), payee)
            }
        };
        let asked_msat = target.as_ref().and_then(InvoiceOrOffer::amount_msat);
        let mut query = RouteQuery::new(payer.id, payee, amount_to_pay(asked_msat, request.sats)?);
        let is_offer = matches!(target, Some(InvoiceOrOffer::Offer(_)));
        if payee == payer.id && (is_offer || request.via.as_ref().is_none_or(Vec::is_empty)) {
            return Err(Error::InvalidInput(format!(
                "{from} can pay itself only by invoice or keysend, and with the nodes to pass named."
            )));
        }
        self.require_running_payee(&payee)?;
        if is_offer && self.is_cut(&payer.id, &payee) {
            let payee = self.name_of(&payee);
            return Err(no_route(format!("{from} cannot reach {payee} to ask for an invoice")));
        }
        match (&target, self.node_with_key(&payee)) {
            (Some(InvoiceOrOffer::Invoice(invoice)), _) => {
                query.hints = invoice.route_hints();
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
        Ok(CheckedPayment { payer_slot, target, query })
    }

    /// Refuses an invoice or offer that is for another chain, expired, paid, pending or cancelled.
    pub(super) fn check_payable(&self, target: &InvoiceOrOffer) -> Result<(), Error> {
        target.require_regtest()?;
        if let InvoiceOrOffer::Invoice(invoice) = target {
            let hash = invoice.payment_hash().to_string();
            if let Some(earlier) = self.ledger.find(&hash) {
                let payer = &earlier.payer;
                match (earlier.status, &earlier.preimage) {
                    (PaymentStatus::Pending, _) => {
                        return Err(PaymentFailure::in_flight(payer).into());
                    }
                    (_, Some(preimage)) => {
                        return Err(PaymentFailure::already_paid(payer, preimage).into());
                    }
                    _ => {}
                }
            }
            if self.is_holding(&hash) {
                return Err(PaymentFailure::in_flight("an outside node").into());
            }
            if self.is_cancelled(&hash) {
                return Err(PaymentFailure::Cancelled.into());
            }
        }
        let now = self.shared.clock.now();
        match target.expires_at().and_then(|expiry| now.checked_sub(expiry)) {
            Some(overdue) => Err(PaymentFailure::expired(overdue.as_secs()).into()),
            None => Ok(()),
        }
    }

    pub(super) fn require_running_payee(&self, payee: &PublicKey) -> Result<(), PaymentFailure> {
        if self.is_stopped(payee) {
            let payee = self.name_of(payee);
            return Err(PaymentFailure::NoRoute(format!("the payee {payee} is stopped")));
        }
        Ok(())
    }

    /// The key to pay, unless no node of this network could reach it.
    fn check_payee(&self, target: &InvoiceOrOffer) -> Result<PublicKey, Error> {
        let Some(key) = target.destination() else {
            return Err(no_route("the payee is not a node of this network".into()));
        };
        let is_named = self.known_name(&key).is_some();
        match target {
            _ if self.is_own(&key) => Ok(key),
            InvoiceOrOffer::Invoice(_) if is_named || self.has_had_outside_channel() => Ok(key),
            InvoiceOrOffer::Offer(_) if is_named => Err(no_route(format!(
                "the offer is reached through {}, and only an ldk node's offer can be paid",
                self.name_of(&key)
            ))),
            _ => Err(no_route(format!("the payee {key} is not a node of this network"))),
        }
    }
}

pub(super) fn no_route(cause: String) -> Error {
    PaymentFailure::NoRoute(cause).into()
}

fn amount_to_pay(asked_msat: Option<u64>, sats: Option<u64>) -> Result<u64, Error> {
    match (asked_msat, sats.map(to_msat).transpose()?) {
        (Some(asked), Some(given)) if asked != given => Err(Error::InvalidInput(format!(
            "The invoice is for {asked} msat, not {given}. Give an amount only when it has none."
        ))),
        (Some(amount), _) | (None, Some(amount)) => Ok(amount),
        (None, None) => Err(Error::InvalidInput("The invoice has no amount, so give one.".into())),
    }
}
