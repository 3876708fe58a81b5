//! Paying an invoice.

mod bottleneck;
mod diagnosis;
mod failure;
mod invoice;
mod ledger;
mod routing;

use bitcoin::hashes::Hash;
use lightning::events::{Event, HTLCHandlingFailureReason};
use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::{PaymentId, RecipientOnionFields};
use lightning::routing::router::Route;
use lightning::sign::EntropySource;
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use lightning_invoice::Bolt11Invoice;
use serde::{Deserialize, Serialize};

pub use self::failure::{PaymentFailure, Shortfall};
pub use self::invoice::InvoiceRequest;
pub(crate) use self::ledger::Ledger;
use crate::node::{Node, Slot};
use crate::{Error, Network, clock};

/// After this many ticks a payee gives back the parts of an incomplete payment.
const TICKS_TO_RELEASE_PARTS: u8 = 3;

/// A payment that arrived. Keys, hashes and the preimage are in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Payment {
    /// The invoice's payment hash.
    pub payment_hash: String,
    /// The proof of payment.
    pub preimage: String,
    /// The payer's public key.
    pub source: String,
    /// The payee's public key.
    pub destination: String,
    /// What the payee received.
    pub amount_msat: u64,
    /// What the nodes on the way kept.
    pub fee_msat: u64,
    /// For each part, the names of the nodes it passed, from payer to payee.
    pub paths: Vec<Vec<String>>,
    /// When it arrived, in Unix seconds.
    pub paid_at: u64,
}

/// A payment that has passed every check but finding a route.
struct Order<'a> {
    invoice: &'a Bolt11Invoice,
    amount_msat: u64,
    payer_slot: Slot,
    payer: &'a Node,
    payee_slot: Slot,
    payee: &'a Node,
}

impl Order<'_> {
    /// Whether the payer could know that `sender` may forward over `channel`.
    fn knows_of(&self, sender: &Node, channel: &ChannelDetails) -> bool {
        let is_hinted = || {
            self.invoice.private_routes().iter().flat_map(|hint| &hint.0).any(|hop| {
                hop.src_node_id == sender.id
                    && Some(hop.short_channel_id) == channel.short_channel_id
            })
        };
        channel.is_announced || sender.id == self.payer.id || is_hinted()
    }
}

impl Network {
    /// Pays an invoice, over several hops and in several parts where that is needed. `sats` is
    /// for an invoice without an amount; with one, it may only repeat it.
    pub fn pay(&mut self, from: &str, invoice: &str, sats: Option<u64>) -> Result<Payment, Error> {
        let invoice = invoice::parse(invoice)?;
        let order = self.check_order(from, &invoice, sats)?;
        let route = self.plan_route(&order).ok_or_else(|| self.explain_no_route(&order))?;
        let mut payment = Payment {
            payment_hash: invoice.payment_hash().to_string(),
            preimage: String::new(),
            source: order.payer.id.to_string(),
            destination: order.payee.id.to_string(),
            amount_msat: order.amount_msat,
            fee_msat: route.get_total_fees(),
            paths: self.names_along(from, &route),
            paid_at: clock::now().as_secs(),
        };
        let Order { payer_slot, payer, payee_slot, .. } = order;
        let hash = PaymentHash(invoice.payment_hash().to_byte_array());
        let mut fields = RecipientOnionFields::secret_only(*invoice.payment_secret());
        fields.payment_metadata = invoice.payment_metadata().cloned();
        let id = PaymentId(payer.keys().get_secure_random_bytes());
        // One tick for each payment lets LDK forget old ones, which keeps its saved state small.
        payer.tick(1);
        (payer.manager.send_payment_with_route(route, hash, fields, id))
            .map_err(|cause| Error::Refused(format!("{from} could not send: {cause:?}.")))?;

        payment.preimage = self.await_outcome(id, payer_slot, payee_slot)?.to_string();
        self.ledger.record(payment.clone());
        Ok(payment)
    }

    fn check_order<'a>(
        &'a self,
        from: &str,
        invoice: &'a Bolt11Invoice,
        sats: Option<u64>,
    ) -> Result<Order<'a>, Error> {
        let (payer_slot, payer) = self.running_node(from)?;
        let amount_msat = amount_to_pay(invoice, sats)?;
        if let Some(paid) = self.ledger.find(&invoice.payment_hash().to_string()) {
            let payer = paid.paths.iter().flatten().next().unwrap_or(&paid.source).clone();
            return Err(
                PaymentFailure::AlreadyPaid { payer, preimage: paid.preimage.clone() }.into()
            );
        }
        if let Some(overdue) = invoice.expires_at().and_then(|end| clock::now().checked_sub(end)) {
            return Err(PaymentFailure::Expired { seconds_ago: overdue.as_secs() }.into());
        }
        let key = invoice.get_payee_pub_key();
        let no_route = |cause| Err(PaymentFailure::NoRoute(cause).into());
        match self.node_with_key(&key) {
            None => no_route(format!("the payee {key} is not a node of this network")),
            Some((slot, _)) if slot == payer_slot => {
                Err(Error::InvalidInput(format!("{from} cannot pay its own invoice.")))
            }
            Some((_, payee)) if !payee.is_running => {
                no_route(format!("the payee {} is stopped", payee.name()))
            }
            Some((payee_slot, payee)) => {
                Ok(Order { invoice, amount_msat, payer_slot, payer, payee_slot, payee })
            }
        }
    }

    fn names_along(&self, payer: &str, route: &Route) -> Vec<Vec<String>> {
        let name =
            |key| self.node_with_key(key).map_or(key.to_string(), |(_, node)| node.name().into());
        let paths = route.paths.iter().map(|path| {
            let hops = path.hops.iter().map(|hop| name(&hop.pubkey));
            [payer.to_owned()].into_iter().chain(hops).collect()
        });
        paths.collect()
    }

    fn await_outcome(
        &mut self,
        id: PaymentId,
        payer: Slot,
        payee: Slot,
    ) -> Result<PaymentPreimage, PaymentFailure> {
        let verdict = |news: &[Event]| {
            news.iter().find_map(|event| match event {
                Event::PaymentSent { payment_id, payment_preimage, .. }
                    if *payment_id == Some(id) =>
                {
                    Some(Some(*payment_preimage))
                }
                Event::PaymentFailed { payment_id, .. } if *payment_id == id => Some(None),
                _ => None,
            })
        };
        let mut news = self.settle([payer]);
        if verdict(&news).is_none() {
            self.nodes[&payee].tick(TICKS_TO_RELEASE_PARTS);
            news.extend(self.settle([payee, payer]));
        }
        verdict(&news).ok_or(PaymentFailure::InFlight)?.ok_or_else(|| self.explain_return(&news))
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

fn amount_to_pay(invoice: &Bolt11Invoice, sats: Option<u64>) -> Result<u64, Error> {
    match (invoice.amount_milli_satoshis(), sats.map(invoice::to_msat).transpose()?) {
        (Some(asked), Some(given)) if asked != given => Err(Error::InvalidInput(format!(
            "The invoice is for {asked} msat, not {given}. Give an amount only when it has none."
        ))),
        (Some(amount), _) | (None, Some(amount)) => Ok(amount),
        (None, None) => Err(Error::InvalidInput("The invoice has no amount, so give one.".into())),
    }
}
