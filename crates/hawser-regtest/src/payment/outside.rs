//! Paying an invoice to or through a node outside the network.

use lightning::routing::router::{PaymentParameters, Route, RouteParameters};
use lightning_invoice::Bolt11Invoice;

use super::decoding::Bill;
use super::order::{amount_to_pay, no_route};
use super::request::Target;
use super::routing::{self, LONGEST_LOCK_BLOCKS};
use super::{Payment, PaymentRequest, PaymentStatus, dispatch};
use crate::node::Node;
use crate::{Error, Network, clock};

impl Network {
    /// Refuses an invoice that has expired, or that is known to be paid, pending or cancelled.
    #[doc(hidden)]
    pub fn check_invoice(&self, invoice: &str) -> Result<(), Error> {
        self.check_payable(&Bill::parse(invoice)?)
    }

    /// Enters a payment that an outside node has made, so that its invoice is not paid again.
    #[doc(hidden)]
    pub fn record_outside_payment(&mut self, payment: Payment) {
        self.ledger.add(payment);
    }

    /// The request's invoice, if its payee could be beyond a channel with an outside peer.
    pub(super) fn outside_invoice(&self, request: &PaymentRequest) -> Option<Box<Bolt11Invoice>> {
        let Target::Text(text) = &request.target else { return None };
        if !self.has_had_outside_channel() {
            return None;
        }
        let Ok(Bill::Invoice(invoice)) = Bill::parse(text) else { return None };
        self.node_with_key(&invoice.get_payee_pub_key()).is_none().then_some(invoice)
    }

    /// Sends the payment, which is pending until the payee has answered.
    pub(super) fn pay_outside(
        &mut self,
        from: &str,
        invoice: Box<Bolt11Invoice>,
        request: &PaymentRequest,
    ) -> Result<Payment, Error> {
        let (slot, payer) = self.running_node(from)?;
        if request.via.as_ref().is_some_and(|via| !via.is_empty()) {
            return Err(Error::InvalidInput(
                "The route to an outside node cannot be chosen.".into(),
            ));
        }
        let (payee, bill) = (invoice.get_payee_pub_key(), Bill::Invoice(invoice.clone()));
        self.check_payable(&bill)?;
        let amount_msat = amount_to_pay(bill.amount_msat(), request.sats)?;
        let parameters = RouteParameters {
            payment_params: PaymentParameters::from_bolt11_invoice(&invoice)
                .with_max_total_cltv_expiry_delta(LONGEST_LOCK_BLOCKS)
                .with_max_channel_saturation_power_of_half(0),
            final_value_msat: amount_msat,
            max_total_routing_fee_msat: None,
        };
        let route = self.route_outside(payer, &parameters).ok_or_else(|| {
            no_route(format!(
                "no active channels can carry the amount from {from} to the outside node {payee}"
            ))
        })?;
        let payment = Payment {
            status: PaymentStatus::Pending,
            payment_hash: Some(invoice.payment_hash().to_string()),
            preimage: None,
            payer: from.to_owned(),
            payee: self.name_of(&payee),
            source: payer.id.to_string(),
            destination: payee.to_string(),
            amount_msat,
            fee_msat: route.get_total_fees(),
            parts: self.describe_route(payer.id, &route),
            sent_at: clock::now().as_secs(),
        };
        payer.plan(route);
        dispatch(payer, Some(bill), parameters, self.ledger.next_id())
            .map_err(|cause| Error::Refused(format!("{from} could not send: {cause}.")))?;
        let index = self.ledger.add(payment);
        let news = self.settle([slot]);
        match &self.ledger.payments[index] {
            Payment { status: PaymentStatus::Failed, .. } => Err(self.explain_return(&news).into()),
            payment => Ok(payment.clone()),
        }
    }

    /// By the true balances of this network's channels, and beyond them by gossip and hints.
    fn route_outside(&self, payer: &Node, wanted: &RouteParameters) -> Option<Route> {
        let balances = self.graph_of_balances(|node, channel| {
            channel.is_announced
                || node.id == payer.id
                || self.node_with_key(&channel.counterparty.node_id).is_none()
        });
        [&balances, &*self.shared.gossip.graph].into_iter().find_map(|graph| {
            routing::search(payer, wanted, graph).filter(|route| self.can_carry(payer.id, route))
        })
    }
}
