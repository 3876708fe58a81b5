//! The checks that a payment passes before a route is sought.

use lightning::ln::channel_state::ChannelDetails;
use lightning::ln::channelmanager::MIN_FINAL_CLTV_EXPIRY_DELTA;
use lightning_invoice::RouteHint;

use super::decoding::Bill;
use super::invoice::{private_hints, to_msat};
use super::request::Target;
use super::{PaymentFailure, PaymentRequest, PaymentStatus};
use crate::node::{Node, Slot};
use crate::{Error, Network, clock};

pub(super) struct Order<'a> {
    /// `None` for a keysend.
    pub(super) bill: Option<Bill>,
    pub(super) amount_msat: u64,
    pub(super) payer_slot: Slot,
    pub(super) payer: &'a Node,
    pub(super) payee_slot: Slot,
    pub(super) payee: &'a Node,
    pub(super) hints: Vec<RouteHint>,
    /// For how many blocks the payee wants the payment locked.
    pub(super) final_lock_blocks: u32,
}

impl Order<'_> {
    /// Whether the payer could know that `sender` may forward over `channel`.
    pub(super) fn knows_of(&self, sender: &Node, channel: &ChannelDetails) -> bool {
        let is_hinted = || {
            self.hints.iter().flat_map(|hint| &hint.0).any(|hop| {
                hop.src_node_id == sender.id
                    && Some(hop.short_channel_id) == channel.short_channel_id
            })
        };
        channel.is_announced || sender.id == self.payer.id || is_hinted()
    }
}

impl Network {
    pub(super) fn check_order(
        &self,
        from: &str,
        request: &PaymentRequest,
    ) -> Result<Order<'_>, Error> {
        let (payer_slot, payer) = self.running_node(from)?;
        let (bill, (payee_slot, payee)) = match &request.target {
            Target::Node(name) => (None, self.node(name)?),
            Target::Text(text) => {
                let bill = Bill::parse(text)?;
                let payee = self.check_bill(&bill)?;
                (Some(bill), payee)
            }
        };
        let amount_msat = amount_to_pay(bill.as_ref().and_then(Bill::amount_msat), request.sats)?;
        let is_offer = matches!(bill, Some(Bill::Offer(_)));
        if payee_slot == payer_slot && (is_offer || request.via.as_ref().is_none_or(Vec::is_empty))
        {
            return Err(Error::InvalidInput(format!(
                "{from} can pay itself only by invoice or keysend, and with the nodes to pass named."
            )));
        }
        if !payee.is_running {
            return Err(no_route(format!("the payee {} is stopped", payee.name())));
        }
        if is_offer && self.is_link_cut(&payer.id, &payee.id) {
            return Err(no_route(format!(
                "{from} cannot reach {} to ask for an invoice",
                payee.name()
            )));
        }
        let usual_lock = u32::from(MIN_FINAL_CLTV_EXPIRY_DELTA);
        let (hints, final_lock_blocks) = match &bill {
            Some(Bill::Invoice(invoice)) => (
                invoice.route_hints(),
                invoice.min_final_cltv_expiry_delta().try_into().unwrap_or(usual_lock),
            ),
            // The payee of an offer chooses its paths when asked, so knows its private channels.
            Some(Bill::Offer(_)) => (private_hints(payee), usual_lock),
            None => (Vec::new(), usual_lock),
        };
        Ok(Order {
            bill,
            amount_msat,
            payer_slot,
            payer,
            payee_slot,
            payee,
            hints,
            final_lock_blocks,
        })
    }

    pub(super) fn check_payable(&self, bill: &Bill) -> Result<(), Error> {
        bill.require_regtest()?;
        if let Bill::Invoice(invoice) = bill {
            let hash = invoice.payment_hash().to_string();
            if let Some(earlier) = self.ledger.find(&hash) {
                let payer = earlier.payer.clone();
                match (earlier.status, earlier.preimage.clone()) {
                    (PaymentStatus::Pending, _) => {
                        return Err(PaymentFailure::InFlight { payer }.into());
                    }
                    (_, Some(preimage)) => {
                        return Err(PaymentFailure::AlreadyPaid { payer, preimage }.into());
                    }
                    _ => {}
                }
            }
            if self.holds.get(&hash).is_some_and(|hold| hold.is_cancelled) {
                return Err(PaymentFailure::Cancelled.into());
            }
        }
        if let Some(overdue) = bill.expires_at().and_then(|end| clock::now().checked_sub(end)) {
            return Err(PaymentFailure::Expired { seconds_ago: overdue.as_secs() }.into());
        }
        Ok(())
    }

    /// The payee, if `bill` can still be paid.
    fn check_bill(&self, bill: &Bill) -> Result<(Slot, &Node), Error> {
        self.check_payable(bill)?;
        let key = bill.destination();
        key.and_then(|key| self.node_with_key(&key)).ok_or_else(|| {
            let key = key.map(|key| format!(" {key}")).unwrap_or_default();
            no_route(format!("the payee{key} is not a node of this network"))
        })
    }
}

pub(super) fn no_route(cause: String) -> Error {
    PaymentFailure::NoRoute(cause).into()
}

pub(super) fn amount_to_pay(asked_msat: Option<u64>, sats: Option<u64>) -> Result<u64, Error> {
    match (asked_msat, sats.map(to_msat).transpose()?) {
        (Some(asked), Some(given)) if asked != given => Err(Error::InvalidInput(format!(
            "The invoice is for {asked} msat, not {given}. Give an amount only when it has none."
        ))),
        (Some(amount), _) | (None, Some(amount)) => Ok(amount),
        (None, None) => Err(Error::InvalidInput("The invoice has no amount, so give one.".into())),
    }
}
