//! Making payments: checking a request, planning its route, sending it and following it.

mod bottleneck;
mod checks;
mod decoding;
mod diagnosis;
pub(super) mod holds;
mod invoice;
mod ledger;
mod outside;
mod request;
mod returns;
mod routing;
mod topology;

use bitcoin::hashes::Hash;
use lightning::ln::channelmanager::{
    OptionalOfferPaymentParams, PaymentId, RecipientOnionFields, Retry,
};
use lightning::routing::router::{Path, Route};
use lightning::sign::EntropySource;
use lightning::types::payment::{PaymentHash, PaymentSecret};

use self::checks::CheckedPayment;
pub use self::decoding::Decoded;
use self::decoding::InvoiceOrOffer;
pub use self::invoice::InvoiceRequest;
pub(super) use self::ledger::Ledger;
pub use self::ledger::{Hop, Payment, PaymentStatus};
pub use self::request::PaymentRequest;
use self::routing::{RouteQuery, legs};
use crate::node::Node;
use crate::{Error, Network, PaymentFailure};

impl Network {
    /// Pays, over several hops and in several parts where that is needed. The payment has
    /// succeeded on return, unless the payee holds it or its route has a node outside the network.
    pub fn pay(
        &mut self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Payment, Error> {
        let request = request.into();
        let CheckedPayment { payer_slot, target, query } = self.check_payment(from, &request)?;
        let route = self.plan_route(&query, request.via.as_deref())?;
        let mut payment = Payment::new(
            from,
            &query.payer.to_string(),
            &self.name_of(&query.payee),
            &query.payee.to_string(),
            query.amount_msat,
            self.now(),
        );
        payment.fee_msat = route.get_total_fees();
        payment.parts = self.describe_route(&query, &route);

        self.prune_successful_payments(payer_slot);
        for leg in route.paths.iter().flat_map(|path| legs(query.payer, path)) {
            self.remember_state(&leg.sender, &leg.hop.pubkey, leg.hop.short_channel_id);
        }
        if let Some(InvoiceOrOffer::Offer(_)) = target
            && let Some((payee_slot, _)) = self.node_with_key(&query.payee)
        {
            self.connect(payer_slot, payee_slot);
        }
        let payer = &self.nodes[&payer_slot];
        payer.plan(route);
        let hash = dispatch(payer, target, &query, self.ledger.next_id())
            .map_err(|cause| Error::Refused(format!("{from} could not send: {cause}.")))?;
        payment.payment_hash = hash.map(|hash| hash.to_string());
        let index = self.ledger.add(payment);

        self.run_until_idle([payer_slot]);
        match self.payment_failure(index) {
            Some(failure) => Err(failure.into()),
            None => Ok(self.ledger.payments[index].clone()),
        }
    }

    /// The route of each part that [`pay`](Self::pay) would take now. Nothing is sent.
    pub fn find_route(
        &self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Vec<Vec<Hop>>, Error> {
        let request = request.into();
        let query = self.check_payment(from, &request)?.query;
        let route = self.plan_route(&query, request.via.as_deref())?;
        Ok(self.describe_route(&query, &route))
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

    fn describe_route(&self, query: &RouteQuery, route: &Route) -> Vec<Vec<Hop>> {
        let describe = |path: &Path| {
            let hops = legs(query.payer, path).map(|leg| Hop {
                node: self.name_of(&leg.hop.pubkey),
                point: self.point_of(query, &leg).map(|it| it.to_string()).unwrap_or_default(),
                amount_msat: leg.amount_msat,
                // LDK keeps the amount that arrives in the last hop's fee.
                fee_msat: if leg.hop.fee_msat == leg.amount_msat { 0 } else { leg.hop.fee_msat },
            });
            hops.collect()
        };
        route.paths.iter().map(describe).collect()
    }
}

/// Hands the payment to LDK, and returns its hash if that is known yet.
fn dispatch(
    payer: &Node,
    target: Option<InvoiceOrOffer>,
    query: &RouteQuery,
    id: PaymentId,
) -> Result<Option<PaymentHash>, String> {
    const NO_RETRY: Retry = Retry::Attempts(0);
    let manager = &payer.manager;
    match target {
        Some(InvoiceOrOffer::Invoice(invoice)) => {
            let hash = PaymentHash(invoice.payment_hash().to_byte_array());
            let mut fields = RecipientOnionFields::secret_only(*invoice.payment_secret());
            fields.payment_metadata = invoice.payment_metadata().cloned();
            let sent = manager.send_payment(hash, fields, id, query.parameters(), NO_RETRY);
            sent.map(|()| Some(hash)).map_err(|cause| format!("{cause:?}"))
        }
        Some(InvoiceOrOffer::Offer(offer)) => {
            let mut options =
                OptionalOfferPaymentParams { retry_strategy: NO_RETRY, ..Default::default() };
            options.route_params_config.max_total_routing_fee_msat = Some(u64::MAX);
            let sent = manager.pay_for_offer(&offer, Some(query.amount_msat), id, options);
            sent.map(|()| None).map_err(|cause| format!("{cause:?}"))
        }
        None => {
            // A secret ties the parts of one keysend together. LND refuses a keysend that has one.
            let fields = if query.most_parts > 1 {
                let secret = PaymentSecret(payer.keys().get_secure_random_bytes());
                RecipientOnionFields::secret_only(secret)
            } else {
                RecipientOnionFields::spontaneous_empty()
            };
            let sent =
                manager.send_spontaneous_payment(None, fields, id, query.parameters(), NO_RETRY);
            sent.map(Some).map_err(|cause| format!("{cause:?}"))
        }
    }
}
