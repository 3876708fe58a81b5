//! Making payments.

mod bottleneck;
mod decoding;
mod diagnosis;
mod failure;
pub(crate) mod holds;
mod invoice;
mod ledger;
mod order;
mod outside;
mod request;
mod routing;

use bitcoin::hashes::Hash;
use bitcoin::secp256k1::PublicKey;
use lightning::events::{Event, HTLCHandlingFailureReason};
use lightning::ln::channelmanager::{
    OptionalOfferPaymentParams, PaymentId, RecipientOnionFields, Retry,
};
use lightning::routing::router::{Path, Route, RouteParameters};
use lightning::sign::EntropySource;
use lightning::types::payment::{PaymentHash, PaymentSecret};

use self::decoding::Bill;
pub use self::decoding::Decoded;
pub use self::failure::{PaymentFailure, Shortfall};
pub use self::invoice::InvoiceRequest;
pub(crate) use self::ledger::Ledger;
pub use self::ledger::{Hop, Payment, PaymentStatus};
use self::order::Order;
pub use self::request::PaymentRequest;
use crate::node::Node;
use crate::{Error, Network, clock};

/// After this many ticks a payee gives back the parts of an incomplete payment.
const TICKS_TO_RELEASE_PARTS: u8 = 3;

impl Network {
    /// Pays, over several hops and in several parts where that is needed. The payment has
    /// succeeded on return, unless the payee holds it.
    pub fn pay(
        &mut self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Payment, Error> {
        let request = request.into();
        if let Some(invoice) = self.outside_invoice(&request) {
            return self.pay_outside(from, invoice, &request);
        }
        let order = self.check_order(from, &request)?;
        let route = match (self.plan_route(&order, request.via.as_deref()), &order.bill) {
            // The way between two nodes of this network may lead through outside ones.
            (Err(error), Some(Bill::Invoice(invoice))) if self.has_had_outside_channel() => {
                let (invoice, sent) = (invoice.clone(), self.ledger.payments.len());
                let detour = self.pay_outside(from, invoice, &request);
                return if self.ledger.payments.len() > sent { detour } else { Err(error) };
            }
            (route, _) => route?,
        };
        let payment = Payment {
            status: PaymentStatus::Pending,
            payment_hash: None,
            preimage: None,
            payer: from.to_owned(),
            payee: order.payee.name().to_owned(),
            source: order.payer.id.to_string(),
            destination: order.payee.id.to_string(),
            amount_msat: order.amount_msat,
            fee_msat: route.get_total_fees(),
            parts: self.describe_route(order.payer.id, &route),
            sent_at: clock::now().as_secs(),
        };
        let (payer_id, parameters) = (order.payer.id, routing::parameters(&order));
        let Order { bill, payer_slot, payee_slot, .. } = order;
        for (sender, hop, _) in route.paths.iter().flat_map(|path| routing::legs(payer_id, path)) {
            self.remember_state(&sender, hop.short_channel_id);
        }
        if matches!(bill, Some(Bill::Offer(_))) {
            self.connect(payer_slot, payee_slot);
        }
        let payer = &self.nodes[&payer_slot];
        // One tick for each payment lets LDK forget old ones, which keeps its saved state small.
        payer.tick(1);
        payer.plan(route);
        let hash = dispatch(payer, bill, parameters, self.ledger.next_id())
            .map_err(|cause| Error::Refused(format!("{from} could not send: {cause}.")))?;
        let index =
            self.ledger.add(Payment { payment_hash: hash.map(|it| it.to_string()), ..payment });

        let mut news = self.settle([payer_slot]);
        if self.ledger.payments[index].status == PaymentStatus::Pending {
            self.nodes[&payee_slot].tick(TICKS_TO_RELEASE_PARTS);
            news.extend(self.settle([payee_slot, payer_slot]));
        }
        match &self.ledger.payments[index] {
            Payment { status: PaymentStatus::Failed, .. } => Err(self.explain_return(&news).into()),
            payment => Ok(payment.clone()),
        }
    }

    /// The route of each part that [`pay`](Self::pay) would take now. Nothing is sent.
    pub fn find_route(
        &self,
        from: &str,
        request: impl Into<PaymentRequest>,
    ) -> Result<Vec<Vec<Hop>>, Error> {
        let request = request.into();
        let order = self.check_order(from, &request)?;
        Ok(self.describe_route(order.payer.id, &self.plan_route(&order, request.via.as_deref())?))
    }

    /// Every payment that was sent, oldest first.
    pub fn payments(&self) -> &[Payment] {
        &self.ledger.payments
    }

    fn describe_route(&self, payer: PublicKey, route: &Route) -> Vec<Vec<Hop>> {
        let describe = |path: &Path| {
            let hops = routing::legs(payer, path).map(|(sender, hop, amount_msat)| {
                let sender = self.node_with_key(&sender).map(|(_, node)| node);
                let channel =
                    sender.and_then(|node| node.channel_with_short_id(hop.short_channel_id));
                let point = channel.and_then(|channel| channel.funding_txo);
                Hop {
                    node: self.name_of(&hop.pubkey),
                    point: point
                        .map(|it| it.into_bitcoin_outpoint().to_string())
                        .unwrap_or_default(),
                    amount_msat,
                    // LDK keeps the amount that arrives in the last hop's fee.
                    fee_msat: if hop.fee_msat == amount_msat { 0 } else { hop.fee_msat },
                }
            });
            hops.collect()
        };
        route.paths.iter().map(describe).collect()
    }

    fn explain_return(&self, news: &[Event]) -> PaymentFailure {
        let reason = news.iter().find_map(|event| match event {
            Event::HTLCHandlingFailed {
                failure_reason: Some(HTLCHandlingFailureReason::Local { reason }),
                ..
            } => Some(format!("a node answered {reason:?}")),
            _ => None,
        });
        let reason = reason.unwrap_or_else(|| "a channel could not take its part".to_owned());
        // Time locks count blocks, so nodes that disagree on the height refuse each other's.
        let is_behind = |node: &&Node| node.is_running && node.height() < self.chain.height();
        PaymentFailure::TurnedBack(match self.nodes.values().find(is_behind) {
            Some(node) => format!("{reason}, and {} is behind the chain", node.name()),
            None => reason,
        })
    }
}

/// Hands the payment to LDK, and returns its hash if that is known yet.
fn dispatch(
    payer: &Node,
    bill: Option<Bill>,
    parameters: RouteParameters,
    id: PaymentId,
) -> Result<Option<PaymentHash>, String> {
    let (manager, once) = (&payer.manager, Retry::Attempts(0));
    match bill {
        Some(Bill::Invoice(invoice)) => {
            let hash = PaymentHash(invoice.payment_hash().to_byte_array());
            let mut fields = RecipientOnionFields::secret_only(*invoice.payment_secret());
            fields.payment_metadata = invoice.payment_metadata().cloned();
            let sent = manager.send_payment(hash, fields, id, parameters, once);
            sent.map(|()| Some(hash)).map_err(|cause| format!("{cause:?}"))
        }
        Some(Bill::Offer(offer)) => {
            let mut options =
                OptionalOfferPaymentParams { retry_strategy: once, ..Default::default() };
            options.route_params_config.max_total_routing_fee_msat = Some(u64::MAX);
            let sent =
                manager.pay_for_offer(&offer, Some(parameters.final_value_msat), id, options);
            sent.map(|()| None).map_err(|cause| format!("{cause:?}"))
        }
        None => {
            // The secret ties the parts of one keysend together.
            let secret = PaymentSecret(payer.keys().get_secure_random_bytes());
            let fields = RecipientOnionFields::secret_only(secret);
            let sent = manager.send_spontaneous_payment(None, fields, id, parameters, once);
            sent.map(Some).map_err(|cause| format!("{cause:?}"))
        }
    }
}
