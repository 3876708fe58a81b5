//! Handing payments whose routes are chosen to their payers.

use lightning::events::Event;
use lightning::ln::channelmanager::{
    OptionalOfferPaymentParams, PaymentId, Retry, RetryableSendFailure,
};
use lightning::routing::router::Route;

use super::checks::{CheckedPayment, Order};
use super::routing::{RouteQuery, route_legs};
use super::{Payment, PaymentRequest};
use crate::node::Node;
use crate::records::Slot;
use crate::{Error, Network, PaymentFailure};

/// A payment with its route.
pub(super) struct Departure {
    payer_slot: Slot,
    order: Order,
    query: RouteQuery,
    route: Route,
    /// Its entry for the ledger.
    payment: Payment,
}

impl Network {
    pub(super) fn departure(
        &self,
        checked: CheckedPayment,
        request: &PaymentRequest,
        route: Route,
    ) -> Departure {
        let payment = Payment {
            fee_msat: route.get_total_fees(),
            parts: self.describe_route(&checked.query, &route),
            ..self.new_payment(&checked, request)
        };
        let CheckedPayment { payer_slot, order, query, .. } = checked;
        Departure { payer_slot, order, query, route, payment }
    }

    /// Sends along `route`, follows the payment as far as it goes now, and returns its index.
    pub(super) fn send_payment(
        &mut self,
        checked: CheckedPayment,
        request: &PaymentRequest,
        route: Route,
    ) -> Result<usize, Error> {
        let departure = self.departure(checked, request, route);
        self.prepare_routes(std::slice::from_ref(&departure));
        let Departure { payer_slot, order, query, mut route, payment } = departure;
        if let Order::Offer(_) = order
            && let Some((payee_slot, _)) = self.node_with_key(&query.payee)
        {
            self.connect([(payer_slot, payee_slot)]);
        }
        let coming_failure = self.apply_faults(&mut route);
        let (_, payer) = self.node(&payment.payer)?;
        dispatch(payer, order, &query, route, self.ledger.next_id()).map_err(|cause| {
            Error::Refused(format!("{} could not send: {cause}.", payment.payer))
        })?;
        let index = self.add_to_ledger(payment, coming_failure);
        self.run_until_idle([payer_slot]);
        Ok(index)
    }

    /// Sends payments that share no link, and follows them as far as they go now. Returns their
    /// indexes, and the events on their way.
    pub(super) fn send_together(&mut self, departures: Vec<Departure>) -> (Vec<usize>, Vec<Event>) {
        self.prepare_routes(&departures);
        let mut orders = Vec::new();
        let mut indexes = Vec::new();
        for Departure { payer_slot, order, query, mut route, payment } in departures {
            let (id, coming_failure) = (self.ledger.next_id(), self.apply_faults(&mut route));
            indexes.push(self.add_to_ledger(payment, coming_failure));
            orders.push((payer_slot, (order, query, route, id)));
        }
        let sent = self.nodes.each(orders, |payer, (order, query, route, id)| {
            let sent = dispatch(payer, order, &query, route, id);
            sent.map_err(|cause| format!("{} could not send: {cause}", payer.name()))
        });
        for (index, (_, outcome)) in indexes.iter().zip(&sent) {
            if let Err(cause) = outcome {
                self.ledger.mark_failed(*index, PaymentFailure::NoRoute(cause.clone()), self.now());
            }
        }
        (indexes, self.run_until_idle(sent.into_iter().map(|(slot, _)| slot)))
    }

    /// Connects the links that payments are about to pass, and keeps the states that they revoke.
    fn prepare_routes(&mut self, departures: &[Departure]) {
        let legs = || departures.iter().flat_map(|it| route_legs(it.query.payer, &it.route));
        self.connect_deferred(legs().map(|leg| (leg.sender, leg.hop.pubkey)).collect());
        departures.iter().for_each(|it| self.prune_successful_payments(it.payer_slot));
        let sends = legs().map(|leg| (leg.sender, leg.hop.pubkey, leg.hop.short_channel_id));
        self.remember_states(sends.collect());
    }

    fn add_to_ledger(&mut self, payment: Payment, coming_failure: Option<PaymentFailure>) -> usize {
        let index = self.ledger.add(payment);
        if let Some(failure) = coming_failure {
            self.ledger.set_failure(index, failure);
        }
        index
    }
}

/// Hands the payment and its route to LDK.
fn dispatch(
    payer: &Node,
    order: Order,
    query: &RouteQuery,
    route: Route,
    id: PaymentId,
) -> Result<(), String> {
    const NO_RETRY: Retry = Retry::Attempts(0);
    payer.plan(route);
    let manager = &payer.manager;
    let sent = match order {
        Order::Hash(hash, fields) => {
            manager.send_payment(hash, fields, id, query.parameters(), NO_RETRY)
        }
        Order::Keysend(preimage, fields) => manager
            .send_spontaneous_payment(Some(preimage), fields, id, query.parameters(), NO_RETRY)
            .map(drop),
        Order::Offer(offer) => {
            let mut options =
                OptionalOfferPaymentParams { retry_strategy: NO_RETRY, ..Default::default() };
            options.route_params_config.max_total_routing_fee_msat = Some(u64::MAX);
            let sent = manager.pay_for_offer(&offer, Some(query.amount_msat), id, options);
            return sent.map_err(|cause| format!("{cause:?}"));
        }
    };
    sent.map_err(|cause| match cause {
        RetryableSendFailure::OnionPacketSizeExceeded => {
            "its route and custom records do not fit in an onion's 1,300 bytes".to_owned()
        }
        other => format!("{other:?}"),
    })
}
