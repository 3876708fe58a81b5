//! Making payments: checking a request, planning its route, sending it and following it.

mod bottleneck;
mod checks;
mod decoding;
mod diagnosis;
mod exact_route;
mod faults;
mod heights;
mod holds;
mod invoice;
mod ledger;
mod nearest_route;
mod old_holds;
mod outside;
mod request;
mod returns;
mod routing;
mod scoring;
mod sending;
mod topology;
mod traffic;
mod whereabouts;

use bitcoin::hex::DisplayHex;

use lightning::routing::router::{Path, Route};

use self::checks::{CheckedPayment, Order};
use self::decoding::InvoiceOrOffer;
pub use self::decoding::{Decoded, OfferPrice, RouteHintHop};
pub use self::faults::NodeFaults;
pub use self::invoice::InvoiceRequest;
pub(super) use self::ledger::Ledger;
pub use self::ledger::{FailedHop, FailureSite, Hop, HopFailure, Payment, PaymentStatus};
pub use self::nearest_route::NearestRoute;
pub use self::request::{PaymentRequest, RouteLimits, RouteStep};
use self::routing::{RouteQuery, legs, total_lock_blocks};
pub use self::traffic::{Knowledge, Transfer, Transferred};
use crate::{Error, Network, PaymentFailure};

impl Network {
    /// Pays, over several hops and in several parts where that is needed. The payment has
    /// succeeded on return, unless a node holds it or its route has a node outside the network.
    pub fn pay(
        &mut self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Payment, Error> {
        let request = request.into();
        let checked = self.check_request(from, &request)?;
        let route = self.route_for(&checked, &request)?;
        let index = self.send_payment(checked, &request, route)?;
        self.outcome_of(index)
    }

    /// The payment at this index of the ledger, or why it came back.
    fn outcome_of(&self, index: usize) -> Result<Payment, Error> {
        match self.payment_failure(index) {
            Some(failure) => Err(failure.into()),
            None => Ok(self.ledger.payments[index].clone()),
        }
    }

    /// As [`pay`](Self::pay), but a failure is kept among the [`payments`](Self::payments) even if
    /// nothing was sent, as by a node that finds out by trying. Returns the payment's index there.
    ///
    /// It is an error if the invoice has expired, or if `from` has paid or is paying this hash.
    #[doc(hidden)]
    pub fn attempt_payment(&mut self, from: &str, request: PaymentRequest) -> Result<usize, Error> {
        let checked = self.check_request(from, &request)?;
        let hash = checked.order.hash().map(|hash| hash.to_string());
        let earlier = hash.and_then(|hash| self.latest_payment(from, &hash));
        match earlier.map(|index| &self.ledger.payments[index]) {
            Some(Payment { preimage: Some(preimage), .. }) => {
                return Err(PaymentFailure::already_paid(from, preimage).into());
            }
            Some(Payment { status: PaymentStatus::Pending, .. }) => {
                return Err(PaymentFailure::in_flight(from).into());
            }
            _ => {}
        }
        match self.route_for(&checked, &request) {
            Ok(route) => self.send_payment(checked, &request, route),
            Err(Error::Payment(failure)) if !matches!(failure, PaymentFailure::Expired { .. }) => {
                let index = self.ledger.add(self.new_payment(&checked, &request));
                if let Some(kind) = self.foreseen_failure(&checked, &failure) {
                    self.ledger.set_failed_hop(index, FailedHop { position: 0, kind }, None);
                }
                self.ledger.mark_failed(index, failure, self.now());
                Ok(index)
            }
            Err(error) => Err(error),
        }
    }

    /// The route of each part that [`pay`](Self::pay) would take now. Nothing is sent.
    pub fn find_route(
        &self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Vec<Vec<Hop>>, Error> {
        let request = request.into();
        let checked = self.check_request(from, &request)?;
        let route = self.route_for(&checked, &request)?;
        route.paths.iter().try_for_each(|path| self.check_heights(&checked.query, path))?;
        Ok(self.describe_route(&checked.query, &route))
    }

    /// The indexes in [`payments`](Self::payments) of those that a node has sent, oldest first.
    pub fn payments_of(&self, node: &str) -> Result<&[usize], Error> {
        Ok(self.ledger.sent_by(&self.key_of(node)?.to_string()))
    }

    /// The index in [`payments`](Self::payments) of a node's latest attempt to pay this hash.
    pub fn latest_payment(&self, node: &str, payment_hash: &str) -> Option<usize> {
        let key = self.key_of(node).ok()?.to_string();
        let own = self.ledger.attempts(payment_hash).filter(|(_, payment)| payment.source == key);
        own.map(|(index, _)| index).max()
    }

    /// Every payment that was sent, oldest first.
    pub fn payments(&self) -> &[Payment] {
        &self.ledger.payments
    }

    /// Why the payment at this index of [`payments`](Self::payments) came back. It is `None` if
    /// the payment has not failed, or if no cause was recorded.
    pub fn payment_failure(&self, index: usize) -> Option<PaymentFailure> {
        self.ledger.failure(index).cloned()
    }

    fn route_for(
        &self,
        checked: &CheckedPayment,
        request: &PaymentRequest,
    ) -> Result<Route, Error> {
        self.check_deliverable(checked)?;
        self.plan_route(&checked.query, request.path.as_ref())
    }

    /// What a payer would have seen of a payment that was not sent, other than no route.
    fn foreseen_failure(
        &self,
        checked: &CheckedPayment,
        failure: &PaymentFailure,
    ) -> Option<HopFailure> {
        let channels = self.channels_of(self.nodes.get(&checked.payer_slot)?);
        let usable = channels.iter().filter(|channel| channel.is_usable);
        let spendable_msat: u64 = usable.map(|it| it.next_outbound_htlc_limit_msat).sum();
        match failure {
            _ if spendable_msat < checked.query.amount_msat => Some(HopFailure::PayerLacksFunds),
            PaymentFailure::NoRoute(_) | PaymentFailure::NotEnoughOutbound { .. } => None,
            _ => Some(HopFailure::RefusedByPayee),
        }
    }

    /// The record of a payment that has no route yet.
    fn new_payment(&self, checked: &CheckedPayment, request: &PaymentRequest) -> Payment {
        let RouteQuery { payer, payee, amount_msat, .. } = &checked.query;
        Payment {
            payment_hash: checked.order.hash().map(|hash| hash.to_string()),
            invoice: match &checked.text {
                Some(InvoiceOrOffer::Invoice(invoice)) => Some(invoice.to_string()),
                _ => None,
            },
            payment_secret: match &checked.order {
                Order::Hash(_, fields) => {
                    fields.payment_secret.map(|it| it.0.to_lower_hex_string())
                }
                _ => None,
            },
            custom_records: request.custom_records.clone(),
            is_keysend: matches!(checked.order, Order::Keysend(..)),
            ..Payment::new(
                &self.name_of(payer),
                &payer.to_string(),
                &self.name_of(payee),
                &payee.to_string(),
                *amount_msat,
                self.now(),
            )
        }
    }

    fn describe_route(&self, query: &RouteQuery, route: &Route) -> Vec<Vec<Hop>> {
        let describe = |path: &Path| {
            let mut expiry = self.lock_start(&query.payer).saturating_add(total_lock_blocks(path));
            let hops = legs(query.payer, path).map(|leg| {
                let onward_expiry = expiry.saturating_sub(leg.hop.cltv_expiry_delta);
                Hop {
                    node: self.name_of(&leg.hop.pubkey),
                    point: self.point_of(query, &leg).map(|it| it.to_string()).unwrap_or_default(),
                    amount_msat: leg.amount_msat,
                    // LDK keeps the amount that arrives in the last hop's fee.
                    fee_msat: if leg.hop.fee_msat == leg.amount_msat {
                        0
                    } else {
                        leg.hop.fee_msat
                    },
                    pubkey: Some(leg.hop.pubkey.to_string()),
                    short_id: Some(leg.hop.short_channel_id),
                    expiry_height: Some(std::mem::replace(&mut expiry, onward_expiry)),
                }
            });
            hops.collect()
        };
        route.paths.iter().map(describe).collect()
    }
}
