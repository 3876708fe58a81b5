//! What a node does with a payment that reaches it: takes it, holds it or gives it back.

use bitcoin::hex::FromHex;
use lightning::events::{
    Event, HTLCHandlingFailureReason, HTLCHandlingFailureType, PaymentPurpose,
};
use lightning::ln::onion_utils::LocalHTLCFailureReason;
use lightning::types::payment::{PaymentHash, PaymentPreimage};
use serde::{Deserialize, Serialize};

use super::invoices::{Invoice, InvoiceKind, InvoiceState, ReceivedHtlc, ReceivedPayment};
use super::{EventKind, Node, PaymentFault};

/// A payment whose parts have all arrived.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Arrival {
    pub(super) payment_hash: [u8; 32],
    /// What a receipt would be, and its preimage, where LDK knows that without an invoice.
    receipt: Option<(InvoiceKind, [u8; 32])>,
    /// The height at which LDK gives it back.
    deadline: u32,
    payment: ReceivedPayment,
}

/// The hash of a payment that LDK has given back because its time lock was about to end.
pub(crate) fn held_too_long(event: &Event) -> Option<&PaymentHash> {
    match event {
        // Any other reason is that of a second payment, which leaves the first one held.
        Event::HTLCHandlingFailed {
            failure_type: HTLCHandlingFailureType::Receive { payment_hash },
            failure_reason:
                Some(HTLCHandlingFailureReason::Local {
                    reason: LocalHTLCFailureReason::PaymentClaimBuffer,
                }),
            ..
        } => Some(payment_hash),
        _ => None,
    }
}

impl Node {
    /// Follows an event about a payment to this node.
    pub(super) fn follow_incoming(&mut self, event: &Event) {
        if let Some(arrival) = self.arrival(event) {
            match self.faults.take_one() {
                None => self.receive(arrival),
                Some(PaymentFault::Fail) => self.give_back(&arrival),
                Some(PaymentFault::Stall) => self.faults.stall_arrival(arrival),
            }
        } else if let Event::PaymentClaimed { payment_hash, .. } = event {
            self.invoices.settle(&payment_hash.to_string(), self.clock.now().as_secs());
        } else if let Some(hash) = held_too_long(event) {
            self.faults.forget_arrival(hash);
            let invoice = self.invoices.get_mut(&hash.to_string());
            if let Some(invoice) = invoice.filter(|it| it.state == InvoiceState::Held) {
                if invoice.is_cancelled_on_timeout {
                    invoice.state = InvoiceState::Cancelled;
                    invoice.ended_at = Some(self.clock.now().as_secs());
                } else {
                    invoice.state = InvoiceState::Open;
                    invoice.payment = None;
                }
            }
        }
    }

    fn arrival(&self, event: &Event) -> Option<Arrival> {
        let Event::PaymentClaimable {
            payment_hash,
            amount_msat,
            purpose,
            onion_fields,
            claim_deadline,
            ..
        } = event
        else {
            return None;
        };
        let kind = match purpose {
            PaymentPurpose::Bolt11InvoicePayment { .. } => InvoiceKind::Plain,
            PaymentPurpose::SpontaneousPayment(_) => InvoiceKind::Keysend,
            _ => InvoiceKind::Offer,
        };
        let custom_records = onion_fields.iter().flat_map(|fields| fields.custom_tlvs());
        Some(Arrival {
            payment_hash: payment_hash.0,
            receipt: purpose.preimage().map(|preimage| (kind, preimage.0)),
            deadline: claim_deadline.unwrap_or_default(),
            payment: ReceivedPayment {
                amount_msat: *amount_msat,
                time: self.clock.now().as_secs(),
                height: self.height(),
                htlcs: self.inbound_htlcs(payment_hash),
                custom_records: custom_records.cloned().collect(),
            },
        })
    }

    fn inbound_htlcs(&self, payment_hash: &PaymentHash) -> Vec<ReceivedHtlc> {
        let channels = self.manager.list_channels();
        let htlcs = channels.iter().flat_map(|channel| {
            let htlcs = channel.pending_inbound_htlcs.iter();
            htlcs.filter(|htlc| htlc.payment_hash == *payment_hash).map(|htlc| ReceivedHtlc {
                short_id: channel.short_channel_id.or(channel.inbound_scid_alias).unwrap_or(0),
                index: htlc.htlc_id,
                amount_msat: htlc.amount_msat,
                expiry_height: htlc.cltv_expiry,
            })
        });
        htlcs.collect()
    }

    /// Takes or holds a payment of an open invoice, and gives back any other.
    pub(super) fn receive(&mut self, arrival: Arrival) {
        let hash = PaymentHash(arrival.payment_hash).to_string();
        if let Some((kind, preimage)) = arrival.receipt
            && self.invoices.get(&hash).is_none()
        {
            self.invoices.add(Invoice {
                kind,
                payment_hash: hash.clone(),
                preimage: Some(PaymentPreimage(preimage).to_string()),
                amount_msat: Some(arrival.payment.amount_msat),
                created_at: arrival.payment.time,
                ..Invoice::default()
            });
        }
        let is_payable = |invoice: &&mut Invoice| {
            // LDK checks the amount, but not of a keysend that has an invoice's hash.
            invoice.state(arrival.payment.time) == InvoiceState::Open
                && invoice.amount_msat <= Some(arrival.payment.amount_msat)
        };
        let Some(invoice) = self.invoices.get_mut(&hash).filter(is_payable) else {
            return self.give_back(&arrival);
        };
        let Arrival { payment, deadline, .. } = arrival;
        let amount_msat = payment.amount_msat;
        invoice.payment = Some(payment);
        if invoice.kind == InvoiceKind::Hold {
            invoice.state = InvoiceState::Held;
            let text = format!("{amount_msat} msat for {hash}, until height {deadline}");
            self.record_event(EventKind::PaymentHeld, text);
        } else if let Some(Ok(preimage)) = invoice.preimage.as_deref().map(FromHex::from_hex) {
            self.claim(PaymentPreimage(preimage));
        }
    }

    /// Takes a payment, whatever custom records it has: they are for the node's user to judge.
    pub(crate) fn claim(&self, preimage: PaymentPreimage) {
        self.manager.claim_funds_with_known_custom_tlvs(preimage);
    }

    pub(super) fn give_back(&self, arrival: &Arrival) {
        self.manager.fail_htlc_backwards(&PaymentHash(arrival.payment_hash));
    }
}
